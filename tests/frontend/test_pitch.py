import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import spectra_of


def estimate_pitch(samples, hop):
    return pitch_of(spectra_of(samples, hop))


TIME = np.arange(SAMPLE_RATE) / SAMPLE_RATE


def tone(hertz, first_harmonic=1):
    harmonics = range(first_harmonic, int(7000 / hertz))
    return sum(np.sin(2 * np.pi * hertz * k * TIME) / k for k in harmonics).astype(np.float32)


@pytest.mark.parametrize("hertz", [80, 110, 147, 220, 333, 440, 700, 950])
@pytest.mark.parametrize("first_harmonic", [1, 2])
def test_a_tone_is_found_within_15_cents_even_without_its_fundamental(hertz, first_harmonic):
    pitch = estimate_pitch(tone(hertz, first_harmonic), hop=320)
    assert np.abs(1200 * np.log2(pitch.hertz[2:-2] / hertz)).max() < 15
    assert pitch.periodicity[2:-2].min() > 0.9


def test_periodicity_is_the_share_of_the_power_that_repeats():
    clean = tone(200)
    # Half of white noise lies above the 4 kHz that are analysed.
    noise = np.random.default_rng(0).normal(0, clean.std() * np.sqrt(2), len(clean))
    noisy = estimate_pitch((clean + noise).astype(np.float32), hop=320)
    assert np.median(noisy.periodicity) == pytest.approx(0.5, abs=0.05)
    assert estimate_pitch(noise.astype(np.float32), hop=320).periodicity.max() < 0.4


def test_level_changes_nothing_and_an_offset_hardly_anything():
    loud = estimate_pitch(tone(180), 160)
    np.testing.assert_allclose(estimate_pitch(1e-4 * tone(180), 160), loud, rtol=1e-4)
    np.testing.assert_allclose(estimate_pitch(tone(180) + 3, 160), loud, rtol=1e-2)


@pytest.mark.parametrize("length", [0, 100, 3200])
def test_silence_has_a_pitch_in_range_and_no_periodicity(length):
    pitch = estimate_pitch(np.zeros(length, dtype=np.float32), hop=160)
    assert len(pitch.hertz) == (length + 80) // 160
    assert np.all((pitch.hertz >= 62.5) & (pitch.hertz <= 1000))
    assert not pitch.periodicity.any()
