"""The pitch of the leading voice, whether or not instruments play with it."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Integers, Samples

LOWEST_PITCH = 70.0
STEPS_PER_OCTAVE = 48
NUM_PITCHES = 178
"""Which reaches 900 Hz."""
COMB_TOP = 4000.0
STEP_COST = 0.03
LEAP_COST = 1.2
"""The most that a change of pitch costs, in units of a strong frame's salience."""
STRETCH, MARGIN = 60, 12

LONG_HOP = 1920
LONG_WINDOW = np.hanning(4 * LONG_HOP + 1)[:-1].astype(np.float32)
TINY = np.float32(1e-12)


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
    """Each frame's pitch in hertz, and how far that pitch's harmonics stand out."""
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
    stretches are searched side by side, which keeps the loop short.
    """
    padded = np.pad(salience, ((MARGIN, MARGIN + -len(salience) % STRETCH), (0, 0)))
    stretches = sliding_window_view(padded, STRETCH + 2 * MARGIN, axis=0)[::STRETCH]
    totals = stretches.transpose(2, 0, 1).copy()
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
