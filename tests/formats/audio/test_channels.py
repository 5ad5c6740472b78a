"""The warning about channels that hold different sound."""

import re
from pathlib import Path

import numpy as np
import pytest
import soxr
from scipy.signal import fftconvolve

from pysnid.arrays import SAMPLE_RATE
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.audio.night import Night
from pysnid.simulate.voices import make_voices, sing

SECONDS = 24
TIMES = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE


@pytest.fixture(scope="module")
def songs():
    return [0.3 * sing(voice, SECONDS, seed=seed) for seed, voice in enumerate(make_voices(2))]


@pytest.fixture
def warnings_for(tmp_path, caplog):
    def decode(*channels, rate=SAMPLE_RATE, **segment):
        samples = soxr.resample(np.stack(channels, axis=1), SAMPLE_RATE, rate)
        write_wav(tmp_path / "tape.wav", samples, rate)
        caplog.clear()
        list(Audio(tmp_path / "tape.wav", **segment).blocks())
        return caplog.text

    return decode


def hiss(level, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(TIMES))


def from_afar(song, seed):
    """Nothing but the reverberation of a live room, so that two such waveforms are unrelated."""
    response = (hiss(0.02, seed) * 10 ** (-2 * TIMES))[: 2 * SAMPLE_RATE]
    return fftconvolve(song, response)[: len(song)] + hiss(0.001, seed + 1)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_two_programmes_are_noticed_despite_crosstalk(songs, warnings_for, rate):
    one, other = songs
    said = warnings_for(one + 0.02 * other, 0.5 * other + 0.01 * one, rate=rate)
    assert "channels 0 and 1 between about 0 s and 24 s" in said
    assert "--channel 0 or --channel 1" in said


def test_the_warning_says_where_and_on_which_channels(songs, warnings_for):
    one, other = songs
    late = np.concatenate([one, other])
    said = warnings_for(np.zeros(len(late)), np.tile(one, 2), late, start=8)
    assert re.search("channels 1 and 2 between about 24 s and 48 s.* from 0 to 2", said)


def test_one_programme_is_never_taken_for_two(songs, warnings_for):
    one, other = songs
    buzz = sum(0.01 / k * np.sin(2 * np.pi * 60 * k * TIMES) for k in range(1, 20))
    for right in (one, -one, 0 * one, hiss(0.02), buzz, from_afar(one, 1)):
        assert not warnings_for(one, right)
    assert not warnings_for(from_afar(one, 1), from_afar(one, 3))
    assert not warnings_for(one + 0.3 * other, other + 0.3 * one)


def test_nothing_is_offered_where_there_is_no_choice_left(songs, warnings_for, tmp_path, caplog):
    assert not warnings_for(*songs, channel=1)
    list(Night.of({Audio(tmp_path / "tape.wav"): "tape"}).blocks())
    assert not caplog.text


def test_the_warning_stays_with_the_result_until_a_channel_is_chosen(songs, pysnid, caplog):
    write_wav(Path("tape.wav"), np.stack(songs, axis=1)[: 16 * SAMPLE_RATE])
    pysnid("diarize", "tape.wav", "--out", "out")
    assert Path("out/warnings.txt").read_text().startswith("tape.wav: has different sound on")
    caplog.clear()
    pysnid("diarize", "tape.wav", "--out", "out", "--channel", "0")
    assert "different sound" not in caplog.text
    assert not Path("out/warnings.txt").exists()
