"""Generated players: winds and fiddles that slide and waver as voices do, lutes, and percussion.

Every call draws a new instrument. The ranges are wide on purpose, so that real ones fall inside.
"""

import numpy as np
from scipy import ndimage

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.lab.mixers.synthesis import (
    CONTROL_RATE,
    coloured,
    harmonic_tone,
    log_uniform,
    per_sample,
    wander,
)
from pysnid.simulate.room import at_level, from_db

LEVEL = 0.05
"""The root mean square of every performance."""


def blow(seconds: float, rng: np.random.Generator) -> Samples:
    """A flute, from a pure whistle to one that is half breath."""
    pitch, loudness = _melody(seconds, log_uniform(180, 900, rng), rng)
    harmonics = np.arange(1, 17)
    partials = harmonics ** -rng.uniform(0.4, 3) * np.exp(rng.normal(0, 0.7, len(harmonics)))
    partials[1::2] *= rng.choice([1, 1, 0.3])  # A stopped pipe lacks the even ones.
    tone = _tone(pitch, loudness, partials, rng.uniform(0.03, 0.35), rng)
    # Breath rings in all of the pipe's modes, those under an overblown note too.
    modes = np.arange(1, 13) ** -rng.uniform(0, 1.2)
    ringing = _tone(pitch / rng.choice([1, 2, 2, 3]), loudness, modes, 30.0, rng)
    hiss = coloured(rng.standard_normal(len(tone)), rng, tilt=rng.uniform(-5, 3))
    hiss *= per_sample(loudness ** rng.uniform(0.3, 1))
    breath = at_level(ringing, rng.random()) + at_level(hiss, rng.random())
    mouth = at_level(tone, 1) + at_level(breath, from_db(rng.uniform(-28, -2)))
    return at_level(coloured(mouth, rng, resonances=6), LEVEL)


def bow(seconds: float, rng: np.random.Generator) -> Samples:
    """A fiddle, reed, horn or synthesiser: a rich tone through a body that never changes shape."""
    return fiddle(*_melody(seconds, log_uniform(130, 800, rng), rng), rng)


def fiddle(pitch: Floats, loudness: Floats, rng: np.random.Generator) -> Samples:
    """Play these control tracks on such an instrument. Some have a drone string."""
    centre = np.median(pitch)
    partials = np.arange(1, 31) ** -rng.uniform(0.4, 1.6) * np.exp(rng.normal(0, 0.4, 30))
    tone = _tone(pitch, loudness, partials, rng.uniform(0.01, 0.12), rng)
    if rng.random() < 0.25:
        drone = np.full_like(pitch, centre / rng.choice([1.5, 2, 4]))
        tone += rng.uniform(0.1, 0.7) * _tone(drone, np.ones_like(pitch), partials, 0.03, rng)
    tone += from_db(rng.uniform(-45, -20)) * tone * rng.standard_normal(len(tone), np.float32)
    return at_level(coloured(tone, rng, resonances=24), LEVEL)


def pluck(seconds: float, rng: np.random.Generator) -> Samples:
    """A lute or zither, with tremolo, bent notes and open strings."""
    time = np.arange(round(1.5 * SAMPLE_RATE), dtype=np.float32) / SAMPLE_RATE
    harmonics = np.arange(1, 21)
    partials = harmonics ** -rng.uniform(0.2, 1.4) * np.sin(harmonics * rng.uniform(0.2, 0.9))
    ratios = harmonics * np.sqrt(1 + log_uniform(1e-6, 4e-4, rng) * harmonics**2)
    decays = log_uniform(1.2, 8, rng) * harmonics ** rng.uniform(0.2, 0.9)
    envelopes = (partials[:, None] * np.exp(-decays[:, None] * time)).astype(np.float32)
    centre, notes = log_uniform(100, 450, rng), []
    for cents in np.cumsum(rng.choice([100, 150, 200, 200, 300], 8)):
        bend = rng.choice([0, 0, 0.015]) * np.sin(2 * np.pi * rng.uniform(1, 7) * time)
        hertz = centre * 2 ** ((cents - 500) / 1200)
        phase = 2 * np.pi * np.cumsum(hertz * (1 + bend)) / SAMPLE_RATE
        heard = ratios * hertz < 0.47 * SAMPLE_RATE
        waves = np.sin(np.outer(ratios[heard], phase).astype(np.float32))
        note = (waves * envelopes[heard]).sum(axis=0)
        notes.append(note + 0.4 * rng.standard_normal(len(time)) * np.exp(-200 * time))
    track = np.zeros(round(seconds * SAMPLE_RATE), dtype=np.float32)
    beat, open_string = log_uniform(0.15, 0.6, rng), rng.choice([0, 0.3, 0.6])
    at, degree = 0.0, 3
    while at < seconds:
        degree = int(np.clip(degree + rng.integers(-2, 3), 0, len(notes) - 1))
        is_tremolo = rng.random() < 0.25
        for _ in range(rng.integers(4, 14) if is_tremolo else 1):
            gap = rng.uniform(0.06, 0.09) if is_tremolo else beat * rng.choice([0.5, 1, 1, 2])
            damping = np.exp(-30 * np.maximum(time - gap * rng.choice([1, 1, 4]), 0))
            _strike(track, at, (notes[degree] * damping + open_string * notes[0]), rng)
            at += gap
    return at_level(coloured(track, rng, resonances=12), LEVEL)


def drum(seconds: float, rng: np.random.Generator) -> Samples:
    """Drums, sticks, claps, bells and rattles, in a repeating pattern."""
    time = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    track = np.zeros(round(seconds * SAMPLE_RATE), dtype=np.float32)
    beat = log_uniform(0.11, 0.4, rng)
    for _ in range(rng.integers(1, 4)):
        modes = log_uniform(55, 1500, rng) * np.cumsum([1, *rng.uniform(0.3, 1.1, 3)])
        sagging = time - rng.uniform(0, 0.02) * np.exp(-30 * time)
        skin = rng.random(4) ** 2 @ np.sin(2 * np.pi * np.outer(modes, sagging))
        noise = coloured(rng.standard_normal(len(time)), rng, tilt=rng.uniform(-5, 5))
        hit = at_level(skin, rng.choice([0, 1])) + at_level(noise, log_uniform(0.05, 1, rng))
        envelope = np.exp(-log_uniform(7, 70, rng) * time) * (1 - np.exp(-time / 0.002))
        stroke = at_level(hit * envelope, rng.uniform(0.3, 1))
        pattern = np.append(True, rng.random(rng.choice([1, 2, 3, 5, 7])) < 0.5)
        for step in np.flatnonzero(np.resize(pattern, int(seconds / beat) + 1)):
            _strike(track, step * beat + rng.uniform(0, 0.02), stroke, rng)
    return at_level(track, LEVEL)


def _melody(seconds: float, centre: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Control tracks of pitch in hertz and of loudness, with slides, ornaments and vibrato."""
    size = round(seconds * CONTROL_RATE)
    scale = np.cumsum(rng.choice([1, 1.5, 2, 2, 3], 9))
    semitones, loudness, wavering = np.zeros((3, size))
    beat, ornate, tongued = log_uniform(0.15, 0.9, rng), rng.uniform(0, 0.5), rng.random() ** 2
    at, degree = 0, 4
    while at < size:
        length = round(CONTROL_RATE * beat * rng.choice([0.5, 0.5, 1, 1, 2, 4]))
        degree = int(np.clip(degree + rng.choice([-2, -1, -1, 0, 1, 1, 2]), 0, len(scale) - 2))
        note, age = slice(at, at + length), np.arange(min(length, size - at)) / CONTROL_RATE
        trill = (age * rng.uniform(5, 9) % 1 < 0.45) & (age < rng.choice([0.1, 0.1, 0.3, 1]))
        semitones[note] = scale[degree + trill * (rng.random() < ornate)] - scale[4]
        semitones[note] -= rng.uniform(0, 2 * ornate) * np.exp(-age / 0.08)
        loudness[note] = rng.uniform(0.5, 1) * np.where(age < 0.03, rng.random() > tongued, 1)
        wavering[note] = np.minimum(age / 0.3, 1) * rng.uniform(0.3, 1)
        rest = round(CONTROL_RATE * rng.uniform(0.2, 1.0)) * (rng.random() < 0.15 * beat + 0.03)
        semitones[at + length : at + length + rest] = scale[degree] - scale[4]
        at += length + rest
    cycles = np.cumsum(rng.uniform(4, 7) * (1 + 0.1 * wander(size, 0.3, rng))) / CONTROL_RATE
    vibrato = np.sin(2 * np.pi * cycles) * ndimage.gaussian_filter1d(wavering, 6)
    semitones = ndimage.gaussian_filter1d(semitones, CONTROL_RATE * log_uniform(0.003, 0.03, rng))
    semitones += rng.choice([0, 0.15, 0.3, 0.6]) * vibrato
    semitones += rng.uniform(0.01, 0.15) * wander(size, 0.12, rng)
    semitones += rng.uniform(0, 0.04) * wander(size, 0.01, rng)
    loudness = ndimage.gaussian_filter1d(loudness, CONTROL_RATE * log_uniform(0.006, 0.04, rng))
    loudness *= np.exp(rng.uniform(0, 0.4) * vibrato + 0.25 * wander(size, 0.2, rng))
    return centre * 2 ** (semitones / 12), loudness


def _tone(
    pitch: Floats, loudness: Floats, partials: Floats, roughness: float, rng: np.random.Generator
) -> Samples:
    """A tone whose upper partials grow as the note swells."""
    brightening = rng.uniform(0, 0.5) * np.log(np.arange(1, len(partials) + 1))
    gains = partials[:, None] * loudness ** (1 + brightening[:, None])
    return harmonic_tone(pitch, gains, roughness, rng)


def _strike(track: Samples, seconds: float, sound: Floats, rng: np.random.Generator) -> None:
    segment = track[round(seconds * SAMPLE_RATE) :][: len(sound)]
    segment += rng.uniform(0.4, 1) * sound[: len(segment)]
