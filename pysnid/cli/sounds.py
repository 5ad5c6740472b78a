"""`pysnid sounds`: what egs/models calls to train and measure the sound network."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pysnid.errors import UserError

if TYPE_CHECKING:
    from pysnid.lab.benchmarks.harness import Figure
    from pysnid.lab.training.sound_sets import SoundSet

app = typer.Typer(help="Train the network that says what is sounding.", no_args_is_help=True)

Out = Annotated[Path, typer.Argument(help="The folder to write.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same result.")]

_PREPARE = "pysnid sounds prepare"


@app.command()
def prepare(
    layout: Annotated[
        str,
        typer.Argument(
            help="Where the labels come from. Name a corpus: sefire, sefire-test, ravdess, "
            "mir1k-voice or mir1k-backing. Or give clips, if there is a folder for each "
            "label. Or give the label of every clip: solo, group, speech, instrument, "
            "noise, accompanied-solo or accompanied-group."
        ),
    ],
    source: Annotated[Path, typer.Argument(help="A folder of audio, or a data directory.")],
    out: Out,
    parts: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table that says which clips of SeFiRe are for training."
        ),
    ] = None,
    without: Annotated[
        str, typer.Option(metavar="NAMES", help="People to leave out, joined by commas.")
    ] = "",
) -> None:
    """Prepare labelled clips for training.

    It writes a data directory with utt2sound.

    Example: pysnid sounds prepare clips my_clips data/my_clips
    """
    from pysnid.lab.training.sound_sets import read_sounds

    _publish(read_sounds(layout, source, parts, without.split(",")), [source], out)


@app.command()
def prepare_tapes(
    tapes: Annotated[Path, typer.Argument(help="An audio file, a folder or a data directory.")],
    corrections: Annotated[Path, typer.Argument(help="Annotations, or a folder of results.")],
    out: Out,
    tier: Annotated[str, typer.Option(metavar="NAME", help="The ELAN or Praat tier to read.")] = "",
) -> None:
    """Prepare your corrected recordings for training.

    It writes what a person has corrected or checked as a data directory with utt2sound.

    Example: pysnid sounds prepare-tapes tapes results data/my_tapes
    """
    from pysnid.lab.training.sound_sets import read_corrected_tapes

    _publish(read_corrected_tapes(tapes, corrections, tier or None), [corrections, tapes], out)


@app.command()
def generate(
    kind: Annotated[Literal["voices", "instruments"], typer.Argument(help="voices or instruments")],
    count: Annotated[int, typer.Argument(min=1, help="How many to generate.")],
    out: Out,
    seed: Seed = 1,
) -> None:
    """Generate synthetic clips for training.

    It writes a data directory with utt2sound.

    Example: pysnid sounds generate instruments 100 data/instruments
    """
    from pysnid.lab.training.sound_sets import (
        generated_instruments,
        generated_voices,
        stored,
        write_sound_set,
    )
    from pysnid.store.publishing import publishing

    clips = (generated_voices if kind == "voices" else generated_instruments)(count, seed)
    with publishing(out, _PREPARE) as draft:
        write_sound_set(stored(clips, draft, out), draft)


@app.command()
def restyle(
    count: Annotated[int, typer.Argument(min=1, help="How many phrases to try.")],
    sets: Annotated[list[Path], typer.Argument(help="Data directories with utt2sound.")],
    out: Out,
    seed: Seed = 1,
) -> None:
    """Make the sets' soloists sound like trained singers.

    It writes a data directory with utt2sound.

    Example: pysnid sounds restyle 100 data/my_clips data/restyled
    """
    from pysnid.lab.training.sound_sets import restyled_voices, stored, write_sound_set
    from pysnid.store.publishing import publishing

    with publishing(out, _PREPARE, sets) as draft:
        write_sound_set(stored(restyled_voices(sets, count, seed), draft, out), draft)


@app.command()
def train(
    sets: Annotated[
        list[str], typer.Argument(help="The sets to learn from, each as WEIGHT:DATA_DIRECTORY.")
    ],
    out: Out,
    steps: Annotated[int, typer.Option(metavar="N", min=1, help="How many batches to learn from.")],
    seed: Seed = 0,
) -> None:
    """Train the network, and write OUT/sounds.onnx. A set is heard in proportion to its weight.

    Example: pysnid sounds train --steps 500 3:data/my_clips 1:data/instruments exp/model
    """
    weighted = []
    for weight, _, folder in (argument.partition(":") for argument in sets):
        if not (folder and weight.replace(".", "", 1).isdecimal() and float(weight) > 0):
            raise UserError(
                "each set must be a weight above 0, a colon and a folder, such as 3:data/clips, "
                f"and not {weight!r}"
            )
        weighted.append((Path(folder), float(weight)))
    require("torch", "onnx")
    from pysnid.lab.training import sound_network

    sound_network.train(weighted, out, sound_network.Schedule(steps), seed)


@app.command()
def measure(
    model: Annotated[Path, typer.Argument(help="The sounds.onnx to measure.")],
    data: Annotated[
        Path, typer.Argument(help="A data directory with utt2sound, or the benchmark recordings.")
    ],
    out: Out,
) -> None:
    """Measure a sound network.

    It prints the figures, and keeps them in OUT/figures.txt.

    Example: pysnid sounds measure exp/model/sounds.onnx data/sefire_test exp/figures
    """
    from pysnid.lab.benchmarks.detector import measure_model

    write_figures(
        measure_model(model, data.absolute()), "pysnid sounds measure", [model, data], out
    )


def write_figures(figures: Iterable["Figure"], command: str, inputs: list[Path], out: Path) -> None:
    from pysnid.formats.files import write_text
    from pysnid.store.publishing import publishing

    with publishing(out, command, inputs) as draft:
        lines = []
        for figure in figures:
            lines.append(f"{figure}\n")
            print(figure, flush=True)
        write_text(draft / "figures.txt", "".join(lines))


def _publish(clips: "SoundSet", sources: list[Path], out: Path) -> None:
    from pysnid.lab.training.sound_sets import write_sound_set
    from pysnid.store.publishing import publishing

    if not clips.labels:
        raise UserError("holds no clip that a person has labelled or checked", sources[0])
    with publishing(out, _PREPARE, sources) as draft:
        write_sound_set(clips, draft)
    typer.echo(f"{out.name}: {len(clips.labels)} clips", err=True)


def require(*modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise UserError(
            f"this needs {' and '.join(missing)}; install pysnid with its extra for training, as "
            "in `pip install '.[train]'`"
        )
