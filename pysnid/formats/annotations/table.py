"""CSV with a row for each turn: start, end, singer and, for several recordings, recording."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.tiers import Document, Interval, gather_labels, scatter_labels
from pysnid.formats.spreadsheet import Row, read_spreadsheet, write_spreadsheet
from pysnid.formats.turns import row_span

_TIME_WORDS = {"start": ("start", "begin", "onset", "from"), "end": ("end", "stop", "offset", "to")}
_ALIASES = {
    word + ending: column
    for column, words in _TIME_WORDS.items()
    for word in words
    for ending in ("", " time", "_time", " (s)", "_s", " time (s)", " (seconds)")
}
_SINGER_COLUMNS = ("singer", "speaker", "performer", "name", "label", "text", "annotation")


def has_times(opening: str) -> bool:
    """Whether a table that starts with this text has columns for a start and an end."""
    cells = (cell.strip('\ufeff" \r') for cell in re.split(r"[,;\t|\n]", opening.lower()))
    return _TIME_WORDS.keys() <= {_ALIASES.get(cell) for cell in cells}


def read_rows(path: Path) -> list[Row]:
    return read_spreadsheet(path, tuple(_TIME_WORDS), _ALIASES)


def parse_table(rows: Sequence[Row]) -> list[Document]:
    """A document for each recording."""
    if not rows:
        return []
    columns = rows[0].cells.keys()
    column = next((name for name in _SINGER_COLUMNS if name in columns), "singer")
    if column not in columns and not columns <= {"recording", "start", "end"}:
        raise UserError("needs a column called singer", rows[0].path)
    labels: dict[str, list[Interval]] = {}
    recording = rows[0]["recording"]
    for row in rows:
        if row["recording"] and not recording:
            raise rows[0].error("names no recording, though later rows do")
        recording = row["recording"] or recording  # People write it once for a run of rows.
        labels.setdefault(recording, []).append(Interval(*row_span(row), row[column]))
    return [gather_labels(found, recording) for recording, found in labels.items()]


def write_table(path: Path, documents: Iterable[Document]) -> None:
    rows = (
        (document.recording, f"{start:.3f}", f"{end:.3f}", text)
        for document in documents
        for start, end, text in scatter_labels(document)
    )
    write_spreadsheet(path, ("recording", "start", "end", "singer"), rows)
