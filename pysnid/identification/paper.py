"""Tsai and Lee (2012), "Automatic singer identification based on speech-derived models"."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pysnid.arrays import Frames
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.mfcc import Mfcc
from pysnid.frontend.vad import loud_frames
from pysnid.gmm import log_likelihoods, train_gmm
from pysnid.identification.method import Method, Mixture, Verdict, Voice


@dataclass(frozen=True)
class PaperMethod(Method):
    """One GMM of MFCCs per person, with no UBM. The paper gives none of these constants."""

    name = "paper"

    mfcc: Mfcc = field(default_factory=Mfcc)
    vad_range_db: float = 30.0
    max_components: int = 64
    frames_per_component: int = 50
    """The paper fits the mixture's size to the amount of data; this is our rule for that."""
    iterations: int = 20
    added_variance: float = 0.03
    relevance: float = 16.0
    """Gamma in Eq. 2."""

    def __post_init__(self) -> None:
        if min(self.max_components, self.frames_per_component, self.relevance) <= 0:
            raise UserError("max-components, frames-per-component and relevance must be positive")
        if self.added_variance < 0:
            raise UserError("added-variance cannot be negative")

    def test_front_ends(self) -> dict[str, FrontEnd]:
        return {"mfcc": self.mfcc}

    def voiced_seconds(self, clip: Features) -> float:
        return len(self._cepstra([clip])) * self.mfcc.shift

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        """Section II: k-means, then EM."""
        frames = self._cepstra(clips)
        affordable = 2 ** int(np.log2(max(1, len(frames) / self.frames_per_component)))
        size = min(affordable, self.max_components)
        gmm = train_gmm(frames, size, seed, self.iterations, self.added_variance)
        return Voice({"mfcc": Mixture.unadapted(gmm)})

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        """Section III: MAP adaptation of the means alone, Eq. 2-5."""
        return Voice({"mfcc": voice.mixtures["mfcc"].adapted_to(self._cepstra(clips))})

    def judge(self, voices: Sequence[Voice], clip: Features) -> Verdict:
        """Eq. 1. A score is log P(X | singer) per frame, and the set of singers is closed."""
        frames = self._cepstra([clip])
        if len(frames) == 0:
            return Verdict(np.zeros(len(voices)), confidence=0.0, recognised=False)
        gmms = [voice.mixtures["mfcc"].gmm(self.relevance) for voice in voices]
        scores = log_likelihoods(gmms, frames).mean(axis=0, dtype=np.float64)
        posterior = 1 / np.exp(scores - scores.max()).sum()
        return Verdict(scores, confidence=float(posterior), recognised=True)

    def _cepstra(self, clips: Sequence[Features]) -> Frames:
        """The frames with a voice, without their energy, so that level does not matter."""
        every = (clip["mfcc"] for clip in clips)
        return np.concatenate([x[loud_frames(x[:, 0], self.vad_range_db), 1:] for x in every])
