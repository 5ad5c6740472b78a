"""The settings of the default method, which compares voices by GMMs or by a speaker network."""

from dataclasses import dataclass, field, fields
from typing import Self

from pysnid.errors import UserError
from pysnid.identification.method import Method
from pysnid.voice.scorer import Scorer

LIMITS = {
    "remixes": (0, 20),
    "frames_per_component": (1, 100_000),
    "iterations": (0, 1000),
    "added_variance": (0, 10),
    "relevance": (0.01, 100_000),
    "min_confidence": (0, 1),
}


@dataclass(frozen=True)
class DefaultSettings(Method):
    """A speaker network uses only `min_confidence` and `scorer`, and keeps the rest unread."""

    name = "default"

    remixes: int = 2
    """How many times each enrolment clip is also heard with generated backing."""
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
                raise UserError(f"{name.replace('_', '-')} must be from {least:g} to {most:g}")

    @classmethod
    def like(cls, other: "DefaultSettings") -> Self:
        return cls(**{each.name: getattr(other, each.name) for each in fields(other)})

    @property
    def voice_scorer(self) -> Scorer:
        return self.scorer

    def is_recognised(self, confidence: float) -> bool:
        return confidence > 0 and confidence >= self.min_confidence
