"""Some enrolled people, laid out so that clip after clip is scored against them all at once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pysnid.arrays import Floats
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.identification.cohort import Cohort
from pysnid.identification.method import Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import Gmm, Stack
from pysnid.voice.embedder import Embedder, embeddings_of
from pysnid.voice.scorer import Scorer


class Panel:
    def __init__(self, voices: Sequence[Voice], scorer: Scorer, relevance: float) -> None:
        self.voices, self._scorer, self._relevance = voices, scorer, relevance
        self._stacks: dict[tuple[str, int], tuple[Stack, Floats]] = {}
        self._embeddings: dict[str, Floats | None] = {}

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

    def embeddings(self, embedder: Embedder) -> Floats | None:
        """Everyone's unit vector from that embedder, if it has heard everyone."""
        if embedder.id not in self._embeddings:
            prints = [voice.voiceprint for voice in self.voices]
            has_all = all(voice.has(embedder.id) for voice in prints)
            self._embeddings[embedder.id] = embeddings_of(embedder, prints) if has_all else None
        return self._embeddings[embedder.id]


def band_of(voice: Voice) -> int:
    return int(voice.facts["band"])


@lru_cache(maxsize=1024)
def _gmm(mixture: Mixture, relevance: float, stream: Stream, band: int, narrower: int) -> Gmm:
    """Kept from call to call, since preparing a GMM takes longer than scoring a phrase."""
    return stream.narrowed(mixture.gmm(relevance), band, narrower)


@lru_cache(maxsize=64)
def _cohort(scorer: Scorer, key: str, stream: Stream, band: int) -> Cohort:
    return Cohort(stream.narrowed(scorer.cohort[key], NUM_POINTS, band))
