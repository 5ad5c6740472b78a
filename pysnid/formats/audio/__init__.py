"""Read a segment of a recording, in any format, as blocks of mono samples at the analysis rate."""

import hashlib
import logging
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.errors import UserError
from pysnid.formats.audio.channels import ChannelComparison
from pysnid.formats.audio.decoder import BLOCK, Block, Decoder
from pysnid.formats.audio.locations import ArkEntry, Command
from pysnid.formats.audio.sndfile import open_decoder, wav_bytes

__all__ = ["MAX_OVERSHOOT", "ArkEntry", "Audio", "Block", "Command", "Header", "write_wav"]

MAX_OVERSHOOT = 0.5
"""Seconds by which a segment may run past the end of its recording, as in Kaldi."""
RATES = range(4_000, 768_001)
MAX_CHANNELS = 64

_LOUDEST = 2.0**16
"""Float files may pass full scale, and some are on the scale of 16-bit integers."""
_ONE_PLACE = 0.5
"""Seconds. Holes that lie closer together are named as one."""
_MOST_NAMED = 3

logger = logging.getLogger(__name__)


class Header(NamedTuple):
    """How a whole recording is stored."""

    rate: int
    channels: int
    seconds: float
    warning: str | None
    """Given if the file holds more or less than it says, or shows damage without being decoded."""
    bits: int
    """24 if 16 bits would lose some of what the file stores, and otherwise 16."""
    can_seek: bool
    """Whether a late segment is read without decoding all that comes before."""


@dataclass(frozen=True)
class Audio:
    """One segment of one recording. Nothing is opened until it is needed."""

    location: Path | ArkEntry | Command
    channel: int | None = None
    """Counted from 0, as in Kaldi. None mixes all the channels."""
    start: float = 0.0
    end: float | None = None

    def blocks(self, offer_channel: bool = True) -> Iterator[Samples]:
        """Decode the segment in blocks, as mono at SAMPLE_RATE without any DC offset.

        With `offer_channel`, mixing channels that hold different sound gives a warning, which
        suggests --channel. Turn it off where the user has no such choice.
        """
        with self._open() as decoder:
            blocks = self._decode(decoder, self.channel)
            comparison = ChannelComparison(decoder.rate, decoder.channels, self.start)
            if offer_channel and self.channel is None and decoder.channels > 1:
                blocks = comparison.listen(blocks)
            yield from _for_analysis(blocks, decoder.rate)
            if warning := comparison.warning():
                logger.warning("%s: %s", self.location, warning)

    def read(self) -> Samples:
        """Decode the whole segment into memory, shape (n_samples,). See `blocks`."""
        return np.concatenate([np.zeros(0, dtype=np.float32), *self.blocks(offer_channel=False)])

    def source_blocks(self) -> Iterator[Block]:
        """Decode blocks of shape (n_samples, n_channels), at the rate that `header` gives."""
        with self._open() as decoder:
            yield from self._decode(decoder, None)

    def header(self) -> Header:
        """Describe the whole recording, whatever the segment's start and end."""
        with self._open() as decoder:
            length, rate = decoder.length, decoder.rate
            flaws = filter(
                None, [_describe_holes(decoder, 0, length), self._wrong_end(decoder, length)]
            )
            warning = "; ".join(flaws) or None
            can_seek = decoder.can_seek and not isinstance(self.location, Command)
            return Header(rate, decoder.channels, length / rate, warning, decoder.bits, can_seek)

    def duration(self) -> float:
        """Return the segment's length in seconds, without running a command if its end is given."""
        if self.end is not None and isinstance(self.location, Command):
            return self.end - self.start
        whole = self.header().seconds
        return max(0.0, (whole if self.end is None else min(whole, self.end)) - self.start)

    def fingerprint(self) -> str:
        """Compute a digest that changes with the audio, going by the sizes and times of files."""
        files = [self.location] if isinstance(self.location, Path) else self.location.files()
        try:
            stats = [file.stat() for file in files]
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None
        states = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in stats]
        identity = (str(self.location), states, self.channel, float(self.start), self.end)
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]

    @contextmanager
    def _open(self) -> Iterator[Decoder]:
        with ExitStack() as resources:
            try:
                file = resources.enter_context(self._file())
                yield self._checked(open_decoder(file, resources))
            except OSError as error:
                raise self._error(f"cannot be read: {error.strerror}") from None
            except ValueError as error:
                raise self._error(f"cannot be decoded: {error}") from None

    def _file(self) -> AbstractContextManager[IO[bytes]]:
        if isinstance(self.location, Command):
            return self.location.output()
        path = self.location if isinstance(self.location, Path) else self.location.path
        if not stat.S_ISREG(path.stat().st_mode):
            raise self._error("is not a regular file")  # Opening a named pipe could wait for ever.
        return self.location.output() if isinstance(self.location, ArkEntry) else path.open("rb")

    def _checked(self, decoder: Decoder | None) -> Decoder:
        if decoder is None:
            raise self._error("holds no audio that can be decoded; is it empty or damaged?")
        if decoder.rate not in RATES or decoder.channels > MAX_CHANNELS:
            raise self._error(
                f"claims {decoder.channels} channels at {decoder.rate} Hz; the limits are "
                f"{MAX_CHANNELS} channels and {RATES[0]} to {RATES[-1]} Hz"
            )
        if self.channel is not None and not 0 <= self.channel < decoder.channels:
            raise self._error(
                f"has no channel {self.channel}: it has {decoder.channels}, counted from 0"
            )
        return decoder

    def _decode(self, decoder: Decoder, channel: int | None) -> Iterator[Block]:
        position = first = max(0, round(self.start * decoder.rate))
        stop = None if self.end is None else round(self.end * decoder.rate)
        is_damaged = False
        for block in decoder.blocks(first, stop):
            if len(block) == 0:
                continue
            position += len(block)
            if channel is not None:
                block = block[:, channel : channel + 1]
            if not -_LOUDEST <= block.min() <= block.max() <= _LOUDEST:
                block, is_damaged = np.where(np.abs(block) <= _LOUDEST, block, 0), True
            yield block
        if is_damaged:
            logger.warning("%s: samples that are not numbers were read as silence", self.location)
        if warning := _describe_holes(decoder, first, position):
            logger.warning("%s: %s", self.location, warning)
        if stop is None or position < stop:
            self._check_end(decoder, position if position > first else min(first, decoder.length))

    def _check_end(self, decoder: Decoder, length: int) -> None:
        """Say so if the audio ended anywhere but where the header or the segment expected."""
        seconds, wanted = length / decoder.rate, self.start if self.end is None else self.end
        if wanted > seconds + MAX_OVERSHOOT:
            raise self._error(f"ends at {seconds:.2f} s, but is needed up to {wanted:.2f} s")
        if warning := self._wrong_end(decoder, length):
            logger.warning("%s: %s", self.location, warning)

    def _wrong_end(self, decoder: Decoder, length: int) -> str | None:
        seconds = length / decoder.rate
        # A command that streams its output has to make up a size.
        if decoder.claimed is not None and not isinstance(self.location, Command):
            claimed = decoder.claimed / decoder.rate
            if abs(seconds - claimed) > decoder.slack:
                return f"holds {seconds:.2f} s of audio, though its header says {claimed:.2f} s"
        if decoder.flaws.is_cut_off:
            return f"is cut off or damaged at its end, {seconds:.2f} s"
        return None

    def _error(self, message: str) -> UserError:
        return UserError(message, str(self.location))


def array_blocks(samples: Floats, rate: int) -> Iterator[Samples]:
    """Prepare an array for analysis, exactly as `Audio.blocks` prepares a file.

    Parameters
    ----------
    samples : array of shape (n_samples,) or (n_samples, n_channels)
        Floats have full scale at 1, and integers at the limit of their type.
    rate : int
        The sample rate in Hz.

    Returns
    -------
    Iterator[Samples]
        Blocks of mono samples at SAMPLE_RATE.
    """
    table = samples[:, None] if samples.ndim == 1 else samples
    if table.ndim != 2 or not 1 <= table.shape[1] <= MAX_CHANNELS or rate not in RATES:
        raise UserError(f"expected samples by channels and a rate, not {samples.shape} at {rate}")
    if not np.isfinite(table).all():
        raise UserError("the audio holds samples that are not numbers")
    scale = 1.0 if table.dtype.kind == "f" else 2.0 ** (1 - 8 * table.dtype.itemsize)
    pieces = (table[start : start + BLOCK] for start in range(0, len(table), BLOCK))
    return _for_analysis(((piece * scale).astype(np.float32) for piece in pieces), rate)


def write_wav(path: Path, samples: Floats, rate: int = SAMPLE_RATE) -> None:
    """Write 16-bit WAV, mono or samples by channels, to a draft."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes(samples, rate))


def _describe_holes(decoder: Decoder, first: int, stop: int) -> str | None:
    """Describe the audio that is lost between these two samples, for a warning."""
    places: list[tuple[float, float]] = []
    for start, end in sorted(decoder.flaws.holes):
        if end * decoder.rate < first or start * decoder.rate > stop:
            continue
        if places and start < places[-1][1] + _ONE_PLACE:
            places[-1] = (places[-1][0], max(end, places[-1][1]))
        else:
            places.append((start, end))
    if not places:
        return None
    named = ", ".join(f"from {start:.2f} s to {end:.2f} s" for start, end in places[:_MOST_NAMED])
    if len(places) > _MOST_NAMED:
        named += f" and {len(places) - _MOST_NAMED} more times"
    warning = f"damaged or missing audio {named} is read as silence"
    if decoder.flaws.is_estimated:
        warning += "; the file does not say how much is lost, so later times are estimates"
    return warning


def _for_analysis(blocks: Iterator[Block], rate: int) -> Iterator[Samples]:
    """Mix the channels to mono, remove any DC offset, and resample to SAMPLE_RATE."""
    mono = map(_downmix, _without_stub(blocks))
    return _resample(_remove_dc(mono), rate)


def _without_stub(blocks: Iterator[Block]) -> Iterator[Block]:
    """Merge a short last block into the one before. It is too short to show offset or polarity."""
    if (held := next(blocks, None)) is None:
        return
    for block in blocks:
        if len(block) < BLOCK // 4:
            held = np.concatenate([held, block])
        else:
            yield held
            held = block
    yield held


def _downmix(block: Block) -> Samples:
    """Average the channels, after inverting any that would cancel the strongest."""
    if block.shape[1] == 1:
        return np.ascontiguousarray(block[:, 0])
    channels = np.array(block.T, dtype=np.float64, order="C")
    channels -= channels.mean(axis=1, keepdims=True)
    covariance = channels @ channels.T
    spread = np.sqrt(covariance.diagonal())
    strongest = spread.argmax()
    is_inverted = covariance[strongest] < -0.5 * spread[strongest] * spread
    # The first channel keeps its sign, so the mix cannot flip between one block and the next.
    weights = np.where(is_inverted == is_inverted[0], 1, -1) / len(channels)
    mono: Samples = block @ weights.astype(np.float32)
    return mono


def _remove_dc(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Take out a DC offset. Audio without one passes unchanged, so Kaldi's features match."""
    has_offset = False
    for block in blocks:
        # The mean counts as an offset when it is ten times what noise would give by chance.
        has_offset = has_offset or float(block.sum()) ** 2 > 10**2 * float(block @ block)
        yield block - np.float32(block.mean(dtype=np.float64)) if has_offset else block


def _resample(blocks: Iterable[Samples], rate: int) -> Iterator[Samples]:
    if rate == SAMPLE_RATE:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1, dtype="float32")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, dtype=np.float32), last=True)
