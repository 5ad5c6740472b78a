"""pysnid remove, undo and redo"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pysnid.cli.console import carrying_on, staged_progress
from pysnid.errors import UserError

if TYPE_CHECKING:
    from pysnid.project.changes import Change
    from pysnid.project.project import Project

Results = Annotated[
    Path, typer.Argument(metavar="RESULTS", help="The folder that diarize or tracks wrote.")
]

logger = logging.getLogger(__name__)


def remove(
    results: Results,
    recordings: Annotated[
        list[str],
        typer.Argument(metavar="RECORDING...", help="Its id in the results, or its audio file."),
    ],
) -> None:
    """Take recordings out of the results. Their audio files and your corrections are kept.

    A recording stays out even if its folder is scanned again. To put it back, give its file to
    `pysnid diarize`.

    Example: pysnid remove results tapes/side_b.wav
    """
    from pysnid.edits import RemoveRecording

    def remove_from(project: "Project") -> "Change":
        if project.is_night:
            raise UserError("is a night; to drop a song, delete its row in tracks.csv", results)
        return project.edit([RemoveRecording(project.find(name)) for name in recordings])

    _change(results, remove_from, "Saved")


def undo(results: Results) -> None:
    """Take back the last edit, whether it was made in the browser, in a file or by a command.

    Example: pysnid undo results
    """
    _change(results, lambda project: project.undo(), "Undid")


def redo(results: Results) -> None:
    """Make the edit again that was undone last.

    Example: pysnid redo results
    """
    _change(results, lambda project: project.redo(), "Redid")


def _change(folder: Path, make: Callable[["Project"], "Change"], verb: str) -> None:
    """Make a change, say what it did, and bring the folder's files up to date."""
    from pysnid.project.project import Project

    project = Project.open(folder)
    change = make(project)
    logger.info("%s: %s", verb, change.description)
    for recording in change.recordings.values():
        for before, after, seconds in recording.relabelled:
            if before and after:
                logger.info("%s: %.0f s of %s are now %s", recording.file, seconds, before, after)
    for note in change.notes:
        logger.warning("%s", note)
    with carrying_on() as report, staged_progress() as tell:
        for message in project.run(tell):
            report(message)
