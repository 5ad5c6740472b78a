"""Duets built from clips of each singer alone: in turn, in harmony or in unison.

The two never sang the same song. So where they sing together, one keeps their own words and voice
but is retuned to follow the other's melody, by pitch-synchronous overlap-add (PSOLA).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy

from pysnid.arrays import SAMPLE_RATE, Floats, Integers, Mask, Samples
from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import HOP, spectra_of
from pysnid.simulate.room import at_level, from_db
from pysnid.simulate.tape import LEVEL, Performer, faded, sounding
from pysnid.timeline import frame_mask

HARMONY_SEMITONES = (3, 4, 5, 7, 8, 9)
"""Thirds, the fourth, the fifth and sixths. A line keeps one of them throughout."""
DRIFT_CENTS, DRIFT_SECONDS = 20.0, 0.4
"""How far, and how slowly, the second voice strays from the interval."""
BALANCE_DB = 4.0
"""Either voice may be so much the louder."""
LEAST_PERIODICITY = 0.6


class DuetStyle(StrEnum):
    TURNS = "turns"
    HARMONY = "harmony"
    UNISON = "unison"
    """Or in octaves, if the two registers are far apart."""


@dataclass(frozen=True)
class DuetSettings:
    style: DuetStyle = DuetStyle.TURNS
    together: float = 0.5
    """In harmony or unison, about the share that both sing at once. At 1 there is no solo verse."""


IN_TURN = DuetSettings()


def sing_duet(
    performers: Mapping[str, Performer],
    seconds: float,
    settings: DuetSettings,
    rng: np.random.Generator,
) -> Iterator[tuple[tuple[str, ...], Samples]]:
    """Yield each line's singers and sound: first the verses in turn, then any sung together."""
    together = 0.0 if settings.style is DuetStyle.TURNS else settings.together
    elapsed = 0.0
    while elapsed < (1 - together) * seconds:
        for name, performer in performers.items():
            verse = performer.perform(rng.uniform(4, 10))
            elapsed += len(verse) / SAMPLE_RATE
            yield (name,), verse
    lead, partner = performers.values()
    elapsed = 0.0
    while elapsed < together * seconds:
        melody = lead.perform(rng.uniform(4, 10))
        both = melody + sing_along(melody, partner, settings.style, rng)
        elapsed += len(both) / SAMPLE_RATE
        yield tuple(performers), at_level(both, LEVEL)


def sing_along(
    melody: Samples, partner: Performer, style: DuetStyle, rng: np.random.Generator
) -> Samples:
    """Make a second voice that follows the melody and breathes with it, at about its level."""
    voice = partner.perform(len(melody) / SAMPLE_RATE)[: len(melody)]
    voice = np.pad(voice, (0, len(melody) - len(voice)))
    own_pitch, is_voiced = _pitch_in_octaves(voice)
    wanted, _ = _pitch_in_octaves(melody)
    if style is DuetStyle.HARMONY:
        wanted = wanted + rng.choice(HARMONY_SEMITONES) / 12
    # The partner takes the octave that is nearest to their own register.
    wanted = wanted + np.round(np.median(own_pitch) - np.median(wanted))
    drift = scipy.ndimage.gaussian_filter1d(
        rng.standard_normal(len(wanted)), DRIFT_SECONDS * SAMPLE_RATE / HOP / 2
    )
    wanted = wanted + DRIFT_CENTS / 1200 * drift / drift.std()
    retuned = _retuned(voice, own_pitch, np.where(is_voiced, wanted, own_pitch))

    is_singing = frame_mask(sounding(melody), len(melody), 1 / SAMPLE_RATE)
    gate = scipy.ndimage.uniform_filter1d(is_singing.astype(np.float32), HOP)
    level = LEVEL * from_db(rng.uniform(-BALANCE_DB, BALANCE_DB))
    return faded(at_level(retuned * gate, level))


def _pitch_in_octaves(samples: Samples) -> tuple[Floats, Mask]:
    """Each frame's pitch, drawn straight across the consonants, and whether it is voiced."""
    hertz, periodicity = pitch_of(spectra_of(samples))
    is_voiced = periodicity >= min(LEAST_PERIODICITY, periodicity.max())
    frames = np.arange(len(hertz))
    octaves = np.interp(frames, frames[is_voiced], np.log2(hertz[is_voiced]))
    return scipy.ndimage.median_filter(octaves, 5), is_voiced


def _retuned(voice: Samples, own_pitch: Floats, wanted_pitch: Floats) -> Samples:
    """Cut out each glottal pulse, and lay the pulses down at a new rate. The formants stay."""
    pulses = _pitch_marks(own_pitch, len(voice))
    margin = int(np.diff(pulses).max())
    padded = np.pad(voice, 2 * margin)
    result = np.zeros_like(padded)
    for mark in _pitch_marks(wanted_pitch, len(voice)):
        number = min(int(np.searchsorted(pulses, mark)), len(pulses) - 1)
        period = pulses[max(number, 1)] - pulses[max(number, 1) - 1]
        # The grain is centred on the peak of the waveform within that period.
        first = 2 * margin + pulses[number] - period // 2
        peak = first + int(padded[first : first + period].argmax())
        grain = padded[peak - period : peak + period] * np.hanning(2 * period)
        result[2 * margin + mark - period :][: 2 * period] += grain
    return result[2 * margin : -2 * margin]


def _pitch_marks(octaves: Floats, num_samples: int) -> Integers:
    """The samples at which a voice with this pitch in each frame begins a new period."""
    hertz = 2 ** np.interp(np.arange(num_samples) / HOP - 0.5, np.arange(len(octaves)), octaves)
    return np.flatnonzero(np.diff(np.floor(np.cumsum(hertz / SAMPLE_RATE))))
