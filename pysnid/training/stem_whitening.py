"""Fit the whitening of Whisper's stem: how one person varies over songs, speech and rooms."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from pysnid.arrays import Floats
from pysnid.voice.whisper import Whitening

RANK = 256
SHRINKAGE = 0.1
"""Toward equal variation in all directions, since a few dozen people show only some of it."""


def fit_whitening(people: Sequence[Floats]) -> Whitening:
    """From the stem's moments, as takes by dimensions for each person."""
    everyone = np.concatenate(people)
    centre, spread = everyone.mean(axis=0), everyone.std(axis=0) + 1e-4
    within = np.concatenate([(own - own.mean(axis=0)) / spread for own in people])
    axes = PCA(min(RANK, len(within)), random_state=0).fit(within)
    floor = SHRINKAGE / (1 - SHRINKAGE) * within.var(axis=0).mean() + axes.noise_variance_
    gains = np.sqrt(floor / (floor + axes.explained_variance_))
    return Whitening(centre, spread, axes.components_.astype(np.float16), gains)
