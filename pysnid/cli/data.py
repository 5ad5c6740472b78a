"""`pysnid data`: make, check and rearrange Kaldi data directories."""

import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from pysnid.cli.console import carrying_on, progress
from pysnid.cli.options import Channel

app = typer.Typer(help="Make, check and rearrange Kaldi data directories.", no_args_is_help=True)

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="A data directory.")]
Out = Annotated[Path, typer.Argument(metavar="OUT", help="The data directory to write.")]
Pick = Literal["spread", "first", "last", "shortest", "per-singer", "singers", "songs"]


@app.command("import")
def import_(
    folder: Annotated[
        Path, typer.Argument(help="A folder of recordings. Each subfolder is taken for a singer.")
    ],
    out: Out,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN",
            help="Take the singers from the file names, by a pattern like '{singer}_{song}_*'.",
        ),
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take the singers from a table with the columns file, singer and, optionally, "
            "song.",
        ),
    ] = None,
    no_singers: Annotated[
        bool,
        typer.Option("--no-singers", help="Give the recordings no singer, as for whole tapes."),
    ] = False,
    channel: Channel = None,
    annotations: Annotated[
        bool, typer.Option(help="Make a reference of the annotation files in the folder.")
    ] = True,
    tier: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The ELAN or Praat tier that names the singers."),
    ] = None,
) -> None:
    """Turn a folder of recordings into a data directory.

    If you import into the same directory again, the recordings keep their ids.

    Example: pysnid data import "Choir tapes" data/choir
    """
    from pysnid.stages.data import importing

    if (pattern is not None) + (csv is not None) + no_singers > 1:
        raise typer.BadParameter("give only one of --pattern, --csv and --no-singers")
    labeller: importing.Labeller = importing.nobody if no_singers else importing.by_subfolder
    if pattern is not None:
        labeller = importing.by_pattern(pattern)
    if csv is not None:
        labeller = importing.by_spreadsheet(csv)
    with carrying_on() as report, progress("Opening") as tick:
        data = importing.import_folder(
            folder, out, labeller, channel, annotations, tier, tick, report
        )
        singers, annotated = len(data.speaker_names), len(data.turns or ())
        people = f"{singers} singers, " if singers else ""
        _say(f"{out}: {len(data.utterances)} recordings, {people}{annotated} annotated")


@app.command()
def validate(
    folder: Directory,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on warnings too, such as what Kaldi refuses.")
    ] = False,
) -> None:
    """Check a data directory, and list every problem.

    Each problem comes with its file and line. This opens the audio files, but it runs none of the
    commands in wav.scp.

    Example: pysnid data validate data/choir
    """
    from pysnid.stages.data.validate import validate

    with progress("Opening") as tick:
        findings = validate(folder, tick)
    with carrying_on() as report:
        for warning in [] if strict else findings.warnings:
            _say(f"warning: {warning}")
        for error in findings.errors + findings.warnings if strict else findings.errors:
            report(error)
    typer.echo(f"{folder}: valid, with {findings.utterances} utterances")


@app.command()
def fix(
    folder: Directory,
    drop_unreadable: Annotated[
        bool, typer.Option("--drop-unreadable", help="Also drop audio that is missing or damaged.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
) -> None:
    """Sort a data directory's tables and make them agree.

    Each run keeps the old tables in a new folder, DIR/.backup/N.

    Example: pysnid data fix data/choir --dry-run
    """
    from pysnid.stages.data.validate import fix

    changed = fix(folder, drop_unreadable, dry_run)
    _say(f"{folder}: {'would change' if dry_run else 'changed'} {', '.join(changed) or 'nothing'}")


@app.command()
def subset(
    folder: Directory,
    out: Out,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many utterances to take.")
    ] = None,
    pick: Annotated[
        Pick,
        typer.Option(
            help="Which utterances to take. 'per-singer' takes --count from each singer. "
            "'singers' and 'songs' take whole ones, so that none is in --rest too."
        ),
    ] = "spread",
    utt_list: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take only the utterances that this file lists."),
    ] = None,
    spk_list: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take only the speakers that this file lists."),
    ] = None,
    rest: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the other utterances here.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed for drawing singers or songs.")
    ] = 0,
) -> None:
    """Write a part of a data directory.

    Example: pysnid data subset data/all data/test --count 200 --pick songs --rest data/train
    """
    from pysnid.stages.data.rearranging import Choice, subset

    if count is None and (pick != "spread" or not (utt_list or spk_list)):
        raise typer.BadParameter(
            "say which utterances to take: give --count, or give a --utt-list or --spk-list "
            "without --pick"
        )
    chosen = subset(folder, out, Choice(utt_list, spk_list, count, pick, seed), rest)
    _say(f"{out}: {chosen} utterances")


@app.command()
def combine(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR", help="Data directories.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data directory to write.")],
) -> None:
    """Write several data directories as one.

    Example: pysnid data combine data/monday data/tuesday --out data/week
    """
    from pysnid.stages.data.rearranging import combine

    _say(f"{out}: {combine(folders, out)} utterances")


@app.command()
def split(
    folder: Directory,
    parts: Annotated[int, typer.Argument(min=1, help="How many parts to make.")],
    per_utt: Annotated[
        bool, typer.Option("--per-utt", help="Let a speaker be in several parts.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the parts, in place of DIR/splitN."),
    ] = None,
) -> None:
    """Cut a data directory into parts of about the same duration.

    Example: pysnid data split data/all 4
    """
    from pysnid.stages.data.rearranging import split

    _say(f"{split(folder, parts, per_utt, out)}: {parts} parts")


@app.command()
def decode(
    source: Annotated[str, typer.Argument(help="A path, file:PERCENT-ENCODED, or - for stdin.")],
    channel: Channel = None,
) -> None:
    """Write audio to standard output, as mono WAV at 16 kHz.

    A wav.scp uses this command to give Kaldi one channel of a file.

    Example: pysnid data decode --channel 1 song.m4a > voice.wav
    """
    from pysnid.arrays import SAMPLE_RATE
    from pysnid.formats.audio import Audio
    from pysnid.formats.audio.sndfile import wav_bytes
    from pysnid.formats.kaldi.datadir import parse_source

    with tempfile.TemporaryDirectory() if source == "-" else nullcontext("") as scratch:
        stdin = Path(scratch, "stdin")
        if scratch:
            stdin.write_bytes(sys.stdin.buffer.read())
        audio = Audio(stdin if scratch else parse_source(source), channel)
        sys.stdout.buffer.write(wav_bytes(audio.read(), SAMPLE_RATE))


def _say(message: str) -> None:
    typer.echo(message, err=True)
