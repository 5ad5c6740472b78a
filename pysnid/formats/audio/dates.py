"""The day on which a night was recorded, as far as its files say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from pysnid.formats.audio.night import Night
from pysnid.formats.audio.probing import APPLE_TIME, read_tags

_DATE = re.compile(
    r"(\d{4})(?:\D?(\d\d)(?:\D?(\d\d)"
    r"(?:[T ](\d\d)\D?(\d\d)(?:\D?(\d\d))?[.\d]* ?(Z|[+-]\d\d:?\d\d)?)?)?)?(?!\d)"
)
_EPOCHS = (date(1904, 1, 1), date(1970, 1, 1), date(1980, 1, 1), date(2000, 1, 1))
"""Where the clocks start that were never set."""
_FIRST_RECORDING, _FIRST_DIGITAL_FILE = 1877, 1981


def date_of(night: Night) -> str:
    """The local date on which it began, as 2024-05-03 or as much of that as is known.

    It is empty if no file says. A file's own modification time tells only when it was copied.
    """
    for part in night.parts:
        if isinstance(path := part.audio.location, Path):
            dates = [*_dates(path, part.span.start)]
            if dates:
                return max((each for each in dates if each.startswith(dates[0])), key=len)
    return ""


def _dates(path: Path, seconds_into_night: float) -> Iterator[str]:
    """The most trusted first: an export or a transfer renews the container's own time."""
    tags, seconds = read_tags(path)
    day, created = tags.get("date", ""), tags.get("creation_time", "")
    is_bwf = re.fullmatch(r"\d\d\D\d\d\D\d\d", created)
    # Android stamps a file when it closes it.
    lead = seconds_into_night + (seconds if "com.android.version" in tags else 0)
    written = (
        (tags.get(APPLE_TIME, ""), seconds_into_night, _FIRST_DIGITAL_FILE),
        (f"{day} {created}" if is_bwf else day, seconds_into_night, _FIRST_RECORDING),
        (created, lead, _FIRST_DIGITAL_FILE),
    )
    for text, earlier, first_year in written:
        if found := _DATE.match(text.strip()):
            with suppress(ValueError, OverflowError, OSError):
                stated = date(int(found[1]), int(found[2] or 1), int(found[3] or 1))
                if stated.year >= first_year and all(abs((stated - e).days) > 1 for e in _EPOCHS):
                    zone = tags.get("com.samsung.android.utc_offset")
                    yield _local(found, earlier, zone)


def _local(found: re.Match[str], earlier: float, zone: str | None) -> str:
    *fields, offset = found.groups()
    if not fields[3]:
        return "-".join(filter(None, fields))
    time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*found.groups("00")) + (offset or ""))
    if offset == "Z":  # Unless the file names the party's time zone, this computer's must do.
        time = time.astimezone(datetime.strptime(zone, "%z").tzinfo if zone else None)
    return (time - timedelta(seconds=earlier)).date().isoformat()
