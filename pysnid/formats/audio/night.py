"""The recordings of one night, laid end to end on one clock."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import soxr

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.audio import Audio, Block
from pysnid.timeline import Span


@dataclass(frozen=True)
class Part:
    """One recording, and where in the night it lies."""

    name: str
    audio: Audio
    span: Span
    rate: int
    channels: int
    bits: int
    seconds: float
    """The length of its audio. The span rounds this up to a tenth of a second."""
    can_seek: bool


@dataclass(frozen=True)
class Night:
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, names: Mapping[Audio, str]) -> Self:
        """Lay these recordings end to end, each under its name."""
        parts, start = [], 0.0
        seen: Counter[str] = Counter()
        for audio, name in names.items():
            seen[name] += 1
            header = audio.header()
            # Whole tenths, so that a cut is a round number on its own recording's clock too.
            span = Span(start, round(start + math.ceil(10 * header.seconds) / 10, 1))
            distinct = name if seen[name] == 1 else f"{name} ({seen[name]})"
            stored = header.rate, header.channels, header.bits, header.seconds, header.can_seek
            parts.append(Part(distinct, audio, span, *stored))
            start = span.end
        return cls(tuple(parts))

    @property
    def duration(self) -> float:
        return self.parts[-1].span.end

    @property
    def joins(self) -> list[float]:
        """When each recording but the first begins."""
        return [part.span.start for part in self.parts[1:]]

    def part_at(self, time: float) -> Part:
        return next(part for part in reversed(self.parts) if part.span.start <= time)

    def bits(self, span: Span) -> int:
        """Return the bit depth that holds every recording that the span touches."""
        return max((part.bits for part, _, _ in self.segments(span)), default=16)

    def blocks(self, span: Span | None = None) -> Iterator[Samples]:
        """Decode the span, or the whole night, as mono blocks at SAMPLE_RATE."""
        for _, audio, seconds in self.segments(span or Span(0, self.duration)):
            # Rounding and resampling must not shift the recordings that follow.
            left = round(seconds * SAMPLE_RATE)
            for block in audio.blocks(offer_channel=False):
                yield block[:left]
                left = max(0, left - len(block))
            yield np.zeros(left, dtype=np.float32)

    def source_blocks(self, span: Span) -> Iterator[Block]:
        """Decode blocks of shape (n_samples, n_channels), in the format of the first recording."""
        first = self.part_at(span.start)
        for part, audio, _ in self.segments(span):
            blocks = audio.source_blocks()
            if part.channels != first.channels:
                mixes = (block.mean(axis=1, keepdims=True) for block in blocks)
                blocks = (mix.repeat(first.channels, 1) for mix in mixes)
            if part.rate == first.rate:
                yield from blocks
                continue
            resampler = soxr.ResampleStream(part.rate, first.rate, first.channels)
            for block in blocks:
                yield resampler.resample_chunk(np.ascontiguousarray(block))
            yield resampler.resample_chunk(np.zeros((0, first.channels), np.float32), last=True)

    def segments(self, span: Span) -> Iterator[tuple[Part, Audio, float]]:
        """Yield each part that the span touches, with their common segment and its seconds."""
        for part in self.parts:
            start, end = max(span.start, part.span.start), min(span.end, part.span.end)
            if start < end:
                offset = part.span.start
                yield part, replace(part.audio, start=start - offset, end=end - offset), end - start
