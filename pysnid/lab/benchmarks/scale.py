"""What large jobs cost: many recordings, a day's tape, and a whole experiment."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import PYSNID, Figure, read_night, run, write_tape

NUM_RECORDINGS = 100
SECONDS_EACH = 120


def measure(data: Path) -> Iterator[Figure]:
    night = read_night(data)
    for part in (_corpus, _long_tape):
        with TemporaryDirectory() as scratch:
            for name, value, unit in part(night, Path(scratch)):
                yield Figure(name, value, unit, "constructed")
    with TemporaryDirectory() as scratch:
        run((*PYSNID, "init", scratch))
        recipe = Path(scratch, "egs/snid_karaoke/run.sh")
        cost = run((recipe, "--corpus", data / "ravdess", "--nj", "1"))
    yield Figure(
        "The default method over RAVDESS's whole experiment",
        cost.cpu_seconds / 60,
        "CPU min",
        "real",
    )


def _corpus(night: Samples, at: Path) -> Iterator[tuple[str, float, str]]:
    length, hours = SECONDS_EACH * SAMPLE_RATE, NUM_RECORDINGS * SECONDS_EACH / 3600
    (at / "corpus").mkdir()
    for number, start in enumerate(np.linspace(0, len(night) - length, NUM_RECORDINGS, dtype=int)):
        write_tape(at / "corpus" / f"{number}.wav", night[start : start + length], repeats=1)
    run((*PYSNID, "init", at / "recipes"))
    recipe = (at / "recipes/egs/diadems/run.sh", "--data", at / "corpus")
    one, two = (run((*recipe, "--nj", str(nj), "--work", at / str(nj)), nj) for nj in (1, 2))
    written = sum(path.stat().st_size for path in (at / "1").rglob("*") if path.is_file())
    yield f"The recipe on {NUM_RECORDINGS} recordings, --nj 1", one.seconds, "s"
    yield "The same with --nj 2, as fast by", one.seconds / two.seconds, "times"
    diarize = (*PYSNID, "diarize", at / "corpus", "--out")
    alone, both = (run((*diarize, at / f"out{cores}"), cores) for cores in (1, 2))
    yield "pysnid diarize on that folder, on one core", alone.seconds, "s"
    yield "The same on two cores, as fast by", alone.seconds / both.seconds, "times"
    yield "CPU time per hour of audio", one.cpu_seconds / hours, "s"
    yield "Disk per hour of audio", written / 2**20 / hours, "MB"
    yield "Peak memory of any process", one.megabytes, "MB"


def _long_tape(night: Samples, at: Path) -> Iterator[tuple[str, float, str]]:
    seconds = []
    for repeats in (4, 40):
        write_tape(at / "tape.wav", night, repeats)
        cost = run((*PYSNID, "diarize", at / "tape.wav", "--out", at / str(repeats)))
        name = f"pysnid diarize, {repeats * len(night) / SAMPLE_RATE / 3600:.1f} h"
        labels = {turn.label for turn in read_rttm(at / str(repeats) / "rttm").get("tape", [])}
        seconds.append(cost.seconds)
        yield name, cost.seconds, "s"
        yield f"{name}: peak memory", cost.megabytes, "MB"
        yield f"{name}: singers found, of 6", len(labels), ""
    yield "Ten times the tape takes", seconds[1] / seconds[0], "times"
