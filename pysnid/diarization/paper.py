"""The steps in paper/ as a diarizer, with our choices where Thlithi et al. give none."""

from dataclasses import dataclass, replace

import numpy as np

from pysnid.diarization.confidence import margins
from pysnid.diarization.method import Diarizer, Task
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.paper.bic import cluster
from pysnid.paper.dcap import cut
from pysnid.sound.detector import Detector, LoudnessDetector
from pysnid.timeline import (
    Turn,
    crop,
    outside,
    to_frames,
)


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
        """The paper learns nothing from `known` turns, so they are only laid over its answer."""
        cepstra, count, known = features["mfcc"][:, 1:], task.count, task.known
        spans = cut(task.regions, task.boundaries)
        frames = {span: cepstra[to_frames(span, self.mfcc.shift)] for span in spans}
        segments = {span: rows for span, rows in frames.items() if len(rows)}
        if not segments:
            return [*known]
        labels = cluster([*segments.values()], self.cluster_penalty, count.minimum, count.maximum)
        each = Statistics.of_each(segments.values())
        leads = margins(each.pooled(labels).log_likelihoods(each) / each.count[:, None], labels)
        turns: list[Turn] = []
        for (start, end), label, margin in zip(segments, labels, leads, strict=True):
            name, confidence = f"singer{label + 1}", float(0.5 + 0.5 * np.tanh(margin / 2))
            if turns and (turns[-1].label, turns[-1].end) == (name, start):
                earlier = turns.pop()
                start, confidence = earlier.start, min(confidence, earlier.confidence or 0.0)
            turns.append(Turn(start, end, name, confidence=confidence))
        named = [turn for turn in known if not turn.checked]
        voices = {own.label: name for name in named for own in crop(turns, [name.span])}
        guesses = (
            replace(t, label=voices[t.label].label, name=voices[t.label].name)
            if t.label in voices
            else t
            for t in outside(turns, known)
        )
        return sorted([*guesses, *known], key=lambda turn: (turn.span, turn.label))
