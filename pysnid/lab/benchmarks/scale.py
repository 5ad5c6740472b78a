"""What large jobs cost on one core: a day's tape, and each of the two recipes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import PYSNID, Figure, read_night, run, write_tape
from pysnid.store.folders import CACHE

NUM_RECORDINGS, SECONDS_EACH = 100, 120
CORPUS = f"{NUM_RECORDINGS} recordings of {SECONDS_EACH} s"


def measure(data: Path) -> Iterator[Figure]:
    night = read_night(data)
    for part in (_long_tape, _corpus):
        with TemporaryDirectory() as scratch:
            for name, value, unit in part(night, Path(scratch)):
                yield Figure(name, value, unit, "constructed")
    with TemporaryDirectory() as scratch:
        run((*PYSNID, "init", scratch))
        recipe = Path(scratch, "egs/snid_karaoke/run.sh")
        minutes = run((recipe, "--corpus", data / "ravdess", "--nj", "1")).cpu_seconds / 60
    yield Figure("The default method over RAVDESS's whole experiment", minutes, "CPU min", "real")


def write_corpus(folder: Path, night: Samples) -> None:
    length = SECONDS_EACH * SAMPLE_RATE
    folder.mkdir()
    for number, start in enumerate(np.linspace(0, len(night) - length, NUM_RECORDINGS, dtype=int)):
        write_tape(folder / f"{number}.wav", night[start : start + length], repeats=1)


def recipe_on(corpus: Path, recipes: Path) -> list[str | Path]:
    """Copy the recipes into a folder, and give the command that diarizes the corpus."""
    run((*PYSNID, "init", recipes))
    return [recipes / "egs/diadems/run.sh", "--data", corpus]


def _corpus(night: Samples, at: Path) -> Iterator[tuple[str, float, str]]:
    write_corpus(at / "corpus", night)
    cost = run([*recipe_on(at / "corpus", at / "recipes"), "--nj", "1", "--work", at / "work"])
    name, hours = f"The recipe on {CORPUS}", NUM_RECORDINGS * SECONDS_EACH / 3600
    yield f"{name}: for each hour", cost.cpu_seconds / hours, "CPU s"
    yield f"{name}: disk for each hour", _megabytes_in(at / "work") / hours, "MB"
    yield f"{name}: peak memory of any process", cost.megabytes, "MB"


def _long_tape(night: Samples, at: Path) -> Iterator[tuple[str, float, str]]:
    seconds = []
    for repeats in (4, 40):
        write_tape(at / "tape.wav", night, repeats)
        out, hours = at / str(repeats), repeats * len(night) / SAMPLE_RATE / 3600
        cost = run((*PYSNID, "diarize", at / "tape.wav", "--out", out))
        name, cached = f"pysnid diarize, {hours:.1f} h", _megabytes_in(out / CACHE)
        labels = {turn.label for turn in read_rttm(out / "rttm").get("tape", [])}
        seconds.append(cost.cpu_seconds)
        yield name, cost.cpu_seconds, "CPU s"
        yield f"{name}: peak memory", cost.megabytes, "MB"
        yield f"{name}: cache for each hour", cached / hours, "MB"
        yield f"{name}: other files for each hour", (_megabytes_in(out) - cached) / hours, "MB"
        yield f"{name}: singers found, of 6", len(labels), ""
    yield "Ten times the tape takes", seconds[1] / seconds[0], "times"


def _megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
