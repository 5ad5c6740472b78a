"""What every identification method provides, and the settings that the default methods share."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import ClassVar, Self

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd
from pysnid.paper.gmm import Gmm, MapStatistics, adapt_means, map_statistics
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint

UNKNOWN = "unknown"
"""The answer for a stranger, and for audio without a voice."""

LIMITS = {
    "remixes": (0, 20),
    "frames_per_component": (1, 100_000),
    "iterations": (0, 1000),
    "added_variance": (0, 10),
    "relevance": (0.01, 100_000),
    "min_confidence": (0, 1),
}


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
    """One person's model. It depends on no other person's, so people can come and go.

    Attributes
    ----------
    mixtures
        The GMMs, by name. A speaker network needs none.
    facts
        Whatever else the method measured at enrolment.
    voiceprint
        The statistics from each embedder that has been given this person's clips.
    is_spoken
        Whether the enrolment was speech alone. `Model.voices` sets it; it is not stored.
    """

    mixtures: Mapping[str, Mixture]
    facts: Mapping[str, float] = field(default_factory=dict)
    voiceprint: Voiceprint = field(default_factory=Voiceprint)
    is_spoken: bool = False


@dataclass(frozen=True)
class Comparison:
    """Test clips against enrolled people. Both arrays have the shape (n_clips, n_people).

    Attributes
    ----------
    scores
        In the method's own unit. The higher the score, the more alike they are.
    log_odds
        That the person is the singer.
    """

    scores: Floats
    log_odds: Floats

    @classmethod
    def of(cls, rows: Iterable[tuple[Floats, Floats] | None], people: int) -> "Comparison":
        """From each clip's scores and log-odds, or None where it has no voice."""
        nobody = np.zeros(people), np.full(people, -np.inf)
        scores, log_odds = zip(*[row or nobody for row in rows], strict=True)
        return cls(np.array(scores), np.array(log_odds))


class PreparedClip(Mapping[str, Frames]):
    """A clip's features, which cache what a method computes from them for use with many models."""

    def __init__(self, clip: Features, scorer: Scorer) -> None:
        self._clip, self.scorer = clip, scorer

    def __getitem__(self, name: str) -> Frames:
        return self._clip[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._clip)

    def __len__(self) -> int:
        return len(self._clip)


class Method(ABC):
    """A frozen dataclass of settings that trains, adapts and compares voices.

    A clip that is silent or empty scores 0 against everyone, with no chance of being any of them.
    """

    name: ClassVar[str]

    @abstractmethod
    def front_ends(self) -> dict[str, FrontEnd]:
        """What `compare` needs of a clip."""

    @abstractmethod
    def compare(
        self, clips: Sequence[Features], enrolled: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        """Score every test clip against every enrolled voice.

        If the clips come from one room, `alike` gives those of one voice the same number.
        """

    def prepared(self, clip: Features) -> Features:
        """The same clip, for use with several models. It keeps what the method works out of it."""
        return clip

    @property
    def voice_scorer(self) -> Scorer | None:
        """The scorer of its voiceprints, if it makes any."""
        return None

    def voiceprint(self, clip: Features) -> Voiceprint | None:
        """The clip's, if it has a voice and the method a `voice_scorer`."""
        return None

    def digest(self, clip: Features) -> str:
        """Compute a digest of the clip, which shows whether a voice has learned from it already."""
        first_front_end = next(iter(self.front_ends()))
        return hashlib.sha256(clip[first_front_end].tobytes()).hexdigest()[:12]

    def knows(self, voice: Voice) -> bool:
        """Whether it can compare clips with the voice, which another network may have made."""
        return bool(voice.mixtures)

    def is_recognised(self, confidence: float) -> bool:
        """Whether the likeliest person is named, given the chance that they are the singer."""
        return confidence > 0

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        """What `train` and `adapt` need of a clip. It includes the test front ends."""
        return self.front_ends()

    @abstractmethod
    def voiced_seconds(self, clip: Features) -> float:
        """How much of a clip the method can learn from. Clips with none are never passed on."""

    @abstractmethod
    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        """Train a voice on one person's speech or, failing that, their singing."""

    @abstractmethod
    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        """Adapt a voice to more of its singing."""


@dataclass(frozen=True)
class DefaultSettings(Method):
    """A speaker network uses only `min_confidence` and `scorer`, and keeps the rest unread."""

    name = "default"

    remixes: int = 2
    """How many times each enrolment clip is also augmented with generated backing."""
    frames_per_component: int = 40
    iterations: int = 5
    added_variance: float = 0.01
    relevance: float = 32.0
    min_confidence: float = 0.5
    """Below this, the answer is `unknown`."""
    encoder: str = field(default="", repr=False, compare=False)
    """A folder with Whisper's weights, or nothing to do without."""
    scorer: Scorer = field(default_factory=Scorer)

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise UserError(f"--{name.replace('_', '-')} must be from {least:g} to {most:g}")

    @classmethod
    def like(cls, other: "DefaultSettings") -> Self:
        """Make this kind of method, with the other one's settings."""
        return cls(**{setting.name: getattr(other, setting.name) for setting in fields(other)})

    @property
    def voice_scorer(self) -> Scorer:
        return self.scorer

    def is_recognised(self, confidence: float) -> bool:
        return confidence > 0 and confidence >= self.min_confidence
