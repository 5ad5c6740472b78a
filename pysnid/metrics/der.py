"""Diarization error rate as NIST's md-eval computes it, and the Jaccard error rate of DIHARD.

Only singing is scored. Times are seconds and rates are percent.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from pysnid.timeline import Span, Turn, intersect, subtract, sung, union


class ErrorKind(StrEnum):
    MISSED = "missed"
    FALSE_ALARM = "false_alarm"
    CONFUSION = "confusion"


@dataclass(frozen=True)
class ErrorTimes:
    """Seconds, counted once per voice. Sum recordings with `sum(times, ErrorTimes())`."""

    scored: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.scored + other.scored,
            self.missed + other.missed,
            self.false_alarm + other.false_alarm,
            self.confusion + other.confusion,
        )

    def percent(self, seconds: float) -> float:
        """A share of the reference's singing. Where it has none, any error is 100 %."""
        return 100 * seconds / self.scored if self.scored else 100.0 * (seconds > 0)

    @property
    def wrong(self) -> float:
        return self.missed + self.false_alarm + self.confusion

    @property
    def der(self) -> float:
        return self.percent(self.wrong)


@dataclass(frozen=True)
class DerBreakdown:
    """One recording's hypothesis against its reference."""

    times: ErrorTimes
    mapping: dict[str, str]
    """The reference label that each hypothesis label stands for, if it stands for any."""
    errors: dict[ErrorKind, list[Span]]
    overlap_times: ErrorTimes
    """The part of `times` in which the reference has several singers, under the same mapping."""


class _Segment(NamedTuple):
    """A time in which nobody starts or stops, with the labels that sound in it."""

    span: Span
    reference: frozenset[str]
    hypothesis: frozenset[str]


def extent(reference: Sequence[Turn], hypothesis: Sequence[Turn]) -> list[Span]:
    """What is scored without a UEM: from the first turn of either side to the last.

    md-eval takes the reference's extent alone, and so hides false alarms before and after it.
    """
    turns = [*reference, *hypothesis]
    return [Span(min(t.start for t in turns), max(t.end for t in turns))] if turns else []


def compare(
    reference: Sequence[Turn],
    hypothesis: Sequence[Turn],
    region: Sequence[Span] | None = None,
    collar: float = 0.0,
    ignore_overlap: bool = False,
) -> DerBreakdown:
    """Compute the diarization errors of one recording.

    Parameters
    ----------
    reference, hypothesis
        The turns. Only those of singing count.
    region
        What to score. By default it is from the first turn of either side to the last.
    collar
        The seconds on each side of every reference edge that are not scored.
    ignore_overlap
        Whether to leave out the times at which the reference has several singers.

    Returns
    -------
    DerBreakdown
        The seconds of each kind of error, where they lie, and how the labels were paired.
    """
    region = extent(reference, hypothesis) if region is None else region
    reference, hypothesis = sung(reference), sung(hypothesis)
    # md-eval pairs the labels before it removes collars and overlap; pyannote does so after.
    mapping = _best_pairs(_shared_time(_segments(reference, hypothesis, region)))
    collars = []
    for turn in reference:
        collars += [Span(edge - collar, edge + collar) for edge in turn.span]

    times = overlap_times = ErrorTimes()
    spans: dict[ErrorKind, list[Span]] = {kind: [] for kind in ErrorKind}
    for span, ref, hyp in _segments(reference, hypothesis, subtract(region, collars)):
        if ignore_overlap and len(ref) > 1:
            continue
        seconds = {"scored": len(ref) * span.duration}
        correct = sum(mapping.get(label) in ref for label in hyp)
        for kind, voices in (
            (ErrorKind.MISSED, len(ref) - len(hyp)),
            (ErrorKind.FALSE_ALARM, len(hyp) - len(ref)),
            (ErrorKind.CONFUSION, min(len(ref), len(hyp)) - correct),
        ):
            if voices > 0:
                seconds[kind.value] = voices * span.duration
                spans[kind].append(span)
        times += ErrorTimes(**seconds)
        if len(ref) > 1:
            overlap_times += ErrorTimes(**seconds)
    errors = {kind: union(where) for kind, where in spans.items()}
    return DerBreakdown(times, mapping, errors, overlap_times)


def rightness(reference: Sequence[Turn], hypothesis: Sequence[Turn]) -> list[float]:
    """The share of each turn that is neither confused nor a false alarm, at a collar of 0.25 s."""
    errors = compare(reference, hypothesis, collar=0.25).errors
    wrong = union([*errors[ErrorKind.CONFUSION], *errors[ErrorKind.FALSE_ALARM]])
    shares = []
    for turn in hypothesis:
        wrong_seconds = sum(span.duration for span in intersect([turn.span], wrong))
        shares.append(max(0.0, 1 - wrong_seconds / turn.duration))
    return shares


def jaccard_errors(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], region: Sequence[Span] | None = None
) -> dict[str, float]:
    """Each reference singer's Jaccard error. JER is their mean; it has no collar."""
    region = extent(reference, hypothesis) if region is None else region
    reference, hypothesis = sung(reference), sung(hypothesis)
    segments = []
    for segment in _segments(reference, hypothesis, region):
        frames = Span(*map(_next_jer_frame, segment.span))
        if frames.duration:
            segments.append(segment._replace(span=frames))
    ref_time: dict[str, float] = defaultdict(float)
    hyp_time: dict[str, float] = defaultdict(float)
    for segment in segments:
        for label in segment.reference:
            ref_time[label] += segment.span.duration
        for label in segment.hypothesis:
            hyp_time[label] += segment.span.duration
    jaccard = {
        (hyp, ref): shared / (hyp_time[hyp] + ref_time[ref] - shared)
        for (hyp, ref), shared in _shared_time(segments).items()
    }
    matched = {ref: jaccard[hyp, ref] for hyp, ref in _best_pairs(jaccard).items()}
    return {ref: 100 * (1 - matched.get(ref, 0.0)) for ref in sorted(ref_time)}


def _segments(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], region: Iterable[Span]
) -> Iterator[_Segment]:
    """The region, cut at every edge, in one sweep."""
    layers = (reference, hypothesis, [Turn(*span, label="") for span in region])
    events = []
    for layer, turns in enumerate(layers):
        for turn in turns:
            events += [(turn.start, 1, layer, turn.label), (turn.end, -1, layer, turn.label)]
    events.sort()
    ref, hyp, scoring = open_turns = [Counter[str]() for _ in layers]
    previous = 0.0
    for time, step, layer, label in events:
        # Sums such as edge + collar leave slivers that are only rounding.
        if scoring and time - previous > 1e-9:
            yield _Segment(Span(previous, time), frozenset(ref), frozenset(hyp))
        open_turns[layer][label] += step
        if not open_turns[layer][label]:
            del open_turns[layer][label]
        previous = time


def _next_jer_frame(seconds: float) -> int:
    """DIHARD's scorer, which defines JER, counts 10 ms frames by where each one starts."""
    return math.ceil(round(100 * seconds, 6))


def _shared_time(segments: Iterable[_Segment]) -> dict[tuple[str, str], float]:
    """How long each hypothesis label sounds together with each reference label."""
    shared: dict[tuple[str, str], float] = defaultdict(float)
    for segment in segments:
        for hyp in segment.hypothesis:
            for ref in segment.reference:
                shared[hyp, ref] += segment.span.duration
    return shared


def _best_pairs(gains: Mapping[tuple[str, str], float]) -> dict[str, str]:
    """The one-to-one pairing with the greatest total gain."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    rows = {label: index for index, label in enumerate(sorted({left for left, _ in gains}))}
    columns = {label: index for index, label in enumerate(sorted({right for _, right in gains}))}
    matrix = np.zeros((len(rows), len(columns)))
    for (left, right), gain in gains.items():
        matrix[rows[left], columns[right]] = gain
    chosen = set(zip(*linear_sum_assignment(matrix, maximize=True), strict=True))
    return {left: right for left, right in sorted(gains) if (rows[left], columns[right]) in chosen}
