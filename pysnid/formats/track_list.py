"""Read what an archive knows about a tape: a track list, start times, a cue sheet or performers.

Each is recognised by its content. Lines without times are read as a night's running order is.
"""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

from pysnid.errors import UserError
from pysnid.formats.annotations.exports import is_export
from pysnid.formats.annotations.reading import format_of
from pysnid.formats.cue import FRAMES_PER_SECOND, REST_TITLE
from pysnid.formats.files import read_text
from pysnid.formats.ids import tidy
from pysnid.formats.item_list import ITEM_COLUMNS
from pysnid.formats.lost_letters import refuse_gaps
from pysnid.formats.running_order import (
    HEADINGS,
    Line,
    filled_lines,
    find_delimiter,
    read_bare_table,
    request_of,
    split_line,
    without_caption,
    without_lead,
)
from pysnid.formats.spreadsheet import Row, parse_time, possible_headings, read_spreadsheet
from pysnid.items.item import Kind
from pysnid.items.order import Request
from pysnid.names import name_key

ListOf: TypeAlias = Literal["tracks", "performers", "recordings"]

_COLUMNS = {
    "recording": "recording|recording id|tape|file|file name|audio",
    "start": "start|start time|starts|begin|onset|from",
    "end": "end|end time|ends|stop|offset|to",
    "length": "length|duration|dur",
    "time": "time|timing",
    "number": "number|no|no.|#|track number|track no|track no.",
    "title": f"{HEADINGS['title']}|tune|piece",
    "singer": f"{HEADINGS['singer']}|informant|artist|name|names",
    "kind": "kind",
    "track": "track|tracks|item",
}
"""The headings of each column. Where a table has several, the first counts."""
_SUFFIXES = (".csv", ".tsv", ".txt")
_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d+)?"
_GAP = r"[\s,;|\-\u2013\u2014]"
_LEADING_TIME = re.compile(
    rf"(?:#?\d+[.)]?{_GAP}+)?[(\[]?(?P<time>{_CLOCK})[)\]]?:?(?:{_GAP}+|$)(?P<rest>.*)"
)
_LEADING_SECONDS = re.compile(rf"(?P<time>\d+(?:[.,]\d+)?)(?:{_GAP}+|$)(?P<rest>.*)")
_TRAILING_TIME = re.compile(rf"(?P<rest>.*?){_GAP}+[(\[]?(?P<time>{_CLOCK})[)\]]?")
_TURN = re.compile(r"\s*(\d[\d:.,]*)[\s,;]+(\d[\d:.,]*)(?:[\s,;]|$)")
_SIDE = re.compile(r"(side|face|seite|lado) ([ab12])\b[\s:.]*", re.IGNORECASE)
_OF_PERFORMERS = re.compile(r"perform|singer|informant|sung by", re.IGNORECASE)
_OF_TRACKS = re.compile(r"track|title|song|contents|box", re.IGNORECASE)
_CUE_LINE = re.compile(r'\s*(\w+)\s+(?:"(.*)"|(.*?))(\s+(?:WAVE|MP3|AIFF|BINARY|MOTOROLA))?\s*')

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One track or one performer. Whatever the list does not give is empty.

    Attributes
    ----------
    line
        Its line in the file.
    start, length
        In seconds.
    recording
        The id or the file that the list gives for its recording.
    item
        The number of its item in items.csv, if the list goes by those.
    notes
        The cells of any other columns, by heading.
    """

    line: int
    singers: tuple[str, ...] = ()
    title: str = ""
    start: float | None = None
    length: float | None = None
    recording: str = ""
    item: int | None = None
    notes: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return " - ".join(filter(None, [" & ".join(self.singers), self.title])) or "no title"


def has_catalogue_columns(path: Path) -> bool:
    """Whether a file, whatever it is called, is a table of items with their starts and ends."""
    if not _is_text_list(path):
        return False
    headings = _headings(path)
    columns = set(_aliases(headings).values())
    is_turn_table = {"label", "sound"} <= set(headings)
    return {"start", "end"} <= columns and bool({"title", "kind"} & columns) and not is_turn_table


def catalogue_aliases(path: Path) -> dict[str, str]:
    """Map a table's headings, such as `performer`, to the columns of items.csv that it lacks."""
    aliases = _aliases(_headings(path))
    return {heading: column for heading, column in aliases.items() if column in ITEM_COLUMNS}


def recording_aliases(path: Path) -> dict[str, str]:
    """Find the heading of the column that names a table's recordings."""
    return {
        name: column for name, column in catalogue_aliases(path).items() if column == "recording"
    }


def names_recordings(path: Path) -> bool:
    """Whether a list says by itself which recordings it is about."""
    if _is_cue(path):
        return True
    return _is_text_list(path) and "recording" in _aliases(_headings(path)).values()


def kind_of_list(path: Path, told: ListOf | None = None) -> ListOf | None:
    """Tell what a file lists, or give None if it is for the readers of turns and items.

    `told` is what the user says that it lists. A list that could be either is refused without it.
    """
    if _is_cue(path):
        return "tracks"
    if not _is_text_list(path) or has_catalogue_columns(path):
        return None
    headings = _headings(path)
    columns = set(_aliases(headings).values())
    if is_export(read_text(path)[:4096]) or {"start", "end"} <= columns:
        return None
    if any(heading.endswith(("(ms)", "_ms")) for heading in headings):
        return None
    if "start" in columns and "title" not in columns and len(headings) > len(columns - {"length"}):
        return None  # It is a table of turns, perhaps with a heading that is not understood.
    if headings:
        return told or _kind_of_table(path, columns, len(headings) - len(columns))
    lines = filled_lines(path)
    if not lines or any(_is_turn(line.text) for line in lines[:3]):
        return None
    return told or _kind_of_lines(path, lines)


def read_tracks(path: Path) -> list[Entry]:
    """Read a track list or a cue sheet. Each recording's tracks are in order."""
    if _is_cue(path):
        entries = _read_cue(path)
    elif _headings(path):
        entries = _tracks_in_table(_read_table(path))
    else:
        entries = _tracks_in_lines(path)
    if not any(entry.title or entry.singers or entry.start is not None for entry in entries):
        raise UserError("lists no tracks; write a line such as '1. Jolene' for each", path)
    last: dict[str, Entry] = {}
    for entry in entries:
        earlier = last.setdefault(entry.recording, entry)
        if (entry.start is None) != (earlier.start is None):
            lacking = entry if entry.start is None else earlier
            raise UserError(
                "this track has no start time, though others do; give it one", path, lacking.line
            )
        if earlier is not entry and entry.start is not None and entry.start <= (earlier.start or 0):
            message = (
                f"this track does not start after line {earlier.line}; put the tracks in order "
                "or, if these times are lengths, add the headings length and title above them"
            )
            raise UserError(message, path, entry.line)
        last[entry.recording] = entry
    return _tidied(entries)


def read_performers(path: Path) -> list[Entry]:
    """Read a list of performers. Each entry has the names on one line."""
    entries = []
    if _headings(path):
        rows = _read_table(path)
        if rows and (unread := rows[0].added(("recording", "singer", "number"))):
            logger.warning(
                "%s: only the names are read, and not these columns: %s", path, ", ".join(unread)
            )
        for row in rows:
            names = request_of(row["singer"].replace(";", "&"), "").singers
            entries.append(Entry(row.line, names, recording=row["recording"]))
    else:
        lines = filled_lines(path)
        for number, text in _without_label(lines):
            text = without_lead(text).strip(' ",;\t')
            if ("," in text and not _lone_heading(lines)) or "\t" in text or split_line(text):
                remedy = "write one name on each line, under the heading performer"
                raise UserError(f"{text[:40]!r} may be more than a name; {remedy}", path, number)
            entries.append(Entry(number, request_of(text.replace(";", "&"), "").singers))
    if not (entries := [entry for entry in entries if entry.singers]):
        raise UserError("lists nobody; write one name on each line", path)
    return _tidied(entries)


def _tidied(entries: Sequence[Entry]) -> list[Entry]:
    """Give every text one Unicode form, and every recording the spelling that it had first."""
    spellings: dict[str, str] = {}
    tidied = []
    for entry in entries:
        recording = spellings.setdefault(name_key(entry.recording), entry.recording)
        singers, title = tuple(map(tidy, entry.singers)), tidy(entry.title)
        tidied.append(replace(entry, singers=singers, title=title, recording=recording))
    return tidied


# Tables with headings


def _is_text_list(path: Path) -> bool:
    if not path.is_file() or format_of(path) == "rttm":
        return False
    return path.suffix.lower() in (*_SUFFIXES, "")


def _aliases(headings: Sequence[str]) -> dict[str, str]:
    """Map headings to columns. A heading may have spaces, underscores or neither."""
    squeezed = {re.sub("[ _]|:$", "", heading): heading for heading in headings}
    aliases = {}
    for column, spellings in _COLUMNS.items():
        for spelling in spellings.replace(" ", "").split("|"):
            if spelling in squeezed:
                aliases[squeezed[spelling]] = column
                break
    if "title" not in aliases.values() and "end" not in aliases.values():
        return {name: "title" if column == "track" else column for name, column in aliases.items()}
    return {name: column for name, column in aliases.items() if column != "track"}


def _headings(path: Path) -> list[str]:
    """Find the row of headings, in lower case. The list is empty if there is none."""
    with path.open("rb") as stream:  # Whoever reads the file will refuse it if it is not UTF-8.
        text = re.sub(r"\r\n?", "\n", stream.read(2**14).decode("utf-8-sig", "replace"))
    best: list[str] = []
    most, first_line = 0, None
    for line, headings in possible_headings(text):
        if headings and not re.match(r"#(?!$)|sep=", headings[0]):
            first_line = first_line or line
        columns = set(_aliases(headings).values())
        # One known word shows headings only at the top, since a song may be called `Time`.
        is_enough = len(columns) > 1 or "recording" in columns or line == first_line
        is_table = len(headings) > 1 and not headings[0].endswith(":")
        if is_enough and is_table and len(columns) > most:
            best, most = headings, len(columns)
    return best


def _read_table(path: Path) -> list[Row]:
    aliases = _aliases(_headings(path))
    rows = read_spreadsheet(path, list(aliases.values()), aliases)
    for row in rows:
        refuse_gaps(row, row.cells.keys() & {"title", "singer"})
    return rows


def _kind_of_table(path: Path, columns: set[str], num_other_columns: int) -> ListOf | None:
    if "start" in columns:
        return "tracks"
    if not columns & {"title", "singer"}:
        return "recordings" if "recording" in columns else None
    rows = _read_table(path)
    has_one_row_each = len({row["recording"] for row in rows}) == len(rows)
    if (
        "recording" in columns
        and "number" not in columns
        and num_other_columns
        and has_one_row_each
    ):
        return "recordings"  # With one row for each, the title is that of the whole tape.
    names = Counter((row["recording"], name_key(row["singer"])) for row in rows)
    # Only a running order names somebody twice.
    return "tracks" if "title" in columns or max(names.values(), default=0) > 1 else "performers"


def _tracks_in_table(rows: Sequence[Row]) -> list[Entry]:
    by_recording: dict[str, list[Row]] = {}
    name = ""
    for row in rows:
        name = row["recording"] or name  # A table may name each tape only in its first row.
        if row["title"] or row["singer"] or row["start"]:
            by_recording.setdefault(name_key(name), []).append(row)
    # A box numbers its tracks from 1, though it may count on from one side to the next.
    is_counted = [row["number"] for row in rows] == [str(n + 1) for n in range(len(rows))]
    entries = []
    for own_rows in by_recording.values():
        for entry in _tracks_of_one(own_rows, is_counted):
            entries.append(replace(entry, recording=own_rows[0]["recording"]))
    return entries


def _tracks_of_one(rows: Sequence[Row], is_counted: bool) -> list[Entry]:
    """Read one recording's rows, in the order of their numbers if they have any."""
    numbered: dict[int, Row] = {}
    if all(row["number"].rstrip(".").isdecimal() for row in rows):
        for row in rows:
            if numbered.setdefault(int(row["number"].rstrip(".")), row) is not row:
                remedy = "give each recording its own list, or add a column called recording"
                raise row.error(f"has the number {row['number']} twice; {remedy}")
        rows = [numbered[number] for number in sorted(numbered)]
    entries = []
    for row in rows:
        request = request_of(row["singer"], row["title"])
        start, length = (row.seconds(name) if row[name] else None for name in ("start", "length"))
        cells = row.added((*ITEM_COLUMNS, "length", "time"))
        notes = {heading: text for heading, text in cells.items() if text}
        entries.append(Entry(row.line, *request, start, length, notes=notes))
    if any(row["time"] for row in rows) and not any(row["start"] for row in rows):
        times = [row.seconds("time") if row["time"] else None for row in rows]
        entries = _with_times(entries, times, rows[0].path)
    # Rows that were picked from items.csv have its numbers, which count announcements too.
    has_gaps = max(numbered, default=0) > len(rows) and not is_counted
    is_picked = has_gaps or {"version", "kind"} & rows[0].cells.keys()
    if numbered and is_picked and rows[0].headings["number"].lower() == "number":
        pairs = zip(entries, sorted(numbered), strict=True)
        return [replace(entry, item=number) for entry, number in pairs]
    return entries


def _with_times(entries: Sequence[Entry], times: Sequence[float | None], path: Path) -> list[Entry]:
    """Take times that have no telling heading for either the starts or the lengths."""
    given = [time for time in times if time is not None]
    are_starts = all(earlier < later for earlier, later in itertools.pairwise(given))
    # A few lengths may rise by chance, but no song is as short as the usual first start.
    if are_starts and len(given) < 5 and given[0] >= 30:
        remedy = "put a row of headings above the list: title and either start or length"
        raise UserError(f"has times that may be starts or lengths; {remedy}", path, entries[0].line)
    timed = []
    for entry, time in zip(entries, times, strict=True):
        timed.append(replace(entry, start=time) if are_starts else replace(entry, length=time))
    return timed


# Lines without headings


def _is_turn(text: str) -> bool:
    """Whether a line has a start and an end, and not a track's number and its start."""
    found = _TURN.match(text)
    return bool(found) and not (found and found[1].rstrip(".,;").isdecimal() and ":" in found[2])


def _kind_of_lines(path: Path, lines: Sequence[Line]) -> ListOf:
    body = _without_label(lines)
    caption = lines[0].text.partition(":")[0] if body[:1] != list(lines[:1]) else ""
    texts = [line.text.strip() for line in body]
    if _OF_PERFORMERS.search(caption):
        return "performers"
    telling = [text for text in texts if re.search(r"^\d|\d:\d\d|\t", text) or split_line(text)]
    is_called_tracks = _OF_TRACKS.search(f"{path.stem} {caption}")
    has_times = any(re.search(_CLOCK, text) for text in texts)
    if _OF_PERFORMERS.search(path.stem) and not (is_called_tracks or has_times):
        return "performers"
    if 2 * len(telling) > len(texts) or is_called_tracks:
        return "tracks"
    if _SIDE.match(caption) or (body and find_delimiter(body, path)):
        return "tracks"
    raise UserError(
        "may list titles or performers; put the heading title or performer on its first line, "
        "or add --list-of tracks or --list-of performers",
        path,
        lines[0].number,
    )


def _lone_heading(lines: Sequence[Line]) -> str:
    """Get the first line in lower case, if it is the heading of a list with just one column."""
    heading = lines[0].text.strip(' ",;:\t\xa0').lower() if lines else ""
    return heading if {"title", "singer", "start"} & set(_aliases([heading]).values()) else ""


def _without_label(lines: Sequence[Line]) -> list[Line]:
    """Drop a caption, such as `Side A`, or the label in `Performers: Ana & Bo`."""
    label, colon, rest = lines[0].text.partition(":") if lines else ("", "", "")
    if colon and re.fullmatch(r"\s*(performers|singers|sung by)", label, re.IGNORECASE):
        names = [Line(lines[0].number, name) for name in rest.split(",") if name.strip()]
        return [*names, *lines[1:]]
    if lines and (_SIDE.fullmatch(lines[0].text.strip()) or _lone_heading(lines)):
        return list(lines[1:])
    is_timed = [bool(_LEADING_TIME.match(line.text.strip())) for line in lines]
    is_caption = bool(lines) and not re.search(r"\d\W\d\d", lines[0].text)  # Not a mistyped time.
    if len(lines) > 2 and is_caption and all(is_timed[1:]):
        return list(lines[1:])
    return list(lines) if is_timed[:1] == [True] else without_caption(lines)


def _tracks_in_lines(path: Path) -> list[Entry]:
    filled = filled_lines(path)
    lines = _without_label(filled)
    for number, text in lines:
        if _SIDE.fullmatch(text.strip()):
            remedy = "give each side its own list, or delete this line if they are one recording"
            raise UserError(f"begins another side; {remedy}", path, number)
    texts = [text.strip(" ,;\t\xa0") for _, text in lines]
    leading = [_LEADING_TIME.fullmatch(text) for text in texts]
    in_seconds = [_LEADING_SECONDS.fullmatch(text) for text in texts]
    numbers = [parse_time(found["time"]) or 0.0 for found in in_seconds if found]
    # The numbers of tracks go up by one or two, and their starts by far more.
    if len(numbers) == len(texts) > 1 and numbers[-1] - numbers[0] > 3 * len(numbers):
        leading = [clock or plain for clock, plain in zip(leading, in_seconds, strict=True)]
    timed = leading if any(leading) else [_TRAILING_TIME.fullmatch(text) for text in texts]

    bare, times = [], []
    for line, text, found in zip(lines, texts, timed, strict=True):
        times.append(parse_time(found["time"]) if found else None)
        if found and times[-1] is None:
            raise UserError(
                f"{found['time']} is not a time; write it like 3:25 or 1:02:03", path, line.number
            )
        bare.append(Line(line.number, found["rest"] if found else text))
    requests = _requests_in(bare, path, are_titles="title" in _lone_heading(filled))
    entries = [Entry(line.number, *each) for line, each in zip(lines, requests, strict=True)]
    if any(leading):
        return [replace(entry, start=time) for entry, time in zip(entries, times, strict=True)]
    return _with_times(entries, times, path) if any(timed) else entries


def _requests_in(lines: Sequence[Line], path: Path, are_titles: bool) -> list[Request]:
    """Read `Ana - Jolene` as a running order is read. A line without a singer is a title."""
    texts = [without_lead(line.text) for line in lines]
    counted = [re.fullmatch(r"[AB]?0*(\d+)[.)]?[\s,;]+(?:- )?(.+)", line.text) for line in lines]
    if len(lines) > 1 and all(each and int(each[1]) == n for n, each in enumerate(counted, 1)):
        texts = [each[2] for each in counted if each]
    lines = [Line(line.number, text) for line, text in zip(lines, texts, strict=True)]
    parted = [split_line(text) for text in texts]
    if lines and not are_titles and (delimiter := find_delimiter(lines, path)):
        if delimiter == "," and all(", " in text for text in texts if "," in text):
            remedy = "put a row of headings, such as title or singer,title, above the list"
            raise UserError(f"may have a singer before its comma; {remedy}", path, lines[0].number)
        requests = read_bare_table(lines, delimiter, path)
    else:
        # A dash in only a few lines is a part of their titles.
        has_singers = not are_titles and 2 * sum(map(bool, parted)) >= len(texts)
        requests = []
        for text, request in zip(texts, parted, strict=True):
            unquoted = re.sub(r'^"([^"]*)"$', r"\1", text)
            requests.append(request if request and has_singers else request_of("", unquoted))
    credited = [request for request in requests if request.singers and request.title]
    singers, titles = ({request[part] for request in credited} for part in (0, 1))
    if len(singers) == len(credited) > len(titles):
        remedy = "put the singer first, or make a table with the headings title and singer"
        raise UserError(
            f"seems to have each title before its singer; {remedy}", path, lines[0].number
        )
    return requests


# Cue sheets


def _is_cue(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() not in (*_SUFFIXES, ""):
        return path.suffix.lower() == ".cue"
    with path.open("rb") as stream:
        return bool(re.search(rb"(?im)^\s*TRACK +\d+ +AUDIO\s*$", stream.read(4096)))


def _read_cue(path: Path) -> list[Entry]:
    """A track starts at its INDEX 01. The sheet's own PERFORMER is often a label, and is unread."""
    entries: list[Entry] = []
    file = ""
    for number, text in filled_lines(path):
        found = _CUE_LINE.fullmatch(text)
        command, value = (found[1].upper(), found[2] or found[3] or "") if found else ("", "")
        if command == "FILE":
            file = value
        elif command == "TRACK":
            entries.append(Entry(number))
        elif command == "TITLE" and entries:
            # In a sheet that pysnid wrote, an item without a title is called by its kind.
            title = "" if value in list(Kind) else request_of("", value).title
            entries[-1] = replace(entries[-1], title=title)
        elif command == "PERFORMER" and entries:
            entries[-1] = replace(entries[-1], singers=request_of(value, "").singers)
        elif command == "INDEX" and entries and re.match(r"0?1\b", value):
            clock = re.fullmatch(r"\d+\s+(\d{1,4}):([0-5]?\d):([0-6]?\d|7[0-4])", value)
            if clock is None:
                raise UserError(
                    "expected minutes:seconds:frames, as in INDEX 01 03:25:00", path, number
                )
            minutes, seconds, frames = map(int, clock.groups())
            start = round(60 * minutes + seconds + frames / FRAMES_PER_SECOND, 3)
            entries[-1] = replace(entries[-1], start=start, recording=file)
    for entry in entries:
        if entry.start is None:
            raise UserError("this track has no start; add its INDEX 01", path, entry.line)
    return [entry for entry in entries if entry.title != REST_TITLE]
