"""A night's analysis in sections, so that cores share it and memory never holds all of it."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Frames
from pysnid.formats.audio.night import Night, Part
from pysnid.frontend.base import CHUNK, Features, FrontEnd
from pysnid.store.analysis import Analysis, audio_state
from pysnid.store.cache import Cache
from pysnid.timeline import Span, intersect

LONGEST_SECTION = 20
"""Chunks. Its two margins then add a tenth to the work."""
_CHUNK_SECONDS = CHUNK / SAMPLE_RATE


@dataclass(frozen=True)
class Section:
    """Its spans are on the night's clock."""

    span: Span
    heard: Span
    """With a chunk more on each side, even of another recording, since a song may run on there."""
    analysis: Analysis


def sections_of(night: Night, cache: Cache) -> list[Section]:
    return [section for part in night.parts for section in _sections(night, part, cache)]


@contextmanager
def joined(
    sections: Sequence[Section], front_ends: Mapping[str, FrontEnd], folder: Path
) -> Iterator[Features]:
    """The whole night's frames, which lie in nameless files in the folder."""
    with ExitStack() as files:
        maps = {}
        for name, front_end in front_ends.items():
            file = files.enter_context(tempfile.TemporaryFile(dir=folder))
            for section in sections:
                frames = _own_frames(section, front_end)
                file.write(frames.tobytes())
            file.flush()
            maps[name] = partial(_map, file, frames.shape[1])
        yield _Mapped(maps)


class _Mapped(Mapping[str, Frames]):
    """Each look-up maps its file anew, so pages leave memory with the array that read them."""

    def __init__(self, maps: Mapping[str, Callable[[], Frames]]) -> None:
        self._maps = maps

    def __getitem__(self, name: str) -> Frames:
        return self._maps[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._maps)

    def __len__(self) -> int:
        return len(self._maps)


def _map(file: IO[bytes], width: int) -> Frames:
    if not os.fstat(file.fileno()).st_size:  # Which cannot be mapped.
        return np.zeros((0, width), np.float32)
    return np.asarray(np.memmap(file, np.float32, "c")).reshape(-1, width)


def _sections(night: Night, part: Part, cache: Cache) -> Iterator[Section]:
    chunks = max(1, math.ceil(part.span.duration / _CHUNK_SECONDS))
    size = math.ceil(chunks / math.ceil(chunks / LONGEST_SECTION)) if part.can_seek else chunks

    for first in range(0, chunks, size):
        start, end = (part.span.start + at * _CHUNK_SECONDS for at in (first, first + size))
        own = Span(start, min(end, part.span.end))
        heard = Span(max(start - _CHUNK_SECONDS, 0), min(own.end + _CHUNK_SECONDS, night.duration))
        sources = (
            audio_state(each.audio) for each in night.parts if intersect([each.span], [heard])
        )
        blocks, seed = partial(night.blocks, heard), max(0, first - 1)
        state = " ".join([*sources, str(size)])
        yield Section(own, heard, Analysis(f"{part.name} {first}", blocks, state, cache, seed))


def _own_frames(section: Section, front_end: FrontEnd) -> Frames:
    """A recording may not last whole frames, and the rounding must not add up."""
    frames, shift = section.analysis.features({"": front_end})[""], front_end.shift
    lead = round((section.span.start - section.heard.start) / shift)
    count = round(section.span.end / shift) - round(section.span.start / shift)
    return np.resize(frames[lead:], (count, frames.shape[1]))
