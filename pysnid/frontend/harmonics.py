"""The spectral envelope of the leading voice, read off at its harmonics.

A filter bank fine enough to tell people apart also resolves the harmonics of a sung note, and so
describes the note. Sampling the spectrum at the harmonics leaves the note out, and with it most
of an accompaniment.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Samples
from pysnid.frontend.base import FrontEnd, count_frames, windows
from pysnid.frontend.melody import TINY, follow_melody, without_steady_tones
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import at_level, from_db, rms

NUM_POINTS = 64
GRID = 1500 * np.expm1(np.linspace(np.log1p(60 / 1500), np.log1p(7700 / 1500), NUM_POINTS))
"""The frequency of each point of an envelope: like the mel scale, with more room for the treble."""

# The columns. All but the pitch are natural logarithms of power.
PITCH = 0
"""In hertz. Every frame has one, so it means something only where SALIENCE is high."""
SALIENCE = 1
"""How far the harmonics stand out."""
LEVEL = 2
BACKGROUND = 3
"""The level of what sounds throughout the surrounding second."""
LEAD = slice(4, 4 + NUM_POINTS)
"""The envelope of the harmonics' peaks, with the accompaniment turned down."""
WHOLE = slice(LEAD.stop, LEAD.stop + NUM_POINTS)
"""The envelope of all the power, breath included. It is the better one for a voice alone."""

SILENCE = -100.0
"""The LEVEL of digital silence."""
FFT_LENGTH = 1024
BIN_HERTZ = SAMPLE_RATE / FFT_LENGTH
HIGHEST_HARMONIC = 7900.0


@dataclass(frozen=True)
class Harmonics(FrontEnd):
    """A row every 20 ms, with the columns above."""

    hop = 320
    context = 60

    def analyse(self, samples: Samples) -> Frames:
        rows = np.zeros((count_frames(len(samples), self.hop), WHOLE.stop), dtype=np.float32)
        if len(rows) == 0:
            return rows
        level = rms(samples)
        samples = at_level(samples, 1.0)
        plain = self._magnitudes(samples, FFT_LENGTH)
        unsteady = self._magnitudes(without_steady_tones(samples), FFT_LENGTH)
        brief = self._magnitudes(samples, FFT_LENGTH // 2) ** 2
        pitch, salience = follow_melody(unsteady)
        quiet, typical = _running_quantiles(plain)
        lead = unsteady * np.maximum(plain - typical, 0.1 * plain)

        harmonics = _Comb(pitch)
        peak_width = np.minimum(pitch[:, None] / 4, 20 + 0.008 * harmonics.centres)
        rows[:, SALIENCE] = np.log(salience**2 + TINY)
        rows[:, LEVEL] = np.log(2 * brief.sum(axis=1) + TINY)
        rows[:, BACKGROUND] = np.log(np.vecdot(quiet, quiet) + TINY)
        rows[:, LEAD] = harmonics.envelope(lead, peak_width)
        rows[:, WHOLE] = harmonics.envelope(brief, pitch[:, None] / 2)
        rows += 2 * np.log(level or 1.0)
        rows[~brief.any(axis=1), LEVEL] = SILENCE
        rows[:, PITCH] = pitch
        return rows

    def _magnitudes(self, samples: Samples, length: int) -> Frames:
        frames = windows(samples, length, self.hop) * np.hanning(length).astype(np.float32)
        return np.abs(np.fft.rfft(frames, FFT_LENGTH, norm="ortho"))


@dataclass(frozen=True)
class Remixed(FrontEnd):
    """`Harmonics` of the recording with generated backing, to teach a model what that does."""

    hop = Harmonics.hop
    context = Harmonics.context

    draw: int = 0
    """Which of a recording's remixes this is."""
    seed: int = field(default=0, repr=False)

    def seeded(self, seed: int) -> Self:
        return replace(self, seed=seed)

    def analyse(self, samples: Samples) -> Frames:
        rng = np.random.default_rng([self.seed, self.draw])
        level = rms(samples)
        pieces = np.array_split(samples, 1 + len(samples) // (6 * SAMPLE_RATE))
        backing = [
            at_level(generate_backing(len(piece), rng), level * from_db(rng.uniform(-9, 2)))
            for piece in pieces
        ]
        return Harmonics().analyse(samples + np.concatenate(backing))[:, : LEAD.stop]


class _Comb:
    """Each frame's harmonics, and where the points of GRID lie among them."""

    def __init__(self, pitch: Floats) -> None:
        counts = np.floor(HIGHEST_HARMONIC / pitch[:, None])
        self.centres = pitch[:, None] * np.arange(1, counts.max() + 1, dtype=np.float32)
        self.places = np.clip(GRID.astype(np.float32) / pitch[:, None], 1, counts - 1e-3) - 1

    def envelope(self, power: Frames, half_widths: Floats) -> Floats:
        """The log of the mean power around each harmonic, interpolated onto GRID."""
        cumulative = np.zeros((len(power), power.shape[1] + 1))
        np.cumsum(power, axis=1, out=cumulative[:, 1:])
        low, high = (
            _interpolate(cumulative, np.minimum(edge / BIN_HERTZ + 0.5, power.shape[1] - 0.01))
            for edge in (self.centres - half_widths, self.centres + half_widths)
        )
        density = ((high - low) / half_widths).astype(np.float32)
        return _interpolate(np.log(np.maximum(density, TINY)), self.places)


def _interpolate(rows: Floats, places: Floats) -> Floats:
    """Each row's values at its own fractional indices."""
    whole = np.floor(places)
    indices = whole.astype(np.intp) + rows.shape[1] * np.arange(len(rows))[:, None]
    left = rows.take(indices)
    return np.asarray(left + (places - whole) * (rows.take(indices + 1) - left))


def _running_quantiles(magnitudes: Frames) -> tuple[Frames, Frames]:
    """Each bin's tenth percentile and median over a second, from every fourth frame."""
    sparse = np.pad(magnitudes[::4], ((6, 6), (0, 0)), mode="reflect")
    ordered = np.sort(sliding_window_view(sparse, 13, axis=0), axis=-1)
    nearest = np.minimum((np.arange(len(magnitudes)) + 2) // 4, len(ordered) - 1)
    return ordered[..., 1][nearest], ordered[..., 6][nearest]
