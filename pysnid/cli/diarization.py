"""pysnid diarize"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import Channel, Config, MethodName, SoundModel, Sources, Tier, VoiceModel


def diarize(
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="eaf|textgrid|audacity|csv|cue",
            help="Also write a file of this kind for each recording. May be repeated.",
        ),
    ] = None,
    num_singers: Annotated[int | None, typer.Option(min=1, help="Singers per recording.")] = None,
    min_singers: Annotated[int | None, typer.Option(min=1, help="At least this many.")] = None,
    max_singers: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    reco2num_spk: Annotated[
        Path | None, typer.Option("--reco2num-spk", help="A table of each recording's count.")
    ] = None,
    singers: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Name the people enrolled in this model.")
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Give each singer one label in all the recordings.")
    ] = False,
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

    Run again, it takes in your edits to the files in DIR, and does only what has changed.

    Example: pysnid diarize tapes --out results --format eaf
    """
    from pysnid.formats.model import load_model
    from pysnid.pipelines.methods import choose_diarizer
    from pysnid.stages.diarization.one_shot import Diarize, last_network
    from pysnid.stages.runner import run_here
    from pysnid.store.folders import DIARIZE, check_owner

    check_owner(out, DIARIZE)
    diarizer = choose_diarizer(
        method,
        config,
        sound_model,
        voice_model=voice_model,
        remembered=last_network(out),
        singers=load_model(singers) if singers else None,
        link=link,
    )
    step = Diarize(
        data=sources[0],
        more=tuple(sources[1:]),
        out=out,
        method=diarizer,
        channel=channel,
        format=",".join(formats or ()),
        num_singers=num_singers,
        min_singers=min_singers,
        max_singers=max_singers,
        reco2num_spk=reco2num_spk,
        singers=singers,
        link=link,
        regions=regions,
        corrections=corrections,
        tier=tier,
    )
    with carrying_on() as report, progress("Diarizing") as tick:
        for message in run_here(step, tick):
            report(message)
