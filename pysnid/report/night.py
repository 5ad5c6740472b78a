"""The page for a night of songs. It plays the tracks themselves."""

from collections.abc import Sequence
from pathlib import Path

from pysnid.items.item import Item
from pysnid.report.page import write_page
from pysnid.report.style import GREY, colour, ticks


def write_night_report(
    songs: Sequence[Item],
    files: Sequence[str],
    draft: Path,
    *,
    name: str,
    duration: float,
    synthetic: bool = False,
) -> None:
    """Write the page, with a lane for each singer. A duet appears in both singers' lanes.

    `files` has the path of each song's track, and `duration` is the night's length in seconds.
    """
    lanes: dict[str, list[tuple[int, Item]]] = {}
    for index, song in enumerate(songs):
        for singer in song.singers or ("",):
            lanes.setdefault(singer, []).append((index, song))
    write_page(
        "night",
        draft,
        ("playlist.js", "night.js"),
        name=name,
        duration=duration,
        songs=songs,
        files=files,
        has_picture=any(file.endswith(".mp4") for file in files),
        lanes=lanes,
        colours={singer: colour(index) if singer else GREY for index, singer in enumerate(lanes)},
        ticks=ticks(duration, most=8),
        synthetic=synthetic,
    )
