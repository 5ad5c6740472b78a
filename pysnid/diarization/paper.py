"""The steps in paper/ as a diarizer, with our choices where Thlithi et al. give none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pysnid.diarization.confidence import margins
from pysnid.diarization.method import Diarizer, Task
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.paper.bic import cluster
from pysnid.paper.dcap import cut
from pysnid.sound.detector import Detector, LoudnessDetector
from pysnid.timeline import Turn, crop, outside, to_frames


@dataclass(frozen=True)
class PaperDiarizer(Diarizer):
    name = "paper"

    cluster_penalty: float = 6.0
    vad_range_db: float = 30.0
    longest_pause: float = 0.5
    """Seconds of quiet that still belong to the singing around them."""

    def sound_detector(self) -> Detector:
        return LoudnessDetector(self.mfcc, self.vad_range_db, self.longest_pause)

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        """Cut the regions at DCAP's boundaries, and cluster the segments by BIC.

        The paper's method learns nothing from `known` turns, so they are only laid over the result.
        """
        cepstra = features["mfcc"][:, 1:]
        segments = {}
        for span in cut(task.regions, task.boundaries):
            frames = cepstra[to_frames(span, self.mfcc.shift)]
            if len(frames):
                segments[span] = frames
        if not segments:
            return [*task.known]
        count = task.count
        labels = cluster([*segments.values()], self.cluster_penalty, count.minimum, count.maximum)

        statistics = Statistics.of_each(segments.values())
        scores = statistics.pooled(labels).log_likelihoods(statistics) / statistics.count[:, None]
        turns: list[Turn] = []
        for (start, end), label, margin in zip(
            segments, labels, margins(scores, labels), strict=True
        ):
            name, confidence = f"singer{label + 1}", float(0.5 + 0.5 * np.tanh(margin / 2))
            if turns and (turns[-1].label, turns[-1].end) == (name, start):
                earlier = turns.pop()
                start, confidence = earlier.start, min(confidence, earlier.confidence or 0.0)
            turns.append(Turn(start, end, name, confidence=confidence))
        return _with_known(turns, task.known)


def _with_known(hypothesis: Sequence[Turn], known: Sequence[Turn]) -> list[Turn]:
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
