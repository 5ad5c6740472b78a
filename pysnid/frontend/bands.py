"""What the sound network listens to: a fine spectrogram and a few cues, for every 20 ms."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames
from pysnid.frontend.banded import BandedMatrix
from pysnid.frontend.cues import Cue, cues_of
from pysnid.frontend.pitch import FREQUENCIES
from pysnid.frontend.spectra import FFT_SIZE

BINS = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE).astype(np.float32)
"""In hertz."""
NUM_BANDS = 128
NUM_CUES = 8
RANGE_DB = 60.0
"""Whatever is this far under the loudest nearby is left out, since codecs and dither decide it."""

_NEARBY = 73
"""Frames on each side: about 1.5 s."""


def describe(spectra: Frames) -> tuple[Frames, Floats]:
    """The network's rows, which no gain changes, and each frame's level in decibels.

    A row is NUM_BANDS powers and then NUM_CUES cues, all of about unit size.
    """
    cues = cues_of(spectra[:, : len(FREQUENCIES)])
    level = cues[:, Cue.LEVEL]
    loudest = sliding_window_view(np.pad(level, _NEARBY, "edge"), len(level)).max(axis=0)
    over_floor = _filter_bank().apply(np.square(spectra))
    over_floor *= 10 ** ((RANGE_DB - loudest[:, None]) / 10)
    bands = np.log(over_floor + 1) * np.float32(10 / np.log(10) / RANGE_DB)

    cents, harmonicity = cues[:, Cue.PITCH], cues[:, Cue.HARMONICITY]
    loudness = np.maximum(1 + (level - loudest) / RANGE_DB, 0)
    pitched = np.clip(4 * harmonicity - 0.6, 0, 1) * np.clip(4 * loudness - 1, 0, 1)
    step = np.tanh(_interval(np.diff(cents, prepend=cents[:1])) / 50) * pitched
    columns = [
        loudness,
        2 * harmonicity,
        3 * np.minimum(cues[:, Cue.GLIDE], 0.5),
        pitched * (cents / 1200 - 8),
        step,
        np.abs(step),
        _recurrence(cents, pitched, range(5, 14, 2), width=120),
        _recurrence(cents, pitched, range(20, _NEARBY, 5), width=60),
    ]
    return np.column_stack([bands, *columns]).astype(np.float32, copy=False), level


def _recurrence(cents: Floats, pitched: Floats, lags: range, width: float) -> Floats:
    """How much the pitch is within `width` cents of itself, these many frames before and after.

    Short lags find a held note, and long ones a scale in any tuning.
    """
    matches = np.zeros_like(cents)
    for lag in lags:
        closeness = np.maximum(1 - np.abs(_interval(cents[lag:] - cents[:-lag])) / width, 0)
        closeness *= pitched[lag:] * pitched[:-lag]
        matches[lag:] += closeness
        matches[:-lag] += closeness
    recurrence: Floats = np.sqrt(matches / len(lags))
    return recurrence


def _interval(cents: Floats) -> Floats:
    """Octaves are ignored, since pitch trackers slip by them."""
    interval: Floats = cents - 1200 * np.rint(cents / 1200)
    return interval


@cache
def _filter_bank() -> BandedMatrix:
    """Bins by bands: triangles that resolve partials up to 4 kHz, and eight wide ones above."""
    fine = np.geomspace(80 + 250, 4000 + 250, NUM_BANDS - 7) - 250
    centres = np.concatenate([fine, np.geomspace(4000, 7400, 8)[1:]])
    widths = np.maximum(np.gradient(centres), BINS[1])
    triangles = np.maximum(1 - np.abs(BINS[:, None] - centres) / widths, 0)
    return BandedMatrix(triangles / np.sqrt(triangles.sum(axis=0)))
