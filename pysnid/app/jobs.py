"""Start a task of `app.tasks` in a process of its own, and follow it."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pysnid.errors import UserError
from pysnid.project.progress import Progress

USUAL_SPEED = 100.0
"""Seconds of audio that are analysed in a second, which holds until the job shows its own."""

_AUDIO_STAGES = ("Diarizing", "Listening", "Copying")
_ids = itertools.count(1)


class Job:
    """One task at work. The process ends with the server, since it watches its standard input.

    Attributes
    ----------
    result, error
        What the task returned, or else why it failed.
    is_cancelled, has_ended
        A job that is cancelled has neither a result nor an error.
    """

    def __init__(
        self, task: str, project: Path, arguments: dict[str, Any], on_end: Callable[["Job"], None]
    ) -> None:
        self.id, self.task, self.arguments = next(_ids), task, arguments
        self.result: Any = None
        self.error, self.is_cancelled, self.has_ended = "", False, False
        self._progress = Progress("", 0, 0)
        self._stage_began = self._last_report = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pysnid.app.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._send(json.dumps([task, str(project), arguments]))
        self._follower = threading.Thread(target=self._follow, args=[on_end], daemon=True)
        self._follower.start()

    def give_way(self) -> None:
        """Have it let go of the project's folder for a moment, if it holds that."""
        self._send("")

    def cancel(self) -> None:
        """A project stays whole when its process is killed, and keeps what has been computed."""
        self.is_cancelled = True
        self._process.kill()
        self._follower.join()

    def wait(self) -> Any:
        """Give the task's result, or raise its error."""
        self._follower.join()
        if self.error:
            raise UserError(self.error)
        return self.result

    def view(self) -> dict[str, Any]:
        stage, done, total = self._progress
        left = self._seconds_left()
        share = done / total if total else None
        if left is not None:  # So that the bar moves between two reports.
            elapsed = time.monotonic() - self._stage_began
            share = min(elapsed / (elapsed + left + 1), 0.98)
        return {
            "id": self.id,
            "task": self.task,
            "stage": stage,
            "share": share,
            "secondsLeft": left,
            "hasEnded": self.has_ended,
            "isCancelled": self.is_cancelled,
            "result": self.result,
            "error": self.error,
        }

    def _seconds_left(self) -> float | None:
        """Estimate how long the present stage will still take."""
        stage, done, total = self._progress
        taken = self._last_report - self._stage_began
        if done and taken > 1:
            speed = done / taken
        elif stage in _AUDIO_STAGES and total:
            speed = USUAL_SPEED
        else:
            return None
        return max(0.0, (total - done) / speed - (time.monotonic() - self._last_report))

    def _send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # It has just ended.
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def _follow(self, on_end: Callable[["Job"], None]) -> None:
        assert self._process.stdout
        outcome = {"error": "the work stopped before it was done; the terminal may say why"}
        with suppress(OSError, ValueError), self._process:  # A kill can cut a line short.
            for line in self._process.stdout:
                message = json.loads(line)
                if "progress" in message:
                    self._note(Progress(*message["progress"]))
                else:
                    outcome = message
        if not self.is_cancelled:
            self.result, self.error = outcome.get("result"), outcome.get("error", "")
        try:
            on_end(self)
        finally:
            self.has_ended = True

    def _note(self, progress: Progress) -> None:
        self._last_report = time.monotonic()
        if progress.stage != self._progress.stage or progress.done < self._progress.done:
            self._stage_began = self._last_report
        self._progress = progress
