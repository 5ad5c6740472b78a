"""An archive's tape: whole songs, announcements and tunes, all in one room."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Samples
from pysnid.simulate.room import (
    Room,
    add_hum,
    add_noise,
    at_level,
    from_db,
    in_measured_room,
    reverberate,
    through_microphone,
)
from pysnid.simulate.tape import LEVEL, Entry, Mix, Performer, TapeBuilder, excerpt, faded, sounding
from pysnid.timeline import Span, Turn, union

LONGEST_REST = 1.0
"""Seconds. A longer pause in a song is left out of its turns."""


class Piece(NamedTuple):
    kind: str
    """solo, group or instrumental."""
    samples: Samples
    singer: str = ""
    take: str = ""


def mix_tape(
    pieces: Iterable[Piece],
    speech: Sequence[Samples],
    response: Samples | None,
    rng: np.random.Generator,
) -> Mix:
    """The pieces in order, about half of them announced, in a measured or a generated room."""
    collector = Performer("the collector", speech, rng) if speech else None
    tape, items, turns = TapeBuilder(), [], []
    for piece in pieces:
        tape.pause(rng.uniform(1, 4))
        if collector and rng.random() < 0.5:
            start = tape.duration
            tape.add_speech(collector.perform(rng.uniform(3, 8)))
            items.append(Entry(start, tape.duration, "speech"))
            tape.pause(rng.uniform(0.8, 2.5))
        if not (phrases := union(sounding(piece.samples), LONGEST_REST)):
            continue
        whole = Span(phrases[0].start, phrases[-1].end)
        start, level = tape.duration, LEVEL * from_db(rng.uniform(-5, 5))
        tape.add(at_level(faded(excerpt(piece.samples, whole)), level))
        items.append(Entry(start, tape.duration, piece.kind, piece.singer, piece.take))
        if piece.singer:
            late = start - whole.start
            turns += [
                Turn(round(a + late, 2), round(b + late, 2), piece.singer) for a, b in phrases
            ]
    tape.pause(rng.uniform(1, 4))
    mix = tape.finish()
    turns = sorted([*mix.turns, *turns], key=lambda turn: turn.span)
    return replace(mix, samples=_recorded(mix.samples, response, rng), turns=turns, items=items)


def _recorded(samples: Samples, response: Samples | None, rng: np.random.Generator) -> Samples:
    tail_db = rng.uniform(-16, 0)
    if response is None:
        samples = reverberate(samples, Room(rng.uniform(0.3, 1.2), -tail_db), rng)
    else:
        samples = in_measured_room(samples, response, tail_db)
    samples = add_hum(through_microphone(samples, 4, rng), rng.uniform(-50, -25), rng)
    return add_noise(samples, rng.uniform(-50, -20), rng)
