"""Greedy merging of clusters, under any measure of how far apart two of them are."""

from collections.abc import Callable

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.passages import NOBODY
from pysnid.gaussian import Statistics

_PAIRS_PER_BLOCK = 1024


def merge_nearest(
    clusters: Statistics,
    owners: Integers,
    distance: Callable[[Statistics, Statistics], Floats],
    fewest: int,
    most: int | None = None,
    limit: float = np.inf,
) -> Integers:
    """Each cluster's group, after merging down to `fewest` or until all are over `limit` apart.

    Merging goes past the limit to reach `most`. Clusters of one owner always merge, and clusters
    of two owners never do.
    """
    clusters, owners = Statistics(clusters.moments.copy()), owners.copy()
    groups = alive = np.arange(len(clusters))
    distances = np.full((len(clusters), len(clusters)), np.inf)

    def measure(ones: Integers, others: Integers) -> None:
        found = distance(clusters[ones], clusters[others])
        owned = (owners[ones] != NOBODY) & (owners[others] != NOBODY)
        found[owned] = np.where(owners[ones] == owners[others], -np.inf, np.inf)[owned]
        distances[ones, others] = distances[others, ones] = found

    ones, others = np.triu_indices(len(clusters), 1)
    for start in range(0, len(ones), _PAIRS_PER_BLOCK):
        measure(ones[start : start + _PAIRS_PER_BLOCK], others[start : start + _PAIRS_PER_BLOCK])

    while True:
        kept, gone = divmod(int(distances.argmin()), len(clusters))
        nearest = distances[kept, gone]
        too_many = most is not None and len(alive) > most
        may_merge = len(alive) > fewest and (nearest <= limit or too_many)
        if nearest == np.inf or not (may_merge or nearest == -np.inf):
            return np.searchsorted(alive, groups)
        clusters.moments[kept] += clusters.moments[gone]
        owners[kept] = max(owners[kept], owners[gone])
        groups, alive = np.where(groups == gone, kept, groups), alive[alive != gone]
        distances[gone] = distances[:, gone] = np.inf
        measure(np.full(len(alive) - 1, kept), alive[alive != kept])


def group_owners(owners: Integers, groups: Integers) -> Integers:
    """The owner of each group: that of any of its members, or NOBODY."""
    found = np.full(groups.max() + 1, NOBODY)
    np.maximum.at(found, groups, owners)
    return found
