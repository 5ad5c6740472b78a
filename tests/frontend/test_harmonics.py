import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.base import extract
from pysnid.frontend.harmonics import (
    GRID,
    LEAD,
    LEVEL,
    PITCH,
    SILENCE,
    WHOLE,
    Harmonics,
    Remixed,
    without_steady_tones,
)
from pysnid.frontend.spectra import count_frames
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import at_level, rms

DECIBELS = 10 / np.log(10)


def formants_db(hertz):
    return 12 * np.cos(hertz / 400) - hertz / 300


def vowel(pitch, seconds=2.0):
    """Harmonics with vibrato under a known envelope, and the true pitch of each frame."""
    time = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    track = pitch * (1 + 0.02 * np.sin(2 * np.pi * 5 * time) + 0.03 * np.sin(4 * time))
    phase = 2 * np.pi * np.cumsum(track) / SAMPLE_RATE
    samples = sum(
        10 ** (formants_db(k * track) / 20) * np.sin(k * phase)
        for k in range(1, int(7600 / pitch) + 1)
    )
    return at_level(samples, 0.1), track[160::320]


def cents(rows, truth):
    return 1200 * np.abs(np.log2(rows[:, PITCH] / truth))


@pytest.mark.parametrize("pitch", [90, 150, 330, 700])
def test_follows_the_pitch(pitch):
    samples, truth = vowel(pitch)
    assert np.percentile(cents(Harmonics().analyse(samples), truth), 90) < 20


@pytest.mark.parametrize("seed", range(3))
def test_follows_the_voice_through_backing_as_loud(seed):
    samples, truth = vowel(220)
    backing = at_level(generate_backing(len(samples), np.random.default_rng(seed)), 0.1)
    assert np.mean(cents(Harmonics().analyse(samples + backing), truth) < 30) > 0.9


@pytest.mark.parametrize("pitch", [120, 200, 330])
def test_the_envelope_is_the_formants_whatever_the_note(pitch):
    envelope = Harmonics().analyse(vowel(pitch)[0])[:, WHOLE].mean(axis=0)
    error = (DECIBELS * envelope - formants_db(GRID))[(pitch < GRID) & (GRID < 7000)]
    assert error.std() < 0.6


def test_a_steady_tone_is_turned_down_far_more_than_a_voice():
    voice = vowel(220)[0]
    tone = at_level(np.sin(2 * np.pi * 440 * np.arange(len(voice)) / SAMPLE_RATE), 0.1)
    assert rms(without_steady_tones(voice)) > 0.05
    assert rms(without_steady_tones(tone)) < 0.02


@pytest.mark.parametrize("gain", [1e-5, 100.0])
def test_gain_only_shifts_the_levels(gain):
    samples = vowel(200)[0]
    plain, scaled = (Harmonics().analyse(x) for x in (samples, samples * np.float32(gain)))
    assert scaled[:, PITCH] == pytest.approx(plain[:, PITCH], rel=1e-4)
    assert scaled[:, 1:] - 2 * np.log(gain) == pytest.approx(plain[:, 1:], abs=0.02)


def test_chunks_leave_no_seam():
    samples = np.tile(vowel(200, seconds=3.3)[0], 10)
    whole, chunked = Harmonics().analyse(samples), extract([samples], {"x": Harmonics()})["x"]
    assert np.abs(whole - chunked)[1480:1520].max() < 0.01


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 100, 160, 3200])
@pytest.mark.parametrize("gain", [0, 1])
def test_silence_and_scraps_give_finite_rows(length, gain):
    samples = gain * vowel(200, seconds=0.2)[0][:length]
    for front_end in (Remixed(), Harmonics()):
        rows = front_end.analyse(samples)
        assert len(rows) == count_frames(length, 320)
        assert np.isfinite(rows).all()
    assert ((rows[:, LEVEL] == SILENCE) == (gain == 0)).all()


def test_a_remix_depends_on_its_seed_and_draw_and_leaves_the_audio_alone():
    samples = vowel(200)[0]
    kept = samples.copy()
    front_ends = Remixed().seeded(1), Remixed().seeded(1), Remixed().seeded(2), Remixed(1).seeded(1)
    first, again, *others = (each.analyse(samples)[:, LEAD] for each in front_ends)
    assert np.array_equal(first, again)
    assert not any(np.allclose(first, other, atol=0.5) for other in others)
    assert np.array_equal(samples, kept)
