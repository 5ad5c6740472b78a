"""Columns that a person added to a table of turns.

Each cell is kept with its times, so that it can be put in the right row when the turns change.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pysnid.formats.spreadsheet import Row
from pysnid.timeline import Span


class Note(NamedTuple):
    """One cell, with the times of the row that it was typed in."""

    start: float
    end: float
    heading: str
    text: str


def notes_in(rows: Iterable[Row], ours: Collection[str]) -> tuple[Note, ...]:
    """Collect every cell, even an empty one, of the columns whose headings are not in `ours`.

    Rows with the same times, such as a turn and its checked segment, share their cells.
    Otherwise the empty cell of one would clear the note in the other.
    """
    cells: dict[tuple[Span, str], list[str]] = {}
    for row in rows:
        for heading, text in row.added(ours).items():
            texts = cells.setdefault((row.span(), heading), [])
            if text and text not in texts:
                texts.append(text)
    return tuple(Note(*span, heading, "; ".join(texts)) for (span, heading), texts in cells.items())


def rows_of(notes: Iterable[Note], spans: Sequence[Span]) -> list[int]:
    """Find for each note the index of the span that overlaps it best, or else of the nearest.

    There must be at least one span, and each must have a duration.
    """
    starts, ends = np.array(spans).T
    rows = []
    for start, end, *_ in notes:
        # Where the two do not overlap, this is minus the gap between them.
        overlap = np.minimum(ends, end) - np.maximum(starts, start)
        fit = np.where(overlap > 0, overlap / (ends - starts + end - start), overlap)
        rows.append(int(fit.argmax()))
    return rows


def cells_for(spans: Sequence[Span], notes: Sequence[Note]) -> list[dict[str, str]]:
    """Distribute notes over rows with these spans, and return each row's cells by heading.

    Notes whose turns have been merged share a cell.
    """
    texts_by_row: list[dict[str, list[str]]] = [{} for _ in spans]
    if spans and notes:
        for note, row in zip(notes, rows_of(notes, spans), strict=True):
            texts = texts_by_row[row].setdefault(note.heading, [])
            if note.text not in texts:
                texts.append(note.text)
    cells = []
    for texts_by_heading in texts_by_row:
        cells.append({heading: "; ".join(texts) for heading, texts in texts_by_heading.items()})
    return cells
