"""Precision, recall and F of turn boundaries, in percent."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from pysnid.timeline import ROUNDING, Span, Turn, by_label, sung, union

TOLERANCE = 0.5
"""Seconds within which a boundary counts as found, and within which two edges are one boundary."""


@dataclass(frozen=True)
class BoundaryCounts:
    """Sum recordings with `sum(counts, BoundaryCounts())`. With nothing to count, a rate is 100."""

    reference: int = 0
    hypothesis: int = 0
    matched: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.reference + other.reference,
            self.hypothesis + other.hypothesis,
            self.matched + other.matched,
        )

    @property
    def precision(self) -> float:
        return _percent(self.matched, self.hypothesis)

    @property
    def recall(self) -> float:
        return _percent(self.matched, self.reference)

    @property
    def f(self) -> float:
        return _percent(2 * self.matched, self.reference + self.hypothesis)


def compare_boundaries(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], region: Iterable[Span] | None = None
) -> BoundaryCounts:
    """Match the boundaries of one recording's sung turns, inside `region` if one is given."""
    ref, hyp = turn_boundaries(reference), turn_boundaries(hypothesis)
    if region is not None:
        # A boundary on the region's rim may rightly be found just outside it.
        reach = union(Span(start - TOLERANCE, end + TOLERANCE) for start, end in region)
        ref, hyp = _inside(ref, reach), _inside(hyp, reach)
    return match_boundaries(ref, hyp)


def turn_boundaries(turns: Iterable[Turn]) -> list[float]:
    """Where singing starts, stops or changes hands. Close edges are one, at their midpoint."""
    edges: list[float] = []
    for own_turns in by_label(sung(turns)).values():
        # Many diarizers write a line for each window. Where one singer's lines touch, nothing
        # changes. Their times are often rounded to hundredths, which may leave such a gap.
        for span in union((turn.span for turn in own_turns), bridge=ROUNDING + 1e-6):
            edges += span
    groups: list[Span] = []
    for edge in sorted(edges):
        if groups and _gap(groups[-1].start, edge) < TOLERANCE:
            groups[-1] = Span(groups[-1].start, edge)
        else:
            groups.append(Span(edge, edge))
    return [(first + last) / 2 for first, last in groups]


def match_boundaries(reference: Iterable[float], hypothesis: Iterable[float]) -> BoundaryCounts:
    """Pair times one to one. On a line, taking the earliest partner makes the most pairs."""
    ref, hyp = sorted(reference), sorted(hypothesis)
    matched = ahead = 0
    for time in ref:
        while ahead < len(hyp) and _gap(hyp[ahead], time) > TOLERANCE:
            ahead += 1
        if ahead < len(hyp) and _gap(time, hyp[ahead]) <= TOLERANCE:
            matched += 1
            ahead += 1
    return BoundaryCounts(len(ref), len(hyp), matched)


def _inside(times: Iterable[float], spans: Sequence[Span]) -> list[float]:
    edges = [edge for span in spans for edge in span]
    return [time for time in times if bisect_right(edges, time) % 2]


def _gap(earlier: float, later: float) -> float:
    """Rounded, so that times written exactly one tolerance apart are treated alike everywhere."""
    return round(later - earlier, 6)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 100.0
