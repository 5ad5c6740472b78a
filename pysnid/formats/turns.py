"""turns.tsv: everything that is known about each turn. RTTM is an export of it."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from pysnid.formats.files import read_text, write_text
from pysnid.formats.rttm import parse_seconds
from pysnid.timeline import Sound, Timelines, Turn

COLUMNS = ("recording", "file", "start", "end", "label", "sound", "name", "confidence", "checked")


def read_turns(path: Path) -> Timelines:
    timelines: Timelines = {}
    for line, row in enumerate(csv.DictReader(io.StringIO(read_text(path)), delimiter="\t"), 2):
        start, end = (parse_seconds(row[column], path, line) for column in ("start", "end"))
        confidence = float(row["confidence"]) if row["confidence"] else None
        sound, checked = Sound(row["sound"]), row["checked"] == "yes"
        turn = Turn(start, end, row["label"], sound, row["name"], confidence, checked)
        timelines.setdefault(row["recording"], []).append(turn)
    return timelines


def write_turns(
    path: Path, timelines: Mapping[str, Sequence[Turn]], file_names: Mapping[str, str] = {}
) -> None:
    """Write to a draft. `file_names` gives each recording's original file name."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(COLUMNS)
    for recording in sorted(timelines):
        for turn in sorted(timelines[recording], key=lambda turn: (turn.span, turn.label)):
            confidence = "" if turn.confidence is None else f"{turn.confidence:.3f}"
            place = (recording, file_names.get(recording, ""), *(f"{t:.3f}" for t in turn.span))
            checked = "yes" if turn.checked else "no"
            writer.writerow((*place, turn.label, turn.sound, turn.name, confidence, checked))
    write_text(path, text.getvalue())
