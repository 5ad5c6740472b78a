"""Tables that other programs export, and the signs that a table is not a list of turns."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.names import looks_like_name, sound_of, tidy
from pysnid.formats.annotations.table import parse_table
from pysnid.formats.annotations.tiers import SINGERS, Document, Interval, Tier, gather_labels
from pysnid.formats.files import read_text
from pysnid.formats.rttm import parse_span
from pysnid.formats.spreadsheet import Row, parse_time, read_spreadsheet
from pysnid.timeline import Sound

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
_LONGEST_TURN, _LONGEST_RECORDING = 1000, 24 * 3600
"""Seconds. Whole numbers beyond these are more likely to be milliseconds."""


def is_export(opening: str) -> bool:
    """Whether a file that starts with this text is one for `read_export`."""
    return bool(_time_headings(opening) or _NANOSECONDS.match(opening) or _region_unit(opening))


def is_elan_export(opening: str) -> bool:
    return any(heading["elan_format"] for heading in _time_headings(opening))


def read_export(path: Path, opening: str) -> list[Document]:
    """A document for each recording in the file."""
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
    return [_elan_document(own, recording) for recording, own in by_file.items()]


def read_turn_rows(rows: Sequence[Row], has_units: bool = False) -> list[Document]:
    """Like `parse_table`, but refuses a table that seems to be in milliseconds or to hold words."""
    documents = parse_table(rows)
    if not rows or any(document.record for document in documents):
        return documents
    labels = [label for document in documents for label in _singers(document)]
    names_seconds = re.search(r"[ _(\[]s(ec\w*)?\W*$", rows[0].headings["start"].lower())
    if not (has_units or names_seconds):
        times = [row[column] for row in rows for column in ("start", "end", "duration")]
        remedy = "add (ms) or (s) to the heading of each column of times"
        check_unit(times, labels, rows[0].path, remedy)
    texts = [label.text for label in labels if label.text]
    for column in ("text", "annotation", "name", "label", "labels"):
        if texts and set(texts) <= {row[column] for row in rows}:
            is_vague = not column.startswith("label")
            if _are_sentences(texts) or (is_vague and not _are_names(texts)):
                raise UserError(
                    f"the column {rows[0].headings[column]} seems to hold words such as "
                    f"{texts[0][:40]!r}, and no other column names the singers; call it singer "
                    "if these are names, or lyrics to read only where there is singing",
                    rows[0].path,
                    rows[0].line,
                )
    return documents


def check_unit(times: Sequence[str], labels: Sequence[Interval], path: Path, remedy: str) -> None:
    """Refuse times that are all whole numbers, and too large to be likely as seconds."""
    if not labels or not all(time.isdecimal() for time in times if time):
        return
    usual = statistics.median(label.span.duration for label in labels)
    last = max(label.end for label in labels)
    if usual >= _LONGEST_TURN or last > _LONGEST_RECORDING:
        cause = f"has times up to {last:.0f}, which look like milliseconds and not seconds"
        raise UserError(f"{cause}; {remedy}", path)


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


def check_words(document: Document, path: Path) -> None:
    """Refuse labels without headings that are the lines of a transcript."""
    labels = _singers(document)
    if _are_sentences([label.text for label in labels]):
        raise UserError(
            f"seems to hold words such as {labels[0].text[:40]!r} in place of singers; save it as "
            "CSV with headings, and call that column singer if these are names, or lyrics to "
            "read only where there is singing",
            path,
            document.lines[labels[0].span],
        )


def _are_sentences(texts: Sequence[str]) -> bool:
    """Whether most are long and unlike each other, as the lines of a transcript are."""
    sentences = {text for text in texts if len(text.split()) >= 4 and not _is_name(text)}
    return len(sentences) > max(1, len(texts) / 2)


def _are_names(texts: Sequence[str]) -> bool:
    """Single words in lower case, or in a script without case, are names if they recur."""
    doubtful = [text for text in texts if not _is_name(text)]
    if any(len(text.split()) > 1 for text in doubtful):
        return False
    return len(set(doubtful)) <= max(2, len(doubtful) / 2)


def _is_name(text: str) -> bool:
    """A name may have particles in the middle, as `Ana de la Cruz` does."""
    words = text.split()
    if sound_of(text) is not Sound.SINGING or looks_like_name(text):
        return True
    return 2 < len(words) <= 4 and looks_like_name(f"{words[0]} {words[-1]}")


def _singers(document: Document) -> list[Interval]:
    return [label for tier in document.tiers if tier.name == SINGERS for label in tier.intervals]


def _cells(line: str) -> list[str]:
    return [" ".join(cell.strip('\ufeff" ').split()) for cell in re.split(r"[,;\t|]", line.lower())]


def _time_headings(opening: str) -> list[re.Match[str]]:
    """The headings that give a unit, on the first line where that of the start does."""
    for line in opening.splitlines():
        headings = [found for found in map(_TIME_HEADING.fullmatch, _cells(line)) if found]
        if len(headings) > 1 and any(_COLUMNS[each["word"]] == "start" for each in headings):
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
    """Seconds from SMPTE's hours:minutes:seconds:frames."""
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
"""By a pattern of what ELAN calls each, the most precise first."""


def _rows_in_seconds(path: Path, headings: Sequence[re.Match[str]]) -> list[Row]:
    """With the columns `start` and `end` in place of all those that `headings` name."""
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
    """Each column is a tier, unless a column called `tier` names the tier of each row."""
    columns = [c for c in rows[0].cells if c not in ("start", "end", "file", "file path")]
    tiers: dict[str, list[Interval]] = {}
    for row in rows:
        texts = {row.headings[c]: _ELAN_ID.sub("", row[c]) for c in columns if row[c]}
        if "tier" in columns:
            texts = {row["tier"]: _ELAN_ID.sub("", row[columns[-1]])}
        for name, text in texts.items():
            tiers.setdefault(name, []).append(Interval(*row.span(), text))
    if len(tiers) == 1:
        ((name, labels),) = tiers.items()
        if not re.search("singer|speaker|performer|who", name.lower()):
            _refuse_words(labels, rows[0].path, f"the tier {name!r}")
    found = tuple(Tier(name, tuple(labels)) for name, labels in tiers.items())
    return Document(found, recording, lines={row.span(): row.line for row in rows})


def _refuse_words(labels: Sequence[Interval], path: Path, place: str) -> None:
    if not _are_names(texts := [tidy(label.text) for label in labels]):
        raise UserError(
            f"{place} seems to hold words such as {texts[0][:40]!r}, and nothing names the "
            "singers; give the .eaf file, or call that tier singers if these are names",
            path,
        )


def _region_unit(opening: str) -> str:
    """`time` or `frame` if it has the headings of Sonic Visualiser's regions, or else nothing."""
    for cells in map(_cells, opening.splitlines()):
        if {"value", "duration"} <= set(cells) and "start" not in cells:
            return next((cell for cell in cells if cell in ("time", "frame")), "")
    return ""


def _read_bare_regions(path: Path) -> Document:
    """Sonic Visualiser's regions without headings: start, value, duration and label."""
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
