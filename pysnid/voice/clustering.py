"""From the scorer's log-odds to singers."""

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


@dataclass(frozen=True)
class SingerCount:
    """How many singers there may be."""

    minimum: int = 1
    maximum: int | None = None


def merge_bonus(seconds: Floats | float, total: float) -> Floats:
    """The log-odds to add in favour of merging a voice this brief, given what a label costs.

    With a chance p of one singer, a merge costs (1 - p) t, and parting costs p t + a label. Among
    little voice in `total`, a label costs a twentieth of that, and at least 2 s.
    """
    share = np.minimum(min(LABEL_SECONDS, max(total / 20, 2)) / np.maximum(seconds, 1e-9), 0.9999)
    return np.asarray(np.log((1 + share) / (1 - share)))


def cluster_voices(
    compare: Callable[[tuple[int, ...]], Floats],
    seconds: Floats,
    owners: Integers,
    count: SingerCount,
    lean: float = 0.0,
) -> Integers:
    """Each voice's singer, from 0 up. One owner's voices are joined, and two owners' never.

    `compare` gives the log-odds among some of the voices, and `lean` is added to them all. Two
    groups are as alike as their voices are on average. Pooling their frames instead would bring
    different singers closer with every song, and the count would drift with length.
    """
    singers = np.arange(len(seconds))
    for owner in np.unique(owners[owners != NOBODY]):
        singers[owners == owner] = np.argmax(owners == owner)
    for start in range(0, len(seconds), BATCH):
        stop = min(start + BATCH, len(seconds))
        members = np.append(_exemplars(singers[:start], seconds), np.arange(start, stop))
        ids, groups = np.unique(singers[members], return_inverse=True)
        weights = (groups == np.arange(len(ids))[:, None]) * seconds[members]
        sizes = weights.sum(axis=1)
        log_odds = compare(tuple(members.tolist())).clip(-SUREST, SUREST) + lean
        alike = weights @ log_odds @ weights.T / np.outer(sizes, sizes)
        named = np.isin(ids, singers[owners != NOBODY])
        alike[np.outer(named, named)] = -np.inf
        allowed = count if stop == len(seconds) else SingerCount(count.minimum)
        renamed = np.arange(len(seconds))
        renamed[ids] = ids[_average_linkage(alike, sizes, named, allowed)]
        singers = renamed[singers]
    return np.unique(singers, return_inverse=True)[1]


def _exemplars(singers: Integers, sizes: Floats) -> Integers:
    """Each singer's longest voices."""
    order = np.lexsort((-sizes[: len(singers)], singers))
    ranks = np.arange(len(order)) - np.searchsorted(singers[order], singers[order])
    return np.asarray(order[ranks < NUM_EXEMPLARS])


def _average_linkage(alike: Floats, sizes: Floats, named: Mask, count: SingerCount) -> Integers:
    """For each item, the first item of its group. Odds of zero are never bridged."""
    alike, sizes, named, groups = alike.copy(), sizes.copy(), named.copy(), np.arange(len(sizes))
    np.fill_diagonal(alike, -np.inf)
    for left in range(len(sizes), count.minimum, -1):
        # Brief voices first get their chance to gather. A named one has its label already.
        bonus = merge_bonus(np.where(named, np.inf, sizes), sizes.sum())
        worth = alike if alike.max() > 0 else alike + np.maximum.outer(bonus, bonus)
        kept, gone = divmod(int(worth.argmax()), len(sizes))
        too_many = count.maximum is not None and left > count.maximum
        if worth[kept, gone] == -np.inf or (worth[kept, gone] < 0 and not too_many):
            break
        pair = [kept, gone]
        alike[kept] = alike[:, kept] = np.average(alike[pair], axis=0, weights=sizes[pair])
        alike[gone] = alike[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        named[kept] |= named[gone]
        groups[groups == gone] = kept
    return groups


def pair_up(log_odds: Floats) -> dict[int, int]:
    """A column for each row that has any above even odds, likeliest first. None is used twice."""
    log_odds, pairs = log_odds.copy(), {}
    while log_odds.max(initial=-np.inf) >= 0:
        row, column = divmod(int(log_odds.argmax()), log_odds.shape[1])
        pairs[row] = column
        log_odds[row] = log_odds[:, column] = -np.inf
    return pairs
