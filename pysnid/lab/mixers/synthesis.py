"""Additive synthesis from control tracks.

Generated instruments and restyled voices both use it, so a network cannot tell them by its traces.
"""

import numpy as np
from scipy import ndimage, signal

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.simulate.room import at_level

CONTROL_STEP = 80
"""Samples between the points of a control track."""
CONTROL_RATE = SAMPLE_RATE // CONTROL_STEP


def harmonic_tone(
    pitch: Floats, gains: Floats, roughness: float, rng: np.random.Generator
) -> Samples:
    """Sum harmonics that each flutter and drift on their own.

    Parameters
    ----------
    pitch
        In hertz, shape (n_points,).
    gains
        The amplitude of each harmonic, shape (n_harmonics, n_points).
    roughness
        The size of the flutter, against that of the steady tone.
    """
    cycles = np.cumsum(per_sample(pitch) / SAMPLE_RATE, dtype=float)
    phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
    tone, drift = np.zeros(len(phase), dtype=np.float32), rng.uniform(0.05, 0.5)
    for number, gain in enumerate(gains, start=1):
        if not (is_audible := number * pitch < 0.48 * SAMPLE_RATE).any():
            break
        gain = gain * is_audible * np.exp(drift * wander(len(pitch), 0.2, rng))
        for steady, wave in ((1, np.sin), (0, np.cos)):
            flutter = steady + roughness * wander(len(pitch), 0.004, rng)
            tone += per_sample(gain * flutter) * wave(number * phase)
    return tone


def coloured(
    samples: Floats, rng: np.random.Generator, resonances: int = 4, tilt: float = 0.0
) -> Samples:
    """Filter by a random body, at unit level. The tilt is in decibels an octave."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(1024, 1 / SAMPLE_RATE), 100) / 1000)
    decibels = tilt * octaves
    for _ in range(resonances):
        width = rng.uniform(0.5, 2.5) / resonances
        decibels += rng.uniform(-8, 12) * np.exp(-(((octaves - rng.uniform(-2, 2.7)) / width) ** 2))
    response = np.fft.fftshift(np.fft.irfft(10 ** (decibels / 20))) * np.hanning(1024)
    return at_level(signal.oaconvolve(samples, response, "same"), 1.0)


def wander(size: int, seconds: float, rng: np.random.Generator) -> Floats:
    """Make a control track of unit variance that takes about this long to change."""
    noise = rng.standard_normal(size)
    return at_level(ndimage.gaussian_filter1d(noise, seconds * CONTROL_RATE), 1.0)


def per_sample(track: Floats) -> Samples:
    """Interpolate a control track."""
    points = track.astype(np.float32)
    ramp = np.arange(CONTROL_STEP, dtype=np.float32) / CONTROL_STEP
    slopes = np.diff(points, append=points[-1])
    return np.asarray(points[:, None] + slopes[:, None] * ramp, dtype=np.float32).ravel()


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())
