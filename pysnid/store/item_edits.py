"""Take the edits to items.csv, and to tiers of items, into a diarization's decisions."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.item_tier import has_kind, item_intervals, items_on
from pysnid.formats.annotations.matching import some
from pysnid.formats.annotations.names import tidy
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.ids import is_anonymous
from pysnid.formats.item_list import (
    COLUMNS,
    DECIDED,
    SavedItems,
    read_item_rows,
    saved_items,
    version_of,
)
from pysnid.formats.spreadsheet import Row, restored
from pysnid.items.edits import counterpart
from pysnid.items.item import Item, singers_in
from pysnid.store import items as acts
from pysnid.store.decisions import Decisions, KnownRecording, pack_items, unpack_items
from pysnid.store.edits import Intake
from pysnid.store.originals import item_originals
from pysnid.store.output import ITEMS, TABLES, took_in
from pysnid.store.song_edits import changes_in, differences, rebase
from pysnid.store.work import Entry
from pysnid.timeline import intersect

_ON_A_TIER = frozenset({"start", "end", "kind", "singer", "title"})
_LAYOUT = {"start", "end", "title"}
_EARLIER = f"shows items as pysnid once wrote them, so it changes none; undo edits in {ITEMS}"
_UNKNOWN = "%s: is not from this folder's result for %s, so its kinds and singers are passed over"

logger = logging.getLogger(__name__)


def take_list(intake: Intake, key: str, path: Path, has_stayed: bool = False) -> None:
    """`key` is the file's name, or its whole path if it lies elsewhere."""
    decisions, rows = intake.decisions, read_item_rows(path, item_originals(intake.decisions, key))
    is_inside = key == path.name
    grouped = _by_recording(rows, decisions, is_inside)
    lists = {}
    for id_, own in grouped.items():
        known, versions = decisions.recordings[id_], [*filter(None, map(_version, own))]
        # Rows may have been pasted in from an older list.
        version = next((v for v in reversed(known.lists) if v in versions), [*versions, ""][0])
        lists[id_] = saved_items(own, known.file or id_, known.seconds or math.inf, version)
    for id_ in _emptied(rows, decisions, [*grouped], path) if is_inside else ():
        latest = next(reversed(decisions.recordings[id_].lists), "")
        lists[id_] = SavedItems([], frozenset(COLUMNS), latest)
    is_anothers = not (is_inside or _is_copy(lists, decisions))
    for id_, saved in lists.items():
        is_told = bool(saved.version) or saved.is_handmade
        own_list = replace(saved, is_anothers=is_anothers and not is_told)
        _take(intake, id_, own_list, key, path, has_stayed)
    if rows:
        kept = [] if key == ITEMS else decisions.columns.get(ITEMS, [])
        decisions.columns[ITEMS] = [*dict.fromkeys([*kept, *rows[0].added(COLUMNS)])]


def take_tier(intake: Intake, id_: str, sheet: Sheet, key: str, has_stayed: bool = False) -> None:
    """`has_stayed` says that the file has been the person's since it was last read."""
    if (intervals := sheet.roles.items) is None:
        return
    version = sheet.record.item_version if sheet.record else ""
    written = items_on(sheet.record.items) if sheet.record and version else None
    kindless = items_on(each for each in intervals if not has_kind(each))
    known = intake.decisions.recordings[id_]
    if not known.versions and written not in (None, items_on(intervals)):
        known.remember(sheet.turns)  # Before a first run, only these can take a typed name.
    is_ours = sheet.record is not None and sheet.record.version in known.versions
    saved = SavedItems(
        items_on(intervals), _ON_A_TIER, version, written, kindless, is_anothers=not is_ours
    )
    _take(intake, id_, saved, key, sheet.path, has_stayed)


def _take(
    intake: Intake, id_: str, saved: SavedItems, key: str, path: Path, has_stayed: bool
) -> None:
    known = intake.decisions.recordings[id_]
    work, pristine = known.work, _as_written(known, saved)
    saves = {k: unpack_items(own) for k, (v, own) in known.saves.items() if v == saved.version}
    if key in saves and has_stayed and key not in TABLES:
        pristine = []
    elif key not in intake.decisions.files and key not in saves and saved.items in saves.values():
        return  # A copy repeats what its original said, which later decisions may have overruled.
    candidates = [*([saves[key]] if key in saves else []), *pristine]
    origin = min(candidates, key=lambda each: _distance(each, saved), default=None)
    if origin is None and saved.is_handmade:
        logger.warning("%s: its items of %s count from the next run, once it has turns", path, id_)
        return
    saved = _completed(saved, origin or [])
    is_foreign = key not in saves and saved.version not in known.lists
    try:
        if origin is None or (is_foreign and saved.version):
            origin = _adopt(known, saved, origin, id_, path)
        elif not _distance(origin, saved):
            if key in saves and _distance(saves[key], saved):
                intake.news.append(f"{path} ({id_}): {_EARLIER}")
            return
        if _distance(origin, saved):
            _apply(known, origin, saved)
    except acts.PlaceError as error:
        raise UserError(str(error), path, saved.lines.get(error.span)) from None
    known.saves[key] = saved.version, pack_items(saved.items)
    intake.refuse_rivals(id_, path, frozenset(known.work.turns) - frozenset(work.turns))
    if known.work != work:
        before = acts.items_of(replace(known, work=work))
        changes = [*differences(before, acts.items_of(known), "item")] or ["its items"]
        intake.news.append(took_in(f"{path} ({id_})", changes))


def _as_written(known: KnownRecording, saved: SavedItems) -> list[list[Item]]:
    """The lists of ours that a file may have been made from, as they would read back from it."""
    if saved.written is not None:
        return [saved.written]
    if saved.is_anothers:
        return []
    versions = (v for v in reversed(known.lists) if saved.version in (v, ""))
    lists = [known.items(version) for version in versions]
    if not saved.lines:
        return [items_on(item_intervals(each)) for each in lists]
    return [[replace(i, singers=singers_in(tidy(i.credit))) for i in each] for each in lists]


def _completed(saved: SavedItems, origin: Sequence[Item]) -> SavedItems:
    """A kind that was cleared stays as it was, and so does a singer that went with it."""

    def completed(item: Item) -> Item:
        if item in saved.kindless and (was := counterpart(item, origin, saved.items)):
            return replace(item, kind=was.kind, singers=item.singers or was.singers)
        return item

    return replace(saved, items=[*map(completed, saved.items)])


def _distance(origin: Sequence[Item], saved: SavedItems) -> int:
    """How many rows and cells a person must have changed."""
    pairs = [(counterpart(item, origin, saved.items), item) for item in saved.items]
    cells = (len(changes_in(was, item, was, saved.columns)) for was, item in pairs if was)
    paired = sum(was is not None for was, _ in pairs)
    return sum(cells) + len(origin) + len(saved.items) - 2 * paired


def _adopt(
    known: KnownRecording, saved: SavedItems, written: list[Item] | None, id_: str, path: Path
) -> list[Item]:
    """Begin on a list that this folder has no memory of. Returns the part that is nobody's word.

    We write no title or note of our own, so those are a person's wherever the list is from.
    """
    is_decided = saved.version.startswith(DECIDED)
    origin = saved.items if written is None else written
    is_edited = written is None and not saved.version.startswith(version_of(origin, is_decided))
    if is_edited and any(item.singers for item in origin):
        logger.warning(_UNKNOWN, path, id_)
    bare = [replace(item, title="", notes={}) for item in origin]
    is_theirs = is_decided or (is_edited and bool(saved.version)) or _distance(bare, saved)
    if is_theirs and known.work.items is None:
        entries = [Entry(*item.span) for item in origin]
        acts.place_items(known, entries, [entry.span for entry in entries])
    return bare


def _apply(known: KnownRecording, origin: Sequence[Item], saved: SavedItems) -> None:
    entries = acts.entries_of(known)
    now = [Item(*entry.span, title=entry.title, notes=entry.notes) for entry in entries]
    shown, decided = acts.items_of(known), {entry.span: entry for entry in entries}
    merged = rebase(origin, saved.items, saved.columns & _LAYOUT, now)
    placed = []
    for item in merged:
        was = counterpart(item, now, merged)
        entry = decided[was.span].at(item.span) if was else Entry(*item.span)
        placed.append(replace(entry, title=item.title, notes=item.notes))
    acts.place_items(known, placed, {item.span for item in merged} - decided.keys())

    labels, spans = _labels_now(origin, shown), [e.span for e in acts.entries_of(known)]
    for item in saved.items:
        shared = [sum(part.duration for part in intersect([s], [item.span])) for s in spans]
        if any(shared):
            index = shared.index(max(shared))
            source = _source(item, origin, known) or acts.items_of(known)[index]
            _say(known, index, source, item, saved, labels)


def _say(
    known: KnownRecording,
    index: int,
    was: Item,
    item: Item,
    saved: SavedItems,
    labels: dict[str, str],
) -> None:
    """What one row now says of its turns."""
    changes = changes_in(was, item, was, saved.columns)
    # The cells of a new row are empty for want of typing.
    is_same_row = item.span == was.span
    if changes.get("confirmed") is False and (is_same_row or item in saved.denied):
        acts.set_confirmed(known, index, False)
    if "kind" in changes and item not in saved.kindless:
        acts.set_kind(known, index, item.kind)
    if "singers" in changes:
        acts.set_singer(known, index, " & ".join(labels.get(n, n) for n in item.singers))
    if changes.get("confirmed"):
        acts.set_confirmed(known, index, True)
    if "accompanied" in changes and (is_same_row or item.accompanied):
        acts.set_accompanied(known, index, item.accompanied)


def _source(item: Item, origin: Sequence[Item], known: KnownRecording) -> Item | None:
    """The row whose cells this one began with, if it was moved, copied to split, or joined."""

    def is_mostly_shared(other: Item) -> bool:
        shared = min(item.end, other.end) - max(item.start, other.start)
        return 2 * shared > min(item.span.duration, other.span.duration)

    def likeness(other: Item) -> tuple[bool, bool, bool]:
        return (
            other.singers == item.singers,
            other.kind is item.kind,
            other.confirmed == item.confirmed,
        )

    if sources := [*filter(is_mostly_shared, origin)]:
        return max(sources, key=likeness)
    # Nobody types a confidence, so such a row is one of ours from elsewhere.
    ours = (own for version in known.lists for own in known.items(version) if own.singers)
    return max(ours, key=likeness, default=None) if item.confidence is not None else None


def _labels_now(origin: Sequence[Item], shown: Sequence[Item]) -> dict[str, str]:
    """What an earlier list's labels are called now, since naming one voice renumbers the rest."""
    heard: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for was in origin:
        now = counterpart(was, shown, origin)
        if now and len(now.singers) == len(was.singers):
            for old, new in zip(was.singers, now.singers, strict=True):
                heard[old][new] += was.span.duration
    labels = filter(is_anonymous, heard)
    return {
        old: old if old in heard[old] else max(heard[old], key=heard[old].__getitem__)
        for old in labels
    }


def _is_copy(lists: Mapping[str, SavedItems], decisions: Decisions) -> bool:
    """Whether we once wrote at least half of the rows, with these times and singers."""
    shared: list[bool] = []
    for id_, saved in lists.items():
        known = decisions.recordings[id_]
        ours = {(item.span, item.credit) for v in known.lists for item in known.items(v)}
        shared += ((item.span, item.credit) in ours for item in saved.items if item.singers)
    return 2 * sum(shared) >= len(shared)


def _version(row: Row) -> str:
    """Of a recording's list. The rest of the cell is a digest of which recordings the file has."""
    return row["version"].lower().partition("-")[0]


def _by_recording(rows: Sequence[Row], decisions: Decisions, is_ours: bool) -> dict[str, list[Row]]:
    known = decisions.recordings
    called: dict[str, list[str]] = defaultdict(list)
    for id_, own in sorted(known.items(), key=lambda each: not each[1].shown):
        called[id_].insert(0, id_)
        for name in (*own.former_ids, own.file):
            called[name].append(id_)
    if len(shown := [id_ for id_, own in known.items() if own.shown] or [*known]) == 1:
        called[""] = shown
    else:
        called.pop("", None)
    grouped, strangers = defaultdict(list), set()
    for row in rows:
        name = row["recording"]
        if ids := called.get(name) or called.get(restored(name, called)):
            # Where two recordings have swapped names, the version tells which is meant.
            grouped[next((i for i in ids if _version(row) in known[i].lists), ids[0])].append(row)
        elif is_ours or not name:
            raise row.error(f"recording is {name[:40]!r}; expected one of: {some(shown)}")
        else:
            strangers.add(name)
    if strangers:
        logger.warning("%s: passed over the items of %s", rows[0].path, some(sorted(strangers)))
    return grouped


def _emptied(
    rows: Sequence[Row], decisions: Decisions, listed: Sequence[str], path: Path
) -> Iterator[str]:
    """The recordings whose rows were all deleted, and not those that came after the file."""
    companies = {row["version"].lower().partition("-")[2] for row in rows}
    shown = {id_: own for id_, own in decisions.recordings.items() if own.shown}
    if not rows and len(shown) > 1:
        logger.warning("%s: has no rows, which is taken for an accident", path)
    for id_ in sorted(shown.keys() - listed):
        if companies.intersection(shown[id_].companies) or (not rows and len(shown) == 1):
            if any(entry.title or entry.notes for entry in acts.entries_of(shown[id_])):
                raise UserError(
                    f"has no row of {id_}, whose titles and notes would be lost; "
                    "put its rows back, or delete this file to have it written again",
                    path,
                )
            yield id_
