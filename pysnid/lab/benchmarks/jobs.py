"""The jobs that are timed against Kaldi's programs, each as a process of its own.

Usage: python -m pysnid.lab.benchmarks.jobs mfcc|train|score|dcap|copy IN OUT [GMM]
"""

import sys
from pathlib import Path

import numpy as np

from pysnid.arrays import Frames
from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.ark import read_matrix, write_matrix
from pysnid.frontend.base import extract
from pysnid.frontend.mfcc import Mfcc
from pysnid.paper.gmm import Gmm, log_likelihoods, train_gmm

KEY = "tape"
NUM_SINGERS = 20


def read_ark(path: Path) -> Frames:
    return read_matrix(f"{path}:{len(KEY) + 1}", KEY)


def mfcc(wav: Path) -> Frames:
    return extract(Audio(wav).blocks(), {"mfcc": Mfcc()})["mfcc"]


def train(features: Path) -> Frames:
    gmm = train_gmm(read_ark(features), num_components=32, iterations=10)
    return np.column_stack([gmm.weights, gmm.means, gmm.variances]).astype(np.float32)


def score(features: Path, model: Path) -> Frames:
    matrix = read_ark(model)
    gmm = Gmm(matrix[:, 0], *np.hsplit(matrix[:, 1:], 2))
    return log_likelihoods([gmm] * NUM_SINGERS, read_ark(features))


def dcap(features: Path) -> Frames:
    from pysnid.paper.dcap import DcapSettings, segment, vote
    from pysnid.timeline import Span

    frames = read_ark(features)
    whole = Span(0, len(frames) * Mfcc().shift)
    votes = vote(segment(frames, [whole], DcapSettings().penalties))
    return np.array([*votes.items()], dtype=np.float32)


def copy(wav: Path) -> Frames:
    """The report's listening copy, beside the tape."""
    from pysnid.report.media import write_listening_copy

    write_listening_copy(Audio(wav).blocks(), wav.with_suffix(".flac"))
    return np.zeros((0, 0), dtype=np.float32)


if __name__ == "__main__":
    name, source, out, *others = sys.argv[1:]
    with Path(out).open("wb") as ark:
        write_matrix(ark, KEY, globals()[name](Path(source), *map(Path, others)))
