"""One tagged audio file for each song, and a playlist of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.formats.audio.writing import encode
from pysnid.formats.files import write_text
from pysnid.formats.ids import safe_file_name
from pysnid.items.item import Item

LONGEST_STEM = 100
"""Characters. Windows allows 260 for a whole path."""


@dataclass(frozen=True)
class Codec:
    name: str
    bits_per_sample: float = 0.0
    """Zero for a lossless codec."""
    options: Mapping[str, str] = field(default_factory=dict)


CODECS = {
    # FFmpeg's default search takes three times as long, which only pays at low bit rates.
    "m4a": Codec("aac", 2.0, {"aac_coder": "fast"}),
    "mp3": Codec("libmp3lame", 2.0),
    "opus": Codec("libopus", 1.5),
    "flac": Codec("flac"),
}
DEFAULT_FORMAT = "m4a"


def check_format(audio_format: str) -> None:
    if audio_format not in CODECS:
        raise UserError(f"the format {audio_format!r} is not one of: {', '.join(CODECS)}")


def name_tracks(songs: Sequence[Item], audio_format: str) -> list[str]:
    """File names that sort in the order of the night, such as "03 Alto - Jolene.m4a"."""
    digits = max(2, len(str(len(songs))))
    labels = (_label(song)[:LONGEST_STEM] for song in songs)
    return [
        f"{safe_file_name(f'{number:0{digits}} {label}')}.{audio_format}"
        for number, label in enumerate(labels, 1)
    ]


def write_track(path: Path, song: Item, night: Night, album: str, number: int) -> None:
    """Cut a song into a draft, with the rate, channels and depth of its recording."""
    codec, part = CODECS[path.suffix[1:]], night.part_at(song.start)
    samples_per_second = min(max(part.rate, 24_000), 48_000) * min(part.channels, 2)
    encode(
        night.source_blocks(song.span),
        path,
        codec=codec.name,
        rate=part.rate,
        bit_rate=round(codec.bits_per_sample * samples_per_second) or None,
        bits=16 if codec.bits_per_sample else night.bits(song.span),
        options=codec.options,
        tags={
            "artist": song.credit,
            "title": song.title,
            "album": album,
            # Without one artist for the album, players show an album for each singer.
            "album_artist": "Various Artists",
            "track": str(number),
        },
    )


def write_playlist(path: Path, songs: Sequence[Item], files: Sequence[str]) -> None:
    """Write extended M3U to a draft."""
    entries = (
        f"#EXTINF:{round(song.span.duration)},{_label(song)}\n{file}\n"
        for song, file in zip(songs, files, strict=True)
    )
    write_text(path, "#EXTM3U\n" + "".join(entries))


def _label(song: Item) -> str:
    return " - ".join(filter(None, (song.credit, song.title)))
