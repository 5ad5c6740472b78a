"""Whisper features: the two convolutions that begin Whisper's encoder (Radford et al. 2022).

These layers are known as the encoder's stem. Thanks to their pretraining, they match a person's
speech with their singing better than our other features do.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
import scipy

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Mask, Samples
from pysnid.errors import UserError
from pysnid.frontend.base import FrontEnd
from pysnid.frontend.spectra import count_frames, windows

WEIGHTS = "model.safetensors"
TENSORS = tuple(f"model.encoder.conv{n}.{part}" for n in (1, 2) for part in ("weight", "bias"))
DIGEST = "0b045c822a28d16c20a401bcf9d7a23582075ac313848e0cf1e0a917c981cae7"
"""The SHA-256 of those tensors in openai/whisper-tiny. They lose nothing in half precision."""
CHANNELS = 2 * 384
"""The channels of both layers together."""
LEVEL, COUNT = 0, 1
"""Columns: the log energy of the loud frames, and their number. Sums and sums of squares follow."""
RANGE = 25 * np.log(10) / 10
"""A frame is loud within this many nats of the loud ones around it."""

_WINDOW, _HOP, _NUM_BANDS = 400, 160, 80
_TAPER = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)


@dataclass(frozen=True)
class Stem(FrontEnd):
    """A row of sums for each second, since the frames themselves would fill a disk."""

    folder: str = field(repr=False, compare=False)
    """It holds WEIGHTS. Every copy that passes the digest is the same."""

    hop: ClassVar[int] = SAMPLE_RATE
    context: ClassVar[int] = 0

    def analyse(self, samples: Samples) -> Frames:
        first, first_bias, second, second_bias = read_whisper_weights(self.folder).values()
        rows = np.zeros((count_frames(len(samples), self.hop), 2 + 2 * CHANNELS), dtype=np.float32)
        if len(rows) == 0:
            return rows
        bands = (
            np.square(np.abs(scipy.fft.rfft(windows(samples, _WINDOW, _HOP) * _TAPER))) @ mel_bank()
        )
        energy = bands.sum(axis=1)
        top = np.percentile(energy, 95) + np.float32(1e-30)
        # Whisper's own scaling, at a fixed level and so with a fixed floor.
        mels = (np.log10(np.maximum(10 * bands / top, 10**-6.5)) + 4) / 4
        lower = _layer(mels, first, first_bias, stride=1)
        activations = np.hstack([_layer(lower, second, second_bias, stride=2), lower[::2]])
        seconds = np.minimum(np.arange(len(activations)) * 2 * _HOP // self.hop, len(rows) - 1)
        loud = (seconds == np.arange(len(rows))[:, None]) & (energy[::2] > top * np.exp(-RANGE))
        rows[:, LEVEL] = np.log((loud * energy[::2]).max(axis=1) + 1e-30)
        rows[:, COUNT] = loud.sum(axis=1)
        rows[:, COUNT + 1 :] = loud.astype(np.float32) @ np.hstack(
            [activations, np.square(activations)]
        )
        return rows


def pooled(rows: Frames, voiced: Mask | None = None) -> Floats:
    """Add up a clip's count and sums, without its quiet seconds. Those of several clips add up.

    Each second is weighted by its share of `voiced` frames, which may come at any frame rate.
    """
    if len(rows) == 0:
        return np.zeros(1 + 2 * CHANNELS)
    weights = (rows[:, LEVEL] > np.percentile(rows[:, LEVEL], 90) - RANGE).astype(float)
    if voiced is not None:
        weights *= [part.sum() / max(len(part), 1) for part in np.array_split(voiced, len(rows))]
    return np.asarray(weights @ rows[:, COUNT:])


def moments(sums: Floats) -> Floats:
    """Compute each channel's mean and then its standard deviation, from the sums of `pooled`."""
    means, squares = np.split(sums[..., 1:] / np.maximum(sums[..., :1], 1), 2, axis=-1)
    return np.concatenate([means, np.sqrt(np.maximum(squares - means**2, 0))], axis=-1)


@lru_cache(maxsize=64)
def read_whisper_weights(folder: str) -> Mapping[str, Frames]:
    """Read the TENSORS, from the whole model or from a copy of them alone."""
    from safetensors import SafetensorError, safe_open

    path, remedy = Path(folder, WEIGHTS), "give --encoder a copy of openai/whisper-tiny, or none"
    try:
        with safe_open(path, "numpy") as file:
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in TENSORS}
    except (OSError, SafetensorError, TypeError):
        raise UserError(f"is missing, or is not Whisper's weights; {remedy}", path) from None
    if (
        hashlib.sha256(b"".join(tensor.tobytes() for tensor in tensors.values())).hexdigest()
        != DIGEST
    ):
        raise UserError(f"is damaged or is another model, going by its digest; {remedy}", path)
    return tensors


@cache
def mel_bank() -> Frames:
    """Make Slaney's mel bank, shape (n_bins, n_bands). librosa would cost each clip 2 s."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), _NUM_BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = scipy.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[n : n + 3], (0, 1, 0)) for n in range(_NUM_BANDS)]
    return np.asarray(np.transpose(triangles) * 2 / (edges[2:] - edges[:-2]), dtype=np.float32)


def _layer(frames: Frames, weights: Frames, bias: Frames, stride: int) -> Frames:
    """A convolution over three frames, and GELU in its form with tanh."""
    padded = np.pad(frames, ((1, 1), (0, 0)))
    stacked = np.stack([padded[at : len(frames) + at : stride] for at in range(3)], axis=2)
    x = stacked.reshape(len(stacked), -1) @ weights.reshape(len(weights), -1).T + bias
    return np.asarray(x / 2 * (1 + np.tanh(0.7978846 * x * (1 + 0.044715 * x * x))))
