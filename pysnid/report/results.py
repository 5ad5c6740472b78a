"""What the pages and pictures show. Times are seconds, and names are the ones that people read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pysnid.formats.audio import Audio
from pysnid.items.item import Item
from pysnid.timeline import Span, Turn


@dataclass(frozen=True)
class Recording:
    """One diarized recording."""

    id: str
    name: str
    duration: float
    turns: Sequence[Turn]
    """The singing, and any speech and instruments."""
    votes: Mapping[float, int] = field(default_factory=dict)
    """How many of DCAP's segmentations found each boundary."""
    reference: Sequence[Turn] | None = None
    scored: Sequence[Span] | None = None
    """Where to compare with the reference. The default is everywhere."""
    items: Sequence[Item] = ()
    doubts: Sequence[str] = ()
    """Warnings about the audio, such as damage or channels that differ."""


@dataclass(frozen=True)
class Accuracy:
    """How often one identification system was right."""

    system: str
    clips: int | None
    """J, the number of sung clips per singer. None for a system that does not depend on it."""
    percent: float


@dataclass(frozen=True)
class Decision:
    """The answer for one clip whose singer is known."""

    id: str
    name: str
    singer: str
    answer: str
    confidence: float | None
    runner_up: str
    audio: Audio
