"""Processes that work for this one's threads, which would otherwise queue for the interpreter.

multiprocessing's outlive a parent that is killed, and complain of leaks after Ctrl-C.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler
from queue import SimpleQueue
from typing import IO, Any

from pysnid.errors import UserError

logger = logging.getLogger(__name__)


@contextmanager
def in_processes(work: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """The same function, which each thread that calls it has a process of its own carry out.

    It and its arguments must pickle. What it logs or raises is logged or raised here.
    """
    processes: dict[int, subprocess.Popen[bytes]] = {}
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def call(*arguments: object) -> None:
        requests: list[object] = [arguments]
        if (thread := threading.get_ident()) not in processes:
            pipe = subprocess.PIPE
            processes[thread] = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
            requests.insert(0, work)
        process = processes[thread]
        assert process.stdin and process.stdout
        try:
            for request in requests:
                _send(request, process.stdin)
            notes, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            message = (
                "one of pysnid's processes was stopped, perhaps because the memory was full; "
                "close other programs or use fewer cores, and try again"
            )
            raise ChildProcessError(message) from None
        for level, note in notes:
            logger.log(level, "%s", note)
        if error:
            raise error

    try:
        yield call
    finally:
        for process in [*processes.values()]:
            with suppress(BrokenPipeError), process:
                process.kill()


def _send(value: object, stream: IO[bytes]) -> None:
    pickle.dump(value, stream)
    stream.flush()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It is for the parent to stop.
    # A command in wav.scp must neither read the requests nor write among the replies.
    source, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    work, requests = pickle.load(source), SimpleQueue[Any]()

    def listen() -> None:
        with suppress(EOFError):
            while True:
                requests.put(pickle.load(source))
        os._exit(0)  # The parent has gone, perhaps in the middle of an item.

    threading.Thread(target=listen, daemon=True).start()
    logging.getLogger("pysnid").addHandler(notes := BufferingHandler(capacity=10_000))
    while True:
        error = None
        try:
            work(*requests.get())
        except (UserError, OSError) as raised:
            error = raised
        _send(([(note.levelno, note.getMessage()) for note in notes.buffer], error), replies)
        notes.flush()


if __name__ == "__main__":
    _serve()
