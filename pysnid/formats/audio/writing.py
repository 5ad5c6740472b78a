"""Compressed audio, written block by block."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import OutputContainer
from numpy.typing import NDArray

from pysnid.arrays import SAMPLE_RATE
from pysnid.formats.audio.containers import Packet


def encode(
    blocks: Iterable[NDArray[np.float32]],
    path: Path,
    *,
    codec: str,
    rate: int = SAMPLE_RATE,
    bit_rate: int | None = None,
    bits: int = 16,
    tags: Mapping[str, str] = {},
    options: Mapping[str, str] = {},
    container_options: Mapping[str, str] = {},
) -> None:
    """Write mono blocks, or blocks of samples by channels, to a draft. See `add_sound`."""
    with open_output(path, tags, container_options) as output:
        sound = add_sound(
            output, blocks, codec=codec, rate=rate, bit_rate=bit_rate, bits=bits, options=options
        )
        for packet in sound:
            output.mux(packet)


@contextmanager
def open_output(
    path: Path, tags: Mapping[str, str], options: Mapping[str, str] = {}
) -> Iterator[OutputContainer]:
    """The path's suffix chooses the container. The same input gives the same bytes."""
    container_options = {"fflags": "+bitexact", **options}
    if path.suffix == ".mp3":
        # Older Windows and many car stereos cannot read FFmpeg's default, ID3v2.4.
        container_options["id3v2_version"] = "3"
    # Given a name instead of a stream, FFmpeg would take "a:b.mp3" for a protocol and an address.
    with (
        path.open("w+b") as file,
        av.open(file, "w", container_options=container_options) as output,
    ):
        output.metadata.update(tags)
        yield output


def add_sound(
    output: OutputContainer,
    blocks: Iterable[NDArray[np.float32]],
    *,
    codec: str,
    rate: int,
    bit_rate: int | None,
    bits: int,
    options: Mapping[str, str],
) -> Iterator[Packet]:
    """Add the stream now, and encode its packets as they are asked for.

    The codec and the options are FFmpeg's. A rate that the codec lacks is resampled, and more
    channels than it can hold are mixed to mono. From the first block that passes full scale, the
    audio is turned down to fit. For FLAC, `bits` may be 24. An MP3's bit rate is its average.
    """
    encoder = av.Codec(codec, "w")
    if is_mp3 := encoder.canonical_name == "mp3":
        # At a constant rate, the LAME of PyAV 19.2 holds back more than FFmpeg can take at the end.
        options = {"abr": "1", **options}
    rates = encoder.audio_rates or [rate]
    stored_rate = min((other for other in rates if other >= rate), default=max(rates))
    most_channels = 8 if codec == "flac" else 2
    filled = (_planes(block, most_channels) for block in blocks if len(block))
    first = next(filled, np.zeros((1, 1), dtype=np.float32))  # No samples would leave no header.
    layout = av.AudioLayout(f"{len(first)}c").name
    stream = cast(
        av.AudioStream, output.add_stream(codec, stored_rate, dict(options), layout=layout)
    )
    if bit_rate is not None:
        stream.codec_context.bit_rate = bit_rate
    if bits > 16:
        stream.codec_context.format = "s32"  # Of which FLAC keeps the upper 24 bits.

    def encoded() -> Iterator[Packet]:
        written, peak = 0, 1.0
        for planes in chain([first], filled):
            peak = max(peak, float(np.abs(planes).max()))
            frame = av.AudioFrame.from_ndarray(planes / peak, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, written
            yield from stream.encode(frame)
            written += frame.samples
        yield from stream.encode(None)

    return _with_priming_in_first_packet(encoded()) if is_mp3 else encoded()


def _with_priming_in_first_packet(packets: Iterator[Packet]) -> Iterator[Packet]:
    """Have the first packet count all the samples that a player must skip at the start.

    FFmpeg writes only that packet's count into an MP3's header. Below 32 kHz, the priming is longer
    than a packet, and FFmpeg 9 shares it between two, so that the file would play 529 samples late.
    """
    for number, packet in enumerate(packets):
        start = packet.pts or 0
        if start < 0 and packet.has_sidedata("skip_samples"):
            priming = -start if number == 0 else 0
            skip = packet.get_sidedata("skip_samples")
            # The count is the first four bytes. The rest concerns the packet's end.
            skip.update(priming.to_bytes(4, "little") + bytes(skip)[4:])
            packet.set_sidedata(skip)
        yield packet


def _planes(block: NDArray[np.float32], most_channels: int) -> NDArray[np.float32]:
    """Channels by samples."""
    planes = block.reshape(len(block), -1).T
    if len(planes) > most_channels:
        planes = planes.mean(axis=0, keepdims=True)
    return np.ascontiguousarray(planes, dtype=np.float32)
