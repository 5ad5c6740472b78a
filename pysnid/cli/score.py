"""pysnid score"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.options import Tier


def score(
    reference: Annotated[
        Path,
        typer.Argument(metavar="REF", help="An annotation file, a folder or a data directory."),
    ],
    hypothesis: Annotated[
        Path, typer.Argument(metavar="HYP", help="The same, or the folder that diarize wrote.")
    ],
    uem: Annotated[Path | None, typer.Option(help="The stretches to score.")] = None,
    collar: Annotated[
        float, typer.Option(help="Seconds left unscored on each side of a reference edge.")
    ] = 0.0,
    ignore_overlap: Annotated[
        bool, typer.Option("--ignore-overlap", help="Leave out where the reference has two voices.")
    ] = False,
    tier: Tier = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Compare turns with a reference: DER and its parts, JER and boundary F.

    Example: pysnid score reference.rttm out/rttm --uem out/uem --collar 0.25
    """
    from pysnid.pipelines import scoring

    scores = scoring.score(reference, hypothesis, uem, collar, ignore_overlap, tier)
    print(scores.as_json() if as_json else scores.table())
