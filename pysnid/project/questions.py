"""Which two segments to ask a person about, within a recording or across a linked project."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.diarization.questions import LEAST_WORTH, Solos, excerpt, worth
from pysnid.errors import UserError
from pysnid.project.linking import Linking
from pysnid.project.tapes import Tapes, recalling
from pysnid.store.cast import Cast
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.store.edits import SameSinger
from pysnid.store.edits.apply import singer_at
from pysnid.store.records import Recording
from pysnid.store.results import result_of, voice_turns
from pysnid.store.store import Store
from pysnid.timeline import Span, Turn, alone
from pysnid.voice.gallery import score_across_recordings
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

_Voiceprints = dict[SingerId, dict[RecordingId, Voiceprint]]


class Question(NamedTuple):
    """Are these two segments one singer? Answer it with `SameSinger`.

    Attributes
    ----------
    worth
        The seconds that the answer should correct, on average.
    elsewhere
        The recording that has the second segment, if it is another.
    """

    worth: float
    first: Span
    second: Span
    elsewhere: RecordingId = ""


def best_question(tapes: Tapes, linking: Linking, recording: Recording) -> Question | None:
    store, questions = tapes.store, []
    corrections, cast = store.corrections(recording), Cast(store)
    # What a person has merged is settled too.
    merged = {singer.merged_into for singer in store.decisions.singers.values()} - {None}
    turns = result_of(store, recording, cast).turns
    settled = [*corrections.held, *(turn for turn in turns if turn.singer in merged)]
    if solos := _solos(tapes, recording, turns, settled):
        with recalling(tapes.analysis(recording), tapes.diarizer(recording)):
            if query := solos.query(corrections.answers):
                questions.append(Question(query.worth, query.first, query.second))
    if store.settings.link:
        questions += filter(None, [_question_across(tapes, linking, recording)])
    return max(questions, default=None)


def least_like(tapes: Tapes, recording: Recording, span: Span, among: Sequence[Turn]) -> list[Turn]:
    """Find the run of those turns that is most surely not the voice in the span."""
    store = tapes.store
    solos = _solos(
        tapes, recording, voice_turns(store, recording), store.corrections(recording).held
    )
    with recalling(tapes.analysis(recording), tapes.diarizer(recording)):
        return solos.least_like(span, among) if solos else []


def _solos(
    tapes: Tapes, recording: Recording, turns: Sequence[Turn], known: Sequence[Turn]
) -> Solos | None:
    if not tapes.store.settings.can_analyse:
        return None
    return tapes.diarizer(recording).solos(tapes.features(recording), turns, known)


def _question_across(tapes: Tapes, linking: Linking, recording: Recording) -> Question | None:
    """Ask about one of a recording's soloists, and a singer of some other recording."""
    store, cast = tapes.store, Cast(tapes.store)
    linking.update_voiceprints(recording)
    voices: _Voiceprints = defaultdict(dict)
    for member in store.members():
        for voice in linking.roster.get(member.id, ()):
            if not voice.is_group:
                prints = voices[cast.singer_of(member, voice.singer)]
                prints[member.id] = prints.get(member.id, Voiceprint()) + voice.voiceprint

    answered = answered_pairs(store)
    for gain, singer, other in sorted(
        _pairs(voices, recording.id, tapes.methods.linker), reverse=True
    ):
        places = {id_: voice for id_, voice in voices[other].items() if id_ != recording.id}
        elsewhere = max(places, key=lambda id_: places[id_].seconds)
        first = _solos_of(store, cast, recording, singer)
        second = _solos_of(store, cast, store.recordings[elsewhere], other)
        is_confirmed = singer == other and any(turn.checked for turn in first)
        are_named = singer != other and cast.name(singer) and cast.name(other)
        if first and second and not (is_confirmed or are_named or {singer, other} in answered):
            return Question(gain, excerpt(first), excerpt(second), elsewhere)
    return None


def answered_pairs(store: Store) -> list[set[SingerId | None]]:
    """List the singers whom a person has compared. Within a tape, the diarizer has the answers."""
    pairs = []
    for id_, corrections in store.decisions.recordings.items():
        for answer in corrections.answers:
            elsewhere = id_ if store.is_night else answer.elsewhere
            if elsewhere in store.recordings:
                here, there = store.recordings[id_], store.recordings[elsewhere]
                pairs.append(
                    {singer_at(store, here, answer.first), singer_at(store, there, answer.second)}
                )
    return pairs


def telling_apart(store: Store, singer: SingerId, other: SingerId) -> SameSinger:
    """Make the answer which says that two singers are not one, so that nobody suggests it again."""
    cast, places = Cast(store), []
    for id_ in (singer, other):
        for recording in cast.recordings_of(id_):
            if turns := _solos_of(store, cast, recording, id_):
                places.append((recording.id, excerpt(turns)))
                break
        else:
            raise UserError("one of these two never sings alone, so they cannot be compared")
    (here, first), (there, second) = places
    return SameSinger(here, first, second, False, there)


def _solos_of(store: Store, cast: Cast, recording: Recording, singer: SingerId) -> list[Turn]:
    turns = alone(result_of(store, recording, cast).turns)
    return [turn for turn in turns if turn.singer == singer]


def _pairs(
    voices: _Voiceprints, recording: RecordingId, scorer: Scorer
) -> Iterator[tuple[float, SingerId, SingerId]]:
    """The worth of merging each two singers or, for a singer with themselves, of splitting them."""
    elsewhere = {}
    for singer, prints in voices.items():
        if others := [voice for id_, voice in prints.items() if id_ != recording]:
            elsewhere[singer] = sum(others, Voiceprint())
    for singer, prints in voices.items():
        if recording not in prints:
            continue
        # Two singers of one recording are that recording's question.
        rivals = [o for o in elsewhere if o == singer or voices[o].keys().isdisjoint(prints)]
        if not rivals:
            continue
        (ratios,) = score_across_recordings(
            scorer, [prints[recording]], [elsewhere[o] for o in rivals]
        )
        # As in linking, a voice is as likely new as known.
        chances = scipy.special.softmax(np.append(ratios - np.log(len(elsewhere)), 0))[:-1]
        for other, odds in zip(rivals, scipy.special.logit(chances), strict=True):
            moved = [prints[recording]] if other == singer else prints.values()
            seconds = min(sum(voice.seconds for voice in moved), elsewhere[other].seconds)
            gain = float(worth(-odds if other == singer else odds, seconds))
            if gain >= LEAST_WORTH:
                yield gain, singer, other
