"""Tables that ELAN and Sonic Visualiser export, and others whose headings give a unit of time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.plausibility import check_names, check_words, read_turn_rows
from pysnid.formats.annotations.tiers import Document, Interval, Tier, gather_labels
from pysnid.formats.files import read_text
from pysnid.formats.rttm import parse_span
from pysnid.formats.spreadsheet import Row, parse_time, read_spreadsheet

_COLUMNS = {"begin": "start", "start": "start", "onset": "start", "from": "start"}
_COLUMNS |= {"end": "end", "stop": "end", "offset": "end", "to": "end"}
_COLUMNS |= dict.fromkeys(("duration", "dur", "length"), "duration")
_TIME_HEADING = re.compile(
    rf"(?P<word>{'|'.join(_COLUMNS)})(?:[ _]?time)?"
    r"(?: - (?P<elan_format>.+)|[ _]?[(\[]?(?:ms|msecs?|millis|milliseconds)[)\]]?)"
)
"""A heading that gives its unit, such as `Begin Time - ss.msec` or `start (ms)`."""
_NANOSECONDS = re.compile(r"\ufeff?\s*[0-9]+\.[0-9]{9}[,;\t ](?![0-9]+\.[0-9]{9}\b)")
"""How Sonic Visualiser starts a line. A second time after it would be the end of a label."""
_ELAN_LINE = re.compile(r'"?[^\t,"\n]+"?[\t,]("?[^\t,"\n]*"?[\t,])?\d\d:\d\d:\d\d[.:]\d+[\t,]')
"""A tier, perhaps a participant, and a time: ELAN's export without headings."""
_ELAN_OFFSET = re.compile(r"#.* -- offset: (-?[1-9][0-9]*)")
_ELAN_ID = re.compile(r"\s+\[a[0-9]+\]$")


def is_export(opening: str) -> bool:
    """Whether a file that starts with this text is one for `read_export`."""
    return bool(_time_headings(opening) or _NANOSECONDS.match(opening) or _region_unit(opening))


def is_elan_export(opening: str) -> bool:
    return any(heading["elan_format"] for heading in _time_headings(opening))


def read_export(path: Path, opening: str) -> list[Document]:
    """Read a document for each recording in the file."""
    if _NANOSECONDS.match(opening):
        return [_read_bare_regions(path)]
    if unit := _region_unit(opening):
        if unit == "frame":
            raise UserError("has its times in sample frames; export the layer with seconds", path)
        return read_turn_rows(read_spreadsheet(path, ["start"], {"time": "start", "value": "id"}))
    rows = _rows_in_seconds(path, _time_headings(opening))
    if not is_elan_export(opening):
        return read_turn_rows(rows, has_units=True)
    if offset := _ELAN_OFFSET.search(opening):
        raise UserError(
            f"is about media with an offset of {offset[1]} ms, and does not say whether its "
            "times include that; give the .eaf file instead",
            path,
        )
    by_file: dict[str, list[Row]] = {}
    for row in rows:
        by_file.setdefault(row["file"].removesuffix(".eaf"), []).append(row)
    return [_elan_document(group, recording) for recording, group in by_file.items()]


def check_headings(opening: str, path: Path) -> None:
    """Refuse, with its cause, an export from ELAN that has no headings."""
    lines = (line for line in opening.lstrip("\ufeff").splitlines() if line.strip('"\t, '))
    first = next((line for line in lines if not line.lstrip('"').startswith("#")), "")
    if _ELAN_LINE.match(first) and parse_time(re.split("[\t,]", first)[0]) is None:
        raise UserError(
            "looks like an export from ELAN without headings, so its columns cannot be told "
            "apart; give the .eaf file, or export it with a separate column for each tier",
            path,
        )


def _cells(line: str) -> list[str]:
    return [" ".join(cell.strip('\ufeff" ').split()) for cell in re.split(r"[,;\t|]", line.lower())]


def _time_headings(opening: str) -> list[re.Match[str]]:
    """Find the headings that give a unit, on the first line that has one for the start."""
    for line in opening.splitlines():
        headings = [found for found in map(_TIME_HEADING.fullmatch, _cells(line)) if found]
        if len(headings) > 1 and any(_COLUMNS[match["word"]] == "start" for match in headings):
            has_seconds = "start" in _cells(line)
            return [] if has_seconds else headings
    return []


def _milliseconds(text: str) -> float | None:
    # A comma or a point before three digits could be a mark of thousands.
    is_number = re.fullmatch(r"[0-9]{1,10}([.,][0-9]+)?([eE]\+?0?[0-8])?", text)
    if not is_number or re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        return None
    return float(text.replace(",", ".")) / 1000


def _timecode(text: str, frame_rate: int, drops_frames: bool = False) -> float | None:
    """Convert SMPTE's hours:minutes:seconds:frames to seconds."""
    parts = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9]):([0-5][0-9])[:;]([0-9]{2})", text)
    if not parts or int(parts[4]) >= frame_rate:
        return None
    minutes = 60 * int(parts[1]) + int(parts[2])
    frames = (60 * minutes + int(parts[3])) * frame_rate + int(parts[4])
    if not drops_frames:
        return frames / frame_rate
    # NTSC runs at 30000/1001 frames a second, and skips two numbers in nine minutes of every ten.
    return (frames - 2 * (minutes - minutes // 10)) * 1001 / 30_000


_TIME_FORMATS: dict[str, Callable[[str], float | None]] = {
    "hh:mm:ss.ms": parse_time,
    "ss.msec": parse_time,
    "msec": _milliseconds,
    "pal.?50.*": lambda text: _timecode(text, 50),
    "ntsc.*": lambda text: _timecode(text, 30, drops_frames=True),
    "pal": lambda text: _timecode(text, 25),
}
"""The parser of each time format, by a pattern of ELAN's name for it, most precise first."""


def _rows_in_seconds(path: Path, headings: Sequence[re.Match[str]]) -> list[Row]:
    """Read rows with `start` and `end` in place of all those that `headings` name."""
    chosen: dict[str, tuple[str, Callable[[str], float | None]]] = {}
    for pattern, parse in _TIME_FORMATS.items():
        for heading in headings:
            if re.fullmatch(pattern, heading["elan_format"] or "msec"):
                chosen.setdefault(_COLUMNS[heading["word"]], (heading[0], parse))
    if "start" not in chosen or len(chosen) < 2:
        found = ", ".join(heading[0] for heading in headings)
        message = f"has no start and end in a time format that pysnid knows ({found})"
        raise UserError(f"{message}; export it with times in seconds", path)

    def seconds(row: Row, column: str) -> float:
        heading, parse = chosen[column]
        if (value := parse(row[heading])) is None:
            raise row.error(
                f"{row.headings[heading]} is {row[heading][:40]!r}, which is not a time of that "
                "kind; write it as in the other rows, without marks of thousands"
            )
        return value

    rows, replaced = [], {heading[0] for heading in headings}
    for row in read_spreadsheet(path, [chosen["start"][0]]):
        start = seconds(row, "start")
        end = seconds(row, "end") if "end" in chosen else start + seconds(row, "duration")
        cells = {name: text for name, text in row.cells.items() if name not in replaced}
        cells |= {"start": f"{start:.6f}", "end": f"{end:.6f}"}
        names = {name: row.headings.get(name, name) for name in cells}
        rows.append(replace(row, cells=cells, headings=names))
    return rows


def _elan_document(rows: Sequence[Row], recording: str) -> Document:
    """Make a tier of each column, unless a column called `tier` names the tier of each row."""
    columns = [name for name in rows[0].cells if name not in ("start", "end", "file", "file path")]
    tiers: dict[str, list[Interval]] = {}
    for row in rows:
        if "tier" in columns:
            texts = {row["tier"]: row[columns[-1]]}
        else:
            texts = {row.headings[column]: row[column] for column in columns if row[column]}
        for name, text in texts.items():
            tiers.setdefault(name, []).append(Interval(*row.span(), _ELAN_ID.sub("", text)))
    if len(tiers) == 1:
        ((name, labels),) = tiers.items()
        if not re.search("singer|speaker|performer|who", name.lower()):
            check_names(labels, rows[0].path, f"the tier {name!r}")
    found = tuple(Tier(name, tuple(labels)) for name, labels in tiers.items())
    return Document(found, recording, lines={row.span(): row.line for row in rows})


def _region_unit(opening: str) -> str:
    """Find the unit, `time` or `frame`, in the headings of Sonic Visualiser's regions, if any."""
    for cells in map(_cells, opening.splitlines()):
        if {"value", "duration"} <= set(cells) and "start" not in cells:
            return next((cell for cell in cells if cell in ("time", "frame")), "")
    return ""


def _read_bare_regions(path: Path) -> Document:
    """Read Sonic Visualiser's regions without headings: start, value, duration and label."""
    labels, lines = [], {}
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if not text.strip(",;\t "):
            continue
        fields = re.split(r" *[,;\t] *| +", text.strip(), maxsplit=3)
        duration = parse_time(fields[2]) if len(fields) > 2 else None
        label = "".join(fields[3:]).strip(",;\t")
        # A layer of notes has one more number, the level, before its label.
        if duration is None or re.match(r"[0-9.]+[,;\t]", label):
            raise UserError(
                "is not a region with a start, a value, a duration and a label; from Sonic "
                "Visualiser, export a layer of regions, and not one of instants, values or notes",
                path,
                line,
            )
        if quoted := re.fullmatch('"(.*)"', label):
            label = quoted[1].replace('""', '"')
        start = parse_span([fields[0], fields[0]], path, line).start
        span = parse_span([fields[0], str(start + duration)], path, line)
        labels.append(Interval(*span, label))
        lines[span] = line
    document = replace(gather_labels(labels), lines=lines)
    check_words(document, path)
    return document
