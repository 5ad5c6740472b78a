"""Recordings in which singers take turns, built from clips of each one alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.duets import DuetSettings, sing_duet
from pysnid.simulate.room import Room, add_noise, at_level, from_db, reverberate
from pysnid.simulate.tape import LEVEL, Entry, Mix, Performer, TapeBuilder, excerpt, faded
from pysnid.timeline import Span, Turn, sung, union

CHOIR = "choir"
CHOIR_SIZE = 6
REGION_BRIDGE = 1.0
"""A longer gap between turns, in seconds, ends a region of singing."""


def mix_solo(
    singers: Mapping[str, Sequence[Samples]], seconds: float, rng: np.random.Generator
) -> Mix:
    """Soloists in a quiet room, for at least `seconds` and until each has had a turn."""
    performers = {name: Performer(name, clips, rng) for name, clips in singers.items()}
    tape = TapeBuilder()
    tape.pause(rng.uniform(0.5, 1.5))
    for count, name in enumerate(_take_turns(list(singers), rng), start=1):
        tape.add(_vary(performers[name].perform(rng.uniform(2, 8)), rng), name)
        tape.pause(rng.uniform(0, 0.4) if rng.random() < 0.8 else rng.uniform(1.2, 2.5))
        if tape.duration >= seconds and count >= len(singers):
            break
    mix = tape.finish()
    return replace(mix, samples=add_noise(mix.samples, -45, rng))


def mix_field(
    leaders: Mapping[str, Sequence[Samples]],
    choir: Sequence[Samples],
    speech: Sequence[Samples],
    seconds: float,
    rng: np.random.Generator,
) -> Mix:
    """Leaders answered by a choir out of doors, mostly to a drum.

    `choir` holds clips of someone who does not lead, and is multiplied into a unison.
    A collector introduces the song and breaks in on it, unless `speech` is empty.
    """
    performers = {name: Performer(name, clips, rng) for name, clips in leaders.items()}
    chorister = Performer(CHOIR, choir, rng)
    collector = Performer("the collector", speech, rng) if speech else None
    tape = TapeBuilder()
    for count, name in enumerate(_take_turns(list(leaders), rng), start=1):
        if count == 1 or rng.random() < 0.15:
            tape.pause(rng.uniform(0.6, 1.5))
            if collector and (count == 1 or rng.random() < 0.5):
                tape.add_speech(_vary(collector.perform(rng.uniform(2, 5)), rng))
            tape.pause(rng.uniform(0.6, 2))
        tape.add(_vary(performers[name].perform(rng.uniform(2, 6)), rng), name)
        tape.pause(rng.uniform(0, 0.25))
        tape.add(_vary(in_unison(chorister.perform(rng.uniform(1.5, 4)), rng), rng), CHOIR)
        tape.pause(rng.uniform(0, 0.25))
        if tape.duration >= seconds and count >= len(leaders):
            break
    tape.pause(1)
    mix = tape.finish()
    if rng.random() < 0.75:
        # The drum starts before the voices and plays through their shorter rests.
        for start, end in union((turn.span for turn in sung(mix.turns)), bridge=3):
            segment = excerpt(mix.samples, Span(start - 0.6, end))
            segment += _drumming(len(segment), rng)
    place = Room(rng.uniform(0.3, 0.8), rng.uniform(4, 10), rng.uniform(-28, -16))
    samples = add_noise(reverberate(mix.samples, place, rng), place.noise_db, rng)
    return replace(mix, samples=samples)


def mix_duet(
    singers: Mapping[str, Sequence[Samples]],
    seconds: float,
    settings: DuetSettings,
    rng: np.random.Generator,
) -> Mix:
    """Two singers' duet by itself, with no room or noise. Where both sing, each has a turn."""
    performers = {name: Performer(name, clips, rng) for name, clips in singers.items()}
    tape = TapeBuilder()
    for names, line in sing_duet(performers, seconds, settings, rng):
        tape.add(_vary(line, rng), *names)
        tape.pause(rng.uniform(0, 0.4))
    mix = tape.finish()
    return replace(mix, items=[Entry(0.0, mix.duration, "duet", " & ".join(singers))])


def with_backing(mix: Mix, backing_db: float, rng: np.random.Generator) -> Mix:
    """Add generated backing, at a level relative to the voices'."""
    backing = at_level(generate_backing(len(mix.samples), rng), LEVEL * from_db(backing_db))
    return replace(mix, samples=mix.samples + backing)


def singing_regions(turns: Sequence[Turn]) -> list[Span]:
    """Where there is singing, without giving away where the singer changes."""
    return union((turn.span for turn in sung(turns)), REGION_BRIDGE)


def _take_turns(names: list[str], rng: np.random.Generator) -> Iterator[str]:
    """Everyone once, then anyone but the last singer."""
    order = [names[index] for index in rng.permutation(len(names))]
    yield from order
    last = order[-1]
    while True:
        others = [name for name in names if name != last] or names
        last = others[rng.integers(len(others))]
        yield last


def _vary(samples: Samples, rng: np.random.Generator) -> Samples:
    """A new level for each turn, so that level says nothing about the singer."""
    return samples * np.float32(from_db(rng.uniform(-3, 3)))


def in_unison(samples: Samples, rng: np.random.Generator) -> Samples:
    """Copies that drift around the original in time, and so by some 20 cents in pitch."""
    positions = np.arange(len(samples))
    total = np.zeros(len(samples))
    for _ in range(CHOIR_SIZE):
        cycles = rng.uniform(0.2, 0.6) * positions / SAMPLE_RATE + rng.random()
        lag = rng.uniform(-0.04, 0.04) + 0.006 * np.sin(2 * np.pi * cycles)
        total += np.interp(positions + lag * SAMPLE_RATE, positions, samples)
    return faded(at_level(total, LEVEL))


def _drumming(num_samples: int, rng: np.random.Generator) -> Samples:
    """A drum and a rattle in a pattern of eight beats."""
    time = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    drum = np.sin(2 * np.pi * (rng.uniform(80, 180) * time - np.exp(-30 * time)))
    rattle = 0.3 * np.diff(rng.standard_normal(len(time) + 1))
    strokes = (drum * np.exp(-18 * time), rattle * np.exp(-45 * time))
    pattern = [0, *rng.integers(len(strokes), size=7)]
    track = np.zeros(num_samples)
    for beat, start in enumerate(range(0, num_samples, int(rng.uniform(0.2, 0.35) * SAMPLE_RATE))):
        segment = track[start : start + len(time)]
        segment += rng.uniform(0.6, 1) * strokes[pattern[beat % len(pattern)]][: len(segment)]
    return at_level(track, LEVEL * from_db(rng.uniform(-14, -6)))
