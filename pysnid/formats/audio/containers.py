"""The streams and packets of a file, through the FFmpeg that comes with PyAV."""

from collections.abc import Iterator
from typing import IO, Any, TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from pysnid.formats.audio.spliced import size_of, spliced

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
"""After damage. Each searches up to 64 KiB for the next packet."""

# Old files have tags that are not UTF-8. PyAV 18, the last for Python 3.11, refuses such a file
# unless it is given this argument. Later versions always behave so, and have no such argument.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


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
    """Those whose codec we have, the default one first."""
    known = (stream for stream in container.streams.audio if stream.codec_context is not None)
    return sorted(known, key=lambda stream: not stream.disposition & Disposition.default)


def pictures(container: InputContainer) -> list[av.VideoStream]:
    """The video streams, without cover art."""
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def packets(container: InputContainer, *streams: Stream) -> Iterator[Packet]:
    """Every packet of these streams that can be found, past any damage."""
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
    """None if the packet is damaged. No packet asks for what the codec still holds."""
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
