"""The best labelling of a passage for each number of singers.

A singer is one Gaussian with full covariance. The search alternates Viterbi passes with merges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.merging import group_owners, merge_nearest
from pysnid.diarization.passages import FRAMES_PER_STEP, NOBODY, SHIFT, Passage
from pysnid.gaussian import Statistics
from pysnid.viterbi import best_path

NUM_COLUMNS = 20
"""The search reads the pitch, the level and 18 cepstra. Finer ones only add parameters."""
PRIOR_FRAMES = 200.0
PAUSE = 0.2
"""Seconds without a voice, after which a new singer is more likely."""
NUM_CLUSTERS = 10
MAX_PIECES = 150


@dataclass(frozen=True)
class Trellis:
    """A passage as Viterbi sees it."""

    steps: Statistics
    """Of features that are white over the recording, so that the identity is a fair prior."""
    switch_costs: Floats
    owners: Integers

    def decode(self, singers: Statistics, owners: Integers) -> tuple[Integers, float]:
        """The best singer for each step, and the score. A named step stays with its owner."""
        scores = singers.log_likelihoods(self.steps, PRIOR_FRAMES)
        scores[(self.owners[:, None] != NOBODY) & (self.owners[:, None] != owners)] = -np.inf
        return best_path(scores, self.switch_costs)

    def refined(self, labels: Integers, fewest: int) -> tuple[Integers, float]:
        """The labels after two passes. A cluster may vanish, but `fewest` remain."""
        score = -np.inf
        for _ in range(2):
            path, new_score = self.decode(
                self.steps.pooled(labels), group_owners(self.owners, labels)
            )
            used, path = np.unique(path, return_inverse=True)
            if len(used) < min(fewest, labels.max() + 1):
                break
            labels, score = path, new_score
        return labels, score

    def merged(self, labels: Integers, count: int) -> Integers:
        """The labels after the merges that lose the least likelihood."""
        owners = group_owners(self.owners, labels)
        return merge_nearest(self.steps.pooled(labels), owners, _loss, count)[labels]


def _loss(ones: Statistics, others: Statistics) -> Floats:
    cost = partial(Statistics.cost, prior_frames=PRIOR_FRAMES)
    return cost(ones + others) - cost(ones) - cost(others)


def whitener(passages: Sequence[Passage]) -> Floats:
    """The matrix that takes [1, x] to features with zero mean and identity covariance."""
    each = Statistics.of_each(passage.frames[:, :NUM_COLUMNS] for passage in passages)
    whole = Statistics(each.moments.sum(axis=0))
    scale = np.linalg.inv(np.linalg.cholesky(whole.covariance(prior_frames=1.0))).T
    return np.vstack([-whole.mean @ scale, scale])


def trellis_of(
    passage: Passage, whitening: Floats, switch_cost: float, pause_cost: float
) -> Trellis:
    features = passage.frames[:, :NUM_COLUMNS] @ whitening[1:] + whitening[0]
    costs = np.where(passage.pauses >= PAUSE, pause_cost, switch_cost)
    return Trellis(passage.step_statistics(features), costs, passage.owners)


def starts(
    passage: Passage, boundaries: Floats, piece_seconds: Sequence[float]
) -> Iterator[Integers]:
    """Ways to cut the steps into short pieces: evenly, and at the given boundaries."""
    num_steps = len(passage.owners)
    for seconds in piece_seconds:
        yield np.arange(num_steps) // max(1, round(seconds / SHIFT / FRAMES_PER_STEP))
    segments = np.searchsorted(boundaries, passage.rows[passage.first_frames] * SHIFT)
    if 0 < np.count_nonzero(np.diff(segments)) < MAX_PIECES:
        yield segments


def best_labellings(
    trellis: Trellis, starts: Sequence[Integers], fewest: int
) -> dict[int, Integers]:
    """For each count from about NUM_CLUSTERS down to `fewest`, each step's cluster."""
    best: dict[int, tuple[float, Integers]] = {}
    named = len(set(trellis.owners.tolist()) - {NOBODY})
    for pieces in starts:
        if len(np.unique(pieces)) < fewest:
            pieces = np.arange(len(pieces)) * fewest // len(pieces)
        pieces = np.where(trellis.owners == NOBODY, pieces, -1 - trellis.owners)
        labels = np.unique(pieces, return_inverse=True)[1]
        count = max(NUM_CLUSTERS, named + NUM_CLUSTERS // 2, fewest + NUM_CLUSTERS // 2)
        while count >= max(fewest, named):
            labels, score = trellis.refined(trellis.merged(labels, count), fewest)
            count = int(labels.max()) + 1
            if count not in best or score > best[count][0]:
                best[count] = score, labels
            count -= 1
    return {count: best[count][1] for count in sorted(best)}
