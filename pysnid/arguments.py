"""What the top-level functions are given is held against their annotations."""

import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from pysnid.errors import UserError
from pysnid.timeline import Sound, Span, Turn

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_WORDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    type(None): "None",
    os.PathLike: "a path",
    np.ndarray: "an array of samples",
    Callable: "a function",
}


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The function, raising UserError for a bad argument and for a path that it cannot use."""
    signature, hints = inspect.signature(function), get_type_hints(function)

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise UserError(f"{function.__name__}: {error}") from None
        for name, own in given.arguments.items():
            value = given.arguments[name] = _listed(own)
            if not _fits(value, hints[name]):
                wanted, found = _in_words(hints[name]), reprlib.repr(value)
                raise UserError(f"{function.__name__}: {name} takes {wanted}; not {found}")
        try:
            return function(*given.args, **given.kwargs)
        except OSError as error:
            raise UserError(error.strerror or str(error), error.filename) from error

    return call


def _listed(value: Any) -> Any:
    """With lists for iterators, which a check would use up."""
    if isinstance(value, dict):
        return {key: _listed(each) for key, each in value.items()}
    return [*value] if isinstance(value, Iterator) else value


def _kind_of(hint: Any) -> Any:
    """The annotation without its parameters, such as `tuple` for `tuple[int, str]`."""
    kind = get_origin(hint) or hint
    # From NumPy 2.5, NDArray is an alias that get_origin does not see through.
    return np.ndarray if kind is NDArray else kind


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = _kind_of(hint), get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Mapping:
        return isinstance(value, Mapping) and all(
            _fits(key, parts[0]) and _fits(each, parts[1]) for key, each in value.items()
        )
    is_several = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    is_several = is_several and getattr(value, "ndim", 1) > 0
    if kind is Sequence:
        return is_several and all(_fits(each, parts[0]) for each in value)
    if kind is Span or parts == (float, float):
        return is_several and len(value) == 2 and _is_span(*value)
    if kind is tuple:
        return is_several and len(value) == len(parts) and all(map(_fits, value, parts))
    if kind is Turn:
        is_turn = isinstance(value, Turn) and isinstance(value.sound, Sound)
        return is_turn and _is_span(*value.span) and _fits(value.label, str)
    if kind is np.ndarray:
        return isinstance(value, np.ndarray) and value.dtype.kind in "fiu"
    if kind is float:
        return isinstance(value, Real) and not np.isnan(float(value))
    if kind in (str, os.PathLike):
        return isinstance(value, kind) and "\0" not in os.fsdecode(value)
    if kind is bool:
        return isinstance(value, Integral | np.bool_) and value in (0, 1)
    return isinstance(value, Integral if kind is int else kind)


def _is_span(start: Any, end: Any) -> bool:
    return _fits(start, float) and _fits(end, float) and start <= end


def _in_words(hint: Any) -> str:
    kind, parts = _kind_of(hint), get_args(hint)
    if kind in (Union, UnionType):
        # Beside a path, text is only another way to write one.
        has_path = os.PathLike[str] in parts
        return ", or ".join(_in_words(part) for part in parts if not (has_path and part is str))
    if kind is Mapping:
        return f"a mapping from names to [{_in_words(parts[1])}]"
    if kind is Sequence:
        return f"a list of [{_in_words(parts[0])}]"
    if kind is Span or parts == (float, float):
        return "(start, end), in that order"
    if kind is tuple:
        return f"({', '.join(map(_in_words, parts))})"
    if kind is Turn:
        return "a Turn that has a label and a pysnid.Sound, and does not end before it starts"
    return _WORDS.get(kind) or f"an instance of {kind.__name__}"
