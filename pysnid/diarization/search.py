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
    must_link_of,
    renumbered,
)
from pysnid.diarization.confidence import agreement
from pysnid.diarization.recall import Arrays, cached_arrays
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.voice.builtin import FRAMES_PER_WINDOW, pool_phrases
from pysnid.voice.clustering import NOBODY, merge_bonus
from pysnid.voice.embedder import XVECTORS, XvectorEmbedder
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS, Voiceprint, timbre_statistics

SPARE_CLUSTERS = 10
"""The most clusters that an initial clustering has beyond the fewest singers allowed."""
CLUSTER_SECONDS = 6.0
"""A short chunk has one spare cluster for so much voice."""
SURELY_ONE = 0.9
"""If the first initial clustering gives one singer this posterior, the others are not tried."""

_SYLLABLE_WINDOWS = 4

# For proposing merges.
EMBEDDED_SECONDS = 8.0
"""How much of each initial cluster is embedded. A speaker network spends most of its time here."""
COSINE_PER_NAT, COSINE_PER_BREVITY = 0.06, 0.15
"""Rough rates, which only put the merges in order. The calibration gives their odds."""

_BUILTIN_FEATURES = (
    *("cosine", "angle", "self_angle", "distance", "room_change"),
    *("brevity", "brief_angle", "brief_distance"),
)
_NETWORK_FEATURES = ("cosine", "builtin_angle", "brevity", "distinctness", "both_narrow")


class Merge(NamedTuple):
    """A proposal to merge two clusters.

    Attributes
    ----------
    one, other
        The clusters' labels.
    seconds
        The duration of the shorter cluster.
    features
        The calibration features for `Condition.CHUNK`.
    """

    one: int
    other: int
    seconds: float
    features: dict[str, float]


class Hypothesis(NamedTuple):
    """One clustering of a chunk.

    Attributes
    ----------
    labels
        Each window's cluster, from 0 up.
    score
        The log-likelihood of its Viterbi path.
    merge
        The next merge, if any clusters may still be merged.
    """

    labels: Integers
    score: float
    merge: Merge | None

    @property
    def size(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1


class Search:
    """The search for the singers of one chunk.

    `boundaries` are likely changes of singer, in seconds. `fewest` is the fewest singers allowed.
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
        self._starts = _initial_labels(trellis, boundaries, fewest, settings.piece_seconds)
        if scorer.is_builtin:
            self.merger = Merger(trellis, features, scorer)
        else:
            # Each initial clustering would have to be embedded, and the first is pure enough.
            clusters, _ = trellis.refine(next(self._starts), fewest)
            self._starts = iter([clusters])
            self.merger = NetworkMerger(trellis, features, scorer, clusters)

    def best(self, most: int | None, prior: float) -> tuple[Integers, Floats]:
        """Choose the likeliest number of singers, and the best-fitting hypothesis with that many.

        The odds of a hypothesis are the product of the odds of the merges that lead to it.

        Parameters
        ----------
        most
            The most singers allowed, if there is a limit.
        prior
            The log-odds that are added in favour of every merge.

        Returns
        -------
        labels
            Each window's cluster, shape (n_windows,).
        agreements
            For each window, the probability that the other hypotheses agree with its label.
        """
        hypotheses: list[Hypothesis] = []
        posteriors: list[float] = []
        for attempt, sequence in enumerate(self.merge_sequences()):
            log_odds = [0.0]
            for _, _, merge in sequence:
                if merge:
                    score = self._scorer.weigh(Condition.CHUNK, merge.features)
                    log_odds.append(float(score + merge_bonus(merge.seconds, 0) + prior))
            limit = max(most or np.inf, sequence[-1].size)
            allowed = [n for n, hypothesis in enumerate(sequence) if hypothesis.size <= limit]
            hypotheses += [sequence[n] for n in allowed]
            posteriors.extend(scipy.special.softmax(np.cumsum(log_odds)[allowed]))
            if attempt == 0 and hypotheses[-1].size == 1 and posteriors[-1] > SURELY_ONE:
                break

        sizes = [hypothesis.size for hypothesis in hypotheses]
        num_singers = np.bincount(sizes, weights=posteriors).argmax()
        candidates = [hypothesis for hypothesis in hypotheses if hypothesis.size == num_singers]
        best = max(candidates, key=lambda hypothesis: hypothesis.score)
        plausible = []
        for hypothesis, posterior in zip(hypotheses, posteriors, strict=True):
            if posterior > 1e-3:
                plausible.append((hypothesis.labels, posterior))
        return best.labels, agreement(best.labels, plausible, self._trellis.windows.count)

    def merge_sequences(self) -> Iterator[list[Hypothesis]]:
        """For each initial clustering, list the hypotheses from the most clusters to the fewest."""
        for labels in self._starts:
            yield [*self._merge_down(labels)]

    def _merge_down(self, labels: Integers) -> Iterator[Hypothesis]:
        """Merge until the fewest clusters allowed remain, or only those that a person has named."""
        while True:
            labels, score = self._trellis.refine(labels, self._fewest)
            is_named = must_link_of(labels, self._trellis.chunk.must_link) != NOBODY
            # Every pair of clusters may be merged, unless a person has named both.
            left, right = np.nonzero(np.triu(~np.outer(is_named, is_named), 1))
            if len(is_named) <= self._fewest or len(left) == 0:
                yield Hypothesis(labels, score, None)
                return
            merge = self.merger.nearest(labels, left, right)
            yield Hypothesis(labels, score, merge)
            labels = renumbered(np.where(labels == merge.other, merge.one, labels))


def _initial_labels(
    trellis: Trellis, boundaries: Floats, fewest: int, piece_seconds: Sequence[float]
) -> Iterator[Integers]:
    """Cut the chunk evenly, or at `boundaries`, and group similar segments by Ward linkage."""
    chunk = trellis.chunk
    windows = np.arange(len(chunk.must_link))
    segmentations: list[Integers] = [
        windows // round(seconds / SHIFT / FRAMES_PER_WINDOW) for seconds in piece_seconds
    ]
    dcap_segments = renumbered(np.searchsorted(boundaries, chunk.rows[chunk.first_frames] * SHIFT))
    if dcap_segments.max() >= fewest:
        segmentations.append(dcap_segments)
    features = _steady_features(trellis.frames[chunk.first_frames][:, SYLLABLE_COLUMNS])
    most = fewest + min(SPARE_CLUSTERS, 1 + int(len(chunk.rows) * SHIFT / CLUSTER_SECONDS))
    for labels in segmentations:
        sizes = np.bincount(labels)
        if len(sizes) < fewest:
            labels = renumbered(windows * fewest // len(windows))
        elif len(sizes) > most:
            means = np.add.reduceat(features, np.cumsum(sizes) - sizes) / sizes[:, None]
            tree = scipy.cluster.hierarchy.ward(means)
            labels = scipy.cluster.hierarchy.fcluster(tree, most, "maxclust")[labels]
        # The windows of each named singer start as one cluster.
        yield renumbered(np.where(chunk.must_link == NOBODY, labels, -1 - chunk.must_link))


def _steady_features(frames: Frames) -> Floats:
    """Scale the features so that what changes from syllable to syllable counts for little."""
    totals = np.cumsum(frames, axis=0, dtype=np.float64)
    syllables = (totals[_SYLLABLE_WINDOWS:] - totals[:-_SYLLABLE_WINDOWS]) / _SYLLABLE_WINDOWS
    changes = syllables[_SYLLABLE_WINDOWS:] - syllables[:-_SYLLABLE_WINDOWS]
    identity = np.eye(frames.shape[1])
    scatter = changes.T @ changes * (1 + 0.05 * identity) + identity
    return np.asarray(frames @ np.linalg.inv(np.linalg.cholesky(scatter)).T)


class Merger:
    """Proposes merges with the built-in network.

    That network is fast enough to embed every window, but its cosine needs many other features.
    """

    def __init__(self, trellis: Trellis, features: Features, scorer: Scorer) -> None:
        self._trellis, self._features, self._scorer = trellis, features, scorer
        self._voiceprints: dict[bytes, Voiceprint] = {}
        chunk = trellis.chunk
        in_recording = chunk.rows[chunk.first_frames] // FRAMES_PER_WINDOW
        self._embeddings = scorer.builtin.embed_windows(chunk.timbre, in_recording)

    def voiceprints(self, labels: Integers) -> list[Voiceprint]:
        """Compute the voiceprint of each cluster from 0 up, given each window's label."""
        return [self.voiceprint(labels == label) for label in range(labels.max() + 1)]

    def voiceprint(self, windows: Mask) -> Voiceprint:
        """Compute some windows' voiceprint. It is cached, as a merge changes few clusters."""
        if (key := windows.tobytes()) not in self._voiceprints:
            frames = windows[self._trellis.chunk.windows]
            rows = self._trellis.chunk.rows[frames]
            statistics = timbre_statistics(self._trellis.frames[frames])
            statistics |= self._embedder_statistics(windows)
            if XVECTORS in self._features:
                statistics[XVECTORS] = XvectorEmbedder().statistics(self._features, rows)
            self._voiceprints[key] = Voiceprint(len(rows) * SHIFT, statistics)
        return self._voiceprints[key]

    @property
    def xvector_features(self) -> tuple[str, ...]:
        return ("outside_angle",) if XVECTORS in self._features else ()

    def nearest(self, labels: Integers, left: Integers, right: Integers) -> Merge:
        """Choose the likeliest merge among the pairs of clusters (left[n], right[n])."""
        voices = self.voiceprints(labels)
        pairs = self._scorer.pair_features(voices, voices)
        losses = np.log(_losses(self._trellis.windows.pooled(labels), left, right))
        # Likelihood alone would keep a singer's registers apart and merge two brief singers.
        # The other features alone are too noisy while the clusters are small.
        distances = (pairs.distance + 2 * pairs.angle - 4 * pairs.brevity)[left, right]
        nearest = np.argmin(distances + losses)
        one, other = int(left[nearest]), int(right[nearest])

        features = {name: float(pairs[name][one, other]) for name in _BUILTIN_FEATURES}
        pair = self._scorer.pair_features([voices[one]], [voices[other]])
        for name in ("frame_distance", *self.xvector_features):
            features[name] = pair[name].item()
        features |= _turn_taking(self._trellis.chunk, labels, one, other)
        seconds = np.array([voice.seconds for voice in voices])
        variety = np.average(pairs.angle[left, right], weights=seconds[left] * seconds[right])
        features |= {
            "loss": float(losses[nearest]),
            # Where two people already take turns, a third is no surprise.
            "variety": float(variety),
            # The more there is to pick from, the further apart a search can set one voice's sounds.
            "choice": float(np.log(seconds.sum())),
            "is_last": float(len(voices) == 2),
        }
        return Merge(one, other, float(min(seconds[one], seconds[other])), features)

    def _embedder_statistics(self, windows: Mask) -> dict[str, Floats]:
        """Sum each embedder's statistics over the windows. No audio is embedded twice."""
        return {self._scorer.builtin.id: pool_phrases(self._embeddings[windows])}


class NetworkMerger(Merger):
    """Proposes merges with a speaker network, which is too slow to embed every window.

    It embeds each of the initial `clusters` once, and that cluster's windows share the result.
    Those clusters follow quick turns and hardly ever mix two singers, yet each holds enough audio
    for a good embedding.
    """

    def __init__(
        self, trellis: Trellis, features: Features, scorer: Scorer, clusters: Integers
    ) -> None:
        super().__init__(trellis, features, scorer)
        self._clusters, embedder, chunk = clusters, scorer.embedder, trellis.chunk

        def embed() -> Arrays:
            statistics = []
            for cluster in range(clusters.max() + 1):
                rows = chunk.rows[clusters[chunk.windows] == cluster]
                statistics.append(embedder.statistics(features, rows, EMBEDDED_SECONDS))
            return [np.array(statistics)]

        (statistics,) = cached_arrays(
            embed, "clusters", embedder.id, chunk.rows, clusters[chunk.windows]
        )
        self._per_window = statistics / np.bincount(clusters)[:, None]

    def nearest(self, labels: Integers, left: Integers, right: Integers) -> Merge:
        voices = self.voiceprints(labels)
        pairs = self._scorer.pair_features(voices, voices)
        seconds = np.array([voice.seconds for voice in voices])
        shorter = np.minimum(seconds[left], seconds[right])
        # A tiny cluster resembles nobody, so it would be merged last, and its large merge bonus
        # would then favour all the merges before it. So the bonus counts in the order too.
        similarity = (pairs.cosine + COSINE_PER_BREVITY * pairs.brevity)[left, right]
        nearest = np.argmax(similarity + COSINE_PER_NAT * merge_bonus(shorter, 0))
        one, other = int(left[nearest]), int(right[nearest])

        names = (*_NETWORK_FEATURES, *self.xvector_features)
        features = {name: float(pairs[name][one, other]) for name in names}
        features["touching"] = _turn_taking(self._trellis.chunk, labels, one, other)["touching"]
        features["is_last"] = float(len(voices) == 2)
        # A search can always set a small part of one voice apart.
        features["share"] = float(np.log(shorter[nearest] / seconds.sum()))
        return Merge(one, other, float(shorter[nearest]), features)

    def _embedder_statistics(self, windows: Mask) -> dict[str, Floats]:
        counts = np.bincount(self._clusters[windows], minlength=len(self._per_window))
        return super()._embedder_statistics(windows) | {
            self._scorer.embedder.id: counts @ self._per_window
        }


def _turn_taking(chunk: Chunk, labels: Integers, one: int, other: int) -> dict[str, float]:
    """Compute the features of how two clusters alternate.

    Two people mostly change over at a breath, whereas one voice changes register in mid-phrase.
    """
    windows = np.flatnonzero((labels == one) | (labels == other))
    changes = np.flatnonzero(np.diff(labels[windows]))
    gaps = np.diff(chunk.rows[chunk.first_frames][windows])[changes] * SHIFT
    return {
        "touching": float((np.sum(gaps <= PAUSE) + 0.5) / (len(gaps) + 1)),
        "least_gap": float(np.log(gaps.min().clip(0.1, 5))),
    }


def _losses(clusters: Statistics, left: Integers, right: Integers) -> Floats:
    """Compute the log-likelihood that each merge would lose, including the prior's frames."""

    def cost(statistics: Statistics) -> Floats:
        return statistics.cost(PRIOR_FRAMES) * (1 + PRIOR_FRAMES / statistics.count)

    separate = cost(clusters)
    return np.maximum(
        cost(clusters[left] + clusters[right]) - separate[left] - separate[right], 1.0
    )
