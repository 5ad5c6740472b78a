"""Make an amateur's phrase sound trained: higher, brighter, slower, with vibrato and ornament.

The corpora that may train have hardly a trained voice, and without one the sound network takes any
long note with a wide vibrato for a flute or a fiddle. So a real phrase is taken apart into pitch
and spectral envelope, and sung again. It keeps its vowels and consonants, which no instrument has.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.frontend.bands import BINS
from pysnid.frontend.pitch import pitch_of
from pysnid.frontend.spectra import FFT_SIZE, spectra_of, totals_below
from pysnid.lab.mixers.instruments import fiddle
from pysnid.lab.mixers.synthesis import (
    CONTROL_RATE,
    CONTROL_STEP,
    harmonic_tone,
    log_uniform,
    wander,
)
from pysnid.simulate.room import at_level, from_db

_HOP = 2 * CONTROL_STEP
_MOST_HARMONICS = 40
_OCTAVES = np.log2(np.maximum(BINS, 50) / 1000)


class Phrase(NamedTuple):
    """A source-filter description of some singing, with a row for each point in time.

    Attributes
    ----------
    semitones
        The pitch above 1 Hz. It runs on through whatever is not voiced.
    voicing
        From 0 for a consonant or a pause to 1 for a vowel.
    envelope
        Magnitudes without the harmonics' ripple, shape (n_points, n_bins).
    """

    semitones: Floats
    voicing: Floats
    envelope: Floats


def restyle(samples: Samples, seconds: float, rng: np.random.Generator) -> tuple[Samples, Samples]:
    """Sing the start of a phrase again. Returns the voice, and a fiddle that doubles its tune.

    Both last `seconds` or less, and are empty if the samples hold too little of a voice.
    """
    phrase = _analyse(samples[: round(seconds * SAMPLE_RATE)])
    if phrase is None:
        return samples[:0], samples[:0]
    phrase = _with_long_vowels(phrase, round(seconds * CONTROL_RATE), rng)
    # From a baritone to the high female roles of opera, but never a woman's vowels on a bass.
    shift = 12 * np.log2(log_uniform(170, 760, rng)) - np.median(phrase.semitones)
    tune = phrase.semitones + np.clip(shift, -2, 17)
    pitch = 2 ** ((tune + _ornament(len(tune), rng) + _vibrato(len(tune), rng)) / 12)
    voice = _sing(pitch, phrase.voicing, _projected(phrase.envelope, rng), rng)
    return at_level(voice, 1.0), at_level(_doubling(tune, phrase, rng), 1.0)


def _analyse(samples: Samples) -> Phrase | None:
    spectra = spectra_of(samples, _HOP)
    hertz, periodicity = pitch_of(spectra)
    power = np.square(spectra).sum(axis=1)
    is_voiced = (periodicity > 0.6) & (power > 1e-3 * power.max(initial=0))
    is_voiced = ndimage.binary_opening(is_voiced, np.ones(5))
    if is_voiced.mean() < 0.4 or is_voiced.sum() < 80:
        return None
    frames = np.arange(len(spectra))
    semitones = ndimage.median_filter(12 * np.log2(hertz[is_voiced]), 9)
    semitones = np.interp(frames, frames[is_voiced], semitones)

    # The mean power over one spacing of the harmonics has no ripple, as in Morise's CheapTrick.
    totals, bins = totals_below(np.square(spectra)).T, np.arange(len(BINS))
    reach = np.ceil(2 ** (semitones / 12) / BINS[1] / 2).astype(int)[:, None]
    high = np.take_along_axis(totals, np.minimum(bins + reach, len(BINS)), axis=1)
    low = np.take_along_axis(totals, np.maximum(bins - reach, 0), axis=1)
    envelope = np.sqrt(np.maximum(high - low, 0) / (2 * reach))
    return Phrase(semitones, is_voiced.astype(float), ndimage.uniform_filter1d(envelope, 5, axis=1))


def _with_long_vowels(phrase: Phrase, size: int, rng: np.random.Generator) -> Phrase:
    """Resample a phrase at the control rate. Vowels take longer, and consonants do not."""
    frames = np.arange(len(phrase.voicing))
    stretch = log_uniform(1, 5, rng) * np.exp(0.6 * wander(len(frames), 0.05, rng))
    durations = _HOP / CONTROL_STEP * np.where(phrase.voicing > 0, np.maximum(stretch, 1), 1)
    ends = np.cumsum(durations)
    places = np.interp(np.arange(min(size, int(ends[-1]))), ends, frames)
    before = np.minimum(places.astype(int), len(frames) - 2)
    share = (places - before)[:, None]
    envelope = (1 - share) * phrase.envelope[before] + share * phrase.envelope[before + 1]
    semitones = ndimage.gaussian_filter1d(np.interp(places, frames, phrase.semitones), 3)
    voicing = ndimage.gaussian_filter1d(np.interp(places, frames, phrase.voicing), 2)
    return Phrase(semitones, voicing, envelope)


def _vibrato(size: int, rng: np.random.Generator) -> Floats:
    """In semitones. It may be steady or slow and free, and some long notes are held straight."""
    freedom = rng.random() ** 2
    hertz = rng.uniform(5, 7) * (1 - 0.55 * freedom * rng.random())
    cycles = np.cumsum(hertz * (1 + (0.04 + 0.2 * freedom) * wander(size, 0.2, rng))) / CONTROL_RATE
    widest = rng.uniform(0.25, 1.3) if rng.random() < 0.8 else 0.1
    depth = widest * np.clip(1 + (0.2 + freedom) * wander(size, 0.3, rng), 0, 2)
    unsteadiness = 0.12 * wander(size, 0.1, rng) + 0.04 * wander(size, 0.01, rng)
    return np.asarray(depth * np.sin(2 * np.pi * cycles) + unsteadiness)


def _ornament(size: int, rng: np.random.Generator) -> Floats:
    """In semitones: turns, scoops and falls, each of which glides there and back."""
    times, semitones = np.arange(size) / CONTROL_RATE, np.zeros(size)
    for _ in range(rng.poisson(rng.choice([0, 0.7, 2]) * times[-1])):
        distance = (times - rng.uniform(0, times[-1])) / log_uniform(0.04, 0.25, rng)
        semitones += rng.choice([-4, -3, -2, 2, 2, 3]) * np.exp(-(distance**2))
    return semitones


def _projected(envelope: Floats, rng: np.random.Generator) -> Floats:
    """Shorten the vocal tract, brighten the source, add a singer's formant and weaken the bass."""
    source_bins = np.arange(len(BINS)) / 2 ** rng.uniform(-0.08, 0.35)
    envelope = envelope[:, np.minimum(np.rint(source_bins).astype(int), len(BINS) - 1)]
    decibels = rng.uniform(-1, 6) * np.minimum(_OCTAVES, 1.7)
    ring = (_OCTAVES - np.log2(rng.uniform(2.3, 3.8))) / rng.uniform(0.15, 0.4)
    decibels += rng.uniform(0, 14) * np.exp(-(ring**2))
    decibels += rng.choice([0, 0, 8, 16]) * np.clip(_OCTAVES, -1, 0)
    return np.asarray(envelope * 10 ** (decibels / 20))


def _sing(pitch: Floats, voicing: Floats, envelope: Floats, rng: np.random.Generator) -> Samples:
    """Each harmonic reads its gain off the envelope, so a vibrato sweeps it over the formants."""
    harmonics = np.arange(1, _MOST_HARMONICS + 1)[:, None] * pitch
    bins = np.minimum(np.rint(harmonics / BINS[1]).astype(int), len(BINS) - 1)
    gains = ndimage.gaussian_filter1d(envelope[np.arange(len(pitch)), bins], 1, axis=1)
    tone = harmonic_tone(pitch, gains * voicing, rng.uniform(0.02, 0.2), rng)

    transform = signal.ShortTimeFFT(np.hanning(4 * CONTROL_STEP), CONTROL_STEP, 1, mfft=FFT_SIZE)
    noise = transform.stft(rng.standard_normal(len(tone)))
    points = np.clip(np.arange(noise.shape[1]) + transform.p_min, 0, len(pitch) - 1)
    breath = 1 - voicing * (1 - from_db(rng.uniform(-36, -16)))
    # At this scale, noise is as loud as harmonics 400 Hz apart that have the same envelope.
    shaped = noise * (envelope * breath[:, None])[points].T * np.sqrt(SAMPLE_RATE / 1600)
    return np.asarray(tone + transform.istft(shaped, k1=len(tone)), dtype=np.float32)


def _doubling(tune: Floats, phrase: Phrase, rng: np.random.Generator) -> Samples:
    """The fiddle plays the tune in steps, a little out of time, and only while the voice sounds."""
    note = round(log_uniform(0.12, 0.5, rng) * CONTROL_RATE)
    steps = np.rint(tune[note // 2 :: note]).repeat(note)
    steps = np.pad(steps, (0, len(tune)), mode="edge")[: len(tune)]
    steps += rng.choice([0, 0, 0, 2, -3], len(tune)).repeat(note)[: len(tune)]
    steps = ndimage.gaussian_filter1d(np.roll(steps, rng.integers(-20, 30)), rng.uniform(1, 4))
    steps += 12 * (np.median(tune) < 12 * np.log2(rng.uniform(250, 450))) + rng.normal(0, 0.15)
    steps += rng.uniform(0, 0.4) * _vibrato(len(tune), rng)
    bowing = np.where(np.arange(len(tune)) % note < 5, rng.uniform(0.2, 1), 1)
    is_sung = ndimage.maximum_filter1d(phrase.voicing, CONTROL_RATE // 10)
    loudness = ndimage.gaussian_filter1d(bowing * is_sung, 2)
    return np.asarray(fiddle(2 ** (steps / 12), loudness, rng) * loudness.repeat(CONTROL_STEP))
