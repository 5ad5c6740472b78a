"""The code's part in a cache key, so that a changed constant never gives the old answer."""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IDLE = frozenset({"__pycache__", "app", "cli", "lab", "recipes"})
"""No cached result depends on these."""

METHODS = frozenset({"items", "identification", "diarization", "voice", "paper", "sound", "report"})
AFTER_ANALYSIS = METHODS | {"corpora", "metrics", "pipelines", "stages", "store"}


@cache
def code_digest(without: frozenset[str] = frozenset()) -> str:
    """Of the package's source, weights and pages, less the rooms that cannot matter."""
    rooms = (room for room in sorted(_PACKAGE.iterdir()) if room.name not in _IDLE | without)
    return hashlib.sha256(b"".join(map(_room_digest, rooms))).hexdigest()


@cache
def _room_digest(room: Path) -> bytes:
    return hashlib.sha256(b"".join(file.read_bytes() for file in _files(room))).digest()


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.name not in _IDLE:
        for inner in sorted(path.iterdir()):
            if not inner.name.startswith("."):
                yield from _files(inner)
