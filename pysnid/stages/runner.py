"""How a recipe's step does its work: what is left to do, in any number of jobs, then the output.

A step is a plain function that is handed a `Run`. It gives `Run.jobs` its independent items, and
`Run.publish` a function that writes its output from their results. Each result lies in the cache
under all that it depends on. So a rerun after a kill, an edit or an addition does only the items
that are missing, and the number of jobs changes nothing.

A job is another process that calls the same function. In it, `Run.jobs` does that job's share and
does not return. Jobs talk through a plan in the step's folder, so no path or setting passes through
the job runner.
"""

import inspect
import json
import logging
import os
import typing
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import pysnid
from pysnid.errors import UserError
from pysnid.formats.files import digest_of, read_text, replacing, write_text
from pysnid.settings import parse
from pysnid.store.cache import Cache, Entry, version_of
from pysnid.store.folders import BOOKKEEPING, CACHE, check_owner, claimed, remove, written_files
from pysnid.store.publishing import publishing

STEPS = {
    "make_demo": "demo",
    "make_features": "features",
    "prepare_experiment": "identification.experiment",
    "add_backing": "identification.experiment",
    "train_gmm": "identification.models",
    "adapt_map": "identification.models",
    "identify": "identification.models",
    "score_xvectors": "identification.xvectors",
    "summarise": "identification.summary",
    "make_trials": "identification.trials",
    "prepare_recordings": "diarization.prepare",
    "tune": "diarization.tune",
    "tune_xvectors": "diarization.tune",
    "detect_singing": "diarization.steps",
    "segment_dcap": "diarization.steps",
    "cluster_singers": "diarization.steps",
    "cluster_xvectors": "diarization.steps",
    "name_singers": "diarization.steps",
    "link_singers": "diarization.steps",
    "write_results": "diarization.results",
    "score": "diarization.results",
    "score_rttm": "diarization.results",
    "score_answers": "identification.other_system",
    "compare": "comparison",
}
"""The module of each step's function, which has the name of its script."""

_PLAN, _STAMP = f"{BOOKKEEPING}/plan.json", f"{BOOKKEEPING}/stamp"

logger = logging.getLogger(__name__)


class _FinishedError(Exception):
    """The rest of the step is not for this process, or has nothing to work with."""


class Run:
    """One call of a step.

    Parameters
    ----------
    name, out
        The step, and its folder. It writes nowhere else but in a cache that it is given.
    launch
        It runs so many jobs and waits for them. Without it, the items are done in this process.
    most_jobs
        To share the items among.
    skipped_stage
        The number of a stage that is being skipped. The step then only checks its output.
    share
        In a job, the place in the cache for each of its items.

    Attributes
    ----------
    arguments
        Those that the jobs get, as `field=value`. A step adds any default that it has settled.
    failures
        A message for each item that failed. The output holds all the others.
    has_output
        False if every item failed.
    """

    def __init__(
        self,
        name: str,
        out: Path,
        launch: Callable[[int], None] | None = None,
        most_jobs: int = 1,
        skipped_stage: int | None = None,
        share: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self.out = name, out
        self._launch, self._most_jobs, self._skipped_stage = launch, most_jobs, skipped_stage
        self.arguments: list[str] = []
        self.failures: list[str] = []
        self.has_output = True
        self._share = share
        self._entries: Mapping[str, Entry] = {}
        self._results: list[str] = []

    @property
    def command(self) -> str:
        """The owner of its folder."""
        return f"the step {'score_turns' if self.name == 'score' else self.name}"

    @property
    def cache(self) -> Cache:
        return Cache(self.out.absolute() / CACHE)

    def shared_cache(self, folder: Path | None) -> Cache:
        """Get the cache of analyses that several steps share, or else this step's own."""
        return Cache(folder) if folder else self.cache

    @property
    def is_planner(self) -> bool:
        """Whether this call leads the work. Only it should warn, or change anything but a cache."""
        return not (self.is_job or self.is_skipped)

    @property
    def is_job(self) -> bool:
        return self._share is not None

    @property
    def is_skipped(self) -> bool:
        return self._skipped_stage is not None

    def call(self, arguments: Sequence[str]) -> None:
        """Run the step with these `field=value` words. A list's field repeats."""
        if self.name not in STEPS:
            raise UserError(f"there is no step {self.name!r}; choose from {', '.join(STEPS)}")
        step = getattr(import_module(f"pysnid.stages.{STEPS[self.name]}"), self.name)
        self.arguments = list(arguments)
        self.perform(step, **parse_arguments(step, arguments))

    def perform(self, step: Callable[..., None], **values: object) -> None:
        """Run a step's function, as far as this process has a part in it."""
        check_owner(self.out, self.command)
        with suppress(_FinishedError):
            step(self, **values)

    def jobs(
        self,
        items: Iterable[str],
        state: Callable[[str], object],
        compute: Callable[[str, Path], object],
        computation: str,
        cost: Callable[[str], float] = lambda item: 1.0,
        has_lapsed: Callable[[str], bool] = lambda item: False,
    ) -> dict[str, Path]:
        """Do the items that the cache lacks, and return the folder of each one that succeeded.

        Parameters
        ----------
        state
            Gives a value whose repr changes whenever the item's result would.
        compute
            Writes one item's result into a folder. A UserError fails that item alone.
        computation
            The key of its version in `store.cache.VERSIONS`.
        cost
            In proportion to the time that an item takes.
        has_lapsed
            Whether a result in the cache refers to something that is gone.
        """
        if self._share is not None:
            for item, path in self._share.items():
                with _noting_warnings(Path(path).with_suffix(".notes")):
                    _attempt(item, Entry(Path(path)), compute)
                logger.info("%s: %s", item, "done" if Path(path).exists() else "failed")
            raise _FinishedError

        entries, pending, version = {}, {}, version_of(computation)
        for item in sorted(items):
            entries[item] = self.cache.entry(item, self.name, version, state(item))
            if not entries[item].is_whole() or has_lapsed(item):
                pending[item] = entries[item]
        if self.is_skipped:
            if not all(_failure_file(entry).exists() for entry in pending.values()):
                raise self._outdated()
        elif pending:
            logger.info("%s: %d of %d to do", self.name, len(pending), len(entries))
            self._do(pending, compute, cost)

        results = {}
        for item, entry in entries.items():
            if item not in pending or (entry.is_whole() and not self.is_skipped):
                results[item] = entry.path
            elif _failure_file(entry).exists():
                self.failures.append(read_text(_failure_file(entry)))
            else:
                raise UserError(f"no job finished {item}; run the stage again", self.out)
        self.failures = list(dict.fromkeys(self.failures))
        self._results = list(map(str, results.values()))
        if entries and not results:  # Any earlier output stays as it is.
            self.has_output = False
            raise _FinishedError
        self._entries = entries
        return results

    def publish(
        self,
        write: Callable[[Path], object],
        inputs: object = None,
        is_only_a_listing: bool = False,
    ) -> bool:
        """Write the step's output from a draft unless it is up to date, and say if it wrote.

        Parameters
        ----------
        inputs
            A value whose repr changes with whatever `write` reads beside the jobs' results.
        is_only_a_listing
            Whether writing is so slight that a skipped stage may do it, to pass on new settings.
        """
        if self.is_current(inputs, may_write=is_only_a_listing):
            return False
        with claimed(self.out, self.command):
            (self.out / _STAMP).unlink(missing_ok=True)
            with publishing(self.out, self.command) as draft:
                write(draft)
            self.note_current(inputs)
        return True

    def is_current(self, inputs: object, may_write: bool = False) -> bool:
        """Whether the output is what these inputs give. In a skipped stage, it has to be."""
        stamp = self.out / _STAMP
        is_same = stamp.exists() and read_text(stamp) == self._digest(inputs)
        if is_same and all((self.out / name).exists() for name in written_files(self.out)):
            return True
        if self.is_skipped and not (may_write and self.out.exists()):
            raise self._outdated()
        return False

    def note_current(self, inputs: object, with_results: bool = True) -> None:
        """Call this when the output is in place. Only then may the results of other inputs go.

        A step that checks its output without asking for its jobs' results leaves those out.
        """
        if not with_results:
            self._results = []
        for entry in self._entries.values():
            entry.drop_older()
        if self._entries:
            self.cache.prune(self._entries)
        with replacing(self.out / _STAMP) as draft:
            write_text(draft, self._digest(inputs))

    def _digest(self, inputs: object) -> str:
        return digest_of(pysnid.__version__, self.cache.folder, inputs, self._results)

    def _outdated(self) -> UserError:
        state = "is missing"
        if self.out.exists():
            state = "was made from other inputs or options than this run has"
        return UserError(f"{state}; run again with --stage {self._skipped_stage}", self.out)

    def _do(
        self,
        pending: Mapping[str, Entry],
        compute: Callable[[str, Path], object],
        cost: Callable[[str], float],
    ) -> None:
        from pysnid.stages.data.rearranging import balance

        for entry in pending.values():
            for path in (entry.path, _failure_file(entry), entry.path.with_suffix(".notes")):
                remove(path)
        if self._launch is None:
            for item, entry in pending.items():
                _attempt(item, entry, compute)
            return

        costs = {item: cost(item) if self._most_jobs > 1 else 1.0 for item in pending}
        shares = []
        for share in balance(costs, self._most_jobs):
            shares.append({item: str(pending[item].path) for item in share})
        plan = {
            "step": self.name,
            "arguments": self.arguments,
            "cwd": str(Path.cwd()),
            "jobs": shares,
        }
        with replacing(self.out / _PLAN) as draft:
            write_text(draft, json.dumps(plan))
        self._launch(len(shares))

        notes: dict[str, None] = {}
        _look_again(self.cache.folder)
        for entry in pending.values():
            _look_again(entry.path.parent)
            if (path := entry.path.with_suffix(".notes")).exists():
                notes |= dict.fromkeys(read_text(path).splitlines())
        for note in notes:  # They would otherwise lie unread in the jobs' logs.
            logger.warning("%s", note)


def run_job(out: Path, number: int) -> None:
    """Do one job of the plan in a step's folder, in the planner's working directory."""
    plan = json.loads(read_text(out / _PLAN))
    if number > len(plan["jobs"]):
        raise UserError(f"the plan has only {len(plan['jobs'])} jobs", out)
    run = Run(plan["step"], out.absolute(), share=plan["jobs"][number - 1])
    os.chdir(plan["cwd"])
    run.call(plan["arguments"])


def parse_arguments(step: Callable[..., None], words: Sequence[str]) -> dict[str, Any]:
    """Turn `field=value` words into all but a function's first argument. An empty value is none."""
    name = step.__name__
    _, *parameters = inspect.signature(step).parameters.values()
    types = {parameter.name: parameter.annotation for parameter in parameters}
    values: dict[str, Any] = {}
    for field, _, text in (word.partition("=") for word in words):
        if field not in types:
            raise UserError(f"{name} has no argument {field!r}")
        if text:
            value = parse(field.replace("_", "-"), text, types[field])
            is_list = typing.get_origin(types[field]) is tuple
            values[field] = (*values.get(field, ()), value) if is_list else value
    missing = [p.name for p in parameters if p.default is p.empty and p.name not in values]
    if missing:
        raise UserError(f"{name} needs {' and '.join(missing)}; see --help")
    return values


def _attempt(item: str, entry: Entry, compute: Callable[[str, Path], object]) -> None:
    """Do one item. This is safe beside any other job, even one of the same item."""
    try:
        if not entry.is_whole():
            with entry.writing() as draft:
                compute(item, draft)
    except UserError as error:
        with replacing(_failure_file(entry)) as message:
            write_text(message, str(error))


def _failure_file(entry: Entry) -> Path:
    return entry.path.with_suffix(".failed")


def _look_again(folder: Path) -> None:
    """NFS remembers that a result was missing, until this machine changes its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    probe = folder / f".{uuid.uuid4().hex}"
    probe.touch()
    probe.unlink()
    os.listdir(folder)  # noqa: PTH208  Reading it anew drops what was remembered.


@contextmanager
def _noting_warnings(path: Path) -> Iterator[None]:
    handler = BufferingHandler(capacity=10_000)
    handler.setLevel(logging.WARNING)
    logging.getLogger("pysnid").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("pysnid").removeHandler(handler)
    if handler.buffer:
        write_text(path, "\n".join(record.getMessage() for record in handler.buffer))
