"""Read a saved list of items or tracks, and find the list that it was made from."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import Catalogue, some
from pysnid.formats.ids import tidy
from pysnid.formats.item_list import (
    ITEM_COLUMNS,
    TRACK_COLUMNS,
    FileClock,
    ItemRow,
    parse_item,
    parse_version,
    read_item_rows,
    read_track_rows,
)
from pysnid.formats.spreadsheet import Row, is_resaved, restored
from pysnid.formats.track_list import catalogue_aliases
from pysnid.store import schema
from pysnid.store.importers.baselines import item_originals
from pysnid.store.importers.items import ListChange, distance, from_elsewhere, pair_rows
from pysnid.store.records import Recording, SavedFile
from pysnid.store.results import result_of
from pysnid.store.store import BEFORE_FORGETTING, ITEMS, OLDER_COPY, TABLES, TRACK_LIST, Store
from pysnid.timeline import Span

_UNKNOWN = (
    "%s: is not from this folder's result for %s, so its kinds and singers are skipped. Only its "
    "titles, notes and times are taken in"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedList:
    """One recording's items, as a file has them.

    Attributes
    ----------
    rows
        In order of time.
    columns
        Those of ours that the file has.
    version
        Of the list that it was made from, if the file tells.
    written
        That list, if the file holds it, as ELAN and Praat files do.
    is_handmade
        Whether a person wrote all of it.
    is_from_elsewhere
        Whether it is another folder's, whose guesses would pass for edits to ours.
    has_notes
        False for a tier of items, which has no place for notes and so cannot have lost any.
    is_partial
        Whether it speaks only of the items that it has rows for. Only the folder's own list,
        and the tier of items, drop an item by leaving it out.
    headings
        Those of its other columns, which hold notes.
    """

    rows: list[ItemRow]
    columns: frozenset[str]
    version: str = ""
    written: list[ItemRow] | None = None
    is_handmade: bool = False
    is_from_elsewhere: bool = False
    has_notes: bool = True
    is_partial: bool = False
    headings: frozenset[str] = frozenset()


def read_lists(store: Store, key: str, path: Path) -> Iterator[tuple[Recording, SavedList]]:
    """Read each recording's part of items.csv, or all of tracks.csv, and note its added columns."""
    table, ours = (TRACK_LIST, TRACK_COLUMNS) if store.is_night else (ITEMS, ITEM_COLUMNS)
    if store.is_night:
        rows = read_track_rows(path, item_originals(store, key))
    else:
        rows = read_item_rows(path, item_originals(store, key), catalogue_aliases(path))
    columns = frozenset(rows[0].cells.keys() & ours if rows else ours)
    if rows:
        kept = [] if key == table else store.columns.get(table, [])
        store.columns[table] = list(dict.fromkeys([*kept, *rows[0].added(ours)]))
    if store.is_night:
        (night,) = store.members()
        yield night, SavedList(parse_tracks(night, rows), columns, _version_of(night, rows))
        return

    is_inside, lists = key == path.name, {}
    for id_, own_rows in _by_recording(store, rows, is_inside).items():
        recording = store.recordings[id_]
        seconds = recording.seconds or math.inf
        clock = FileClock(recording.name, Span(0.0, seconds), seconds)
        items = sorted((parse_item(row, clock, ours) for row in own_rows), key=lambda r: r.span)
        version = _version_of(recording, own_rows)
        is_handmade = "confidence" not in columns
        lists[id_] = SavedList(
            items,
            columns,
            version,
            is_handmade=is_handmade,
            is_partial=not is_inside or (is_handmade and not version),
            headings=frozenset(rows[0].added(ours)),
        )
    is_from_elsewhere = not (is_inside or _is_copy(store, lists))
    for id_, saved in lists.items():
        is_told = saved.version or saved.is_handmade
        yield (
            store.recordings[id_],
            replace(saved, is_from_elsewhere=is_from_elsewhere and not is_told),
        )
    if is_inside:
        for recording, version in _emptied(store, rows, set(lists), path):
            yield recording, SavedList([], columns, version)


def parse_tracks(night: Recording, rows: Sequence[Row]) -> list[ItemRow]:
    """Put the rows of tracks.csv on the night's clock, in order."""
    clocks = file_clocks(night)
    by_name: dict[str, FileClock] = {}
    for file, clock in zip(night.files, clocks, strict=True):
        by_name |= dict.fromkeys(file.former_names, clock)
    by_name |= {clock.name: clock for clock in clocks}

    def clock_of(row: Row) -> FileClock:
        if not row["recording"] and len(clocks) == 1:
            return clocks[0]
        for name, clock in by_name.items():
            if tidy(name).casefold() == tidy(row["recording"]).casefold():
                return clock
        for name, clock in by_name.items():
            if is_resaved(row["recording"], name):
                return clock
        names = ", ".join(clock.name for clock in clocks)
        raise row.error(f"recording is {row['recording']!r}; expected one of: {names}")

    items = (parse_item(row, clock_of(row), TRACK_COLUMNS) for row in rows)
    return sorted(items, key=lambda item: item.span)


def file_clocks(night: Recording) -> list[FileClock]:
    spans, clocks = night.file_spans, []
    for place, (file, span) in enumerate(zip(night.files, spans, strict=True)):
        following = spans[min(place + 1, len(spans) - 1)]
        clocks.append(FileClock(file.name, span, following.end))
    return clocks


def changes_in(
    store: Store, recording: Recording, saved: SavedList, key: str, path: Path, has_stayed: bool
) -> list[ListChange]:
    """Find what a person has changed in a list, and remember it for their next save.

    The list was made from one of our versions or, if it has stayed open in a spreadsheet, from
    their own last save of that. Whichever takes fewer changes is taken.
    """
    if saved.version in store.erased_versions:
        logger.warning(BEFORE_FORGETTING, path, recording.label)
        return []
    last_saves = {}
    for other_key, file in store.saved.items():
        version, blob = file.rows.get(recording.id, (None, ""))
        if version == saved.version and (rows := store.get(schema.ITEM_ROWS, blob)) is not None:
            last_saves[other_key] = rows
    last_save = last_saves.get(key)
    if last_save is None and key not in store.files and saved.rows in last_saves.values():
        # A copy repeats what its original said, which later decisions may have overruled.
        return []

    ours = _versions(store, recording, saved)
    if not saved.has_notes:
        ours = [[replace(row, notes={}) for row in rows] for rows in ours]
    candidates = [saved.written] if saved.written is not None else ours
    if last_save is not None:
        # A file that we never replace can only have been made from its own last save.
        candidates = [last_save] if has_stayed and key not in TABLES else [last_save, *candidates]
    elif saved.is_handmade and not candidates:
        candidates = [list(map(ItemRow.of, result_of(store, recording).items))]

    changes: list[ListChange] = []
    if last_save is None and not ours and not saved.is_handmade:
        if saved.written is None and saved.version and any(row.credit for row in saved.rows):
            logger.warning(_UNKNOWN, path, recording.label)
        rows = saved.rows if saved.written is None else saved.written
        if change := from_elsewhere(store, recording, rows, saved.version):
            changes.append(replace(change, is_partial=saved.is_partial))
    if candidates:
        distances = [distance(rows, saved.rows, saved.columns) for rows in candidates]
        before = candidates[distances.index(min(distances))]
        if min(distances):
            written = ours[0] if ours and (saved.version or before is last_save) else ()
            after = _completed(saved, before, before is last_save)
            changes.append(
                ListChange(recording, before, after, saved.columns, written, saved.is_partial)
            )
        # Without a version, their last save may be from before our latest list, and so the older.
        is_latest = not saved.version and ours and before is ours[0]
        if last_save is not None and distances[0] > min(distances) and not is_latest:
            store.news.append(OLDER_COPY % path)
    if changes:
        file = store.saved.setdefault(key, SavedFile())
        file.rows[recording.id] = saved.version, store.put(schema.ITEM_ROWS, saved.rows)
    return changes


def _completed(saved: SavedList, before: Sequence[ItemRow], is_resave: bool) -> list[ItemRow]:
    """Fill a partial list's rows with what they do not mention, so that it stays as it is.

    An empty cell clears a text only if the person has had that text before them.
    """
    rows = list(saved.rows)
    if not saved.is_partial:
        return rows
    has_seen = is_resave or bool(saved.version) or not saved.is_handmade
    for new, old in pair_rows(rows, before).items():
        row, was = rows[new], before[old]
        notes = {}
        for heading, text in was.notes.items():
            if not (has_seen and heading in saved.headings):
                notes[heading] = text
        row = replace(row, notes={**notes, **row.notes})
        if not has_seen:
            confirmed = was.confirmed if row.confirmed is None else row.confirmed
            row = replace(row, title=row.title or was.title, confirmed=confirmed)
        rows[new] = row
    return rows


def _versions(store: Store, recording: Recording, saved: SavedList) -> list[list[ItemRow]]:
    """The lists of ours that a file may have been made from, the latest first."""
    if saved.is_from_elsewhere and saved.written is None:
        return []
    if recording.list_versions and not store.has_blob(recording.list_versions[-1].blob):
        # history/ has been lost. If the result is as it was, this brings the last list back.
        store.put(schema.ITEM_ROWS, list(map(ItemRow.of, result_of(store, recording).items)))
    blobs = [v.blob for v in reversed(recording.list_versions) if saved.version in (v.version, "")]
    lists = (store.get(schema.ITEM_ROWS, blob) for blob in dict.fromkeys(blobs))
    return [rows for rows in lists if rows is not None]


def _version_of(recording: Recording, rows: Sequence[Row]) -> str:
    """Rows may have been pasted in from an older list, so the latest version counts."""
    versions = [version for version, _ in map(parse_version, rows) if version]
    known = (each.version for each in reversed(recording.list_versions))
    return next((version for version in known if version in versions), [*versions, ""][0])


def _is_copy(store: Store, lists: dict[str, SavedList]) -> bool:
    """Whether we once wrote at least half of the rows, with these times and singers."""
    shared: list[bool] = []
    for id_, saved in lists.items():
        ours: set[tuple[Span, str]] = set()
        for rows in _versions(store, store.recordings[id_], replace(saved, version="")):
            ours.update((row.span, row.credit) for row in rows)
        shared += [(row.span, row.credit) in ours for row in saved.rows if row.credit]
    return 2 * sum(shared) >= len(shared)


def _by_recording(store: Store, rows: Sequence[Row], is_ours: bool) -> dict[str, list[Row]]:
    members = store.members()
    called: dict[str, list[Recording]] = defaultdict(list)
    for recording in sorted(store.recordings.values(), key=lambda each: not each.source):
        called[recording.label].insert(0, recording)
        for name in (*recording.former_labels, recording.name):
            called[name].append(recording)
    if len(members) == 1:
        called[""] = members + [each for each in store.recordings.values() if each not in members]
    catalogue = Catalogue({recording.label: recording.name for recording in members})
    versions = defaultdict(set)
    for row in rows:
        versions[row["recording"]].add(parse_version(row)[0])
    for name in versions.keys() - called.keys():
        if not is_ours and (label := catalogue.find_named(name or rows[0].path.name, rows[0].path)):
            called[name] = called[label]

    grouped, strangers = defaultdict(list), set()
    for row in rows:
        name = row["recording"]
        if fitting := called.get(name) or called.get(restored(name, called)):
            # Where two recordings have had one name, the version tells which is meant.
            # A new row has none, and belongs with the others.
            told = {parse_version(row)[0]} - {""} or versions[name]
            knowing = (r for r in fitting if any(v.version in told for v in r.list_versions))
            grouped[next(knowing, fitting[0]).id].append(row)
        elif is_ours or not name:
            labels = some([recording.label for recording in members])
            raise row.error(f"recording is {name[:40]!r}; expected one of: {labels}")
        else:
            strangers.add(name)
    if strangers:
        logger.warning(
            "%s: the items of %s are skipped, because the project has no such recording",
            rows[0].path,
            some(sorted(strangers)),
        )
    return grouped


def _emptied(
    store: Store, rows: Sequence[Row], present: set[str], path: Path
) -> Iterator[tuple[Recording, str]]:
    """Find the recordings whose rows were all deleted, with the version that the file had."""
    listed = store.listed()
    if not rows and len(listed) > 1:
        logger.warning(
            "%s: has no rows. pysnid takes that for an accident, and drops no item", path
        )
        return
    editions = [parse_version(row)[1] or 0 for row in rows] or [store.edition]
    for recording in listed:
        shown = [each for each in recording.list_versions if 0 < each.edition <= max(editions)]
        if recording.id in present or not shown:
            continue
        had = store.get(schema.ITEM_ROWS, shown[-1].blob)
        if had and any(item.title or item.notes for item in store.corrections(recording).items):
            raise UserError(
                f"has no row of {recording.label}, whose titles and notes would be lost; "
                "put its rows back, or delete this file to have it written again",
                path,
            )
        yield recording, shown[-1].version
