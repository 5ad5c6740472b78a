import errno
import os
import subprocess
import sys

import pytest

KILLED_WITH_THE_LOCK = """
import fcntl, os, pathlib, socket, sys

folder, node, error_number = sys.argv[1:]

def flock(descriptor, operation):
    raise OSError(int(error_number), "no locks here")

fcntl.flock = flock
socket.gethostname = lambda: node

from pysnid.store.folders import locked

with locked(pathlib.Path(folder)):
    os._exit(9)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs flock")
@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_job_killed_on_another_node_holds_up_nobody(tmp_path, error_number):
    for node in ("node1", "node2"):
        command = [sys.executable, "-c", KILLED_WITH_THE_LOCK, tmp_path, node, str(error_number)]
        job = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert job.returncode == 9, job.stderr
        assert "cannot lock" in job.stderr
