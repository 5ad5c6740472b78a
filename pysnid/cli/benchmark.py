"""pysnid benchmark"""

import os
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from pysnid.cli.options import OneOffVoiceModel
from pysnid.errors import UserError

Topic = Literal[
    "identification",
    "memos",
    "verification",
    "night",
    "long-night",
    "items",
    "tapes",
    "transfers",
    "duets",
    "diarization",
    "detector",
    "linking",
    "search",
    "scoring",
    "inputs",
    "report",
    "review",
    "quantization",
    "speed",
    "everyday",
    "peer",
    "scale",
    "cores",
]


def benchmark(
    topic: Annotated[
        Topic, typer.Argument(metavar="TOPIC", help=f"One of {', '.join(get_args(Topic))}.")
    ],
    data: Annotated[Path, typer.Argument(help="The folder of benchmark recordings.")],
    voice_model: OneOffVoiceModel = None,
) -> None:
    """Measure the figures that the manual reports.

    Example: pysnid benchmark speed benchmark-data
    """
    if not data.is_dir():
        raise UserError(
            "is not a folder; give the folder that holds the benchmark recordings", data
        )
    from pysnid.pipelines.voice_model import VARIABLE, choose_scorer
    from pysnid.voice.scorer import Scorer

    # Through the environment, it reaches the commands that a benchmark starts too.
    os.environ[VARIABLE] = choose_scorer(Scorer(), voice_model).network
    module = import_module(f"pysnid.lab.benchmarks.{topic.replace('-', '_')}")
    for figure in module.measure(data.absolute()):
        print(figure, flush=True)
