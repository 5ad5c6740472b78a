"""Integrated loudness as in ITU-R BS.1770, and the gain that brings a track to a given loudness."""

from collections.abc import Iterable

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.formats.audio.decoder import Block

EVEN_LOUDNESS = -23.0
"""LUFS, as in EBU R 128. It leaves room for the peaks of unaccompanied singing."""
HIGHEST_PEAK = 10 ** (-1 / 20)

_HOP_SECONDS, _HOPS_PER_WINDOW = 0.1, 4
_OFFSET, _ABSOLUTE_GATE, _RELATIVE_GATE = -0.691, -70.0, -10.0
"""In decibels, from the standard."""


def gain_for(blocks: Iterable[Block], rate: int, loudness: float) -> float:
    """Compute the factor that gives audio this loudness, or as much as its peaks allow.

    Parameters
    ----------
    blocks
        Each of shape (n_samples, n_channels). Every channel has the same weight.
    rate
        The sample rate in Hz.
    loudness
        In LUFS.

    Returns
    -------
    float
        It is 1 for audio that is silent, or too short to measure.
    """
    powers, peak = _hop_powers(blocks, rate)
    if len(powers) < _HOPS_PER_WINDOW:
        return 1.0
    windows = np.convolve(powers, np.full(_HOPS_PER_WINDOW, 1 / _HOPS_PER_WINDOW), "valid")
    windows = windows[windows > 10 ** ((_ABSOLUTE_GATE - _OFFSET) / 10)]
    if len(windows) == 0:
        return 1.0
    windows = windows[windows > windows.mean() * 10 ** (_RELATIVE_GATE / 10)]
    measured = _OFFSET + 10 * np.log10(windows.mean())
    return float(min(10 ** ((loudness - measured) / 20), HIGHEST_PEAK / peak))


def _hop_powers(blocks: Iterable[Block], rate: int) -> tuple[Floats, float]:
    """Compute the K-weighted power of each tenth of a second, and find the highest sample."""
    sections, hop = _k_weighting(rate), round(_HOP_SECONDS * rate)
    powers, left_over, peak, state = [np.zeros(0)], np.zeros(0), 0.0, None
    for block in blocks:
        if len(block) == 0:
            continue
        if state is None:
            state = np.zeros((len(sections), 2, block.shape[1]))
        weighted, state = scipy.signal.sosfilt(sections, block, axis=0, zi=state)
        squares = np.concatenate([left_over, np.square(weighted).sum(axis=1)])
        whole = len(squares) // hop * hop
        powers.append(squares[:whole].reshape(-1, hop).mean(axis=1))
        left_over, peak = squares[whole:], max(peak, float(np.abs(block).max()))
    return np.concatenate(powers), peak


def _k_weighting(rate: int) -> Floats:
    """Design the shelf and the high-pass filter. At 48 kHz they are the standard's own."""

    def poles(hertz: float, quality: float) -> tuple[float, Floats]:
        k = float(np.tan(np.pi * hertz / rate))
        return k, np.array([1 + k / quality + k**2, 2 * (k**2 - 1), 1 - k / quality + k**2])

    quality, treble = 0.7071752, 10 ** (3.9998439 / 20)
    k, shelf = poles(1681.9745, quality)
    middle = treble**0.4996668 * k / quality
    zeros = np.array([treble + middle + k**2, 2 * (k**2 - treble), treble - middle + k**2])
    _, high_pass = poles(38.135471, 0.5003270)
    return np.array([[*zeros / shelf[0], *shelf / shelf[0]], [1, -2, 1, *high_pass / high_pass[0]]])
