"""Fit a diarizer to annotated recordings.

For the paper's method, `tune` searches a grid of DCAP's penalties, S0 and the clustering penalty.
For the default method, `within_recording` collects labelled trials to refit the calibration on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product

import numpy as np

from pysnid.arrays import Integers, Mask
from pysnid.diarization.chunks import Trellis, cut_chunks, whitening_of
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer, Task
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.result import Diarization
from pysnid.diarization.search import Search
from pysnid.frontend.base import Features, rows_of
from pysnid.metrics.boundaries import BoundaryCounts, compare_boundaries
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.paper.dcap import NUM_PENALTIES, DcapSettings, cut, segment, vote
from pysnid.timeline import Span, Turn, frame_mask, subtract, sung, to_frames, union
from pysnid.voice.calibration import Trial
from pysnid.voice.clustering import NOBODY
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

RANGES = ((0.8, 1.2), (1.0, 3.0), (1.5, 3.5), (2.0, 4.0), (2.5, 4.5), (3.0, 5.0), (4.0, 8.0))
VOTE_THRESHOLDS = (5, 10, 15, 20, 25, 30, 35)
CLUSTER_PENALTIES = (4.0, 5.0, 6.0, 7.0, 9.0)
COLLAR = 0.25
LONGEST_PAUSE = 1.0
"""Seconds between reference turns that still lie in one region, so that edges give nothing away."""

DCAP_CHOICES = [DcapSettings(*ends, votes) for ends, votes in product(RANGES, VOTE_THRESHOLDS)]

NETWORK_TAPE_FEATURES = ("cosine", "distance", "brevity", "brief_cosine", "both_narrow")
BUILTIN_TAPE_FEATURES = (
    *("angle", "self_angle", "distance", "pitch", "aperiodicity"),
    *("brevity", "brief_angle", "brief_distance"),
)
SHORTEST_STEPS = 15
EXCERPT_STEPS = (15, 100)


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


def within_recording(
    method: DefaultDiarizer,
    features: Features,
    found: Diarization,
    soloists: Sequence[Turn],
    seed: int,
) -> Iterator[Trial]:
    """The merges that the search proposes, and the true voices of different chunks."""
    timbre = rows_of(features, "timbre")
    solos, singing = (
        frame_mask(subtract(found.regions, holes), len(timbre), SHIFT)
        for holes in (found.groups or (), ())
    )
    if not (chunks := cut_chunks(timbre, solos, singing, np.full(len(timbre), NOBODY))):
        return
    whitening, boundaries = whitening_of(chunks), np.sort(method.dcap.kept(found.votes))
    truth, rng = _numbered(soloists, len(timbre)), np.random.default_rng(seed)
    voices, singers, places = [], [], []
    for place, chunk in enumerate(chunks):
        trellis = Trellis.of(chunk, whitening, method.search)
        search = Search(trellis, features, boundaries, 1, method.scorer, method.search)
        true = truth[chunk.rows[chunk.first_frames]]
        for labels, _, merge in chain.from_iterable(search.descents()):
            if merge:
                one, other = (_commonest(true[labels == own]) for own in (merge.one, merge.other))
                if NOBODY not in (one, other):
                    yield Trial(Condition.CHUNK, merge.features, one == other, merge.seconds**0.5)
        for singer in np.unique(true[true != NOBODY]):
            if len(own := np.flatnonzero(true == singer)) >= SHORTEST_STEPS:
                excerpt = own[rng.integers(len(own) - SHORTEST_STEPS + 1) :]
                for steps in (own, excerpt[: rng.integers(*EXCERPT_STEPS)]):
                    voices.append(search.merger.voiceprint(np.isin(np.arange(len(true)), steps)))
                    singers.append(singer)
                    places.append(place)
    is_whole = np.arange(len(voices)) % 2 == 0
    asked = np.not_equal.outer(places, places) & np.logical_or.outer(is_whole, is_whole)
    terms = BUILTIN_TAPE_FEATURES if method.scorer.is_builtin else NETWORK_TAPE_FEATURES
    yield from pairs(
        method.scorer,
        Condition.TAPE,
        (*terms, *search.merger.xvector_features),
        voices,
        singers,
        asked,
    )


def pairs(
    scorer: Scorer,
    question: Condition,
    terms: Sequence[str],
    voices: Sequence[Voiceprint],
    singers: Sequence[object],
    asked: Mask,
) -> Iterator[Trial]:
    if voices:
        views = scorer.pair_features(voices, voices)
        for one, other in np.argwhere(np.triu(asked, 1)):
            evidence = {name: float(views[name][one, other]) for name in terms}
            yield Trial(question, evidence, bool(singers[one] == singers[other]))


def _numbered(soloists: Sequence[Turn], num_frames: int) -> Integers:
    """Each frame's soloist as a number, or NOBODY."""
    truth, names = np.full(num_frames, NOBODY), sorted({turn.label for turn in soloists})
    for turn in soloists:
        truth[to_frames(turn.span, SHIFT)] = names.index(turn.label)
    return truth


def _commonest(singers: Integers) -> int:
    return int(np.bincount(singers - NOBODY).argmax()) + NOBODY
