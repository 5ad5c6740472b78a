"""What the form of the input costs: time for many files, and accuracy in each format."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from pysnid.arrays import SAMPLE_RATE
from pysnid.corpora.layouts import read_corpus
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.audio.writing import encode
from pysnid.formats.kaldi.datadir import Utterance, read_data_dir
from pysnid.formats.rttm import Regions
from pysnid.lab.benchmarks.harness import Figure
from pysnid.pipelines.diarization import diarize
from pysnid.pipelines.identification import by_person, enroll, identify
from pysnid.pipelines.scoring import score
from pysnid.timeline import Timelines


@dataclass(frozen=True)
class Storage:
    suffix: str
    coding: str
    """libsndfile's name, in capitals, or FFmpeg's."""
    rate: int
    gain_db: float = 0.0
    offset: float = 0.0

    def copy(self, clip: Utterance, folder: Path) -> Utterance:
        samples = soxr.resample(clip.audio.read(), SAMPLE_RATE, self.rate)
        samples = samples * 10 ** (self.gain_db / 20) + self.offset
        path = folder / f"clip.{self.suffix}"
        if self.coding.isupper():
            with soundfile.SoundFile(path, "w", self.rate, 1, self.coding) as sound:
                # libsndfile's Vorbis encoder overflows its stack on a long block.
                for block in np.array_split(samples, len(samples) // self.rate + 1):
                    sound.write(block)
        else:
            fast = {"aac_coder": "fast"}
            encode(
                [samples], path, codec=self.coding, rate=self.rate, bit_rate=96_000, options=fast
            )
        return replace(clip, audio=Audio(path))


STORAGES = {
    "16-bit WAV, 16 kHz": Storage("wav", "PCM_16", 16_000),
    "8-bit WAV, 22 kHz": Storage("wav", "PCM_U8", 22_050),
    "32-bit RF64, 192 kHz": Storage("rf64", "PCM_32", 192_000),
    "AIFF, 44 kHz": Storage("aiff", "PCM_16", 44_100),
    "24-bit FLAC, 96 kHz": Storage("flac", "PCM_24", 96_000),
    "MP3, 44 kHz": Storage("mp3", "mp3", 44_100),
    "Ogg Vorbis, 44 kHz": Storage("ogg", "VORBIS", 44_100),
    "Opus, 48 kHz": Storage("opus", "libopus", 48_000),
    "AAC in MP4, 48 kHz": Storage("mp4", "aac", 48_000),
    "16-bit WAV, 30 dB down": Storage("wav", "PCM_16", 16_000, gain_db=-30),
    "24-bit WAV, 60 dB down": Storage("wav", "PCM_24", 16_000, gain_db=-60),
    "float WAV, 20 dB up, DC offset": Storage("wav", "FLOAT", 16_000, gain_db=20, offset=0.5),
    "16-bit WAV, 8 kHz": Storage("wav", "PCM_16", 8_000),
}


def measure(data: Path) -> Iterator[Figure]:
    yield from many_files()
    yield from accuracy(data)
    yield from error_rate(data)


def many_files() -> Iterator[Figure]:
    """Both commands as a user runs them, on short WAV files of a hundred singers."""
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(count):
                write_wav(
                    Path(scratch, f"in/singer {number % 100}/take {number}.wav"), np.zeros(1600)
                )
            started = time.perf_counter()
            for arguments in (["import", "in", "data"], ["validate", "data"]):
                command = [sys.executable, "-m", "pysnid", "data", *arguments]
                subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            seconds = time.perf_counter() - started
        yield Figure(f"Import and validate {count:,} files", seconds, "s", "none")


def accuracy(data: Path) -> Iterator[Figure]:
    """MIR-1K's voice, enrolled from the files as they are and tested on every third clip."""
    corpus = read_corpus(data / "mir1k")
    clips, (fold,) = corpus.singing, corpus.folds
    model = enroll(singing=by_person(clips.subset(fold.adaptation)))
    trials = [clips.utterances[id_] for id_ in fold.test[::3]]
    with tempfile.TemporaryDirectory() as scratch:
        for name, storage in STORAGES.items():
            right = sum(
                identify(model, storage.copy(clip, Path(scratch)), closed_set=True).singer
                == clips.speaker_name(clip.speaker)
                for clip in trials
            )
            measured = f"MIR-1K voice, {len(trials)} clips, as {name}: accuracy"
            yield Figure(measured, 100 * right / len(trials), "%", "real")


def error_rate(data: Path) -> Iterator[Figure]:
    """The first two recordings of solo_eval and of field_eval, from the audio alone."""
    tapes: list[Utterance] = []
    reference: Timelines = {}
    uem: Regions = {}
    for name in ("solo_eval", "field_eval"):
        directory = read_data_dir(data / "turns" / name)
        part = directory.subset(list(directory.utterances)[:2])
        tapes += list(part.utterances.values())
        reference |= part.turns or {}
        uem |= part.uem or {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, storage in STORAGES.items():
            found = {tape.id: diarize(storage.copy(tape, Path(scratch))).singing for tape in tapes}
            der = score(reference, found, uem, collar=0.25).total.der
            yield Figure(f"{len(tapes)} recordings as {name}: DER", der, "%", "constructed")
