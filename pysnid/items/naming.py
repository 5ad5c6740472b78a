"""Who sings each song: an enrolled person, an anonymous voice, or two of either."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, frames_in
from pysnid.identification.embedding import EmbeddingMethod
from pysnid.identification.model import Identification, Model
from pysnid.items.item import Item, Kind
from pysnid.items.order import Request, follow_order
from pysnid.items.performance import Performance, group_songs
from pysnid.voice.clustering import SingerCount
from pysnid.voice.scorer import Condition, Scorer

FALSE_DUET_COST = 2.0
"""Against a missed one. It invents a singer, where a missed one only leaves one out."""
KNOWN_VOICES, ENROLLED_VOICES = 8.0, 30.0
"""How much likelier a duet is if its parts sing solos that night, or are two enrolled people."""
LOST_NAME_COST = 10.0
"""Of taking a name from a song, against leaving it. One singer's two styles often sound apart."""
LENIENCE = 1.25
"""A guest at the night is likelier to be enrolled than the singer of just any clip."""
STRANGER_ODDS = 1 / 10
"""For the same reason, these are a speaker network's prior odds of a singer who is not."""


class Credit(NamedTuple):
    name: str
    confidence: float | None
    """None for a voice that is not enrolled."""


@dataclass(frozen=True)
class NightHints:
    """What the user has said about a night."""

    no_duets: bool = False
    num_songs: int | None = None
    num_singers: int | None = None
    order: tuple[Request, ...] = ()


def name_songs(
    songs: Sequence[Item],
    features: Features,
    scorer: Scorer,
    model: Model | None,
    hints: NightHints,
) -> list[Item]:
    """The songs with their soloists. `features` are the night's, for grouping and for the model."""
    led = [n for n, song in enumerate(songs) if song.kind.is_sung and song.kind is not Kind.GROUP]
    performances = [Performance.of(songs[n], features, scorer) for n in led]
    named = [*songs]
    for n, credits in zip(led, _credit_singers(performances, model, hints), strict=True):
        confidences = (each.confidence for each in credits if each.confidence is not None)
        singers, least = tuple(each.name for each in credits), min(confidences, default=None)
        named[n] = replace(songs[n].credited_to(singers), confidence=least)
    if not (hints.order and songs):
        return named
    voices, alike = [each.voiceprint for each in performances], np.zeros((len(songs), len(songs)))
    alike[np.ix_(led, led)] = scorer.score(voices, voices, Condition.NIGHT)
    named = [song if song.confirmed else own for song, own in zip(songs, named, strict=True)]
    return follow_order(hints.order, named, alike, [*model.singers] if model else [])


def _credit_singers(
    songs: Sequence[Performance], model: Model | None, hints: NightHints
) -> list[list[Credit]]:
    """For each song its singer, or the two of a duet."""
    if not songs:
        return []
    count = SingerCount(hints.num_singers or 1, hints.num_singers)
    odds = [0 if hints.no_duets else song.odds_of_duet / FALSE_DUET_COST for song in songs]
    most = ENROLLED_VOICES if model else KNOWN_VOICES
    trial = [s.parts if own * most > 1 else [s] for s, own in zip(songs, odds, strict=True)]
    credits = _credit(trial, model, count)
    soloists = {own[0].name for own in credits if len(own) == 1}
    final = [
        song.parts if own * _support(pair, soloists) > 1 else [song]
        for song, own, pair in zip(songs, odds, credits, strict=True)
    ]
    if final != trial:
        credits = _credit(final, model, count)
    return [[*{each.name: each for each in own}.values()] for own in credits]


def _support(credits: Sequence[Credit], soloists: set[str]) -> float:
    """The better its voices are known from elsewhere, the less they need to differ here."""
    if len({credit.name for credit in credits}) < 2:
        return 0.0
    nameless = {credit.name for credit in credits if credit.confidence is None}
    return ENROLLED_VOICES if not nameless else KNOWN_VOICES if nameless <= soloists else 1.0


def _credit(
    songs: Sequence[Sequence[Performance]], model: Model | None, count: SingerCount
) -> list[list[Credit]]:
    """A name for every part of every song. Voices that no model knows are numbered."""
    parts = [part for song in songs for part in song]
    voices = [part.voiceprint for part in parts]
    log_odds = parts[0].scorer.score(voices, voices, Condition.NIGHT)
    is_part = np.array([len(song) > 1 for song in songs for _ in song])
    groups = group_songs(log_odds, is_part, count)
    known: Sequence[Credit | None] = [None] * len(parts)
    if model:
        seconds = np.array([voice.seconds for voice in voices])
        answers = _identified(parts, groups, model)
        known = reconcile(answers, groups, log_odds, seconds, model.method.is_recognised)
    nameless = [*dict.fromkeys(g for g, credit in zip(groups, known, strict=True) if not credit)]
    label = "Unknown" if model else "Singer"
    credits = (
        credit or Credit(f"{label} {nameless.index(group) + 1}", None)
        for group, credit in zip(groups, known, strict=True)
    )
    return [[next(credits) for _ in song] for song in songs]


def _identified(
    parts: Sequence[Performance], groups: Integers, model: Model
) -> list[Identification]:
    method, embedder = model.method, parts[0].scorer.embedder
    if (
        model.singers
        and isinstance(method, EmbeddingMethod)
        and method.scorer.embedder.id == embedder.id
    ):
        # The songs have been embedded for grouping already.
        voices = [part.voiceprint for part in parts]
        return model.answers(
            method.compare_voiceprints(voices, model.voices, groups, STRANGER_ODDS)
        )
    clips = [frames_in(part.night, method.front_ends(), part.spans) for part in parts]
    return model.identify_together(clips, groups)


def reconcile(
    answers: Sequence[Identification],
    groups: Integers,
    log_odds: Floats,
    seconds: Floats,
    is_recognised: Callable[[float], bool],
) -> list[Credit | None]:
    """The model's answers, checked against how the songs of the night compare with each other.

    These share a room and a microphone, which the model may never have heard.
    """
    names = list(answers[0].scores)
    votes = np.zeros((len(answers), len(names)))
    for own, answer in zip(votes, answers, strict=True):
        own[np.argmax([*answer.scores.values()])] = answer.confidence
    members = np.eye(groups.max() + 1)[groups] * seconds[:, None]
    support = members.T @ votes / members.sum(axis=0)[:, None]

    def credit(index: int) -> Credit | None:
        group = groups[index]
        # A song that is in doubt by itself takes the name that its voice has over all its singing.
        sure = [
            own for own in (votes[index], support[group]) if is_recognised(LENIENCE * own.max())
        ]
        if not sure:
            return None
        person, confidence = int(sure[0].argmax()), float(sure[0].max())
        # One person has one voice. Of two that claim a name, the weaker is a stranger's, if the
        # odds against their being one far outweigh the model's for the name.
        rival = support[:, person].argmax()
        if rival != group and support[rival, person] > confidence:
            against = np.exp(-log_odds[index, groups == rival].mean())
            if against * (1 - confidence) > LOST_NAME_COST * confidence:
                return None
        return Credit(names[person], confidence)

    return [credit(index) for index in range(len(answers))]
