"""A copy of a result to hand over: without bookkeeping, voiceprints or paths, or audio unasked."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import timelines_of
from pysnid.formats.annotations.elan import without_folders
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.turns import TURNS, write_turns
from pysnid.formats.annotations.writing import as_result, file_name, write_file
from pysnid.formats.cue import CUE
from pysnid.formats.ids import distinct_ids, file_stems, safe_file_name, singer_of
from pysnid.formats.item_list import write_item_list
from pysnid.formats.roster import INDEX, read_roster
from pysnid.formats.rttm import write_rttm
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.formats.track_list import COLUMNS as TRACK_COLUMNS
from pysnid.formats.track_list import read_track_rows
from pysnid.items.item import Item
from pysnid.pipelines.linking import Links
from pysnid.report.diarization import write_diarization_report
from pysnid.report.media import media_folder
from pysnid.report.page import ASSETS, PAGE
from pysnid.report.results import Recording
from pysnid.stages.demo import SYNTHETIC
from pysnid.store.decisions import KnownRecording
from pysnid.store.folders import (
    EXPORT,
    RECIPE_LINKS,
    RECIPE_RESULTS,
    TRACKS,
    check_owner,
    owner_of,
    written_files,
)
from pysnid.store.items import items_of
from pysnid.store.output import ITEMS, SINGERS, TABLES, TRACK_LIST, Output
from pysnid.store.publishing import published_as, publishing
from pysnid.store.results import Results
from pysnid.store.singers import COLUMNS as SINGER_COLUMNS
from pysnid.store.singers import read_singer_rows, typed_names
from pysnid.store.songs import TrackFolder
from pysnid.store.work import Work
from pysnid.timeline import Timelines, sung

_NOT_LINKED = (
    "%s: is left out, since its labels may not be those of the last run; "
    "diarize again with --link to export it"
)
_NO_FILE = re.compile(r"(\||:[0-9]+)$")

logger = logging.getLogger(__name__)


def export(source: Path, out: Path, formats: Sequence[str] = (), with_audio: bool = False) -> None:
    """`formats` are the kinds of annotation file to write, by default those that `source` has."""
    check_owner(out, EXPORT)
    results = Results.at(source)
    if results is None and owner_of(source) != TRACKS:
        raise UserError("is not a folder that diarize, its recipe or tracks wrote", source)
    if results is None and formats:
        raise UserError("holds tracks, which have no annotation files; leave out --format", source)
    with publishing(out, EXPORT, [source]) as draft:
        if results is None:
            _export_tracks(TrackFolder(source), draft, with_audio)
        else:
            _export_results(results, draft, formats or _formats_of(results), with_audio)


def _export_results(
    results: Results, draft: Path, formats: Sequence[str], with_audio: bool
) -> None:
    source, known = results.folder, results.decisions.recordings
    if not results.is_applied or (results.is_edited(SINGERS) and not results.is_new):
        message = (
            "%s: has edits that no run has spread to the other turns yet; diarize again for that"
        )
        logger.warning(message, source)
    sheets = {sheet.recording: sheet for sheet in results.sheets()}
    timelines, files = timelines_of(sheets), {id_: known[id_].file for id_ in sheets}
    notes = {id_: known[id_].work.notes for id_ in sheets}
    items = {id_: items_of(known[id_]) for id_ in sheets if known[id_].lists}
    write_rttm(draft / "rttm", timelines)
    headings = _without_private(results.headings, results, _turn_headings)
    write_turns(draft / TURNS, timelines, files, notes, headings, checksums=False)
    if items:
        headings = results.decisions.columns.get(ITEMS, [])
        write_item_list(draft / ITEMS, items, _without_private(headings, results, _item_headings))
    if (uem := published_as(source, "uem")).is_file():
        shutil.copyfile(uem, draft / "uem")
    linked = _linked_folder(results)
    if linked:
        _export_singers(linked, timelines, draft)
    elif (source / SINGERS).exists():
        logger.warning(_NOT_LINKED, source / SINGERS)

    media = {id_: PurePosixPath(file or id_).name for id_, file in files.items()}
    if with_audio:
        media |= _copy_recordings({id_: known[id_] for id_ in sheets}, draft)
        _export_report(results, timelines, items, draft, is_linked=linked is not None)
    stems = file_stems(sheets)
    for id_, sheet in sheets.items():
        annotated = as_result(id_, timelines[id_], None, known[id_].seconds or 0.0, _private(sheet))
        annotated = replace(annotated, has_record=False, links=(f"./{media[id_]}",) * 2)
        for format_ in formats:
            write_file(draft / file_name(stems[id_], format_), draft, format_, [annotated])


def _linked_folder(results: Results) -> Output | None:
    """The folder whose singers.csv explains the results' labels, if their last run linked them."""
    options = results.decisions.options
    if results.command != RECIPE_RESULTS:
        folder, is_linked = results.folder, bool(options.get("link"))
    else:
        answers = options.get("steps", {}).get("write_results", {}).get("answers", "")
        folder, is_linked = results.folder.resolve().parent / Path(answers).name, bool(answers)
    if not (is_linked and (folder / SINGERS).is_file() and (folder / INDEX).is_file()):
        return None
    return results if folder == results.folder else Output(folder, RECIPE_LINKS)


def _export_singers(linked: Output, timelines: Timelines, draft: Path) -> None:
    """The folder's own list also keeps the singers of recordings that have left the results."""
    roster = read_roster(linked.folder)
    names = typed_names(linked, roster)
    links = Links(roster, names, {})
    heard = {turn.display_name for turns in timelines.values() for turn in sung(turns)}
    labels = {links.label(place) for name in heard for place in links.places(name)}
    places = set()
    for id_ in timelines:
        for voice in roster.recordings.get(id_, ()):
            place = voice.singer if links.label(voice.singer) in labels else None
            while place is not None and place not in places:
                places.add(place)
                place = singer_of(names.get(place, ""))  # The row that it is merged into.

    rows = read_singer_rows(linked, roster)
    kept = [row for row in rows if singer_of(row["label"]) in places]
    columns = []
    for column in rows[0].headings if rows else SINGER_COLUMNS:
        is_private = any(row[column] for row in rows) and not any(row[column] for row in kept)
        if column in SINGER_COLUMNS or not is_private:
            columns.append(column)
    table = []
    for row in kept:
        cells = dict(row.cells)
        if row["longest_turn"].partition(" at ")[0] not in timelines:
            cells["longest_turn"] = ""
        listed = row["items"].split("; ")
        cells["items"] = "; ".join(part for part in listed if part.rpartition(": ")[0] in timelines)
        table.append([cells[column] for column in columns])
    headings = [rows[0].headings[column] for column in columns] if rows else columns
    write_spreadsheet(draft / SINGERS, headings, table)


def _without_private(
    headings: Sequence[str], results: Results, filled_in: Callable[[Work], set[str]]
) -> list[str]:
    """Leave out the added columns that only recordings outside the export have filled."""
    exported: set[str] = set()
    others: set[str] = set()
    for known in results.decisions.recordings.values():
        (exported if known.shown else others).update(filled_in(known.work))
    return [heading for heading in headings if heading in exported or heading not in others]


def _turn_headings(work: Work) -> set[str]:
    return {note.heading for note in work.notes}


def _item_headings(work: Work) -> set[str]:
    return {heading for entry in work.items or () for heading in entry.notes}


def _export_report(
    results: Results,
    timelines: Timelines,
    items: Mapping[str, Sequence[Item]],
    draft: Path,
    is_linked: bool,
) -> None:
    source, known = results.folder, results.decisions.recordings
    folders = {media_folder(Path(), id_) for id_ in timelines} | {Path(ASSETS)}
    names = (n for n in written_files(source) if n == PAGE or Path(n).parent in folders)
    _copy(source, draft, names)
    if results.is_applied and not results.news:
        return
    # The last run's page may show a name that has been changed or withdrawn since.
    recordings = []
    for id_, turns in timelines.items():
        name, seconds = known[id_].file or id_, known[id_].seconds or 0.0
        recordings.append(Recording(id_, name, seconds, turns, items=items.get(id_, ())))
    data = results.decisions.options.get("data")
    synthetic = data is not None and Path(data, SYNTHETIC).exists()
    write_diarization_report(recordings, draft, synthetic=synthetic, linked=is_linked)


def _export_tracks(tracks: TrackFolder, draft: Path, with_audio: bool) -> None:
    source = tracks.folder
    if not (source / TRACK_LIST).is_file():
        raise UserError(f"has no {TRACK_LIST}; run pysnid tracks again", source)
    if tracks.decisions.is_uncut:
        raise UserError("has corrections that its list lacks; run pysnid tracks again", source)
    if with_audio and tracks.is_edited(TRACK_LIST) and not tracks.is_new:
        raise UserError(
            "has edits that its tracks lack; run pysnid tracks again", source / TRACK_LIST
        )
    rows = read_track_rows(source / TRACK_LIST, tracks.originals())
    headings = [*rows[0].headings.values()] if rows else TRACK_COLUMNS
    write_spreadsheet(draft / TRACK_LIST, headings, ([*row.cells.values()] for row in rows))
    if with_audio:
        cut = (name for name, digests in tracks.decisions.files.items() if digests)
        names = {*written_files(source), *cut} - {TRACK_LIST}
        _copy(source, draft, (name for name in names if not name.startswith(".")))


def _formats_of(results: Results) -> list[str]:
    names = (name for name in results.decisions.files if name.replace(".new", "") not in TABLES)
    formats = (CUE if name.endswith(".cue") else format_named(Path(name)) for name in names)
    return sorted(set(filter(None, formats)))


def _private(sheet: Sheet) -> Sheet:
    xml = sheet.document.xml
    return (
        sheet
        if xml is None
        else replace(sheet, document=replace(sheet.document, xml=without_folders(xml)))
    )


def _copy_recordings(known: dict[str, KnownRecording], draft: Path) -> dict[str, str]:
    """Returns where each went. One from a command or an ark has only the page's copy."""
    paths = {id_: Path(own.path) for id_, own in known.items() if not _NO_FILE.search(own.path)}
    counts = Counter(safe_file_name(path.stem).casefold() for path in paths.values())
    stems = {id_: safe_file_name(path.stem) for id_, path in paths.items()}
    alike = [id_ for id_, stem in stems.items() if counts[stem.casefold()] > 1]
    stems |= distinct_ids(alike, safe_file_name, taken=(stems[i] for i in stems.keys() - alike))
    (draft / "audio").mkdir()
    places = {}
    for id_, path in paths.items():
        if not path.is_file():
            message = "is no longer there; diarize it again where it is now, or leave out --audio"
            raise UserError(message, known[id_].path or known[id_].file)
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
