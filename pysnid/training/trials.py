"""Each of the scorer's questions, as it comes up in recordings whose answers are known."""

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


@dataclass(frozen=True)
class Example:
    """A constructed recording, with its sounds and DCAP's votes."""

    features: Features
    found: Diarization
    reference: Sequence[Turn]
    items: Sequence[Entry] = ()
    memory: ResultCache = field(default_factory=dict)
    """It keeps a speaker network's embeddings from one pass to the next."""


def features_for(scorer: Scorer) -> dict[Condition, Sequence[str]]:
    return BUILTIN_FEATURES if scorer.is_builtin else NETWORK_FEATURES


def examples_in(folder: Path, scorer: Scorer, rng: np.random.Generator) -> Iterator[Example]:
    """From a data directory that one of the mixers wrote."""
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
            found = layer_of_sounds(method, features, clip.audio.duration(), Hints())
            yield Example(features, found, reference, items[id_])
            continue
        samples = _with_a_move(samples, rng) if rng.random() < MOVING_SHARE else samples
        features = features_of((samples, SAMPLE_RATE), method.front_ends())
        found = segment_dcap(method, features, detect_singing(method, features, Hints()))
        # The mixer's choir is one voice multiplied, which the detector hears as a doubled solo.
        groups = union([*(found.groups or ()), *(t.span for t in reference if t.label == CHOIR)])
        found = replace(found, groups=intersect(groups, found.regions))
        yield Example(features, found, reference, items[id_])


def _with_a_move(samples: Samples, rng: np.random.Generator) -> Samples:
    """For some of the time, whoever sings stands further from the microphone."""
    first, stop = np.sort(rng.uniform(-0.3, 1.3, 2).clip(0, 1) * len(samples)).astype(int)
    far = in_some_room(samples, None, rng)
    return np.concatenate([samples[:first], far[first:stop], samples[stop:]])


def within_example(example: Example, scorer: Scorer, seed: int) -> Iterator[Trial]:
    soloists, method = (
        [t for t in example.reference if t.label != CHOIR],
        DefaultDiarizer(scorer=scorer),
    )
    with using_cache(example.memory):
        yield from within_recording(method, example.features, example.found, soloists, seed)


def across_recordings(examples: Sequence[Example], scorer: Scorer) -> Iterator[Trial]:
    """The solos of one corpus on different tapes, but never one take against itself."""
    rng, voices, facts = np.random.default_rng(0), [], []
    for tape, example in enumerate(examples):
        timbre = example.features["timbre"]
        singing = frame_mask((turn.span for turn in example.reference), len(timbre), SHIFT)
        for item in (item for item in example.items if item.kind == "solo"):
            rows = np.flatnonzero(singing & frame_mask([Span(*item[:2])], len(timbre), SHIFT))
            excerpt = rows[rng.integers(len(rows) // 2 + 1) :][: 5 * rng.integers(*EXCERPT_WINDOWS)]
            for own in (rows, excerpt):
                voices.append(linking_voiceprint(scorer, example.features, own))
                facts.append((str(tape), item.singer, f"{item.singer} {item.take}"))
    tapes, singers, takes = np.reshape(facts, (-1, 3)).T
    asked = (tapes[:, None] != tapes) & (takes[:, None] != takes)
    for condition in (Condition.COLLECTION, Condition.OLD_COLLECTION):
        if terms := features_for(scorer).get(condition):
            yield from pair_trials(scorer, condition, terms, voices, singers.tolist(), asked)


def turns(example: Example, scorer: Scorer) -> Iterator[Trial]:
    """`scorer` must pass a turn's agreement on as its log-odds."""
    method = DefaultDiarizer(scorer=scorer)
    with using_cache(example.memory):
        found = cluster_singers(method, example.features, example.found, Hints()).singing
    for turn, share in zip(found, rightness(example.reference, found), strict=True):
        if turn.confidence:
            evidence = {"agreement": float(special.logit(turn.confidence))}
            yield Trial(Condition.TURN, evidence, True, turn.duration * share)
            yield Trial(Condition.TURN, evidence, False, turn.duration * (1 - share))
