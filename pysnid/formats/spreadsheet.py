"""CSV as spreadsheets save it, and as they can safely open it.

A spreadsheet also rewrites numbers and dates by merely opening and saving their file. Only the
forms that one is known to write count as such. Any other change is a person's edit.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.timeline import Span

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20
EXPORT_PREFIX = "pysnid_"
"""It starts the headings of the columns that an export adds to a list. They are never read."""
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


_RESAVED_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]{1,2})?")
_RESAVED_TIME = re.compile(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_SHORT_MONTHS = tuple(month[:3] for month in _MONTHS)
_SHORT_MONTH = f"(?:{'|'.join(_SHORT_MONTHS)})"
_DATE_PART = rf"(?:[0-9]{{1,2}}|(?:19|20)[0-9]{{2}}|{'|'.join(_MONTHS)}|sept|{_SHORT_MONTH})"
_DATE = re.compile(rf"{_DATE_PART}(?:(?:[-/. ]|, ){_DATE_PART}){{1,2}}")
_SHOWN_WITH_MONTH = re.compile(
    rf"[0-9]{{1,2}}-{_SHORT_MONTH}(?:-[0-9]{{2}})?|{_SHORT_MONTH}-[0-9]{{2}}"
    rf"|[0-9]{{2}}\. {_SHORT_MONTH}(?: [0-9]{{2}})?"
)
"""As in 2-Jan, 12-May-87, May-87 and 04. Feb."""
_SHOWN_IN_FIGURES = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1(?:19|20)?[0-9]{2}")


@dataclass(frozen=True)
class Row:
    """One row's cells, by the column's name in lower case. Every column is there."""

    cells: dict[str, str]
    path: Path
    line: int
    headings: Mapping[str, str]
    """Each column's heading as it was typed."""
    decimal_marks: frozenset[str] = frozenset()
    """The decimal marks that the sheet uses beyond doubt."""

    def __getitem__(self, column: str) -> str:
        """The cell's text, which is empty if the sheet has no such column."""
        return self.cells.get(column, "")

    def seconds(self, column: str) -> float:
        text = self[column]
        if (seconds := parse_time(text)) is None:
            raise self.error(
                f"{column} is {text[:40]!r}; expected seconds, or a time such as 1:02:03"
            )
        doubt = _FRACTION_OR_THOUSANDS.fullmatch(text)
        if doubt and self.decimal_marks and doubt[1] not in self.decimal_marks:
            raise self.error(
                f"{column} is {text}, which may be thousands or a fraction; use one decimal mark "
                "in all the rows, and no mark for thousands"
            )
        return seconds

    def span(self) -> Span:
        span = Span(self.seconds("start"), self.seconds("end"))
        if span.duration < 0:
            raise self.error(
                f"ends at {span.end} s, before it starts at {span.start} s; correct its times"
            )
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
    """Parse `3723.5`, `3723,5`, `62:03.5` or `1:02:03.5` as seconds. Anything else gives None."""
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
    """Read the rows of a table, leaving out empty rows and repeats of the header.

    Parameters
    ----------
    path
        A UTF-8 file whose cells are separated by commas, semicolons, tabs or bars.
    required
        Names of columns. The header is the first line that has all of them.
    aliases
        Maps other headings, in lower case, to the names of their columns.
    restore_header
        Is given the headings and their line number, and may correct them.
    """
    aliases = aliases or {}
    text = read_text(path)
    delimiter, header_line, header = _find_header(text, path, required, aliases)
    records = list(_records(text, delimiter, path, header_line))
    marks = _decimal_marks(cell for _, cells in records for cell in cells)
    header = restore_header([_unprotect(" ".join(cell.split())) for cell in header], header_line)
    columns = _column_names(header, aliases)
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise UserError(
            f"has two columns for {repeated[0]!r}; rename or delete one of them", path, header_line
        )

    # A column without a heading is kept too, if a person has typed in it.
    filled: set[int] = set()
    for _, cells in records:
        filled.update(index for index, cell in enumerate(cells) if cell)
    names = list(columns)
    for index, name in enumerate(columns):
        if not name and index in filled:
            names[index] = f"column {index + 1}"
        elif name.startswith(EXPORT_PREFIX):
            names[index] = ""
    headings = {name: text or name for name, text in zip(names, header, strict=True) if name}

    rows = []
    for line, cells in records:
        if any(cells[len(columns) :]):
            cause = f"has more cells than the header; put quotes round any that holds {delimiter!r}"
            raise UserError(cause, path, line)
        if any(cells) and _column_names(cells, aliases)[: len(columns)] != columns:
            texts = [_unprotect(cell) for cell in cells] + [""] * len(columns)
            by_column = {name: text for name, text in zip(names, texts, strict=False) if name}
            rows.append(Row(by_column, path, line, headings, marks))
    return rows


def _decimal_marks(cells: Iterable[str]) -> frozenset[str]:
    """Find the decimal marks in use, ignoring numbers such as 1,234 that may be thousands."""
    marks = set()
    for cell in cells:
        number = _DECIMAL_MARK.fullmatch(cell)
        if number and not _FRACTION_OR_THOUSANDS.fullmatch(cell):
            marks.add(number[1])
    return frozenset(marks)


def write_spreadsheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. Text that looks like a formula is protected, and reads back as it was."""
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    for row in (columns, *rows):
        writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in row)
    # Excel opens a file without a byte-order mark in the local code page, and saves it so too.
    # Even a list in ASCII needs the mark, for the names that will be typed into it.
    write_text(path, f"\ufeff{sheet.getvalue()}")


def protect(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would otherwise take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _find_header(
    text: str, path: Path, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    """Find the delimiter, the line number of the header, and the header's cells."""
    for delimiter, line, cells in _possible_headers(text):
        if set(required) <= set(_column_names(cells, aliases)):
            return delimiter, line, cells
    raise UserError(f"needs a header row with the columns {', '.join(required)}", path)


def possible_headings(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each way to read one of a table's first lines as headings, with the line's number."""
    for _, line, cells in _possible_headers(text):
        yield line, [name for name in _column_names(cells, {}) if name]


def _possible_headers(text: str) -> Iterator[tuple[str, int, list[str]]]:
    for line, candidate in enumerate(text.split("\n", _MAX_TITLE_ROWS)[:_MAX_TITLE_ROWS], 1):
        for delimiter in sorted(_DELIMITERS, key=candidate.count, reverse=True):
            try:
                cells = next(csv.reader([candidate], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            yield delimiter, line, cells


def _column_names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = (_unprotect(" ".join(cell.split()).lower()) for cell in cells)
    bare = (re.sub(r" ?[(\[](s|sec|secs|seconds)[)\]]$", "", name) for name in names)
    return [aliases.get(name, name) for name in bare]


def _records(
    text: str, delimiter: str, path: Path, skipped: int
) -> Iterable[tuple[int, list[str]]]:
    """Yield each record after the first `skipped` lines, with the line that it starts on."""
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
            f"has a quote that is never closed, or a stray one ({error}); close or remove it",
            path,
            line,
        ) from None


def is_resaved(saved: str, written: str) -> bool:
    """Whether a cell is as we wrote it, or as a spreadsheet shows that: 007 as 7, 1-2 as 2-Jan."""
    if saved == written or (saved in ("TRUE", "FALSE") and saved == written.upper()):
        return True
    if _RESAVED_NUMBER.fullmatch(saved) and _RESAVED_NUMBER.fullmatch(written):
        now, then = (float(text.replace(",", ".")) for text in (saved, written))
        if "E" in saved:
            return math.isclose(now, then, rel_tol=1e-5)
        return now == then and len(saved) <= len(written)  # Only a person adds zeros.
    return _is_resaved_time(saved, written) or _is_resaved_date(saved.lower(), written.lower())


def restored(saved: str, written: Iterable[str]) -> str:
    """Undo a spreadsheet's reformatting of a cell, if just one `written` text fits it."""
    sources = {text for text in written if is_resaved(saved, text)}
    return sources.pop() if len(sources) == 1 else saved


def _is_resaved_time(saved: str, written: str) -> bool:
    """Whether a time was only filled out, as a spreadsheet does from 3:25 to 03:25:00."""
    now, then = _RESAVED_TIME.fullmatch(saved), _RESAVED_TIME.fullmatch(written)
    if not (now and then) or len(saved) < len(written):
        return False
    return [*map(int, now.groups("0"))] == [*map(int, then.groups("0"))]


def _is_resaved_date(saved: str, written: str) -> bool:
    if not _DATE.fullmatch(written) or _shape(saved) == _shape(written):
        return False
    if _SHOWN_WITH_MONTH.fullmatch(saved):
        return _have_same_parts(_date_parts(saved), _date_parts(written))
    shown = _SHOWN_IN_FIGURES.fullmatch(saved)
    # A spreadsheet keeps a month's name. A person who adds a year keeps their own separator.
    if not shown or re.search("[a-z]", written) or shown[1] in written:
        return False
    parts = _date_parts(written)
    if len(parts) == 3:
        return _have_same_parts(_date_parts(saved), parts)
    # A day and a month are given the year in which the file was opened.
    this_year = date.today().year
    years = this_year, this_year - 1
    return any(_have_same_parts(_date_parts(saved), [*parts, year]) for year in years)


def _shape(text: str) -> str:
    return re.sub(r"[0-9]+", "0", re.sub(r"[a-z]+", "a", text))


def _date_parts(text: str) -> list[int]:
    parts = re.findall("[0-9]+|[a-z]+", text)
    return [int(part) if part.isdigit() else 1 + _SHORT_MONTHS.index(part[:3]) for part in parts]


def _have_same_parts(first: list[int], second: list[int]) -> bool:
    """Whether two dates have the same numbers, in any order and with or without the century."""
    return sorted(part % 100 for part in first) == sorted(part % 100 for part in second)
