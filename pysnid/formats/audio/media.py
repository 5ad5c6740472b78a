"""Which of a folder's files are recordings, and in which order they were made."""

import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

_AUDIO_SUFFIX = re.compile(
    r"\.(aac|ac3|aif|aifc|aiff|amr|ape|au|bwf|caf|flac|m4a|m4b|mka|mp2|mp3|oga|ogg|opus|rf64|sph"
    r"|w64|wav|wave|wma|wv)"
)
_VIDEO_SUFFIX = re.compile(
    r"\.(3g2|3gp|avi|flv|m2ts|m4v|mkv|mov|mp4|mpeg|mpg|mts|mxf|ogv|ts|vob|webm|wmv)"
)
_TYPESCRIPT, _PROXIES, _HEADERLESS = (".ts", ".mts"), (".lrv", ".lrf"), (".pcm", ".gsm", ".vox")

_LONGEST_NIGHT = 7 * 86_400
"""Seconds. Times that lie further apart are from a clock that was reset."""
_ROUNDING = 2
"""Seconds, by which a recorder's clock may be off between two files."""


HEAD = 600
"""The number of bytes from the start of a file that are enough to tell what it holds."""

_CONTAINER = re.compile(
    rb"""(RIF[FX]|RF64|BW64)....(WAVE|AVI\ |XWMA|QLCM|RMID) | riff\x2e\x91 | FORM....(AIF[FC]|8SVX)
    | fLaC | OggS | ID3[\2-\4] | caff | \.snd | dns\. | \.SoX | XoS\. | \x64\xa3[\1-\4]\0 | \#!AMR
    | MAC\  | wvpk | TTA1 | tBaK | MPCK | MP\+ | ajkg | OFR\  | DSD\  | FRM8 | DTSHDHDR | MThd
    | Creative\ Voice | [\2\3]ds[s2] | ea3\x03 | .?\#!SILK | \.RMF | \.ra\xfd | FLV\x01
    | nut/multimedia
    | \0...(ftyp(?!avi[fs]|crx\ |he[iv][cmsx]|m[is]f1|jp2\ |jxl\ )|moov|free|skip|wide) | ....mdat
    | \x1a\x45\xdf\xa3           # Matroska and WebM
    | \x30\x26\xb2\x75           # WMA and WMV
    | \xb7\xd8\0\x20             # WTV
    | \x06\x0e\x2b\x34           # MXF
    | \0\0\x01[\xb3\xba]           # MPEG video and program streams
    | \0?\0\0\x01[\x09\x40\x67]    # H.264 and H.265
    | \x1f\x07\0[\x3f\xbf]       # DV
    """,
    re.DOTALL | re.VERBOSE,
)
_FRAME = re.compile(
    rb"""\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]   # MP3, MP2 and AAC, but not UTF-16's byte-order mark
    | \x56[\xe0-\xff] | \x0b\x77 | \x7f\xfe\x80\x01 | ....\xf8\x72\x6f   # LOAS, AC-3, DTS, TrueHD
    | .{0,203}?\x47(.{187}\x47.{187}|.{191}\x47.{191})\x47              # Transport streams
    """,
    re.DOTALL | re.VERBOSE,
)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")


_GOPRO = re.compile(r"(.*/|)g(?:opr|[hlpsx](\d\d))(\d{4})")
_COUNTER = re.compile(r"(.*?)(?<!\d)(\d{3,5})(?!\d)(\D*|[_-]\D*\d{1,2}\D*)")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = rf"(?:{_MONTHS.replace(' ', '|')})[a-z]*"
_CLOCK = (
    r"(?:\D{0,5}(?P<hour>\d\d|\d(?=\D))[-_.:h ]?(?P<minute>\d\d)(?:[-_.:m ]?(?P<second>\d\d))?"
    r"(?:\s?(?P<half>[ap])m)?)?"
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DATES = [
    re.compile(rf"(?<!\d){day}{_CLOCK}")
    for day in (
        rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)",
        rf"(?P<day>\d\d?)[-_. ](?P<month>\d\d?|{_MONTH})[-_. ]{_YEAR}",
        rf"(?P<month>\d\d?|{_MONTH})[-_. ](?P<day>\d\d?)[-_., ]+{_YEAR}",
    )
]

logger = logging.getLogger(__name__)


def is_named_as_recording(path: Path) -> bool:
    """Whether a file has the extension of audio or video."""
    suffix = path.suffix.lower()
    return bool(_AUDIO_SUFFIX.fullmatch(suffix) or _VIDEO_SUFFIX.fullmatch(suffix))


def is_recording(path: Path) -> bool:
    """Whether a file in a folder should be read. Media that should not is named in a warning.

    A damaged file counts if its extension is that of audio or video, so that reading it says so.
    """
    suffix = re.sub(r"\W+$", "", path.suffix.lower())
    if _AUDIO_SUFFIX.fullmatch(suffix):
        return True
    is_named_video = _VIDEO_SUFFIX.fullmatch(suffix) is not None
    content = content_of(_head(path))
    if content in (Content.TEXT, Content.OTHER):
        if suffix in _HEADERLESS:
            return _leave_out(path, "it does not give its own rate; convert it to WAV")
        return is_named_video and not (content is Content.TEXT and suffix in _TYPESCRIPT)
    if original := _original_of(path):
        return _leave_out(path, f"it is a camera's small copy of {original.name}")

    from pysnid.formats.audio.containers import Soundtrack, find_soundtrack  # Slow to import.

    sound = find_soundtrack(path)
    if sound is Soundtrack.ABSENT:
        return _leave_out(path, "it has no sound")
    if sound is Soundtrack.DECODES or is_named_video:
        return True
    return content is Content.MEDIA and _leave_out(path, "it cannot be decoded; convert it to WAV")


def in_recorded_order(files: Mapping[str, Path]) -> list[str]:
    """Sort the names of one night's files by when they were recorded, the earliest first.

    A name is the file's path from the night's folder. The times in the files' tags decide where
    they are believable, and otherwise the names do.
    """
    names = in_order_of_names(files)
    if len(names) < 2:
        return names
    from pysnid.formats.audio.containers import find_time  # Slow to import.

    # A camera may give every chapter the time of the first.
    chapters: dict[str, list[str]] = {}
    for name in names:
        chapters.setdefault(chapter_of(name)[0], []).append(name)
    takes = list(chapters.values())
    times = {}
    for index, take in enumerate(takes):
        if recorded := find_time(files[take[0]]):
            times[index] = recorded
    by_time = sorted(times, key=times.__getitem__)
    # Copies bear the time of their export, which is shown by their lying closer than they last.
    # The shorter of two decides, since some devices give the start and others the end.
    for (time, length), (next_time, next_length) in pairwise(times[index] for index in by_time):
        if not max(0, min(length, next_length) - _ROUNDING) < next_time - time < _LONGEST_NIGHT:
            return names
    moved = dict(zip(times, by_time, strict=True))  # Files without a time keep their places.
    ordered = []
    for index in range(len(takes)):
        ordered += takes[moved.get(index, index)]
    return ordered


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""  # Opening a named pipe could wait for ever.
        with path.open("rb") as file:
            return file.read(HEAD)
    except OSError:
        return b""


def _original_of(path: Path) -> Path | None:
    """Find the video of which this file is the proxy, as GX010007.MP4 is of GL010007.LRV."""
    if path.suffix.lower() in _PROXIES:
        digits = re.sub(r"\D", "", path.stem)[:14]  # After a date and time, lenses are numbered.
        videos = []
        for other in path.parent.iterdir():
            is_video = other.suffix.lower() in (".mp4", ".mov", ".360", ".insv")
            if is_video and re.sub(r"\D", "", other.stem)[:14] == digits:
                videos.append(other)
    elif path.parent.name.upper() == "SUB" and (sony := re.fullmatch(r"(\w+)S\d\d", path.stem)):
        videos = list(path.parent.parent.glob(f"[Cc][Ll][Ii][Pp]/{sony[1]}.M[PX][4F]"))
    else:
        return None
    return min((video for video in videos if not video.name.startswith(".")), default=None)


def _leave_out(path: Path, reason: str) -> bool:
    logger.warning("%s: left out, as %s", path, reason)
    return False


class Content(Enum):
    MEDIA = auto()
    PERHAPS_MEDIA = auto()
    """It starts with a mark so short that other files have it by chance."""
    TEXT = auto()
    OTHER = auto()


def content_of(head: bytes) -> Content:
    """Classify a file by its first bytes. FFmpeg's own guess finds audio in almost anything."""
    if head.startswith(b"NIST_1A\n"):  # Its header is text.
        return Content.MEDIA
    if head and not _CONTROL.search(head) and b"\xff" not in head:
        return Content.TEXT
    if _CONTAINER.match(head):
        return Content.MEDIA
    return Content.PERHAPS_MEDIA if _FRAME.match(head) else Content.OTHER


class _Moment(NamedTuple):
    day: date
    clock: tuple[int, int, int]
    """The hour, minute and second. They are not checked, since a counter sorts just as well."""


def in_order_of_names(names: Iterable[str]) -> list[str]:
    """Sort file names by any dates in them, and otherwise as "Take", "Take 2", "Take 10"."""
    chapters = {name: chapter_of(name) for name in names}
    takes = _past_rollover({take for take, _ in chapters.values()})

    def sort_key(name: str) -> tuple[str, int, str]:
        take, chapter = chapters[name]
        return _natural(takes[take]), chapter, name

    ordered = sorted(chapters, key=sort_key)
    dates = _dates(ordered)
    by_date = iter(sorted(dates, key=dates.__getitem__))
    return [next(by_date) if name in dates else name for name in ordered]


def chapter_of(name: str) -> tuple[str, int]:
    """Name the take that a file is a chapter of, and number it. GoPro puts the chapter first."""
    stem = re.sub(r"\.[^./]*$", "", name).casefold()
    if gopro := _GOPRO.fullmatch(stem):
        return f"{gopro[1]}gopr{gopro[3]}", int(gopro[2] or 0)
    return stem, 0


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def _past_rollover(takes: set[str]) -> dict[str, str]:
    """Map each name to what it would be if its counter had gone on from 9999 to 10001."""
    series: dict[tuple[str, int], list[re.Match[str]]] = {}
    for counter in filter(None, map(_COUNTER.fullmatch, takes)):
        series.setdefault((counter[1], len(counter[2])), []).append(counter)
    renamed = {take: take for take in takes}
    for (_, width), counters in series.items():
        if {counter[2][0] for counter in counters} == {"0", "9"}:
            for counter in counters:
                prefix, number, suffix = counter.groups()
                if int(number) < 10 ** (width - 1):
                    renamed[counter[0]] = f"{prefix}1{number}{suffix}"
    return renamed


def _dates(names: list[str]) -> dict[str, _Moment]:
    """Read the dates in file names.

    Whether 03-04 is in March or April is settled by which keeps the files closer together.
    """
    readings = []
    for patterns in (_DATES, _DATES[::-1]):
        found = {name: _moment(name.casefold(), patterns) for name in names}
        readings.append({name: moment for name, moment in found.items() if moment})

    def spread(moments: dict[str, _Moment]) -> timedelta:
        return max(moments.values()).day - min(moments.values()).day if moments else timedelta()

    return min(readings, key=spread)


def _moment(name: str, patterns: list[re.Pattern[str]]) -> _Moment | None:
    # The file's own name comes first: its folder may be named for the evening before.
    for part in reversed(name.split("/")):
        for pattern in patterns:
            if not (found := pattern.search(part)):
                continue
            month = found["month"]
            month = int(month) if month.isdigit() else _MONTHS.split().index(month[:3]) + 1
            hour, minute, second = (int(found[unit] or 0) for unit in ("hour", "minute", "second"))
            hour = hour % 12 + 12 * (found["half"] == "p") if found["half"] else hour
            with suppress(ValueError):
                day = date(int(found["year"]), month, int(found["day"]))
                return _Moment(day, (hour, minute, second))
    return None
