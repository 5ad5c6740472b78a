"""Everything that a person can decide, as plain values. `store.edits.apply` carries them out.

The browser sends these, and the importers work them out from the files that people save. An edit
changes what it says, and nothing else that a person has decided. Times are seconds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pysnid.errors import UserError
from pysnid.items.item import Kind
from pysnid.store.decisions import Annotations, ItemId, RecordingId, SingerId
from pysnid.timeline import Sound, Span, Voices


@dataclass(frozen=True, eq=False)
class NewSinger:
    """Somebody whom the project does not know yet. One object is one person, wherever it is used.

    Parameters
    ----------
    name
        It may be empty, or the same as another singer's.
    voices
        Whether this is a soloist or a group. By default, whichever their turns sound like.
    number
        For a nameless one, the number that their label should have if it is free.
    """

    name: str = ""
    voices: Voices | None = None
    number: int | None = None


SingerRef: TypeAlias = SingerId | NewSinger


class Segment(NamedTuple):
    """Who or what sounds from `start` to `end`.

    `who` is a singer; or a `Sound`, where nobody sings; or `Voices`, which says only that one
    person or a group sings and leaves pysnid to say who. A segment that is not `confirmed` stays as
    it is given, but still counts as a guess.
    """

    start: float
    end: float
    who: SingerRef | Sound | Voices
    confirmed: bool = True

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True)
class SetTurns:
    """Say who sings in some segments, which may overlap, or take corrections back.

    Parameters
    ----------
    segments
        They take the place of any turns at their times, except for those that are `kept`.
    withdrawn
        In these spans the corrections go, and the analysis decides again.
    alone
        By default, the rest of a nameless voice follows a turn that is given to a singer who is new
        to the recording. With this, it stays.
    kept
        Turns that stay, though the edit covers their time, such as the other voice of a duet. This
        confirms none of them. One that is given as not `confirmed` may lose its confirmation.
    """

    recording: RecordingId
    segments: Sequence[Segment] = ()
    withdrawn: Sequence[Span] = ()
    alone: bool = False
    kept: Sequence[Segment] = ()


@dataclass(frozen=True)
class MoveTurn:
    """Move the edges of the turn at `span`. It is confirmed afterwards only if it was before.

    What it leaves goes to the turn that it touched there, or else to nobody. Whoever sings at the
    same time stays as they are, and `singer` chooses between two turns that have the same times.
    """

    recording: RecordingId
    span: Span
    to: Span
    singer: SingerId | None = None


@dataclass(frozen=True)
class SetAccompaniment:
    """Say where instruments play under the voices and where they do not, or take that back."""

    recording: RecordingId
    playing: Sequence[Span] = ()
    silent: Sequence[Span] = ()
    withdrawn: Sequence[Span] = ()


@dataclass(frozen=True)
class SetAnnotations:
    """Keep a person's own tiers, notes and media links."""

    recording: RecordingId
    annotations: Annotations


@dataclass(frozen=True)
class NameSinger:
    """Give a singer a name in every recording. An empty one, `unknown` or `?` takes it off.

    If the `recording` is given in which they were heard, the name keeps to their voice there
    whatever a later analysis finds.
    """

    singer: SingerId
    name: str
    recording: RecordingId | None = None


@dataclass(frozen=True)
class DescribeSinger:
    """Change a singer's notes, or say with a `sound` that they are speech or an instrument."""

    singer: SingerId
    notes: Mapping[str, str] | None = None
    sound: Sound | None = None


@dataclass(frozen=True)
class MarkSinger:
    """Say that a singer is a soloist or a group. None leaves that to the analysis."""

    singer: SingerRef
    voices: Voices | None


@dataclass(frozen=True)
class MergeSingers:
    """Say that two singers are one person. With `into` None, the singer's merge is reversed."""

    singer: SingerId
    into: SingerId | None


@dataclass(frozen=True)
class SplitSinger:
    """Give what a singer sings in one recording to another. Their other recordings stay theirs.

    By default their confirmed turns and songs go too. If `confirmed_within` is given, only those
    in these spans do.
    """

    recording: RecordingId
    singer: SingerId
    to: SingerRef
    confirmed_within: Sequence[Span] | None = None


@dataclass(frozen=True)
class SameSinger:
    """Answer whether two segments are one singer. None means that the person is not sure.

    The second segment lies in the recording `elsewhere`, if that is given.
    """

    recording: RecordingId
    first: Span
    second: Span
    same: bool | None
    elsewhere: RecordingId = ""


@dataclass(frozen=True)
class SetItem:
    """Change an item, or add one. Whatever is None stays as it is.

    Parameters
    ----------
    item
        The item's id, or None to add one from `start` to `end`.
    start, end
        An edge that is given stays there from now on. A neighbour in its way is shortened.
    notes
        By heading. An empty text removes that note.
    kind
        The turns in the item are corrected to match.
    singers
        One for a solo, and several for a duet. They count as confirmed.
    confirmed
        True vouches for the singers. False withdraws every correction of the turns in the item.
    within
        Where the item lay when the person saw it. No turn outside that is corrected.
    alone
        As in `SetTurns`.
    """

    recording: RecordingId
    item: ItemId | None
    start: float | None = None
    end: float | None = None
    title: str | None = None
    notes: Mapping[str, str] | None = None
    kind: Kind | None = None
    singers: Sequence[SingerRef] | None = None
    confirmed: bool | None = None
    accompanied: bool | None = None
    within: Span | None = None
    alone: bool = False


@dataclass(frozen=True)
class SplitItem:
    """Cut an item in two at a `time`. The first part keeps its id, title and notes."""

    recording: RecordingId
    item: ItemId
    time: float


@dataclass(frozen=True)
class JoinItems:
    """Make one item of this and the `other`, which lies next to it. Both titles are kept."""

    recording: RecordingId
    item: ItemId
    other: ItemId


@dataclass(frozen=True)
class RemoveItem:
    """Take an item out of the catalogue. Its turns stay."""

    recording: RecordingId
    item: ItemId


@dataclass(frozen=True)
class RemoveRecording:
    """Take a recording out of the results, or put it back. Its corrections are kept."""

    recording: RecordingId
    removed: bool = True


@dataclass(frozen=True)
class DescribeRecording:
    """Note facts about a whole recording, as in recordings.csv. What is None stays as it is.

    Parameters
    ----------
    notes
        By heading, such as "date" or "collector". An empty text removes that note.
    checked
        Whether a person has been through the recording. This confirms no turn or item.
    """

    recording: RecordingId
    notes: Mapping[str, str] | None = None
    checked: bool | None = None


@dataclass(frozen=True)
class LimitSingers:
    """Say that a tape has at most so many singers. A group counts as one, and None lifts the limit.

    A number of singers that is given with the recording's source overrules this.
    """

    recording: RecordingId
    max_singers: int | None = None


Edit: TypeAlias = (
    SetTurns
    | MoveTurn
    | SetAccompaniment
    | SetAnnotations
    | NameSinger
    | DescribeSinger
    | MarkSinger
    | MergeSingers
    | SplitSinger
    | SameSinger
    | SetItem
    | SplitItem
    | JoinItems
    | RemoveItem
    | RemoveRecording
    | DescribeRecording
    | LimitSingers
)


class StaleError(UserError):
    """The recording has changed since the person saw it."""

    def __init__(self) -> None:
        super().__init__(
            "this was changed elsewhere just now, so your edit was not made; look at it again, "
            "and repeat the edit if you still want it"
        )
