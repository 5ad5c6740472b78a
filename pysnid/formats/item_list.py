"""items.csv: what is on each recording, which people edit in a spreadsheet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pysnid.formats.annotations.names import tidy
from pysnid.formats.files import digest_of
from pysnid.formats.lost_letters import NO_ORIGINALS, Original, Originals, read_list
from pysnid.formats.spreadsheet import Row, parse_time, write_spreadsheet
from pysnid.items.item import SHORTEST, Item, Kind, singers_in
from pysnid.timeline import OVERSHOOT, Span

COLUMNS = (
    *("recording", "start", "end", "kind", "singer", "title"),
    *("number", "accompaniment", "confidence", "confirmed", "version"),
)
GUESSED, DECIDED = "c", "k"
"""A version starts with a letter, or a spreadsheet might take it for a number."""


@dataclass(frozen=True)
class SavedItems:
    """One recording's items, as a file has them."""

    items: list[Item]
    """In order of time."""
    columns: frozenset[str]
    """Those of ours that the file has."""
    version: str = ""
    """Of the list that they were made from, if the file tells."""
    written: list[Item] | None = None
    """That list, if the file holds it."""
    kindless: list[Item] = field(default_factory=list)
    """Those whose kind is left to us."""
    denied: list[Item] = field(default_factory=list)
    """Those with a no under `confirmed`, where we leave the cell empty."""
    lines: Mapping[Span, int] = field(default_factory=dict)
    is_anothers: bool = False
    """Whether it is another folder's export, whose guesses would pass for edits to ours."""

    @property
    def is_handmade(self) -> bool:
        return bool(self.lines) and "confidence" not in self.columns


def version_of(items: Sequence[Item], is_decided: bool) -> str:
    """Names a recording's list by all that a person can change in it."""
    cells = [
        (*map(float, i.span), i.kind, singers_in(tidy(i.credit)), i.title, sorted(i.notes.items()))
        for i in items
    ]
    marks = [(item.confirmed, item.accompanied) for item in items]
    return (DECIDED if is_decided else GUESSED) + digest_of(cells, marks)[:8]


def read_item_rows(path: Path, originals: Originals = NO_ORIGINALS) -> list[Row]:
    return read_list(path, ("start", "end"), {"artist": "singer"}, originals)


def original_of(item: Item, version: str = "", file: str = "") -> Original:
    """An item's row in items.csv or tracks.csv."""
    cells = {**item.notes, "singer": item.credit, "title": item.title}
    return Original({"file": file} | cells, item.span, version)


def saved_items(rows: Sequence[Row], name: str, seconds: float, version: str) -> SavedItems:
    """From the rows of one recording, which has this name and length."""
    pairs = ((item_in(row, span_in(row, name, seconds, seconds), COLUMNS), row) for row in rows)
    listed = sorted(pairs, key=lambda pair: pair[0].span)
    return SavedItems(
        [item for item, _ in listed],
        frozenset(rows[0].cells.keys() & COLUMNS if rows else COLUMNS),
        version,
        kindless=[item for item, row in listed if not row["kind"]],
        denied=[item for item, row in listed if row["confirmed"] and not item.confirmed],
        lines={item.span: row.line for item, row in listed},
    )


def write_item_list(
    path: Path,
    items: Mapping[str, Sequence[Item]],
    headings: Sequence[str] = (),
    versions: Mapping[str, str] | None = None,
) -> None:
    """Write to a draft, with a person's columns. A list for handing over has no `versions`."""
    filled = (heading for own in items.values() for item in own for heading in item.notes)
    headings = [*dict.fromkeys([*headings, *filled])]
    rows = []
    for id_ in sorted(items):
        for number, item in enumerate(items[id_], 1):
            backing = "" if not item.kind.is_sung else "yes" if item.accompanied else "no"
            cells = [id_, *item.span, item.kind, item.credit, item.title, number, backing]
            cells += [*trust_cells(item), *([] if versions is None else [versions[id_]])]
            rows.append([*cells, *(item.notes.get(heading, "") for heading in headings)])
    write_spreadsheet(path, [*(COLUMNS[:-1] if versions is None else COLUMNS), *headings], rows)


def trust_cells(item: Item) -> tuple[float | str, str]:
    """Under `confidence` and `confirmed`."""
    confidence = "" if item.confidence is None else round(item.confidence, 2)
    return confidence, "yes" if item.confirmed else ""


def item_in(row: Row, span: Span, ours: Collection[str]) -> Item:
    """Any column but `ours` is a note. Without a kind, the number of singers gives it."""
    singers, kind = singers_in(tidy(row["singer"])), tidy(row["kind"]).casefold()
    if kind and kind not in [*Kind]:
        raise row.error(f"kind is {row['kind'][:40]!r}; expected one of: {', '.join(Kind)}")
    return Item(
        *span,
        singers,
        title=tidy(row["title"]),
        confidence=parse_time(row["confidence"]),
        confirmed=row.is_marked("confirmed"),
        notes={heading: cell for heading, cell in row.added(ours).items() if cell},
        kind=Kind(kind) if kind else Kind.DUET if singers[1:] else Kind.SOLO,
        accompanied="accompaniment" in ours and row.is_marked("accompaniment"),
    )


def span_in(row: Row, name: str, seconds: float, limit: float) -> Span:
    """A row's times in a recording of this name and length. It may run on until `limit`."""
    start, end = row.seconds("start"), row.seconds("end")
    item = f"the row for {row['title']!r}" if row["title"] else "this row"
    if round(end - start, 3) < SHORTEST:
        raise row.error(
            f"{item} ends at {row['end']}, which is not after its start, {row['start']}"
        )
    if start > seconds - SHORTEST or end > limit + OVERSHOOT:
        hint = "; for 3 min 25 s, type 0:03:25" if row["end"].count(":") == 2 else ""
        raise row.error(
            f"{item} runs from {row['start']} to {row['end']}, "
            f"but {name} lasts only {seconds:.1f} s{hint}"
        )
    return Span(round(start, 3), round(min(end, limit), 3))
