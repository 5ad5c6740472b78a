"""How well singers are linked across recordings, and what a large collection costs."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Integers
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.timbre import APERIODICITY, LEVEL
from pysnid.lab.benchmarks.harness import PYSNID, Figure, default_scorer, run, write_tape
from pysnid.metrics.der import compare
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.pipelines.linking import link_turns, voiceprints
from pysnid.timeline import Span, Timelines, Turn
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

Recording = tuple[str, list[Turn], dict[str, Voiceprint]]


def measure(data: Path) -> Iterator[Figure]:
    for name in ("solo_dev", "solo_eval"):
        yield from error_rates(data / "turns" / name)
    for size in (1_000, 10_000):
        yield from large_collection(size)
    yield from adding_a_tape(data)


def error_rates(folder: Path) -> Iterator[Figure]:
    """DER with one label mapping for all the recordings, as if they were one tape."""
    directory, method = read_data_dir(folder), DefaultDiarizer(scorer=default_scorer())
    reference = directory.turns or {}
    collections: dict[str, list[Recording]] = {"true turns": [], "the audio alone": []}
    for id_, tape in directory.utterances.items():
        features = features_of(tape, method.front_ends())
        found = diarize_features(method, features, Hints()).singing
        true = [Turn(*turn.span, turn.label) for turn in reference[id_]]
        for collection, turns in zip(collections.values(), (true, found), strict=True):
            collection.append((id_, turns, voiceprints(features, turns, method.scorer)))
    stride = max(tape.audio.duration() for tape in directory.utterances.values())

    def end_to_end(timelines: Timelines) -> list[Turn]:
        return [
            replace(turn, start=turn.start + place * stride, end=turn.end + place * stride)
            for place, id_ in enumerate(directory.utterances)
            for turn in timelines[id_]
        ]

    for source, collection in collections.items():
        linked = link_turns(collection, method.scorer)
        whole = [Span(0.0, stride * len(linked))]
        der = compare(end_to_end(reference), end_to_end(linked), whole, collar=0.25).times.der
        yield Figure(f"{folder.name}, linked from {source}: DER", der, "%", "constructed")


def large_collection(size: int) -> Iterator[Figure]:
    """Three singers a recording, of one person for each recording. Only the cost is real."""
    rng = np.random.default_rng(0)
    people = rng.normal(0, 2, size=(size, APERIODICITY))
    casts = [rng.choice(size, 3, replace=False) for _ in range(size)]
    turns = [Turn(10.0 * n, 10.0 * (n + 1), f"singer{n + 1}") for n in range(3)]

    def simulate(cast: Integers) -> dict[str, Voiceprint]:
        means = np.repeat(people[cast], round(turns[0].duration / SHIFT), axis=0)
        timbre = np.insert(means + rng.normal(size=means.shape), LEVEL, 0, axis=1)
        return voiceprints({"timbre": timbre.astype(np.float32)}, turns, Scorer())

    collection = [(str(id_), turns, simulate(cast)) for id_, cast in enumerate(casts)]
    started = time.process_time()
    link_turns(collection, Scorer())
    yield Figure(f"{size:,} recordings linked", time.process_time() - started, "CPU s", "none")


def adding_a_tape(data: Path, size: int = 1_000) -> Iterator[Figure]:
    """Time one ten-minute tape alone, and added to a linked project of half-minute excerpts."""
    tapes = read_data_dir(data / "tapes").utterances.values()
    samples = np.concatenate([tape.audio.read() for tape in tapes])
    new, old = np.split(samples, [600 * SAMPLE_RATE])
    length = 30 * SAMPLE_RATE
    with tempfile.TemporaryDirectory() as scratch:
        collection, tape = Path(scratch, "collection"), Path(scratch, "new.wav")
        collection.mkdir()
        for number, start in enumerate(np.linspace(0, len(old) - length, size, dtype=int)):
            write_tape(collection / f"{number}.wav", old[start : start + length], repeats=1)
        write_tape(tape, new, repeats=1)
        diarize, project = (*PYSNID, "diarize", "--link", "--out"), Path(scratch, "project")
        run((*diarize, project, collection), cores=2)
        alone = run((*diarize, Path(scratch, "alone"), tape))
        added = run((*diarize, project, tape))
        again = run((*diarize, project))
    yield Figure("A ten-minute tape alone", alone.seconds, "s", "constructed")
    yield Figure(f"The same, added to {size:,} recordings", added.seconds, "s", "constructed")
    yield Figure("That project, when nothing has changed", again.seconds, "s", "constructed")
