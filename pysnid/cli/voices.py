"""`pysnid voices`: what egs/models calls to fit and measure the voice scorer."""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.options import Encoder
from pysnid.cli.sounds import Out, Seed, require, write_figures
from pysnid.errors import UserError

Network = Annotated[
    str, typer.Option(metavar="builtin|campplus|FILE", help="The network that embeds the voices.")
]

app = typer.Typer(help="Fit the scorer that says whether two voices are one.", no_args_is_help=True)


@app.command()
def train(
    sets: Annotated[
        list[str],
        typer.Argument(help="The sets to learn from, each as FOLD:WEIGHT:DATA_DIRECTORY."),
    ],
    out: Out,
    steps: Annotated[int, typer.Option(metavar="N", min=1, help="How many batches to learn from.")],
    encoder: Encoder = None,
    seed: Seed = 0,
) -> None:
    """Train the built-in network, its whitening and its cohort.

    OUT/all learns from every set. For each fold N but 0, OUT/foldN learns without that fold's sets.

    Example: pysnid voices train --steps 500 0:3:data/singers 1:1:data/others exp/views
    """
    numbered = [_numbered(argument, "FOLD:WEIGHT") for argument in sets]
    require("torch", "sklearn")
    from pysnid.frontend.whisper import Stem
    from pysnid.lab.training import voice_network
    from pysnid.pipelines.methods import find_encoder

    folder = find_encoder(encoder)
    voice_sets = [voice_network.VoiceSet(path, weight, fold) for (fold, weight), path in numbered]
    voice_network.train(voice_sets, out, steps, Stem(folder) if folder else None, seed)


@app.command()
def calibrate(
    views: Annotated[Path, typer.Argument(help="What `pysnid voices train` wrote.")],
    mixes: Annotated[
        list[str],
        typer.Argument(help="Each is FOLD:FOLDER, which holds mixes and their corpus as clips/."),
    ],
    out: Out,
    backing: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A data directory of backing, in place of generated tracks."
        ),
    ] = None,
    voice_model: Network = "builtin",
    encoder: Encoder = None,
    seed: Seed = 0,
) -> None:
    """Fit the weights that turn scores into likelihood ratios.

    It writes a whole scorer as OUT/all, and another for each fold.

    Example: pysnid voices calibrate exp/views 1:data/mixes/others exp/scorer
    """
    numbered = [_numbered(argument, "FOLD") for argument in mixes]
    require("sklearn")
    from pysnid.lab.training import calibration

    corpora = [calibration.Mixes(path, fold) for (fold,), path in numbered]
    network, folder = _networks(voice_model, encoder)
    calibration.calibrate(views, corpora, out, folder, backing, seed, network)


@app.command()
def measure(
    scorers: Annotated[Path, typer.Argument(help="What `pysnid voices calibrate` wrote.")],
    data: Annotated[Path, typer.Argument(help="The benchmark recordings.")],
    out: Out,
    voice_model: Network = "builtin",
    encoder: Encoder = None,
) -> None:
    """Measure the scorers on singers whom they have not heard.

    Each corpus is scored by the fold that left it out. The figures are kept in OUT/figures.txt.

    Example: pysnid voices measure exp/scorer data exp/unseen
    """
    from itertools import chain

    from pysnid.lab.benchmarks import duets, items, memos, night, tapes, verification
    from pysnid.lab.benchmarks.harness import Scorers

    network, folder = _networks(voice_model, encoder)
    data, unseen = data.absolute(), Scorers.of_folds(scorers, network)
    figures = chain(
        verification.measure(data, unseen),
        tapes.measure(data, unseen),
        items.measure(data, unseen),
        duets.measure(data, unseen),
        night.measure(data, unseen),
        memos.measure(data, unseen, folder),
    )
    write_figures(figures, "pysnid voices measure", [scorers, data], out)


def _networks(voice_model: str, encoder: str | None) -> tuple[str, str]:
    """The scorer's network, and the folder of the encoder, which only the built-in one needs."""
    from pysnid.pipelines.methods import find_encoder
    from pysnid.pipelines.voice_model import choose_scorer, ready
    from pysnid.voice.scorer import Scorer

    scorer = ready(choose_scorer(Scorer(), voice_model))
    return scorer.network, find_encoder(encoder) if scorer.is_builtin else ""


def _numbered(argument: str, numbers: str) -> tuple[list[int], Path]:
    *words, folder = argument.split(":", numbers.count(":") + 1)
    if len(words) <= numbers.count(":") or not all(word.isdecimal() for word in words):
        raise UserError(f"expected {numbers}:FOLDER with whole numbers, not {argument!r}")
    return [*map(int, words)], Path(folder)
