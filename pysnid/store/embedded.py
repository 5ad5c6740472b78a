"""Hands what a diarization has embedded to the index, which then need not embed it again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from pysnid.formats.files import replacing
from pysnid.store.analysis import Analysis
from pysnid.store.cache import Entry
from pysnid.voice.speaker_network import Embedded, noting_embedded


@contextmanager
def keeping_embedded(analysis: Analysis, earlier: Sequence[Embedded] = ()) -> Iterator[None]:
    """Keep in the cache whatever this thread embeds of a recording, after `earlier` segments."""
    with noting_embedded() as noted:
        yield
    segments = [*earlier, *noted]
    if not segments:
        return
    with suppress(OSError):  # It only saves time.
        with replacing(_path(analysis)) as draft:
            np.savez(
                draft,
                networks=[segment.network for segment in segments],
                ends=np.cumsum([len(segment.rows) for segment in segments]),
                rows=np.concatenate([segment.rows for segment in segments], dtype=np.int32),
                sizes=np.cumsum([len(segment.statistics) for segment in segments]),
                statistics=np.concatenate([segment.statistics for segment in segments]),
            )
        _entry(analysis).drop_older()


def take_embedded(analysis: Analysis) -> list[Embedded]:
    """Read those segments, and delete them, since they are needed only once."""
    path = _path(analysis)
    try:
        with path.open("rb") as file, np.load(file) as stored:
            networks = stored["networks"].tolist()
            rows = np.split(stored["rows"], stored["ends"][:-1])
            statistics = np.split(stored["statistics"], stored["sizes"][:-1])
        path.unlink()
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return []
    return list(map(Embedded, networks, rows, statistics))


def _entry(analysis: Analysis) -> Entry:
    return analysis.entry("embedded segments", "diarization")


def _path(analysis: Analysis) -> Path:
    return _entry(analysis).path.with_suffix(".npz")
