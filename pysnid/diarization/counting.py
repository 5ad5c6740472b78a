"""Whether two clusters are two voices, or one voice singing different things.

The evidence is a distance between their mean timbres. It does not grow with their length, as a
likelihood ratio does, so one threshold serves a song and a whole night.
"""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.passages import SHIFT
from pysnid.frontend.timbre import APERIODICITY, NUM_CEPSTRA
from pysnid.gaussian import Statistics

SYLLABLE = round(0.6 / SHIFT)
NUM_DISCOUNTED = 4
"""Pitch, level, c1 and c2 follow the tune and the effort more than the singer."""
CLEAN = -3.2
"""The mean aperiodicity of one voice near a microphone."""
UNEXPECTED_SINGER = 11.0
EXPECTED_SINGER = 3.5
"""The distances that make a long cluster a singer of its own."""
GATHERING = 128.0
"""Scales the distance that a search adds; see `contrasts`."""

_FRAME_SHARE = 0.05
_ADDED_VARIANCE = 0.15
# A held note varies less than any singing does. Cepstrum k's variance falls as 1 / k².
_LEAST_VARIANCES = np.r_[0.005, 0.05, 20 / np.maximum(np.arange(1, NUM_CEPSTRA + 1), 5) ** 2, 0.01]
_NOISE_SLOPE = 0.35


@dataclass(frozen=True)
class SingerCount:
    """How many singers there may be."""

    minimum: int = 1
    maximum: int | None = None


def describe_voices(frames: Frames, labels: Integers) -> Statistics:
    """For each label from 0 up, its mean and how it varies from syllable to syllable."""
    return Statistics(np.stack([_voice(frames[labels == n]) for n in range(labels.max() + 1)]))


def _voice(frames: Frames) -> Floats:
    # A running mean that wraps round leaves the overall mean as it is.
    wrapped = frames[np.arange(len(frames) + SYLLABLE) % len(frames)]
    totals = np.cumsum(wrapped, axis=0, dtype=np.float64)
    syllables = Statistics.of((totals[SYLLABLE:] - totals[:-SYLLABLE]) / SYLLABLE)
    return (1 - _FRAME_SHARE) * syllables.moments + _FRAME_SHARE * Statistics.of(frames).moments


def distances(voices: Statistics) -> Floats:
    """The squared Mahalanobis distance between each two voices, under their own variation.

    What pitch and effort predict is left out, and the rest is scaled to a clean recording.
    """
    counts, means = voices.count, voices.mean
    # A cluster of a few vowels or notes is too narrow in some directions to be believed.
    scatters, diagonal = voices.covariance(), np.arange(voices.dimension)
    variances = np.maximum(scatters[:, diagonal, diagonal], _LEAST_VARIANCES)
    scatters[:, diagonal, diagonal] = (1 + _ADDED_VARIANCE) * variances
    scatters *= counts[:, None, None]
    found = np.zeros((len(voices), len(voices)))
    for one in range(1, len(voices)):
        within = (scatters[:one] + scatters[one]) / (counts[:one] + counts[one])[:, None, None]
        apart = np.linalg.solve(np.linalg.cholesky(within), (means[:one] - means[one])[..., None])
        # Each row of a Cholesky solution is what the rows before it do not predict.
        found[one, :one] = np.square(apart[:, NUM_DISCOUNTED:, 0]).sum(axis=1)
    # Noise and reverberation fill the envelope's valleys, and so draw all voices together.
    gains = np.exp(_NOISE_SLOPE / 2 * (means[:, APERIODICITY] - CLEAN))
    return np.asarray((found + found.T) * np.outer(gains, gains))


def shared_seconds(voices: Statistics) -> Floats:
    """ab / (a + b) for each two durations: the variance of a difference of means is 1 over it."""
    rates = 1 / (voices.count * SHIFT)
    return np.asarray(1 / np.add.outer(rates, rates))


def contrasts(voices: Statistics, num_named: int) -> Floats:
    """Each two clusters' distance, over what a search may find within one voice.

    A search gathers like sounds, which sets brief clusters far apart whoever sings them, and
    the more so the longer the passage that it picks them from.
    """
    # Where two people already take turns, a third is no surprise, unless a person who named the
    # others has passed it over.
    least = UNEXPECTED_SINGER if len(voices) == 2 or num_named > 1 else EXPECTED_SINGER
    gathered = GATHERING * np.sqrt(voices.count.sum() * SHIFT) / shared_seconds(voices) ** 2
    return np.asarray(distances(voices) / (least + gathered))
