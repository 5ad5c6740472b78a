"""Short-time spectra, and sums over their bins."""

from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np

from pysnid.arrays import Floats, Frames

_AT_ONCE = 2**16
"""So many samples stay in the processor's cache."""


def magnitudes(
    frames: Frames,
    size: int,
    bins: slice = slice(None),
    norm: Literal["forward", "ortho"] = "ortho",
    without_mean: bool = False,
) -> Frames:
    """The spectra of frames under a Hann window, each padded to `size` samples."""
    length, step = frames.shape[1], _AT_ONCE // size
    spectra = np.empty((len(frames), len(range(size // 2 + 1)[bins])), dtype=np.float32)
    buffer, taper = np.zeros((step, size), dtype=np.float32), _taper(length, size)
    for first in range(0, len(frames), step):
        some = frames[first : first + step]
        padded = buffer[: len(some)]
        padded[:, :length] = some
        if without_mean:
            padded -= np.einsum("fs->f", some)[:, None] / length
        padded *= taper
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
def _taper(length: int, size: int) -> Floats:
    return np.pad(np.hanning(length), (0, size - length)).astype(np.float32)
