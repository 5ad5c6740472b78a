"""Compressed audio and video, through the libsndfile and FFmpeg that come in Python wheels."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import IO, TYPE_CHECKING, Protocol

import numpy as np

from pysnid.formats.wav import BLOCK, Block, open_wav

if TYPE_CHECKING:
    import av
    import soundfile

# FFmpeg goes by content, and some of its formats are playlists that open other files or URLs.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,"
    "ogg,w64,wav,wv"
)
_PRE_ROLL = 1.0
"""Seconds decoded before the wanted sample, for a lossy codec to regain its state."""


class Decoder(Protocol):
    @property
    def rate(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def length(self) -> int:
        """Samples per channel, as far as can be told without decoding."""

    @property
    def claimed(self) -> int:
        """Samples per channel that the header gives."""

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        """The samples from `first` to `stop`. They end early where the file does."""


def open_decoder(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    """The fastest decoder that takes the file, if any does."""
    for opener in (lambda file, _: open_wav(file), _open_sndfile, _open_ffmpeg):
        file.seek(0)
        if decoder := opener(file, resources):
            return decoder
    return None


def _open_sndfile(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    if file.read(4) != b"OggS":
        return None
    import soundfile

    file.seek(0)
    try:
        return SndfileDecoder(resources.enter_context(soundfile.SoundFile(file)))
    except soundfile.SoundFileError:
        return None


class SndfileDecoder:
    """Ogg, in which libsndfile seeks to the sample and decodes Opus at its original rate."""

    def __init__(self, sound: "soundfile.SoundFile") -> None:
        self._sound = sound
        self.rate: int = sound.samplerate
        self.channels: int = sound.channels
        self.length: int = sound.frames
        self.claimed = self.length

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        stop = self.length if stop is None else min(stop, self.length)
        if first < stop:
            self._sound.seek(first)
        for start in range(first, stop, BLOCK):
            yield self._sound.read(min(BLOCK, stop - start), "float32", always_2d=True)


def _open_ffmpeg(file: IO[bytes], resources: ExitStack) -> Decoder | None:
    import av

    try:
        container = resources.enter_context(
            av.open(file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore")
        )
    except av.FFmpegError:
        return None
    for stream in container.streams.audio:
        if stream.codec_context is not None and stream.rate and stream.channels:
            return FfmpegDecoder(container, stream)
    return None


class FfmpegDecoder:
    def __init__(self, container: "av.container.InputContainer", stream: "av.AudioStream") -> None:
        self._container, self._stream = container, stream
        self.rate, self.channels = stream.rate, stream.channels
        self.claimed = round((stream.duration or 0) * stream.time_base * self.rate)

    @cached_property
    def length(self) -> int:
        return self.claimed or sum(len(block) for block in self.blocks(0, None))

    def blocks(self, first: int, stop: int | None) -> Iterator[Block]:
        import av

        to_float = av.AudioResampler("fltp", self._stream.layout, self.rate, frame_size=BLOCK)
        position = 0
        for frame in [*self._container.decode(self._stream), None]:
            for piece in to_float.resample(frame):
                block = piece.to_ndarray().T
                yield block[
                    max(0, first - position) : None if stop is None else max(0, stop - position)
                ]
                position += len(block)
