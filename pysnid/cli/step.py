"""pysnid step: what utils/run_step.sh and utils/recipe.sh call."""

import logging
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

Arguments = Annotated[list[str], typer.Argument(metavar="FIELD=VALUE...")]

logger = logging.getLogger(__name__)
app = typer.Typer(
    help="Run a recipe's step; the scripts in steps/ do this for you.\n\n"
    "Example: pysnid step plan make_features task=diarization data=data/tapes out=data/features",
    no_args_is_help=True,
)


@app.command()
def plan(name: str, arguments: Arguments, nj: Annotated[int, typer.Option(min=0)] = 0) -> None:
    """Print how many jobs a step needs, at most --nj or one to a core. If none, finish it.

    Example: pysnid step plan --nj 4 train_gmm features=feats data=data/speech out=exp/gmm
    """
    print(_plan(name, arguments, nj)[1])


@app.command("run")
def run_(
    name: str,
    arguments: Arguments,
    launcher: Annotated[Path, typer.Option(help="Called with CMD, NAME, OUT and a number.")],
    cmd: Annotated[str, typer.Option(help="The job runner.")] = "run.sh",
    nj: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Plan a step, wait for its jobs and gather. One process saves a start that nothing overlaps.

    Example: pysnid step run --launcher utils/run_jobs.sh train_gmm features=f data=d out=exp/gmm
    """
    import signal
    import subprocess

    out, count = _plan(name, arguments, nj)
    if count == 0:
        return
    # The jobs inherit the recipe's lock. After Ctrl-C, the runner needs time to cancel them.
    command = [str(launcher), cmd, name, str(out.absolute()), str(count)]
    with subprocess.Popen(command, close_fds=False) as jobs:
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGINT, usual)
    if status := jobs.returncode:
        raise typer.Exit(
            128 - status if status < 0 else 1 if status == SOME_ITEMS_FAILED else status
        )
    gather(out)


@app.command()
def job(out: Path, number: Annotated[int, typer.Argument(min=1)]) -> None:
    """Do one job of the plan in a step's folder.

    Example: pysnid step job exp/gmm 1
    """
    from pysnid.stages import jobs

    run, shares = jobs.resume(out)
    if number > len(shares):
        raise UserError(f"the plan has only {len(shares)} jobs", out)
    jobs.work(run, shares[number - 1])


@app.command()
def gather(out: Path) -> None:
    """Publish what the jobs made.

    Example: pysnid step gather exp/gmm
    """
    from pysnid.stages import jobs

    run, shares = jobs.resume(out)
    run.refresh()
    for note in jobs.notes(run, shares):
        logger.warning("%s", note)
    run.publish()
    _exit_for_failures(run)


@app.command()
def check(name: str, arguments: Arguments, stage: Annotated[int, typer.Option()]) -> None:
    """Fail unless the output of a step, in a stage that is being skipped, is up to date.

    Example: pysnid step check --stage 2 train_gmm features=feats data=data/speech out=exp/gmm
    """
    from pysnid.stages import jobs, runner

    step = jobs.make_step(name, arguments)
    run = runner.Run(step)
    is_done = step.out.exists() and run.is_done()
    if is_done and step.is_only_a_listing:
        run.publish()
    if not (is_done and run.is_current()):
        state = (
            "does not match the present inputs and options" if step.out.exists() else "is missing"
        )
        raise UserError(f"{state}; run again with --stage {stage}", step.out)
    _exit_for_failures(run)


@app.command()
def take_edits(arguments: Arguments) -> None:
    """Take the edits in a folder of results, and any corrections, into its decisions.

    Example: pysnid step take-edits data=data/tapes out=exp/results corrections=tape.eaf
    """
    from pysnid.stages import jobs
    from pysnid.store.folders import claimed

    step = jobs.make_step("write_results", [*arguments, "answers=."])
    with claimed(step.out, step.command):
        step.prepare()


@app.command()
def lock(work: Path, command: list[str]) -> None:
    """Become COMMAND, holding a work folder's lock until it and all its children have ended.

    Example: pysnid step lock work -- ./run.sh
    """
    import signal

    from pysnid.store.folders import lock_for_children

    lock_for_children(work)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a shell must not.
    os.execvp(command[0], command)


def _plan(name: str, arguments: list[str], nj: int) -> tuple[Path, int]:
    from pysnid.pipelines.batch import allotted_cores
    from pysnid.stages import jobs, runner

    run = runner.Run(jobs.make_step(name, arguments))
    count = jobs.plan(run, name, arguments, nj or allotted_cores())
    if count == 0:
        run.publish()
    return run.step.out, count


def _exit_for_failures(run: "Run") -> None:
    failures = run.failures()
    for message in failures:
        show_error(message)
    if failures:
        raise typer.Exit(1 if len(run.pending()) == len(run.folders) else SOME_ITEMS_FAILED)
