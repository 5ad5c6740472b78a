import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.base import extract
from pysnid.frontend.music import CHROMA, EARLIER, LATER, MATCH, MATCH_LAG, Music


def tune(pitches):
    """A second of each pitch, with eight harmonics."""
    phase = 2 * np.pi * np.cumsum(np.repeat(pitches, SAMPLE_RATE)) / SAMPLE_RATE
    noise = np.random.default_rng(0).normal(0, 0.1, len(phase))
    return (sum(np.sin(k * phase) / k for k in range(1, 9)) + noise).astype(np.float32)


def test_only_the_note_that_comes_back_recurs():
    frames = Music().analyse(tune([220, 139, 157, 171, 191, 263, 301, 220]))[5::10]
    assert np.flatnonzero(frames[:, MATCH] > 0.5).tolist() == [0, 7]
    assert frames[[0, 7], MATCH_LAG] == pytest.approx([70, -70], abs=4)
    assert np.flatnonzero(frames[:, LATER] > 0.5).tolist() == [0]
    assert np.flatnonzero(frames[:, EARLIER] > 0.5).tolist() == [7]


def test_pitch_classes_count_in_thirds_of_a_semitone_from_a():
    frames = Music().analyse(tune([440, 440 * 2 ** (3 / 12)]))[5::10]
    assert frames[:, CHROMA].argmax(axis=1).tolist() == [0, 9]


def test_no_samples_give_no_frames():
    samples = tune([220])
    assert Music().analyse(samples[:0]).shape == (0, Music().analyse(samples).shape[1])


def test_chunks_give_the_frames_of_the_whole():
    samples = tune(np.random.default_rng(0).uniform(100, 400, 150))
    chunked = extract([samples], {"music": Music()})["music"]
    assert chunked == pytest.approx(Music().analyse(samples), abs=1e-3)
