"""One label for each singer in all of a collection's recordings, kept from run to run."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pysnid.formats.annotations.names import sound_of
from pysnid.formats.ids import distinct_ids, is_anonymous, singer_of
from pysnid.formats.roster import Appearance, Roster
from pysnid.frontend.base import Features, rows_of
from pysnid.store.singers import Tally
from pysnid.timeline import Sound, Turn, Voices, frame_mask, sung, union
from pysnid.voice.clustering import pair_up
from pysnid.voice.gallery import Gallery, linking_voiceprint, score_across_recordings
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import FRAMES, SHIFT, Voiceprint


def voiceprints(features: Features, turns: Sequence[Turn], scorer: Scorer) -> dict[str, Voiceprint]:
    """All that linking needs of one recording's audio: a voiceprint for each singer's label."""
    num_frames, voices = len(rows_of(features, "timbre")), {}
    for label, own in _by_label(turns).items():
        is_theirs = frame_mask((turn.span for turn in own), num_frames, SHIFT)
        voices[label] = linking_voiceprint(scorer, features, np.flatnonzero(is_theirs))
    return voices


class Links:
    """Which of the collection's singers each recording's own labels stand for."""

    def __init__(
        self, roster: Roster, names: Mapping[int, str], tallies: Mapping[int, Tally]
    ) -> None:
        self._roster, self._names, self.tallies = roster, names, tallies

    def relabel(self, recording: str, turns: Iterable[Turn]) -> list[Turn]:
        """A linked recording's turns, under the collection's labels and names.

        Those of a singer whom a person has called speech or an instrument become that sound.
        """
        singers = {voice.local_label: voice.singer for voice in self._roster.recordings[recording]}
        linked, unsung = [], defaultdict(list)
        for turn in turns:
            if turn.sound is not Sound.SINGING:
                linked.append(turn)
            elif (sound := self._sound(singers[turn.label])) is Sound.SINGING:
                label, name = self._shown[singers[turn.label]]
                linked.append(replace(turn, label=label, name=name))
            else:
                unsung[sound].append(turn.span)
        for sound, spans in unsung.items():
            # Instruments may have been heard under it already.
            spans += (turn.span for turn in linked if turn.sound is sound and not turn.checked)
            linked = [turn for turn in linked if turn.sound is not sound or turn.checked]
            linked += (Turn(*span, sound.value, sound) for span in union(spans))
        return sorted(linked, key=lambda turn: (turn.span, turn.label)) if unsung else linked

    def label(self, singer: int) -> str:
        """In the outputs, where merged singers share one."""
        return self._shown[singer][0]

    def places(self, name: str) -> list[int]:
        """The rows that give the outputs this name or label, less those merged into another."""
        shown = (at for at, (label, own) in enumerate(self._shown) if (own or label) == name)
        return [place for place in shown if _merged_into(place, self._names) == place]

    def _sound(self, singer: int) -> Sound:
        return sound_of(self._names.get(_merged_into(singer, self._names), ""))

    @cached_property
    def _shown(self) -> list[tuple[str, str]]:
        """Each singer's label and name in the outputs. Singers of one name share both."""
        names, carried = self._names, self._roster.carried_names()
        spellings: dict[str, str] = {}
        shown = []
        for singer in range(self._roster.num_singers):
            head = _merged_into(singer, names)
            typed = "" if is_anonymous(names.get(head, "")) else names.get(head, "")
            name = typed or carried.get(head, "")
            shown.append((head, name and spellings.setdefault(_key(name), name)))
        # A group never shares a soloist's label, even if it has their name.
        groups, label = self._roster.groups, self._roster.label
        soloists = {name for head, name in shown if name and head not in groups}
        texts = [f"{n} (group)" if head in groups and n in soloists else n for head, n in shown]
        labels = distinct_ids(filter(None, texts), taken=(label(h) for h, n in shown if not n))
        return [(labels.get(t, label(h)), n) for t, (h, n) in zip(texts, shown, strict=True)]


def link_collection(
    roster: Roster,
    names: Mapping[int, str],
    recordings: Iterable[tuple[str, Sequence[Turn], Mapping[str, Voiceprint]]],
    scorer: Scorer,
) -> Links:
    """Link recordings, one at a time, to a roster's singers, and add them to it.

    Each is an id, its turns, and their `voiceprints`. `names` are those that a person typed.
    """
    linker = _Linker(roster, names, scorer)
    tallies: dict[int, Tally] = defaultdict(Tally)
    for recording, turns, prints in recordings:
        by_label = _by_label(turns)
        voices = linker.link(recording, by_label, prints)
        for singer in {voice.singer for voice in voices}:
            tallies[singer].recordings += 1
        for voice in voices:
            tally = tallies[voice.singer]
            for turn in by_label[voice.local_label]:
                tally.seconds += turn.duration
                tally.longest = max(tally.longest, (turn.duration, recording, turn.start))
    return Links(roster, names, dict(tallies))


class _Linker:
    """A roster, with the indexes that find a singer in it by voice or by name."""

    def __init__(self, roster: Roster, typed: Mapping[int, str], scorer: Scorer) -> None:
        self.roster, self.typed, self.scorer, self.gallery = roster, typed, scorer, Gallery(scorer)
        self.unsorted = set(range(len(roster.typed)))
        """The singers of a format 1 roster, until one of their voices shows if they are a group."""
        self.carried: dict[int, Counter[str]] = defaultdict(Counter)
        self.by_name = {_key(name): singer for singer, name in typed.items()}
        for voices in roster.recordings.values():
            for voice in voices:
                self._count(voice, +1)

    def link(
        self, recording: str, turns: Mapping[str, Sequence[Turn]], prints: Mapping[str, Voiceprint]
    ) -> list[Appearance]:
        """What a person said counts first, then the last run's answer, and only then the voice."""
        prints = {label: prints[label] for label in turns}
        names = {label: _carried_name(own) for label, own in turns.items()}
        earlier = self.roster.recordings.get(recording, [])
        was = _recognised(prints, earlier, self.scorer)
        said = {label: self._said(own, was.get(label), earlier) for label, own in turns.items()}
        groups = {label for label, own in turns.items() if own[0].voices is Voices.GROUP}
        for label, voice in was.items():
            if voice.singer in self.unsorted and label in groups:
                self.roster.groups.add(voice.singer)
            self.unsorted.discard(voice.singer)

        def is_alike(label: str, singer: int) -> bool:
            return (label in groups) == (singer in self.roster.groups)

        singers = {own: s for own, s in said.items() if s is not None and is_alike(own, s)}

        def offer(label: str, singer: int) -> None:
            """Two voices are two singers, and a likeness never overrules two different names."""
            known, name = self._names(singer), _key(names[label])
            is_free = singer not in singers.values() and is_alike(label, singer)
            if is_free and (not name or not known or name in known):
                singers.setdefault(label, singer)

        for voice in earlier:
            self._count(voice, -1)
        for label, voice in was.items():
            offer(label, voice.singer)
        if left := [label for label in turns if label not in singers]:
            found = self.gallery.find([prints[label] for label in left], singers.values())
            for index, singer in found.items():
                offer(left[index], singer)
        for label in left:
            if label not in singers:
                singers[label] = self.roster.num_singers
                self.roster.num_singers += 1
                if label in groups:
                    self.roster.groups.add(singers[label])

        voices = [Appearance(label, names[label], singers[label], prints[label]) for label in turns]
        self.roster.recordings[recording] = voices
        for voice in voices:
            self._count(voice, +1)
        return voices

    def _said(
        self, turns: Sequence[Turn], was: Appearance | None, earlier: list[Appearance]
    ) -> int | None:
        """The singer whom enrolment or a correction points to, by name or by our own label."""
        label, name = turns[0].label, _carried_name(turns)
        if was and name and was.name == name:
            return was.singer
        if name:
            singer = self.by_name.get(_key(name))
            return singer if singer is not None and _key(name) in self._names(singer) else None
        # Labels that were corrected before the recording was first linked are its own, not ours.
        is_ours = earlier and not (was and was.local_label == label)
        singer = singer_of(label) if is_ours and any(turn.checked for turn in turns) else None
        if singer == self.roster.num_singers:  # The next label parts a voice from its singer.
            self.roster.num_singers += 1
            if turns[0].voices is Voices.GROUP:
                self.roster.groups.add(self.roster.num_singers - 1)
        return singer if singer is not None and singer < self.roster.num_singers else None

    def _count(self, voice: Appearance, sign: int) -> None:
        self.gallery.add(voice.singer, voice.voiceprint if sign > 0 else -voice.voiceprint)
        if voice.name:
            self.carried[voice.singer][_key(voice.name)] += sign
            self.by_name[_key(voice.name)] = voice.singer

    def _names(self, singer: int) -> set[str]:
        return {*+self.carried[singer], _key(self.typed.get(singer, ""))} - {""}


def _recognised(
    prints: Mapping[str, Voiceprint], earlier: Sequence[Appearance], scorer: Scorer
) -> dict[str, Appearance]:
    """A recording's voices of the last run, by this run's labels, which corrections may shift."""
    same = {
        voice.local_label: voice
        for voice in earlier
        if voice.local_label in prints and _same_frames(voice.voiceprint, prints[voice.local_label])
    }
    labels = [label for label in prints if label not in same]
    others = [voice for voice in earlier if voice.local_label not in same]
    found = score_across_recordings(
        scorer, [prints[own] for own in labels], [v.voiceprint for v in others]
    )
    return same | {labels[new]: others[old] for new, old in pair_up(found).items()}


def _same_frames(one: Voiceprint, other: Voiceprint) -> bool:
    """Whether both come from the same audio, whichever networks have heard it."""
    return np.array_equal(one.statistics.get(FRAMES, ()), other.statistics.get(FRAMES, ()))


def _carried_name(turns: Sequence[Turn]) -> str:
    """What enrolment or a person called one label's singer. The label `singer3` is no name."""
    named = (t for t in turns if t.name or (t.checked and singer_of(t.label) is None))
    return next((turn.display_name for turn in named), "")


def _merged_into(singer: int, names: Mapping[int, str]) -> int:
    """Where the trail ends, if the name typed for one singer is the label of another."""
    trail = [singer]
    while (other := singer_of(names.get(trail[-1], ""))) is not None:
        if other in trail:
            return min(trail[trail.index(other) :])
        trail.append(other)
    return trail[-1]


def _key(name: str) -> str:
    """The same for every way of typing a name, and for its label in RTTM."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


def _by_label(turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    """The singing of each label, in order of first appearance."""
    groups = defaultdict(list)
    for turn in sorted(sung(turns), key=lambda turn: turn.span):
        groups[turn.label].append(turn)
    return dict(groups)
