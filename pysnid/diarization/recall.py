"""Remembers the parts of a diarization that a person's next correction will leave as they are.

A result is known by all that it depends on, so remembering never changes an answer.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")

MOST_RESULTS = 8192
"""An hour of tape takes up to a thousand, and 5 MB."""

_results: OrderedDict[bytes, Any] = OrderedDict()
_users: list[object] = []
_lock = threading.Lock()


@contextmanager
def remembering() -> Iterator[None]:
    """For all of the process's threads. Outside it, nothing is kept."""
    _users.append(user := object())
    try:
        yield
    finally:
        _users.remove(user)
        with _lock:
            if not _users:
                _results.clear()


def recalled(compute: Callable[[], Result], *inputs: object) -> Result:
    """Each input is an array, or a value whose repr says all. The result must not be changed."""
    if not _users:
        return compute()
    hashed = hashlib.sha256()
    for each in inputs:
        if isinstance(each, np.ndarray):
            hashed.update(ascii(each.shape).encode() + each.tobytes())
        else:
            hashed.update(ascii(each).encode())
    with _lock:
        result = _results.get(key := hashed.digest())
    if result is None:
        result = compute()
    with _lock:
        _results[key] = result
        _results.move_to_end(key)
        while len(_results) > MOST_RESULTS:
            _results.popitem(last=False)
    return result
