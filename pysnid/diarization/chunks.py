"""A recording's sung frames, cut into chunks short enough to search whole."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pysnid.arrays import Floats, Frames, Integers, Mask, Rows
from pysnid.frontend.timbre import voiced_rows
from pysnid.gaussian import Statistics
from pysnid.voice.builtin import FRAMES_PER_WINDOW
from pysnid.voice.clustering import NOBODY
from pysnid.voice.voiceprint import SHIFT

LONGEST = round(130 / SHIFT)
"""The most voiced frames in a chunk, but for moving its end to a pause."""
SHORTEST = round(12 / SHIFT)
"""Fewer are searched with a neighbour's, since they say too little alone."""
BREAK = round(3 / SHIFT)
"""So many frames in which nobody sings usually end a song."""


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
