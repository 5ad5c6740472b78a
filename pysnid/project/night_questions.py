"""Which two songs of a night to ask about. The index of voices has a vector for each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from pysnid.diarization.questions import worth
from pysnid.items.item import Item
from pysnid.project.questions import Question, answered_pairs
from pysnid.store.decisions import SingerId
from pysnid.store.index import Index
from pysnid.store.records import NIGHT
from pysnid.store.results import result_of
from pysnid.store.store import Store
from pysnid.timeline import Span, shared_seconds
from pysnid.voice.retrieval import pooled

LEAST_SONGS = 0.1
"""A question that should correct less than this share of a song is not asked."""
EXCERPT = 15.0
"""Seconds. It is longer than on a tape, since it may begin in a break between two verses."""


def best_night_question(store: Store, index: Index) -> Question | None:
    """Ask whether two singers are one, or whether one of a singer's songs is somebody else's."""
    rows = _rows_of_solos(result_of(store, store.recordings[NIGHT]).items, index)
    solos: dict[SingerId, list[_Solo]] = defaultdict(list)
    for song, row in rows:
        solos[song.singer_ids[0]].append((song, row))
    return max([*_merges(store, index, solos), *_splits(store, index, solos)], default=None)


_Solo = tuple[Item, int]
"""A song, and its row in the index."""


def _rows_of_solos(songs: Sequence[Item], index: Index) -> Iterator[_Solo]:
    extents = [index.part(row).extent for row in range(len(index.parts))]
    for song in songs:
        for row, extent in enumerate(extents):
            if song.is_solo and 2 * shared_seconds(song.span, extent) > song.span.duration:
                yield song, row


def _merges(store: Store, index: Index, solos: dict[SingerId, list[_Solo]]) -> Iterator[Question]:
    answered = answered_pairs(store)
    for one, other in combinations(solos, 2):
        are_named = solos[one][0][0].is_named and solos[other][0][0].is_named
        if not are_named and {one, other} not in answered:
            fewer, more = sorted((solos[one], solos[other]), key=len)
            yield from _question(_log_odds(index, fewer, more), fewer, more)


def _splits(store: Store, index: Index, solos: dict[SingerId, list[_Solo]]) -> Iterator[Question]:
    answers = store.decisions.corrections(NIGHT).answers
    asked = [answer.first for answer in answers] + [a.second for a in answers if a.same]
    for own in solos.values():
        for solo in own:
            song, others = solo[0], [other for other in own if other is not solo]
            is_settled = song.confirmed or any(shared_seconds(song.span, span) for span in asked)
            if others and not is_settled:
                yield from _question(-_log_odds(index, [solo], others), [solo], others)


def _log_odds(index: Index, test: Sequence[_Solo], enrolled: Sequence[_Solo]) -> float:
    """That two sets of songs have one singer."""
    is_candidate = np.ones(len(index.parts), dtype=bool)
    is_candidate[[row for _, row in enrolled]] = False
    query = pooled([index.voice(row) for _, row in enrolled])
    log_odds = index.collection.log_odds(query, is_candidate)
    return float(log_odds[[row for _, row in test]].mean())


def _question(
    log_odds: float, moving: Sequence[_Solo], staying: Sequence[_Solo]
) -> Iterator[Question]:
    """`log_odds` are those that the `moving` songs should change their singer."""
    if worth(log_odds, len(moving)) >= LEAST_SONGS:
        seconds = sum(song.span.duration for song, _ in moving)
        surest = max((song for song, _ in staying), key=lambda song: song.confirmed)
        yield Question(float(worth(log_odds, seconds)), _excerpt(moving[0][0]), _excerpt(surest))


def _excerpt(song: Item) -> Span:
    """The first verse is usually under way after a quarter of a song."""
    start = song.start + max(0.0, song.span.duration - EXCERPT) / 4
    return Span(round(start, 3), round(min(start + EXCERPT, song.end), 3))
