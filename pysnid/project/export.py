"""A copy of a result to hand over: without bookkeeping, voiceprints or paths, or audio unasked."""

import logging
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.errors import UserError
from pysnid.formats.annotations.elan import without_folders
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.turns import TURNS, write_turns
from pysnid.formats.annotations.writing import as_result, file_name, write_file
from pysnid.formats.cue import CUE
from pysnid.formats.ids import distinct_ids, file_stems, safe_file_name
from pysnid.formats.item_list import (
    ITEM_COLUMNS,
    SINGER_COLUMNS,
    TRACK_COLUMNS,
    item_cells,
    read_track_rows,
    write_list,
)
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.formats.rttm import write_rttm, write_uem
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.project.files import (
    WARNINGS,
    Tally,
    examined,
    is_synthetic,
    shown,
    singer_table,
    tallies_of,
    with_added,
    write_warnings,
)
from pysnid.project.sources import follow_moves
from pysnid.project.tracks import is_uncut
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import media_folder
from pysnid.store.cast import Cast
from pysnid.store.folders import DECISIONS, EXPORT, TRACKS, check_owner, owner_of, written_files
from pysnid.store.importers.baselines import item_originals, sheet_of, turn_headings
from pysnid.store.opening import load_store, read_results
from pysnid.store.publishing import publishing
from pysnid.store.records import Recording
from pysnid.store.results import Result, digest_of_turns, result_of
from pysnid.store.store import ITEMS, SINGERS, TABLES, TRACK_LIST, Store

_NOT_LINKED = (
    "%s: is left out, since its labels may not be those of the last run; "
    "diarize again with --link to export it"
)
_NO_FILE = re.compile(r"(\||:[0-9]+)$")

logger = logging.getLogger(__name__)


def export(source: Path, out: Path, formats: Sequence[str] = (), with_audio: bool = False) -> None:
    """`formats` are the kinds of annotation file to write, by default those that `source` has."""
    check_owner(out, EXPORT)
    store = read_results(source)
    if store is None and owner_of(source) != TRACKS:
        raise UserError("is not a folder that diarize, its recipe or tracks wrote", source)
    if store is None and formats:
        raise UserError("holds tracks, which have no annotation files; leave out --format", source)
    with publishing(out, EXPORT, [source]) as draft:
        if store is None:
            _export_tracks(load_store(source), draft, with_audio)
        else:
            follow_moves(store)
            _export_results(store, draft, formats or _formats_of(store), with_audio)


def _export_results(store: Store, draft: Path, formats: Sequence[str], with_audio: bool) -> None:
    cast, recordings = Cast(store), {each.label: each for each in store.listed()}
    cast.give_numbers()
    if store.news or any(_is_behind(store, recording) for recording in recordings.values()):
        message = (
            "%s: has edits that no run has spread to the other turns yet; diarize again for that"
        )
        logger.warning(message, store.folder)
    results = {label: result_of(store, each, cast) for label, each in recordings.items()}
    _export_tables(store, cast, results, draft)
    write_uem(draft / "uem", {label: examined(each) for label, each in recordings.items()})
    write_warnings(list(recordings.values()), draft)

    media = {label: PurePosixPath(result.file).name for label, result in results.items()}
    if with_audio:
        media |= _copy_recordings(recordings, draft)
        _export_report(store, results, draft)
    stems = file_stems(results)
    for label, result in results.items():
        items = result.items if store.has_items(recordings[label]) else None
        sheet = _private(sheet_of(store, recordings[label], result.turns, items))
        annotated = as_result(label, result.turns, None, result.duration, sheet)
        annotated = replace(annotated, has_record=False, links=(f"./{media[label]}",) * 2)
        for format_ in formats:
            write_file(draft / file_name(stems[label], format_), draft, format_, [annotated])


def _export_tables(store: Store, cast: Cast, results: Mapping[str, Result], draft: Path) -> None:
    """A column that only recordings or singers outside the export have filled is left out."""
    timelines = {label: result.turns for label, result in results.items()}
    write_rttm(draft / "rttm", timelines)
    everything = store.decisions.recordings.values()

    notes = {}
    for label, result in results.items():
        notes[label] = store.decisions.corrections(result.id).annotations.notes
    used = {note.heading for own_notes in notes.values() for note in own_notes}
    filled = {note.heading for each in everything for note in each.annotations.notes}
    headings = [each for each in turn_headings(store) if each in used or each not in filled]
    names = {label: result.file for label, result in results.items()}
    write_turns(draft / TURNS, timelines, names, notes, headings, checksums=False)

    rows = []
    for label, result in results.items():
        if store.has_items(store.recordings[result.id]):
            rows += item_cells(label, result.items)
    filled = {heading for each in everything for item in each.items for heading in item.notes}
    if rows:
        _write_table(draft / ITEMS, ITEM_COLUMNS, store.columns.get(ITEMS, []), filled, rows)

    if store.settings.link:
        tallies: dict[int, dict[str, Tally]] = defaultdict(dict)
        for label, result in results.items():
            for singer, tally in tallies_of(result).items():
                tallies[singer][label] = tally
        rows = list(singer_table(store, cast, tallies, has_absent=False).values())
        filled = {
            heading for singer in store.decisions.singers.values() for heading in singer.notes
        }
        _write_table(draft / SINGERS, SINGER_COLUMNS, store.columns.get(SINGERS, []), filled, rows)
    elif (store.folder / SINGERS).exists():
        logger.warning(_NOT_LINKED, store.folder / SINGERS)


def _write_table(
    path: Path,
    ours: Sequence[str],
    added: Sequence[str],
    filled_anywhere: set[str],
    rows: Sequence[Mapping[str, object]],
) -> None:
    used = {heading for row in rows for heading in row}
    kept = [heading for heading in added if heading in used or heading not in filled_anywhere]
    write_list(path, with_added([each for each in ours if each != "version"], kept, rows), rows)


def _is_behind(store: Store, recording: Recording) -> bool:
    is_laid_over = recording.applied != digest_of_turns(store.corrections(recording))
    return is_laid_over and bool(recording.analysed)


def _export_report(store: Store, results: Mapping[str, Result], draft: Path) -> None:
    """The page is made anew, since the last run's may show a name that has been withdrawn."""
    folders = {media_folder(Path(), label) for label in results}
    _copy(
        store.folder, draft, (n for n in written_files(store.folder) if Path(n).parent in folders)
    )
    pages = (shown(store, store.recordings[r.id], r, DataDir({})) for r in results.values())
    write_diarization_report(
        pages, draft, synthetic=is_synthetic(store), linked=store.settings.link
    )


def _export_tracks(store: Store, draft: Path, with_audio: bool) -> None:
    source = store.folder
    if not (source / TRACK_LIST).is_file():
        raise UserError(f"has no {TRACK_LIST}; run pysnid tracks again", source)
    if is_uncut(store):
        raise UserError("has corrections that its list lacks; run pysnid tracks again", source)
    if with_audio and store.is_edited(TRACK_LIST) and (source / DECISIONS).exists():
        message = "has edits that its tracks lack; run pysnid tracks again"
        raise UserError(message, source / TRACK_LIST)
    rows = read_track_rows(source / TRACK_LIST, item_originals(store, TRACK_LIST))
    headings = (
        dict(rows[0].headings) if rows else dict(zip(TRACK_COLUMNS, TRACK_COLUMNS, strict=True))
    )
    headings.pop("version", None)
    table = ([row[column] for column in headings] for row in rows)
    write_spreadsheet(draft / TRACK_LIST, list(headings.values()), table)
    _copy(source, draft, [WARNINGS])
    if with_audio:
        cut = (name for name, digests in store.files.items() if digests)
        names = {*written_files(source), *cut} - {TRACK_LIST}
        _copy(source, draft, (name for name in names if not name.startswith(".")))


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


def _copy_recordings(known: Mapping[str, Recording], draft: Path) -> dict[str, str]:
    """Returns where each went. One from a command or an ark has only the page's copy."""
    locations = {label: recording.files[0].path for label, recording in known.items()}
    paths = {label: Path(text) for label, text in locations.items() if not _NO_FILE.search(text)}
    counts = Counter(safe_file_name(path.stem).casefold() for path in paths.values())
    stems = {id_: safe_file_name(path.stem) for id_, path in paths.items()}
    alike = [id_ for id_, stem in stems.items() if counts[stem.casefold()] > 1]
    stems |= distinct_ids(alike, safe_file_name, taken=(stems[i] for i in stems.keys() - alike))
    (draft / "audio").mkdir()
    places = {}
    for id_, path in paths.items():
        if not path.is_file():
            message = "is no longer there; diarize it again where it is now, or leave out --audio"
            raise UserError(message, locations[id_] or known[id_].name)
        places[id_] = f"audio/{stems[id_]}{path.suffix}"
        shutil.copyfile(path, draft / places[id_])
    return places


def _copy(source: Path, draft: Path, names: Iterable[str]) -> None:
    for name in names:
        if (
            (source / name).is_file()
            and ".." not in Path(name).parts
            and not Path(name).is_absolute()
        ):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, draft / name)
