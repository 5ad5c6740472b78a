"""The whitening of a speaker network's embeddings, which is computed once on each machine.

It is within-class covariance normalisation (WCCN) on generated voices, which needs no labels and
suits any network. It also suppresses the direction of a held note. A network trained on speech
gives everyone's held notes much the same embedding, since little is left of them after mean
normalisation.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from pysnid.arrays import Floats, Samples
from pysnid.batch import ahead_of
from pysnid.voice.user_cache import cached_path, keep

WHITENING_VERSION = 1
"""Raise it when the generated audio or the arithmetic changes. The calibration depends on both."""
NUM_VOICES, GENERATED_SECONDS = 40, 4
SHRINKAGE = 0.7
"""The whitening is shrunk toward the identity, since generated voices are only rough models."""

logger = logging.getLogger(__name__)


def cached_whitening(
    network_id: str, size: int, embed_all: Callable[[Sequence[Samples]], Sequence[Floats]]
) -> Floats:
    """Read a network's whitening from the user's cache, or compute it and keep it there."""
    path = cached_path(f"whitening-{WHITENING_VERSION}-{network_id}.npy")
    with suppress(OSError, ValueError, EOFError):
        matrix: Floats = np.load(path)
        if matrix.shape == (size, size) and np.isfinite(matrix).all():
            return matrix
    logger.info("Preparing the voice model for singing. This is done once, and can take a minute")
    with ahead_of(generated_voices(), lead=2) as voices:
        embeddings = np.array([embed_all(copies) for copies in voices])
    matrix = fit_whitening(embeddings[:, :-1], embeddings[:, -1])
    keep(path, lambda draft: np.save(draft, matrix))
    return matrix


def fit_whitening(augmented: Floats, held_notes: Floats) -> Floats:
    """Compute the matrix from unit embeddings, shapes (n_voices, n_copies, size) and (n, size)."""
    size = augmented.shape[-1]
    deviations = (augmented - augmented.mean(axis=1, keepdims=True)).reshape(-1, size)
    nuisance = (_scatter(deviations) + _scatter(held_notes)) / 2
    variances, axes = np.linalg.eigh((1 - SHRINKAGE) * nuisance + SHRINKAGE * np.eye(size))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


def _scatter(vectors: Floats) -> Floats:
    """Compute the scatter about zero, scaled to the trace of the identity."""
    scatter = vectors.T.astype(np.float64) @ vectors
    return np.asarray(scatter * len(scatter) / max(np.trace(scatter), 1e-12))


def generated_voices() -> Iterator[list[Samples]]:
    """Each voice sings twice and speaks: as it is, through a room and microphone, and backed.

    The last copy is of held notes.
    """
    from pysnid.simulate import room, voices
    from pysnid.simulate.backing import generate_backing

    rng = np.random.default_rng(0)
    for number, voice in enumerate(voices.make_voices(NUM_VOICES, seed=7)):
        performances = (
            voices.sing(voice, GENERATED_SECONDS, 3 * number),
            voices.sing(voice, GENERATED_SECONDS, 3 * number + 1, key=rng.uniform(200, 400)),
            voices.speak(voice, GENERATED_SECONDS, number),
        )
        augmented = []
        for clean in performances:
            distant = room.through_microphone(room.in_some_room(clean, None, rng), 6, rng)
            distant = room.add_noise(distant, rng.uniform(-45, -20), rng)
            distant = room.low_pass(distant, rng.uniform(3500, 9000))
            backing = generate_backing(len(clean), rng)
            backing = room.at_level(backing, room.rms(clean) * room.from_db(rng.uniform(-10, 0)))
            augmented += [clean, distant, clean + backing]
        yield [*augmented, room.add_noise(voices.hold(voice, GENERATED_SECONDS, number), -45, rng)]
