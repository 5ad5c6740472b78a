"""Our method: detect the singing, then search for the singers from DCAP's segments and others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pysnid.diarization.answers import Solos
from pysnid.diarization.disputes import find_disputes
from pysnid.diarization.method import XVECTORS, Diarizer, Task
from pysnid.diarization.result import Dispute
from pysnid.diarization.search import SearchSettings
from pysnid.diarization.singers import find_singers
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.music import Music
from pysnid.frontend.timbre import Timbre
from pysnid.sound.activity import NetworkDetector
from pysnid.sound.detector import Detector
from pysnid.timeline import Turn
from pysnid.voice.scorer import Scorer


@dataclass(frozen=True)
class DefaultDiarizer(Diarizer):
    name = "default"

    detector: NetworkDetector = field(default_factory=NetworkDetector)
    search: SearchSettings = field(default_factory=SearchSettings)
    scorer: Scorer = field(default_factory=Scorer)

    def front_ends(self) -> dict[str, FrontEnd]:
        return {**super().front_ends(), "timbre": Timbre(), "music": Music()}

    def sound_detector(self) -> Detector:
        return self.detector

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        task = replace(task, windows=features.get(XVECTORS))
        return find_singers(rows_of(features, "timbre"), task, self.scorer, self.search)

    def disputes(self, features: Features, known: Sequence[Turn]) -> list[Dispute]:
        return find_disputes(rows_of(features, "timbre"), known, self.scorer)

    def solos(self, features: Features, turns: Sequence[Turn], known: Sequence[Turn]) -> Solos:
        return Solos(rows_of(features, "timbre"), turns, known, self.scorer)
