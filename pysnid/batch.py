"""Process many recordings in parallel, so that one bad file does not stop the others."""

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
"""A function that is called with the number of items done, and the total number."""


def quietly(done: int, total: int) -> None:
    """Ignore a report of progress."""


class Rising:
    """Combine the progress of several phases and threads into thousandths that never decrease."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._shown, self._lock = progress, -1, threading.Lock()

    def phase(self, start: float, end: float) -> Progress:
        """Make the `Progress` of a phase that covers `start` to `end` of the whole, from 0 to 1."""

        def tell(done: int, total: int) -> None:
            left = (end - start) * (1 - done / total) if total else 0
            with self._lock:
                if (reached := int(1000 * (end - left))) > self._shown:
                    self._shown = reached
                    self._progress(reached, 1000)

        return tell


def allotted_cores() -> int:
    """Count the cores that this process may use, which Slurm or taskset may limit."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress = quietly,
    workers: int | None = None,
) -> Iterator[tuple[Item, Result | UserError]]:
    """Process items in parallel, and yield each in order with its result or its `UserError`.

    Only a few results are held in memory at a time.

    Parameters
    ----------
    work
        The function to call on each item.
    items
        The items.
    progress
        Is told how many items are done.
    workers
        The number of threads. By default there is one for each allotted core.
    """

    def attempt(item: Item) -> Result | UserError:
        try:
            return work(item)
        except UserError as error:
            return error

    # Threads are mostly enough, since NumPy, the decoders and our kernels all release the GIL.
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


def results_of(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> Iterator[Result]:
    """As `each`, for work that cannot go on without an item. The first `UserError` is raised."""
    for _, outcome in each(work, items, workers=workers):
        if isinstance(outcome, UserError):
            raise outcome
        yield outcome


@contextmanager
def ahead_of(items: Iterator[Item], lead: int = 16) -> Iterator[Iterator[Item]]:
    """Prefetch up to `lead` items in another thread, while the caller uses the earlier ones."""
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
