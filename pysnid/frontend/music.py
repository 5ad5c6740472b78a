"""What music shows from second to second: notes that come back and keep to a key."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Frames, Samples
from pysnid.frontend.base import CHUNK, FrontEnd
from pysnid.frontend.spectra import BandedMatrix, magnitudes, windows

LEVEL = 0
"""The column of decibels. No other changes with the recording's gain."""
MATCH, MATCH_LAG = 1, 2
"""How well the partials match those of any moment 1.6 to 25 s away, and how many frames ahead."""
EARLIER, LATER = 3, 4
"""The best match 5 to 25 s before, and after. A song comes back to its notes."""
CHROMA = slice(5, None)
"""How far the partials stand out in each pitch class."""

WINDOW = 2048
"""128 ms, which parts the notes of a chord."""
BINS = slice(12, 400)
"""From 94 to 3125 Hz, which a phone and a small loudspeaker both pass."""
PITCH_CLASSES = 36
"""Three to a semitone, so that a change of tuning shows too."""
_NEAREST, _DISTANT, _FARTHEST = 16, 50, 250
_NEIGHBOURS = 21
_TINY = 1e-20
_AT_ONCE = 100


@dataclass(frozen=True)
class Music(FrontEnd):
    """Ten frames a second, with the columns that are named above."""

    hop: ClassVar[int] = 1600
    context: ClassVar[int] = _FARTHEST + 2
    chunk: ClassVar[int] = 8 * CHUNK

    def analyse(self, samples: Samples) -> Frames:
        power = magnitudes(windows(samples, WINDOW, self.hop), WINDOW, BINS) ** 2 + _TINY
        relief = _relief().apply(np.log(power) / 2)
        return np.column_stack(
            [
                10 * np.log10(power.sum(axis=1)),
                _matches(_shapes(relief)),
                np.maximum(relief - 0.5, 0) @ _pitch_classes(),
            ]
        )


def _shapes(relief: Frames) -> Frames:
    """Rows whose products are the frames' correlations."""
    shape = np.maximum(relief, -0.5)  # How deep a valley goes is chance.
    shape -= shape.mean(axis=1, keepdims=True)
    shape /= np.linalg.norm(shape, axis=1, keepdims=True) + 1e-3
    return shape


def _matches(shapes: Frames) -> Frames:
    """The columns MATCH to LATER, for the pair of frames on either side of each frame."""
    if len(shapes) == 0:
        return np.zeros((0, 4), dtype=np.float32)
    # Frames by lags, from 0 up. Those before the first frame are there to be looked back at.
    ahead = np.zeros((_FARTHEST + len(shapes), _FARTHEST + 1), dtype=np.float32)
    padded = np.pad(shapes, ((2, _FARTHEST + 1), (0, 0)))
    for first in range(0, len(shapes) + 1, _AT_ONCE):
        near = padded[first : first + _AT_ONCE + _FARTHEST + 2]
        similarity = near[:-_FARTHEST] @ near.T
        pairs = (similarity[:-2, :-2] + similarity[2:, 2:]) / 2
        lagged = sliding_window_view(pairs, _FARTHEST + 1, axis=1).diagonal().T
        ahead[_FARTHEST - 1 + first :][:_AT_ONCE] = lagged
    # A match is mutual, so the lags back in time need no products of their own.
    behind = sliding_window_view(ahead[:, ::-1], _FARTHEST + 1, axis=0).diagonal(axis1=1, axis2=2)
    # Frames by lags, from -_FARTHEST up.
    lagged = np.hstack([behind[:, :-1], ahead[_FARTHEST:]])
    lagged[:, _FARTHEST - _NEAREST + 1 : _FARTHEST + _NEAREST] = -1
    columns = [
        lagged.max(axis=1),
        lagged.argmax(axis=1) - _FARTHEST,
        lagged[:, : _FARTHEST - _DISTANT + 1].max(axis=1),
        lagged[:, _FARTHEST + _DISTANT :].max(axis=1),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


@cache
def _relief() -> BandedMatrix:
    """Takes from each log magnitude the mean of its neighbours, leaving partials without timbre."""
    identity = np.eye(BINS.stop - BINS.start)
    padded = np.pad(identity, ((0, 0), (_NEIGHBOURS // 2,) * 2), mode="symmetric")
    return BandedMatrix(identity - sliding_window_view(padded, _NEIGHBOURS, axis=1).mean(axis=2))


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
