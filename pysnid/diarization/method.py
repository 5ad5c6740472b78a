"""What every diarization method provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from pysnid.diarization.questions import Solos
from pysnid.diarization.result import Dispute
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.mfcc import Mfcc
from pysnid.paper.dcap import DcapSettings
from pysnid.sound.detector import Detector
from pysnid.timeline import Span, Turn, crop, outside
from pysnid.voice.clustering import SingerCount
from pysnid.voice.scorer import Scorer


@dataclass(frozen=True)
class Task:
    """Some singing to label, with all that is known about it. Times are in seconds.

    Attributes
    ----------
    regions
        The singing to label.
    boundaries
        Likely changes of singer, from DCAP.
    count
        How many singers there may be.
    known
        The turns that a person has decided. They come back unchanged, and their singers keep their
        labels and names elsewhere in the recording too.
    disputed
        Those of the known turns that no singer's model may learn from.
    around
        The recording's other singing, which shows where the breaks between songs are.
    is_group
        Whether the regions are sung by groups and not by soloists.
    items
        The songs, in order.
    uncorrected
        The regions before any correction. Levels and scales come from these, so that a correction
        changes the search only in its own chunk.
    """

    regions: Sequence[Span]
    boundaries: Sequence[float] = ()
    count: SingerCount = field(default_factory=SingerCount)
    known: Sequence[Turn] = ()
    disputed: Collection[Span] = ()
    around: Sequence[Span] = ()
    is_group: bool = False
    items: Sequence[Span] = ()
    uncorrected: Sequence[Span] | None = None


@dataclass(frozen=True)
class Diarizer(ABC):
    """A diarization method: its settings, and the stages before and after DCAP's segmentation."""

    name: ClassVar[str]

    mfcc: Mfcc = field(default_factory=Mfcc)
    dcap: DcapSettings = field(default_factory=DcapSettings)
    scorer: Scorer = field(default_factory=Scorer)
    """The paper's method uses it only to link recordings."""

    def front_ends(self) -> dict[str, FrontEnd]:
        """The features that the method reads, by name."""
        return {"mfcc": self.mfcc, **self.sound_detector().front_ends()}

    @abstractmethod
    def sound_detector(self) -> Detector: ...

    @abstractmethod
    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        """Label the task's regions. The turns that come back tile them."""

    def disputes(self, features: Features, known: Sequence[Turn]) -> list[Dispute]:
        """Find the known turns that sound like another singer."""
        return []

    def solos(
        self, features: Features, turns: Sequence[Turn], known: Sequence[Turn]
    ) -> Solos | None:
        """Prepare the questions for a person, or give None if the method cannot compare voices."""
        return None


def with_known(hypothesis: Sequence[Turn], known: Sequence[Turn]) -> list[Turn]:
    """Lay the known turns over the hypothesis. One that only gives a name names its cluster."""
    naming_turns = {}
    for known_turn in known:
        if not known_turn.checked:
            for turn in crop(hypothesis, [known_turn.span]):
                naming_turns[turn.label] = known_turn
    turns = []
    for turn in outside(hypothesis, known):
        if turn.label in naming_turns:
            naming_turn = naming_turns[turn.label]
            turn = replace(turn, label=naming_turn.label, name=naming_turn.name)
        turns.append(turn)
    return sorted([*turns, *known], key=lambda turn: (turn.span, turn.label))
