import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.bands import NO_SOUND, Cue, cues_of
from pysnid.frontend.pitch import FREQUENCIES
from pysnid.frontend.spectra import spectra_of

TIME = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE


def tone(hertz, vibrato=0.0):
    phase = 2 * np.pi * np.cumsum(hertz * (1 + vibrato * np.sin(35 * TIME))) / SAMPLE_RATE
    return sum(np.sin(k * phase) / k for k in range(1, 16))


def medians(samples):
    return np.median(cues_of(spectra_of(samples.astype(np.float32))[:, : len(FREQUENCIES)]), axis=0)


def test_a_tone_has_its_pitch_and_noise_has_none():
    cues = medians(tone(220))
    assert cues[Cue.PITCH] == pytest.approx(1200 * np.log2(220), abs=10)
    assert cues[Cue.HARMONICITY] > 0.5
    assert medians(np.random.default_rng(0).normal(size=len(TIME)))[Cue.HARMONICITY] < 0.25


def test_vibrato_glides_and_tremolo_does_not():
    assert medians(tone(220, vibrato=0.02))[Cue.GLIDE] > 0.3
    assert medians(tone(220) * (1.5 + np.sin(35 * TIME)))[Cue.GLIDE] < 0.02


def test_a_glide_is_heard_under_a_louder_chord():
    chord = tone(131) + tone(165) + tone(196)
    assert medians(chord + tone(262, 0.02))[Cue.GLIDE] > 0.11 > medians(chord)[Cue.GLIDE]


def test_gain_moves_only_the_level():
    change = medians(1e-3 * tone(220, 0.02)) - medians(tone(220, 0.02))
    assert change == pytest.approx([-60, 0, 0, 0], abs=0.01)


@pytest.mark.parametrize("frames", [0, 1, 2, 10])
def test_digital_silence(frames):
    cues = cues_of(np.zeros((frames, len(FREQUENCIES)), dtype=np.float32))
    assert cues.shape == (frames, len(Cue))
    assert np.isfinite(cues).all()
    assert cues[:, Cue.LEVEL] == pytest.approx([NO_SOUND] * frames)
