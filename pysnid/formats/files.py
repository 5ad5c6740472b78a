"""The one way to read text, and the one way to write: whole or not at all, never over an edit."""

import hashlib
import json
import logging
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pysnid.errors import UserError

MAX_TEXT_BYTES = 2**30
BOOKKEEPING = ".pysnid"
"""The folder, inside each output folder, that holds its lock and the list of what we wrote."""

logger = logging.getLogger(__name__)


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with LF line ends and no byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError("is larger than the 1 GiB that a text file may be", path)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError("is not UTF-8 text; save it as UTF-8", path, line) from None
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}", path) from None


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with LF on every system, to a draft from `replacing` or `publishing`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of one file if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The lock ends with its process, and may be nested."""
    import filelock  # Slow to import, and most jobs take no lock.

    (folder / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock((folder / BOOKKEEPING / "lock").resolve(), is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        logger.warning("%s: waiting for another run to finish with it", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def written_files(folder: Path) -> dict[str, list[str]]:
    """The digests of what we published in a folder, by relative path."""
    ledger = folder / BOOKKEEPING / "written.json"
    if not ledger.exists():
        return {}
    try:
        return {name: list(digests) for name, digests in json.loads(read_text(ledger)).items()}
    except (ValueError, TypeError, AttributeError):
        raise UserError("is damaged; choose another output folder", ledger) from None


def is_unedited(folder: Path, name: str) -> bool:
    """Whether a file in an output folder is still as we wrote it."""
    return _is_ours(folder / name, written_files(folder).get(name, []))


def disown(folder: Path, names: Collection[str]) -> None:
    """From now on treat these files, which we wrote in a locked folder, as the user's."""
    if names:
        _record(folder, {n: ds for n, ds in written_files(folder).items() if n not in names})


@contextmanager
def publishing(
    folder: Path, editable: Callable[[str], bool] = lambda name: False
) -> Iterator[Path]:
    """An empty draft folder, whose files become the results in `folder` if the block ends well.

    Earlier results are replaced or removed only while they are as we wrote them. Any other file
    in the way stops everything, unless its relative path is `editable`: then it stays, and our
    version goes beside it as NAME.new.EXT.
    """
    with locked(folder):
        draft = folder / BOOKKEEPING / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            _publish(draft, folder, editable)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _publish(draft: Path, folder: Path, editable: Callable[[str], bool]) -> None:
    earlier = written_files(folder)
    moves: dict[str, Path] = {}
    current: dict[str, list[str]] = {}
    contents = {path: digest(path) for path in sorted(draft.rglob("*")) if path.is_file()}
    for source, content in contents.items():
        name = wanted = source.relative_to(draft).as_posix()
        can_step_aside = editable(name)
        # Nothing is lost by replacing an edited file of which the draft keeps a copy.
        kept = [*contents.values()] if can_step_aside else [content]
        while _is_in_the_way(folder / name, [*kept, *earlier.get(name, [])]):
            if not can_step_aside:
                raise UserError(
                    "was not written by pysnid, or has been edited since; "
                    "move it away or choose another output folder",
                    folder / name,
                )
            name = Path(name).with_suffix(f".new{source.suffix}").as_posix()
        if name != wanted:
            logger.warning("%s: kept as you edited it; ours is %s", folder / wanted, name)
        moves[name], current[name] = source, [content]

    # While files move, either version is ours, so a run that is killed here can be repeated.
    _record(folder, {n: earlier.get(n, []) + current.get(n, []) for n in earlier | current})
    for name, source in moves.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        source.replace(folder / name)
    for name in earlier.keys() - current.keys():
        inside = (folder / name).resolve().is_relative_to(folder.resolve())
        if inside and _is_ours(folder / name, earlier[name]):
            (folder / name).unlink()
            with suppress(OSError):  # Raised by the first folder that is not empty.
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
    _record(folder, current)


def _is_ours(path: Path, digests: list[str]) -> bool:
    return path.is_file() and digest(path) in digests


def _is_in_the_way(path: Path, digests: list[str]) -> bool:
    return (path.exists() or path.is_symlink()) and not _is_ours(path, digests)


def _record(folder: Path, digests: dict[str, list[str]]) -> None:
    with replacing(folder / BOOKKEEPING / "written.json") as ledger:
        write_text(ledger, json.dumps(digests, indent=0, sort_keys=True))
