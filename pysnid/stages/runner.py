"""The one stage runner: work out what is left to do, do it in any number of jobs, and publish.

A step is a set of independent items, then a gathering of their results. Each item's result is a
folder in a cache, named for everything that it depends on. So a rerun after a kill, an edit or an
addition does only the items that are missing, and the number of jobs changes nothing.
"""

import hashlib
import json
import logging
import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from pysnid.errors import UserError
from pysnid.formats.files import read_text, replacing, write_text
from pysnid.pipelines.batch import Progress, each, quietly
from pysnid.stages.workers import in_processes
from pysnid.store.code import code_digest
from pysnid.store.folders import BOOKKEEPING, CACHE, claimed, remove, written_files
from pysnid.store.publishing import publishing

_CACHE_ENTRY = re.compile(r"[0-9a-f]{24}(\.[0-9a-f]{32}\.part|\.failed|\.notes)?")
_CONTENTS = "contents.json"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """Its fields are its arguments. It writes nowhere but in the folders that it is handed."""

    unaffected_by: ClassVar[frozenset[str]] = frozenset()
    """The rooms whose code may change without outdating its results."""
    is_only_a_listing: ClassVar[bool] = False
    """Whether gathering is so slight that a skipped stage may do it, to pass on new settings."""

    out: Path
    analysis_cache: Path | None = None
    """Where recordings' analyses are, if other steps share them."""

    def items(self) -> Mapping[str, object]:
        """For each item, a value whose repr changes whenever the item's result would."""
        return {}

    def cost(self, item: str) -> float:
        """In proportion to the time that an item takes."""
        return 1.0

    def compute(self, item: str, folder: Path) -> None:
        """Write one item's result. A UserError fails this item alone."""
        raise NotImplementedError

    def inputs(self) -> object:
        """Like the value of an item, for whatever `gather` reads beside the items' results."""
        return None

    @abstractmethod
    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        """Write the step's output from the folders of the items that succeeded."""

    def prepare(self) -> None:
        """Called once, with the folder held, before anyone asks what there is to do."""
        return

    def settled_arguments(self) -> list[str]:
        """`field=value` for each default that the planner has decided, and that jobs must share."""
        return []

    def for_workers(self, pending: Sequence[str]) -> "Step | None":
        """A copy that pickles, if these items are worth a process for each core."""
        return None

    def has_lapsed(self, item: str) -> bool:
        """Whether a result in the cache refers to something that is gone."""
        return False

    def publishing(self) -> AbstractContextManager[Path]:
        return publishing(self.out, self.command)

    def tidy(self) -> None:
        """Called when the output is in place."""
        return

    def summary(self) -> str:
        """What to tell the user about the output, if anything."""
        return ""

    @property
    def command(self) -> str:
        """The owner of its folder."""
        return "the step " + re.sub(r"(?<=.)([A-Z])", r"_\1", type(self).__name__).lower()

    @property
    def cache(self) -> Path:
        return self.out.absolute() / CACHE

    @property
    def analyses(self) -> Path:
        return self.analysis_cache or self.cache


class Run:
    """A step, set against what its folder holds now."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._stamp = step.out / BOOKKEEPING / "stamp"

    @cached_property
    def folders(self) -> dict[str, Path]:
        """Where each item's result belongs."""
        cache, items = self.step.cache, self.step.items()
        return {item: cache / self._key(item, items[item]) for item in sorted(items)}

    def prepare(self) -> None:
        with claimed(self.step.out, self.step.command):
            self.step.prepare()
            self.step.inputs()  # Bad arguments are refused before any work is done.
            for item, folder in self.folders.items():
                if folder.exists() and not self._is_whole(item):
                    remove(folder)

    def pending(self) -> list[str]:
        return [item for item, folder in self.folders.items() if not folder.exists()]

    def is_current(self) -> bool:
        """Whether the output is what these inputs give, but for items that failed."""
        return (
            self._stamp.exists()
            and read_text(self._stamp) == self._fingerprint()
            and all((self.step.out / name).exists() for name in written_files(self.step.out))
        )

    def is_done(self) -> bool:
        """Whether every item has its result still, or has failed."""
        return all(
            self._is_whole(item) if at.exists() else at.with_suffix(".failed").exists()
            for item, at in self.folders.items()
        )

    def failures(self) -> list[str]:
        """The messages of the items that failed when they were last tried."""
        messages = (self.folders[item].with_suffix(".failed") for item in self.pending())
        return [*dict.fromkeys(read_text(path) for path in messages if path.exists())]

    def compute(self, item: str, folder: Path) -> None:
        """Do one item. This is safe beside any other job, even one of the same item."""
        draft = folder.with_suffix(f".{uuid.uuid4().hex}.part")
        draft.mkdir(parents=True)
        try:
            self.step.compute(item, draft)
            names = sorted(str(path.relative_to(draft)) for path in draft.rglob("*"))
            write_text(draft / _CONTENTS, json.dumps(names))
            if not folder.exists():
                draft.rename(folder)
        except UserError as error:
            with replacing(folder.with_suffix(".failed")) as message:
                write_text(message, str(error))
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def publish(self, with_summary: bool = True) -> None:
        """Gather whatever succeeded. If nothing did, earlier output stays as it is."""
        results = {item: folder for item, folder in self.folders.items() if folder.exists()}
        for item in self.folders.keys() - results.keys():
            if not self.folders[item].with_suffix(".failed").exists():
                raise UserError(f"no job finished {item}; run the stage again", self.step.out)
        if self.folders and not results:
            return
        if not self.is_current():
            self._gather(results)
        if with_summary and (summary := self.step.summary()):
            logger.info("%s", summary)

    def refresh(self) -> None:
        """NFS remembers that a result was missing, until this machine changes its folder."""
        self.step.cache.mkdir(parents=True, exist_ok=True)
        probe = self.step.cache / f".{uuid.uuid4().hex}"
        probe.touch()
        probe.unlink()
        os.listdir(self.step.cache)  # noqa: PTH208  Reading it anew drops what was remembered.

    def _is_whole(self, item: str) -> bool:
        """A cluster's purge of old files leaves their folders behind."""
        folder = self.folders[item]
        try:
            names = json.loads((folder / _CONTENTS).read_bytes())
        except (FileNotFoundError, ValueError):
            return False
        return all((folder / name).exists() for name in names) and not self.step.has_lapsed(item)

    def _gather(self, results: Mapping[str, Path]) -> None:
        with claimed(self.step.out, self.step.command):
            self._stamp.unlink(missing_ok=True)
            with self.step.publishing() as draft:
                self.step.gather(results, draft)
            self.step.tidy()
            self._prune()
            with replacing(self._stamp) as draft:
                write_text(draft, self._fingerprint())

    def _fingerprint(self) -> str:
        state = [(folder.name, folder.exists()) for folder in self.folders.values()]
        return self._key(self.step.cache, self.step.inputs(), state)

    def _key(self, *values: object) -> str:
        every = self.step.command, code_digest(self.step.unaffected_by), values
        return hashlib.sha256(ascii(every).encode()).hexdigest()[:24]

    def _prune(self) -> None:
        wanted = {folder.name for folder in self.folders.values()}
        for entry in self.step.cache.glob("*"):
            if _CACHE_ENTRY.fullmatch(entry.name) and entry.stem not in wanted:
                remove(entry)


def run_here(step: Step, progress: Progress = quietly, with_summary: bool = True) -> Sequence[str]:
    """Run a step on this process's cores. Returns the messages of the items that failed."""
    run = Run(step)
    with claimed(step.out, step.command):
        run.prepare()
        folders, pending = run.folders, run.pending()
        copy = step.for_workers(pending)
        with in_processes(Run(copy).compute) if copy else nullcontext(run.compute) as compute:
            for _ in each(lambda item: compute(item, folders[item]), pending, progress):
                pass
        run.publish(with_summary)
        return run.failures()
