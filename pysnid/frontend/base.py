"""The one pipeline that feeds a recording, block by block, through any number of front ends."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from io import BytesIO
from typing import IO, ClassVar, Self, TypeAlias

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Frames, Rows, Samples
from pysnid.frontend.spectra import HOP, spectra_of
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


class SpectralFrontEnd(FrontEnd):
    """One that starts from `spectra_of`. Those that are extracted together share the transform."""

    hop: ClassVar[int] = HOP

    def analyse(self, samples: Samples) -> Frames:
        return self.of_spectra(spectra_of(samples))

    @abstractmethod
    def of_spectra(self, spectra: Frames) -> Frames:
        """It must leave them as they are."""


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


def extract(
    blocks: Iterable[Samples], front_ends: Mapping[str, FrontEnd], seed: int = 0
) -> dict[str, Frames]:
    """Run every front end over one pass of the audio. The blocks' sizes do not matter."""
    # These grow in place, where joining pieces would hold a long tape's frames twice.
    sinks = {name: BytesIO() for name in front_ends}
    extraction = Extraction(front_ends, seed, sinks)
    widths = extraction.finish(extraction.listen(blocks))
    return {
        name: np.frombuffer(sink.getbuffer(), dtype=np.float32).reshape(-1, widths[name])
        for name, sink in sinks.items()
    }


class Extraction:
    """The same into a stream for each front end, while something else may read the blocks too."""

    def __init__(
        self, front_ends: Mapping[str, FrontEnd], seed: int, sinks: Mapping[str, IO[bytes]]
    ) -> None:
        # Once glibc has freed a large block, it keeps smaller ones for reuse. Otherwise it hands
        # each chunk's arrays back to the system, and the page faults cost a quarter of the time.
        np.empty(30 * 2**20, dtype=np.uint8)
        shared = [name for name, each in front_ends.items() if isinstance(each, SpectralFrontEnd)]
        groups = filter(None, [shared, *([name] for name in front_ends if name not in shared)])
        self._feeds = [_Feed({n: front_ends[n] for n in names}, seed, sinks) for names in groups]

    def listen(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """The same blocks, each chunk being analysed once the audio around it has passed."""
        for block in blocks:
            for feed in self._feeds:
                feed.add(block)
            yield block

    def finish(self, listened: Iterator[Samples]) -> dict[str, int]:
        """How wide the frames are, once whatever is left of `listen` has passed too."""
        deque(listened, maxlen=0)
        return {name: width for feed in self._feeds for name, width in feed.finish().items()}


class _Feed:
    """Cuts the blocks into chunks, for one front end or all the spectral ones."""

    def __init__(
        self, front_ends: Mapping[str, FrontEnd], seed: int, sinks: Mapping[str, IO[bytes]]
    ) -> None:
        self._front_ends, self._sinks, self._seeds = front_ends, sinks, itertools.count(seed)
        widest = max(front_ends.values(), key=lambda each: each.context)
        self._hop, self._chunk, self._reach = widest.hop, widest.chunk, widest.context * widest.hop
        self._pending, self._held, self._lead = [np.zeros(0, dtype=np.float32)], 0, 0
        self._widths: dict[str, int] = {}

    def add(self, block: Samples) -> None:
        self._pending.append(block)
        self._held += len(block)
        while self._held >= self._lead + self._chunk + self._reach:
            self._analyse()

    def finish(self) -> dict[str, int]:
        while self._held > self._lead or not self._widths:
            self._analyse()
        return self._widths

    def _analyse(self) -> None:
        """The chunk that starts at the lead."""
        end, seed = self._lead + self._chunk, next(self._seeds)
        held = self._pending[0] if len(self._pending) == 1 else np.concatenate(self._pending)
        samples, first, stop = held[: end + self._reach], self._lead // self._hop, end // self._hop
        spectra = cache(partial(spectra_of, samples))
        for name, front_end in self._front_ends.items():
            if isinstance(front_end, SpectralFrontEnd):
                start = max(first - front_end.context, 0)
                frames = front_end.of_spectra(spectra()[start : stop + front_end.context])
            else:
                start, frames = 0, front_end.seeded(seed).analyse(samples)
            own = frames[first - start : stop - start]
            self._sinks[name].write(own.astype("<f4", copy=False).tobytes())
            self._widths[name] = frames.shape[1]
        self._pending = [held[end - self._reach :]]
        self._held, self._lead = len(self._pending[0]), self._reach
