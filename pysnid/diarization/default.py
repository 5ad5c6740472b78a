"""Our method: detect the singing, then search for the singers from DCAP's segments and others."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.disputes import find_disputes
from pysnid.diarization.method import Diarizer, Task
from pysnid.diarization.questions import Solos
from pysnid.diarization.result import Dispute
from pysnid.diarization.singers import find_singers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.music import Music
from pysnid.sound.activity import NetworkDetector
from pysnid.sound.detector import Detector
from pysnid.timeline import Turn


@dataclass(frozen=True)
class DefaultDiarizer(Diarizer):
    name = "default"

    detector: NetworkDetector = field(default_factory=NetworkDetector)
    search: SearchSettings = field(default_factory=SearchSettings)

    def front_ends(self) -> dict[str, FrontEnd]:
        return {**self.scorer.front_ends(), **super().front_ends(), "music": Music()}

    def sound_detector(self) -> Detector:
        return self.detector

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        # A speaker network knows one voice at a time, and only the built-in one has heard choirs.
        scorer = self.scorer.with_builtin if task.is_group else self.scorer
        return find_singers(features, task, scorer, self.search)

    def disputes(self, features: Features, known: Sequence[Turn]) -> list[Dispute]:
        return find_disputes(features, known, self.scorer)

    def solos(self, features: Features, turns: Sequence[Turn], known: Sequence[Turn]) -> Solos:
        return Solos(features, turns, known, self.scorer)
