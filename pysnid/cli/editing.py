"""pysnid remove, undo, redo and forget"""

import logging
import sys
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
    Path,
    typer.Argument(metavar="RESULTS", help="The project's folder, which diarize or tracks wrote."),
]

logger = logging.getLogger(__name__)


def remove(
    results: Results,
    recordings: Annotated[
        list[str],
        typer.Argument(
            metavar="RECORDING", help="The recording's id in the results, or its audio file."
        ),
    ],
) -> None:
    """Take recordings out of a project.

    Their audio files and your corrections are kept. A recording stays out even if its folder is
    scanned again. To put it back, give its file to `pysnid diarize`.

    Example: pysnid remove results tapes/side_b.wav
    """
    from pysnid.edits import RemoveRecording

    def remove_from(project: "Project") -> "Change":
        if project.is_night:
            raise UserError(
                "is a karaoke night, which is one recording; to drop a song, delete its row in "
                "tracks.csv",
                results,
            )
        return project.edit([RemoveRecording(project.find(name)) for name in recordings])

    _change(results, remove_from, "Saved")


def undo(results: Results) -> None:
    """Take back the last edit of a project.

    The edit may have been made in the browser, in a file or by a command.

    Example: pysnid undo results
    """
    _change(results, lambda project: project.undo(), "Undid")


def redo(results: Results) -> None:
    """Restore the edit that was undone last.

    Example: pysnid redo results
    """
    _change(results, lambda project: project.redo(), "Redid")


def forget(
    results: Results,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The person's name, label or id.")],
    singers: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Take them out of this model too.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead without asking.")] = False,
) -> None:
    """Erase a person who has withdrawn their consent. This cannot be undone.

    Their name, notes and voiceprints are removed, and their singing is marked as restricted and
    silenced in every copy. Your original recordings are never changed.

    Example: pysnid forget results "Singer 2" --singers friends
    """
    from pysnid.project.project import Project

    project = Project.open(results)
    planned = project.forget(name, singers, dry_run=True)
    print(f"This removes the name, notes and voiceprints of {name} from {project.folder}.")
    print("It also empties the undo history, and cannot be undone.")
    for recording, spans in planned.segments.items():
        seconds = sum(span.duration for span in spans)
        print(f"{planned.names[recording]}: {seconds:.0f} s will be restricted and silenced")
    for path in planned.deleted:
        print(f"{path}: will be deleted, because it names or lists them")
    if planned.model:
        print(f"{planned.model}: will no longer know them")
    if not yes:
        print("Go on? Type yes: ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError(
                "nothing was forgotten; to go ahead, run the command again and type yes, or give "
                "--yes"
            )
    done = project.forget(name, singers)
    print("Done. These files still hold the voice or the name, as does any earlier export:")
    for path in done.remaining:
        print(f"  {path}")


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
