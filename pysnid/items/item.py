"""One song, tune or announcement, and how its singers are written."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from pysnid.timeline import Span, Turn, crop, sung

ANONYMOUS = re.compile(r"(?:Singer|Unknown) \d+")
"""A voice without a name: a singer on a night with no model, or a stranger to the model."""


class Kind(StrEnum):
    SOLO = "solo"
    DUET = "duet"
    """Two soloists in turn. Two at once are a group."""
    GROUP = "group"
    LEADER_AND_GROUP = "leader and group"
    INSTRUMENTAL = "instrumental"
    SPEECH = "speech"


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
    duet: bool = False
    """Whether two voices were heard, whatever they are called."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """Whatever else a person wrote about it, by heading."""
    kind: Kind = Kind.SOLO
    accompanied: bool = False
    """Whether instruments play under most of the voice."""
    turns: tuple[Turn, ...] = field(default=(), compare=False, repr=False)
    """Where it is sung. They follow from the analysis, so no list keeps them."""

    @classmethod
    def over(cls, span: Span, turns: Iterable[Turn]) -> Self:
        return cls(*span, turns=tuple(crop(sung(turns), [span])))

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def credit(self) -> str:
        """The singers as the list and the tags show them."""
        return " & ".join(self.singers)

    @property
    def is_solo(self) -> bool:
        return not self.duet and len(self.singers) == 1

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
