"""What the mixers share: cutting clips into phrases, and laying sounds on a labelled tape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.errors import UserError
from pysnid.simulate.room import at_level
from pysnid.timeline import Sound, Span, Turn, runs, to_seconds, union

LEVEL = 0.05
"""The root mean square of a voice on the tape."""
BLOCK = SAMPLE_RATE // 100
QUIET_DB = 30
"""How far below a clip's loud part a pause is."""
SHORTEST_PHRASE = 0.3
LONGEST_PHRASE = 6.0
LONGEST_BREATH = 0.25


class Entry(NamedTuple):
    """One song, tune or announcement of a whole tape."""

    start: float
    end: float
    kind: str
    singer: str = ""
    take: str = ""
    """Which of the singer's recordings it is, since several tapes may hold the same one."""


@dataclass(frozen=True)
class Mix:
    """A constructed recording with its exact reference."""

    samples: Samples
    turns: list[Turn]
    """In order. Talk is there too, as Sound.SPEECH."""
    items: Sequence[Entry] = ()

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE


class TapeBuilder:
    """Sounds laid one after another."""

    def __init__(self) -> None:
        self._pieces: list[Samples] = []
        self._turns: list[Turn] = []
        self._length = 0

    @property
    def duration(self) -> float:
        return to_seconds(self._length, 1 / SAMPLE_RATE)

    def add(self, samples: Samples, *labels: str, sound: Sound = Sound.SINGING) -> None:
        """Append a sound, as one turn for each label."""
        start = self.duration
        self._pieces.append(samples)
        self._length += len(samples)
        self._turns += [Turn(start, self.duration, label, sound) for label in labels]

    def add_speech(self, samples: Samples) -> None:
        self.add(samples, Sound.SPEECH.value, sound=Sound.SPEECH)

    def pause(self, seconds: float) -> None:
        self.add(silence(seconds))

    def finish(self) -> Mix:
        self._pieces = [np.concatenate(self._pieces)]  # A night is too large to hold twice.
        return Mix(self._pieces[0], self._turns)


class Performer:
    """An endless supply of one person's phrases, none repeated before all have been used."""

    def __init__(self, name: str, clips: Sequence[Samples], rng: np.random.Generator) -> None:
        shuffled = (clips[index] for index in rng.permutation(len(clips)))
        phrases = [phrase for clip in shuffled for phrase in cut_phrases(clip)]
        if not phrases:
            raise UserError(f"the clips of {name} are silent or too short to mix")
        self._phrases, self._rng = cycle(phrases), rng

    def perform(self, seconds: float) -> Samples:
        """Whole phrases with breaths between, for at least that long."""
        pieces = [next(self._phrases)]
        while sum(map(len, pieces)) < seconds * SAMPLE_RATE:
            pieces += [silence(self._rng.uniform(0.1, LONGEST_BREATH)), next(self._phrases)]
        return at_level(np.concatenate(pieces), LEVEL)


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * 100) * BLOCK, dtype=np.float32)


def sounding(clip: Samples) -> list[Span]:
    """Where a clean clip is not pausing."""
    power = _block_power(clip)
    if not power.any():
        return []
    is_loud = power > np.percentile(power, 95) * 10 ** (-QUIET_DB / 10)
    loud = [span for span, value in runs(is_loud, BLOCK / SAMPLE_RATE) if value]
    return [span for span in union(loud, LONGEST_BREATH) if span.duration >= SHORTEST_PHRASE]


def cut_phrases(clip: Samples) -> Iterator[Samples]:
    """The segments between a clip's pauses, so that a turn begins and ends with sound."""
    for span in sounding(clip):
        yield from _shorten(excerpt(clip, span))


def without_pauses(clip: Samples) -> Samples:
    return np.concatenate([clip[:0], *(excerpt(clip, span) for span in sounding(clip))])


def excerpt(clip: Samples, span: Span) -> Samples:
    return clip[round(span.start * SAMPLE_RATE) : round(span.end * SAMPLE_RATE)]


def faded(samples: Samples, seconds: float = 0.005) -> Samples:
    """The sound without a click at either end."""
    steps = np.arange(len(samples), dtype=np.float32)
    return samples * np.minimum(1, np.minimum(steps + 1, steps[::-1] + 1) / (seconds * SAMPLE_RATE))


def _shorten(phrase: Samples) -> Iterator[Samples]:
    """Cut a long phrase where its middle is quietest."""
    if len(phrase) <= LONGEST_PHRASE * SAMPLE_RATE:
        yield faded(phrase)
        return
    power = _block_power(phrase)
    third = len(power) // 3
    cut = (third + int(np.argmin(power[third:-third]))) * BLOCK
    yield from _shorten(phrase[:cut])
    yield from _shorten(phrase[cut:])


def _block_power(clip: Samples) -> Samples:
    power: Samples = clip[: len(clip) // BLOCK * BLOCK].reshape(-1, BLOCK).var(axis=1)
    return power
