"""An output folder in which people decide things, and its decisions."""

import copy
import itertools
import logging
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.files import digest
from pysnid.store.decisions import Decisions, Taken, read_decisions, write_decisions
from pysnid.store.folders import DECISIONS, Ledger, Spellings, written_files
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.publishing import Manners, SpentFiles, publishing

ITEMS, SINGERS, TRACK_LIST = "items.csv", "singers.csv", "tracks.csv"
TABLES = ("rttm", "rttm.names", TURNS, ITEMS, SINGERS, TRACK_LIST)
"""Programs and people find these by name, so once their edits are taken in they are updated."""
_MOST_LISTED = 3

logger = logging.getLogger(__name__)


class Output:
    """Nothing is written until `save` or `publishing`, for which the folder must be claimed."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self.is_new = not (folder / DECISIONS).exists()
        """Whether it has no decisions yet, as when an earlier release wrote it."""
        self.decisions = Decisions(command) if self.is_new else read_decisions(folder / DECISIONS)
        self.news: list[str] = []
        """What has been taken in and is not saved yet, in words."""
        self._old: tuple[Decisions, str] | None = None
        if self.is_new:
            self._note_files(written_files(folder))

    def is_edited(self, name: str) -> bool:
        """Whether a file is neither as we last wrote it nor as we last read it."""
        if not (self.folder / name).is_file():
            return False
        content, taken = digest(self.folder / name), self.decisions.taken.get(name)
        return (
            content != taken.digest if taken else content not in self.decisions.files.get(name, ())
        )

    def is_earlier(self, name: str) -> bool:
        """Whether a file is, to the byte, one that we wrote here at some time."""
        return digest(self.folder / name) in self.decisions.earlier_files

    def tell(self, place: object, changes: Sequence[str]) -> None:
        if changes:
            self.news.append(took_in(place, changes))

    def set_aside(self, reason: str) -> None:
        """Keep a copy of the decisions as they stand, before some of them are dropped."""
        self._old = copy.deepcopy(self.decisions), reason

    def note_taken(self, name: str, content: str) -> None:
        """`content` is the digest that the file had before it was read."""
        self.decisions.taken.setdefault(name, Taken("")).digest = content

    def save(self) -> None:
        if self._old:
            stem = DECISIONS.removesuffix(".json")
            paths = (self.folder / f"{stem}.old{number}.json" for number in itertools.count(1))
            (old, reason), path = self._old, next(path for path in paths if not path.exists())
            write_decisions(old, path)
            self.news.append(
                f"{reason}, so this run starts afresh; the old decisions are in {path}"
            )
            self._old = None
        write_decisions(self.decisions, self.folder / DECISIONS)
        for line in self.news:
            logger.info("%s", line)
        self.news = []

    def free_name(self, name: str) -> str:
        """The name that a file of ours will get, if a person's file has its own."""
        return SpentFiles(self.folder, self._spent()).free_name(name)

    @contextmanager
    def publishing(
        self, inputs: Collection[Path] = (), is_kept: Callable[[str], bool] = lambda name: False
    ) -> Iterator[Path]:
        """A draft of the results. The `inputs` stay, even if they are results no longer written."""
        real = self.folder.resolve()
        read = Spellings(real, (path.name for path in inputs if path.parent.resolve() == real))
        manners = Manners(
            lambda name: "/" not in name,
            lambda name: bool(read.of(name)) or is_kept(name),
            self._spent(),
            self._on_written,
        )
        with publishing(self.folder, self.command, manners=manners) as draft:
            yield draft
            for name in TABLES:
                if name in self.decisions.taken and (draft / name).exists():
                    self._keep_as_saved(name)

    def _spent(self) -> dict[str, Collection[str]]:
        decisions = self.decisions
        earlier = set(decisions.earlier_files)
        spent: dict[str, Collection[str]] = dict.fromkeys(decisions.files, earlier)
        for name in decisions.taken.keys() & TABLES:
            spent[name] = earlier | {decisions.taken[name].digest}
        return spent

    def _keep_as_saved(self, name: str) -> None:
        """For whatever else a person put in a table, such as a comment or a title."""
        if (self.folder / name).is_file():
            ending = f".{name}" if name in ("rttm", ITEMS) else Path(name).suffix
            saved = self.folder / BOOKKEEPING / f"saved{ending}"
            shutil.copyfile(self.folder / name, saved)

    def _on_written(self, ledger: Ledger) -> None:
        self._note_files(ledger)
        for name in self.decisions.taken.keys() & ledger.keys():
            path = self.folder / name
            if path.is_file() and ledger[name] == [digest(path)]:
                del self.decisions.taken[name]  # It is ours again.
        self.save()

    def _note_files(self, ledger: Ledger) -> None:
        decisions = self.decisions
        # A file that a person has edited is no longer in the ledger, yet its edits still count.
        listed = Spellings(self.folder, ledger)
        left = (n for n in decisions.files if not listed.of(n) and (self.folder / n).is_file())
        edited = {n: [*{digest(self.folder / n)} & {*decisions.files[n]}] for n in left}
        decisions.files = edited | {name: own for name, own in ledger.items() if "/" not in name}
        every = (content for own in decisions.files.values() for content in own)
        decisions.earlier_files = [*dict.fromkeys([*decisions.earlier_files, *every])]


def took_in(place: object, changes: Sequence[str]) -> str:
    more = len(changes) - _MOST_LISTED
    listed = "; ".join(changes[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")
    return f"{place}: took in {listed}"
