"""A user's x-vectors as an embedder. They were computed elsewhere, and come with the features."""

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.voice.embedder import unit
from pysnid.voice.voiceprint import SHIFT

XVECTORS = "xvectors"
"""Their id, and their name among the features. A row has a window's start, end and vector."""


class XvectorEmbedder:
    """An `Embedder`. Each frame counts once, with the vector of the window nearest to it."""

    @property
    def id(self) -> str:
        return XVECTORS

    def front_ends(self) -> dict[str, FrontEnd]:
        return {}

    def statistics(
        self, features: Features, rows: Integers, most_seconds: float = np.inf
    ) -> Floats:
        windows = features[XVECTORS]
        middles = windows[:, :2].mean(axis=1)
        nearest = np.searchsorted((middles[1:] + middles[:-1]) / 2, rows * SHIFT)
        used, counts = np.unique(nearest, return_counts=True)
        return np.append(len(rows), counts @ windows[used, 2:])

    def embeddings(self, statistics: Floats) -> Floats:
        return unit(statistics[:, 1:])
