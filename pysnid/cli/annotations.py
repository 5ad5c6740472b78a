"""pysnid convert and score: the commands that take annotation files."""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.options import Tier
from pysnid.errors import UserError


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
        typer.Option(
            metavar="NAME",
            help="The ELAN or Praat tier whose texts are the singers. If each singer has a tier, "
            "list them as NAME,NAME.",
        ),
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="Write a file for each recording into the folder OUT. The formats are rttm, "
            "eaf, textgrid, audacity, csv, tsv and cue.",
        ),
    ] = None,
    recording: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The recording to convert, or the id to give it if it is the only one.",
        ),
    ] = None,
    media: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The audio for ELAN to link to, or its folder. By default, pysnid uses what IN "
            "links to, or looks beside IN.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Convert between RTTM, ELAN, Praat, Audacity labels and CSV.

    Example: pysnid convert tape.eaf tape.rttm --tier singers
    """
    from pysnid.stages import conversion

    for path in conversion.convert(source, out, tier, format_, recording, media, force):
        print(path)


def score(
    reference: Annotated[
        Path,
        typer.Argument(
            metavar="REF",
            help="The reference: an annotation file, a folder of them or a data directory.",
        ),
    ],
    hypotheses: Annotated[
        list[Path],
        typer.Argument(
            metavar="HYP",
            help="Each system's turns, in any of those forms or as a folder that diarize wrote.",
        ),
    ],
    uem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score only the segments in this UEM file.")
    ] = None,
    collar: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            help="Do not score this many seconds on each side of every edge in the reference.",
        ),
    ] = 0.0,
    ignore_overlap: Annotated[
        bool,
        typer.Option(
            "--ignore-overlap", help="Do not score where the reference has two or more voices."
        ),
    ] = False,
    tier: Tier = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON in place of a table.")
    ] = False,
) -> None:
    """Score one or more diarizations against a reference.

    For one hypothesis, it prints each recording's DER and its parts, JER and boundary F. For
    several, it prints their totals with 95 % intervals, and each one's difference from the first.

    Example: pysnid score reference.rttm ours/rttm theirs.rttm --collar 0.25
    """
    from pysnid.pipelines import scoring

    options = uem, collar, ignore_overlap, tier
    by_name = {str(path): path for path in hypotheses}
    if len(by_name) < len(hypotheses):
        raise UserError("a hypothesis is given twice; give each one once")
    scores: scoring.Scores | scoring.ComparedScores
    if len(hypotheses) == 1:
        scores = scoring.score(reference, hypotheses[0], *options)
    else:
        scores = scoring.compare(reference, by_name, *options)
    print(scores.as_json() if as_json else scores.table())
