"""The sound and the spectrogram that travel with a page."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pysnid.arrays import Samples
from pysnid.formats.audio.writing import encode
from pysnid.formats.ids import safe_file_name
from pysnid.report.page import ASSETS
from pysnid.report.spectrogram import Spectrogram

LISTENING_COPY = "audio.mp3"
MP3_DELAY = 1105
"""Samples of silence that encoding and decoding put before the sound."""


def media_folder(draft: Path, recording_id: str) -> Path:
    """Name the folder of a recording's media, which is report/ID for any plain id.

    Other ids gain a digest, so that folders stay distinct in a zip file and on a disk that
    ignores case.
    """
    name = safe_file_name(re.sub(r"[^a-z0-9_-]", "_", recording_id.lower())[:80])
    if name != recording_id:
        name += "-" + hashlib.sha256(recording_id.encode()).hexdigest()[:8]
    return draft / ASSETS / name


def write_media(blocks: Iterable[Samples], folder: Path) -> None:
    """Write a listening copy and the spectrogram's tiles, in one pass over the audio."""
    folder.mkdir(parents=True, exist_ok=True)
    # Not in the system's temporary folder, which may be memory.
    with tempfile.TemporaryFile(dir=folder) as scratch:
        spectrogram = Spectrogram(scratch)
        write_listening_copy(_without_delay(spectrogram.listen(blocks)), folder / LISTENING_COPY)
        spectrogram.write_tiles(folder)


def write_listening_copy(blocks: Iterable[Samples], path: Path) -> None:
    """Write MP3, which every browser plays, so that a seek lands within about a frame, 36 ms.

    At a constant bit rate all frames have one size, so a browser seeks by arithmetic.
    """
    encode(
        blocks,
        path,
        codec="libmp3lame",
        bit_rate=32_000,
        options={
            "reservoir": "0",  # Frames that borrow from earlier ones are mute after a seek.
            "compression_level": "7",  # The fast search, at under half the cost of the default.
        },
        # With this header, seeks drift by 0.1 s between a file's start and its end.
        container_options={"write_xing": "0"},
    )


def _without_delay(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Drop the first 69 ms, which MP3 adds back, so that the player's clock is the recording's."""
    surplus = MP3_DELAY
    for block in blocks:
        yield block[surplus:]
        surplus = max(0, surplus - len(block))
