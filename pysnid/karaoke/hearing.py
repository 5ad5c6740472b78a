"""One pass over a night's audio, and the songs and singers that it shows."""

from collections.abc import Iterable, Sequence

from pysnid.arrays import Frames, Samples
from pysnid.diarization.activity import detect
from pysnid.frontend.base import extract
from pysnid.frontend.cues import Cues
from pysnid.frontend.harmonics import Harmonics
from pysnid.frontend.harmony import Harmony
from pysnid.identification.model import Model
from pysnid.karaoke.finding import find_spans
from pysnid.karaoke.naming import Credit, Performance, credit_singers
from pysnid.karaoke.song import DUET, Song
from pysnid.timeline import Span, frame_mask, intersect, sung

LEAST_SUNG_SHARE = 0.25
"""Where the detector finds less of a song sung, it has lost the voice in the room or the band."""


class Hearing:
    """A night's frames, from the front ends that finding, grouping and a model need."""

    def __init__(self, blocks: Iterable[Samples], model: Model | None = None) -> None:
        self._model = model
        self._for_model = model.method.test_front_ends() if model else {}
        own = {"harmony": Harmony(), "cues": Cues(), "harmonics": Harmonics()}
        self._front_ends = own | self._for_model
        self._features = extract(blocks, self._front_ends)
        self._singing = [turn.span for turn in sung(detect(self._features["cues"]))]

    def find(self, joins: Sequence[float] = ()) -> list[Span]:
        """Where the songs are. At each of `joins` one recording ends and the next begins."""
        return find_spans(self._features["harmony"], self._features["cues"], self._singing, joins)

    def name(self, spans: Sequence[Span]) -> list[Song]:
        """The song in each span, with its singers."""
        credits = credit_singers([self._performance(span) for span in spans], self._model)
        return [_song(span, own) for span, own in zip(spans, credits, strict=True)]

    def _performance(self, span: Span) -> Performance:
        """A song without its introduction, its breaks and the host."""
        singing = intersect(self._singing, [span])
        if sum(each.duration for each in singing) < LEAST_SUNG_SHARE * span.duration:
            singing = [span]

        def rows(name: str) -> Frames:
            frames = self._features[name]
            return frames[frame_mask(singing, len(frames), self._front_ends[name].shift)]

        return Performance(rows("harmonics"), {name: rows(name) for name in self._for_model})


def _song(span: Span, credits: Sequence[Credit]) -> Song:
    confidences = (each.confidence for each in credits if each.confidence is not None)
    singer = DUET.join(each.name for each in credits)
    return Song(*span, singer, confidence=min(confidences, default=None), duet=len(credits) > 1)
