"""turns.tsv: everything that is known about each turn. RTTM is an export of it.

A row's checksum stands for the turn as we wrote it, so the row shows by itself whether a person
has edited it, wherever the file goes.
"""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.formats.annotations.columns import Note, cells_for
from pysnid.formats.annotations.names import sound_of, tidy, turn_of
from pysnid.formats.files import write_text
from pysnid.formats.ids import is_anonymous, one_line, safe_id
from pysnid.formats.lost_letters import refuse_gaps
from pysnid.formats.spreadsheet import Row, is_resaved, protect, read_spreadsheet, restored
from pysnid.timeline import Sound, Timelines, Turn, Voices, voices_of_label

TURNS = "turns.tsv"
COLUMNS = (
    *("recording", "file", "start", "end", "label", "sound"),
    *("name", "confidence", "checked", "voices", "checksum"),
)
_REQUIRED = ("recording", "start", "end", "label")
_GUESS, _CHECKED = "c", "k"
"""A checksum starts with a letter, or a spreadsheet might take it for a number."""
_CHECKSUM = re.compile(rf"([{_GUESS}{_CHECKED}])([0-9a-f]{{8}})")
_MOST_ZEROS = 12


def is_turn_table(row: Row) -> bool:
    """Whether a row is from one of these, even if a person has removed some of its columns."""
    return "checksum" in row.cells or {*_REQUIRED, "checked"} <= row.cells.keys()


def read_turns(path: Path) -> Timelines:
    """A row that no longer fits its checksum was edited by a person, and so is checked."""
    rows = by_recording(read_spreadsheet(path, _REQUIRED))
    return {id_: [now for now, _ in compare_rows(own)] for id_, own in rows.items()}


def by_recording(rows: Sequence[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    marks = {row["voices"].lower() for row in rows} - {""}
    is_theirs = marks and marks.isdisjoint(Voices)  # Added to a table that had no such column.
    for row in map(_with_voices_as_notes, rows) if is_theirs else rows:
        if len(row["recording"].split()) != 1 or not row["label"]:
            raise row.error("needs a label, and a recording id without spaces")
        id_ = restored(row["recording"], [safe_id(PurePosixPath(row["file"]).stem)])
        grouped.setdefault(id_, []).append(row)
    return grouped


def compare_rows(
    rows: Sequence[Row], written: Iterable[Turn] = ()
) -> Iterator[tuple[Turn, Turn | None]]:
    """Each row's turn, and the turn that we wrote there if the row or `written` tells."""
    known = {content_sum(turn): turn for turn in written}
    has_sums = any(_CHECKSUM.fullmatch(row["checksum"].lower()) for row in rows)
    for row in rows:
        turn = _parse_turn(row)
        if stamp := _CHECKSUM.fullmatch(row["checksum"].lower()):
            fitting = (each for each in _earlier_forms(turn) if content_sum(each) == stamp[2])
            was = known.get(stamp[2]) or next(fitting, None)
            was = was and replace(was, checked=stamp[1] == _CHECKED)
            if not (was or known):
                refuse_gaps(row, ("label", "name"))
        else:
            was = next(filter(None, map(known.get, map(content_sum, _earlier_forms(turn)))), None)
            if not (was or has_sums or known):
                was = replace(turn, checked=False)  # Then only the `checked` column can tell.
        yield _as_marked(_as_meant(turn, was, row), turn, was), was


def write_turns(
    path: Path,
    timelines: Mapping[str, Sequence[Turn]],
    file_names: Mapping[str, str] = {},
    notes: Mapping[str, Sequence[Note]] = {},
    headings: Sequence[str] = (),
    checksums: bool = True,
) -> None:
    """Write to a draft, with each recording's file name and a person's columns, `headings`."""
    parts = [turn_header(headings, checksums)]
    for recording in sorted(timelines):
        file_name, own_notes = file_names.get(recording, ""), notes.get(recording, ())
        parts.append(
            turn_lines(recording, file_name, timelines[recording], own_notes, headings, checksums)
        )
    write_text(path, "".join(parts))


def turn_header(headings: Sequence[str], checksums: bool = True) -> str:
    return _as_text([[*(COLUMNS if checksums else COLUMNS[:-1]), *headings]])


def turn_lines(
    recording: str,
    file_name: str,
    turns: Iterable[Turn],
    notes: Sequence[Note],
    headings: Sequence[str],
    checksums: bool = True,
) -> str:
    """Make one recording's lines of the table."""
    turns = sorted(turns, key=lambda turn: (turn.span, turn.label))
    rows = []
    for turn, added in zip(turns, cells_for([turn.span for turn in turns], notes), strict=True):
        confidence = "" if turn.confidence is None else f"{turn.confidence:.3f}"
        cells = [recording, file_name, *_content(turn), confidence]
        cells += ["yes" if turn.checked else "no", turn.voices or ""]
        if checksums:
            cells.append((_CHECKED if turn.checked else _GUESS) + content_sum(turn))
        rows.append([*map(one_line, cells), *(added.get(heading, "") for heading in headings)])
    return _as_text(rows)


def _as_text(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(protect, row) for row in rows)
    return text.getvalue()


def content_sum(turn: Turn) -> str:
    """The checksum of a turn's row, without its letter."""
    mark = [Voices.GROUP] if turn.voices is Voices.GROUP else []  # Version 0.1 had no marks.
    content = "\t".join(map(one_line, (*_content(turn), *mark)))
    return f"{zlib.crc32(content.encode()):08x}"


def _content(turn: Turn) -> tuple[str, ...]:
    return f"{turn.start:.3f}", f"{turn.end:.3f}", turn.label, turn.sound, turn.name


def _parse_turn(row: Row) -> Turn:
    sound = row["sound"].lower() or sound_of(row["label"])
    if sound not in tuple(Sound):
        raise row.error(f"sound is {row['sound'][:40]!r}; expected one of {', '.join(Sound)}")
    try:
        confidence = float(row["confidence"].replace(",", ".")) if row["confidence"] else None
    except ValueError:
        confidence = -1.0
    if confidence is not None and not 0 <= confidence <= 1:
        raise row.error(f"confidence is {row['confidence'][:40]!r}; expected 0 to 1")
    if (mark := row["voices"].lower()) not in ("", *Voices):
        raise row.error(f"voices is {row['voices'][:40]!r}; expected solo or group")
    voices = Voices(mark) if mark and sound == Sound.SINGING else None
    checked = row.is_marked("checked")
    return Turn(*row.span(), row["label"], Sound(sound), row["name"], confidence, checked, voices)


def _with_voices_as_notes(row: Row) -> Row:
    cells, headings = dict(row.cells), dict(row.headings)
    cells["voices (note)"] = cells.pop("voices")
    headings["voices (note)"] = f"{headings.pop('voices')} (note)"
    return replace(row, cells=cells, headings=headings)


def _earlier_forms(turn: Turn) -> Iterator[Turn]:
    for voices in dict.fromkeys((turn.voices, *Voices)):
        yield from _with_zeros(replace(turn, voices=voices))


def _with_zeros(turn: Turn) -> Iterator[Turn]:
    """The turn, and what it may have been before a spreadsheet stripped zeros or added capitals."""
    yield turn
    yield replace(turn, label=_as_ours(turn.label))
    if turn.label.isdigit() or turn.name.isdigit():
        for zeros in ("0" * count for count in range(1, _MOST_ZEROS)):
            label, name = (zeros * text.isdigit() + text for text in (turn.label, turn.name))
            yield replace(turn, label=label, name=name)


def _as_ours(label: str) -> str:
    """Capitals or a full stop make no other sound of `instrument`, and no name of `singer1`."""
    if (sound := sound_of(label)) is not Sound.SINGING:
        return sound.value
    return label.lower() if is_anonymous(label.lower()) else label


def _as_meant(turn: Turn, was: Turn | None, row: Row) -> Turn:
    """Label, sound and name all say who it is, so the one that the person changed counts."""
    if was is None:
        text = turn.display_name if turn.sound is Sound.SINGING else turn.sound.value
    else:
        changed = [
            now
            for column, now, then in (
                ("sound", turn.sound.value, was.sound.value),
                ("name", turn.name, was.name),
                ("label", _as_ours(turn.label), _as_ours(was.label)),
            )
            if column in row.cells and not is_resaved(now, one_line(then))
        ]
        if not changed and turn.span == (round(was.start, 3), round(was.end, 3)):
            checked = turn.checked if "checked" in row.cells else was.checked
            return replace(was, confidence=turn.confidence, checked=checked)
        if not changed:
            return replace(was, start=turn.start, end=turn.end, confidence=None, checked=True)
        text = next((now for now in changed if now and now != Sound.SINGING), turn.label)
        if changed == [Sound.SINGING]:
            raise row.error("is singing now, so needs its singer under label or name")
    return replace(turn_of(turn.span, tidy(text)), checked=True)


def _as_marked(meant: Turn, row: Turn, was: Turn | None) -> Turn:
    """A changed mark is about a name that the person gave or checked, and else about the row."""
    if not row.voices or meant.sound is not Sound.SINGING:
        return meant
    if was and row.voices is was.voices:
        return meant
    is_guess = was and not row.checked and meant.display_name == was.display_name
    if is_guess or voices_of_label(meant.label) not in (None, row.voices):
        meant = Turn(*meant.span, row.voices.value)
    return replace(meant, voices=row.voices, confidence=None, checked=True)
