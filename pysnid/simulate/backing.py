"""A generated backing track: chords, an arpeggio, a tune, bass and drums in a hall."""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Integers, Samples
from pysnid.simulate.room import Room, at_level, from_db, reverberate

LEVEL = 0.05
"""The root mean square of every track."""

_MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_STEPS_PER_BAR = 8
_TABLE_SIZE = 2048


def generate_backing(num_samples: int, rng: np.random.Generator) -> Samples:
    """One piece of music, whose key, tempo, instruments and balance are all drawn at random."""
    if num_samples == 0:
        return np.zeros(0, dtype=np.float32)
    step = int(SAMPLE_RATE * 30 / rng.uniform(60, 140))
    num_bars = num_samples // (step * _STEPS_PER_BAR) + 1
    song = _Song(num_samples, step, rng.uniform(0, 12), rng.integers(6, size=num_bars))
    mix = np.zeros(num_samples, dtype=np.float32)
    for play, softest_db in ((_chords, -6), (_arpeggio, -12), (_tune, -20), (_bass, -9)):
        mix += at_level(play(song, rng), from_db(rng.uniform(softest_db, 0)))
    mix += at_level(_drums(song, rng), from_db(rng.uniform(-20, 0)))
    hall = Room(decay=rng.uniform(0.3, 1.0), direct_db=rng.uniform(2, 15))
    return at_level(reverberate(mix, hall, rng), LEVEL)


@dataclass(frozen=True)
class _Song:
    num_samples: int
    step: int
    """Samples per quaver."""
    key: float
    """Semitones above C."""
    roots: Integers
    """Each bar's chord, as a degree of the scale."""

    def play(
        self, notes: list[tuple[int, int]], octave: int, steps: int, rng: np.random.Generator
    ) -> Samples:
        """Notes of one length, each a starting step and a degree, on a new instrument."""
        degrees = sorted({degree for _, degree in notes})
        octaves, within = np.divmod(degrees, 7)
        pitches = 12 * (octave + 1 + octaves) + self.key + _MAJOR_SCALE[within]
        tones = _tones(440 * 2 ** ((pitches - 69) / 12), steps * self.step, rng)
        by_degree = dict(zip(degrees, tones, strict=True))
        return self.place([(start, by_degree[degree]) for start, degree in notes], rng)

    def place(self, sounds: list[tuple[int, Samples]], rng: np.random.Generator) -> Samples:
        track = np.zeros(self.num_samples, dtype=np.float32)
        for start, sound in sounds:
            segment = track[start * self.step :][: len(sound)]
            segment += rng.uniform(0.6, 1) * sound[: len(segment)]
        return track

    def beats(self, every: int) -> list[tuple[int, int]]:
        """Every so many steps, the step and the root of its bar."""
        steps = range(0, len(self.roots) * _STEPS_PER_BAR, every)
        return [(step, int(self.roots[step // _STEPS_PER_BAR])) for step in steps]


def _chords(song: _Song, rng: np.random.Generator) -> Samples:
    steps = int(rng.choice([2, 4, 8]))
    notes = [(at, (root + up) % 9) for at, root in song.beats(steps) for up in (0, 2, 4)]
    return song.play(notes, 3, steps, rng)


def _arpeggio(song: _Song, rng: np.random.Generator) -> Samples:
    pattern = rng.choice([0, 2, 4, 7], size=4)
    notes = [(at, root + int(pattern[at % 4])) for at, root in song.beats(1)]
    return song.play(notes, int(rng.integers(3, 5)), int(rng.integers(1, 4)), rng)


def _tune(song: _Song, rng: np.random.Generator) -> Samples:
    steps = int(rng.choice([1, 2, 4]))
    notes = [(at, root + int(rng.integers(5))) for at, root in song.beats(steps)]
    return song.play(notes, 4, steps, rng)


def _bass(song: _Song, rng: np.random.Generator) -> Samples:
    steps = int(rng.choice([1, 2, 4]))
    return song.play(song.beats(steps), int(rng.integers(1, 3)), steps, rng)


def _drums(song: _Song, rng: np.random.Generator) -> Samples:
    time = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    noise = rng.standard_normal(len(time))
    falling_phase = rng.uniform(45, 70) * time - 2 * np.exp(-40 * time)
    kick = 3 * np.sin(2 * np.pi * falling_phase) * np.exp(-20 * time)
    dull_noise = np.convolve(noise, np.hanning(rng.integers(3, 9)), "same")
    snare = dull_noise / dull_noise.std() * np.exp(-rng.uniform(18, 35) * time)
    hat = rng.uniform(0.1, 0.4) * np.diff(noise, prepend=0) * np.exp(-rng.uniform(25, 90) * time)
    bar = [hat + kick, hat, hat + snare, hat + rng.integers(2) * kick]
    return song.place([(at, bar[at % 4].astype(np.float32)) for at, _ in song.beats(1)], rng)


def _tones(frequencies: Floats, length: int, rng: np.random.Generator) -> Samples:
    """One instrument's note at each frequency: anything from a plucked string to an organ."""
    time = np.arange(length, dtype=np.float32) / SAMPLE_RATE
    attack, decay = 10 ** rng.uniform(-2.5, -1), 10 ** rng.uniform(-0.6, 0.8)
    envelope = np.minimum(1, np.minimum(time / attack, time[::-1] / 0.03)) * np.exp(-decay * time)
    harmonics = np.arange(1, 41)
    partials = harmonics ** -rng.uniform(0.6, 2) * np.exp(
        rng.normal(0, 0.5, 40) + 2j * np.pi * rng.random(40)
    )
    audible = np.outer(frequencies, harmonics) < 0.48 * SAMPLE_RATE
    cycles = np.fft.irfft(np.pad(audible * partials, ((0, 0), (1, 0))), _TABLE_SIZE)
    phases = np.outer(frequencies * _TABLE_SIZE, time).astype(np.intp) & (_TABLE_SIZE - 1)
    tables = zip(cycles.astype(np.float32), phases, strict=True)
    return np.array([cycle.take(phase) * envelope for cycle, phase in tables], dtype=np.float32)
