"""Brings the files on disk up to date in the pauses between a person's edits."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pysnid.errors import UserError
from pysnid.project.progress import CancelledError

QUIET = 1.0
"""Seconds without an edit before anything is done."""

logger = logging.getLogger(__name__)


class Follower:
    """A thread that calls `write` when the files are behind, with an event that cancels it.

    Attributes
    ----------
    is_behind
        Whether the files have yet to be written.
    trouble
        Why they could not be written the last time.
    """

    def __init__(self, write: Callable[[threading.Event], object]) -> None:
        self._write = write
        self._folder_lock = threading.Lock()
        self._news = threading.Condition()
        self._cancel = threading.Event()
        self._num_editors, self._last_edit = 0, 0.0
        self._chore: Callable[[], object] | None = None
        self._is_closing = False
        self.is_behind, self.trouble = False, ""
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Cancel any writing while the project is changed. It starts again later."""
        with self._news:
            self._num_editors += 1
            self._cancel.set()
        try:
            with self._folder_lock:
                yield
        finally:
            with self._news:
                self._num_editors -= 1
                self._put_off()

    def fall_behind(self) -> None:
        with self._news:
            self.is_behind, self.trouble = True, ""
            self._put_off()

    def when_idle(self, chore: Callable[[], object]) -> None:
        """Do this in place of any chore that is still waiting, once the page has had a moment."""
        with self._news:
            self._chore = chore
            self._put_off()

    def close(self) -> None:
        """Return when the files are written."""
        with self._news:
            self._is_closing, self.trouble = True, ""
            self._news.notify()
        if self.is_behind:
            self._thread.join()

    def _put_off(self) -> None:
        self._last_edit = time.monotonic()
        self._news.notify()

    def _follow(self) -> None:
        while task := self._next_task():
            with suppress(UserError, OSError):  # The edit that a chore prepares for will say so.
                task()

    def _next_task(self) -> Callable[[], object] | None:
        """Wait for something to do and a pause to do it in. At the end there is None."""
        with self._news:
            while True:
                is_due = self.is_behind and not self.trouble
                if self._is_closing and not is_due:
                    return None
                pause = 0 if self._is_closing else self._last_edit + QUIET - time.monotonic()
                if self._num_editors or not (is_due or self._chore):
                    self._news.wait()
                elif pause > 0:
                    self._news.wait(pause)
                elif is_due:
                    self._cancel = threading.Event()
                    return self._catch_up
                else:
                    chore, self._chore = self._chore, None
                    return chore

    def _catch_up(self) -> None:
        with self._folder_lock:
            try:
                self._write(self._cancel)
                self.is_behind = False
            except CancelledError:
                pass
            except (UserError, OSError) as error:
                self.trouble = str(error)
                logger.warning("your corrections are saved, but the other files are not: %s", error)
