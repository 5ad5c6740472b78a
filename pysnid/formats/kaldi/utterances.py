"""A collection of utterances in memory, wherever it came from."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from pysnid.formats.audio import Audio
from pysnid.formats.ids import ids_in_speaker_order
from pysnid.formats.kaldi.tables import (
    ARK_TABLES,
    Key,
    Tables,
    first_out_of_speaker_order,
    id_field,
)
from pysnid.formats.rttm import Regions
from pysnid.timeline import Timelines

Value = TypeVar("Value")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Utterance:
    id: str
    recording: str
    speaker: str
    """The speaker's id. If nobody is named, it is the id of the recording, as in Kaldi."""
    audio: Audio
    name: str
    """The original file name, with its subfolder if it was found in a folder."""

    def key(self, kind: Key | None) -> str:
        """Return the utterance's key in a table of this kind."""
        if kind is Key.SPEAKER:
            return self.speaker
        return self.recording if kind is Key.RECORDING else self.id


@dataclass(frozen=True)
class DataDir:
    """The contents of a Kaldi data directory, or of any other source of utterances."""

    utterances: dict[str, Utterance]
    speaker_names: dict[str, str] = field(default_factory=dict)
    """What people call each speaker, where that is known."""
    songs: dict[str, str] = field(default_factory=dict)
    """The id of each utterance's song, where that is known."""
    turns: Timelines | None = None
    """The reference turns. These, `uem` and `singer_counts` are keyed by recording."""
    uem: Regions | None = None
    singer_counts: dict[str, int] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)
    """Every table as it was written, including those that pysnid does not interpret.

    Only the tools that copy such tables fill this in. Its lines follow a change of ids, but not a
    change to an utterance's audio.
    """

    def utt2spk(self) -> dict[str, str]:
        return {id_: utterance.speaker for id_, utterance in self.utterances.items()}

    def ids(self, kind: Key | None) -> set[str]:
        """Collect the keys that a complete table of this kind has."""
        return {utterance.key(kind) for utterance in self.utterances.values()}

    def speaker_name(self, speaker: str) -> str:
        return self.speaker_names.get(speaker, speaker)

    def by_speaker(self) -> dict[str, list[Utterance]]:
        return self._grouped(Key.SPEAKER)

    def by_recording(self) -> dict[str, list[Utterance]]:
        return self._grouped(Key.RECORDING)

    def subset(self, ids: Iterable[str]) -> Self:
        """Keep only these utterances, with what is known of their speakers and recordings."""
        return self.renamed({id_: self.utterances[id_] for id_ in sorted(ids)})

    def on_channel(self, channel: int | None) -> Self:
        """Take every utterance from this channel. None changes nothing."""
        if channel is None:
            return self
        moved = {}
        for id_, utterance in self.utterances.items():
            moved[id_] = replace(utterance, audio=replace(utterance.audio, channel=channel))
        return replace(self, utterances=moved)

    def whole_recordings(self) -> Self:
        """Make one utterance of each recording, with the recording's id as its id and speaker."""
        whole = {}
        for recording, parts in self.by_recording().items():
            channels = {part.audio.channel for part in parts}
            audio = Audio(parts[0].audio.location, channels.pop() if len(channels) == 1 else None)
            whole[recording] = Utterance(recording, recording, recording, audio, parts[0].name)
        return replace(self, utterances=whole, speaker_names={}, songs={})

    def in_speaker_order(self) -> Self:
        """Rename the utterances SPEAKER-ID, if their ids do not sort as Kaldi demands."""
        if first_out_of_speaker_order(self.utt2spk()) is None:
            return self
        ids, speakers = ids_in_speaker_order(self.utt2spk())
        names = {speaker: self.speaker_name(speaker) for speaker in speakers}
        tables = {name: table for name, table in self.tables.items() if name not in ARK_TABLES}
        if tables:
            tables["spk2name"] = names | tables.get("spk2name", {})
            logger.warning(
                "the ids now start with their speaker, because Kaldi needs utterances to sort in "
                "the same order as their speakers"
            )
        for name in sorted(self.tables.keys() & ARK_TABLES):
            logger.warning(
                "%s is left out, since its ark has the old ids; compute it again for the new ones",
                name,
            )
        are_whole_recordings = "segments" not in tables and all(
            id_ == old.recording for id_, old in self.utterances.items()
        )
        successors = {}
        for id_, old in self.utterances.items():
            recording = ids[id_] if are_whole_recordings else old.recording
            speaker = speakers[old.speaker]
            successors[id_] = replace(old, id=ids[id_], recording=recording, speaker=speaker)
        return replace(self, speaker_names=names, tables=tables).renamed(successors)

    def renamed(self, successors: Mapping[str, Utterance]) -> Self:
        """Keep only the ids given, each replaced by its new utterance, and rekey every table."""
        pairs = [(self.utterances[id_], new) for id_, new in successors.items()]
        old_keys: dict[Key | None, dict[str, str]] = {}
        for kind in Key:
            old_keys[kind] = {new.key(kind): old.key(kind) for old, new in pairs}
        tables = {}
        for name, table in self.tables.items():
            tables[name] = _rekey_text(name, table, old_keys[Key.of(name)])
        recordings = old_keys[Key.RECORDING]
        in_order = sorted(successors.values(), key=lambda utterance: utterance.id)
        return replace(
            self,
            utterances={utterance.id: utterance for utterance in in_order},
            speaker_names=_rekey(self.speaker_names, old_keys[Key.SPEAKER]),
            songs=_rekey(self.songs, old_keys[Key.UTTERANCE]),
            turns=None if self.turns is None else _rekey(self.turns, recordings),
            uem=None if self.uem is None else _rekey(self.uem, recordings),
            singer_counts=_rekey(self.singer_counts, recordings),
            tables=tables,
        )

    def _grouped(self, kind: Key) -> dict[str, list[Utterance]]:
        groups: dict[str, list[Utterance]] = {}
        for _, utterance in sorted(self.utterances.items()):
            groups.setdefault(utterance.key(kind), []).append(utterance)
        return dict(sorted(groups.items()))


def _rekey(table: Mapping[str, Value], old_keys: Mapping[str, str]) -> dict[str, Value]:
    return {new: table[old] for new, old in old_keys.items() if old in table}


def _rekey_text(name: str, table: Mapping[str, str], old_keys: Mapping[str, str]) -> dict[str, str]:
    """Rekey a table, and in RTTM and UEM also the id on each line of a value."""
    renamed = _rekey(table, old_keys)
    if (id_index := id_field(name)) is None:
        return renamed
    for key, text in renamed.items():
        if key == old_keys[key]:
            continue
        lines = []
        for line in text.split("\n"):
            fields = line.split()
            lines.append(" ".join([*fields[:id_index], key, *fields[id_index + 1 :]]))
        renamed[key] = "\n".join(lines)
    return renamed
