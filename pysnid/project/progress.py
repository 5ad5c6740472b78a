"""How a long run says where it is, and learns that it should stop."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

from pysnid import batch


class Progress(NamedTuple):
    """How far one stage of a run has come, such as 3 of 10 in "Diarizing"."""

    stage: str
    done: int
    total: int


class CancelledError(Exception):
    """The run was cancelled. All that it had computed is kept for the next."""


@dataclass(frozen=True)
class Watch:
    report: Callable[[Progress], None] | None = None
    cancel: Event | None = None

    def check(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError

    def stage(self, name: str) -> batch.Progress:
        def tell(done: int, total: int) -> None:
            self.check()
            if self.report:
                self.report(Progress(name, done, total))

        return tell
