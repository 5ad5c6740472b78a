"""`pysnid init`: a copy of the recipes to work in."""

from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(help="Where to put the recipes.")]) -> None:
    """Copy the research recipes and their scripts into a folder.

    No file there is ever replaced. The copy runs with this installation, whether or not its
    environment is activated.

    Example: pysnid init my-recipes
    """
    from pysnid.formats.recipes import copy_recipes

    copy_recipes(folder)
    for recipe in sorted(folder.glob("egs/*/run.sh")):
        typer.echo(recipe)
