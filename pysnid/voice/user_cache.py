"""Where a speaker network's whitening and quantised copy are kept, for all of a user's projects."""

import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def cached_path(name: str) -> Path:
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(folder, "pysnid", name)


def keep(path: Path, write: Callable[[Path], object]) -> None:
    """Put a file into the user's cache, whole or not at all."""
    with suppress(OSError):  # The cache only saves time.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}{path.suffix}")
        write(draft)
        draft.replace(path)
