"""How closely `--replaces` aligns a tape with another transfer, and what it refuses."""

import itertools
import tempfile
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy
import soundfile
import soxr

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.formats.audio import Audio, write_wav
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.lab.benchmarks.harness import Figure
from pysnid.pipelines.alignment import align_transfers
from pysnid.report.media import write_listening_copy
from pysnid.store.fingerprints import Fingerprint, band_energies

EQUALISERS = {
    "flat": None,
    "dull": (1, 500, "lowpass"),
    "thin": (2, 700, "highpass"),
    "telephone": (4, (300, 3000), "bandpass"),
}
"""The order, the corner in hertz and the type of a Butterworth filter."""
_HISS = 10 ** (-25 / 20)


@dataclass(frozen=True)
class Transfer:
    """Another playing of a tape, with its own hiss 25 dB below the sound.

    Attributes
    ----------
    leader
        Seconds of hiss before the tape or, if negative, the seconds that are missed.
    drift
        How much faster the second half plays than the first.
    pause
        Seconds of hiss between the halves, as where a splice has broken.
    """

    speed: float
    leader: float
    equaliser: str
    drift: float = 0.0
    pause: float = 0.0

    def of(self, samples: Samples) -> Samples:
        first, second = np.array_split(samples, 2)
        parts = [
            np.zeros(round(max(self.leader, 0) * SAMPLE_RATE)),
            soxr.resample(first, SAMPLE_RATE * self.speed, SAMPLE_RATE),
            np.zeros(round(self.pause * SAMPLE_RATE)),
            soxr.resample(second, SAMPLE_RATE * (self.speed + self.drift), SAMPLE_RATE),
        ]
        played = np.concatenate(parts)[round(max(-self.leader, 0) * SAMPLE_RATE) :]
        if design := EQUALISERS[self.equaliser]:
            sections = scipy.signal.butter(*design, fs=SAMPLE_RATE, output="sos")
            played = scipy.signal.sosfilt(sections, played)
        played += _HISS * played.std() * np.random.default_rng(0).standard_normal(len(played))
        return np.asarray(0.9 * played / np.abs(played).max(), np.float32)

    def times(self, old: Floats, duration: float) -> Floats:
        later = np.maximum(old - duration / 2, 0)
        played = (old - later) / self.speed + later / (self.speed + self.drift)
        return np.asarray(self.leader + played + self.pause * (later > 0))


STEADY = [
    Transfer(0.95, 12.3, "dull"),
    Transfer(1.05, -2.0, "thin"),
    Transfer(0.983, 0.0, "telephone"),
    Transfer(1.021, 47.7, "flat"),
    Transfer(1.0, 3.1, "thin"),
    Transfer(1.05, 90.0, "telephone"),
]
UNSTEADY = [Transfer(0.97, 5.0, "dull", drift=0.005), Transfer(1.03, 8.0, "thin", pause=14.0)]


def measure(data: Path) -> Iterator[Figure]:
    tapes = [each.audio for each in read_data_dir(data / "tapes").utterances.values()]
    yield from single_tapes(tapes)
    yield from long_tapes(tapes)


def single_tapes(tapes: Sequence[Audio]) -> Iterator[Figure]:
    """Each tape gets two steady transfers and an unsteady one, and is tried as another tape."""
    steady, unsteady = itertools.cycle(STEADY), itertools.cycle(UNSTEADY)
    errors: dict[str, list[float]] = defaultdict(list)
    refused: dict[str, int] = defaultdict(int)
    accepted = []
    with tempfile.TemporaryDirectory() as scratch:
        new, copy = Path(scratch, "new.wav"), Path(scratch, "copy.flac")
        for tape, other in zip(tapes, [*tapes[1:], tapes[0]], strict=True):
            samples, duration = tape.read(), tape.duration()
            write_listening_copy([samples], copy)
            olds: dict[str, Audio | Fingerprint] = {
                "the listening copy": Audio(copy),
                "the fingerprint": Fingerprint.of(band_energies(tape)),
            }
            for transfer in (next(steady), next(steady), next(unsteady)):
                write_wav(new, transfer.of(samples))
                for name, old in olds.items():
                    case = f"{'Steady' if transfer in STEADY else 'Unsteady'} transfers by {name}"
                    alignment = align_transfers(old, Audio(new))
                    refused[case] += not alignment.is_same_tape
                    if alignment.is_same_tape:
                        # Times within a second of the splice belong to neither side.
                        times = np.arange(3, duration, 0.5)
                        times = times[np.abs(times - duration / 2) > 1]
                        mapped = np.array([alignment.times.time(each) for each in times])
                        errors[case].append(np.abs(mapped - transfer.times(times, duration)).max())
            accepted += [align_transfers(old, other).is_same_tape for old in olds.values()]
    for case, count in refused.items():
        yield Figure(f"{case}: refused, of {count + len(errors[case])}", count, "", "constructed")
        if errors[case]:
            median, worst = np.median(errors[case]), max(errors[case])
            yield Figure(f"{case}: largest error on the median tape", median, "s", "constructed")
            yield Figure(f"{case}: largest error on any tape", worst, "s", "constructed")
    yield Figure(f"Other tapes accepted, of {len(accepted)}", sum(accepted), "", "constructed")


def long_tapes(tapes: Sequence[Audio]) -> Iterator[Figure]:
    """All the tapes as one, and then twice as long. The second half runs backwards, to differ."""
    transfer = STEADY[0]
    with tempfile.TemporaryDirectory() as scratch:
        paths = Path(scratch, "old.wav"), Path(scratch, "new.wav")
        for path in paths:
            write_wav(
                path, np.zeros(round(transfer.leader * SAMPLE_RATE) if path == paths[1] else 0)
            )
        for direction in (1, -1):
            for tape in tapes:
                samples = np.ascontiguousarray(tape.read()[::direction])
                played = replace(transfer, leader=0.0).of(samples)
                for path, part in zip(paths, (samples, played), strict=True):
                    with soundfile.SoundFile(path, "r+") as sound:
                        sound.seek(0, soundfile.SEEK_END)
                        sound.write(part.clip(-1, 1))
            old, new = map(Audio, paths)
            times = np.arange(0, old.duration(), 5.0)
            fingerprint = Fingerprint.of(band_energies(old))
            for name, known in (("audio", old), ("fingerprint", fingerprint)):
                assert isinstance(known, Audio | Fingerprint)
                tracemalloc.start()
                started = time.process_time()
                alignment = align_transfers(known, new)
                seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                mapped = np.array([alignment.times.time(each) for each in times])
                error = np.abs(mapped - transfer.times(times, old.duration())).max()
                case = f"{old.duration() / 60:.0f} minutes by the {name}"
                yield Figure(f"{case}: found", 100 * alignment.matched, "%", "constructed")
                yield Figure(f"{case}: largest error", error, "s", "constructed")
                yield Figure(f"{case}: processor time", seconds, "s", "constructed")
                yield Figure(f"{case}: peak of its arrays", peak / 1e6, "MB", "constructed")
