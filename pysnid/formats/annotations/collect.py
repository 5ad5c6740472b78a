"""Turn sheets into timelines of all the turns, of a reference, or of corrections."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pysnid.formats.annotations.matching import by_recording, choose
from pysnid.formats.annotations.names import label_safely
from pysnid.formats.annotations.reading import format_named
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.rttm import Regions
from pysnid.timeline import Timelines, Turn, union

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reference:
    timelines: Timelines
    regions: Regions
    """The segments to score, for the recordings that are partly annotated or have a UEM."""


def current_sheets(
    sheets: Sequence[Sheet],
    recordings: Mapping[str, str] | None = None,
    content: Callable[[Sheet], Sequence[Turn]] = lambda sheet: sheet.turns,
) -> dict[str, Sheet]:
    """Choose one sheet for each recording.

    Parameters
    ----------
    sheets
        The sheets of one or more files.
    recordings
        The original file name of each recording to keep, by its id. By default, all are kept.
    content
        Gives the turns on which several sheets about one recording must agree.
    """
    return {id_: choose(group, content) for id_, group in by_recording(sheets, recordings).items()}


def timelines_of(sheets: Mapping[str, Sheet]) -> Timelines:
    return label_safely({id_: _as_given(sheet) for id_, sheet in sheets.items()})


def corrections_of(sheets: Mapping[str, Sheet]) -> Timelines:
    """Collect the person's corrections as checked turns.

    A turn that is not singing means that nobody sings there. A tier that was only renamed adds one
    unchecked turn, to show which voice has that name.
    """
    found = {id_: [*sheet.work(), *sheet.namesakes()] for id_, sheet in sheets.items()}
    if not any(found.values()):
        logger.warning("no corrections found: change a turn, or mark it on the 'checked' tier")
    return label_safely({id_: turns for id_, turns in found.items() if turns})


def reference_of(sheets: Mapping[str, Sheet], path: Path) -> Reference:
    """Make a reference from what people annotated. `path` is where the sheets came from."""
    # Naming one run's own RTTM as the reference is how two runs are compared.
    is_other_run = format_named(path) == "rttm" and not any(
        sheet.is_edited for sheet in sheets.values()
    )
    if is_other_run and any(sheet.record for sheet in sheets.values()):
        logger.warning(
            "%s: is pysnid's own result and has no corrections, so its guesses serve as the "
            "reference",
            path,
        )
    timelines, regions = {}, {}
    for id_, sheet in sheets.items():
        if is_other_run or not sheet.is_partial:
            timelines[id_] = _as_given(sheet)
            if sheet.uem is not None:
                regions[id_] = sheet.uem
        elif corrections := sheet.work():
            timelines[id_], regions[id_] = corrections, union(turn.span for turn in corrections)
        else:
            logger.warning(
                "%s: nothing in %s is corrected or checked yet, so that recording has no reference",
                sheet.path,
                id_,
            )
    return Reference(label_safely(timelines), regions)


def _as_given(sheet: Sheet) -> list[Turn]:
    """List a sheet's turns. Only in a file that pysnid wrote can a turn count as checked."""
    return [turn if sheet.record else replace(turn, checked=False) for turn in sheet.turns]
