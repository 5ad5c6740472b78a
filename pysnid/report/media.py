"""The sound and the spectrogram that travel with a page."""

import errno
import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.ids import safe_file_name
from pysnid.report.page import ASSETS
from pysnid.report.spectrogram import Spectrogram

LISTENING_COPY = "audio.flac"
EARLIER_COPY = "audio.mp3"
"""What earlier releases wrote. It stays in use for as long as the audio is out of reach."""

_FRAME, _MOMENT = 4096, 512
"""Samples in one of libFLAC's frames, and in the parts of it whose levels are compared."""
_FULL_SCALE = 2**15


def media_folder(draft: Path, recording_id: str) -> Path:
    """Name the folder of a recording's media, which is report/ID for any plain id.

    Other ids gain a digest, so that folders stay distinct in a zip file and on a disk that
    ignores case.
    """
    name = safe_file_name(re.sub(r"[^a-z0-9_-]", "_", recording_id.lower())[:80])
    if name != recording_id:
        name += "-" + hashlib.sha256(recording_id.encode()).hexdigest()[:8]
    return draft / ASSETS / name


def listening_copy(folder: Path) -> Path:
    """Name the sound in a folder of media. The file may be missing."""
    is_earlier = (folder / EARLIER_COPY).is_file() and not (folder / LISTENING_COPY).is_file()
    return folder / (EARLIER_COPY if is_earlier else LISTENING_COPY)


def write_media(blocks: Iterable[Samples], folder: Path) -> None:
    """Write a listening copy and the spectrogram's tiles, in one pass over the audio."""
    folder.mkdir(parents=True, exist_ok=True)
    # Not in the system's temporary folder, which may be memory.
    with tempfile.TemporaryFile(dir=folder) as scratch:
        spectrogram = Spectrogram(scratch)
        write_listening_copy(spectrogram.listen(blocks), folder / LISTENING_COPY)
        spectrogram.write_tiles(folder)


def write_listening_copy(blocks: Iterable[Samples], path: Path) -> None:
    """Write FLAC without the bits that are too low to matter, as lossyWAV does.

    Browsers seek in FLAC to the sample, and it is encoded four times as fast as MP3. FLAC does not
    store the low bits that are zero throughout a frame, so the rounding halves the file.
    """
    import soundfile  # PyAV would keep 3 MB for each file until Python next looks for cycles.

    form = {"subtype": "PCM_16", "format": "FLAC", "closefd": False}
    try:
        with (
            path.open("wb") as file,
            soundfile.SoundFile(file.fileno(), "w", SAMPLE_RATE, 1, **form) as copy,
        ):
            for samples in _in_whole_frames(blocks):
                copy.write(_without_low_bits(samples))
            if copy.frames == 0:  # No samples would leave no header.
                copy.write(np.zeros(1))
    except soundfile.LibsndfileError:
        raise OSError(errno.EIO, "cannot be written; is the disk full?", str(path)) from None


def _in_whole_frames(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Regroup the blocks. From the first that passes full scale, they are turned down to fit."""
    pending, peak = np.zeros(0, dtype=np.float32), 1.0
    for block in blocks:
        peak = float(np.abs(block).max(initial=peak))
        pending = np.concatenate([pending, block / peak], dtype=np.float32)
        whole = len(pending) - len(pending) % _FRAME
        yield pending[:whole]
        pending = pending[whole:]
    yield pending


def _without_low_bits(samples: Samples) -> NDArray[np.int16]:
    """Round each frame, so that the added noise is about 20 dB under its unpredictable part."""
    frames = np.pad(samples * _FULL_SCALE, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
    # What a straight line through two samples misses of the next is what FLAC has to store.
    residuals = np.abs(np.diff(frames, n=2, prepend=frames[:, :2]))
    # The quietest moment counts, since the noise would be heard there first.
    quietest = residuals.reshape(-1, _FRAME // _MOMENT, _MOMENT).mean(axis=2).min(axis=1)
    steps = 2 ** np.floor(np.log2((quietest / 2).clip(min=1)))[:, np.newaxis]
    rounded = np.minimum(np.rint(frames / steps) * steps, _FULL_SCALE - steps)
    return np.asarray(rounded, dtype=np.int16).ravel()[: len(samples)]
