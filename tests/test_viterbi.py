from itertools import product

import numpy as np
import pytest

from pysnid.viterbi import best_path


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 6)

    def total(path):
        return scores[range(6), path].sum() - costs[1:][np.diff(path) != 0].sum()

    expected = max(product(range(3), repeat=6), key=total)
    path, score = best_path(scores, costs)
    assert tuple(path) == expected
    assert score == pytest.approx(total(expected), abs=1e-5)
