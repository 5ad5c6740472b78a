"""Where the page's sound and spectrogram are. Whatever has been purged is made again."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pysnid.arrays import Samples
from pysnid.errors import UserError
from pysnid.project.album import album_of
from pysnid.project.media import listening, media_entry
from pysnid.project.project import Project
from pysnid.report.media import listening_copy, media_folder
from pysnid.store.analysis import Analysis
from pysnid.store.decisions import RecordingId

logger = logging.getLogger(__name__)


def find_media(project: Project, id_: RecordingId) -> Path:
    """Get the folder of a recording's media. It lies two levels inside the project or its cache."""
    with project.reading() as workspace:
        recording = workspace.store.recordings[id_]
        if project.is_night:
            # Its report plays the tracks, but a cut can move outwards only in the whole night.
            state = " ".join(file.state for file in recording.files)
            state += str(workspace.store.corrections(recording).restricted or "")
            cache = workspace.methods.cache
            return _cached(Analysis(id_, lambda: _whole_night(project), state, cache))
        published = media_folder(project.folder, recording.label)
        if not listening_copy(published).is_file():
            with suppress(UserError):  # A tape that is out of reach can still be edited.
                return _cached(workspace.tapes.analysis(recording))
        return published


def _cached(analysis: Analysis) -> Path:
    entry = media_entry(analysis)
    if not entry.is_whole():
        logger.info("Making a copy of the recording to listen to")
        analysis.features({}, listening(analysis))
    return entry.path


def _whole_night(project: Project) -> Iterator[Samples]:
    return album_of(project).night.blocks()
