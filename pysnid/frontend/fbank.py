"""Kaldi's filter bank, which speaker networks take, as from compute-fbank-feats --dither=0."""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Frames, Samples
from pysnid.frontend.base import FrontEnd
from pysnid.frontend.mfcc import mel_energies

NUM_BINS = 80
LOW_FREQUENCY = 20.0
_FLOOR = 1e-12
"""Far under Kaldi's, so that a very quiet recording keeps the shape of its spectrum."""


@dataclass(frozen=True)
class Fbank(FrontEnd):
    """Log mel energies of 25 ms frames every 10 ms, for samples on the scale of 16 bits."""

    window: str = "povey"
    """Or "hamming"."""

    def analyse(self, samples: Samples) -> Frames:
        energies, _ = mel_energies(samples, NUM_BINS, LOW_FREQUENCY, SAMPLE_RATE / 2, self.window)
        return np.asarray(np.log(np.maximum(energies, _FLOOR)))
