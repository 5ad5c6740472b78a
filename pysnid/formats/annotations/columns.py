"""Columns that a person added to a table of turns. Their cells keep to their place in time."""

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
    """Every cell, even an empty one, of the columns other than `ours`.

    Rows with the same times, such as a turn and the stretch that is checked, share their cells.
    Otherwise the empty cell of one would clear the note in the other.
    """
    texts: dict[tuple[Span, str], list[str]] = {}
    for row in rows:
        for heading, text in row.added(ours).items():
            own = texts.setdefault((row.span(), heading), [])
            if text and text not in own:
                own.append(text)
    return tuple(Note(*span, heading, "; ".join(own)) for (span, heading), own in texts.items())


def rows_of(notes: Iterable[Note], spans: Sequence[Span]) -> list[int]:
    """For each note, the span that shares the most with it, or else the nearest. None is empty."""
    starts, ends = np.array(spans).T
    rows = []
    for start, end, *_ in notes:
        shared = np.minimum(ends, end) - np.maximum(starts, start)
        fit = np.where(shared > 0, shared / (ends - starts + end - start), shared)
        rows.append(int(fit.argmax()))
    return rows


def cells_for(spans: Sequence[Span], notes: Sequence[Note]) -> list[dict[str, str]]:
    """Each row's cells by heading. Notes whose turns have become one share a cell."""
    texts: list[dict[str, dict[str, None]]] = [{} for _ in spans]
    if spans and notes:
        for note, row in zip(notes, rows_of(notes, spans), strict=True):
            texts[row].setdefault(note.heading, {})[note.text] = None
    return [{heading: "; ".join(cell) for heading, cell in row.items()} for row in texts]
