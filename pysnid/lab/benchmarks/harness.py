"""What the benchmarks share: measured figures, the scorer for each corpus, and timed processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import soundfile

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.errors import UserError
from pysnid.formats.files import read_text
from pysnid.identification.default import DefaultMethod
from pysnid.identification.method import DefaultSettings
from pysnid.methods import with_scorer
from pysnid.metrics.bootstrap import bootstrap
from pysnid.metrics.der import ErrorTimes
from pysnid.pipelines.methods import find_encoder
from pysnid.pipelines.voice_model import choose_scorer, ready
from pysnid.store.sources import open_sources
from pysnid.timeline import Turn
from pysnid.voice.scorer import LEFT_OUT, Scorer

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


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    audio: Literal["real", "constructed", "synthetic", "none"]

    def __str__(self) -> str:
        audio = "" if self.audio == "none" else f" [{self.audio} audio]"
        return f"{self.value:9.2f} {self.unit:<7} {self.measure}{audio}"


def share(
    measure: str,
    parts: Sequence[tuple[float, float]],
    audio: Literal["real", "constructed"] = "real",
    seed: int = 0,
) -> Figure:
    """The sum of the parts over that of their wholes, with a bootstrap interval of 95 %."""
    value, low, high = bootstrap(parts, seed)
    spread = f" ({low:.1f} to {high:.1f}, over {len(parts)})" if len(parts) > 1 else ""
    return Figure(measure + spread, value, "%", audio)


def rate(measure: str, outcomes: Iterable[bool]) -> Figure:
    return share(measure, [(outcome, 1) for outcome in outcomes])


def rate_by_person(
    measure: str,
    outcomes: Iterable[tuple[str, bool]],
    audio: Literal["real", "constructed"] = "real",
) -> Figure:
    """One person's trials are alike, so the interval resamples the people."""
    by_person = defaultdict(list)
    for person, is_right in outcomes:
        by_person[person].append(is_right)
    return share(measure, [(sum(results), len(results)) for results in by_person.values()], audio)


def error_rate(measure: str, errors: Iterable[ErrorTimes]) -> Figure:
    """DER on constructed recordings."""
    return share(measure, [(times.wrong, times.scored) for times in errors], "constructed")


def default_scorer() -> Scorer:
    """With the network that a new result would get."""
    return ready(choose_scorer(Scorer()))


def new_model_method(scorer: Scorer, encoder: str | None = None) -> DefaultSettings:
    folder = "" if not scorer.is_builtin else find_encoder() if encoder is None else encoder
    return with_scorer(DefaultMethod(encoder=folder), scorer)


@dataclass(frozen=True)
class Scorers:
    by_corpus: Mapping[str, Scorer] = field(default_factory=dict)

    @classmethod
    def of_folds(cls, folder: Path, network: str) -> Self:
        lists = folder.glob(f"*/{LEFT_OUT}")
        return cls(
            {name: Scorer(str(f.parent), network) for f in lists for name in read_text(f).split()}
        )

    def __getitem__(self, corpus: str) -> Scorer:
        return self.by_corpus[corpus] if self.by_corpus else default_scorer()

    def for_soloists(self, reference: Iterable[Turn], data: Path) -> Scorer:
        """Those of a constructed recording come from one corpus, but for a choir's leader."""
        homes = {path.name: path.parent.name for path in data.glob("voices/*/*")}
        labels = {turn.label for turn in reference}
        if any(label.startswith("actor") for label in labels):
            return self["ravdess"]
        return self[min({homes[name] for name in labels & homes.keys()} - {"csd"}, default="mir1k")]


SHIPPED = Scorers()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


def run(command: Sequence[str | Path], cores: int = 1) -> Cost:
    """What a command costs on that many cores, start-up included. Linux only."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled already.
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
