"""What a spreadsheet does to numbers and dates by merely opening and saving their file.

Only the forms that a spreadsheet is known to write count. Any other change is a person's edit.
"""

import math
import re
from collections.abc import Iterable
from datetime import date

_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]{1,2})?")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_SHORT_MONTHS = tuple(month[:3] for month in _MONTHS)
_SHORT_MONTH = f"(?:{'|'.join(_SHORT_MONTHS)})"
_DATE_PART = rf"(?:[0-9]{{1,2}}|(?:19|20)[0-9]{{2}}|{'|'.join(_MONTHS)}|sept|{_SHORT_MONTH})"
_DATE = re.compile(rf"{_DATE_PART}(?:(?:[-/. ]|, ){_DATE_PART}){{1,2}}")
_SHOWN_WITH_MONTH = re.compile(
    rf"[0-9]{{1,2}}-{_SHORT_MONTH}(?:-[0-9]{{2}})?|{_SHORT_MONTH}-[0-9]{{2}}"
    rf"|[0-9]{{2}}\. {_SHORT_MONTH}(?: [0-9]{{2}})?"
)
"""As in 2-Jan, 12-May-87, May-87 and 04. Feb."""
_SHOWN_IN_FIGURES = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1(?:19|20)?[0-9]{2}")


def is_resaved(saved: str, written: str) -> bool:
    """Whether a cell is as we wrote it, or as a spreadsheet shows that: 007 as 7, 1-2 as 2-Jan."""
    if saved == written or (saved in ("TRUE", "FALSE") and saved == written.upper()):
        return True
    if _NUMBER.fullmatch(saved) and _NUMBER.fullmatch(written):
        now, then = (float(text.replace(",", ".")) for text in (saved, written))
        if "E" in saved:
            return math.isclose(now, then, rel_tol=1e-5)
        return now == then and len(saved) <= len(written)  # Only a person adds zeros.
    return _is_resaved_time(saved, written) or _is_resaved_date(saved.lower(), written.lower())


def restored(saved: str, written: Iterable[str]) -> str:
    """The one text of ours that a cell is a resaved form of, or else the cell."""
    sources = {text for text in written if is_resaved(saved, text)}
    return sources.pop() if len(sources) == 1 else saved


def _is_resaved_time(saved: str, written: str) -> bool:
    """A spreadsheet fills 3:25 out to 03:25:00."""
    now, then = _CLOCK.fullmatch(saved), _CLOCK.fullmatch(written)
    if not (now and then) or len(saved) < len(written):
        return False
    return [*map(int, now.groups("0"))] == [*map(int, then.groups("0"))]


def _is_resaved_date(saved: str, written: str) -> bool:
    if not _DATE.fullmatch(written) or _shape(saved) == _shape(written):
        return False
    if _SHOWN_WITH_MONTH.fullmatch(saved):
        return _have_same_parts(_date_parts(saved), _date_parts(written))
    shown = _SHOWN_IN_FIGURES.fullmatch(saved)
    # A spreadsheet keeps a month's name. A person who adds a year keeps their own separator.
    if not shown or re.search("[a-z]", written) or shown[1] in written:
        return False
    parts = _date_parts(written)
    if len(parts) == 3:
        return _have_same_parts(_date_parts(saved), parts)
    # A day and a month are given the year in which the file was opened.
    this_year = date.today().year
    years = this_year, this_year - 1
    return any(_have_same_parts(_date_parts(saved), [*parts, year]) for year in years)


def _shape(text: str) -> str:
    return re.sub(r"[0-9]+", "0", re.sub(r"[a-z]+", "a", text))


def _date_parts(text: str) -> list[int]:
    parts = re.findall("[0-9]+|[a-z]+", text)
    return [int(part) if part.isdigit() else 1 + _SHORT_MONTHS.index(part[:3]) for part in parts]


def _have_same_parts(first: list[int], second: list[int]) -> bool:
    """In any order, and with or without the century."""
    return sorted(part % 100 for part in first) == sorted(part % 100 for part in second)
