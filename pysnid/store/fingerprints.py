"""An acoustic fingerprint of a whole recording, which survives a change of format, rate or gain.

It is a coarse spectrogram in decibels. A copy matches if every segment of it has the same
levels, so a recording that shares only a part with another does not.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Samples
from pysnid.formats.audio import Audio
from pysnid.frontend.base import FrontEnd
from pysnid.frontend.spectra import count_frames

_WINDOW, _HOP = 1024, 512
_TAPER = np.hanning(_WINDOW).astype(np.float32)
FRAME_SECONDS = _HOP / SAMPLE_RATE
_BAND_EDGES = np.round(np.geomspace(200, 3400, 13) * _WINDOW / SAMPLE_RATE).astype(int)
"""Twelve bands in the telephone's range, which every codec and sample rate keeps."""
_SHORTEST_ROW, _MOST_ROWS = 8, 512
"""A row lasts 8 frames (0.26 s), or more where that keeps a fingerprint to a few kilobytes."""
_SEGMENT = 64
"""Frames (2 s) that are compared at a time, or one row if that is longer."""
_LONGEST_DELAY = 9
"""Frames (0.3 s) by which an encoder's padding may shift a copy."""
_ROW_RANGE, _WHOLE_RANGE = 25, 50
"""Decibels below the loudest band of a row, and of the recording, where codecs keep little."""
_MEAN_TOLERANCE, _SEGMENT_TOLERANCES = 1.75, (1.5, 3.0)
"""Decibels by which a copy may differ over the whole, and in its worst segment.

A copy at a usual bit rate differs by 0.3 dB, and two field recordings by 10 dB.
"""
_SHARE_OF_VARIATION = 0.6
"""Steady sounds are all alike, so the less a recording varies, the less its copy may differ."""


@dataclass(frozen=True)
class Fingerprint:
    frames_per_row: int
    levels: list[list[int]]
    """In decibels below the loudest, shape (n_rows, n_bands)."""

    @classmethod
    def of(cls, energies: Floats) -> Self:
        """Compute the fingerprint of a recording from its `band_energies`."""
        frames_per_row = max(_SHORTEST_ROW, math.ceil(len(energies) / _MOST_ROWS))
        return cls(frames_per_row, _levels(energies, frames_per_row).round().astype(int).tolist())

    def matches(self, energies: Floats) -> bool:
        """Whether these are the `band_energies` of a copy of the recording."""
        known = np.array(self.levels)
        variation = np.abs(known - np.median(known, axis=0)).mean()
        tolerance = np.clip(_SHARE_OF_VARIATION * variation, *_SEGMENT_TOLERANCES)
        rows_per_segment = min(len(known), max(1, _SEGMENT // self.frames_per_row))
        frames = len(known) * self.frames_per_row
        padding = _LONGEST_DELAY, max(0, frames + _LONGEST_DELAY - len(energies))
        padded = np.pad(energies, (padding, (0, 0)), mode="edge")
        for start in range(2 * _LONGEST_DELAY + 1):
            differences = _levels(padded[start : start + frames], self.frames_per_row) - known
            by_row = np.abs(differences - np.median(differences)).mean(axis=1)
            by_segment = sliding_window_view(by_row, rows_per_segment).mean(axis=1)
            if by_row.mean() <= _MEAN_TOLERANCE and by_segment.max() <= tolerance:
                return True
        return False


def band_energies(audio: Audio) -> Floats:
    """Decode the audio, and give the energy in each band, shape (n_frames, n_bands)."""
    return band_energies_in(audio.blocks(offer_channel=False))


def band_energies_in(blocks: Iterable[Samples]) -> Floats:
    pieces, rest = [], np.zeros(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        if len(rest) >= _WINDOW:
            pieces.append(_of_whole_frames(rest))
            rest = rest[len(pieces[-1]) * _HOP :]
    pieces.append(_of_whole_frames(np.pad(rest, (0, _WINDOW - len(rest)))))
    return np.concatenate(pieces)


@dataclass(frozen=True)
class BandEnergies(FrontEnd):
    """The same energies as a front end, for a recording that is being decoded anyway."""

    hop: ClassVar[int] = _HOP
    chunk: ClassVar[int] = 512 * _HOP

    def analyse(self, samples: Samples) -> Frames:
        energies = _of_whole_frames(np.pad(samples, (0, _WINDOW)))
        return energies[: count_frames(len(samples), _HOP)]


def _of_whole_frames(samples: Samples) -> Frames:
    frames = sliding_window_view(samples, _WINDOW)[::_HOP]
    power = np.abs(scipy.fft.rfft(frames * _TAPER)[:, : _BAND_EDGES[-1]]) ** 2
    return np.add.reduceat(power, _BAND_EDGES[:-1], axis=1)


def _levels(energies: Floats, frames_per_row: int) -> Floats:
    """Sum the frames in rows, in decibels below the loudest. A last, partial row is left out."""
    rows = max(1, len(energies) // frames_per_row)
    starts = np.arange(rows) * frames_per_row
    sums = np.add.reduceat(energies[: rows * frames_per_row], starts, dtype=np.float64)
    return levels_of(sums)


def levels_of(sums: Floats) -> Floats:
    """Turn the energies of rows into a fingerprint's decibels, shape (n_rows, n_bands)."""
    levels = 10 * np.log10(sums + 1e-20)
    levels -= levels.max()
    floors = np.maximum(levels.max(axis=1, keepdims=True) - _ROW_RANGE, -_WHOLE_RANGE)
    return np.asarray(np.maximum(levels, floors))
