"""Generated clips of every kind, for the sound network to learn from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.lab.mixers.instruments import blow, bow, drum, pluck
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.voices import make_voices, sing, speak

SECONDS = 6.0


def generated_voices(count: int, seed: int) -> Iterator[tuple[str, Samples]]:
    """`count` clips each of solo, speech and group."""
    rng = np.random.default_rng(seed)
    voices = make_voices(count + 5, seed)
    for index, voice in enumerate(voices[:count]):
        tune = int(rng.integers(2**31))
        yield "solo", sing(voice, SECONDS, tune)
        relaxed = replace(voice, brightness=voice.brightness * rng.uniform(0.5, 1))
        yield "speech", speak(relaxed, SECONDS, tune)
        choir, key = voices[index:][: rng.integers(2, 6)], rng.uniform(100, 200)
        yield "group", np.mean([sing(each, SECONDS, tune + 1, key) for each in choir], axis=0)


def generated_instruments(count: int, seed: int) -> Iterator[tuple[str, Samples]]:
    rng = np.random.default_rng(seed)
    players = [blow, drum, bow, pluck, blow, drum, _band, blow, drum, bow, pluck, blow]
    for index in range(count):
        yield "instrument", players[index % len(players)](SECONDS, rng)


def _band(seconds: float, rng: np.random.Generator) -> Samples:
    return generate_backing(round(seconds * SAMPLE_RATE), rng)
