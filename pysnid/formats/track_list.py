"""tracks.csv: the list of a night's songs, which people edit in a spreadsheet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pysnid.formats.annotations.names import tidy
from pysnid.formats.audio.night import Night, Part
from pysnid.formats.item_list import item_in, span_in, trust_cells
from pysnid.formats.lost_letters import NO_ORIGINALS, Originals, read_list
from pysnid.formats.spreadsheet import Row, is_resaved, write_spreadsheet
from pysnid.items.item import Item, Kind
from pysnid.timeline import Span

COLUMNS = (
    *("start", "end", "singer", "title", "file"),
    *("confidence", "confirmed", "kind", "recording"),
)
_RELEASED = "duet"
"""The column that version 0.1 had in place of `kind`."""
_OURS = {*COLUMNS, _RELEASED}


class TrackList(NamedTuple):
    songs: list[Item]
    """In order of time, on the night's clock."""
    files: list[str]
    columns: frozenset[str]
    """Those of ours that it has."""
    headings: list[str]
    """Of the columns that a person added."""
    denied: list[Item]
    """Those with a no under `confirmed`, where we leave the cell empty."""


def read_track_rows(path: Path, originals: Originals) -> list[Row]:
    return read_list(path, ("start", "end", "singer", "title"), {"artist": "singer"}, originals)


def read_track_list(
    path: Path,
    night: Night,
    former_names: Mapping[str, str] = {},
    originals: Originals = NO_ORIGINALS,
) -> TrackList:
    """`former_names` gives the present name of each recording that has been renamed."""
    rows = read_track_rows(path, originals)
    parts = {part.name: part for part in night.parts}
    parts |= {old: parts[new] for old, new in former_names.items()}
    listed = sorted(((_song(r, night, parts), r) for r in rows), key=lambda p: p[0].span)
    columns = rows[0].cells.keys() if rows else set(COLUMNS)
    return TrackList(
        [song for song, _ in listed],
        [row["file"] for _, row in listed],
        frozenset("kind" if name == _RELEASED else name for name in columns & _OURS),
        [*rows[0].added(_OURS)] if rows else [],
        [song for song, row in listed if row["confirmed"] and not song.confirmed],
    )


def write_track_list(
    path: Path,
    songs: Sequence[Item],
    files: Sequence[str],
    night: Night,
    headings: Sequence[str] = (),
) -> None:
    """Write to a draft. Times count from the start of the row's recording, as a player's do."""
    headings = [*dict.fromkeys([*headings, *(heading for s in songs for heading in s.notes)])]
    rows = []
    for song, file in zip(songs, files, strict=True):
        part = night.part_at(song.start)
        times = (round(time - part.span.start, 3) for time in song.span)
        marks = *trust_cells(song), song.kind
        notes = (song.notes.get(heading, "") for heading in headings)
        rows.append([*times, song.credit, song.title, file, *marks, part.name, *notes])
    write_spreadsheet(path, [*COLUMNS, *headings], rows)


def _song(row: Row, night: Night, parts: Mapping[str, Part]) -> Item:
    part = _part(row, night, parts)
    # A song may run on into the next recording.
    limit = night.part_at(part.span.end).span.end - part.span.start
    times = span_in(row, part.name, part.span.duration, limit)
    song = item_in(row, Span(*(round(part.span.start + time, 3) for time in times)), _OURS)
    return replace(song, kind=Kind.DUET) if row.is_marked(_RELEASED) and not row["kind"] else song


def _part(row: Row, night: Night, parts: Mapping[str, Part]) -> Part:
    if not row["recording"] and len(night.parts) == 1:
        return night.parts[0]
    typed = tidy(row["recording"]).casefold()
    fitting = [part for name, part in parts.items() if tidy(name).casefold() == typed]
    if fitting := fitting or [p for name, p in parts.items() if is_resaved(row["recording"], name)]:
        return fitting[0]
    names = ", ".join(part.name for part in night.parts)
    raise row.error(f"recording is {row['recording']!r}; expected one of: {names}")
