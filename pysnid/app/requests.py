"""Check the JSON that a page has sent."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from pysnid.edits import NewSinger
from pysnid.errors import UserError
from pysnid.formats.ids import tidy
from pysnid.project.actions import Action
from pysnid.store.edits import SingerRef
from pysnid.store.edits.singers import clean_name
from pysnid.timeline import Span

LONGEST_TEXT = 300
MOST_SINGERS = 20

Reader: TypeAlias = Callable[[object], Any]

_UNKNOWN = "the page sent something that this pysnid does not know; reload it"


def read_fields(sent: object, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """Read an object that has just these fields."""
    if not (isinstance(sent, dict) and sent.keys() == readers.keys()):
        raise UserError(_UNKNOWN)
    return {name: read(sent[name]) for name, read in readers.items()}


def read_action(sent: object) -> Action:
    """Only the verb is needed. Of `singers`, a known one is an id and a new one is a name."""
    if not (isinstance(sent, dict) and "verb" in sent):
        raise UserError(_UNKNOWN)
    given = {name: read for name, read in _ACTION.items() if name in sent}
    return Action(**read_fields(sent, given))


def text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > LONGEST_TEXT:
        raise UserError(f"a name or a title can have up to {LONGEST_TEXT} characters")
    return tidy(sent)


def exactly(kind: type) -> Reader:
    def read(sent: object) -> Any:
        if type(sent) is not kind:
            raise UserError(_UNKNOWN)
        return sent

    return read


def list_of(read: Reader) -> Reader:
    return lambda sent: list(map(read, exactly(list)(sent)))


def seconds(sent: object) -> float:
    if isinstance(sent, int | float) and abs(sent) < 1e9 and math.isfinite(sent):
        return round(float(sent), 3)
    raise UserError("a time is a number of seconds")


def span(sent: object) -> Span:
    match sent:
        case [start, end]:
            return Span(seconds(start), seconds(end))
    raise UserError("a segment is two times in seconds")


def _singer(sent: object) -> int | None:
    return None if sent is None else int(exactly(int)(sent))


def _singers(sent: object) -> tuple[SingerRef, ...]:
    if len(listed := exactly(list)(sent)) > MOST_SINGERS:
        raise UserError(f"choose up to {MOST_SINGERS} singers")
    singers: list[SingerRef] = []
    for singer in listed:
        singers.append(singer if type(singer) is int else NewSinger(clean_name(text(singer))))
    return tuple(singers)


_ACTION: dict[str, Reader] = {
    **dict.fromkeys(("verb", "version", "on", "text", "elsewhere"), text),
    "span": span,
    "to": span,
    "singer": _singer,
    "singers": _singers,
}
