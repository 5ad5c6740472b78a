"""The default method's accuracy: from speech, with backing, in a room, and among strangers."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soxr

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus
from pysnid.corpora.layouts import read_corpus
from pysnid.corpora.mixing import PHONE_BIT_RATE
from pysnid.formats.audio import Audio
from pysnid.formats.audio.writing import encode
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.frontend.base import Features
from pysnid.identification.method import UNKNOWN, Method
from pysnid.identification.model import Model
from pysnid.lab.benchmarks.harness import Figure, rate_by_person
from pysnid.pipelines.features import features_of
from pysnid.pipelines.methods import choose_identifier
from pysnid.simulate.room import Room, at_level, from_db, record_by_phone, rms

DRAWS = 3
GROUPS = 12

Effect: TypeAlias = Callable[[Samples, np.random.Generator], Samples]
Trial: TypeAlias = tuple[str, Features]
"""A test clip, after its singer."""
Outcome: TypeAlias = tuple[str, bool]
"""The singer of a trial, and whether the answer was right."""


def measure(data: Path) -> Iterator[Figure]:
    karaoke = read_corpus(data / "mir1k")
    assert karaoke.backing
    yield from mir1k(karaoke)
    yield from ravdess(read_corpus(data / "ravdess"), karaoke.backing)


def mir1k(corpus: Corpus) -> Iterator[Figure]:
    assert corpus.mixed and corpus.backing
    (fold,) = corpus.folds
    enrolment, test = corpus.singing.subset(fold.adaptation), corpus.singing.subset(fold.test)
    model = _enrolled(enrolment)
    voice, mix = _trials(test), _trials(corpus.mixed.subset(fold.test))
    yield rate_by_person("MIR-1K voice", _named(model, voice), "real")
    yield rate_by_person("MIR-1K voice to mix", _named(model, mix), "real")
    on_mix = _enrolled(corpus.mixed.subset(fold.adaptation))
    yield rate_by_person("MIR-1K mix to mix", _named(on_mix, mix), "real")
    for name, effect in (("a loudspeaker, room and phone", _by_phone), ("8 kHz", _at_8_khz)):
        outcomes = _named(model, _trials(test, effect))
        yield rate_by_person(f"MIR-1K voice, tested through {name}", outcomes, "constructed")
    outcomes = _named(_enrolled(enrolment, _at_8_khz), voice)
    yield rate_by_person("MIR-1K voice, enrolled through 8 kHz", outcomes, "constructed")
    for count in (1, 2, len(model.singers) // 2):
        yield from _open_set("MIR-1K voice", [(model, voice)], count)
    yield from _open_set("MIR-1K voice to mix", [(model, mix)], len(model.singers) // 2)
    backing = _trials(corpus.backing.subset(fold.test))
    outcomes = [(singer, model.identify(clip).singer == UNKNOWN) for singer, clip in backing]
    yield rate_by_person("MIR-1K backing alone: unknown", outcomes, "real")


def ravdess(corpus: Corpus, backing: DataDir) -> Iterator[Figure]:
    tracks = list(backing.utterances.values())

    def accompanied(samples: Samples, rng: np.random.Generator) -> Samples:
        track = np.resize(tracks[rng.integers(len(tracks))].audio.read(), len(samples))
        return samples + at_level(track, rms(samples) * from_db(-6))

    alone: dict[int, list[Outcome]] = {0: [], 1: [], 5: []}
    backed: dict[int, list[Outcome]] = {0: [], 1: []}
    from_speech = []
    for fold in corpus.folds:
        spoken = _enrolled(corpus.speech.subset(fold.speech))
        test = corpus.singing.subset(fold.test)
        voice, mix = _trials(test), _trials(test, accompanied)
        from_speech.append((spoken, voice))
        for count, model in _adapted(spoken, corpus.singing.subset(fold.adaptation), alone):
            alone[count] += _named(model, voice)
            if count in backed:
                backed[count] += _named(model, mix)
    for count, outcomes in alone.items():
        yield rate_by_person(f"RAVDESS, J = {count}", outcomes, "real")
    for count, outcomes in backed.items():
        yield rate_by_person(f"RAVDESS, J = {count}, backing at -6 dB", outcomes, "constructed")
    for count in (2, len(spoken.singers) // 2):
        yield from _open_set("RAVDESS, J = 0", from_speech, count)


@cache
def _method() -> Method:
    return choose_identifier()


def _enrolled(data: DataDir, effect: Effect | None = None) -> Model:
    model, rng = Model(_method()), np.random.default_rng(0)
    for singer, clips in data.by_speaker().items():
        heard = [(effect(c.audio.read(), rng), SAMPLE_RATE) if effect else c for c in clips]
        features = [features_of(clip, _method().enrolment_front_ends()) for clip in heard]
        model = model.enrolled(singer, features)
    return model


def _adapted(spoken: Model, sung: DataDir, counts: Iterable[int]) -> Iterator[tuple[int, Model]]:
    """For each number of sung clips, the model adapted to each of some draws of that many."""
    rng = np.random.default_rng(0)
    analyse = cache(lambda clip: features_of(clip, _method().enrolment_front_ends()))
    for count in counts:
        for _ in range(DRAWS if count else 1):
            model = spoken
            for singer, clips in sung.by_speaker().items():
                drawn = [analyse(clips[index]) for index in rng.permutation(len(clips))[:count]]
                model = model.enrolled(singer, singing=drawn)
            yield count, model


def _trials(data: DataDir, effect: Effect = lambda samples, _: samples) -> list[Trial]:
    rng, front_ends = np.random.default_rng(0), _method().front_ends()
    return [
        (
            clip.speaker,
            _method().prepared(
                features_of((effect(clip.audio.read(), rng), SAMPLE_RATE), front_ends)
            ),
        )
        for clip in data.utterances.values()
    ]


def _at_8_khz(samples: Samples, _: np.random.Generator) -> Samples:
    stored = np.round(soxr.resample(samples, SAMPLE_RATE, 8000) * 2**15) / 2**15
    return np.asarray(soxr.resample(stored, 8000, SAMPLE_RATE))


def _by_phone(samples: Samples, rng: np.random.Generator) -> Samples:
    """Enrolment simulates no loudspeaker, reverberant voice, gain control or codec."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "phone.m4a")
        heard = record_by_phone(samples, Room(), rng)
        encode([heard], path, codec="aac", bit_rate=PHONE_BIT_RATE, options={"aac_coder": "fast"})
        return Audio(path).read()


def _named(model: Model, trials: Sequence[Trial]) -> list[Outcome]:
    answers = model.identify_together([clip for _, clip in trials], closed_set=True)
    return [(who, found.singer == who) for (who, _), found in zip(trials, answers, strict=True)]


def _open_set(
    name: str, experiments: Sequence[tuple[Model, Sequence[Trial]]], count: int
) -> Iterator[Figure]:
    """The people are enrolled so many at a time, each equally often, in about GROUPS groups."""
    rng = np.random.default_rng(0)
    outcomes: Mapping[bool, list[Outcome]] = {True: [], False: []}
    for everyone, trials in experiments:
        names = list(everyone.singers)
        shuffles = max(1, GROUPS * count // len(names) // len(experiments))
        orders = [rng.permutation(names)[: len(names) // count * count] for _ in range(shuffles)]
        for group in np.reshape(orders, (-1, count)).tolist():
            model = Model(_method(), {singer: everyone.singers[singer] for singer in group})
            answers = model.identify_together([clip for _, clip in trials])
            for (singer, _), found in zip(trials, answers, strict=True):
                expected = singer if singer in group else UNKNOWN
                outcomes[singer in group].append((singer, found.singer == expected))
    yield rate_by_person(f"{name}, {count} enrolled: named", outcomes[True], "real")
    yield rate_by_person(f"{name}, {count} enrolled: others unknown", outcomes[False], "real")
