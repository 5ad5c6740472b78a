"""What linking remembers in an output folder.

roster/index.json lists each recording's voices. Their voiceprints, in that order, are the rows of
one NumPy file beside it, and the index says which embedder made each run of its columns.
"""

import hashlib
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.errors import UserError
from pysnid.formats.files import read_text, write_text
from pysnid.formats.ids import label_of
from pysnid.voice.voiceprint import FRAMES, Voiceprint

FORMAT_VERSION = 3
FOLDER = "roster"
INDEX = f"{FOLDER}/index.json"
START_AFRESH = f"move {FOLDER}/ and singers.csv away to link afresh"


class _Columns(NamedTuple):
    """One embedder's part of each row. A voice that it has not heard has zeros there."""

    embedder: str
    size: int


_SECONDS = _Columns("seconds", 1)
_EARLY_FRAMES = _Columns("timbre-frames-1", 435)
"""Formats 1 and 2 have no list of columns, and begin with these."""
_EARLY_NETWORK_SIZE, _EARLY_FRAME_SECONDS = 97, 0.02


@dataclass(frozen=True)
class Appearance:
    """One singer in one recording."""

    local_label: str
    name: str
    """The name that the turns carried, from enrolment or corrections."""
    singer: int
    """Which of the roster's singers, from 0."""
    voiceprint: Voiceprint


@dataclass
class Roster:
    num_singers: int = 0
    """It only ever grows, so that no label passes to another person."""
    recordings: dict[str, list[Appearance]] = field(default_factory=dict)
    contents: dict[str, str] = field(default_factory=dict)
    """A digest of each recording, by which it is known under another id."""
    typed: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    """Each singer's name and notes, which only format 1 keeps here."""
    groups: set[int] = field(default_factory=set)
    """Those of the singers that are groups. Format 1 did not tell."""

    def label(self, singer: int) -> str:
        return f"group{singer + 1}" if singer in self.groups else label_of(singer)

    def recognise(self, present: Mapping[str, str]) -> None:
        """Put the voices of each renamed recording under its new id, given today's `contents`."""
        left = {
            content: id_
            for id_, content in self.contents.items()
            if content and id_ in self.recordings and present.get(id_) != content
        }
        moved = {
            id_: left.pop(content)
            for id_, content in present.items()
            if content in left and self.contents.get(id_) != content
        }
        self.recordings |= {new: self.recordings.pop(old) for new, old in moved.items()}
        self.contents |= present

    def carried_names(self) -> dict[int, str]:
        """The names that singers have from their turns."""
        return {v.singer: v.name for voices in self.recordings.values() for v in voices if v.name}


def read_roster(folder: Path) -> Roster:
    """An output folder's roster, which is empty at first."""
    if not (path := folder / INDEX).exists():
        return Roster()
    try:
        index = json.loads(read_text(path))
        if index["format_version"] not in (1, 2, FORMAT_VERSION):
            raise UserError(f"is from a later version of pysnid; {START_AFRESH}", path)
        # Mapped first, so that a false header cannot claim more memory than the file has bytes.
        array = np.load(folder / FOLDER / Path(index["voiceprints"]).name, mmap_mode="r")
        count = sum(map(len, index["recordings"].values()))
        voiceprints = _read_voiceprints(array, count, index)
        is_first = index["format_version"] == 1
        typed = [(str(s["name"]), dict(s["notes"])) for s in index["singers"]] if is_first else []
        contents = {} if is_first else dict(index["contents"])
        groups = set(map(int, index.get("groups", ())))
        places, rows = range(len(typed) if is_first else index["singers"]), iter(voiceprints)
        recordings = {
            id_: [
                Appearance(str(local), str(name), places[at], next(rows))
                for local, name, at in each
            ]
            for id_, each in index["recordings"].items()
        }
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, OSError) as error:
        raise UserError(f"is damaged ({error!r:.80}); {START_AFRESH}", path) from None
    return Roster(len(places), recordings, contents, typed, groups)


def write_roster(roster: Roster, draft: Path) -> None:
    voices = [voice for each in roster.recordings.values() for voice in each]
    array = io.BytesIO()
    table, columns = _as_table([voice.voiceprint for voice in voices])
    np.save(array, table)
    # Named by content and published before the index, so a killed run leaves a whole roster.
    name = f"array_{hashlib.sha256(array.getbuffer()).hexdigest()[:16]}.npy"
    index = {
        "format_version": FORMAT_VERSION,
        "voiceprints": name,
        "columns": [column._asdict() for column in columns],
        "singers": roster.num_singers,
        "groups": sorted(roster.groups),
        "contents": {id_: roster.contents.get(id_, "") for id_ in roster.recordings},
        "recordings": {
            id_: [[voice.local_label, voice.name, voice.singer] for voice in each]
            for id_, each in roster.recordings.items()
        },
    }
    write_text(draft / INDEX, json.dumps(index) + "\n")
    (draft / FOLDER / name).write_bytes(array.getbuffer())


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
