"""CSV as spreadsheets save it, and as they can safely open it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.timeline import Span

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20
_FORMULA = re.compile(r"'*\s*[=+\-@]")
"""What a spreadsheet would compute, and the same behind the apostrophes that protect it."""
_NUMBER = r"(?:[0-9]{1,7}(?:[.,][0-9]*)?|[.,][0-9]+)"
_SECONDS = re.compile(rf"\+?({_NUMBER}(?:[eE](?:-[0-9]+|\+?0*[0-6]))?) ?s?")
_GROUPED = re.compile(
    r"[0-9]{1,3}(?:[ \xa0\u202f'\u2019][0-9]{3}(?:[.,][0-9]+)?|,[0-9]{3}\.[0-9]+|\.[0-9]{3},[0-9]+)"
)
_FRACTION_OR_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL_MARK = re.compile(r"[0-9][0-9:.,]*([.,])[0-9]+")
_CLOCK = re.compile(r"(?:([0-9]{1,3}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]*)?)")
_YES = frozenset({"yes", "y", "x", "1", "true", "ok", "✓", "✔"})
_NO = frozenset({"no", "n", "", "0", "false", "-"})


@dataclass(frozen=True)
class Row:
    """One row's cells, by the column's name in lower case. Every column is there."""

    cells: dict[str, str]
    path: Path
    line: int
    headings: Mapping[str, str]
    """Each column's heading as it was typed."""
    decimal_marks: frozenset[str] = frozenset()
    """Those that the sheet uses beyond doubt."""

    def __getitem__(self, column: str) -> str:
        """The cell's text, which is empty if the sheet has no such column."""
        return self.cells.get(column, "")

    def seconds(self, column: str) -> float:
        text = self[column]
        if (seconds := parse_time(text)) is None:
            raise self.error(f"{column} is {text[:40]!r}; expected seconds, or 1:02:03")
        doubt = _FRACTION_OR_THOUSANDS.fullmatch(text)
        if doubt and self.decimal_marks and doubt[1] not in self.decimal_marks:
            raise self.error(f"{column} is {text}, which may be thousands; use one decimal mark")
        return seconds

    def span(self) -> Span:
        span = Span(self.seconds("start"), self.seconds("end"))
        if span.duration < 0:
            raise self.error(f"ends at {span.end} s, before it starts at {span.start} s")
        return span

    def is_marked(self, column: str) -> bool:
        mark = self[column].casefold()
        if mark not in _YES | _NO:
            raise self.error(f"{column} is {self[column][:40]!r}; expected yes, no or nothing")
        return mark in _YES

    def added(self, ours: Collection[str]) -> dict[str, str]:
        """The cells of the columns other than `ours`, by heading."""
        return {text: self[name] for name, text in self.headings.items() if name not in ours}

    def error(self, message: str) -> UserError:
        return UserError(message, self.path, self.line)


def parse_time(text: str) -> float | None:
    """Seconds from `3723.5`, `3723,5`, `62:03.5` or `1:02:03.5`; None from anything else."""
    if _GROUPED.fullmatch(text):
        text = re.sub("[^0-9]", "", text, count=1)
    if plain := _SECONDS.fullmatch(text):
        return float(plain[1].replace(",", "."))
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(3600 * hours + 60 * minutes + seconds, 9)
    return None


def read_spreadsheet(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    restore_header: Callable[[list[str], int], list[str]] = lambda header, line: header,
) -> list[Row]:
    """The rows under the first line that names every required column, without the empty ones.

    `aliases` maps other names for a column, in lower case, to its own. `restore_header` is given
    the headings and their line, and may correct them.
    """
    text = read_text(path)
    delimiter, header_line, header = _find_header(text, path, required, aliases or {})
    records = list(_records(text, delimiter, path, header_line))
    sure = (c for _, cells in records for c in cells if not _FRACTION_OR_THOUSANDS.fullmatch(c))
    marks = frozenset(number[1] for number in map(_DECIMAL_MARK.fullmatch, sure) if number)
    header = restore_header([_unprotect(" ".join(cell.split())) for cell in header], header_line)
    columns = _column_names(header, aliases or {})
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UserError(f"has two columns for {twice[0]!r}", path, header_line)
    # A column without a heading is a person's too, if they have typed in it.
    filled = {at for _, cells in records for at, cell in enumerate(cells) if cell}
    names = [
        name or (f"column {at + 1}" if at in filled else "") for at, name in enumerate(columns)
    ]
    headings = {name: text or name for name, text in zip(names, header, strict=True) if name}
    rows = []
    for line, cells in records:
        if any(cells[len(columns) :]):
            cause = f"has more cells than the header; put quotes round any that holds {delimiter!r}"
            raise UserError(cause, path, line)
        if any(cells) and _column_names(cells, aliases or {})[: len(columns)] != columns:
            texts = [*map(_unprotect, cells), *[""] * len(columns)]
            own = {name: text for name, text in zip(names, texts, strict=False) if name}
            rows.append(Row(own, path, line, headings, marks))
    return rows


def write_spreadsheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write to a draft. Text that looks like a formula reads back as it was, but stays text."""
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    for row in (columns, *rows):
        writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in row)
    # Excel opens a file without a byte-order mark in the local code page, and saves it so too.
    # Even a list in ASCII needs the mark, for the names that will be typed into it.
    write_text(path, f"\ufeff{sheet.getvalue()}")


def protect(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would otherwise compute it."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _find_header(
    text: str, path: Path, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line and its cells."""
    for line, candidate in enumerate(text.split("\n", _MAX_TITLE_ROWS)[:_MAX_TITLE_ROWS], 1):
        for delimiter in sorted(_DELIMITERS, key=candidate.count, reverse=True):
            try:
                cells = next(csv.reader([candidate], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            if set(required) <= set(_column_names(cells, aliases)):
                return delimiter, line, cells
    raise UserError(f"needs a header row with the columns {', '.join(required)}", path)


def _column_names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = (_unprotect(" ".join(cell.split()).lower()) for cell in cells)
    bare = (re.sub(r" ?[(\[](s|sec|secs|seconds)[)\]]$", "", name) for name in names)
    return [aliases.get(name, name) for name in bare]


def _records(
    text: str, delimiter: str, path: Path, skipped: int
) -> Iterable[tuple[int, list[str]]]:
    """Each record after the first `skipped` lines, with the line that it starts on."""
    body = "".join(io.StringIO(text).readlines()[skipped:])
    # The csv module takes spaces before an opening quote, but not after a closing one.
    lines = io.StringIO(re.sub(rf'(?<![^{delimiter}\n])( *"(?:[^"]|"")*+") *', r"\1", body))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"has a quote that is never closed, or a stray one ({error})", path, line
        ) from None
