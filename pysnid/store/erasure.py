"""Erase one person from a project's store, and mark the time in which they sing as restricted.

This is no edit, since it cannot be undone. `project.forgetting` deals with the folder's files.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from xml.etree.ElementTree import tostring
from xml.sax.saxutils import escape

import defusedxml.ElementTree

from pysnid.formats.annotations.tiers import RECORD
from pysnid.formats.ids import safe_file_name, safe_id
from pysnid.items.item import Item, Kind
from pysnid.names import name_key
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import Annotations, ItemCorrection, SingerId, in_order
from pysnid.store.edits.singers import anchor_names
from pysnid.store.importers.singers import SINGER_LIST
from pysnid.store.records import Identity, Recording, SavedFile
from pysnid.store.results import refresh, result_of, voice_turns
from pysnid.store.store import Store
from pysnid.timeline import Span, Turn, intersect, outside, shared_seconds, subtract, union

MARGIN = 0.5
"""Seconds on each side of a turn, since its edges are not exact and a room rings on."""
IN_PLACE_OF_NAME = "(restricted)"


@dataclass(frozen=True)
class Subject:
    """The person who is to be forgotten.

    Attributes
    ----------
    ids
        Theirs, and those of all the voices that are merged or linked into them.
    names
        Every name that any of those has, or still has in a model or a running order.
    other_names
        Those of everyone else, some of which may contain one of theirs.
    """

    ids: frozenset[SingerId]
    names: frozenset[str]
    other_names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, store: Store, singer: SingerId, former_names: Iterable[str] = ()) -> Self:
        """A former name stays theirs, unless someone else who sings here has it now."""
        cast = Cast(store)
        ids = {id_ for id_ in store.identities if cast.head(id_) == singer}
        for recording in store.recordings.values():
            for voice in recording.heard:
                if cast.singer_of(recording, voice) == singer:
                    ids.add(voice)
        names, other_names = set[str](), set[str]()
        for name in {*former_names, *(store.identities[id_].matched_as for id_ in ids)} - {""}:
            namesake = cast.named(name)
            if namesake is None:
                names.add(name)
            elif not cast.recordings_of(namesake):
                ids.add(namesake)
        for id_, identity in store.identities.items():
            called = {store.decisions.singer(id_).name, identity.enrolled_as} - {""}
            (names if id_ in ids else other_names).update(called)
        return cls(frozenset(ids), frozenset(names), frozenset(other_names))

    def is_named_in(self, text: str) -> bool:
        return self.without_names(text) != text

    def is_hinted_at_in(self, text: str) -> bool:
        """Whether a text has any word of their names that is in nobody else's."""
        return bool(_words_of([text]) & _words_of(self.names) - _words_of(self.other_names))

    def without_names(self, text: str) -> str:
        """Take their names out of a text. A longer name of someone else's stays whole."""
        if not self.names:
            return text
        composed = unicodedata.normalize("NFC", text)  # As every name is. A Mac's may not be.
        cleaned = self._names.sub(lambda found: found["other"] or IN_PLACE_OF_NAME, composed)
        return text if cleaned == composed else cleaned

    @cached_property
    def _names(self) -> re.Pattern[str]:
        def any_of(names: Iterable[str]) -> str:
            spellings = set()
            for name in names:  # As a label, a file's name and a page have it too.
                spellings |= {name, safe_id(name), safe_file_name(name), escape(name)}
            patterns = []
            for spelling in sorted(spellings, key=len, reverse=True):
                patterns.append(r"\s+".join(map(re.escape, spelling.split())))
            return "|".join(patterns) or "(?!)"

        keys = set(map(name_key, self.names))
        longer = [other for other in self.other_names if any(k in name_key(other) for k in keys)]
        either = f"(?P<other>{any_of(longer)})|{any_of(self.names)}"
        return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def _words_of(texts: Iterable[str]) -> set[str]:
    """Leave out numbers, initials and particles, which say nothing of a person."""
    return {word for text in texts for word in re.findall(r"[^\W\d_]{3,}", name_key(text))}


def sung_by(store: Store, recording: Recording, subject: Subject) -> list[Span]:
    """Find the time to restrict in one recording.

    It has all of their solos, since the detector may have missed some of the singing, and all of
    their songs of a night, whose turns are not known.
    """
    if subject.ids.isdisjoint(recording.heard) or not store.has_blob(recording.hypothesis):
        return []
    result = result_of(store, recording)
    theirs = [turn.span for turn in result.singing if turn.singer in subject.ids]
    others = [turn for turn in result.singing if turn.singer not in subject.ids]
    margins = [Span(max(start - MARGIN, 0), end + MARGIN) for start, end in theirs]
    spans = [*theirs, *subtract(margins, (turn.span for turn in others))]
    for item in result.items:
        if subject.ids.isdisjoint(item.singer_ids):
            continue
        has_their_turns = bool(intersect([item.span], theirs))
        if item.kind is Kind.SOLO or not has_their_turns:
            spans += subtract([item.span], (turn.span for turn in others if turn.checked))
    whole = Span(0.0, result.duration)
    return [Span(round(a, 3), round(b, 3)) for a, b in intersect(union(spans), [whole])]


def erase(store: Store, subject: Subject, restricted: Mapping[str, list[Span]]) -> None:
    """Take all that is known of a person out of the store. `restricted` is from `sung_by`."""
    for recording in store.recordings.values():
        if spans := restricted.get(recording.id):
            _restrict(store, recording, spans)
        _erase_from_recording(store, recording, subject)
    for id_, singer in list(store.decisions.singers.items()):
        if id_ in subject.ids:
            del store.decisions.singers[id_]
        else:
            store.decisions.set_singer(id_, replace(singer, notes=_cells(singer.notes, subject)))
    for id_ in subject.ids:  # The number stays taken, so that it never means another person.
        store.identities[id_] = Identity(number=store.identities[id_].number, is_forgotten=True)
    for recording in map(store.recordings.__getitem__, restricted):
        refresh(store, recording)
        anchor_names(store, recording)

    store.settings.album = subject.without_names(store.settings.album)
    for table, headings in store.columns.items():
        store.columns[table] = list(dict.fromkeys(map(subject.without_names, headings)))
    for source, options in store.sources.items():
        order = []
        for request in options.order:
            singers = tuple(name for name in request.singers if not subject.is_named_in(name))
            order.append(
                request._replace(singers=singers, title=subject.without_names(request.title))
            )
        store.sources[source] = replace(options, order=tuple(order))
    _erase_from_history(store, subject, restricted.keys())


def _restrict(store: Store, recording: Recording, spans: list[Span]) -> None:
    """Their items stay where they lie, though the analysis will hear nothing there."""
    corrections = store.corrections(recording)
    restricted = union([*corrections.restricted, *spans])
    holes, result = [Turn(*span, "") for span in restricted], result_of(store, recording)
    others = outside(result.singing, holes)
    items = {item.id: item for item in corrections.items}
    shared = [item.span for item in result.items if intersect([item.span], spans)]
    if not store.is_night:
        # What is left of a duet's other voice may be too little to be known again.
        voices = [turn for turn in voice_turns(store, recording) if turn.singer]
        free = outside(voices, [*holes, *corrections.held])
        corrections = corrections.anchored(t for t in free if intersect([t.span], shared))
    for item in result.items:
        if item.id is None or not intersect([item.span], spans):
            continue
        earlier = items.get(item.id, ItemCorrection(item.id, item.span))
        fixed = replace(earlier, span=item.span, fixed_start=True, fixed_end=True)
        is_theirs = 2 * sum(shared_seconds(item.span, s) for s in restricted) > item.span.duration
        if is_theirs and not intersect([item.span], (turn.span for turn in others)):
            fixed = replace(fixed, kind=Kind.RESTRICTED, singers=None, confirmed=False, notes={})
        items[item.id] = fixed

    answers = [a for a in corrections.answers if not intersect([a.first], restricted)]
    annotations = corrections.annotations
    notes = [n for n in annotations.notes if not intersect([Span(n.start, n.end)], restricted)]
    marks = [mark for mark in annotations.marks if not intersect([mark.span], restricted)]
    corrections = replace(
        corrections,
        restricted=tuple(restricted),
        turns=in_order(outside(corrections.turns, holes)),
        anchors=in_order(outside(corrections.anchors, holes)),
        partners=in_order(outside(corrections.partners, holes)),
        answers=tuple(a for a in answers if a.elsewhere or not intersect([a.second], restricted)),
        items=tuple(sorted(items.values(), key=lambda item: item.span)),
        annotations=replace(annotations, notes=tuple(notes), marks=tuple(marks)),
    )
    store.decisions.set_corrections(recording.id, corrections)
    hypothesis = store.hypothesis(recording)
    hypothesis = replace(hypothesis, turns=tuple(outside(hypothesis.turns, holes)))
    recording.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
    recording.media = ""


def _erase_from_recording(store: Store, recording: Recording, subject: Subject) -> None:
    def without_them(ids: Iterable[SingerId]) -> tuple[SingerId, ...]:
        return tuple(id_ for id_ in ids if id_ not in subject.ids)

    def song_without_them(song: Item) -> Item:
        title = subject.without_names(song.title)
        names = tuple(name for name in song.singers if not subject.is_named_in(name))
        return replace(
            song, singers=names, singer_ids=without_them(song.singer_ids), title=title, notes={}
        )

    corrections, items = store.corrections(recording), []
    for item in corrections.items:
        title = item.title and subject.without_names(item.title)
        singers = item.singers and without_them(item.singers)
        items.append(replace(item, title=title, notes=_cells(item.notes, subject), singers=singers))
    corrections = replace(
        corrections,
        items=tuple(items),
        notes=_cells(corrections.notes, subject),
        anchors=tuple(turn for turn in corrections.anchors if turn.singer not in subject.ids),
        annotations=_annotations(corrections.annotations, subject),
    )
    store.decisions.set_corrections(recording.id, corrections)
    if store.is_night:
        hypothesis = store.hypothesis(recording)
        hypothesis = replace(hypothesis, songs=tuple(map(song_without_them, hypothesis.songs)))
        recording.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
    for id_ in subject.ids:
        recording.voices.pop(id_, None)
        recording.former_voices.pop(id_, None)
    for voice, person in list(recording.recognised.items()):
        if subject.ids & {voice, person}:
            del recording.recognised[voice]


def _annotations(kept: Annotations, subject: Subject) -> Annotations:
    """A person's own tiers stay, but without the name."""
    clean, tiers = subject.without_names, []
    for tier in kept.tiers:
        intervals = tuple(each._replace(text=clean(each.text)) for each in tier.intervals)
        name, participant = clean(tier.name), clean(tier.participant)
        tiers.append(replace(tier, name=name, participant=participant, intervals=intervals))
    marks = tuple(mark._replace(text=clean(mark.text)) for mark in kept.marks)
    notes = tuple(n._replace(heading=clean(n.heading), text=clean(n.text)) for n in kept.notes)
    return Annotations(marks, tuple(tiers), notes, _elan(kept.elan, subject))


def _elan(xml: str, subject: Subject) -> str:
    """Only texts and the values of attributes change, since a name may also be one of XML's words.

    Our own record in the file is packed, so no search would find the name in it. It is emptied.
    """
    if not (xml and subject.names):
        return xml
    root = defusedxml.ElementTree.fromstring(xml)
    for element in root.iter():
        is_record = element.get("NAME", "").startswith(RECORD)
        element.text = "" if is_record else subject.without_names(element.text or "")
        for attribute, value in element.items():
            element.set(attribute, subject.without_names(value))
    return tostring(root, encoding="unicode")


def _cells(cells: Mapping[str, str], subject: Subject) -> dict[str, str]:
    return {subject.without_names(key): subject.without_names(text) for key, text in cells.items()}


def _erase_from_history(store: Store, subject: Subject, restricted: Collection[str]) -> None:
    """Drop every step, and every earlier version of a list that has them or their name."""
    store.undoable, store.redoable = [], []

    def has_them(blob: str) -> bool:
        stored = store.get(schema.ANYTHING, blob)
        return bool(_without_names(stored, subject) != stored)

    for recording in store.recordings.values():
        turns, lists = recording.turn_versions, recording.list_versions
        is_theirs = recording.id in restricted
        recording.turn_versions = {v: b for v, b in turns.items() if not (is_theirs or has_them(b))}
        recording.list_versions = [v for v in lists if not (is_theirs or has_them(v.blob))]
        facts = recording.fact_versions
        recording.fact_versions = {v: blob for v, blob in facts.items() if not has_them(blob)}
        erased = turns.keys() - recording.turn_versions.keys()
        erased.update(facts.keys() - recording.fact_versions.keys())
        erased.update(each.version for each in lists if each not in recording.list_versions)
        if erased:
            store.erased_versions += sorted(erased)
            recording.published = ""

    def without_their_rows(blob: str) -> str:
        rows = {}
        for id_, row in (store.get(SINGER_LIST, blob) or {}).items():
            if id_ not in subject.ids:
                name = subject.without_names(row.name)
                rows[id_] = replace(row, name=name, notes=_cells(row.notes, subject))
        return store.put(SINGER_LIST, rows)

    store.singer_versions = {v: without_their_rows(b) for v, b in store.singer_versions.items()}
    for key, file in store.saved.items():
        kept = SavedFile(file.digest)
        for earlier, now in ((file.turns, kept.turns), (file.rows, kept.rows)):
            for id_, (version, blob) in earlier.items():
                if id_ == "":
                    now[id_] = version, without_their_rows(blob)
                elif id_ not in store.recordings and not version:  # What an archive's list gave.
                    given = _without_names(store.get(schema.ANYTHING, blob), subject)
                    now[id_] = version, store.put(schema.ANYTHING, given or {})
                elif id_ not in restricted and not has_them(blob):
                    now[id_] = version, blob
        store.saved[key] = kept


def _without_names(stored: schema.Json, subject: Subject) -> schema.Json:
    if isinstance(stored, dict):
        return {subject.without_names(k): _without_names(v, subject) for k, v in stored.items()}
    if isinstance(stored, list):
        return [_without_names(each, subject) for each in stored]
    return subject.without_names(stored) if isinstance(stored, str) else stored
