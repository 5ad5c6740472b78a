"""Check the values in an edit, since a script may give anything."""

from collections.abc import Callable, Container, Iterable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from pysnid.errors import UserError
from pysnid.items.item import Kind
from pysnid.store import edits
from pysnid.store.edits import Edit, Segment
from pysnid.timeline import Sound, Span, Voices


def checked(edit: Edit) -> Edit:
    """Make a `Span` of each pair of times and an enum of each word, and refuse what is neither.

    A bad value must not reach the decisions, where it would spoil every later result.
    """
    if not isinstance(edit, Edit):
        raise UserError(f"{type(edit).__name__} is not an edit; see pysnid.edits")
    values = {}
    for field in fields(edit):
        value, read = getattr(edit, field.name), _READERS.get(field.name)
        may_be_none = field.default is None or field.name == "voices"
        is_singer = isinstance(edit, edits.SplitSinger) and field.name == "to"
        if read is None or is_singer or (value is None and may_be_none):
            continue
        try:
            values[field.name] = read(value)
        except (TypeError, ValueError):
            edit_name = type(edit).__name__
            problem = f"{edit_name} cannot take {field.name}={value!r}"
            raise UserError(f"{problem}; see help(pysnid.edits.{edit_name})") from None
    return replace(edit, **values)


def check_headings(headings: Iterable[str], columns: Container[str]) -> None:
    """A note is a column of a list, so it cannot have the heading of one of the list's own."""
    for heading in headings:
        if heading.strip().casefold() in columns:
            raise UserError(f"the list has a column {heading!r} already; choose another heading")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _span(value: Any) -> Span:
    return Span(*map(float, value))


def _segment(value: Any) -> Segment:
    segment = Segment(*value)
    return segment._replace(start=float(segment.start), end=float(segment.end))


def _notes(value: Any) -> dict[str, str]:
    return {_text(heading): _text(text) for heading, text in dict(value).items()}


def _each(read: Callable[[Any], object], values: Any) -> list[object]:
    if isinstance(values, str):
        raise TypeError
    return [read(value) for value in values]


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("start", "end", "time"), float),
    **dict.fromkeys(("name", "title"), _text),
    **dict.fromkeys(("span", "to", "first", "second", "within"), _span),
    **dict.fromkeys(("withdrawn", "playing", "silent", "confirmed_within"), partial(_each, _span)),
    "segments": partial(_each, _segment),
    "singers": partial(_each, lambda singer: singer),
    "notes": _notes,
    "kind": Kind,
    "sound": Sound,
    "voices": Voices,
}
