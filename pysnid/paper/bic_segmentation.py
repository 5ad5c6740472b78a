"""Change detection by BIC in a growing window, for many penalties at once.

A window of N frames holds a change at frame i if

    N/2 log|S| - i/2 log|S1| - (N - i)/2 log|S2|  >  penalty x P(N),

where S, S1 and S2 are the covariances of the window and its two parts, and P is `bic_penalty`.
The left side does not depend on the penalty, so penalties that reach the same window share it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.gaussian import RIDGE
from pysnid.viterbi import compiled

STEP = 5
"""Frames between candidate changes. The window's sizes below count these steps of 50 ms."""
FIRST_WINDOW = 30
GROWTH = 10
LARGEST_WINDOW = 100
MARGIN = 8
"""No change lies closer to a window's edge, where a covariance would rest on too few frames."""


class _Window(NamedTuple):
    end: int
    start: int


def bic_penalty(dimension: int, num_frames: float | Floats) -> Floats:
    """BIC's price for one more Gaussian: half its number of parameters, times log N."""
    parameters = dimension + dimension * (dimension + 1) / 2
    return np.asarray(0.5 * parameters * np.log(num_frames))


def find_changes(frames: Frames, penalties: Sequence[float]) -> list[list[int]]:
    """For each penalty, the frames at which a new segment starts."""
    length = len(frames) // STEP
    changes: list[list[int]] = [[] for _ in penalties]
    splitter = _Splitter(frames)
    waiting = defaultdict(list, {_Window(min(FIRST_WINDOW, length), 0): [*range(len(penalties))]})
    while waiting:
        window = min(waiting)  # The hindmost goes first, so that the others can meet up again.
        members = waiting.pop(window)
        if window.end - window.start < 2 * MARGIN:
            continue
        split, evidence = splitter.best_split(window)
        restarted = _Window(min(split + FIRST_WINDOW, length), split)
        end = min(window.end + GROWTH, length)
        grown = _Window(end, max(window.start, end - LARGEST_WINDOW))
        if cutting := [member for member in members if evidence > penalties[member]]:
            waiting[restarted] += cutting
            for member in cutting:
                changes[member].append(split * STEP)
        if window.end < length and len(cutting) < len(members):
            waiting[grown] += [member for member in members if not evidence > penalties[member]]
    return changes


class _Splitter:
    """Finds each window's best split, remembering the parts that neighbouring windows share."""

    def __init__(self, frames: Frames) -> None:
        reach = LARGEST_WINDOW * STEP
        self._prices = bic_penalty(frames.shape[1], STEP * np.arange(1.0, LARGEST_WINDOW + 1))
        self._costs_after = lru_cache(maxsize=256)(
            lambda start: _prefix_costs(frames[start * STEP :][:reach].astype(np.float64))
        )
        self._costs_before = lru_cache(maxsize=256)(
            lambda end: _prefix_costs(frames[: end * STEP][::-1][:reach].astype(np.float64))
        )

    def best_split(self, window: _Window) -> tuple[int, float]:
        """The likeliest change, and the penalty below which it counts."""
        size = window.end - window.start
        left, right = self._costs_after(window.start), self._costs_before(window.end)
        parts = left[MARGIN : size - MARGIN + 1] + right[size - MARGIN : MARGIN - 1 : -1]
        best = int(parts.argmin())
        gain = left[size] - parts[best]
        return window.start + MARGIN + best, float(gain / self._prices[size - 1])


@compiled
def _prefix_costs(frames: Floats) -> Floats:
    """N/2 log|covariance| of the first 0, 1, 2, ... steps of the frames."""
    steps, size = len(frames) // STEP, frames.shape[1] + 1
    # Sums of z z' with z = [1, x], as in `Statistics`. Prefixes lie along the last axis, so that
    # the processor works on several at once.
    z = np.ones((size, STEP, steps))
    for frame in range(steps * STEP):
        for row in range(1, size):
            z[row, frame % STEP, frame // STEP] = frames[frame, row - 1] - frames[0, row - 1]
    moments = np.empty((size, size, steps))
    for row in range(size):
        for column in range(row + 1):
            for step in range(steps):
                total = 0.0
                for offset in range(STEP):
                    total += z[row, offset, step] * z[column, offset, step]
                moments[row, column, step] = total
        for step in range(1, steps):
            for column in range(row + 1):
                moments[row, column, step] += moments[row, column, step - 1]
    # Gaussian elimination. Its first pivot removes the mean, and the others multiply to the
    # determinant of the scatter.
    costs, ratios = np.zeros(steps + 1), np.empty(steps)
    determinants, pivots = np.ones(steps), np.empty(steps)
    for pivot in range(size):
        for step in range(steps):
            count = moments[0, 0, step]
            variance = max(moments[pivot, pivot, step] / count, RIDGE)
            determinants[step] *= variance
            pivots[step] = 1 / (variance * count)
        for row in range(pivot + 1, size):
            for step in range(steps):
                ratios[step] = moments[row, pivot, step] * pivots[step]
            for column in range(pivot + 1, row + 1):
                target, source = moments[row, column], moments[column, pivot]
                for step in range(steps):
                    target[step] -= ratios[step] * source[step]
    for step in range(steps):
        costs[step + 1] = 0.5 * moments[0, 0, step] * np.log(determinants[step])
    return costs
