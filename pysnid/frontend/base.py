"""The one pipeline that feeds a recording, block by block, through any number of front ends."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from typing import IO, ClassVar, Self, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Frames, Rows, Samples
from pysnid.timeline import Span, frame_mask

CHUNK = 30 * SAMPLE_RATE
"""Samples that most front ends analyse at a time. Every hop divides it."""

Features: TypeAlias = Mapping[str, Frames]
"""One recording's frames from each of several front ends, by the front end's name."""


class FrontEnd(ABC):
    """A frozen dataclass of settings that turns a short waveform into frames.

    `extract` makes it work on recordings of any length. Whatever needs the whole recording,
    such as a level to compare with, belongs to the method that uses the frames.
    """

    hop: ClassVar[int] = 160
    """Samples per frame."""
    context: ClassVar[int] = 2
    """How many frames of audio on each side a frame depends on."""
    chunk: ClassVar[int] = CHUNK
    """Samples analysed at a time. A long context is analysed twice, so it wants a long chunk."""

    @property
    def shift(self) -> float:
        """Seconds per frame."""
        return self.hop / SAMPLE_RATE

    @property
    def identity(self) -> str:
        """All that its frames depend on but audio and code. One with weights adds their digest."""
        return repr(self)

    @abstractmethod
    def analyse(self, samples: Samples) -> Frames:
        """One row for each of the frames that `windows` cuts at this hop. There may be none."""

    def seeded(self, seed: int) -> Self:
        """The front end to use on one chunk. Only one that draws random numbers changes."""
        return self


class PagedFeatures(Mapping[str, Frames]):
    """Features on disk. A day's tape has more of them than should be in memory at once."""

    @abstractmethod
    def paged(self, name: str) -> Rows: ...


def rows_of(features: Features, name: str) -> Rows:
    """For a caller that looks at a few minutes at a time."""
    return features.paged(name) if isinstance(features, PagedFeatures) else features[name]


def frames_in(
    features: Features, front_ends: Mapping[str, FrontEnd], spans: Iterable[Span]
) -> Features:
    """Each front end's frames within the spans."""
    kept, found = [*spans], {}
    for name, front_end in front_ends.items():
        rows = rows_of(features, name)
        found[name] = rows[np.flatnonzero(frame_mask(kept, len(rows), front_end.shift))]
    return found


def count_frames(num_samples: int, hop: int) -> int:
    return (num_samples + hop // 2) // hop


def windows(samples: Samples, length: int, hop: int) -> Frames:
    """A read-only view of frames centred in their hops, as with Kaldi's --snip-edges=false."""
    num_frames = count_frames(len(samples), hop)
    if num_frames == 0:
        return np.zeros((0, length), dtype=np.float32)
    padded = np.pad(samples, (length // 2 - hop // 2, length), mode="symmetric")
    return sliding_window_view(padded, length)[::hop][:num_frames]


def extract(
    blocks: Iterable[Samples], front_ends: Mapping[str, FrontEnd], seed: int = 0
) -> dict[str, Frames]:
    """Run every front end over one pass of the audio. The blocks' sizes do not matter."""
    # These grow in place, where joining pieces would hold a long tape's frames twice.
    sinks = {name: BytesIO() for name in front_ends}
    extraction = Extraction(front_ends, seed, sinks)
    return {
        name: np.frombuffer(sinks[name].getbuffer(), dtype=np.float32).reshape(-1, width)
        for name, width in extraction.finish(extraction.listen(blocks)).items()
    }


class Extraction:
    """The same into a stream for each front end, while something else may read the blocks too."""

    def __init__(
        self, front_ends: Mapping[str, FrontEnd], seed: int, sinks: Mapping[str, IO[bytes]]
    ) -> None:
        # Once glibc has freed a large block, it keeps smaller ones for reuse. Otherwise it hands
        # each chunk's arrays back to the system, and the page faults cost a quarter of the time.
        np.empty(30 * 2**20, dtype=np.uint8)
        self._feeds = {name: _Feed(each, seed, sinks[name]) for name, each in front_ends.items()}

    def listen(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """The same blocks, each chunk being analysed once the audio around it has passed."""
        for block in blocks:
            for feed in self._feeds.values():
                feed.add(block)
            yield block

    def finish(self, listened: Iterator[Samples]) -> dict[str, int]:
        """How wide the frames are, once whatever is left of `listen` has passed too."""
        deque(listened, maxlen=0)
        return {name: feed.finish() for name, feed in self._feeds.items()}


class _Feed:
    """Cuts the blocks into one front end's chunks, and writes its frames."""

    def __init__(self, front_end: FrontEnd, seed: int, sink: IO[bytes]) -> None:
        self._front_end, self._seeds = front_end, itertools.count(seed)
        self._reach = front_end.context * front_end.hop
        self._pending, self._held, self._lead = [np.zeros(0, dtype=np.float32)], 0, 0
        self._sink, self._width = sink, 0

    def add(self, block: Samples) -> None:
        self._pending.append(block)
        self._held += len(block)
        while self._held >= self._lead + self._front_end.chunk + self._reach:
            self._analyse()

    def finish(self) -> int:
        while self._held > self._lead or not self._width:
            self._analyse()
        return self._width

    def _analyse(self) -> None:
        """The chunk that starts at the lead."""
        front_end, end = self._front_end, self._lead + self._front_end.chunk
        samples = self._pending[0] if len(self._pending) == 1 else np.concatenate(self._pending)
        frames = front_end.seeded(next(self._seeds)).analyse(samples[: end + self._reach])
        own = frames[self._lead // front_end.hop : end // front_end.hop]
        self._sink.write(own.astype("<f4", copy=False).tobytes())
        self._pending = [samples[end - self._reach :]]
        self._held, self._lead, self._width = len(self._pending[0]), self._reach, frames.shape[1]
