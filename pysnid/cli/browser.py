"""pysnid app and pysnid review"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pysnid.cli.options import Encoder

if TYPE_CHECKING:
    from pysnid.app.library import Library

Port = Annotated[
    int,
    typer.Option(
        metavar="N",
        min=0,
        max=65535,
        help="The port to use. By default, any that is free.",
        show_default=False,
    ),
]
NoBrowser = Annotated[
    bool, typer.Option("--no-browser", help="Print the address, and do not open a browser.")
]

logger = logging.getLogger(__name__)


def app(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER", help="The folder that holds your projects. It is made if need be."
        ),
    ] = Path("~/pysnid-projects"),
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Do everything in your browser, from start to finish.

    Leave this command running while you work, and press Ctrl-C to end it.

    Example: pysnid app
    """
    from pysnid.app.library import Library

    library = Library.of_folder(folder.expanduser())
    logger.info("Your projects are in %s. Press Ctrl-C here when you have finished.", library.place)
    _serve(library, port, no_browser)


def review(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A folder that diarize, its recipe or tracks wrote."),
    ],
    port: Port = 0,
    no_browser: NoBrowser = False,
    enroll: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="For a night, the model that remembers the singers."),
    ] = None,
    encoder: Encoder = None,
) -> None:
    """Listen to a project in your browser, and correct it.

    Each correction is saved at once, and the other files in DIR follow. Ctrl-C ends it.

    Example: pysnid review results
    """
    from pysnid.app.library import Library

    _serve(Library.of_project(folder, enroll, encoder), port, no_browser)


def _serve(library: "Library", port: int, no_browser: bool) -> None:
    import threading
    import webbrowser

    from pysnid.app.server import Server

    with Server(library, port) as server:
        print(server.address, flush=True)
        if not no_browser:
            # A browser in the terminal does not return until it has been served.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve()
