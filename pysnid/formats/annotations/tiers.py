"""The tiers and intervals that every annotation format is read into, before it is interpreted."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from pysnid.errors import UserError
from pysnid.formats.annotations.columns import Note
from pysnid.formats.files import digest_of
from pysnid.timeline import Span

CHECKED = "checked"
"""The tier on which a person marks what they have listened to."""
SOUNDS = "speech and instruments"
ACCOMPANIMENT = "accompaniment"
"""The tier of the instruments that play under a voice."""
ITEMS = "items"
SINGERS = "singers"
"""A tier whose texts are the singers."""
RECORD = "pysnid"
"""The key under which a file keeps the record of what pysnid wrote in it."""
MAX_BYTES = 2**27
NO_SINGERS = (
    "has pysnid's turns without their singers; "
    "put the singer column back, or delete the file to have it written again"
)


class Interval(NamedTuple):
    """One annotation, in seconds. A point starts where it ends."""

    start: float
    end: float
    text: str

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True)
class Tier:
    name: str
    intervals: tuple[Interval, ...] = ()
    is_points: bool = False
    is_dependent: bool = False
    """Whether it comments on another tier, as ELAN's tiers with a parent do."""
    participant: str = ""
    is_original: bool = False
    """Whether it is still as `Document.xml` has it."""

    @property
    def digest(self) -> str:
        """A digest of the annotations, however a format stores points and empty texts."""
        annotations = []
        for start, end, text in self.intervals:
            start_ms = round(1000 * start)
            end_ms = max(round(1000 * end), start_ms + 1)
            annotations.append((start_ms, end_ms, " ".join(text.split()) or "-"))
        return digest_of(sorted(annotations))


@dataclass(frozen=True)
class Document:
    """The annotations of one recording."""

    tiers: tuple[Tier, ...]
    recording: str = ""
    """The recording's id, where the format has a place for it."""
    media: tuple[str, ...] = ()
    """Links to the audio: paths from the file's folder, or file: URLs."""
    duration: float = 0.0
    record: tuple[str, ...] = ()
    """The lines of an encoded `Record`."""
    xml: Element | None = None
    """The ELAN file that this came from, which knows more about its tiers than `Tier` does."""
    notes: tuple[Note, ...] = ()
    """The cells of any columns that a person added to a table of ours."""
    vouched: tuple[Span, ...] | None = None
    """The spans of the confirmed rows, if the file is a table with a column to say so."""
    lines: Mapping[Span, int] = field(default_factory=dict)
    """The line number of each annotation, in a format that has a line for each."""


def check_size(num_bytes: int, path: Path) -> None:
    if num_bytes > MAX_BYTES:
        raise UserError(
            f"is larger than the {MAX_BYTES >> 20} MiB that an annotation file may be; divide it "
            "into smaller files",
            path,
        )


def is_record_line(text: str) -> bool:
    return re.match(rf"{RECORD}:\d{{5}}:", text) is not None


def gather_labels(labels: Iterable[Interval], recording: str = "") -> Document:
    """Sort into tiers the labels of a format that has none."""
    record, notes, marks, singers = [], [], [], []
    for label in labels:
        if is_record_line(label.text):
            record.append(label.text)
        elif label.start == label.end:
            notes.append(label)
        elif label.text.strip().casefold() == CHECKED:
            marks.append(label)
        else:
            singers.append(label)
    tiers = (
        Tier(SINGERS, tuple(singers)),
        Tier(CHECKED, tuple(marks)),
        Tier("notes", tuple(notes), is_points=True),
    )
    return Document(
        tuple(tier for tier in tiers if tier.intervals), recording, record=tuple(record)
    )


def scatter_labels(document: Document) -> list[Interval]:
    """Flatten a document into labels for a format that has no tiers, with the record last."""
    labels = []
    for tier in document.tiers:
        for interval in tier.intervals:
            labels.append(interval._replace(text=CHECKED) if tier.name == CHECKED else interval)
    return sorted(labels) + [Interval(0.0, 0.0, line) for line in document.record]
