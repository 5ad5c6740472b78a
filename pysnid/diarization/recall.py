"""A cache for the parts of a diarization that a person's next correction will not change.

A cache belongs to one recording's features. The key of a result covers everything else that it
depends on, so caching never changes a result.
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
ResultCache: TypeAlias = MutableMapping[str, Arrays]

_cache: ContextVar[ResultCache | None] = ContextVar("cache", default=None)


@contextmanager
def using_cache(cache: ResultCache) -> Iterator[None]:
    """Use the cache in this thread, which must keep to one recording until the block ends."""
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


def cached_arrays(compute: Callable[[], Arrays], *inputs: object) -> Arrays:
    """Look a result up by its inputs, or compute it. Outside `using_cache`, nothing is kept.

    Each input is an array, or a value whose repr describes it fully. Do not modify the result.
    """
    if (cache := _cache.get()) is None:
        return compute()
    hashed = hashlib.sha256()
    for value in inputs:
        if isinstance(value, np.ndarray):
            hashed.update(ascii(value.shape).encode() + value.tobytes())
        else:
            hashed.update(ascii(value).encode())
    key = hashed.hexdigest()[:32]
    # Set even if it was there, which tells the cache that it is still wanted.
    cache[key] = result = cache[key] if key in cache else compute()
    return result


def cached_spans(compute: Callable[[], Sequence[Span]], *inputs: object) -> list[Span]:
    """Like `cached_arrays`, for a list of spans."""
    (edges,) = cached_arrays(lambda: [np.array(compute(), dtype=float)], *inputs)
    return [Span(*pair) for pair in edges.tolist()]


def cached_voiceprint(scorer: Scorer, features: Features, rows: Integers) -> Voiceprint | None:
    """Cache `Scorer.voiceprint`, which is slow with a speaker network."""

    def compute() -> Arrays:
        voice = scorer.voiceprint(features, rows)
        return pack_voiceprints([voice]) if voice else []

    arrays = cached_arrays(compute, "voiceprint", scorer, rows)
    return unpack_voiceprints(arrays)[0] if arrays else None


def pack_voiceprints(voices: Sequence[Voiceprint]) -> Arrays:
    """Turn voiceprints from the same embedders into arrays that a cache can hold."""
    ids = list(voices[0].statistics)
    arrays = [np.array(ids), np.array([voice.seconds for voice in voices])]
    for id_ in ids:
        arrays.append(np.array([voice.statistics[id_] for voice in voices]))
    return arrays


def unpack_voiceprints(arrays: Arrays) -> list[Voiceprint]:
    ids, durations, *statistics = arrays
    voices = []
    for seconds, *sums in zip(durations.tolist(), *statistics, strict=True):
        voices.append(Voiceprint(seconds, dict(zip(ids.tolist(), sums, strict=True))))
    return voices
