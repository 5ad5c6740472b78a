"""The sound network's input: a fine spectrogram and a few cues, for every 20 ms.

The cues derive from four numbers for each spectrum, which show a voice even under a band.
"""

from enum import IntEnum
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames
from pysnid.frontend.pitch import CANDIDATES, FREQUENCIES, best_candidate
from pysnid.frontend.spectra import FFT_SIZE, BandedMatrix

BINS = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE).astype(np.float32)
"""In hertz."""
NUM_BANDS = 128
NUM_CUES = 8
RANGE_DB = 60.0
"""Whatever is this far under the loudest nearby is left out, since codecs and dither decide it."""

_NEARBY = 73
"""Frames on each side: about 1.5 s."""

NO_SOUND = -200.0
"""The level of digital silence."""

_LOWEST = int(np.searchsorted(FREQUENCIES, 180))
"""Hum, wind, footsteps and bass lines lie lower. A low voice is found by its upper harmonics."""


def describe(spectra: Frames) -> tuple[Frames, Floats]:
    """Compute the network's input, which no gain changes, and each frame's level in decibels.

    A row of the input has NUM_BANDS log powers and then NUM_CUES cues, all of about unit size.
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


class Cue(IntEnum):
    """The columns. Only LEVEL changes with the recording's gain."""

    LEVEL = 0
    """In decibels."""
    PITCH = 1
    """In cents above 1 Hz."""
    HARMONICITY = 2
    """How well the spectrum's ripple fits the harmonics of that pitch, from 0 to 1."""
    GLIDE = 3
    """How much the partials slide up or down together, from 0 to about 1."""


def cues_of(spectra: Frames) -> Frames:
    """The cues of magnitude spectra at FREQUENCIES, 20 ms apart. Each looks at its neighbours."""
    upper_bins = spectra[:, _LOWEST:]
    level = 10 * np.log10(_dot(upper_bins, upper_bins) + 10 ** (NO_SOUND / 10))
    ripple = _ripple(spectra)
    fits = ripple @ _combs()
    # A frame's neighbours vote too, which steadies the pitch of a crowd.
    votes = fits.copy()
    votes[1:] += fits[:-1]
    votes[:-1] += fits[1:]
    cents = 1200 * np.log2(best_candidate(votes))
    return np.stack([level, cents, fits.max(axis=1), _glide(ripple)], axis=1, dtype=np.float32)


def _ripple(spectra: Frames) -> Floats:
    """The partials alone: compressed spectra less their envelopes, scaled to unit length."""
    roots = np.sqrt(spectra)
    ripple: Floats = np.subtract(roots, _smoother().apply(roots), out=roots)
    ripple[:, :_LOWEST] = 0
    ripple /= np.sqrt(_dot(ripple, ripple))[:, None] + np.finfo(np.float32).tiny
    return ripple


def _glide(ripple: Floats) -> Floats:
    """How well the next frame's ripple matches the previous frame's slope along frequency.

    A partial that stays in place adds nothing, however it swells or fades, since a peak is even
    and its slope is odd. The partials of noise move at random and cancel. Those of a voice all
    move one way, so they add up even under a louder accompaniment.
    """
    glide = np.zeros(len(ripple), dtype=np.float32)
    glide[1:-1] = np.abs(_dot(ripple[2:, 1:-1], ripple[:-2, 2:] - ripple[:-2, :-2]))
    return glide


@cache
def _smoother() -> BandedMatrix:
    """Bins by bins: triangles wide enough to average over a voice's harmonics."""
    distance = np.abs(FREQUENCIES[:, None] - FREQUENCIES) / (200 + 0.05 * FREQUENCIES)
    triangles = np.maximum(1 - distance, 0)
    return BandedMatrix(triangles / triangles.sum(axis=0))


@cache
def _combs() -> Floats:
    """Bins by candidates, at unit length.

    Unlike those of `pitch_of`, they count every harmonic, which finds more of a voice in noise.
    """
    harmonic = FREQUENCIES[:, None] / CANDIDATES
    combs = np.cos(2 * np.pi * harmonic) * (harmonic > 0.5) * np.exp(-harmonic / 12)
    scaled: Floats = (combs / np.linalg.norm(combs, axis=0)).astype(np.float32)
    return scaled


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("fb,fb->f", first, second)
    return products
