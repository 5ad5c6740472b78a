"""Annotations wherever they are. A folder of results gives its decisions, not its files."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from pysnid.formats.annotations import reading
from pysnid.formats.annotations.collect import current_sheets
from pysnid.formats.annotations.plain import bare_rttm_sheets
from pysnid.formats.annotations.reading import format_of, is_annotation
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.store.cast import Cast
from pysnid.store.folders import DECISIONS, DIARIZE, DRAFT, RECIPE_RESULTS, owner_of
from pysnid.store.importers.baselines import is_copy, own_files, reread, rttm_against, sheet_of
from pysnid.store.importers.intake import item_lists_at
from pysnid.store.opening import load_store, read_results
from pysnid.store.results import result_of
from pysnid.store.store import Store


def read_sheets(
    path: Path,
    tier: str | None = None,
    file_names: Collection[str] = (),
    into: Store | None = None,
    other_lists: Collection[Path] = (),
) -> list[Sheet]:
    """`into` is the project that they are to correct. Its own files are taken in already.

    Lists of items are left for that project to read, and so are the `other_lists`.
    """

    def read(file: Path) -> list[Sheet]:
        return reading.read_sheets(file, tier, file_names)

    def elsewhere(file: Path) -> list[Sheet]:
        if file.is_dir():
            return read_sheets(file, tier, file_names, into)
        if format_of(file) != "rttm":
            return reread(file, into, tier) if into else read(file)
        if file.is_file() and (file.parent / DECISIONS).is_file():
            return _among_results(file, tier, load_store(file.parent))
        if into and file.is_file() and is_copy(sheets := bare_rttm_sheets(file), into):
            return rttm_against(file, into, sheets)  # It is an export of ours that has come back.
        return read(file)

    if not path.exists() or (is_data_dir(path) and (path / "rttm").is_file()):
        return read(path)
    folder = path if path.is_dir() else path.parent
    files = list(_annotations(path)) if path.is_dir() else [path]
    if into and (lists := [*item_lists_at(path), *other_lists]):
        files = [file for file in files if file not in lists]
        if not files:
            return []
    if into and folder.resolve() == into.folder.resolve():
        sheets, store = [], into
    elif path.is_dir() and (other := read_results(path)):
        sheets, store = sheets_of(other), other
    else:
        return [sheet for file in files for sheet in elsewhere(file)] if files else read(path)
    ours = {file.name for file in own_files(store)}
    for file in files:
        if file.is_dir() or file.parent != folder:
            sheets += elsewhere(file)
        elif file.name not in ours:
            sheets += _among_results(file, tier, store)
        elif tier and format_of(file) in ("eaf", "textgrid"):
            sheets += read(file)
    return sheets


def read_corrected(path: Path, tier: str | None, recordings: Mapping[str, str]) -> dict[str, Sheet]:
    """Get the sheet with a person's latest work on each recording, given their file names by id."""
    sheets = read_sheets(path, tier, list(recordings.values()))
    return current_sheets(sheets, recordings, Sheet.work)


def sheets_of(store: Store) -> list[Sheet]:
    """Put each of a project's results as a sheet."""
    sheets, cast = [], Cast(store)
    for recording in store.listed():
        result = result_of(store, recording, cast)
        version = recording.list_versions[-1].version if recording.list_versions else ""
        sheets.append(sheet_of(store, recording, result.turns, result.items, version))
    return sheets


def _among_results(path: Path, tier: str | None, store: Store) -> list[Sheet]:
    """In a project's own folder, an RTTM's times show that it is a copy, whatever its labels."""
    if format_of(path) != "rttm":
        return reread(path, store, tier)
    sheets = bare_rttm_sheets(path)
    is_ours = is_copy(sheets, store, by_times_alone=True)
    return rttm_against(path, store, sheets) if is_ours else sheets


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
