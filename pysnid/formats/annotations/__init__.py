"""Turns in the files that people edit: RTTM, ELAN, Praat, Audacity, CSV and turns.tsv.

Each reader takes a file of any format, a data directory or a folder of files. `recordings` maps
ids to original file names; with it, the result holds just those recordings, under those ids.
"""

from collections.abc import Mapping
from pathlib import Path

from pysnid.formats.annotations.collect import (
    Reference,
    corrections_of,
    current_sheets,
    reference_of,
    timelines_of,
)
from pysnid.formats.annotations.reading import FORMATS, read_sheets
from pysnid.formats.annotations.sheet import Sheet
from pysnid.formats.annotations.writing import write_annotations
from pysnid.timeline import Timelines

__all__ = ["FORMATS", "read_corrections", "read_reference", "read_timelines", "write_annotations"]


def read_timelines(
    path: Path, tier: str | None = None, recordings: Mapping[str, str] | None = None
) -> Timelines:
    """Read every turn, whether pysnid or a person made it.

    Parameters
    ----------
    path
        A file of any of the `FORMATS`, a data directory, or a folder of files.
    tier
        The name of a tier whose texts are the singers, or the names of a tier for each singer,
        separated by commas. By default, the tiers are chosen by their names and texts.
    recordings
        The original file name of each recording to read, by its id. By default, all are read.
    """
    return timelines_of(current_sheets(_sheets(path, tier, recordings), recordings))


def read_reference(
    path: Path, tier: str | None = None, recordings: Mapping[str, str] | None = None
) -> Reference:
    """Read the turns that a person made or checked, with the segments that they cover.

    The parameters are those of `read_timelines`.
    """
    return reference_of(
        current_sheets(_sheets(path, tier, recordings), recordings, Sheet.work), path
    )


def read_corrections(
    path: Path, tier: str | None = None, recordings: Mapping[str, str] | None = None
) -> Timelines:
    """Read a person's corrections, in the form that `corrections_of` describes.

    The parameters are those of `read_timelines`.
    """
    return corrections_of(current_sheets(_sheets(path, tier, recordings), recordings, Sheet.work))


def _sheets(path: Path, tier: str | None, recordings: Mapping[str, str] | None) -> list[Sheet]:
    return read_sheets(path, tier, [*(recordings or {}).values()])
