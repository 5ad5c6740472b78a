"""Compressed audio, written block by block."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from pysnid.arrays import SAMPLE_RATE


def encode(
    blocks: Iterable[NDArray[np.float32]],
    path: Path,
    *,
    codec: str,
    rate: int = SAMPLE_RATE,
    bit_rate: int | None = None,
    tags: Mapping[str, str] = {},
    options: Mapping[str, str] = {},
) -> None:
    """Write mono blocks, or blocks of samples by channels, to a draft.

    The path's suffix chooses the container. `codec` and `options` are FFmpeg's. The same input
    gives the same bytes.
    """
    filled = (block.reshape(len(block), -1) for block in blocks if len(block))
    first = next(filled, np.zeros((1, 1), dtype=np.float32))  # No samples would leave no header.
    layout = av.AudioLayout(f"{first.shape[1]}c").name
    # Given a name instead of a stream, FFmpeg would take "a:b.mp3" for a protocol and an address.
    with (
        path.open("w+b") as file,
        av.open(file, "w", container_options={"fflags": "+bitexact"}) as container,
    ):
        container.metadata.update(tags)
        stream = cast(
            av.AudioStream, container.add_stream(codec, rate, dict(options), layout=layout)
        )
        if bit_rate is not None:
            stream.bit_rate = bit_rate
        written = 0
        for block in chain([first], filled):
            planes = np.ascontiguousarray(block.T.clip(-1, 1), dtype=np.float32)
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, written
            container.mux(stream.encode(frame))
            written += len(block)
        container.mux(stream.encode(None))
