"""A chunk as Viterbi sees it: steps of 0.1 s, and a Gaussian for each cluster of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.chunks import LONGEST, Chunk, owners_of
from pysnid.errors import UserError
from pysnid.gaussian import Statistics
from pysnid.viterbi import best_path
from pysnid.voice.clustering import NOBODY

NUM_COLUMNS = 16
"""Viterbi reads the pitch, the level and 14 cepstra. Finer ones only add parameters."""
PRIOR_FRAMES = 300.0
"""Each cluster is as wide as if it also had this many frames from all over the recording."""
PAUSE = 0.2
"""Seconds without a voice that end a phrase."""


@dataclass(frozen=True)
class SearchSettings:
    min_contrast: float = 1.0
    """The odds against one singer from which two voices are parted. Lower finds more singers."""
    switch_cost: float = 180.0
    """The log-likelihood that a change of singer must gain inside a phrase."""
    pause_switch_cost: float = 45.0
    """The same between phrases."""
    piece_seconds: tuple[float, ...] = (1.0, 1.6)
    """Each is a start, which cuts a chunk into pieces of that length."""

    def __post_init__(self) -> None:
        if min(self.piece_seconds, default=0) < 0.5:
            raise UserError("the search needs one or more piece-seconds, each at least 0.5")
        if self.min_contrast <= 0 or min(self.switch_cost, self.pause_switch_cost) < 0:
            raise UserError("the search needs a min-contrast above 0, and no switch cost below 0")

    def switch_costs(self, chunk: Chunk) -> Floats:
        """Of a change of singer before each step."""
        return np.where(chunk.pauses >= PAUSE, self.pause_switch_cost, self.switch_cost)


@dataclass(frozen=True)
class Trellis:
    """Each cluster's Gaussian has a full covariance."""

    chunk: Chunk
    frames: Frames
    """The chunk's, of `Timbre`."""
    steps: Statistics
    """Of features that are white over the recording, so that the identity is a fair prior."""
    switch_costs: Floats

    @classmethod
    def of(cls, chunk: Chunk, whitening: Floats, settings: SearchSettings) -> "Trellis":
        frames = chunk.frames
        white = frames[:, :NUM_COLUMNS] @ whitening[1:] + whitening[0]
        return cls(chunk, frames, chunk.step_statistics(white), settings.switch_costs(chunk))

    def scores(self, clusters: Statistics) -> Floats:
        """Log-likelihoods, steps by clusters."""
        return clusters.log_likelihoods(self.steps, PRIOR_FRAMES)

    def decode(self, clusters: Statistics, owners: Integers) -> tuple[Integers, float]:
        """The best cluster for each step, and the score. A named step stays with its owner."""
        scores = self.scores(clusters)
        named = self.chunk.owners[:, None]
        scores[(named != NOBODY) & (named != owners)] = -np.inf
        return best_path(scores, self.switch_costs)

    def refine(self, labels: Integers, fewest: int) -> tuple[Integers, float]:
        """The labels after two passes, and their score. Clusters may vanish, down to `fewest`."""
        score = -np.inf
        for _ in range(2):
            path, new_score = self.decode(
                self.steps.pooled(labels), owners_of(labels, self.chunk.owners)
            )
            path = renumbered(path)
            if path.max() < min(fewest - 1, labels.max()):
                break
            is_settled, labels, score = np.array_equal(path, labels), path, new_score
            if is_settled:
                break
        return labels, score


def whitening_of(chunks: Sequence[Chunk]) -> Floats:
    """The matrix that takes [1, x] to features with zero mean and identity covariance."""
    # In even blocks, so that no cut between chunks changes its last digit.
    rows, timbre = np.concatenate([chunk.rows for chunk in chunks]), chunks[0].timbre
    blocks = np.split(rows, range(LONGEST, len(rows), LONGEST))
    each = Statistics.of_each(timbre[block, :NUM_COLUMNS] for block in blocks)
    whole = Statistics(each.moments.sum(axis=0))
    scale = whole.whitening()
    return np.vstack([-whole.mean @ scale, scale])


def renumbered(labels: Integers) -> Integers:
    """The same clusters in the same order, numbered from 0 without gaps."""
    lifted = labels - labels.min()
    return np.asarray((np.cumsum(np.bincount(lifted) > 0) - 1)[lifted])
