"""A copy of a result to hand over: without bookkeeping, voiceprints or paths, or audio unasked."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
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
from pysnid.formats.ids import distinct_ids, file_stems, safe_file_name
from pysnid.formats.item_list import write_item_list
from pysnid.formats.rttm import write_rttm
from pysnid.store.decisions import KnownRecording
from pysnid.store.folders import (
    EXPORT,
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

_PAGE = ("report.html", "report/")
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
            _export_tracks(Output(source, TRACKS), draft, with_audio)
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
    write_rttm(draft / "rttm", timelines)
    write_turns(draft / TURNS, timelines, files, notes, results.headings, checksums=False)
    if items := {id_: items_of(known[id_]) for id_ in sheets if known[id_].lists}:
        write_item_list(draft / ITEMS, items, results.decisions.columns.get(ITEMS, []))
    linked = source.resolve().with_name("linked") if results.command == RECIPE_RESULTS else source
    for name, path in (("uem", published_as(source, "uem")), (SINGERS, linked / SINGERS)):
        if path.is_file():
            shutil.copyfile(path, draft / name)

    media = {id_: PurePosixPath(file or id_).name for id_, file in files.items()}
    if with_audio:
        media |= _copy_recordings({id_: known[id_] for id_ in sheets}, draft)
        _copy(source, draft, (name for name in written_files(source) if name.startswith(_PAGE)))
    stems = file_stems(sheets)
    for id_, sheet in sheets.items():
        annotated = as_result(id_, timelines[id_], None, known[id_].seconds or 0.0, _private(sheet))
        annotated = replace(annotated, has_record=False, links=(f"./{media[id_]}",) * 2)
        for format_ in formats:
            write_file(draft / file_name(stems[id_], format_), draft, format_, [annotated])


def _export_tracks(tracks: Output, draft: Path, with_audio: bool) -> None:
    source = tracks.folder
    if not (source / TRACK_LIST).is_file():
        raise UserError(f"has no {TRACK_LIST}; run pysnid tracks again", source)
    if tracks.decisions.is_uncut:
        raise UserError("has corrections that its list lacks; run pysnid tracks again", source)
    if with_audio and tracks.is_edited(TRACK_LIST) and not tracks.is_new:
        raise UserError(
            "has edits that its tracks lack; run pysnid tracks again", source / TRACK_LIST
        )
    _copy(source, draft, [TRACK_LIST])
    if with_audio:
        cut = (name for name, digests in tracks.decisions.files.items() if digests)
        names = {*written_files(source), *cut}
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
