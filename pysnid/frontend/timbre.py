"""What tells one singing voice from another: the envelope over its harmonics."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Integers, Rows, Samples
from pysnid.frontend.base import FrontEnd
from pysnid.frontend.mfcc import dct_matrix
from pysnid.frontend.pitch import FFT_SIZE, centred_spectra, pitch_of
from pysnid.frontend.spectra import totals_below
from pysnid.frontend.vad import NATS_PER_DECIBEL

NUM_CEPSTRA = 40
PITCH, LEVEL = 0, 1
"""Columns: the pitch in octaves, and the log energy. Then come c1 onward of the envelope."""
APERIODICITY = LEVEL + NUM_CEPSTRA + 1
"""The last column: log(1.02 - periodicity), which spreads out the nearly periodic frames."""
SILENCE = 1e-30
"""The energy of digital silence."""

_BIN_WIDTH = SAMPLE_RATE / FFT_SIZE
_LOWEST_BIN = 4
# Closer to linear than mel: the upper formants say more about the singer than about the vowel.
GRID = (np.geomspace(1560, 9100, 64) - 1500).astype(np.float32)
_DYNAMIC_RANGE = 1e-10
_VOICED = np.log(1.02 - 0.6)
_LOUDNESS_RANGE = 30 * NATS_PER_DECIBEL
_PART = 6500
_LEVEL_AND_APERIODICITY = slice(LEVEL, None, APERIODICITY - LEVEL)


@dataclass(frozen=True)
class Timbre(FrontEnd):
    """48 ms frames every 20 ms. The level of the audio changes only the column LEVEL."""

    hop: ClassVar[int] = 320

    def analyse(self, samples: Samples) -> Frames:
        spectra = centred_spectra(samples, self.hop)
        hertz, periodicity = pitch_of(spectra)
        power = np.square(spectra, out=spectra)
        energy = np.einsum("fb->f", power[:, _LOWEST_BIN:]) + SILENCE
        power /= energy[:, None]
        cepstra = _log_envelope(power, hertz) @ dct_matrix(len(GRID), NUM_CEPSTRA + 1)[:, 1:]
        aperiodicity = np.log(1.02 - periodicity)
        return np.column_stack([np.log2(hertz), np.log(energy), cepstra, aperiodicity])


def voiced_rows(timbre: Rows, rows: Integers) -> Integers:
    """Those of the rows that are loud and periodic for their two minutes of the recording."""
    levels, aperiodicities = timbre[rows, _LEVEL_AND_APERIODICITY].T
    if len(sounding := np.flatnonzero(levels > np.log(SILENCE) + 1)) == 0:
        return rows[:0]
    voiced = []
    for part in np.array_split(sounding, -(-len(sounding) // _PART)):
        loud = part[levels[part] >= np.percentile(levels[part], 95) - _LOUDNESS_RANGE]
        aperiodicity = aperiodicities[loud]
        # A crowd or a noisy tape is never very periodic, and must still be heard.
        voiced.append(loud[aperiodicity <= max(_VOICED, np.percentile(aperiodicity, 75))])
    return rows.take(np.concatenate(voiced))


def _log_envelope(power: Frames, hertz: Floats) -> Floats:
    """The log power around each harmonic, joined by straight lines and read at GRID.

    A mel bank would resolve the harmonics of a sung note, and so describe the note, not the voice.
    """
    harmonic = np.maximum(GRID / hertz[:, None], 1)
    below = np.floor(harmonic)
    offsets = np.array([-0.5, 0.5, 1.5], dtype=np.float32)[:, None, None]
    edges = (below + offsets) * (hertz[:, None] / _BIN_WIDTH)
    bins = np.minimum(edges.astype(np.int32), power.shape[1] - 1)
    totals = totals_below(power)[1:].take(bins * len(power) + np.arange(len(power))[:, None])
    widths = np.diff(bins, axis=0).astype(np.float32)
    means = np.diff(totals, axis=0).astype(np.float32) / np.maximum(widths, 1)
    lower, upper = np.log(means + _DYNAMIC_RANGE)
    # A harmonic past the end of the spectrum takes the level of the last one.
    return np.asarray(lower + (widths[1] > 0) * (harmonic - below) * (upper - lower))
