"""Calibration trials from mixed recordings, for each condition in which the scorer is used."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy import special

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.recall import ResultCache, using_cache
from pysnid.diarization.result import Diarization
from pysnid.diarization.tuning import EXCERPT_WINDOWS, pair_trials, within_recording
from pysnid.formats.files import read_text
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.frontend.base import Features
from pysnid.items import finding
from pysnid.items.boundaries import BACKED_FEATURES, BARE_FEATURES, Boundaries
from pysnid.items.item import Item, Kind, singers_in
from pysnid.items.performance import Performance
from pysnid.items.survey import SHIFT as MUSIC_SHIFT
from pysnid.items.survey import Survey
from pysnid.lab.mixers.party import RECORD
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
from pysnid.simulate.room import by_telephone, in_some_room
from pysnid.simulate.tape import Entry
from pysnid.simulate.turn_mixer import CHOIR
from pysnid.timeline import Span, Turn, frame_mask, intersect, union
from pysnid.voice.calibration import Trial
from pysnid.voice.gallery import linking_voiceprint
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT

BUILTIN_FEATURES: dict[Condition, Sequence[str]] = {
    Condition.COLLECTION: (
        *("angle", "self_angle", "frame_distance", "frame_shape", "pitch"),
        *("brevity", "brief_angle"),
    ),
    Condition.OLD_COLLECTION: ("frame_distance", "frame_shape", "pitch", "brevity"),
    Condition.NIGHT: ("neighbours", "clarity"),
}
NETWORK_FEATURES: dict[Condition, Sequence[str]] = {
    Condition.COLLECTION: ("angle", "brevity", "one_narrow", "both_narrow"),
    Condition.NIGHT: ("cosine", "brevity", "both_narrow"),
}
MOVING_SHARE = 0.3
TELEPHONE_SHARE = 0.15
"""Of the recordings that a speaker network hears. The built-in one has `Condition.TELEPHONE`."""
NIGHTS = ("night", "party")
"""How the ids begin that the mixers of karaoke write."""


NEAR = 2.0
"""Seconds. Of the candidates this near to a true boundary, only the nearest is a trial."""
LONGEST_PAUSE = 10.0
"""A longer silence in a song is where its corpus has left the band out."""
DUET_WEIGHT = 0.3
"""A mixed duet changes key with its singer, as no real one does."""
_NO_JOINS = np.zeros(0, dtype=int)


@dataclass(frozen=True)
class Example:
    """A constructed recording, with its sounds and DCAP's votes."""

    features: Features
    hypothesis: Diarization
    reference: Sequence[Turn]
    items: Sequence[Entry] = ()
    memory: ResultCache = field(default_factory=dict)
    """A cache of a speaker network's embeddings from one pass to the next."""


def features_for(scorer: Scorer) -> dict[Condition, Sequence[str]]:
    return BUILTIN_FEATURES if scorer.is_builtin else NETWORK_FEATURES


def examples_in(folder: Path, scorer: Scorer, rng: np.random.Generator) -> Iterator[Example]:
    """Analyse the recordings in a data directory that one of the mixers wrote."""
    data, method, items = read_data_dir(folder), DefaultDiarizer(scorer=scorer), defaultdict(list)
    if (folder / "items.csv").exists():
        for id_, start, end, *rest in csv.reader(read_text(folder / "items.csv").splitlines()[1:]):
            items[id_].append(Entry(float(start), float(end), *rest))
    for id_, clip in data.utterances.items():
        reference = (data.turns or {}).get(id_, [])
        samples = clip.audio.read()
        if not scorer.is_builtin and rng.random() < TELEPHONE_SHARE:
            samples = by_telephone(samples)
        if id_.startswith(NIGHTS):
            features = features_of((samples, SAMPLE_RATE), night_front_ends(None, method))
            hypothesis = layer_of_sounds(method, features, clip.audio.duration(), Hints())
            yield Example(features, hypothesis, reference, items[id_])
            continue
        samples = _with_a_move(samples, rng) if rng.random() < MOVING_SHARE else samples
        features = features_of((samples, SAMPLE_RATE), method.front_ends())
        hypothesis = segment_dcap(method, features, detect_singing(method, features, Hints()))
        # The mixer's choir is one voice multiplied, which the detector hears as a doubled solo.
        groups = union(
            [*(hypothesis.groups or ()), *(t.span for t in reference if t.label == CHOIR)]
        )
        hypothesis = replace(hypothesis, groups=intersect(groups, hypothesis.regions))
        yield Example(features, hypothesis, reference, items[id_])


def _with_a_move(samples: Samples, rng: np.random.Generator) -> Samples:
    """For some of the time, whoever sings stands further from the microphone."""
    first, stop = np.sort(rng.uniform(-0.3, 1.3, 2).clip(0, 1) * len(samples)).astype(int)
    far = in_some_room(samples, None, rng)
    return np.concatenate([samples[:first], far[first:stop], samples[stop:]])


def within_example(example: Example, scorer: Scorer, seed: int) -> Iterator[Trial]:
    soloists = [turn for turn in example.reference if turn.label != CHOIR]
    method = DefaultDiarizer(scorer=scorer)
    with using_cache(example.memory):
        yield from within_recording(method, example.features, example.hypothesis, soloists, seed)


def across_recordings(examples: Sequence[Example], scorer: Scorer) -> Iterator[Trial]:
    """Compare solos on different tapes of one corpus, but never a performance with itself."""
    rng, voices, facts = np.random.default_rng(0), [], []
    for tape, example in enumerate(examples):
        timbre = example.features["timbre"]
        singing = frame_mask((turn.span for turn in example.reference), len(timbre), SHIFT)
        for item in example.items:
            if item.kind != "solo":
                continue
            rows = np.flatnonzero(singing & frame_mask([Span(*item[:2])], len(timbre), SHIFT))
            excerpt = rows[rng.integers(len(rows) // 2 + 1) :][: 5 * rng.integers(*EXCERPT_WINDOWS)]
            for frames in (rows, excerpt):
                voices.append(linking_voiceprint(scorer, example.features, frames))
                facts.append((str(tape), item.singer, f"{item.singer} {item.take}"))
    tapes, singers, takes = np.reshape(facts, (-1, 3)).T
    asked = (tapes[:, None] != tapes) & (takes[:, None] != takes)
    for condition in (Condition.COLLECTION, Condition.OLD_COLLECTION):
        if terms := features_for(scorer).get(condition):
            yield from pair_trials(scorer, condition, terms, voices, singers.tolist(), asked)


def turns(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """Yield trials of whether each turn is right. `scorer` must give agreement as log-odds."""
    method = DefaultDiarizer(scorer=scorer)
    with using_cache(example.memory):
        hypothesis = cluster_singers(method, example.features, example.hypothesis, Hints()).singing
    for turn, share in zip(hypothesis, rightness(example.reference, hypothesis), strict=True):
        if turn.confidence:
            features = {"agreement": float(special.logit(turn.confidence))}
            yield Trial(Condition.TURN, features, True, turn.duration * share)
            yield Trial(Condition.TURN, features, False, turn.duration * (1 - share))


def item_trials(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """Yield trials of whether an item ends at each candidate boundary, and each piece is live."""
    survey = Survey.of(example.features, example.hypothesis.turns, ())
    if len(survey.rows) == 0 or len((seams := Boundaries.of(survey, _NO_JOINS)).places) == 0:
        return
    music = [entry for entry in example.items if entry.kind != Kind.SPEECH]
    before, after = seams.ends * MUSIC_SHIFT, seams.starts * MUSIC_SHIFT
    is_end, weights = np.zeros(len(before), dtype=bool), np.zeros(len(before))
    for start, end, kind, *_ in music:
        inside = (before > start + NEAR) & (after < end - NEAR) & (after - before < LONGEST_PAUSE)
        weights[inside] = {RECORD: 0, Kind.DUET: DUET_WEIGHT}.get(kind, 1)
    for edge in (edge for entry in music for edge in entry[:2]):
        away = np.maximum(before - edge, edge - after).clip(0) - (after - before).clip(max=3) / 5
        if away.min() < NEAR:
            is_end[away.argmin()], weights[away.argmin()] = True, 1
    features, is_backed = seams.features(scorer.builtin), seams.backing > 0.5
    for n in np.flatnonzero(weights).tolist():
        condition = (
            finding.Condition.BACKED_BOUNDARY if is_backed[n] else finding.Condition.BARE_BOUNDARY
        )
        terms = BACKED_FEATURES if is_backed[n] else BARE_FEATURES
        yield Trial(condition, {name: features[name][n] for name in terms}, is_end[n], weights[n])

    pieces = finding.cut(survey.rows, *finding.score_boundaries(survey, scorer, _NO_JOINS))
    features = finding.live_features(survey, pieces)
    live = [Span(*entry[:2]) for entry in music if entry.kind != RECORD]
    for n, piece in enumerate(pieces):
        is_live = sum(span.duration for span in intersect([piece], live)) > piece.duration / 2
        terms_of_piece = {name: values[n] for name, values in features.items()}
        yield Trial(finding.Condition.LIVE, terms_of_piece, is_live, min(piece.duration, 30) ** 0.5)


def within_night(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """Yield trials that compare the two parts of each song, and the solos with each other."""
    voices, singers = [], []
    for start, end, kind, singer, _ in example.items:
        if kind in (Kind.SOLO, Kind.DUET):
            song, is_solo = Item(start, end), len(singers_in(singer)) == 1
            performance = Performance.of(song, example.features, scorer)
            if performance.parts:
                yield Trial(Condition.DUET, performance.duet_features, is_solo)
            if is_solo:
                voices.append(performance.voiceprint)
                singers.append(singer)
    yield from pair_trials(
        scorer,
        Condition.NIGHT,
        features_for(scorer)[Condition.NIGHT],
        voices,
        singers,
        np.ones((len(voices),) * 2, dtype=bool),
    )
