"""The singing in one song of a night, as the scorer and a model hear it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pysnid.arrays import Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.harmonics import Harmonics
from pysnid.frontend.timbre import Timbre
from pysnid.items.duets import split_song
from pysnid.items.item import Item
from pysnid.timeline import Span, frame_mask, runs, subtract, union
from pysnid.voice.neighbours import Sample
from pysnid.voice.network import WIDTH
from pysnid.voice.scorer import Scorer
from pysnid.voice.sketch import SHIFT, Sketch

FRONT_ENDS: dict[str, FrontEnd] = {"harmonics": Harmonics(), "timbre": Timbre()}
LEAST_SUNG_SHARE = 0.25
"""Where the detector finds less of a song sung, it has lost the voice in the room or the band."""
ANNOUNCEMENT = 8.0
"""Seconds passed over at the start. Talk over backing can pass for singing, and so for a duet."""


@dataclass(frozen=True, eq=False)
class Performance:
    """A song, or one voice's part of it."""

    night: Features
    rows: Integers
    """Of FRONT_ENDS. There is at least one."""
    scorer: Scorer

    @classmethod
    def of(cls, song: Item, night: Features, scorer: Scorer) -> Self:
        rows = np.flatnonzero(frame_mask(telling_spans(song), len(night["timbre"]), SHIFT))
        return cls(night, rows if len(rows) else np.zeros(1, dtype=int), scorer)

    @property
    def spans(self) -> list[Span]:
        return [span for span, on in runs(np.bincount(self.rows) > 0, SHIFT) if on]

    @cached_property
    def sketch(self) -> Sketch:
        timbre = self.night["timbre"]
        voice = self.scorer.sketch(timbre, self.rows)
        silent = Sketch.of(timbre[self.rows[:1]], np.zeros((1, WIDTH), dtype=np.float32))
        return replace(voice or silent, sample=Sample.of(self.night["harmonics"][self.rows]))

    @cached_property
    def parts(self) -> list[Self]:
        """The two that might be a duet's voices, or none."""
        second = split_song(self.night["harmonics"][self.rows])
        return (
            [] if second is None else [replace(self, rows=self.rows[m]) for m in (~second, second)]
        )


def telling_spans(song: Item) -> list[Span]:
    """Where a song shows its singer: without its introduction, its breaks and the host."""
    singing = union(turn.span for turn in song.turns)
    if sum(span.duration for span in singing) < LEAST_SUNG_SHARE * song.span.duration:
        singing = [song.span]
    opening = min(ANNOUNCEMENT, sum(span.duration for span in singing) / 4)
    return subtract(singing, [Span(song.start, singing[0].start + opening)])
