from itertools import combinations

import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.paper.bic import MAX_SEGMENTS, cluster


def segments_of(owners, seed=0, spread=2.0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, spread, (max(owners) + 1, 3))
    return [rng.normal(centres[owner], 1, (rng.integers(40, 200), 3)) for owner in owners]


def by_the_book(segments, penalty):
    def cost(group):
        frames = np.concatenate([segments[index] for index in group])
        return len(frames) / 2 * np.linalg.slogdet(np.cov(frames.T, bias=True))[1]

    def delta_bic(one, other):
        size = sum(len(segments[index]) for index in one + other)
        return cost(one + other) - cost(one) - cost(other) - penalty * (3 + 6) / 2 * np.log(size)

    groups = [[index] for index in range(len(segments))]
    while len(groups) > 1:
        change, one, other = min((delta_bic(*pair), *pair) for pair in combinations(groups, 2))
        if change > 0:
            break
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    return sorted(map(sorted, groups))


@pytest.mark.parametrize("seed", range(6))
def test_merges_as_a_search_of_every_pair_does(seed):
    segments = segments_of([0, 1, 2, 3, 4, 0, 1, 2, 5, 6, 0, 3], seed, spread=0.4)
    labels = cluster(segments, penalty=1.0)
    groups = [np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1)]
    assert groups == by_the_book(segments, 1.0)


def test_counts_overrule_the_stopping_rule():
    segments = segments_of([0, 1, 0, 2, 1, 2])
    labels = cluster(segments, 1.0)
    assert labels.tolist() == [0, 1, 0, 2, 1, 2]
    assert cluster(segments, 1.0, most=2).max() == 1
    assert cluster(segments, 1.0, fewest=5).max() == 4


def test_too_many_segments_are_refused():
    with pytest.raises(UserError, match="default method"):
        cluster([np.zeros((1, 3))] * (MAX_SEGMENTS + 1), 1.0)
