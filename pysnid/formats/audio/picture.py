"""A song's picture as packets for an MP4 file: those of its recordings, or else new ones.

A copy starts at the key frame before the song. What precedes the song gets negative times, for
which the file has an edit list, so that players decode it and do not show it.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.video.frame import PictureType
from numpy.typing import NDArray

from pysnid.errors import UserError
from pysnid.formats.audio.containers import UNREADABLE, Packet, open_container, packets, pictures
from pysnid.formats.audio.ffmpeg import open_ffmpeg
from pysnid.formats.audio.night import Night, Part
from pysnid.timeline import Span

TICKS = 90_000
"""The ticks of the clip's clock in one second. Every usual frame rate divides this."""
_TICK = Fraction(1, TICKS)
_COPIED = frozenset({"av1", "h264", "hevc", "mpeg4", "vp9"})
_MOST_REORDERED = 16
"""The most frames by which H.264 and HEVC may reorder a picture."""
_X264 = {"crf": "20", "preset": "veryfast"}
_UPRIGHT = {
    90: [("transpose", "cclock")],
    180: [("hflip", ""), ("vflip", "")],
    270: [("transpose", "clock")],
}
_NO_PICTURE = "has no picture to cut into mp4 clips; choose a format for sound, such as m4a"


@dataclass(frozen=True)
class _Shot:
    """The segment of one recording that is in a clip. Times are ticks on the clip's clock."""

    path: Path
    start: int
    end: int
    shift: int
    """The ticks to add to the file's time stamps to get the clip's."""

    def time(self, stamp: int, stream: av.VideoStream) -> int:
        return round(stamp * (stream.time_base or 0) * TICKS) + self.shift


class _Plan(NamedTuple):
    """Which of a shot's packets to copy."""

    look: tuple[object, ...]
    """Shots can share a stream if this is equal."""
    times: dict[int, int]
    """By the packet's number in `_from_key_frame`."""


def check_pictures(night: Night) -> None:
    for part in night.parts:
        _first_frame(_path(part))


def add_picture(output: OutputContainer, night: Night, span: Span) -> Iterator[Packet]:
    """Add the stream now, and give its packets as they are asked for."""
    shots = [*_shots(night, span)]
    plans = [plan for shot in shots if (plan := _plan(shot, is_last=shot is shots[-1]))]
    if len(plans) == len(shots) and len({plan.look for plan in plans}) == 1:
        with _video(shots[0].path) as source:
            stream = output.add_stream_from_template(source, opaque=True, time_base=_TICK)
            if source.codec_context.codec.canonical_name == "hevc":
                stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.
        return _copied(shots, plans, stream)
    return _encoded(shots, _add_encoder(output, shots[0]))


def _path(part: Part) -> Path:
    if not isinstance(part.audio.location, Path):
        raise UserError(_NO_PICTURE, str(part.audio.location))
    return part.audio.location


@contextmanager
def _video(path: Path) -> Iterator[av.VideoStream]:
    with path.open("rb") as file, ExitStack() as resources:
        streams = []
        with suppress(*UNREADABLE):
            container = resources.enter_context(open_container(file))
            streams = [video for video in pictures(container) if video.codec_context is not None]
        if not streams:
            raise UserError(_NO_PICTURE, path)
        yield streams[0]


def _shots(night: Night, span: Span) -> Iterator[_Shot]:
    """Yield a shot per recording, as long as its audio, to keep picture and sound in step."""
    start = 0
    for part, audio, seconds in night.segments(span):
        with _path(part).open("rb") as file:
            decoder = open_ffmpeg(file)
        zero = decoder.zero if decoder else 0.0
        end = start + round(min(seconds, part.seconds - audio.start) * TICKS)
        if end > start:
            yield _Shot(_path(part), start, end, start - round((zero + audio.start) * TICKS))
            start = end


def _from_key_frame(shot: _Shot) -> Iterator[Packet]:
    """Yield packets from a key frame shown by the shot's start, or else from the file's first.

    A seek goes by the order of decoding, or by a guess, and so may land too late.
    """
    wanted, margin = (shot.start - shot.shift) / TICKS, 0.0
    while True:
        with _video(shot.path) as stream:
            container, tick = cast(InputContainer, stream.container), stream.time_base or 1
            if is_sought := wanted - margin > (stream.start_time or 0) * tick:
                with suppress(av.FFmpegError):
                    container.seek(int((wanted - margin) / tick), stream=stream)
            rest = packets(container, stream)
            key = next((packet for packet in rest if packet.is_keyframe), None)
            if key and (not is_sought or shot.time(_stamp(key), stream) <= shot.start):
                yield from chain([key], rest)
                return
            if not is_sought:
                return
        margin = 2 * margin + 1


def _stamp(packet: Packet) -> int:
    return (packet.dts or 0) if packet.pts is None else packet.pts


def _plan(shot: _Shot, is_last: bool) -> _Plan | None:
    """Choose the packets to copy, or return None if the shot must be encoded again."""
    with _video(shot.path) as stream:
        codec, first = stream.codec_context, _first_frame(shot.path)
        if codec.codec.canonical_name not in _COPIED:
            return None
        look = codec.name, codec.extradata, codec.width, codec.height, codec.pix_fmt, first.rotation
        is_avi = stream.container.format.name == "avi"
        if is_avi and codec.has_b_frames:  # It has only the order of decoding.
            return None
    times: dict[int, int] = {}
    late = 0
    for number, packet in enumerate(_from_key_frame(shot)):
        if packet.pts is None:
            return None
        time = shot.time(packet.pts, cast(av.VideoStream, packet.stream))
        if packet.is_keyframe and time <= shot.start:
            times, key_time = {}, time
        elif not times:
            key_time = time
        late = late + 1 if time >= shot.end else 0
        if late > (_MOST_REORDERED if is_last else 0):
            break
        # In an open group, frames shown before the key frame need the group before.
        if time >= key_time:
            times[number] = time
    while times and times[next(reversed(times))] >= shot.end:
        times.popitem()
    hidden = [number for number, time in times.items() if time <= shot.start]
    if not times or len({*times.values()}) < len(times) or (shot.start and hidden[1:]):
        return None
    if hidden:  # Players pass over a frame that began before the clip, however long it lasts.
        times[max(hidden, key=times.__getitem__)] = shot.start
    return _Plan(look, times)


def _copied(
    shots: Sequence[_Shot], plans: Sequence[_Plan], stream: av.VideoStream
) -> Iterator[Packet]:
    shown = np.array([time for plan in plans for time in plan.times.values()])
    ordered = np.sort(shown)
    ends = np.r_[ordered[1:], max(shots[-1].end, ordered[-1] + _usual_step(ordered))]
    durations = (ends - ordered)[ordered.searchsorted(shown)]
    stamps = zip(shown.tolist(), _decoding_times(shown).tolist(), durations.tolist(), strict=True)
    for shot, plan in zip(shots, plans, strict=True):
        for number, packet in enumerate(islice(_from_key_frame(shot), max(plan.times) + 1)):
            if number in plan.times:
                packet.stream, packet.time_base = stream, _TICK
                packet.pts, packet.dts, packet.duration = next(stamps)
                yield packet


def _decoding_times(shown: NDArray[np.int64]) -> NDArray[np.int64]:
    """Derive decoding times from presentation times.

    Matroska stores none, and those of two files do not follow on from each other.
    """
    ordered = np.sort(shown)
    depth = int((np.arange(len(shown)) - ordered.searchsorted(shown)).max())
    lead = ordered[0] - _usual_step(ordered) * np.arange(depth, 0, -1)
    return np.concatenate([lead, ordered])[: len(shown)]


def _usual_step(ordered: NDArray[np.int64]) -> int:
    return int(np.median(np.diff(ordered))) if len(ordered) > 1 else 1


def _first_frame(path: Path) -> av.VideoFrame:
    """Decode the first frame. PyAV gives the rotation of a frame, but not of a stream."""
    with _video(path) as stream:
        for frame in _decoded(stream, packets(cast(InputContainer, stream.container), stream)):
            return frame
    raise UserError(_NO_PICTURE, path)


def _decoded(stream: av.VideoStream, coded: Iterator[Packet]) -> Iterator[av.VideoFrame]:
    for packet in chain(coded, [None]):
        with suppress(av.FFmpegError):  # The frame before stays up over damage.
            yield from stream.codec_context.decode(packet)


def _add_encoder(output: OutputContainer, shot: _Shot) -> av.VideoStream:
    """Add an upright H.264 stream with the size and colours of the first shot."""
    first = _first_frame(shot.path)
    with _video(shot.path) as source:
        size = first.width * (source.sample_aspect_ratio or 1), first.height
        stream = output.add_stream("libx264", source.guessed_rate, _X264, time_base=_TICK)
    width, height = size[::-1] if first.rotation % 180 == 90 else size
    codec = stream.codec_context
    codec.width, codec.height = 2 * round(width / 2), 2 * round(height / 2)
    codec.color_primaries, codec.color_trc = first.color_primaries, first.color_trc
    if not first.format.is_rgb:
        codec.colorspace = first.colorspace
    return stream


def _encoded(shots: Sequence[_Shot], stream: av.VideoStream) -> Iterator[Packet]:
    for shot in shots:
        form = None
        for time, frame in _frames(shot):
            if form != (form := (frame.width, frame.height, frame.format.name)):
                graph = _fitting(shot, frame, stream)
            graph.vpush(frame)
            fitted = graph.vpull()
            fitted.pts, fitted.time_base, fitted.pict_type = time, _TICK, PictureType.NONE
            yield from stream.encode(fitted)
    yield from stream.encode(None)


def _frames(shot: _Shot) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield frames with rising times, from the one that is showing when the shot starts."""
    held, last = None, shot.start
    with _video(shot.path) as stream:
        is_avi = stream.container.format.name == "avi"
        for frame in _decoded(stream, _from_key_frame(shot)):
            stamp = frame.dts if is_avi or frame.pts is None else frame.pts
            if stamp is None:
                continue
            time = max(shot.start, shot.time(stamp, stream))
            if time >= shot.end:
                break
            if time > last and held:
                yield last, held
            if time >= last:
                held, last = frame, time
    if held:
        yield last, held


def _fitting(shot: _Shot, frame: av.VideoFrame, stream: av.VideoStream) -> Graph:
    """Turns a frame upright, and fits it to the clip between black bars."""
    graph, size = Graph(), f"{stream.codec_context.width}:{stream.codec_context.height}"
    with _video(shot.path) as source:
        width = round(frame.width * (source.sample_aspect_ratio or 1))
    steps = [
        ("scale", f"{width}:ih"),
        *_UPRIGHT.get(frame.rotation % 360, []),
        ("scale", f"{size}:force_original_aspect_ratio=decrease:force_divisible_by=2:out_range=tv"),
        ("format", "yuv420p"),
        ("pad", f"{size}:-1:-1"),
        ("setsar", "1"),
        ("sidedata", "delete:DISPLAYMATRIX"),
    ]
    buffer = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=_TICK)
    filters = (graph.add(name, settings or None) for name, settings in steps)
    graph.link_nodes(buffer, *filters, graph.add("buffersink")).configure()
    return graph
