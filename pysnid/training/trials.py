"""Each of the scorer's questions, as it comes up in recordings whose answers are known."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import special

from pysnid.arrays import Integers, Mask
from pysnid.diarization import search
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.passages import cut_passages
from pysnid.diarization.result import Diarization
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import Features
from pysnid.metrics.der import rightness
from pysnid.pipelines.diarization import (
    Hints,
    cluster_singers,
    detect_singing,
    layer_of_sounds,
    segment_dcap,
)
from pysnid.pipelines.features import features_of
from pysnid.pipelines.tracks import night_front_ends
from pysnid.simulate.tape import Entry
from pysnid.simulate.turn_mixer import CHOIR
from pysnid.timeline import Span, Turn, frame_mask, intersect, subtract, to_frames, union
from pysnid.training.regression import Trial
from pysnid.voice.clustering import NOBODY
from pysnid.voice.scorer import Question, Scorer
from pysnid.voice.sketch import SHIFT, Sketch
from pysnid.voice.views import Views
from pysnid.voice.voiceprints import sketch_of, voiceprint

TERMS: dict[Question, Sequence[str]] = {
    Question.PASSAGE: search.EVIDENCE,
    Question.TAPE: (
        *("angle", "self_angle", "distance", "pitch", "aperiodicity"),
        *("brevity", "brief_angle", "brief_distance"),
    ),
    Question.COLLECTION: (
        *("angle", "self_angle", "frame_distance", "frame_shape", "pitch"),
        *("brevity", "brief_angle"),
    ),
    Question.OLD_COLLECTION: ("frame_distance", "frame_shape", "pitch", "brevity"),
    Question.NIGHT: ("neighbours", "clarity"),
}
NIGHTS = ("night", "party")
"""How the ids begin that the mixers of karaoke write."""
SHORTEST_STEPS = 15
EXCERPT_STEPS = (15, 100)


@dataclass(frozen=True)
class Example:
    """A constructed recording, with its sounds and DCAP's votes."""

    features: Features
    found: Diarization
    reference: Sequence[Turn]
    items: Sequence[Entry] = ()


def examples_in(folder: Path) -> Iterator[Example]:
    """From a data directory that one of the mixers wrote."""
    data, method, items = read_data_dir(folder), DefaultDiarizer(), defaultdict(list)
    if (folder / "items.csv").exists():
        for id_, start, end, *rest in csv.reader(read_text(folder / "items.csv").splitlines()[1:]):
            items[id_].append(Entry(float(start), float(end), *rest))
    for id_, clip in data.utterances.items():
        reference = (data.turns or {}).get(id_, [])
        if id_.startswith(NIGHTS):
            features = features_of(clip, night_front_ends(None))
            found = layer_of_sounds(method, features, clip.audio.duration(), Hints())
            yield Example(features, found, reference, items[id_])
            continue
        features = features_of(clip, method.front_ends())
        found = segment_dcap(method, features, detect_singing(method, features, Hints()))
        # The mixer's choir is one voice multiplied, which the detector hears as a doubled solo.
        groups = union([*(found.groups or ()), *(t.span for t in reference if t.label == CHOIR)])
        found = replace(found, groups=intersect(groups, found.regions))
        yield Example(features, found, reference, items[id_])


def within_recording(example: Example, scorer: Scorer, seed: int) -> Iterator[Trial]:
    """The merges that the search proposes, and the true voices of different passages."""
    timbre, found = example.features["timbre"], example.found
    method = DefaultDiarizer()
    solos, singing = (
        frame_mask(subtract(found.regions, holes), len(timbre), SHIFT)
        for holes in (found.groups or (), ())
    )
    if not (passages := cut_passages(timbre, solos, singing, np.full(len(timbre), NOBODY))):
        return
    whitening, boundaries = search.whitening_of(passages), np.sort(method.dcap.kept(found.votes))
    truth, rng = _soloists(example.reference, len(timbre)), np.random.default_rng(seed)
    voices, singers, places = [], [], []
    for place, passage in enumerate(passages):
        trellis = search.Trellis.of(passage, whitening, scorer, method.search)
        true = truth[passage.rows[passage.first_frames]]
        for descent in search.descents(trellis, boundaries, 1, method.search):
            for labels, _, pair, evidence in descent[:-1]:
                one, other = (_commonest(true[labels == label]) for label in pair or ())
                if NOBODY not in (one, other):
                    terms = {name: evidence[name] for name in TERMS[Question.PASSAGE]}
                    yield Trial(Question.PASSAGE, terms, one == other, evidence["seconds"] ** 0.5)
        for singer in np.unique(true[true != NOBODY]):
            if len(own := np.flatnonzero(true == singer)) >= SHORTEST_STEPS:
                excerpt = own[rng.integers(len(own) - SHORTEST_STEPS + 1) :]
                for steps in (own, excerpt[: rng.integers(*EXCERPT_STEPS)]):
                    frames = passage.frames[np.isin(passage.steps, steps)]
                    voices.append(Sketch.of(frames, trellis.directions[steps]))
                    singers.append(singer)
                    places.append(place)
    is_whole = np.arange(len(voices)) % 2 == 0
    asked = np.not_equal.outer(places, places) & np.logical_or.outer(is_whole, is_whole)
    yield from pairs(Question.TAPE, voices, singers, asked)


def across_recordings(examples: Sequence[Example], scorer: Scorer) -> Iterator[Trial]:
    """The solos of one corpus on different tapes, but never one take against itself."""
    rng, voices, facts = np.random.default_rng(0), [], []
    for tape, example in enumerate(examples):
        timbre = example.features["timbre"]
        singing = frame_mask((turn.span for turn in example.reference), len(timbre), SHIFT)
        for item in (item for item in example.items if item.kind == "solo"):
            rows = np.flatnonzero(singing & frame_mask([Span(*item[:2])], len(timbre), SHIFT))
            excerpt = rows[rng.integers(len(rows) // 2 + 1) :][: 5 * rng.integers(*EXCERPT_STEPS)]
            for own in (rows, excerpt):
                voices.append(sketch_of(voiceprint(scorer, timbre, own)))
                facts.append((str(tape), item.singer, f"{item.singer} {item.take}"))
    tapes, singers, takes = np.reshape(facts, (-1, 3)).T
    asked = (tapes[:, None] != tapes) & (takes[:, None] != takes)
    for question in (Question.COLLECTION, Question.OLD_COLLECTION):
        yield from pairs(question, voices, singers.tolist(), asked)


def turns(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """`scorer` must pass a turn's agreement on as its log-odds."""
    method = DefaultDiarizer(scorer=scorer)
    found = cluster_singers(method, example.features, example.found, Hints()).singing
    for turn, share in zip(found, rightness(example.reference, found), strict=True):
        if turn.confidence:
            evidence = {"agreement": float(special.logit(turn.confidence))}
            yield Trial(Question.TURN, evidence, True, turn.duration * share)
            yield Trial(Question.TURN, evidence, False, turn.duration * (1 - share))


def pairs(
    question: Question, voices: Sequence[Sketch], singers: Sequence[object], asked: Mask
) -> Iterator[Trial]:
    if voices:
        views = Views(voices, voices)
        for one, other in np.argwhere(np.triu(asked, 1)):
            evidence = {name: float(views[name][one, other]) for name in TERMS[question]}
            yield Trial(question, evidence, bool(singers[one] == singers[other]))


def _soloists(reference: Sequence[Turn], num_frames: int) -> Integers:
    """Each frame's soloist as a number, or NOBODY."""
    truth, names = np.full(num_frames, NOBODY), sorted({turn.label for turn in reference})
    for turn in reference:
        if turn.label != CHOIR:
            truth[to_frames(turn.span, SHIFT)] = names.index(turn.label)
    return truth


def _commonest(singers: Integers) -> int:
    return int(np.bincount(singers - NOBODY).argmax()) + NOBODY
