"""What the commands cost on one core, from one short clip to a thousand files and a long video."""

import shutil
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import av
import numpy as np

import pysnid
from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.audio import write_wav
from pysnid.lab.benchmarks.harness import PYSNID, Cost, Figure, read_night, run
from pysnid.store.sources import find_audio

NUM_PEOPLE, NUM_FILES = 20, 1000
CLIP_SECONDS, TAPE_SECONDS, VIDEO_SECONDS = 10, 600, 3600
ROUNDS = 3
"""A command that takes a second or two is run so often, and its least processor time counts."""
_PICTURES_PER_SECOND = 25


def measure(data: Path) -> Iterator[Figure]:
    night = read_night(data)
    with TemporaryDirectory() as scratch:
        at = Path(scratch)
        write_wav(at / "clip.wav", night[60 * SAMPLE_RATE :][: CLIP_SECONDS * SAMPLE_RATE])
        write_wav(at / "tape.wav", night[: TAPE_SECONDS * SAMPLE_RATE])
        yield from _one_clip(data, at)
        yield from _many_files(data, at)
        _write_video(at / "video.webm", np.resize(night, VIDEO_SECONDS * SAMPLE_RATE))
        name = f"diarize an hour of WebM, of {(at / 'video.webm').stat().st_size / 1e6:.0f} MB"
        yield from _figures(name, _diarize(at / "video.webm", at / "video"), "constructed")


def _one_clip(data: Path, at: Path) -> Iterator[Figure]:
    clip, model = at / "clip.wav", at / "model"
    for person in sorted(data.glob("students/*/"))[:NUM_PEOPLE]:
        shutil.copytree(person, at / "people" / person.name)
    enrolling = run([*PYSNID, "enroll", "--singing", at / "people", "--out", model])
    yield from _figures(f"enroll {NUM_PEOPLE} people", enrolling)
    yield from _figures("identify the clip", _least("identify", model, clip))
    diarizing = [_diarize(clip, at / f"clip{number}") for number in range(ROUNDS)]
    yield from _figures("diarize the clip", min(diarizing, key=lambda cost: cost.cpu_seconds))
    with_empty_cache = "env", f"XDG_CACHE_HOME={at / 'empty'}", *PYSNID
    first = run([*with_empty_cache, "diarize", clip, "--out", at / "first"])
    yield from _figures("diarize the clip, in the first run on a computer", first)

    loaded = pysnid.load_model(model)
    seconds = _second_call(lambda: pysnid.identify(loaded, clip))
    yield Figure("pysnid.identify on the clip, a second time", seconds, "CPU s", "real")
    seconds = _second_call(lambda: pysnid.diarize(at / "tape.wav"))
    yield Figure("pysnid.diarize on the tape, a second time", seconds, "CPU s", "constructed")


def _second_call(call: Callable[[], object]) -> float:
    call()  # It loads the libraries and the networks.
    started = time.process_time()
    call()
    return time.process_time() - started


def _many_files(data: Path, at: Path) -> Iterator[Figure]:
    (files := at / "files").mkdir()
    for file in find_audio(data / "field_clips")[:NUM_FILES]:
        shutil.copy(file.path, files)
    project, tape = at / "project", at / "tape.wav"
    yield from _figures(f"diarize and link {NUM_FILES:,} files", _diarize(files, project, "--link"))
    yield from _figures("diarize them again", _least("diarize", "--out", project))
    yield from _figures("search them", _least("search", project, at / "clip.wav"))
    yield from _figures("export them", run([*PYSNID, "export", project, "--out", at / "export"]))
    for name, out in (("add the tape to them", project), ("diarize it alone", at / "alone")):
        yield from _figures(name, _diarize(tape, out, "--link"), "constructed")


def _diarize(source: Path, out: Path, *options: str) -> Cost:
    return run([*PYSNID, "diarize", source, "--out", out, *options])


def _least(*words: str | Path) -> Cost:
    return min((run([*PYSNID, *words]) for _ in range(ROUNDS)), key=lambda cost: cost.cpu_seconds)


def _figures(
    name: str, cost: Cost, audio: Literal["real", "constructed"] = "real"
) -> Iterator[Figure]:
    yield Figure(name, cost.cpu_seconds, "CPU s", audio)
    yield Figure(f"{name}: wall time", cost.seconds, "s", audio)
    yield Figure(f"{name}: peak memory", cost.megabytes, "MB", audio)


def _write_video(path: Path, samples: Samples) -> None:
    """Write Opus beside one picture over and over, which is quick and fills a file as well."""
    noise = np.random.default_rng(0).integers(0, 256, (72, 128, 3), dtype=np.uint8)
    with av.open(str(path), "w") as video:
        sound = video.add_stream("libopus", 48_000, {"compression_level": "0"})
        pictures = video.add_stream("libvpx", _PICTURES_PER_SECOND)
        assert isinstance(sound, av.AudioStream) and isinstance(pictures, av.VideoStream)
        pictures.height, pictures.width = noise.shape[:2]
        (picture,) = pictures.encode(av.VideoFrame.from_ndarray(noise)) + pictures.encode(None)
        for second, block in enumerate(samples.reshape(-1, 1, SAMPLE_RATE)):
            frame = av.AudioFrame.from_ndarray(block, "flt", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, second * SAMPLE_RATE
            video.mux(sound.encode(frame))
            for number in range(_PICTURES_PER_SECOND):
                packet = av.Packet(bytes(picture))
                packet.stream, packet.is_keyframe = pictures, True
                packet.time_base = Fraction(1, _PICTURES_PER_SECOND)
                packet.pts = packet.dts = second * _PICTURES_PER_SECOND + number
                video.mux(packet)
        video.mux(sound.encode(None))
