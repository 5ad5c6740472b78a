"""A cue sheet, by which a player or a splitter finds the items of one recording."""

import logging
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pysnid.formats.files import write_text
from pysnid.formats.ids import one_line
from pysnid.items.item import Item

CUE = "cue"
FRAMES_PER_SECOND, _MOST_TRACKS, _LONGEST_TEXT = 75, 99, 80
_FILE_TYPES = {".mp3": "MP3", ".aif": "AIFF", ".aiff": "AIFF"}
"""By custom, any other audio is WAVE."""
REST_TITLE = "(rest of the recording)"
_SHORTEST_REST = 1.0
"""Seconds. Less than this after the last item is not worth a track."""

logger = logging.getLogger(__name__)


def write_cue(
    path: Path, recording: str, media: str, items: Sequence[Item], duration: float = 0.0
) -> None:
    """Write a cue sheet with a track for each item.

    Parameters
    ----------
    path
        The file to write, in a draft folder.
    recording
        The title of the sheet.
    media
        The path from the sheet's folder to the audio.
    items
        The items. If there are more than 99, only the longest are written.
    duration
        The recording's length in seconds, or 0 if that is not known.
    """
    if len(items) > _MOST_TRACKS:
        message = "%s: has only the %d longest of %d items, since a cue sheet holds no more"
        logger.warning(message, path.name, _MOST_TRACKS, len(items))
    if '"' in media:
        logger.warning(
            "%s: some players will not find %s, because its name has quotes in it; rename that "
            "file if yours does not",
            path.name,
            media,
        )
    longest = sorted(items, key=lambda item: -item.span.duration)[:_MOST_TRACKS]
    # A sheet must have a track.
    tracks = sorted(longest, key=lambda item: item.span) or [Item(0, 0, title=recording)]
    file_type = _FILE_TYPES.get(PurePosixPath(media).suffix.lower(), "WAVE")
    lines = [f"TITLE {_quoted(recording)}", f'FILE "{one_line(media)}" {file_type}']
    previous_end = 0
    for number, item in enumerate(tracks, 1):
        start, end = (round(time * FRAMES_PER_SECOND) for time in item.span)
        lines += [f"  TRACK {number:02} AUDIO", f"    TITLE {_quoted(item.title or item.kind)}"]
        if item.singers:
            lines.append(f"    PERFORMER {_quoted(item.credit)}")
        if previous_end < start:  # Only the gap before a track can say where the last one ended.
            lines.append(f"    INDEX 00 {_clock(previous_end)}")
        lines.append(f"    INDEX 01 {_clock(start)}")
        previous_end = end
    ends_with_recording = duration > 0 and duration - tracks[-1].span.end < _SHORTEST_REST
    if items and not ends_with_recording:
        lines += _ending(len(tracks), previous_end)
    write_text(path, "".join(f"{line}\n" for line in lines))


def _ending(num_tracks: int, end: int) -> list[str]:
    """Make the lines that end the last item at this frame.

    A track lasts until the next one, so the rest of the recording needs a track of its own. In a
    full sheet, a further index of the last track is all that can mark the place.
    """
    if num_tracks == _MOST_TRACKS:
        return [f"    INDEX 02 {_clock(end)}"]
    return [
        f"  TRACK {num_tracks + 1:02} AUDIO",
        f"    TITLE {_quoted(REST_TITLE)}",
        f"    INDEX 01 {_clock(end)}",
    ]


def _quoted(text: str) -> str:
    """Quote a text. The format has no escapes, though some readers take a backslash for one."""
    plain = one_line(text).replace('"', "'").replace("\\", "/")
    return f'"{plain[:_LONGEST_TEXT]}"'


def _clock(frames: int) -> str:
    seconds, frame = divmod(frames, FRAMES_PER_SECOND)
    return f"{seconds // 60:02}:{seconds % 60:02}:{frame:02}"
