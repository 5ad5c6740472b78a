"""The scorer's questions about one recording, with the answers that its reference gives."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from pysnid.arrays import Integers, Mask
from pysnid.diarization.chunks import cut_chunks
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.result import Diarization
from pysnid.diarization.search import Search
from pysnid.diarization.trellis import Trellis, whitening_of
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Turn, frame_mask, subtract, to_frames
from pysnid.voice.clustering import NOBODY
from pysnid.voice.refit import Trial
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

NETWORK_TAPE_FEATURES = ("cosine", "distance", "brevity", "brief_cosine", "both_narrow")
BUILTIN_TAPE_FEATURES = (
    *("angle", "self_angle", "distance", "pitch", "aperiodicity"),
    *("brevity", "brief_angle", "brief_distance"),
)
SHORTEST_STEPS = 15
EXCERPT_STEPS = (15, 100)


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
