"""Restore the letters that a spreadsheet lost when it saved one of pysnid's lists.

Excel's plain CSV save keeps only the letters of the computer's code page. For any other it writes
`?` (on a Mac, `_`), or a letter that looks like it. Two names can then read alike, so a cell gets
its text back only from the row of ours that it was made from.
"""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pysnid.errors import UserError
from pysnid.formats.spreadsheet import Row, parse_time, read_spreadsheet, restored
from pysnid.timeline import Span

_LOST = re.compile(r"(?<![\w?])\?\?|\?(?!\w*=)[^\W\d]")
"""As in `???` and `Dvo?ak`, but not in `What??`, `19??` or the query of a URL."""
_LATIN_LETTER = re.compile(r"LATIN (?:SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z])")
_GREEK_LOOK_ALIKES = dict(zip("αβδεμπστφΓΘΣΦΩ", "aßdeµpstfGTSFO", strict=True))
_DERIVED_COLUMNS = ("file", "longest_turn", "items")
"""Columns that each run writes anew, so that letters lost from them do no harm."""
_RETYPE = "type it again, and save the file as CSV UTF-8"
_KEPT = (
    "%s: lost some letters when it was saved, so pysnid kept the earlier text, such as %r on "
    "line %d. If you meant to change such a cell, change it again and save the file as CSV UTF-8."
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Original:
    """A row as we wrote it, or as a person last saved it."""

    cells: Mapping[str, str]
    """Its texts, by heading."""
    span: Span | None = None
    stamp: str = ""
    """A part of the row's `version` or `checksum` cell, by which it can be recognised."""


@dataclass(frozen=True)
class Originals:
    """What is remembered of a list. Its rows are grouped by recording, or by another `column`."""

    keys: Mapping[str, str] = field(default_factory=dict)
    """The key of the group that each text in that column stands for."""
    rows_of: Callable[[str], Sequence[Original]] = lambda key: ()
    """Gives the rows of the group with this key, the likeliest first."""
    headings: Sequence[str] = ()
    """The headings of the columns that a person added, in their order."""
    column: str = "recording"


NO_ORIGINALS = Originals()

_Column: TypeAlias = dict[str, list[tuple[int, Original]]]
"""Each text that a column has held, with the rows that held it and their ranks in `rows_of`."""


class _Loss(NamedTuple):
    row: int
    column: str
    saved: str
    text: str
    """What the cell held before."""


def read_list(
    path: Path, required: Sequence[str], aliases: Mapping[str, str], originals: Originals
) -> list[Row]:
    """Read one of pysnid's lists, and restore any letters that its last save lost.

    `required` and `aliases` are as for `read_spreadsheet`.
    """
    return restore_rows(read_with_headings(path, required, aliases, originals.headings), originals)


def read_with_headings(
    path: Path, required: Sequence[str], aliases: Mapping[str, str], headings: Sequence[str]
) -> list[Row]:
    """Read a list in which only the added `headings` get their lost letters back."""

    def restore(header: list[str], line: int) -> list[str]:
        missing = [heading for heading in headings if heading not in header]
        restored_header = []
        for index, saved in enumerate(header):
            fitting = [text for text in missing if saved not in headings and _fits(saved, text)]
            # Headings that now read alike can be told apart only by their order.
            if len(fitting) > header[index:].count(saved):
                raise UserError(_has_lost("a heading", saved), path, line)
            if fitting and (_has_gaps(saved, fitting[0]) or _is_plain_save(path)):
                missing.remove(fitting[0])
                restored_header.append(fitting[0])
            else:
                restored_header.append(saved)
        return restored_header

    return read_spreadsheet(path, required, aliases, restore)


def restore_rows(rows: Sequence[Row], originals: Originals) -> list[Row]:
    """Restore the rows' lost letters. New text that has lost letters is refused."""
    if not rows or not originals.keys:
        return [*rows]
    path, originals = rows[0].path, replace(originals, rows_of=cache(originals.rows_of))
    names = _group_names(rows, originals)
    groups = [originals.keys.get(name) for name in names]

    losses = _losses(rows, groups, originals)
    has_gaps = any(_has_gaps(loss.saved, loss.text) for loss in losses)
    is_lossy = has_gaps or _is_plain_save(path)
    letters_left = set("".join(cell for row in rows for cell in row.cells.values()))
    losses = [loss for loss in losses if _is_by_saving(loss, letters_left, is_lossy)]
    for index, name in enumerate(names):
        saved = rows[index][originals.column]
        if saved != name and _fits(saved, name):
            losses.append(_Loss(index, originals.column, saved, name))

    corrected = [replace(row, cells=dict(row.cells)) for row in rows]
    for loss in losses:
        corrected[loss.row].cells[loss.column] = loss.text
    for row, key in zip(corrected, groups, strict=True):
        if is_lossy and key is not None:
            _refuse_new_gaps(row, originals.rows_of(key), originals)
    if losses:
        logger.warning(_KEPT, path, losses[0].text, rows[losses[0].row].line)
    return corrected


def refuse_gaps(row: Row, columns: Iterable[str]) -> None:
    """Refuse a row if these cells seem to have lost letters, as their earlier text is unknown."""
    for column in columns:
        if _LOST.search(row[column]):
            raise row.error(_has_lost(row.headings[column], row[column]))


def _refuse_new_gaps(row: Row, group: Sequence[Original], originals: Originals) -> None:
    """Refuse lost letters in a row, except question marks that were in the originals too."""
    for column, heading in row.headings.items():
        if _LOST.search(heading) and heading not in originals.headings:
            raise UserError(_has_lost("a heading", heading), row.path)
        if column in (*_DERIVED_COLUMNS, originals.column) or not _LOST.search(row[column]):
            continue
        if not any(row[column] in original.cells.values() for original in group):
            refuse_gaps(row, [column])


def _has_lost(what: str, text: str) -> str:
    return f"{what} is {text[:40]!r}, which seems to have lost letters in saving; {_RETYPE}"


def _is_plain_save(path: Path) -> bool:
    """Whether the file is ASCII without the byte-order mark that we gave it."""
    content = path.read_bytes()
    if path.suffix.lower() == ".tsv" and b"\r" not in content:
        return False  # That has no mark to lose, so only Excel's line ends tell.
    return content.isascii()


def _is_by_saving(loss: _Loss, letters_left: set[str], is_lossy: bool) -> bool:
    """Whether it was the save that changed a cell. A person, too, may take off an accent."""
    if _has_gaps(loss.saved, loss.text):
        return True
    lost = {letter for letter in loss.text if not letter.isascii() and letter not in loss.saved}
    if not lost or lost & letters_left:
        return False  # A code page that lacks a letter lacks it throughout the file.
    if is_lossy:
        return True
    # We refuse a plain save with Western accents, so it comes back converted to UTF-8.
    left = "".join(letters_left)
    return not left.isascii() and _is_western(left) and not any(map(_is_western, lost))


def _is_western(text: str) -> bool:
    return text.encode("cp1252", "replace").decode("cp1252") == text


def _group_names(rows: Sequence[Row], originals: Originals) -> list[str]:
    """Find the name in `originals.keys` that each row belongs to, or else keep its cell."""
    fitting = {}
    for cell in {row[originals.column] for row in rows}:
        names = {key: name for name, key in originals.keys.items() if _fits(cell, name)}
        if cell in originals.keys:
            names[originals.keys[cell]] = cell
        fitting[cell] = [*names.values()] or [restored(cell, originals.keys)]

    likeliest = [_likeliest(row, fitting[row[originals.column]], originals) for row in rows]
    certain = {names[0] for names in likeliest if len(names) == 1}
    given: Counter[tuple[str, Span | None]] = Counter()
    chosen = []
    for row, best in zip(rows, likeliest, strict=True):
        cell, span = row[originals.column], _span_of(row)
        candidates = [name for name in best or fitting[cell] if name in certain]
        if len(candidates) == 1 or (best and candidates):
            # Recordings may have a row in common, such as an opening silence. Each gets one.
            name = min(candidates, key=lambda name: given[name, span])
        elif cell in originals.keys:
            name = cell
        else:
            raise row.error(_has_lost(originals.column, cell))
        given[name, span] += 1
        chosen.append(name)
    return chosen


def _likeliest(row: Row, names: list[str], originals: Originals) -> list[str]:
    """Select, from the groups that a row may be in, those that have the row most like it."""
    if len(names) == 1:
        return names
    span, likeness = _span_of(row), {}
    for name in names:
        group = originals.rows_of(originals.keys[name])
        likeness[name] = max((_likeness(row, span, original) for original in group), default=0)
    best = max(likeness.values())
    return [name for name in names if likeness[name] == best > 0]


def _likeness(row: Row, span: Span | None, original: Original) -> int:
    """Score how like an original a row is. The stamp counts for more than both times together."""
    stamps = f"{row['version']} {row['checksum']}".lower()
    score = 3 * bool(original.stamp and original.stamp in stamps)
    if span and original.span:
        score += sum(abs(now - then) < 0.001 for now, then in zip(span, original.span, strict=True))
    return score


def _losses(rows: Sequence[Row], groups: Sequence[str | None], originals: Originals) -> list[_Loss]:
    """Find the cells that may be damaged originals. `groups` has each row's key, if known."""

    @cache
    def columns_of(key: str) -> dict[str, _Column]:
        columns: dict[str, _Column] = defaultdict(dict)
        for rank, original in enumerate(originals.rows_of(key)):
            for heading, text in original.cells.items():
                columns[heading.lower()].setdefault(text, []).append((rank, original))
        return columns

    losses = []
    for index, (row, key) in enumerate(zip(rows, groups, strict=True)):
        if key is None:
            continue
        for name, column in columns_of(key).items():
            text = _earlier_text(row, row[name], column)
            if text != row[name]:
                losses.append(_Loss(index, name, row[name], text))
    return losses


def _earlier_text(row: Row, saved: str, column: _Column) -> str:
    """Find the text that a cell may be a damaged form of, or else return the cell's text."""
    fitting = [text for text in column if _fits(saved, text)]
    if fitting != [saved] and (sources := _sources(row, fitting, column)):
        return sources[0]
    if saved not in column and _LOST.search(saved):
        # A person may have added to the cell in the same save, as in `????? (live)`.
        for text in _sources(row, column, column):
            found = re.search(rf"(?<![\w?])(?:{_damaged_forms(text).pattern})(?![\w?])", saved)
            if found and _LOST.search(found[0]):
                return saved[: found.start()] + text + saved[found.end() :]
    return saved


def _sources(row: Row, texts: Iterable[str], column: _Column) -> list[str]:
    """Select the texts that stood in a row that this one may come from, the likeliest first."""
    span, likeness = _span_of(row), {}
    for text in texts:
        scores = []
        for rank, original in column[text]:
            if _is_source(original, span):
                scores.append((_likeness(row, span, original), -rank))
        if scores:
            likeness[text] = max(scores)
    return sorted(likeness, key=lambda text: likeness[text], reverse=True)


def _is_source(original: Original, span: Span | None) -> bool:
    """Whether a row at this time may have been made from the original, even if split or moved."""
    if original.span is None or span is None or original.span == span:
        return True
    shared = min(span.end, original.span.end) - max(span.start, original.span.start)
    return 2 * shared > min(span.duration, original.span.duration)


def _span_of(row: Row) -> Span | None:
    start, end = parse_time(row["start"]), parse_time(row["end"])
    return None if start is None or end is None else Span(start, end)


def _has_gaps(saved: str, text: str) -> bool:
    """Whether a saved cell has more `?` or `_`, the marks of lost letters, than its text had."""
    return any(saved.count(mark) > text.count(mark) for mark in "?_")


def _fits(saved: str, text: str) -> bool:
    """Whether a cell is the text, with or without all of its letters."""
    if saved == text or text.isascii():
        return saved == text
    return _damaged_forms(text).fullmatch(" ".join(saved.split())) is not None


@lru_cache(maxsize=4096)
def _damaged_forms(text: str) -> re.Pattern[str]:
    """Make a pattern that matches the text, whichever of its non-ASCII letters are lost."""
    by_character = by_utf16_unit = ""
    for character in " ".join(text.split()):
        part = re.escape(character)
        if not character.isascii():
            part = f"[{part}{re.escape(_look_alikes(character))}?_]"
        by_character += part
        # Windows counts an emoji as two characters, and so writes two question marks for it.
        by_utf16_unit += part * 2 if ord(character) > 0xFFFF else part
    return re.compile(f"{by_character}|{by_utf16_unit}")


def _look_alikes(character: str) -> str:
    """List what Windows may write in place of a character that its code page lacks."""
    if unicodedata.category(character)[0] in "PSM":
        return "'\"`^~-.,*<>/" + unicodedata.normalize("NFKD", character)[0]
    look_alikes = unicodedata.normalize("NFKD", character)[0]
    if latin := _LATIN_LETTER.match(unicodedata.name(character, "")):
        look_alikes += latin[1] if character.isupper() else latin[1].lower()
    return look_alikes + _GREEK_LOOK_ALIKES.get(character, "")
