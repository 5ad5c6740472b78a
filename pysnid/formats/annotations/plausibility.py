"""Refuse a table of turns whose times seem to be milliseconds, or whose labels are lyrics."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.names import looks_like_name, sound_of
from pysnid.formats.annotations.table import parse_table
from pysnid.formats.annotations.tiers import SINGERS, Document, Interval
from pysnid.formats.ids import tidy
from pysnid.formats.spreadsheet import Row
from pysnid.timeline import Sound

_LONGEST_TURN, _LONGEST_RECORDING = 1000, 24 * 3600
"""Seconds. Whole numbers beyond these are more likely to be milliseconds."""


def read_turn_rows(rows: Sequence[Row], has_units: bool = False) -> list[Document]:
    """Parse a table as `parse_table` does, unless it seems to hold milliseconds or lyrics.

    With `has_units`, the times are known to be seconds already, and are not checked.
    """
    documents = parse_table(rows)
    if not rows or any(document.record for document in documents):
        return documents
    labels = [label for document in documents for label in _singers(document)]
    names_seconds = re.search(r"[ _(\[]s(ec\w*)?\W*$", rows[0].headings["start"].lower())
    if not (has_units or names_seconds):
        times = [row[column] for row in rows for column in ("start", "end", "duration")]
        remedy = "add (ms) or (s) to the heading of each column of times"
        check_unit(times, labels, rows[0].path, remedy)
    texts = [label.text for label in labels if label.text]
    for column in ("text", "annotation", "name", "label", "labels"):
        if texts and set(texts) <= {row[column] for row in rows}:
            is_vague = not column.startswith("label")
            if _are_sentences(texts) or (is_vague and not _are_names(texts)):
                raise UserError(
                    f"the column {rows[0].headings[column]} seems to hold words such as "
                    f"{texts[0][:40]!r}, and no other column names the singers; call it singer "
                    "if these are names, or lyrics to read only where there is singing",
                    rows[0].path,
                    rows[0].line,
                )
    return documents


def check_unit(times: Sequence[str], labels: Sequence[Interval], path: Path, remedy: str) -> None:
    """Refuse times that are all whole numbers, and too large to be likely as seconds."""
    if not labels or not all(time.isdecimal() for time in times if time):
        return
    usual = statistics.median(label.span.duration for label in labels)
    last = max(label.end for label in labels)
    if usual >= _LONGEST_TURN or last > _LONGEST_RECORDING:
        cause = f"has times up to {last:.0f}, which look like milliseconds and not seconds"
        raise UserError(f"{cause}; {remedy}", path)


def check_words(document: Document, path: Path) -> None:
    """Refuse labels without headings that are the lines of a transcript."""
    labels = _singers(document)
    if _are_sentences([label.text for label in labels]):
        raise UserError(
            f"seems to hold words such as {labels[0].text[:40]!r} in place of singers; save it as "
            "CSV with headings, and call that column singer if these are names, or lyrics to "
            "read only where there is singing",
            path,
            document.lines[labels[0].span],
        )


def _are_sentences(texts: Sequence[str]) -> bool:
    """Whether most are long and unlike each other, as the lines of a transcript are."""
    sentences = {text for text in texts if len(text.split()) >= 4 and not _is_name(text)}
    return len(sentences) > max(1, len(texts) / 2)


def _are_names(texts: Sequence[str]) -> bool:
    """Whether texts are names. Single words without a capital letter count only if they recur."""
    doubtful = [text for text in texts if not _is_name(text)]
    if any(len(text.split()) > 1 for text in doubtful):
        return False
    return len(set(doubtful)) <= max(2, len(doubtful) / 2)


def _is_name(text: str) -> bool:
    """Whether a text is a name, even one with particles in the middle, like `Ana de la Cruz`."""
    words = text.split()
    if sound_of(text) is not Sound.SINGING or looks_like_name(text):
        return True
    return 2 < len(words) <= 4 and looks_like_name(f"{words[0]} {words[-1]}")


def _singers(document: Document) -> list[Interval]:
    return [label for tier in document.tiers if tier.name == SINGERS for label in tier.intervals]


def check_names(labels: Sequence[Interval], path: Path, place: str) -> None:
    """Refuse a tier whose texts are not names. `place` is what the message calls the tier."""
    texts = [tidy(label.text) for label in labels]
    if not _are_names(texts):
        raise UserError(
            f"{place} seems to hold words such as {texts[0][:40]!r}, and nothing names the "
            "singers; give the .eaf file, or call that tier singers if these are names",
            path,
        )
