"""`pysnid tracks` for the Python API."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from pysnid.errors import UserError
from pysnid.formats.model import write_model
from pysnid.formats.running_order import read_running_order
from pysnid.identification.model import Model
from pysnid.items.naming import NightHints
from pysnid.pipelines.batch import Progress, quietly
from pysnid.pipelines.tracks import Album
from pysnid.pipelines.voice_model import VoiceModel
from pysnid.stages.tracks import CutTracks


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
    """Cut a night into tagged tracks in the folder `out`, taking in any edits to its list."""
    paths = [recordings] if isinstance(recordings, str | PathLike) else recordings
    if any(count is not None and count < 1 for count in (num_songs, num_singers)):
        raise UserError("num_songs and num_singers take a number from 1 up")
    requests = (*read_running_order(Path(order)),) if order else ()
    with TemporaryDirectory() as scratch:
        if isinstance(singers, Model):
            write_model(singers, Path(scratch), copies_network=False)
            singers = scratch
        return CutTracks(
            recordings=tuple(map(Path, paths)),
            out=Path(out),
            singers=Path(singers) if singers else None,
            audio_format=audio_format,
            album=album,
            hints=NightHints(no_duets, num_songs, num_singers, requests),
            voice_model=voice_model,
            progress=progress,
        ).run()
