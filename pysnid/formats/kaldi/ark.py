"""Kaldi's binary matrices. This is the only module that may use kaldiio.

kaldiio's own readers run a shell for some paths, unpickle some records and overlook truncation.
So we open the file, check the record's key, type and size, and hand over only its bytes.
"""

import io
import os
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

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


def read_matrix(scp_value: str, key: str | None, folder: Path = Path()) -> Frames:
    """The matrix at `ark:offset`, with any inclusive `[r0:r1]` or `[r0:r1,c0:c1]` applied.

    The record must bear `key`, unless that is None or there is a range: Kaldi's sub-segments
    point into their parent's record. A relative path may be from `folder`. A vector comes back
    as one column, and a matrix without rows has no columns either.
    """
    if not (parts := _SCP_VALUE.fullmatch(scp_value)) or "\0" in scp_value:
        raise UserError(f"expected 'file.ark:offset' for {key}, not {scp_value[:200]!r}")
    path, offset = locate(parts[1], folder), int(parts[2])
    try:
        with path.open("rb") as file:
            if key is not None and parts[3] is None:
                _check_key(file, key, offset)
            matrix = _decode(_read_record(file, offset))
        rows = _slice(parts[3], len(matrix), _ROW_OVERSHOOT)
        matrix = matrix[rows, _slice(parts[4], matrix.shape[1], 0)]
        if not np.isfinite(matrix).all():
            raise ValueError("holds values that are not numbers")
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}", path) from None
    except ValueError as error:
        raise UserError(f"the record for {key} at byte {offset} {error}", path) from None
    return np.require(matrix, requirements=["C", "W"])


class Scp(Mapping[str, Frames]):
    """A user's table of matrices, each read when it is asked for. An error names its line."""

    def __init__(self, path: Path) -> None:
        self.path, self._entries = path, read_entries(path)

    def __getitem__(self, key: str) -> Frames:
        if key not in self._entries:
            raise UserError(f"has no line for {key}; compute it, or leave that out", self.path)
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
        """Changes when the matrix does, going by its ark's size and time."""
        value = self._entries[key].value if key in self._entries else ""
        if parts := _SCP_VALUE.fullmatch(value):
            with suppress(OSError, ValueError):
                ark = locate(parts[1], self.path.parent).stat()
                return value, ark.st_size, ark.st_mtime_ns
        return value


def _check_key(file: IO[bytes], key: str, offset: int) -> None:
    expected = f"{key} ".encode()
    file.seek(max(0, offset - len(expected)))
    if offset < len(expected) or file.read(len(expected)) != expected:
        raise ValueError("is not there; the scp is older than the ark, or the ark was cut short")


def _read_record(file: IO[bytes], offset: int) -> bytes:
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
    file.seek(offset)
    return file.read(size)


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
