"""Keep two runs out of one folder."""

import errno
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

BOOKKEEPING = ".pysnid"
"""The hidden folder inside each output folder. Losing it loses nothing of a person's."""
LOCK = f"{BOOKKEEPING}/lock"

_UNSUPPORTED = frozenset({errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL})

logger = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock ends with its process, and may be nested."""
    import filelock  # Slow to import, and most jobs take no lock.

    (folder / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
    # On a disk without flock, filelock would fall back on a marker file. A job that is killed on
    # another node never removes its marker, and every later run would wait for ever.
    lock = filelock.FileLock((folder / LOCK).resolve(), is_singleton=True, fallback_to_soft=False)
    is_held = _acquire(folder, lambda wait: lock.acquire(blocking=wait), filelock.Timeout)
    try:
        yield
    finally:
        if is_held:
            lock.release()


@contextmanager
def between_recipes(folder: Path) -> Iterator[None]:
    """Hold a recipe's work folder, as its own run would."""
    descriptor = _lock_recipe(folder)
    try:
        yield
    finally:
        os.close(descriptor)


def lock_for_children(folder: Path) -> None:
    """A lock that lasts until this process, and all that it becomes or starts, have ended."""
    os.set_inheritable(_lock_recipe(folder), True)


def _lock_recipe(folder: Path) -> int:
    import fcntl

    (folder / BOOKKEEPING).mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / BOOKKEEPING / "recipe.lock", os.O_CREAT | os.O_RDWR, 0o666)
    _acquire(
        folder,
        lambda wait: fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)),
        BlockingIOError,
    )
    return descriptor


def _acquire(folder: Path, take: Callable[[bool], object], busy: type[Exception]) -> bool:
    """Whether the lock is held. Some network file systems have none to give."""
    try:
        take(False)
    except busy:
        logger.warning("%s: waiting for another run to finish with it", folder)
        take(True)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        _say_unlocked(folder)
        return False
    return True


@cache
def _say_unlocked(folder: Path) -> None:
    logger.warning("%s: its file system cannot lock; start no other run in this folder", folder)
