"""The steps in paper/ as a method, with our choices where Tsai and Lee give none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.mfcc import Mfcc, loud_frames
from pysnid.identification.method import Comparison, Method, Mixture, Voice
from pysnid.paper.gmm import mean_log_likelihoods, train_gmm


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
        for name in ("max_components", "frames_per_component", "relevance"):
            if getattr(self, name) <= 0:
                raise UserError(f"--{name.replace('_', '-')} must be above 0")
        if self.added_variance < 0:
            raise UserError("--added-variance cannot be negative")

    def front_ends(self) -> dict[str, FrontEnd]:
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

    def compare(
        self, clips: Sequence[Features], enrolled: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        return Comparison.of((self._score(clip, enrolled) for clip in clips), len(enrolled))

    def _score(self, clip: Features, voices: Sequence[Voice]) -> tuple[Floats, Floats] | None:
        """Eq. 1. The set of singers is closed, so the odds are against the others in it."""
        if len(frames := self._cepstra([clip])) == 0:
            return None
        gmms = [voice.mixtures["mfcc"].gmm(self.relevance) for voice in voices]
        scores = mean_log_likelihoods(gmms, frames)
        shares = np.exp(scores - scores.max())
        with np.errstate(divide="ignore"):
            return scores, np.log(shares) - np.log(shares.sum() - shares)

    def _cepstra(self, clips: Sequence[Features]) -> Frames:
        """The frames with a voice, without their energy, so that level does not matter."""
        cepstra = []
        for clip in clips:
            mfcc = clip["mfcc"]
            cepstra.append(mfcc[loud_frames(mfcc[:, 0], self.vad_range_db), 1:])
        return np.concatenate(cepstra)
