"""recordings.csv, in which people keep facts about each recording and mark it as checked."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pysnid.formats.annotations.matching import Catalogue, some
from pysnid.formats.item_list import GUESSED, parse_version, with_own_versions_as_notes
from pysnid.formats.lost_letters import Original, Originals, read_list
from pysnid.formats.recording_list import RECORDING_COLUMNS, RECORDING_LIST
from pysnid.formats.spreadsheet import Row, restored
from pysnid.formats.track_list import recording_aliases
from pysnid.store import schema
from pysnid.store.edits import DescribeRecording
from pysnid.store.edits.apply import recording_headings
from pysnid.store.importers.baselines import ids_by_name
from pysnid.store.importers.items import RowEdit, changed_notes, newly_listed
from pysnid.store.records import Recording, SavedFile
from pysnid.store.store import BEFORE_FORGETTING, MOST_VERSIONS, OLDER_COPY, Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Facts:
    """The cells of a row that people may change. None stands for an empty cell."""

    notes: Mapping[str, str] = field(default_factory=dict)
    checked: bool | None = None


FACTS = schema.record_of(Facts, notes=("notes", schema.CELLS), checked=("checked", schema.FLAG))


def written_row(store: Store, recording: Recording, is_checked: bool) -> dict[str, object]:
    """Make a recording's row, and remember it so that an edit can be told from an older copy."""
    notes = store.corrections(recording).notes
    blob = store.put(FACTS, Facts(notes, is_checked))
    version = GUESSED + blob[:8]
    recording.fact_versions.pop(version, None)
    versions = [*recording.fact_versions.items(), (version, blob)]
    recording.fact_versions = dict(versions[-MOST_VERSIONS:])
    store.forget_save(RECORDING_LIST, _save_key(recording), version)
    return {
        **notes,
        "recording": recording.label,
        "file": recording.name,
        "duration": round(recording.seconds or 0.0, 1),
        "checked": "yes" if is_checked else "no",
        "version": version,
    }


def fact_edits(store: Store, key: str, path: Path) -> Iterator[RowEdit]:
    """Work out the edits in a table of facts. A recording that has no row stays as it is.

    `key` is the file's name or, if it lies outside the project, its whole path.
    """
    rows = _read_rows(store, path)
    spellings = {heading.lower(): heading for heading in recording_headings(store)}
    headings = {}
    for heading in rows[0].added(RECORDING_COLUMNS) if rows else ():
        headings[heading] = spellings.get(heading.lower(), heading)
    if rows:
        kept = [] if key == RECORDING_LIST else store.columns.get(RECORDING_LIST, [])
        store.columns[RECORDING_LIST] = list(dict.fromkeys([*kept, *headings.values()]))

    file = store.saved.setdefault(key, SavedFile())
    for recording, row in _by_recording(store, rows, is_inside=key == path.name):
        cells = row.added(RECORDING_COLUMNS)
        notes = {headings[heading]: text for heading, text in cells.items() if text}
        typed = Facts(notes, row.is_marked("checked") if row["checked"] else None)
        version, _ = parse_version(row)
        if version in store.erased_versions and version not in recording.fact_versions:
            logger.warning(BEFORE_FORGETTING, path, recording.label)
            continue
        successor = [recording, *store.transfers_after(recording)][-1]
        last_version, last_blob = file.rows.get(_save_key(recording), (None, ""))
        if not version and key != RECORDING_LIST:
            file.rows[_save_key(recording)] = "", store.put(FACTS, typed)
            edit = _from_own_table(store, successor, typed, store.get(FACTS, last_blob) or Facts())
            if _count_changes(edit):
                yield RowEdit(edit, row.line)
            continue
        # Without a version to compare with, the row only adds to what the project knows.
        written = store.get(FACTS, recording.fact_versions.get(version, "")) or Facts()
        last_save = store.get(FACTS, last_blob) if last_version == version != "" else None

        # A list that has stayed open in a spreadsheet goes on from its own last save.
        edits = []
        for before in filter(None, [last_save, written]):
            changes = changed_notes(before.notes, typed.notes)
            if key != RECORDING_LIST:  # Only in our own list does deleting a column clear it.
                changes = {name: changes[name] for name in headings.values() if name in changes}
            is_marked = "checked" in row.cells and bool(typed.checked) != bool(before.checked)
            is_marked = is_marked or (typed.checked is False and before.checked is None)
            checked = bool(typed.checked) if is_marked else None
            edits.append(DescribeRecording(successor.id, changes, checked))
        edit = min(edits, key=_count_changes)
        if edit is not edits[0] and OLDER_COPY % path not in store.news:
            store.news.append(OLDER_COPY % path)
        if _count_changes(edit):
            file.rows[_save_key(recording)] = version, store.put(FACTS, typed)
            yield RowEdit(edit, row.line)


def _from_own_table(
    store: Store, recording: Recording, typed: Facts, last_time: Facts
) -> DescribeRecording:
    """A person's own table adds and changes facts, but clears none."""
    known = store.corrections(recording)
    notes = newly_listed(typed.notes, last_time.notes, known.notes)
    is_news = known.is_checked is None or typed.checked != last_time.checked
    return DescribeRecording(recording.id, notes, typed.checked if is_news else None)


def _count_changes(edit: DescribeRecording) -> int:
    return len(edit.notes or ()) + (edit.checked is not None)


def _save_key(recording: Recording) -> str:
    """A recording's id alone stands for its saved items."""
    return f"facts of {recording.id}"


def _read_rows(store: Store, path: Path) -> list[Row]:
    """Read the table, and put back any letters that a spreadsheet has lost."""

    def originals_of(id_: str) -> list[Original]:
        recording, originals = store.recordings[id_], []
        for version, blob in reversed(recording.fact_versions.items()):
            originals.append(Original((store.get(FACTS, blob) or Facts()).notes, stamp=version))
        return [*originals, Original(store.corrections(recording).notes)]

    originals = Originals(ids_by_name(store), originals_of, recording_headings(store))
    rows = read_list(path, ("recording",), recording_aliases(path), originals)
    return with_own_versions_as_notes(rows)


def _by_recording(store: Store, rows: list[Row], is_inside: bool) -> list[tuple[Recording, Row]]:
    members = {recording.label: recording for recording in store.members()}
    catalogue = Catalogue({label: recording.name for label, recording in members.items()})
    ids = ids_by_name(store) | {label: recording.id for label, recording in members.items()}
    expected = f"expected one of: {some(list(members))}"
    found: dict[str, Row] = {}
    strangers = []
    for row in rows:
        name = row["recording"]
        id_ = ids.get(name) or ids.get(restored(name, ids))
        id_ = id_ or ids.get(catalogue.find_named(name, row.path) or name)
        if id_ is None and is_inside:
            raise row.error(f"recording is {name[:40]!r}; {expected}")
        if id_ is None:
            strangers.append(row)
        elif id_ in found:
            raise row.error(f"{name} has a row on line {found[id_].line} too; keep one of them")
        else:
            found[id_] = row
    if strangers and not found:
        raise strangers[0].error(f"recording is {strangers[0]['recording'][:40]!r}; {expected}")
    if strangers:
        names = some([row["recording"] or f"line {row.line}" for row in strangers])
        logger.warning(
            "%s: the rows about %s are skipped, because the project has no such recording",
            rows[0].path,
            names,
        )
    return [(store.recordings[id_], row) for id_, row in found.items()]
