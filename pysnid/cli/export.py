"""pysnid export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import staged_progress

logger = logging.getLogger(__name__)


def export(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="The folder that diarize or tracks wrote.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to hand over.")],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="eaf|textgrid|audacity|csv|cue",
            help="The kinds of annotation file. May be repeated. Default: those in RESULTS.",
        ),
    ] = None,
    audio: Annotated[
        bool, typer.Option("--audio", help="Add the recordings or tracks, and the report.")
    ] = False,
    recordings: Annotated[
        list[str] | None,
        typer.Option(
            "--recording", metavar="ID|FILE", help="Only this recording. May be repeated."
        ),
    ] = None,
    singers: Annotated[
        list[str] | None,
        typer.Option("--singer", metavar="NAME", help="Only this person's items. May be repeated."),
    ] = None,
    items: Annotated[
        list[str] | None,
        typer.Option("--item", metavar="RECORDING:NUMBER", help="Only this item. May be repeated."),
    ] = None,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Cut a tagged file for each item, in DIR/tracks.")
    ] = False,
    audio_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="Of those files: flac, m4a, mp3, opus or mp4. Default: a night's own, or flac.",
        ),
    ] = None,
    by_singer: Annotated[
        bool, typer.Option("--by-singer", help="Put those files in a folder for each singer.")
    ] = False,
    even_loudness: Annotated[
        bool, typer.Option("--even-loudness", help="Bring each of those files to -23 LUFS.")
    ] = False,
) -> None:
    """Write a catalogue for someone else, as CSV and JSON, with no bookkeeping or voiceprints.

    If you choose recordings, singers or items, nothing of the others is in any file or audio.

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
