"""CSV with a row for each turn: start, end, singer and, for several recordings, recording."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.columns import cells_for, notes_in
from pysnid.formats.annotations.names import sound_of, text_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.tiers import (
    CHECKED,
    NO_SINGERS,
    Document,
    Interval,
    gather_labels,
    is_record_line,
    scatter_labels,
)
from pysnid.formats.annotations.turns import is_turn_table
from pysnid.formats.lost_letters import (
    NO_ORIGINALS,
    Original,
    Originals,
    read_with_headings,
    restore_rows,
)
from pysnid.formats.spreadsheet import Row, restored, write_spreadsheet
from pysnid.timeline import Sound, Span

COLUMNS = ("recording", "start", "end", "singer")


def _spellings(words: Iterable[str], endings: Iterable[str]) -> list[str]:
    """List each word alone, and with each ending after a space, an underscore or nothing."""
    suffixes = [""]
    for ending in endings:
        suffixes += [f" {ending}", f"_{ending}", ending]
    return [word + suffix for word in words for suffix in suffixes]


def _time_aliases() -> dict[str, str]:
    """Map each heading that a column of times may have, such as `onset_time_s`, to its column."""
    aliases = {}
    for column, words in _TIME_WORDS.items():
        for spelling in _spellings(words, ["time"]):
            for unit in ("", "_s", "_sec", "_seconds"):
                aliases[spelling + unit] = column
    return aliases


_TIME_WORDS = {
    "start": ("start", "begin", "onset", "from", "tmin", "xmin"),
    "end": ("end", "stop", "to", "tmax", "xmax"),
    "offset": ("offset",),
    "duration": ("duration", "dur", "length"),
}
_ALIASES = _time_aliases()
_RECORDING_COLUMNS = _spellings(
    ("recording", "file", "audio", "audio file", "audio_file", "wav", "media", "tape", "uri"),
    ("id", "name", "path"),
)
_SINGER_COLUMNS = _spellings(
    ("singer", "speaker", "performer", "participant", "artist", "vocalist", "who", "spk"),
    ("s", "name", "id", "label"),
)
_LABEL_COLUMNS = ("label", "labels")
_VAGUE_COLUMNS = ("name", "text", "annotation")
"""These hold the singers only where no other column could."""
_OTHER_COLUMNS = frozenset(
    {*_TIME_WORDS, *_RECORDING_COLUMNS, "sound", "confidence", "checked", "confirmed"}
    | {"note", "notes", "comment", "comments", "lyrics", "id", "index", "#"}
)


def has_times(opening: str) -> bool:
    """Whether a table that starts with this text has columns that place its rows in time."""
    cells = (cell.strip('\ufeff" \r') for cell in re.split(r"[,;\t|\n]", opening.lower()))
    found = {_ALIASES.get(re.sub(r" ?[(\[]s[a-z]*[)\]]$", "", cell)) for cell in cells}
    return "start" in found and bool(found & {"end", "offset", "duration"})


def read_rows(path: Path, originals: Originals = NO_ORIGINALS) -> list[Row]:
    """Read the rows. In a table with our columns, restore the letters that a spreadsheet lost."""
    rows = read_with_headings(path, ("start",), _ALIASES, originals.headings)
    if rows and (is_turn_table(rows[0]) or rows[0].cells.keys() >= {*COLUMNS}):
        return restore_rows(rows, _with_records(originals, rows))
    return rows


def parse_table(rows: Sequence[Row]) -> list[Document]:
    """Parse the rows into a document for each recording."""
    if not rows:
        return []
    rows = _with_ends(rows)
    singer = _singer_column(rows)
    key = next((name for name in _RECORDING_COLUMNS if name in rows[0].cells), "recording")
    grouped: dict[str, list[Row]] = {}
    recording = rows[0][key]
    for row in rows:
        if row[key] and not recording:
            raise rows[0].error(
                "this row names no recording, though later rows do; fill in its recording"
            )
        recording = row[key] or recording  # People write it once for a run of rows.
        grouped.setdefault(recording, []).append(row)
    return [_document(group, recording, singer, key) for recording, group in grouped.items()]


def write_table(path: Path, documents: Iterable[Document], headings: Sequence[str] = ()) -> None:
    """Write a row per annotation. `headings` name the columns that a person added."""
    rows = []
    for document in documents:
        labels = scatter_labels(document)
        turns = [label for label in labels if label.end > label.start and label.text != CHECKED]
        added = dict(
            zip(turns, cells_for([turn.span for turn in turns], document.notes), strict=True)
        )
        for label in labels:
            added_cells = (added.get(label, {}).get(heading, "") for heading in headings)
            times = f"{label.start:.3f}", f"{label.end:.3f}"
            rows.append((document.recording, *times, label.text, *added_cells))
    write_spreadsheet(path, (*COLUMNS, *headings), rows)


def _with_records(originals: Originals, rows: Sequence[Row]) -> Originals:
    """Add the turns in the file's record to the originals, in front as they are the surest."""
    lines: dict[str, list[str]] = {}
    for row in rows:
        if row["recording"] and is_record_line(row["singer"]):
            lines.setdefault(row["recording"], []).append(row["singer"])
    keys, recorded = dict(originals.keys), {}
    for record_lines in lines.values():
        record = Record.decode(record_lines, rows[0].path)
        key = keys.setdefault(record.recording, record.recording)
        recorded[key] = [Original({"singer": text_of(turn)}, turn.span) for turn in record.turns]

    def rows_of(key: str) -> list[Original]:
        remembered = originals.rows_of(key) if key in originals.keys else ()
        return [*recorded.get(key, ()), *remembered]

    return replace(originals, keys=keys, rows_of=rows_of)


def _with_ends(rows: Sequence[Row]) -> Sequence[Row]:
    """Give every row an end, from its offset or duration if the table has no such column.

    An offset counts as an end only beside an onset, since some tools mean a start by it.
    """
    first = rows[0]
    if "end" in first.cells:
        return rows
    if "offset" in first.cells and first.headings["start"].lower().startswith("onset"):
        return [replace(row, cells=row.cells | {"end": row["offset"]}) for row in rows]
    if "duration" not in first.cells:
        raise UserError("needs a column called end or duration, in seconds", first.path)
    completed = []
    for row in rows:
        end = row.seconds("start") + row.seconds("duration")
        completed.append(replace(row, cells=row.cells | {"end": f"{end:.6f}"}))
    return completed


def _singer_column(rows: Sequence[Row]) -> str:
    """Choose the column that names the singers, and refuse a table where that is unclear."""
    headings = rows[0].headings
    others = [name for name in headings if name not in _OTHER_COLUMNS]
    if "singer" in others or not others:
        return "singer"
    names = [name for name in others if name in _SINGER_COLUMNS]
    names = names or [name for name in others if name in (*_LABEL_COLUMNS, "name")]
    if len(names) == 1 and names != ["name"]:
        return names[0]
    if len(others) == 1 and others[0] in _VAGUE_COLUMNS:
        return others[0]
    candidates = names if len(names) > 1 else others
    listed = ", ".join(headings[name] for name in candidates)
    message = (
        f"it is not clear which column has the singers ({listed}); change the heading of that "
        "column to singer"
    )
    raise UserError(message, rows[0].path)


def _document(rows: Sequence[Row], recording: str, singer: str, key: str) -> Document:
    """Parse one recording's rows. `singer` and `key` are the columns of singers and recordings."""
    texts = [row[singer] for row in rows]
    # Empty rows at time 0 are what is left of the record when the singer column is deleted.
    if not any(texts) and any(row.span() == (0, 0) for row in rows):
        raise UserError(NO_SINGERS, rows[0].path)
    if record_lines := list(filter(is_record_line, texts)):
        record = Record.decode(record_lines, rows[0].path)
        written = set(map(text_of, record.turns))
        recording = restored(recording, [record.recording])
        texts = [text if text in written else restored(text, written) for text in texts]
    else:
        for index, row in enumerate(rows):
            if sound_of(row["sound"]) is not Sound.SINGING:
                texts[index] = row["sound"]
    labels = [Interval(*row.span(), text) for row, text in zip(rows, texts, strict=True)]
    vouched: tuple[Span, ...] | None = None
    columns = rows[0].cells.keys()
    is_item_list = "kind" in columns or {"file", "duet"} <= columns
    if is_item_list and "confirmed" in columns:
        solos = (row for row in rows if row["kind"].casefold() in ("", "solo"))
        vouched = tuple(row.span() for row in solos if row.is_marked("confirmed"))
    turns = [row for row, label in zip(rows, labels, strict=True) if label.end > label.start]
    return replace(
        gather_labels(labels, recording),
        lines={label.span: row.line for row, label in zip(rows, labels, strict=True)},
        notes=notes_in(turns, {key, singer, "start", "end"}) if record_lines else (),
        vouched=vouched,
    )
