"""Brings the files on disk up to date in the pauses between a person's acts."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pysnid.app.runs import Pause, Turnstile
from pysnid.errors import UserError

QUIET = 1.0
"""Seconds without an act before anything is done."""

logger = logging.getLogger(__name__)


class _OvertakenError(Exception):
    """A person has acted since the writing began."""


class Follower:
    def __init__(self, write: Callable[[Turnstile, Pause], None]) -> None:
        self._write = write
        self._turn, self._news = threading.Lock(), threading.Condition()
        self._acts, self._last_act = 0, 0.0
        self._chore: Callable[[], object] | None = None
        self._is_closing = False
        self.is_behind = False
        self.trouble = ""
        """Why the files could not be written the last time."""
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @contextmanager
    def ahead(self) -> Iterator[None]:
        """For whoever changes the decisions. Any writing gives way, and starts again later."""
        self._tell()
        with self._turn:
            try:
                yield
            finally:
                self._tell()

    def fall_behind(self) -> None:
        self.is_behind, self.trouble = True, ""
        self._tell()

    def when_idle(self, chore: Callable[[], object]) -> None:
        """In place of any that is still waiting. The page gets a moment to load first."""
        with self._news:
            self._chore, self._last_act = chore, time.monotonic()
            self._news.notify()

    def close(self) -> None:
        """Returns when the files are written."""
        self._is_closing, self.trouble = True, ""
        self._tell()
        if self.is_behind:
            self._thread.join()

    def _tell(self) -> None:
        with self._news:
            self._acts, self._last_act = self._acts + 1, time.monotonic()
            self._news.notify()

    def _follow(self) -> None:
        while True:
            with self._news:
                is_due = self.is_behind and not self.trouble
                wait = 0 if self._is_closing else self._last_act + QUIET - time.monotonic()
                if self._is_closing and not is_due:
                    return
                if wait > 0 or not (is_due or self._chore):
                    self._news.wait(wait if wait > 0 else None)
                    continue
                acts, chore = self._acts, None
                if not is_due:
                    chore, self._chore = self._chore, None
            if chore:
                with suppress(UserError, OSError):  # The act that it prepares for will say so.
                    chore()
            else:
                self._catch_up(acts)

    def _catch_up(self, acts: int) -> None:
        def pause() -> None:
            if self._acts != acts:
                raise _OvertakenError

        @contextmanager
        def turnstile() -> Iterator[None]:
            with self._turn:
                pause()
                yield
                self.is_behind = False

        try:
            self._write(turnstile, pause)
        except _OvertakenError:
            pass
        except (UserError, OSError) as error:
            self.trouble = str(error)
            logger.warning("your corrections are saved, but the other files are not: %s", error)
