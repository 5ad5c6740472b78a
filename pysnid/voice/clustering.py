"""Cluster voices into singers, by average linkage on the scorer's log-odds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Integers, Mask

BATCH = 100
"""How many voices are compared at a time."""
NUM_EXEMPLARS = 8
"""How many of its voices stand for a singer in later batches, which keeps the cost linear."""
SUREST = 8.0
"""No pair counts for more log-odds, or a song that is on the tape twice would outvote the rest."""
LABEL_SECONDS = 6.0
"""The cost of one more label, as seconds of voice under the wrong one."""
NOBODY = -1
"""In an array of must-link constraints, a place where no person has named the singer."""


@dataclass(frozen=True)
class SingerCount:
    """How many singers there may be."""

    minimum: int = 1
    maximum: int | None = None

    def allows(self, count: int) -> bool:
        return self.minimum <= count <= (self.maximum or count)


def merge_bonus(seconds: Floats | float, total: float) -> Floats:
    """Compute the log-odds to add in favour of merging a voice that lasts only so many `seconds`.

    This keeps a brief sound from getting a label of its own. If p is the probability of one singer
    and t the voice's duration, a merge costs (1 - p) t, and a split costs p t plus LABEL_SECONDS.
    When the `total` seconds of voice are few, a label costs a twentieth of them, and at least 2 s.
    """
    share = np.minimum(min(LABEL_SECONDS, max(total / 20, 2)) / np.maximum(seconds, 1e-9), 0.9999)
    return np.asarray(np.log((1 + share) / (1 - share)))


def cluster_voices(
    compare: Callable[[tuple[int, ...]], Floats],
    seconds: Floats,
    must_link: Integers,
    count: SingerCount,
    prior: float = 0.0,
) -> Integers:
    """Assign each voice to a singer.

    Two clusters are as similar as their voices are on average. Pooling their frames instead would
    bring different singers closer with every song, and the count would drift with the length.

    Parameters
    ----------
    compare
        Given the numbers of n voices, computes the log-odds of one singer, shape (n, n).
    seconds
        The duration of each voice, shape (n_voices,).
    must_link
        The person whom each voice is known to be, or NOBODY. The voices of one person are always
        merged, and those of two people never are.
    count
        How many singers there may be.
    prior
        The log-odds that are added to every comparison.

    Returns
    -------
    Integers
        Each voice's singer, from 0 up, shape (n_voices,).
    """
    singers = np.arange(len(seconds))
    for person in np.unique(must_link[must_link != NOBODY]):
        singers[must_link == person] = np.argmax(must_link == person)
    for start in range(0, len(seconds), BATCH):
        stop = min(start + BATCH, len(seconds))
        members = np.append(_exemplars(singers[:start], seconds), np.arange(start, stop))
        ids, clusters = np.unique(singers[members], return_inverse=True)
        weights = (clusters == np.arange(len(ids))[:, None]) * seconds[members]
        sizes = weights.sum(axis=1)
        log_odds = compare(tuple(members.tolist())).clip(-SUREST, SUREST) + prior
        similarity = weights @ log_odds @ weights.T / np.outer(sizes, sizes)
        named = np.isin(ids, singers[must_link != NOBODY])
        similarity[np.outer(named, named)] = -np.inf
        allowed = count if stop == len(seconds) else SingerCount(count.minimum)
        renamed = np.arange(len(seconds))
        renamed[ids] = ids[_average_linkage(similarity, sizes, named, allowed)]
        singers = renamed[singers]
    return np.unique(singers, return_inverse=True)[1]


def _exemplars(singers: Integers, sizes: Floats) -> Integers:
    """Find the numbers of each singer's longest voices."""
    order = np.lexsort((-sizes[: len(singers)], singers))
    ranks = np.arange(len(order)) - np.searchsorted(singers[order], singers[order])
    return np.asarray(order[ranks < NUM_EXEMPLARS])


def _average_linkage(
    similarity: Floats, sizes: Floats, named: Mask, count: SingerCount
) -> Integers:
    """Give each cluster the number of the one that it ends up in. Log-odds of -inf bar a merge."""
    similarity, sizes, named, clusters = (
        similarity.copy(),
        sizes.copy(),
        named.copy(),
        np.arange(len(sizes)),
    )
    np.fill_diagonal(similarity, -np.inf)
    for num_clusters in range(len(sizes), count.minimum, -1):
        # Brief voices first get their chance to gather. A named one has its label already.
        bonus = merge_bonus(np.where(named, np.inf, sizes), sizes.sum())
        scores = similarity if similarity.max() > 0 else similarity + np.maximum.outer(bonus, bonus)
        kept, gone = divmod(int(scores.argmax()), len(sizes))
        too_many = count.maximum is not None and num_clusters > count.maximum
        if scores[kept, gone] == -np.inf or (scores[kept, gone] < 0 and not too_many):
            break
        pair = [kept, gone]
        similarity[kept] = similarity[:, kept] = np.average(
            similarity[pair], axis=0, weights=sizes[pair]
        )
        similarity[gone] = similarity[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        named[kept] |= named[gone]
        clusters[clusters == gone] = kept
    return clusters


def pair_up(log_odds: Floats) -> dict[int, int]:
    """Match rows to columns greedily, likeliest first. Only pairs at even odds or better match."""
    log_odds, pairs = log_odds.copy(), {}
    while log_odds.max(initial=-np.inf) >= 0:
        row, column = divmod(int(log_odds.argmax()), log_odds.shape[1])
        pairs[row] = column
        log_odds[row] = log_odds[:, column] = -np.inf
    return pairs
