"""pysnid benchmark"""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from pysnid.errors import UserError

Topic = Literal[
    "identification",
    "memos",
    "verification",
    "night",
    "long-night",
    "items",
    "tapes",
    "diarization",
    "detector",
    "linking",
    "scoring",
    "inputs",
    "report",
    "review",
    "speed",
    "scale",
]


def benchmark(
    topic: Annotated[Topic, typer.Argument(metavar="TOPIC", help=", ".join(get_args(Topic)))],
    data: Annotated[Path, typer.Argument(help="The folder of benchmark recordings.")],
) -> None:
    """Measure the figures that the manual reports.

    Example: pysnid benchmark speed benchmark-data
    """
    if not data.is_dir():
        raise UserError("is not a folder", data)
    module = import_module(f"pysnid.benchmarks.{topic.replace('-', '_')}")
    for figure in module.measure(data.absolute()):
        print(figure, flush=True)
