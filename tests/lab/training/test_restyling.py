import numpy as np
import pytest

from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import spectra_of
from pysnid.lab.training.restyling import restyle
from pysnid.simulate.voices import make_voices, sing


def median_pitch(samples):
    hertz, periodicity = pitch_of(spectra_of(samples))
    return np.median(hertz[periodicity > 0.6])


@pytest.mark.parametrize("seed", range(3))
def test_a_low_voice_is_sung_again_higher_and_the_fiddle_has_its_length(seed):
    phrase = sing(make_voices(1)[0], 3, seed)
    voice, fiddle = restyle(phrase, 3, np.random.default_rng(seed))
    assert len(voice) == len(fiddle) == pytest.approx(len(phrase), abs=400)
    assert np.isfinite(voice + fiddle).all()
    assert 1 < median_pitch(voice) / median_pitch(phrase) < 3


@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_noise_give_nothing(level):
    rng = np.random.default_rng(0)
    voice, fiddle = restyle(rng.normal(0, level, 32_000).astype(np.float32), 2, rng)
    assert len(voice) == len(fiddle) == 0
