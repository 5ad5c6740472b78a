"""Whole processes under a stopwatch, and the long tape that they work on."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.errors import UserError
from pysnid.store.sources import open_sources

PYSNID = (sys.executable, "-m", "pysnid")

# A child's peak memory starts from its parent's, so a small process starts the measured one.
_STOPWATCH = """
import os, resource, subprocess, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
status = subprocess.call(sys.argv[2:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


def run(command: Sequence[str | Path], cores: int = 1) -> Cost:
    """What a command costs on that many cores, start-up included. Linux only."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        ended = subprocess.run(
            [sys.executable, "-IS", "-c", _STOPWATCH, str(cores), *command],
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            check=False,
        )
        seconds = time.perf_counter() - started
        if ended.returncode:
            log.seek(0)
            raise UserError(f"{command[0]} failed:\n{log.read()[-2000:]}")
    return Cost(seconds, *map(float, ended.stdout.split()))


def read_night(data: Path) -> Samples:
    (night,) = open_sources([data / "night" / "voice"]).utterances.values()
    return night.audio.read()


def write_tape(path: Path, samples: Samples, repeats: int) -> None:
    pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as tape:
        for _ in range(repeats):
            tape.write(pcm)
