"""Read sheets from a file of any format, a data directory or a folder of files."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.audacity import read_labels
from pysnid.formats.annotations.elan import read_eaf
from pysnid.formats.annotations.exports import (
    check_headings,
    is_elan_export,
    is_export,
    read_export,
)
from pysnid.formats.annotations.plain import as_exported, rttm_sheets, turn_table_sheets
from pysnid.formats.annotations.plausibility import read_turn_rows
from pysnid.formats.annotations.praat import read_textgrid
from pysnid.formats.annotations.sheet import Sheet, interpret
from pysnid.formats.annotations.table import has_times, read_rows
from pysnid.formats.annotations.tiers import Document, check_size
from pysnid.formats.annotations.turns import is_turn_table
from pysnid.formats.files import read_text
from pysnid.formats.lost_letters import NO_ORIGINALS, Originals
from pysnid.formats.recording_list import is_recording_list
from pysnid.formats.rttm import read_uem
from pysnid.formats.spreadsheet import Row

FORMATS = {
    "rttm": ".rttm",
    "eaf": ".eaf",
    "textgrid": ".TextGrid",
    "audacity": ".txt",
    "csv": ".csv",
    "tsv": ".tsv",
}
"""Each format's suffix."""

_TABLES = ("audacity", "csv", "tsv")
"""The formats whose suffixes other programs' tables have too."""
_LABEL_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[0-9]+[.,]?[0-9]*\t[0-9]+[.,]?[0-9]*\s")
_RTTM_LINE = re.compile(rb"^(\xef\xbb\xbf)?\s*(SPEAKER|SPKR-INFO)\s+\S+\s+\S+\s+[0-9<]", re.M)


def format_named(path: Path) -> str | None:
    """Tell the format that a file's name stands for. Kaldi's RTTM is called just `rttm`."""
    if re.fullmatch(r"rttm(\.new)*", path.name):
        return "rttm"
    suffix = (path.suffix or f".{path.name}").lower()
    return next((name for name, known in FORMATS.items() if known.lower() == suffix), None)


def format_of(path: Path) -> str | None:
    """Tell a file's format by its name and, if need be, by its first lines."""
    format_ = "eaf" if path.name.lower().endswith(".eaf.gz") else format_named(path)
    # A pipe can be read only once, and researchers give RTTM any name at all.
    if not path.is_file() or (format_ in (None, "audacity") and _RTTM_LINE.search(_opening(path))):
        return "rttm"
    return format_


def is_annotation(path: Path) -> bool:
    """Whether a file met in a folder holds turns, and is not some other text or table."""
    format_ = format_named(path)
    if format_ is None or path.name.startswith(".") or not path.is_file():
        return False
    if is_recording_list(path):
        return False
    if format_ in _TABLES and is_export(_opening(path).decode(errors="replace")):
        return True
    if format_ == "audacity":
        opening = _opening(path)
        return bool(_LABEL_LINE.match(opening) or _RTTM_LINE.search(opening))
    if format_ in ("csv", "tsv"):
        return has_times(_opening(path).decode(errors="replace")) and not is_item_list(path)
    return True


def is_item_list(path: Path) -> bool:
    """Whether a file is an items.csv. Its rows look like turns, but include pauses and guests."""
    if format_named(path) != "csv" or not path.is_file():
        return False
    words = set(re.findall(r"\w+", _opening(path).decode(errors="replace").lower()))
    if re.fullmatch(r"items(\.new)*\.csv", path.name):
        return not words.isdisjoint({"kind", "title", "version"})
    return words >= {"kind", "title", "number", "accompaniment", "confirmed"}


def read_sheets(
    path: Path, tier: str | None = None, file_names: Collection[str] = ()
) -> list[Sheet]:
    """Read a sheet for each recording in a file, a data directory or a folder of files.

    Parameters
    ----------
    path
        What to read.
    tier
        The tiers to read the singers from, as `foreign_roles` takes them.
    file_names
        The names of the recordings' files. If an ELAN file links several media with offsets, its
        times are given on the clock of the one that is named here.
    """
    if not path.exists():
        raise UserError("no such file or folder", path)
    if not path.is_dir():
        return as_sheets(parse_file(path, file_names), tier, path)
    if (path / "wav.scp").is_file() and (path / "rttm").is_file():
        return _data_dir_sheets(path)
    files = list(find_annotations(path))
    if not files:
        raise UserError(f"holds no annotation files ({', '.join(FORMATS.values())})", path)
    return [sheet for file in files for sheet in read_sheets(file, tier, file_names)]


def find_annotations(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from filter(is_annotation, (Path(parent, name) for name in sorted(names)))


def parse_file(
    path: Path,
    file_names: Collection[str],
    originals: Originals = NO_ORIGINALS,
    read_turn_table: Callable[[Sequence[Row]], list[Sheet]] = turn_table_sheets,
) -> Sequence[Document | Sheet]:
    """Parse a file into a document for each recording, or a sheet if there are no tiers to read.

    Parameters
    ----------
    path, file_names
        As for `read_sheets`.
    originals
        The text that pysnid wrote, from which a table gets back any letters that it lost.
    read_turn_table
        Is given the rows of a table that has the columns of turns.tsv.
    """
    check_size(path.stat().st_size, path)
    format_ = format_of(path)
    if format_ in _TABLES:
        opening = read_text(path)[:4096]
        if is_export(opening):
            return read_export(path, opening)
        check_headings(opening, path)
    match format_:
        case "rttm":
            return rttm_sheets(path, originals)
        case "eaf":
            return [read_eaf(path, file_names)]
        case "textgrid":
            return [read_textgrid(path)]
        case "audacity":
            return [read_labels(path)]
        case "csv" | "tsv":
            rows = read_rows(path, originals)
            is_ours = rows and is_turn_table(rows[0])
            return read_turn_table(rows) if is_ours else read_turn_rows(rows)
    if path.stat().st_size == 0:
        return []
    suffixes = ", ".join(FORMATS.values())
    raise UserError(f"is not an annotation file; expected one of {suffixes}", path)


def as_sheets(
    parsed: Sequence[Document | Sheet],
    tier: str | None,
    path: Path,
    originals: Originals = NO_ORIGINALS,
) -> list[Sheet]:
    """Interpret the documents that `parse_file` gave. `tier` is ignored in a file without tiers."""
    tier = tier if tier and _has_tiers(path) else None
    sheets = [each if isinstance(each, Sheet) else interpret(each, tier, path) for each in parsed]
    return as_exported(sheets, path, originals)


def _has_tiers(path: Path) -> bool:
    if format_of(path) in _TABLES:
        return is_elan_export(read_text(path)[:4096])
    return format_of(path) in ("eaf", "textgrid")


def _data_dir_sheets(folder: Path) -> list[Sheet]:
    """Read a data directory's rttm and uem. A recording that is only in the UEM has no singing."""
    uem = read_uem(folder / "uem") if (folder / "uem").is_file() else {}
    sheets = {id_: Sheet(folder / "rttm", id_, ()) for id_ in uem}
    sheets |= {sheet.recording: sheet for sheet in rttm_sheets(folder / "rttm")}
    return [replace(sheet, uem=uem.get(id_)) for id_, sheet in sheets.items()]


def _opening(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)
