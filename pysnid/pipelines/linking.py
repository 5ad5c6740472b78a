"""Find each singer of one recording among the singers of the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pysnid.formats.ids import is_anonymous
from pysnid.frontend.base import Features, rows_of
from pysnid.names import name_key
from pysnid.store.roster import Voice
from pysnid.timeline import Sound, Turn, Voices, frame_mask, overlap_of, subtract, sung
from pysnid.voice.gallery import Gallery, linking_voiceprint
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint


def voiceprints(features: Features, turns: Sequence[Turn], scorer: Scorer) -> dict[str, Voiceprint]:
    """Compute all that linking needs of one recording's audio: a voiceprint for each label.

    It is made of what that label sings alone. Somebody who sings only in a duet gets an empty one.
    """
    num_frames, overlap, voices = len(rows_of(features, "timbre")), overlap_of(turns), {}
    for label, own_turns in turns_by_label(turns).items():
        is_theirs = frame_mask(subtract((t.span for t in own_turns), overlap), num_frames, SHIFT)
        voices[label] = linking_voiceprint(scorer, features, np.flatnonzero(is_theirs))
    return voices


class Linker:
    """The singers so far, to whom recordings are linked one at a time."""

    def __init__(self, scorer: Scorer) -> None:
        self._gallery, self._groups = Gallery(scorer), set[int]()

    def add(self, voice: Voice) -> None:
        """Credit a singer with a voiceprint."""
        self._gallery.add(voice.singer, voice.voiceprint)
        if voice.is_group:
            self._groups.add(voice.singer)

    def link(self, voices: Sequence[Voice], barred: Collection[int]) -> dict[int, int]:
        """Find the earlier singer of each of one recording's new voices that has one.

        `barred` are the recording's other singers, since two voices there are two people. A group
        is linked only to a group.
        """
        links = {}
        found = self._gallery.find([voice.voiceprint for voice in voices], barred)
        for place, singer in found.items():
            if voices[place].is_group == (singer in self._groups):
                links[voices[place].singer] = singer
        return links


def link_turns(
    recordings: Iterable[tuple[str, Sequence[Turn], Mapping[str, Voiceprint]]], scorer: Scorer
) -> dict[str, list[Turn]]:
    """Give each singer one label in all the recordings, and remember nothing.

    Each recording is an id, its turns and their `voiceprints`. Turns that have a name are linked
    by that name, which then spreads to the same voice elsewhere.
    """
    linker, num_singers = Linker(scorer), 0
    by_name: dict[str, int] = {}
    named: dict[int, Turn] = {}
    singers: dict[str, tuple[Sequence[Turn], dict[str, int]]] = {}
    for recording, turns, prints in recordings:
        firsts = {label: own_turns[0] for label, own_turns in turns_by_label(turns).items()}
        names = {}
        for label, turn in firsts.items():
            if not is_anonymous(turn.display_name):
                names[label] = name_key(turn.display_name)
        ids = {label: by_name[name] for label, name in names.items() if name in by_name}
        new = [label for label in firsts if label not in ids]
        voices = []
        for place, label in enumerate(new):
            voices.append(Voice(place, firsts[label].voices is Voices.GROUP, prints[label]))
        links = linker.link(voices, ids.values())
        for place, label in enumerate(new):
            # A likeness never overrules two different names.
            if place in links and not (label in names and links[place] in named):
                ids[label] = links[place]
            else:
                ids[label] = num_singers = num_singers + 1
            if label in names:
                by_name[names[label]], named[ids[label]] = ids[label], firsts[label]
        for label, turn in firsts.items():
            linker.add(Voice(ids[label], turn.voices is Voices.GROUP, prints[label]))
        singers[recording] = turns, ids

    def relabelled(turn: Turn, ids: Mapping[str, int]) -> Turn:
        if turn.sound is not Sound.SINGING:
            return turn
        if namesake := named.get(ids[turn.label]):
            return replace(turn, label=namesake.label, name=namesake.name)
        stem = "group" if turn.voices is Voices.GROUP else "singer"
        return replace(turn, label=f"{stem}{ids[turn.label]}")

    return {id_: [relabelled(t, ids) for t in turns] for id_, (turns, ids) in singers.items()}


def turns_by_label(turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    """Group the singing by label, in order of first appearance."""
    grouped = defaultdict(list)
    for turn in sorted(sung(turns), key=lambda turn: turn.span):
        grouped[turn.label].append(turn)
    return dict(grouped)
