"""Whether two clusters are two voices, or one voice singing different things."""

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.passages import SHIFT
from pysnid.gaussian import Statistics

SMOOTHING = 30
"""Frames in about a syllable."""
FRAME_SHARE = 0.05
NUM_DISCOUNTED = 4
"""Pitch, level, c1 and c2 follow the tune and the effort more than the singer."""


def describe_voices(frames: Frames, labels: Integers) -> Statistics:
    """For each label, the frames' mean and how the voice varies from syllable to syllable."""
    voices = []
    for label in range(labels.max() + 1):
        own = frames[labels == label].astype(np.float64)
        # Wrapping round keeps the mean as it is.
        totals = np.cumsum(own[np.arange(len(own) + SMOOTHING) % len(own)], axis=0)
        slow = Statistics.of((totals[SMOOTHING:] - totals[:-SMOOTHING]) / SMOOTHING)
        voices.append((1 - FRAME_SHARE) * slow.moments + FRAME_SHARE * Statistics.of(own).moments)
    return Statistics(np.stack(voices))


def contrast(ones: Statistics, others: Statistics) -> Floats:
    """How far apart each pair of voices is, for the time that they were heard."""
    total = ones.count + others.count
    share = (ones.count / total)[:, None, None]
    within = share * ones.covariance(1e-3) + (1 - share) * others.covariance(1e-3)
    apart = np.linalg.solve(np.linalg.cholesky(within), (ones.mean - others.mean)[..., None])
    distance = np.square(apart[:, NUM_DISCOUNTED:, 0]).sum(axis=1)
    seconds = np.minimum(ones.count * others.count / total * SHIFT, 25)
    return np.asarray(distance / (1 + 20 / seconds) ** 2)


def least_contrast(voices: Statistics) -> float:
    ones, others = np.triu_indices(len(voices), 1)
    return float(contrast(voices[ones], voices[others]).min(initial=np.inf))
