"""The folders of this computer, for a person to choose from. A browser cannot tell us a path."""

import os
import string
from pathlib import Path
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.audio.media import is_named_as_recording
from pysnid.formats.kaldi.datadir import is_data_dir

MOST_LISTED = 2000
_DISKS = ("/Volumes", "/media", "/mnt", "/run/media")


def listing(typed: str) -> dict[str, Any]:
    """List the names in a folder, by default the person's home. No file is opened."""
    folder = place_at(typed or "~")
    if not folder.is_dir():
        raise UserError("is a file; choose its folder", folder)
    folders, files = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or not entry.name.isprintable():
                continue
            if entry.is_dir():
                folders.append(Path(entry.path))
            elif is_named_as_recording(Path(entry.name)):
                files.append(Path(entry.path))
    return {
        "path": str(folder),
        "parent": None if folder.parent == folder else str(folder.parent),
        "folders": _named(folders),
        "files": _named(files),
        "starts": [{"name": name, "path": str(path)} for name, path in _starts().items()],
    }


def place_at(typed: str) -> Path:
    """Read a path as people paste it, perhaps in quotes."""
    text = os.path.expanduser(typed.strip().strip('"'))  # noqa: PTH111
    if not os.path.isabs(text) or not os.path.exists(text):  # noqa: PTH110, PTH117
        raise UserError("there is no such file or folder; give its whole path", typed)
    return Path(os.path.normpath(text))


def chosen_recordings(typed: str) -> Path:
    path = place_at(typed)
    if is_data_dir(path):  # Its wav.scp may hold commands, which no click should run.
        raise UserError("is a Kaldi data directory; add it with `pysnid diarize`", path)
    return path


def _named(paths: list[Path]) -> list[dict[str, str]]:
    in_order = sorted(paths, key=lambda path: path.name.casefold())[:MOST_LISTED]
    return [{"name": path.name, "path": str(path)} for path in in_order]


def _starts() -> dict[str, Path]:
    starts = {"Home": Path.home()}
    drives = [f"{letter}:\\" for letter in string.ascii_uppercase if os.name == "nt"]
    for disk in map(Path, drives or _DISKS):
        if disk.is_dir():
            starts[str(disk)] = disk
    return starts
