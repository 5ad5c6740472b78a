"""Write a folder's results whole or not at all, and never over a person's work."""

import logging
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.files import digest
from pysnid.store.folders import (
    BOOKKEEPING,
    DRAFT,
    Ledger,
    Spellings,
    check_inputs,
    claimed,
    note_written,
    remove,
    written_files,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manners:
    """How to treat what a folder holds, beyond replacing the files that are as we wrote them."""

    is_editable: Callable[[str], bool] = lambda name: False
    """Whether an edited file of this name stays, with ours beside it. Any other stops the run."""
    is_kept: Callable[[str], bool] = lambda name: False
    """Whether a file of ours stays though the draft lacks it."""
    spent: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Further digests with which a file holds nothing that would be lost."""
    on_written: Callable[[Ledger], None] = lambda ledger: None
    """Told what the folder may hold while files move, and then what it does hold."""


_STRICT = Manners()


@contextmanager
def publishing(
    folder: Path, command: str, inputs: Iterable[Path] = (), manners: Manners = _STRICT
) -> Iterator[Path]:
    """An empty draft folder, whose files become the results in `folder` if the block ends well."""
    check_inputs(folder, inputs)
    with claimed(folder, command):
        draft = folder / DRAFT
        remove(draft)
        remove(folder / BOOKKEEPING / "draft")  # Version 0.1 may have been killed there.
        draft.mkdir()
        try:
            yield draft
            _publish(draft, folder, command, manners)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class SpentFiles:
    """The files of a folder that hold nothing that would be lost, by their names and digests."""

    def __init__(self, folder: Path, *ledgers: Mapping[str, Collection[str]]) -> None:
        self._folder, self._ledgers = folder, ledgers
        self._spellings = Spellings(folder, set().union(*ledgers))

    def __contains__(self, name: str) -> bool:
        if not (self._folder / name).is_file():
            return False
        content = digest(self._folder / name)
        for spelling in self._spellings.of(name):
            if any(content in ledger.get(spelling, ()) for ledger in self._ledgers):
                return True
        return False

    def free_name(self, name: str, content: str = "") -> str:
        """The name, or else NAME.new.EXT and so on: the first that no person's file has.

        A file that has the new `content` already, given as a digest, is not in the way.
        """
        suffix = Path(name).suffix
        while (path := self._folder / name).exists() or path.is_symlink():
            if name in self or (path.is_file() and digest(path) == content):
                break
            name = f"{name.removesuffix(suffix)}.new{suffix}"
        return name


def published_as(folder: Path, name: str) -> Path:
    """Where our latest version of a file is, since an edited one may have had its place."""
    written, suffix = written_files(folder), Path(name).suffix
    names = (name.removesuffix(suffix) + ".new" * count + suffix for count in range(100))
    return folder / next(filter(written.__contains__, names), name)


def move(source: Path, target: Path) -> None:
    """Windows neither moves nor replaces a file that another program has open."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except PermissionError:
        in_use = target if target.exists() else source
        raise UserError(
            "cannot be updated, probably because another program has it open; close it, and run "
            "again",
            in_use,
        ) from None


def _publish(draft: Path, folder: Path, command: str, manners: Manners) -> None:
    earlier = written_files(folder)
    spent = SpentFiles(folder, earlier, manners.spent)
    moves: dict[str, Path] = {}
    current = {name: own for name, own in earlier.items() if manners.is_kept(name)}
    for source in sorted(path for path in draft.rglob("*") if path.is_file()):
        wanted, content = source.relative_to(draft).as_posix(), digest(source)
        if wanted == "rttm.names":  # It goes wherever its RTTM went.
            rttm = next((name for name, moved in moves.items() if moved == draft / "rttm"), "rttm")
            wanted = f"{rttm}.names"
        name = spent.free_name(wanted, content)
        if name != wanted and not manners.is_editable(wanted):
            raise UserError(
                "was not written by pysnid, or has been edited since; "
                "move it away or choose another output folder",
                folder / wanted,
            )
        if name != wanted and earlier.get(name) != [content]:
            logger.warning(
                "%s: has your work in it, so it stays as it is; the new result is %s",
                folder / wanted,
                name,
            )
        moves[name], current[name] = source, [content]

    # While files move, either version is ours, so a run that is killed here can be repeated.
    either = {n: sorted({*earlier.get(n, []), *current.get(n, [])}) for n in earlier | current}
    manners.on_written(either)
    note_written(folder, command, either)
    for name, source in moves.items():
        if not ((folder / name).is_file() and [digest(folder / name)] == current[name]):
            move(source, folder / name)
    published = Spellings(folder, current)
    for name in sorted((earlier.keys() | manners.spent.keys()) - current.keys()):
        path = folder / name
        is_inside = path.resolve().is_relative_to(folder.resolve()) and not manners.is_kept(name)
        if respelt := published.of(name):  # The old name opens the new file, which must stay.
            _respell(folder, name, respelt[0])
        elif is_inside and name in spent:
            path.unlink()
            with suppress(OSError):  # Raised by the first folder that is not empty.
                for parent in Path(name).parents[:-1]:
                    (folder / parent).rmdir()
    note_written(folder, command, current)
    manners.on_written(current)


def _respell(folder: Path, old: str, new: str) -> None:
    """Give a file and its folders their new case, which replacing the file does not do."""
    for old_part, new_part in zip(Path(old).parts, Path(new).parts, strict=True):
        if old_part != new_part:
            (folder / old_part).replace(folder / new_part)
        folder /= new_part
