"""Confidence intervals by the bootstrap: how a rate would move with other recordings or singers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLINGS = 2000


class Interval(NamedTuple):
    """In percent. `low` to `high` holds 95 % of the resamplings."""

    value: float
    low: float
    high: float


def bootstrap(tallies: ArrayLike, seed: int = 0) -> Interval:
    """The sum of the parts over that of the wholes, given a part and a whole for each unit.

    The units are drawn with replacement. For a paired difference, give the parts' differences.
    """
    pairs = np.array(tallies, dtype=float)
    draws = np.random.default_rng(seed).integers(len(pairs), size=(RESAMPLINGS, len(pairs)))
    parts, wholes = np.transpose([pairs[draw].sum(axis=0) for draw in draws])
    low, high = np.percentile(100 * parts[wholes > 0] / wholes[wholes > 0], [2.5, 97.5])
    return Interval(float(100 * np.divide(*pairs.sum(axis=0))), float(low), float(high))
