"""The pitch of each frame, and how periodic the frame is at that pitch.

Candidates are scored as in SWIPE' (Camacho and Harris, 2008), with one window for them all, so
that the whole search is one matrix product. Frames are independent of each other.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Frames
from pysnid.frontend.spectra import FFT_SIZE, WINDOW

FREQUENCIES = np.arange(256, dtype=np.float32) * (SAMPLE_RATE / FFT_SIZE)
"""The bins that are kept, in hertz. They end at 4 kHz, so narrow-band audio reads the same."""

LOWEST = 62.5
STEPS_PER_OCTAVE = 48
CANDIDATES = LOWEST * 2 ** (np.arange(4 * STEPS_PER_OCTAVE + 1) / STEPS_PER_OCTAVE)

_TINY = np.finfo(np.float32).tiny
_TAPER = np.hanning(WINDOW).astype(np.float32)
_TAPER_CORRELATION = np.correlate(_TAPER, _TAPER, "full")[WINDOW - 1 :] / (_TAPER @ _TAPER)


class Pitch(NamedTuple):
    hertz: Floats
    """From 62.5 to 1000 in every frame, and meaningless where the periodicity is low."""
    periodicity: Floats
    """The autocorrelation at one period, from 0 to 1. A voiced frame has more than about 0.5."""


def pitch_of(spectra: Frames) -> Pitch:
    """The pitch of spectra from `spectra_of`."""
    spectra = spectra[:, : len(FREQUENCIES)]
    # The root keeps one loud harmonic under a formant from outvoting the rest.
    hertz = best_candidate(np.sqrt(spectra) @ _combs())
    return Pitch(hertz, _periodicity(spectra, hertz))


def best_candidate(scores: Floats) -> Floats:
    """The pitch at which each frame's scores for the CANDIDATES peak, refined by a parabola."""
    best = np.clip(scores.argmax(axis=1), 1, len(CANDIDATES) - 2)
    left, top, right = (scores[np.arange(len(best)), best + side] for side in (-1, 0, 1))
    curvature = np.maximum(2 * top - left - right, np.abs(right - left) / 2 + _TINY)
    step = best + (right - left) / (2 * curvature)
    hertz: Floats = (LOWEST * 2 ** (step / STEPS_PER_OCTAVE)).astype(np.float32)
    return hertz


@cache
def _combs() -> Floats:
    """Bins by candidates: a cosine lobe on each harmonic, and a negative one on either side."""
    harmonic = FREQUENCIES[:, None] / CANDIDATES
    # Only the first and the prime harmonics count, or a pitch's subharmonics would score as well.
    nearest = np.rint(harmonic)
    wanted = [1, 2, 3, 5, 7, 11, 13, 17, 19, 23]
    on_lobe = np.isin(nearest, wanted) & (np.abs(harmonic - nearest) < 0.25)
    flanks = np.isin([np.floor(harmonic), np.ceil(harmonic)], wanted).mean(axis=0)
    wave = np.cos(2 * np.pi * harmonic)
    combs = np.where(on_lobe, wave, np.minimum(wave, 0) * flanks)
    combs /= np.sqrt(np.maximum(FREQUENCIES, LOWEST))[:, None]
    # The weights of an ear, which spreads the higher bins over fewer bands.
    density = 1 / (FREQUENCIES[:, None] + 229)
    norms = np.sqrt((np.maximum(combs, 0) ** 2 * density).sum(axis=0))
    weighted: Floats = (combs * density / norms).astype(np.float32)
    return weighted


def _periodicity(spectra: Frames, hertz: Floats) -> Floats:
    """The autocorrelation at one period, over the window's own (Boersma, 1993, Eq. 9)."""
    # Rumble under the lowest pitch correlates at every short lag.
    audible = slice(np.searchsorted(FREQUENCIES, LOWEST), None)
    power = np.square(spectra[:, audible])
    waves = np.cos((2 * np.pi / hertz)[:, None] * FREQUENCIES[audible])
    correlation = np.einsum("fb,fb->f", power, waves) / (power.sum(axis=1) + _TINY)
    ceiling = np.interp(SAMPLE_RATE / hertz, np.arange(WINDOW), _TAPER_CORRELATION)
    periodicity: Floats = np.clip(correlation / ceiling, 0, 1).astype(np.float32)
    return periodicity
