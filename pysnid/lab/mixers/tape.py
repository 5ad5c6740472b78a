"""An archive's tape: whole songs, announcements and tunes, all in one room."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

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
    TapeBuilder,
    cut_phrases,
    excerpt,
    faded,
    silence,
    sounding,
)
from pysnid.timeline import Span, Turn, crop, union

LONGEST_REST = 1.0
"""Seconds. A longer pause in a song is left out of its turns."""


class Piece(NamedTuple):
    """What a mixer makes an item of."""

    kind: str
    samples: Samples
    singer: str = ""
    take: str = ""
    backing: Samples | None = None
    """The real accompaniment, in time with the samples."""
    parts: Sequence[Turn] = ()
    """Who sings when, where that is not `singer` throughout."""

    @classmethod
    def of_mix(cls, kind: str, mix: Mix, singer: str, song: "Piece") -> "Piece":
        """Make a piece of several voices, with the take and the backing of one's `song`."""
        backing = None if song.backing is None else np.resize(song.backing, len(mix.samples))
        return cls(kind, mix.samples, singer, song.take, backing, mix.turns)

    def turns(self, cut: float = 0.0) -> list[Turn]:
        """Find the turns in which its voices sound, splitting any that runs across `cut`."""
        parts = self.parts or [Turn(0, np.inf, self.singer)] * bool(self.singer)
        sung = crop(parts, union(sounding(self.samples), LONGEST_REST))
        return [*crop(sung, [Span(0, cut)]), *crop(sung, [Span(cut, np.inf)])]


def delayed(turn: Turn, seconds: float) -> Turn:
    return Turn(round(turn.start + seconds, 2), round(turn.end + seconds, 2), turn.label)


def log_uniform(least: float, most: float, rng: np.random.Generator) -> float:
    return float(least * (most / least) ** rng.random())


def in_turn(kind: str, one: Piece, other: Piece, seconds: float, rng: np.random.Generator) -> Piece:
    """Alternate two voices, which change over at a breath after about `seconds` each time."""
    phrases = [[*cut_phrases(piece.samples)][::-1] for piece in (one, other)]
    tape = TapeBuilder()
    while all(phrases) and tape.duration < len(one.samples) / SAMPLE_RATE:
        for piece, remaining in zip((one, other), phrases, strict=True):
            end, verse = seconds * rng.uniform(0.5, 1.3) * SAMPLE_RATE, [remaining.pop()]
            while remaining and sum(map(len, verse)) < end:
                verse += [silence(rng.uniform(0.15, 0.6)), remaining.pop()]
            tape.add(
                at_level(np.concatenate(verse), LEVEL * from_db(rng.uniform(-3, 3))), piece.singer
            )
            tape.pause(rng.uniform(0.1, 1))
    singer = f"{one.singer} & {other.singer}" if kind == "duet" else one.singer
    return Piece.of_mix(kind, tape.finish(), singer, one)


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
