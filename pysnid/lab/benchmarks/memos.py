"""Enrolled from speech alone, tested on pieces of real songs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.layouts import read_corpus
from pysnid.formats.audio import Audio
from pysnid.frontend.base import Features
from pysnid.identification.method import Method
from pysnid.identification.model import Identification, Model
from pysnid.identification.paper import PaperMethod
from pysnid.lab.benchmarks.harness import SHIPPED, Figure, Scorers, new_model_method, rate_by_person
from pysnid.lab.benchmarks.verification import pieces_of
from pysnid.pipelines.features import features_of
from pysnid.simulate.room import at_level, from_db, in_measured_room, rms, through_microphone
from pysnid.store.sources import find_audio

DRAWS = 3
"""Of the backing or the room, for each piece."""
HALVES = 20


def measure(data: Path, scorers: Scorers = SHIPPED, encoder: str | None = None) -> Iterator[Figure]:
    """Intervals resample the people."""
    speech, pieces = defaultdict(list), []
    for file in find_audio(data / "voices"):
        if file.stem.startswith("speech"):
            speech[file.path.parent.name].append(Audio(file.path).read())
    for file in find_audio(data / "voices"):
        if file.stem.startswith("song") and (person := file.path.parent.name) in speech:
            pieces += [(person, piece) for piece in pieces_of(Audio(file.path).read())]
    karaoke = read_corpus(data / "mir1k").backing
    assert karaoke is not None
    tracks = [*karaoke.utterances.values()]
    rooms = [Audio(file.path).read() for file in find_audio(data / "rooms")]

    def backed(piece: Samples, rng: np.random.Generator) -> Samples:
        track = np.resize(tracks[rng.integers(len(tracks))].audio.read(), len(piece))
        return piece + at_level(track, rms(piece) * from_db(-6))

    def elsewhere(piece: Samples, rng: np.random.Generator) -> Samples:
        return through_microphone(
            in_measured_room(piece, rooms[rng.integers(len(rooms))], -8), 6, rng
        )

    scorer = scorers["nhss"]
    methods: dict[str, Method] = {"default": new_model_method(scorer, encoder)}
    if scorer.is_builtin:
        methods["no encoder"] = new_model_method(scorer, "")
    if scorers is SHIPPED:
        methods["paper"] = PaperMethod()
    for name, method in methods.items():
        model = Model(method)
        for person, clips in speech.items():
            heard = [
                features_of((clip, SAMPLE_RATE), method.enrolment_front_ends()) for clip in clips
            ]
            model = model.enrolled(person, heard)
        plain = [
            (who, method.prepared(features_of((piece, SAMPLE_RATE), method.front_ends())))
            for who, piece in pieces
        ]
        outcomes = _closed_set(model, plain)
        yield rate_by_person(f"Memos, {name}: closed set", outcomes)
        accuracies = [
            np.mean([right for who, right in outcomes if who == person]) for person in speech
        ]
        yield Figure(
            f"Memos, {name}: the mean per person", float(100 * np.mean(accuracies)), "%", "real"
        )
        for what, effect in (
            ("backing at -6 dB", backed),
            ("another microphone and room", elsewhere),
        ):
            trials = _through(effect, pieces * DRAWS, method, range(DRAWS * len(pieces)))
            yield replace(
                rate_by_person(f"Memos, {name}: {what}", _closed_set(model, trials)),
                audio="constructed",
            )
        if name != "paper":
            yield from _one_room(name, model, pieces, elsewhere)
            yield from _strangers(name, model, plain)


def _one_room(
    name: str,
    model: Model,
    pieces: Sequence[tuple[str, Samples]],
    effect: Callable[[Samples, np.random.Generator], Samples],
) -> Iterator[Figure]:
    """As on a night, but told which pieces are of one voice."""
    apart, together = [], []
    for seed in range(DRAWS):
        trials = _through(effect, pieces, model.method, [seed] * len(pieces))
        people, clips = zip(*trials, strict=True)
        answers = model.identify_together(clips, np.unique(people, return_inverse=True)[1], True)
        together += [(who, found.singer == who) for who, found in zip(people, answers, strict=True)]
        apart += _closed_set(model, trials)
    for how, outcomes in (("one at a time", apart), ("together", together)):
        yield replace(
            rate_by_person(f"Memos, {name}: all in one room, {how}", outcomes), audio="constructed"
        )


def _strangers(name: str, model: Model, trials: Sequence[tuple[str, Features]]) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    friends: list[tuple[str, Identification]] = []
    strangers: list[tuple[str, Identification]] = []
    for _ in range(HALVES):
        half = rng.permutation([*model.singers])[: len(model.singers) // 2].tolist()
        some = replace(model, singers={person: model.singers[person] for person in half})
        for who, clip in trials:
            (friends if who in half else strangers).append(
                (who, some.identify(clip, closed_set=True))
            )
    what = f"Memos, {name}, half enrolled"

    def named(is_accepted: Callable[[float], bool]) -> list[tuple[str, bool]]:
        return [
            (who, hypothesis.singer == who and is_accepted(hypothesis.confidence))
            for who, hypothesis in friends
        ]

    is_recognised = model.method.is_recognised
    yield rate_by_person(f"{what}: named rightly", named(is_recognised))
    unknown = [(who, not is_recognised(hypothesis.confidence)) for who, hypothesis in strangers]
    yield rate_by_person(f"{what}: strangers unknown", unknown)
    threshold = float(np.percentile([hypothesis.confidence for _, hypothesis in strangers], 85))
    yield rate_by_person(
        f"{what}: named, at the confidence that turns 85 % of strangers away",
        named(lambda confidence: confidence >= threshold),
    )


def _through(
    effect: Callable[[Samples, np.random.Generator], Samples],
    pieces: Sequence[tuple[str, Samples]],
    method: Method,
    seeds: Sequence[int],
) -> list[tuple[str, Features]]:
    return [
        (
            who,
            features_of(
                (effect(piece, np.random.default_rng(seed)), SAMPLE_RATE), method.front_ends()
            ),
        )
        for (who, piece), seed in zip(pieces, seeds, strict=True)
    ]


def _closed_set(model: Model, trials: Sequence[tuple[str, Features]]) -> list[tuple[str, bool]]:
    return [(who, model.identify(clip, closed_set=True).singer == who) for who, clip in trials]
