"""One tagged track or video clip for each song, and a playlist of them."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

from av.container import OutputContainer

from pysnid.errors import UserError
from pysnid.formats.audio.containers import APPLE_TIME, Packet, read_tags
from pysnid.formats.audio.ffmpeg import StreamDecoder, open_ffmpeg
from pysnid.formats.audio.loudness import gain_for
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.picture import add_picture, check_pictures
from pysnid.formats.audio.writing import add_sound, open_output
from pysnid.formats.files import write_text
from pysnid.formats.ids import safe_file_name
from pysnid.items.item import Item
from pysnid.timeline import Span, intersect

LONGEST_STEM = 100
"""Characters. Windows allows 260 for a whole path."""
_COPY_MARGIN = 0.3
"""Seconds. Copied AAC holds a few packets from beyond each edge, which only its player hides."""


_DATE = re.compile(
    r"(\d{4})(?:\D?(\d\d)(?:\D?(\d\d)"
    r"(?:[T ](\d\d)\D?(\d\d)(?:\D?(\d\d))?[.\d]* ?(Z|[+-]\d\d:?\d\d)?)?)?)?(?!\d)"
)
_EPOCHS = (date(1904, 1, 1), date(1970, 1, 1), date(1980, 1, 1), date(2000, 1, 1))
"""The dates at which the clocks of devices start if they were never set."""
_FIRST_RECORDING, _FIRST_DIGITAL_FILE = 1877, 1981


@dataclass(frozen=True)
class Codec:
    name: str
    bits_per_sample: float = 0.0
    """Zero for a lossless codec."""
    options: Mapping[str, str] = field(default_factory=dict)


# FFmpeg's default search takes three times as long, which only pays at low bit rates.
_AAC = Codec("aac", 2.0, {"aac_coder": "fast"})
CODECS = {
    "m4a": _AAC,
    "mp3": Codec("libmp3lame", 2.0),
    "opus": Codec("libopus", 1.5),
    "flac": Codec("flac"),
    "mp4": _AAC,
}
DEFAULT_FORMAT, CLIP_FORMAT = "m4a", "mp4"


def check_format(audio_format: str, night: Night) -> None:
    if audio_format not in CODECS:
        raise UserError(f"the format {audio_format!r} is not one of: {', '.join(CODECS)}")
    if audio_format == CLIP_FORMAT:
        check_pictures(night)


def name_tracks(songs: Sequence[Item], audio_format: str) -> list[str]:
    """Make file names that sort in the order of the night, such as "03 Alto - Jolene.m4a"."""
    return [name_track(song, n, len(songs), audio_format) for n, song in enumerate(songs, 1)]


def name_track(song: Item, number: int, total: int, audio_format: str) -> str:
    digits = max(2, len(str(total)))
    stem = safe_file_name(f"{number:0{digits}} {_label(song)[:LONGEST_STEM]}")
    return f"{stem}.{audio_format}"


def reach_of_copy(span: Span) -> Span:
    """Give the time that a track of this span may hold, if its packets were copied."""
    return Span(span.start - _COPY_MARGIN, span.end + _COPY_MARGIN)


def write_track(
    path: Path,
    song: Item,
    night: Night,
    album: str,
    number: int,
    date: str = "",
    loudness: float | None = None,
) -> None:
    """Cut a song out of a night, with the rate, channels and bit depth of its recording.

    Parameters
    ----------
    path
        The file to write, in a draft folder. Its suffix is one of the `CODECS`.
    song, night
        What to cut, and from which recordings.
    album, number, date
        The tags of the album's name, the track's number and the night's date.
    loudness
        In LUFS. By default, the level stays as it is.
    """
    tags = {
        "artist": song.credit,
        "title": song.title,
        "album": album,
        # Without one artist for the album, players show an album for each singer.
        "album_artist": "Various Artists",
        "track": str(number),
        "date": date,
    }
    codec, is_clip = CODECS[path.suffix[1:]], path.suffix == f".{CLIP_FORMAT}"
    # FFmpeg counts Dolby Vision's box, which iPhones write, as unofficial.
    options = {"strict": "unofficial"} if is_clip else {}
    with open_output(path, {name: text for name, text in tags.items() if text}, options) as output:
        streams = [add_picture(output, night, song.span)] if is_clip else []
        is_unchanged = loudness is None and not intersect(night.silent, [reach_of_copy(song.span)])
        copy = _add_copy(output, night, song.span) if codec.name == "aac" and is_unchanged else None
        streams.append(copy or _add_encoded(output, night, song.span, codec, loudness))
        for packet in heapq.merge(*streams, key=lambda coded: (coded.dts or 0) * coded.time_base):
            output.mux(packet)


def write_playlist(path: Path, songs: Sequence[Item], files: Sequence[str]) -> None:
    """Write extended M3U to a draft."""
    entries = (
        f"#EXTINF:{round(song.span.duration)},{_label(song)}\n{file}\n"
        for song, file in zip(songs, files, strict=True)
    )
    write_text(path, "#EXTM3U\n" + "".join(entries))


def _add_copy(output: OutputContainer, night: Night, span: Span) -> Iterator[Packet] | None:
    """Copy the recording's AAC packets if that is possible, which is fast and loses nothing."""
    (part, audio, seconds), *others = night.segments(span)
    if others or audio.channel is not None or not isinstance(audio.location, Path):
        return None
    with audio.location.open("rb") as file:
        if not isinstance(decoder := open_ffmpeg(file), StreamDecoder):
            return None
        first, stop = (round(time * part.rate) for time in (audio.start, audio.start + seconds))
        return decoder.add_copy(output, first, stop)


def _add_encoded(
    output: OutputContainer, night: Night, span: Span, codec: Codec, loudness: float | None
) -> Iterator[Packet]:
    part = night.part_at(span.start)
    samples_per_second = min(max(part.rate, 24_000), 48_000) * min(part.channels, 2)
    gain = 1.0 if loudness is None else gain_for(night.source_blocks(span), part.rate, loudness)
    return add_sound(
        output,
        (block * gain for block in night.source_blocks(span)),
        codec=codec.name,
        rate=part.rate,
        bit_rate=round(codec.bits_per_sample * samples_per_second) or None,
        bits=16 if codec.bits_per_sample else night.bits(span),
        options=codec.options,
    )


def _label(song: Item) -> str:
    return " - ".join(filter(None, (song.credit, song.title)))


def date_of(night: Night) -> str:
    """Find the local date on which a night began, as 2024-05-03 or as much of that as is known.

    It is empty if no file says. A file's own modification time tells only when it was copied.
    """
    for part in night.parts:
        if isinstance(path := part.audio.location, Path):
            dates = [*_dates(path, part.span.start)]
            if dates:
                return max((day for day in dates if day.startswith(dates[0])), key=len)
    return ""


def _dates(path: Path, seconds_into_night: float) -> Iterator[str]:
    """Yield the dates in the tags, the most trusted first. An export resets creation_time."""
    tags, seconds = read_tags(path)
    day, created = tags.get("date", ""), tags.get("creation_time", "")
    is_bwf = re.fullmatch(r"\d\d\D\d\d\D\d\d", created)
    # Android stamps a file when it closes it.
    lead = seconds_into_night + (seconds if "com.android.version" in tags else 0)
    written = (
        (tags.get(APPLE_TIME, ""), seconds_into_night, _FIRST_DIGITAL_FILE),
        (f"{day} {created}" if is_bwf else day, seconds_into_night, _FIRST_RECORDING),
        (created, lead, _FIRST_DIGITAL_FILE),
    )
    for text, earlier, first_year in written:
        if found := _DATE.match(text.strip()):
            with suppress(ValueError, OverflowError, OSError):
                stated = date(int(found[1]), int(found[2] or 1), int(found[3] or 1))
                is_unset = any(abs((stated - epoch).days) <= 1 for epoch in _EPOCHS)
                if stated.year >= first_year and not is_unset:
                    zone = tags.get("com.samsung.android.utc_offset")
                    yield _local(found, earlier, zone)


def _local(found: re.Match[str], earlier: float, zone: str | None) -> str:
    """Return the local date at `earlier` seconds before the time that was matched."""
    *fields, offset = found.groups()
    if not fields[3]:
        return "-".join(filter(None, fields))
    time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*found.groups("00")) + (offset or ""))
    if offset == "Z":  # Unless the file names the party's time zone, this computer's must do.
        time = time.astimezone(datetime.strptime(zone, "%z").tzinfo if zone else None)
    return (time - timedelta(seconds=earlier)).date().isoformat()
