"""`pysnid corpus`: fetch and prepare corpora, and mix recordings with exact references."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer(help="Fetch and prepare corpora, and mix test recordings.", no_args_is_help=True)

Clips = Annotated[
    Path,
    typer.Argument(help="A corpus, or solo singing as a data directory or a folder per person."),
]
Out = Annotated[Path, typer.Argument(help="The folder to write.")]
Singers = Annotated[
    list[str] | None,
    typer.Option("--singer", metavar="NAME", help="Use only these singers. Repeat it for each."),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, help="The same seed gives the same recordings.")
]
Speech = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Recordings of talk, in place of the corpus's speech."),
]
Rooms = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="A folder of rooms' impulse responses. Without it, the rooms are generated.",
    ),
]
Style = Literal["solo", "field", "duet"]
DuetManner = Annotated[
    Literal["turns", "harmony", "unison"], typer.Option(help="How the two singers of a duet sing.")
]
Together = Annotated[
    float,
    typer.Option(
        metavar="SHARE",
        min=0,
        max=1,
        help="The share of a duet in harmony or unison during which both sing at once.",
    ),
]
Backing = Literal["corpus", "generated", "none"]


@app.command()
def download_ravdess(
    out: Out,
    url: Annotated[
        str, typer.Option(metavar="URL", help="The web address under which the two archives lie.")
    ] = ("https://zenodo.org/record/1188976/files"),
) -> None:
    """Download the speech and song of RAVDESS.

    It checks the archives and unpacks them. RAVDESS is licensed CC BY-NC-SA 4.0.

    Example: pysnid corpus download-ravdess ravdess
    """
    from pysnid.corpora import download

    download.download_ravdess(out, url)


@app.command()
def prepare(
    corpus: Annotated[
        Path, typer.Argument(help="RAVDESS, MIR-1K, or a folder with singing/ and speech/.")
    ],
    out: Out,
) -> None:
    """Write a corpus and its folds as data directories.

    Example: pysnid corpus prepare ravdess data/ravdess
    """
    from pysnid.corpora.corpus import write_corpus
    from pysnid.corpora.layouts import read_corpus
    from pysnid.store.publishing import publishing

    found = read_corpus(corpus)
    with publishing(out, "pysnid corpus prepare", [corpus]) as draft:
        write_corpus(found, draft)
    for number, fold in enumerate(found.folds, start=1):
        sizes = ", ".join(f"{len(ids)} {part}" for part, ids in vars(fold).items())
        typer.echo(f"{found.name}, fold {number}: {sizes}", err=True)


@app.command()
def mix_turns(
    clips: Clips,
    out: Out,
    style: Annotated[
        Style,
        typer.Option(
            help="Choose solo for soloists in turn, field for leaders and a choir out of doors, "
            "or duet for one duet."
        ),
    ] = "solo",
    recordings: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many recordings to mix.")
    ] = 8,
    seconds: Annotated[
        int, typer.Option(metavar="N", min=1, max=7200, help="About how long each recording is.")
    ] = 120,
    duet_style: DuetManner = "turns",
    together: Together = 0.5,
    backing: Annotated[bool, typer.Option("--backing", help="Add generated backing.")] = False,
    singers: Singers = None,
    seed: Seed = 0,
) -> None:
    """Mix recordings in which singers take turns.

    It writes a data directory with an exact reference.

    Example: pysnid corpus mix-turns ravdess data/field --style field
    """
    from numpy.random import default_rng

    from pysnid.corpora.layouts import read_singers
    from pysnid.corpora.mixing import write_mixes
    from pysnid.lab.mixers.drawing import draw_duet, draw_turns, with_singers
    from pysnid.simulate.duets import DuetSettings, DuetStyle
    from pysnid.simulate.night_mixer import NightSettings
    from pysnid.simulate.tape import Mix
    from pysnid.simulate.turn_mixer import with_backing
    from pysnid.store.publishing import publishing

    corpus = with_singers(read_singers(clips), singers or [])

    def draw(number: int) -> Mix:
        rng = default_rng([seed, number])
        if style == "duet":
            mix = draw_duet(corpus, seconds, DuetSettings(DuetStyle(duet_style), together), rng)
        else:
            mix = draw_turns(corpus, style == "field", seconds, rng)
        return with_backing(mix, NightSettings().backing_db, rng) if backing else mix

    mixes = ((f"{style}{seed}_{n:02}", draw(n)) for n in range(1, recordings + 1))
    with publishing(out, "pysnid corpus mix-turns", [clips]) as draft:
        write_mixes(mixes, draft, out)


@app.command()
def mix_tapes(
    clips: Clips,
    out: Out,
    recordings: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many recordings to mix.")
    ] = 8,
    songs: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="The most songs on a tape.")
    ] = 6,
    speech: Speech = None,
    instruments: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Recordings of instruments, in place of generated ones."),
    ] = None,
    rooms: Rooms = None,
    duet_style: DuetManner = "turns",
    together: Together = 0.5,
    singers: Singers = None,
    seed: Seed = 0,
) -> None:
    """Mix whole tapes, like those of an archive.

    Each has songs, announcements and an instrumental. They are stored as WAV, MP3 and AAC in turn.

    Example: pysnid corpus mix-tapes MIR-1K data/tapes --speech talk --rooms rooms
    """
    from numpy.random import default_rng

    from pysnid.corpora.layouts import read_singers
    from pysnid.corpora.mixing import write_mixes
    from pysnid.lab.mixers.archive import Archive
    from pysnid.lab.mixers.drawing import with_singers
    from pysnid.simulate.duets import DuetSettings, DuetStyle
    from pysnid.store.publishing import publishing

    corpus = with_singers(read_singers(clips), singers or [])
    archive = Archive.read(corpus, speech, tunes=instruments, rooms=rooms)
    archive = replace(archive, duets=DuetSettings(DuetStyle(duet_style), together))
    mixes = (
        (f"tape{seed}_{n:02}", archive.draw_tape(songs, default_rng([seed, n])))
        for n in range(1, recordings + 1)
    )
    sources = filter(None, (clips, speech, instruments, rooms))
    with publishing(out, "pysnid corpus mix-tapes", sources) as draft:
        write_mixes(mixes, draft, out, ["wav", "mp3", "wav", "m4a"])


@app.command()
def mix_parties(
    clips: Clips,
    out: Out,
    recordings: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many recordings to mix.")
    ] = 4,
    songs: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="The most songs at a party.")
    ] = 10,
    speech: Speech = None,
    records: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Produced songs, to play beside the corpus's own."),
    ] = None,
    chatter: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Recordings of conversation.")
    ] = None,
    crowds: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Recordings of a crowd's noise.")
    ] = None,
    rooms: Rooms = None,
    duet_style: DuetManner = "turns",
    together: Together = 0.5,
    singers: Singers = None,
    seed: Seed = 0,
) -> None:
    """Mix noisy karaoke nights.

    They have a crowd, a host, and records between the songs. They are stored as WAV and AAC.

    Example: pysnid corpus mix-parties MIR-1K data/parties --speech talk --crowds bars
    """
    from numpy.random import default_rng

    from pysnid.corpora.layouts import read_singers
    from pysnid.corpora.mixing import write_mixes
    from pysnid.lab.mixers.archive import Archive
    from pysnid.lab.mixers.drawing import with_singers
    from pysnid.simulate.duets import DuetSettings, DuetStyle
    from pysnid.store.publishing import publishing

    corpus = with_singers(read_singers(clips), singers or [])
    archive = Archive.read(
        corpus, speech, records=records, chatter=chatter, crowds=crowds, rooms=rooms
    )
    archive = replace(archive, duets=DuetSettings(DuetStyle(duet_style), together))
    mixes = (
        (f"party{seed}_{n:02}", archive.draw_party(songs, default_rng([seed, n])))
        for n in range(1, recordings + 1)
    )
    sources = filter(None, (clips, speech, records, chatter, crowds, rooms))
    with publishing(out, "pysnid corpus mix-parties", sources) as draft:
        write_mixes(mixes, draft, out, ["wav", "m4a"])


@app.command()
def mix_night(
    clips: Clips,
    out: Out,
    songs: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="How many songs the night has.")
    ] = 12,
    duets: Annotated[int, typer.Option(metavar="N", min=0, help="How many of them are duets.")] = 0,
    duet_style: DuetManner = "turns",
    together: Together = 0.5,
    seconds: Annotated[
        int, typer.Option(metavar="N", min=1, max=300, help="About how long the longest song is.")
    ] = 90,
    backing: Annotated[
        Backing,
        typer.Option(
            help="Where the backing tracks come from. If the corpus has none of its own, they "
            "are generated."
        ),
    ] = "corpus",
    host: Annotated[
        bool, typer.Option("--host", help="Add a host, who talks over each introduction.")
    ] = False,
    phone: Annotated[
        bool,
        typer.Option(
            "--phone",
            help="Imitate a phone's recording, with a loudspeaker, a room, gain control and AAC.",
        ),
    ] = False,
    speech: Speech = None,
    singers: Singers = None,
    cast: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, help="Draw this many singers, and use all their songs."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Mix one karaoke night.

    It writes a data directory whose reference has a line for each song and singer.

    Example: pysnid corpus mix-night MIR-1K data/night --duets 2 --phone
    """
    from numpy.random import default_rng

    from pysnid.corpora.layouts import read_singers
    from pysnid.corpora.mixing import write_mixes
    from pysnid.lab.mixers.drawing import draw_night, with_cast, with_singers
    from pysnid.simulate.duets import DuetSettings, DuetStyle
    from pysnid.simulate.night_mixer import NightSettings
    from pysnid.store.publishing import publishing
    from pysnid.store.sources import open_sources

    corpus = with_singers(read_singers(clips), singers or [])
    if speech is not None:
        corpus = replace(corpus, speech=open_sources([speech], references=False))
    if backing != "corpus":
        corpus = replace(corpus, backing=None)
    if cast:
        corpus = with_cast(corpus, cast, default_rng([seed, cast]))
    settings = NightSettings(accompanied=backing != "none", host=host, phone=phone)
    manner = DuetSettings(DuetStyle(duet_style), together)
    night = draw_night(corpus, songs, duets, seconds, settings, default_rng(seed), manner)
    with publishing(out, "pysnid corpus mix-night", filter(None, (clips, speech))) as draft:
        write_mixes([("night", night)], draft, out, ["m4a" if phone else "wav"])
