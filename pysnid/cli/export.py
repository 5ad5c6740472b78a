"""pysnid export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import staged_progress

logger = logging.getLogger(__name__)


def export(
    results: Annotated[
        Path,
        typer.Argument(
            metavar="RESULTS", help="The project's folder, which diarize or tracks wrote."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the copy into.")],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="eaf|textgrid|audacity|csv|cue",
            help="Write annotation files of this kind, in place of those that RESULTS has. You "
            "can repeat this option.",
        ),
    ] = None,
    audio: Annotated[
        bool, typer.Option("--audio", help="Add the recordings or tracks, and the report.")
    ] = False,
    recordings: Annotated[
        list[str] | None,
        typer.Option(
            "--recording",
            metavar="ID|FILE",
            help="Export only this recording. Repeat it for several.",
        ),
    ] = None,
    singers: Annotated[
        list[str] | None,
        typer.Option(
            "--singer",
            metavar="NAME",
            help="Export only this person's items. Repeat it for several.",
        ),
    ] = None,
    items: Annotated[
        list[str] | None,
        typer.Option(
            "--item",
            metavar="RECORDING:NUMBER",
            help="Export only this item. Repeat it for several.",
        ),
    ] = None,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Cut a tagged file for each item, in DIR/tracks.")
    ] = False,
    audio_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="Cut the tracks as flac, m4a, mp3, opus or mp4. The default is flac, or the "
            "format that a night's tracks have.",
        ),
    ] = None,
    by_singer: Annotated[
        bool, typer.Option("--by-singer", help="Put the tracks in a folder for each singer.")
    ] = False,
    even_loudness: Annotated[
        bool, typer.Option("--even-loudness", help="Make all the tracks equally loud (-23 LUFS).")
    ] = False,
) -> None:
    """Write a copy of a project's results for someone else.

    The copy has the catalogue as CSV and JSON. It has no history or voiceprints, and no audio
    unless you ask for it. If you choose recordings, singers or items, the others are left out of
    every table and silenced in the audio.

    Example: pysnid export results --out deposit --format eaf
    """
    from pysnid.project.project import Project

    with staged_progress() as tell:
        Project.open(results).export(
            out,
            formats or (),
            audio,
            recordings=recordings or (),
            singers=singers or (),
            items=items or (),
            tracks=tracks,
            audio_format=audio_format,
            by_singer=by_singer,
            even_loudness=even_loudness,
            progress=tell,
        )
    has_audio = audio or tracks or audio_format or by_singer or even_loudness
    logger.info("Wrote %s, %s", out, "with audio" if has_audio else "without audio")
