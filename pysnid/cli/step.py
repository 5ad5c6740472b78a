"""pysnid step: what utils/run_step.sh and utils/recipe.sh call."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pysnid.cli.console import show_error
from pysnid.errors import UserError

if TYPE_CHECKING:
    from pysnid.stages.runner import Run

SOME_ITEMS_FAILED = 3
"""The exit status of a step that has results for some of its items, but not for all."""

Arguments = Annotated[list[str], typer.Argument(metavar="FIELD=VALUE")]

app = typer.Typer(
    help="Run a step of a recipe. The scripts in steps/ do this for you.\n\n"
    "Example: pysnid step run make_features task=diarization data=data/tapes out=data/features",
    no_args_is_help=True,
)


@app.command("run")
def run_(
    name: str,
    arguments: Arguments,
    launcher: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The script that runs the jobs. It gets CMD, NAME, OUT and their number.",
        ),
    ] = None,
    cmd: Annotated[str, typer.Option(metavar="RUNNER", help="The job runner.")] = "run.sh",
    nj: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, help="The most jobs to run. With 0, there is one for each core."
        ),
    ] = 0,
) -> None:
    """Run a step, and write its output.

    It shares what the step has left to do among jobs, and waits for them.

    Example: pysnid step run --launcher utils/run_jobs.sh train_gmm features=f data=d out=exp/gmm
    """
    from pysnid.batch import allotted_cores
    from pysnid.stages.runner import Run

    out, arguments = _out_and_others(name, arguments)

    def launch(num_jobs: int) -> None:
        _wait_for([str(launcher), cmd, name, str(out.absolute()), str(num_jobs)])

    run = Run(name, out, launch if launcher else None, most_jobs=nj or allotted_cores())
    run.call(arguments)
    _exit_for_failures(run)


@app.command()
def job(out: Path, number: Annotated[int, typer.Argument(min=1)]) -> None:
    """Do one job of the plan in a step's folder.

    Example: pysnid step job exp/gmm 1
    """
    from pysnid.stages.runner import run_job

    run_job(out, number)


@app.command()
def check(name: str, arguments: Arguments, stage: Annotated[int, typer.Option()]) -> None:
    """Check that the output of a skipped step is up to date.

    Example: pysnid step check --stage 2 train_gmm features=feats data=data/speech out=exp/gmm
    """
    from pysnid.stages.runner import Run

    out, arguments = _out_and_others(name, arguments)
    run = Run(name, out, skipped_stage=stage)
    run.call(arguments)
    _exit_for_failures(run)


@app.command()
def take_edits(arguments: Arguments) -> None:
    """Take in the edits in a folder of results.

    They go into its decisions, as do any corrections that you give.

    Example: pysnid step take-edits data=data/tapes out=exp/results corrections=tape.eaf
    """
    from pysnid.stages.diarization import results
    from pysnid.stages.runner import parse_arguments

    out, arguments = _out_and_others("take-edits", arguments)
    results.take_edits(out, **parse_arguments(results.take_edits, arguments))


@app.command()
def lock(work: Path, command: list[str]) -> None:
    """Run COMMAND while holding a work folder's lock.

    The lock lasts until COMMAND and all its children have ended.

    Example: pysnid step lock work -- ./run.sh
    """
    import signal

    from pysnid.store.folders import lock_for_children

    lock_for_children(work)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a shell must not.
    os.execvp(command[0], command)


def _out_and_others(name: str, arguments: list[str]) -> tuple[Path, list[str]]:
    """Take the step's folder from among its arguments."""
    out, others = "", []
    for word in arguments:
        if word.startswith("out="):
            out = word.removeprefix("out=")
        else:
            others.append(word)
    if not out:
        raise UserError(f"{name} needs out=DIR, the folder for its output; see --help")
    return Path(out), others


def _wait_for(command: list[str]) -> None:
    """Run the job runner, and end this command if it fails."""
    import signal
    import subprocess

    # The jobs inherit the recipe's lock. After Ctrl-C, the runner needs time to cancel them.
    with subprocess.Popen(command, close_fds=False) as jobs:
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGINT, usual)
    if jobs.returncode < 0:
        raise typer.Exit(128 - jobs.returncode)  # It was killed by that signal.
    if jobs.returncode:
        # A recipe would carry on after SOME_ITEMS_FAILED.
        raise typer.Exit(1 if jobs.returncode == SOME_ITEMS_FAILED else jobs.returncode)


def _exit_for_failures(run: "Run") -> None:
    for message in run.failures:
        show_error(message)
    if run.failures:
        raise typer.Exit(SOME_ITEMS_FAILED if run.has_output else 1)
