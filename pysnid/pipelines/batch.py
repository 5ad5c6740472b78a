"""Work on many recordings at once, where one bad file must not cost the others their results."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from pysnid.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many items are done, and how many there are."""


def quietly(done: int, total: int) -> None:
    """Progress that nobody watches."""


class Rising:
    """One count of thousandths over several phases and threads, which never goes back."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._shown, self._lock = progress, -1, threading.Lock()

    def phase(self, start: float, end: float) -> Progress:
        """For the work that takes up this share of the whole, which is 0 to 1."""

        def tell(done: int, total: int) -> None:
            left = (end - start) * (1 - done / total) if total else 0
            with self._lock:
                if (reached := int(1000 * (end - left))) > self._shown:
                    self._shown = reached
                    self._progress(reached, 1000)

        return tell


def allotted_cores() -> int:
    """The cores that this process may use, which under Slurm or taskset is not all of them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress = quietly,
    workers: int | None = None,
) -> Iterator[tuple[Item, Result | UserError]]:
    """Each item, in order, with its result or its error. Few results are held at a time."""

    def attempt(item: Item) -> Result | UserError:
        try:
            return work(item)
        except UserError as error:
            return error

    # Threads mostly do, since NumPy, the decoders and our kernels all release the interpreter.
    workers = workers or allotted_cores()
    pool = ThreadPoolExecutor(workers)
    ahead: deque[Future[Result | UserError]] = deque()
    try:
        for done, item in enumerate(items):
            progress(done, len(items))
            for later in items[done + len(ahead) : done + 8 * workers]:
                ahead.append(pool.submit(attempt, later))
            yield item, ahead.popleft().result()
        progress(len(items), len(items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def ahead_of(items: Iterator[Item], lead: int = 16) -> Iterator[Iterator[Item]]:
    """The same items, of which another thread makes the next few while the caller uses this one."""
    pool = ThreadPoolExecutor(1)

    def make() -> Item | None:
        return next(items, None)

    def made() -> Iterator[Item]:
        coming = deque(pool.submit(make) for _ in range(lead))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(make))
            yield item

    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)
