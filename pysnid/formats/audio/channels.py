"""Notice channels that hold different sound, such as the two programmes of a half-track tape.

Waveforms cannot tell: those of two spaced microphones in a room are uncorrelated too. But whatever
the room, delay or polarity, one source makes the same frequencies rise and fall together on every
channel. So we correlate the channels' log spectrograms, a few seconds at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from pysnid.arrays import Floats
from pysnid.formats.audio.decoder import Block
from pysnid.timeline import Span, intersect, total_seconds, union

_FRAME = 0.064
"""Seconds. It is long enough to part the harmonics of mains hum, which then stay level."""
_BAND = 150.0, 2000.0
"""Hz. It lies above hum and rumble, and even the lowest sample rate holds it."""
_WINDOW_FRAMES = 125
_WINDOW = _WINDOW_FRAMES * _FRAME
_SHORTEST = 15.0
"""Seconds. One window alone may be chance, or a noise at one microphone."""
_RANGE_DB = 30.0
"""Below a channel's mean power. Crosstalk from the next track of a tape lies under this floor."""
_FAINTEST_DB = 35.0
"""Below the loudest channel. A fainter one is dead, or holds only what leaks into it."""
_LEAST_SPREAD = 0.7
"""The standard deviation of log power is taken to be this at least, which is 3 dB. Otherwise the
tiny ripples of a steady tone would be scaled up into a programme."""
_LEAST_CONTINUITY = 0.15
"""The correlation of successive frames. Hiss and hum stay under 0.03, and babble is near this."""
_MOST_LIKENESS = 0.5
"""The correlation of two channels, as a share of the lesser continuity. Noise lowers both alike, so
one source gives about 1 even at a distant microphone, and two programmes give about 0."""


class ChannelComparison:
    """Compares the channels of the blocks that pass through it, from `start` seconds on."""

    def __init__(self, rate: int, channels: int, start: float) -> None:
        self._rate, self._channels, self._start = rate, channels, start
        self._differing: dict[tuple[int, int], list[Span]] = defaultdict(list)

    def listen(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Pass the blocks on unchanged."""
        length = round(_FRAME * self._rate)
        rest = np.zeros((0, self._channels), np.float32)
        spectra: list[Floats] = []
        start = self._start
        for block in blocks:
            samples = np.concatenate([rest, block])
            whole, rest = np.split(samples, [len(samples) // length * length])
            spectra.extend(_power_in_band(whole.reshape(-1, length, self._channels), self._rate))
            while len(spectra) >= _WINDOW_FRAMES:
                start = self._compare(spectra[:_WINDOW_FRAMES], start, length)
                del spectra[:_WINDOW_FRAMES]
            yield block
        if 2 * len(spectra) >= _WINDOW_FRAMES:
            self._compare(spectra, start, length)

    def warning(self) -> str | None:
        """Describe the two channels that differ the longest, if any do.

        A voice beside its own backing looks just like a song beside an unrelated tune, so the words
        have to be true of both.
        """
        lasting = {}
        for pair, windows in self._differing.items():
            # Either programme may pause for a while.
            runs = union(windows, bridge=2 * _WINDOW + 1)
            runs = [run for run in runs if total_seconds(intersect(windows, [run])) >= _SHORTEST]
            if runs:
                lasting[pair] = runs
        if not lasting:
            return None
        one, other = max(lasting, key=lambda pair: total_seconds(lasting[pair]))
        start, end = lasting[one, other][0].start, lasting[one, other][-1].end
        choice = "0 or --channel 1" if self._channels == 2 else f"N, from 0 to {self._channels - 1}"
        return (
            f"has different sound on channels {one} and {other} between about {start:.0f} s and "
            f"{end:.0f} s, and is analysed as their mix; if they are separate programmes, or the "
            f"voice is on only one of them, choose one with --channel {choice}"
        )

    def _compare(self, spectra: list[Floats], start: float, frame_length: int) -> float:
        """Note the channels that differ in one window, and return the time at which it ends."""
        end = start + len(spectra) * frame_length / self._rate
        for pair in _differing_pairs(np.stack(spectra, axis=1, dtype=np.float64)):
            self._differing[pair].append(Span(start, end))
        return end


def _power_in_band(frames: Block, rate: int) -> Floats:
    """Turn (n_frames, n_samples, n_channels) into spectra, shape (n_frames, n_channels, n_bins)."""
    from scipy.fft import next_fast_len, rfft  # Mono files need not wait for this import.

    length = frames.shape[1]
    size = next_fast_len(length, real=True)
    lowest, highest = (round(hertz * size / rate) for hertz in _BAND)
    tapered = np.multiply(frames.swapaxes(1, 2), np.hanning(length).astype(np.float32), order="C")
    return np.asarray(np.abs(rfft(tapered, size)[:, :, lowest:highest]) ** 2)


def _differing_pairs(power: Floats) -> Iterator[tuple[int, int]]:
    """Find the pairs of channels that each hold a programme, and not the same one.

    `power` has the shape (n_channels, n_frames, n_bins).
    """
    mean_power = power.mean(axis=(1, 2))
    floors = mean_power * 10 ** (-_RANGE_DB / 10) + 1e-20
    changes = np.log(power + floors[:, None, None])
    changes -= changes.mean(axis=1, keepdims=True)  # This takes out the microphone, and any hum.
    changes /= np.maximum(changes.std(axis=(1, 2), keepdims=True), _LEAST_SPREAD)

    continuity = np.mean(changes[:, 1:] * changes[:, :-1], axis=(1, 2))
    is_audible = mean_power > mean_power.max() * 10 ** (-_FAINTEST_DB / 10)
    programmes = np.flatnonzero(is_audible & (continuity > _LEAST_CONTINUITY)).tolist()
    for one, other in combinations(programmes, 2):
        likeness = np.mean(changes[one] * changes[other])
        if likeness < _MOST_LIKENESS * min(continuity[one], continuity[other]):
            yield one, other
