"""The voice in a clip of one singer, which may also hold an introduction, or no voice at all."""

import numpy as np
import scipy

from pysnid.arrays import Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.sound.classes import Voicing
from pysnid.sound.network import SoundNetwork, voicing_of
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

LEAST_CHANCE = 0.2
"""Of a voice, in a frame that counts. It is low, since trained voices can pass for instruments."""
LEAST_SECONDS = 0.3
"""A clip with less voice has none."""
MARGIN = round(0.5 / SHIFT)


def clip_front_ends(scorer: Scorer) -> dict[str, FrontEnd]:
    return {**scorer.front_ends(), "sounds": SoundNetwork()}


def clip_voiceprint(scorer: Scorer, clip: Features) -> Voiceprint | None:
    """Describe the voice in a clip. Silence, noise and most music without a singer give None."""
    return scorer.voiceprint(clip, rows_with_voice(clip))


def rows_with_voice(clip: Features) -> Integers:
    is_voice = voicing_of(clip["sounds"])[:, Voicing.NONE] < 1 - LEAST_CHANCE
    if is_voice.sum() < round(LEAST_SECONDS / SHIFT):
        return np.zeros(0, dtype=int)
    return np.flatnonzero(scipy.ndimage.maximum_filter1d(is_voice, 2 * MARGIN + 1))
