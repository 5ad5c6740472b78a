"""Augmentation with random rooms, noise and microphones, which a network must learn to ignore."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr
from scipy import fft

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Samples
from pysnid.frontend.bands import BINS
from pysnid.frontend.timbre import LEVEL, Timbre
from pysnid.frontend.whisper import Stem, moments, pooled
from pysnid.simulate.room import at_level, equalise, from_db, rms
from pysnid.voice.builtin import FRAMES_PER_WINDOW, relative_levels

_OCTAVES = np.log2(np.maximum(BINS, 50) / 1000)


LENGTH = 100
"""The frames that a batch reads of a clip. It has a few more, so that the windows can shift."""
_SIZE = (LENGTH + FRAMES_PER_WINDOW) * Timbre.hop
_PLENTY = 40 * SAMPLE_RATE


class Acoustics:
    """Random rooms and noises, made once because that costs more than applying them."""

    def __init__(self, rng: np.random.Generator, count: int = 300) -> None:
        self._rng = rng
        self._rooms = [_room(rng) for _ in range(count)]
        self._noises = [_noise(rng) for _ in range(count)]

    def reverberate(self, samples: Samples) -> Samples:
        response = self._rooms[self._rng.integers(len(self._rooms))]
        size = fft.next_fast_len(len(samples) + len(response), real=True)
        heard = fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)
        return at_level(heard[: len(samples)], rms(samples))

    def double(self, samples: Samples) -> Samples:
        """A studio's chorus: the voice again, a wandering 10 to 35 ms late."""
        rng, places = self._rng, np.arange(len(samples))
        lags = np.interp(places, np.linspace(0, len(samples), 12), rng.uniform(0.01, 0.035, 12))
        again = np.interp(places - lags * SAMPLE_RATE, places, samples)
        return at_level(samples + again * from_db(rng.uniform(-10, 0)), rms(samples))

    def echo(self, samples: Samples) -> Samples:
        lag = round(self._rng.uniform(0.08, 0.45) * SAMPLE_RATE)
        return samples + np.pad(samples[:-lag], (lag, 0)) * from_db(self._rng.uniform(-18, -8))

    def noise(self, size: int) -> Samples:
        """At unit level."""
        noise = self._noises[self._rng.integers(len(self._noises))]
        return np.resize(np.roll(noise, self._rng.integers(len(noise))), size)

    def microphone(self) -> Floats:
        """A gain for each of BINS: a tilt, resonances, and often a narrower band."""
        rng = self._rng
        decibels = rng.normal(0, 1.5) * _OCTAVES
        for _ in range(3):
            distance = (_OCTAVES - rng.uniform(-3, 3)) / rng.uniform(0.3, 1.5)
            decibels += rng.normal(0, 4) * np.exp(-(distance**2))
        gain = 10 ** (decibels / 20)
        is_telephone = rng.random() < 0.18
        if is_telephone or rng.random() < 0.25:
            corner = rng.uniform(250, 350) if is_telephone else rng.uniform(60, 400)
            gain /= np.sqrt(1 + (corner / np.maximum(BINS, 10)) ** rng.choice([4, 8, 16]))
        if is_telephone or rng.random() < 0.25:
            corner = rng.uniform(3200, 3900) if is_telephone else rng.uniform(2500, 7000)
            gain /= np.sqrt(1 + (BINS.astype(float) / corner) ** rng.choice([8, 16, 80]))
        return np.asarray(gain, dtype=np.float32)


def _room(rng: np.random.Generator) -> Samples:
    """An impulse response, from a bedroom to a church, and from close by to far off."""
    decay = 0.25 * 12 ** rng.random()
    time = np.arange(round(min(decay, 1.8) * SAMPLE_RATE)) / SAMPLE_RATE
    # Reflections start sparse and grow dense, the sooner the smaller the room.
    density = np.minimum(0.01 + (time / rng.uniform(0.01, 0.12)) ** 2, 1)
    echoes = rng.standard_normal(len(time)) * (rng.random(len(time)) < density) / np.sqrt(density)
    spectrum, hertz = fft.rfft(echoes), fft.rfftfreq(len(time), 1 / SAMPLE_RATE)
    tail, treble_loss = np.zeros(len(time)), rng.uniform(0, 0.35)
    for band in range(6):
        share = np.interp(np.log2(np.maximum(hertz, 1) / 200), range(6), np.eye(6)[band])
        band_decay = decay * np.exp(rng.normal(0, 0.15) - treble_loss * max(band - 2, 0))
        tail += fft.irfft(spectrum * share, len(time)) * 1000 ** (-time / band_decay)
    tail *= time > rng.uniform(0.001, 0.025)
    response = tail * from_db(rng.uniform(-12, 12)) / np.linalg.norm(tail)
    response[0] = 1
    return np.asarray(response, dtype=np.float32)


def _noise(rng: np.random.Generator, size: int = 6 * SAMPLE_RATE) -> Samples:
    """Hiss or rumble, sometimes with gusts, mains hum or a record's crackle."""
    time = np.arange(size) / SAMPLE_RATE
    slope = np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 50) ** -rng.uniform(0, 1.1)
    noise = at_level(fft.irfft(fft.rfft(rng.standard_normal(size)) * slope), 1.0)
    if rng.random() < 0.25:
        noise *= np.exp(np.interp(time, np.linspace(0, time[-1], 12), rng.normal(0, 0.5, 12)))
    if rng.random() < 0.3:
        harmonics = np.arange(1, 13)
        strengths = rng.random(12) ** 2 * harmonics ** -rng.uniform(0.3, 2)
        hum = strengths @ np.sin(2 * np.pi * rng.choice([50, 60]) * np.outer(harmonics, time))
        noise += at_level(hum, from_db(rng.uniform(-10, 12)))
    if rng.random() < 0.2:
        noise += (rng.random(size) < rng.uniform(1e-4, 3e-3)) * rng.laplace(0, 12, size)
    return at_level(noise, 1.0)


class Identity(NamedTuple):
    """A person at one speed. Another speed moves the formants too, and so is another person."""

    takes: Frames
    """`Timbre` frames of an even number of augmented clips: (n_clips, n_frames, n_columns)."""


class VoiceAugmenter:
    """Makes many training clips of one voice, with speed perturbation, backing and acoustics."""

    def __init__(self, backing: Sequence[Samples], rng: np.random.Generator, rooms: int) -> None:
        self._backing, self._rng, self._acoustics = backing, rng, Acoustics(rng, rooms)

    def identities(self, voice: Samples) -> Iterator[Identity]:
        """Yield an identity per speed. Even and odd clips share audio only if there is little."""
        has_plenty = len(voice) > _PLENTY
        octaves = np.linspace(-0.25, 0.25, 7) if has_plenty else np.linspace(-0.13, 0.13, 3)
        parts = np.array_split(voice, 2 * max(1, min(len(voice) // (4 * _SIZE), 28)))
        for speed in 2**octaves:
            count = 56 if has_plenty else 6
            takes = [self._augmented_frames(parts[n % len(parts)], speed) for n in range(count)]
            yield Identity(np.array(takes))

    def stem_moments(self, voice: Samples, stem: Stem) -> Iterator[Floats]:
        """Yield the moments of Whisper features at each speed, shape (n_clips, n_dimensions).

        Half of the clips have no augmentation but the change of speed.
        """
        for speed in 2 ** np.linspace(-0.2, 0.2, 5) if len(voice) > _PLENTY else ():
            takes = [self._at_speed(voice, speed, 3 * _SIZE) for _ in range(40)]
            heard = [*takes[::2], *(self._augmented(take, backed=0.5) for take in takes[1::2])]
            yield np.array([moments(pooled(stem.analyse(take))) for take in heard])

    def _augmented_frames(self, voice: Samples, speed: float) -> Frames:
        frames = Timbre().analyse(self._augmented(self._at_speed(voice, speed, _SIZE)))
        frames[:, LEVEL] = relative_levels(frames[:, LEVEL])
        return frames

    def _at_speed(self, voice: Samples, speed: float, size: int) -> Samples:
        loudest = max((self._excerpt(voice, round(size * speed) + 2) for _ in range(2)), key=rms)
        return at_level(soxr.resample(loudest, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")[:size], 1.0)

    def _augmented(self, samples: Samples, backed: float = 0.25) -> Samples:
        rng, acoustics, size = self._rng, self._acoustics, len(samples)
        if self._backing and rng.random() < backed:
            band = self._excerpt(self._backing[int(rng.integers(len(self._backing)))], size)
            samples = samples + at_level(band, from_db(rng.uniform(-16, -1)))
        if rng.random() < 0.7:
            samples = acoustics.reverberate(samples)
        if rng.random() < 0.85:
            samples = samples + acoustics.noise(size) * from_db(rng.uniform(-50, -15))
        if rng.random() < 0.35:
            samples = equalise(samples, acoustics.microphone())
            samples += acoustics.noise(size) * from_db(-60)
        return samples

    def _excerpt(self, samples: Samples, size: int) -> Samples:
        start = self._rng.integers(max(len(samples) - size, 0) + 1)
        return np.resize(samples[start : start + size], size)
