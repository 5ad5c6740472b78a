"""Who sings each window of a chunk: agglomerative clustering with Viterbi resegmentation.

The search starts with more clusters than there can be singers. It then alternates Viterbi passes
with merges. A `Merger` proposes each merge, and the scorer gives the odds that it is right. Those
odds choose the number of singers.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Mask
from pysnid.diarization.chunks import (
    PAUSE,
    PRIOR_FRAMES,
    Chunk,
    SearchSettings,
    Trellis,
    owners_of,
    renumbered,
)
from pysnid.diarization.confidence import agreement
from pysnid.diarization.recall import Arrays, recalled
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.voice.builtin import FRAMES_PER_WINDOW, pool_phrases
from pysnid.voice.clustering import NOBODY, merge_bonus
from pysnid.voice.embedder import XVECTORS, XvectorEmbedder
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS, Voiceprint, timbre_statistics

SPARE_CLUSTERS = 10
"""The most clusters that a start has beyond the fewest singers allowed."""
CLUSTER_SECONDS = 6.0
"""A short chunk has one spare cluster for so much voice."""
SURELY_ONE = 0.9
"""If the first start gives one singer this chance, the others are not tried. They would agree."""

_SYLLABLE_STEPS = 4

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


class Labelling(NamedTuple):
    labels: Integers
    """Each step's cluster, from 0 up."""
    score: float
    merge: Merge | None
    """The next one, if any clusters may be merged."""

    @property
    def size(self) -> int:
        return int(self.labels.max()) + 1


class Search:
    """One chunk's search.

    `boundaries` are likely changes of singer, in seconds. `fewest` singers are allowed.
    """

    def __init__(
        self,
        trellis: Trellis,
        features: Features,
        boundaries: Floats,
        fewest: int,
        scorer: Scorer,
        settings: SearchSettings,
    ) -> None:
        self._trellis, self._fewest, self._scorer = trellis, fewest, scorer
        self._starts = _starts(trellis, boundaries, fewest, settings.piece_seconds)
        if scorer.is_builtin:
            self.merger = Merger(trellis, features, scorer)
        else:
            # Each start would have to be embedded, and the first is pure enough.
            clusters, _ = trellis.refine(next(self._starts), fewest)
            self._starts = iter([clusters])
            self.merger = NetworkMerger(trellis, features, scorer, clusters)

    def best(self, most: int | None, prior: float) -> tuple[Integers, Floats]:
        """Each step's cluster, and the chance that other labellings agree with it.

        A labelling's odds are the product of the odds of the merges that lead to it, each with
        `prior` added to its log. The answer is the best fit that has the likeliest count.
        """
        found: list[Labelling] = []
        chances: list[float] = []
        for descent in self.descents():
            log_odds = [0.0]
            for merge in (each.merge for each in descent if each.merge):
                of_voices = self._scorer.weigh(Condition.CHUNK, merge.features)
                log_odds.append(float(of_voices + merge_bonus(merge.seconds, 0) + prior))
            limit = max(most or np.inf, descent[-1].size)
            allowed = [place for place, each in enumerate(descent) if each.size <= limit]
            found += [descent[place] for place in allowed]
            chances.extend(scipy.special.softmax(np.cumsum(log_odds)[allowed]))
            if len(found) == len(allowed) and found[-1].size == 1 and chances[-1] > SURELY_ONE:
                break
        size = np.bincount([each.size for each in found], chances).argmax()
        best = max((each for each in found if each.size == size), key=lambda each: each.score)
        opinions = [(each.labels, p) for each, p in zip(found, chances, strict=True) if p > 1e-3]
        return best.labels, agreement(best.labels, opinions, self._trellis.steps.count)

    def descents(self) -> Iterator[list[Labelling]]:
        """For each start, the labelling after each merge."""
        for labels in self._starts:
            yield [*self._descend(labels)]

    def _descend(self, labels: Integers) -> Iterator[Labelling]:
        """Down to the fewest clusters allowed, or to those that a person has named."""
        while True:
            labels, score = self._trellis.refine(labels, self._fewest)
            is_named = owners_of(labels, self._trellis.chunk.owners) != NOBODY
            ones, others = np.nonzero(np.triu(~np.outer(is_named, is_named), 1))
            if len(is_named) <= self._fewest or len(ones) == 0:
                yield Labelling(labels, score, None)
                return
            merge = self.merger.nearest(labels, ones, others)
            yield Labelling(labels, score, merge)
            labels = renumbered(np.where(labels == merge.other, merge.one, labels))


def _starts(
    trellis: Trellis, boundaries: Floats, fewest: int, piece_seconds: Sequence[float]
) -> Iterator[Integers]:
    """First labellings: the chunk cut evenly or at `boundaries`, with like pieces grouped."""
    chunk = trellis.chunk
    steps = np.arange(len(chunk.owners))
    cuts: list[Integers] = [
        steps // round(seconds / SHIFT / FRAMES_PER_WINDOW) for seconds in piece_seconds
    ]
    segments = renumbered(np.searchsorted(boundaries, chunk.rows[chunk.first_frames] * SHIFT))
    if segments.max() >= fewest:
        cuts.append(segments)
    features = _steady_features(trellis.frames[chunk.first_frames][:, SYLLABLE_COLUMNS])
    most = fewest + min(SPARE_CLUSTERS, 1 + int(len(chunk.rows) * SHIFT / CLUSTER_SECONDS))
    for pieces in cuts:
        sizes = np.bincount(pieces)
        if len(sizes) < fewest:
            pieces = renumbered(steps * fewest // len(steps))
        elif len(sizes) > most:
            means = np.add.reduceat(features, np.cumsum(sizes) - sizes) / sizes[:, None]
            tree = scipy.cluster.hierarchy.ward(means)
            pieces = scipy.cluster.hierarchy.fcluster(tree, most, "maxclust")[pieces]
        yield renumbered(np.where(chunk.owners == NOBODY, pieces, -1 - chunk.owners))


def _steady_features(steps: Frames) -> Floats:
    """Scaled so that what changes from one syllable to the next counts for little."""
    totals = np.cumsum(steps, axis=0, dtype=np.float64)
    syllables = (totals[_SYLLABLE_STEPS:] - totals[:-_SYLLABLE_STEPS]) / _SYLLABLE_STEPS
    changes = syllables[_SYLLABLE_STEPS:] - syllables[:-_SYLLABLE_STEPS]
    identity = np.eye(steps.shape[1])
    scatter = changes.T @ changes * (1 + 0.05 * identity) + identity
    return np.asarray(steps @ np.linalg.inv(np.linalg.cholesky(scatter)).T)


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
