"""Segmentation and clustering by BIC (Thlithi et al. 2015, Section 2).

Changes are detected in a growing window, for many penalties at once. A window of N frames holds a
change at frame i if

    N/2 log|S| - i/2 log|S1| - (N - i)/2 log|S2|  >  penalty x P(N),

where S, S1 and S2 are the covariances of the window and its two parts, and P is `bic_penalty`.
The terms on the left do not depend on the penalty, so each is computed once, when first needed.
Agglomerative clustering applies the same criterion to pairs of clusters.
"""

from collections.abc import Sequence

import numpy as np

from pysnid.arrays import Floats, Frames, Integers, Mask
from pysnid.errors import UserError
from pysnid.gaussian import RIDGE, Statistics
from pysnid.viterbi import compiled

STEP = 5
"""Frames between candidate changes. The window's sizes below count these steps of 50 ms."""
FIRST_WINDOW = 30
GROWTH = 10
LARGEST_WINDOW = 100
MARGIN = 8
"""No change lies closer to a window's edge, where a covariance would rest on too few frames."""

_SECTION = 2048
"""Steps whose sums are held at a time."""
_LANES = 32
"""Terms that are computed side by side, which the processor does several at once."""
_REACH = LARGEST_WINDOW + _LANES

MAX_SEGMENTS = 10_000
"""The method compares every pair. This is about ten hours of singing, and 400 MB of pairs."""


def bic_penalty(dimension: int, num_frames: float | Floats) -> Floats:
    """BIC's price for one more Gaussian: half its number of parameters, times log N."""
    parameters = dimension + dimension * (dimension + 1) / 2
    return np.asarray(0.5 * parameters * np.log(num_frames))


def find_changes(frames: Frames, penalties: Sequence[float]) -> list[list[int]]:
    """For each penalty, the frames at which a new segment starts."""
    length = len(frames) // STEP
    changes: list[list[int]] = [[] for _ in penalties]
    prices = np.outer(penalties, bic_penalty(frames.shape[1], STEP * np.arange(1.0, _REACH)))
    windows = np.tile([0, min(FIRST_WINDOW, length)], (len(penalties), 1))
    for first in range(0, length, _SECTION):
        sums = _running_moments(
            frames[first * STEP : (first + _SECTION + _REACH) * STEP].astype(float, order="C")
        )
        is_change, windows = _advance(sums, windows - first, length - first, prices, _LANES)
        windows += first
        for changes_at_penalty, flags in zip(changes, is_change, strict=True):
            changes_at_penalty += ((first + np.flatnonzero(flags)) * STEP).tolist()
    return changes


@compiled
def _running_moments(frames: Floats) -> Floats:
    """The lower half of `Statistics.moments` up to each step, with _REACH to spare at each end."""
    steps, size = len(frames) // STEP, frames.shape[1] + 1
    z = np.ones((size, STEP, steps))
    for frame in range(steps * STEP):
        for row in range(1, size):
            z[row, frame % STEP, frame // STEP] = frames[frame, row - 1] - frames[0, row - 1]
    sums = np.empty((size, size, steps + 1 + 2 * _REACH))
    for row in range(size):
        for column in range(row + 1):
            running = sums[row, column]
            running[:] = total = 0.0
            for step in range(steps):
                part = 0.0
                for offset in range(STEP):
                    part += z[row, offset, step] * z[column, offset, step]
                running[_REACH + step + 1] = total = total + part
    return sums


@compiled
def _advance(
    sums: Floats, windows: Integers, length: int, prices: Floats, lanes: int
) -> tuple[Mask, Integers]:
    """Move each penalty's window until it starts past this section. Returns its changes too.

    `lanes` is an argument because loops of a constant length get unrolled, and not vectorised.
    """
    size, places = len(sums), sums.shape[2]
    # N/2 log|S| of the steps after a place and of those before it, by how many they are.
    costs, known = np.empty((2, places, _REACH)), np.full((2, places), MARGIN)
    moments, scratch = np.empty((size, size, lanes)), np.empty((3, lanes))

    def extend(side: int, place: int) -> None:
        """Gaussian elimination. The first pivot removes the mean; the others multiply to |S|."""
        fewest, sign = known[side, place], 1 - 2 * side
        first = _REACH + place + (fewest if side == 0 else 1 - fewest - lanes)
        for row in range(size):
            for column in range(row + 1):
                origin, others = sums[row, column, _REACH + place], sums[row, column, first:]
                for lane in range(lanes):
                    moments[row, column, lane] = sign * (others[lane] - origin)
        counts, determinants, inverses, ratios = moments[0, 0], scratch[0], scratch[1], scratch[2]
        determinants[:] = 1
        for pivot in range(size):
            for lane in range(lanes):
                variance = max(moments[pivot, pivot, lane] / counts[lane], RIDGE)
                determinants[lane] *= variance
                inverses[lane] = 1 / (variance * counts[lane])
            for row in range(pivot + 1, size):
                for lane in range(lanes):
                    ratios[lane] = moments[row, pivot, lane] * inverses[lane]
                for column in range(pivot + 1, row + 1):
                    for lane in range(lanes):
                        moments[row, column, lane] -= ratios[lane] * moments[column, pivot, lane]
        for lane in range(lanes):
            steps = fewest + (lane if side == 0 else lanes - 1 - lane)
            costs[side, place, steps] = 0.5 * counts[lane] * np.log(determinants[lane])
        known[side, place] += lanes

    is_change, moved = np.zeros((len(windows), places), np.bool_), windows.copy()
    for voter, (start, end) in enumerate(windows):
        while start < _SECTION and end - start >= 2 * MARGIN:
            width = end - start
            for side, place, most in ((0, start, width), (1, end, width - MARGIN)):
                while known[side, place] <= most:
                    extend(side, place)
            left, right, best = costs[0, start], costs[1, end], MARGIN
            for split in range(MARGIN, width - MARGIN + 1):
                if left[split] + right[width - split] < left[best] + right[width - best]:
                    best = split
            if left[width] - (left[best] + right[width - best]) > prices[voter, width - 1]:
                start, end = start + best, min(start + best + FIRST_WINDOW, length)
                is_change[voter, start] = True
            elif end < length:
                end = min(end + GROWTH, length)
                start = max(start, end - LARGEST_WINDOW)
            else:
                start = end
        moved[voter] = start, end
    return is_change, moved


def cluster(
    segments: Sequence[Frames], penalty: float, fewest: int = 1, most: int | None = None
) -> Integers:
    """Merge the two nearest clusters until the criterion changes sign, within the given counts.

    Returns each segment's cluster, numbered by first appearance.
    """
    if len(segments) > MAX_SEGMENTS:
        raise UserError(
            f"the paper's method takes up to {MAX_SEGMENTS:,} segments, and this recording has "
            f"{len(segments):,}; use the default method, or cut the recording"
        )
    clusters = Statistics.of_each(segments)
    costs = clusters.cost()

    def delta_bic(one: int, others: Integers) -> Floats:
        merged = clusters[one] + clusters[others]
        loss: Floats = merged.cost() - costs[one] - costs[others]
        return loss - penalty * bic_penalty(clusters.dimension, merged.count)

    labels = alive = np.arange(len(segments))
    distances = np.full((len(alive), len(alive)), np.inf, dtype=np.float32)
    for one in range(1, len(alive)):
        distances[one, :one] = distances[:one, one] = delta_bic(one, alive[:one])
    nearest = distances.argmin(axis=1)

    while len(alive) > fewest:
        one = int(alive[distances[alive, nearest[alive]].argmin()])
        kept, gone = sorted((one, int(nearest[one])))
        if distances[kept, gone] > 0 and (most is None or len(alive) <= most):
            break
        clusters.moments[kept] += clusters.moments[gone]
        costs[kept] = clusters[kept].cost()
        labels, alive = np.where(labels == gone, kept, labels), alive[alive != gone]
        others = alive[alive != kept]
        distances[:, gone] = np.inf
        distances[kept, others] = distances[others, kept] = delta_bic(kept, others)
        # The nearest pair is always found from one of its two sides, so only these rows change.
        stale = np.append(others[np.isin(nearest[others], (kept, gone))], kept)
        nearest[stale] = distances[stale].argmin(axis=1)

    return np.searchsorted(alive, labels)
