"""Convert between text and typed settings, for configuration files, models and steps.

A field of nested settings is called `outer.inner`, and the items of a tuple are joined by commas.
"""

import difflib
import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pysnid.errors import UserError

Settings = TypeVar("Settings")

_WANTED = {bool: "true or false", int: "a whole number", float: "a number"}


def parse(name: str, text: str, hint: Any) -> Any:
    """Parse one value of a setting.

    Parameters
    ----------
    name
        The name of the option, for messages.
    text
        The value as it was typed.
    hint
        The type of the setting. For a tuple or an optional type, its first argument is used.
    """
    kind = next(iter(typing.get_args(hint)), hint)
    try:
        value = bool(("false", "true").index(text.lower())) if kind is bool else kind(text)
        if kind in (int, float) and not math.isfinite(float(text)):
            raise ValueError(text)
    except ValueError:
        raise UserError(f"--{name} takes {_WANTED[kind]}, not {text[:60]!r}") from None
    return value


def check_types(settings: object) -> None:
    """Refuse a user's class if it has a setting that would not come back from text as it was."""
    for name, value, hint in _leaves(settings, ""):
        kind = next(iter(typing.get_args(hint)), hint)
        if kind not in (bool, int, float, str) or value is None or value == ():
            raise UserError(
                f"the setting --{name} of {type(settings).__name__} must be a bool, an int, a "
                "float, a str or a tuple of one of those, and must have a value by default"
            )


def as_options(settings: object) -> dict[str, str]:
    """List every setting as text, by the name of its option."""
    return {name: _as_text(value) for name, value, _ in _leaves(settings, "")}


def override(settings: Settings, options: Mapping[str, tuple[str, int]], path: Path) -> Settings:
    """Apply options to settings, and return the new settings.

    Parameters
    ----------
    settings
        A dataclass, whose fields may be dataclasses too.
    options
        By the name of each option, its text and its line number in `path`, or 0 if it has none.
    path
        The file that the options came from, for messages.
    """
    hints = {name: hint for name, _, hint in _leaves(settings, "")}
    values = {}
    for name, (text, line) in options.items():
        try:
            if name not in hints:
                near = difflib.get_close_matches(name, hints, n=1)
                hint = f"did you mean --{near[0]}?" if near else "is it for another --method?"
                raise UserError(f"there is no setting --{name[:60]}; {hint}")
            is_list = typing.get_origin(hints[name]) is tuple
            texts = text.split(",") if is_list else [text]
            items = tuple(parse(name, item.strip("\"' \t"), hints[name]) for item in texts)
            values[name] = items if is_list else items[0]
        except UserError as error:
            raise UserError(str(error), path, line or None) from None
    try:
        return _rebuild(settings, values, "")  # type: ignore[no-any-return]
    except UserError as error:
        raise UserError(str(error), path) from None


def _members(settings: Any, prefix: str) -> Iterator[tuple[Any, str, Any]]:
    """Yield each field with the name of its option and its value."""
    for field in fields(settings):
        if field.init:
            yield field, prefix + field.name.replace("_", "-"), getattr(settings, field.name)


def _leaves(settings: object, prefix: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield the option name, value and type of every setting, however deeply it is nested."""
    for field, name, value in _members(settings, prefix):
        if is_dataclass(value):
            yield from _leaves(value, f"{name}.")
        elif isinstance(field.type, str):  # A user's file may postpone its annotations.
            yield name, value, typing.get_type_hints(type(settings))[field.name]
        else:
            yield name, value, field.type


def _rebuild(settings: Any, values: Mapping[str, Any], prefix: str) -> Any:
    changes = {}
    for field, name, old in _members(settings, prefix):
        if is_dataclass(old):
            changes[field.name] = _rebuild(old, values, f"{name}.")
        else:
            changes[field.name] = values.get(name, old)
    return replace(settings, **changes)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
