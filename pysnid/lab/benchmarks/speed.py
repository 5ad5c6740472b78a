"""Us against Kaldi, in turn and on one core, on a tape of 2 h 12 min.

Kaldi's programs are looked for on PATH. Without them our figures stand alone.
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pysnid.formats.files import write_text
from pysnid.formats.rttm import read_rttm
from pysnid.lab.benchmarks.harness import PYSNID, Cost, Figure, read_night, run, write_tape
from pysnid.lab.benchmarks.jobs import KEY, NUM_SINGERS, read_ark

ROUNDS = 3
"""Each side's least processor time counts. Wall time would count the machine's other work."""

Command = Sequence[str | Path]


def measure(data: Path) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        for name, value, unit in _measure(data, Path(scratch)):
            yield Figure(name, float(value), unit, "constructed")


def _measure(data: Path, at: Path) -> Iterator[tuple[str, float, str]]:
    write_tape(at / "tape.wav", read_night(data), repeats=4)
    write_text(at / "wav.scp", f"{KEY} {at}/tape.wav\n")
    has_kaldi = shutil.which("compute-mfcc-feats") is not None
    job = (sys.executable, "-m", "pysnid.lab.benchmarks.jobs")
    features = f"ark:{at}/mfcc.ark"
    kaldi_mfcc = ("compute-mfcc-feats", "--dither=0", "--snip-edges=false", f"scp:{at}/wav.scp")
    sizes = ("--num-gauss=32", "--num-iters=10", "--num-frames=1000000", "--num-threads=1")
    kaldi_train = ("gmm-global-init-from-feats", *sizes, features, f"{at}/kaldi.gmm")
    kaldi_score = ("gmm-global-get-frame-likes", f"{at}/kaldi.gmm", features, f"ark:{at}/kaldi.ll")
    mfccs: list[Command] = [(*kaldi_mfcc, f"ark:{at}/kaldi.ark")]
    diarize = (*PYSNID, "diarize", at / "tape.wav", "--out", at / "out")
    races: dict[str, tuple[Command, list[Command]]] = {
        "MFCCs to an ark": ((*job, "mfcc", at / "tape.wav", at / "mfcc.ark"), mfccs),
        "Training a GMM": ((*job, "train", at / "mfcc.ark", at / "gmm.ark"), [kaldi_train]),
        f"Scoring {NUM_SINGERS} singers": (
            (*job, "score", at / "mfcc.ark", at / "ll.ark", at / "gmm.ark"),
            [kaldi_score] * NUM_SINGERS,
        ),
        "DCAP, against MFCCs": ((*job, "dcap", at / "mfcc.ark", at / "votes.ark"), mfccs),
        "The listening copy alone, against MFCCs": (
            (*job, "copy", at / "tape.wav", at / "none.ark"),
            mfccs,
        ),
        "pysnid diarize, against MFCCs": (diarize, mfccs),
    }
    for name, (command, rivals) in races.items():
        ours, theirs = [], []
        for _ in range(ROUNDS):
            shutil.rmtree(at / "out", ignore_errors=True)
            ours.append(run(command))
            if has_kaldi:
                theirs.append(_in_a_row(rivals))
        yield from _figures(name, ours, theirs)

    labels = {turn.label for turn in read_rttm(at / "out" / "rttm").get(KEY, [])}
    yield "Singers found, of 6", len(labels), ""
    ours, theirs = [], []
    for number in range(ROUNDS):
        # As a person types it: the edges are not the detector's, so the items are sought again.
        write_text(at / "tape.txt", f"{1000 + 2000 * number}\t{1015 + 2000 * number}\tAna\n")
        ours.append(run((*diarize, "--corrections", at / "tape.txt")))
        theirs += [_in_a_row(mfccs)] if has_kaldi else []
    yield from _figures("The same after a correction, against MFCCs", ours, theirs)
    yield "Log-likelihood per frame: ours", read_ark(at / "ll.ark")[:, 0].mean(), ""
    if has_kaldi:
        yield "Log-likelihood per frame: Kaldi", read_ark(at / "kaldi.ll").mean(), ""
        difference = np.abs(read_ark(at / "mfcc.ark") - read_ark(at / "kaldi.ark"))
        yield "Largest difference from Kaldi's MFCCs", 1000 * difference.max(), "/1000"
        apart = (difference.max(axis=1) > 1e-3).sum()
        yield f"Frames that differ by over 0.001, of {len(difference)}", apart, ""


def _in_a_row(commands: Sequence[Command]) -> Cost:
    seconds, cpu_seconds, megabytes = zip(*map(run, commands), strict=True)
    return Cost(sum(seconds), sum(cpu_seconds), max(megabytes))


def _figures(
    name: str, own: Sequence[Cost], rival: Sequence[Cost]
) -> Iterator[tuple[str, float, str]]:
    spent = attrgetter("cpu_seconds")
    ours, kaldi = min(own, key=spent), min(rival, key=spent, default=None)
    for side, cost in (("ours", ours), ("Kaldi", kaldi)):
        if cost:
            yield f"{name}: {side}", cost.cpu_seconds, "CPU s"
            yield f"{name}: {side}, peak memory", cost.megabytes, "MB"
    if kaldi:
        yield f"{name}: ours / Kaldi", ours.cpu_seconds / kaldi.cpu_seconds, "times"
