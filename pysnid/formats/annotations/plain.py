"""Read sheets from RTTM and turns.tsv.

These formats have a line for each turn and no place for a `Record` of what pysnid wrote. The
checksums in turns.tsv are used instead to tell a person's corrections from the hypothesis.
"""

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
from pysnid.timeline import Span, Turn, Voices, sung

logger = logging.getLogger(__name__)


def turn_table_sheets(
    rows: Sequence[Row], written: Mapping[str, Sequence[Turn]] = {}
) -> list[Sheet]:
    """Make a sheet for each recording in a turns.tsv.

    Parameters
    ----------
    rows
        The rows of the table.
    written
        The turns that pysnid wrote in the table, by recording id, if they are known.
    """
    sheets = []
    for saved_id, recording_rows in by_recording(rows).items():
        id_ = saved_id if saved_id in written else restored(saved_id, written)
        first_row = recording_rows[0]
        pairs = list(compare_rows(recording_rows, written.get(id_, ())))
        turns = [turn for turn, _ in pairs if turn.duration > 0]
        originals = tuple(dict.fromkeys(original for _, original in pairs if original))
        checksums = sorted({row["checksum"] for row in recording_rows} - {""})
        version = digest_of(checksums) if checksums else ""
        is_fully_checked = all(turn.checked for turn in turns) and not written
        record = None
        if not is_fully_checked:
            record = Record(id_, first_row["file"], originals, version=version)
        lines = {row.span(): row.line for row in recording_rows}
        document = Document((), id_, lines=lines, notes=notes_in(recording_rows, COLUMNS))
        sheets.append(Sheet(first_row.path, id_, turns, record, document=document))
    return sheets


def rttm_sheets(path: Path, originals: Originals = NO_ORIGINALS) -> list[Sheet]:
    """Read an RTTM file. If pysnid wrote it, make its record from the turns.tsv beside it."""
    sheets = bare_rttm_sheets(path)
    table = _table_beside(path, originals) if path.name.replace(".new", "") == "rttm" else []
    rows = by_recording(table) if any(row["checksum"] for row in table) else {}
    with_records = {}
    for sheet in sheets:
        if sheet.recording in rows:
            with_records[sheet.recording] = _with_record_from_table(sheet, rows[sheet.recording])
    if path.with_name(f"{path.name}.new").exists():
        # The table then comes from a later run, and pysnid may not have written this file at all.
        table_spans: set[Span] = set()
        for recording_rows in rows.values():
            table_spans.update(row.span() for row in recording_rows)
        if not _is_mostly_at(sheets, table_spans):
            return sheets
        with_records = {id_: _with_only_names_checked(sheet) for id_, sheet in with_records.items()}
    return [with_records.get(sheet.recording, sheet) for sheet in sheets]


def _is_mostly_at(sheets: Sequence[Sheet], spans: set[Span]) -> bool:
    """Whether at least half of the turns of the sheets have one of these spans."""
    is_shared = [turn.span in spans for sheet in sheets for turn in sheet.turns]
    return 2 * sum(is_shared) >= len(is_shared)


def bare_rttm_sheets(path: Path) -> list[Sheet]:
    """Read an RTTM file, and count every turn in it as checked by a person."""
    sheets = []
    for id_, numbered in read_numbered_rttm(path).items():
        turns = [replace(turn, checked=True) for turn, _ in numbered]
        document = Document((), lines={to_milliseconds(turn.span): line for turn, line in numbered})
        sheets.append(Sheet(path, id_, turns, document=document))
    return sheets


def against(sheet: Sheet, record: Record) -> Sheet:
    """Compare a sheet of RTTM with the record of what pysnid wrote, and check what differs.

    Turns are compared by label, because RTTM has no names.
    """
    hypothesis = {(to_milliseconds(turn.span), turn.label): turn for turn in record.turns}
    names = {turn.label: turn.name for turn in record.turns}
    turns = []
    for turn in sheet.turns:
        span = to_milliseconds(turn.span)
        typed = turn_of(span, turn.label)
        typed = replace(typed, name=names.get(turn.label, turn.name), checked=True)
        turns.append(hypothesis.get((span, turn.label), typed))
    return replace(sheet, turns=turns, record=record)


def latest_table(folder: Path) -> Path | None:
    """Find the newest table of turns in a folder.

    That is turns.tsv, unless it was edited and kept, so that later runs wrote theirs beside it.
    """
    tables = (path for path in folder.glob("turns*.tsv") if path.name.replace(".new", "") == TURNS)
    return max(tables, key=lambda path: len(path.name), default=None)


def as_exported(sheets: Sequence[Sheet], path: Path, originals: Originals) -> list[Sheet]:
    """Mark the checked turns of an exported file, according to the turns.tsv beside it.

    An export holds no record, so only its turns.tsv tells what is checked. Sheets that are not
    part of an export are returned unchanged.
    """
    is_bare = not any(sheet.record for sheet in sheets) and path.name != TURNS
    has_table = is_bare and path.with_name(TURNS).is_file()
    rows = _table_beside(path, originals) if has_table else []
    if not rows or any(row["checksum"] for row in rows):
        return list(sheets)
    is_checked = {(turn.span, text_of(turn)): turn.checked for turn, _ in compare_rows(rows)}
    annotations = [_annotation_of(turn) for sheet in sheets for turn in sheet.turns]
    table_spans = {span for span, _ in is_checked}
    num_shared = sum(span in table_spans for span, _ in annotations)
    if 2 * num_shared < len(annotations):
        return list(sheets)
    if any(annotation not in is_checked for annotation in annotations):
        logger.warning(
            "%s: differs from the %s beside it, but only the turns that are checked there count. "
            "To use your changes, give this file as --corrections to the folder that it was "
            "exported from", path, TURNS,
        )  # fmt: skip
    marked_sheets = []
    for sheet in sheets:
        turns = tuple(
            replace(turn, checked=is_checked.get(_annotation_of(turn), False))
            for turn in sheet.turns
        )
        marked_sheets.append(replace(sheet, turns=turns, record=Record(sheet.recording, "", turns)))
    return marked_sheets


def _annotation_of(turn: Turn) -> tuple[Span, str]:
    return to_milliseconds(turn.span), text_of(turn)


def _table_beside(path: Path, originals: Originals) -> list[Row]:
    if not (table := latest_table(path.parent)):
        return []
    rows = read_rows(table, originals) if has_times(read_text(table)[:4096]) else []
    return rows if rows and is_turn_table(rows[0]) else []


def _with_record_from_table(sheet: Sheet, rows: Sequence[Row]) -> Sheet:
    """Find the lines of an RTTM sheet that pysnid wrote, by the checksums in the table.

    A row keeps its checksum when it is edited, so it still identifies its line of the RTTM.
    """
    # RTTM has no names or group marks, so try each form that a turn may have had in the table.
    forms = [*sheet.turns, *(replace(turn, name=turn.label) for turn in sheet.turns)]
    forms += [replace(turn, voices=Voices.GROUP) for turn in forms]
    by_checksum = {content_sum(turn): turn for turn in forms}
    pairs = compare_rows(rows, by_checksum.values())
    written = sung(original for _, original in pairs if original)
    return against(sheet, Record(sheet.recording, rows[0]["file"], tuple(written)))


def _with_only_names_checked(sheet: Sheet) -> Sheet:
    """Uncheck the anonymous turns of a sheet that was compared with a later run's table.

    Any label may differ between runs, so only a real name shows that a person made a correction.
    """
    turns = [
        replace(turn, checked=turn.checked and not is_anonymous(turn.label)) for turn in sheet.turns
    ]
    hypothesis = tuple(turn for turn in turns if not turn.checked)
    return replace(sheet, turns=turns, record=Record(sheet.recording, "", hypothesis))
