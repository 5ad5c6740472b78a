"""pysnid enroll, identify and model"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import (
    Channel,
    Config,
    Encoder,
    MethodName,
    ModelFolder,
    Sources,
    Tier,
    VoiceModel,
    audio_alone,
)
from pysnid.errors import UserError

if TYPE_CHECKING:
    from pysnid.identification.model import Model

logger = logging.getLogger(__name__)

model_app = typer.Typer(
    help="List or correct what a model has learned.\n\nExample: pysnid model list friends",
    no_args_is_help=True,
)


def enroll(
    out: Annotated[
        Path, typer.Option(metavar="MODEL", help="The folder of the model to make, or to add to.")
    ],
    speech: Annotated[
        Path | None,
        typer.Option(
            metavar="SRC",
            help="A folder of speech, with a subfolder for each person.",
            callback=audio_alone,
        ),
    ] = None,
    singing: Annotated[
        Path | None,
        typer.Option(
            metavar="SRC",
            help="A folder of singing, with a subfolder for each person.",
            callback=audio_alone,
        ),
    ] = None,
    turns: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="If --singing holds whole recordings, the annotations or the project in which "
            "you have named their singers.",
        ),
    ] = None,
    tier: Tier = None,
    method: MethodName = None,
    config: Config = None,
    voice_model: VoiceModel = None,
    encoder: Encoder = None,
    channel: Channel = None,
) -> None:
    """Learn people's voices from their speech, their singing or both.

    It saves them as a model, with which identify, diarize and tracks can name those people. If the
    model exists, the new clips are added to it. A clip that the model has under another name moves
    to the name that you give now.

    Example: pysnid enroll --out friends --speech memos --singing songs
    """
    from pysnid.formats.model import is_model, load_model
    from pysnid.pipelines import identification
    from pysnid.store.folders import ENROLL, check_owner, claimed
    from pysnid.store.models import save_model

    if speech is None and singing is None:
        raise UserError("there is nobody to enrol; give --speech, --singing or both")
    check_owner(out, ENROLL)
    spoken = identification.people_in(speech, channel) if speech else {}
    if turns is None:
        sung = identification.people_in(singing, channel) if singing else {}
    elif singing is None:
        raise UserError("--turns needs --singing, the recordings that it is about")
    else:
        sung = identification.people_in_turns(singing, turns, tier, channel)
    with carrying_on() as report, claimed(out, ENROLL), progress("Enrolling") as tick:
        model = identification.enroll(
            spoken,
            sung,
            method=method,
            config=config,
            encoder=encoder,
            voice_model=voice_model,
            model=load_model(out) if is_model(out) else None,
            progress=tick,
            on_problem=report,
        )
        if model.singers:
            save_model(model, out)
            logger.info("%s: %d enrolled", out, len(model.singers))


def identify(
    model: ModelFolder,
    sources: Sources,
    closed_set: Annotated[
        bool,
        typer.Option(
            "--closed-set", help="Always name one of the enrolled people, and never answer unknown."
        ),
    ] = False,
    scores: Annotated[
        bool, typer.Option("--scores", help="Add a column with each singer's score.")
    ] = False,
    voice_model: Annotated[
        str | None,
        typer.Option(
            metavar="campplus|builtin|FILE",
            help="Use another network that has heard everyone in the model. By default, the "
            "model's own network is used.",
        ),
    ] = None,
    channel: Channel = None,
) -> None:
    """Say which of the enrolled people sings each clip.

    It prints a tab-separated row for each clip. The answer is unknown for a stranger, and for a
    clip without a voice.

    Example: pysnid identify friends clips > singers.tsv
    """
    from pysnid import batch
    from pysnid.formats.identifications import decision_line, header_line
    from pysnid.formats.model import load_model
    from pysnid.pipelines import identification
    from pysnid.pipelines.methods import with_voice_model
    from pysnid.store.sources import open_sources

    singers = with_voice_model(load_model(model), voice_model)
    if not singers.singers:
        raise UserError("has no singers; add some with `pysnid enroll` first", model)
    clips = [*open_sources(sources, channel, references=False).utterances.values()]
    scored = [*singers.singers] if scores else []
    print(header_line(scored))
    with carrying_on() as report, progress("Identifying") as tick:
        for clip, found in batch.each(
            lambda clip: identification.identify(singers, clip, closed_set=closed_set), clips, tick
        ):
            if isinstance(found, UserError):
                report(found)
            else:
                print(decision_line(clip, found, scored))


@model_app.command("list")
def list_singers(
    model: ModelFolder,
    clips: Annotated[
        bool, typer.Option("--clips", help="List each clip, song and turn that was learned.")
    ] = False,
) -> None:
    """List the singers, and how much of each the model has heard.

    Example: pysnid model list friends
    """
    from pysnid.formats.model import load_model
    from pysnid.formats.spreadsheet import protect

    singers = load_model(model).singers
    if clips:
        print("singer\tid\tkind\tseconds\tcan_unlearn\tclip")
        for name, singer in singers.items():
            for clip in singer.clips:
                kind = "speech" if clip.is_speech else "singing"
                can_unlearn = "yes" if clip.share or not singer.clips[1:] else "no"
                cells = name, clip.id, kind, f"{clip.seconds:.1f}", can_unlearn, clip.origin.name
                print("\t".join(map(protect, cells)))
            if singer.has_unlisted_clips:
                logger.warning(
                    "%s: also has clips that cannot be shown, because an earlier release or a "
                    "recipe did not list them",
                    name,
                )
        return
    print("singer\tspeech_seconds\tsinging_seconds")
    for name, singer in singers.items():
        print(f"{protect(name)}\t{singer.speech_seconds:.1f}\t{singer.singing_seconds:.1f}")


@model_app.command()
def remove(
    model: ModelFolder,
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="The singers to remove.")],
) -> None:
    """Take singers out of a model. The others stay exactly as they are.

    Example: pysnid model remove friends voice2
    """

    def remove_all(singers: "Model") -> "Model":
        for name in dict.fromkeys(map(singers.spelling, names)):
            singers = singers.without(name)
        return singers

    _change(model, remove_all)


@model_app.command()
def rename(
    model: ModelFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name that the singer has now.")],
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="The name to give them.")],
) -> None:
    """Give a singer another name. Their voice stays as it is.

    Example: pysnid model rename friends voice2 Tenor
    """
    _change(model, lambda singers: singers.renamed(name, new_name))


@model_app.command()
def merge(
    model: ModelFolder,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The singer who is merged into the other.")
    ],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The singer whose name stays.")],
) -> None:
    """Merge two singers who are the same person.

    The model keeps all that it has learned about both.

    Example: pysnid model merge friends voice2 Tenor
    """
    _change(model, lambda singers: singers.merged(name, into))


@model_app.command()
def unlearn(
    model: ModelFolder,
    clips: Annotated[
        list[str],
        typer.Argument(
            metavar="CLIP",
            help="The clip's id or name, as `pysnid model list --clips` shows it.",
        ),
    ],
    singer: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Whose clip it is, if several people have one of that name."
        ),
    ] = None,
) -> None:
    """Take clips, songs or turns out of a model.

    If that leaves a singer without any clip, the singer is removed too.

    Example: pysnid model unlearn friends Tenor/song2.wav
    """

    def unlearn_all(singers: "Model") -> "Model":
        for clip in dict.fromkeys(clips):
            singers = singers.unlearned(clip, singer)
        return singers

    _change(model, unlearn_all)


def _change(folder: Path, change: Callable[["Model"], "Model"]) -> None:
    from pysnid.formats.model import load_model
    from pysnid.store.folders import ENROLL, claimed
    from pysnid.store.models import save_model

    load_model(folder)  # Before the lock, which would leave its file in a folder that is no model.
    with claimed(folder, ENROLL):
        model = change(load_model(folder))
        save_model(model, folder)
    logger.info("%s: knows %s", folder, ", ".join(model.singers) or "nobody")
