"""What the scorer's views learn from: a few seconds of each person, recorded anew many times."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Samples
from pysnid.frontend.timbre import LEVEL, Timbre
from pysnid.frontend.whisper import Stem, moments, pooled
from pysnid.simulate.room import at_level, equalise, from_db, rms
from pysnid.training.conditions import Conditions
from pysnid.voice.builtin import FRAMES_PER_WINDOW, relative_levels

LENGTH = 100
"""The frames that a batch reads of a take. It has a few more, so that the steps can move."""
_SIZE = (LENGTH + FRAMES_PER_WINDOW) * Timbre.hop
_PLENTY = 40 * SAMPLE_RATE


class Identity(NamedTuple):
    """A person at one speed. Another speed moves the formants too, and so is another person."""

    takes: Frames
    """An even number, by frames, by the columns of `Timbre`."""


class Studio:
    def __init__(self, backing: Sequence[Samples], rng: np.random.Generator, rooms: int) -> None:
        self._backing, self._rng, self._conditions = backing, rng, Conditions(rng, rooms)

    def identities(self, voice: Samples) -> Iterator[Identity]:
        """Even and odd takes never share their audio, unless there is less than two takes of it."""
        has_plenty = len(voice) > _PLENTY
        octaves = np.linspace(-0.25, 0.25, 7) if has_plenty else np.linspace(-0.13, 0.13, 3)
        parts = np.array_split(voice, 2 * max(1, min(len(voice) // (4 * _SIZE), 28)))
        for speed in 2**octaves:
            count = 56 if has_plenty else 6
            takes = [self._take(parts[n % len(parts)], speed) for n in range(count)]
            yield Identity(np.array(takes))

    def stem_moments(self, voice: Samples, stem: Stem) -> Iterator[Floats]:
        """For each speed, takes by dimensions. Half of the takes are as they were recorded."""
        for speed in 2 ** np.linspace(-0.2, 0.2, 5) if len(voice) > _PLENTY else ():
            takes = [self._played(voice, speed, 3 * _SIZE) for _ in range(40)]
            heard = [*takes[::2], *(self._recorded(take, backed=0.5) for take in takes[1::2])]
            yield np.array([moments(pooled(stem.analyse(take))) for take in heard])

    def _take(self, voice: Samples, speed: float) -> Frames:
        frames = Timbre().analyse(self._recorded(self._played(voice, speed, _SIZE)))
        frames[:, LEVEL] = relative_levels(frames[:, LEVEL])
        return frames

    def _played(self, voice: Samples, speed: float, size: int) -> Samples:
        loudest = max((self._excerpt(voice, round(size * speed) + 2) for _ in range(2)), key=rms)
        return at_level(soxr.resample(loudest, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")[:size], 1.0)

    def _recorded(self, samples: Samples, backed: float = 0.25) -> Samples:
        rng, conditions, size = self._rng, self._conditions, len(samples)
        if self._backing and rng.random() < backed:
            band = self._excerpt(self._backing[int(rng.integers(len(self._backing)))], size)
            samples = samples + at_level(band, from_db(rng.uniform(-16, -1)))
        if rng.random() < 0.7:
            samples = conditions.reverberate(samples)
        if rng.random() < 0.85:
            samples = samples + conditions.noise(size) * from_db(rng.uniform(-50, -15))
        if rng.random() < 0.35:
            samples = equalise(samples, conditions.microphone())
            samples += conditions.noise(size) * from_db(-60)
        return samples

    def _excerpt(self, samples: Samples, size: int) -> Samples:
        return np.resize(
            samples[self._rng.integers(max(len(samples) - size, 0) + 1) :][:size], size
        )
