"""Praat's TextGrid: long or short text, in UTF-8 or UTF-16."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.tiers import RECORD, Document, Interval, Tier, is_record_line
from pysnid.formats.files import read_text, write_text
from pysnid.formats.rttm import MAX_SECONDS

# As in Praat, only strings, flags and free-standing numbers count. The long form adds other words.
_TOKEN = re.compile(r'"[^"]*+(?:""[^"]*+)*+"|!.*|[^\s="]+|"')
_VALUE_STARTS = tuple('"<+-.0123456789')
_RECORD_TIER = f"{RECORD} (leave as it is)"


def read_textgrid(path: Path) -> Document:
    with path.open("rb") as stream:
        opening = stream.read(12)
    if opening == b"ooBinaryFile":
        raise UserError("is a binary TextGrid; in Praat, choose 'Save as text file'", path)
    is_wide = opening.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    values = _Values(_read_utf16(path) if is_wide else read_text(path), path)
    if not values.string().startswith("ooTextFile") or values.string() != "TextGrid":
        raise values.error("is not a TextGrid as Praat's 'Save as text file' writes it")
    values.time()
    duration = values.time()
    has_tiers = values.take("<exists>") != "<absent>"
    tiers = [_read_tier(values) for _ in range(values.count() if has_tiers else 0)]
    values.finish()

    record, kept = [], []
    for tier in tiers:
        lines = [line for interval in tier.intervals for line in interval.text.split("\n")]
        record += (found := list(filter(is_record_line, lines)))
        if not found:
            kept.append(tier)
    return Document(tuple(kept), duration=duration, record=tuple(record))


def write_textgrid(path: Path, document: Document) -> None:
    """Write the long form. The intervals of one tier must not overlap."""
    tiers = list(document.tiers)
    if document.record:  # Praat keeps nothing but tiers when it saves.
        point = Interval(0.0, 0.0, "\n".join(document.record))
        tiers.append(Tier(_RECORD_TIER, (point,), is_points=True))
    ends = [interval.end for tier in tiers for interval in tier.intervals]
    end = max([document.duration, *ends]) or 1.0
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {end}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, tier in enumerate(tiers, 1):
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in _tier_lines(tier, end))]
    write_text(path, "\n".join(lines) + "\n")


class _Values:
    """The values of a Praat text file, taken one at a time."""

    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path, self._position = text, path, 0
        self._tokens = (m for m in _TOKEN.finditer(text) if m[0].startswith(_VALUE_STARTS))

    def error(self, message: str) -> UserError:
        return UserError(message, self._path, self._text.count("\n", 0, self._position) + 1)

    def take(self, wanted: str) -> str:
        token = next(self._tokens, None)
        if token is None:
            raise self.error(f"ends where a TextGrid has {wanted}")
        self._position = token.start()
        return token[0]

    def string(self) -> str:
        token = self.take("a quoted text")
        if len(token) < 2 or not token.startswith('"'):
            raise self.error(f"expected a quoted text, found {token[:40]!r}")
        return token[1:-1].replace('""', '"')

    def count(self) -> int:
        token = self.take("a count")
        if not re.fullmatch(r"[0-9]{1,9}", token):
            raise self.error(f"expected a count, found {token[:40]!r}")
        return int(token)

    def time(self) -> float:
        """Praat allows times before the audio starts, which are read as 0."""
        token = self.take("a time")
        try:
            if abs(seconds := float(token)) <= MAX_SECONDS:
                return max(0.0, seconds)
        except ValueError:
            pass
        raise self.error(f"expected a time in seconds, found {token[:40]!r}")

    def finish(self) -> None:
        if token := next(self._tokens, None):
            self._position = token.start()
            raise self.error("holds more than its counts of tiers and intervals say")


def _read_utf16(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-16")
    except UnicodeDecodeError as error:
        raise UserError(f"is damaged at byte {error.start}: not UTF-16 text", path) from None


def _read_tier(values: _Values) -> Tier:
    kind = values.string()
    if kind not in ("IntervalTier", "TextTier"):
        raise values.error(f"expected IntervalTier or TextTier, found {kind[:40]!r}")
    name, is_points = values.string(), kind == "TextTier"
    values.time(), values.time()
    intervals = []
    for _ in range(values.count()):
        start = values.time()
        end = start if is_points else values.time()
        if end < start:
            raise values.error(f"an interval ends at {end} s, before it starts at {start} s")
        text = values.string()
        if is_points or text.strip():  # Praat fills the gaps with empty intervals.
            intervals.append(Interval(start, end, text))
    return Tier(name, tuple(intervals), is_points)


def _tier_lines(tier: Tier, end: float) -> Iterator[str]:
    yield f"class = {_quote('TextTier' if tier.is_points else 'IntervalTier')}"
    yield from (f"name = {_quote(tier.name)}", "xmin = 0", f"xmax = {end}")
    if tier.is_points:
        yield f"points: size = {len(tier.intervals)}"
        for number, point in enumerate(sorted(tier.intervals), 1):
            yield from (f"points [{number}]:", f"    number = {point.start}")
            yield f"    mark = {_quote(point.text)}"
    else:
        filled = list(_fill_gaps(tier, end))
        yield f"intervals: size = {len(filled)}"
        for number, (start, stop, text) in enumerate(filled, 1):
            yield from (f"intervals [{number}]:", f"    xmin = {start}", f"    xmax = {stop}")
            yield f"    text = {_quote(text)}"


def _fill_gaps(tier: Tier, end: float) -> Iterator[Interval]:
    reached = 0.0
    for interval in sorted(tier.intervals):
        if interval.start > reached:
            yield Interval(reached, interval.start, "")
        if interval.end > (start := max(reached, interval.start)):
            # ELAN's annotations may be empty, but to Praat that is a gap.
            yield Interval(start, interval.end, interval.text.strip() or "-")
        reached = max(start, interval.end)
    if end > reached:
        yield Interval(reached, end, "")


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
