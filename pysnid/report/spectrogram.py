"""A recording's spectrogram as JPEG tiles at several scales, like a map's.

Tile LEVEL-INDEX.jpg starts at INDEX * TILE_SECONDS * ZOOM**LEVEL seconds. The last level is one
tile, so a page loads only a few pictures whatever the length of the tape.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Frames, Samples
from pysnid.frontend.spectra import magnitudes

WINDOW, HOP = 1024, 800
ROWS, COLUMNS = 128, 2048
ZOOM = 4
TILE_SECONDS = COLUMNS * HOP / SAMPLE_RATE

TOP, BEND = 4500.0, 500.0
"""Hertz. The frequency axis is even in log(1 + f / BEND), which is the mel scale, up to TOP."""
QUIETEST = -145
"""Decibels. A column is kept as one byte per row, in steps of 1 dB from here."""
RANGE = 48
"""Decibels from black to white."""


def height(frequency: float) -> float:
    """Compute the height of a frequency, from 0 at the bottom of a tile to 1 at the top."""
    return float(np.log1p(frequency / BEND) / np.log1p(TOP / BEND))


class Spectrogram:
    """Collects columns in a scratch file, because their shade depends on the whole recording."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._histogram = np.zeros(256, dtype=np.int64)

    def listen(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Pass the blocks on, analysing them as they go by."""
        pending = np.zeros((WINDOW - HOP) // 2, dtype=np.float32)  # Centres frames in their hops.
        for block in blocks:
            pending = self._analyse(np.concatenate([pending, block]))
            yield block
        self._analyse(np.pad(pending, (0, WINDOW - 1)))

    def write_tiles(self, folder: Path) -> None:
        from PIL import Image  # Most processes that import this module write no picture.

        # The loudest 0.5 % is black. Digital silence does not count, and so stays white.
        counts = np.cumsum(self._histogram[1:])
        black = max(RANGE, 1 + int(np.searchsorted(counts, 0.995 * counts[-1])))
        darkness = np.clip(1 + (np.arange(256) - black) / RANGE, 0, 1) ** 1.6
        shades = np.round(255 * (1 - darkness)).astype(np.uint8)

        def write_tile(level: int, index: int) -> Image.Image:
            """Depth first, so the scratch file is read in order and few tiles are in memory."""
            tile = Image.new("L", (COLUMNS, ROWS), "white")
            if index * COLUMNS * ZOOM**level >= columns:
                return tile
            if level == 0:
                decibels = np.frombuffer(self._scratch.read(COLUMNS * ROWS), dtype=np.uint8)
                tile.paste(Image.fromarray(shades[decibels].reshape(-1, ROWS).T[::-1]))
            else:
                for part in range(ZOOM):
                    finer = write_tile(level - 1, index * ZOOM + part)
                    tile.paste(finer.reduce((ZOOM, 1)), (part * COLUMNS // ZOOM, 0))
            tile.save(folder / f"{level}-{index}.jpg", quality=50, optimize=True)
            return tile

        columns, top_level = self._scratch.tell() // ROWS, 0
        while COLUMNS * ZOOM**top_level < columns:
            top_level += 1
        self._scratch.seek(0)
        write_tile(top_level, 0)

    def _analyse(self, samples: Samples) -> Samples:
        """Keep a column for each whole frame, and return the samples that the next one needs."""
        if len(samples) < WINDOW:
            return samples
        frames = sliding_window_view(samples, WINDOW)[::HOP]
        for first in range(0, len(frames), 256):
            decibels = _decibels(frames[first : first + 256]) - QUIETEST
            levels = decibels.clip(0, 255).astype(np.uint8)
            self._histogram += np.bincount(levels.ravel(), minlength=256)
            self._scratch.write(levels.tobytes())
        return samples[len(frames) * HOP :]


def count_tiles(folder: Path) -> list[int]:
    """Count the tiles that a folder has at each level."""
    counts = Counter(path.name.split("-")[0] for path in folder.glob("[0-9]*-*.jpg"))
    return [counts[str(level)] for level in range(len(counts))]


_ROW_HERTZ = BEND * np.expm1(np.linspace(0, np.log1p(TOP / BEND), ROWS + 1))
_ROW_BINS = np.round(_ROW_HERTZ * WINDOW / SAMPLE_RATE).astype(int)
_BINS_OF_ROWS = np.minimum(
    _ROW_BINS[:-1] + np.arange(np.diff(_ROW_BINS).max())[:, None],
    np.maximum(_ROW_BINS[1:] - 1, _ROW_BINS[:-1]),
)
"""The FFT bins of each row, shape (most bins in a row, ROWS). A narrow row repeats its last."""
# Rising 3 dB per octave, so that the upper harmonics show and hum does not set the scale.
_TILT = np.sqrt(_ROW_HERTZ[1:] / 1000).astype(np.float32)


def _decibels(frames: Frames) -> Frames:
    """Take the level of each row's strongest bin, which keeps a harmonic sharp in wide rows."""
    spectra = magnitudes(frames, WINDOW, slice(_ROW_BINS[-1]))
    peaks = spectra.T[_BINS_OF_ROWS].max(axis=0).T
    decibels: Frames = 20 * np.log10(peaks * _TILT + 1e-12)
    return decibels
