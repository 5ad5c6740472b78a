"""pysnid tracks"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import staged_progress
from pysnid.cli.options import Config, Encoder, SoundModel, VoiceModel
from pysnid.errors import UserError


def tracks(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tracks.")],
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[AUDIO]...", help="One night's files, in order, or their folder."),
    ] = None,
    singers: Annotated[
        str | None,
        typer.Option(metavar="MODEL|none", help="Name the singers. Without it they are numbered."),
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
        str | None,
        typer.Option(metavar="FILE|none", help="The running order, which gives names and titles."),
    ] = None,
    num_songs: Annotated[
        int | None, typer.Option(min=0, help="How many songs there are. 0 lets pysnid count.")
    ] = None,
    num_singers: Annotated[
        int | None, typer.Option(min=0, help="How many people sing. 0 lets pysnid count.")
    ] = None,
    no_duets: Annotated[
        bool | None,
        typer.Option("--no-duets/--duets", help="Every song has one singer.", show_default=False),
    ] = None,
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
    from pysnid.pipelines.methods import asked_voice_model, diarizer_settings
    from pysnid.project.album import album_of, enroll_night
    from pysnid.project.project import Project
    from pysnid.store.folders import ENROLL, TRACKS, check_owner

    if enroll:
        check_owner(enroll, ENROLL)
        if enroll.resolve() == out.resolve():
            raise UserError("is given for the tracks and for the model; each needs its own", enroll)
    if diarizer_settings(None, config, sound_model).name != "default":
        raise UserError("names another method, and only ours finds songs; remove --method", config)
    project = Project.owned_by(out, TRACKS)
    with project.holding():
        network = asked_voice_model(voice_model, config)
        project.configure(
            singers=singers, voice_model=network, album=album, audio_format=audio_format
        )
        project.add(
            recordings or (),
            config=config,
            sound_model=sound_model,
            order=order,
            num_songs=num_songs,
            num_singers=num_singers,
            no_duets=no_duets,
        )
        with staged_progress() as tell:
            project.run(tell)
        for file in filter(None, album_of(project).files):
            print(out / file)
        if enroll:
            enroll_night(project, enroll, encoder)
