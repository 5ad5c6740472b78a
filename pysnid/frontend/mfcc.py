"""Kaldi's features: MFCCs, the log mel filter bank, and voice activity detection by energy.

They match compute-mfcc-feats and compute-fbank-feats with --dither=0 --snip-edges=false. A user's
own features can take the place of the MFCCs.
"""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Mask, Samples
from pysnid.errors import UserError
from pysnid.frontend.base import CHUNK, SpectralFrontEnd
from pysnid.frontend.spectra import NATS_PER_DECIBEL, count_frames

FRAME_LENGTH, FRAME_SHIFT = 400, 160
FFT_LENGTH = 512
PRE_EMPHASIS = 0.97
LIFTER = 22
INT16_SCALE = 32768.0
FLOOR = float(np.finfo(np.float32).eps)
"""Kaldi's floor under every energy, so log(FLOOR) marks digital silence."""
FRAMES_PER_BLOCK = 192
_CHUNK = CHUNK // 3
"""So many samples' spectra stay in the processor's cache."""
RAW_ENERGY = -1
"""The last column of `PowerSpectra`."""
WINDOWS = {"povey": np.hanning(FRAME_LENGTH) ** 0.85, "hamming": np.hamming(FRAME_LENGTH)}

NUM_BINS = 80
"""The mel bins of `Fbank`."""
LOW_FREQUENCY = 20.0
_FBANK_FLOOR = 1e-12
"""Far under Kaldi's, so that a very quiet recording keeps the shape of its spectrum."""


@dataclass(frozen=True)
class PowerSpectra:
    """Kaldi's transform, on the scale of 16-bit samples.

    A row has the squares of each bin's real and imaginary part, and then the frame's raw energy.
    """

    window: str = "povey"

    def __call__(self, samples: Samples) -> Frames:
        num_frames = count_frames(len(samples), FRAME_SHIFT)
        spectra = np.empty((num_frames, FFT_LENGTH + 3), dtype=np.float32)
        if num_frames == 0:
            return spectra
        padded = np.pad(samples, ((FRAME_LENGTH - FRAME_SHIFT) // 2, FRAME_LENGTH), "symmetric")
        padded = padded[: (num_frames - 1) * FRAME_SHIFT + FRAME_LENGTH]
        offsets, energies = _offsets_and_energies(padded, FRAME_SHIFT)
        spectra[:, RAW_ENERGY] = INT16_SCALE**2 * energies
        # The overlapping frames share one pass of pre-emphasis.
        emphasised = np.zeros_like(padded)
        np.multiply(padded[:-1], -PRE_EMPHASIS, out=emphasised[1:])
        emphasised += padded
        frames = sliding_window_view(emphasised, FRAME_LENGTH)[::FRAME_SHIFT]
        leftover = (1 - PRE_EMPHASIS) * offsets[:, None]
        # Kaldi takes a frame's first sample for its own predecessor.
        firsts = (1 - PRE_EMPHASIS) * (padded[::FRAME_SHIFT][:num_frames] - offsets)
        buffer = np.zeros((FRAMES_PER_BLOCK, FFT_LENGTH), dtype=np.float32)
        taper = np.zeros(FFT_LENGTH, dtype=np.float32)
        taper[:FRAME_LENGTH] = INT16_SCALE * WINDOWS[self.window]
        for start in range(0, num_frames, FRAMES_PER_BLOCK):
            rows = slice(start, start + FRAMES_PER_BLOCK)
            block = buffer[: len(frames[rows])]
            np.subtract(frames[rows], leftover[rows], out=block[:, :FRAME_LENGTH])
            block[:, 0] = firsts[rows]
            block *= taper
            # With "ortho" NumPy's scale factor is a float32, which keeps its FFT in float32.
            parts = np.fft.rfft(block, norm="ortho").view(np.float32)
            np.square(parts, out=spectra[rows, :RAW_ENERGY])
        return spectra


@dataclass(frozen=True)
class Mfcc(SpectralFrontEnd):
    """25 ms frames every 10 ms. Column 0 is the log energy, and the rest are c1 onward."""

    hop: ClassVar[int] = FRAME_SHIFT
    chunk: ClassVar[int] = _CHUNK

    num_mel_bins: int = 23
    num_ceps: int = 13
    low_freq: float = 20.0
    high_freq: float = SAMPLE_RATE / 2

    def __post_init__(self) -> None:
        if not 2 <= self.num_ceps <= self.num_mel_bins <= 128:
            raise UserError(
                "--mfcc.num-ceps must be from 2 to --mfcc.num-mel-bins, which can be up to 128"
            )
        if not 0 <= self.low_freq < self.high_freq <= SAMPLE_RATE / 2:
            raise UserError(
                "--mfcc.low-freq must be under --mfcc.high-freq, and both must be "
                f"from 0 to {SAMPLE_RATE // 2}"
            )

    @property
    def transform(self) -> PowerSpectra:
        return PowerSpectra()

    def of_spectra(self, spectra: Frames) -> Frames:
        mel = mel_energies(spectra, self.num_mel_bins, self.low_freq, self.high_freq)
        cepstra = np.log(np.maximum(mel, FLOOR)) @ _liftered_dct(self.num_mel_bins, self.num_ceps)
        cepstra[:, 0] = np.log(np.maximum(spectra[:, RAW_ENERGY], FLOOR))
        return np.asarray(cepstra)


def mel_energies(spectra: Frames, num_bins: int, low_freq: float, high_freq: float) -> Frames:
    """Compute each frame's energy in each mel bin from `PowerSpectra`."""
    mel = np.empty((len(spectra), num_bins), dtype=np.float32)
    for start in range(0, len(spectra), FRAMES_PER_BLOCK):
        rows = slice(start, start + FRAMES_PER_BLOCK)
        for bins, covered, weights in _bands(num_bins, low_freq, high_freq):
            np.matmul(spectra[rows, covered], weights, out=mel[rows, bins])
    return mel


@cache
def _bands(num_bins: int, low_freq: float, high_freq: float) -> list[tuple[slice, slice, Frames]]:
    """The mel bank as blocks of eight bins, each without the rows in which it is zero."""
    # Each row twice, so that the product also adds the squared real and imaginary parts.
    bank = np.repeat(mel_bank(num_bins, FFT_LENGTH, low_freq, high_freq), 2, axis=0) * FFT_LENGTH
    bands = []
    for first in range(0, num_bins, 8):
        bins = slice(first, first + 8)
        used = np.flatnonzero(bank[:, bins].any(axis=1))
        covered = slice(used.min(initial=len(bank)), used.max(initial=0) + 1)
        bands.append((bins, covered, bank[covered, bins].copy()))
    return bands


def _offsets_and_energies(padded: Samples, hop: int) -> tuple[Floats, Floats]:
    """Each frame's mean, and its energy about that mean, from pieces that the frames share."""
    piece = hop // 2
    pieces = padded.reshape(-1, piece)
    means = pieces @ np.ones(piece, dtype=np.float32) / piece
    centred = pieces - means[:, None]
    within = sliding_window_view(np.vecdot(centred, centred), FRAME_LENGTH // piece)[::2].T
    piece_means = sliding_window_view(means, FRAME_LENGTH // piece)[::2].T.copy()
    offsets = piece_means.mean(axis=0)
    return offsets, (within + piece * (piece_means - offsets) ** 2).sum(axis=0)


@cache
def mel_bank(num_bins: int, fft_length: int, low_freq: float, high_freq: float) -> Frames:
    """Triangles evenly spaced in mel: frequency bins by mel bins."""
    mels = np.log1p(np.fft.rfftfreq(fft_length, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(
        np.log1p(low_freq / 700), np.log1p(high_freq / 700), num_bins + 2, retstep=True
    )
    return np.asarray(np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / step), np.float32)


@cache
def dct_matrix(num_bins: int, num_ceps: int) -> Frames:
    """The orthonormal DCT-II from log energies to c0 onward: bins by cepstra."""
    basis = np.cos(np.pi / num_bins * np.outer(np.arange(num_bins) + 0.5, np.arange(num_ceps)))
    return np.asarray(basis / np.linalg.norm(basis, axis=0), np.float32)


def _liftered_dct(num_bins: int, num_ceps: int) -> Frames:
    lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(num_ceps) / LIFTER)
    return np.asarray(dct_matrix(num_bins, num_ceps) * lifter, np.float32)


@dataclass(frozen=True)
class Fbank(SpectralFrontEnd):
    """Log mel energies of 25 ms frames every 10 ms, for samples on the scale of 16 bits."""

    hop: ClassVar[int] = FRAME_SHIFT
    chunk: ClassVar[int] = _CHUNK

    window: str = "povey"
    """Or "hamming"."""

    @property
    def transform(self) -> PowerSpectra:
        return PowerSpectra(self.window)

    def of_spectra(self, spectra: Frames) -> Frames:
        energies = mel_energies(spectra, NUM_BINS, LOW_FREQUENCY, SAMPLE_RATE / 2)
        return np.asarray(np.log(np.maximum(energies, _FBANK_FLOOR)))


@dataclass(frozen=True)
class OwnFeatures(Mfcc):
    """Features that the user has computed, which take the place of the papers' MFCCs.

    Column 0 stands in for the energy, and says only whether there is a voice. The user's follow.
    """

    own_columns: int = 1
    frame_shift: float = Mfcc().shift

    @property
    def shift(self) -> float:
        return self.frame_shift

    def laid_out(self, frames: Frames, is_voice: Floats) -> Frames:
        return np.column_stack([np.where(is_voice, 0, np.log(FLOOR)), frames]).astype(np.float32)

    def blank(self, num_frames: int) -> Frames:
        return self.laid_out(np.zeros((num_frames, self.own_columns), "f"), np.zeros(num_frames))

    def of_spectra(self, spectra: Frames) -> Frames:
        if len(spectra):
            raise UserError(
                f"the model or settings are for your own features of {self.own_columns} columns, "
                "which cannot be computed from audio; run a recipe with --own-features true"
            )
        return self.blank(0)


def loud_frames(log_energy: Floats, range_db: float) -> Mask:
    """Frames within `range_db` of the 95th percentile, given Kaldi's log energy.

    The threshold follows the recording's level, and digital silence neither passes nor moves it.
    """
    sounding = log_energy > np.log(FLOOR) + 1
    if not sounding.any():
        return np.asarray(sounding)
    loud = np.percentile(log_energy[sounding], 95)
    return np.asarray(sounding & (log_energy > loud - range_db * NATS_PER_DECIBEL))
