import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.simulate.backing import LEVEL, generate_backing


@pytest.mark.parametrize("num_samples", [0, 1, 3200, 5 * SAMPLE_RATE + 7])
def test_has_the_length_asked_for(num_samples):
    track = generate_backing(num_samples, np.random.default_rng(0))
    assert track.shape == (num_samples,)
    assert track.dtype == np.float32
    assert np.isfinite(track).all()


@pytest.mark.parametrize("seed", range(5))
def test_plays_throughout_without_clipping(seed):
    track = generate_backing(6 * SAMPLE_RATE, np.random.default_rng(seed))
    assert track.std() == pytest.approx(LEVEL, rel=0.01)
    assert track.reshape(6, -1).std(axis=1).min() > LEVEL / 4
    assert np.abs(track).max() < 1


def test_the_seed_decides_the_piece():
    first, again, other = (
        generate_backing(SAMPLE_RATE, np.random.default_rng(seed)) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.3
