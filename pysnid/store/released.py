"""Results that have no decisions.json: those of version 0.1, or a copy of some of their files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import own_id
from pysnid.formats.annotations.plain import latest_table
from pysnid.formats.annotations.reading import format_of, read_sheets
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.files import digest
from pysnid.formats.kaldi.datadir import is_data_dir, read_data_dir
from pysnid.formats.rttm import names_file
from pysnid.store.baselines import own_files
from pysnid.store.decisions import KnownRecording
from pysnid.store.edits import Intake
from pysnid.store.item_edits import take_tier
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.output import Output
from pysnid.store.recordings import describe, seconds_of

RECORDINGS = f"{BOOKKEEPING}/recordings"
"""Version 0.1's list of a folder's recordings, as a data directory."""


def adopt_results(output: Output, intake: Intake) -> None:
    """Gather a person's work from the files themselves, the latest round last."""
    folder, decisions = output.folder, output.decisions
    _list_recordings(output)
    rttms = (path for path in folder.glob("rttm*") if path.name.replace(".new", "") == "rttm")
    files: dict[Path, list[Sheet]] = {}
    for path in sorted({*own_files(folder, decisions), *rttms}):
        if format_of(path) == "rttm" and not output.is_edited(path.name):
            continue
        sheets = read_sheets(path)
        # An RTTM that no table vouches for is somebody's own, such as a reference.
        if format_of(path) != "rttm" or not sheets or any(sheet.record for sheet in sheets):
            files[path] = sheets
    superseded = {old for own in files.values() for sheet in own for old in sheet.lineage[:-1]}

    def lateness(path: Path) -> tuple[bool, int, int]:
        is_fresh = output.is_edited(path.name) and any(map(_has_new_turns, files[path]))
        rounds = max((len(sheet.lineage) for sheet in files[path]), default=0)
        return is_fresh, rounds, path.name.count(".new")

    for path in sorted(files, key=lateness):
        by_id = {own_id(sheet): sheet for sheet in files[path]}
        for id_, sheet in by_id.items():
            file = sheet.record.file_name if sheet.record else ""
            decisions.recordings.setdefault(id_, KnownRecording(file))
        is_edited, content = output.is_edited(path.name), digest(path)
        intake.adopt(path.name, by_id, is_superseded=content in superseded)
        for id_, sheet in by_id.items() if is_edited and content not in superseded else ():
            take_tier(intake, id_, sheet, path.name)
        output.note_taken(path.name, content)
        decisions.files.setdefault(path.name, [])
        if not is_edited:
            del decisions.taken[path.name]
        elif (names := names_file(path)).is_file():
            output.note_taken(names.name, digest(names))


def _list_recordings(output: Output) -> None:
    known, listed = output.decisions.recordings, output.folder / RECORDINGS
    if is_data_dir(listed):
        for id_, each in read_data_dir(listed, references=False).utterances.items():
            describe(
                known.setdefault(id_, KnownRecording()), each.name, each.audio, is_decided=False
            )
            with suppress(UserError):  # It may have been moved since.
                if known[id_].content:
                    known[id_].seconds = seconds_of(each.audio)
    table = latest_table(output.folder)
    for sheet in read_sheets(table) if table else ():
        own = known.setdefault(
            sheet.recording, KnownRecording(sheet.record.file_name if sheet.record else "")
        )
        own.shown = own.remember(replace(turn, checked=False) for turn in sheet.turns)


def _has_new_turns(sheet: Sheet) -> bool:
    """Version 0.1 gave checked turns and guesses one kind of checksum, so marks tell nothing."""
    written = {(turn.span, turn.label) for turn in sheet.record.turns} if sheet.record else set()
    is_changed = written != {(turn.span, turn.label) for turn in sheet.turns}
    return is_changed or bool(sheet.document.tiers)
