"""The default method: per-person GMMs of the envelope at the voice's harmonics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Frames
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.harmonics import (
    BACKGROUND,
    LEAD,
    LEVEL,
    NUM_POINTS,
    SALIENCE,
    SILENCE,
    WHOLE,
    Harmonics,
    Remixed,
)
from pysnid.frontend.mfcc import dct_matrix
from pysnid.gmm import log_likelihoods, train_gmm
from pysnid.identification.method import Method, Mixture, Verdict, Voice


@dataclass(frozen=True)
class DefaultMethod(Method):
    name = "default"

    remixes: int = 2
    max_components: int = 48
    relevance: float = 16.0

    def test_front_ends(self) -> dict[str, FrontEnd]:
        return {"harmonics": Harmonics()}

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        return self.test_front_ends() | {f"remix{n}": Remixed(n) for n in range(self.remixes)}

    def voiced_seconds(self, clip: Features) -> float:
        return len(_frames(clip["harmonics"], "whole")) * Harmonics().shift

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        mixtures = {}
        for stream in ("whole", "lead"):
            frames = self._lessons(clips, stream)
            size = min(self.max_components, 1 + len(frames) // 40)
            mixtures[stream] = Mixture.unadapted(train_gmm(frames, size, seed, 6, 0.02))
        return Voice(mixtures)

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        return Voice({s: m.adapted_to(self._lessons(clips, s)) for s, m in voice.mixtures.items()})

    def judge(self, voices: Sequence[Voice], clip: Features) -> Verdict:
        rows = clip["harmonics"]
        if self.voiced_seconds(clip) == 0:
            return Verdict(np.zeros(len(voices)), confidence=0.0, recognised=False)
        stream = "lead" if _accompanied(rows) else "whole"
        gmms = [voice.mixtures[stream].gmm(self.relevance) for voice in voices]
        frames = log_likelihoods(gmms, _frames(rows, stream))
        scores = np.maximum(frames, frames.max(axis=1, keepdims=True) - 6).mean(axis=0, dtype=float)
        confidence = float(1 / np.exp(3 * (scores - scores.max())).sum())
        return Verdict(scores, confidence, recognised=confidence > 0.5)

    def _lessons(self, clips: Sequence[Features], stream: str) -> Frames:
        return np.concatenate(
            [
                _frames(clip[name], stream)
                for clip in clips
                for name in self.enrolment_front_ends()
                if name == "harmonics" or (stream == "lead" and not _accompanied(clip["harmonics"]))
            ]
        )


def _accompanied(rows: Frames) -> bool:
    return bool(np.median(rows[:, BACKGROUND]) > np.percentile(rows[:, LEVEL], 90) - 5.5)


def _frames(rows: Frames, stream: str) -> Frames:
    if not (rows[:, LEVEL] > SILENCE).any():
        return np.zeros((0, 36), dtype=np.float32)
    cepstra = rows[:, LEAD if stream == "lead" else WHOLE] @ dct_matrix(NUM_POINTS, 25)[:, 1:]
    padded = np.pad(cepstra[:, :12], ((1, 1), (0, 0)), mode="edge")
    salience = rows[:, SALIENCE]
    floor = np.median(salience) if stream == "lead" else np.percentile(salience, 90) - 6
    kept = (salience >= floor) & (rows[:, LEVEL] > SILENCE)
    return np.hstack([cepstra, (padded[2:] - padded[:-2]) / 2])[kept]
