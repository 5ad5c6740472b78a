"""What a recording's diarization remembers, kept beside its analysis for the next run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from pysnid.diarization.recall import Arrays, using_cache
from pysnid.formats.files import digest_of, replacing
from pysnid.store.analysis import Analysis
from pysnid.store.code import code_digest

LIFETIME = 8
"""A result is forgotten once so many runs have added others without asking for it."""


class _Memory(dict[str, Arrays]):
    def __init__(self) -> None:
        super().__init__()
        self.ages: dict[str, int] = {}

    def __setitem__(self, key: str, result: Arrays) -> None:
        super().__setitem__(key, result)
        self.ages[key] = 0


@contextmanager
def remembered(analysis: Analysis, features: object) -> Iterator[None]:
    """`features` is a value whose repr changes when the frames in use do."""
    place = analysis.place_for("memory", digest_of(features, code_digest())).with_suffix(".npz")
    memory = _read(place)
    known = len(memory)
    with using_cache(memory):
        yield
    if len(memory) > known:
        with suppress(OSError):  # It only saves time.
            _write(place, memory)
            analysis.drop_older(place)


def _read(place: Path) -> _Memory:
    memory = _Memory()
    try:
        with np.load(place) as stored:
            index, content, start = json.loads(stored["index"].item()), stored["content"], 0
        for key, (age, layouts) in index.items():
            arrays = []
            for kind, shape in layouts:
                arrays.append(np.ndarray(shape, kind, content, start).copy())
                start += arrays[-1].nbytes
            memory[key], memory.ages[key] = arrays, age + 1
    except (OSError, ValueError, EOFError, BadZipFile, KeyError, RuntimeError):
        return _Memory()
    return memory


def _write(place: Path, memory: _Memory) -> None:
    """As two arrays, since thousands of small ones take longer to open than to compute."""
    kept = {key: arrays for key, arrays in memory.items() if memory.ages[key] < LIFETIME}
    index = {
        key: (memory.ages[key], [(each.dtype.str, each.shape) for each in arrays])
        for key, arrays in kept.items()
    }
    content = b"".join(each.tobytes() for arrays in kept.values() for each in arrays)
    with replacing(place) as draft:
        np.savez(draft, index=json.dumps(index).encode(), content=np.frombuffer(content, np.uint8))
