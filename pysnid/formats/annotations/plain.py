"""Sheets from RTTM and turns.tsv, which have a line for each turn and no room for a record."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.formats.annotations.columns import notes_in
from pysnid.formats.annotations.names import text_of, turn_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.table import has_times, read_rows
from pysnid.formats.annotations.tiers import Document
from pysnid.formats.annotations.turns import (
    COLUMNS,
    TURNS,
    by_recording,
    compare_rows,
    content_sum,
    is_turn_table,
)
from pysnid.formats.files import digest_of, read_text
from pysnid.formats.ids import is_anonymous
from pysnid.formats.lost_letters import NO_ORIGINALS, Originals
from pysnid.formats.rttm import read_numbered_rttm
from pysnid.formats.spreadsheet import Row, restored
from pysnid.timeline import Turn, Voices, sung

logger = logging.getLogger(__name__)


def turn_table_sheets(
    rows: Sequence[Row], written: Mapping[str, Sequence[Turn]] = {}
) -> list[Sheet]:
    sheets = []
    for saved_id, own in by_recording(rows).items():
        id_ = saved_id if saved_id in written else restored(saved_id, written)
        pairs = list(compare_rows(own, written.get(id_, ())))
        turns = [turn for turn, _ in pairs if turn.duration > 0]
        ours = tuple(dict.fromkeys(was for _, was in pairs if was))
        sums = sorted({row["checksum"] for row in own} - {""})
        record = Record(id_, own[0]["file"], ours, version=digest_of(sums) if sums else "")
        is_whole = all(turn.checked for turn in turns) and not written
        lines = {row.span(): row.line for row in own}
        document = Document((), id_, lines=lines, notes=notes_in(own, COLUMNS))
        sheets.append(
            Sheet(own[0].path, id_, turns, None if is_whole else record, document=document)
        )
    return sheets


def rttm_sheets(path: Path, originals: Originals = NO_ORIGINALS) -> list[Sheet]:
    """Where we wrote the file, the checksums in the turns.tsv beside it stand in for a record."""
    sheets = bare_rttm_sheets(path)
    table = _table_beside(path, originals) if path.name.replace(".new", "") == "rttm" else []
    rows = by_recording(table) if any(row["checksum"] for row in table) else {}
    found = [_by_table(sheet, rows[sheet.recording]) for sheet in sheets if sheet.recording in rows]
    if path.with_name(f"{path.name}.new").exists():
        # Then the table is of a later run, and this may never have been ours at all.
        spans = {row.span() for own in rows.values() for row in own}
        shared = [turn.span in spans for sheet in sheets for turn in sheet.turns]
        found = [_names_alone(sheet) for sheet in found] if 2 * sum(shared) >= len(shared) else []
    ours = {sheet.recording: sheet for sheet in found}
    return [ours.get(sheet.recording, sheet) for sheet in sheets]


def bare_rttm_sheets(path: Path) -> list[Sheet]:
    """All of it as a person's work."""
    sheets = []
    for id_, numbered in read_numbered_rttm(path).items():
        turns = [replace(turn, checked=True) for turn, _ in numbered]
        document = Document((), lines={to_milliseconds(turn.span): n for turn, n in numbered})
        sheets.append(Sheet(path, id_, turns, document=document))
    return sheets


def against(sheet: Sheet, record: Record) -> Sheet:
    """A sheet of RTTM, given what we wrote. Labels are compared, as names lie in another file."""
    guesses = {(to_milliseconds(turn.span), turn.label): turn for turn in record.turns}
    names = {turn.label: turn.name for turn in record.turns}
    turns = []
    for turn in sheet.turns:
        span = to_milliseconds(turn.span)
        typed = turn_of(span, turn.label)
        typed = replace(typed, name=names.get(turn.label, turn.name), checked=True)
        turns.append(guesses.get((span, turn.label), typed))
    return replace(sheet, turns=turns, record=record)


def latest_table(folder: Path) -> Path | None:
    """turns.tsv or, where that was edited and kept, the last of those written beside it."""
    tables = (path for path in folder.glob("turns*.tsv") if path.name.replace(".new", "") == TURNS)
    return max(tables, key=lambda path: len(path.name), default=None)


def as_exported(sheets: Sequence[Sheet], path: Path, originals: Originals) -> list[Sheet]:
    """An export holds no record, so only its turns.tsv tells what is checked in the other files."""
    is_bare = not any(sheet.record for sheet in sheets) and path.name != TURNS
    has_table = is_bare and path.with_name(TURNS).is_file()
    rows = _table_beside(path, originals) if has_table else []
    if not rows or any(row["checksum"] for row in rows):
        return [*sheets]
    listed = {(turn.span, text_of(turn)): turn.checked for turn, _ in compare_rows(rows)}
    lines = [(to_milliseconds(t.span), text_of(t)) for sheet in sheets for t in sheet.turns]
    spans = {span for span, _ in listed}
    if 2 * sum(span in spans for span, _ in lines) < len(lines):
        return [*sheets]
    if not listed.keys() >= set(lines):
        logger.warning(
            "%s: differs from the %s beside it, but only what is checked counts here; "
            "give it as --corrections to the folder that it was exported from", path, TURNS,
        )  # fmt: skip
    told = []
    for sheet in sheets:
        marks = (listed.get((to_milliseconds(t.span), text_of(t)), False) for t in sheet.turns)
        turns = tuple(replace(t, checked=mark) for t, mark in zip(sheet.turns, marks, strict=True))
        told.append(replace(sheet, turns=turns, record=Record(sheet.recording, "", turns)))
    return told


def _table_beside(path: Path, originals: Originals) -> list[Row]:
    if not (table := latest_table(path.parent)):
        return []
    rows = read_rows(table, originals) if has_times(read_text(table)[:4096]) else []
    return rows if rows and is_turn_table(rows[0]) else []


def _by_table(sheet: Sheet, rows: Sequence[Row]) -> Sheet:
    """A row that was edited in the table still vouches, by its checksum, for the line here."""
    forms = [*sheet.turns, *(replace(turn, name=turn.label) for turn in sheet.turns)]
    lines = {content_sum(turn): turn for turn in forms}
    lines |= {content_sum(t := replace(turn, voices=Voices.GROUP)): t for turn in forms}
    written = sung(was for _, was in compare_rows(rows, lines.values()) if was)
    return against(sheet, Record(sheet.recording, rows[0]["file"], tuple(written)))


def _names_alone(sheet: Sheet) -> Sheet:
    """Against a later run's table any label may differ, so only a real name shows a person."""
    turns = [replace(t, checked=t.checked and not is_anonymous(t.label)) for t in sheet.turns]
    guesses = tuple(turn for turn in turns if not turn.checked)
    return replace(sheet, turns=turns, record=Record(sheet.recording, "", guesses))
