"""Who is who in a project, and what each is called.

The analysis finds voices, and each gets a singer's id of its own. Three things can then make it
another singer's: a merge, which a person decides; a link to an earlier recording; and a model's
recognition of an enrolled person. `Cast` follows all three.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pysnid.formats.ids import is_anonymous, safe_id
from pysnid.names import name_key
from pysnid.store.decisions import SingerId
from pysnid.store.records import Recording
from pysnid.store.store import Store
from pysnid.timeline import Sound, Voices

_NUMBERED = re.compile(r"(singer|group|unknown) ?([1-9][0-9]{0,8})", re.IGNORECASE)
_safe_id = lru_cache(maxsize=2**14)(safe_id)


@dataclass(frozen=True)
class Person:
    """A singer or a group, as one recording shows them.

    Attributes
    ----------
    id
        It lasts, whatever they are called.
    label
        `singer2`, `group1`, or their name without spaces, as in RTTM. A night has `Singer 2`.
    name
        Empty until somebody, or a model, has named them.
    voices
        Whether they are a soloist or a group, if that is known.
    """

    id: SingerId
    label: str
    name: str = ""
    voices: Voices | None = None

    @property
    def display_name(self) -> str:
        return self.name or self.label


class Cast:
    """A view of the store as it is now. Make another after any change."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def head(self, singer: SingerId) -> SingerId:
        """Follow the merges and links to the singer who stands for them all."""
        store = self._store
        for _ in range(len(store.identities)):
            other = store.decisions.singer(singer).merged_into or store.identities[singer].linked_to
            if other is None:
                break
            singer = other
        return singer

    def singer_of(self, recording: Recording, voice: SingerId) -> SingerId:
        """Find whose one of a recording's voices is."""
        head = self.head(voice)
        enrolled = recording.recognised.get(voice) or self._recognised_elsewhere.get(head)
        # A model's guess overrules no typed name, and must not pass for what a person confirmed.
        if not enrolled or self._store.decisions.singer(head).name:
            return head
        if voice in self._store.corrections(recording).confirmed_singers:
            return head
        return self.head(enrolled)

    def singers_in(self, recording: Recording) -> list[SingerId]:
        """List those who are heard in it, in order of appearance."""
        return list(dict.fromkeys(self.singer_of(recording, voice) for voice in recording.heard))

    def recordings_of(self, singer: SingerId) -> list[Recording]:
        head = self.head(singer)
        return [each for each in self._store.members() if head in self.singers_in(each)]

    def name(self, singer: SingerId) -> str:
        store = self._store
        return store.decisions.singer(singer).name or store.identities[singer].enrolled_as

    def voices(self, singer: SingerId) -> Voices | None:
        return self._store.decisions.singer(singer).voices or self._store.identities[singer].voices

    def sound(self, singer: SingerId) -> Sound:
        return self._store.decisions.singer(singer).sound

    def person(self, recording: Recording, singer: SingerId) -> Person:
        """Describe a singer who stands for all that are merged into them."""
        name, voices = self.name(singer), self.voices(singer)
        if name:
            return Person(singer, self._named_labels[singer], name, voices)
        if self._store.settings.link:
            return Person(singer, self.numbered_label(singer), "", voices)
        number = self._number_in(recording, singer)
        if self._store.is_night:
            stem = "Group" if voices is Voices.GROUP else recording.stranger_label
            return Person(singer, f"{stem} {number}", "", voices)
        return Person(singer, f"{_stem(voices)}{number}", "", voices)

    def as_shown(self, recording: Recording) -> list[tuple[Person, Sound]]:
        """Describe each of a recording's voices as its result does, far more cheaply."""
        singers = (self.singer_of(recording, voice) for voice in recording.heard)
        return [(self.person(recording, singer), self.sound(singer)) for singer in singers]

    def numbered_label(self, singer: SingerId) -> str:
        """Get their label across a linked project. Soloists and groups share one series."""
        identity = self._store.identities[singer]
        if identity.number is None:
            identity.number = self._next_number
            self._next_number += 1
        return f"{_stem(self.voices(singer))}{identity.number}"

    def give_numbers(self) -> None:
        """Number everyone who is shown and has no number yet, in order of appearance."""
        for recording in self._store.members():
            singers = self.singers_in(recording)
            if not (self._store.settings.link or self._store.is_night):
                # A voice that a model has named keeps its place, as in a run without the model.
                singers = list(map(self.head, recording.heard))
            for singer in singers:
                if self._store.settings.link:
                    self.numbered_label(singer)
                elif not self.name(singer):
                    self._number_in(recording, singer)

    def namesakes(self, name: str) -> list[SingerId]:
        """List everyone who has this name."""
        return list(dict.fromkeys(self._by_name.get(name_key(name), [])))

    def named(self, name: str, recording: Recording | None = None) -> SingerId | None:
        """Find the singer of this name. Of namesakes, one in the recording comes first."""
        namesakes = self.namesakes(name)
        if recording and len(namesakes) > 1:
            here = self.singers_in(recording)
            namesakes = sorted(namesakes, key=lambda singer: singer not in here)
        return namesakes[0] if namesakes else None

    def labelled(self, label: str, recording: Recording | None = None) -> SingerId | None:
        """Find the singer who has this label: in the recording, or else across the project."""
        if not (numbered := parse_label(label, self._store.is_night)):
            owners = (singer for singer, text in self._named_labels.items() if text == label)
            return next(owners, None)
        voices, number = numbered
        if recording is None or self._store.settings.link:
            identities = self._store.identities.items()
            return next((id_ for id_, identity in identities if identity.number == number), None)
        for singer, own_number in recording.numbers.items():
            if own_number == number and _stem(self.voices(singer)) == _stem(voices):
                return singer
        return None

    def own_number(self, recording: Recording, singer: SingerId) -> int | None:
        """Find their number in one recording. A voice that is linked to them may have it."""
        if singer in recording.numbers:
            return recording.numbers[singer]
        for voice in recording.heard:
            is_alike = _stem(self.voices(voice)) == _stem(self.voices(singer))
            if voice in recording.numbers and is_alike and self.head(voice) == singer:
                return recording.numbers[voice]
        return None

    def _number_in(self, recording: Recording, singer: SingerId) -> int:
        """Give a number to one who has none. Soloists and groups each have a series."""
        if number := self.own_number(recording, singer):
            return number
        stem, taken = _stem(self.voices(singer)), set()
        for other, number in recording.numbers.items():
            if _stem(self.voices(other)) == stem:
                taken.add(number)
        recording.numbers[singer] = min(set(range(1, len(taken) + 2)) - taken)
        return recording.numbers[singer]

    @cached_property
    def _next_number(self) -> int:
        numbers = (identity.number or 0 for identity in self._store.identities.values())
        return max(numbers, default=0) + 1

    @cached_property
    def _recognised_elsewhere(self) -> dict[SingerId, SingerId]:
        """A linked singer takes the name that a model gives them, if it gives only one."""
        guesses = defaultdict(set)
        for recording in self._store.recordings.values():
            for voice, enrolled in recording.recognised.items():
                guesses[self.head(voice)].add(enrolled)
        return {head: people.pop() for head, people in guesses.items() if len(people) == 1}

    @cached_property
    def _named_singers(self) -> list[SingerId]:
        store = self._store
        named = {id_ for id_, singer in store.decisions.singers.items() if singer.name}
        named.update(id_ for id_, identity in store.identities.items() if identity.enrolled_as)
        return sorted(named)

    @cached_property
    def _by_name(self) -> dict[str, list[SingerId]]:
        """The name of a singer who has been merged still leads to that person."""
        by_name = defaultdict(list)
        for singer in sorted(self._named_singers, key=lambda id_: self.head(id_) != id_):
            by_name[name_key(self.name(singer))].append(self.head(singer))
        return by_name

    @cached_property
    def _named_labels(self) -> dict[SingerId, str]:
        """Of namesakes the first soloist keeps the plain label. No name passes for one of ours."""
        labels: dict[SingerId, str] = {}
        taken = set()
        for singer in sorted(self._named_singers, key=lambda id_: self.voices(id_) is Voices.GROUP):
            if self.head(singer) == singer:
                label = _safe_id(self.name(singer))
                if label.casefold() in taken and self.voices(singer) is Voices.GROUP:
                    label = f"{label}_group"
                if label.casefold() in taken or is_anonymous(label):
                    label = f"{label}_id{singer}"
                taken.add(label.casefold())
                labels[singer] = label
        return labels


def parse_label(text: str, is_night: bool) -> tuple[Voices, int] | None:
    """Read a label such as `singer2`, `Group 1` or, in a night, `Unknown 3`."""
    found = _NUMBERED.fullmatch(text)
    if found is None or (found[1].lower() == "unknown" and not is_night):
        return None
    return Voices.GROUP if found[1].lower() == "group" else Voices.SOLO, int(found[2])


def _stem(voices: Voices | None) -> str:
    return "group" if voices is Voices.GROUP else "singer"
