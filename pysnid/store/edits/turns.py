"""What edits do to a recording's turns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.annotations.sheet import surest, to_milliseconds
from pysnid.items.item import SHORTEST
from pysnid.store.cast import Cast
from pysnid.store.decisions import Corrections, SingerId, in_order, joined, outside_own, turn_by
from pysnid.store.records import Recording
from pysnid.store.results import voice_turns
from pysnid.store.store import Store
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    by_label,
    crop,
    is_beyond,
    outside,
    shared_seconds,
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
    kept: Sequence[Turn] = (),
) -> None:
    """Add corrections. Those of the `turns` that are not checked become anchors.

    They take the place of all else at their times, except for the singing in `kept`.
    """
    cast, guesses = Cast(store), voice_turns(store, recording)
    singing = [guess for guess in guesses if guess.singer]
    turns = [_under_own_voice(turn, singing, cast) for turn in turns]
    staying = _parts_named(singing, kept, partial(cast.singer_of, recording))
    staying_checked = [turn for turn in staying if turn.checked]
    earlier = replace(store.corrections(recording), partners=())
    holes = [*(turn for turn in turns if turn.checked), *(Turn(*span, "") for span in withdrawn)]
    earlier_turns = _cut(earlier.turns, holes, staying_checked)

    # Where one voice of a duet turns out to be no singing, the other goes on. It needs an anchor,
    # or the analysis would find both again.
    unsung = [turn for turn in turns if turn.sound is not Sound.SINGING]
    checked = [turn for turn in (*sung(turns), *outside(unsung, staying)) if turn.checked]
    anchors = [turn for turn in turns if not turn.checked]
    corrections = replace(earlier, turns=in_order(joined([*earlier_turns, *checked])))
    corrections = corrections.anchored([*anchors, *_overlapping(staying, unsung)])
    remaining = _cut(held_singing(store, recording), turns, staying)
    remaining += outside(sung(anchors), outside_own(earlier_turns, staying))

    # The diarizer spreads a correction to every turn that sounds like it. So a voice that gains or
    # loses a turn may need an anchor, or it would change hands as a whole.
    free = outside((guess for guess in singing if not guess.checked), corrections.held)
    untouched = _cut(earlier.held, holes, staying)
    still_held = {turn.singer for turn in untouched}
    displaced = outside_own(singing, [*checked, *staying])
    for target in dict.fromkeys(turn.singer for turn in checked if turn.singer):
        given = [turn for turn in checked if turn.singer == target]
        taken = crop(displaced, (turn.span for turn in given))
        own_guesses = [guess for guess in free if guess.singer == target]
        if taken:
            own_held = [turn for turn in untouched if turn.singer == target]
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
    corrections = corrections.with_partners(remaining)
    store.decisions.set_corrections(recording.id, _with_marks_on_turns(corrections))


def move_turn(store: Store, recording: Recording, turn: Turn, to: Span) -> None:
    """Move one of the `voice_turns`, and with it the edge of any singing that it touches.

    Whoever sings at the same time as either of those stays as they are.
    """
    to, singing = within(to, recording), sung(voice_turns(store, recording))
    partners, vacated = sung_with(turn, singing), outside([turn], [Turn(*to, "")])
    others = [other for other in singing if other != turn and other not in partners]
    moved, staying = [], [*partners]
    for left in outside(vacated, partners):
        touching = (t for t in others if t.end == left.start or t.start == left.end)
        if (neighbour := next(touching, None)) and turn.sound is Sound.SINGING:
            start, end = min(neighbour.start, left.start), max(neighbour.end, left.end)
            moved.append(replace(neighbour, start=start, end=end))
            staying += sung_with(neighbour, singing)
        else:
            moved.append(Turn(*left.span, Sound.SILENCE.value, Sound.SILENCE))
    moved.append(replace(turn, start=to.start, end=to.end))

    # The anchors keep the new edges even if a confirmation is withdrawn later. A partner who is
    # left alone needs one too, or the analysis would find both voices there again.
    corrections = store.corrections(recording).anchored([*moved, *_overlapping(partners, vacated)])
    confirmed = [as_correction(each) for each in moved if each.checked]
    turns = in_order(joined([*_cut(corrections.turns, moved, staying), *confirmed]))
    remaining = _cut(held_singing(store, recording), [*moved, turn], staying)
    corrections = replace(corrections, turns=turns).with_partners([*remaining, *moved])
    store.decisions.set_corrections(recording.id, _with_marks_on_turns(corrections))


def held_singing(store: Store, recording: Recording) -> list[Turn]:
    """Get the singing of `voice_turns`, with a mark such as `solo` in place of the guess for it."""
    held = store.corrections(recording).held
    return sung([*held, *outside(voice_turns(store, recording), held)])


def sung_with(turn: Turn, singing: Iterable[Turn]) -> list[Turn]:
    """Find the turns of others who sing at the same time as this one."""
    return _overlapping((other for other in singing if other.label != turn.label), sung([turn]))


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
            f"the time from {span.start:g} to {span.end:g} s must last {shortest} s or more, and "
            f"lie within the recording's {seconds:g} s; correct its start or its end"
        )
    return to_milliseconds(Span(span.start, min(span.end, seconds)))


def _overlapping(turns: Iterable[Turn], others: Sequence[Turn]) -> list[Turn]:
    """Select the whole turns that share any time with the others."""
    return [turn for turn in turns if any(shared_seconds(turn.span, o.span) for o in others)]


def _cut(turns: Iterable[Turn], holes: Sequence[Turn], staying: Sequence[Turn]) -> list[Turn]:
    """Take the time of the holes out of the turns, but for where their own label is staying."""
    spared, parts = by_label(staying), []
    for label, own_turns in by_label(turns).items():
        parts += outside(own_turns, outside(holes, spared.get(label, ())))
    return parts


def _parts_named(
    singing: Sequence[Turn], kept: Iterable[Turn], singer_of: Callable[[SingerId], SingerId]
) -> list[Turn]:
    """Find what the kept singers do sing at those times. It stays checked only if both say so."""
    parts = []
    for turn in kept:
        for part in crop(singing, [turn.span]):
            if part.singer and turn.singer and singer_of(part.singer) == singer_of(turn.singer):
                parts.append(replace(part, checked=part.checked and turn.checked))
    return parts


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
