"""Match each sheet to its recording, and choose one where a recording has several."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pysnid.errors import UserError
from pysnid.formats.annotations.names import text_of
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.ids import safe_id
from pysnid.timeline import Sound, Span, Turn

logger = logging.getLogger(__name__)


class Catalogue:
    """A set of recordings: their ids, each with its original file name."""

    def __init__(self, recordings: Mapping[str, str]) -> None:
        self._ids = set(recordings)
        self._by_clue: dict[str, set[str]] = defaultdict(set)
        for id_, name in recordings.items():
            file = PurePosixPath(name or id_)
            for clue in (id_, *_tails(file), *_tails(file.parent / file.stem)):
                self._by_clue[_fold(clue)].add(id_)

    def find(self, sheet: Sheet) -> str | None:
        """Find a sheet's recording by the id in the file, then by its media, then by its name."""
        if sheet.recording in self._ids:
            return sheet.recording
        return self._narrowed(_clues(sheet), sheet.path)

    def find_named(self, name: str, mentioned_in: Path) -> str | None:
        """Find a recording by its id, or by the name of its file or of another file about it."""
        if name in self._ids:
            return name
        file = PurePosixPath(name.replace("\\", "/"))
        if not file.name:
            return None
        clues = [*_tails(file), *_tails(file.parent / file.stem), safe_id(file.stem)]
        return self._narrowed(clues, mentioned_in)

    def _narrowed(self, clues: Iterable[str], path: Path) -> str | None:
        fitting: set[str] = set()
        for clue in clues:
            found = self._by_clue.get(_fold(clue), set())
            # A clue narrows the candidates, unless it would rule them all out.
            fitting = (fitting & found) or fitting or found
            if len(fitting) == 1:
                return fitting.pop()
        if fitting:
            choices = ", ".join(sorted(fitting))
            raise UserError(
                "fits several recordings, so pysnid cannot tell which one it is about; name it "
                f"after one of {choices}",
                path,
            )
        return None


def own_id(sheet: Sheet) -> str:
    """Make an id for a sheet's recording, for when there are no recordings to match it to."""
    if len(sheet.recording.split()) == 1:
        return sheet.recording
    stems = (file.stem for file in _media(sheet))
    return safe_id(sheet.recording or next(stems, sheet.path.stem))


def with_shared_ids(sheets: Sequence[Sheet], others: Sequence[Sheet]) -> list[Sheet]:
    """Give each sheet the id of the sheet in `others` that is about the same recording."""
    names = {own_id(other): next(_media(other), PurePosixPath()).name for other in others}
    catalogue, ids = Catalogue(names), set(map(own_id, sheets))
    # The ids in a table are deliberate, but a file of tiers may be called anything. So if each
    # side has just one recording, and either is such a file, they are taken to be the same.
    is_loose = any(sheet.document.tiers or not sheet.recording for sheet in (*sheets, *others))
    only = next(iter(names)) if is_loose and len(names) == len(ids) == 1 else None
    renamed = []
    for sheet in sheets:
        if own_id(sheet) not in names:
            id_ = catalogue.find(sheet) or only
            if id_ is not None and id_ not in ids:
                sheet = replace(sheet, recording=id_)
        renamed.append(sheet)
    return renamed


def by_recording(
    sheets: Sequence[Sheet], recordings: Mapping[str, str] | None
) -> dict[str, list[Sheet]]:
    """Group the sheets by recording id. If `recordings` is given, leave out all others."""
    if recordings is None:
        ids: list[str | None] = list(map(own_id, sheets))
    else:
        ids = list(map(Catalogue(recordings).find, sheets))
    if recordings is not None and sheets and not any(ids):
        is_ours = any(sheet.record and sheet.record.recording for sheet in sheets)
        if is_ours or len(recordings) > 1 or len(set(map(own_id, sheets))) > 1:
            raise UserError(
                f"is about {own_id(sheets[0])!r}, which is none of the recordings "
                f"({some(list(recordings))}); give it the same name as its audio file, or link it "
                "to that file in ELAN",
                sheets[0].path,
            )
        ids = [*recordings] * len(sheets)
        logger.warning(
            "%s: does not match a recording by name, so it is taken to be about the only "
            "recording, %s",
            sheets[0].path,
            ids[0],
        )

    grouped = defaultdict(list)
    for id_, sheet in zip(ids, sheets, strict=True):
        if id_ is not None:
            grouped[id_].append(sheet)
    used = {sheet.path for group in grouped.values() for sheet in group}
    if unused := sorted({str(sheet.path) for sheet in sheets if sheet.path not in used}):
        logger.warning(
            "These files are skipped, because they are about other recordings: %s", some(unused)
        )
    return dict(grouped)


def choose(sheets: Sequence[Sheet], content: Callable[[Sheet], Sequence[Turn]]) -> Sheet:
    """Choose the sheet that counts for a recording, which is the last that a person corrected."""
    if len(sheets) == 1:
        return sheets[0]
    superseded = {digest for sheet in sheets for digest in sheet.lineage[:-1]}
    preferences: tuple[Callable[[Sheet], object], ...] = (
        lambda sheet: sheet.work() or sheet.namesakes(),
        lambda sheet: superseded.isdisjoint(sheet.lineage[-1:]),
        lambda sheet: superseded and sheet.is_edited,
    )
    for is_preferred in preferences:
        sheets = list(filter(is_preferred, sheets)) or sheets
    if all(sheet.record for sheet in sheets):
        content = Sheet.work  # Compare only corrections, since hypotheses differ between runs.

    # Of files that agree, take the one that can hold the most.
    def fullness(sheet: Sheet) -> tuple[int, int, int]:
        return len(_summary(content(sheet))), len(sheet.document.tiers), len(sheet.turns)

    best = max(sheets, key=fullness)
    for sheet in sheets:
        turns, fullest = _summary(content(sheet)), _summary(content(best))
        if not (turns <= fullest if sheet.record else turns == fullest):
            raise UserError(
                f"is about the same recording as {best.path}, and differs from it; "
                "give only one of them",
                sheet.path,
            )
    return best


def _summary(turns: Sequence[Turn]) -> set[tuple[Span, str]]:
    """Reduce turns to what every format holds. RTTM has no speech or instruments."""
    kept = (turn for turn in turns if turn.sound in (Sound.SINGING, Sound.SILENCE))
    return {(to_milliseconds(turn.span), text_of(turn)) for turn in kept}


def _clues(sheet: Sheet) -> Iterator[str]:
    """Yield the names by which the sheet's recording may be known, the surest first."""
    media = list(_media(sheet))
    for file in media:
        yield from _tails(file)
    yield from (sheet.recording, *(file.stem for file in media))
    if sheet.recording:
        yield PurePosixPath(sheet.recording).stem
    if not sheet.recording or sheet.path.suffix.lower() == ".eaf" or sheet.document.record:
        sheet_path = PurePosixPath(sheet.path.absolute().as_posix())
        yield from _tails(sheet_path.parent / sheet_path.stem)
        yield re.sub(r"(\.new)+$", "", sheet_path.stem)
    yield from map(safe_id, filter(None, (sheet.recording, *(file.stem for file in media))))


def _media(sheet: Sheet) -> Iterator[PurePosixPath]:
    links = [*sheet.document.media, *map(unquote, sheet.document.media)]
    for link in (*links, sheet.record.file_name if sheet.record else ""):
        if (file := PurePosixPath(link.replace("\\", "/"))).name:
            yield file


def _tails(path: PurePosixPath) -> list[str]:
    """List the endings of a path: for a/b/c, they are a/b/c, b/c and c."""
    return ["/".join(path.parts[first:]) for first in range(len(path.parts))]


def _fold(name: str) -> str:
    """Fold case and Unicode form, since macOS and Windows may change both."""
    return unicodedata.normalize("NFC", name).casefold()


def some(names: Sequence[str]) -> str:
    """List the first five names for a message, and count the rest."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
