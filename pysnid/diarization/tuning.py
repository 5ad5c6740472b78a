"""Fit a diarizer to annotated recordings.

For the paper's method, `tune` searches a grid of DCAP's penalties, S0 and the clustering penalty.
For the default method, `within_recording` collects labelled trials to refit the calibration on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from pysnid.arrays import Integers, Mask
from pysnid.diarization.chunks import Trellis, cut_chunks, recording_whitening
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

# For the paper's method.
RANGES = ((0.8, 1.2), (1.0, 3.0), (1.5, 3.5), (2.0, 4.0), (2.5, 4.5), (3.0, 5.0), (4.0, 8.0))
VOTE_THRESHOLDS = (5, 10, 15, 20, 25, 30, 35)
CLUSTER_PENALTIES = (4.0, 5.0, 6.0, 7.0, 9.0)
COLLAR = 0.25
LONGEST_PAUSE = 1.0
"""Seconds between reference turns that still lie in one region, so that edges give nothing away."""

DCAP_CHOICES = [DcapSettings(*ends, votes) for ends, votes in product(RANGES, VOTE_THRESHOLDS)]

# For the default method's trials.
NETWORK_TAPE_FEATURES = ("cosine", "distance", "brevity", "brief_cosine", "both_narrow")
BUILTIN_TAPE_FEATURES = (
    *("angle", "self_angle", "distance", "pitch", "aperiodicity"),
    *("brevity", "brief_angle", "brief_distance"),
)
SHORTEST_WINDOWS = 15
EXCERPT_WINDOWS = (15, 100)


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
    """Score a segmentation as the paper does, before any clustering merges its segments."""
    segments = [Turn(*span, str(index)) for index, span in enumerate(cut(regions, boundaries))]
    return compare_boundaries(reference, segments, scored)


def tune(method: PaperDiarizer, examples: Sequence[Example]) -> tuple[PaperDiarizer, str]:
    """Choose the settings that suit the examples, and describe their score on them in words."""
    boundaries = [_try_dcap(example) for example in examples]

    def boundary_f(dcap: DcapSettings) -> float:
        counts = BoundaryCounts()
        for example, candidates in zip(examples, boundaries, strict=True):
            kept = candidates[dcap]
            counts += compare_segments(example.reference, example.regions, kept, example.scored)
        return counts.f

    def der(variant: Diarizer) -> float:
        errors = ErrorTimes()
        for example, candidates in zip(examples, boundaries, strict=True):
            kept = candidates[variant.dcap]
            turns = variant.find_singers(example.features, Task(example.regions, kept))
            errors += compare(example.reference, turns, example.scored, COLLAR).times
        return errors.der

    ranked = sorted(DCAP_CHOICES, key=boundary_f, reverse=True)
    # Clustering can undo a false boundary but not a missed one, so the best F is seldom the best
    # DER. F only draws up the shortlist.
    variants = []
    for dcap, penalty in product(ranked[: len(ranked) // 3], CLUSTER_PENALTIES):
        variants.append(replace(method, dcap=dcap, cluster_penalty=penalty))
    best = min(variants, key=der)
    return best, f"boundary F {boundary_f(best.dcap):.1f} and DER {der(best):.1f} %"


def _try_dcap(example: Example) -> dict[DcapSettings, list[float]]:
    """Find the boundaries that each of DCAP_CHOICES keeps."""
    penalties = [penalty for ends in RANGES for penalty in DcapSettings(*ends).penalties]
    segmentations = iter(segment(example.features["mfcc"], example.regions, penalties))
    votes = {ends: vote([*islice(segmentations, NUM_PENALTIES)]) for ends in RANGES}
    return {dcap: dcap.kept(votes[dcap.min_penalty, dcap.max_penalty]) for dcap in DCAP_CHOICES}


def within_recording(
    method: DefaultDiarizer,
    features: Features,
    found: Diarization,
    soloists: Sequence[Turn],
    seed: int,
) -> Iterator[Trial]:
    """Collect one recording's trials, labelled by the reference turns of its `soloists`.

    Those of `Condition.CHUNK` are the merges that the search proposes. Those of `Condition.TAPE`
    compare the true singers of different chunks, whole and in random excerpts.
    """
    timbre = rows_of(features, "timbre")
    solos = frame_mask(subtract(found.regions, found.groups or ()), len(timbre), SHIFT)
    singing = frame_mask(found.regions, len(timbre), SHIFT)
    chunks = cut_chunks(timbre, solos, singing, np.full(len(timbre), NOBODY))
    if not chunks:
        return
    whitening, boundaries = recording_whitening(chunks), np.sort(method.dcap.kept(found.votes))
    frame_singers, rng = _soloist_by_frame(soloists, len(timbre)), np.random.default_rng(seed)
    voices, singers, chunk_numbers = [], [], []
    for number, chunk in enumerate(chunks):
        trellis = Trellis.of(chunk, whitening, method.search)
        search = Search(trellis, features, boundaries, 1, method.scorer, method.search)
        reference = frame_singers[chunk.rows[chunk.first_frames]]
        yield from _merge_trials(search, reference)
        for singer in np.unique(reference[reference != NOBODY]):
            whole = np.flatnonzero(reference == singer)
            if len(whole) < SHORTEST_WINDOWS:
                continue
            start = rng.integers(len(whole) - SHORTEST_WINDOWS + 1)
            excerpt = whole[start : start + rng.integers(*EXCERPT_WINDOWS)]
            for windows in (whole, excerpt):
                voices.append(search.merger.voiceprint(np.isin(np.arange(len(reference)), windows)))
                singers.append(singer)
                chunk_numbers.append(number)

    # A trial spans two chunks, and at most one of its sides is an excerpt.
    is_whole = np.arange(len(voices)) % 2 == 0
    is_trial = np.not_equal.outer(chunk_numbers, chunk_numbers)
    is_trial &= np.logical_or.outer(is_whole, is_whole)
    names = BUILTIN_TAPE_FEATURES if method.scorer.is_builtin else NETWORK_TAPE_FEATURES
    feature_names = (*names, *search.merger.xvector_features)
    yield from pair_trials(method.scorer, Condition.TAPE, feature_names, voices, singers, is_trial)


def _merge_trials(search: Search, reference: Integers) -> Iterator[Trial]:
    """Make a trial of each merge that the search proposes, given each window's true singer."""
    for sequence in search.merge_sequences():
        for labels, _, merge in sequence:
            if merge is None:
                continue
            one = _commonest(reference[labels == merge.one])
            other = _commonest(reference[labels == merge.other])
            if NOBODY not in (one, other):
                yield Trial(Condition.CHUNK, merge.features, one == other, merge.seconds**0.5)


def pair_trials(
    scorer: Scorer,
    condition: Condition,
    feature_names: Sequence[str],
    voices: Sequence[Voiceprint],
    singers: Sequence[object],
    is_trial: Mask,
) -> Iterator[Trial]:
    """Make a trial of each pair of voices that `is_trial` marks, shape (n_voices, n_voices)."""
    if voices:
        pair_features = scorer.pair_features(voices, voices)
        for one, other in np.argwhere(np.triu(is_trial, 1)):
            features = {name: float(pair_features[name][one, other]) for name in feature_names}
            yield Trial(condition, features, bool(singers[one] == singers[other]))


def _soloist_by_frame(soloists: Sequence[Turn], num_frames: int) -> Integers:
    """Each frame's soloist as a number, or NOBODY."""
    truth, names = np.full(num_frames, NOBODY), sorted({turn.label for turn in soloists})
    for turn in soloists:
        truth[to_frames(turn.span, SHIFT)] = names.index(turn.label)
    return truth


def _commonest(singers: Integers) -> int:
    return int(np.bincount(singers - NOBODY).argmax()) + NOBODY
