"""All that people have decided in a project. Only `store.edits` changes it.

Everything here refers to singers, recordings and items by their lasting ids. A name is only text.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

from pysnid.diarization.result import Answer
from pysnid.formats.annotations.columns import Note
from pysnid.formats.annotations.tiers import Interval, Tier
from pysnid.items.item import Kind
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    by_label,
    crop,
    outside,
    overlapping_sets,
    sung,
)

SingerId: TypeAlias = int
ItemId: TypeAlias = int
RecordingId: TypeAlias = str
"""The label that a recording had when it was added. It stays if the file is renamed."""


@dataclass(frozen=True)
class Singer:
    """What people have said about one singer.

    Attributes
    ----------
    name
        Any text. Two singers may have the same.
    notes
        The cells of any columns that were added to singers.csv, by heading.
    merged_into
        Another singer who is the same person. Both keep their ids, so a merge can be reversed.
    sound
        Anything but singing says that this is no singer, but speech or an instrument.
    voices
        Whether this is a soloist or a group, if a person has said so.
    """

    name: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    merged_into: SingerId | None = None
    sound: Sound = Sound.SINGING
    voices: Voices | None = None


@dataclass(frozen=True)
class ItemCorrection:
    """What people have said about one item. Whatever is None still follows the analysis.

    Attributes
    ----------
    span
        Where the item lay at the last edit. Only a fixed edge stays there.
    is_joined
        Whether it spans several of the items that the analysis finds.
    kind, singers, accompanied
        These are kept here only where no turns can say it, as for the songs of a night.
    confirmed
        Whether a person vouches for `singers`.
    """

    id: ItemId
    span: Span
    fixed_start: bool = False
    fixed_end: bool = False
    is_joined: bool = False
    title: str | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = None
    singers: tuple[SingerId, ...] | None = None
    confirmed: bool = False
    accompanied: bool | None = None


@dataclass(frozen=True)
class Annotations:
    """What else a person put in a recording's files. It is carried into the new ones.

    Attributes
    ----------
    marks
        Those marks of checked segments that have words of the person's own.
    tiers
        Their own tiers, such as lyrics.
    notes
        The cells of the columns that they added to a table of turns.
    elan
        The last ELAN file that they saved, for its media links, tier types and vocabularies.
    """

    marks: tuple[Interval, ...] = ()
    tiers: tuple[Tier, ...] = ()
    notes: tuple[Note, ...] = ()
    elan: str = ""


@dataclass(frozen=True)
class Corrections:
    """What people have decided about one recording.

    Attributes
    ----------
    turns
        All are checked. One that is not singing means that nobody sings there.
    anchors
        Turns that stay as they are, though nobody vouches for their singer. An anchor keeps an edge
        that was moved, or holds a voice to its singer. A checked turn hides any anchor under it.
    partners
        Guesses that are sung at the same time as a checked turn or an anchor. A held turn takes its
        time away from the analysis, which would then lose the other voice of a duet. A partner is
        an anchor that no checked turn hides, and it lasts only as long as the turn that it is with.
    accompaniment
        Where instruments play or, as silence, do not. It says nothing of the voices.
    answers
        Whether two segments were heard as one singer.
    items
        In order of time.
    dropped
        The time that a person has taken out of the catalogue.
    is_removed
        Whether the recording has been taken out of the project.
    """

    turns: tuple[Turn, ...] = ()
    anchors: tuple[Turn, ...] = ()
    accompaniment: tuple[Turn, ...] = ()
    answers: tuple[Answer, ...] = ()
    items: tuple[ItemCorrection, ...] = ()
    dropped: tuple[Span, ...] = ()
    annotations: Annotations = field(default_factory=Annotations)
    is_removed: bool = False
    partners: tuple[Turn, ...] = ()

    def __bool__(self) -> bool:
        return self != _NO_CORRECTIONS

    @property
    def held(self) -> list[Turn]:
        """The turns that a diarizer must keep as they are."""
        uppermost = [*self.turns, *self.partners]
        return [*uppermost, *outside(self.anchors, uppermost)] if self.anchors else uppermost

    @property
    def decided(self) -> list[Turn]:
        """The turns that are held for their own sake, and not just as the other voice of a duet."""
        return replace(self, partners=()).held

    @property
    def confirmed_singers(self) -> set[SingerId]:
        singers = {turn.singer for turn in self.turns if turn.singer}
        for item in self.items:
            if item.confirmed:
                singers.update(item.singers or ())
        return singers

    def anchored(self, turns: Iterable[Turn]) -> Self:
        """Add anchors, which take the place of any earlier ones at their times."""
        added = list(map(_as_anchor, turns))
        return replace(self, anchors=in_order([*outside(self.anchors, added), *added]))

    def with_partners(self, singing: Iterable[Turn]) -> Self:
        """Find the partners anew. `singing` is all of it, as it is to be after an edit."""
        checked, decided = sung(self.turns), [turn.span for turn in self.decided]
        guesses = outside_own((_as_anchor(turn) for turn in singing if turn.singer), checked)
        partners = []
        for together in overlapping_sets([*checked, *joined(guesses)]):
            # They are held whole, or each would be cut in two where the overlap ends.
            if len(together) > 1 and crop(together, decided):
                partners += [turn for turn in together if not turn.checked]
        return replace(self, partners=in_order(partners))


_NO_CORRECTIONS = Corrections()
_UNDECIDED_SINGER = Singer()


@dataclass
class Decisions:
    """Only singers and recordings about which something has been decided are listed."""

    singers: dict[SingerId, Singer] = field(default_factory=dict)
    recordings: dict[RecordingId, Corrections] = field(default_factory=dict)

    def singer(self, id_: SingerId) -> Singer:
        return self.singers.get(id_, _UNDECIDED_SINGER)

    def corrections(self, id_: RecordingId) -> Corrections:
        return self.recordings.get(id_, _NO_CORRECTIONS)

    def set_singer(self, id_: SingerId, singer: Singer) -> None:
        self.singers[id_] = singer
        if singer == _UNDECIDED_SINGER:
            del self.singers[id_]

    def set_corrections(self, id_: RecordingId, corrections: Corrections) -> None:
        self.recordings[id_] = corrections
        if not corrections:
            del self.recordings[id_]

    def copy(self) -> "Decisions":
        return Decisions(dict(self.singers), dict(self.recordings))


def turn_by(singer: SingerId, span: Span, checked: bool = False) -> Turn:
    """Make a turn of one singer's, under a label that no name can have."""
    return Turn(*span, f"id:{singer}", checked=checked, singer=singer)


def in_order(turns: Iterable[Turn]) -> tuple[Turn, ...]:
    return tuple(sorted(set(turns), key=lambda turn: (turn.span, turn.label)))


def outside_own(turns: Iterable[Turn], holes: Iterable[Turn]) -> list[Turn]:
    """Keep the parts of the turns that lie in no hole of the same label."""
    own_holes, parts = by_label(holes), []
    for label, own_turns in by_label(turns).items():
        parts += outside(own_turns, own_holes.get(label, ()))
    return parts


def joined(turns: Iterable[Turn]) -> list[Turn]:
    """Make one turn of any that overlap under one label, since nobody sings with themselves."""
    whole = []
    for own_turns in by_label(turns).values():
        for together in overlapping_sets(own_turns):
            whole.append(replace(together[0], end=max(turn.end for turn in together)))
    return whole


def _as_anchor(turn: Turn) -> Turn:
    if turn.singer:
        return replace(turn_by(turn.singer, turn.span), confidence=turn.confidence)
    return Turn(*turn.span, turn.label, turn.sound)
