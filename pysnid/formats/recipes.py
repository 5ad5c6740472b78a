"""The shell recipes that come with the package."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import replacing

PATTERNS = ("egs/*/*", "egs/*/conf/*", "local/*", "steps/*", "utils/*")
"""The recipes' own files. What a run writes beside them lies deeper."""
INTERPRETER = "utils/interpreter"
"""Where utils/environment.sh looks for the Python to use."""


def copy_recipes(folder: Path) -> None:
    """Write the files that are missing, or nothing if any that is there differs from ours."""
    missing = {}
    for name, content in _recipe_files():
        path = folder / name
        if not os.path.lexists(path):
            missing[path] = content
        elif not path.is_file() or path.read_bytes() != content:
            raise UserError(
                "is in the way of a recipe file, and differs from it; move it away, or choose "
                "another folder",
                path,
            )
    for path, content in missing.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
            if content.startswith(b"#!"):
                mode = draft.stat().st_mode
                draft.chmod(mode | (mode & 0o444) >> 2)


def _recipe_files() -> Iterator[tuple[str, bytes]]:
    # First, so that a copy that is cut short is never taken for a checkout.
    yield INTERPRETER, os.fsencode(sys.executable) + b"\n"
    package = Path(__file__).resolve().parents[1]
    source = package / "recipes" if (package / "recipes").is_dir() else package.parent
    for pattern in PATTERNS:
        for path in sorted(source.glob(pattern)):
            if path.is_file() and not path.name.startswith("."):
                yield path.relative_to(source).as_posix(), path.read_bytes()
