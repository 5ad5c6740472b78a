"""Search by voice: how often the first hit is right, what a probability is worth, and the cost."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from pysnid.formats.spreadsheet import read_spreadsheet
from pysnid.lab.benchmarks.harness import PYSNID, Figure, rate, rate_by_person, run
from pysnid.project.project import Project
from pysnid.project.search import Hit
from pysnid.store.folders import DECISIONS, DIARIZE
from pysnid.store.index import Contents, Index, Indexed, read_index, write_index
from pysnid.store.store import file_digest
from pysnid.timeline import Span, shared_seconds
from pysnid.voice.embedder import unit

BINS = (0.1, 0.5, 0.9, 1.01)
NUM_ITEMS = 100_000
BYTES_PER_RECORDING = 1000
"""About what decisions.json holds of a recording that has one item."""


def measure(data: Path) -> Iterator[Figure]:
    students = clips_of_students(data)
    with TemporaryDirectory() as scratch:
        project = project_of(students, Path(scratch))
        yield from accuracy(project, students)
        yield from on_tapes(diarized(data / "tapes", Path(scratch, "tapes")), data / "tapes")
        yield from cost(project, next(iter(students.values()))[0], Path(scratch, "large"))


def clips_of_students(data: Path) -> dict[str, list[Path]]:
    folders = sorted(path for path in (data / "students").iterdir() if path.is_dir())
    return {folder.name: sorted(folder.iterdir()) for folder in folders}


def fitted_students(students: Mapping[str, Sequence[Path]]) -> list[str]:
    """Every second person is heard by the calibration, and the others test it."""
    return list(students)[1::2]


def project_of(students: Mapping[str, Sequence[Path]], folder: Path) -> Project:
    """Diarize all but each person's first clip, each as a recording."""
    (folder / "clips").mkdir()
    for person, clips in students.items():
        for clip in clips[1:]:
            (folder / "clips" / f"{person}_{clip.name}").symlink_to(clip)
    return diarized(folder / "clips", folder / "results")


def diarized(source: Path, out: Path) -> Project:
    project = Project(out)
    project.add(source)
    project.run()
    return project


def accuracy(project: Project, students: Mapping[str, Sequence[Path]]) -> Iterator[Figure]:
    """Search for each person's first clip. One that is refused counts as a miss."""

    def is_right(hit: Hit) -> bool:
        return hit.file.startswith(f"{hit.query}_")

    queries = {person: clips[0] for person, clips in students.items()}
    hits = project.search(queries, top=NUM_ITEMS, on_problem=lambda error: None)
    for top in (1, 10):
        found = {hit.query for hit in hits if hit.rank <= top and is_right(hit)}
        yield rate(f"Students with a right hit in the first {top}", (p in found for p in students))

    unheard = students.keys() - fitted_students(students)
    trials = [(hit.query, hit.probability, is_right(hit)) for hit in hits if hit.query in unheard]
    yield from reliability("Students", trials, "real")


def on_tapes(project: Project, folder: Path) -> Iterator[Figure]:
    """Search for each solo by its time range, and judge the hits on the other tapes."""
    rows = read_spreadsheet(folder / "items.csv", ["recording", "start", "end", "kind", "singer"])

    def singer_at(hit: Hit) -> str:
        on_tape = [row for row in rows if row["recording"] == hit.recording]
        span = Span(hit.start, hit.end)
        return max(on_tape, key=lambda row: shared_seconds(row.span(), span))["singer"]

    trials = []
    for row in rows:
        if row["kind"] == "solo":
            tape, singer, (start, end) = row["recording"], row["singer"], row.span()
            for hit in project.search(recording=tape, start=start, end=end, top=NUM_ITEMS):
                if hit.recording != tape:
                    trials.append((singer, hit.probability, singer_at(hit) == singer))
    yield from reliability("Tapes", trials, "constructed")


def reliability(
    title: str, trials: Sequence[tuple[str, float, bool]], audio: Literal["real", "constructed"]
) -> Iterator[Figure]:
    """Each trial has the query's person, the hit's probability, and whether the hit is right."""
    for low, high in pairwise(BINS):
        if in_bin := [trial for trial in trials if low <= trial[1] < high]:
            people, probabilities, outcomes = zip(*in_bin, strict=True)
            name = f"{title}, {len(in_bin)} hits with a probability of {low} to {min(high, 1)}"
            yield Figure(f"{name}: their mean", 100 * float(np.mean(probabilities)), "%", audio)
            yield rate_by_person(f"{name}: right", zip(people, outcomes, strict=True), audio)


def cost(project: Project, clip: Path, folder: Path) -> Iterator[Figure]:
    """Time the command on an index of the project's vectors with noise, one to a recording.

    A search takes only the digest of decisions.json, so blanks of the right size stand in for it.
    """
    small, rng = read_index(project.folder), np.random.default_rng(0)
    assert small is not None
    folder.mkdir()
    padding = " " * (NUM_ITEMS * BYTES_PER_RECORDING)
    (folder / DECISIONS).write_text(json.dumps({"command": DIARIZE}) + padding)
    contents: Contents = {}
    for number in range(NUM_ITEMS):
        part, voice = small.part(number % len(small.parts)), small.voice(number % len(small.parts))
        noisy = unit(voice.vector + rng.normal(0, 0.05, len(voice.vector))).astype(np.float32)
        label = f"recording_{number}"
        recording = Indexed(label, label, f"{label}.wav", "0" * 16, "0" * 16)
        contents[recording] = [(part._replace(singer=number), voice._replace(vector=noisy))]
    decisions, is_builtin = file_digest(folder / DECISIONS), small.collection.is_builtin
    write_index(Index.of(contents, small.origin, decisions, is_builtin), folder)

    embedding = run((*PYSNID, "embed", clip, "--out", folder.with_name("embedded")))
    searching = run((*PYSNID, "search", folder, clip, "--top", "10"))
    name = f"A search of {NUM_ITEMS:,} items"
    yield Figure(f"{name}, start-up included", searching.cpu_seconds, "CPU s", "none")
    beyond = searching.cpu_seconds - embedding.cpu_seconds
    yield Figure(f"{name}, beyond `pysnid embed` on the clip", beyond, "CPU s", "none")
    yield Figure(f"{name}: peak memory", searching.megabytes, "MB", "none")
