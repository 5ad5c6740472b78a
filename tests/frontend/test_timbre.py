import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.base import extract
from pysnid.frontend.timbre import APERIODICITY, LEVEL, PITCH, Timbre
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import SoundNetwork

CEPSTRA = slice(LEVEL + 1, APERIODICITY)


def vowel(hertz, formant, seconds=0.5):
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    harmonics = np.arange(hertz, 7900, hertz)
    gains = 0.1 + np.exp(-(((harmonics - formant) / 700) ** 2))
    return (0.02 * gains @ np.sin(2 * np.pi * np.outer(harmonics, time))).astype(np.float32)


def middle(samples):
    return Timbre().analyse(samples)[5:-5].mean(axis=0)


def test_the_cepstra_follow_the_formant_and_not_the_note():
    low, high, other = (middle(vowel(*x)) for x in [(150, 2000), (300, 2000), (150, 3000)])
    assert high[PITCH] - low[PITCH] == pytest.approx(1, abs=0.02)
    assert np.linalg.norm((high - low)[CEPSTRA]) < 0.2 * np.linalg.norm((other - low)[CEPSTRA])


def test_level_changes_one_column():
    samples = vowel(220, 1000)
    change = middle(samples / 1000) - middle(samples)
    assert change[LEVEL] == pytest.approx(np.log(1e-6), abs=1e-3)
    assert np.abs(np.delete(change, LEVEL)).max() < 1e-2


def test_noise_is_less_periodic_than_a_note():
    noise = np.random.default_rng(0).normal(size=8000).astype(np.float32)
    assert middle(vowel(220, 1000))[APERIODICITY] < -3 < -0.5 < middle(noise)[APERIODICITY]


@pytest.mark.parametrize("length", [0, 100, 3200])
def test_silence_gives_finite_frames(length):
    frames = Timbre().analyse(np.zeros(length, dtype=np.float32))
    assert frames.shape == (round(length / 320), APERIODICITY + 1)
    assert np.isfinite(frames).all()


def test_chunks_leave_no_seam():
    noise = np.random.default_rng(0).normal(size=31 * SAMPLE_RATE).astype(np.float32)
    levels = extract([noise], {"timbre": Timbre()})["timbre"][:, LEVEL]
    np.testing.assert_allclose(levels, Timbre().analyse(noise)[:, LEVEL], atol=1e-4)


def test_the_frames_are_the_same_whatever_shares_their_spectra():
    samples = sing(make_voices(1)[0], 65)
    together = extract([samples], {"timbre": Timbre(), "sounds": SoundNetwork()})
    for name, front_end in (("timbre", Timbre()), ("sounds", SoundNetwork())):
        assert np.array_equal(together[name], extract([samples], {name: front_end})[name])
