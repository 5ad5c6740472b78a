"""What the scorer keeps of a stretch of singing. Two stretches' sketches add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.frontend.timbre import APERIODICITY, LEVEL, PITCH, Timbre
from pysnid.voice.neighbours import Sample

SHIFT = Timbre().shift
COARSE_CEPSTRA = 26
"""Finer ones help the network, but only add parameters to a Gaussian."""
FRAME_COLUMNS = np.r_[PITCH, LEVEL + 1 : LEVEL + 1 + COARSE_CEPSTRA, APERIODICITY]
SYLLABLE_COLUMNS = np.insert(FRAME_COLUMNS, 1, LEVEL)
SYLLABLE = round(0.6 / SHIFT)
PHRASE_STEPS = 20

_FRAME_SHARE = 0.05
_WITHOUT_LEVEL = np.ix_(*[np.delete(np.arange(1 + len(SYLLABLE_COLUMNS)), 1 + LEVEL)] * 2)


@dataclass(frozen=True)
class Sketch:
    frames: Floats
    """The moments of FRAME_COLUMNS, as in `Statistics`."""
    phrases: Floats
    """How many phrases of 2 s it has, and then the sum of their embeddings at unit length."""
    syllables: Floats
    """The moments of running means of SYLLABLE_COLUMNS. A roster does not keep them."""
    sample: Sample | None = None
    """Only a night's songs have one. A sum has none."""
    outside: Floats | None = None
    """The sum of someone else's embeddings, where the user has given any. A sum has none."""

    @classmethod
    def of(cls, timbre: Frames, directions: Frames) -> Self:
        """From a stretch's voiced frames, of which it needs one, and its steps' directions."""
        # A running mean that wraps round leaves the overall mean as it is.
        wrapped = np.ones((len(timbre) + SYLLABLE - 1, 1 + len(SYLLABLE_COLUMNS)))
        frames = wrapped[: len(timbre)]
        frames[:, 1:] = timbre.take(SYLLABLE_COLUMNS, axis=1)
        wrapped[len(frames) :] = frames[np.arange(SYLLABLE - 1) % len(frames)]
        totals = _running_sums(wrapped, SYLLABLE)
        own, means = frames.T @ frames, totals.T @ totals / SYLLABLE**2
        count = max(1, round(len(directions) / PHRASE_STEPS))
        sums = np.add.reduceat(directions, np.arange(count) * len(directions) // count)
        units = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-9)
        return cls(
            own[_WITHOUT_LEVEL],
            np.append(count, units.sum(axis=0)),
            (1 - _FRAME_SHARE) * means + _FRAME_SHARE * own,
        )

    @classmethod
    def from_sums(cls, sums: Sequence[Floats]) -> Self:
        frames, phrases, syllables, *outside = sums
        return cls(frames, phrases, syllables, outside=next(iter(outside), None))

    @property
    def sums(self) -> list[Floats]:
        """All but the sample."""
        outside = [] if self.outside is None else [self.outside]
        return [self.frames, self.phrases, self.syllables, *outside]

    @property
    def seconds(self) -> float:
        return float(self.frames[0, 0] * SHIFT)

    def __add__(self, other: "Sketch") -> "Sketch":
        return self._plus(other, 1)

    def __sub__(self, other: "Sketch") -> "Sketch":
        return self._plus(other, -1)

    def _plus(self, other: "Sketch", sign: int) -> "Sketch":
        return Sketch(
            self.frames + sign * other.frames,
            self.phrases + sign * other.phrases,
            self.syllables + sign * other.syllables,
        )


def _running_sums(rows: Floats, width: int) -> Floats:
    """By doubling, which adds whole arrays at a time. A cumulative sum takes far longer."""
    if width == 1:
        return rows
    halves = _running_sums(rows, width // 2)
    sums = halves[: -(width // 2)] + halves[width // 2 :]
    return sums[:-1] + rows[width - 1 :] if width % 2 else sums
