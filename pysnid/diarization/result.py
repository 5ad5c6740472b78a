"""One recording's diarization so far, as it passes from step to step."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pysnid.timeline import Span, Turn, sung, union
from pysnid.voice.clustering import SingerCount


class Dispute(NamedTuple):
    """A segment that a person has named, but that sounds like someone else.

    Attributes
    ----------
    start, end
        In seconds.
    name
        The name that the person gave it.
    likelier
        Another of the person's names that fits the voice better, or an empty string.
    """

    start: float
    end: float
    name: str
    likelier: str


class Answer(NamedTuple):
    """A person's answer to whether two segments have one singer.

    Attributes
    ----------
    first, second
        The two segments.
    same
        None if the person was not sure.
    elsewhere
        The recording that has the second segment, if it is another one.
    """

    first: Span
    second: Span
    same: bool | None
    elsewhere: str = ""


@dataclass(frozen=True)
class Diarization:
    """Who sings when in one recording. Each stage of the pipeline fills in more of it.

    Attributes
    ----------
    duration
        The length of the recording, in seconds.
    turns
        The singing and every other sound, in order. Instruments go on under the voices, and two
        singers' turns overlap where they sing together.
    votes
        For each boundary, in seconds, how many of DCAP's segmentations found it.
    groups
        Where the detector found several voices at once. None if it cannot tell.
    disputes
        The corrections that the voices contradict.
    item_spans
        Where the songs, tunes and announcements lie. The kind of each follows from the turns.
    corrections, count
        What a person had said of the singers when they were labelled. Later stages keep to it.
    doubtful
        Where the detector is torn between a voice and an instrument.
    """

    duration: float
    turns: list[Turn]
    votes: dict[float, int] = field(default_factory=dict)
    groups: list[Span] | None = None
    disputes: list[Dispute] = field(default_factory=list)
    item_spans: list[Span] = field(default_factory=list)
    corrections: list[Turn] = field(default_factory=list)
    count: SingerCount = field(default_factory=SingerCount)
    doubtful: list[Span] = field(default_factory=list)

    @property
    def singing(self) -> list[Turn]:
        """The turns that are sung."""
        return sung(self.turns)

    @property
    def regions(self) -> list[Span]:
        """Where there is singing."""
        return union(turn.span for turn in self.singing)
