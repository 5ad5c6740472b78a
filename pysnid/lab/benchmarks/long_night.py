"""`pysnid tracks` on three hours as a phone stores them: time and memory."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.batch import allotted_cores
from pysnid.corpora.layouts import read_corpus
from pysnid.formats.audio import Audio
from pysnid.formats.audio.writing import encode
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.lab.benchmarks.harness import PYSNID, Figure, run
from pysnid.pipelines.identification import enroll
from pysnid.store.models import save_model

SECONDS, RATE = 3 * 3600, 48_000


def measure(data: Path, seconds: float = SECONDS) -> Iterator[Figure]:
    cores = min(2, allotted_cores())
    where = "on one core" if cores == 1 else "on two cores"
    night = read_data_dir(data / "night" / "backing")
    (source,) = (each.audio for each in night.utterances.values())
    regulars = {turn.label for turns in (night.turns or {}).values() for turn in turns}
    with tempfile.TemporaryDirectory() as scratch:
        recording, model = Path(scratch, "night.m4a"), Path(scratch, "singers")
        _record(source, seconds, recording)
        save_model(enroll(singing=_first_songs(data / "mir1k", regulars)), model)
        for name, options in (("numbered", []), ("named", ["--singers", str(model)])):
            command: list[str | Path] = [
                *PYSNID,
                "tracks",
                recording,
                "--out",
                Path(scratch, name),
                *options,
            ]
            cost = run(command, cores)
            what = f"{seconds / 60:.0f} minutes of 48 kHz stereo AAC to {name} tracks, {where}"
            yield Figure(what, cost.seconds, "s", "constructed")
            yield Figure(f"{what}, processor time", cost.cpu_seconds, "s", "constructed")
            yield Figure(f"{what}, peak memory", cost.megabytes, "MB", "constructed")


def _record(source: Audio, seconds: float, path: Path) -> None:
    """The source over and over, in two channels that differ."""
    length, resampler = source.duration(), soxr.ResampleStream(SAMPLE_RATE, RATE, 1)
    rounds = (replace(source, end=min(length, left)) for left in np.arange(seconds, 0, -length))
    mono = (resampler.resample_chunk(block) for audio in rounds for block in audio.blocks())
    stereo = (np.column_stack([block, 0.8 * np.roll(block, 9)]) for block in mono)
    encode(stereo, path, codec="aac", rate=RATE, options={"aac_coder": "fast"})


def _first_songs(mir1k: Path, singers: set[str]) -> dict[str, list[tuple[Samples, int]]]:
    """Which the night does not hold."""
    singing = read_corpus(mir1k).singing
    clips: dict[str, list[tuple[Samples, int]]] = {}
    for id_, clip in singing.utterances.items():
        if clip.speaker in singers and singing.songs[id_].endswith("_1"):
            clips.setdefault(clip.speaker, []).append((clip.audio.read(), SAMPLE_RATE))
    return clips
