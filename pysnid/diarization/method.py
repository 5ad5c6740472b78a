"""What every diarization method provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from pysnid.diarization.questions import Solos
from pysnid.diarization.result import Dispute
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.mfcc import Mfcc
from pysnid.paper.dcap import DcapSettings
from pysnid.sound.detector import Detector
from pysnid.timeline import Span, Turn
from pysnid.voice.clustering import SingerCount
from pysnid.voice.scorer import Scorer


@dataclass(frozen=True)
class Task:
    """Some singing to label, with all that is known of it."""

    regions: Sequence[Span]
    boundaries: Sequence[float] = ()
    """Likely changes of singer, in seconds."""
    count: SingerCount = field(default_factory=SingerCount)
    known: Sequence[Turn] = ()
    """They come back as they are, and their singers keep their labels and names elsewhere too."""
    disputed: Collection[Span] = ()
    """Those of the known turns that must teach nothing."""
    around: Sequence[Span] = ()
    """The recording's other singing."""
    is_group: bool = False
    items: Sequence[Span] = ()
    """The songs, in order."""
    heard: Sequence[Span] | None = None
    """The regions before any correction. Levels and scales come from these, so that a correction
    changes the search of no chunk but its own."""


@dataclass(frozen=True)
class Diarizer(ABC):
    """Settings, and the steps before and after DCAP, which all methods share."""

    name: ClassVar[str]

    mfcc: Mfcc = field(default_factory=Mfcc)
    dcap: DcapSettings = field(default_factory=DcapSettings)
    scorer: Scorer = field(default_factory=Scorer)
    """The paper's method uses it only to link recordings."""

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"mfcc": self.mfcc, **self.sound_detector().front_ends()}

    @abstractmethod
    def sound_detector(self) -> Detector: ...

    @abstractmethod
    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        """Turns that tile the task's regions."""

    def disputes(self, features: Features, known: Sequence[Turn]) -> list[Dispute]:
        """The known turns that the voices speak against."""
        return []

    def solos(
        self, features: Features, turns: Sequence[Turn], known: Sequence[Turn]
    ) -> Solos | None:
        """What to ask a person about, if the method can compare voices."""
        return None
