"""Remembers the parts of a diarization that a person's next correction will leave as they are.

A memory belongs to one recording's features. Within it a result is known by all else that it
depends on, so remembering never changes an answer.
"""

import hashlib
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pysnid.timeline import Span

Arrays: TypeAlias = Sequence[NDArray[Any]]
Memory: TypeAlias = MutableMapping[str, Arrays]

_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    """For this thread, which must work on one recording meanwhile. Outside it, nothing is kept."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def recalled(compute: Callable[[], Arrays], *inputs: object) -> Arrays:
    """Each input is an array, or a value whose repr says all. The result must not be changed."""
    if (memory := _memory.get()) is None:
        return compute()
    hashed = hashlib.sha256()
    for each in inputs:
        if isinstance(each, np.ndarray):
            hashed.update(ascii(each.shape).encode() + each.tobytes())
        else:
            hashed.update(ascii(each).encode())
    key = hashed.hexdigest()[:32]
    # Set even if it was there, which tells the memory that it is still wanted.
    memory[key] = result = memory[key] if key in memory else compute()
    return result


def recalled_spans(compute: Callable[[], Sequence[Span]], *inputs: object) -> list[Span]:
    (edges,) = recalled(lambda: [np.array(compute(), dtype=float)], *inputs)
    return [Span(*pair) for pair in edges.tolist()]
