"""Whisper features as an embedder, with the ways in which one person varies suppressed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.timbre import Timbre
from pysnid.frontend.whisper import Stem, moments, pooled
from pysnid.voice.embedder import unit

STEM = "whisper-tiny-stem"
HALF_SAY_FRAMES = 500
"""With so many, training or adaptation has half of its full say in a person's embedding."""


class Whitening(NamedTuple):
    """Turns down what song, speech, room and backing do to the stem's moments."""

    centre: Floats
    spread: Floats
    directions: Floats
    """Orthonormal rows."""
    gains: Floats
    """What is kept along each of them. Any other direction is kept whole."""

    def embeddings(self, moments: Floats) -> Floats:
        """At unit length, along the last axis."""
        standard = ((moments - self.centre) / self.spread).astype(np.float32)
        return unit(standard - (standard @ self.directions.T * (1 - self.gains)) @ self.directions)


@dataclass(frozen=True, eq=False)
class StemEmbedder:
    """An `Embedder`. Its statistics have two rows, each a count, sums and sums of squares.

    A clip fills the first row. A person's model keeps what it was adapted to in the second, so
    that a little singing counts beside much speech.
    """

    folder: str
    """It holds Whisper's weights."""
    whitening: Whitening

    @property
    def id(self) -> str:
        return STEM

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"timbre": Timbre(), "stem": Stem(self.folder)}

    def statistics(
        self, features: Features, rows: Integers, most_seconds: float = np.inf
    ) -> Floats:
        is_voiced = np.bincount(rows, minlength=len(features["timbre"])) > 0
        sums = pooled(features["stem"], is_voiced)
        return np.stack([sums, np.zeros_like(sums)])

    def embeddings(self, statistics: Floats) -> Floats:
        counts = statistics[..., :1]
        shares = counts / (counts + HALF_SAY_FRAMES)
        return unit((self.whitening.embeddings(moments(statistics)) * shares).sum(axis=1))
