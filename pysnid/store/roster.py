"""The voiceprints by which a linked project finds its singers in new recordings.

roster/index.json lists each recording's voices. Their voiceprints, in that order, are the rows of
one NumPy file beside it, and the index says which embedder made each run of its columns.
"""

import hashlib
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.voice.voiceprint import FRAMES, Voiceprint

FORMAT_VERSION = 4
FOLDER = "roster"
INDEX = f"{FOLDER}/index.json"


class _Columns(NamedTuple):
    """One embedder's part of each row. A voice that it has not heard has zeros there."""

    embedder: str
    size: int


_SECONDS = _Columns("seconds", 1)
_EARLY_FRAMES = _Columns("timbre-frames-1", 435)
"""Formats 1 and 2 have no list of columns, and begin with these."""
_EARLY_NETWORK_SIZE, _EARLY_FRAME_SECONDS = 97, 0.02


class Voice(NamedTuple):
    """One singer in one recording."""

    singer: SingerId
    is_group: bool
    voiceprint: Voiceprint


Roster: TypeAlias = dict[RecordingId, list[Voice]]
"""In the order in which the recordings were linked."""


def read_roster(folder: Path) -> Roster:
    """Read a project's roster, which is empty at first."""
    if (index := read_index(folder)) is None:
        return {}
    with _refusing_damage(folder):
        # Mapped first, so that a false header cannot claim more memory than the file has bytes.
        array = np.load(folder / FOLDER / Path(index["voiceprints"]).name, mmap_mode="r")
        count = sum(map(len, index["recordings"].values()))
        voiceprints, roster = iter(_read_voiceprints(array, count, index)), {}
        groups = set(index.get("groups", ()))
        for recording, voices in index["recordings"].items():
            if index["format_version"] < 4:  # A singer's place was one less than their id is.
                voices = [(place + 1, place in groups) for _, _, place in voices]
            roster[recording] = [Voice(int(id_), bool(g), next(voiceprints)) for id_, g in voices]
    return roster


def read_index(folder: Path) -> dict[str, Any] | None:
    if not (folder / INDEX).exists():
        return None
    with _refusing_damage(folder):
        index = dict(json.loads(read_text(folder / INDEX)))
        if index["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise UserError("is from a later version of pysnid; upgrade pysnid", folder / INDEX)
    return index


def write_roster(roster: Roster, draft: Path) -> None:
    table, columns = _as_table([voice.voiceprint for voices in roster.values() for voice in voices])
    array = io.BytesIO()
    np.save(array, table)
    # Named by content and published before the index, so a killed run leaves a whole roster.
    name = f"array_{hashlib.sha256(array.getbuffer()).hexdigest()[:16]}.npy"
    recordings = {}
    for recording, voices in roster.items():
        recordings[recording] = [[voice.singer, voice.is_group] for voice in voices]
    index = {
        "format_version": FORMAT_VERSION,
        "voiceprints": name,
        "columns": [{"embedder": column.embedder, "size": column.size} for column in columns],
        "recordings": recordings,
    }
    write_text(draft / INDEX, json.dumps(index) + "\n")
    (draft / FOLDER / name).write_bytes(array.getbuffer())


@contextmanager
def _refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, OSError) as error:
        remedy = f"delete the folder {FOLDER}, and the next run makes it again"
        raise UserError(f"is damaged ({error!r:.80}); {remedy}", folder / INDEX) from None


def _as_table(voices: Sequence[Voiceprint]) -> tuple[Floats, list[_Columns]]:
    rows = []
    sizes: dict[str, int] = {}
    for voice in voices:
        row = {_SECONDS.embedder: np.array([voice.seconds]), **voice.statistics}
        if FRAMES in row:  # The matrix is symmetric, so half of it will do.
            row[FRAMES] = row[FRAMES][_upper_triangle(len(row[FRAMES]))]
        sizes |= {id_: len(values) for id_, values in row.items()}
        rows.append(row)
    columns = [_Columns(*each) for each in sorted(sizes.items())]
    table = np.zeros((len(rows), sum(sizes.values())), dtype=np.float32)
    for id_, place in _places(columns).items():
        for number, row in enumerate(rows):
            table[number, place] = row.get(id_, 0)
    return table, columns


def _read_voiceprints(array: Floats, count: int, index: Mapping[str, Any]) -> list[Voiceprint]:
    if index["format_version"] > 2:
        columns = [_Columns(str(each["embedder"]), int(each["size"])) for each in index["columns"]]
    elif "network" in index:
        columns = [_EARLY_FRAMES, _Columns(f"builtin-{index['network']}", _EARLY_NETWORK_SIZE)]
    else:
        columns = [_EARLY_FRAMES]
    table = np.array(array.reshape(count, sum(each.size for each in columns)), dtype=np.float32)
    if not np.isfinite(table).all():
        raise ValueError("a voiceprint is not a number")
    places, voices = _places(columns), []
    duration = places.pop(_SECONDS.embedder, None)
    for row in table:
        statistics = {id_: row[place] for id_, place in places.items() if row[place].any()}
        if FRAMES in statistics:
            statistics[FRAMES] = _symmetric(statistics[FRAMES])
        seconds = float(row[duration][0] if duration else row[0] * _EARLY_FRAME_SECONDS)
        voices.append(Voiceprint(round(seconds, 2), statistics))
    return voices


def _places(columns: Sequence[_Columns]) -> dict[str, slice]:
    places, start = {}, 0
    for embedder, size in columns:
        places[embedder] = slice(start, start + size)
        start += size
    return places


def _symmetric(upper: Floats) -> Floats:
    size = math.isqrt(2 * len(upper))
    matrix = np.empty((size, size), dtype=upper.dtype)
    rows, columns = _upper_triangle(size)
    matrix[rows, columns] = matrix[columns, rows] = upper
    return matrix


@cache
def _upper_triangle(size: int) -> tuple[Integers, Integers]:
    return np.triu_indices(size)
