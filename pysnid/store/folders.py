"""Whose an output folder is, which of its files we wrote, and the lock on it."""

import errno
import json
import logging
import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias

from pysnid.errors import UserError
from pysnid.formats.files import DIGEST_LENGTH, digest, read_text, replacing, write_text

BOOKKEEPING = ".pysnid"
"""The hidden folder inside each output folder. Losing it loses nothing of a person's."""
LOCK = f"{BOOKKEEPING}/lock"
RECORDINGS = f"{BOOKKEEPING}/recordings"
"""Version 0.1's list of a folder's recordings, as a data directory."""

DIARIZE, TRACKS, ENROLL, EXPORT = (
    "pysnid diarize",
    "pysnid tracks",
    "pysnid enroll",
    "pysnid export",
)
RECIPE_RESULTS, RECIPE_LINKS = "the step write_results", "the step link_singers"

DECISIONS = "decisions.json"
DRAFT = "pysnid-draft"
"""Where results wait until they are whole. It may hold audio, so it is not hidden."""
CACHE = "cache"
SYNTHETIC = "synthetic"
"""The file that marks a folder of generated audio, and the folders prepared from it."""

Ledger: TypeAlias = dict[str, list[str]]
"""The digests that each of our files may have, by its path in the folder."""

_LEDGER, _OWNER = f"{BOOKKEEPING}/written.json", f"{BOOKKEEPING}/owner"
_PAGE = ("report.html", "report/*.css", "report/*.js")
_MEDIA = ("report/*/audio.flac", "report/*/audio.mp3", "report/*/turns.js", "report/*/*.jpg")
_ROSTER = ("roster/index.json", "roster/array_*.npy", "roster/singers.edited.csv")
_DERIVED = {
    ENROLL: ("model.json", "gmms/*.ark"),
    DIARIZE: (*_PAGE, *_MEDIA, *_ROSTER),
    RECIPE_RESULTS: (*_PAGE, *_MEDIA, *_ROSTER, "timelines/*.png"),
    RECIPE_LINKS: (*_ROSTER, "answers.scp", "answers/*.json", "turns.tsv"),
    TRACKS: (*_PAGE, "playlist.m3u8"),
}
"""What nobody edits, and so is known for ours even in a copy that lacks the hidden folder."""
_DEEPEST_PART = 3
_UNSUPPORTED = frozenset({errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL})

logger = logging.getLogger(__name__)


class Spellings:
    """Names of files in a folder. On most disks of macOS and Windows, `Amy` opens `amy`."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self._folder = folder
        self._names: dict[str, list[str]] = {}
        for name in names:
            self._names.setdefault(_without_case(name), []).append(name)

    def of(self, name: str) -> list[str]:
        """Those of the names that stand for the same file as this one."""
        alike = self._names.get(_without_case(name), [])
        return [other for other in alike if other == name or self._is_one_file(name, other)]

    def _is_one_file(self, name: str, other: str) -> bool:
        first, second = self._folder / name, self._folder / other
        return first.exists() and second.exists() and first.samefile(second)


def owner_of(folder: Path) -> str | None:
    """The command whose output the folder holds, if that can be told."""
    if (folder / "model.json").is_file():
        return ENROLL
    if (folder / DECISIONS).is_file():
        with (folder / DECISIONS).open("rb") as file:
            if command := re.search(rb'"command": *"([ -!#-~]+)"', file.read(256)):
                return command[1].decode()
    if (folder / _OWNER).is_file() and _holds_output(folder):
        return read_text(folder / _OWNER).strip()

    def has(*names: str) -> bool:
        return any((folder / name).exists() for name in names)

    if has("turns.tsv") and has("rttm", "uem"):
        return RECIPE_RESULTS if has("timelines") else DIARIZE
    if has("roster/index.json", "singers.csv") and has("answers.scp"):
        return RECIPE_LINKS
    if has("report/playlist.js") or (has("tracks.csv") and has("playlist.m3u8")):
        return TRACKS
    return None


def is_output(folder: Path) -> bool:
    """Whether a folder met among recordings is one that we wrote."""
    marks = (BOOKKEEPING, "report/player.js")
    return folder.name == DRAFT or any((folder / mark).exists() for mark in marks)


def check_owner(folder: Path, command: str) -> None:
    """Refuse a folder that holds another command's output, or is a part of one that does."""
    if folder.exists() and not folder.is_dir():
        raise UserError("is a file; give a folder", folder)
    owner = owner_of(folder)
    if owner is None and command in (DIARIZE, TRACKS, ENROLL, EXPORT) and _holds_output(folder):
        owner = "another command"
    if owner not in (None, command):
        raise UserError(f"holds the output of {owner}; choose another folder", folder)
    real = folder.resolve()
    for parent in real.parents[:_DEEPEST_PART]:
        part = f"{real.relative_to(parent).as_posix()}/"
        if any(name.startswith(part) for name in _read_ledger(parent)):
            raise UserError(f"is a part of the output in {parent}; choose another folder", folder)


def check_inputs(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse to read what writing this folder would replace or remove."""
    real = folder.resolve()
    ours = Spellings(folder, written_files(folder))
    for path in inputs:
        if (inside := path.resolve()).is_relative_to(real):
            name = inside.relative_to(real).as_posix()
            if ours.of(name) or ours.of(f"{name}/wav.scp".removeprefix("./")):
                message = (
                    f"is an input, and writing {folder} would replace it; choose another folder"
                )
                raise UserError(message, path)


@contextmanager
def claimed(folder: Path, command: str) -> Iterator[None]:
    """Hold a folder for one command. If that fails before it writes anything, no folder stays."""
    check_owner(folder, command)
    made = [each for each in (folder / BOOKKEEPING, folder) if not each.exists()]
    try:
        with locked(folder):
            check_owner(folder, command)  # Whoever we waited for may have taken it.
            yield
    except BaseException:
        with suppress(OSError):  # Raised by the first folder that is not empty.
            if made:
                (folder / LOCK).unlink(missing_ok=True)
            for each in made:
                each.rmdir()
        raise


def written_files(folder: Path) -> Ledger:
    """What we published in a folder."""
    if (folder / _LEDGER).exists():
        return _read_ledger(folder)
    files = (
        path
        for pattern in _DERIVED.get(owner_of(folder) or "", ())
        for path in folder.glob(pattern)
    )
    return {path.relative_to(folder).as_posix(): [digest(path)] for path in files}


def note_written(folder: Path, command: str, ledger: Mapping[str, list[str]]) -> None:
    for name, text in ((_OWNER, command), (_LEDGER, json.dumps(ledger, sort_keys=True))):
        with replacing(folder / name) as draft:
            write_text(draft, text + "\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock ends with its process, and may be nested."""
    import filelock  # Slow to import, and most jobs take no lock.

    (folder / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
    # On a disk without flock, filelock would fall back on a marker file. A job that is killed on
    # another node never removes its marker, and every later run would wait for ever.
    lock = filelock.FileLock((folder / LOCK).resolve(), is_singleton=True, fallback_to_soft=False)
    is_held = _acquire(folder, lambda wait: lock.acquire(blocking=wait), filelock.Timeout)
    try:
        yield
    finally:
        if is_held:
            lock.release()


def lock_for_children(folder: Path) -> None:
    """A lock that lasts until this process, and all that it becomes or starts, have ended."""
    import fcntl

    (folder / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / BOOKKEEPING / "recipe.lock", os.O_CREAT | os.O_RDWR, 0o666)
    _acquire(
        folder,
        lambda wait: fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)),
        BlockingIOError,
    )
    os.set_inheritable(descriptor, True)


def moved_along(path: Path, old_folder: str | Path, folder: Path) -> Path:
    """Where an input is if it has moved together with its output folder."""
    try:
        way = os.path.relpath(path, old_folder)
    except ValueError:  # It was on another Windows drive, so the two did not move together.
        return path
    return Path(os.path.normpath(folder.absolute() / way))


def remove(path: Path) -> None:
    """A file or folder of our own, if it is there."""
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _without_case(name: str) -> str:
    """macOS also ignores whether an accent is a character of its own."""
    return unicodedata.normalize("NFC", name).casefold()


def _holds_output(folder: Path) -> bool:
    return any((folder / name).exists() for name in _read_ledger(folder))


def _read_ledger(folder: Path) -> Ledger:
    path = folder / _LEDGER
    if not path.is_file():
        return {}
    try:
        stored = json.loads(read_text(path))
        return {name: [each[:DIGEST_LENGTH] for each in own] for name, own in stored.items()}
    except (ValueError, TypeError, AttributeError):
        raise UserError("is damaged; delete it, and run again", path) from None


def _acquire(folder: Path, take: Callable[[bool], object], busy: type[Exception]) -> bool:
    """Whether the lock is held. Some network file systems have none to give."""
    try:
        take(False)
    except busy:
        logger.warning(
            "%s: another run is using this folder, so pysnid is waiting for it to finish", folder
        )
        take(True)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        _say_unlocked(folder)
        return False
    return True


@cache
def _say_unlocked(folder: Path) -> None:
    logger.warning(
        "%s: its file system cannot lock files, so take care to start no other run in this "
        "folder while this one lasts",
        folder,
    )
