"""The one interface to whatever turns a voice into a vector, and its simplest implementation."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.voice.voiceprint import SHIFT, Voiceprint

XVECTORS = "xvectors"
"""Their id, and their name among the features. A row has a window's start, end and vector."""


class Embedder(Protocol):
    """Turns the frames of a voice into additive statistics, and statistics into an embedding.

    It is the built-in network, an ONNX speaker network, Whisper features, or a user's x-vectors.
    """

    @property
    def id(self) -> str:
        """Names the weights and the front end. Only statistics under one id can be compared."""

    def front_ends(self) -> dict[str, FrontEnd]:
        """The features that `statistics` reads, by name."""

    def statistics(
        self, features: Features, rows: Integers, most_seconds: float = np.inf
    ) -> Floats:
        """Compute the sufficient statistics of one voice. Those of two segments add up.

        Parameters
        ----------
        features
            The whole recording's.
        rows
            The voiced frames, 20 ms apart, in rising order. There is at least one.
        most_seconds
            A slow embedder may listen to only so much, evenly spread over the rows. Given a limit,
            it may also give up a little precision for speed.

        Returns
        -------
        Floats
            Sums, after a first column that says how much was heard.
        """

    def embeddings(self, statistics: Floats) -> Floats:
        """Turn several voices' statistics into vectors to compare.

        Parameters
        ----------
        statistics
            The results of `statistics`, or sums of them, stacked along a first axis.

        Returns
        -------
        Floats
            Shape (n_voices, size). Each vector is about 1 long, or shorter if much of the audio
            says nothing about the voice.
        """


def embeddings_of(embedder: Embedder, voices: Sequence[Voiceprint]) -> Floats:
    """Compute unit embeddings, shape (n_voices, size). Their dot products are cosines."""
    return unit(embedder.embeddings(np.array([voice.statistics[embedder.id] for voice in voices])))


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to unit length. A vector of zeros stays as it is."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))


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
