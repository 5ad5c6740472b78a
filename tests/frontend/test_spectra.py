import numpy as np
import pytest

from pysnid.frontend.spectra import magnitudes, totals_below


@pytest.mark.parametrize("count", [0, 1, 150])
def test_magnitudes_are_those_of_the_fourier_sum(count):
    frames = np.random.default_rng(0).normal(0.3, 1, (count, 768)).astype(np.float32)
    waves = np.exp(-2j * np.pi * np.outer(np.arange(768), np.arange(1, 40)) / 1024)
    expected = np.abs(frames * np.hanning(768) @ waves) / 32
    found = magnitudes(frames, 1024, slice(1, 40))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_totals_keep_a_faint_bin_above_a_loud_one():
    totals = totals_below(np.array([[1, 2, 4], [2**40, 1, 0]], dtype=np.float32))
    assert totals.T.tolist() == [[0, 1, 3, 7], [0, 2**40, 2**40 + 1, 2**40 + 1]]
