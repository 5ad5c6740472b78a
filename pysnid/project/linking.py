"""Keep a project's roster up to date, and link each new voice to an earlier singer."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pysnid.batch import each
from pysnid.diarization.overlaps import has_open_group, with_known_duets
from pysnid.diarization.result import Diarization
from pysnid.errors import UserError
from pysnid.formats.files import digest_of, read_text, write_text
from pysnid.pipelines.linking import Linker, turns_by_label, voiceprints
from pysnid.project.progress import Watch
from pysnid.project.tapes import Tapes, recalling
from pysnid.store.analysis import Analysis
from pysnid.store.cache import version_of
from pysnid.store.cast import Cast
from pysnid.store.decisions import turn_by
from pysnid.store.identities import accept_guests
from pysnid.store.records import Recording
from pysnid.store.results import refresh
from pysnid.store.roster import INDEX, Roster, Voice, read_roster
from pysnid.timeline import Span, Turn, Voices, sung
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

_VOICEPRINTS = "voiceprints.json"

logger = logging.getLogger(__name__)


class Linking:
    """The roster is read only when a voice has to be compared, and written with the results."""

    def __init__(self, tapes: Tapes) -> None:
        self._tapes, self._store = tapes, tapes.store
        self._keys: dict[str, str] = {}
        """Of each recording's voiceprints that are not in the folder yet."""

    @property
    def is_changed(self) -> bool:
        return bool(self._keys)

    @cached_property
    def roster(self) -> Roster:
        roster, known = {}, self._store.recordings
        for id_, voices in read_roster(self._store.folder).items():
            # It may be older than the decisions, or have outlived them.
            ours = {*known[id_].voices, *known[id_].heard} if id_ in known else set()
            roster[id_] = [voice for voice in voices if voice.singer in ours]
        return roster

    def update(self, watch: Watch) -> None:
        """Make the voiceprints of every recording that has changed, and link its new voices."""
        has_roster = (self._store.folder / INDEX).is_file()
        stale = [r for r in self._store.listed() if not has_roster or r.linked != self._key(r)]
        for recording, voices in each(self._voices_of, stale, watch.stage("Linking")):
            if isinstance(voices, UserError):
                logger.warning("%s; its singers are not linked yet", voices)
            else:
                self._note(recording, voices)
        self._link(self._store.listed())
        for recording in stale:
            self._credit_duets(recording)

    def link_new_voices(self, recording: Recording) -> None:
        """After an edit. A recording whose voices are all known needs no voiceprint yet."""
        if self._unlinked(recording):
            self.update_voiceprints(recording)
            self._link([recording])
        self._credit_duets(recording)

    def update_voiceprints(self, recording: Recording) -> None:
        if self._keys.get(recording.id, recording.linked) != self._key(recording):
            self._note(recording, self._voices_of(recording))

    def note_published(self) -> None:
        """Call this once the roster is in the folder."""
        for id_, key in self._keys.items():
            self._store.recordings[id_].linked = key
        self._keys.clear()

    def _key(self, recording: Recording) -> str:
        return digest_of(recording.hypothesis, self._scorer_key, version_of("voiceprints"))

    @cached_property
    def _scorer_key(self) -> str:
        return repr(self._tapes.methods.linker)

    def _note(self, recording: Recording, voices: list[Voice]) -> None:
        self.roster[recording.id], self._keys[recording.id] = voices, self._key(recording)

    def _voices_of(self, recording: Recording) -> list[Voice]:
        turns = [turn for turn in self._store.hypothesis(recording).turns if turn.singer]
        prints = cached_voiceprints(
            self._tapes.analysis(recording), turns, self._tapes.methods.linker
        )
        voices = []
        for label, (first, *_) in turns_by_label(turns).items():
            voices.append(Voice(first.singer or 0, first.voices is Voices.GROUP, prints[label]))
        return voices

    def _unlinked(self, recording: Recording) -> set[int]:
        cast, identities = Cast(self._store), self._store.identities
        heads = {cast.head(voice) for voice in recording.heard}
        return {head for head in heads if not identities[head].is_linked}

    def _credit_duets(self, recording: Recording) -> None:
        """Give a group's singing to two of the project's soloists, if it is a duet by them."""
        store, cast, scorer = self._store, Cast(self._store), self._tapes.methods.linker
        if scorer.is_builtin or not store.settings.can_analyse:
            return
        hypothesis, hints = store.hypothesis(recording), self._tapes.hints(recording)
        found = Diarization(0.0, [*hypothesis.turns], item_spans=[*hypothesis.item_spans])
        found = replace(found, corrections=sung(hints.corrections), count=hints.count)
        if not has_open_group(found):
            return
        # Each soloist goes by the voice that they have or once had here, or else by their own id.
        here = {cast.head(voice): voice for voice in (*recording.voices, *recording.heard)}
        known: dict[Turn, Voiceprint] = {}
        for id_, voices in self.roster.items():
            for voice in voices:
                if id_ != recording.id and not voice.is_group:
                    head = cast.head(voice.singer)
                    singer = turn_by(here.get(head, head), Span(0.0, 0.0))
                    known[singer] = known.get(singer, Voiceprint()) + voice.voiceprint
        try:
            features = self._tapes.features(recording)
        except UserError:
            return  # Its audio is out of reach, and the person has been told so already.
        with recalling(self._tapes.analysis(recording), self._tapes.diarizer(recording)):
            turns = with_known_duets(found, features, known, scorer)
        if turns != found.turns:
            accept_guests(store, recording, turns)
            refresh(store, recording)
            self.update_voiceprints(recording)

    def _link(self, recordings: Sequence[Recording]) -> None:
        """A singer who has a name is linked to nobody, but later voices may be linked to them."""
        store, cast = self._store, Cast(self._store)
        for recording in recordings:
            for singer in filter(cast.name, self._unlinked(recording)):
                store.identities[singer].is_linked = True
        if not (waiting := [recording for recording in recordings if self._unlinked(recording)]):
            return
        linker = Linker(self._tapes.methods.linker)
        for voices in self.roster.values():
            for voice in voices:
                if store.identities[cast.head(voice.singer)].is_linked:
                    linker.add(voice._replace(singer=cast.head(voice.singer)))

        for recording in waiting:
            unlinked, new = self._unlinked(recording), dict[int, Voice]()
            for voice in self.roster.get(recording.id, ()):
                if (head := cast.head(voice.singer)) in unlinked:
                    earlier = new[head].voiceprint + voice.voiceprint if head in new else None
                    new[head] = Voice(head, voice.is_group, earlier or voice.voiceprint)
            others = {cast.head(voice) for voice in recording.heard}
            links = linker.link(list(new.values()), barred=others)
            for singer, voice in new.items():
                identity = store.identities[singer]
                identity.is_linked, identity.linked_to = True, links.get(singer)
                linker.add(voice._replace(singer=links.get(singer, singer)))


def cached_voiceprints(
    analysis: Analysis, turns: Sequence[Turn], scorer: Scorer
) -> dict[str, Voiceprint]:
    """Get a voiceprint for each label. The cache knows them by their times alone."""
    by_label = turns_by_label(turns)
    spans = [[(round(t.start, 3), round(t.end, 3)) for t in own] for own in by_label.values()]
    entry = analysis.entry("voiceprints", "voiceprints", scorer, json.dumps(spans))
    if not entry.is_whole():
        features = analysis.features(scorer.front_ends())
        stored = []
        for voice in voiceprints(features, turns, scorer).values():
            stored.append(
                [voice.seconds, {k: sums.tolist() for k, sums in voice.statistics.items()}]
            )
        with entry.writing() as draft:
            write_text(draft / _VOICEPRINTS, json.dumps(stored))
        entry.drop_older()
    voices = []
    for seconds, statistics in json.loads(read_text(entry.path / _VOICEPRINTS)):
        arrays = {id_: np.array(sums, dtype=np.float32) for id_, sums in statistics.items()}
        voices.append(Voiceprint(seconds, arrays))
    return dict(zip(by_label, voices, strict=True))
