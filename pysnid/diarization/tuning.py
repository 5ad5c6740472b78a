"""Fit the paper's method to annotated recordings: DCAP's range, S0 and the clustering penalty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from pysnid.diarization.method import Diarizer, Task
from pysnid.diarization.paper import PaperDiarizer
from pysnid.frontend.base import Features
from pysnid.metrics.boundaries import BoundaryCounts, compare_boundaries
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.paper.dcap import NUM_PENALTIES, DcapSettings, cut, segment, vote
from pysnid.timeline import Span, Turn, sung, union

RANGES = ((0.8, 1.2), (1.0, 3.0), (1.5, 3.5), (2.0, 4.0), (2.5, 4.5), (3.0, 5.0), (4.0, 8.0))
VOTE_THRESHOLDS = (5, 10, 15, 20, 25, 30, 35)
CLUSTER_PENALTIES = (4.0, 5.0, 6.0, 7.0, 9.0)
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


def tune(method: PaperDiarizer, examples: Sequence[Example]) -> tuple[PaperDiarizer, str]:
    """The method with the settings that suit the examples, and its score on them in words."""
    boundaries = [_try_dcap(example) for example in examples]

    def boundary_f(dcap: DcapSettings) -> float:
        counts = (
            compare_segments(each.reference, each.regions, found[dcap], each.scored)
            for each, found in zip(examples, boundaries, strict=True)
        )
        return sum(counts, BoundaryCounts()).f

    def der(variant: Diarizer) -> float:
        errors = ErrorTimes()
        for each, found in zip(examples, boundaries, strict=True):
            cuts = found[variant.dcap]
            turns = variant.find_singers(each.features, Task(each.regions, cuts))
            errors += compare(each.reference, turns, each.scored, COLLAR).times
        return errors.der

    ranked = sorted(DCAP_CHOICES, key=boundary_f, reverse=True)
    # Clustering can undo a false boundary but not a missed one, so the best F is seldom the best
    # DER. F only draws up the shortlist.
    choices = product(ranked[: len(ranked) // 3], CLUSTER_PENALTIES)
    best = min((replace(method, dcap=d, cluster_penalty=p) for d, p in choices), key=der)
    return best, f"boundary F {boundary_f(best.dcap):.1f} and DER {der(best):.1f} %"


def _try_dcap(example: Example) -> dict[DcapSettings, list[float]]:
    """The boundaries that each of DCAP_CHOICES keeps."""
    penalties = [penalty for ends in RANGES for penalty in DcapSettings(*ends).penalties]
    found = iter(segment(example.features["mfcc"], example.regions, penalties))
    votes = {ends: vote([*islice(found, NUM_PENALTIES)]) for ends in RANGES}
    return {each: each.kept(votes[each.min_penalty, each.max_penalty]) for each in DCAP_CHOICES}
