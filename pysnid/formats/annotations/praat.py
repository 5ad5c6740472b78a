"""Praat's TextGrid: long or short text, in UTF-8 or UTF-16."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pysnid.errors import UserError
from pysnid.formats.annotations.tiers import RECORD, Document, Interval, Tier, is_record_line
from pysnid.formats.files import read_text, write_text
from pysnid.formats.rttm import MAX_SECONDS

# As in Praat, only strings, flags and free-standing numbers count. The long form adds other words.
_TOKEN = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|!.*|[^\s="]+|"')
_VALUE_STARTS = tuple('"<+-.0123456789')
_RECORD_TIER = f"{RECORD} (leave as it is)"


class _DamageError(ValueError):
    """Damage whose message is specific enough to show to the user."""


def read_textgrid(path: Path) -> Document:
    with path.open("rb") as stream:
        opening = stream.read(12)
    if opening == b"ooBinaryFile":
        raise UserError("is a binary TextGrid; in Praat, choose 'Save as text file'", path)
    is_wide = opening.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    text = _read_utf16(path) if is_wide else read_text(path)
    tokens = [token for token in _TOKEN.finditer(text) if token[0].startswith(_VALUE_STARTS)]
    values = [token[0] for token in tokens]
    if values[1:2] != ['"TextGrid"'] or not values[0].startswith('"ooTextFile'):
        raise UserError("is not a TextGrid as Praat's 'Save as text file' writes it", path)
    tier_start, tiers = 0, []
    try:
        duration = _seconds(values[3])
        for tier_start, parsed in _parse_tiers(values):  # noqa: B007  An error names its line.
            tiers.append(_as_tier(parsed))
    except (ValueError, IndexError) as error:
        cause = error if isinstance(error, _DamageError) else "is damaged or cut short"
        line = text.count("\n", 0, tokens[tier_start].start()) + 1
        raise UserError(f"{cause}; correct it, or save it again from Praat", path, line) from None

    record, kept = [], []
    for tier in tiers:
        lines = [line for interval in tier.intervals for line in interval.text.split("\n")]
        record_lines = list(filter(is_record_line, lines))
        record += record_lines
        if not record_lines:
            kept.append(tier)
    return Document(tuple(kept), duration=duration, record=tuple(record))


def write_textgrid(path: Path, document: Document) -> None:
    """Write the long form. The intervals of one tier must not overlap."""
    from praatio.utilities.textgrid_io import getTextgridAsStr  # Slow to import.

    tiers = list(document.tiers)
    if document.record:  # Praat keeps nothing but tiers when it saves.
        point = Interval(0.0, 0.0, "\n".join(document.record))
        tiers.append(Tier(_RECORD_TIER, (point,), is_points=True))
    ends = [interval.end for tier in tiers for interval in tier.intervals]
    extent = {"xmin": 0, "xmax": max([document.duration, *ends]) or 1.0}
    grid = extent | {"tiers": [extent | _as_praatio_tier(tier) for tier in tiers]}
    write_text(path, getTextgridAsStr(grid, "long_textgrid", True, minimumIntervalLength=0))


def _read_utf16(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-16")
    except UnicodeDecodeError as error:
        raise UserError(f"is damaged at byte {error.start}: not UTF-16 text", path) from None


def _parse_tiers(values: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each tier with the index of its first value. Damage raises ValueError or IndexError.

    praatio is given the bare values, which are the short form. In the long form it would drop
    minus signs, refuse exponents, and take "item [" in a text for the start of a tier.
    """
    from praatio.utilities.textgrid_io import parseTextgridStr  # Slow to import.

    if values[4:] in (["<absent>"], ["<exists>", "0"]):
        return
    # It takes a tier's bound that has no point, such as 5e-05, for an integer.
    pointed = (re.sub(r"^([-+]?\d+)([eE])", r"\1.0\2", value) for value in values[2:])
    short = "\n".join(['"ooTextFile short"', values[1], "", *pointed, ""])
    tiers = parseTextgridStr(short, includeEmptyIntervals=True)["tiers"]
    # praatio ignores the counts, and ends a tier at any damage without a word. The header has six
    # values and each tier's has five, of which the last is the count.
    used = 6
    for tier in tiers:
        yield used, tier
        if int(values[used + 4]) != len(tier["entries"]):
            raise _DamageError(f"the tier {tier['name']!r} is damaged: its size is not as stated")
        used += 5 + sum(map(len, tier["entries"]))
    if used != len(values) or int(values[5]) != len(tiers):
        raise ValueError("the counts are wrong")


def _as_tier(tier: dict[str, Any]) -> Tier:
    intervals, is_points = [], tier["class"] == "TextTier"
    for *times, text in tier["entries"]:
        start, end = _seconds(times[0]), _seconds(times[-1])
        if end < start:
            raise _DamageError(f"an interval ends at {end} s, before it starts at {start} s")
        if is_points or text:  # Praat fills the gaps with empty intervals.
            intervals.append(Interval(start, end, text))
    return Tier(tier["name"], tuple(intervals), is_points)


def _seconds(text: str) -> float:
    """Parse a time. Praat allows times before the audio starts, which are read as 0."""
    seconds = float(text)
    if not abs(seconds) <= MAX_SECONDS:  # This refuses NaN too.
        raise ValueError(f"{text} is not a time")
    return max(0.0, seconds)


def _as_praatio_tier(tier: Tier) -> dict[str, object]:
    if tier.is_points:
        points = [(point.start, point.text) for point in tier.intervals]
        return {"class": "TextTier", "name": tier.name, "entries": points}
    intervals, previous_end = [], 0.0
    for start, end, text in sorted(tier.intervals):
        start = max(previous_end, start)
        if end > start:
            # ELAN's annotations may be empty, but to Praat that is a gap.
            intervals.append((start, end, text.strip() or "-"))
            previous_end = end
    return {"class": "IntervalTier", "name": tier.name, "entries": intervals}
