"""pysnid search and people"""

from pathlib import Path
from typing import Annotated

import typer

from pysnid.cli.console import carrying_on
from pysnid.cli.editing import Results
from pysnid.cli.options import Channel, audio_alone
from pysnid.errors import UserError

HIT_COLUMNS = "query", "rank", "recording", "start", "end", "singer", "probability", "file"
PEOPLE_COLUMNS = "singer", "time_sung", "items", "recordings", "heard_in", "may_also_be", "id"


def search(
    results: Results,
    clips: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="CLIP",
            help="Audio files of someone who sings or speaks, or folders of them.",
            callback=audio_alone,
        ),
    ] = None,
    singer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search for one of the project's singers.")
    ] = None,
    recording: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Search for whoever sings in this recording, from --start to --end. With "
            "--singer, it is the recording in which that label is used.",
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Where the voice starts, in seconds or as 1:02:03."),
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Where it ends.")] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="List the best N hits, however unlikely they are."),
    ] = None,
    voice_model: Annotated[
        str | None,
        typer.Option(
            metavar="campplus|FILE",
            help="The project's voice model. You need this only if its file has moved.",
        ),
    ] = None,
    channel: Channel = None,
) -> None:
    """Find where else a person sings in a project.

    Say whom to look for with a clip of their voice, with --singer, or with --recording and times.
    It prints a tab-separated row for each hit whose probability is at least 0.5.

    Example: pysnid search results ana.wav --top 10
    """
    from pysnid.formats.identifications import table_line
    from pysnid.project.project import Project
    from pysnid.store.sources import open_sources

    project = Project.open(results)
    by_id = open_sources(clips, channel, references=False).utterances if clips else None
    with carrying_on() as report:
        hits = project.search(
            by_id,
            singer=singer,
            recording=recording,
            start=_seconds("--start", start),
            end=_seconds("--end", end),
            top=top,
            voice_model=voice_model,
            on_problem=report,
        )
        print(table_line(HIT_COLUMNS))
        for hit in hits:
            times = (f"{time - hit.file_start:.2f}" for time in (hit.start, hit.end))
            place = hit.recording, *times
            answer = hit.singer, f"{hit.probability:.3f}", hit.file
            print(table_line([hit.query, str(hit.rank), *place, *answer]))


def people(results: Results) -> None:
    """List the people who sing in a project.

    It prints a tab-separated row for each person, with any nameless voices that may be them too.

    Example: pysnid people results
    """
    from pysnid.formats.identifications import table_line
    from pysnid.project.finding import ID
    from pysnid.project.project import Project

    project = Project.open(results)
    profiles = project.people()
    print(table_line(PEOPLE_COLUMNS))
    for profile in profiles:
        candidates = []
        for hit in profile.candidates:
            where = hit.file if project.is_night else hit.recording
            place = f"{where} at {hit.start - hit.file_start:.0f} s"
            candidates.append(f"{hit.singer} in {place} ({hit.probability:.2f})")
        counts = f"{profile.seconds:.1f}", str(profile.num_items), str(len(profile.recordings))
        id_ = f"{ID}{profile.person.id}"
        lists = "; ".join(profile.recordings), "; ".join(candidates)
        print(table_line([profile.person.display_name, *counts, *lists, id_]))


def _seconds(option: str, text: str | None) -> float | None:
    from pysnid.formats.spreadsheet import parse_time

    if text is None:
        return None
    if (seconds := parse_time(text)) is None:
        raise UserError(f"{option} is {text[:40]!r}; give seconds, or a time such as 1:02:03")
    return seconds
