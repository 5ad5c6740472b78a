"""One song, tune or announcement, and how its singers are written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from pysnid.names import names_nobody
from pysnid.timeline import Span, Turn

ANONYMOUS = re.compile(r"(?:Singer|Group|Unknown) \d+")
"""A voice without a name: a singer or group where there is no model, or a stranger to one."""
UNTITLED = re.compile(r"Song \d+|")
"""The title of a night's song that nobody has given one."""
SHORTEST = 0.1
"""Seconds."""
EVEN_ODDS = 0.505
"""A list rounds a confidence to two places, and must not lift it over the line."""


class Kind(StrEnum):
    SOLO = "solo"
    DUET = "duet"
    """Two soloists, in turn or at once, or more in turn."""
    GROUP = "group"
    LEADER_AND_GROUP = "leader and group"
    INSTRUMENTAL = "instrumental"
    SPEECH = "speech"
    RESTRICTED = "restricted"
    """Its singer has been forgotten. Only `pysnid forget` gives an item this kind."""

    @property
    def is_sung(self) -> bool:
        return self not in (Kind.INSTRUMENTAL, Kind.SPEECH, Kind.RESTRICTED)


@dataclass(frozen=True)
class Item:
    """One song, tune or announcement, from `start` to `end` seconds.

    Attributes
    ----------
    singers
        The soloists or the leader. Only an item that has none is credited to its group.
    title
        As a person or a running order gave it.
    confidence
        The probability that the singers are right, from 0 to 1.
    confirmed
        Whether a person gave or confirmed the singers.
    notes
        Whatever else a person wrote about it, by heading.
    kind
        A solo, a duet, an instrumental and so on.
    accompanied
        Whether instruments play under most of the voice.
    turns
        Where it is sung. They follow from the analysis, so no list keeps them.
    id, singer_ids
        The lasting ids of the item and of its singers, for one that comes from a `Project`.
    """

    start: float
    end: float
    singers: tuple[str, ...] = ()
    title: str = ""
    confidence: float | None = None
    confirmed: bool = False
    notes: Mapping[str, str] = field(default_factory=dict)
    kind: Kind = Kind.SOLO
    accompanied: bool = False
    turns: tuple[Turn, ...] = field(default=(), compare=False, repr=False)
    id: int | None = field(default=None, compare=False)
    singer_ids: tuple[int, ...] = field(default=(), compare=False)

    def credited_to(self, singers: tuple[str, ...]) -> Self:
        """With these singers, whose number decides between a solo and a duet."""
        if self.kind not in (Kind.SOLO, Kind.DUET):
            return replace(self, singers=singers)
        return replace(self, singers=singers, kind=Kind.DUET if singers[1:] else Kind.SOLO)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def credit(self) -> str:
        """The singers as the list and the tags show them."""
        return " & ".join(self.singers)

    @property
    def is_solo(self) -> bool:
        return self.kind is Kind.SOLO and len(self.singers) == 1

    @property
    def is_in_doubt(self) -> bool:
        """Whether it has a guessed name that is no likelier right than wrong."""
        return not self.confirmed and self.confidence is not None and self.confidence < EVEN_ODDS

    @property
    def is_named(self) -> bool:
        """Whether every voice in it has a real name."""
        nameless = (ANONYMOUS.fullmatch(name) or names_nobody(name) for name in self.singers)
        return bool(self.singers) and not any(nameless)


def singers_in(credit: str) -> tuple[str, ...]:
    """Only & parts them, since a name may hold a comma or "with"."""
    return tuple(filter(None, map(str.strip, credit.split("&"))))
