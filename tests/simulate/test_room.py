import numpy as np
import pytest

from pysnid.simulate.room import (
    Room,
    add_noise,
    control_gain,
    loudspeaker,
    record_by_phone,
    reverberate,
    rms,
)


def rng():
    return np.random.default_rng(0)


def tone(hertz, seconds=1):
    return np.sin(2 * np.pi * hertz * np.arange(seconds * 16000) / 16000).astype(np.float32)


def decibels(samples, other):
    return 20 * np.log10(rms(samples) / rms(other))


def test_reverberation_has_the_decay_and_the_balance_asked_for():
    click = np.zeros(16000, dtype=np.float32)
    click[0] = 1
    response = reverberate(click, Room(decay=0.5, direct_db=6), rng())
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(6, abs=0.01)
    assert decibels(response[6000:7000], response[2000:3000]) == pytest.approx(-30, abs=3)


def test_noise_has_the_level_asked_for():
    clean = tone(440)
    assert decibels(add_noise(clean, -20, rng()) - clean, clean) == pytest.approx(-20, abs=0.01)


def test_a_loudspeaker_loses_the_bass():
    spectrum = np.abs(np.fft.rfft(loudspeaker(tone(40) + tone(1000), rng())))
    assert spectrum[40] < 0.2 * spectrum[1000]


def test_gain_control_narrows_the_range():
    evened = control_gain(np.concatenate([0.1 * tone(440, 3), tone(440, 3)]))
    assert 3 < decibels(evened[-16000:], evened[:16000]) < 10


def test_a_phone_recording_keeps_its_timing_at_any_level():
    sound = rng().standard_normal(100_000).astype(np.float32)
    heard = record_by_phone(sound, Room(), rng())
    correlation = np.fft.irfft(np.fft.rfft(heard) * np.fft.rfft(sound).conj())
    assert correlation.argmax() == 0
    assert np.allclose(record_by_phone(sound / 1000, Room(), rng()) * 1000, heard, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 1, 3200])
def test_silence_stays_silent(length):
    heard = record_by_phone(np.zeros(length, dtype=np.float32), Room(), rng())
    assert heard.dtype == np.float32
    assert heard.tolist() == [0] * length
