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
    """A detector's hypothesis for one recording, with the frame scores behind it.

    Attributes
    ----------
    turns
        They tile the recording, and each is labelled with its sound.
    shift
        Seconds per frame of `voice` and `singing`.
    voice
        Whether each frame has a voice, shape (n_frames,).
    singing
        Where there is a voice, from 1 if it surely sings to -1 if it surely speaks.
    groups
        The parts of the singing that are two or more voices at once. None if it cannot tell.
    accompaniment
        The parts of the singing and the speech under which instruments play.
    doubtful
        Where it is torn between a voice and an instrument.
    """

    turns: list[Turn]
    shift: float
    voice: Mask
    singing: Floats
    groups: list[Span] | None = None
    accompaniment: list[Span] = field(default_factory=list)
    doubtful: list[Span] = field(default_factory=list)


class Detector(ABC):
    """Says what is sounding when. Each kind is a frozen dataclass of its settings."""

    @abstractmethod
    def front_ends(self) -> dict[str, FrontEnd]:
        """The features that `detect` reads, by name."""

    @abstractmethod
    def detect(self, features: Features) -> Sounds:
        """Label every moment of one recording with its sound."""


@dataclass(frozen=True)
class LoudnessDetector(Detector):
    """For a method that has no detector: everything but silence counts as singing."""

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
        turns = [Turn(*span, Sound.SINGING.value, Sound.SINGING) for span in sounding]
        turns += [Turn(*span, Sound.SILENCE.value, Sound.SILENCE) for span in silent]
        return Sounds(sorted(turns), shift, loud, loud.astype(float))
