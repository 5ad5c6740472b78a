"""The process that carries out one task for `app.jobs`.

Its first line of input names the task. Each further line asks it to let go of the project's folder,
and the end of its input ends it. It prints its progress and its outcome as lines of JSON.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import IO

from pysnid.errors import UserError

QUIET = 1.0
"""Seconds after a person's last edit before any other work takes the folder."""
REPORT_INTERVAL = 0.1


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It is for the server to stop.
    # A command in wav.scp must neither read the requests nor write among the replies.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "nice"):
        os.nice(5)  # The page and the player come first.
    task, folder, arguments = json.loads(requests.readline())
    wanted, lock, last_report = threading.Event(), threading.Lock(), {"": 0.0}
    threading.Thread(target=_listen, args=[requests, wanted], daemon=True).start()

    def reply(**message: object) -> None:
        with lock:
            print(json.dumps(message), file=replies, flush=True)

    def report(progress: tuple[str, int, int]) -> None:
        stage, now = progress[0], time.monotonic()
        if now - last_report.get(stage, 0.0) > REPORT_INTERVAL:
            last_report[stage] = now
            reply(progress=progress)

    from pysnid.app.tasks import Tasks
    from pysnid.app.wording import for_page

    logging.basicConfig(format="%(message)s")
    # Waiting for the server's edits is what this process is meant to do.
    logging.getLogger("pysnid.store.folders").setLevel(logging.ERROR)
    try:
        reply(result=getattr(Tasks(Path(folder), report, wanted), task)(**arguments))
    except (UserError, OSError) as error:
        reply(error=for_page(str(error), Path(folder)))
    sys.stderr.flush()
    os._exit(0)  # Python would wait for any thread that is in the middle of a tape.


def _listen(requests: IO[str], wanted: threading.Event) -> None:
    timer = None
    for _ in requests:
        if timer:
            timer.cancel()
        wanted.set()
        timer = threading.Timer(QUIET, wanted.clear)
        timer.start()
    os._exit(0)


if __name__ == "__main__":
    main()
