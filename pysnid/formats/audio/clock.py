"""When each packet of a stream is played, from one pass over the file that decodes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream
from numpy.typing import NDArray

from pysnid.formats.audio.containers import kind_of, open_container, packets, pictures
from pysnid.formats.audio.decoder import Flaws
from pysnid.formats.audio.mpeg_frames import count_frames
from pysnid.formats.audio.ogg import check_pages
from pysnid.formats.audio.stamps import (
    LEAP,
    Seconds,
    ticks_waited,
    with_pages_placed,
    without_corrupt_stamps,
    without_jitter,
)

_EXACT = frozenset({"aac", "aiff", "caf", "flac", "mov", "mp3", "mxf", "w64", "wav"})
"""The containers whose time stamps name a sample."""
_STAMPED = _EXACT | {"asf", "avi", "flv", "matroska", "mpeg", "mpegts", "nut", "ogg", "wtv"}
"""In any other, only the count of samples tells the time."""
_WITH_LENGTH = _EXACT - {"aac"} | {"ape", "avi", "tak", "tta", "wv"}
_UNFORGETTING = ("adpcm_ct", "adpcm_yamaha", "g722", "g726")
"""Codecs whose state depends on all that came before."""
_LONGEST_WAIT = 600.0
"""Seconds. A file with neither sound nor picture for longer was cut from a running stream."""
_LONGEST_CODEC_DELAY = 0.2
_FIELDS = np.dtype(
    [("stamp", "f8"), ("duration", "f8"), ("offset", "i8"), ("size", "i8"), ("head", "i8")]
)


@dataclass(frozen=True)
class Clock:
    """The arrays have a value for each packet."""

    times: Seconds
    """On the player's clock. NaN where the packet has no time of its own."""
    stamps: NDArray[np.float64]
    """As FFmpeg gives them, for seeking."""
    offsets: NDArray[np.int64]
    is_junk: NDArray[np.bool_]
    after_loss: frozenset[int]
    """The packets that follow damage."""
    is_exact: bool
    """Decoding may start at any packet and still find every sample's place."""
    claimed: float | None
    """When the header says that the stream ends."""
    flaws: Flaws
    zero: float
    """The time stamp, in seconds, at which a player shows 0:00."""


def read_clock(file: IO[bytes], index: int, first: av.AudioFrame) -> Clock:
    """`first` is the first frame that the stream decodes to."""
    with open_container(file) as container:
        stream, kind = cast(av.AudioStream, container.streams[index]), kind_of(container)
        tick, codec = float(stream.time_base or 0), stream.codec_context
        table, whole, is_cut_off = _list_packets(container, stream)
        times, durations, offsets = table["stamp"] * tick, table["duration"] * tick, table["offset"]
        start, claimed, flaws = _start(stream), _claimed_end(stream), Flaws(is_cut_off=is_cut_off)
        is_junk, after_loss = np.zeros(len(table), bool), list[int]()

        if kind not in _STAMPED:
            times[:] = np.nan
        elif kind in ("aac", "mp3") and (
            counted := count_frames(file, table["head"], offsets, table["size"])
        ):
            times, durations, after_loss, flaws, is_complete = counted
            is_junk = np.isnan(times)
            if is_complete:
                # FFmpeg guesses the length from the file's size, which may count a closing tag.
                claimed = None
        elif kind == "avi" and stream.frames > table["duration"].sum():
            times += ticks_waited(file, index, offsets) * tick
        elif kind == "ogg":
            pages = check_pages(file)
            after_loss = sorted({*offsets.searchsorted(pages.after_loss).tolist()} - {len(table)})
            end = (stream.duration or 0) * tick
            times = with_pages_placed(times, durations, offsets, after_loss, end)
            flaws.is_cut_off = pages.is_cut_off
        elif kind == "flac":  # Its frames are numbered, so any jump is a loss.
            reached = np.fmax.accumulate(np.r_[0, (times + durations)[:-1]])
            after_loss = np.flatnonzero(times > reached + tick).tolist()
        if 0 in after_loss and kind in ("flac", "ogg") and start < _LONGEST_WAIT:
            start = 0.0

        if len(timed := np.flatnonzero(~np.isnan(times))):
            kept, lengths = times[timed], durations[timed]
            if has_frame_size := kind == "mov" and codec.name == "aac" and codec.frame_size > 0:
                # The packet before a gap claims all of it.
                lengths[:] = codec.frame_size / first.sample_rate
            kept = without_corrupt_stamps(kept, lengths, claimed if kind == "mov" else whole)
            start += kept[0] - times[timed[0]]
            times[timed] = without_jitter(kept, lengths) if has_frame_size else kept
            ends = np.minimum(np.r_[start, (kept + lengths)[:-1]], kept)
            is_hole = np.isin(timed, after_loss) | ((kept - ends > LEAP) & (timed > timed[0]))
            flaws.holes = list(zip(ends[is_hole].tolist(), kept[is_hole].tolist(), strict=True))

        zero = _zero(container, stream, start)
        delay = (first.pts or 0) * tick - zero
        is_alone = not pictures(container) and kind not in _EXACT and 0 not in after_loss
        if is_alone and abs(start - zero) < tick and 0 < delay < _LONGEST_CODEC_DELAY:
            zero += delay  # The codec's own, which the file does not declare.
        flaws.holes = [(max(0.0, begin - zero), end - zero) for begin, end in flaws.holes]
        names_samples = kind in _EXACT and 0 < tick * first.sample_rate < 1.001
        return Clock(
            times - zero,
            table["stamp"].copy(),
            offsets.copy(),
            is_junk,
            frozenset(after_loss),
            names_samples and codec.name not in _UNFORGETTING,
            claimed and claimed - zero,
            flaws,
            zero,
        )


def _list_packets(
    container: InputContainer, stream: Stream
) -> tuple[NDArray[np.void], float | None, bool]:
    """A table of _FIELDS, any length stated for the whole file, and whether it falls short."""
    # These state no length for a stream, so only the longest one shows that something is missing.
    is_stated = kind_of(container) in ("flv", "matroska") and stream.duration is None
    whole = container.duration / av.time_base if is_stated and container.duration else None
    ticks = {each.index: float(each.time_base or 0) for each in container.streams}
    latest, index = 0.0, stream.index

    def rows() -> Iterator[tuple[Any, ...]]:
        nonlocal latest
        for packet in packets(container, *(container.streams if whole else [stream])):
            stamp, duration = packet.pts, packet.duration or 0
            if whole:
                latest = max(latest, ((stamp or 0) + duration) * ticks[packet.stream_index])
            if packet.stream_index == index:
                head = int.from_bytes(memoryview(packet)[:3], "big")
                is_timed = stamp is not None and not packet.is_discard
                yield stamp if is_timed else np.nan, duration, packet.pos or 0, packet.size, head

    table = np.fromiter(rows(), _FIELDS)
    # A picture may be shown for longer than its packet says.
    slack = LEAP if pictures(container) else _LONGEST_CODEC_DELAY
    return table, whole, whole is not None and whole > latest + slack


def _zero(container: InputContainer, stream: Stream, start: float) -> float:
    """The time stamp at which a player shows 0:00, given that of the stream's start."""
    kind, others = kind_of(container), [*pictures(container), *container.streams.audio]
    starts = [_start(s) for s in others if s.index != stream.index and s.start_time is not None]
    if kind in ("mpeg", "mpegts"):  # No header or checksum vouches for their first stamps.
        starts = [other for other in starts if start - other < _LONGEST_WAIT]
    earliest = min([start, *starts])
    has_own_clock = kind in ("matroska", "mov") and earliest < _LONGEST_WAIT
    return 0.0 if has_own_clock else earliest


def _start(stream: Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _claimed_end(stream: Stream) -> float | None:
    kind = kind_of(cast(InputContainer, stream.container))
    ticks = stream.frames if kind == "avi" else stream.duration
    # An MP3 file has a length, and an encoder delay, only in an optional first frame.
    if not ticks or kind not in _WITH_LENGTH or (kind == "mp3" and not stream.start_time):
        return None
    return (0 if kind == "flac" else _start(stream)) + float(ticks * (stream.time_base or 0))
