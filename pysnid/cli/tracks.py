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
        typer.Argument(
            metavar="AUDIO",
            help="The audio or video files of one night, in order, or their folder.",
        ),
    ] = None,
    singers: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL|none",
            help="Name the people who are enrolled in this model. Without it, the singers are "
            "numbered.",
        ),
    ] = None,
    audio_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="The tracks' format: m4a (the default), mp3, opus or flac. Give mp4 for clips "
            "of a video.",
        ),
    ] = None,
    album: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The album's name in the tags. The default is the first recording's name.",
        ),
    ] = None,
    enroll: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="Teach this model the solos that you have confirmed, so that --singers can name "
            "those people next time.",
        ),
    ] = None,
    order: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|none",
            help="A list of who sang what, in order. The tracks get its names and titles.",
        ),
    ] = None,
    num_songs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="How many songs there are. With 0, pysnid counts them."
        ),
    ] = None,
    num_singers: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="How many people sing. With 0, pysnid counts them."),
    ] = None,
    no_duets: Annotated[
        bool | None,
        typer.Option(
            "--no-duets/--duets",
            help="With --no-duets, every song gets one singer.",
            show_default=False,
        ),
    ] = None,
    voice_model: VoiceModel = None,
    encoder: Encoder = None,
    config: Config = None,
    sound_model: SoundModel = None,
) -> None:
    """Cut a karaoke night into a tagged track for each song.

    DIR also gets a playlist, and the list of songs as tracks.csv. To correct names, titles or
    times, run `pysnid review DIR`. Or edit tracks.csv in a spreadsheet, and run this command again
    with only --out. If you name one song of "Singer 1", their other songs get the name too.

    Example: pysnid tracks night.m4a --out tracks --singers friends
    """
    from pysnid.pipelines.methods import asked_voice_model, diarizer_settings
    from pysnid.project.album import album_of, enroll_night
    from pysnid.project.project import Project
    from pysnid.store.folders import ENROLL, TRACKS, check_owner

    if enroll:
        check_owner(enroll, ENROLL)
        if enroll.resolve() == out.resolve():
            raise UserError(
                "is given as both --out and --enroll, but the tracks and the model each need a "
                "folder of their own",
                enroll,
            )
    if diarizer_settings(None, config, sound_model).name != "default":
        raise UserError(
            "names another method, but only the default method finds songs; remove --method from "
            "this file",
            config,
        )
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
