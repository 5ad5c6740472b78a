"""Kaldi's binary matrices. This is the only module that may use kaldiio.

kaldiio's own readers run a shell for some paths, unpickle some records and overlook truncation.
So we open the file, check the record's key, type and size, and hand over only its bytes.
"""

import io
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.errors import UserError
from pysnid.formats.kaldi.tables import locate, read_entries

MAX_VALUES = 2**30
"""In one matrix: a hundred columns at 100 frames a second for thirty hours."""

_SCP_VALUE = re.compile(r"(.+):([0-9]{1,18})(?:\[([^],]*)(?:,([^],]*))?\])?")
_RANGE = re.compile(r"([0-9]{1,10}):([0-9]{1,10})")
_CUT_SHORT = "is cut short; compute the features again"
_ROW_OVERSHOOT = 3
"""Kaldi lets a range of rows run this far past the end, since segment times are rounded."""
_LONGEST_KEY = 4096
"""Bytes."""
_FLOATS, _HEADER = b"\0BFM ", struct.Struct("<5sbibi")
_PAGE = 8192
"""The most rows that are read for the sake of scattered ones."""

# For each type of record: where its header has the shape, and its bytes per value and per column.
_LAYOUTS = {
    b"FM": ("<xixi", 4, 0),
    b"DM": ("<xixi", 8, 0),
    b"FV": ("<xi", 4, 0),
    b"DV": ("<xi", 8, 0),
    b"CM": ("<8xii", 1, 8),
    b"CM2": ("<8xii", 2, 0),
    b"CM3": ("<8xii", 1, 0),
}


def write_matrix(stream: IO[bytes], key: str, matrix: Floats) -> int:
    """Append a matrix or a vector as 32-bit floats. Returns the offset for `ark:offset`."""
    from kaldiio.matio import write_array

    stream.write(f"{key} ".encode())
    offset = stream.tell()
    if matrix.ndim == 2 and matrix.size == 0:
        matrix = np.zeros((0, 0))  # The only empty matrix that Kaldi has.
    write_array(stream, np.asarray(matrix, dtype=np.float32))
    return offset


def begin_matrix(stream: IO[bytes], key: str) -> None:
    """Start a new ark of one matrix. Write its rows as 32-bit floats, then call `end_matrix`."""
    write_matrix(stream, key, np.zeros((0, 0)))


def end_matrix(stream: IO[bytes], key: str, width: int) -> None:
    """Fill in the shape of the matrix that `begin_matrix` started."""
    start = len(f"{key} ".encode())
    if rows := (stream.tell() - start - _HEADER.size) // (4 * width):
        stream.seek(start)
        stream.write(_HEADER.pack(_FLOATS, 4, rows, 4, width))


class ArkRows:
    """A matrix from `begin_matrix` or `write_matrix`. Only the rows that are asked for are read."""

    def __init__(self, scp_value: str, key: str) -> None:
        name, _, offset = scp_value.rpartition(":")
        self._path, self._start = locate(name, Path()), int(offset) + _HEADER.size
        with _opened(self._path, key, int(offset)) as file:
            _check_key(file, key, int(offset))
            _record_size(file, int(offset))
            file.seek(int(offset))
            kind, _, self._length, _, self._width = _HEADER.unpack(file.read(_HEADER.size))
            if kind != _FLOATS:
                raise ValueError("is not as pysnid wrote it; compute the features again")
        self._record = key, int(offset)

    def __len__(self) -> int:
        return int(self._length)

    def __getitem__(self, key: Any) -> Frames:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        with _opened(self._path, *self._record) as file:
            if isinstance(rows, slice):
                first, stop, step = rows.indices(len(self))
                return self._read(file, first, max(first, stop))[::step, columns]
            flat, parts = np.ravel(rows), [self._read(file, 0, 0)[:, columns]]
            page_changes = 1 + np.flatnonzero(np.diff(flat // _PAGE))
            for page_rows in np.split(flat, page_changes):
                if len(page_rows):
                    page = self._read(file, page_rows.min(), page_rows.max() + 1)
                    parts.append(page[:, columns][page_rows - page_rows.min()])
        return np.concatenate(parts).reshape(np.shape(rows) + parts[0].shape[1:])

    def _read(self, file: io.BufferedReader, first: int, stop: int) -> Frames:
        frames = np.empty((stop - first, self._width), dtype="<f4")
        file.seek(self._start + 4 * self._width * int(first))
        if frames.size and file.readinto(frames.data) < frames.nbytes:
            raise ValueError(_CUT_SHORT)
        return _finite(frames)


def read_matrix(scp_value: str, key: str | None, folder: Path = Path()) -> Frames:
    """The matrix at `ark:offset`, with any inclusive `[r0:r1]` or `[r0:r1,c0:c1]` applied.

    The record must bear `key`, or the key from which Kaldi made it by adding a prefix or a suffix.
    That is not checked if `key` is None or there is a range: Kaldi's sub-segments point into their
    parent's record. A relative path may be from `folder`. A vector comes back as one column, and
    a matrix without rows has no columns either.
    """
    if not (parts := _SCP_VALUE.fullmatch(scp_value)) or "\0" in scp_value:
        raise UserError(f"expected 'file.ark:offset' for {key}, not {scp_value[:200]!r}")
    path, offset = locate(parts[1], folder), int(parts[2])
    with _opened(path, key, offset) as file:
        if key is not None and parts[3] is None:
            _check_key(file, key, offset)
        size = _record_size(file, offset)
        file.seek(offset)
        matrix = _decode(file.read(size))
        rows = _slice(parts[3], len(matrix), _ROW_OVERSHOOT)
        matrix = _finite(matrix[rows, _slice(parts[4], matrix.shape[1], 0)])
    return np.require(matrix, requirements=["C", "W"])


class Scp(Mapping[str, Frames]):
    """A user's table of matrices, each read when it is asked for. An error names its line."""

    def __init__(self, path: Path) -> None:
        self.path, self._entries = path, read_entries(path)

    def __getitem__(self, key: str) -> Frames:
        if key not in self._entries:
            raise UserError(
                f"has no line for {key}; compute it, or leave that utterance out of the data",
                self.path,
            )
        value, line = self._entries[key]
        try:
            return read_matrix(value, key, self.path.parent)
        except UserError as error:
            raise UserError(str(error), self.path, line) from None

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def error(self, key: str, problem: str) -> UserError:
        return UserError(f"{key} {problem}", self.path, self._entries[key].line)

    def state(self, key: str) -> object:
        """Return a value that changes when the matrix does, going by its ark's size and time."""
        value = self._entries[key].value if key in self._entries else ""
        if parts := _SCP_VALUE.fullmatch(value):
            with suppress(OSError, ValueError):
                ark = locate(parts[1], self.path.parent).stat()
                return value, ark.st_size, ark.st_mtime_ns
        return value


@contextmanager
def _opened(path: Path, key: str | None, offset: int) -> Iterator[io.BufferedReader]:
    """Open an ark, and report a ValueError in the block as a fault of this record."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}", path) from None
    except ValueError as error:
        raise UserError(f"the record for {key} at byte {offset} {error}", path) from None


def _finite(matrix: Frames) -> Frames:
    if not np.isfinite(matrix).all():
        raise ValueError("holds values that are not numbers")
    return matrix


def _check_key(file: IO[bytes], key: str, offset: int) -> None:
    expected = f"{key} ".encode()
    file.seek(max(0, offset - len(expected)))
    if offset >= len(expected) and file.read(len(expected)) == expected:
        return
    state = os.fstat(file.fileno())
    keys, all_keys = _list_keys(file.name, state.st_size, state.st_mtime_ns)
    # If the ark has this very key somewhere else, then it was written again after the scp.
    if offset not in keys or key in all_keys or not _is_renamed(keys[offset], key):
        raise ValueError("is not there; the scp is older than the ark, or the ark was cut short")


def _is_renamed(stored: str, key: str) -> bool:
    """Whether `key` is `stored` with a prefix or a suffix.

    Kaldi's copy_data_dir.sh adds those in the scp and leaves the ark as it is.
    """
    # More digits make another number, not a suffix: utt10 is no copy of utt1.
    ending = r"(?![0-9])" if stored[-1].isdigit() else ""
    return re.search(re.escape(stored) + ending, key) is not None


@lru_cache(maxsize=64)
def _list_keys(path: str, size: int, modified: int) -> tuple[dict[int, str], frozenset[str]]:
    """An ark's keys by their records' offsets, and as a set, up to any record that is not whole.

    Nothing marks where a key begins, so the ark is walked from its start. Its size and time are
    arguments so that a rewritten ark is walked again.
    """
    keys = {}
    with Path(path).open("rb") as file, suppress(ValueError):
        start = 0
        while start < size:
            file.seek(start)
            stored, space, _ = file.read(_LONGEST_KEY).partition(b" ")
            if not (stored and space):
                break
            offset = start + len(stored) + len(space)
            keys[offset] = stored.decode(errors="replace")
            start = offset + _record_size(file, offset)
    return keys, frozenset(keys.values())


def _record_size(file: IO[bytes], offset: int) -> int:
    present = file.seek(0, os.SEEK_END) - offset
    if present < 10:  # The size of an empty vector.
        raise ValueError(_CUT_SHORT)
    file.seek(offset)
    head = file.read(32)
    kind = head[2:].partition(b" ")[0]
    if not head.startswith(b"\0B") or kind not in _LAYOUTS:
        raise ValueError("is not a binary matrix; Kaldi's copy-feats converts a text ark")
    header, value_bytes, column_bytes = _LAYOUTS[kind]
    size = len(kind) + 3 + struct.calcsize(header)
    if size <= present:
        rows, columns, *_ = *struct.unpack_from(header, head, len(kind) + 3), 1
        if min(rows, columns) < 0 or max(rows, 1) * max(columns, 1) > MAX_VALUES:
            raise ValueError(f"claims {rows} by {columns} values; the limit is {MAX_VALUES:,}")
        size += columns * (rows * value_bytes + column_bytes)
    if size > present:
        raise ValueError(_CUT_SHORT)
    return size


def _decode(record: bytes) -> Frames:
    from kaldiio.matio import read_matrix_or_vector

    try:
        with np.errstate(all="ignore"):
            values = np.asarray(read_matrix_or_vector(io.BytesIO(record)), dtype=np.float32)
    except AssertionError:
        raise ValueError("has a damaged header") from None
    return values[:, None] if values.ndim == 1 else values


def _slice(text: str | None, length: int, overshoot: int) -> slice:
    if text in (None, ":"):
        return slice(None)
    ends = _RANGE.fullmatch(text or "")
    if (
        not ends
        or not int(ends[1]) <= min(int(ends[2]), length - 1)
        or int(ends[2]) >= length + overshoot
    ):
        raise ValueError(f"has no range {text} among its {length}")
    return slice(int(ends[1]), int(ends[2]) + 1)
