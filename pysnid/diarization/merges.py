"""Which two of a chunk's clusters to merge next, and the calibration features of that merge."""

from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers, Mask
from pysnid.diarization.chunks import Chunk
from pysnid.diarization.recall import Arrays, recalled
from pysnid.diarization.trellis import PAUSE, PRIOR_FRAMES, Trellis
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.voice.builtin import FRAMES_PER_WINDOW, pool_phrases
from pysnid.voice.clustering import merge_bonus
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint, timbre_statistics
from pysnid.voice.xvectors import XVECTORS, XvectorEmbedder

EMBEDDED_SECONDS = 8.0
"""Of each first cluster. Most of the time that a speaker network takes is spent on these."""
COSINE_PER_NAT, COSINE_PER_BREVITY = 0.06, 0.15
"""Rough rates, which only put the merges in order. The calibration gives their odds."""

_BUILTIN_FEATURES = (
    *("cosine", "angle", "self_angle", "distance", "room_change"),
    *("brevity", "brief_angle", "brief_distance"),
)
_NETWORK_FEATURES = ("cosine", "builtin_angle", "brevity", "distinctness", "both_narrow")


class Merge(NamedTuple):
    one: int
    other: int
    seconds: float
    """Of the briefer of the two clusters."""
    features: dict[str, float]
    """For `Condition.CHUNK`."""


class Merger:
    """For the built-in network, which embeds every step but needs the help of many features."""

    def __init__(self, trellis: Trellis, features: Features, scorer: Scorer) -> None:
        self._trellis, self._features, self._scorer = trellis, features, scorer
        self._voiceprints: dict[bytes, Voiceprint] = {}
        chunk = trellis.chunk
        windows = chunk.rows[chunk.first_frames] // FRAMES_PER_WINDOW
        self._embeddings = scorer.builtin.embed_windows(chunk.timbre, windows)

    def voiceprints(self, labels: Integers) -> list[Voiceprint]:
        """Of each label from 0 up, given each step's."""
        return [self.voiceprint(labels == label) for label in range(labels.max() + 1)]

    def voiceprint(self, steps: Mask) -> Voiceprint:
        """Most clusters come through a merge as they were, so each is kept."""
        if (key := steps.tobytes()) not in self._voiceprints:
            frames = steps[self._trellis.chunk.steps]
            rows = self._trellis.chunk.rows[frames]
            statistics = timbre_statistics(self._trellis.frames[frames])
            statistics |= self._embedded(steps)
            if XVECTORS in self._features:
                statistics[XVECTORS] = XvectorEmbedder().statistics(self._features, rows)
            self._voiceprints[key] = Voiceprint(len(rows) * SHIFT, statistics)
        return self._voiceprints[key]

    @property
    def xvector_features(self) -> tuple[str, ...]:
        return ("outside_angle",) if XVECTORS in self._features else ()

    def nearest(self, labels: Integers, ones: Integers, others: Integers) -> Merge:
        """The likeliest merge, of those between each of `ones` and its partner in `others`."""
        voices = self.voiceprints(labels)
        pairs = self._scorer.pair_features(voices, voices)
        losses = np.log(_losses(self._trellis.steps.pooled(labels), ones, others))
        # Likelihood alone would keep a singer's registers apart and merge two brief singers.
        # The other features alone are too noisy while the clusters are small.
        apart = (pairs.distance + 2 * pairs.angle - 4 * pairs.brevity)[ones, others]
        nearest = np.argmin(apart + losses)
        one, other = int(ones[nearest]), int(others[nearest])

        features = {name: float(pairs[name][one, other]) for name in _BUILTIN_FEATURES}
        pair = self._scorer.pair_features([voices[one]], [voices[other]])
        for name in ("frame_distance", *self.xvector_features):
            features[name] = pair[name].item()
        features |= _turn_taking(self._trellis.chunk, labels, one, other)
        seconds = np.array([voice.seconds for voice in voices])
        variety = np.average(pairs.angle[ones, others], weights=seconds[ones] * seconds[others])
        features |= {
            "loss": float(losses[nearest]),
            # Where two people already take turns, a third is no surprise.
            "variety": float(variety),
            # The more there is to pick from, the further apart a search can set one voice's sounds.
            "choice": float(np.log(seconds.sum())),
            "is_last": float(len(voices) == 2),
        }
        return Merge(one, other, float(min(seconds[one], seconds[other])), features)

    def _embedded(self, steps: Mask) -> dict[str, Floats]:
        """Each embedder's statistics of those steps. No audio is embedded twice."""
        return {self._scorer.builtin.id: pool_phrases(self._embeddings[steps])}


class NetworkMerger(Merger):
    """A speaker network embeds each of the first `clusters` once, and its steps share the result.

    Those clusters follow quick turns and hardly ever mix two singers, yet each holds enough audio
    for a long window.
    """

    def __init__(
        self, trellis: Trellis, features: Features, scorer: Scorer, clusters: Integers
    ) -> None:
        super().__init__(trellis, features, scorer)
        self._clusters, embedder, chunk = clusters, scorer.embedder, trellis.chunk

        def embed() -> Arrays:
            statistics = []
            for cluster in range(clusters.max() + 1):
                rows = chunk.rows[clusters[chunk.steps] == cluster]
                statistics.append(embedder.statistics(features, rows, EMBEDDED_SECONDS))
            return [np.array(statistics)]

        (statistics,) = recalled(embed, "clusters", embedder.id, chunk.rows, clusters[chunk.steps])
        self._per_step = statistics / np.bincount(clusters)[:, None]

    def nearest(self, labels: Integers, ones: Integers, others: Integers) -> Merge:
        voices = self.voiceprints(labels)
        pairs = self._scorer.pair_features(voices, voices)
        seconds = np.array([voice.seconds for voice in voices])
        briefer = np.minimum(seconds[ones], seconds[others])
        # A scrap is like nobody. Merged last, its bonus would carry the merges before it along.
        likeness = (pairs.cosine + COSINE_PER_BREVITY * pairs.brevity)[ones, others]
        nearest = np.argmax(likeness + COSINE_PER_NAT * merge_bonus(briefer, 0))
        one, other = int(ones[nearest]), int(others[nearest])

        names = (*_NETWORK_FEATURES, *self.xvector_features)
        features = {name: float(pairs[name][one, other]) for name in names}
        features["touching"] = _turn_taking(self._trellis.chunk, labels, one, other)["touching"]
        features["is_last"] = float(len(voices) == 2)
        # A search can always set a small part of one voice apart.
        features["share"] = float(np.log(briefer[nearest] / seconds.sum()))
        return Merge(one, other, float(briefer[nearest]), features)

    def _embedded(self, steps: Mask) -> dict[str, Floats]:
        counts = np.bincount(self._clusters[steps], minlength=len(self._per_step))
        return super()._embedded(steps) | {self._scorer.embedder.id: counts @ self._per_step}


def _turn_taking(chunk: Chunk, labels: Integers, one: int, other: int) -> dict[str, float]:
    """Two people mostly change over at a breath. One voice's registers change in mid-phrase."""
    own = np.flatnonzero((labels == one) | (labels == other))
    changes = np.flatnonzero(np.diff(labels[own]))
    gaps = np.diff(chunk.rows[chunk.first_frames][own])[changes] * SHIFT
    return {
        "touching": float((np.sum(gaps <= PAUSE) + 0.5) / (len(gaps) + 1)),
        "least_gap": float(np.log(gaps.min().clip(0.1, 5))),
    }


def _losses(clusters: Statistics, ones: Integers, others: Integers) -> Floats:
    """The log-likelihood that each merge would lose, the prior's frames included."""

    def cost(each: Statistics) -> Floats:
        return each.cost(PRIOR_FRAMES) * (1 + PRIOR_FRAMES / each.count)

    own = cost(clusters)
    return np.maximum(cost(clusters[ones] + clusters[others]) - own[ones] - own[others], 1.0)
