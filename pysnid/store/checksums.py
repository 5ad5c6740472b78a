"""The SHA-256 of each audio file, which a catalogue gives even while its disk is unplugged."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pysnid.batch import results_of
from pysnid.formats.audio import Audio
from pysnid.store.analysis import audio_state
from pysnid.store.recognition import content_of
from pysnid.store.records import AudioFile, Recording


def take_checksums(recordings: Iterable[Recording]) -> None:
    """Read each file that has no checksum yet, if it is still the one that was analysed."""
    files = [file for recording in recordings for file in recording.files if not file.sha256]
    for file, checksum in zip(files, results_of(checksum_of, files), strict=True):
        file.sha256 = checksum


def checksum_of(file: AudioFile) -> str:
    """Give the checksum of the file as it is now, or else the one that is remembered, if any."""
    path = Path(file.path)
    if file.sha256 and audio_state(Audio(path, file.channel)) == file.state:
        return file.sha256
    if file.content and content_of(Audio(path)) == file.content:
        with suppress(OSError), path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return file.sha256
