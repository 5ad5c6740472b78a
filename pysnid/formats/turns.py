"""turns.tsv: everything that is known about each turn. RTTM is an export of it."""

import csv
import io
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.formats.files import write_text
from pysnid.formats.ids import one_line
from pysnid.formats.spreadsheet import Row, protect, read_spreadsheet
from pysnid.timeline import Sound, Span, Timelines, Turn

REQUIRED = ("recording", "start", "end", "label", "sound", "checked")
_COLUMNS = ("recording", "file", "start", "end", "label", "sound", "name", "confidence", "checked")
_ANSWERS = dict.fromkeys(("yes", "y", "x", "true", "1"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "", "false", "0"), False)


def read_turns(path: Path) -> Timelines:
    return parse_turns(read_spreadsheet(path, REQUIRED))


def parse_turns(rows: Iterable[Row]) -> Timelines:
    """A row that no longer fits its checksum was edited by a person, and so is checked."""
    timelines: Timelines = {}
    for row in rows:
        if len(row["recording"].split()) != 1 or not row["label"]:
            raise row.error("needs a label, and a recording id without spaces")
        turn = _parse_turn(row)
        if "checksum" in row.cells and row["checksum"] != _checksum(turn):
            turn = replace(turn, checked=True, confidence=None)
        timelines.setdefault(row["recording"], []).append(turn)
    return timelines


def write_turns(
    path: Path, timelines: Mapping[str, Sequence[Turn]], file_names: Mapping[str, str] = {}
) -> None:
    """Write to a draft. `file_names` gives each recording's original file name."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow((*_COLUMNS, "checksum"))
    for recording in sorted(timelines):
        for turn in sorted(timelines[recording], key=lambda turn: (turn.span, turn.label)):
            confidence = "" if turn.confidence is None else f"{turn.confidence:.3f}"
            checked = "yes" if turn.checked else "no"
            cells = (recording, file_names.get(recording, ""), *_content(turn), confidence, checked)
            writer.writerow([*(protect(one_line(cell)) for cell in cells), _checksum(turn)])
    write_text(path, text.getvalue())


def row_span(row: Row) -> Span:
    span = Span(row.seconds("start"), row.seconds("end"))
    if span.duration < 0:
        raise row.error(f"ends at {span.end} s, before it starts at {span.start} s")
    return span


def _parse_turn(row: Row) -> Turn:
    sound = row["sound"].lower() or Sound.SINGING
    if sound not in tuple(Sound):
        raise row.error(f"sound is {row['sound'][:40]!r}; expected one of {', '.join(Sound)}")
    if (checked := _ANSWERS.get(row["checked"].lower())) is None:
        raise row.error(f"checked is {row['checked'][:40]!r}; expected yes or no")
    try:
        confidence = float(row["confidence"].replace(",", ".")) if row["confidence"] else None
    except ValueError:
        confidence = -1.0
    if confidence is not None and not 0 <= confidence <= 1:
        raise row.error(f"confidence is {row['confidence'][:40]!r}; expected 0 to 1")
    return Turn(*row_span(row), row["label"], Sound(sound), row["name"], confidence, checked)


def _content(turn: Turn) -> tuple[str, ...]:
    return f"{turn.start:.3f}", f"{turn.end:.3f}", turn.label, turn.sound, turn.name


def _checksum(turn: Turn) -> str:
    """It starts with a letter, or a spreadsheet might take it for a number."""
    content = "\t".join(map(one_line, _content(turn)))
    return f"c{zlib.crc32(content.encode()):08x}"
