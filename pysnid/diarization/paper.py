"""The steps in paper/ as a diarizer, with our choices where Thlithi et al. give none."""

from dataclasses import dataclass

import numpy as np

from pysnid.diarization.confidence import margins
from pysnid.diarization.method import Diarizer, Task, with_known
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.paper.bic import cluster
from pysnid.paper.dcap import cut
from pysnid.sound.detector import Detector, LoudnessDetector
from pysnid.timeline import Turn, to_frames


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
        return with_known(turns, task.known)
