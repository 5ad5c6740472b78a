"""The scorer's questions about one recording, with the answers that its reference gives."""

from collections.abc import Iterator, Sequence

import numpy as np

from pysnid.arrays import Integers, Mask
from pysnid.diarization import search
from pysnid.diarization.chunks import cut_chunks
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.result import Diarization
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Turn, frame_mask, subtract, to_frames
from pysnid.voice.clustering import NOBODY
from pysnid.voice.refit import Trial
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

TAPE_VIEWS = (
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
    whitening, boundaries = search.whitening_of(chunks), np.sort(method.dcap.kept(found.votes))
    truth, rng = _numbered(soloists, len(timbre)), np.random.default_rng(seed)
    voices, singers, places = [], [], []
    for place, chunk in enumerate(chunks):
        trellis = search.Trellis.of(chunk, features, whitening, method.scorer, method.search)
        true = truth[chunk.rows[chunk.first_frames]]
        for descent in search.descents(trellis, boundaries, 1, method.search):
            for labels, _, pair, evidence in descent[:-1]:
                one, other = (_commonest(true[labels == label]) for label in pair or ())
                if NOBODY not in (one, other):
                    terms = {name: value for name, value in evidence.items() if name != "seconds"}
                    yield Trial(Condition.CHUNK, terms, one == other, evidence["seconds"] ** 0.5)
        for singer in np.unique(true[true != NOBODY]):
            if len(own := np.flatnonzero(true == singer)) >= SHORTEST_STEPS:
                excerpt = own[rng.integers(len(own) - SHORTEST_STEPS + 1) :]
                for steps in (own, excerpt[: rng.integers(*EXCERPT_STEPS)]):
                    voices.append(trellis.voiceprint(np.isin(np.arange(len(true)), steps)))
                    singers.append(singer)
                    places.append(place)
    is_whole = np.arange(len(voices)) % 2 == 0
    asked = np.not_equal.outer(places, places) & np.logical_or.outer(is_whole, is_whole)
    yield from pairs(
        method.scorer,
        Condition.TAPE,
        (*TAPE_VIEWS, *trellis.further_features),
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
