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
"""The most voiced frames in a chunk, except that its end may move to a pause."""
SHORTEST = round(12 / SHIFT)
"""The fewest voiced frames in a chunk. Fewer say too little, and join a neighbouring chunk."""
BREAK = round(3 / SHIFT)
"""So many frames in which nobody sings usually end a song."""

# For the trellis.
NUM_COLUMNS = 16
"""Viterbi reads the pitch, the level and 14 cepstra. Finer ones only add parameters."""
PRIOR_FRAMES = 300.0
"""Each cluster is as wide as if it also had this many frames from all over the recording."""
PAUSE = 0.2
"""Seconds without a voice that end a phrase."""


@dataclass(frozen=True)
class Chunk:
    """The voiced frames of about one song, in windows of 0.1 s. A window has one singer.

    Attributes
    ----------
    timbre
        The whole recording's frames of `Timbre`.
    rows
        Which of those frames are in the chunk, shape (n_frames,).
    windows
        Each frame's window, counted from 0, shape (n_frames,).
    must_link
        For each window, the singer whom a person has named there, or NOBODY, shape (n_windows,).
        Windows of one named singer must share a cluster, and those of two must not.
    """

    timbre: Rows
    rows: Integers
    windows: Integers
    must_link: Integers

    @property
    def frames(self) -> Frames:
        return self.timbre[self.rows]

    @cached_property
    def first_frames(self) -> Integers:
        """Where in `rows` each window begins, shape (n_windows,)."""
        return np.flatnonzero(np.diff(self.windows, prepend=-1))

    @property
    def pauses(self) -> Floats:
        """The seconds without a voice before each window, shape (n_windows,)."""
        gaps = np.diff(self.rows, prepend=self.rows[0])[self.first_frames] - 1
        return np.asarray(gaps * SHIFT)

    def window_statistics(self, features: Floats) -> Statistics:
        """Compute each window's Gaussian statistics from features of shape (n_frames, size)."""
        slots = np.zeros(
            (len(self.must_link), FRAMES_PER_WINDOW, 1 + features.shape[1]), np.float32
        )
        extended = np.column_stack([np.ones(len(features)), features])
        slots[self.windows, self.rows % FRAMES_PER_WINDOW] = extended
        return Statistics(slots.mT @ slots)


def must_link_of(labels: Integers, must_link: Integers) -> Integers:
    """For each cluster from 0 up, find the named singer among its members, or NOBODY."""
    by_cluster = np.full(labels.max() + 1, NOBODY)
    np.maximum.at(by_cluster, labels, must_link)
    return by_cluster


def cut_chunks(
    timbre: Rows, wanted: Mask, singing: Mask, must_link: Integers, uncorrected: Mask | None = None
) -> list[Chunk]:
    """Cut the voiced frames into chunks: at the breaks between songs, and then at pauses.

    Parameters
    ----------
    timbre
        The recording's frames. Each of the other arguments has one entry for each frame.
    wanted
        The frames to label.
    singing
        All the frames in which somebody sings. Long gaps in these are the breaks.
    must_link
        The singer whom a person has named at each frame, or NOBODY.
    uncorrected
        The singing before any correction. Whether one of these frames is voiced is judged against
        the others of them, so that a correction elsewhere does not change it.
    """
    chunks, voiced = [], voiced_rows(timbre, np.flatnonzero(wanted))
    if uncorrected is not None:
        earlier = voiced_rows(timbre, np.flatnonzero(uncorrected))
        voiced = np.sort(np.append(earlier[wanted[earlier]], voiced[~uncorrected[voiced]]))
    gaps = np.diff(np.cumsum(~singing)[voiced])
    for song in np.split(voiced, _breaks(gaps)):
        for rows in _cut_at_pauses(song):
            starts = np.diff(rows // FRAMES_PER_WINDOW, prepend=-1) > 0
            # A window also ends where a named singer starts or stops.
            starts[1:] |= np.diff(must_link[rows]) != 0
            chunks.append(Chunk(timbre, rows, np.cumsum(starts) - 1, must_link[rows[starts]]))
    return chunks


def _breaks(gaps: Integers) -> list[int]:
    """Choose where to cut, longest gap first, given the unsung frames after each voiced frame."""
    edges, long = [0, len(gaps) + 1], np.flatnonzero(gaps >= BREAK)
    for cut in (1 + long[np.argsort(-gaps[long], kind="stable")]).tolist():
        place = bisect(edges, cut)
        if min(cut - edges[place - 1], edges[place] - cut) >= SHORTEST:
            edges.insert(place, cut)
    return edges[1:-1]


def _cut_at_pauses(rows: Integers) -> Iterator[Integers]:
    """Cut a long song into roughly even chunks, each time at the longest pause nearby."""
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
    """The odds against one singer at which two voices are split. Lower finds more singers."""
    switch_cost: float = 180.0
    """The log-likelihood that a change of singer must gain inside a phrase."""
    pause_switch_cost: float = 45.0
    """The same between phrases."""
    piece_seconds: tuple[float, ...] = (1.0, 1.6)
    """Each gives one initial clustering, from segments of that many seconds."""

    def __post_init__(self) -> None:
        if min(self.piece_seconds, default=0) < 0.5:
            raise UserError("--search.piece-seconds takes one or more numbers, each at least 0.5")
        if self.min_contrast <= 0:
            raise UserError("--search.min-contrast must be above 0")
        if min(self.switch_cost, self.pause_switch_cost) < 0:
            option = "switch-cost" if self.switch_cost < 0 else "pause-switch-cost"
            raise UserError(f"--search.{option} cannot be negative")

    def switch_costs(self, chunk: Chunk) -> Floats:
        """Compute the cost of a change of singer before each window, shape (n_windows,)."""
        return np.where(chunk.pauses >= PAUSE, self.pause_switch_cost, self.switch_cost)


@dataclass(frozen=True)
class Trellis:
    """A chunk, prepared for Viterbi decoding with one full-covariance Gaussian for each cluster.

    Attributes
    ----------
    chunk
        The chunk itself.
    frames
        Its frames of `Timbre`.
    windows
        The statistics of each window. The features are whitened over the recording, so that the
        identity is a fair prior for a covariance.
    switch_costs
        The cost of a change of singer before each window.
    """

    chunk: Chunk
    frames: Frames
    windows: Statistics
    switch_costs: Floats

    @classmethod
    def of(cls, chunk: Chunk, whitening: Floats, settings: SearchSettings) -> "Trellis":
        frames = chunk.frames
        white = frames[:, :NUM_COLUMNS] @ whitening[1:] + whitening[0]
        return cls(chunk, frames, chunk.window_statistics(white), settings.switch_costs(chunk))

    def scores(self, clusters: Statistics) -> Floats:
        """Compute log-likelihoods, shape (n_windows, n_clusters)."""
        return clusters.log_likelihoods(self.windows, PRIOR_FRAMES)

    def decode(self, clusters: Statistics, must_link: Integers) -> tuple[Integers, float]:
        """Find the best cluster for each window, and the score of that path.

        `must_link` has each cluster's named singer. A named window can only go to its singer.
        """
        scores = self.scores(clusters)
        named = self.chunk.must_link[:, None]
        scores[(named != NOBODY) & (named != must_link)] = -np.inf
        return best_path(scores, self.switch_costs)

    def refine(self, labels: Integers, fewest: int) -> tuple[Integers, float]:
        """Re-estimate and decode up to twice, and give the new labels and their score.

        Clusters may vanish, but no fewer than `fewest` remain.
        """
        score = -np.inf
        for _ in range(2):
            path, new_score = self.decode(
                self.windows.pooled(labels), must_link_of(labels, self.chunk.must_link)
            )
            path = renumbered(path)
            if path.max() < min(fewest - 1, labels.max()):
                break
            is_settled, labels, score = np.array_equal(path, labels), path, new_score
            if is_settled:
                break
        return labels, score


def recording_whitening(chunks: Sequence[Chunk]) -> Floats:
    """Compute the matrix that takes [1, x] to features of zero mean and identity covariance."""
    # In even blocks, so that no cut between chunks changes its last digit.
    rows, timbre = np.concatenate([chunk.rows for chunk in chunks]), chunks[0].timbre
    blocks = np.split(rows, range(LONGEST, len(rows), LONGEST))
    by_block = Statistics.of_each(timbre[block, :NUM_COLUMNS] for block in blocks)
    whole = Statistics(by_block.moments.sum(axis=0))
    scale = whole.whitening()
    return np.vstack([-whole.mean @ scale, scale])


def renumbered(labels: Integers) -> Integers:
    """Number the same clusters in the same order, from 0 and without gaps."""
    lifted = labels - labels.min()
    return np.asarray((np.cumsum(np.bincount(lifted) > 0) - 1)[lifted])
