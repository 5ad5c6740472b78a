"""A copy of a result to hand over: without bookkeeping, voiceprints or paths, or audio unasked."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pysnid.errors import UserError
from pysnid.formats.annotations.columns import Note, rows_of
from pysnid.formats.annotations.elan import without_folders
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.turns import TURNS, write_turns
from pysnid.formats.annotations.writing import as_result, file_name, write_file
from pysnid.formats.cue import CUE
from pysnid.formats.ids import file_stems
from pysnid.formats.item_list import (
    ITEM_COLUMNS,
    SINGER_COLUMNS,
    TRACK_COLUMNS,
    item_cells,
    read_track_rows,
    track_cells,
    write_list,
)
from pysnid.formats.rttm import write_rttm, write_uem
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.project.export_audio import (
    Cutting,
    copy_files,
    write_items,
    write_night_tracks,
    write_recordings,
    write_report,
)
from pysnid.project.export_catalogue import CATALOGUE, ITEM_EXTRAS, Catalogue
from pysnid.project.files import (
    WARNINGS,
    Tally,
    examined,
    singer_table,
    tallies_of,
    with_added,
    write_warnings,
)
from pysnid.project.progress import Watch
from pysnid.project.selection import Exported, Selection, select
from pysnid.project.sources import follow_moves
from pysnid.project.tracks import is_uncut
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId
from pysnid.store.excerpts import remember_excerpt
from pysnid.store.folders import DECISIONS, EXPORT, TRACKS, check_owner, owner_of, written_files
from pysnid.store.importers.baselines import item_originals, sheet_of, turn_headings
from pysnid.store.importers.intake import Intake
from pysnid.store.importers.items import pair_rows
from pysnid.store.importers.lists import file_clocks, parse_tracks
from pysnid.store.opening import load_store, read_results
from pysnid.store.publishing import publishing
from pysnid.store.records import Recording
from pysnid.store.results import digest_of_turns, result_of
from pysnid.store.store import ITEMS, SINGERS, TABLES, TRACK_LIST, Store
from pysnid.timeline import intersect

_SINGER_ID = "pysnid_singer_id"
_NOT_LINKED = (
    "%s: is left out, because the singers are not linked now and its labels may mean other "
    "people. To export it, turn linking on again, as with `pysnid diarize --link`"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What to export. `Project.export` describes each part."""

    formats: Sequence[str]
    with_audio: bool
    selection: Selection
    cutting: Cutting | None


def export(
    source: Path, out: Path, request: Request, watch: Watch, held: Store | None = None
) -> None:
    """Export a project. `held` is its store, if the caller holds the folder and will save it."""
    check_owner(out, EXPORT)
    store = held or read_results(source)
    if store is None and owner_of(source) != TRACKS:
        raise UserError("is not a folder that diarize, its recipe or tracks wrote", source)
    if store is None and request.formats:
        raise UserError("holds tracks, which have no annotation files; leave out --format", source)
    store = store or load_store(source)
    follow_moves(store)
    with publishing(out, EXPORT, [source]) as draft:
        write = _export_night if store.is_night else _export_tapes
        write(store, draft, request, watch)


def _export_tapes(store: Store, draft: Path, request: Request, watch: Watch) -> None:
    cast = Cast(store)
    cast.give_numbers()
    exported = select(store, cast, request.selection)
    if store.news or any(_is_behind(store, each.recording) for each in exported):
        message = (
            "%s: has edits that have not been applied to the other turns yet; to include their "
            "effect, diarize again and then export again"
        )
        logger.warning(message, store.folder)
    copies, tracks = {}, {}
    if request.cutting:
        tracks = write_items(store, exported, request.cutting, draft, watch)
    if request.with_audio:
        copies = write_recordings(store, exported, draft)
        write_report(store, exported, draft)
    catalogue = Catalogue(store, exported, copies, tracks)
    catalogue.write(draft)
    _export_turns(store, exported, draft)
    _export_items(store, catalogue, draft)
    _export_singers(store, cast, exported, draft)
    write_warnings([each.recording for each in exported], draft)

    stems = file_stems(each.result.label for each in exported)
    for each in exported:
        recording, result = each.recording, each.result
        items = result.items if store.has_items(recording) else None
        sheet = sheet_of(store, recording, result.turns, items, is_excerpt=not each.has_every_turn)
        if not each.has_every_turn:
            sheet = replace(sheet, document=replace(sheet.document, notes=_turn_notes(store, each)))
        annotated = as_result(result.label, result.turns, None, result.duration, _private(sheet))
        media = copies.get(result.id, PurePosixPath(result.file).name)
        annotated = replace(annotated, has_record=False, links=(f"./{media}",) * 2)
        for format_ in request.formats or _formats_of(store):
            write_file(draft / file_name(stems[result.label], format_), draft, format_, [annotated])
        if each.kept is not None:
            remember_excerpt(store, recording, result.turns, result.items)


def _export_turns(store: Store, exported: Sequence[Exported], draft: Path) -> None:
    """A column that only turns outside the export have filled is left out."""
    timelines, names, notes, uem = {}, {}, {}, {}
    for each in exported:
        label, spans = each.result.label, examined(each.recording)
        timelines[label], names[label] = each.result.turns, each.result.file
        notes[label] = _turn_notes(store, each)
        uem[label] = spans if each.kept is None else intersect(spans, each.kept)
    write_rttm(draft / "rttm", timelines)
    write_uem(draft / "uem", uem)
    everything = store.decisions.recordings.values()
    used = {note.heading for own_notes in notes.values() for note in own_notes}
    filled = {note.heading for each in everything for note in each.annotations.notes}
    headings = [each for each in turn_headings(store) if each in used or each not in filled]
    write_turns(draft / TURNS, timelines, names, notes, headings, checksums=False)


def _turn_notes(store: Store, exported: Exported) -> tuple[Note, ...]:
    """Of an excerpt, keep the notes that the project shows on a turn that is wholly inside it."""
    notes = store.corrections(exported.recording).annotations.notes
    if exported.has_every_turn or not notes:
        return notes
    spans = [turn.span for turn in result_of(store, exported.recording).turns]
    kept = {turn.span for turn in exported.result.turns}
    rows = rows_of(notes, spans)
    return tuple(note for note, row in zip(notes, rows, strict=True) if spans[row] in kept)


def _export_items(store: Store, catalogue: Catalogue, draft: Path) -> None:
    rows = []
    for each in catalogue.exported:
        items = each.result.items if store.has_items(each.recording) else []
        for item, cells in zip(items, item_cells(each.result.label, items), strict=True):
            rows.append(
                cells | {"number": each.numbers[item.id]} | catalogue.item_extras(each, item)
            )
    if rows:
        _write_table(store, draft / ITEMS, ITEM_COLUMNS, _item_headings(store), rows, ITEM_EXTRAS)


def _item_headings(store: Store) -> set[str]:
    everything = store.decisions.recordings.values()
    return {heading for each in everything for item in each.items for heading in item.notes}


def _export_singers(store: Store, cast: Cast, exported: Sequence[Exported], draft: Path) -> None:
    if not store.settings.link:
        if (store.folder / SINGERS).exists():
            logger.warning(_NOT_LINKED, store.folder / SINGERS)
        return
    tallies: dict[int, dict[str, Tally]] = defaultdict(dict)
    for each in exported:
        numbers = [each.numbers[item.id] for item in each.result.items]
        for singer, tally in tallies_of(each.result).items():
            in_whole = [numbers[place - 1] for place in tally.items]
            tallies[singer][each.result.label] = replace(tally, items=in_whole)
    rows = []
    for singer, cells in singer_table(store, cast, tallies, has_absent=False).items():
        rows.append(cells | {_SINGER_ID: cast.head(singer)})
    filled = {heading for singer in store.decisions.singers.values() for heading in singer.notes}
    _write_table(store, draft / SINGERS, SINGER_COLUMNS, filled, rows, [_SINGER_ID])


def _write_table(
    store: Store,
    path: Path,
    ours: Sequence[str],
    filled_anywhere: set[str],
    rows: Sequence[Mapping[str, object]],
    extras: Sequence[str],
) -> None:
    """Leave out a column that only rows outside the export have filled.

    The `extras` come after the user's own columns, where they move none that a script reads.
    """
    used, added = {heading for row in rows for heading in row}, store.columns.get(path.name, [])
    kept = [heading for heading in added if heading in used or heading not in filled_anywhere]
    columns = [each for each in with_added(ours, kept, rows) if each not in ("version", *extras)]
    write_list(path, [*columns, *extras], rows)


def _is_behind(store: Store, recording: Recording) -> bool:
    is_laid_over = recording.applied != digest_of_turns(store.corrections(recording))
    return is_laid_over and bool(recording.analysed)


def _export_night(store: Store, draft: Path, request: Request, watch: Watch) -> None:
    source = store.folder
    if not (source / TRACK_LIST).is_file():
        raise UserError(
            f"has no {TRACK_LIST} yet; cut the tracks first, in the browser or with "
            "`pysnid tracks`",
            source,
        )
    if is_uncut(store):
        raise UserError(
            "has corrections that are not in the tracks yet; cut the tracks again, in the "
            "browser or with `pysnid tracks`",
            source,
        )
    if request.with_audio and store.is_edited(TRACK_LIST) and (source / DECISIONS).exists():
        message = (
            "has edits that are not in the tracks yet; cut the tracks again, in the browser or "
            "with `pysnid tracks`"
        )
        raise UserError(message, source / TRACK_LIST)
    copy_files(source, draft, [WARNINGS])
    if not (store.listed() and store.listed()[0].list_versions):
        _export_early_night(store, draft, request)
        return

    Intake(store).take_folder()
    cast = Cast(store)
    cast.give_numbers()
    (night,) = select(store, cast, request.selection)
    files, tracks = _tracks_as_cut(store, night), {}
    if request.with_audio:
        files = tracks = write_night_tracks(store, night, files, draft)
    if request.cutting:
        tracks = write_items(store, [night], request.cutting, draft, watch)
    catalogue = Catalogue(store, [night], {}, tracks)
    catalogue.write(draft)
    clocks, rows = file_clocks(night.recording), []
    for song in night.result.items:
        clock = next(clock for clock in reversed(clocks) if clock.span.start <= song.start)
        cells = track_cells(song, files.get(song.id, ""), clock)
        rows.append(cells | catalogue.item_extras(night, song))
    _write_table(store, draft / TRACK_LIST, TRACK_COLUMNS, _item_headings(store), rows, ITEM_EXTRAS)


def _tracks_as_cut(store: Store, night: Exported) -> dict[ItemId | None, str]:
    """Find the file in the project that each song was last cut into."""
    listed = read_track_rows(store.folder / TRACK_LIST, item_originals(store, TRACK_LIST))
    rows = parse_tracks(night.recording, listed)
    songs = night.result.items
    return {songs[song].id: rows[row].file for song, row in pair_rows(songs, rows).items()}


def _export_early_night(store: Store, draft: Path, request: Request) -> None:
    """Copy the files of an earlier release's night, whose songs have no ids until its next run."""
    source = store.folder
    if request.cutting or request.selection != Selection():
        raise UserError(
            "is from an earlier release; cut the tracks again first, in the browser or with "
            "`pysnid tracks`",
            source,
        )
    logger.warning(
        "%s: is from an earlier release, so the export has no %s. To get one, cut the tracks "
        "again and then export again",
        source,
        CATALOGUE,
    )
    rows = read_track_rows(source / TRACK_LIST, item_originals(store, TRACK_LIST))
    headings = (
        dict(rows[0].headings) if rows else dict(zip(TRACK_COLUMNS, TRACK_COLUMNS, strict=True))
    )
    headings.pop("version", None)
    table = ([row[column] for column in headings] for row in rows)
    write_spreadsheet(draft / TRACK_LIST, list(headings.values()), table)
    if request.with_audio:
        cut = (name for name, digests in store.files.items() if digests)
        names = {*written_files(source), *cut} - {TRACK_LIST}
        copy_files(source, draft, (name for name in names if not name.startswith(".")))


def _formats_of(store: Store) -> Sequence[str]:
    """A folder of version 0.1 did not remember them, but has the files."""
    if (store.folder / DECISIONS).exists():
        return store.settings.formats
    names = (name for name in store.files if name.replace(".new", "") not in TABLES)
    formats = (CUE if name.endswith(".cue") else format_named(Path(name)) for name in names)
    return sorted(set(filter(None, formats)))


def _private(sheet: Sheet) -> Sheet:
    xml = sheet.document.xml
    return (
        sheet
        if xml is None
        else replace(sheet, document=replace(sheet.document, xml=without_folders(xml)))
    )
