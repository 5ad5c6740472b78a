"""What every identification method provides, and what it knows of a person."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.frontend.base import Features, FrontEnd
from pysnid.gmm import Gmm, MapStatistics, adapt_means, map_statistics

UNKNOWN = "unknown"
"""The answer for a stranger, and for audio without a voice."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """A GMM as it was trained, and the statistics of all that it has been adapted to since."""

    prior: Gmm
    statistics: MapStatistics

    @classmethod
    def unadapted(cls, gmm: Gmm) -> "Mixture":
        return cls(gmm, MapStatistics(np.zeros_like(gmm.weights), np.zeros_like(gmm.means)))

    def adapted_to(self, frames: Frames) -> "Mixture":
        return Mixture(self.prior, self.statistics + map_statistics(self.prior, frames))

    def gmm(self, relevance: float) -> Gmm:
        return adapt_means(self.prior, self.statistics, relevance)


@dataclass(frozen=True)
class Voice:
    """One person's model. It owes nothing to other people's, so they can come and go."""

    mixtures: Mapping[str, Mixture]
    facts: Mapping[str, float] = field(default_factory=dict)
    """Whatever else the method measured at enrolment."""


@dataclass(frozen=True)
class Verdict:
    """How one clip compares with each of some voices."""

    scores: Floats
    """One for each voice; the highest is the likeliest."""
    confidence: float
    """From 0 to 1: how sure it is that the likeliest voice is the singer."""
    recognised: bool
    """False for a stranger, and for audio without a voice."""


class Method(ABC):
    """A frozen dataclass of settings that trains, adapts and compares voices."""

    name: ClassVar[str]

    @abstractmethod
    def test_front_ends(self) -> dict[str, FrontEnd]:
        """What `judge` and `voiced_seconds` need of a clip."""

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        """What `train` and `adapt` need of a clip. It includes the test front ends."""
        return self.test_front_ends()

    @abstractmethod
    def voiced_seconds(self, clip: Features) -> float:
        """How much of a clip the method can learn from. Clips with none are never passed on."""

    @abstractmethod
    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        """A voice from one person's speech or, failing that, their singing."""

    @abstractmethod
    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        """The voice after hearing some more of its singing."""

    @abstractmethod
    def judge(self, voices: Sequence[Voice], clip: Features) -> Verdict:
        """Compare a clip, which may be silent or empty, with one or more voices."""
