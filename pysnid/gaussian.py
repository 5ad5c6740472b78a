"""Sufficient statistics of Gaussians with full covariances."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Integers, Mask

RIDGE = 1e-6
"""Added to every variance, so that a held note or digital silence has a finite likelihood."""


@dataclass(frozen=True)
class Statistics:
    """The sums over frames of z z', where z = [1, x], for one Gaussian or an array of them.

    One matrix thus holds the count, the sum and the scatter, and merging clusters is an addition.
    """

    moments: Floats

    @classmethod
    def of(cls, frames: Floats) -> "Statistics":
        extended = np.column_stack([np.ones(len(frames)), frames])
        return cls(extended.T @ extended)

    @classmethod
    def of_each(cls, groups: Iterable[Floats]) -> "Statistics":
        return cls(np.stack([cls.of(frames).moments for frames in groups]))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.moments + other.moments)

    def __getitem__(self, index: int | slice | Integers | Mask) -> "Statistics":
        return Statistics(self.moments[index])

    def __len__(self) -> int:
        return len(self.moments)

    @property
    def dimension(self) -> int:
        return int(self.moments.shape[-1]) - 1

    @property
    def count(self) -> Floats:
        return self.moments[..., 0, 0]

    @property
    def mean(self) -> Floats:
        return self.moments[..., 0, 1:] / self.count[..., None]

    def covariance(self, prior_frames: float = 0.0) -> Floats:
        """The covariance, drawn toward the identity by `prior_frames` imagined frames."""
        identity = np.eye(self.dimension)
        scatter = self.moments[..., 1:, 1:] - self.moments[..., 1:, :1] * self.mean[..., None, :]
        count = self.count[..., None, None]
        return (scatter + prior_frames * identity) / (count + prior_frames) + RIDGE * identity

    def whitening(self) -> Floats:
        """Compute the matrix that gives one segment's centred frames an identity covariance."""
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariance(prior_frames=1.0))).T)

    def cost(self, prior_frames: float = 0.0) -> Floats:
        """N/2 log|covariance|: minus the frames' log-likelihood, but for terms that cancel."""
        factor = np.linalg.cholesky(self.covariance(prior_frames))
        half_log_determinant: Floats = np.log(np.diagonal(factor, 0, -2, -1)).sum(axis=-1)
        return self.count * half_log_determinant

    def log_likelihoods(self, groups: "Statistics", prior_frames: float = 0.0) -> Floats:
        """Compute log-likelihoods, but for a constant, shape (n_groups of frames, n_gaussians)."""
        covariances = self.covariance(prior_frames)
        # With z = [1, x], a frame's log-likelihood is z' Q z, so a group's is <Q, moments>.
        identities = np.broadcast_to(np.eye(self.dimension), covariances.shape)
        centring = np.concatenate([-self.mean[:, :, None], identities], axis=2)
        forms = centring.mT @ np.linalg.solve(covariances, centring)
        forms[:, 0, 0] += np.linalg.slogdet(covariances)[1]
        weights = (-0.5 * forms).reshape(len(self), -1).astype(groups.moments.dtype)
        return np.asarray(groups.moments.reshape(len(groups), -1) @ weights.T)

    def pooled(self, labels: Integers) -> "Statistics":
        """Add up the statistics that share a label, for each label from 0 up."""
        members = labels == np.arange(labels.max() + 1)[:, None]
        sums = np.tensordot(members.astype(self.moments.dtype), self.moments, axes=1)
        return Statistics(sums.astype(np.float64))
