import numpy as np
import pytest

from pysnid.simulate.voices import LEVEL, PENTATONIC, make_voices, sing, speak

LOW, HIGH = make_voices(2)


def semitones(samples):
    """The pitch every 20 ms by autocorrelation, from 440 Hz; NaN where there is none."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 640)[::320]
    spectra = np.abs(np.fft.rfft(frames, 2048)) ** 2
    correlation = np.fft.irfft(spectra, 8 * 2048)[:, : 8 * 220]
    lags = 8 * 25 + correlation[:, 8 * 25 :].argmax(axis=1)
    is_voiced = correlation[np.arange(len(lags)), lags] > 0.6 * correlation[:, 0]
    return np.where(is_voiced, 12 * np.log2(8 * 16000 / lags / 440), np.nan)


@pytest.mark.parametrize("perform", [speak, sing])
@pytest.mark.parametrize("seconds", [0, 0.001, 0.2, 3.33])
def test_a_performance_has_the_length_and_level_asked_for(perform, seconds):
    samples = perform(LOW, seconds)
    assert samples.dtype == np.float32
    assert len(samples) == round(seconds * 16000)
    assert np.sum(samples**2) == pytest.approx(LEVEL**2 * len(samples), rel=1e-3)


@pytest.mark.parametrize("perform", [speak, sing])
def test_the_seed_alone_decides(perform):
    assert np.array_equal(perform(LOW, 1, seed=3), perform(LOW, 1, seed=3))
    assert not np.array_equal(perform(LOW, 1, seed=3), perform(LOW, 1, seed=4))


def test_a_voice_does_not_depend_on_how_many_there_are():
    assert make_voices(9)[:2] == [LOW, HIGH]
    assert (LOW.name, HIGH.name) == ("voice1", "voice2")


@pytest.mark.parametrize("voice", [LOW, HIGH])
def test_singing_holds_its_pitch_and_speech_does_not(voice):
    def held_share(samples):
        stretches = np.lib.stride_tricks.sliding_window_view(semitones(samples), 10)
        return np.mean(np.ptp(stretches, axis=1) < 1)

    assert held_share(sing(voice, 10)) > 0.3
    assert held_share(speak(voice, 10)) < 0.03


def test_singing_keeps_to_the_scale_of_its_key():
    pitches = semitones(sing(HIGH, 10, key=440))
    offsets = (pitches[np.isfinite(pitches), None] - np.array(PENTATONIC) + 6) % 12 - 6
    assert np.mean(np.abs(offsets).min(axis=1) < 0.5) > 0.85
