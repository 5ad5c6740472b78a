"""All that the default method works out about a clip before it looks at anyone's voice."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.frontend.base import Features
from pysnid.frontend.stem import moments, pooled
from pysnid.identification.match import best_case
from pysnid.identification.streams import Stream
from pysnid.identification.survey import Survey
from pysnid.voice.network import WIDTH
from pysnid.voice.scorer import Scorer

REMIX = "remix"
"""How the names begin of the front ends that only enrolment has."""


class Hearing(Mapping[str, Frames]):
    """It is the clip's features too, so it can be put to one model after another."""

    def __init__(self, clip: Features, scorer: Scorer) -> None:
        self._clip, self.scorer = clip, scorer
        remixes = (clip[name] for name in clip if name.startswith(REMIX))
        self.survey = Survey(clip["harmonics"], tuple(remixes))
        self.weights = cache(self.survey.weights)
        self._streams: dict[object, tuple[Frames, float]] = {}

    def __getitem__(self, name: str) -> Frames:
        return self._clip[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._clip)

    def __len__(self) -> int:
        return len(self._clip)

    def in_stream(self, stream: Stream, columns: slice, band: int) -> tuple[Frames, float]:
        """The voiced frames, and their `best_case`."""
        if (key := (stream, columns.start, band)) not in self._streams:
            frames = stream.features(self.survey.rows[:, columns], band)[self.survey.voiced]
            self._streams[key] = frames, best_case(frames, self.weights(band))
        return self._streams[key]

    @cached_property
    def stem(self) -> Floats:
        """At unit length."""
        return self.scorer.whitening.embeddings(moments(pooled(self["stem"], self.survey.voiced)))

    @cached_property
    def embedding(self) -> Floats:
        """The sum of the voice network's."""
        sketch = self.scorer.sketch(self["timbre"], np.arange(len(self["timbre"])))
        return sketch.phrases[1:] if sketch else np.zeros(WIDTH)
