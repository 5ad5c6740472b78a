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

from pysnid.arrays import Integers
from pysnid.frontend.base import Features
from pysnid.timeline import Span
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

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


def recalled_voiceprint(scorer: Scorer, features: Features, rows: Integers) -> Voiceprint | None:
    """`Scorer.voiceprint`, which takes a speaker network a while."""

    def compute() -> Arrays:
        voice = scorer.voiceprint(features, rows)
        return packed([voice]) if voice else []

    arrays = recalled(compute, "voiceprint", scorer, rows)
    return unpacked(arrays)[0] if arrays else None


def packed(voices: Sequence[Voiceprint]) -> Arrays:
    """Voiceprints from the same embedders, as arrays that a memory can hold."""
    ids = list(voices[0].statistics)
    arrays = [np.array(ids), np.array([voice.seconds for voice in voices])]
    for id_ in ids:
        arrays.append(np.array([voice.statistics[id_] for voice in voices]))
    return arrays


def unpacked(arrays: Arrays) -> list[Voiceprint]:
    ids, durations, *statistics = arrays
    voices = []
    for seconds, *sums in zip(durations.tolist(), *statistics, strict=True):
        voices.append(Voiceprint(seconds, dict(zip(ids.tolist(), sums, strict=True))))
    return voices
