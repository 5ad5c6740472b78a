"""The best path through per-frame scores, when every change of state has a cost."""

from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar, cast

import numpy as np

from pysnid.arrays import Floats, Integers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a frame-by-frame loop on first use, and keep the machine code on disk if we can.

    The kernel must leave its arguments alone, for it may be called again.
    """
    can_keep = True

    @cache
    def machine_code(on_disk: bool) -> Callable[Arguments, Result]:
        import numba  # Half a second, which most of a recipe's processes can do without.

        # Python's check for a division by zero would keep loops from being vectorised.
        jit = numba.njit(cache=on_disk, nogil=True, error_model="numpy")
        return cast("Callable[Arguments, Result]", jit(kernel))

    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        nonlocal can_keep
        if can_keep:
            try:
                return machine_code(True)(*arguments, **options)
            except (RuntimeError, OSError):  # Numba has no folder to write in, or that one is full.
                can_keep = False
        return machine_code(False)(*arguments, **options)

    return run


def best_path(scores: Floats, switch_cost: float | Floats) -> tuple[Integers, float]:
    """Find the best state for each frame, by the Viterbi algorithm.

    Parameters
    ----------
    scores
        Log-likelihoods, shape (n_frames, n_states).
    switch_cost
        The cost of a change of state: one number, or one for entering a new state at each frame.

    Returns
    -------
    path
        Each frame's state, shape (n_frames,).
    score
        The sum of the path's scores, less the cost of its switches.
    """
    if len(scores) == 0:
        return np.zeros(0, dtype=np.int32), 0.0
    costs = np.full(len(scores), switch_cost, dtype=np.float64)
    return _decode(np.ascontiguousarray(scores, dtype=np.float32), costs)


@compiled
def _decode(scores: Floats, costs: Floats) -> tuple[Integers, float]:
    num_frames, num_states = scores.shape
    totals = scores[0].astype(np.float64)
    # All switches cost the same, so a state is entered from the leader or not at all.
    leaders = np.zeros(num_frames, dtype=np.int32)
    switched = np.zeros((num_frames, num_states), dtype=np.bool_)
    for frame in range(1, num_frames):
        leaders[frame] = np.argmax(totals)
        entry = totals[leaders[frame]] - costs[frame]
        for state in range(num_states):
            switched[frame, state] = entry > totals[state]
            totals[state] = max(entry, totals[state]) + scores[frame, state]
    path = np.empty(num_frames, dtype=np.int32)
    path[-1] = np.argmax(totals)
    for frame in range(num_frames - 1, 0, -1):
        path[frame - 1] = leaders[frame] if switched[frame, path[frame]] else path[frame]
    return path, float(totals.max())
