"""The edits in a list of items: items.csv, tracks.csv, or the tier of items in ELAN and Praat."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from pysnid.formats.annotations.names import turn_of, unmarked
from pysnid.formats.item_list import DECIDED, ItemRow
from pysnid.formats.spreadsheet import is_resaved
from pysnid.items.item import Kind
from pysnid.names import name_key, names_nobody
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, SingerId
from pysnid.store.edits import (
    Edit,
    JoinItems,
    MarkSinger,
    NameSinger,
    NewSinger,
    RemoveItem,
    SetItem,
    SingerRef,
)
from pysnid.store.edits.singers import naming
from pysnid.store.importers.directory import Directory
from pysnid.store.records import Recording
from pysnid.store.results import result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Voices, shared_seconds

LAYOUT = frozenset({"start", "end", "title"})
"""The columns that say nothing of who sings."""
_KINDS = {Sound.SPEECH: Kind.SPEECH, Sound.INSTRUMENT: Kind.INSTRUMENTAL}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListChange:
    """One recording's items, before and after a person worked on them.

    Attributes
    ----------
    before, after
        In order of time.
    columns
        Those of ours that the file has. One that is missing says nothing.
    written
        Our own version of the list, which tells whom its labels meant.
    is_partial
        Whether an item that has no row is merely not mentioned, and so stays.
    """

    recording: Recording
    before: Sequence[ItemRow]
    after: Sequence[ItemRow]
    columns: frozenset[str]
    written: Sequence[ItemRow] = ()
    is_partial: bool = False


class RowEdit(NamedTuple):
    edit: Edit
    line: int | None
    """For a message, if the edit is refused."""


def item_edits(store: Store, changes: Sequence[ListChange]) -> Iterator[RowEdit]:
    """Work out the edits in one file. Apply each before asking for the next."""
    importers = [_ListImporter(store, change) for change in changes]
    typed: dict[SingerId, dict[str, tuple[_ListImporter, ItemRow]]] = defaultdict(dict)
    for importer in importers:
        for singer, row in importer.names_for_voices():
            typed[singer].setdefault(name_key(row.credit), (importer, row))
    for singer, names in typed.items():
        if len(names) == 1:
            importer, row = next(iter(names.values()))
            yield RowEdit(importer.name_voice(singer, row.credit), row.line)
        else:
            logger.info(
                "You gave one singer several names, so each name applies only to the rows in "
                "which you typed it"
            )
    for importer in importers:
        yield from importer.edits()


def distance(before: Sequence[ItemRow], after: Sequence[ItemRow], columns: frozenset[str]) -> int:
    """Count the rows and cells that a person must have changed."""
    pairs = pair_rows(after, before)
    cells = sum(len(_changes(before[old], after[new], columns)) for new, old in pairs.items())
    return cells + len(before) + len(after) - 2 * len(pairs)


def from_elsewhere(
    store: Store, recording: Recording, rows: Sequence[ItemRow], version: str
) -> ListChange | None:
    """Take the titles, notes and edges from a list whose guesses are not this project's.

    We write no title or note of our own, so those are a person's wherever the list is from.
    """
    if not (version.startswith(DECIDED) or any(row.title or row.notes for row in rows)):
        return None
    shown = list(map(ItemRow.of, result_of(store, recording).items))
    corrections = store.corrections(recording)
    if not (corrections.items or corrections.dropped):
        return ListChange(recording, shown, rows, LAYOUT)
    # What it would undo cannot be told from what it adds, so it only fills in what is empty.
    filled = list(shown)
    for new, old in pair_rows(rows, shown).items():
        title, notes = shown[old].title or rows[new].title, {**rows[new].notes, **shown[old].notes}
        filled[old] = replace(shown[old], title=title, notes=notes)
    return ListChange(recording, shown, filled, LAYOUT)


class _Spanned(Protocol):
    @property
    def span(self) -> Span: ...


def pair_rows(rows: Sequence[_Spanned], others: Sequence[_Spanned]) -> dict[int, int]:
    """Pair the places of rows that are each other's nearest. Rows get sorted, so time decides."""
    spans, other_spans = [row.span for row in rows], [row.span for row in others]
    if spans == other_spans:
        return {place: place for place in range(len(spans))}
    pairs = {}
    for place, span in enumerate(spans):
        other = _nearest(span, other_spans)
        if other is not None and _nearest(other_spans[other], spans) == place:
            pairs[place] = other
    return pairs


class _ListImporter:
    def __init__(self, store: Store, change: ListChange) -> None:
        self._store, self._recording, self._change = store, change.recording, change
        self._directory = Directory.of_rows(
            store, change.recording, change.written or change.before
        )
        self._pairs = pair_rows(change.after, change.before)
        items = result_of(store, change.recording).items
        self._ids: dict[int, ItemId] = {}
        """Today's item for each of the rows before, by its place."""
        for place, now in pair_rows(change.before, items).items():
            self._ids[place] = items[now].id or 0
        present = {item.id for item in items}
        for place, row in enumerate(change.before):
            if row.id and row.id in present and row.id not in self._ids.values():
                self._ids[place] = row.id
        self._added_since = [item for item in items if item.id not in self._ids.values()]

    def names_for_voices(self) -> Iterator[tuple[SingerId, ItemRow]]:
        """Find the rows where a name was typed for a whole voice, and not just for one item.

        On a tape that is not linked the diarizer spreads the name, so there none are needed.
        """
        store, directory, change = self._store, self._directory, self._change
        if not (store.is_night or store.settings.link):
            return
        cast = Cast(store)
        for new, old in self._pairs.items():
            was, row = change.before[old], change.after[new]
            if "singers" not in _changes(was, row, change.columns) or not self._is_name(row):
                continue
            singer, other = directory.find(was.credit), directory.find(row.credit)
            is_here = other and cast.head(other) in cast.singers_in(self._recording)
            # To give an item to somebody who is in the list already corrects that item alone.
            if singer is None or (other and (is_here or not store.is_night)):
                continue
            singer = cast.head(singer)
            if self._has_left(old, singer):
                continue
            is_renamed = store.is_night and self._is_retyped_throughout(singer, was.credit)
            if is_renamed or not cast.name(singer):
                yield singer, row

    def name_voice(self, singer: SingerId, name: str) -> Edit:
        chosen = [row.span for row in self._change.before]
        to = self._directory.find(name) or NewSinger(unmarked(name))
        return naming(self._store, self._recording, singer, to, chosen, only_here=False)

    def edits(self) -> Iterator[RowEdit]:
        before, after, ids = self._change.before, self._change.after, self._ids
        yield from self._removals()
        moves, cells = [], []
        twins = pair_rows(after, self._added_since)
        for place, row in enumerate(after):
            if place in self._pairs:
                was, id_ = before[self._pairs[place]], ids.get(self._pairs[place])
                changes = _changes(was, row, self._change.columns)
                if not changes:
                    continue
            else:
                was, id_ = self._source_of(row), None
                changes = _changes(was, row, self._change.columns)
                if place in twins:
                    id_ = self._added_since[twins[place]].id
            if id_ is None or place not in self._pairs:
                changes |= self._as_new_row(was, row)
            moves.append((id_, was, row, changes))

        # Edges that move inwards go first, so that no row seems to cover one that makes way for it.
        for id_, was, row, changes in moves:
            start = row.start if "start" in changes and was.start < row.start < was.end else None
            end = row.end if "end" in changes and was.start < row.end < was.end else None
            if id_ and (start or end):
                yield RowEdit(SetItem(self._recording.id, id_, start, end), row.line)
        for id_, was, row, changes in moves:
            start, end = changes.pop("start", None), changes.pop("end", None)
            if start is not None or end is not None:
                yield RowEdit(SetItem(self._recording.id, id_, start, end), row.line)
            cells.append((id_ or self._item_at(row.span), was, row, changes))
        for id_, was, row, changes in cells:
            for edit in self._cell_edits(id_, was, row, changes):
                yield RowEdit(edit, row.line)

    def _removals(self) -> Iterator[RowEdit]:
        """A row that has gone is joined to one that now covers it, and is otherwise dropped."""
        before, after, recording = self._change.before, self._change.after, self._recording.id
        joins = []
        for place, was in enumerate(before):
            if place in self._pairs.values() or place not in self._ids:
                continue
            for new, old in self._pairs.items():
                is_covered = 2 * shared_seconds(after[new].span, was.span) > was.span.duration
                if is_covered and old in self._ids:
                    join = JoinItems(recording, self._ids[old], self._ids[place])
                    joins.append((abs(old - place), RowEdit(join, after[new].line)))
                    break
            else:
                if not self._change.is_partial:
                    yield RowEdit(RemoveItem(recording, self._ids[place]), None)
        yield from (join for _, join in sorted(joins, key=lambda pair: pair[0]))

    def _as_new_row(self, source: ItemRow, row: ItemRow) -> dict[str, Any]:
        """The cells that were copied with a row describe the new item, but confirm no guess."""
        changes: dict[str, Any] = {"start": row.start, "end": row.end}
        if row.title or self._store.is_night:
            changes["title"] = row.title
        if row.notes:
            changes["notes"] = row.notes
        if row.confirmed and "confirmed" in self._change.columns:
            changes["confirmed"] = True
        elif source.confirmed and row.confirmed is None:
            changes["confirmed"] = None  # The cell is empty for want of typing.
        return changes

    def _source_of(self, row: ItemRow) -> ItemRow:
        """Find the row whose cells a new one began with, if it was copied, moved or pasted back."""

        def likeness(other: ItemRow) -> tuple[bool, bool, float]:
            is_same_singer = is_resaved(row.credit, other.credit)
            return is_same_singer, other.kind is row.kind, shared_seconds(other.span, row.span)

        sources = []
        for other in self._change.before:
            shorter = min(other.span.duration, row.span.duration)
            if 2 * shared_seconds(other.span, row.span) > shorter:
                sources.append(other)
        if row.has_confidence or row.file:  # Nobody types those, so the row is one of ours.
            for version in self._recording.list_versions:
                sources += self._store.get(schema.ITEM_ROWS, version.blob) or ()
        source = max(sources, key=likeness, default=ItemRow(*row.span))
        return replace(source, credit="", kind=None) if not row.credit else source

    def _cell_edits(
        self, id_: ItemId, was: ItemRow, row: ItemRow, changes: dict[str, Any]
    ) -> Iterator[Edit]:
        recording, singers = self._recording.id, None
        if was.kind is None and "kind" in changes:
            shown = result_of(self._store, self._recording).item(id_)
            if shown and shown.kind is changes["kind"]:
                del changes["kind"]  # Filling an empty cell with what we show corrects nothing.
        if changes.pop("singers", None) is not None:
            typed = turn_of(row.span, row.credit)
            if typed.sound in _KINDS and not self._directory.find(row.credit):
                changes["kind"] = _KINDS[typed.sound]
            elif respelling := self._respelling(was, row):
                yield respelling
                changes.setdefault("confirmed", bool(respelling.name))
            elif row.credit or self._store.is_night:
                singers = self._singers_in(row, was)
                if self._store.is_night and row.confirmed is False:
                    changes["confirmed"] = False
                if singers and typed.voices and not self._directory.is_label(row.credit):
                    yield MarkSinger(singers[0], typed.voices)
        if changes.get("confirmed") and singers is None:
            # They vouch for what the row showed, which may not be the latest guess.
            if row.kind and not row.kind.is_sung:
                changes["kind"] = row.kind
            if row.credit and not names_nobody(row.credit):
                singers = self._singers_in(row, was)
        if singers is not None or any(value is not None for value in changes.values()):
            within = None if row.span != was.span else row.span
            yield SetItem(recording, id_, singers=singers, within=within, **changes)

    def _respelling(self, was: ItemRow, row: ItemRow) -> NameSinger | None:
        """Another spelling of a singer's name corrects it, and their old label takes it off."""
        singer, cast = self._directory.find(was.credit), Cast(self._store)
        if singer is None or not cast.name(singer := cast.head(singer)):
            return None
        if name_key(row.credit) == name_key(was.credit) == name_key(cast.name(singer)):
            return NameSinger(singer, row.credit)
        if self._directory.is_label(row.credit) and self._directory.find(row.credit) == singer:
            return NameSinger(singer, "")
        return None

    def _singers_in(self, row: ItemRow, was: ItemRow) -> Sequence[SingerRef] | None:
        if was.singer_ids and is_resaved(row.credit, was.credit):
            return was.singer_ids
        directory, voices = self._directory, turn_of(row.span, row.credit).voices
        is_group = voices is Voices.GROUP or (row.kind or was.kind) is Kind.GROUP
        names = [row.credit] if is_group and row.credit else directory.names_in(row.credit)
        if names and all(map(names_nobody, names)) and directory.is_label(was.credit):
            return None  # It has no name already.
        singers: list[SingerRef] = []
        for name in names:
            nobody = NewSinger(voices=Voices.GROUP if is_group else Voices.SOLO)
            singers.append(nobody if names_nobody(name) else directory.singer(name))
        return singers

    def _is_name(self, row: ItemRow) -> bool:
        """Whether a row's cell is the name of one person or group."""
        directory, typed = self._directory, turn_of(row.span, row.credit)
        if names_nobody(row.credit) or directory.is_label(row.credit) or typed.voices:
            return False
        is_one = row.kind is Kind.GROUP or len(directory.names_in(row.credit)) == 1
        return is_one and typed.sound is Sound.SINGING and row.confirmed is not False

    def _has_left(self, place: int, singer: SingerId) -> bool:
        """Whether the item of an older row has gone to another singer since it was written."""
        item = result_of(self._store, self._recording).item(self._ids.get(place, 0))
        if item is None or singer in item.singer_ids:
            return False
        # A model's guess at a name is still about the same voice.
        is_recognised = any(self._store.identities[id_].enrolled_as for id_ in item.singer_ids)
        return item.confirmed or not is_recognised

    def _is_retyped_throughout(self, singer: SingerId, name: str) -> bool:
        if self._store.identities[singer].enrolled_as:
            return False
        for row in self._change.after:
            if name_key(name) in map(name_key, self._directory.names_in(row.credit)):
                return False
        return True

    def _item_at(self, span: Span) -> ItemId:
        items = result_of(self._store, self._recording).items
        return max(items, key=lambda item: shared_seconds(item.span, span)).id or 0


def _changes(was: ItemRow, row: ItemRow, columns: frozenset[str]) -> dict[str, Any]:
    """Name the cells that differ as `SetItem` does. A spreadsheet's way with a cell is no edit."""
    changes: dict[str, Any] = {}
    if row.start != was.start:
        changes["start"] = row.start
    if row.end != was.end:
        changes["end"] = row.end
    if "title" in columns and not is_resaved(row.title, was.title):
        changes["title"] = row.title
    if notes := changed_notes(was.notes, row.notes):
        changes["notes"] = notes
    if "kind" in columns and row.kind and row.kind is not was.kind:
        changes["kind"] = row.kind
    if "singer" in columns and not is_resaved(row.credit, was.credit):
        changes["singers"] = row.credit
    has_a_say = row.confirmed is not None or was.confirmed
    if "confirmed" in columns and row.confirmed != was.confirmed and has_a_say:
        changes["confirmed"] = bool(row.confirmed)
    if "accompaniment" in columns and row.accompanied not in (None, bool(was.accompanied)):
        changes["accompanied"] = row.accompanied
    return changes


def changed_notes(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    changed = {}
    for heading in (*before, *after):
        if not is_resaved(after.get(heading, ""), before.get(heading, "")):
            changed[heading] = after.get(heading, "")
    return changed


def newly_listed(
    listed: Mapping[str, str], listed_before: Mapping[str, str], known: Mapping[str, str]
) -> dict[str, str]:
    """Pick the cells to take from a list that is given again. It undoes no later correction."""
    news = {}
    for heading, text in listed.items():
        if heading not in known or text != listed_before.get(heading):
            news[heading] = text
    return news


def _nearest(span: Span, others: Sequence[Span]) -> int | None:
    best, best_likeness = None, 0.0
    for place, other in enumerate(others):
        if other.start < span.end and span.start < other.end:
            likeness = shared_seconds(span, other) / (span.duration + other.duration)
            likeness += span.start == other.start  # A row that swallowed the next is still itself.
            if likeness > best_likeness:
                best, best_likeness = place, likeness
    return best
