"""Read and write NIST's RTTM (who sings when) and UEM (which segments are scored).

RTTM cannot hold a name with a space, so FILE.names beside it lists `recording label name`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.formats.ids import one_line
from pysnid.timeline import Span, Timelines, Turn, sung, union

Regions: TypeAlias = dict[str, list[Span]]
"""The segments of each recording, by recording id."""

MAX_SECONDS = 1e7
"""About 116 days. A larger time is a mistake, and would lose its milliseconds in some formats."""

_OTHER_RECORDS = frozenset(
    {"A/P", "CB", "EDIT", "FILLER", "IP", "LEXEME", "NO_RT_METADATA", "NON-LEX", "NON-SPEECH"}
    | {"NOSCORE", "SEGMENT", "SPKR-INFO", "SU"}
)


def read_rttm(path: Path) -> Timelines:
    """Read the SPEAKER records in order of time, and skip those that have no duration."""
    timelines = {}
    for recording, numbered_turns in read_numbered_rttm(path).items():
        timelines[recording] = [turn for turn, _ in numbered_turns]
    return timelines


def read_numbered_rttm(path: Path) -> dict[str, list[tuple[Turn, int]]]:
    """Read the turns as `read_rttm` does, each with its line number."""
    names = read_names(names_file(path))
    timelines: dict[str, list[tuple[Turn, int]]] = {}
    for line, fields in records(path):
        if parsed := parse_turn(fields, path, line):
            recording, turn = parsed
            turns = timelines.setdefault(recording, [])
            if turn.duration > 0:
                name = names.get((recording, turn.label))
                turns.append((replace(turn, name=name) if name else turn, line))
    return {recording: sorted(turns) for recording, turns in timelines.items()}


def write_rttm(path: Path, timelines: Mapping[str, Sequence[Turn]]) -> None:
    """Write the singing, and beside it any names, into a draft folder."""
    parts = [rttm_lines(recording, timelines[recording]) for recording in sorted(timelines)]
    write_rttm_lines(path, parts)


def rttm_lines(recording: str, turns: Sequence[Turn]) -> tuple[str, str]:
    """Make one recording's lines of an RTTM file, and of the file of names beside it."""
    lines, names = [], set()
    for turn in sorted(sung(turns), key=lambda turn: (turn.span, turn.label)):
        # Rounding the edges, not the duration, keeps neighbouring turns touching.
        start, end = round(turn.start, 3), round(turn.end, 3)
        if end > start:
            lines.append(
                f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} "
                f"<NA> <NA> {turn.label} <NA> <NA>\n"
            )
        if turn.display_name != turn.label:
            names.add(f"{recording} {turn.label} {one_line(turn.name)}\n")
    return "".join(lines), "".join(sorted(names))


def write_rttm_lines(path: Path, parts: Sequence[tuple[str, str]]) -> None:
    write_text(path, "".join(lines for lines, _ in parts))
    if names := "".join(names for _, names in parts):
        write_text(names_file(path), names)


def names_file(rttm: Path) -> Path:
    return rttm.with_name(f"{rttm.name}.names")


def read_uem(path: Path) -> Regions:
    regions: Regions = {}
    for line, fields in records(path):
        recording, span = parse_region(fields, path, line)
        regions.setdefault(recording, []).append(span)
    return {recording: union(spans) for recording, spans in regions.items()}


def write_uem(path: Path, regions: Mapping[str, Sequence[Span]]) -> None:
    lines = []
    for recording in sorted(regions):
        rounded = [Span(round(start, 3), round(end, 3)) for start, end in regions[recording]]
        for start, end in union(rounded):
            lines.append(f"{recording} 1 {start:.3f} {end:.3f}\n")
    write_text(path, "".join(lines))


def parse_turn(fields: Sequence[str], path: Path, line: int) -> tuple[str, Turn] | None:
    """Parse a line of RTTM into a recording id and a turn, or None for another type of record."""
    if fields[0].upper() in _OTHER_RECORDS:
        return None
    if fields[0].upper() != "SPEAKER":
        raise UserError(f"expected a SPEAKER record, found {fields[0][:40]!r}", path, line)
    if len(fields) not in (9, 10) or not all(map(_is_value, fields[8:])):
        raise UserError(
            "expected 'SPEAKER recording 1 onset duration <NA> <NA> label <NA> <NA>', "
            "with no space inside the recording or the label",
            path,
            line,
        )
    onset, duration = (_parse_seconds(text, path, line) for text in fields[3:5])
    return fields[1], Turn(onset, round(onset + duration, 9) if duration else onset, fields[7])


def parse_region(fields: Sequence[str], path: Path, line: int) -> tuple[str, Span]:
    """Parse a line of a UEM into a recording id and a segment."""
    if len(fields) != 4:
        raise UserError("expected 'recording 1 start end'", path, line)
    return fields[0], parse_span(fields[2:], path, line)


def parse_span(fields: Sequence[str], path: Path, line: int) -> Span:
    start, end = (_parse_seconds(text, path, line) for text in fields)
    if end < start:
        raise UserError(f"ends at {end} s, before it starts at {start} s", path, line)
    return Span(start, end)


def _parse_seconds(text: str, path: Path, line: int) -> float:
    """Parse a time. Commas do not separate the fields here, so a comma is a decimal mark."""
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_SECONDS:
        raise UserError(f"{text[:40]!r} is not a time from 0 to {MAX_SECONDS:.0f} s", path, line)
    return abs(seconds)  # Not -0.0.


def read_names(path: Path) -> dict[tuple[str, ...], str]:
    """Read the names beside an RTTM file, by recording and label. The file need not exist."""
    lines = records(path) if path.is_file() else ()
    return {tuple(fields[:2]): " ".join(fields[2:]) for _, fields in lines}


def records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that is not blank or a comment."""
    for line, text in enumerate(read_text(path).split("\n"), 1):
        fields = text.lstrip("\ufeff").split()  # Files joined with `cat` keep byte order marks.
        if fields and not fields[0].startswith((";", "#")):
            yield line, fields


def _is_value(field: str) -> bool:
    """Whether a field after the label is absent or a number, and so not the rest of a name."""
    return field.upper() in ("<NA>", "NA") or field.lstrip("-").replace(".", "", 1).isdigit()
