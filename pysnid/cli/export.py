"""pysnid export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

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
) -> None:
    """Copy a result for someone else: annotations and tables, with no bookkeeping or voiceprints.

    Example: pysnid export results --out deposit --format eaf
    """
    from pysnid.project.project import Project

    Project.open(results).export(out, formats or (), audio)
    logger.info("Wrote %s, %s", out, "with audio" if audio else "without audio")
