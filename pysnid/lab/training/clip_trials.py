"""Calibration trials from a corpus's clips, for identification and for verification.

People are enrolled in several ways and tested on their other songs. The clips are sung or spoken,
long or short, with backing, in other rooms and over the telephone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus
from pysnid.diarization.tuning import pair_trials
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.identification.default import DefaultMethod
from pysnid.identification.match import Match
from pysnid.identification.model import Model
from pysnid.lab.mixers.archive import takes_of
from pysnid.pipelines.features import features_of
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import (
    Room,
    at_level,
    by_telephone,
    from_db,
    record_by_phone,
    reverberate,
    rms,
    through_microphone,
)
from pysnid.simulate.tape import without_pauses
from pysnid.voice.calibration import Trial, weighed
from pysnid.voice.scorer import Condition, Scorer, clip_front_ends, clip_voiceprint
from pysnid.voice.voiceprint import Voiceprint

MOST_ENROLLED = 120 * SAMPLE_RATE
TESTS_EACH = 18
TEST_SECONDS = (3, 8, 8, 20)
SONGS_EACH, SONG_SECONDS = 6, 70
STRANGERS = 5
"""Beside the enrolled people, so many others are taken to sing as often."""
GROUPS = 6
"""Of enrolled people, for each clip."""


SUNG_SECONDS = (3, 4, 8, 8, 8, 8, 8, 8, 16, 32)
SUNG_CLIPS, SPOKEN_SECONDS = 18, (6, 12, 24)
TELEPHONE_SHARE = 0.2
NUM_GALLERIES = 150
SPEECH = "speech"
CLIP_FEATURES = (
    *("cosine", "brevity", "brief_cosine", "one_spoken"),
    *("one_backed", "aperiodicity", "one_narrow", "both_narrow"),
)
TELEPHONE_FEATURES = ("angle", "brevity")


class Outcome(NamedTuple):
    match: Match
    singer: int


def outcomes(
    corpus: Corpus, method: DefaultMethod, backing: Sequence[Utterance], rng: np.random.Generator
) -> Iterator[Outcome]:
    """Each person is enrolled on the first half of their takes, and tested on the second."""
    enrolled, tests, singers, talkers = {}, [], [], corpus.speech.by_speaker()
    for person, clips in corpus.singing.by_speaker().items():
        takes = [take.samples for take in takes_of(clips, corpus.singing.songs)]
        takes = takes if len(takes) > 1 else np.array_split(takes[0], 2)
        enrolled[person] = np.concatenate(takes[: len(takes) // 2])[:MOST_ENROLLED]
        held_out = np.concatenate(takes[len(takes) // 2 :])
        # A few seconds heard over and over would only look like more evidence.
        lengths = rng.choice(TEST_SECONDS, min(TESTS_EACH, 3 + len(held_out) // (2 * SAMPLE_RATE)))
        for number, seconds in enumerate([*lengths, *[SONG_SECONDS] * SONGS_EACH]):
            clip = recorded(excerpt(held_out, seconds, rng), number, backing, rng)
            tests.append(method.prepared(features_of((clip, SAMPLE_RATE), method.front_ends())))
            singers.append(person)
    speech = {
        person: np.concatenate([clip.audio.read() for clip in talkers.get(person, ())[::2]])
        for person in enrolled
        if talkers.keys() >= enrolled.keys()
    }
    phrase = {person: excerpt(sung, 6 if speech else 20, rng) for person, sung in enrolled.items()}
    backed = {person: _backed(sung, backing, -3, rng) for person, sung in enrolled.items()}
    ways = [(speech, {}), (speech, phrase)] if speech else [({}, phrase)]
    ways += [(speech, enrolled), ({}, backed)]
    models = [_enrolled(method, spoken, sung) for spoken, sung in ways]
    if speech:
        # Among friends, some have given a song and others only a memo.
        by_song = _enrolled(method, {}, enrolled).singers
        halves = ([*by_song.items()][first::2] for first in (0, 1))
        models += [Model(method, {**models[0].singers, **dict(half)}) for half in halves]
    for model in models:
        people = [*model.singers]
        for person, match in zip(singers, method.matches(tests, model.voices), strict=True):
            if match:
                yield Outcome(match, people.index(person))
                if match.cosine is not None:
                    yield Outcome(replace(match, cosine=None), people.index(person))


def closed_set_trials(outcome: Outcome) -> Iterator[Trial]:
    """Yield trials that rank the true singer against each other person, in both orders."""
    condition, features = outcome.match.ranking_features()
    others = np.delete(np.arange(len(outcome.match.fit)), outcome.singer)
    for other in others:
        for sign in (1, -1):
            lead = {
                name: sign * (values[outcome.singer] - values[other])
                for name, values in features.items()
            }
            yield Trial(condition, lead, sign > 0)


def open_set_trials(
    outcome: Outcome, ranking: Mapping[str, float], rng: np.random.Generator
) -> Iterator[Trial]:
    """Yield trials of the best-scoring person in random groups, with and without the singer."""
    others = np.delete(np.arange(len(outcome.match.fit)), outcome.singer)
    for size in np.geomspace(1, len(others), GROUPS).round().astype(int):
        strangers = rng.permutation(others)[:size]
        friends = np.append(strangers[1:], outcome.singer)
        for people, number in ((strangers, STRANGERS), (friends, size)):
            match = outcome.match.among(people)
            scores = weighed(ranking, match.ranking_features()[1])
            best, weight = scores.argmax(), number / (size + STRANGERS)
            for variant in (match, replace(match, likeness=None)):
                condition, features = variant.acceptance_features(scores)
                of_best = {
                    name: float(np.broadcast_to(v, size)[best]) for name, v in features.items()
                }
                yield Trial(condition, of_best, bool(people[best] == outcome.singer), weight)


def _enrolled(
    method: DefaultMethod, spoken: Mapping[str, Samples], sung: Mapping[str, Samples]
) -> Model:
    model, front_ends = Model(method), method.enrolment_front_ends()
    for person in spoken or sung:
        speech = [features_of((spoken[person], SAMPLE_RATE), front_ends)] if spoken else []
        singing = [features_of((sung[person], SAMPLE_RATE), front_ends)] if sung else []
        model = model.enrolled(person, speech, singing)
    return model


def recorded(
    clip: Samples, number: int, backing: Sequence[Utterance], rng: np.random.Generator
) -> Samples:
    """Augment the clips with odd numbers: with backing, a room and a phone, in rotation."""
    if number % 6 == 1:
        return _backed(clip, backing, rng.uniform(-8, 2), rng)
    if number % 6 == 3:
        room = Room(rng.uniform(0.3, 1.2), rng.uniform(3, 14))
        return through_microphone(reverberate(clip, room, rng), 6, rng)
    return record_by_phone(clip, Room(), rng) if number % 6 == 5 else clip


def _backed(
    voice: Samples, backing: Sequence[Utterance], decibels: float, rng: np.random.Generator
) -> Samples:
    """Mix the voice with consecutive backing tracks, which are often parts of the same song."""
    if not backing:
        return voice + at_level(generate_backing(len(voice), rng), rms(voice) * from_db(decibels))
    parts, first = [voice[:0]], int(rng.integers(len(backing)))
    while sum(map(len, parts)) < len(voice):
        parts.append(backing[(first + len(parts)) % len(backing)].audio.read())
    return voice + at_level(np.concatenate(parts)[: len(voice)], rms(voice) * from_db(decibels))


def excerpt(samples: Samples, seconds: int, rng: np.random.Generator) -> Samples:
    size = seconds * SAMPLE_RATE
    return samples[rng.integers(max(len(samples) - size, 0) + 1) :][:size]


class _Clip(NamedTuple):
    person: str
    source: str
    """A take, or SPEECH. One person's clips from one source may share audio."""
    is_narrow: bool
    voiceprint: Voiceprint


def verification_trials(
    corpus: Corpus, scorer: Scorer, backing: Sequence[Utterance], rng: np.random.Generator
) -> Iterator[Trial]:
    """Yield trials that compare clips.

    A speaker network gets every pair of clips, and some galleries. The built-in network gets the
    pair_trials in which just one clip came over the telephone.
    """
    clips = []
    for person, source, samples in _excerpts(corpus, backing, rng):
        if is_narrow := bool(rng.random() < TELEPHONE_SHARE):
            samples = by_telephone(samples)
        features = features_of((samples, SAMPLE_RATE), clip_front_ends(scorer))
        if voiceprint := clip_voiceprint(scorer, features):
            clips.append(_Clip(person, source, is_narrow, voiceprint))
    people, sources, are_narrow, voices = zip(*clips, strict=True)
    asked = np.not_equal.outer(sources, sources) | np.not_equal.outer(people, people)
    if scorer.is_builtin:
        asked &= np.not_equal.outer(are_narrow, are_narrow)
        yield from pair_trials(
            scorer, Condition.TELEPHONE, TELEPHONE_FEATURES, voices, people, asked
        )
        return
    yield from pair_trials(scorer, Condition.CLIPS, CLIP_FEATURES, voices, people, asked)
    for number in range(NUM_GALLERIES):
        yield from _gallery_trials(clips, scorer, number % 2 == 1, rng)


def _gallery_trials(
    clips: Sequence[_Clip], scorer: Scorer, is_one_recording: bool, rng: np.random.Generator
) -> Iterator[Trial]:
    """Enrol some people from one source each, and test a sung clip of everyone from another."""
    prefers_speech = rng.random() < 0.5
    enrolled, test = [], []
    for person in rng.permutation(sorted({clip.person for clip in clips})):
        person_clips = [clip for clip in clips if clip.person == person]
        sources = [clip.source for clip in person_clips if clip.source == SPEECH and prefers_speech]
        source = rng.choice(sources or [clip.source for clip in person_clips])
        if others := [clip for clip in person_clips if clip.source not in (source, SPEECH)]:
            voiceprints = (clip.voiceprint for clip in person_clips if clip.source == source)
            enrolled.append(sum(voiceprints, Voiceprint()))
            test.append(others[rng.integers(len(others))].voiceprint)
    if not test:
        return
    enrolled = enrolled[: 1 + rng.integers(len(enrolled))]
    features = scorer.cohort_features(
        test, enrolled, np.arange(len(test)) if is_one_recording else None
    )
    for clip, voice in np.ndindex(len(test), len(enrolled)):
        of_pair = {name: float(values[clip, voice]) for name, values in features.items()}
        yield Trial(Condition.COHORT, of_pair, clip == voice)


def _excerpts(
    corpus: Corpus, backing: Sequence[Utterance], rng: np.random.Generator
) -> Iterator[tuple[str, str, Samples]]:
    talkers = corpus.speech.by_speaker()
    for person, clips in corpus.singing.by_speaker().items():
        takes = [take.samples for take in takes_of(clips, corpus.singing.songs)]
        takes = takes if len(takes) > 1 else np.array_split(takes[0], 2)
        for number in range(SUNG_CLIPS):
            take = int(rng.integers(len(takes)))
            sung = excerpt(takes[take], rng.choice(SUNG_SECONDS), rng)
            yield person, f"take {take}", recorded(sung, number, backing, rng)
        if person in talkers:
            speech = np.concatenate([without_pauses(clip.audio.read()) for clip in talkers[person]])
            for seconds in SPOKEN_SECONDS:
                yield person, SPEECH, excerpt(speech, seconds, rng)
