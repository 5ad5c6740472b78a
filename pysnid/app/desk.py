"""What the server asks of a folder of results, and what the page asks of the server."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pysnid.errors import UserError
from pysnid.formats.annotations.names import tidy
from pysnid.items.item import Item
from pysnid.report.diarization import Row
from pysnid.store.folders import DECISIONS
from pysnid.timeline import Span

View = dict[str, Any]
"""A recording as the page shows it, with the `version` that an act on it must give."""

LONGEST_TEXT = 300
OVERTAKEN = "that has been changed elsewhere since, so it cannot be undone"

_State = TypeVar("_State")


class StaleError(UserError):
    def __init__(self) -> None:
        super().__init__("this was changed elsewhere just now, so nothing was done; look again")


@dataclass(frozen=True)
class Act:
    verb: str
    version: str
    on: str = ""
    """What is chosen: a `turn`, an `item` or a `stretch`."""
    span: Span = Span(0.0, 0.0)  # noqa: RUF009
    singer: str = ""
    """Whose turn or item it is."""
    text: str = ""
    """What was typed, the kind of a mark, or an answer."""
    to: Span = Span(0.0, 0.0)  # noqa: RUF009
    """Where it moves to, where it is split, or a question's second stretch."""
    elsewhere: str = ""
    """The recording that has that stretch."""
    tab: str = ""
    """The id of the browser's tab that sent it."""

    @classmethod
    def read(cls, sent: object) -> Self:
        kinds = {field.name: field.type for field in fields(cls)}
        if not (isinstance(sent, dict) and {"verb", "version"} <= sent.keys() <= kinds.keys()):
            raise UserError("the page sent an act that this pysnid does not know; reload it")
        values: dict[str, Any] = {
            name: (_span if kinds[name] is Span else _text)(own) for name, own in sent.items()
        }
        return cls(**values)

    @property
    def unknown(self) -> UserError:
        return UserError(f"cannot {self.verb} {'this ' + self.on if self.on else 'here'}")

    @property
    def nobody(self) -> UserError:
        return UserError(f"nobody is called {self.text}, so nothing was merged")

    def item_in(self, items: Iterable[Item]) -> int:
        """The place of the item that is split, or that has the middle of what is chosen."""
        time = self.to.start if self.verb == "split" else sum(self.span) / 2
        held = [(item.span != self.span, at) for at, item in enumerate(items) if _holds(item, time)]
        if not held:
            raise UserError("there is no item here; choose one, or add one")
        return min(held)[1]


class History(Generic[_State]):
    """What was decided before and after each act on one recording, and which tab sent it."""

    def __init__(self) -> None:
        self._acts: list[tuple[str, _State, _State]] = []

    def __bool__(self) -> bool:
        return bool(self._acts)

    def add(self, tab: str, before: _State, after: _State) -> None:
        self._acts.append((tab, before, after))

    def pop(self, tab: str) -> tuple[_State, _State]:
        if not self._acts:
            raise UserError("there is nothing to undo here")
        if self._acts[-1][0] != tab:
            raise UserError("the last act here was another tab's, so only that tab can undo it")
        return self._acts.pop()[1:]


class Desk(ABC):
    """One folder under review. Recordings go by their keys, which name their media's folders."""

    is_night: bool

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def rows(self) -> list[Row]: ...

    @abstractmethod
    def page_values(self) -> dict[str, object]:
        """What else the page's template needs."""

    @abstractmethod
    def view(self, key: str) -> View: ...

    @abstractmethod
    def act(self, key: str, act: Act) -> View:
        """The decisions are on disk when it returns. It refuses an act on an older view."""

    @abstractmethod
    def question(self, key: str) -> View | None: ...

    @abstractmethod
    def media(self, key: str) -> Path:
        """Inside the folder."""

    @abstractmethod
    def close(self) -> None: ...

    def state(self) -> View:
        """Cheap enough to ask for every second. The `stamp` changes when the decisions do."""
        status = (self.folder / DECISIONS).stat()
        return {"stamp": f"{status.st_ino} {status.st_mtime_ns}"}


def _holds(item: Item, time: float) -> bool:
    return item.start <= time < item.end


def _span(sent: object) -> Span:
    match sent:
        case [int() | float() as start, int() | float() as end] if max(
            abs(start), abs(end)
        ) < 1e9 and math.isfinite(start + end):
            return Span(round(float(start), 3), round(float(end), 3))
    raise UserError("a stretch is two times in seconds")


def _text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > LONGEST_TEXT:
        raise UserError(f"a name or title is text of up to {LONGEST_TEXT} characters")
    return tidy(sent)
