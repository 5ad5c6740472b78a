"""A speaker network's whitening, which turns down the ways in which one voice varies.

It is within-class covariance normalisation on generated voices, which needs no labels and suits
any network. It also turns down the direction of a held note. A network trained on speech gives
everyone's held notes much the same embedding, since little is left of them without their mean.

It is computed on the user's machine, since it derives from weights that are not ours to ship.
"""

import logging
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats, Samples

VERSION = 1
"""Raise it when the generated audio or the arithmetic changes. The calibration depends on both."""
NUM_VOICES, SECONDS = 40, 4
SHRINKAGE = 0.7
"""Toward the identity, since generated voices vary only roughly as real ones do."""

logger = logging.getLogger(__name__)


def cached_whitening(network_id: str, size: int, embed: Callable[[Samples], Floats]) -> Floats:
    """Read a network's whitening from the user's cache, or compute it and keep it there."""
    path = _cache_folder() / f"whitening-{VERSION}-{network_id}.npy"
    with suppress(OSError, ValueError, EOFError):
        matrix: Floats = np.load(path)
        if matrix.shape == (size, size) and np.isfinite(matrix).all():
            return matrix
    logger.info("Preparing the voice model for singing. This is done once, and takes a moment")
    embeddings = np.array([[*map(embed, takes)] for takes in _generated_voices()])
    matrix = fit_whitening(embeddings[:, :-1], embeddings[:, -1])
    with suppress(OSError):  # The cache only saves time.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.npy")
        np.save(draft, matrix)
        draft.replace(path)
    return matrix


def fit_whitening(takes: Floats, held_notes: Floats) -> Floats:
    """Compute the matrix from unit embeddings, shapes (n_voices, n_takes, size) and (n, size)."""
    size = takes.shape[-1]
    deviations = (takes - takes.mean(axis=1, keepdims=True)).reshape(-1, size)
    nuisance = (_scatter(deviations) + _scatter(held_notes)) / 2
    variances, axes = np.linalg.eigh((1 - SHRINKAGE) * nuisance + SHRINKAGE * np.eye(size))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


def _scatter(vectors: Floats) -> Floats:
    """About zero, and scaled to the trace of the identity."""
    scatter = vectors.T.astype(np.float64) @ vectors
    return np.asarray(scatter * len(scatter) / max(np.trace(scatter), 1e-12))


def _generated_voices() -> Iterator[list[Samples]]:
    """Each voice sings twice and speaks: as it is, through a room and microphone, and backed.

    A last take is of held notes.
    """
    from pysnid.simulate import room, voices
    from pysnid.simulate.backing import generate_backing

    rng = np.random.default_rng(0)
    for number, voice in enumerate(voices.make_voices(NUM_VOICES, seed=7)):
        performances = (
            voices.sing(voice, SECONDS, 3 * number),
            voices.sing(voice, SECONDS, 3 * number + 1, key=rng.uniform(200, 400)),
            voices.speak(voice, SECONDS, number),
        )
        takes = []
        for clean in performances:
            distant = room.through_microphone(room.in_some_room(clean, None, rng), 6, rng)
            distant = room.add_noise(distant, rng.uniform(-45, -20), rng)
            distant = room.low_pass(distant, rng.uniform(3500, 9000))
            backing = generate_backing(len(clean), rng)
            backing = room.at_level(backing, room.rms(clean) * room.from_db(rng.uniform(-10, 0)))
            takes += [clean, distant, clean + backing]
        yield [*takes, room.add_noise(voices.hold(voice, SECONDS, number), -45, rng)]


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pysnid")  # noqa: PTH111
