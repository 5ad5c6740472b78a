"""Analyse a project's tapes while a person goes on editing it.

`Project.run` holds the folder from start to end. Here the analysis runs without it, since it only
writes to the cache, and the folder is held just to take in the recordings that are ready.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

from pysnid.errors import UserError
from pysnid.project import sources
from pysnid.project.progress import CancelledError, Progress, Watch
from pysnid.project.project import Project
from pysnid.project.tapes import Job, Tapes
from pysnid.store.decisions import RecordingId

Outcome = TypeVar("Outcome")

REST = 3.0
"""After writing the results, only the analysis runs for so many times as long as that took."""


def giving_way(work: Callable[[Event], Outcome], wanted: Event) -> Outcome:
    """Do work that holds the folder. It stops whenever `wanted` is set, and then begins again."""
    while True:
        while wanted.is_set():
            time.sleep(0.05)
        with suppress(CancelledError):
            return work(wanted)


def unanalysed(project: Project) -> set[RecordingId]:
    """Find the recordings that have been added and have never had a result."""
    with project.reading() as workspace:
        return {each.id for each in workspace.store.members() if not each.hypothesis}


def run_in_steps(
    project: Project, progress: Callable[[Progress], None], wanted: Event
) -> list[str]:
    """Do what `Project.run` does, but give each tape its result as soon as it is ready.

    Parameters
    ----------
    project
        Its new sources must have been added through this very object.
    progress
        It is told how many seconds of audio have been analysed.
    wanted
        Set this while somebody else needs the folder.

    Returns
    -------
    list of str
        A message for each recording that could not be read.
    """
    progress(Progress("Preparing", 0, 0))
    with project.holding() as workspace:
        store, tapes = workspace.store, workspace.tapes
        workspace.take_in()
        jobs = {id_: job for id_, job in tapes.jobs().items() if id_ in workspace.present}
        sources.measure((store.recordings[id_] for id_ in jobs), workspace.present)
        seconds = {id_: round(store.recordings[id_].seconds or 0) for id_ in jobs}

    def write_results(waiting: set[RecordingId]) -> None:
        giving_way(partial(project.run, None, waiting=waiting), wanted)

    waiting, failures, done = set(jobs), [], 0
    progress(Progress("Diarizing", done, sum(seconds.values())))
    next_writing = 0.0
    for id_, error, is_last_for_now in _as_they_finish(tapes, jobs):
        done += seconds[id_]
        progress(Progress("Diarizing", done, sum(seconds.values())))
        if error:
            failures.append(str(error))
        else:
            waiting.remove(id_)
        if is_last_for_now and done < sum(seconds.values()):
            time.sleep(max(0.0, next_writing - time.monotonic()))
            started = time.monotonic()
            write_results(waiting)
            next_writing = time.monotonic() + REST * (time.monotonic() - started)
    progress(Progress("Writing", 0, 0))
    write_results(waiting)
    with project.holding() as workspace:
        sources.forget_unread(workspace.store)
    return failures


def _as_they_finish(
    tapes: Tapes, jobs: Mapping[RecordingId, Job]
) -> Iterator[tuple[RecordingId, UserError | None, bool]]:
    """Run the jobs in the background. With each outcome comes whether no other is ready yet."""
    finished = SimpleQueue[tuple[RecordingId, UserError | None] | None]()

    def run() -> None:
        try:
            for outcome in tapes.run_jobs(jobs, Watch()):
                finished.put(outcome)
        finally:
            finished.put(None)

    pool = ThreadPoolExecutor(1)
    running = pool.submit(run)
    pool.shutdown(wait=False)
    while outcome := finished.get():
        yield *outcome, finished.empty()
    running.result()
