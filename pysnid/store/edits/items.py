"""What edits do to a recording's items: their edges, their titles, and who sings them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.annotations.sheet import to_milliseconds
from pysnid.items.catalogue import catalogue
from pysnid.items.item import SHORTEST, UNTITLED, Item, Kind
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemCorrection, ItemId, SingerId, turn_by
from pysnid.store.edits.turns import LeastLike, set_accompaniment, set_turns
from pysnid.store.placement import sources_of
from pysnid.store.records import Recording
from pysnid.store.results import (
    Result,
    earlier_turns,
    found_items,
    leading_turn,
    remember_turns,
    result_of,
)
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Turn, Voices, clock, crop, is_beyond, subtract, union

_SOUNDS = {Kind.SPEECH: Sound.SPEECH, Kind.INSTRUMENTAL: Sound.INSTRUMENT}


def change_item(
    store: Store, recording: Recording, result: Result, item: Item, **changes: Any
) -> None:
    """Change fields of one item's correction."""
    changed = replace(_correction_of(store, recording, item), **changes)
    _keep(store, recording, result, [changed])


# Edges


def move_item(
    store: Store, recording: Recording, id_: ItemId | None, start: float | None, end: float | None
) -> ItemId:
    """Fix one or both edges of an item or, without an id, add one. Returns the item's id."""
    result = result_of(store, recording)
    if id_ is None:
        if start is None or end is None:
            raise UserError(f"a new {store.item_noun} needs a start and an end")
        old, left = ItemCorrection(store.new_item(), Span(start, end)), []
    else:
        old = _correction_of(store, recording, find_item(result, id_))
        left = [old.span]
    wanted = Span(old.span.start if start is None else start, old.span.end if end is None else end)
    span = _inside(store, wanted, recording)
    fixed = old.fixed_start or start is not None, old.fixed_end or end is not None
    changed = [replace(old, span=span, fixed_start=fixed[0], fixed_end=fixed[1])]
    for other in result.items:
        if other.id != old.id and other.start < span.end and span.start < other.end:
            changed += _making_way(store, _correction_of(store, recording, other), span)
    _keep(store, recording, result, changed, dropped=subtract(left, [span]))
    return old.id


def split_item(store: Store, recording: Recording, id_: ItemId, time: float) -> None:
    result = result_of(store, recording)
    whole = _correction_of(store, recording, find_item(result, id_))
    first = replace(
        whole, span=_inside(store, Span(whole.span.start, time), recording), fixed_end=True
    )
    second = _later_part(store, whole, _inside(store, Span(time, whole.span.end), recording))
    _keep(store, recording, result, [first, second])


def join_items(store: Store, recording: Recording, id_: ItemId, other_id: ItemId) -> None:
    result = result_of(store, recording)
    item, other = find_item(result, id_), find_item(result, other_id)
    first, second = sorted((item, other), key=lambda each: each.span)
    if result.items.index(second) != result.items.index(first) + 1:
        raise UserError(f"only two {store.item_noun}s that lie next to each other can be joined")
    titles = [each.title for each in (first, second) if not UNTITLED.fullmatch(each.title)]
    notes = dict(first.notes)
    for heading, text in second.notes.items():
        notes[heading] = "; ".join(dict.fromkeys([notes.get(heading, text), text]))
    joined = replace(
        _correction_of(store, recording, item),
        span=Span(first.start, second.end),
        fixed_start=_correction_of(store, recording, first).fixed_start,
        fixed_end=_correction_of(store, recording, second).fixed_end,
        title=" / ".join(dict.fromkeys(titles)) or item.title or None,
        notes=notes,
    )
    if store.is_night and item.singer_ids != other.singer_ids:
        # A song has one singer or two, so it keeps those of one part: a confirmed one's, if any.
        source = other if other.confirmed and not item.confirmed else item
        if not source.is_in_doubt:
            joined = replace(
                joined, kind=source.kind, singers=source.singer_ids, confirmed=source.confirmed
            )
    _keep(store, recording, result, [joined], removed=other_id)


def remove_item(store: Store, recording: Recording, id_: ItemId) -> None:
    result = result_of(store, recording)
    _keep(store, recording, result, [], removed=id_, dropped=[find_item(result, id_).span])


def find_item(result: Result, id_: ItemId) -> Item:
    if (item := result.item(id_)) is None:
        raise UserError(f"{result.file} has no item {id_}; it may have been joined or dropped")
    return item


# Kinds and singers. On a tape these become corrections of the turns, which the next analysis
# spreads. Only what no turns can say is kept with the item.


class ItemEditor:
    """Corrects who or what is heard in one item. `seen` limits that to what the person saw."""

    def __init__(
        self,
        store: Store,
        recording: Recording,
        id_: ItemId,
        seen: Span | None,
        least_like: LeastLike | None,
    ) -> None:
        self._store, self._recording, self._id = store, recording, id_
        self._seen, self._least_like = seen, least_like

    def change(self, **changes: Any) -> None:
        result = result_of(self._store, self._recording)
        change_item(self._store, self._recording, result, find_item(result, self._id), **changes)

    def set_kind(self, kind: Kind) -> None:
        if self._store.is_night:
            singers = self._correction().singers
            if singers is not None and kind is Kind.SOLO:
                self.change(singers=singers[:1])
            if not kind.is_sung:
                self.change(singers=None, confirmed=False)
            self.change(kind=kind)
            return
        # Marks on turns cannot say how many take turns, so for those kinds the word itself is kept.
        self.change(kind=None if kind in (*_SOUNDS, Kind.GROUP) else kind)
        remember_turns(self._store, self._recording, result_of(self._store, self._recording).turns)
        heard = self._heard()
        is_one_of_two = kind is Kind.SOLO and heard.kind is Kind.DUET
        if sound := _SOUNDS.get(kind):
            self._correct([Turn(*heard.span, sound.value, sound, checked=True)])
        elif kind is not heard.kind and not is_one_of_two and (earlier := self._last_as(kind)):
            # A kind that is typed back brings back the names and the groups that it had.
            self._correct(list(map(_as_decided, earlier)), [heard.span])
        else:
            self._mark_voices(kind, heard)
        if is_one_of_two and (leader := leading_turn(heard).singer):
            self.set_singers([leader])

    def set_singers(self, singers: Sequence[SingerId], alone: bool = False) -> None:
        """Give the item's solo turns, or a group's turns, to these singers."""
        singers, cast = list(dict.fromkeys(singers)), Cast(self._store)
        shown, heard = self._shown(), self._heard()
        if len(singers) != len(shown.singers) and self._correction().kind in (Kind.SOLO, Kind.DUET):
            self.change(kind=None)
        if len(singers) == 1 and shown.kind is Kind.GROUP and not cast.voices(singers[0]):
            self._store.identities[singers[0]].voices = Voices.GROUP
        if self._store.is_night or not heard.turns or len(singers) > len(heard.singers):
            self.change(singers=tuple(singers), confirmed=bool(singers))
            return
        self.change(singers=None, confirmed=False)

        given, kept = [], []
        if len(singers) == 1:
            is_group = heard.kind is Kind.GROUP or cast.voices(singers[0]) is Voices.GROUP
            for turn in heard.turns:
                is_guest = turn.checked and turn.singer and turn.singer not in heard.singer_ids
                if not is_guest and (is_group or turn.voices is not Voices.GROUP):
                    given.append(turn_by(singers[0], turn.span, checked=True))
                else:
                    kept.append(turn)
        else:
            leaving = [id_ for id_ in heard.singer_ids if id_ not in singers]
            coming = [id_ for id_ in singers if id_ not in heard.singer_ids]
            successors = dict(zip(leaving, coming, strict=False))
            for turn in heard.turns:
                if turn.singer and turn.singer in successors:
                    given.append(turn_by(successors[turn.singer], turn.span, checked=True))
                else:
                    kept.append(turn)
        self._correct(given, alone=alone, kept=kept)

    def confirm(self) -> None:
        shown, heard = self._shown(), self._heard()
        if self._store.is_night or self._correction().singers is not None:
            if shown.singer_ids:
                self.change(singers=shown.singer_ids, confirmed=True)
        elif not heard.kind.is_sung:
            self.set_kind(heard.kind)
        else:
            credited = []
            for turn in heard.turns:
                if turn.singer and turn.singer in heard.singer_ids:
                    credited.append(turn_by(turn.singer, turn.span, checked=True))
            self._correct(credited, kept=heard.turns)

    def withdraw(self) -> None:
        """A song keeps a singer who is not the one that it was heard with, but as a guess."""
        singers = self._shown().singer_ids
        if not self._store.is_night:
            self.change(kind=None, singers=None, confirmed=False)
            self._correct([], [self._heard().span])
            return
        self.change(singers=None, confirmed=False)
        if self._shown().singer_ids != singers:
            self.change(singers=singers)

    def set_accompanied(self, accompanied: bool) -> None:
        if self._store.is_night:
            self.change(accompanied=accompanied)
            return
        spans = [turn.span for turn in self._heard().turns]
        playing, silent = (spans, []) if accompanied else ([], spans)
        set_accompaniment(self._store, self._recording, playing, silent)

    def _shown(self) -> Item:
        return find_item(result_of(self._store, self._recording), self._id)

    def _heard(self) -> Item:
        """The item as its turns alone make it."""
        result = result_of(self._store, self._recording)
        span = find_item(result, self._id).span
        if self._seen and (seen := crop([Turn(*span, "")], [self._seen])):
            span = seen[0].span
        return catalogue([span], result.turns)[0]

    def _correction(self) -> ItemCorrection:
        return _correction_of(self._store, self._recording, self._shown())

    def _correct(
        self,
        turns: Sequence[Turn],
        withdrawn: Iterable[Span] = (),
        alone: bool = False,
        kept: Sequence[Turn] = (),
    ) -> None:
        set_turns(self._store, self._recording, turns, withdrawn, alone, self._least_like, kept)

    def _mark_voices(self, kind: Kind, heard: Item) -> None:
        """Mark the item's singing as a soloist's or a group's, wherever it is not that yet."""
        marks = []
        for turn in heard.turns if heard.kind.is_sung else self._lost_singing(heard):
            found = turn.voices or Voices.SOLO
            asked = Voices.GROUP if kind is Kind.GROUP else Voices.SOLO
            voices = found if kind is Kind.LEADER_AND_GROUP else asked
            if voices is not found or not heard.kind.is_sung:
                marks.append(Turn(*turn.span, voices.value, checked=True))
        self._correct(marks, [] if heard.kind.is_sung else [heard.span])

    def _earlier_forms(self) -> Iterable[Item]:
        span = self._heard().span
        for _, turns in earlier_turns(self._store, self._recording):
            yield catalogue([span], turns)[0]

    def _last_as(self, kind: Kind) -> Sequence[Turn]:
        """The singing in the item, in the latest version that showed it as this kind."""
        return next((item.turns for item in self._earlier_forms() if item.kind is kind), ())

    def _lost_singing(self, heard: Item) -> Sequence[Turn]:
        """Where an item is sung that we show as not: where we once said so, or where a voice is."""
        for item in self._earlier_forms():
            if item.turns:
                return item.turns
        turns = result_of(self._store, self._recording).turns
        speech = crop((turn for turn in turns if turn.sound is Sound.SPEECH), [heard.span])
        return speech if speech and heard.kind is Kind.SPEECH else [Turn(*heard.span, "")]


def _as_decided(turn: Turn) -> Turn:
    """A singer if a person gave one, and otherwise only how many sing."""
    if turn.checked and turn.singer:
        return turn_by(turn.singer, turn.span, checked=True)
    return Turn(*turn.span, (turn.voices or Voices.SOLO).value, checked=True)


def _correction_of(store: Store, recording: Recording, item: Item) -> ItemCorrection:
    assert item.id is not None
    for correction in store.corrections(recording).items:
        if correction.id == item.id:
            return replace(correction, span=item.span)
    return ItemCorrection(item.id, item.span)


def _making_way(store: Store, neighbour: ItemCorrection, span: Span) -> list[ItemCorrection]:
    """Shorten an item that lies in a span's way, or part it if the span lies inside it."""
    parts = [part for part in subtract([neighbour.span], [span]) if part.duration >= SHORTEST]
    if not parts:
        raise UserError(
            f"this would cover the whole {store.item_noun} that starts at "
            f"{clock(neighbour.span.start)}; join the two, or remove that one first"
        )
    if parts[0].start >= span.end:
        return [replace(neighbour, span=parts[0], fixed_start=True)]
    first = replace(neighbour, span=parts[0], fixed_end=True)
    return [first, *(_later_part(store, neighbour, part) for part in parts[1:])]


def _later_part(store: Store, whole: ItemCorrection, span: Span) -> ItemCorrection:
    return replace(whole, id=store.new_item(), span=span, fixed_start=True, title="", notes={})


def _inside(store: Store, span: Span, recording: Recording) -> Span:
    item = f"the {store.item_noun} from {span.start:g} to {span.end:g} s"
    if not round(span.duration, 3) >= SHORTEST:
        raise UserError(f"{item} is shorter than {SHORTEST} s; correct its times")
    seconds = recording.seconds or span.end
    if is_beyond(span, seconds) or span.start > seconds - SHORTEST:
        raise UserError(f"{item} lies outside the recording's {seconds:g} s; move it")
    return to_milliseconds(Span(span.start, min(span.end, seconds)))


def _keep(
    store: Store,
    recording: Recording,
    result: Result,
    changed: Sequence[ItemCorrection],
    removed: ItemId | None = None,
    dropped: Iterable[Span] = (),
) -> None:
    """Store corrections. Every other one is noted where it lies now, so that none overlap."""
    corrections, found = store.corrections(recording), found_items(store, recording, result.turns)
    spans = {item.id: item.span for item in result.items if item.id != removed}
    items = {}
    for item in corrections.items:
        if item.id in spans:
            items[item.id] = replace(item, span=spans[item.id])
    for item in changed:
        items[item.id] = replace(item, is_joined=len(sources_of(item.span, found)) > 1)
    kept = [item for item in items.values() if item != ItemCorrection(item.id, item.span)]
    gaps = subtract(union([*corrections.dropped, *dropped]), (item.span for item in changed))
    kept.sort(key=lambda item: item.span)
    corrections = replace(corrections, items=tuple(kept), dropped=tuple(gaps))
    store.decisions.set_corrections(recording.id, corrections)
