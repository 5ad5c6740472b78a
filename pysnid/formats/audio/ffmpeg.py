"""MP3, M4A, video and the rest, decoded by FFmpeg and laid on the player's clock."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import dropwhile, islice, zip_longest
from typing import IO, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from pysnid.formats.audio.clock import JITTER, read_clock
from pysnid.formats.audio.containers import (
    UNREADABLE,
    Packet,
    audio_streams,
    decode,
    first_frame,
    fix_mp4,
    kind_of,
    open_container,
    packets,
)
from pysnid.formats.audio.decoder import BLOCK, Block, Decoder, cached_per_file

_PRE_ROLL = 1.0
"""Seconds decoded before the wanted sample, for a lossy codec to regain its state."""
_DRIFT = 0.1
"""Seconds. A shorter jump, without a sign of damage, only keeps two clocks in step."""
_AAC_FRAME = 1024


def open_ffmpeg(file: IO[bytes], rate: int | None = None) -> Decoder | None:
    """Open a decoder for the default audio stream, or else for the first that decodes.

    Its samples are at `rate` if that is given, and otherwise at the stream's own.
    """
    with suppress(*UNREADABLE):
        file = fix_mp4(file)
        with open_container(file) as container:
            streams = audio_streams(container)
            is_lossless = {stream.index: stream.codec_context.codec.lossless for stream in streams}
            codecs = [stream.codec_context for stream in streams]
            shapes = {(codec.channels, codec.rate) for codec in codecs}
            # Cameras and editors give each channel of an MXF file a track of its own.
            is_split = kind_of(container) == "mxf" and [count for count, _ in shapes] == [1]
        tracks = []
        for index in is_lossless:
            if first := first_frame(file, index):
                decoder = StreamDecoder(file, index, first, is_lossless[index], rate)
                if not is_split:
                    return decoder
                tracks.append(decoder)
        if tracks:
            return TracksDecoder(tracks)
    return None


class StreamDecoder(Decoder):
    slack = 0.2  # The headers of lossy files may count their encoder's padding.

    def __init__(
        self, file: IO[bytes], index: int, first: av.AudioFrame, is_lossless: bool, rate: int | None
    ) -> None:
        self._file, self._index, self._layout = file, index, first.layout
        self.rate, self.channels = rate or first.sample_rate, first.layout.nb_channels
        self.bits = 24 if is_lossless and first.format.bits > 16 else 16
        clock = self._clock = cached_per_file(file, index, lambda: read_clock(file, index, first))
        self.claimed = None if clock.claimed is None else round(clock.claimed * self.rate)
        self.flaws = replace(clock.flaws, holes=list(clock.flaws.holes))
        self.can_seek, self.zero = clock.is_exact, clock.zero

    @cached_property
    def length(self) -> int:
        """Found by decoding the end, since a header may be wrong or, in MP3, a guess."""

        def end(seconds: float) -> int:
            return max((at + len(piece) for at, piece in self._pieces(seconds)), default=0)

        what = ("length", self._index, self.rate)
        return cached_per_file(self._file, what, lambda: end(np.inf) or end(0))

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        return _in_blocks(self._unbroken(first, stop))

    def add_copy(self, output: OutputContainer, first: int, stop: int) -> Iterator[Packet] | None:
        """Add a stream of the AAC packets that hold these samples, timed from the first of them.

        None, with nothing added, unless they are MP4's, follow each other exactly, and decode.
        """
        with open_container(self._file) as container:
            source = cast(av.AudioStream, container.streams[self._index])
            codec = source.codec_context
            is_plain = codec.name == "aac" and codec.profile == "LC" and self.channels <= 2
            if not (is_plain and kind_of(container) == "mov" and self._clock.is_exact):
                return None
            places = np.rint(self._clock.times * self.rate) - first
            count = min(stop, self.length) - first
            inside = np.flatnonzero((places > -_AAC_FRAME) & (places < count))
            if not len(inside) or places[inside[0]] > 0 or places[inside[-1]] + _AAC_FRAME < count:
                return None
            if (np.abs(np.diff(places[inside]) - _AAC_FRAME) > 1).any():
                return None
            # Each frame overlaps the one before, which an edit list then hides.
            start = max(0, int(inside[0]) - 1)
            numbered = self._packets(container, source, start)
            from_start = dropwhile(lambda pair: pair[0] < start, numbered)
            kept = [packet for _, packet in islice(from_start, inside[-1] + 1 - start)]
            if len(kept) <= inside[-1] - start:
                return None
            if any(decode(source, packet) is None for packet in kept):
                return None
            tick = Fraction(1, self.rate)
            stream = output.add_stream_from_template(source, time_base=tick)
        copies = [av.Packet(bytes(packet)) for packet in kept]  # Without the source's own edits.
        for number, packet in enumerate(copies, start - int(inside[0])):
            packet.stream, packet.time_base, packet.is_keyframe = stream, tick, True
            packet.pts = packet.dts = at = int(places[inside[0]]) + number * _AAC_FRAME
            packet.duration = min(_AAC_FRAME, count - at)
        return iter(copies)

    def _unbroken(self, first: int, stop: int | None) -> Iterator[Block]:
        """Yield continuous samples, filling gaps with silence and dropping overlaps."""
        done, stop = first, 2**62 if stop is None else stop
        for at, piece in self._pieces(first / self.rate):
            while done < min(at, stop):
                count = min(at - done, stop - done, BLOCK)
                yield np.zeros((count, self.channels), dtype=np.float32)
                done += count
            if done < stop and len(piece := piece[done - at : stop - at]):
                yield piece
                done += len(piece)
            if done >= stop:
                return

    def _pieces(self, seconds: float) -> Iterator[tuple[int, Block]]:
        """Yield each frame's position and samples, starting at this time or before it."""
        position, form, lost_at = None, None, None
        for time, frame in self._frames(seconds):
            if frame is None:
                if lost_at is None:
                    lost_at = (time or 0.0) if position is None else position / self.rate
                continue
            if position is None:
                position = round((time or 0) * self.rate)
            elif time is not None:
                jump = time - position / self.rate
                if lost_at is None and jump > _DRIFT:
                    lost_at = position / self.rate
                if abs(jump) > JITTER or (lost_at is not None and jump > 0):
                    position = round(time * self.rate)
            if lost_at is not None:
                self.flaws.holes.append((max(0.0, lost_at), position / self.rate))
                lost_at = None
            # Files joined end to end may change their rate or channels on the way.
            if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                to_float = av.AudioResampler("fltp", self._layout, self.rate)
            for converted in to_float.resample(frame):
                yield position, cast(Block, converted.to_ndarray().T)
                position += converted.samples
        if position is not None:
            for converted in to_float.resample(None):  # A change of rate holds some samples back.
                yield position, cast(Block, converted.to_ndarray().T)
                position += converted.samples
        if lost_at is not None:
            self.flaws.is_cut_off = True

    def _frames(self, seconds: float) -> Iterator[tuple[float | None, av.AudioFrame | None]]:
        """Each frame with its time, if it has one. None in place of a frame marks damage."""
        clock, start = self._clock, self._packet_before(seconds)
        with open_container(self._file) as container:
            stream = cast(av.AudioStream, container.streams[self._index])
            tick = float(stream.time_base or 1)
            if stream.codec_context.name == "flac":
                stream.codec_context.options = {"err_detect": "crccheck+explode"}
            for number, packet in self._packets(container, stream, start):
                if number < start or clock.is_junk[number]:
                    continue
                time = float(clock.times[number])
                is_timed = not math.isnan(time)
                # The codec carries the stamp to the frame, past its delay and any samples it skips.
                packet.pts, packet.dts = round(time / tick) if is_timed else None, None
                frames = decode(stream, packet)
                # A stream may well open with the rest of a packet.
                if number in clock.after_loss or (frames is None and number > start):
                    yield time if is_timed else None, None
                for frame in frames or ():
                    yield None if frame.pts is None else frame.pts * tick, frame
            for frame in decode(stream, None) or ():
                yield None, frame

    def _packet_before(self, seconds: float) -> int:
        if not self._clock.is_exact or seconds <= _PRE_ROLL:
            return 0
        times = self._clock.times
        target = min(seconds, np.fmax.reduce(times, initial=0)) - _PRE_ROLL
        return int(np.flatnonzero(times <= target).max(initial=0))

    def _packets(
        self, container: InputContainer, stream: Stream, start: int
    ) -> Iterator[tuple[int, Packet]]:
        """Packets with their numbers, from `start` or before.

        After a seek they are known by their place in the file, since their stamps may be guesses.
        """
        offsets, stamp = self._clock.offsets, self._clock.stamps[start] if start else np.nan
        if np.isnan(stamp) or not (np.diff(offsets) > 0).all():
            yield from zip(range(len(offsets)), packets(container, stream), strict=False)
            return
        has_landed = False
        with suppress(av.FFmpegError):
            container.seek(int(stamp), stream=stream)
            for packet in packets(container, stream):
                number = int(offsets.searchsorted(packet.pos or 0))
                if number > start and not has_landed:
                    break
                if number < len(offsets) and offsets[number] == packet.pos:
                    has_landed = has_landed or number == start
                    if has_landed:
                        yield number, packet
        if not has_landed:
            with open_container(self._file) as anew:
                yield from self._packets(anew, anew.streams[self._index], 0)


class TracksDecoder(Decoder):
    """Mono streams as the channels of one recording."""

    def __init__(self, tracks: list[StreamDecoder]) -> None:
        self._tracks, first = tracks, tracks[0]
        self.rate, self.channels, self.bits = first.rate, len(tracks), first.bits
        self.claimed, self.slack, self.flaws = first.claimed, first.slack, first.flaws

    @property
    def length(self) -> int:
        return max(track.length for track in self._tracks)

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        channels = [track.blocks(first, stop) for track in self._tracks]
        for blocks in zip_longest(*channels, fillvalue=np.zeros((0, 1), dtype=np.float32)):
            longest = max(map(len, blocks))
            padded = [np.pad(block, ((0, longest - len(block)), (0, 0))) for block in blocks]
            yield np.hstack(padded)


def _in_blocks(pieces: Iterable[Block]) -> Iterator[Block]:
    """Regroup the samples into blocks of BLOCK, and a shorter last one."""
    held: list[Block] = []
    count = 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        while count >= BLOCK:
            joined = np.concatenate(held)
            yield joined[:BLOCK]
            held, count = [joined[BLOCK:]], count - BLOCK
    if count:
        yield np.concatenate(held)
