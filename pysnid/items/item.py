"""One song, tune or announcement, and how its singers are written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from pysnid.timeline import Span, Turn

ANONYMOUS = re.compile(r"(?:Singer|Group|Unknown) \d+")
"""A voice without a name: a singer or group where there is no model, or a stranger to one."""
SHORTEST = 0.1
"""Seconds."""
EVEN_ODDS = 0.505
"""A list rounds a confidence to two places, and must not lift it over the line."""


class Kind(StrEnum):
    SOLO = "solo"
    DUET = "duet"
    """Soloists in turn, mostly two. Two at once are a group."""
    GROUP = "group"
    LEADER_AND_GROUP = "leader and group"
    INSTRUMENTAL = "instrumental"
    SPEECH = "speech"

    @property
    def is_sung(self) -> bool:
        return self not in (Kind.INSTRUMENTAL, Kind.SPEECH)


@dataclass(frozen=True)
class Item:
    """A span of a recording or a night, over some turns of singing."""

    start: float
    end: float
    singers: tuple[str, ...] = ()
    """The soloists or the leader. Only an item that has none is credited to its group."""
    title: str = ""
    confidence: float | None = None
    """From 0 to 1, where a model gave the name."""
    confirmed: bool = False
    """Whether a person gave or confirmed the name."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """Whatever else a person wrote about it, by heading."""
    kind: Kind = Kind.SOLO
    accompanied: bool = False
    """Whether instruments play under most of the voice."""
    turns: tuple[Turn, ...] = field(default=(), compare=False, repr=False)
    """Where it is sung. They follow from the analysis, so no list keeps them."""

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
        nameless = (
            ANONYMOUS.fullmatch(name) or name.casefold() == "unknown" for name in self.singers
        )
        return bool(self.singers) and not any(nameless)


def singers_in(credit: str) -> tuple[str, ...]:
    """Only & parts them, since a name may hold a comma or "with"."""
    return tuple(filter(None, map(str.strip, credit.split("&"))))
