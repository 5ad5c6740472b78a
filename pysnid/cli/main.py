"""The `pysnid` command."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer

from pysnid import __version__
from pysnid.cli import (
    annotations,
    benchmark,
    browser,
    corpus,
    data,
    diarization,
    editing,
    export,
    identification,
    init,
    search,
    sounds,
    step,
    tracks,
    verification,
    voices,
)
from pysnid.cli.console import naming_option, show_error, show_notes
from pysnid.errors import UserError

INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    browser.app,
    identification.enroll,
    identification.identify,
    diarization.diarize,
    tracks.tracks,
    browser.review,
    search.search,
    search.people,
    editing.remove,
    editing.undo,
    editing.redo,
    editing.forget,
    verification.embed,
    verification.verify,
    verification.calibrate,
    annotations.score,
    annotations.convert,
    export.export,
    init.init,
    benchmark.benchmark,
):
    app.command()(command)
app.add_typer(identification.model_app, name="model")
app.add_typer(data.app, name="data")
app.add_typer(corpus.app, name="corpus")
app.add_typer(sounds.app, name="sounds")
app.add_typer(voices.app, name="voices")
app.add_typer(step.app, name="step")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pysnid {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find out who is singing in your recordings, and when.

    Use app to do everything in your browser. In the terminal, diarize catalogues tapes, and tracks
    cuts a karaoke night into songs. To learn about any command, add --help after it.

    Example: pysnid diarize tapes --out results
    """


def _flags() -> set[str]:
    """List the options that take no value. The word after one of them is not its own."""
    commands: list[Any] = [typer.main.get_command(app)]
    flags = {"--"}
    while commands:
        command = commands.pop()
        commands += getattr(command, "commands", {}).values()
        for parameter in command.params:
            if getattr(parameter, "is_flag", False):
                flags.update(parameter.opts, parameter.secondary_opts)
    return flags


def main() -> None:
    # We spread recordings over the cores. BLAS threads would only compete with that, and would
    # make results depend on the number of cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # Searching for cycles among imported modules takes a tenth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A thread that comes back from NumPy would wait 5 ms for one that runs Python.
    sys.setswitchinterval(0.0001)
    show_notes()
    try:
        app(prog_name="pysnid")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            # Python would wait for threads that are in the middle of a tape. Every write is
            # atomic, so there is no need to.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    except UserError as error:
        show_error(naming_option(str(error), sys.argv[1:], _flags()))
        sys.exit(1)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        show_error(naming_option(message, sys.argv[1:], _flags()))
        sys.exit(1)
