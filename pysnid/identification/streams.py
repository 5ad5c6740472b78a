"""Feature streams: cepstra of a spectral envelope, in whatever band a recording has.

A band is a number of points of the envelope, counted from the lowest. Features are linear in the
envelope, so a GMM can be carried to a narrower band without any audio.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.frontend.harmonics import GRID, NUM_POINTS
from pysnid.identification.method import Mixture
from pysnid.paper.gmm import Gmm, MapStatistics, map_statistics

TELEPHONE_HERTZ = (340, 4000)


@dataclass(frozen=True)
class Stream:
    """Cepstra from c1 on, their deltas and their second deltas."""

    knee: float
    """Frequency is scaled as log(1 + f / knee), so 700 gives the mel scale."""
    sizes: tuple[int, int, int]
    """How many there are of each of the three, in the full band."""

    def features(self, envelopes: Frames, band: int) -> Frames:
        """Compute the features from the first `band` points of each frame's envelope."""
        sizes = self.sizes_in(band)
        cepstra = envelopes[:, :band] @ _cosines(self.knee, band, max(sizes))[0]
        deltas = delta(cepstra)
        parts = cepstra, deltas, delta(deltas)
        return np.hstack([part[:, :size] for part, size in zip(parts, sizes, strict=True)])

    def narrowed(self, gmm: Gmm, band: int, narrower: int) -> Gmm:
        """The mixture for a part of its band, with each covariance reduced to its diagonal."""
        if narrower == band:
            return gmm
        matrix = _conversion(self, band, narrower)
        return Gmm(gmm.weights, gmm.means @ matrix, gmm.variances @ matrix**2)

    def adapted(self, mixture: Mixture, band: int, frames: Frames, narrower: int) -> Mixture:
        """Adapt by MAP to frames of a narrower band, moving the means as little as possible."""
        if narrower == band:
            return mixture.adapted_to(frames)
        narrow = self.narrowed(mixture.prior, band, narrower)
        statistics = map_statistics(narrow, frames)
        counts = statistics.counts[:, None]
        widen = np.linalg.pinv(_conversion(self, band, narrower))
        sums = counts * mixture.prior.means + (statistics.sums - counts * narrow.means) @ widen
        return Mixture(mixture.prior, mixture.statistics + MapStatistics(statistics.counts, sums))

    def sizes_in(self, band: int) -> list[int]:
        """A narrower band has fewer cepstra, for the same detail per hertz."""
        scale = np.log1p(GRID / self.knee)
        share = (scale[band - 1] - scale[_lowest(band)]) / (scale[NUM_POINTS - 1] - scale[0])
        return [round(size * share) for size in self.sizes]


def delta(frames: Frames) -> Frames:
    padded = np.concatenate([frames[:1], frames, frames[-1:]])
    return np.asarray((padded[2:] - padded[:-2]) / 2)


@cache
def _conversion(stream: Stream, band: int, narrower: int) -> Floats:
    """The matrix that turns one band's features into a narrower one's."""
    sizes, new_sizes = stream.sizes_in(band), stream.sizes_in(narrower)
    shapes = _cosines(stream.knee, band, max(sizes))[1]
    block = shapes[:, :narrower] @ _cosines(stream.knee, narrower, max(new_sizes))[0]
    matrix = np.zeros((sum(sizes), sum(new_sizes)))
    for part, (rows, columns) in enumerate(zip(sizes, new_sizes, strict=True)):
        top, left = sum(sizes[:part]), sum(new_sizes[:part])
        matrix[top : top + rows, left : left + columns] = block[:rows, :columns]
    return matrix


@cache
def _cosines(knee: float, band: int, count: int) -> tuple[Frames, Frames]:
    """A cosine transform on unevenly spaced points, and its inverse."""
    scale = np.log1p(GRID[_lowest(band) : band] / knee)
    widths = np.gradient(scale)
    centres = (np.cumsum(widths) - widths / 2) / widths.sum()
    shapes = np.cos(np.pi * np.outer(np.arange(count + 1), centres)) / np.sqrt(band / 2)
    analysis = np.linalg.solve((shapes * widths) @ shapes.T, shapes * widths)
    both = np.pad([analysis[1:], shapes[1:]], ((0, 0), (0, 0), (_lowest(band), 0)))
    return both[0].T.astype(np.float32), both[1].astype(np.float32)


def _lowest(band: int) -> int:
    """The first point to use. A line that has lost its treble has often lost its bass too."""
    bottom, top = TELEPHONE_HERTZ
    return int(np.searchsorted(GRID, bottom)) if GRID[band - 1] < top else 0
