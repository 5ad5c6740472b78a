"""From any annotation format to any other."""

import logging
import os
import tempfile
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import current_sheets
from pysnid.formats.annotations.elan_media import linked_file
from pysnid.formats.annotations.matching import Catalogue, some
from pysnid.formats.annotations.names import label_safely
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.annotations.roles import Roles
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.writing import (
    FORMATS_WITH_ITEMS,
    ONE_RECORDING_FORMATS,
    SUFFIXES,
    Annotated,
    file_name,
    write_file,
)
from pysnid.formats.audio import Audio
from pysnid.formats.cue import CUE
from pysnid.formats.files import digest
from pysnid.formats.ids import safe_id
from pysnid.formats.kaldi.datadir import is_data_dir
from pysnid.formats.rttm import names_file
from pysnid.store.annotations import read_sheets
from pysnid.store.sources import open_sources
from pysnid.timeline import Sound, Turn

logger = logging.getLogger(__name__)


def convert(
    source: Path,
    out: Path,
    tier: str | None = None,
    format_: str | None = None,
    recording: str | None = None,
    media: Path | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write `out`, or with a `format_` a file per recording in the folder `out`. Returns the files.

    `recording` picks one of several, or gives the only one its id. `media` is audio to link to:
    a file, a folder or a data directory.
    """
    named = None if out.is_dir() else CUE if out.suffix.lower() == ".cue" else format_named(out)
    format_ = format_.lower() if format_ else named
    if format_ is None:
        choices = ", ".join(SUFFIXES.values())
        raise UserError(
            f"must end in one of {choices}; to write a folder of files, give --format", out
        )
    if named not in (None, format_):
        raise UserError(f"is not the name of a folder, or of a file in the format {format_}", out)

    sheets = _pick(
        current_sheets(read_sheets(source, tier, [media.name] if media else ())), recording, source
    )
    if not sheets and (named is None or format_ in ONE_RECORDING_FORMATS):
        sheets = {safe_id(source.stem): Sheet(source, "", ())}
    audio = _find_audio(sheets, media) if media or format_ not in ("rttm", "tsv") else {}
    turns = label_safely({id_: _turns(sheet) for id_, sheet in sheets.items()})
    recordings = [_annotated(id_, s, turns[id_], audio.get(id_)) for id_, s in sheets.items()]
    if format_ == "rttm" and any(sheet.record for sheet in sheets.values()):
        logger.info("%s: RTTM cannot tell pysnid's guesses from corrections; it holds both", out)
    for sheet in sheets.values():
        if format_ == CUE and sheet.roles.items is None:
            raise UserError("has no tier of items, which a cue sheet is made from", sheet.path)
        written = sheet.record.items if sheet.record else ()
        if format_ not in FORMATS_WITH_ITEMS and sheet.roles.items not in (None, written):
            logger.warning("%s: its items are left out, since %s has no tiers", sheet.path, format_)

    if named is None:
        files = {out / file_name(each.recording, format_): [each] for each in recordings}
        if len({str(path).casefold() for path in files}) < len(recordings):
            raise UserError(
                "has recordings whose ids would share a file name; convert them one at a time, "
                "with --recording",
                source,
            )
    elif len(recordings) > 1 and format_ in ONE_RECORDING_FORMATS:
        raise UserError(
            f"is about {len(sheets)} recordings ({some(sorted(sheets))}), and {out.name} can hold "
            f"one; give --recording ID, or a folder and --format {format_}",
            source,
        )
    else:
        files = {out: recordings}
    for path in files:
        if path.exists() and any(path.samefile(s.path) for s in sheets.values() if s.path.exists()):
            raise UserError("is an input, which converting would replace; give another name", path)
    _write(files, out if named is None else out.parent, format_, overwrite)
    return list(files)


def _pick(sheets: dict[str, Sheet], recording: str | None, source: Path) -> dict[str, Sheet]:
    if recording is None:
        return sheets
    if recording in sheets:
        return {recording: sheets[recording]}
    if len(sheets) > 1:
        raise UserError(f"has no recording {recording!r}, only {some(sorted(sheets))}", source)
    if recording.split() != [recording]:
        raise UserError(f"--recording is {recording!r}, but an id must be one word, without spaces")
    return dict(zip([recording], sheets.values(), strict=False))


def _turns(sheet: Sheet) -> list[Turn]:
    """All that the file says, with the stretches from which a person deleted our guesses."""
    if sheet.record is None:
        return list(sheet.turns)
    emptied = {turn for turn in sheet.work() if turn.sound is Sound.SILENCE}
    return [*sheet.turns, *emptied.difference(sheet.turns)]


def _annotated(id_: str, sheet: Sheet, turns: list[Turn], audio: Path | None) -> Annotated:
    duration = max(sheet.document.duration, _duration(audio))
    # Only a record can say that their other tiers are not singers.
    source = sheet if sheet.record else replace(sheet, roles=Roles(items=sheet.roles.items))
    return Annotated(id_, turns, audio, duration, bool(sheet.record), sheet.roles.marks, source)


def _find_audio(sheets: Mapping[str, Sheet], media: Path | None) -> dict[str, Path]:
    """Each recording's audio: in `media`, or where its file links to, or beside its file."""
    if media is not None:
        files = _audio_files([media])
        if len(files) == len(sheets) == 1:
            return dict(zip(sheets, files.values(), strict=True))
        found = _match(sheets, files)
        if missing := sheets.keys() - found.keys():
            raise UserError(
                f"has no audio file for {some(sorted(missing))}; give the folder that holds it",
                media,
            )
        return found
    linked = {id_: linked_file(s.document.media, s.path.parent) for id_, s in sheets.items()}
    found = {id_: file for id_, file in linked.items() if file}
    for folder in {sheet.path.parent for id_, sheet in sheets.items() if id_ not in found}:
        with suppress(UserError, OSError):  # Nobody asked for this audio, so it need not be there.
            found = _match(sheets, _audio_beside(folder, sheets)) | found
    return found


def _audio_beside(folder: Path, ids: Container[str]) -> dict[str, Path]:
    """Subfolders are not searched: the folder may be somebody's whole home."""
    if is_data_dir(folder):
        return _audio_files([folder])
    namesakes = (path for path in folder.iterdir() if safe_id(path.stem) in ids)
    return _audio_files([path for path in namesakes if not format_named(path) and _duration(path)])


def _duration(audio: Path | None) -> float:
    """0 for what is not audio."""
    try:
        return Audio(audio).duration() if audio and audio.is_file() else 0.0
    except UserError:
        return 0.0


def _audio_files(paths: list[Path]) -> dict[str, Path]:
    utterances = open_sources(paths, references=False).utterances.values()
    return {u.recording: file for u in utterances if isinstance(file := u.audio.location, Path)}


def _match(sheets: Mapping[str, Sheet], files: Mapping[str, Path]) -> dict[str, Path]:
    catalogue = Catalogue({id_: file.name for id_, file in files.items()})
    return {id_: files[found] for id_, s in sheets.items() if (found := catalogue.find(s))}


def _write(
    files: Mapping[Path, list[Annotated]], folder: Path, format_: str, overwrite: bool
) -> None:
    """Nothing is moved into place until every file is drafted and none is in the way."""
    folder.mkdir(parents=True, exist_ok=True)
    targets = [*files, *(map(names_file, files) if format_ == "rttm" else ())]
    with tempfile.TemporaryDirectory(prefix=".part", dir=folder) as scratch:
        for path, recordings in files.items():
            write_file(Path(scratch, path.name), folder, format_, recordings)
        drafts = {path: Path(scratch, path.name) for path in targets}
        for path, draft in drafts.items():
            is_same = path.is_file() and draft.exists() and digest(path) == digest(draft)
            if os.path.lexists(path) and not (is_same or overwrite):
                raise UserError("exists already; give another name, or --force to replace it", path)
        for path, draft in drafts.items():
            if draft.exists():
                draft.replace(path)
            else:
                path.unlink(missing_ok=True)
