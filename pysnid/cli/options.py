"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def audio_alone(given: Path | list[Path] | None) -> Path | list[Path] | None:
    """The callback of a source of which only the audio is used."""
    from pysnid.formats.kaldi.tables import note_unused_features  # NumPy is slow to import.

    for source in [given] if isinstance(given, Path) else given or ():
        note_unused_features(source)
    return given


Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="SRC...", help="Audio files, folders or data directories.", callback=audio_alone
    ),
]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that enroll wrote.")]
MethodName = Annotated[
    str | None,
    typer.Option(
        metavar="default|paper|NAME",
        help="Our best method, the published one, or one that you have added.",
    ),
]
Config = Annotated[Path | None, typer.Option(help="A file of settings, one --name=value a line.")]
Channel = Annotated[
    int | None, typer.Option(min=0, help="Use this channel alone, counting from 0.")
]
Tier = Annotated[str | None, typer.Option(help="The ELAN or Praat tier that names the singers.")]
SoundModel = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A sound model of your own, from egs/models/run.sh."),
]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|none",
        help="For a new model with the built-in network: a copy of openai/whisper-tiny, or none to "
        "do without. By default it is fetched once.",
    ),
]
VoiceModel = Annotated[
    str | None,
    typer.Option(
        metavar="campplus|builtin|FILE",
        help="The network that compares voices. A result or model keeps the one that it has. "
        "A new one gets $PYSNID_VOICE_MODEL, or else campplus, which is fetched once.",
    ),
]
