"""What every decoder shares: its interface, and ways to read and patch a file's bytes."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Block: TypeAlias = NDArray[np.float32]
"""Audio as it is stored: samples by channels, at its own rate, with full scale at 1."""

BLOCK = 2**18
"""Samples per channel that a decoder yields at a time."""

_WORTH_CACHING = 2**20
"""Bytes. A smaller file is soon read again, and could be rewritten within one tick of its clock."""

_Result = TypeVar("_Result")


@dataclass
class Flaws:
    """What is known to be wrong with a file. Decoding may add to it."""

    holes: list[tuple[float, float]] = field(default_factory=list)
    """The start and end, in seconds, of each segment that is lost."""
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
    """Seconds by which `claimed` may differ from the length of an undamaged file."""
    flaws: Flaws
    can_seek = True
    """Whether a late segment is read without decoding all that comes before."""
    zero = 0.0
    """The container's time stamp, in seconds, of the first sample."""

    @property
    @abstractmethod
    def length(self) -> int:
        """Samples per channel that the file holds."""

    @abstractmethod
    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        """Decode the samples from `first` to `stop`, or to the file's end. May raise ValueError."""


def cached_per_file(file: IO[bytes], key: Hashable, compute: Callable[[], _Result]) -> _Result:
    """Cache a result that takes a pass over the file, so that its segments need only one pass."""
    state = os.fstat(file.fileno())
    if state.st_size < _WORTH_CACHING:
        return compute()
    identity = (file.name, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    cache = _file_cache(identity)
    if key not in cache:
        cache[key] = compute()
    return cast(_Result, cache[key])


@lru_cache(maxsize=8)
def _file_cache(identity: Hashable) -> dict[Hashable, object]:
    return {}


def spliced(file: IO[bytes], pieces: Sequence[bytes | range], name: str = "") -> IO[bytes]:
    """Present the pieces end to end as one file, without a copy and with a position of its own.

    A range is that part of the file. Where it passes the file's end it reads as zeros.
    """
    return cast(IO[bytes], _Spliced(file, pieces, name or file.name))


def size_of(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: IO[bytes], offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


class _Spliced(io.RawIOBase):
    def __init__(self, file: IO[bytes], pieces: Sequence[bytes | range], name: str) -> None:
        self._file, self._pieces, self.name = file, pieces, name
        self._position, self._size = 0, sum(map(len, pieces))

    def fileno(self) -> int:
        return self._file.fileno()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._position, self._size)[whence]
        if not 0 <= target < 2**63:
            return -1  # A damaged file points anywhere, and the libraries would print an exception.
        self._position = target
        return target

    def readinto(self, buffer: Any) -> int:
        skip, filled, capacity = self._position, 0, len(buffer)
        for piece in self._pieces:
            if part := piece[skip : skip + capacity - filled]:
                if isinstance(part, range):
                    part = read_at(self._file, part.start, len(part)).ljust(len(part), b"\0")
                buffer[filled : filled + len(part)] = part
                filled += len(part)
            skip = max(0, skip - len(piece))
        self._position += filled
        return filled
