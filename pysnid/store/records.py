"""What a project knows beside people's decisions: its settings, recordings and singers.

None of this is undone by `undo`. It comes from commands and from the analysis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pysnid.items.item import Item
from pysnid.items.order import Request
from pysnid.store.decisions import ItemId, RecordingId, SingerId
from pysnid.timeline import Span, Turn, Voices

NIGHT = "night"
"""The id of a night's one recording."""


@dataclass
class Settings:
    """What holds for the whole project until it is changed.

    Attributes
    ----------
    link
        Whether singers are looked for across recordings, and numbered across them.
    formats
        The kinds of annotation file to write for each recording.
    singers
        The folder of a model whose people are named.
    voice_model
        The network that compares voices. It is empty until one has been needed.
    album, audio_format
        These are for a night's tracks.
    home
        Where the project's folder was at the last run, so that sources can move along with it.
    cache
        A cache that the project shares with a recipe, in place of its own.
    singer_list
        A second place for singers.csv. A recipe has one in the folder of its linking stage.
    can_analyse
        False for results from a researcher's own features or embeddings, which only their
        recipe can compute again.
    """

    link: bool = False
    formats: tuple[str, ...] = ()
    singers: str = ""
    voice_model: str = ""
    album: str = ""
    audio_format: str = ""
    home: str = ""
    cache: str = ""
    singer_list: str = ""
    can_analyse: bool = True


@dataclass(frozen=True)
class SourceOptions:
    """How the recordings of one source are analysed.

    Attributes
    ----------
    method
        Those of the method's settings that differ from the defaults, as in a configuration file.
    reco2num_spk, regions
        Paths of files, which are read whenever the source is scanned.
    tier
        The tier of `regions` to read.
    num_songs, no_duets, order
        These are for a night.
    """

    method: Mapping[str, str] = field(default_factory=dict)
    channel: int | None = None
    num_singers: int | None = None
    min_singers: int | None = None
    max_singers: int | None = None
    reco2num_spk: str = ""
    regions: str = ""
    tier: str = ""
    num_songs: int | None = None
    no_duets: bool = False
    order: tuple[Request, ...] = ()


@dataclass
class AudioFile:
    """Where one file is, and how to know it again by its sound.

    Attributes
    ----------
    name
        Its path from its source.
    key
        Its id in its source, if that is a data directory.
    content
        A digest of parts of the file, by which it is found under another name.
    sha256
        The checksum of the whole file, for a catalogue. It is empty until it has been taken.
    state
        Changes with the file's size and times, so that an unchanged one need not be opened.
    fingerprint
        Its acoustic `Fingerprint`, packed. It is taken once a person has corrected the recording.
    outline
        The loudness of its first minute, which has to do where there is no fingerprint.
    channel
        The one that was last analysed, or None for the mix of all.
    chosen_channel
        The last single channel that was analysed. Another may hold another programme.
    is_added
        Whether it has joined a night since that was last analysed.
    """

    name: str = ""
    path: str = ""
    key: str = ""
    content: str = ""
    state: str = ""
    fingerprint: str = ""
    outline: list[int] = field(default_factory=list)
    channel: int | None = None
    chosen_channel: int | None = None
    seconds: float | None = None
    former_names: list[str] = field(default_factory=list)
    is_added: bool = False
    sha256: str = ""


class ListVersion(NamedTuple):
    """One list of a recording's items that we wrote."""

    version: str
    edition: int
    """The first edition of the project's list that had it."""
    blob: str


@dataclass
class Recording:
    """One tape or, with several files, one night.

    Attributes
    ----------
    label
        What RTTM and the tables call it. It follows the name of its file.
    source
        The path that it was found under. It is empty once the recording has left that source.
    segments, regions, count
        What its source and that source's options say: the only time to label, where there is
        singing, and the number of singers.
    hypothesis
        The blob of its last analysis.
    analysed, applied
        Digests of all that this analysis depended on, and of the corrections among that. For a
        night, those are the cuts and kinds with which its songs were named.
    doubts
        What the decoder said about damage that may have shifted the times, or about the channels.
    voices, items
        Where each id was last found. An id that the last analysis lacks stays for its return.
    former_voices
        Where each voice lay before other settings or corrections regrouped it.
    recognised
        The enrolled person whom a model, or a running order, takes each voice for.
    heard
        The seconds of each voice, in order of appearance.
    numbers
        Of its nameless singers, while the project is not linked.
    stranger_label
        What a night calls a nameless soloist. With a model, they are `Unknown`.
    turn_versions, list_versions
        What we have written, the latest last. A person's edit is a difference from one of these.
    excerpts
        Those of these versions that only an export of some of its items has had.
    fact_versions
        The versions of its row of recordings.csv.
    linked, published, media
        Digests of what its voiceprints, its files and its listening copy were made from.
    """

    id: RecordingId
    label: str
    files: list[AudioFile] = field(default_factory=list)
    source: str = ""
    former_labels: list[str] = field(default_factory=list)
    segments: list[Span] | None = None
    regions: list[Span] | None = None
    count: int | None = None

    hypothesis: str = ""
    analysed: str = ""
    applied: str = ""
    seconds: float | None = None
    doubts: list[str] = field(default_factory=list)

    voices: dict[SingerId, list[Span]] = field(default_factory=dict)
    former_voices: dict[SingerId, list[list[Span]]] = field(default_factory=dict)
    items: dict[ItemId, Span] = field(default_factory=dict)
    recognised: dict[SingerId, SingerId] = field(default_factory=dict)
    heard: dict[SingerId, float] = field(default_factory=dict)
    numbers: dict[SingerId, int] = field(default_factory=dict)
    stranger_label: str = "Singer"

    turn_versions: dict[str, str] = field(default_factory=dict)
    list_versions: list[ListVersion] = field(default_factory=list)
    excerpts: list[str] = field(default_factory=list)
    fact_versions: dict[str, str] = field(default_factory=dict)
    linked: str = ""
    published: str = ""
    media: str = ""

    @property
    def name(self) -> str:
        """What to call it in a message."""
        return (self.files[0].name if self.files else "") or self.label

    @property
    def file_spans(self) -> list[Span]:
        """Where each file lies on the recording's clock."""
        spans, start = [], 0.0
        for file in self.files:
            spans.append(Span(start, round(start + (file.seconds or 0.0), 1)))
            start = spans[-1].end
        return spans


@dataclass
class Identity:
    """What pysnid itself has settled about one singer.

    Attributes
    ----------
    voices
        Whether the analysis found a soloist or a group.
    number
        The one in their label across a linked project. It is given once, and never to another.
    is_linked
        Whether they have been compared with the singers of the other recordings.
    linked_to
        The earlier singer whom they were then taken for.
    enrolled_as
        The name under which a model or a running order knows this person.
    matched_as
        The same, for a singer who had been given that name already. It names nobody, and only lets
        `forget` find them there after they have been renamed.
    is_forgotten
        Whether the person has been erased. Their row in an older list then counts for nothing.
    """

    voices: Voices | None = None
    number: int | None = None
    is_linked: bool = False
    linked_to: SingerId | None = None
    enrolled_as: str = ""
    matched_as: str = ""
    is_forgotten: bool = False


@dataclass(frozen=True)
class Hypothesis:
    """One recording as the analysis has it. Its turns and songs refer to voices by their ids.

    Attributes
    ----------
    item_spans
        Where it found the items.
    songs
        Only a night has these. They stand in for its turns, since a song has one singer or two.
    votes
        How many of DCAP's segmentations found each boundary.
    doubtful
        Where it is torn between a voice and an instrument.
    """

    turns: tuple[Turn, ...] = ()
    item_spans: tuple[Span, ...] = ()
    songs: tuple[Item, ...] = ()
    votes: Mapping[float, int] = field(default_factory=dict)
    doubtful: tuple[Span, ...] = ()


class HistoryStep(NamedTuple):
    """One edit, or the edits of one file, with blobs of the decisions that it changed."""

    description: str
    before: str
    after: str


@dataclass
class SavedFile:
    """A file as it was when its edits were last taken in.

    Attributes
    ----------
    turns
        For each recording, the version that the file was made from and the blob of what it said.
    rows
        The same for its items. A list of singers has the one key "".
    """

    digest: str = ""
    turns: dict[RecordingId, tuple[str, str]] = field(default_factory=dict)
    rows: dict[RecordingId, tuple[str, str]] = field(default_factory=dict)
