"""Name the singer or the two singers of each song, as enrolled people or anonymous voices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.duets import FALSE_DUET_COST
from pysnid.frontend.base import Features, frames_in
from pysnid.identification.embedding import EmbeddingMethod
from pysnid.identification.model import Identification, Model
from pysnid.items.item import Item, Kind
from pysnid.items.order import Request, follow_order
from pysnid.items.performance import Performance, group_songs, voiceprints_of
from pysnid.items.together import Together
from pysnid.timeline import Span
from pysnid.voice.clustering import SingerCount
from pysnid.voice.scorer import Condition, Scorer

KNOWN_VOICES, ENROLLED_VOICES = 8.0, 30.0
"""How much likelier a duet is if its voices also sing solos that night, or are both enrolled."""
LOST_NAME_COST = 10.0
"""The cost of wrongly taking a name from a song, relative to wrongly leaving it there.

It is high because one singer often sounds like two people in two styles.
"""
LENIENCE = 1.25
"""The factor by which a confidence is raised before it is compared with the model's threshold.

A guest at the night is likelier to be enrolled than the singer of an arbitrary clip.
"""
STRANGER_ODDS = 1 / 10
"""A speaker network's prior odds that a singer is not enrolled, which are low for that reason."""


class Credit(NamedTuple):
    """The name under which one singer of a song is listed."""

    name: str
    confidence: float | None
    """The confidence in the name, or None for a voice that is not enrolled."""


@dataclass(frozen=True)
class NightHints:
    """What the user has said about a night."""

    no_duets: bool = False
    num_songs: int | None = None
    num_singers: int | None = None
    order: tuple[Request, ...] = ()
    solos_and_groups: tuple[Span, ...] = ()
    """The songs that a person has called anything but a duet."""


def name_songs(
    songs: Sequence[Item],
    features: Features,
    scorer: Scorer,
    model: Model | None,
    hints: NightHints,
) -> list[Item]:
    """Credit each solo and duet of a night to its singers.

    Parameters
    ----------
    songs
        The items of the night, in order of time.
    features
        The features of the whole night, both for clustering and for the model.
    scorer
        The back end that compares the songs with each other.
    model
        The enrolled singers, if there are any.
    hints
        What the user has said about the night, including any running order.
    """
    performances = {}
    for index, song in enumerate(songs):
        if song.kind.is_sung and song.kind is not Kind.GROUP:
            performances[index] = Performance.of(song, features, scorer)

    credited, duets = _credit_with_duets(songs, performances, features, scorer, model, hints)
    named = list(songs)
    for index, credits in credited.items():
        song = replace(songs[index], kind=Kind.DUET) if index in duets else songs[index]
        singers = tuple(credit.name for credit in credits)
        confidences = [credit.confidence for credit in credits if credit.confidence is not None]
        confidence = min(confidences, default=None)
        named[index] = replace(song.credited_to(singers), confidence=confidence)
    if not (hints.order and songs):
        return named

    indices = [index for index in performances if index not in duets]
    voiceprints = [performances[index].voiceprint for index in indices]
    log_odds = np.zeros((len(songs), len(songs)))
    log_odds[np.ix_(indices, indices)] = scorer.score(voiceprints, voiceprints, Condition.NIGHT)
    for index, song in enumerate(songs):
        if song.confirmed:
            named[index] = song
    return follow_order(hints.order, named, log_odds, list(model.singers) if model else [])


def _credit_with_duets(
    songs: Sequence[Item],
    performances: Mapping[int, Performance],
    features: Features,
    scorer: Scorer,
    model: Model | None,
    hints: NightHints,
) -> tuple[dict[int, list[Credit]], set[int]]:
    """Credit the songs, by index. Also give the indices of those that two sing at once."""
    may_be_duets = [] if hints.no_duets or hints.num_singers == 1 else songs
    together = Together(may_be_duets, features, scorer, hints.solos_and_groups)
    # Nothing that may be two voices is used to tell the singers apart.
    verses = together.verses_of(performances)
    credited = _credit_singers(verses, model, hints)
    names = {index: [credit.name for credit in credits] for index, credits in credited.items()}
    pairs = together.pairs(verses, names, model)

    # Any other song is heard whole after all, which may change how the voices are numbered.
    whole = {index: song for index, song in performances.items() if index not in pairs}
    whole |= {index: verses[index] for index in pairs.keys() & verses.keys()}
    final = credited
    if whole != verses:
        final = _credit_singers(dict(sorted(whole.items())), model, hints)
    successors: dict[str, Credit] = {}
    for index in sorted(credited, key=lambda index: len(credited[index])):
        for before, after in zip(credited[index], final[index], strict=False):
            successors.setdefault(before.name, after)

    duets = {}
    for index, pair in pairs.items():
        both = {}
        for name in pair.labels:
            is_enrolled = model is not None and name in model.singers
            credit = Credit(name, pair.probability) if is_enrolled else successors.get(name)
            if credit:
                both[credit.name] = credit
        # Two voices that have been told apart in the verses are surer than any in a mixture.
        duets[index] = final[index] if len(final.get(index, ())) == 2 else list(both.values())
    return final | duets, set(duets)


def _credit_singers(
    by_index: Mapping[int, Performance], model: Model | None, hints: NightHints
) -> dict[int, list[Credit]]:
    """Find the singer of each song, or the two singers who take turns in it."""
    if not (songs := list(by_index.values())):
        return {}
    count = SingerCount(hints.num_singers or 1, hints.num_singers)
    if not hints.no_duets:
        voiceprints_of([part for song in songs for part in song.parts])  # For the odds below.
    duet_odds = [0 if hints.no_duets else song.odds_of_duet / FALSE_DUET_COST for song in songs]

    # First split every song that would be a duet if its voices had the greatest possible support.
    max_support = ENROLLED_VOICES if model else KNOWN_VOICES
    trial_parts = []
    for song, odds in zip(songs, duet_odds, strict=True):
        trial_parts.append(song.parts if odds * max_support > 1 else [song])
    credits = _credit_parts(trial_parts, model, count)

    # Then keep only the splits whose voices turned out to have enough support.
    soloists = {song_credits[0].name for song_credits in credits if len(song_credits) == 1}
    final_parts = []
    for song, odds, song_credits in zip(songs, duet_odds, credits, strict=True):
        is_duet = odds * _duet_support(song_credits, soloists) > 1
        final_parts.append(song.parts if is_duet else [song])
    if final_parts != trial_parts:
        credits = _credit_parts(final_parts, model, count)

    # A song whose two parts got the same name is a solo.
    distinct = {}
    for index, song_credits in zip(by_index, credits, strict=True):
        by_name = {credit.name: credit for credit in song_credits}
        distinct[index] = list(by_name.values())
    return distinct


def _duet_support(credits: Sequence[Credit], soloists: set[str]) -> float:
    """Compute the factor by which the names of a song's parts raise its odds of being a duet.

    The better the two voices are known from elsewhere, the less they need to differ in this song.
    """
    if len({credit.name for credit in credits}) < 2:
        return 0.0
    anonymous = {credit.name for credit in credits if credit.confidence is None}
    if not anonymous:
        return ENROLLED_VOICES
    return KNOWN_VOICES if anonymous <= soloists else 1.0


def _credit_parts(
    songs: Sequence[Sequence[Performance]], model: Model | None, count: SingerCount
) -> list[list[Credit]]:
    """Name every part of every song. Voices that are not enrolled are numbered."""
    parts: list[Performance] = []
    is_duet_part = []
    for song in songs:
        parts += song
        is_duet_part += [len(song) > 1] * len(song)
    voiceprints = voiceprints_of(parts)
    log_odds = parts[0].scorer.score(voiceprints, voiceprints, Condition.NIGHT)
    groups = group_songs(log_odds, np.array(is_duet_part), count)

    enrolled: Sequence[Credit | None] = [None] * len(parts)
    if model:
        seconds = np.array([voiceprint.seconds for voiceprint in voiceprints])
        hypotheses = _identify(parts, groups, model)
        enrolled = reconcile(hypotheses, groups, log_odds, seconds, model.method.is_recognised)

    prefix = "Unknown" if model else "Singer"
    numbers: dict[int, int] = {}
    credits = []
    for group, credit in zip(groups, enrolled, strict=True):
        if credit is None:
            number = numbers.setdefault(group, len(numbers) + 1)
            credit = Credit(f"{prefix} {number}", None)
        credits.append(credit)

    credits_by_song, first = [], 0
    for song in songs:
        credits_by_song.append(credits[first : first + len(song)])
        first += len(song)
    return credits_by_song


def _identify(parts: Sequence[Performance], groups: Integers, model: Model) -> list[Identification]:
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
    """Check the model's hypotheses against how the songs of the night compare with each other.

    The songs share a room and a microphone, which may be unlike those of the enrolment clips.

    Parameters
    ----------
    answers
        The model's hypothesis for each song.
    groups
        The cluster of each song, numbered from 0, shape (n_songs,).
    log_odds
        The log-odds that two songs are by one singer, shape (n_songs, n_songs).
    seconds
        The duration of the singing in each song, shape (n_songs,).
    is_recognised
        Tells whether a confidence is high enough to give a name.

    Returns
    -------
    list
        The enrolled singer of each song, or None where the singer is taken to be a stranger.
    """
    names = list(answers[0].scores)
    # Each song votes for its best-scoring person with its confidence: (n_songs, n_people).
    votes = np.zeros((len(answers), len(names)))
    for index, answer in enumerate(answers):
        votes[index, np.argmax(list(answer.scores.values()))] = answer.confidence
    # A cluster's support is the mean of its votes, weighted by duration: (n_clusters, n_people).
    members = np.eye(groups.max() + 1)[groups] * seconds[:, None]
    support = members.T @ votes / members.sum(axis=0)[:, None]

    def credit(index: int) -> Credit | None:
        group = groups[index]
        if is_recognised(LENIENCE * votes[index].max()):
            confidences = votes[index]
        elif is_recognised(LENIENCE * support[group].max()):
            # A song that is in doubt by itself takes the name that its whole cluster has.
            confidences = support[group]
        else:
            return None
        person, confidence = int(confidences.argmax()), float(confidences.max())
        # One person has one voice. If two clusters claim a name, the weaker one is a stranger,
        # provided that the odds against their being one voice far outweigh the odds for the name.
        rival = support[:, person].argmax()
        if rival != group and support[rival, person] > confidence:
            odds_against = np.exp(-log_odds[index, groups == rival].mean())
            if odds_against * (1 - confidence) > LOST_NAME_COST * confidence:
                return None
        return Credit(names[person], confidence)

    return [credit(index) for index in range(len(answers))]
