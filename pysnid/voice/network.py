"""A small network that turns each tenth of a second of `Timbre` into a direction.

It has learned to point the same way for one person, whatever the vowel, the note and the room.
The sum over a stretch is that stretch's embedding, so a step that says little is short.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Rows
from pysnid.frontend.timbre import LEVEL

FRAMES_PER_STEP = 5
WIDTH = 96
"""Of a direction."""
LAYERS = ("first", "second", "third", "last")

_NEARBY = 50
_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class VoiceNetwork:
    layers: Mapping[str, Floats]
    """Each of LAYERS is a matrix whose last row is the bias."""

    def directions(self, timbre: Rows, steps: Integers) -> Frames:
        """One for each of the steps, which rise. Step n starts at row n * FRAMES_PER_STEP."""
        found = np.empty((len(steps), WIDTH), dtype=np.float32)
        for first in range(0, len(steps), _AT_ONCE):
            starts = steps[first : first + _AT_ONCE] * FRAMES_PER_STEP
            rows = np.minimum(starts[:, None] + np.arange(FRAMES_PER_STEP), len(timbre) - 1)
            start = max(rows[0, 0] - _NEARBY, 0)
            frames = timbre[rows]
            levels = relative_levels(timbre[start : rows[-1, -1] + _NEARBY + 1, LEVEL])
            frames[..., LEVEL] = levels[rows - start]
            found[first : first + _AT_ONCE] = self._forward(frames.reshape(len(rows), -1))
        return found

    def _forward(self, inputs: Frames) -> Floats:
        def through(name: str, values: Floats) -> Floats:
            return np.asarray(values @ self.layers[name][:-1] + self.layers[name][-1])

        state = np.maximum(through("first", inputs), 0)
        for name in ("second", "third"):
            state += np.maximum(through(name, state), 0)
        answer = through("last", state)
        return np.asarray(answer[:, 1:] * scipy.special.expit(answer[:, :1]))


def relative_levels(levels: Floats) -> Floats:
    """Against the loudest frame within a second, so that no gain changes them."""
    return np.asarray(
        np.maximum(levels - scipy.ndimage.maximum_filter1d(levels, 2 * _NEARBY + 1), -10)
    )
