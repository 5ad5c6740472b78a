"""Some enrolled people, laid out so that clip after clip is scored against them all at once."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from pysnid.arrays import Floats
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.frontend.stem import moments
from pysnid.identification.cohort import Cohort
from pysnid.identification.method import Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import Gmm, Stack
from pysnid.voice.scorer import Scorer

STEM_FRAMES = 500
"""With so many, training or adaptation has half of its full say in a person's embedding."""


class Panel:
    def __init__(self, voices: Sequence[Voice], scorer: Scorer, relevance: float) -> None:
        self.voices, self._scorer, self._relevance = voices, scorer, relevance
        self._stacks: dict[tuple[str, int], tuple[Stack, Floats]] = {}

    def mixtures(self, key: str, stream: Stream, band: int) -> tuple[Stack, Floats]:
        """Everyone's GMM of that name and then the cohort's, and everyone's breadth."""
        if (key, band) not in self._stacks:
            gmms = [
                _gmm(voice.mixtures[key], self._relevance, stream, band_of(voice), band)
                for voice in self.voices
            ]
            cohort = _cohort(self._scorer, key, stream, band)
            breadths = np.array([*map(cohort.breadth, gmms)])
            self._stacks[key, band] = Stack([*gmms, cohort.gmm]), breadths
        return self._stacks[key, band]

    @cached_property
    def stems(self) -> Floats | None:
        """Embeddings at unit length, if everyone has one."""
        if not all(voice.stem is not None and voice.stem.any() for voice in self.voices):
            return None
        sums = np.array([voice.stem for voice in self.voices])
        shares = sums[..., :1] / (sums[..., :1] + STEM_FRAMES)
        return unit((self._scorer.whitening.embeddings(moments(sums)) * shares).sum(axis=1))

    @cached_property
    def embeddings(self) -> Floats | None:
        """The same from the voice network."""
        digest = self._scorer.network_digest
        if not all(digest in voice.embeddings for voice in self.voices):
            return None
        return unit(np.array([voice.embeddings[digest] for voice in self.voices]))


def band_of(voice: Voice) -> int:
    return int(voice.facts["band"])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))


@lru_cache(maxsize=1024)
def _gmm(mixture: Mixture, relevance: float, stream: Stream, band: int, narrower: int) -> Gmm:
    """Kept from call to call, since preparing a GMM takes longer than scoring a phrase."""
    return stream.narrowed(mixture.gmm(relevance), band, narrower)


@lru_cache(maxsize=64)
def _cohort(scorer: Scorer, key: str, stream: Stream, band: int) -> Cohort:
    return Cohort(stream.narrowed(scorer.cohort[key], NUM_POINTS, band))
