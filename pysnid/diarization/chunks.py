"""A recording's sung frames, cut into chunks that are short enough to search whole.

A `Chunk` is about one song, divided into windows of 0.1 s. Its `Trellis` models each cluster of
windows with a Gaussian, and assigns windows to clusters by Viterbi decoding.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pysnid.arrays import Floats, Frames, Integers, Mask, Rows
from pysnid.errors import UserError
from pysnid.frontend.timbre import voiced_rows
from pysnid.gaussian import Statistics
from pysnid.viterbi import best_path
from pysnid.voice.builtin import FRAMES_PER_WINDOW
from pysnid.voice.clustering import NOBODY
from pysnid.voice.voiceprint import SHIFT

LONGEST = round(130 / SHIFT)
"""The most voiced frames in a chunk, but for moving its end to a pause."""
SHORTEST = round(12 / SHIFT)
"""Fewer are searched with a neighbour's, since they say too little alone."""
BREAK = round(3 / SHIFT)
"""So many frames in which nobody sings usually end a song."""

NUM_COLUMNS = 16
"""Viterbi reads the pitch, the level and 14 cepstra. Finer ones only add parameters."""
PRIOR_FRAMES = 300.0
"""Each cluster is as wide as if it also had this many frames from all over the recording."""
PAUSE = 0.2
"""Seconds without a voice that end a phrase."""


@dataclass(frozen=True)
class Chunk:
    """The voiced frames of a song or so, in steps: the least that gets a singer of its own."""

    timbre: Rows
    """The whole recording's."""
    rows: Integers
    """Which frames of the recording these are."""
    steps: Integers
    """Each frame's step, from 0 up."""
    owners: Integers
    """For each step, the singer whom a person has named there, or NOBODY."""

    @property
    def frames(self) -> Frames:
        return self.timbre[self.rows]

    @cached_property
    def first_frames(self) -> Integers:
        """Where in `rows` each step begins."""
        return np.flatnonzero(np.diff(self.steps, prepend=-1))

    @property
    def pauses(self) -> Floats:
        """The seconds without a voice before each step."""
        gaps = np.diff(self.rows, prepend=self.rows[0])[self.first_frames] - 1
        return np.asarray(gaps * SHIFT)

    def step_statistics(self, features: Floats) -> Statistics:
        """The statistics of each step, given one row of features for each frame."""
        slots = np.zeros((len(self.owners), FRAMES_PER_WINDOW, 1 + features.shape[1]), np.float32)
        extended = np.column_stack([np.ones(len(features)), features])
        slots[self.steps, self.rows % FRAMES_PER_WINDOW] = extended
        return Statistics(slots.mT @ slots)


def owners_of(labels: Integers, owners: Integers) -> Integers:
    """For each label from 0 up, the owner of any item that bears it, or NOBODY."""
    found = np.full(labels.max() + 1, NOBODY)
    np.maximum.at(found, labels, owners)
    return found


def cut_chunks(
    timbre: Rows, wanted: Mask, singing: Mask, owners: Integers, heard: Mask | None = None
) -> list[Chunk]:
    """The `wanted` frames, cut at the breaks in all the `singing`, and then at pauses.

    Each argument has one entry for each frame. One that is `heard` is voiced for those around it.
    """
    chunks, voiced = [], voiced_rows(timbre, np.flatnonzero(wanted))
    if heard is not None:
        earlier = voiced_rows(timbre, np.flatnonzero(heard))
        voiced = np.sort(np.append(earlier[wanted[earlier]], voiced[~heard[voiced]]))
    for song in np.split(voiced, _breaks(np.diff(np.cumsum(~singing)[voiced]))):
        for rows in _cut_at_pauses(song):
            starts = np.diff(rows // FRAMES_PER_WINDOW, prepend=-1) > 0
            starts[1:] |= np.diff(owners[rows]) != 0
            chunks.append(Chunk(timbre, rows, np.cumsum(starts) - 1, owners[rows[starts]]))
    return chunks


def _breaks(gaps: Integers) -> list[int]:
    """Where to cut, given the unsung frames after each voiced one. The longest gaps come first."""
    edges, long = [0, len(gaps) + 1], np.flatnonzero(gaps >= BREAK)
    for cut in (1 + long[np.argsort(-gaps[long], kind="stable")]).tolist():
        place = bisect(edges, cut)
        if min(cut - edges[place - 1], edges[place] - cut) >= SHORTEST:
            edges.insert(place, cut)
    return edges[1:-1]


def _cut_at_pauses(rows: Integers) -> Iterator[Integers]:
    while len(rows) > LONGEST:
        even = len(rows) // -(-len(rows) // LONGEST)
        near = slice(even - even // 5, even + even // 5)
        cut = near.start + 1 + int(np.diff(rows[near]).argmax())
        yield rows[:cut]
        rows = rows[cut:]
    if len(rows):
        yield rows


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
