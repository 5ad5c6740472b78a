"""A detector's answers as seconds of each kind, and shares of them with their spread."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.benchmarks.figure import Figure
from pysnid.diarization.default import DefaultDiarizer
from pysnid.metrics.bootstrap import bootstrap
from pysnid.pipelines.features import features_of
from pysnid.sound.detector import Sounds
from pysnid.timeline import Sound, Span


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
            seconds(spans_of(sounds, each)) for each in (Sound.SINGING, Sound.SPEECH)
        )
        group, duration = seconds(sounds.groups or ()), len(samples) / SAMPLE_RATE
        return Heard(singing - group, group, speech, seconds(sounds.accompaniment), duration)


def spans_of(sounds: Sounds, sound: Sound) -> list[Span]:
    return [turn.span for turn in sounds.turns if turn.sound is sound]


def seconds(spans: Iterable[Span]) -> float:
    return sum(span.duration for span in spans)


def share(
    measure: str,
    parts: Sequence[tuple[float, float]],
    audio: Literal["real", "constructed"] = "real",
    seed: int = 0,
) -> Figure:
    """The sum of the parts over that of their wholes, with a bootstrap interval of 95 %."""
    value, low, high = bootstrap(parts, seed)
    spread = f" ({low:.1f} to {high:.1f}, over {len(parts)})" if len(parts) > 1 else ""
    return Figure(measure + spread, value, "%", audio)


def rate(measure: str, outcomes: Iterable[bool]) -> Figure:
    return share(measure, [(outcome, 1) for outcome in outcomes])
