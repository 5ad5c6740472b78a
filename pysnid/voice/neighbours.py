"""A view for accompanied songs: their frames' nearest neighbours.

Two songs by one person hold the same vowels in the same voice. So each frame finds a neighbour in
the other song almost as near as in its own.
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
OWN_PHRASE = 0.06
"""The share of its song on either side of a frame that is too near to count as a neighbour."""


@dataclass(frozen=True)
class Sample:
    """Evenly spread frames of one stretch of singing."""

    cepstra: Frames
    rows: Integers
    """Where each was taken."""
    clarity: float
    """The harmonics against all the sound, in nats: about 0 for a voice alone."""

    @classmethod
    def of(cls, harmonics: Frames) -> Self:
        """It needs at least one row of `Harmonics`."""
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


def further_afield(heard: Sequence[Sample], known: Sequence[Sample]) -> Floats:
    """How much further a frame must look in the other stretch than in its own, as a mean log."""
    samples = heard if known is heard else [*heard, *known]
    everything = np.concatenate([sample.cepstra for sample in samples])
    places = np.arange(SAMPLE_SIZE)
    own_phrase = np.abs(places[::PROBE_STEP, None] - places) < OWN_PHRASE * SAMPLE_SIZE
    nearest = np.zeros((len(samples), len(samples)))
    for index, sample in enumerate(samples):
        squares = squared_distances(sample.cepstra[::PROBE_STEP], everything)
        by_sample = squares.reshape(len(squares), len(samples), SAMPLE_SIZE)
        by_sample[:, index][own_phrase] = np.inf
        nearest[index] = np.log(by_sample.min(axis=2).clip(min=1e-2)).mean(axis=0)
    further = nearest - nearest.diagonal()[:, None]
    return np.asarray((further + further.T)[: len(heard), len(samples) - len(known) :] / 2)


def squared_distances(some: Frames, others: Frames) -> Frames:
    squares: Frames = (
        np.vecdot(some, some)[:, None] - 2 * some @ others.T + np.vecdot(others, others)
    )
    return squares
