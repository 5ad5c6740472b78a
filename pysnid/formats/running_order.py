"""Read a running order, which says who was to sing what.

It may be a karaoke app's export, or a list typed by hand.
"""

import csv
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pysnid.errors import UserError
from pysnid.formats.files import read_text
from pysnid.formats.ids import one_line
from pysnid.formats.spreadsheet import read_spreadsheet
from pysnid.items.item import singers_in
from pysnid.items.order import Request

HEADINGS = {
    "singer": "singer|singers|singer(s)|singer name|performer|performers|sung by",
    "name": "name|names|who|user|username|user name|guest|requested by",
    "title": "title|titles|song|songs|song title|song name|track title|track name",
    "artist": "artist|song artist|artist name",
    "played at": "played at|played|timestamp",
}


def _aliases() -> dict[str, str]:
    """Map each heading, written with spaces, with underscores or as one word, to its column."""
    aliases = {}
    for column, headings in HEADINGS.items():
        for heading in headings.split("|"):
            for space in (" ", "_", ""):
                aliases[heading.replace(" ", space)] = column
    return aliases


_ALIASES = _aliases()
_OTHER_HEADINGS = frozenset(
    {"#", "no", "no.", "number", "order", "position", "id", "time", "key", "original artist"}
)
_DELIMITERS = "\t;|,"
_TIME = r"(?:\d{4}-\d\d-\d\d[ T])?\d?\d:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?"
_LEAD = re.compile(
    rf"(?:#?\d+(?:[.)]|:(?!\d)| +[-\u2013\u2014](?= .* [-\u2013\u2014] ))\s*)?"
    rf"(?:[-*•] +)?(?:{_TIME} +(?:[-\u2013\u2014] +)?)?"
)
_DASH = re.compile(r"\s[-\u2013\u2014]+(?:\s|$)|[\u2013\u2014]")
_COLON = re.compile(r":\s")
_FIGURE = re.compile(rf"#?\d*[.)]?|{_TIME}")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*")
ADD_HEADINGS = "put a row of headings, such as singer,title, above the list"

logger = logging.getLogger(__name__)


class Line(NamedTuple):
    number: int
    text: str


def read_running_order(path: Path) -> list[Request]:
    """Read the singers and the title of each song in a running order.

    Songs that an app marks as skipped are kept, since apps say so of any song that was cut short.
    """
    lines = filled_lines(path)
    if columns := _columns(lines):
        entries = _under_headings(path, columns)
    elif lines := without_caption(lines):
        delimiter = find_delimiter(lines, path)
        entries = read_bare_table(lines, delimiter, path) if delimiter else _plain(lines, path)
    else:
        entries = []
    entries = [entry for entry in entries if entry.singers or entry.title]
    if not entries:
        raise UserError("lists no songs; write a line such as 'Ana - Jolene' for each", path)
    return entries


def filled_lines(path: Path) -> list[Line]:
    """Read the lines that hold more than a spreadsheet's empty cells."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [Line(number, text) for number, text in numbered if text.strip(f' \xa0"{_DELIMITERS}')]


def split_line(text: str) -> Request | None:
    """Part `Ana - Jolene` or `Ana: Jolene` into singers and title, if the text has such a mark."""
    mark = _DASH.search(text) or _COLON.search(text)
    return request_of(text[: mark.start()], text[mark.end() :]) if mark else None


def request_of(credit: str, title: str) -> Request:
    singers = singers_in(" ".join(one_line(credit).split()))
    return Request(
        tuple(name for name in singers if name != "?"), " ".join(one_line(title).split())
    )


def _names(text: str) -> list[str]:
    cells = re.split(f"[{_DELIMITERS}]", text.replace('"', "").lower())
    return [" ".join(cell.split()) for cell in cells if cell.strip()]


def _columns(lines: Sequence[Line]) -> list[str]:
    """List the known columns in the row of headings. The list is empty if there is no such row."""
    for line in lines:
        names = _names(line.text)
        known = [_ALIASES[name] for name in names if name in _ALIASES]
        others = _OTHER_HEADINGS.intersection(names)
        if known and (len(known) + len(others) > 1 or (len(names) == 1 and line is lines[0])):
            return known
    return []


def _under_headings(path: Path, columns: Sequence[str]) -> list[Request]:
    rows = read_spreadsheet(path, columns, _ALIASES)
    singer = next((name for name in ("singer", "name", "artist") if name in columns), "")
    if singer == "artist" and rows:
        if "duo" in rows[0].cells:  # KaraFun's song lists name no singer.
            singer = ""
        else:
            message = (
                "%s: the column artist is taken for the singer; if it holds the original "
                "artists, change its heading to 'original artist'"
            )
            logger.warning(message, path)
    if all(_STAMP.fullmatch(row["played at"]) for row in rows):  # A history may run backwards.
        rows.sort(key=lambda row: row["played at"])
    return [request_of(row[singer], row["title"]) for row in rows]


def without_caption(lines: Sequence[Line]) -> list[Line]:
    """Drop comments, and a first line that is a caption and not a song."""
    lines = [line for line in lines if not re.match(r"\s*(#(?!\d)|```|sep=.$)", line.text)]
    if len(lines) < 2:
        return lines
    first, second = (line.text.strip(f" {_DELIMITERS}") for line in lines[:2])
    is_bare = not any(re.search(mark, first) for mark in (_DASH, _COLON, f"[{_DELIMITERS}]"))
    is_apart = lines[1].number > lines[0].number + 1
    precedes_number_one = re.match(r"1[.)]", second) and not first[0].isdigit()
    return (
        lines[1:] if first.endswith(":") or precedes_number_one or (is_bare and is_apart) else lines
    )


def find_delimiter(lines: Sequence[Line], path: Path) -> str | None:
    """Find the delimiter of a table, or None for plain lines, which may hold commas too."""
    texts = [without_lead(line.text) for line in lines]
    dashed = [text for text in texts if _DASH.search(text) or _COLON.search(text)]
    for delimiter in _DELIMITERS:
        # Only a delimiter that comes before any dash or colon can end the singer's name.
        delimited = [text for text in texts if delimiter in _DASH.split(text)[0].partition(": ")[0]]
        if delimiter == "," and len(delimited) == len(dashed) == len(texts):
            message = f"could be split at its comma or at its dash; {ADD_HEADINGS}"
            raise UserError(message, path, lines[0].number)
        if len(delimited) > len(texts) / 2 and (delimiter != "," or len(delimited) > len(dashed)):
            return delimiter
    return None


def read_bare_table(lines: Sequence[Line], delimiter: str, path: Path) -> list[Request]:
    """Read a table without headings, which has two columns of words and any of numbers or times."""
    rows = [_cells(line, delimiter, path) for line in lines]
    if known := [cell for cell in rows[0] if cell.lower() in _ALIASES]:
        message = (
            f"has the heading {known[0]!r} among unknown ones; change the headings to singer and "
            "title"
        )
        raise UserError(message, path, lines[0].number)
    if lone := [line for line, row in zip(lines, rows, strict=True) if len(row) < 2]:
        message = (
            "this line has one cell, which may be a singer or a title; write both, with "
            f"{delimiter!r} between them"
        )
        raise UserError(message, path, lone[0].number)
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    word_columns = []
    for column in range(width):
        if not all(_FIGURE.fullmatch(row[column]) for row in rows):
            word_columns.append(column)
    if len(word_columns) == 2:
        singer, title = word_columns
        return [request_of(without_lead(row[singer]), row[title]) for row in rows]
    if len(word_columns) < 2:
        message = f"may hold singers or titles; {ADD_HEADINGS}"
        raise UserError(message, path, lines[0].number)
    line = next(line for line, row in zip(lines, rows, strict=True) if row[word_columns[2]])
    remedy = f"{ADD_HEADINGS}, and quotes round a cell that holds {delimiter!r}"
    raise UserError(f"has more cells than a singer and a title; {remedy}", path, line.number)


def _cells(line: Line, delimiter: str, path: Path) -> list[str]:
    text = re.sub(rf'" +(?=[{delimiter}]|$)', '"', line.text)
    try:
        (cells,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True)
    except csv.Error:
        message = "has a quote that is never closed, or a stray one; close or remove it"
        raise UserError(message, path, line.number) from None
    return [cell.strip() for cell in cells]


def _plain(lines: Sequence[Line], path: Path) -> list[Request]:
    entries = []
    for number, text in lines:
        bare = without_lead(text).removesuffix("(skipped)")
        if (request := split_line(bare)) is None:
            remedy = "write 'Ana - Jolene', or 'Ana -' or '? - Jolene' if only one is known"
            raise UserError(f"{bare[:40]!r} may be a singer or a title; {remedy}", path, number)
        entries.append(request)
    return entries


def without_lead(text: str) -> str:
    """Remove a number, a bullet or a time of day from the start of a line."""
    return _LEAD.sub("", text.strip(), count=1)
