"""What edits do to a recording's turns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.annotations.sheet import surest, to_milliseconds
from pysnid.items.item import SHORTEST
from pysnid.store.cast import Cast
from pysnid.store.decisions import Corrections, SingerId, in_order, turn_by
from pysnid.store.records import Recording
from pysnid.store.results import voice_turns
from pysnid.store.store import Store
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    crop,
    is_beyond,
    outside,
    subtract,
    sung,
    total_seconds,
)

LeastLike: TypeAlias = Callable[[Recording, Span, Sequence[Turn]], Sequence[Turn]]
"""Finds those of some turns that sound the least like a span. It may find none."""

OUTLASTING = 1.5
"""A voice is held by so many times the singing that is given to it. The diarizer lets the lesser of
two voices under one label give way, so a wrong turn then does not spread."""


def set_turns(
    store: Store,
    recording: Recording,
    turns: Sequence[Turn],
    withdrawn: Iterable[Span] = (),
    alone: bool = False,
    least_like: LeastLike | None = None,
) -> None:
    """Add corrections. Those of the `turns` that are not checked become anchors."""
    cast, guesses = Cast(store), voice_turns(store, recording)
    singing = [guess for guess in guesses if guess.singer]
    turns = [_under_own_voice(turn, singing, cast) for turn in turns]
    checked = [turn for turn in turns if turn.checked]
    earlier = store.corrections(recording)
    holes = [*checked, *(Turn(*span, "") for span in withdrawn)]
    corrections = replace(earlier, turns=in_order([*outside(earlier.turns, holes), *checked]))
    corrections = corrections.anchored(turn for turn in turns if not turn.checked)

    # The diarizer spreads a correction to every turn that sounds like it. So a voice that gains or
    # loses a turn may need an anchor, or it would change hands as a whole.
    free = outside((guess for guess in singing if not guess.checked), corrections.held)
    kept = outside(earlier.held, holes)
    still_held = {turn.singer for turn in kept}
    for target in dict.fromkeys(turn.singer for turn in checked if turn.singer):
        given = [turn for turn in checked if turn.singer == target]
        taken = [t for t in crop(singing, (turn.span for turn in given)) if t.singer != target]
        own_guesses = [guess for guess in free if guess.singer == target]
        if taken:
            own_held = [turn for turn in kept if turn.singer == target]
            corrections = corrections.anchored(_outlasting(own_guesses, given, own_held))
        if any(guess.singer == target for guess in singing):
            continue
        for loser in dict.fromkeys(turn.singer for turn in taken if turn.singer not in still_held):
            assert loser is not None
            is_named_voice = loser in recording.voices and cast.name(cast.head(loser))
            rest = [guess for guess in free if guess.singer == loser]
            if rest and (alone or is_named_voice):
                unlike = least_like(recording, given[0].span, rest) if least_like else ()
                corrections = corrections.anchored(unlike or surest(rest, ()))

    # A name must keep to its voice when the turn that anchored it is corrected.
    held_now = {turn.singer for turn in corrections.held}
    for voice in dict.fromkeys(turn.singer for turn in earlier.anchors):
        if voice and voice not in held_now and cast.name(cast.head(voice)):
            corrections = corrections.anchored(surest((g for g in free if g.singer == voice), ()))
    store.decisions.set_corrections(recording.id, _with_marks_on_turns(corrections))


def move_turn(store: Store, recording: Recording, turn: Turn, to: Span) -> None:
    """Move one of the `voice_turns`, and with it the edge of any singing that it touches."""
    to, singing = within(to, recording), sung(voice_turns(store, recording))
    moved = []
    for left in subtract([turn.span], [to]):
        touching = (t for t in singing if t.end == left.start or t.start == left.end)
        if (neighbour := next(touching, None)) and turn.sound is Sound.SINGING:
            start, end = min(neighbour.start, left.start), max(neighbour.end, left.end)
            moved.append(replace(neighbour, start=start, end=end))
        else:
            moved.append(Turn(*left, Sound.SILENCE.value, Sound.SILENCE))
    moved.append(replace(turn, start=to.start, end=to.end))

    # The anchors keep the new edges even if a confirmation is withdrawn later.
    corrections = store.corrections(recording).anchored(moved)
    confirmed = [as_correction(each) for each in moved if each.checked]
    turns = in_order([*outside(corrections.turns, moved), *confirmed])
    corrections = _with_marks_on_turns(replace(corrections, turns=turns))
    store.decisions.set_corrections(recording.id, corrections)


def set_accompaniment(
    store: Store,
    recording: Recording,
    playing: Iterable[Span],
    silent: Iterable[Span],
    withdrawn: Iterable[Span] = (),
) -> None:
    changes = []
    for sound, spans in ((Sound.INSTRUMENT, playing), (Sound.SILENCE, silent)):
        changes += [Turn(*span, sound.value, sound, checked=True) for span in spans]
    corrections = store.corrections(recording)
    kept = outside(corrections.accompaniment, [*changes, *(Turn(*span, "") for span in withdrawn)])
    corrections = replace(corrections, accompaniment=in_order([*kept, *changes]))
    store.decisions.set_corrections(recording.id, corrections)


def as_correction(turn: Turn) -> Turn:
    """Keep only the times of a turn and who or what it is, and call it checked."""
    if turn.singer:
        return turn_by(turn.singer, turn.span, checked=True)
    return Turn(*turn.span, turn.label, turn.sound, checked=True)


def within(span: Span, recording: Recording, shortest: float = SHORTEST) -> Span:
    """Cut a small overshoot from a person's span, and refuse one that lies outside the audio."""
    seconds = recording.seconds or span.end
    if is_beyond(span, seconds) or not round(min(span.end, seconds) - span.start, 3) >= shortest:
        raise UserError(
            f"the time from {span.start:g} to {span.end:g} s must last {shortest} s or more, "
            f"and lie within the recording's {seconds:g} s"
        )
    return to_milliseconds(Span(span.start, min(span.end, seconds)))


def _under_own_voice(turn: Turn, singing: Sequence[Turn], cast: Cast) -> Turn:
    """Of the voices that are merged or linked into the turn's singer, take the one that sings it.

    The diarizer then still tells them apart, and so a merge can be reversed.
    """
    if not turn.singer:
        return turn
    head = cast.head(turn.singer)
    voices = {guess.singer for guess in singing if guess.singer and cast.head(guess.singer) == head}
    theirs = [guess for guess in singing if guess.singer in voices]
    seconds = Counter[SingerId | None]()
    for guess in crop(theirs, [turn.span]) or theirs:
        seconds[guess.singer] += round(1000 * guess.duration)
    voice = seconds.most_common(1)[0][0] if seconds else None
    return replace(turn_by(voice or head, turn.span, turn.checked), confidence=turn.confidence)


def _outlasting(guesses: Sequence[Turn], given: Sequence[Turn], held: Sequence[Turn]) -> list[Turn]:
    """Take the surest guesses, until they and the held turns last longer than the given ones."""
    kept = []
    seconds_left = OUTLASTING * total_seconds(turn.span for turn in given)
    seconds_left -= total_seconds(turn.span for turn in held)
    for guess in sorted(guesses, key=lambda turn: -turn.duration * (turn.confidence or 0.5)):
        if seconds_left > 0:
            kept.append(guess)
            seconds_left -= guess.duration
    return kept


def _with_marks_on_turns(corrections: Corrections) -> Corrections:
    """A mark over a guess would make it pass for a person's work in the next file."""
    annotations = corrections.annotations
    if not annotations.marks:
        return corrections
    marks = []
    for mark in annotations.marks:
        for part in crop([Turn(*mark)], (turn.span for turn in corrections.turns)):
            marks.append(mark._replace(start=part.start, end=part.end))
    return replace(corrections, annotations=replace(annotations, marks=tuple(marks)))
