"""The one pipeline that feeds a recording, block by block, through any number of front ends."""

import itertools
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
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

Transform: TypeAlias = Callable[[Samples], Frames]


class FrontEnd(ABC):
    """Turns a short waveform into frames. Each kind is a frozen dataclass of its settings.

    `extract` makes it work on recordings of any length. Whatever needs the whole recording, such as
    a level to compare with, belongs to the method that uses the frames.

    Attributes
    ----------
    hop
        Samples per frame, at 16 kHz.
    context
        How many frames of audio on each side a frame depends on.
    chunk
        How many samples are analysed at a time. The context is analysed twice, so a front end with
        a long context should have a long chunk.
    """

    hop: ClassVar[int] = 160
    context: ClassVar[int] = 2
    chunk: ClassVar[int] = CHUNK

    @property
    def shift(self) -> float:
        """Seconds per frame."""
        return self.hop / SAMPLE_RATE

    @property
    def identity(self) -> str:
        """Its part of a cache key: the settings, and the digest of any weights."""
        return repr(self)

    @abstractmethod
    def analyse(self, samples: Samples) -> Frames:
        """Compute the features of a waveform.

        Parameters
        ----------
        samples
            Mono audio at 16 kHz, shape (n_samples,). It may be empty.

        Returns
        -------
        Frames
            One row for each frame that `spectra.windows` cuts at this hop, shape (n_frames, size).
        """

    def seeded(self, seed: int) -> Self:
        """The front end to use on one chunk. Only one that draws random numbers changes."""
        return self


class SpectralFrontEnd(FrontEnd):
    """A front end that starts from spectra. Those with equal transforms compute them only once."""

    hop: ClassVar[int] = HOP

    @property
    def transform(self) -> Transform:
        """It gives a row for each hop. By default, that is a magnitude spectrum."""
        return spectra_of

    def analyse(self, samples: Samples) -> Frames:
        return self.of_spectra(self.transform(samples))

    @abstractmethod
    def of_spectra(self, spectra: Frames) -> Frames:
        """Compute the features from the rows of `transform`, which must not be modified."""


class PagedFeatures(Mapping[str, Frames]):
    """Features on disk. A day's tape has more of them than should be in memory at once."""

    @abstractmethod
    def paged(self, name: str) -> Rows: ...


def rows_of(features: Features, name: str) -> Rows:
    """Give one front end's frames, for a caller that reads only a few minutes at a time."""
    return features.paged(name) if isinstance(features, PagedFeatures) else features[name]


def frames_in(
    features: Features, front_ends: Mapping[str, FrontEnd], spans: Iterable[Span]
) -> Features:
    """Each front end's frames within the spans."""
    kept, selected = [*spans], {}
    for name, front_end in front_ends.items():
        rows = rows_of(features, name)
        selected[name] = rows[np.flatnonzero(frame_mask(kept, len(rows), front_end.shift))]
    return selected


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
    """Like `extract`, but it writes to a stream for each front end, and passes the audio on."""

    def __init__(
        self, front_ends: Mapping[str, FrontEnd], seed: int, sinks: Mapping[str, IO[bytes]]
    ) -> None:
        # Once glibc has freed a large block, it keeps smaller ones for reuse. Otherwise it hands
        # each chunk's arrays back to the system, and the page faults cost a quarter of the time.
        np.empty(30 * 2**20, dtype=np.uint8)
        groups: dict[Transform | str, dict[str, FrontEnd]] = defaultdict(dict)
        for name, front_end in front_ends.items():
            shared = front_end.transform if isinstance(front_end, SpectralFrontEnd) else name
            groups[shared][name] = front_end
        self._feeds = [_Feed(group, seed, sinks) for group in groups.values()]

    def listen(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Yield the same blocks, and analyse each chunk once the audio around it has passed."""
        for block in blocks:
            for feed in self._feeds:
                feed.add(block)
            yield block

    def finish(self, listened: Iterator[Samples]) -> dict[str, int]:
        """Consume what is left of `listen`, and give each front end's number of columns."""
        deque(listened, maxlen=0)
        widths: dict[str, int] = {}
        for feed in self._feeds:
            widths |= feed.finish()
        return widths


class _Feed:
    """Cuts the blocks into chunks, for one front end or for all that share a transform."""

    def __init__(
        self, front_ends: Mapping[str, FrontEnd], seed: int, sinks: Mapping[str, IO[bytes]]
    ) -> None:
        self._front_ends, self._sinks, self._seeds = front_ends, sinks, itertools.count(seed)
        widest = max(front_ends.values(), key=lambda front_end: front_end.context)
        self._hop, self._chunk, self._reach = widest.hop, widest.chunk, widest.context * widest.hop
        self._pending = [np.zeros(0, dtype=np.float32)]
        self._held = 0  # How many samples are pending.
        self._lead = 0  # How many of those are only left context for the next chunk.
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
        """Analyse the next chunk, with its context on both sides."""
        end, seed = self._lead + self._chunk, next(self._seeds)
        held = self._pending[0] if len(self._pending) == 1 else np.concatenate(self._pending)
        samples, first, stop = held[: end + self._reach], self._lead // self._hop, end // self._hop
        spectra = None
        for name, front_end in self._front_ends.items():
            if isinstance(front_end, SpectralFrontEnd):
                if spectra is None:
                    spectra = front_end.transform(samples)
                start = max(first - front_end.context, 0)
                frames = front_end.of_spectra(spectra[start : stop + front_end.context])
            else:
                start, frames = 0, front_end.seeded(seed).analyse(samples)
            chunk_frames = frames[first - start : stop - start]
            self._sinks[name].write(np.ascontiguousarray(chunk_frames, "<f4").data)
            self._widths[name] = frames.shape[1]
        self._pending = [held[end - self._reach :]]
        self._held, self._lead = len(self._pending[0]), self._reach
