"""pysnid review"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.options import Encoder


def review(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="What diarize, its recipe or tracks wrote.")
    ],
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, help="By default, any that is free.", show_default=False),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    enroll: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="For tracks: the model that the page teaches."),
    ] = None,
    encoder: Encoder = None,
) -> None:
    """Listen to a result in your browser, and correct it there. Ctrl-C ends it.

    Each correction is saved at once, and the other files in DIR follow.

    Example: pysnid review results
    """
    import threading
    import webbrowser

    from pysnid.app.server import Server
    from pysnid.app.session import ReviewSession

    with Server(port) as server:
        session = ReviewSession(folder, enroll, encoder)
        print(server.address, flush=True)
        if not no_browser:
            # A browser in the terminal does not return until it has been served.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve(session)
