"""The choice of a decoder: libsndfile for WAV and for sound FLAC and Ogg, else FFmpeg."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING

from pysnid.formats.audio.decoder import BLOCK, Block, Decoder, Flaws
from pysnid.formats.audio.ogg import check_pages
from pysnid.formats.audio.spliced import read_at
from pysnid.formats.audio.wav import mend_wav

if TYPE_CHECKING:
    import soundfile


def open_decoder(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    """The fastest decoder that takes the file's content, whatever its name."""
    decoder, signature = None, read_at(file, 0, 4)
    if wav := mend_wav(file):
        if decoder := _open_sndfile(wav.mended, resources):
            decoder.claimed = wav.claimed
    elif signature == b"fLaC":
        decoder = _open_sndfile(file, resources)
    elif signature == b"OggS":
        pages = check_pages(file)
        if pages.is_plain and (decoder := _open_sndfile(file, resources)):
            decoder.flaws.is_cut_off = pages.is_cut_off
    return decoder or _open_ffmpeg(file)


class SndfileDecoder(Decoder):
    """It opens a file sooner than FFmpeg, seeks in Ogg, and gives Opus its original rate."""

    slack = 0.01

    def __init__(self, file: IO[bytes], sound: "soundfile.SoundFile") -> None:
        self._file, self._sound = file, sound
        self.rate, self.channels, self.claimed = sound.samplerate, sound.channels, sound.frames
        self.bits = 24 if sound.subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE") else 16
        self.flaws = Flaws()

    @property
    def length(self) -> int:
        return int(self._sound.frames)

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        from soundfile import SoundFileError

        stop = self.length if stop is None else min(stop, self.length)
        try:
            for start in range(first, stop, BLOCK):
                if start == first:
                    self._sound.seek(first)
                block = self._sound.read(min(BLOCK, stop - start), "float32", always_2d=True)
                if len(block) == 0:
                    return
                yield block
        except SoundFileError:
            # libsndfile gives up at the first bad frame, and even at an Opus page whose time is a
            # little off. FFmpeg reads on, but left alone it would give Opus at 48 kHz.
            rest = _open_ffmpeg(self._file, self.rate)
            if rest is None or rest.channels != self.channels:
                raise ValueError(f"it is damaged after {start / self.rate:.0f} s") from None
            self.flaws = rest.flaws
            yield from rest.blocks(start, stop)


def _open_ffmpeg(file: IO[bytes], rate: int | None = None) -> Decoder | None:
    from pysnid.formats.audio.ffmpeg import open_ffmpeg  # Slow to import.

    return open_ffmpeg(file, rate)


def _open_sndfile(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    import soundfile

    file.seek(0)
    try:
        sound = resources.enter_context(soundfile.SoundFile(file))
        if sound.format == "FLAC":
            sound.seek(sound.frames - 1)  # Fails if it was cut short; FFmpeg reads what is there.
    except soundfile.SoundFileError:
        return None
    return SndfileDecoder(file, sound) if sound.frames < 2**40 else None
