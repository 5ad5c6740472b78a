"""The interface of every sound detector, and the simplest one, which goes by loudness alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from pysnid.arrays import Floats, Mask
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.mfcc import Mfcc, loud_frames
from pysnid.timeline import Sound, Span, Turn, runs, subtract, to_seconds, union

SHORTEST_SOUND = 0.3
"""Seconds. Less is a click, and too few frames for a full covariance."""


@dataclass(frozen=True)
class Sounds:
    """A detector's answer for one recording, with the evidence behind it."""

    turns: list[Turn]
    """They tile the recording, each labelled with its sound."""
    shift: float
    """Seconds per frame of the evidence."""
    voice: Mask
    singing: Floats
    """Where there is a voice, from 1 if it surely sings to -1 if it surely speaks."""
    groups: list[Span] | None = None
    """The parts of the singing that are two or more voices at once. None if it cannot tell."""
    accompaniment: list[Span] = field(default_factory=list)
    """The parts of the singing and the speech under which instruments play."""


class Detector(ABC):
    """A frozen dataclass of settings."""

    @abstractmethod
    def front_ends(self) -> dict[str, FrontEnd]: ...

    @abstractmethod
    def detect(self, features: Features) -> Sounds: ...


@dataclass(frozen=True)
class LoudnessDetector(Detector):
    mfcc: Mfcc
    range_db: float
    longest_pause: float

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"mfcc": self.mfcc}

    def detect(self, features: Features) -> Sounds:
        loud, shift = loud_frames(features["mfcc"][:, 0], self.range_db), self.mfcc.shift
        phrases = union((span for span, on in runs(loud, shift) if on), self.longest_pause)
        sounding = [span for span in phrases if span.duration >= SHORTEST_SOUND]
        silent = subtract([Span(0, to_seconds(len(loud), shift))], sounding)
        layers = (sounding, Sound.SINGING), (silent, Sound.SILENCE)
        turns = sorted(Turn(*span, sound.value, sound) for spans, sound in layers for span in spans)
        return Sounds(turns, shift, loud, loud.astype(float))
