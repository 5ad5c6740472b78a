"""Read and write turns.tsv, which holds everything that is known about each turn.

Each row has a checksum of the turn as pysnid wrote it. The row therefore shows by itself whether a
person has edited it, wherever the file goes. RTTM is an export of this table.
"""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pysnid.formats.annotations.columns import Note, cells_for
from pysnid.formats.annotations.names import sound_of, turn_of
from pysnid.formats.files import write_text
from pysnid.formats.ids import is_anonymous, one_line, safe_id, tidy
from pysnid.formats.lost_letters import refuse_gaps
from pysnid.formats.spreadsheet import Row, is_resaved, protect, restored
from pysnid.timeline import Sound, Turn, Voices, voices_of_label

TURNS = "turns.tsv"
COLUMNS = (
    *("recording", "file", "start", "end", "label", "sound"),
    *("name", "confidence", "checked", "voices", "checksum"),
)
_REQUIRED = ("recording", "start", "end", "label")
_GUESS, _CHECKED = "c", "k"
"""The first letter of the checksum of a hypothesis, and of a checked turn.

Without a letter, a spreadsheet might take a checksum for a number.
"""
_CHECKSUM = re.compile(rf"([{_GUESS}{_CHECKED}])([0-9a-f]{{8}})")
_MOST_ZEROS = 12


def is_turn_table(row: Row) -> bool:
    """Whether a row is from a turns.tsv, even if a person has removed some of its columns."""
    return "checksum" in row.cells or {*_REQUIRED, "checked"} <= row.cells.keys()


def by_recording(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Group the rows by recording id, restoring any id that a spreadsheet reformatted."""
    grouped: dict[str, list[Row]] = {}
    marks = {row["voices"].lower() for row in rows} - {""}
    if marks and marks.isdisjoint(Voices):
        # A person added a column called `voices` to a table that had no such column.
        rows = [_with_voices_as_notes(row) for row in rows]
    for row in rows:
        if len(row["recording"].split()) != 1 or not row["label"]:
            raise row.error("this row needs a label, and a recording id without spaces")
        id_ = restored(row["recording"], [safe_id(PurePosixPath(row["file"]).stem)])
        grouped.setdefault(id_, []).append(row)
    return grouped


def compare_rows(
    rows: Sequence[Row], written: Iterable[Turn] = ()
) -> Iterator[tuple[Turn, Turn | None]]:
    """Pair the turn that each row now stands for with the turn that pysnid wrote there.

    Parameters
    ----------
    rows
        The rows of one recording.
    written
        The turns that pysnid wrote, if they are known.

    Yields
    ------
    turn : Turn
        What the row means now. It is checked if a person edited the row.
    original : Turn or None
        What pysnid wrote, or None if neither the row's checksum nor `written` tells.
    """
    written_by_sum = {content_sum(turn): turn for turn in written}
    has_sums = any(_CHECKSUM.fullmatch(row["checksum"].lower()) for row in rows)
    for row in rows:
        turn = _parse_turn(row)
        if stamp := _CHECKSUM.fullmatch(row["checksum"].lower()):
            letter, checksum = stamp.groups()
            fitting = (form for form in _earlier_forms(turn) if content_sum(form) == checksum)
            original = written_by_sum.get(checksum) or next(fitting, None)
            if original:
                original = replace(original, checked=letter == _CHECKED)
            elif not written_by_sum:
                refuse_gaps(row, ("label", "name"))
        else:
            original = _find_original(turn, written_by_sum)
            if not (original or has_sums or written_by_sum):
                original = replace(turn, checked=False)  # Then only the `checked` column can tell.
        yield _as_marked(_as_meant(turn, original, row), turn, original), original


def _find_original(turn: Turn, written_by_sum: Mapping[str, Turn]) -> Turn | None:
    for form in _earlier_forms(turn):
        if original := written_by_sum.get(content_sum(form)):
            return original
    return None


def write_turns(
    path: Path,
    timelines: Mapping[str, Sequence[Turn]],
    file_names: Mapping[str, str] = {},
    notes: Mapping[str, Sequence[Note]] = {},
    headings: Sequence[str] = (),
    checksums: bool = True,
) -> None:
    """Write a turns.tsv.

    Parameters
    ----------
    path
        The file to write, in a draft folder.
    timelines, file_names, notes
        By recording id: the turns, the audio's file name, and the cells that a person added.
    headings
        The headings of the columns that a person added.
    checksums
        Whether to write the column of checksums. An export has none.
    """
    parts = [turn_header(headings, checksums)]
    for recording in sorted(timelines):
        file_name, cells = file_names.get(recording, ""), notes.get(recording, ())
        parts.append(
            turn_lines(recording, file_name, timelines[recording], cells, headings, checksums)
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
    """Compute the checksum of a turn's row, without its first letter."""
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
    """Yield what a turn may have been before a spreadsheet or a change of `voices` altered it."""
    for voices in dict.fromkeys((turn.voices, *Voices)):
        yield from _with_zeros(replace(turn, voices=voices))


def _with_zeros(turn: Turn) -> Iterator[Turn]:
    """Yield the turn, and what it was if a spreadsheet stripped zeros or added capitals."""
    yield turn
    yield replace(turn, label=_as_ours(turn.label))
    if turn.label.isdigit() or turn.name.isdigit():
        for zeros in ("0" * count for count in range(1, _MOST_ZEROS)):
            label = zeros + turn.label if turn.label.isdigit() else turn.label
            name = zeros + turn.name if turn.name.isdigit() else turn.name
            yield replace(turn, label=label, name=name)


def _as_ours(label: str) -> str:
    """Restore pysnid's spelling of a label such as `Instrument.` or `Singer1`."""
    if (sound := sound_of(label)) is not Sound.SINGING:
        return sound.value
    return label.lower() if is_anonymous(label.lower()) else label


def _as_meant(turn: Turn, original: Turn | None, row: Row) -> Turn:
    """Work out what a row means, given what pysnid wrote in it.

    The label, the sound and the name all say who it is, so the one that a person changed counts.
    """
    if original is None:
        text = turn.display_name if turn.sound is Sound.SINGING else turn.sound.value
        return replace(turn_of(turn.span, tidy(text)), checked=True)

    changed = []
    for column, present, written in (
        ("sound", turn.sound.value, original.sound.value),
        ("name", turn.name, original.name),
        ("label", _as_ours(turn.label), _as_ours(original.label)),
    ):
        if column in row.cells and not is_resaved(present, one_line(written)):
            changed.append(present)
    if not changed and turn.span == (round(original.start, 3), round(original.end, 3)):
        checked = turn.checked if "checked" in row.cells else original.checked
        return replace(original, confidence=turn.confidence, checked=checked)
    if not changed:
        return replace(original, start=turn.start, end=turn.end, confidence=None, checked=True)
    if changed == [Sound.SINGING]:
        raise row.error(
            "this turn is singing now, so it needs its singer; type one under label or name"
        )
    text = next((cell for cell in changed if cell and cell != Sound.SINGING), turn.label)
    return replace(turn_of(turn.span, tidy(text)), checked=True)


def _as_marked(meant: Turn, parsed: Turn, original: Turn | None) -> Turn:
    """Apply a change in the `voices` column.

    If the person gave or checked the name, the mark describes that singer. Otherwise it describes
    only this row, whose label becomes `solo` or `group`.
    """
    if not parsed.voices or meant.sound is not Sound.SINGING:
        return meant
    if original and parsed.voices is original.voices:
        return meant
    is_hypothesis = original and not parsed.checked and meant.display_name == original.display_name
    if is_hypothesis or voices_of_label(meant.label) not in (None, parsed.voices):
        meant = Turn(*meant.span, parsed.voices.value)
    return replace(meant, voices=parsed.voices, confidence=None, checked=True)
