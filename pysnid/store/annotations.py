"""Annotations wherever they are. A folder of results gives its decisions, not its files."""

import math
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pysnid.formats.annotations import reading
from pysnid.formats.annotations.collect import current_sheets
from pysnid.formats.annotations.plain import bare_rttm_sheets, latest_table
from pysnid.formats.annotations.reading import format_of, is_annotation
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.store.baselines import (
    is_copied_rttm,
    is_copy,
    item_list_at,
    own_files,
    reread,
    rttm_against,
)
from pysnid.store.decisions import Decisions, read_decisions
from pysnid.store.folders import DECISIONS, DIARIZE, DRAFT, RECIPE_RESULTS, owner_of
from pysnid.store.results import Results
from pysnid.store.work import Work


def read_sheets(
    path: Path,
    tier: str | None = None,
    file_names: Collection[str] = (),
    into: Results | None = None,
) -> list[Sheet]:
    """`into` is the result that they are to correct. Its own files are taken in already."""

    def read(file: Path) -> list[Sheet]:
        return reading.read_sheets(file, tier, file_names)

    def elsewhere(file: Path) -> list[Sheet]:
        if file.is_dir():
            return read_sheets(file, tier, file_names, into)
        if format_of(file) != "rttm":
            return reread(file, into.decisions, tier) if into else read(file)
        if file.is_file() and (file.parent / DECISIONS).is_file():
            return _among_results(file, tier, read_decisions(file.parent / DECISIONS))
        if into and file.name == "rttm" and latest_table(file.parent):
            sheets = bare_rttm_sheets(file)
            if is_copy(sheets, into.decisions):
                return rttm_against(file, into.decisions, sheets)
        return read(file)

    if not path.exists() or (is_data_dir(path) and (path / "rttm").is_file()):
        return read(path)
    folder = path if path.is_dir() else path.parent
    files = [*_annotations(path)] if path.is_dir() else [path]
    if into and item_list_at(path) and files in ([], [path]):
        return []
    if into and folder.resolve() == into.folder.resolve():
        sheets, results = [], into
    elif path.is_dir() and (other := Results.at(path)):
        sheets, results = other.sheets(), other
    else:
        return [sheet for file in files for sheet in elsewhere(file)] if files else read(path)
    ours = {file.name for file in own_files(folder, results.decisions)}
    for file in files:
        if file.is_dir() or file.parent != folder:
            sheets += elsewhere(file)
        elif file.name not in ours:
            sheets += _among_results(file, tier, results.decisions)
        elif tier and format_of(file) in ("eaf", "textgrid"):
            sheets += read(file)
    return sheets


def read_corrected(path: Path, tier: str | None, recordings: Mapping[str, str]) -> dict[str, Sheet]:
    """The sheet with a person's latest work on each recording, given their file names by id."""
    return current_sheets(read_sheets(path, tier, [*recordings.values()]), recordings, Sheet.work)


def read_work(path: Path, tier: str | None, recordings: Mapping[str, str]) -> dict[str, Work]:
    """A person's work in annotations, or in the decisions that a recipe has just taken in."""
    if path.name == DECISIONS:
        known = read_decisions(path).recordings
        return {id_: known[id_].work for id_ in recordings if id_ in known}
    sheets = read_corrected(path, tier, recordings)
    return {id_: Work.of(sheet, math.inf) for id_, sheet in sheets.items()}


def _among_results(path: Path, tier: str | None, decisions: Decisions) -> list[Sheet]:
    if format_of(path) != "rttm":
        return reread(path, decisions, tier)
    sheets = bare_rttm_sheets(path)
    return rttm_against(path, decisions, sheets) if is_copied_rttm(sheets, decisions) else sheets


def _annotations(folder: Path) -> Iterator[Path]:
    """The annotation files under a folder. A subfolder of results stands for all of its own."""
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            yield from filter(is_annotation, [path])
        elif path.name.startswith(".") or path.is_symlink() or path.name == DRAFT:
            continue
        elif owner_of(path) in (DIARIZE, RECIPE_RESULTS):
            yield path
        else:
            yield from _annotations(path)
