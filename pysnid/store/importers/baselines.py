"""Read a file against what we once wrote, so that only its differences count as a person's."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import defusedxml.ElementTree

from pysnid.errors import UserError
from pysnid.formats.annotations.columns import cells_for
from pysnid.formats.annotations.item_tier import item_intervals
from pysnid.formats.annotations.matching import Catalogue
from pysnid.formats.annotations.names import text_of
from pysnid.formats.annotations.plain import against, bare_rttm_sheets, turn_table_sheets
from pysnid.formats.annotations.reading import (
    as_sheets,
    format_named,
    format_of,
    is_annotation,
    parse_file,
)
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.roles import Roles
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.tiers import RECORD, Document, check_size
from pysnid.formats.annotations.turns import TURNS, content_sum
from pysnid.formats.annotations.writing import as_result, lay_out, version_of
from pysnid.formats.files import digest
from pysnid.formats.ids import tidy
from pysnid.formats.lost_letters import Original, Originals
from pysnid.formats.recording_list import is_recording_list
from pysnid.formats.rttm import names_file, read_names
from pysnid.formats.spreadsheet import Row, restored
from pysnid.items.item import Item
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import Annotations
from pysnid.store.records import Recording
from pysnid.store.results import earlier_turns
from pysnid.store.store import ITEMS, SINGERS, TABLES, TRACK_LIST, Store
from pysnid.timeline import Sound, Span, Turn, sung

Line = tuple[Span, str]
ITEM_LIST = re.compile(r"items(\.new)*\.csv")

logger = logging.getLogger(__name__)


def sheet_of(
    store: Store,
    recording: Recording,
    turns: Sequence[Turn],
    items: Sequence[Item] | None = None,
    item_version: str = "",
    is_excerpt: bool = False,
) -> Sheet:
    """Put a result as if it had been read from a file that can hold all of a person's work.

    An excerpt has none of their own tiers, which may be about any part of the recording.
    """
    corrections, cast = store.corrections(recording), Cast(store)
    named = {cast.head(anchor.singer) for anchor in corrections.anchors if anchor.singer}
    given = [text_of(turn) for turn in turns if turn.name and turn.singer in named]
    listed = None if items is None else item_intervals(items)
    record = Record(
        recording.label,
        recording.files[0].name if recording.files else "",
        tuple(turns),
        given_names=tuple(dict.fromkeys(given)),
        supersedes=tuple(superseded_files(store, recording)),
        items=listed or (),
        item_version=item_version,
    )
    kept = Annotations() if is_excerpt else corrections.annotations
    xml = defusedxml.ElementTree.fromstring(kept.elan) if kept.elan else None
    roles = Roles(marks=list(kept.marks), others=list(kept.tiers), items=listed)
    document = Document((), recording.label, xml=xml, notes=kept.notes)
    return Sheet(store.folder, recording.label, turns, record, roles, document)


def superseded_files(store: Store, recording: Recording) -> list[str]:
    """Get the digests of the annotation files whose edits to a recording have been taken in."""
    digests = set()
    for name, file in store.saved.items():
        if recording.id in file.turns and name not in TABLES and file.digest:
            digests.add(file.digest)
    return sorted(digests)


def own_files(store: Store) -> Iterator[Path]:
    """Find the annotation files in the folder that we wrote, or that were saved from those."""
    for path in sorted(store.folder.iterdir()):
        if path.name in (SINGERS, TRACK_LIST) or not (format_named(path) and path.is_file()):
            continue
        if is_recording_list(path):
            continue
        if path.name in store.files or is_annotation(path):
            is_listed = path.name in store.files and not ITEM_LIST.fullmatch(path.name)
            if is_listed or bears_our_mark(path):
                yield path


def own_item_lists(store: Store) -> Iterator[Path]:
    """items.csv, or what was written beside it. In version 0.1 that could be a recording's file."""
    for path in sorted(store.folder.glob("items*.csv")):
        is_list = ITEM_LIST.fullmatch(path.name) and path.is_file() and not bears_our_mark(path)
        if is_list and (path.name in store.files or is_stamped(path)):
            yield path


def is_stamped(path: Path) -> bool:
    """Whether a list has the column `version`, as ours do."""
    return path.is_file() and b"version" in path.read_bytes().partition(b"\n")[0]


def reread(path: Path, store: Store, tier: str | None = None, is_ours: bool = False) -> list[Sheet]:
    """Read a file's sheets. One that has lost its record gets that of the version that it shows."""
    if is_ours and format_of(path) == "rttm":
        sheets = bare_rttm_sheets(path)
        present = {each.id for sheet in sheets if (each := recording_of(sheet, store))}
        for id_ in list(present):  # A file from before a new transfer has deleted none of that.
            present.update(each.id for each in store.transfers_after(store.recordings[id_]))
        # A file without a single line is more likely an accident than a verdict.
        for recording in store.listed() if sheets else ():
            if recording.id not in present and recording.turn_versions:
                sheets.append(Sheet(path, recording.label, ()))
        return rttm_against(path, store, sheets)

    def read_turn_table(rows: Sequence[Row]) -> list[Sheet]:
        told = [] if is_ours else _told_by_itself(rows, store)
        return told or turn_table_sheets(rows, _Written(store))

    originals, names = turn_originals(store), [each.name for each in store.recordings.values()]
    parsed: list[Document | Sheet] = []
    for part in parse_file(path, names, originals, read_turn_table):
        parsed.append(
            _with_record(part, path, store, is_ours) if isinstance(part, Document) else part
        )
    return as_sheets(parsed, tier, path, originals)


def is_copy(sheets: Sequence[Sheet], store: Store, by_times_alone: bool = False) -> bool:
    """Whether we once wrote about all of its recordings, and at least half of its turns."""
    key: Callable[[Turn], object] = (
        (lambda turn: to_milliseconds(turn.span))
        if by_times_alone
        else (lambda turn: (to_milliseconds(turn.span), turn.label))
    )
    shared = total = 0
    for sheet in sheets:
        if (recording := recording_of(sheet, store)) is None:
            return False
        lines, versions = set(map(key, sung(sheet.turns))), earlier_turns(store, recording)
        shared += max((len(lines & set(map(key, turns))) for _, turns in versions), default=0)
        total += len(lines)
    return 2 * shared >= total > 0


def rttm_against(path: Path, store: Store, sheets: Sequence[Sheet]) -> list[Sheet]:
    """RTTM cannot say which version it was made from, so it is taken for the one most like it."""
    names = names_file(path)
    is_renamed = names.is_file() and digest(names) not in store.earlier_files
    typed = read_names(names) if is_renamed else {}
    # A label that is typed in may be one that has its name in another recording.
    spelled = {label: name for (_, label), name in read_names(names).items()}
    compared = []
    for sheet in sheets:
        if (recording := recording_of(sheet, store)) is None:
            labels = ", ".join(each.label for each in store.members()[:5])
            line = min(sheet.document.lines.values(), default=None)
            raise UserError(
                f"{sheet.recording} is none of the recordings ({labels}); correct the recording's "
                "id",
                path,
                line,
            )
        lines = {(to_milliseconds(turn.span), turn.label) for turn in sheet.turns}
        versions = dict(earlier_turns(store, recording))
        if path.parent == store.folder:  # Lines that are missing from our own file were deleted.
            versions = {v: turns for v, turns in versions.items() if v not in recording.excerpts}
        version = min(versions, key=lambda v: len(lines ^ _rttm_lines(versions[v])), default="")
        turns = versions.get(version, ())
        if len(lines) > 2 and {turn.span for turn in turns}.isdisjoint(span for span, _ in lines):
            raise UserError(
                f"shares no turn of {recording.label} with what pysnid wrote there; "
                "move it out of the folder, and give it as --corrections if it is all your own",
                path,
            )
        named = [replace(turn, name=spelled.get(turn.label, turn.name)) for turn in sheet.turns]
        record = Record(recording.label, recording.name, tuple(sung(turns)), version=version)
        retyped = {label: name for (id_, label), name in typed.items() if id_ == sheet.recording}
        sheet = against(replace(sheet, recording=recording.label, turns=named), record)
        compared.append(_renamed(sheet, retyped))
    return compared


def recording_of(sheet: Sheet, store: Store) -> Recording | None:
    """Find a sheet's recording, whose label a renaming may have changed since."""
    recordings = list(store.recordings.values())
    named = [each for each in recordings if each.label == sheet.recording]
    named += [each for each in recordings if sheet.recording in each.former_labels]
    if named:  # Where two recordings have swapped names, the version tells which is meant.
        version = sheet.record.version if sheet.record else None
        knowing = [each for each in named if version in each.turn_versions]
        if not knowing and any(map(store.transfers_after, named)):
            # Two transfers of a tape may have had one label, and then the times tell.
            return max(named, key=lambda each: _shared_turns(sheet, store, each))
        return [*knowing, *named][0]
    by_label = {label: each for each in recordings for label in each.former_labels}
    names = dict.fromkeys(by_label, "")
    for recording in recordings:
        by_label[recording.label] = recording
        names[recording.label] = recording.files[0].name if recording.files else ""
    if (label := restored(sheet.recording, by_label)) in by_label:
        return by_label[label]
    return by_label.get(Catalogue(names).find(sheet) or "")


def _shared_turns(sheet: Sheet, store: Store, recording: Recording) -> int:
    """Count the sheet's turns whose times are in the most similar version that we wrote."""
    spans = {to_milliseconds(turn.span) for turn in sheet.turns}
    versions = (turns for _, turns in earlier_turns(store, recording))
    return max((len(spans & {turn.span for turn in turns}) for turns in versions), default=0)


# The rows as we wrote them, from which lost letters are put back


def item_originals(store: Store, key: str) -> Originals:
    """For a list of items or tracks. `key` is the file's name, or its path if it lies elsewhere."""

    def rows_of(id_: str) -> list[Original]:
        recording = store.recordings[id_]
        # A list that has stayed open in the spreadsheet goes on from its own last save.
        saved = store.saved[key].rows.get(id_) if key in store.saved else None
        lists = [saved] if saved else []
        lists += [(each.version, each.blob) for each in reversed(recording.list_versions)]
        originals = []
        for version, blob in lists:
            for row in store.get(schema.ITEM_ROWS, blob) or ():
                origin = max(
                    (s.start for s in recording.file_spans if s.start <= row.start), default=0
                )
                local = replace(
                    row, start=round(row.start - origin, 3), end=round(row.end - origin, 3)
                )
                originals.append(local.as_original(version))
        return originals

    headings = list(store.columns.get(TRACK_LIST if store.is_night else ITEMS, []))
    for corrections in store.decisions.recordings.values():
        for item in corrections.items:
            headings += item.notes
    return Originals(ids_by_name(store), rows_of, list(dict.fromkeys(headings)))


def turn_originals(store: Store) -> Originals:
    """For turns.tsv and a recording's CSV file."""

    def rows_of(id_: str) -> list[Original]:
        return _turn_rows(store, store.recordings[id_])

    return Originals(ids_by_name(store), rows_of, turn_headings(store))


def turn_headings(store: Store) -> list[str]:
    """List the columns that people have added to a table of turns."""
    headings = list(store.columns.get(TURNS, []))
    for corrections in store.decisions.recordings.values():
        headings += [note.heading for note in corrections.annotations.notes]
    return list(dict.fromkeys(headings))


def _turn_rows(store: Store, recording: Recording) -> list[Original]:
    versions = [turns for _, turns in earlier_turns(store, recording)]
    rows, annotations = [], store.corrections(recording).annotations
    for turn in dict.fromkeys(turn for turns in versions for turn in turns):
        cells = {"label": turn.label, "name": turn.display_name, "singer": text_of(turn)}
        rows.append(Original(cells | {"file": recording.name}, turn.span, content_sum(turn)))
    cast = Cast(store)
    for turn in store.corrections(recording).turns:  # A file that has stayed has typed names too.
        if turn.singer and (name := cast.name(cast.head(turn.singer))):
            rows.append(Original({"label": name, "name": name, "singer": name}, turn.span))

    spans = [turn.span for turn in versions[0]] if versions else []
    for span, cells in zip(spans, cells_for(spans, annotations.notes), strict=True):
        rows.append(Original(cells, span))
    for note in annotations.notes:
        rows.append(Original({note.heading: note.text}, Span(note.start, note.end)))
    for tier in annotations.tiers:  # A table shows each of a person's annotations as a point.
        for start, _, text in tier.intervals:
            rows.append(Original({"singer": text}, Span(round(start, 3), round(start, 3))))
    return rows


def ids_by_name(store: Store) -> dict[str, str]:
    """Of the recordings that we have written about. A label outranks another's former name."""
    written = [r for r in store.recordings.values() if r.turn_versions or r.list_versions]
    ids: dict[str, str] = {}
    for recording in written:
        for file in recording.files:
            ids |= dict.fromkeys((*file.former_names, file.name), recording.id)
        ids |= dict.fromkeys(recording.former_labels, recording.id)
    if len(members := store.members()) == 1:
        ids[""] = members[0].id
    return ids | {recording.label: recording.id for recording in written}


def _told_by_itself(rows: Sequence[Row], store: Store) -> list[Sheet]:
    """The sheets of a table without checksums that is another folder's, or is as we exported it."""
    if any(row["checksum"] for row in rows):
        return []
    sheets = turn_table_sheets(rows)
    if not is_copy(sheets, store):
        return sheets
    told = []
    for sheet in sheets:
        recording, version = recording_of(sheet, store), version_of(sheet.turns)
        if recording is None or version not in recording.turn_versions:
            return []
        record = Record(recording.label, "", tuple(sheet.turns), version=version)
        told.append(replace(sheet, record=record))
    return told


def bears_our_mark(path: Path) -> bool:
    check_size(path.stat().st_size, path)
    content = path.read_bytes().replace(b"\0", b"")  # Praat may save as UTF-16.
    has_checksums = b"checksum" in content.partition(b"\n")[0].lower()
    return has_checksums or f"{RECORD}:00000:".encode() in content


def _with_record(document: Document, path: Path, store: Store, is_ours: bool) -> Document:
    if document.record or document.vouched is not None:
        return document
    recording = recording_of(Sheet(path, document.recording, (), document=document), store)
    if recording is None:
        return document
    lines: set[Line] = set()
    for tier in document.tiers:
        lines.update((to_milliseconds(each.span), tidy(each.text)) for each in tier.intervals)
    versions = dict(earlier_turns(store, recording))
    excerpts = [versions.pop(version) for version in recording.excerpts if version in versions]
    turns = max(versions.values(), key=lambda version: _likeness(lines, version), default=())
    if not is_ours and (excerpt := _likelier_excerpt(lines, turns, excerpts)):
        # Its XML must not take the place of that in which the person's own tiers are.
        tiers = tuple(replace(tier, is_original=False) for tier in document.tiers)
        record = _record_of(store, recording, excerpt, path, is_excerpt=True)
        return replace(document, tiers=tiers, xml=None, record=record)
    guesses = _lines([turn for turn in sung(turns) if not turn.checked])
    # Nobody types our label with both of our times to the millisecond, let alone for half of them.
    is_copied = 2 * len(lines & guesses) >= len(guesses) > 0
    is_ours = is_ours and bool({span for span, _ in lines} & {turn.span for turn in turns})
    if not (is_ours or is_copied):
        return document
    return replace(document, record=_record_of(store, recording, turns, path))


def _record_of(
    store: Store, recording: Recording, turns: Sequence[Turn], path: Path, is_excerpt: bool = False
) -> tuple[str, ...]:
    sheet = sheet_of(store, recording, turns, is_excerpt=is_excerpt)
    result = as_result(recording.label, turns, None, 0.0, sheet)
    return lay_out(result, path.parent, format_of(path) or "").record


def _likelier_excerpt(
    lines: set[Line], whole: Sequence[Turn], excerpts: Sequence[Sequence[Turn]]
) -> Sequence[Turn]:
    """Find an excerpt that a file is more like than the whole. It may lack only some speech."""

    def likeness(turns: Sequence[Turn]) -> int:
        written = {turn.span for turn in turns if turn.sound is not Sound.SILENCE}
        return len(written & spans) - len(written - spans)

    spans = {span for span, _ in lines}
    best = max(excerpts, key=likeness, default=())
    return best if likeness(best) > max(likeness(whole), -1) else ()


def _likeness(lines: set[Line], turns: Sequence[Turn]) -> int:
    written = _lines(turns)
    return len(lines & written) - len(written - lines)


def _lines(turns: Sequence[Turn]) -> set[Line]:
    return {(turn.span, text_of(turn)) for turn in sung(turns)}


def _rttm_lines(turns: Sequence[Turn]) -> set[Line]:
    return {(turn.span, turn.label) for turn in sung(turns)}


def _renamed(sheet: Sheet, names: Mapping[str, str]) -> Sheet:
    """A name changed in rttm.names names the voice, as renaming its tier would."""
    renamed = {}
    for turn in sheet.record.turns if sheet.record else ():
        if names.get(turn.label) and tidy(names[turn.label]) != tidy(turn.display_name):
            renamed[text_of(turn)] = tidy(names[turn.label])
    turns = []
    for turn in sheet.turns:
        turns.append(replace(turn, name=renamed.get(text_of(turn), turn.name)))
    return replace(sheet, turns=turns, roles=Roles(renamed=renamed))


class _Written(Mapping[str, Sequence[Turn]]):
    """Every turn that we have written of each recording, by label. It is read only when asked."""

    def __init__(self, store: Store) -> None:
        self._store = store
        written = [each for each in store.recordings.values() if each.turn_versions]
        self._recordings = {label: each for each in written for label in each.former_labels}
        self._recordings |= {each.label: each for each in written}

    def __getitem__(self, label: str) -> Sequence[Turn]:
        versions = [turns for _, turns in earlier_turns(self._store, self._recordings[label])]
        return [turn for turns in reversed(versions) for turn in turns]

    def __contains__(self, label: object) -> bool:
        return label in self._recordings

    def __iter__(self) -> Iterator[str]:
        return iter(self._recordings)

    def __len__(self) -> int:
        return len(self._recordings)
