"""Which frames are loud enough to hold a voice."""

import numpy as np

from pysnid.arrays import Floats, Mask
from pysnid.frontend.mfcc import FLOOR

NATS_PER_DECIBEL = np.log(10) / 10


def loud_frames(log_energy: Floats, range_db: float) -> Mask:
    """Frames within `range_db` of the 95th percentile, given Kaldi's log energy.

    The threshold follows the recording's level, and digital silence neither passes nor moves it.
    """
    sounding = log_energy > np.log(FLOOR) + 1
    if not sounding.any():
        return np.asarray(sounding)
    loud = np.percentile(log_energy[sounding], 95)
    return np.asarray(sounding & (log_energy > loud - range_db * NATS_PER_DECIBEL))
