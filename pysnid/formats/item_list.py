"""items.csv and tracks.csv: the lists of what is on a recording, which people edit."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from pysnid.formats.ids import tidy
from pysnid.formats.lost_letters import NO_ORIGINALS, Original, Originals, read_list
from pysnid.formats.spreadsheet import Row, write_spreadsheet
from pysnid.items.item import SHORTEST, Item, Kind
from pysnid.timeline import OVERSHOOT, Span

ITEM_COLUMNS = (
    *("recording", "start", "end", "kind", "singer", "title"),
    *("number", "accompaniment", "confidence", "confirmed", "version"),
)
TRACK_COLUMNS = (
    *("start", "end", "singer", "title", "file"),
    *("confidence", "confirmed", "kind", "recording", "version"),
)
SINGER_COLUMNS = ("label", "name", "recordings", "time_sung", "longest_turn", "items", "version")
GUESSED, DECIDED = "c", "k"
"""A version starts with a letter, or a spreadsheet might take it for a number."""

_DUET = "duet"
"""The column that tracks.csv had in place of `kind` in version 0.1."""
_VERSION = re.compile(rf"([{GUESSED}{DECIDED}][0-9a-f]{{8}})(?:-v([0-9]{{1,9}})|-\w+)?")


@dataclass(frozen=True)
class ItemRow:
    """An item as a list or a tier has it. None stands for an empty cell.

    Attributes
    ----------
    credit
        The singers as one text. Only a project can tell whether `A & B` is a duet or a name.
    confirmed
        False is a typed `no`, since we leave the cell empty.
    id, singer_ids
        They are known only for a row that we wrote.
    """

    start: float
    end: float
    kind: Kind | None = None
    credit: str = ""
    title: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    accompanied: bool | None = None
    confirmed: bool | None = None
    file: str = ""
    id: int | None = None
    singer_ids: tuple[int, ...] = ()
    has_confidence: bool = field(default=False, compare=False)
    line: int | None = field(default=None, compare=False)

    @classmethod
    def of(cls, item: Item, file: str = "") -> Self:
        return cls(
            *item.span,
            item.kind,
            tidy(item.credit),
            item.title,
            item.notes,
            item.accompanied if item.kind.is_sung else None,
            item.confirmed or None,
            file,
            item.id,
            item.singer_ids,
        )

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    def as_original(self, version: str = "") -> Original:
        cells = {"file": self.file, **self.notes, "singer": self.credit, "title": self.title}
        return Original(cells, self.span, version)


class FileClock(NamedTuple):
    """Where one file lies on its recording's clock. A row's times count from its start."""

    name: str
    span: Span
    limit: float
    """The latest end of a row, since a song may run on into a night's next file."""


def read_item_rows(path: Path, originals: Originals = NO_ORIGINALS) -> list[Row]:
    return read_list(path, ("start", "end"), {"artist": "singer"}, originals)


def read_track_rows(path: Path, originals: Originals = NO_ORIGINALS) -> list[Row]:
    rows = read_list(path, ("start", "end", "singer", "title"), {"artist": "singer"}, originals)
    rows = with_own_versions_as_notes(rows)
    if rows and _DUET in rows[0].cells and "kind" not in rows[0].cells:
        return list(map(_with_kind, rows))
    return rows


def parse_item(row: Row, clock: FileClock, ours: Collection[str]) -> ItemRow:
    """Read one row of either list. Any column but `ours` is a note."""
    kind = tidy(row["kind"]).casefold()
    if kind and kind not in list(Kind):
        raise row.error(f"kind is {row['kind'][:40]!r}; expected one of: {', '.join(Kind)}")
    has_accompaniment = "accompaniment" in ours and row["accompaniment"]
    return ItemRow(
        *_parse_span(row, clock),
        kind=Kind(kind) if kind else None,
        credit=tidy(row["singer"]),
        title=tidy(row["title"]),
        notes={heading: cell for heading, cell in row.added(ours).items() if cell},
        accompanied=row.is_marked("accompaniment") if has_accompaniment else None,
        confirmed=row.is_marked("confirmed") if row["confirmed"] else None,
        file=row["file"] if "file" in ours else "",
        has_confidence=bool(row["confidence"]),
        line=row.line,
    )


def version_cell(version: str, edition: int) -> str:
    """The edition tells which recordings the whole file had."""
    return f"{version}-v{edition}"


def parse_version(row: Row) -> tuple[str, int | None]:
    found = _VERSION.fullmatch(row["version"].lower())
    if found is None:
        return "", None
    return found[1], int(found[2]) if found[2] else None


def with_own_versions_as_notes(rows: list[Row]) -> list[Row]:
    """A person may have added a column called `version` before the list had ours."""
    filled = [row for row in rows if row["version"]]
    if not filled or any(parse_version(row)[0] for row in filled):
        return rows
    renamed = []
    for row in rows:
        cells, headings = dict(row.cells), dict(row.headings)
        cells["version (note)"] = cells.pop("version")
        headings["version (note)"] = f"{headings.pop('version')} (note)"
        renamed.append(replace(row, cells=cells, headings=headings))
    return renamed


def item_cells(label: str, items: Iterable[Item]) -> list[dict[str, object]]:
    """Make one recording's rows of items.csv, by heading. They have no `version` yet."""
    rows = []
    for number, item in enumerate(items, 1):
        backing = "" if not item.kind.is_sung else "yes" if item.accompanied else "no"
        cells = {"recording": label, "number": number, "accompaniment": backing}
        rows.append(_shared_cells(item, 0.0) | cells)
    return rows


def track_cells(song: Item, file: str, clock: FileClock) -> dict[str, object]:
    """Make a row of tracks.csv. Its times count from the start of its file, as a player's do."""
    return _shared_cells(song, clock.span.start) | {"file": file, "recording": clock.name}


def write_list(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    """Write either list to a draft. `columns` are ours and then those that a person added."""
    write_spreadsheet(path, columns, ([row.get(column, "") for column in columns] for row in rows))


def _shared_cells(item: Item, origin: float) -> dict[str, object]:
    return {
        **item.notes,
        "start": round(item.start - origin, 3),
        "end": round(item.end - origin, 3),
        "kind": item.kind,
        "singer": item.credit,
        "title": item.title,
        "confidence": "" if item.confidence is None else round(item.confidence, 2),
        "confirmed": "yes" if item.confirmed else "",
    }


def _with_kind(row: Row) -> Row:
    cells, headings = dict(row.cells), dict(row.headings)
    cells["kind"], headings["kind"] = Kind.DUET if row.is_marked(_DUET) else "", "kind"
    del cells[_DUET], headings[_DUET]
    return replace(row, cells=cells, headings=headings)


def _parse_span(row: Row, clock: FileClock) -> Span:
    start, end = row.seconds("start"), row.seconds("end")
    origin, seconds = clock.span.start, clock.span.duration
    item = f"the row for {row['title']!r}" if row["title"] else "this row"
    if round(end - start, 3) < SHORTEST:
        raise row.error(
            f"{item} ends at {row['end']}, which is not after its start, {row['start']}"
        )
    if start > seconds - SHORTEST or origin + end > clock.limit + OVERSHOOT:
        hint = "; for 3 min 25 s, type 0:03:25" if row["end"].count(":") == 2 else ""
        raise row.error(
            f"{item} runs from {row['start']} to {row['end']}, "
            f"but {clock.name} lasts only {seconds:.1f} s{hint}"
        )
    return Span(round(origin + start, 3), round(min(origin + end, clock.limit), 3))
