"""A recording's items under a person's decisions, and each thing that they can decide.

Every act changes a `KnownRecording` in place, and takes an item by its index in `items_of`. From
the first act on, the recording's items lie where the person left them. What an act says of kinds
and singers becomes a correction of the turns, which the next run spreads.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.annotations.names import tidy, turn_of, unmarked
from pysnid.formats.annotations.sheet import to_milliseconds
from pysnid.items.catalogue import catalogue
from pysnid.items.item import SHORTEST, Item, Kind, singers_in
from pysnid.store.decisions import KnownRecording
from pysnid.store.turns import correct, give_turns
from pysnid.store.work import Entry, Statement, Work
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    intersect,
    is_beyond,
    subtract,
)

_SOUNDS = {Kind.SPEECH: Sound.SPEECH, Kind.INSTRUMENTAL: Sound.INSTRUMENT}


class PlaceError(UserError):
    """An item cannot lie at `span`."""

    def __init__(self, span: Span, fault: str) -> None:
        super().__init__(f"the item from {span.start:g} to {span.end:g} s {fault}")
        self.span = span


def catalogued(found: Iterable[Span], turns: Sequence[Turn], work: Work) -> list[Item]:
    """The items of a result: a person's if they have any, and else those at the `found` spans."""
    entries = [*_apart(found)] if work.items is None else work.items
    items = catalogue((entry.span for entry in entries), turns)
    return [_as_decided(item, entry, work) for item, entry in zip(items, entries, strict=True)]


def items_of(known: KnownRecording) -> list[Item]:
    """Those of the last result, with all that has been decided since."""
    return catalogued((item.span for item in known.items()), known.corrected(), known.work)


def entries_of(known: KnownRecording) -> list[Entry]:
    decided = known.work.items
    return [Entry(*item.span) for item in known.items()] if decided is None else [*decided]


def place_items(known: KnownRecording, entries: Iterable[Entry], moved: Collection[Span]) -> None:
    """Make these the recording's items. Those at the `moved` spans push the others' edges back."""
    placed = []
    for entry in entries:
        if entry.span in moved:
            placed.append(_inside(entry, known))
            continue
        left = [span for span in subtract([entry.span], moved) if span.duration >= SHORTEST]
        if not left:
            over = next((span for span in moved if intersect([span], [entry.span])), entry.span)
            raise PlaceError(over, f"covers that at {entry.start:g} s; to join them, drop that one")
        placed += [entry.at(left[0]), *(Entry(*span) for span in left[1:])]
    placed.sort(key=lambda entry: entry.span)
    for first, second in pairwise(placed):
        if second.start < first.end:
            fault = f"starts before the last has ended, at {first.end:g} s; move one of those edges"
            raise PlaceError(second.span, fault)
    known.work = replace(known.work, items=tuple(placed))


def move_item(known: KnownRecording, index: int, span: Span) -> None:
    entries = entries_of(known)
    entries[index] = entries[index].at(span)
    place_items(known, entries, [span])


def add_item(known: KnownRecording, span: Span) -> None:
    place_items(known, [*entries_of(known), Entry(*span)], [span])


def drop_item(known: KnownRecording, index: int) -> None:
    """Its turns stay."""
    entries = entries_of(known)
    del entries[index]
    place_items(known, entries, [])


def split_item(known: KnownRecording, index: int, time: float) -> None:
    """The first part keeps the title and the notes."""
    entries = entries_of(known)
    whole = entries[index]
    first, second = Span(whole.start, time), Span(time, whole.end)
    entries[index : index + 1] = whole.at(first), Entry(*second)
    place_items(known, entries, [first, second])


def join_items(known: KnownRecording, index: int) -> None:
    """With the next one, whose title and notes fill in what this one lacks."""
    entries = entries_of(known)
    if index + 1 >= len(entries):
        raise PlaceError(entries[index].span, "is the last, so there is none to join it with")
    first, second = entries[index : index + 2]
    title, notes = first.title or second.title, {**second.notes, **first.notes}
    entries[index : index + 2] = [Entry(first.start, second.end, title, notes)]
    place_items(known, entries, [])


def set_title(known: KnownRecording, index: int, title: str) -> None:
    _amend(known, index, title=tidy(title))


def set_kind(known: KnownRecording, index: int, kind: Kind) -> None:
    # Marks on turns cannot say how many take turns, so for those kinds the word itself is kept.
    _amend(known, index, kind=None if kind in (*_SOUNDS, Kind.GROUP) else kind)
    item = _heard(known, index)
    if sound := _SOUNDS.get(kind):
        correct(known, [Turn(*item.span, sound.value, sound)])
        return
    is_one_of_two = kind is Kind.SOLO and item.kind is Kind.DUET
    if (
        item.kind is not kind
        and not is_one_of_two
        and (earlier := _last_as(kind, item.span, known))
    ):
        # A kind that is typed back brings back the names and the groups that it had.
        correct(known, [Turn(*turn.span, _as_typed(turn)) for turn in earlier], [item.span])
        return
    singing = item.turns if item.kind.is_sung else _singing_in(item.span, known)
    marks = []
    for turn in singing:
        own = turn.voices or Voices.SOLO
        asked = Voices.GROUP if kind is Kind.GROUP else Voices.SOLO
        voices = own if kind is Kind.LEADER_AND_GROUP else asked
        if voices is not own or not item.kind.is_sung:
            marks.append(Turn(*turn.span, voices.value))
    correct(known, marks, [] if item.kind.is_sung else [item.span])
    if is_one_of_two:
        set_singer(known, index, _leader(item))


def set_singer(known: KnownRecording, index: int, credit: str) -> None:
    """Give the item's solo turns, or a group's turns, to a name. `A & B` are two in turn.

    Where no turns can take the names, only the catalogue has them.
    """
    _amend(known, index, singers=())
    item, credit = _heard(known, index), tidy(credit)
    typed = turn_of(item.span, credit)
    is_group = typed.voices is Voices.GROUP or item.kind is Kind.GROUP
    names = (credit,) if is_group and credit else singers_in(credit)
    if not names:
        return
    if kinds := [kind for kind, sound in _SOUNDS.items() if sound is typed.sound]:
        set_kind(known, index, kinds[0])
        return
    if len(names) != len(item.singers) and entries_of(known)[index].kind in (Kind.SOLO, Kind.DUET):
        _amend(known, index, kind=None)
    if not item.kind.is_sung or len(names) > len(item.singers):
        _amend(known, index, singers=names)
    elif len(names) == 1:
        own = (turn for turn in item.turns if is_group or turn.voices is not Voices.GROUP)
        # A guest whom the person has named stays.
        free = (t for t in own if not t.checked or t.is_bare_mark or t.display_name in item.singers)
        give_turns(known, [*free], names[0])
    else:
        former = (old for old in item.singers if old not in names)
        for old, new in zip(former, (n for n in names if n not in item.singers), strict=False):
            give_turns(known, [turn for turn in item.turns if turn.display_name == old], new)


def set_confirmed(known: KnownRecording, index: int, confirmed: bool) -> None:
    """Vouch for the item's singers, or withdraw every correction of the turns in it."""
    _amend(known, index, **({} if confirmed else {"kind": None, "singers": ()}))
    item = _heard(known, index)
    if not confirmed:
        correct(known, [], [item.span])
    elif not item.kind.is_sung:
        set_kind(known, index, item.kind)
    else:
        credited = (turn for turn in item.turns if turn.display_name in item.singers)
        correct(known, [Turn(*turn.span, unmarked(tidy(turn.display_name))) for turn in credited])


def set_accompanied(known: KnownRecording, index: int, accompanied: bool) -> None:
    _amend(known, index)
    sound = Sound.INSTRUMENT if accompanied else Sound.SILENCE
    turns = (Turn(*t.span, sound.value, sound, checked=True) for t in _heard(known, index).turns)
    said = Statement(accompaniment=frozenset(turns))
    known.work = known.work.revised(Statement(), said, known.turns())


def _apart(spans: Iterable[Span]) -> Iterator[Entry]:
    """No tier or cue sheet can hold two items at once."""
    reached = 0.0
    for start, end in sorted(map(to_milliseconds, spans)):
        if end - max(start, reached) >= SHORTEST:
            yield Entry(max(start, reached), end)
            reached = end


def _inside(entry: Entry, known: KnownRecording) -> Entry:
    if round(entry.span.duration, 3) < SHORTEST:
        raise PlaceError(entry.span, f"is shorter than {SHORTEST} s; correct its times")
    seconds = known.seconds or entry.end
    if is_beyond(entry.span, seconds) or entry.start > seconds - SHORTEST:
        raise PlaceError(entry.span, f"lies outside the recording's {seconds:g} s; move it")
    return entry.at(to_milliseconds(Span(entry.start, min(entry.end, seconds))))


def _as_decided(item: Item, entry: Entry, work: Work) -> Item:
    item = replace(item, title=entry.title, notes=entry.notes)
    if not item.kind.is_sung:
        checked = sum(turn.duration for turn in crop(work.turns, [item.span]))
        item = replace(item, confirmed=2 * checked > item.span.duration)
    elif entry.kind is Kind.SOLO and item.kind is not Kind.GROUP:
        item = replace(item, kind=entry.kind, singers=(_leader(item),))
    elif entry.kind and entry.kind is not Kind.SOLO:
        item = replace(item, kind=entry.kind)
    if entry.singers:
        return replace(item.credited_to(entry.singers), confidence=None, confirmed=True)
    return item


def _leader(item: Item) -> str:
    def seconds(name: str) -> float:
        return sum(turn.duration for turn in item.turns if turn.display_name == name)

    return max(item.singers, key=seconds)


def _heard(known: KnownRecording, index: int) -> Item:
    """An item as its turns alone make it."""
    return catalogue([entries_of(known)[index].span], known.corrected())[0]


def _amend(known: KnownRecording, index: int, **changes: Any) -> None:
    entries = entries_of(known)
    entries[index] = replace(entries[index], **changes)
    known.work = replace(known.work, items=tuple(entries))


def _last_as(kind: Kind, span: Span, known: KnownRecording) -> Sequence[Turn]:
    """The singing there, in the latest result that showed it as this kind."""
    earlier = (catalogue([span], turns)[0] for _, turns in known.history())
    return next((item.turns for item in earlier if item.kind is kind), ())


def _as_typed(turn: Turn) -> str:
    """A name if a person gave it, and otherwise only how many sing."""
    return unmarked(tidy(turn.display_name)) if turn.checked else (turn.voices or Voices.SOLO).value


def _singing_in(span: Span, known: KnownRecording) -> Sequence[Turn]:
    """Where an item is sung that we show as not: where we once said so, else where a voice is."""
    for _, turns in known.history():
        if (earlier := catalogue([span], turns)[0]).kind.is_sung:
            return earlier.turns
    is_spoken = catalogue([span], turns := known.turns())[0].kind is Kind.SPEECH
    speech = crop((turn for turn in turns if is_spoken and turn.sound is Sound.SPEECH), [span])
    return speech or [Turn(*span, Sound.SINGING.value)]
