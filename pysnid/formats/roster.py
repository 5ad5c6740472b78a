"""What linking remembers in an output folder, and singers.csv, in which people name the singers.

roster/index.json lists the singers and each recording's voices. Their voiceprints, in that order,
are the rows of one NumPy file beside it.
"""

import hashlib
import io
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.files import is_unedited, read_text, write_text, written_files
from pysnid.formats.ids import one_line
from pysnid.formats.spreadsheet import read_spreadsheet, write_spreadsheet

FORMAT_VERSION = 1
SINGERS = "singers.csv"
FOLDER = "roster"
INDEX = f"{FOLDER}/index.json"
AS_EDITED = f"{FOLDER}/singers.edited.csv"
"""A copy of singers.csv as the user left it, which lets `publishing` bring that up to date."""

COLUMNS = ("label", "name", "recordings", "time_sung", "longest_turn")
_START_AFRESH = f"move {FOLDER}/ and {SINGERS} away to link afresh"


@dataclass
class Singer:
    name: str = ""
    """As typed in singers.csv."""
    notes: dict[str, str] = field(default_factory=dict)
    """The cells of any columns that the user added there."""


@dataclass(frozen=True)
class Voice:
    """One singer in one recording."""

    local_label: str
    name: str
    """The name that the turns carried, from enrolment or corrections."""
    singer: int
    """A place in the roster's list of singers."""
    voiceprint: Floats


@dataclass
class Roster:
    singers: list[Singer] = field(default_factory=list)
    """Only ever added to, so that no label passes to another person."""
    recordings: dict[str, list[Voice]] = field(default_factory=dict)
    edited_sheet: bytes = b""

    def carried_names(self) -> dict[int, str]:
        """The names that singers have from their turns."""
        return {v.singer: v.name for voices in self.recordings.values() for v in voices if v.name}


@dataclass
class Tally:
    """What one singer sings in the recordings at hand."""

    recordings: int = 0
    seconds: float = 0.0
    longest: tuple[float, str, float] = (0.0, "", 0.0)
    """The duration, recording and start of the longest turn."""


def label_of(singer: int) -> str:
    return f"singer{singer + 1}"


def singer_of(label: str) -> int | None:
    """The place in a roster that a label stands for, or None if it is not an anonymous label."""
    number = re.fullmatch(r"singer ?([1-9][0-9]{0,8})", label, re.IGNORECASE)
    return int(number[1]) - 1 if number else None


def read_roster(folder: Path, voiceprint_size: int) -> Roster:
    """An output folder's roster, with the edits in its singers.csv. It is empty at first."""
    roster = _read_index(folder, voiceprint_size) if (folder / INDEX).exists() else Roster()
    if (folder / SINGERS).exists():
        sheet = (folder / SINGERS).read_bytes()
        _apply_edits(roster, folder / SINGERS)
        roster.edited_sheet = b"" if is_unedited(folder, SINGERS) else sheet
    return roster


def write_roster(roster: Roster, tallies: Mapping[int, Tally], draft: Path) -> None:
    voices = [voice for each in roster.recordings.values() for voice in each]
    array = io.BytesIO()
    np.save(array, np.array([voice.voiceprint for voice in voices], dtype=np.float32))
    # Named by content and published before the index, so a killed run leaves a whole roster.
    name = f"array_{hashlib.sha256(array.getbuffer()).hexdigest()[:16]}.npy"
    index = {
        "format_version": FORMAT_VERSION,
        "voiceprints": name,
        "singers": [vars(singer) for singer in roster.singers],
        "recordings": {
            id_: [[voice.local_label, voice.name, voice.singer] for voice in each]
            for id_, each in roster.recordings.items()
        },
    }
    write_text(draft / INDEX, json.dumps(index) + "\n")
    (draft / FOLDER / name).write_bytes(array.getbuffer())
    if roster.edited_sheet:
        (draft / AS_EDITED).write_bytes(roster.edited_sheet)
    added = list(dict.fromkeys(column for singer in roster.singers for column in singer.notes))
    write_spreadsheet(draft / SINGERS, [*COLUMNS, *added], _rows(roster, tallies, added))


def keep_roster(folder: Path, draft: Path) -> None:
    """Carry the roster and its names over a run that does not link, which would remove them."""
    for name in written_files(folder):
        if (name == SINGERS or Path(name).parent == Path(FOLDER)) and is_unedited(folder, name):
            (draft / FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(folder / name, draft / name)


def _read_index(folder: Path, voiceprint_size: int) -> Roster:
    path = folder / INDEX
    try:
        index = json.loads(read_text(path))
        if index["format_version"] != FORMAT_VERSION:
            raise UserError(f"is from another version of pysnid; {_START_AFRESH}", path)
        # Mapped first, so that a false header cannot claim more memory than the file has bytes.
        array = np.load(folder / FOLDER / Path(index["voiceprints"]).name, mmap_mode="r")
        count = sum(map(len, index["recordings"].values()))
        voiceprints = np.array(array, dtype=np.float32).reshape(count, voiceprint_size)
        if not np.isfinite(voiceprints).all():
            raise ValueError("a voiceprint is not a number")
        singers = [Singer(str(each["name"]), dict(each["notes"])) for each in index["singers"]]
        places, rows = range(len(singers)), iter(voiceprints)
        if any((singer_of(singer.name) or 0) not in places for singer in singers):
            raise ValueError("a singer is merged with one who is not there")
        recordings = {
            id_: [Voice(str(local), str(name), places[at], next(rows)) for local, name, at in each]
            for id_, each in index["recordings"].items()
        }
    except (LookupError, TypeError, ValueError, AttributeError, EOFError, OSError) as error:
        raise UserError(f"is damaged ({error!r:.80}); {_START_AFRESH}", path) from None
    return Roster(singers, recordings)


def _apply_edits(roster: Roster, path: Path) -> None:
    """A row that was deleted changes nothing."""
    carried, places = roster.carried_names(), range(len(roster.singers))
    seen: dict[int, tuple[str, int]] = {}
    for row in read_spreadsheet(path, ("label", "name")):
        place, name = singer_of(row["label"]), " ".join(one_line(row["name"]).split())
        if not name and row["label"].casefold() in ("", "total"):
            continue
        if place is None or place not in places:
            remedy = "type names in the name column only" if places else _START_AFRESH
            raise row.error(f"no singer here has the label {row['label'][:40]!r}; {remedy}")
        if seen.setdefault(place, (name, row.line))[0] != name:
            raise row.error(f"{label_of(place)} has another name on line {seen[place][1]}")
        singer = roster.singers[place]
        # A name that came from the turns was not typed, and goes when they lose it.
        if name != (singer.name or carried.get(place)):
            if (singer_of(name) or 0) not in places:
                raise row.error(f"there is no {name} to merge with; type a name or a listed label")
            singer.name = name
        singer.notes = {c: text for c, text in row.cells.items() if text and c not in COLUMNS}


def _rows(roster: Roster, tallies: Mapping[int, Tally], added: list[str]) -> Iterable[list[object]]:
    carried = roster.carried_names()
    for place, singer in enumerate(roster.singers):
        if place in tallies or singer.name or singer.notes:
            tally = tallies.get(place, Tally())
            _, recording, start = tally.longest
            yield [
                label_of(place),
                singer.name or carried.get(place, ""),
                tally.recordings,
                round(tally.seconds, 1),
                f"{recording} at {start:.0f} s" if recording else "",
                *(singer.notes.get(column, "") for column in added),
            ]
