"""Audacity's exported labels: start, end and text on each line."""

from dataclasses import replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.plausibility import check_unit, check_words
from pysnid.formats.annotations.tiers import Document, Interval, gather_labels, scatter_labels
from pysnid.formats.files import read_text, write_text
from pysnid.formats.ids import one_line
from pysnid.formats.rttm import parse_span


def read_labels(path: Path) -> Document:
    labels, lines, times = [], {}, []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        fields = text.split(maxsplit=2)
        if not fields or fields[0] == "\\":  # A backslash starts a label's frequency range.
            continue
        if len(fields) < 2:
            raise UserError("expected an Audacity label: start, end and text", path, line)
        if "\t" in "".join(fields[2:]).strip():
            raise UserError(
                "has more columns than the start, end and text of an Audacity label; save it as "
                "CSV with headings such as start, end or duration, and singer",
                path,
                line,
            )
        times += fields[:2]
        start, end = parse_span(fields[:2], path, line)
        labels.append(Interval(start, end, "".join(fields[2:]).strip()))
        lines[labels[-1].span] = line
    document = replace(gather_labels(labels), lines=lines)
    if not document.record:
        turns = [label for label in labels if label.end > label.start]
        check_unit(times, turns, path, "write them in seconds, with a decimal point")
        check_words(document, path)
    return document


def write_labels(path: Path, document: Document) -> None:
    lines = []
    for start, end, text in scatter_labels(document):
        lines.append(f"{start:.6f}\t{end:.6f}\t{one_line(text)}\n")
    write_text(path, "".join(lines))
