"""From a path to sheets: a file of any format, a data directory or a folder of files."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats import turns as turns_tsv
from pysnid.formats.annotations.audacity import read_labels
from pysnid.formats.annotations.elan import read_eaf
from pysnid.formats.annotations.names import tidy
from pysnid.formats.annotations.praat import read_textgrid
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.sheet import Sheet, interpret, tell_apart
from pysnid.formats.annotations.table import has_times, parse_table, read_rows
from pysnid.formats.annotations.tiers import check_size
from pysnid.formats.files import written_files
from pysnid.formats.rttm import read_rttm, read_uem
from pysnid.timeline import sung

FORMATS = {
    "rttm": ".rttm",
    "eaf": ".eaf",
    "textgrid": ".TextGrid",
    "audacity": ".txt",
    "csv": ".csv",
    "tsv": ".tsv",
}
"""Each format's suffix."""
SUFFIXES = frozenset(suffix.lower() for suffix in FORMATS.values())

_LABEL_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[0-9]+[.,]?[0-9]*\t[0-9]+[.,]?[0-9]*\s")
_RTTM_LINE = re.compile(rb"^(\xef\xbb\xbf)?\s*(SPEAKER|SPKR-INFO)\s+\S+\s+\S+\s+[0-9<]", re.M)


def format_named(path: Path) -> str | None:
    """The format that a file's name stands for. Kaldi's RTTM is called just `rttm`."""
    suffix = (path.suffix or f".{path.name}").lower()
    return next((name for name, known in FORMATS.items() if known.lower() == suffix), None)


def is_annotation(path: Path) -> bool:
    """Whether a file met in a folder holds turns, and is not some other text or table."""
    format_ = format_named(path)
    if format_ is None or path.name.startswith(".") or not path.is_file():
        return False
    if format_ == "audacity":
        opening = _opening(path)
        return bool(_LABEL_LINE.match(opening) or _RTTM_LINE.search(opening))
    if format_ in ("csv", "tsv"):
        return has_times(_opening(path).decode(errors="replace"))
    return True


def read_sheets(path: Path, tier: str | None = None) -> list[Sheet]:
    if not path.exists():
        raise UserError("no such file or folder", path)
    if not path.is_dir():
        return _read_file(path, tier)
    if (path / "wav.scp").is_file() and (path / "rttm").is_file():
        return _data_dir_sheets(path)
    if not (files := list(_find_files(path))):
        raise UserError(f"holds no annotation files ({', '.join(FORMATS.values())})", path)
    return [sheet for file in files for sheet in _read_file(file, tier)]


def _find_files(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from filter(is_annotation, (Path(parent, name) for name in sorted(names)))


def _read_file(path: Path, tier: str | None) -> list[Sheet]:
    check_size(path.stat().st_size, path)
    format_ = "eaf" if path.name.lower().endswith(".eaf.gz") else format_named(path)
    # A pipe can be read only once, and researchers give RTTM any name at all.
    if not path.is_file() or (format_ in (None, "audacity") and _RTTM_LINE.search(_opening(path))):
        format_ = "rttm"
    match format_:
        case "rttm":
            return _rttm_sheets(path)
        case "eaf":
            return [interpret(read_eaf(path), tier, path)]
        case "textgrid":
            return [interpret(read_textgrid(path), tier, path)]
        case "audacity":
            return [interpret(read_labels(path), None, path)]
        case "csv" | "tsv":
            return _table_sheets(path)
    if path.stat().st_size == 0:
        return []
    suffixes = ", ".join(FORMATS.values())
    raise UserError(f"is not an annotation file; expected one of {suffixes}", path)


def _rttm_sheets(path: Path) -> list[Sheet]:
    """RTTM has no room for a record, but where we wrote it, the turns.tsv beside it is one."""
    ours = {path.name, "turns.tsv"} <= written_files(path.parent).keys()
    table = path.with_name("turns.tsv")
    written = turns_tsv.read_turns(table) if ours and table.is_file() else {}
    sheets = []
    for recording, turns in read_rttm(path).items():
        guesses = tuple(sung(written.get(recording, ())))
        record = Record(recording, "", guesses) if recording in written else None
        sheets.append(Sheet(path, recording, tell_apart(turns, record, {}), record))
    return sheets


def _data_dir_sheets(folder: Path) -> list[Sheet]:
    """A recording that is in the UEM alone has no singing."""
    uem = read_uem(folder / "uem") if (folder / "uem").is_file() else {}
    sheets = {id_: Sheet(folder / "rttm", id_, ()) for id_ in uem}
    sheets |= {sheet.recording: sheet for sheet in _rttm_sheets(folder / "rttm")}
    return [replace(sheet, uem=uem.get(id_)) for id_, sheet in sheets.items()]


def _table_sheets(path: Path) -> list[Sheet]:
    rows = read_rows(path)
    if not rows or not set(turns_tsv.REQUIRED) <= rows[0].cells.keys():
        return [interpret(document, None, path) for document in parse_table(rows)]
    file_names = {row["recording"]: row["file"] for row in rows}
    sheets = []
    for recording, listed in turns_tsv.parse_turns(rows).items():
        # A name typed into some of a label's rows makes those another singer's.
        names = Counter(label for label, _ in {(turn.label, turn.name) for turn in listed})
        turns = [
            replace(turn, label=tidy(turn.display_name if names[turn.label] > 1 else turn.label))
            for turn in listed
            if turn.duration > 0
        ]
        is_whole = all(turn.checked for turn in turns)
        record = None if is_whole else Record(recording, file_names[recording], ())
        sheets.append(Sheet(path, recording, turns, record))
    return sheets


def _opening(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)
