"""Trials of two clips: sung or spoken, long or short, backed, in other rooms and by telephone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.corpora.corpus import Corpus
from pysnid.corpora.tapes import takes_of
from pysnid.diarization.tuning import pair_trials
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.pipelines.features import features_of
from pysnid.simulate.room import by_telephone
from pysnid.simulate.tape import without_pauses
from pysnid.training.enrolments import excerpt, recorded
from pysnid.voice.calibration import Trial
from pysnid.voice.scorer import Condition, Scorer, clip_front_ends, clip_voiceprint
from pysnid.voice.voiceprint import Voiceprint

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


class _Clip(NamedTuple):
    person: str
    source: str
    """A take, or SPEECH. One person's clips from one source may share audio."""
    is_narrow: bool
    voiceprint: Voiceprint


def clip_trials(
    corpus: Corpus, scorer: Scorer, backing: Sequence[Utterance], rng: np.random.Generator
) -> Iterator[Trial]:
    """For a speaker network, every pair and some galleries. Otherwise, pairs by telephone."""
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
        own = [clip for clip in clips if clip.person == person]
        sources = [clip.source for clip in own if clip.source == SPEECH and prefers_speech]
        source = rng.choice(sources or [clip.source for clip in own])
        if others := [clip for clip in own if clip.source not in (source, SPEECH)]:
            heard = (clip.voiceprint for clip in own if clip.source == source)
            enrolled.append(sum(heard, Voiceprint()))
            test.append(others[rng.integers(len(others))].voiceprint)
    if not test:
        return
    enrolled = enrolled[: 1 + rng.integers(len(enrolled))]
    features = scorer.cohort_features(
        test, enrolled, np.arange(len(test)) if is_one_recording else None
    )
    for clip, voice in np.ndindex(len(test), len(enrolled)):
        evidence = {name: float(values[clip, voice]) for name, values in features.items()}
        yield Trial(Condition.COHORT, evidence, clip == voice)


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
