"""The spectral envelope of the leading voice, read off at its harmonics.

A filter bank fine enough to tell people apart also resolves the harmonics of a sung note, and so
describes the note. Sampling the spectrum at the harmonics leaves the note out, and with it most
of an accompaniment.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Integers, Samples
from pysnid.frontend.base import FrontEnd
from pysnid.frontend.spectra import count_frames, magnitudes, totals_below, windows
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
"""The level of what sounds throughout the surrounding two seconds."""
LEAD = slice(4, 4 + NUM_POINTS)
"""The envelope of the harmonics' peaks, with the accompaniment turned down."""
WHOLE = slice(LEAD.stop, LEAD.stop + NUM_POINTS)
"""The envelope of all the power, breath included. It is the better one for a voice alone."""

SILENCE = -100.0
"""The LEVEL of digital silence."""
HIGHEST_HARMONIC = 7900.0
STRIDE = 6
"""Running quantiles look at one frame in so many, and are updated half as often."""
REMIX_PIECE = 5 * SAMPLE_RATE

# For following the melody.
LOWEST_PITCH = 70.0
STEPS_PER_OCTAVE = 48
NUM_PITCHES = 178
"""So many steps reach 900 Hz."""
COMB_TOP = 4000.0
STEP_COST = 0.03
LEAP_COST = 1.2
"""The most that a change of pitch costs, in units of a strong frame's salience."""
SEGMENT, MARGIN = 60, 12
"""The frames that `_smoothest_path` searches at a time, and their overlap on each side."""

# For suppressing steady tones.
LONG_HOP = 1920
LONG_WINDOW = np.hanning(4 * LONG_HOP + 1)[:-1].astype(np.float32)
TINY = np.float32(1e-12)


@dataclass(frozen=True)
class Harmonics(FrontEnd):
    """A row every 20 ms, with the columns above."""

    hop = 320
    context = 84

    def analyse(self, samples: Samples) -> Frames:
        rows = np.zeros((count_frames(len(samples), self.hop), WHOLE.stop), dtype=np.float32)
        if len(rows) == 0:
            return rows
        level = rms(samples)
        samples = at_level(samples, 1.0)
        power = _magnitudes(samples, 512) ** 2
        comb, rows[:, SALIENCE], rows[:, LEAD] = _lead(samples)
        rows[:, LEVEL] = np.log(power.sum(axis=1) + TINY)
        rows[:, BACKGROUND] = np.log(_running_quantile(power[:, :128], 0.1).sum(axis=1) + TINY)
        rows[:, WHOLE] = comb.envelope(power, comb.spacings / 2)
        rows += 2 * np.log(level or 1.0)
        rows[~power.any(axis=1), LEVEL] = SILENCE
        rows[:, PITCH] = comb.pitch
        return rows


@dataclass(frozen=True)
class Remixed(FrontEnd):
    """PITCH and LEAD after adding generated backing, to teach a model what backing does."""

    hop = Harmonics.hop
    context = Harmonics.context

    draw: int = 0
    """Which of a recording's remixes this is."""
    seed: int = 0

    def seeded(self, seed: int) -> Self:
        return replace(self, seed=seed)

    def analyse(self, samples: Samples) -> Frames:
        rows = np.zeros((count_frames(len(samples), self.hop), LEAD.stop), dtype=np.float32)
        if len(rows) == 0:
            return rows
        rng = np.random.default_rng([self.seed, self.draw])
        mix = at_level(samples, 1.0)
        for piece in np.array_split(mix, max(1, round(len(mix) / REMIX_PIECE))):
            piece += at_level(generate_backing(len(piece), rng), from_db(rng.uniform(-10, 2)))
        comb, _, rows[:, LEAD] = _lead(mix)
        rows[:, PITCH] = comb.pitch
        return rows


class _Comb:
    """The harmonics of all frames in one list, and where the points of GRID lie in that list."""

    def __init__(self, pitch: Floats) -> None:
        counts = (HIGHEST_HARMONIC / pitch).astype(np.intp)
        firsts = np.cumsum(counts) - counts
        self.pitch = pitch
        self.frames = np.repeat(np.arange(len(pitch)), counts)
        self.spacings = pitch[self.frames]
        self.centres = self.spacings * (1 + np.arange(len(self.frames)) - firsts[self.frames])
        numbers = np.clip(GRID / pitch[:, None], 1, counts[:, None] - 1e-3)
        self.places = firsts[:, None] + numbers - 1

    def envelope(self, power: Frames, half_widths: Floats) -> Floats:
        """The log of the mean power around each harmonic, interpolated onto GRID."""
        num_bins = power.shape[1]
        edges = np.stack([self.centres - half_widths, self.centres + half_widths])
        bins = np.minimum(edges * (2 * (num_bins - 1) / SAMPLE_RATE) + 0.5, num_bins - 0.01)
        low, high = _interpolate(totals_below(power), bins, self.frames)
        density = np.maximum((high - low) / half_widths, TINY, dtype=np.float32)
        return _interpolate(np.log(density)[:, None], self.places, 0)


def _lead(samples: Samples) -> tuple[_Comb, Floats, Floats]:
    """The leading voice's harmonics, its SALIENCE and its LEAD envelope."""
    spectra = _magnitudes(without_steady_tones(samples), 1024)
    pitch, salience = follow_melody(spectra)
    comb = _Comb(pitch)
    # A melody moves on, so each bin's median is what remains of the accompaniment.
    power = np.maximum(spectra - _running_quantile(spectra, 0.5), 0.15 * spectra) ** 2
    half_widths = np.minimum(comb.spacings / 4, 14 + 0.005 * comb.centres)
    return comb, np.log(salience**2 + TINY), comb.envelope(power, half_widths)


def _magnitudes(samples: Samples, length: int) -> Frames:
    return magnitudes(windows(samples, length, Harmonics.hop), length)


def _interpolate(values: Floats, rows: Floats, columns: Integers | int) -> Floats:
    """The values at fractional rows."""
    whole, width = np.floor(rows), values.shape[1]
    indices = whole.astype(np.intp) * width + columns
    left = values.take(indices)
    return np.asarray(left + (rows - whole) * (values.take(indices + width) - left))


def _running_quantile(spectra: Frames, quantile: float) -> Frames:
    """Each bin's quantile over the two seconds around each frame."""
    sparse = np.pad(spectra[::STRIDE], ((8, 8), (0, 0)), mode="reflect")
    ordered = sliding_window_view(sparse, 17, axis=0)[::2].copy()
    ordered.sort()
    nearest = np.minimum((np.arange(len(spectra)) + STRIDE) // (2 * STRIDE), len(ordered) - 1)
    return np.ascontiguousarray(ordered[:, :, int(16 * quantile)])[nearest]


def without_steady_tones(samples: Samples) -> Samples:
    """Turn down whatever holds its pitch more exactly than a voice can.

    Over half a second an instrument's partial is a line a few hertz wide, and a voice's is
    smeared (as in Tachibana et al., 2014). So each bin is cut to the level of its neighbours.
    """
    length = len(LONG_WINDOW)
    frames = sliding_window_view(np.pad(samples, length), length)[::LONG_HOP]
    spectra = np.fft.rfft(frames * LONG_WINDOW, norm="ortho")
    levels = np.log(np.abs(spectra) + TINY)
    around = np.pad(levels, ((0, 0), (4, 4)), mode="edge")
    for gap in (1, 3):  # Three sums of three bins span 19 Hz.
        around = around[:, : -2 * gap] + around[:, gap:-gap] + around[:, 2 * gap :]
    spectra *= np.exp(np.minimum(around / 9 - levels, 0))
    quarters = (np.fft.irfft(spectra, norm="ortho") * LONG_WINDOW).reshape(-1, 4, LONG_HOP)
    total = np.zeros((len(quarters) + 3, LONG_HOP), dtype=np.float32)
    for quarter in range(4):
        total[quarter : quarter + len(quarters)] += quarters[:, quarter]
    # Four overlapping Hann windows, each applied twice, add up to 1.5.
    return total.ravel()[length : length + len(samples)] / np.float32(1.5)


def follow_melody(magnitudes: Frames) -> tuple[Floats, Floats]:
    """Track the leading voice: each frame's pitch in hertz, and the salience of its harmonics."""
    comb = _comb(magnitudes.shape[1])
    salience = magnitudes[:, : len(comb)] @ comb
    strong = np.percentile(salience.max(axis=1), 90)
    steps = np.clip(_smoothest_path(salience / max(strong, TINY)), 1, NUM_PITCHES - 2)
    below, at, above = (salience[np.arange(len(steps)), steps + side] for side in (-1, 0, 1))
    vertex = np.clip(0.5 * (below - above) / np.minimum(below - 2 * at + above, -TINY), -1, 1)
    pitch = LOWEST_PITCH * 2 ** ((steps + vertex) / STEPS_PER_OCTAVE)
    return pitch.astype(np.float32), np.maximum(at, 0)


@cache
def _comb(num_bins: int) -> Frames:
    """Bins by pitches: a tooth at each harmonic and, against octave errors, a notch between."""
    hertz = np.linspace(0, SAMPLE_RATE / 2, num_bins, dtype=np.float32)
    hertz = hertz[hertz <= COMB_TOP, None]
    pitches = LOWEST_PITCH * 2 ** (np.arange(NUM_PITCHES, dtype=np.float32) / STEPS_PER_OCTAVE)
    comb = np.zeros((len(hertz), NUM_PITCHES), dtype=np.float32)
    for harmonic in range(1, 21):
        weight = (harmonic * pitches < COMB_TOP) * np.float32(harmonic**-0.65)
        for centre, sign in ((harmonic * pitches, 1), ((harmonic - 0.5) * pitches, -0.8)):
            distance = (hertz - centre) / np.maximum(8, 0.005 * centre)
            comb += sign * weight * np.exp(-0.5 * np.minimum(distance**2, 30))
    return np.asarray(comb * hertz**2 / (hertz**2 + 80**2))


def _smoothest_path(salience: Frames) -> Integers:
    """Viterbi. The cost of a move is linear in its size, so running maxima find the best one.

    A leap is cheap enough that the path forgets its past within MARGIN frames. So overlapping
    segments are searched side by side, which keeps the loop short.
    """
    padded = np.pad(salience, ((MARGIN, MARGIN + -len(salience) % SEGMENT), (0, 0)))
    segments = sliding_window_view(padded, SEGMENT + 2 * MARGIN, axis=0)[::SEGMENT]
    totals = segments.transpose(2, 0, 1).copy()
    ramp = STEP_COST * np.arange(NUM_PITCHES, dtype=np.float32)
    for before, now in pairwise(totals):
        rising = np.maximum.accumulate(before + ramp, axis=1) - ramp
        best = np.maximum.accumulate((rising - ramp)[:, ::-1], axis=1)[:, ::-1] + ramp
        now += np.maximum(best - before.max(axis=1, keepdims=True), -LEAP_COST)
    costs = np.minimum(np.abs(ramp[:, None] - ramp), LEAP_COST)
    path = [totals[-1].argmax(axis=1)]
    for before in totals[-2::-1]:
        path.append((before - costs[path[-1]]).argmax(axis=1))
    return np.array(path[::-1])[MARGIN:-MARGIN].T.ravel()[: len(salience)]
