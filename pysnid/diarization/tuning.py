"""Fit DCAP's range and S0, and the paper's clustering penalty, to annotated recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from pysnid.diarization.dcap import NUM_PENALTIES, DcapSettings, cut, segment, vote
from pysnid.diarization.method import Diarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.singers import SingerCount
from pysnid.frontend.base import Features
from pysnid.metrics.boundaries import BoundaryCounts, compare_boundaries
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.timeline import Span, Turn, sung, union

RANGES = ((0.8, 1.2), (1.0, 3.0), (1.5, 3.5), (2.0, 4.0), (2.5, 4.5), (3.0, 5.0), (4.0, 8.0))
VOTE_THRESHOLDS = (5, 10, 15, 20, 25, 30, 35)
CLUSTER_PENALTIES = (3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0)
COLLAR = 0.25
LONGEST_PAUSE = 1.0
"""Seconds between reference turns that still lie in one region, so that edges give nothing away."""

DCAP_CHOICES = [DcapSettings(*ends, votes) for ends, votes in product(RANGES, VOTE_THRESHOLDS)]


@dataclass(frozen=True)
class Example:
    """An annotated recording. Tuning takes its singing regions as given."""

    features: Features
    reference: Sequence[Turn]
    scored: Sequence[Span] | None

    @property
    def regions(self) -> list[Span]:
        return union((turn.span for turn in sung(self.reference)), LONGEST_PAUSE)


def compare_segments(
    reference: Sequence[Turn],
    regions: Sequence[Span],
    boundaries: Sequence[float],
    scored: Sequence[Span] | None,
) -> BoundaryCounts:
    """Score a segmentation as the paper does, before any clustering joins its segments."""
    segments = [Turn(*span, str(index)) for index, span in enumerate(cut(regions, boundaries))]
    return compare_boundaries(reference, segments, scored)


def try_dcap(example: Example) -> list[BoundaryCounts]:
    """How each of DCAP_CHOICES segments one recording."""
    regions = example.regions
    penalties = [penalty for ends in RANGES for penalty in DcapSettings(*ends).penalties]
    found = segment(example.features["mfcc"], regions, penalties)
    votes = {
        ends: vote(found[i * NUM_PENALTIES :][:NUM_PENALTIES]) for i, ends in enumerate(RANGES)
    }
    kept = (each.kept(votes[each.min_penalty, each.max_penalty]) for each in DCAP_CHOICES)
    return [compare_segments(example.reference, regions, each, example.scored) for each in kept]


def try_clustering(example: Example, method: PaperDiarizer) -> list[ErrorTimes]:
    """How each of CLUSTER_PENALTIES labels one recording."""
    features, regions = example.features, example.regions
    boundaries = method.dcap.kept(vote(segment(features["mfcc"], regions, method.dcap.penalties)))
    variants = (replace(method, cluster_penalty=penalty) for penalty in CLUSTER_PENALTIES)
    answers = (v.find_singers(features, regions, boundaries, SingerCount(), ()) for v in variants)
    return [compare(example.reference, each, example.scored, COLLAR).times for each in answers]


def tune(method: Diarizer, examples: Sequence[Example]) -> tuple[Diarizer, str]:
    """The method with the best boundary F and then the lowest DER, and those figures in words."""
    counts = [sum(each, BoundaryCounts()) for each in zip(*map(try_dcap, examples), strict=True)]
    dcap, found = max(zip(DCAP_CHOICES, counts, strict=True), key=lambda pair: pair[1].f)
    method, summary = replace(method, dcap=dcap), f"boundary F {found.f:.1f}"
    if not isinstance(method, PaperDiarizer):
        return method, summary
    tried = [try_clustering(example, method) for example in examples]
    rates = [sum(each, ErrorTimes()).der for each in zip(*tried, strict=True)]
    der, penalty = min(zip(rates, CLUSTER_PENALTIES, strict=True))
    return replace(method, cluster_penalty=penalty), f"{summary}, DER {der:.1f} %"
