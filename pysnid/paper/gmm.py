"""Gaussian mixtures with diagonal covariances: training, MAP adaptation and scoring.

Everything is a float32 matrix product over blocks of frames that fit the processor's cache.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pysnid.arrays import Floats, Frames

BLOCK_ELEMENTS = 2**16
KMEANS_ITERATIONS = 5
KMEANS_FRAMES_PER_COMPONENT = 256
"""k-means only starts EM, so it sees a sample of a long recording."""
MIN_VARIANCE = 1e-4
NEGLIGIBLE = -60.0
"""A log ratio that changes no sum. Smaller ones would give denormal floats, which are slow."""


@dataclass(frozen=True, eq=False)
class Gmm:
    weights: Floats
    means: Floats
    """Components by dimensions, like `variances`."""
    variances: Floats

    @cached_property
    def coefficients(self) -> Frames:
        """For each component, what turns [1, x, x^2] into log(weight x density)."""
        scaled = self.means / self.variances
        constant = np.log(self.weights) - 0.5 * np.sum(
            np.log(2 * np.pi * self.variances) + scaled * self.means, axis=1
        )
        return np.column_stack([constant, scaled, -0.5 / self.variances]).astype(np.float32)


@dataclass(frozen=True)
class MapStatistics:
    """All that MAP needs of some frames. Statistics under one mixture add up."""

    counts: Floats
    """Tsai and Lee, Eq. 3."""
    sums: Floats
    """Their Eq. 4, before it is divided by the counts."""

    def __add__(self, other: "MapStatistics") -> "MapStatistics":
        return MapStatistics(self.counts + other.counts, self.sums + other.sums)


def train_gmm(
    frames: Frames,
    num_components: int,
    seed: int = 0,
    iterations: int = 10,
    added_variance: float = 0.001,
) -> Gmm:
    """k-means, then EM. Every variance gets the share `added_variance` of the data's own."""
    centre = frames.mean(axis=0, dtype=np.float64)
    centred = frames - centre.astype(np.float32)
    spread = np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(frames)
    floor = added_variance * spread + MIN_VARIANCE
    rng = np.random.default_rng(seed)
    gmm = _maximise(_kmeans(centred, min(num_components, len(frames)), rng), floor)
    blocks = list(_powers(centred, len(gmm.weights)))
    for _ in range(iterations):
        gmm = _maximise(_expect(gmm, blocks), floor)
    return replace(gmm, means=gmm.means + centre)


def map_statistics(gmm: Gmm, frames: Frames) -> MapStatistics:
    moments = _expect(gmm, list(_powers(frames, len(gmm.weights))))
    return MapStatistics(counts=moments[:, 0], sums=moments[:, 1 : 1 + gmm.means.shape[1]])


def adapt_means(gmm: Gmm, statistics: MapStatistics, relevance: float) -> Gmm:
    """Move each mean toward the frames that it explains (Tsai and Lee, Eq. 2)."""
    # Eq. 2 multiplied out, so a component that saw no frames keeps its mean.
    means = (statistics.sums + relevance * gmm.means) / (statistics.counts[:, None] + relevance)
    return replace(gmm, means=means)


class Stack:
    """Several mixtures as one matrix, to score clip after clip."""

    def __init__(self, gmms: Sequence[Gmm]) -> None:
        self._shape = max(len(gmm.weights) for gmm in gmms), len(gmms)
        stacked = np.zeros((*self._shape, gmms[0].coefficients.shape[1]), dtype=np.float32)
        stacked[:, :, 0] = -1e30  # Pads smaller mixtures with components that explain nothing.
        for index, gmm in enumerate(gmms):
            stacked[: len(gmm.weights), index] = gmm.coefficients
        self._coefficients = stacked.reshape(-1, stacked.shape[2])

    def log_likelihoods(self, frames: Frames) -> Frames:
        """The log density of each frame under each mixture: frames by mixtures."""
        result, done = np.empty((len(frames), self._shape[1]), dtype=np.float32), 0
        for block in _powers(frames, len(self._coefficients)):
            joint = (self._coefficients @ block.T).reshape(*self._shape, len(block))
            peak = _exponentiate(joint)
            result[done : done + len(block)] = (peak + np.log(joint.sum(axis=0))).T
            done += len(block)
        return result


def log_likelihoods(gmms: Sequence[Gmm], frames: Frames) -> Frames:
    return Stack(gmms).log_likelihoods(frames)


def mean_log_likelihoods(gmms: Sequence[Gmm], frames: Frames) -> Floats:
    """log Pr(X | singer) per frame, whose highest names the singer (Tsai and Lee, Eq. 1)."""
    return np.asarray(log_likelihoods(gmms, frames).mean(axis=0, dtype=np.float64))


def _powers(frames: Frames, num_components: int) -> Iterator[Frames]:
    """Blocks of rows [1, x, x^2], in which a diagonal Gaussian's log density is linear."""
    step = max(256, BLOCK_ELEMENTS // num_components)
    for start in range(0, len(frames), step):
        block = frames[start : start + step]
        yield np.hstack([np.ones_like(block[:, :1]), block, block * block], dtype=np.float32)


def _exponentiate(joint: Frames) -> Frames:
    """Replace log densities with densities relative to the best component's, and return that."""
    peak: Frames = joint.max(axis=0)
    joint -= peak
    # NumPy compares with a row several times faster than with one number.
    np.exp(np.maximum(joint, np.full_like(peak, NEGLIGIBLE), out=joint), out=joint)
    return peak


def _expect(gmm: Gmm, blocks: Sequence[Frames]) -> Floats:
    """Each component's sums of [1, x, x^2], weighted by its posteriors (Tsai and Lee, Eq. 5)."""
    coefficients = gmm.coefficients
    moments = np.zeros(coefficients.shape)
    for block in blocks:
        posteriors = coefficients @ block.T
        _exponentiate(posteriors)
        posteriors *= 1 / posteriors.sum(axis=0)
        moments += posteriors @ block
    return moments


def _maximise(moments: Floats, floor: Floats) -> Gmm:
    counts = moments[:, :1] + 1e-10
    means, squares = np.hsplit(moments[:, 1:] / counts, 2)
    variances = np.maximum(squares - means**2, 0) + floor
    return Gmm(counts[:, 0] / counts.sum(), means, variances)


def _kmeans(frames: Frames, num_clusters: int, rng: np.random.Generator) -> Floats:
    """Each cluster's sums of [1, x, x^2], after Lloyd's iterations from random frames."""
    size = min(len(frames), KMEANS_FRAMES_PER_COMPONENT * num_clusters)
    sample = frames[rng.choice(len(frames), size, replace=False)]
    powers = np.concatenate(list(_powers(sample, num_clusters)))
    centres, linear = sample[:num_clusters], powers[:, : 1 + frames.shape[1]].copy()
    members, rows = np.empty((size, num_clusters), dtype=np.float32), np.arange(size)
    for _ in range(KMEANS_ITERATIONS):
        closeness = np.column_stack([-0.5 * np.sum(centres**2, axis=1), centres])
        nearest = np.matmul(linear, closeness.T, out=members).argmax(axis=1)
        members.fill(0)
        members[rows, nearest] = 1
        sums = members.T @ linear
        centres = sums[:, 1:] / np.maximum(sums[:, :1], 1)
    return np.asarray(members.T @ powers, dtype=np.float64)
