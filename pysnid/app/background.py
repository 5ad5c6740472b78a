"""One project's jobs: which are at work, and which are due."""

import logging
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pysnid.app import worker
from pysnid.app.jobs import Job
from pysnid.app.notebook import Notebook
from pysnid.errors import UserError
from pysnid.project.project import Project
from pysnid.project.steps import unanalysed

ANALYSE, WRITE = "analyse", "write"
MOST_REMEMBERED = 50
"""Of the jobs that have ended, whose outcome a page may still ask for."""

logger = logging.getLogger(__name__)


class Background:
    """Two kinds of job start by themselves: analysing what has been added, and writing the files.

    Attributes
    ----------
    is_behind
        Whether the files have yet to follow an edit. A night's never do until a person asks.
    trouble
        Why they could not be written the last time.
    """

    def __init__(self, folder: Path, notebook: Notebook, is_night: bool) -> None:
        self._folder, self._notebook, self._is_night = folder, notebook, is_night
        self._lock = threading.RLock()
        self._jobs: dict[int, Job] = {}
        self._running: dict[int, Job] = {}
        self._added_meanwhile: set[str] = set()
        self._timer: threading.Timer | None = None
        self._is_due = self._is_closed = False
        self.trouble = ""

    @property
    def is_behind(self) -> bool:
        return self._is_due or any(job.task == WRITE for job in self.running())

    @property
    def waiting(self) -> list[Path]:
        return list(map(Path, self._notebook.notes.waiting))

    @property
    def is_analysing(self) -> bool:
        return any(job.task == ANALYSE for job in self.running())

    def running(self) -> list[Job]:
        return list(self._running.values())

    def job(self, id_: int) -> Job:
        if id_ not in self._jobs:
            raise UserError("that work is no longer known; try it again")
        return self._jobs[id_]

    def start(self, task: str, on_end: Callable[[], object] | None = None, **arguments: Any) -> Job:
        """Start a task, unless the very same is at work already."""

        def end(job: Job) -> None:
            with self._lock:
                del self._running[job.id]
                if on_end:
                    on_end()
                self._after(job)

        with self._lock:
            for job in self.running():
                if (job.task, job.arguments) == (task, arguments):
                    return job
            job = Job(task, self._folder, arguments, end)
            self._running[job.id] = self._jobs[job.id] = job
            for old in list(self._jobs)[:-MOST_REMEMBERED]:
                del self._jobs[old]
            return job

    # Analysing

    def add(self, source: Path, is_copy: bool = False) -> None:
        """Note a file or folder for the next analysis, which `analyse` or a restart begins."""
        with self._lock, self._notebook.writing() as notes:
            notes.waiting = list(dict.fromkeys([*notes.waiting, str(source)]))
            self._added_meanwhile.add(str(source))
            if is_copy:
                notes.copies.append(str(source))

    def drop_waiting(self, in_use: Container[Path]) -> None:
        """Give up the analysis of all that waits, and delete our copies that are not `in_use`."""
        with self._lock, self._notebook.writing() as notes:
            for copy in map(Path, notes.copies):
                if copy not in in_use:
                    copy.unlink(missing_ok=True)
            notes.waiting, notes.copies, notes.is_paused = [], [], False

    def analyse(self) -> None:
        with self._lock, self._notebook.writing() as notes:
            notes.is_paused = False
            if notes.waiting and not self.is_analysing:
                self._added_meanwhile.clear()
                self.start(ANALYSE, sources=list(notes.waiting))

    def resume(self) -> None:
        """Go on with an analysis that was interrupted, unless a person has cancelled it."""
        if not self._notebook.notes.is_paused:
            self.analyse()

    def cancel(self, id_: int) -> None:
        job = self.job(id_)
        if job.task == ANALYSE and not job.has_ended:
            with self._notebook.writing() as notes:
                notes.is_paused = True
        job.cancel()

    # Writing the files

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Have every job let go of the folder while it is edited. The files follow in a pause."""
        self._put_off()
        try:
            yield
        finally:
            self.fall_behind()

    def fall_behind(self) -> None:
        with self._lock:
            self._is_due, self.trouble = not self._is_night, ""
            self._put_off()

    def stop_all(self) -> None:
        for job in self.running():
            job.cancel()

    def close(self) -> None:
        """Stop every job, and return when the files have followed the last edit."""
        with self._lock:
            is_behind, self._is_closed = self.is_behind or self.trouble, True
            if self._timer:
                self._timer.cancel()
        self.stop_all()
        if is_behind:
            try:
                project = Project(self._folder)
                project.run(waiting=unanalysed(project))
            except (UserError, OSError) as error:
                logger.warning("your corrections are saved, but the other files are not: %s", error)

    def _put_off(self) -> None:
        with self._lock:
            for job in self.running():
                job.give_way()
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(worker.QUIET, self._write)
            self._timer.daemon = True
            self._timer.start()

    def _write(self) -> None:
        with self._lock:
            is_writing = any(job.task == WRITE for job in self.running())
            if self._is_due and not (is_writing or self._is_closed):
                self.start(WRITE)
                self._is_due = False

    def _after(self, job: Job) -> None:
        if job.is_cancelled or self._is_closed:
            return
        if job.task == WRITE:
            self.trouble = job.error
            self._write()
        elif job.task == ANALYSE:
            with self._notebook.writing() as notes:
                failures = [job.error] if job.error else job.result
                notes.failures = list(dict.fromkeys([*notes.failures, *failures]))
                if job.error:  # The person may put it right, as when a disk is full.
                    notes.is_paused = True
                else:
                    notes.waiting = [
                        path for path in notes.waiting if path in self._added_meanwhile
                    ]
                    notes.copies = [path for path in notes.copies if path in notes.waiting]
            self.resume()
