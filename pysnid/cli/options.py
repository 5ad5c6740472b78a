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
        metavar="SRC",
        help="Audio files, folders of them, or Kaldi data directories.",
        callback=audio_alone,
    ),
]
ModelFolder = Annotated[
    Path, typer.Argument(metavar="MODEL", help="The folder that `pysnid enroll` wrote.")
]
MethodName = Annotated[
    str | None,
    typer.Option(
        metavar="default|paper|NAME",
        help="The method to use: pysnid's own, the one in the published paper, or one that you "
        "have added.",
    ),
]
Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A file of settings for the method, with one --name=value on each line.",
    ),
]
Channel = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        help="Use only this channel of the audio. The left is 0, and the right is 1.",
    ),
]
Tier = Annotated[
    str | None, typer.Option(metavar="NAME", help="The ELAN or Praat tier that names the singers.")
]
SoundModel = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Find the singing with a sound model that you have trained with egs/models/run.sh.",
    ),
]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|none",
        help="With the built-in network, a new model also uses a part of Whisper to name people. "
        "It is downloaded once (151 MB). Give a folder with a copy of openai/whisper-tiny instead, "
        "or none to do without it.",
    ),
]
VoiceModel = Annotated[
    str | None,
    typer.Option(
        metavar="campplus|builtin|FILE",
        help="The network that compares voices. By default, a project or model keeps the one "
        "that it has. A new one gets $PYSNID_VOICE_MODEL, or else campplus, which is "
        "downloaded once.",
    ),
]
OneOffVoiceModel = Annotated[
    str | None,
    typer.Option(
        metavar="campplus|builtin|FILE",
        help="The network that compares voices. The default is $PYSNID_VOICE_MODEL, or else "
        "campplus, which is downloaded once.",
    ),
]
