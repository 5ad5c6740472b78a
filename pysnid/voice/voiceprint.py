"""The one description of a voice: sufficient statistics, so that merging two voices is a sum."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames
from pysnid.frontend.timbre import APERIODICITY, LEVEL, PITCH, Timbre
from pysnid.sound.network import INSTRUMENTS, Voicing, voicing_of
from pysnid.voice.neighbours import FrameSample

SHIFT = Timbre().shift
"""Seconds per frame, wherever voices are compared."""
COARSE_CEPSTRA = 26
"""Finer ones help the built-in network, but only add parameters to a Gaussian."""
FRAME_COLUMNS = np.r_[PITCH, LEVEL + 1 : LEVEL + 1 + COARSE_CEPSTRA, APERIODICITY]
SYLLABLE_COLUMNS = np.insert(FRAME_COLUMNS, 1, LEVEL)
SYLLABLE = round(0.6 / SHIFT)
"""The frames in a running mean that smooths out one syllable."""

FRAMES = "timbre-frames-1"
"""The id of the moments of FRAME_COLUMNS, as in `Statistics`. Rosters store them, so other columns
need another id."""
SYLLABLES = "timbre-syllables-1"
"""The id of the moments of running means of SYLLABLE_COLUMNS."""
SOUNDS = "sounds-1"
"""The id of a count of frames, and of how many of them are spoken and how many accompanied."""

_LEAST_WEIGHT = 0.01
"""A smaller count is only the rounding error of a subtraction."""
_FRAME_SHARE = 0.05
_WITHOUT_LEVEL = np.ix_(*[np.delete(np.arange(1 + len(SYLLABLE_COLUMNS)), 1 + LEVEL)] * 2)


@dataclass(frozen=True, eq=False)
class Voiceprint:
    """What is known of one voice. `Voiceprint()` is that of nobody, and adds nothing to a sum.

    Attributes
    ----------
    seconds
        How long the voice was heard.
    statistics
        Sums over the voice, by the id of the `Embedder` that made them. FRAMES, SYLLABLES and
        SOUNDS describe the audio itself. An id that this run does not know is kept as it is.
    sample
        Some of its frames. Only the songs of a night have one, and a sum has none.
    """

    seconds: float = 0.0
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    sample: FrameSample | None = None

    def has(self, id_: str) -> bool:
        """Whether that embedder has heard any of this voice."""
        return id_ in self.statistics and bool(self.statistics[id_][..., 0].max() > _LEAST_WEIGHT)

    def __add__(self, other: "Voiceprint") -> "Voiceprint":
        statistics = dict(self.statistics)
        for id_, sums in other.statistics.items():
            # In double precision, so that a voice can be taken out of a long sum again.
            statistics[id_] = np.add(statistics.get(id_, 0.0), sums, dtype=np.float64)
        return Voiceprint(self.seconds + other.seconds, statistics)

    def __neg__(self) -> "Voiceprint":
        return Voiceprint(-self.seconds, {id_: -sums for id_, sums in self.statistics.items()})

    def __sub__(self, other: "Voiceprint") -> "Voiceprint":
        return self + -other


def timbre_statistics(timbre: Frames) -> dict[str, Floats]:
    """Compute FRAMES and SYLLABLES from one or more voiced frames of `Timbre`."""
    # A running mean that wraps round leaves the overall mean as it is.
    wrapped = np.ones((len(timbre) + SYLLABLE - 1, 1 + len(SYLLABLE_COLUMNS)))
    frames = wrapped[: len(timbre)]
    frames[:, 1:] = timbre.take(SYLLABLE_COLUMNS, axis=1)
    wrapped[len(frames) :] = frames[np.arange(SYLLABLE - 1) % len(frames)]
    totals = _running_sums(wrapped, SYLLABLE)
    of_frames = frames.T @ frames
    of_means = totals.T @ totals / SYLLABLE**2
    return {
        FRAMES: of_frames[_WITHOUT_LEVEL],
        SYLLABLES: (1 - _FRAME_SHARE) * of_means + _FRAME_SHARE * of_frames,
    }


def sound_statistics(sounds: Frames) -> Floats:
    """Compute SOUNDS from some of the sound network's frames."""
    voicing = voicing_of(sounds)
    spoken = voicing[:, Voicing.SPEECH] / (1 - voicing[:, Voicing.NONE]).clip(min=1e-3)
    accompanied = scipy.special.expit(sounds[:, INSTRUMENTS])
    return np.array([len(sounds), spoken.sum(), accompanied.sum()])


def _running_sums(rows: Floats, width: int) -> Floats:
    """Sum each run of `width` rows by doubling, which is far faster than a cumulative sum."""
    if width == 1:
        return rows
    halves = _running_sums(rows, width // 2)
    sums = halves[: -(width // 2)] + halves[width // 2 :]
    return sums[:-1] + rows[width - 1 :] if width % 2 else sums
