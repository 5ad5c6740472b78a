"""A recording as people see it: the analysis, with their decisions laid over it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pysnid.formats.annotations.writing import version_of
from pysnid.formats.files import digest_of
from pysnid.formats.item_list import DECIDED, GUESSED, ItemRow
from pysnid.items.catalogue import catalogue, covering
from pysnid.items.item import UNTITLED, Item, Kind
from pysnid.store import schema
from pysnid.store.cast import Cast, Person
from pysnid.store.decisions import Corrections, ItemCorrection, ItemId, SingerId, turn_by
from pysnid.store.identities import match_to_earlier
from pysnid.store.placement import Place, place_items
from pysnid.store.records import ListVersion, Recording, SourceOptions
from pysnid.store.store import MOST_VERSIONS, Store
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    by_label,
    crop,
    outside,
    overlapping_sets,
    shared_seconds,
    sung,
    total_seconds,
    union,
    with_changes,
)


@dataclass(frozen=True)
class Result:
    """One recording of a project, with all that has been decided about it.

    Attributes
    ----------
    id
        The recording's lasting id.
    label
        What RTTM and the tables call it.
    file
        Its file's path from its source.
    duration
        In seconds.
    turns
        The singing and every other sound, in order. A night has a turn for each singer of a song.
    items
        Its songs, tunes and announcements, in order.
    singers
        Those whom the turns and items refer to, by id.
    doubts
        Warnings about the audio: damage that may have shifted the times, or channels that differ.
    notes
        Facts about the whole recording, such as its date, by their headings in recordings.csv.
    is_checked
        Whether a person has said that it is checked or else has confirmed every sung item.
    restricted
        The time of people who have been forgotten. Its turns are silence, labelled `restricted`.
    """

    id: str
    label: str
    file: str
    duration: float
    turns: list[Turn]
    items: list[Item]
    singers: Mapping[SingerId, Person]
    doubts: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    is_checked: bool = False
    restricted: Sequence[Span] = ()

    @property
    def singing(self) -> list[Turn]:
        return sung(self.turns)

    @cached_property
    def version(self) -> str:
        """Changes whenever anything that a person can see of it does."""
        rows = list(map(ItemRow.of, self.items))
        return digest_of(version_of(self.turns), rows, self.notes, self.is_checked)

    def item(self, id_: ItemId) -> Item | None:
        return next((item for item in self.items if item.id == id_), None)


def result_of(store: Store, recording: Recording, cast: Cast | None = None) -> Result:
    cast = cast or Cast(store)
    people: dict[SingerId, Person] = {}
    restricted = store.corrections(recording).restricted

    def person_of(voice: SingerId) -> Person:
        if voice not in people:
            people[voice] = cast.person(recording, cast.singer_of(recording, voice))
        return people[voice]

    if store.is_night:
        songs = songs_of(store, recording, cast)
        items = [_credited(song, map(person_of, song.singer_ids)) for song in songs]
        turns = _turns_of_songs(items, {person.id: person for person in people.values()})
    else:
        turns = []
        for turn in voice_turns(store, recording):
            turns.append(_shown(turn, person_of(turn.singer), store) if turn.singer else turn)
        marks = [Turn(*span, Kind.RESTRICTED.value, Sound.SILENCE) for span in restricted]
        turns = _with_sounds_joined([*outside(_without_doubles(turns), marks), *marks])
        items = []
        for item, correction in _tape_items(store, recording, turns):
            if correction and correction.singers is not None:
                item = _credited(item, map(person_of, correction.singers))
                item = replace(item, confidence=None, confirmed=correction.confirmed)
            items.append(item)
    singers = {person.id: person for person in people.values()}
    about = recording.id, recording.label, recording.name, recording.seconds or 0.0
    corrections = store.corrections(recording)
    if (is_checked := corrections.is_checked) is None:
        confirmed = [item.confirmed for item in items if item.kind.is_sung]
        is_checked = bool(confirmed) and all(confirmed)
    facts = dict(corrections.notes), is_checked
    return Result(*about, turns, items, singers, recording.doubts, *facts, restricted)


def voice_turns(store: Store, recording: Recording) -> list[Turn]:
    """Get a tape's turns under the ids of their voices, before any merge, link or name."""
    turns, corrections = store.hypothesis(recording).turns, store.corrections(recording)
    if recording.applied == digest_of_turns(corrections):
        return list(turns)
    return _laid_over(turns, corrections, Cast(store))


def digest_of_turns(corrections: Corrections) -> str:
    """Of those corrections that a diarizer is told. It is empty if there are none."""
    told = Corrections(
        corrections.turns, corrections.anchors, corrections.accompaniment, corrections.answers
    )
    told = replace(told, partners=corrections.partners)
    return digest_of(schema.CORRECTIONS.write(told)) if told else ""


def night_key(night: Recording, options: SourceOptions, voice_model: str) -> str:
    """Digest what a night's songs were found from.

    It leaves out the version of the code, so that an upgrade changes nobody's tracks.
    """
    lengths = sorted(file.seconds or 0.0 for file in night.files)
    return digest_of(lengths, schema.SOURCE_OPTIONS.write(options), voice_model)


def songs_of(store: Store, night: Recording, cast: Cast) -> list[Item]:
    """Get a night's songs, under the ids of the voices that each was heard with."""
    hypothesis = store.hypothesis(night)
    places = place_items(hypothesis.item_spans, store.corrections(night))
    songs, number = [], 0
    for (span, correction), id_ in zip(places, _item_ids(store, night, places), strict=True):
        nearest = max(hypothesis.songs, key=lambda s: shared_seconds(s.span, span), default=None)
        heard = nearest if nearest and shared_seconds(nearest.span, span) else Item(*span)
        song = replace(heard, start=span.start, end=span.end, id=id_)
        if all(cast.singer_of(night, voice) == cast.head(voice) for voice in song.singer_ids):
            song = replace(song, confidence=None)  # It was the model's, whose name is not shown.
        song = _corrected_song(song, correction) if correction else song
        number += song.kind is not Kind.SPEECH
        if UNTITLED.fullmatch(song.title) and not (correction and correction.title):
            song = replace(song, title="" if song.kind is Kind.SPEECH else f"Song {number}")
        songs.append(song)
    return songs


def found_items(store: Store, recording: Recording, turns: Sequence[Turn]) -> Sequence[Span]:
    """Find where the items would lie if nobody had edited one."""
    spans = store.hypothesis(recording).item_spans
    return spans if store.is_night else covering(spans, (turn.span for turn in sung(turns)))


def refresh(store: Store, recording: Recording) -> None:
    """Note who is heard in a recording, after its analysis or its corrections have changed."""
    heard: dict[SingerId, float] = defaultdict(float)
    if store.is_night:
        for song in songs_of(store, recording, Cast(store)):
            for voice in song.singer_ids:
                heard[voice] += song.span.duration
    else:
        for turn in voice_turns(store, recording):
            if turn.singer:
                heard[turn.singer] += turn.duration
        for item in store.corrections(recording).items:
            for voice in item.singers or ():
                heard[voice] += 0.0
    recording.heard = {voice: round(seconds, 1) for voice, seconds in heard.items()}


def remember_turns(store: Store, recording: Recording, turns: Iterable[Turn]) -> None:
    """Keep a version of the turns, so that a file that shows it can be told from an edit."""
    ordered = tuple(sorted(turns, key=lambda turn: (turn.span, turn.label)))
    versions = recording.turn_versions
    versions.pop(version := version_of(ordered), None)
    versions[version] = store.put(schema.TURNS, ordered)
    _revive(store, version)
    # An excerpt may come back at any time, so its version is never dropped.
    recording.excerpts = [excerpt for excerpt in recording.excerpts if excerpt != version]
    for old in list(versions)[:-MOST_VERSIONS]:
        if old not in recording.excerpts:
            del versions[old]


def earlier_turns(store: Store, recording: Recording) -> Iterable[tuple[str, tuple[Turn, ...]]]:
    """Give each version that we have kept, the latest first."""
    for version, blob in reversed(recording.turn_versions.items()):
        if (turns := store.get(schema.TURNS, blob)) is not None:
            yield version, turns


def remember_items(store: Store, recording: Recording, rows: Sequence[ItemRow]) -> str:
    """Keep a version of the items for the next edition of the list, and return its name."""
    blob = store.put(schema.ITEM_ROWS, list(rows))
    version = (DECIDED if store.corrections(recording).items else GUESSED) + blob[:8]
    versions = recording.list_versions
    _revive(store, version)
    if not versions or versions[-1].version != version:
        versions.append(ListVersion(version, store.edition + 1, blob))
        versions[:-MOST_VERSIONS] = [
            old for old in versions[:-MOST_VERSIONS] if old.version in recording.excerpts
        ]
    return version


def _revive(store: Store, version: str) -> None:
    """A version that we write again cannot show anyone who has been forgotten."""
    while version in store.erased_versions:
        store.erased_versions.remove(version)


def _laid_over(guesses: Sequence[Turn], corrections: Corrections, cast: Cast) -> list[Turn]:
    """Correct a hypothesis that does not know of these corrections yet, just where they say."""
    held = corrections.held
    playing = [turn for turn in guesses if turn.sound is Sound.INSTRUMENT and not turn.checked]
    spans = with_changes((turn.span for turn in playing), corrections.accompaniment)
    layer = [Turn(*span, Sound.INSTRUMENT.value, Sound.INSTRUMENT) for span in spans]
    voiceless = [turn for turn in held if turn.sound not in (Sound.SINGING, Sound.SPEECH)]
    kept = [*outside(set(guesses) - set(playing), held), *outside(layer, voiceless)]
    turns = [replace(turn, checked=False) if turn.checked else turn for turn in kept]

    kinds = {turn.label: turn.voices for turn in guesses} | {kind.value: kind for kind in Voices}
    for turn in held:
        marked = cast.voices(turn.singer) if turn.singer else None
        turns.append(replace(turn, voices=marked or kinds.get(turn.label)))
    return sorted(turns, key=lambda turn: (turn.span, turn.label))


def _shown(turn: Turn, person: Person, store: Store) -> Turn:
    singer = store.decisions.singer(person.id)
    if singer.sound is not Sound.SINGING:
        return Turn(*turn.span, singer.sound.value, singer.sound)
    voices = singer.voices or turn.voices
    guess = turn.confidence, turn.checked
    return Turn(*turn.span, person.label, turn.sound, person.name, *guess, voices, person.id)


def _without_doubles(turns: Sequence[Turn]) -> list[Turn]:
    """Where the two voices of a duet have been merged, show their one singer only once."""
    single = [turn for turn in turns if not turn.singer]
    for own_turns in by_label(turn for turn in turns if turn.singer).values():
        for together in overlapping_sets(own_turns):
            first, *others = sorted(together, key=lambda turn: (not turn.checked, -turn.duration))
            parts = [first]
            for turn in others:
                parts += outside([turn], parts)
            single += parts
    return single


def _with_sounds_joined(turns: Sequence[Turn]) -> list[Turn]:
    """A singer who has been called an instrument may lie over instruments that were heard."""
    is_layer = [turn.sound is Sound.INSTRUMENT and not turn.checked for turn in turns]
    spans = [turn.span for turn, in_layer in zip(turns, is_layer, strict=True) if in_layer]
    joined = [turn for turn, in_layer in zip(turns, is_layer, strict=True) if not in_layer]
    joined += [Turn(*span, Sound.INSTRUMENT.value, Sound.INSTRUMENT) for span in union(spans)]
    return sorted(joined, key=lambda turn: (turn.span, turn.label))


def _tape_items(
    store: Store, recording: Recording, turns: Sequence[Turn]
) -> list[tuple[Item, ItemCorrection | None]]:
    """Describe each item by the turns in it, and add what only the catalogue holds."""
    corrections, singing = store.corrections(recording), [turn.span for turn in sung(turns)]
    places = place_items(found_items(store, recording, turns), corrections, singing)
    doubtful = store.hypothesis(recording).doubtful
    described = catalogue((place.span for place in places), turns, doubtful)
    ids = _item_ids(store, recording, places)
    items = []
    for item, (_, correction), id_ in zip(described, places, ids, strict=True):
        item = replace(item, id=id_)
        if not item.kind.is_sung:
            checked = total_seconds(turn.span for turn in crop(corrections.turns, [item.span]))
            item = replace(item, confirmed=2 * checked > item.span.duration)
        if correction:
            item = replace(item, title=correction.title or "", notes=correction.notes)
            item = _as_kind(item, correction.kind)
        items.append((item, correction))
    return items


def _as_kind(item: Item, kind: Kind | None) -> Item:
    """Turns cannot say how many take turns, so a person's word for that stands."""
    if kind is Kind.RESTRICTED:
        return Item(*item.span, title=item.title, notes=item.notes, kind=kind, id=item.id)
    if kind is None or not item.kind.is_sung or (kind is Kind.SOLO and item.kind is Kind.GROUP):
        return item
    if kind is not Kind.SOLO or not item.turns:
        return replace(item, kind=kind)
    leader = leading_turn(item)
    singer_ids = (leader.singer,) if leader.singer else ()
    return replace(item, kind=kind, singers=(leader.display_name,), singer_ids=singer_ids)


def leading_turn(item: Item) -> Turn:
    """Find a turn of the credited singer who sings the most of an item."""
    credited = [turn for turn in item.turns if turn.display_name in item.singers]
    seconds: dict[str, float] = defaultdict(float)
    for turn in credited:
        seconds[turn.label] += turn.duration
    return max(credited, key=lambda turn: seconds[turn.label])


def _corrected_song(song: Item, correction: ItemCorrection) -> Item:
    song = replace(song, notes=correction.notes, kind=correction.kind or song.kind)
    if correction.title is not None:
        song = replace(song, title=correction.title)
    if correction.accompanied is not None:
        song = replace(song, accompanied=correction.accompanied)
    if correction.singers is not None:
        if song.kind is Kind.DUET and not correction.kind and len(correction.singers) < 2:
            song = replace(song, kind=Kind.SOLO)
        return replace(
            song, singer_ids=correction.singers, confirmed=correction.confirmed, confidence=None
        )
    if correction.kind and not correction.kind.is_sung:
        return replace(song, singer_ids=(), confidence=None)
    return replace(song, singer_ids=song.singer_ids[:1]) if correction.kind is Kind.SOLO else song


def _credited(item: Item, people: Iterable[Person]) -> Item:
    distinct = {person.id: person.display_name for person in people}
    if item.kind is Kind.DUET and len(distinct) == len(item.singer_ids):
        return replace(item, singers=tuple(distinct.values()), singer_ids=tuple(distinct))
    return replace(item.credited_to(tuple(distinct.values())), singer_ids=tuple(distinct))


def _turns_of_songs(songs: Iterable[Item], people: Mapping[SingerId, Person]) -> list[Turn]:
    turns = []
    for song in songs:
        for person in map(people.__getitem__, song.singer_ids):
            turn = turn_by(person.id, song.span, checked=song.confirmed)
            turns.append(
                replace(turn, label=person.label, name=person.name, confidence=song.confidence)
            )
    return turns


def _item_ids(store: Store, recording: Recording, places: Sequence[Place]) -> list[ItemId]:
    """Find each item's id, and note where it lies for the next time."""
    corrected = {item.id for item in store.corrections(recording).items}
    untouched = {place.span: [place.span] for place in places if place.correction is None}
    earlier = {id_: [span] for id_, span in recording.items.items() if id_ not in corrected}
    matched: dict[Span, ItemId] = match_to_earlier(untouched, earlier)
    ids = []
    for span, correction in places:
        ids.append(correction.id if correction else matched.get(span) or store.new_item())
        recording.items[ids[-1]] = span
    return ids
