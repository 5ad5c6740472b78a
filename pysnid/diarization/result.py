"""One recording's diarization so far, as it passes from step to step."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pysnid.timeline import Span, Turn, sung, union


class Dispute(NamedTuple):
    """A stretch that a person has named, and that sounds like someone else."""

    start: float
    end: float
    name: str
    likelier: str
    """Another name that the person has given, or nothing."""


class Answer(NamedTuple):
    """Whether a person heard one singer in two stretches. None if they were not sure."""

    first: Span
    second: Span
    same: bool | None
    elsewhere: str = ""
    """The recording that has the second, if it is another."""


@dataclass(frozen=True)
class Diarization:
    duration: float
    turns: list[Turn]
    """The singing and every other sound, in order. Instruments go on under the voices."""
    votes: dict[float, int] = field(default_factory=dict)
    """How many of DCAP's segmentations found each boundary."""
    groups: list[Span] | None = None
    """Where the detector heard several voices at once. None if it cannot tell."""
    disputes: list[Dispute] = field(default_factory=list)
    item_spans: list[Span] = field(default_factory=list)
    """Where the songs, tunes and announcements lie. What each is follows from the turns."""

    @property
    def singing(self) -> list[Turn]:
        return sung(self.turns)

    @property
    def regions(self) -> list[Span]:
        """Where there is singing."""
        return union(turn.span for turn in self.singing)
