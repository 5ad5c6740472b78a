"""Trials of identification: people enrolled in several ways, and tested on their other songs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus
from pysnid.corpora.tapes import takes_of
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.identification.default import DefaultMethod
from pysnid.identification.match import Match
from pysnid.identification.model import Model
from pysnid.pipelines.features import features_of
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import (
    Room,
    at_level,
    from_db,
    record_by_phone,
    reverberate,
    rms,
    through_microphone,
)
from pysnid.voice.calibration import Trial, weighed

MOST_ENROLLED = 120 * SAMPLE_RATE
TESTS_EACH = 18
TEST_SECONDS = (3, 8, 8, 20)
SONGS_EACH, SONG_SECONDS = 6, 70
STRANGERS = 5
"""Beside the enrolled people, so many others are taken to sing as often."""
GROUPS = 6
"""Of enrolled people, for each clip."""


class Outcome(NamedTuple):
    match: Match
    singer: int


def outcomes(
    corpus: Corpus, method: DefaultMethod, backing: Sequence[Utterance], rng: np.random.Generator
) -> Iterator[Outcome]:
    """Each person is enrolled on the first half of their takes, and tested on the second."""
    known, tests, singers, talkers = {}, [], [], corpus.speech.by_speaker()
    for person, clips in corpus.singing.by_speaker().items():
        takes = [take.samples for take in takes_of(clips, corpus.singing.songs)]
        takes = takes if len(takes) > 1 else np.array_split(takes[0], 2)
        known[person] = np.concatenate(takes[: len(takes) // 2])[:MOST_ENROLLED]
        unheard = np.concatenate(takes[len(takes) // 2 :])
        # A few seconds heard over and over would only look like more evidence.
        lengths = rng.choice(TEST_SECONDS, min(TESTS_EACH, 3 + len(unheard) // (2 * SAMPLE_RATE)))
        for number, seconds in enumerate([*lengths, *[SONG_SECONDS] * SONGS_EACH]):
            clip = recorded(excerpt(unheard, seconds, rng), number, backing, rng)
            tests.append(method.prepared(features_of((clip, SAMPLE_RATE), method.front_ends())))
            singers.append(person)
    speech = {
        person: np.concatenate([clip.audio.read() for clip in talkers.get(person, ())[::2]])
        for person in known
        if talkers.keys() >= known.keys()
    }
    phrase = {person: excerpt(sung, 6 if speech else 20, rng) for person, sung in known.items()}
    backed = {person: _backed(sung, backing, -3, rng) for person, sung in known.items()}
    ways = [(speech, {}), (speech, phrase)] if speech else [({}, phrase)]
    ways += [(speech, known), ({}, backed)]
    models = [_enrolled(method, spoken, sung) for spoken, sung in ways]
    if speech:
        # Among friends, some have given a song and others only a memo.
        by_song = _enrolled(method, {}, known).singers
        halves = ([*by_song.items()][first::2] for first in (0, 1))
        models += [Model(method, {**models[0].singers, **dict(half)}) for half in halves]
    for model in models:
        people = [*model.singers]
        for person, match in zip(singers, method.matches(tests, model.voices), strict=True):
            if match:
                yield Outcome(match, people.index(person))
                if match.cosine is not None:
                    yield Outcome(replace(match, cosine=None), people.index(person))


def who(outcome: Outcome) -> Iterator[Trial]:
    """The singer against each other person, and the other way round."""
    question, evidence = outcome.match.ranking_features()
    others = np.delete(np.arange(len(outcome.match.fit)), outcome.singer)
    for other in others:
        for sign in (1, -1):
            lead = {
                name: sign * (own[outcome.singer] - own[other]) for name, own in evidence.items()
            }
            yield Trial(question, lead, sign > 0)


def whether(
    outcome: Outcome, ranking: Mapping[str, float], rng: np.random.Generator
) -> Iterator[Trial]:
    """The likeliest of some of the people, with the singer among them and without."""
    others = np.delete(np.arange(len(outcome.match.fit)), outcome.singer)
    for size in np.geomspace(1, len(others), GROUPS).round().astype(int):
        strangers = rng.permutation(others)[:size]
        friends = np.append(strangers[1:], outcome.singer)
        for people, number in ((strangers, STRANGERS), (friends, size)):
            match = outcome.match.among(people)
            scores = weighed(ranking, match.ranking_features()[1])
            best, weight = scores.argmax(), number / (size + STRANGERS)
            for known in (match, replace(match, likeness=None)):
                question, evidence = known.acceptance_features(scores)
                own = {name: float(np.broadcast_to(v, size)[best]) for name, v in evidence.items()}
                yield Trial(question, own, bool(people[best] == outcome.singer), weight)


def _enrolled(
    method: DefaultMethod, spoken: Mapping[str, Samples], sung: Mapping[str, Samples]
) -> Model:
    model, front_ends = Model(method), method.enrolment_front_ends()
    for person in spoken or sung:
        speech, singing = (
            [features_of((own[person], SAMPLE_RATE), front_ends)] if own else []
            for own in (spoken, sung)
        )
        model = model.enrolled(person, speech, singing)
    return model


def recorded(
    clip: Samples, number: int, backing: Sequence[Utterance], rng: np.random.Generator
) -> Samples:
    """In turn: as it is, over backing, as it is, in another room, as it is, and by a phone."""
    if number % 6 == 1:
        return _backed(clip, backing, rng.uniform(-8, 2), rng)
    if number % 6 == 3:
        room = Room(rng.uniform(0.3, 1.2), rng.uniform(3, 14))
        return through_microphone(reverberate(clip, room, rng), 6, rng)
    return record_by_phone(clip, Room(), rng) if number % 6 == 5 else clip


def _backed(
    voice: Samples, backing: Sequence[Utterance], decibels: float, rng: np.random.Generator
) -> Samples:
    """Over a run of the tracks, which are often consecutive parts of a few songs."""
    if not backing:
        return voice + at_level(generate_backing(len(voice), rng), rms(voice) * from_db(decibels))
    parts, first = [voice[:0]], int(rng.integers(len(backing)))
    while sum(map(len, parts)) < len(voice):
        parts.append(backing[(first + len(parts)) % len(backing)].audio.read())
    return voice + at_level(np.concatenate(parts)[: len(voice)], rms(voice) * from_db(decibels))


def excerpt(samples: Samples, seconds: int, rng: np.random.Generator) -> Samples:
    size = seconds * SAMPLE_RATE
    return samples[rng.integers(max(len(samples) - size, 0) + 1) :][:size]
