"""Read text files, and write files so that they appear whole or not at all."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pysnid.errors import UserError

MAX_TEXT_BYTES = 2**30
DIGEST_LENGTH = 16


def read_text(path: Path) -> str:
    """Read a UTF-8 file's text, with LF line ends and no byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError("is larger than the 1 GiB that a text file may be", path)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(
            "is not UTF-8 text; open it, and save it as UTF-8 or as CSV UTF-8", path, line
        ) from None
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}", path) from None


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with LF on every system. This is not atomic, so `path` should be a draft."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:DIGEST_LENGTH]


def digest_of(*values: object) -> str:
    """Compute a digest of values from their repr, which must describe them fully."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:DIGEST_LENGTH]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the path of a draft, which replaces `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
