"""DCAP: segment with many BIC penalties, then vote (Thlithi et al. 2015, Section 2)."""

import heapq
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pysnid.arrays import Rows
from pysnid.errors import UserError
from pysnid.frontend.mfcc import Mfcc
from pysnid.paper.bic import find_changes
from pysnid.timeline import Span, to_frames, to_seconds

NUM_PENALTIES = 41
TOLERANCE = 0.5
"""Seconds within which two segmentations have found the same boundary."""
SHIFT = Mfcc().shift


@dataclass(frozen=True)
class DcapSettings:
    min_penalty: float = 1.5
    max_penalty: float = 3.5
    min_votes: int = 25
    """S0 in the paper."""

    def __post_init__(self) -> None:
        if not 0 < self.min_penalty <= self.max_penalty:
            raise UserError("--dcap.min-penalty must be above 0, and at most --dcap.max-penalty")
        if not 1 <= self.min_votes <= NUM_PENALTIES:
            raise UserError(f"--dcap.min-votes must be from 1 to {NUM_PENALTIES}")

    @property
    def penalties(self) -> list[float]:
        step = (self.max_penalty - self.min_penalty) / (NUM_PENALTIES - 1)
        return [round(self.min_penalty + index * step, 6) for index in range(NUM_PENALTIES)]

    def kept(self, votes: Mapping[float, int]) -> list[float]:
        """The boundaries that at least S0 segmentations found."""
        return sorted(time for time, count in votes.items() if count >= self.min_votes)


def segment(mfcc: Rows, regions: Iterable[Span], penalties: Sequence[float]) -> list[list[float]]:
    """For each penalty, the times of the changes inside the regions."""
    segmentations: list[list[float]] = [[] for _ in penalties]
    for region in regions:
        rows = to_frames(region, SHIFT)
        found = find_changes(mfcc[rows, 1:], penalties)
        seconds = {change: to_seconds(rows.start + change, SHIFT) for change in set().union(*found)}
        for times, changes in zip(segmentations, found, strict=True):
            times += [seconds[change] for change in changes]
    return segmentations


def vote(segmentations: Sequence[Sequence[float]]) -> dict[float, int]:
    """Each boundary, with the number of segmentations that found it within the tolerance.

    The best-supported boundary claims every change near it, so that no change counts twice, and
    lies where most of them agree exactly.
    """
    voters: dict[float, set[int]] = defaultdict(set)
    for voter, changes in enumerate(segmentations):
        for time in changes:
            voters[time].add(voter)
    times = sorted(voters)

    def unclaimed_near(time: float) -> list[float]:
        reach = TOLERANCE + 1e-6
        near = times[bisect_left(times, time - reach) : bisect_right(times, time + reach)]
        return [other for other in near if other in voters]

    def rank(time: float) -> tuple[int, int, float]:
        support = set[int]().union(*(voters[other] for other in unclaimed_near(time)))
        return -len(support), -len(voters[time]), time

    votes = {}
    queue = sorted(map(rank, times))
    while queue:
        entry = heapq.heappop(queue)
        time = entry[-1]
        if time not in voters:
            continue
        if (current := rank(time)) != entry:
            heapq.heappush(queue, current)
            continue
        votes[time] = -entry[0]
        for other in unclaimed_near(time):
            del voters[other]
    return dict(sorted(votes.items()))


def cut(regions: Iterable[Span], boundaries: Sequence[float]) -> list[Span]:
    """The regions, cut at the sorted boundaries."""
    segments = []
    for start, end in regions:
        inside = boundaries[bisect_right(boundaries, start) : bisect_left(boundaries, end)]
        segments += [Span(*edges) for edges in pairwise([start, *inside, end])]
    return segments
