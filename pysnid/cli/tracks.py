"""pysnid tracks"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import progress
from pysnid.cli.options import Config, Encoder, SoundModel, VoiceModel
from pysnid.errors import UserError


def tracks(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tracks.")],
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[AUDIO]...", help="One night's files, in order, or their folder."),
    ] = None,
    singers: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Name the singers. Without it they are numbered."),
    ] = None,
    audio_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="m4a (the default), mp3, opus or flac; or mp4 for clips of a video.",
        ),
    ] = None,
    album: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the first recording's name.")
    ] = None,
    enroll: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Teach this model the solos that you have confirmed."),
    ] = None,
    order: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The running order, which gives names and titles."),
    ] = None,
    num_songs: Annotated[int | None, typer.Option(min=1, help="How many songs there are.")] = None,
    num_singers: Annotated[int | None, typer.Option(min=1, help="How many people sing.")] = None,
    no_duets: Annotated[
        bool, typer.Option("--no-duets", help="Every song has one singer.")
    ] = False,
    voice_model: VoiceModel = None,
    encoder: Encoder = None,
    config: Config = None,
    sound_model: SoundModel = None,
) -> None:
    """Cut a karaoke night into tagged tracks, with DIR/tracks.csv and a playlist.

    To correct names, titles or times, edit tracks.csv in a spreadsheet and run the command again;
    --out alone is then enough. Naming one song of "Singer 1" names the others too.

    Example: pysnid tracks night.m4a --out tracks --singers friends
    """
    from pysnid.diarization.default import DefaultDiarizer
    from pysnid.formats.running_order import read_running_order
    from pysnid.items.naming import NightHints
    from pysnid.pipelines.methods import asked_voice_model, diarizer_settings
    from pysnid.stages.tracks import CutTracks, enroll_night
    from pysnid.store.folders import ENROLL, check_owner

    if enroll:
        check_owner(enroll, ENROLL)
        if enroll.resolve() == out.resolve():
            raise UserError("is given for the tracks and for the model; each needs its own", enroll)
    method = diarizer_settings(None, config, sound_model)
    if not isinstance(method, DefaultDiarizer):
        raise UserError("is for the paper's method, which finds no songs; remove --method", config)
    hints = NightHints(
        no_duets, num_songs, num_singers, (*read_running_order(order),) if order else ()
    )
    with progress("Listening, then cutting") as tick:
        step = CutTracks(
            recordings=tuple(recordings or ()),
            out=out,
            singers=singers,
            method=method,
            voice_model=asked_voice_model(voice_model, config),
            hints=hints,
            audio_format=audio_format,
            album=album,
            progress=tick,
        )
        made = step.run()
    for file in made.files:
        print(out / file)
    if enroll:
        enroll_night(made, enroll, method, encoder, step.network)
