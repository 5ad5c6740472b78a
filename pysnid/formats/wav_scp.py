"""The values of wav.scp and segments."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from pysnid.formats.audio import Audio, Command
from pysnid.formats.ids import one_line
from pysnid.formats.tables import locate

_OUR_PIPE = re.compile(
    r"pysnid data decode(?: --channel ([0-9]{1,4}))? (file|pipe):([\w%/.~-]+) \|"
)


def parse_recording(value: str, folder: Path) -> Audio:
    """Raises ValueError with the cause."""
    if ours := _OUR_PIPE.fullmatch(value):
        channel, kind, escaped = ours.groups()
        text = os.fsdecode(unquote_to_bytes(escaped))
        if "\0" in text:
            raise ValueError("a path or command cannot hold %00")
        location = locate(text, folder) if kind == "file" else Command(text)
        return Audio(location, None if channel is None else int(channel))
    if not value.strip("| "):
        raise ValueError("expected 'recording path', or a command that ends in |")
    if value.endswith("|"):
        return Audio(Command(value[:-1].rstrip()))
    return Audio(locate(value, folder))


def format_recording(audio: Audio) -> str:
    """The path or command itself, wherever that says it all.

    For Kaldi and Lhotse, only a pipe can choose a channel or name a file such as `a.wav|`. Ours
    is percent-encoded, so no name reaches their shell, and we read it without running it.
    """
    location, plain = audio.location, str(audio.location)
    if isinstance(location, Command):
        is_plain, kind, text = True, "pipe", location.text
    else:
        is_plain, kind, text = plain == one_line(plain) and plain[-1] != "|", "file", plain
    if is_plain and audio.channel is None:
        return plain
    option = "" if audio.channel is None else f" --channel {audio.channel}"
    return f"pysnid data decode{option} {kind}:{quote(os.fsencode(text))} |"


def parse_segment(value: str, recordings: dict[str, Audio]) -> tuple[str, Audio]:
    """The recording's id and the stretch of it. Raises ValueError with the cause."""
    fields = value.split()
    if len(fields) not in (3, 4):
        raise ValueError("expected 'utterance recording start end'")
    if fields[0] not in recordings:
        raise ValueError(f"the recording {fields[0]} is not in wav.scp")
    try:
        start, end = (float(field.replace(",", ".")) for field in fields[1:3])
    except ValueError:
        start = end = math.nan
    if not (0 <= start < 1e7 and (start < end < 1e7 or end == -1)):
        raise ValueError(f"expected a start and a later end in seconds: {fields[1]} {fields[2]}")
    audio = replace(recordings[fields[0]], start=start, end=None if end == -1 else end)
    if len(fields) == 4:
        if not re.fullmatch("[0-9]{1,4}", fields[3]):
            raise ValueError(f"expected a channel, counted from 0, not {fields[3]}")
        if audio.channel is None:
            audio = replace(audio, channel=int(fields[3]))
    return fields[0], audio


def format_segment(recording: str, audio: Audio) -> str:
    end = audio.start + audio.duration() if audio.end is None else audio.end
    # Seven decimals name a sample at any rate.
    times = (f"{seconds:.7f}".rstrip("0").rstrip(".") for seconds in (audio.start, end))
    return " ".join([recording, *times])
