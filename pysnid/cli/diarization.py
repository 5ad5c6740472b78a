"""pysnid diarize"""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pysnid.cli.console import carrying_on, staged_progress
from pysnid.cli.options import (
    Channel,
    Config,
    MethodName,
    SoundModel,
    Tier,
    VoiceModel,
    audio_alone,
)
from pysnid.errors import UserError

logger = logging.getLogger(__name__)


def diarize(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The project's folder, where the results go.")
    ],
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SRC",
            help="Audio files, folders or data directories to add. "
            "Without any, those that DIR already has are brought up to date.",
            callback=audio_alone,
        ),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="eaf|textgrid|audacity|csv|cue|none",
            help="Also write a file of this kind for each recording, such as eaf for ELAN or "
            "textgrid for Praat. You can repeat this option.",
        ),
    ] = None,
    num_singers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="How many singers each recording has. With 0, pysnid counts them.",
        ),
    ] = None,
    min_singers: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The fewest singers that a recording can have."),
    ] = None,
    max_singers: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="The most singers that a recording can have."),
    ] = None,
    reco2num_spk: Annotated[
        Path | None,
        typer.Option(
            "--reco2num-spk",
            metavar="FILE",
            help="A Kaldi table with each recording's id and its number of singers.",
        ),
    ] = None,
    singers: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL|none",
            help="Name the people who are enrolled in this model. See `pysnid enroll`.",
        ),
    ] = None,
    link: Annotated[
        bool | None,
        typer.Option(
            "--link/--no-link",
            help="Recognise a singer from one recording to the next, and give them one label in "
            "all.",
            show_default=False,
        ),
    ] = None,
    regions: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="An annotation file that says where there is singing. pysnid labels only that.",
        ),
    ] = None,
    corrections: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Take in a file or a folder that you keep outside DIR. It can hold annotations, "
            "a track list, a cue sheet, a list of performers or a table of facts about the "
            "recordings.",
        ),
    ] = None,
    list_of: Annotated[
        Literal["tracks", "performers", "recordings"] | None,
        typer.Option(help="Say what the --corrections file lists, if pysnid cannot tell."),
    ] = None,
    replaces: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="SRC is a new transfer of this recording, and takes over all your work on it.",
        ),
    ] = None,
    tier: Tier = None,
    method: MethodName = None,
    config: Config = None,
    voice_model: VoiceModel = None,
    sound_model: SoundModel = None,
    channel: Channel = None,
) -> None:
    """Find who sings when in recordings, and list their songs.

    Afterwards, open DIR/report.html to listen. DIR/items.csv lists the songs, and DIR/rttm and
    DIR/turns.tsv have each singer's turns. Your recordings are never changed.

    DIR remembers its sources, and --voice-model, --format, --singers and --link. When you run the
    command again, it takes in your edits to the files in DIR, and does only what has changed.

    Example: pysnid diarize tapes --out results --format eaf
    """
    from pysnid.pipelines.methods import asked_voice_model
    from pysnid.project.project import Project
    from pysnid.report.page import PAGE
    from pysnid.store.folders import DIARIZE
    from pysnid.store.publishing import published_as

    if replaces is not None and len(sources or ()) != 1:
        raise UserError("with --replaces, give just one audio file: the new transfer")
    if list_of and not corrections:
        raise UserError("--list-of describes a file; give that file as --corrections")
    project = Project.owned_by(out, DIARIZE)
    with carrying_on() as report, project.holding():
        network = asked_voice_model(voice_model, config)
        project.configure(link=link, formats=formats or None, singers=singers, voice_model=network)
        options: dict[str, Any] = {
            "method": method,
            "config": config,
            "sound_model": sound_model,
            "num_singers": num_singers,
            "min_singers": min_singers,
            "max_singers": max_singers,
            "reco2num_spk": reco2num_spk,
            "regions": regions,
        }
        added = []
        if replaces is not None and sources:
            added = [project.replace(replaces, sources[0], channel)]
        # Without options of its own, a new transfer keeps those of the old one.
        if not added or any(value is not None for value in options.values()):
            added = project.add(sources or (), channel=channel, tier=tier, **options)
        if corrections:
            only = added[0] if len(added) == 1 else None
            project.correct(corrections, tier, list_of=list_of, recording=only)
        with staged_progress() as tell:
            failures = project.run(tell)
        if project.recordings():
            rttm, page = published_as(out, "rttm"), published_as(out, PAGE)
            logger.info("Wrote %s; open %s to listen", rttm, page)
        for message in failures:
            report(message)
