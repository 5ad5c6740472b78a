"""What tells one singing voice from another: the envelope over its harmonics."""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Integers, Rows
from pysnid.frontend.base import SpectralFrontEnd
from pysnid.frontend.mfcc import dct_matrix
from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import FFT_SIZE, NATS_PER_DECIBEL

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
class Timbre(SpectralFrontEnd):
    """48 ms frames every 20 ms. The level of the audio changes only the column LEVEL."""

    def of_spectra(self, spectra: Frames) -> Frames:
        hertz, periodicity = pitch_of(spectra)
        power = np.square(spectra)
        energy = np.einsum("fb->f", power[:, _LOWEST_BIN:]) + SILENCE
        envelope = _log_envelope(power, energy, hertz)
        cepstra = envelope @ dct_matrix(len(GRID), NUM_CEPSTRA + 1)[:, 1:]
        aperiodicity = np.log(1.02 - periodicity)
        return np.column_stack([np.log2(hertz), np.log(energy), cepstra, aperiodicity])


def voiced_rows(timbre: Rows, rows: Integers) -> Integers:
    """Keep the rows that are loud and periodic, compared with the two minutes around them."""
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


def _log_envelope(power: Frames, energy: Floats, hertz: Floats) -> Floats:
    """The log share of the energy around each harmonic, joined by straight lines and read at GRID.

    A mel bank would resolve the harmonics of a sung note, and so describe the note, not the voice.
    """
    # All frames' harmonics in one list. Each frame's ends with one past the end of the spectrum.
    last, spacing = power.shape[1] - 1, hertz / _BIN_WIDTH
    counts = (last / spacing + 1.6).astype(np.intp)
    firsts, frames = np.cumsum(counts) - counts, np.repeat(np.arange(len(power)), counts)
    numbers = (np.arange(len(frames)) - firsts[frames]).astype(np.float32)
    edges = np.minimum(((numbers + 0.5) * spacing[frames]).astype(np.intp), last)
    widths = np.diff(edges, append=0).astype(np.float32)
    sums = np.add.reduceat(
        power.ravel(), (frames * (last + 1) + edges + 1).clip(max=power.size - 1)
    )
    levels = np.log(sums / (widths.clip(min=1) * energy[frames]) + _DYNAMIC_RANGE)
    # A harmonic past the end of the spectrum takes the level of the last one.
    slopes = np.where(np.roll(widths, -1) > 0, np.diff(levels, append=levels[:1]), 0)
    harmonics = np.maximum(GRID / hertz[:, None], 1)
    below = np.floor(harmonics)
    places = (firsts - 1).astype(np.int32)[:, None] + below.astype(np.int32)
    return np.asarray(levels.take(places) + (harmonics - below) * slopes.take(places))
