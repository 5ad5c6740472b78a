"""A detector's answers as seconds of each kind."""

from dataclasses import dataclass
from typing import NamedTuple

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.diarization.default import DefaultDiarizer
from pysnid.pipelines.features import features_of
from pysnid.sound.detector import Sounds
from pysnid.timeline import Sound, Span, total_seconds


class Heard(NamedTuple):
    """In seconds."""

    solo: float
    group: float
    speech: float
    accompanied: float
    duration: float

    @property
    def singing(self) -> float:
        return self.solo + self.group

    def answer(self, groups_apart: bool) -> str:
        """With under 1 s of voice a clip is instrumental, and otherwise whatever lasts longest."""
        if self.singing + self.speech < 1:
            return "instrumental"
        kinds = ("solo", "group", "speech") if groups_apart else ("singing", "speech")
        return max(kinds, key=lambda kind: getattr(self, kind))


@dataclass(frozen=True)
class Listener:
    """The default diarizer's first step, as `pysnid diarize` takes it."""

    method: DefaultDiarizer

    def sounds(self, samples: Samples) -> Sounds:
        detector = self.method.sound_detector()
        return detector.detect(features_of((samples, SAMPLE_RATE), detector.front_ends()))

    def hear(self, samples: Samples) -> Heard:
        sounds = self.sounds(samples)
        singing, speech = (
            total_seconds(spans_of(sounds, each)) for each in (Sound.SINGING, Sound.SPEECH)
        )
        group, duration = total_seconds(sounds.groups or ()), len(samples) / SAMPLE_RATE
        return Heard(singing - group, group, speech, total_seconds(sounds.accompaniment), duration)


def spans_of(sounds: Sounds, sound: Sound) -> list[Span]:
    return [turn.span for turn in sounds.turns if turn.sound is sound]
