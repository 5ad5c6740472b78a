"""Who sings each step of a chunk.

From each of several starts, the search cuts the chunk into more clusters than there can be
singers. It then alternates Viterbi passes with merges, and the scorer gives each merge its odds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Mask
from pysnid.diarization.chunks import LONGEST, Chunk, owners_of
from pysnid.diarization.confidence import agreement
from pysnid.errors import UserError
from pysnid.frontend.base import Features
from pysnid.gaussian import Statistics
from pysnid.viterbi import best_path
from pysnid.voice.builtin import FRAMES_PER_WINDOW, pool_phrases
from pysnid.voice.clustering import NOBODY, SingerCount, merge_bonus
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS, Voiceprint, timbre_statistics
from pysnid.voice.xvectors import XVECTORS, XvectorEmbedder

NUM_COLUMNS = 16
"""Viterbi reads the pitch, the level and 14 cepstra. Finer ones only add parameters."""
PRIOR_FRAMES = 300.0
"""Each cluster is as wide as if it also had this many frames from all over the recording."""
PAUSE = 0.2
"""Seconds without a voice that end a phrase."""
SPARE_CLUSTERS = 10
"""The most clusters that a start has beyond the fewest singers allowed."""
CLUSTER_SECONDS = 6.0
"""A short chunk has one spare cluster for so much voice."""
SURELY_ONE = 0.9
"""If the first start gives one singer this chance, the others are not tried. They would agree."""

_SYLLABLE_STEPS = 4
_VIEWS = ("cosine", "angle", "self_angle", "distance", "brevity", "brief_angle", "brief_distance")
"""The scorer weighs these at each merge, with what `_descend` adds."""


@dataclass(frozen=True)
class SearchSettings:
    min_contrast: float = 1.0
    """The odds against one singer from which two voices are parted. Lower finds more singers."""
    switch_cost: float = 180.0
    """The log-likelihood that a change of singer must gain inside a phrase."""
    pause_switch_cost: float = 45.0
    """The same between phrases."""
    piece_seconds: tuple[float, ...] = (1.0, 1.6)
    """Each is a start, which cuts a chunk into pieces of that length."""

    def __post_init__(self) -> None:
        if min(self.piece_seconds, default=0) < 0.5:
            raise UserError("the search needs one or more piece-seconds, each at least 0.5")
        if self.min_contrast <= 0 or min(self.switch_cost, self.pause_switch_cost) < 0:
            raise UserError("the search needs a min-contrast above 0, and no switch cost below 0")

    def switch_costs(self, chunk: Chunk) -> Floats:
        """Of a change of singer before each step."""
        return np.where(chunk.pauses >= PAUSE, self.pause_switch_cost, self.switch_cost)


class Labelling(NamedTuple):
    labels: Integers
    """Each step's cluster, from 0 up."""
    score: float
    pair: tuple[int, int] | None
    """The clusters to merge next, if any may be."""
    evidence: dict[str, float]
    """That they are one singer."""

    @property
    def size(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Trellis:
    """A chunk as Viterbi sees it, with one full-covariance Gaussian for each cluster."""

    chunk: Chunk
    frames: Frames
    """The chunk's, of `Timbre`."""
    steps: Statistics
    """Of features that are white over the recording, so that the identity is a fair prior."""
    switch_costs: Floats
    scorer: Scorer
    features: Features
    """The whole recording's."""
    _voiceprints: dict[bytes, Voiceprint] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        chunk: Chunk,
        features: Features,
        whitening: Floats,
        scorer: Scorer,
        settings: SearchSettings,
    ) -> "Trellis":
        frames = chunk.frames
        white = frames[:, :NUM_COLUMNS] @ whitening[1:] + whitening[0]
        costs = settings.switch_costs(chunk)
        return cls(chunk, frames, chunk.step_statistics(white), costs, scorer, features)

    @cached_property
    def embeddings(self) -> Frames:
        """Each step's, from the built-in network. A pass that only decodes never asks for them."""
        windows = self.chunk.rows[self.chunk.first_frames] // FRAMES_PER_WINDOW
        return self.scorer.builtin.embed_windows(self.chunk.timbre, windows)

    def voiceprints(self, labels: Integers) -> list[Voiceprint]:
        """Of each label from 0 up, given each step's."""
        return [self.voiceprint(labels == label) for label in range(labels.max() + 1)]

    def voiceprint(self, steps: Mask) -> Voiceprint:
        """Most clusters come through a merge as they were, so each is kept."""
        if (key := steps.tobytes()) not in self._voiceprints:
            self._voiceprints[key] = self._voiceprint(steps)
        return self._voiceprints[key]

    def _voiceprint(self, steps: Mask) -> Voiceprint:
        frames = steps[self.chunk.steps]
        rows = self.chunk.rows[frames]
        statistics = timbre_statistics(self.frames[frames])
        statistics[self.scorer.builtin.id] = pool_phrases(self.embeddings[steps])
        if XVECTORS in self.features:
            statistics[XVECTORS] = XvectorEmbedder().statistics(self.features, rows)
        return Voiceprint(len(rows) * SHIFT, statistics)

    @property
    def further_features(self) -> tuple[str, ...]:
        return ("outside_angle",) if XVECTORS in self.features else ()

    def scores(self, clusters: Statistics) -> Floats:
        """Log-likelihoods, steps by clusters."""
        return clusters.log_likelihoods(self.steps, PRIOR_FRAMES)

    def decode(self, clusters: Statistics, owners: Integers) -> tuple[Integers, float]:
        """The best cluster for each step, and the score. A named step stays with its owner."""
        scores = self.scores(clusters)
        named = self.chunk.owners[:, None]
        scores[(named != NOBODY) & (named != owners)] = -np.inf
        return best_path(scores, self.switch_costs)

    def refine(self, labels: Integers, fewest: int) -> tuple[Integers, float]:
        """The labels after two passes, and their score. Clusters may vanish, down to `fewest`."""
        score = -np.inf
        for _ in range(2):
            path, new_score = self.decode(
                self.steps.pooled(labels), owners_of(labels, self.chunk.owners)
            )
            path = _renumbered(path)
            if path.max() < min(fewest - 1, labels.max()):
                break
            is_settled, labels, score = np.array_equal(path, labels), path, new_score
            if is_settled:
                break
        return labels, score


def whitening_of(chunks: Sequence[Chunk]) -> Floats:
    """The matrix that takes [1, x] to features with zero mean and identity covariance."""
    # In even blocks, so that no cut between chunks changes its last digit.
    rows, timbre = np.concatenate([chunk.rows for chunk in chunks]), chunks[0].timbre
    blocks = np.split(rows, range(LONGEST, len(rows), LONGEST))
    each = Statistics.of_each(timbre[block, :NUM_COLUMNS] for block in blocks)
    whole = Statistics(each.moments.sum(axis=0))
    scale = whole.whitening()
    return np.vstack([-whole.mean @ scale, scale])


def _renumbered(labels: Integers) -> Integers:
    lifted = labels - labels.min()
    return np.asarray((np.cumsum(np.bincount(lifted) > 0) - 1)[lifted])


def search(
    trellis: Trellis,
    boundaries: Floats,
    count: SingerCount,
    scorer: Scorer,
    settings: SearchSettings,
    lean: float,
) -> tuple[Integers, Floats]:
    """Each step's cluster, and the chance that other labellings agree with it.

    A labelling's odds are the product of the odds of the merges that lead to it, each with `lean`
    added to its log. The answer is the best fit that has the likeliest count over all the starts.
    """
    found: list[Labelling] = []
    chances: list[float] = []
    for descent in descents(trellis, boundaries, count.minimum, settings):
        merges = [
            scorer.weigh(Condition.CHUNK, one.evidence)
            + merge_bonus(one.evidence["seconds"], 0)
            + lean
            for one in descent[:-1]
        ]
        most = max(count.maximum or np.inf, descent[-1].size)
        allowed = [place for place, one in enumerate(descent) if one.size <= most]
        found += [descent[place] for place in allowed]
        chances.extend(scipy.special.softmax(np.cumsum([0, *merges])[allowed]))
        if len(found) == len(allowed) and found[-1].size == 1 and chances[-1] > SURELY_ONE:
            break
    size = np.bincount([one.size for one in found], chances).argmax()
    best = max((one for one in found if one.size == size), key=lambda one: one.score)
    opinions = [(one.labels, p) for one, p in zip(found, chances, strict=True) if p > 1e-3]
    return best.labels, agreement(best.labels, opinions, trellis.steps.count)


def descents(
    trellis: Trellis, boundaries: Floats, fewest: int, settings: SearchSettings
) -> Iterator[list[Labelling]]:
    """For each start, the labelling after each merge."""
    for labels in _starts(trellis, boundaries, fewest, settings.piece_seconds):
        yield [*_descend(trellis, labels, fewest)]


def _starts(
    trellis: Trellis, boundaries: Floats, fewest: int, piece_seconds: Sequence[float]
) -> Iterator[Integers]:
    """First labellings: the chunk cut evenly or at `boundaries`, with like pieces grouped."""
    chunk = trellis.chunk
    steps = np.arange(len(chunk.owners))
    cuts: list[Integers] = [
        steps // round(seconds / SHIFT / FRAMES_PER_WINDOW) for seconds in piece_seconds
    ]
    segments = _renumbered(np.searchsorted(boundaries, chunk.rows[chunk.first_frames] * SHIFT))
    if segments.max() >= fewest:
        cuts.append(segments)
    features = _steady_features(trellis.frames[chunk.first_frames][:, SYLLABLE_COLUMNS])
    most = fewest + min(SPARE_CLUSTERS, 1 + int(len(chunk.rows) * SHIFT / CLUSTER_SECONDS))
    for pieces in cuts:
        sizes = np.bincount(pieces)
        if len(sizes) < fewest:
            pieces = _renumbered(steps * fewest // len(steps))
        elif len(sizes) > most:
            means = np.add.reduceat(features, np.cumsum(sizes) - sizes) / sizes[:, None]
            tree = scipy.cluster.hierarchy.ward(means)
            pieces = scipy.cluster.hierarchy.fcluster(tree, most, "maxclust")[pieces]
        yield _renumbered(np.where(chunk.owners == NOBODY, pieces, -1 - chunk.owners))


def _steady_features(steps: Frames) -> Floats:
    """Scaled so that what changes from one syllable to the next counts for little."""
    totals = np.cumsum(steps, axis=0, dtype=np.float64)
    syllables = (totals[_SYLLABLE_STEPS:] - totals[:-_SYLLABLE_STEPS]) / _SYLLABLE_STEPS
    changes = syllables[_SYLLABLE_STEPS:] - syllables[:-_SYLLABLE_STEPS]
    identity = np.eye(steps.shape[1])
    scatter = changes.T @ changes * (1 + 0.05 * identity) + identity
    return np.asarray(steps @ np.linalg.inv(np.linalg.cholesky(scatter)).T)


def _descend(trellis: Trellis, labels: Integers, fewest: int) -> Iterator[Labelling]:
    """The labelling after each merge, down to `fewest` clusters or the named ones."""
    chunk = trellis.chunk
    while True:
        labels, score = trellis.refine(labels, fewest)
        named = owners_of(labels, chunk.owners) != NOBODY
        ones, others = np.nonzero(np.triu(~np.outer(named, named), 1))
        if len(named) <= fewest or len(ones) == 0:
            yield Labelling(labels, score, None, {})
            return
        voices = trellis.voiceprints(labels)
        views, losses = (
            trellis.scorer.pair_features(voices, voices),
            _losses(trellis.steps.pooled(labels), ones, others),
        )
        # Likelihood alone would keep a singer's registers apart and merge two brief singers.
        # The views alone are too noisy while the clusters are small.
        apart = (views.distance + 2 * views.angle - 4 * views.brevity)[ones, others]
        nearest = np.argmin(apart + np.log(losses))
        one, other = int(ones[nearest]), int(others[nearest])
        pair = trellis.scorer.pair_features([voices[one]], [voices[other]])
        evidence = {name: float(views[name][one, other]) for name in _VIEWS}
        evidence |= {
            name: pair[name].item() for name in ("frame_distance", *trellis.further_features)
        }
        evidence |= _turn_taking(chunk, labels, one, other)
        seconds = np.array([voice.seconds for voice in voices])
        evidence |= {
            "loss": float(np.log(losses[nearest])),
            # Where two people already take turns, a third is no surprise.
            "variety": float(
                np.average(views.angle[ones, others], 0, seconds[ones] * seconds[others])
            ),
            # The more there is to pick from, the further apart a search can set one voice's sounds.
            "choice": float(np.log(seconds.sum())),
            "is_last": float(len(voices) == 2),
            "seconds": float(seconds[[one, other]].min()),
        }
        yield Labelling(labels, score, (one, other), evidence)
        labels = _renumbered(np.where(labels == other, one, labels))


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
