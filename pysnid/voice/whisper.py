"""Whisper features as an embedder, with the ways in which one person varies suppressed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.timbre import Timbre
from pysnid.frontend.whisper import Stem, moments, pooled
from pysnid.voice.embedder import unit

WHISPER = "whisper-tiny-stem"
"""The embedder's id. Saved models hold it."""
HALF_WEIGHT_FRAMES = 500
"""With so many frames, training or adaptation has half its full weight in a person's embedding."""


class Whitening(NamedTuple):
    """Suppresses what song, speech, room and backing do to the moments of Whisper features.

    Attributes
    ----------
    centre, spread
        They standardise the moments.
    directions
        The nuisance directions, as orthonormal rows.
    gains
        The share that is kept along each of them. Any other direction is kept whole.
    """

    centre: Floats
    spread: Floats
    directions: Floats
    gains: Floats

    def embeddings(self, moments: Floats) -> Floats:
        """Turn moments into embeddings of unit length, along the last axis."""
        standard = ((moments - self.centre) / self.spread).astype(np.float32)
        return unit(standard - (standard @ self.directions.T * (1 - self.gains)) @ self.directions)


@dataclass(frozen=True, eq=False)
class WhisperEmbedder:
    """An `Embedder`. Its statistics have two rows, each a count, sums and sums of squares.

    A clip fills the first row. A person's model keeps what it was adapted to in the second, so
    that a little singing counts beside much speech.
    """

    folder: str
    """It holds Whisper's weights."""
    whitening: Whitening

    @property
    def id(self) -> str:
        return WHISPER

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
        shares = counts / (counts + HALF_WEIGHT_FRAMES)
        return unit((self.whitening.embeddings(moments(statistics)) * shares).sum(axis=1))
