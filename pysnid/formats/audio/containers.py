"""The streams, packets and tags of a file, through the FFmpeg that comes with PyAV."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from pysnid.formats.audio.decoder import cached_per_file, read_at, size_of, spliced

Packet: TypeAlias = "av.Packet[Any]"

UNREADABLE = (av.FFmpegError, OSError, ValueError)
"""What PyAV raises for a file that it cannot take."""

# FFmpeg goes by content, and some of its other formats are playlists that open files or URLs.
_SAFE = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,gxf,iff,ircam,loas,"
    "matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,sox,tak,truehd,"
    "tta,voc,w64,wav,wtv,wv,xwma"
)
_MAX_RETRIES = 1000
"""The most attempts to read on after damage. Each searches up to 64 KiB for the next packet."""

# Old files have tags that are not UTF-8. PyAV 18, the last for Python 3.11, refuses such a file
# unless it is given this argument. Later versions always behave so, and have no such argument.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


APPLE_TIME = "com.apple.quicktime.creationdate"
"""The tag that has the local time, and survives an export from the phone."""

_TRIED = 20
"""The number of packets that are tried, of which most must decode."""
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)[T ](\d\d)\D(\d\d)\D(\d\d)[.\d]*([+-]\d\d:?\d\d)?")


_LARGEST_INDEX = 2**26
_CONVINCING = 10
"""Packets in a row that decode. Noise does so now and then, but not so often."""


def open_container(file: IO[bytes]) -> InputContainer:
    view = spliced(file, [range(size_of(file))], str(file.name))
    options = {"format_whitelist": _SAFE}
    container: InputContainer = av.open(view, "r", options=options, **_LENIENT_TAGS)
    if kind_of(container) == "aac":
        # The parser of raw AAC gives its packets false offsets, which hide any skipped bytes.
        container.close()
        view.seek(0)
        container = av.open(view, "r", options={**options, "fflags": "noparse"}, **_LENIENT_TAGS)
    return container


def kind_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def audio_streams(container: InputContainer) -> list[av.AudioStream]:
    """List the audio streams that can be decoded, the default one first."""
    known = (stream for stream in container.streams.audio if stream.codec_context is not None)
    return sorted(known, key=lambda stream: not stream.disposition & Disposition.default)


def pictures(container: InputContainer) -> list[av.VideoStream]:
    """List the video streams, without cover art."""
    streams = container.streams.video
    return [stream for stream in streams if not stream.disposition & Disposition.attached_pic]


def packets(container: InputContainer, *streams: Stream) -> Iterator[Packet]:
    """Yield every packet of these streams that can be found, even after damage."""
    for stream in container.streams:
        if stream not in streams:
            stream.discard = Discard.all
    for _ in range(_MAX_RETRIES):
        try:
            yield from (packet for packet in container.demux(*streams) if packet.size)
        except av.FFmpegError:
            continue
        except IndexError:  # PyAV's answer to a stream that appears midway.
            pass
        return


def decode(stream: Stream, packet: "Packet | None") -> list[av.AudioFrame] | None:
    """Decode a packet, or return None if it is damaged. Pass None to flush the codec."""
    try:
        return cast(av.AudioStream, stream).codec_context.decode(packet)
    except av.FFmpegError:
        return None


def first_frame(file: IO[bytes], index: int) -> av.AudioFrame | None:
    with open_container(file) as container:
        stream = container.streams[index]
        for packet in packets(container, stream):
            if frames := decode(stream, packet):
                return frames[0]
        return next(iter(decode(stream, None) or ()), None)


class Soundtrack(Enum):
    DECODES = auto()
    ABSENT = auto()
    UNREADABLE = auto()


def find_soundtrack(path: Path) -> Soundtrack:
    """Tell whether a file has audio, by decoding the first packets of its streams."""
    with suppress(*UNREADABLE), path.open("rb") as file:
        with open_container(file) as container:
            if pictures(container) and not container.streams.audio:
                return Soundtrack.ABSENT
            indices = [stream.index for stream in audio_streams(container)]
        for index in indices:
            with open_container(file) as container:
                stream = container.streams[index]
                first_packets = islice(packets(container, stream), _TRIED)
                tried = [decode(stream, packet) for packet in first_packets]
            if any(tried) and tried.count(None) < len(tried) / 2:
                return Soundtrack.DECODES
    return Soundtrack.UNREADABLE


def read_tags(path: Path) -> tuple[dict[str, str], float]:
    """Return the tags of the file and its audio, by lower-case name, and its length in seconds."""
    if not path.is_file():
        return {}, 0.0
    with suppress(*UNREADABLE), path.open("rb") as file, open_container(file) as container:
        stream_tags = [stream.metadata for stream in container.streams.audio]
        tags = {}
        for metadata in (*stream_tags, container.metadata):
            for name, value in metadata.items():
                tags[name.lower()] = value
        if kind_of(container) == "mxf":
            tags.setdefault("creation_time", tags.get("modification_date", ""))
        return tags, (container.duration or 0) / av.time_base
    return {}, 0.0


def find_time(path: Path) -> tuple[float, float] | None:
    """Read when the file says that it was recorded, and how long it lasts, in seconds."""
    tags, seconds = read_tags(path)
    written = [
        tags.get(APPLE_TIME),
        f"{tags.get('date')} {tags.get('creation_time')}",  # BWF has the two apart.
        tags.get("creation_time"),
        tags.get("date"),
    ]
    for text in written:
        if not (match := _TIME.match(text or "")):
            continue
        with suppress(ValueError):
            time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*match.groups("Z")))
            # A clock that was never set starts at its epoch.
            if time > datetime(1981, 1, 1, tzinfo=UTC):
                return time.timestamp(), seconds
    return None


def fix_mp4(file: IO[bytes]) -> IO[bytes]:
    """Fill with zeros any bytes that were cut out of an MP4 file. Other files pass unchanged.

    Without that, the file's index would point past every packet after the cut.
    """
    if read_at(file, 4, 4) != b"ftyp":
        return file
    return spliced(file, cached_per_file(file, "pieces", lambda: _pieces(file)))


def _pieces(file: IO[bytes]) -> list[range]:
    size, boxes = size_of(file), list(_boxes(file))
    names = [name for name, _ in boxes]
    if names.count(b"mdat") != 1:
        return [range(size)]
    stated_end = boxes[names.index(b"mdat")][1]
    end = size if b"moov" in names else _last_index(file)
    if end is None or end >= stated_end:
        return [range(size)]

    def filled_at(cut: int) -> list[range]:
        return [range(cut), range(size, size + stated_end - end), range(cut, size)]

    cut = _end_of_sound(spliced(file, filled_at(end)), end)
    return [range(size)] if cut is None else filled_at(cut)


def _boxes(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yield the name and the end position of each outer box."""
    offset = 0
    while len(header := read_at(file, offset, 16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        if not 8 <= (size := long_size if size == 1 else size) < 2**40:
            return
        offset += size
        yield name, offset


def _last_index(file: IO[bytes]) -> int | None:
    start = max(0, size_of(file) - _LARGEST_INDEX)
    tail = read_at(file, start, _LARGEST_INDEX)
    at = tail.rfind(b"moov", 4, max(0, tail.rfind(b"mvhd")))
    return None if at < 0 else start + at - 4


def _end_of_sound(file: IO[bytes], end: int) -> int | None:
    """Find where the packets stop decoding for good, if that is well before `end`."""
    cut, run, failures = None, _CONVINCING, 0
    with open_container(file) as container:
        for stream in audio_streams(container)[:1]:
            for packet in packets(container, stream):
                if (packet.pos or 0) + packet.size > end:
                    break
                run = 0 if decode(stream, packet) is None else run + 1
                if run == 0:
                    cut, failures = cut or packet.pos, failures + 1
                elif run >= _CONVINCING:
                    cut, failures = None, 0
    return cut if failures >= _CONVINCING else None
