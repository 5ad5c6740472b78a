"""When each packet of a stream is played, from one pass over the file that decodes nothing.

Corrupt or wandering time stamps are repaired. MP3 and raw AAC have no time stamps, so their lost
frames are counted from the missing bytes. All times are in seconds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, TypeAlias, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream
from numpy.typing import NDArray

from pysnid.formats.audio.containers import kind_of, open_container, packets, pictures
from pysnid.formats.audio.decoder import Flaws, read_at
from pysnid.formats.audio.sndfile import check_pages

_EXACT = frozenset({"aac", "aiff", "caf", "flac", "mov", "mp3", "mxf", "w64", "wav"})
"""The containers whose time stamps name a sample."""
_STAMPED = _EXACT | {"asf", "avi", "flv", "matroska", "mpeg", "mpegts", "nut", "ogg", "wtv"}
"""The containers that have time stamps. In any other, only counting samples tells the time."""
_WITH_LENGTH = _EXACT - {"aac"} | {"ape", "avi", "tak", "tta", "wv"}
_UNFORGETTING = ("adpcm_ct", "adpcm_yamaha", "g722", "g726")
"""The codecs whose state depends on all the audio that came before."""
_LONGEST_WAIT = 600.0
"""Seconds. A file with neither sound nor picture for longer was cut from a running stream."""
_LONGEST_CODEC_DELAY = 0.2
_FIELDS = np.dtype(
    [("stamp", "f8"), ("duration", "f8"), ("offset", "i8"), ("size", "i8"), ("head", "i8")]
)


Seconds: TypeAlias = NDArray[np.float64]

JITTER = 0.04
"""The seconds by which the stamps may stray from the count of samples before they overrule it."""
LEAP = 1.0
"""A longer jump in the stamps is a gap, a new clock or a corrupt stamp."""
_LONGEST_DETOUR = 33.0
"""The most audio that one corrupt stamp can move: a Matroska cluster."""


_AAC_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000)
_MP3_RATES = (44100, 48000, 32000)
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_TAGS = (b"ID3", b"TAG", b"APETAG", b"LYRICS")
_FRAME_COUNT = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17]|VBRI.{10})(.{4})", re.S)
_NEARBY = 100
"""The number of frames on each side of a hole from which its bit rate is estimated."""


@dataclass(frozen=True)
class Clock:
    """The timing of one audio stream. Every array has shape (n_packets,)."""

    times: Seconds
    """Each packet's time on the player's clock, or NaN if the packet has no time."""
    stamps: NDArray[np.float64]
    """The time stamps as FFmpeg gives them, for seeking."""
    offsets: NDArray[np.int64]
    is_junk: NDArray[np.bool_]
    after_loss: frozenset[int]
    """The packets that follow damage."""
    is_exact: bool
    """Whether decoding can start at any packet and still find every sample's position."""
    claimed: float | None
    """When the header says that the stream ends."""
    flaws: Flaws
    zero: float
    """The time stamp, in seconds, at which a player shows 0:00."""


def read_clock(file: IO[bytes], index: int, first: av.AudioFrame) -> Clock:
    """Time the packets of the stream with this index, given its first decoded frame."""
    with open_container(file) as container:
        stream, kind = cast(av.AudioStream, container.streams[index]), kind_of(container)
        tick, codec = float(stream.time_base or 0), stream.codec_context
        table, whole, is_cut_off = _list_packets(container, stream)
        times, durations, offsets = table["stamp"] * tick, table["duration"] * tick, table["offset"]
        start, claimed, flaws = _start(stream), _claimed_end(stream), Flaws(is_cut_off=is_cut_off)
        is_junk = np.zeros(len(table), bool)
        after_loss: list[int] = []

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

        timed = np.flatnonzero(~np.isnan(times))
        if len(timed):
            kept, lengths = times[timed], durations[timed]
            has_frame_size = kind == "mov" and codec.name == "aac" and codec.frame_size > 0
            if has_frame_size:
                # The stated duration of the packet before a gap includes the whole gap.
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
            zero += delay  # This is the codec's delay, which the file does not declare.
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
    """Return a table of _FIELDS, the file's stated length if any, and whether it is cut off."""
    # These state no length for a stream, so only the longest one shows that something is missing.
    is_stated = kind_of(container) in ("flv", "matroska") and stream.duration is None
    whole = container.duration / av.time_base if is_stated and container.duration else None
    ticks = {other.index: float(other.time_base or 0) for other in container.streams}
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
    """Find the time stamp at which a player shows 0:00, given that of the stream's start."""
    kind, others = kind_of(container), [*pictures(container), *container.streams.audio]
    starts = []
    for other_stream in others:
        if other_stream.index != stream.index and other_stream.start_time is not None:
            starts.append(_start(other_stream))
    if kind in ("mpeg", "mpegts"):  # No header or checksum vouches for their first stamps.
        starts = [other for other in starts if start - other < _LONGEST_WAIT]
    earliest = min([start, *starts])
    starts_at_zero = kind in ("matroska", "mov") and earliest < _LONGEST_WAIT
    return 0.0 if starts_at_zero else earliest


def _start(stream: Stream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _claimed_end(stream: Stream) -> float | None:
    kind = kind_of(cast(InputContainer, stream.container))
    ticks = stream.frames if kind == "avi" else stream.duration
    # An MP3 file has a length, and an encoder delay, only in an optional first frame.
    if not ticks or kind not in _WITH_LENGTH or (kind == "mp3" and not stream.start_time):
        return None
    return (0 if kind == "flac" else _start(stream)) + float(ticks * (stream.time_base or 0))


def without_corrupt_stamps(times: Seconds, durations: Seconds, end: float | None) -> Seconds:
    """Remove the jumps in the stamps that are not real gaps. `end` is the header's end time."""
    jumps = np.r_[0, np.diff(times) - durations[:-1]]
    jumps[np.abs(jumps) <= LEAP] = 0
    played = times - times[0] - np.cumsum(jumps)
    leaps, start = np.flatnonzero(jumps), times[0]
    while len(leaps):
        leap = leaps[0]
        # Stamps that soon come back were wrong, but for any audio that the damage took.
        net = np.cumsum(jumps[leaps[played[leaps] <= played[leap] + _LONGEST_DETOUR]])
        is_back = (net > -LEAP) & (net < abs(net[0]) / 10 + LEAP)
        if is_back[1:].any():
            last = 1 + is_back[1:].argmax()
            jumps[leaps[:last]], jumps[leaps[last]] = 0, net[last]
            leaps = leaps[last + 1 :]
            continue
        leaps = leaps[1:]
        # At either end of the stream, no stamps lie beyond the leap to contradict it.
        is_doubtful = not end and abs(jumps[leap]) > _LONGEST_DETOUR
        if (is_doubtful and played[leap] < LEAP) or (end and start > end):
            start, jumps[leap] = start + jumps[leap], 0
        elif (
            jumps[leap] < 0  # A new clock, as in files joined end to end.
            or (is_doubtful and played[-1] - played[leap] < LEAP)
            or (end and start + played[leap] + jumps[: leap + 1].sum() > end + LEAP)
        ):
            jumps[leap] = 0
    corrected: Seconds = start + played + np.cumsum(jumps)
    return corrected


def without_jitter(times: Seconds, durations: Seconds) -> Seconds:
    """Steady a phone's wandering stamps, so that seeking agrees with counting samples."""
    counted = np.cumsum(durations) - durations
    leads = (times - counted).tolist()
    held = leads[0]
    for index, lead in enumerate(leads):
        # A step must be wider than JITTER, or the decoder would not follow it.
        if abs(lead - held) > 1.25 * JITTER:
            held = lead
        leads[index] = held
    steady: Seconds = counted + leads
    return steady


def with_pages_placed(
    times: Seconds, durations: Seconds, pages: NDArray[np.int64], firsts: list[int], end: float
) -> Seconds:
    """Move the Ogg pages that follow a loss, and start at these packets, to their own time.

    A page is stamped at its end. FFmpeg counts on from the page before, so it is right again only
    at the next page.
    """
    placed = np.r_[times, end]
    for first in reversed(firsts):
        stop = np.searchsorted(pages, pages[first], "right")
        placed[first:stop] += max(0, placed[stop] - placed[stop - 1] - durations[stop - 1])
    return np.asarray(placed[:-1])


def ticks_waited(file: IO[bytes], index: int, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the empty chunks that precede each packet of a stream.

    AVI marks a wait for compressed sound with such chunks, which FFmpeg does not count.
    """
    empty, counts = b"%02dwb\0\0\0\0" % index, np.zeros(len(offsets), np.int64)
    for number, offset in enumerate(offsets.tolist()):
        position = offset - 2 * len(empty)  # Before the packet's own header.
        while position > 0 and read_at(file, position, len(empty)) == empty:
            counts[number] += 1
            position -= len(empty)
    waited = np.cumsum(counts)
    waited[:1] = waited[:2].max(initial=0)  # FFmpeg writes the first packet ahead of its wait.
    return waited


class Counted(NamedTuple):
    times: NDArray[np.float64]
    """Each packet's start. NaN for one that is not a frame."""
    durations: NDArray[np.float64]
    after_loss: list[int]
    flaws: Flaws
    is_complete: bool
    """Whether the file has at least the number of frames that its first frame states.

    It has more if several files were joined.
    """


def count_frames(
    file: IO[bytes], heads: NDArray[np.int64], offsets: NDArray[np.int64], sizes: NDArray[np.int64]
) -> Counted | None:
    """Time the packets of MP3 or raw AAC, estimating lost frames from the bytes between them.

    `heads` holds each packet's first three bytes. Return None if they are not such frames.
    """
    distinct, which = np.unique(heads, return_inverse=True)
    durations, stated = np.array([_frame(int(head)) for head in distinct])[which].T
    # Noise may look like a header, but hardly like its neighbour's.
    is_like_next = np.diff(np.where(stated > 0, heads & 0xFFFF0C, heads)) == 0
    is_frame = (durations > 0) & (np.r_[is_like_next, False] | np.r_[False, is_like_next])
    frames = np.flatnonzero(is_frame)
    if len(frames) < 2:
        return None
    offsets, sizes, seconds = offsets[frames], sizes[frames], durations[frames]
    is_cut_off = bool(sizes[-1] < stated[frames[-1]])

    start, total = _summary(file)
    ends = np.r_[offsets[0] if start is None else start, (offsets + sizes)[:-1]]
    holes = np.flatnonzero(offsets > ends)
    # Files that were joined end to end have tags between them.
    holes = holes[[not read_at(file, ends[hole], 6).startswith(_TAGS) for hole in holes]]
    nearby = [sizes[max(0, hole - _NEARBY) : hole + _NEARBY].mean() for hole in holes]
    lost = (offsets - ends)[holes] / nearby
    is_counted = total is not None and total >= len(frames) and not is_cut_off
    if total is not None and is_counted and len(holes):
        lost *= (total - len(frames)) / lost.sum()

    steps = np.r_[0, seconds[:-1]]
    steps[holes] += np.diff(np.rint(np.cumsum(lost)), prepend=0) * seconds[holes]
    times = np.full(len(heads), np.nan)
    times[frames] = np.cumsum(steps)
    flaws = Flaws(is_estimated=len(holes) > 0 and not is_counted, is_cut_off=is_cut_off)
    is_complete = total is not None and total <= len(frames)
    return Counted(times, durations, frames[holes].tolist(), flaws, is_complete)


def _frame(head: int) -> tuple[float, int]:
    """Read a frame header: its duration in seconds, or 0, and for MP3 its size in bytes."""
    if head >> 8 & 0xFFF6 == 0xFFF0 and (rate := head >> 2 & 15) < len(_AAC_RATES):
        return 1024 / _AAC_RATES[rate], 0
    version, rate = head >> 11 & 3, head >> 2 & 3
    if head >> 8 & 0xFFE6 != 0xFFE2 or version == 1 or rate == 3:
        return 0, 0
    samples, kilobits = (1152, _MPEG1_KILOBITS) if version == 3 else (576, _MPEG2_KILOBITS)
    rate = _MP3_RATES[rate] >> (2, 0, 1, 0)[version]
    return samples / rate, 125 * samples * kilobits[head >> 4 & 15] // rate + (head >> 1 & 1)


def _summary(file: IO[bytes]) -> tuple[int | None, int | None]:
    """Read where the audio starts and how many frames it had, if an MP3's first frame says so."""
    start = 0
    while (tag := read_at(file, start, 10)).startswith(b"ID3"):
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    head = read_at(file, start, 60)
    _, size = _frame(int.from_bytes(head[:3], "big"))
    if size and (count := _FRAME_COUNT.search(head)):
        return start + size, int.from_bytes(count[1], "big")
    return None, None
