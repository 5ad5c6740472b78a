"""pysnid convert"""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="An annotation file, a folder or a data directory.")
    ],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="A folder, or a .rttm, .eaf, .TextGrid, .txt, .csv, .tsv or .cue file.",
        ),
    ],
    tier: Annotated[
        str | None,
        typer.Option(help="The tier whose texts are the singers, or NAME,NAME for a tier each."),
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="Write a file per recording into the folder OUT: "
            "rttm, eaf, textgrid, audacity, csv, tsv or cue.",
        ),
    ] = None,
    recording: Annotated[
        str | None, typer.Option(help="Which of several recordings, or the id for the only one.")
    ] = None,
    media: Annotated[
        Path | None,
        typer.Option(help="The audio, or a folder of it, for ELAN to link to. Default: beside IN."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Convert between RTTM, ELAN, Praat, Audacity labels and CSV.

    Example: pysnid convert tape.eaf tape.rttm --tier singers
    """
    from pysnid.stages import conversion

    for path in conversion.convert(source, out, tier, format_, recording, media, force):
        print(path)
