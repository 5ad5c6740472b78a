"""How well singers are linked across recordings, and what a large collection costs."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pysnid.arrays import Integers
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.formats.roster import Roster
from pysnid.frontend.timbre import APERIODICITY, LEVEL
from pysnid.lab.benchmarks.harness import Figure, default_scorer
from pysnid.metrics.der import compare
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.pipelines.linking import link_collection, voiceprints
from pysnid.store.folders import DIARIZE
from pysnid.store.output import Output
from pysnid.store.singers import take_singers, write_singers
from pysnid.timeline import Span, Timelines, Turn
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

Recording = tuple[str, list[Turn], dict[str, Voiceprint]]


def measure(data: Path) -> Iterator[Figure]:
    for name in ("solo_dev", "solo_eval"):
        yield from error_rates(data / "turns" / name)
    for size in (1_000, 10_000):
        yield from large_collection(size)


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
        links = link_collection(Roster(), {}, collection, method.scorer)
        linked = {id_: links.relabel(id_, turns) for id_, turns, _ in collection}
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
    with tempfile.TemporaryDirectory() as out:
        for occasion in ("linked", "linked again"):
            started = time.process_time()
            output = Output(Path(out), DIARIZE)
            with output.publishing() as draft:
                roster = take_singers(output)
                links = link_collection(roster, {}, collection, Scorer())
                write_singers(output, roster, links.tallies, draft)
            seconds = time.process_time() - started
            yield Figure(f"{size:,} recordings {occasion}", seconds, "CPU s", "none")
        stored = sum(file.stat().st_size for file in Path(out).rglob("*") if file.is_file())
    yield Figure(f"{size:,} recordings: the roster on disk", stored / 1e6, "MB", "none")
