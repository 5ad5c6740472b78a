"""pysnid diarize"""

import logging
from pathlib import Path
from typing import Annotated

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

logger = logging.getLogger(__name__)


def diarize(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SRC]...",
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
            help="Also write a file of this kind for each recording. May be repeated.",
        ),
    ] = None,
    num_singers: Annotated[
        int | None, typer.Option(min=0, help="Singers per recording. 0 lets pysnid count.")
    ] = None,
    min_singers: Annotated[int | None, typer.Option(min=0, help="At least this many.")] = None,
    max_singers: Annotated[int | None, typer.Option(min=0, help="At most this many.")] = None,
    reco2num_spk: Annotated[
        Path | None, typer.Option("--reco2num-spk", help="A table of each recording's count.")
    ] = None,
    singers: Annotated[
        str | None,
        typer.Option(metavar="MODEL|none", help="Name the people enrolled in this model."),
    ] = None,
    link: Annotated[
        bool | None,
        typer.Option(
            "--link/--no-link",
            help="Give each singer one label in all the recordings.",
            show_default=False,
        ),
    ] = None,
    regions: Annotated[
        Path | None, typer.Option(help="Annotations that say where there is singing.")
    ] = None,
    corrections: Annotated[
        Path | None, typer.Option(help="Corrections that are kept outside DIR: a file or a folder.")
    ] = None,
    tier: Tier = None,
    method: MethodName = None,
    config: Config = None,
    voice_model: VoiceModel = None,
    sound_model: SoundModel = None,
    channel: Channel = None,
) -> None:
    """Find who sings when. Writes rttm, uem, turns.tsv, items.csv and report.html.

    DIR remembers its sources, and --format, --singers, --link and --voice-model. When you run the
    command again, it takes in your edits to the files in DIR, and does only what has changed.

    Example: pysnid diarize tapes --out results --format eaf
    """
    from pysnid.pipelines.methods import asked_voice_model
    from pysnid.project.project import Project
    from pysnid.report.page import PAGE
    from pysnid.store.folders import DIARIZE
    from pysnid.store.publishing import published_as

    project = Project.owned_by(out, DIARIZE)
    with carrying_on() as report, project.holding():
        network = asked_voice_model(voice_model, config)
        project.configure(link=link, formats=formats or None, singers=singers, voice_model=network)
        project.add(
            sources or (),
            method=method,
            config=config,
            sound_model=sound_model,
            channel=channel,
            num_singers=num_singers,
            min_singers=min_singers,
            max_singers=max_singers,
            reco2num_spk=reco2num_spk,
            regions=regions,
            tier=tier,
        )
        if corrections:
            project.correct(corrections, tier)
        with staged_progress() as tell:
            failures = project.run(tell)
        if project.recordings():
            rttm, page = published_as(out, "rttm"), published_as(out, PAGE)
            logger.info("Wrote %s; open %s to listen", rttm, page)
        for message in failures:
            report(message)
