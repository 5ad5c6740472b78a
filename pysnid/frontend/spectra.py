"""Frames, their spectra, and fast sums and filter banks over their bins."""

from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import Floats, Frames, Samples

NATS_PER_DECIBEL = np.log(10) / 10
HOP, WINDOW, FFT_SIZE = 320, 768, 1024
"""In samples, for the shared spectra. A window of 48 ms is three periods of the lowest pitch."""
_AT_ONCE = 2**16
"""So many samples stay in the processor's cache."""

_BLOCK_COLUMNS = 16


def count_frames(num_samples: int, hop: int) -> int:
    return (num_samples + hop // 2) // hop


def windows(samples: Samples, length: int, hop: int) -> Frames:
    """A read-only view of frames centred in their hops, as with Kaldi's --snip-edges=false."""
    num_frames = count_frames(len(samples), hop)
    if num_frames == 0:
        return np.zeros((0, length), dtype=np.float32)
    padded = np.pad(samples, (length // 2 - hop // 2, length), mode="symmetric")
    return sliding_window_view(padded, length)[::hop][:num_frames]


def spectra_of(samples: Samples, hop: int = HOP) -> Frames:
    """Each frame's magnitudes. Another hop changes the tempo and keeps the pitch."""
    return magnitudes(windows(samples, WINDOW, hop), FFT_SIZE, norm="forward")


def magnitudes(
    frames: Frames,
    size: int,
    bins: slice = slice(None),
    norm: Literal["forward", "ortho"] = "ortho",
) -> Frames:
    """The spectra of frames under a Hann window, each padded to `size` samples."""
    length, step = frames.shape[1], _AT_ONCE // size
    spectra = np.empty((len(frames), len(range(size // 2 + 1)[bins])), dtype=np.float32)
    buffer, taper = np.zeros((step, size), dtype=np.float32), _taper(length)
    for first in range(0, len(frames), step):
        some = frames[first : first + step]
        padded = buffer[: len(some)]
        np.multiply(some, taper, out=padded[:, :length])
        # Given a norm, NumPy stays in single precision, which is twice as fast.
        np.abs(np.fft.rfft(padded, norm=norm)[:, bins], out=spectra[first : first + step])
    return spectra


def totals_below(power: Frames) -> Floats:
    """Bins by frames: the sum of all lower bins, in double precision. A last row has them all."""
    totals = np.empty((power.shape[1] + 1, len(power)))
    totals[0], totals[1:] = 0, power.T
    # np.cumsum waits for each sum before it starts the next, and takes three times as long.
    for below, row in pairwise(totals):
        row += below
    return totals


@cache
def _taper(length: int) -> Floats:
    return np.hanning(length).astype(np.float32)


class BandedMatrix:
    """A matrix that is zero far from its diagonal, as a filter bank is.

    Dense blocks along the diagonal multiply in a third of the time of a full or a sparse matrix.
    """

    def __init__(self, matrix: Floats) -> None:
        self._width, self._blocks = matrix.shape[1], []
        for first in range(0, self._width, _BLOCK_COLUMNS):
            columns = slice(first, first + _BLOCK_COLUMNS)
            used = np.flatnonzero(matrix[:, columns].any(axis=1))
            rows = slice(used[0], used[-1] + 1)
            self._blocks.append((rows, columns, matrix[rows, columns].astype(np.float32)))

    def apply(self, frames: Floats) -> Frames:
        """`frames @ matrix`"""
        product = np.empty((len(frames), self._width), dtype=np.float32)
        for rows, columns, block in self._blocks:
            np.matmul(frames[:, rows], block, out=product[:, columns])
        return product
