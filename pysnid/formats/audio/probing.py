"""What the start of a file tells: whether it has sound, and when it was recorded."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum, auto
from itertools import islice
from pathlib import Path

import av

from pysnid.formats.audio.containers import (
    UNREADABLE,
    audio_streams,
    decode,
    kind_of,
    open_container,
    packets,
    pictures,
)

APPLE_TIME = "com.apple.quicktime.creationdate"
"""The tag that has the local time, and survives an export from the phone."""

_TRIED = 20
"""Packets, of which most must decode."""
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)[T ](\d\d)\D(\d\d)\D(\d\d)[.\d]*([+-]\d\d:?\d\d)?")


class Soundtrack(Enum):
    DECODES = auto()
    ABSENT = auto()
    UNREADABLE = auto()


def find_soundtrack(path: Path) -> Soundtrack:
    with suppress(*UNREADABLE), path.open("rb") as file:
        with open_container(file) as container:
            if pictures(container) and not container.streams.audio:
                return Soundtrack.ABSENT
            indices = [stream.index for stream in audio_streams(container)]
        for index in indices:
            with open_container(file) as container:
                stream = container.streams[index]
                tried = [
                    decode(stream, each) for each in islice(packets(container, stream), _TRIED)
                ]
            if any(tried) and tried.count(None) < len(tried) / 2:
                return Soundtrack.DECODES
    return Soundtrack.UNREADABLE


def read_tags(path: Path) -> tuple[dict[str, str], float]:
    """The tags of the file and its sound, by their names in lower case, and its seconds."""
    if not path.is_file():
        return {}, 0.0
    with suppress(*UNREADABLE), path.open("rb") as file, open_container(file) as container:
        streams = [stream.metadata for stream in container.streams.audio]
        tags = {k.lower(): v for each in (*streams, container.metadata) for k, v in each.items()}
        if kind_of(container) == "mxf":
            tags.setdefault("creation_time", tags.get("modification_date", ""))
        return tags, (container.duration or 0) / av.time_base
    return {}, 0.0


def find_time(path: Path) -> tuple[float, float] | None:
    """When the file says that it was recorded, and how long it lasts, in seconds."""
    tags, seconds = read_tags(path)
    written = [
        tags.get(APPLE_TIME),
        f"{tags.get('date')} {tags.get('creation_time')}",  # BWF has the two apart.
        tags.get("creation_time"),
        tags.get("date"),
    ]
    for found in filter(None, (_TIME.match(text or "") for text in written)):
        with suppress(ValueError):
            time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*found.groups("Z")))
            # A clock that was never set starts at its epoch.
            if time > datetime(1981, 1, 1, tzinfo=UTC):
                return time.timestamp(), seconds
    return None
