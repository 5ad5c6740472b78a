"""What a second core gains, in wall time. Nothing else may run on the machine meanwhile."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pysnid.batch import allotted_cores
from pysnid.errors import UserError
from pysnid.lab.benchmarks.harness import PYSNID, Figure, read_night, run, write_tape
from pysnid.lab.benchmarks.scale import CORPUS, recipe_on, write_corpus


def measure(data: Path) -> Iterator[Figure]:
    if allotted_cores() < 2:
        raise UserError("this benchmark needs two cores")
    night = read_night(data)
    with TemporaryDirectory() as scratch:
        corpus, tape = Path(scratch, "corpus"), Path(scratch, "tape.wav")
        write_corpus(corpus, night)
        write_tape(tape, night, repeats=4)
        recipe = recipe_on(corpus, Path(scratch, "recipes"))
        seconds: dict[str, list[float]] = {}
        for cores in (1, 2):
            out = Path(scratch, str(cores))
            commands: dict[str, list[str | Path]] = {
                f"The recipe on {CORPUS}": [*recipe, "--nj", str(cores), "--work", out / "work"],
                f"pysnid diarize on {CORPUS}": [*PYSNID, "diarize", corpus, "--out", out / "many"],
                "pysnid diarize on one tape": [*PYSNID, "diarize", tape, "--out", out / "one"],
            }
            for name, command in commands.items():
                seconds.setdefault(name, []).append(run(command, cores).seconds)
    for name, (one, two) in seconds.items():
        yield Figure(f"{name}: on one core", one, "s", "constructed")
        yield Figure(f"{name}: as fast on two by", one / two, "times", "constructed")
