"""`pysnid tracks` for the Python API, and teaching a model a night's confirmed songs."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from pysnid.batch import Progress, Rising, quietly
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.model import is_model, load_model
from pysnid.frontend.base import extract
from pysnid.identification.model import Model
from pysnid.methods import method_from
from pysnid.pipelines.methods import choose_identifier
from pysnid.pipelines.tracks import Album, enroll_confirmed
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.project.project import Project
from pysnid.project.tracks import is_uncut, track_files
from pysnid.store.folders import DECISIONS, ENROLL, claimed
from pysnid.store.models import save_model
from pysnid.store.records import NIGHT
from pysnid.voice.scorer import BUILTIN

_STAGES = {"Listening": (0.0, 0.8), "Cutting": (0.8, 1.0)}
"""Each one's share of a single progress bar."""

logger = logging.getLogger(__name__)


def tracks(
    recordings: str | PathLike[str] | Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    singers: Model | str | PathLike[str] | None = None,
    audio_format: str | None = None,
    album: str | None = None,
    order: str | PathLike[str] | None = None,
    no_duets: bool = False,
    num_songs: int | None = None,
    num_singers: int | None = None,
    voice_model: VoiceModel | None = None,
    progress: Progress = quietly,
) -> Album:
    """Cut a night into tagged tracks, taking in any edits to its list.

    Parameters
    ----------
    recordings
        The night's files in order, or their folder.
    out
        The folder for the tracks. It is a `Project`, and remembers the other arguments.
    singers
        A model, or its folder, whose people are named. Other singers are numbered.
    audio_format
        "m4a", "mp3", "opus" or "flac", or "mp4" for clips of a video.
    album
        By default, the first recording's name.
    order
        A file with the running order, which gives names and titles.
    no_duets, num_songs, num_singers
        What you know of the night.
    voice_model
        "campplus", "builtin" or the path of an ONNX file.
    progress
        It is told how many thousandths of the work are done, and 1000.

    Returns
    -------
    Album
        Its `songs` are items, and `files` has the track of each.
    """
    project, bar = Project(out, night=True), Rising(progress)
    with project.holding():
        project.configure(
            singers=singers, voice_model=voice_model, album=album, audio_format=audio_format
        )
        counts = {"num_songs": num_songs, "num_singers": num_singers}
        project.add(recordings, order=order, no_duets=no_duets or None, **counts)  # type: ignore[arg-type]
        project.run(lambda step: bar.phase(*_STAGES[step.stage])(step.done, step.total))
        return album_of(project)


def album_of(project: Project) -> Album:
    """Get a night's songs as they are now. They have their tracks' files once those are cut."""
    with project.holding() as workspace:
        if workspace.night_audio is None:
            project.add()
        assert workspace.night_audio is not None
        store, songs = workspace.store, project.result(NIGHT).items
        titles = [song.title or f"the song at {song.start:.0f} s" for song in songs]
        files = titles if is_uncut(store) else track_files(store)
        return Album(store.settings.album, workspace.night_audio, songs, files)


def enroll_night(project: Project, folder: Path, encoder: str | None = None) -> None:
    """Add a night's confirmed solos to the model in a folder, or start one with its network."""
    with project.holding() as workspace:
        album, store = album_of(project), workspace.store
        settings = {
            name: (t, 0) for name, t in store.sources[store.recordings[NIGHT].source].method.items()
        }
        method: DefaultDiarizer = method_from(
            "diarization", None, settings, project.folder / DECISIONS
        )
        network = store.settings.voice_model or BUILTIN
    with claimed(folder, ENROLL):
        if is_model(folder):
            model = load_model(folder)
        else:
            model = Model(choose_identifier(encoder=encoder, voice_model=network))
        model = enroll_confirmed(
            album,
            lambda span, front_ends: extract(album.night.blocks(span), front_ends),
            model,
            method,
        )
        save_model(model, folder)
    logger.info("%s: knows %s", folder, ", ".join(model.singers))
