"""What every decoder gives, whatever the format."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Block: TypeAlias = NDArray[np.float32]
"""Audio as it is stored: samples by channels, at its own rate, with full scale at 1."""

BLOCK = 2**18
"""Samples per channel that a decoder yields at a time."""

_WORTH_REMEMBERING = 2**20
"""Bytes. A smaller file is soon read again, and could be rewritten within one tick of its clock."""

_Found = TypeVar("_Found")


@dataclass
class Flaws:
    """What is known to be wrong with a file. Decoding may add to it."""

    holes: list[tuple[float, float]] = field(default_factory=list)
    """The start and end, in seconds, of each stretch that is lost."""
    is_estimated: bool = False
    """The file does not say how long its holes are."""
    is_cut_off: bool = False


class Decoder(ABC):
    rate: int
    channels: int
    bits: int
    """24 if 16 bits would lose some of what the file stores, and otherwise 16."""
    claimed: int | None
    """Samples per channel that the header gives."""
    slack: float
    """Seconds by which that may differ from the length in a sound file."""
    flaws: Flaws
    can_seek = True
    """Whether a late stretch is read without decoding all that comes before."""
    zero = 0.0
    """The container's time stamp, in seconds, of the first sample."""

    @property
    @abstractmethod
    def length(self) -> int:
        """Samples per channel that the file holds."""

    @abstractmethod
    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        """The samples from `first` to `stop`, or to the file's end. May raise ValueError."""


def remembered(file: IO[bytes], what: Hashable, find: Callable[[], _Found]) -> _Found:
    """What takes a pass over the file to find, so that each of its segments need not make one."""
    state = os.fstat(file.fileno())
    if state.st_size < _WORTH_REMEMBERING:
        return find()
    known = _known((file.name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
    if what not in known:
        known[what] = find()
    return cast(_Found, known[what])


@lru_cache(maxsize=8)
def _known(identity: Hashable) -> dict[Hashable, object]:
    return {}
