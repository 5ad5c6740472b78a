"""Read a file against what we once wrote, so that only its differences count as a person's."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import Catalogue
from pysnid.formats.annotations.names import text_of, tidy
from pysnid.formats.annotations.plain import against, bare_rttm_sheets, turn_table_sheets
from pysnid.formats.annotations.reading import (
    as_sheets,
    format_named,
    format_of,
    is_annotation,
    is_item_list,
    parse_file,
    turn_table_rows,
)
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.roles import Roles
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.tiers import RECORD, Document, check_size
from pysnid.formats.annotations.writing import as_result, lay_out, version_of
from pysnid.formats.files import digest
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.formats.rttm import names_file, read_names
from pysnid.formats.spreadsheet import Row, restored
from pysnid.store.decisions import Decisions, KnownRecording
from pysnid.store.originals import turn_originals
from pysnid.store.output import ITEMS, SINGERS, TRACK_LIST
from pysnid.timeline import Span, Turn, sung

Line = tuple[Span, str]
_ITEM_LIST = re.compile(r"items(\.new)*\.csv")

logger = logging.getLogger(__name__)


def own_files(folder: Path, decisions: Decisions) -> Iterator[Path]:
    """The annotation files in an output folder that we wrote, or that were saved from those."""
    for path in sorted(folder.iterdir()):
        if path.name in (SINGERS, TRACK_LIST) or not (format_named(path) and path.is_file()):
            continue
        if path.name in decisions.files or is_annotation(path):
            is_listed = path.name in decisions.files and not _ITEM_LIST.fullmatch(path.name)
            if is_listed or _bears_our_mark(path):
                yield path


def own_item_lists(folder: Path, decisions: Decisions) -> Iterator[Path]:
    """items.csv, or what was written beside it. In version 0.1 that could be a recording's file."""
    for path in sorted(folder.glob("items*.csv")):
        if _ITEM_LIST.fullmatch(path.name) and path.is_file() and not _bears_our_mark(path):
            is_stamped = b"version" in path.read_bytes().partition(b"\n")[0]
            if path.name in decisions.files or is_stamped:
                yield path


def item_list_at(path: Path) -> Path | None:
    """Among corrections. A data directory speaks by its RTTM alone."""
    listed = path / ITEMS if path.is_dir() and not is_data_dir(path) else path
    return listed if is_item_list(listed) else None


def reread(
    path: Path, decisions: Decisions, tier: str | None = None, is_ours: bool = False
) -> list[Sheet]:
    """A file's sheets. One that has lost its record gets that of the version that it shows."""
    if is_ours and format_of(path) == "rttm":
        sheets = bare_rttm_sheets(path)
        listed = {recording_of(sheet, decisions) for sheet in sheets}
        emptied = [
            id_ for id_, own in decisions.recordings.items() if own.shown and id_ not in listed
        ]
        # A file without a single line is more likely an accident than a verdict.
        sheets += [Sheet(path, id_, ()) for id_ in emptied if sheets]
        return rttm_against(path, decisions, sheets)
    parsed: Sequence[Document | Sheet]
    originals = turn_originals(decisions)
    if rows := turn_table_rows(path, originals):
        if not is_ours and (told := _told_by_itself(rows, decisions)):
            return told
        parsed = turn_table_sheets(rows, _Written(decisions.recordings))
    else:
        parsed = parse_file(path, [own.file for own in decisions.recordings.values()], originals)
    documents = [
        _with_record(each, path, decisions, is_ours) if isinstance(each, Document) else each
        for each in parsed
    ]
    return as_sheets(documents, tier, path, originals)


def is_copied_rttm(sheets: Sequence[Sheet], decisions: Decisions) -> bool:
    """In our own folder the times are enough, whatever has become of the labels."""
    return is_copy(sheets, decisions, lambda turn: to_milliseconds(turn.span))


def is_copy(
    sheets: Sequence[Sheet],
    decisions: Decisions,
    key: Callable[[Turn], object] = lambda turn: (to_milliseconds(turn.span), turn.label),
) -> bool:
    """Whether we once wrote about all of its recordings, and at least half of its turns."""
    shared = total = 0
    for sheet in sheets:
        if (id_ := recording_of(sheet, decisions)) is None:
            return False
        own, history = {*map(key, sung(sheet.turns))}, decisions.recordings[id_].history()
        shared += max((len(own & {*map(key, turns)}) for _, turns in history), default=0)
        total += len(own)
    return 2 * shared >= total > 0


def rttm_against(path: Path, decisions: Decisions, sheets: Sequence[Sheet]) -> list[Sheet]:
    """RTTM cannot say which version it was made from, so it is taken for the one most like it."""
    names = names_file(path)
    is_renamed = names.is_file() and digest(names) not in decisions.earlier_files
    typed = read_names(names) if is_renamed else {}
    # A label that is typed in may be one that has its name in another recording.
    spelled = {label: name for (_, label), name in read_names(names).items()}
    compared = []
    for sheet in sheets:
        if (id_ := recording_of(sheet, decisions)) is None:
            known_ids = ", ".join([*decisions.recordings][:5])
            line = min(sheet.document.lines.values(), default=None)
            raise UserError(
                f"{sheet.recording} is none of the recordings ({known_ids})", path, line
            )
        known = decisions.recordings[id_]
        lines = {(to_milliseconds(turn.span), turn.label) for turn in sheet.turns}
        version, turns = min(
            known.history(), key=lambda each: len(lines ^ _rttm_lines(each[1])), default=("", [])
        )
        spans = {turn.span for turn in turns}
        if len(lines) > 2 and spans.isdisjoint(span for span, _ in lines):
            raise UserError(
                f"shares no turn of {id_} with what pysnid wrote there; "
                "move it out of the folder, and give it as --corrections if it is all your own",
                path,
            )
        if not lines and not turns and sung(known.turns()):
            message = "%s: lacks %s, as an older result did; to say nobody sings, label it speech"
            logger.warning(message, path, id_)
        named = [replace(t, name=spelled.get(t.label, t.name)) for t in sheet.turns]
        record = Record(id_, known.file, tuple(sung(turns)), version=version)
        own = against(replace(sheet, recording=id_, turns=named), record)
        compared.append(_renamed(own, {key[1]: n for key, n in typed.items() if key[0] == id_}))
    return compared


def recording_of(sheet: Sheet, decisions: Decisions) -> str | None:
    """The id that a sheet's recording has now, which a renaming may have changed since."""
    known = decisions.recordings
    former = {old: id_ for id_, own in known.items() for old in own.former_ids}
    named = [id_ for id_ in (sheet.recording, former.get(sheet.recording, "")) if id_ in known]
    version = sheet.record.version if sheet.record else None
    if named:  # Where two recordings have swapped names, the version tells which is meant.
        return next((id_ for id_ in named if version in known[id_].versions), named[0])
    if (id_ := restored(sheet.recording, known)) in known:
        return id_
    names = dict.fromkeys(former, "") | {id_: own.file for id_, own in known.items()}
    found = Catalogue(names).find(sheet)
    return found if found is None or found in known else former[found]


def _told_by_itself(rows: Sequence[Row], decisions: Decisions) -> list[Sheet]:
    """The sheets of a table without checksums that is another folder's, or is as we exported it."""
    if any(row["checksum"] for row in rows):
        return []
    sheets = turn_table_sheets(rows)
    if not is_copy(sheets, decisions):
        return sheets
    told = []
    for sheet in sheets:
        id_, version = recording_of(sheet, decisions) or "", version_of(sheet.turns)
        if version not in decisions.recordings[id_].versions:
            return []
        told.append(replace(sheet, record=Record(id_, "", tuple(sheet.turns), version=version)))
    return told


def _bears_our_mark(path: Path) -> bool:
    check_size(path.stat().st_size, path)
    content = path.read_bytes().replace(b"\0", b"")  # Praat may save as UTF-16.
    return (
        b"checksum" in content.partition(b"\n")[0].lower() or f"{RECORD}:00000:".encode() in content
    )


def _with_record(document: Document, path: Path, decisions: Decisions, is_ours: bool) -> Document:
    if document.record or document.vouched is not None:
        return document
    id_ = recording_of(Sheet(path, document.recording, (), document=document), decisions)
    known = decisions.recordings[id_] if id_ else KnownRecording()
    lines = {
        (to_milliseconds(each.span), tidy(each.text))
        for tier in document.tiers
        for each in tier.intervals
    }
    _, turns = max(known.history(), key=lambda each: _likeness(lines, each[1]), default=("", []))
    guesses = _lines([turn for turn in sung(turns) if not turn.checked])
    # Nobody types our label with both of our times to the millisecond, let alone for half of them.
    is_copied = 2 * len(lines & guesses) >= len(guesses) > 0
    is_ours = is_ours and bool({span for span, _ in lines} & {turn.span for turn in turns})
    if id_ is None or not (is_ours or is_copied):
        return document
    source = known.work.as_sheet(path.parent, id_, known.file, turns)
    ours = lay_out(as_result(id_, turns, None, 0.0, source), path.parent, format_of(path) or "")
    return replace(document, record=ours.record)


def _likeness(lines: set[Line], turns: Sequence[Turn]) -> int:
    written = _lines(turns)
    return len(lines & written) - len(written - lines)


def _lines(turns: Sequence[Turn]) -> set[Line]:
    return {(turn.span, text_of(turn)) for turn in sung(turns)}


def _rttm_lines(turns: Sequence[Turn]) -> set[Line]:
    return {(turn.span, turn.label) for turn in sung(turns)}


def _renamed(sheet: Sheet, names: Mapping[str, str]) -> Sheet:
    """A name changed in rttm.names names the voice, as renaming its tier would."""
    written = sheet.record.turns if sheet.record else ()
    renamed = {
        text_of(turn): tidy(names[turn.label])
        for turn in written
        if names.get(turn.label) and tidy(names[turn.label]) != tidy(turn.display_name)
    }
    turns = [
        replace(t, name=renamed[text_of(t)]) if text_of(t) in renamed else t for t in sheet.turns
    ]
    return replace(sheet, turns=turns, roles=Roles(renamed=renamed))


class _Written(Mapping[str, Sequence[Turn]]):
    """Every turn that we have written of each recording, unpacked only if a table asks."""

    def __init__(self, recordings: Mapping[str, KnownRecording]) -> None:
        former = {old: own for own in recordings.values() for old in own.former_ids}
        self._recordings = {
            id_: own for id_, own in (former | dict(recordings)).items() if own.versions
        }

    def __getitem__(self, id_: str) -> Sequence[Turn]:
        versions = [turns for _, turns in self._recordings[id_].history()]
        return [turn for turns in reversed(versions) for turn in turns]

    def __contains__(self, id_: object) -> bool:
        return id_ in self._recordings

    def __iter__(self) -> Iterator[str]:
        return iter(self._recordings)

    def __len__(self) -> int:
        return len(self._recordings)
