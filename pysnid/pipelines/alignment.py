"""Align two transfers of one tape, which may differ in leader, equalisation, noise and speed.

A search over every speed and delay first fits the new transfer to the old one's fingerprint, which
has at most 512 rows. The new audio is then resampled to the old speed, which also restores its
pitch. If the old audio is at hand, each few seconds of it are found in the new one, so that the
map follows drift and splices. No step compares all times with all, so the cost is linear.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy
import soxr

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.formats.audio import Audio
from pysnid.store.fingerprints import (
    FRAME_SECONDS,
    Fingerprint,
    band_energies,
    band_energies_in,
    levels_of,
)
from pysnid.store.time_map import TimeMap
from pysnid.timeline import Span, union

MOST_SPEED_CHANGE = 0.06
"""A little more than the 5 % that is promised, so that the best speed is never at the limit."""
LEAST_MATCHED = 0.8
"""The share of the old transfer's sound that must be found in the new one."""

_WINDOW, _HOP = 2048, 1024
_STEP = _HOP / SAMPLE_RATE
_CHUNK, _REACH, _NEAR = 96, 940, 16
"""In frames: the 6 s that are found at a time, the 60 s to either side in which they are sought,
and the 1 s within which they are expected."""
_JUMP_COST = 0.1
"""The correlation by which a far place must beat a near one, since verses resemble each other."""
_SAME_CHUNK, _SAME_ROWS = 0.45, 0.6
"""The least correlation of a chunk, and of a part of a fingerprint, with its copy."""
_QUIET = 0.15
"""A part that varies less than this share of the lively parts is blank tape, and shows nothing."""
_SPLICE = 4
"""Frames. Neighbouring chunks whose delays differ by more have a splice between them."""
_LONGEST_WARP = 1500
"""Frames (96 s), which bounds the memory of dynamic time warping."""
_PARTS = 8


class Alignment(NamedTuple):
    """How the times of an old transfer lie in a new one.

    Attributes
    ----------
    times
        The map from old times to new ones.
    speed
        How many times faster the new transfer plays.
    matched
        The share of the old transfer's sound that was found.
    unmatched
        Where the rest lies in the old transfer.
    """

    times: TimeMap
    speed: float
    matched: float
    unmatched: list[Span]

    @property
    def is_same_tape(self) -> bool:
        return self.matched >= LEAST_MATCHED


def align_transfers(old: Audio | Fingerprint, new: Audio) -> Alignment:
    """Find where each time of an old transfer lies in a new one.

    Parameters
    ----------
    old
        The old audio, which may be a lossy copy. With only its fingerprint, the two are taken to
        differ by one steady speed and one delay.
    new
        The new transfer.

    Returns
    -------
    Alignment
        It means nothing unless `is_same_tape` holds.
    """
    fingerprint = old if isinstance(old, Fingerprint) else Fingerprint.of(band_energies(old))
    speed, delay = _search_speed_and_delay(fingerprint, band_energies(new))
    blocks = _at_old_speed(new, speed)
    if isinstance(old, Fingerprint):
        knots, found = _fit_fingerprint(old, band_energies_in(blocks), delay)
    else:
        old_frames = _spectral_changes(old.blocks(offer_channel=False))
        knots, found = _follow_chunks(old_frames, _spectral_changes(blocks), delay)

    # Beyond the outermost knots, the delay stays as it is there.
    beyond = new.duration() + len(fingerprint.levels) * fingerprint.frames_per_row * FRAME_SECONDS
    knots = _simplified(np.vstack([knots[0] - beyond, knots, knots[-1] + beyond]))
    old_times, new_times = knots[:, 0].round(3), (knots[:, 1] / speed).round(3)
    times = TimeMap(tuple(old_times.tolist()), tuple(new_times.tolist()), round(new.duration(), 3))
    unmatched = union(span for span, is_found in found.items() if not is_found)
    return Alignment(times, speed, sum(found.values()) / max(len(found), 1), unmatched)


def _at_old_speed(audio: Audio, speed: float) -> Iterator[Samples]:
    resampler = soxr.ResampleStream(SAMPLE_RATE, SAMPLE_RATE * speed, 1)
    for block in audio.blocks(offer_channel=False):
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


# By the fingerprint


def _search_speed_and_delay(fingerprint: Fingerprint, energies: Floats) -> tuple[float, float]:
    """Try every speed and delay. The delay is in seconds, once the speed has been undone."""
    known, row = _row_changes(np.array(fingerprint.levels)), fingerprint.frames_per_row
    totals = _running_totals(energies)
    # From one speed to the next, the far end moves by half a row.
    num_speeds = 2 * round(2 * MOST_SPEED_CHANGE * max(len(known), 100)) + 1
    best = -np.inf, 1.0, 0.0
    for speed in 1 + np.linspace(-MOST_SPEED_CHANGE, MOST_SPEED_CHANGE, num_speeds):
        for phase in (0, 1 / 3, 2 / 3):
            edges = np.arange(phase * row, len(energies) * speed + 2 * row, row) / speed
            rows = _row_changes(levels_of(_row_sums(totals, edges)))
            products = scipy.signal.fftconvolve(rows, known[::-1], axes=0).sum(axis=1)
            if products.max() > best[0]:
                lag = products.argmax() - (len(known) - 1) + phase
                best = products.max(), float(speed), float(lag * row * FRAME_SECONDS)
    return best[1:]


def _fit_fingerprint(
    fingerprint: Fingerprint, energies: Floats, delay: float
) -> tuple[Floats, dict[Span, bool]]:
    """Refine the delay at both ends. Returns those two knots, and whether each part was found."""
    levels, totals = np.array(fingerprint.levels, float), _running_totals(energies)
    known, row_seconds = _row_changes(levels), fingerprint.frames_per_row * FRAME_SECONDS
    edges = np.arange(len(levels) + 1) * row_seconds

    def sums_at(delays: Floats) -> Floats:
        return _row_sums(
            totals, (edges + np.linspace(delays[0], delays[1], len(edges))) / FRAME_SECONDS
        )

    def changes_at(delays: Floats, gains: Floats) -> Floats:
        return _row_changes(levels_of(sums_at(delays) * gains))

    delays, gains = np.array([delay, delay]), np.ones(levels.shape[1])
    step = row_seconds / 2
    while step > 0.005:
        # A fingerprint hides the bands that are faint, so the equalisation must be undone first.
        for _ in range(3):
            gains *= 10 ** (np.mean(levels - levels_of(sums_at(delays) * gains), axis=0) / 10)
        trials = [
            delays + step * np.array(move) for move in itertools.product(range(-2, 3), repeat=2)
        ]
        delays = max(trials, key=lambda trial: _correlation(known, changes_at(trial, gains)))
        step /= 2

    changes, found = changes_at(delays, gains), {}
    parts = np.array_split(np.arange(len(known)), max(1, min(_PARTS, len(known) // 16)))
    liveliness = np.array(
        [np.mean(np.diff(levels, axis=0, prepend=levels[:1])[part] ** 2) for part in parts]
    )
    for part, is_lively in zip(parts, liveliness > _QUIET * liveliness.max(), strict=True):
        if is_lively:
            span = Span(float(edges[part[0]]), float(edges[part[-1] + 1]))
            found[span] = _correlation(known[part], changes[part]) >= _SAME_ROWS
    return np.column_stack([edges[[0, -1]], edges[[0, -1]] + delays]), found


def _running_totals(energies: Floats) -> Floats:
    return np.vstack([np.zeros(energies.shape[1]), energies.cumsum(axis=0, dtype=np.float64)])


def _row_sums(totals: Floats, edges: Floats) -> Floats:
    """Sum the frames between edges that may fall within frames, or outside the recording."""
    edges = edges.clip(0, len(totals) - 1)
    below = np.minimum(edges.astype(int), len(totals) - 2)
    at_edges = totals[below] + (edges - below)[:, np.newaxis] * (totals[below + 1] - totals[below])
    return np.asarray(np.diff(at_edges, axis=0).clip(min=0))


def _row_changes(levels: Floats) -> Floats:
    """Take each band's change from row to row, in which any fixed equalisation cancels.

    It is compressed, or the few steps out of silence, which depend on the noise, would decide all.
    """
    return np.asarray(np.tanh(np.diff(levels, axis=0, prepend=levels[:1]) / 6))


def _correlation(one: Floats, other: Floats) -> float:
    return float(np.sum(one * other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


# By the audio


def _spectral_changes(blocks: Iterable[Samples]) -> Floats:
    """Compute each mel band's level relative to the second around it, shape (n_frames, n_bands)."""
    # librosa costs a process two seconds, so only an alignment imports it.
    from librosa import stft
    from librosa.filters import mel

    bank = mel(sr=SAMPLE_RATE, n_fft=_WINDOW, n_mels=48, fmin=150, fmax=3400)
    pieces, rest = [], np.zeros(_WINDOW // 2, np.float32)
    for block in itertools.chain(blocks, [np.zeros(_WINDOW, np.float32)]):
        rest = np.concatenate([rest, block])
        if len(rest) >= _WINDOW:
            spectra = stft(rest, n_fft=_WINDOW, hop_length=_HOP, center=False)
            pieces.append((bank @ np.abs(spectra) ** 2).T)
            rest = rest[len(pieces[-1]) * _HOP :]
    energies = np.concatenate(pieces)
    # The two transfers have their own hiss, which a floor in each band hides.
    floors = 3 * np.quantile(energies, 0.2, axis=0) + 1e-3 * energies.mean(axis=0) + 1e-20
    levels = np.log(energies + floors.astype(np.float32))
    return np.asarray(levels - scipy.ndimage.uniform_filter1d(levels, round(1 / _STEP), axis=0))


def _follow_chunks(old: Floats, new: Floats, delay: float) -> tuple[Floats, dict[Span, bool]]:
    """Find each chunk near the last. Returns the knots in seconds, and whether each was found."""
    starts = np.arange(0, max(1, len(old) - _CHUNK // 2), _CHUNK)
    liveliness = np.array([np.mean(old[start : start + _CHUNK] ** 2) for start in starts])
    lively = starts[liveliness > _QUIET * np.quantile(liveliness, 0.9)].tolist()
    lags: dict[int, int] = {}
    lag = round(delay / _STEP)
    for start in lively:
        place = _find_chunk(old[start : start + _CHUNK], new, start + lag)
        if place is not None:
            lag = lags[start] = place - start

    # A chunk that agrees with neither neighbour has met a repeat of itself.
    agreed: dict[int, int] = {}
    for one, other in itertools.pairwise(lags):
        if abs(lags[one] - lags[other]) <= _SPLICE + 0.01 * (other - one):
            agreed |= {one: lags[one], other: lags[other]}
    knots: list[tuple[int, int]] = []
    found = dict.fromkeys(lively, False)
    for start, lag in (agreed if len(lively) > 1 else lags).items():
        middle = min(start + _CHUNK // 2, len(old) - 1)
        if not knots or middle + lag > knots[-1][1]:
            knots += _across_splice(old, new, knots[-1], (middle, middle + lag)) if knots else []
            knots.append((middle, middle + lag))
            found[start] = True
    spans = {Span(start * _STEP, (start + _CHUNK) * _STEP): found[start] for start in lively}
    return np.array(knots or [(0, lag)]) * _STEP, spans


def _find_chunk(chunk: Floats, new: Floats, expected: int) -> int | None:
    """Find the frame of the new transfer at which a chunk of the old one starts, if any."""
    first, last = max(0, expected - _REACH), max(0, expected + _REACH + len(chunk))
    if not len(region := new[first:last]):
        return None
    products = scipy.signal.fftconvolve(region, chunk[::-1], axes=0).sum(axis=1)
    powers = np.convolve(np.square(region).sum(axis=1), np.ones(len(chunk)))
    chunk_power = np.square(chunk).sum()
    correlations = products / np.sqrt(chunk_power * np.maximum(powers, 0.05 * chunk_power))
    places = first + np.arange(len(products)) - (len(chunk) - 1)
    best = np.argmax(correlations - _JUMP_COST * (np.abs(places - expected) > _NEAR))
    return int(places[best]) if correlations[best] >= _SAME_CHUNK else None


def _across_splice(
    old: Floats, new: Floats, before: tuple[int, int], after: tuple[int, int]
) -> list[tuple[int, int]]:
    """Find the knots between two that have a splice between them, by dynamic time warping."""
    from librosa.sequence import dtw
    from librosa.util import normalize

    old_part, new_part = old[before[0] : after[0]], new[max(0, before[1]) : max(0, after[1])]
    lengths = len(old_part), len(new_part)
    if (
        abs(lengths[0] - lengths[1]) <= _SPLICE
        or not 0 < min(lengths) <= max(lengths) < _LONGEST_WARP
    ):
        return []
    old_units, new_units = (normalize(p, norm=2, axis=1) for p in (old_part, new_part))
    # A step in one transfer alone costs the same everywhere, so only the diagonal is matched.
    _, path = dtw(
        C=1 - old_units @ new_units.T,
        weights_mul=np.array([1.0, 0.0, 0.0]),
        weights_add=np.array([0.0, 2.0, 2.0]),
    )
    return [(before[0] + int(i), max(0, before[1]) + int(j)) for i, j in path[::-1][1:]]


def _simplified(knots: Floats) -> Floats:
    """Drop the knots that lie within a frame of a straight line, shape (n_knots, 2)."""
    kept, pending = {0, len(knots) - 1}, [(0, len(knots) - 1)]
    while pending:
        first, last = pending.pop()
        part, (run, rise) = knots[first : last + 1] - knots[first], knots[last] - knots[first]
        distances = np.abs(part[:, 0] * rise - part[:, 1] * run) / (np.hypot(run, rise) + 1e-9)
        if distances.max() > 0.75 * _STEP:
            farthest = first + int(distances.argmax())
            kept.add(farthest)
            pending += [(first, farthest), (farthest, last)]
    return np.asarray(knots[sorted(kept)])
