"""The built-in voice network, which embeds each window of 0.1 s of `Timbre`.

It is trained to give one person similar embeddings, whatever the vowel, the note and the room.
A window that says little about the voice gets a short vector, and so counts for little in a sum.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Rows
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.timbre import LEVEL, Timbre
from pysnid.voice.embedder import unit

FRAMES_PER_WINDOW = 5
WINDOWS_PER_PHRASE = 20
WIDTH = 96
"""The size of an embedding."""
LAYERS = ("first", "second", "third", "last")
ID_PREFIX = "builtin-"
"""A digest of the weights follows."""

_NEARBY = 50
_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class BuiltinNetwork:
    """An `Embedder`. Its statistics are a count of phrases, then the sum of their unit vectors."""

    layers: Mapping[str, Floats]
    """Each of LAYERS is a matrix whose last row is the bias."""

    @cached_property
    def id(self) -> str:
        weights = b"".join(self.layers[name].tobytes() for name in LAYERS)
        return ID_PREFIX + hashlib.sha256(weights).hexdigest()[:16]

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"timbre": Timbre()}

    def statistics(
        self, features: Features, rows: Integers, most_seconds: float = np.inf
    ) -> Floats:
        windows = np.unique(rows // FRAMES_PER_WINDOW)
        return pool_phrases(self.embed_windows(rows_of(features, "timbre"), windows))

    def embeddings(self, statistics: Floats) -> Floats:
        return unit(statistics[:, 1:])

    def embed_windows(self, timbre: Rows, windows: Integers) -> Frames:
        """Embed some windows, given in rising order. The result has the shape (n_windows, WIDTH).

        Window n starts at row n * FRAMES_PER_WINDOW of `timbre`.
        """
        embeddings = np.empty((len(windows), WIDTH), dtype=np.float32)
        for first in range(0, len(windows), _AT_ONCE):
            starts = windows[first : first + _AT_ONCE] * FRAMES_PER_WINDOW
            rows = np.minimum(starts[:, None] + np.arange(FRAMES_PER_WINDOW), len(timbre) - 1)
            start = max(rows[0, 0] - _NEARBY, 0)
            frames = timbre[rows]
            levels = relative_levels(timbre[start : rows[-1, -1] + _NEARBY + 1, LEVEL])
            frames[..., LEVEL] = levels[rows - start]
            embeddings[first : first + _AT_ONCE] = self._forward(frames.reshape(len(rows), -1))
        return embeddings

    def _forward(self, inputs: Frames) -> Floats:
        def through(name: str, values: Floats) -> Floats:
            return np.asarray(values @ self.layers[name][:-1] + self.layers[name][-1])

        state = np.maximum(through("first", inputs), 0)
        for name in ("second", "third"):
            state += np.maximum(through(name, state), 0)
        output = through("last", state)
        # The first output is a gate, which shortens the embedding of an uninformative window.
        return np.asarray(output[:, 1:] * scipy.special.expit(output[:, :1]))


def pool_phrases(embeddings: Frames) -> Floats:
    """Compute the network's statistics from one voice's windows, shape (n_windows, WIDTH)."""
    count = max(1, round(len(embeddings) / WINDOWS_PER_PHRASE))
    phrases = np.add.reduceat(embeddings, np.arange(count) * len(embeddings) // count)
    return np.append(count, unit(phrases).sum(axis=0))


def relative_levels(levels: Floats) -> Floats:
    """Measure each level against the loudest within a second, so that no gain changes it."""
    return np.asarray(
        np.maximum(levels - scipy.ndimage.maximum_filter1d(levels, 2 * _NEARBY + 1), -10)
    )
