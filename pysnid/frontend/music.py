"""What music shows from second to second: notes that last, come back, and keep to a key."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Frames, Samples
from pysnid.frontend.banded import BandedMatrix
from pysnid.frontend.base import CHUNK, FrontEnd, windows
from pysnid.frontend.spectra import magnitudes

LEVEL = 0
"""The column of decibels. No other changes with the recording's gain."""
STEADINESS = 1
"""How well the partials 100 ms earlier match those 100 ms later. Notes are held; speech is not."""
RECURRENCE = 2
"""How well they match those of any moment 5 to 25 s away. A song comes back to its notes."""
CHROMA = slice(3, None)
"""How far the partials stand out in each pitch class."""

WINDOW = 2048
"""128 ms, which parts the notes of a chord."""
BINS = slice(12, 400)
"""From 94 to 3125 Hz, which a phone and a small loudspeaker both pass."""
PITCH_CLASSES = 36
"""Three to a semitone, so that a change of tuning shows too."""
_NEAREST, _FARTHEST = 50, 250
_NEIGHBOURS = 21
_TINY = 1e-20
_AT_ONCE = 100


@dataclass(frozen=True)
class Music(FrontEnd):
    """Ten frames a second, with the columns that are named above."""

    hop: ClassVar[int] = 1600
    context: ClassVar[int] = _FARTHEST + 2
    chunk: ClassVar[int] = 4 * CHUNK

    def analyse(self, samples: Samples) -> Frames:
        power = magnitudes(windows(samples, WINDOW, self.hop), WINDOW, BINS) ** 2 + _TINY
        relief = _relief().apply(np.log(power) / 2)
        shapes = _shapes(relief)
        return np.column_stack(
            [
                10 * np.log10(power.sum(axis=1)),
                np.vecdot(shapes[:-2], shapes[2:]),
                _recurrence(shapes),
                np.maximum(relief - 0.5, 0) @ _pitch_classes(),
            ]
        )


def _shapes(relief: Frames) -> Frames:
    """Rows whose products are the frames' correlations, between two rows of zeros."""
    shape = np.maximum(relief, -0.5)  # How deep a valley goes is chance.
    shape -= shape.mean(axis=1, keepdims=True)
    shape /= np.linalg.norm(shape, axis=1, keepdims=True) + 1e-3
    return np.pad(shape, ((1, 1), (0, 0)))


def _recurrence(shapes: Frames) -> Frames:
    """The best match elsewhere for the pair of frames on either side of each frame."""
    best = np.zeros(len(shapes) - 2, dtype=np.float32)
    lags = _FARTHEST - _NEAREST
    in_reach = np.triu(np.tri(_AT_ONCE, _AT_ONCE + lags, lags, dtype=np.float32))
    for first in range(0, len(best) - _NEAREST, _AT_ONCE):
        stop = first + _AT_ONCE + 2
        likeness = shapes[first:stop] @ shapes[first + _NEAREST : stop + _FARTHEST].T
        pairs = (likeness[:-2, :-2] + likeness[2:, 2:]) / 2
        pairs *= in_reach[: len(pairs), : pairs.shape[1]]
        for start, matches in (first, pairs.max(axis=1)), (first + _NEAREST, pairs.max(axis=0)):
            so_far = best[start : start + len(matches)]
            np.maximum(so_far, matches, out=so_far)
    return best


@cache
def _relief() -> BandedMatrix:
    """Takes from each log magnitude the mean of its neighbours, leaving partials without timbre."""
    own = np.eye(BINS.stop - BINS.start)
    padded = np.pad(own, ((0, 0), (_NEIGHBOURS // 2,) * 2), mode="symmetric")
    return BandedMatrix(own - sliding_window_view(padded, _NEIGHBOURS, axis=1).mean(axis=2))


@cache
def _pitch_classes() -> Frames:
    """Bins by pitch classes. Every class gets the same total weight, so noise has no key."""
    hertz = np.arange(BINS.start, BINS.stop) * SAMPLE_RATE / WINDOW
    steps = PITCH_CLASSES * np.log2(hertz / 440)[:, None] - np.arange(PITCH_CLASSES)
    away = (steps + PITCH_CLASSES / 2) % PITCH_CLASSES - PITCH_CLASSES / 2
    # Below 200 Hz a bin is wider than a semitone, and above 1500 Hz few partials are in the key.
    weights = np.exp(-(away**2) - np.log2(hertz / 550)[:, None] ** 2 / 2)
    balanced: Frames = (weights / weights.sum(axis=0)).astype(np.float32)
    return balanced
