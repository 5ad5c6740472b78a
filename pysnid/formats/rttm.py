"""NIST's RTTM (who, and when) and UEM (which stretches count)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.timeline import Span, Timelines, Turn, sung, union

Regions: TypeAlias = dict[str, list[Span]]
"""Stretches of each recording, by recording id."""

MAX_SECONDS = 1e7
"""About 116 days. A larger time is a mistake, and would lose its milliseconds in some formats."""

_OTHER_RECORDS = frozenset(
    {"A/P", "CB", "EDIT", "FILLER", "IP", "LEXEME", "NO_RT_METADATA", "NON-LEX", "NON-SPEECH"}
    | {"NOSCORE", "SEGMENT", "SPKR-INFO", "SU"}
)


def read_rttm(path: Path) -> Timelines:
    """The SPEAKER records, in order of time. Those of no duration are passed over."""
    timelines: Timelines = {}
    for line, fields in _records(path):
        if fields[0].upper() in _OTHER_RECORDS:
            continue
        if fields[0].upper() != "SPEAKER":
            raise UserError(f"expected a SPEAKER record, found {fields[0][:40]!r}", path, line)
        if len(fields) not in (9, 10) or not all(map(_is_value, fields[8:])):
            raise UserError(
                "expected 'SPEAKER recording 1 onset duration <NA> <NA> label <NA> <NA>', "
                "with no space inside the recording or the label",
                path,
                line,
            )
        onset, duration = (parse_seconds(text, path, line) for text in fields[3:5])
        turns = timelines.setdefault(fields[1], [])
        if duration > 0:
            turns.append(Turn(onset, round(onset + duration, 9), fields[7]))
    return {recording: sorted(turns) for recording, turns in timelines.items()}


def write_rttm(path: Path, timelines: Mapping[str, Sequence[Turn]]) -> None:
    """Write the singing, to a draft. RTTM has no place for other sounds or for names."""
    lines = []
    for recording in sorted(timelines):
        for turn in sorted(sung(timelines[recording]), key=lambda turn: (turn.span, turn.label)):
            # Rounding the edges, not the duration, keeps neighbouring turns touching.
            start, end = round(turn.start, 3), round(turn.end, 3)
            if end > start:
                lines.append(
                    f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} "
                    f"<NA> <NA> {turn.label} <NA> <NA>\n"
                )
    write_text(path, "".join(lines))


def read_uem(path: Path) -> Regions:
    regions: Regions = {}
    for line, fields in _records(path):
        if len(fields) != 4:
            raise UserError("expected 'recording 1 start end'", path, line)
        start, end = (parse_seconds(text, path, line) for text in fields[2:])
        if end < start:
            raise UserError(f"ends at {end} s, before it starts at {start} s", path, line)
        regions.setdefault(fields[0], []).append(Span(start, end))
    return {recording: union(spans) for recording, spans in regions.items()}


def write_uem(path: Path, regions: Mapping[str, Sequence[Span]]) -> None:
    lines = (
        f"{recording} 1 {start:.3f} {end:.3f}\n"
        for recording in sorted(regions)
        for start, end in union(Span(round(a, 3), round(b, 3)) for a, b in regions[recording])
    )
    write_text(path, "".join(lines))


def parse_seconds(text: str, path: Path, line: int) -> float:
    """A time in a table whose fields are not separated by commas, so a comma is a decimal mark."""
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_SECONDS:
        raise UserError(f"{text[:40]!r} is not a time from 0 to {MAX_SECONDS:.0f} s", path, line)
    return abs(seconds)  # Not -0.0.


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    for line, text in enumerate(read_text(path).split("\n"), 1):
        fields = text.split()
        if fields and not fields[0].startswith((";", "#")):
            yield line, fields


def _is_value(field: str) -> bool:
    """Whether a field after the label is absent or a number, and so not the rest of a name."""
    return field.upper() in ("<NA>", "NA") or field.lstrip("-").replace(".", "", 1).isdigit()
