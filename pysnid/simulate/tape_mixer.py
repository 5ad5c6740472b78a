"""An archive's tape: whole songs, announcements and tunes, all in one room."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.simulate.room import (
    add_hum,
    add_noise,
    at_level,
    from_db,
    in_some_room,
    through_microphone,
)
from pysnid.simulate.tape import (
    LEVEL,
    Entry,
    Mix,
    Performer,
    Piece,
    TapeBuilder,
    delayed,
    excerpt,
    faded,
    log_uniform,
    silence,
    sounding,
)
from pysnid.timeline import Span


def mix_tape(
    pieces: Iterable[Piece],
    speech: Sequence[Samples],
    response: Samples | None,
    rng: np.random.Generator,
) -> Mix:
    """The pieces in order, about half of them announced, in a measured or a generated room."""
    collector = Performer("the collector", speech, rng) if speech else None
    tape, turns = TapeBuilder(), []
    items: list[Entry] = []
    for piece in pieces:
        tape.pause(log_uniform(0.8, 8, rng))
        # Nothing else would part two takes of one song.
        goes_on = bool(items) and _song(items[-1].take) == _song(piece.take) != ""
        if collector and (rng.random() < 0.5 or goes_on):
            start = tape.duration
            tape.add_speech(collector.perform(rng.uniform(2, 8)))
            items.append(Entry(start, tape.duration, "speech"))
            tape.pause(rng.uniform(0.5, 2.5))
        if piece.kind == "solo" and rng.random() < 0.3:
            piece = _hesitant(piece, rng)
        if not (phrases := sounding(piece.samples)):
            continue
        whole = Span(phrases[0].start, phrases[-1].end)
        start, level = tape.duration, LEVEL * from_db(rng.uniform(-7, 7))
        tape.add(at_level(faded(excerpt(piece.samples, whole)), level))
        items.append(Entry(start, tape.duration, piece.kind, piece.singer, piece.take))
        late = start - whole.start
        turns += [delayed(turn, late) for turn in piece.turns()]
    tape.pause(rng.uniform(1, 4))
    mix = tape.finish()
    turns = sorted([*mix.turns, *turns], key=lambda turn: turn.span)
    return replace(mix, samples=_recorded(mix.samples, response, rng), turns=turns, items=items)


def _song(take: str) -> str:
    return take.rpartition("-")[0]


def _hesitant(piece: Piece, rng: np.random.Generator) -> Piece:
    """With a long pause, as when a singer looks for the next verse."""
    breaths = [span.end for span in sounding(piece.samples)[:-1]] or [0.0]
    at = round(rng.choice(breaths) * SAMPLE_RATE)
    return piece._replace(samples=np.insert(piece.samples, at, silence(rng.uniform(1.5, 5))))


def _recorded(samples: Samples, response: Samples | None, rng: np.random.Generator) -> Samples:
    samples = through_microphone(in_some_room(samples, response, rng), 4, rng)
    samples = add_hum(samples, rng.uniform(-50, -25), rng)
    return add_noise(samples, rng.uniform(-50, -20), rng)
