"""Where the page's sound and spectrogram are, and how they are made if they are missing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.project.album import album_of
from pysnid.project.media import listening, media_entry
from pysnid.project.progress import Progress
from pysnid.project.project import Project
from pysnid.project.workspace import Workspace
from pysnid.report.media import listening_copy, media_folder
from pysnid.store.analysis import Analysis
from pysnid.store.decisions import RecordingId


def find_media(workspace: Workspace, id_: RecordingId) -> Path | None:
    """Find a recording's media. Their folder lies two levels inside the project or its cache."""
    store = workspace.store
    published = media_folder(store.folder, store.recordings[id_].label)
    if not store.is_night and listening_copy(published).is_file():
        return published
    entry = media_entry(_analysis(workspace, id_))
    return entry.path if entry.is_whole() else None


def make_media(project: Project, id_: RecordingId, progress: Callable[[Progress], None]) -> None:
    with project.reading() as workspace:
        if find_media(workspace, id_):
            return
        analysis = _analysis(workspace, id_)
        total = math.ceil(workspace.store.recordings[id_].seconds or 0)
    blocks = album_of(project).night.blocks if project.is_night else analysis.blocks

    def reported_blocks() -> Iterator[Samples]:
        done = 0
        for block in blocks():
            progress(Progress("Copying", min(done // SAMPLE_RATE, total), total))
            done += len(block)
            yield block

    watched = replace(analysis, blocks=reported_blocks)
    watched.features({}, listening(watched))


def _analysis(workspace: Workspace, id_: RecordingId) -> Analysis:
    recording = workspace.store.recordings[id_]
    if not workspace.store.is_night:
        return workspace.tapes.analysis(recording)
    # A night's report plays the tracks, but a cut can move outwards only in the whole night.
    state = " ".join(file.content for file in recording.files)
    state += str(workspace.store.corrections(recording).restricted or "")
    return Analysis(id_, lambda: iter(()), state, workspace.methods.cache)
