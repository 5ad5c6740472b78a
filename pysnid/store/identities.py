"""Give what an analysis has found the ids that it had before."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.result import Diarization
from pysnid.formats.annotations.writing import rounded
from pysnid.formats.ids import is_anonymous
from pysnid.items.item import ANONYMOUS, UNTITLED, Item, Kind
from pysnid.names import name_key
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import SingerId, turn_by
from pysnid.store.records import Hypothesis, Recording
from pysnid.store.store import Store
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    alone,
    intersect,
    shared_seconds,
    sung,
    total_seconds,
    union,
)

LEAST_SHARE = 0.25
"""Of the shorter of the two. With less time in common, they are not the same voice or item."""
LONGEST_PAUSE = 5.0
"""Seconds. A voice's turns are remembered as one segment across so long a pause."""

MOST_FORMER = 4
"""So many of a voice's earlier places are remembered: its first, and the latest others."""
SAME_PLACE = 0.9
"""Of the time that either covers. With more in common, a voice has not moved."""

New = TypeVar("New", bound=Hashable)


def match_to_earlier(
    found: Mapping[New, Sequence[Span]],
    earlier: Mapping[int, Sequence[Span]],
    former: Mapping[int, Sequence[Sequence[Span]]] | None = None,
) -> dict[New, int]:
    """Pair new clusters, or new items, with earlier ids by the time that they share.

    The pairs that are most alike come first. So when a trial has merged two voices under one id and
    they part again, the one whose time is unchanged takes its own id back, and leaves the other's.
    An id may also be found in any of its `former` places, where it lay before it was regrouped.
    """
    if not (found and earlier):
        return {}
    ids, places = list(earlier), list(earlier.values())
    for id_ in earlier:
        for place in (former or {}).get(id_, ()):
            ids.append(id_)
            places.append(place)
    new_spans, new_owners, new_seconds = _flattened(found.values())
    old_spans, old_owners, old_seconds = _flattened(places)
    starts = np.maximum.outer(new_spans[:, 0], old_spans[:, 0])
    overlaps = np.minimum.outer(new_spans[:, 1], old_spans[:, 1]) - starts
    rows, columns = np.nonzero(overlaps > 0)
    shared = np.zeros((len(found), len(places)))
    np.add.at(shared, (new_owners[rows], old_owners[columns]), overlaps[rows, columns])

    is_enough = shared > LEAST_SHARE * np.minimum.outer(new_seconds, old_seconds)
    likeness = shared[is_enough] ** 2 / np.outer(new_seconds, old_seconds)[is_enough]
    keys = list(found)
    pairs: dict[New, int] = {}
    taken = set()
    for row, column in np.argwhere(is_enough)[np.argsort(-likeness, kind="stable")].tolist():
        if keys[row] not in pairs and ids[column] not in taken:
            pairs[keys[row]] = ids[column]
            taken.add(ids[column])
    return pairs


def accept_diarization(
    store: Store, recording: Recording, found: Diarization, has_model: bool
) -> None:
    """Make a diarization the recording's hypothesis, with a lasting id for each voice."""
    held = {turn.label: turn.singer for turn in store.corrections(recording).held if turn.singer}
    singing = [turn for turn in sung(found.turns) if not turn.is_bare_mark]
    ids = {turn.label: held[turn.label] for turn in singing if turn.label in held}
    free = [turn for turn in singing if turn.label not in ids]
    # A voice that is held only in a duet taught the diarizer nothing. So its solos came back under
    # a new label, which must be able to get its id.
    taught = {turn.label for turn in alone(singing)}
    taken = [id_ for label, id_ in ids.items() if label in taught]
    ids |= _identify_voices(store, recording, free, taken)

    names = {}
    for turn in free:
        if not is_anonymous(turn.display_name):
            names[ids[turn.label]] = turn.display_name
    # A model passes over the voices that corrections hold, so they keep what it said before.
    asked = {ids[turn.label] for turn in free} if has_model else set()
    _recognise(store, recording, names, set(ids.values()) - asked)

    turns = []
    for turn in map(rounded, found.turns):
        if turn.sound is Sound.SINGING and turn.label in ids:
            label = turn_by(ids[turn.label], turn.span).label
            turn = replace(turn, label=label, name="", singer=ids[turn.label])
        turns.append(turn)
    hypothesis = Hypothesis(
        tuple(turns), tuple(found.item_spans), votes=found.votes, doubtful=tuple(found.doubtful)
    )
    recording.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
    recording.seconds = found.duration


def accept_guests(store: Store, recording: Recording, turns: Sequence[Turn]) -> None:
    """Replace a hypothesis's turns. A singer from elsewhere gets a voice, linked to them."""
    voices: dict[SingerId, SingerId] = {}
    accepted = []
    for turn in turns:
        if turn.singer and turn.singer not in {*recording.voices, *recording.heard}:
            if turn.singer not in voices:
                voices[turn.singer] = store.new_singer(Voices.SOLO)
                identity = store.identities[voices[turn.singer]]
                identity.is_linked, identity.linked_to = True, turn.singer
            voice = voices[turn.singer]
            turn = replace(turn, label=turn_by(voice, turn.span).label, singer=voice)
        accepted.append(rounded(turn))
    for voice in voices.values():
        recording.voices[voice] = [turn.span for turn in accepted if turn.singer == voice]
    hypothesis = replace(store.hypothesis(recording), turns=tuple(accepted))
    recording.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)


def accept_songs(
    store: Store,
    night: Recording,
    spans: Sequence[Span],
    songs: Sequence[Item],
    has_model: bool,
    settled: Sequence[Item] = (),
) -> dict[str, SingerId]:
    """Make these songs a night's hypothesis, and return the id of each voice in them.

    `spans` are where the analysis found songs, and `songs` lie where people have left those.
    The `settled` songs, from the last hypothesis, keep their singers.
    """
    turns = []
    for song in songs:
        voices = Voices.GROUP if song.kind is Kind.GROUP else Voices.SOLO
        turns += [Turn(*song.span, label, voices=voices) for label in song.singers]
    ids = _identify_voices(store, night, turns, ())
    kept = set() if has_model else set(ids.values())
    for song in store.hypothesis(night).songs:
        if song.is_in_doubt:  # Its name must not outlast the confidence that shows the doubt.
            kept -= set(song.singer_ids)
    for song in settled:
        kept.update(song.singer_ids)
    names = {id_: label for label, id_ in ids.items() if not ANONYMOUS.fullmatch(label)}
    _recognise(store, night, names, kept)
    if any(label.startswith("Unknown ") for label in ids):
        night.stranger_label = "Unknown"

    stored = []
    for song in songs:
        song = replace(song, singer_ids=tuple(ids[label] for label in song.singers))
        for earlier in settled:
            if 2 * shared_seconds(earlier.span, song.span) > earlier.span.duration:
                title = song.title if UNTITLED.fullmatch(earlier.title) else earlier.title
                song = replace(earlier, start=song.start, end=song.end, title=title)
        stored.append(song)
    hypothesis = Hypothesis(item_spans=tuple(spans), songs=tuple(stored))
    night.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
    return ids


def enrolled_singer(store: Store, name: str) -> SingerId:
    """Find or make the singer who stands for a model's person. They may have been renamed."""
    for id_, identity in store.identities.items():
        if identity.enrolled_as and name_key(identity.enrolled_as) == name_key(name):
            return id_
    if (singer := Cast(store).named(name)) is None:
        singer = store.new_singer()
        store.identities[singer].enrolled_as, store.identities[singer].is_linked = name, True
    else:
        store.identities[singer].matched_as = name
    return singer


def segments_by_label(turns: Iterable[Turn]) -> dict[str, list[Span]]:
    """Join each label's consecutive turns, and round them. The labels are in order of time."""
    segments: dict[str, list[Span]] = defaultdict(list)
    last_label = None
    for turn in sorted(turns, key=lambda turn: turn.span):
        spans = segments[turn.label]
        start, end = round(float(turn.start), 1), round(float(turn.end), 1)
        if turn.label == last_label and start - spans[-1].end <= LONGEST_PAUSE:
            start = spans.pop().start
        spans.append(Span(start, max(end, start + 0.1)))
        last_label = turn.label
    return dict(segments)


def _identify_voices(
    store: Store, recording: Recording, turns: Sequence[Turn], taken: Collection[SingerId]
) -> dict[str, SingerId]:
    """A soloist never gets the id of a group, nor a group that of a soloist."""
    segments = segments_by_label(turns)
    kinds = {turn.label: turn.voices for turn in turns}
    ids: dict[str, SingerId] = {}
    for is_group in (False, True):
        found, earlier = {}, {}
        for label, spans in segments.items():
            if (kinds[label] is Voices.GROUP) == is_group:
                found[label] = spans
        for id_, spans in recording.voices.items():
            kind = store.identities[id_].voices  # The paper's method does not tell.
            is_alike = kind is None or (kind is Voices.GROUP) == is_group
            if is_alike and id_ not in taken and id_ not in ids.values():
                earlier[id_] = spans
        ids |= match_to_earlier(found, earlier, recording.former_voices)
    for label, spans in segments.items():
        if label not in ids:
            ids[label] = store.new_singer(kinds[label])
        identity = store.identities[ids[label]]
        identity.voices = identity.voices or kinds[label]
        _note_place(recording, ids[label], spans)
    return ids


def _note_place(recording: Recording, voice: SingerId, spans: list[Span]) -> None:
    """Note where a voice lies now. If it has moved, keep its last place for a return to that."""
    last = recording.voices.get(voice)
    recording.voices[voice] = spans
    if last is None or _is_same_place(last, spans):
        return
    former: list[list[Span]] = []
    for place in [*recording.former_voices.get(voice, ()), last]:
        if not any(_is_same_place(place, kept) for kept in former):
            former.append(place)
    del former[1 : 1 - MOST_FORMER]
    recording.former_voices[voice] = former


def _is_same_place(one: Sequence[Span], other: Sequence[Span]) -> bool:
    return total_seconds(intersect(one, other)) > SAME_PLACE * total_seconds(union([*one, *other]))


def _recognise(
    store: Store, recording: Recording, names: Mapping[SingerId, str], kept: Collection[SingerId]
) -> None:
    earlier = {voice: person for voice, person in recording.recognised.items() if voice in kept}
    recording.recognised = earlier
    for voice, name in names.items():
        person = recording.recognised[voice] = enrolled_singer(store, name)
        identity = store.identities[person]
        identity.voices = identity.voices or store.identities[voice].voices


def _flattened(groups: Iterable[Sequence[Span]]) -> tuple[Floats, Integers, Floats]:
    """All the spans, shape (n_spans, 2); the group of each; and each group's seconds."""
    listed = list(groups)
    spans = np.reshape([span for group in listed for span in group], (-1, 2))
    owners = np.repeat(np.arange(len(listed)), [len(group) for group in listed])
    seconds = np.bincount(owners, spans[:, 1] - spans[:, 0], len(listed))
    return spans, owners, seconds.astype(float)
