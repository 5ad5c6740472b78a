"""A score for accompanied songs, from the nearest neighbours of their frames.

Two songs by one person hold the same vowels in the same voice. So each frame has a neighbour in the
other song that is almost as near as its nearest in its own song.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.harmonics import LEAD, LEVEL, SALIENCE
from pysnid.frontend.mfcc import dct_matrix

NUM_CEPSTRA = 16
"""More follow the backing and the note."""
BASS_POINTS = 4
"""The points of the envelope that lie under most voices."""
SMOOTHING = 5
SUNG_SHARE = 0.4
"""How much of a song is taken for its voice, the clearest harmonics first."""
SAMPLE_SIZE = 450
PROBE_STEP = 3
PHRASE_SHARE = 0.06
"""The share of its song on either side of a frame that is too near to count as a neighbour."""


@dataclass(frozen=True)
class FrameSample:
    """Evenly spread frames of one segment of singing.

    Attributes
    ----------
    cepstra
        Shape (SAMPLE_SIZE, NUM_CEPSTRA).
    rows
        The frame from which each was taken.
    clarity
        The level of the harmonics against all the sound, in nats. It is about 0 for a voice alone.
    """

    cepstra: Frames
    rows: Integers
    clarity: float

    @classmethod
    def of(cls, harmonics: Frames) -> Self:
        """Sample the clearest of some frames of `Harmonics`. There must be at least one."""
        salience = scipy.ndimage.uniform_filter1d(harmonics[:, SALIENCE], SMOOTHING)
        clearest = np.flatnonzero(salience >= np.quantile(salience, 1 - SUNG_SHARE))
        rows = clearest[np.linspace(0, len(clearest) - 1, SAMPLE_SIZE).astype(int)]
        envelopes = harmonics[:, LEAD][:, BASS_POINTS:]
        orders = np.arange(1, NUM_CEPSTRA + 1, dtype=np.float32)
        cepstra = envelopes @ (
            dct_matrix(envelopes.shape[1], NUM_CEPSTRA + 1)[:, 1:] * np.sqrt(orders)
        )
        clarity = float(np.percentile(harmonics[:, SALIENCE] - harmonics[:, LEVEL], 75))
        return cls(scipy.ndimage.uniform_filter1d(cepstra, SMOOTHING, axis=0)[rows], rows, clarity)


def neighbour_distances(test: Sequence[FrameSample], enrolled: Sequence[FrameSample]) -> Floats:
    """Compute how much further a frame's neighbour is in the other segment than in its own.

    The result is a mean log ratio of squared distances, shape (n_test, n_enrolled).
    """
    samples = test if enrolled is test else [*test, *enrolled]
    everything = np.concatenate([sample.cepstra for sample in samples])
    places = np.arange(SAMPLE_SIZE)
    is_same_phrase = np.abs(places[::PROBE_STEP, None] - places) < PHRASE_SHARE * SAMPLE_SIZE
    nearest = np.zeros((len(samples), len(samples)))
    for index, sample in enumerate(samples):
        squares = squared_distances(sample.cepstra[::PROBE_STEP], everything)
        by_sample = squares.reshape(len(squares), len(samples), SAMPLE_SIZE)
        by_sample[:, index][is_same_phrase] = np.inf
        nearest[index] = np.log(by_sample.min(axis=2).clip(min=1e-2)).mean(axis=0)
    further = nearest - nearest.diagonal()[:, None]
    return np.asarray((further + further.T)[: len(test), len(samples) - len(enrolled) :] / 2)


def squared_distances(some: Frames, others: Frames) -> Frames:
    squares: Frames = (
        np.vecdot(some, some)[:, None] - 2 * some @ others.T + np.vecdot(others, others)
    )
    return squares
