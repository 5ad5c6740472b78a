"""All that the default method works out about a clip before it looks at anyone's voice."""

from functools import cache, cached_property

import numpy as np

from pysnid.arrays import Floats, Frames
from pysnid.frontend.base import Features
from pysnid.identification.match import best_case
from pysnid.identification.method import PreparedClip
from pysnid.identification.streams import Stream
from pysnid.identification.survey import Survey
from pysnid.voice.builtin import WIDTH
from pysnid.voice.scorer import Scorer
from pysnid.voice.stem import StemEmbedder
from pysnid.voice.voiceprint import Voiceprint

REMIX = "remix"
"""How the names begin of the front ends that only enrolment has."""


class Hearing(PreparedClip):
    """A clip with its survey, and with what each stream and embedder has made of it so far."""

    def __init__(self, clip: Features, scorer: Scorer, stem: StemEmbedder) -> None:
        super().__init__(clip, scorer)
        self._stem = stem
        remixes = (clip[name] for name in clip if name.startswith(REMIX))
        self.survey = Survey(clip["harmonics"], tuple(remixes))
        self.weights = cache(self.survey.weights)
        self._streams: dict[object, tuple[Frames, float]] = {}

    def in_stream(self, stream: Stream, columns: slice, band: int) -> tuple[Frames, float]:
        """The voiced frames, and their `best_case`."""
        if (key := (stream, columns.start, band)) not in self._streams:
            frames = stream.features(self.survey.rows[:, columns], band)[self.survey.voiced]
            self._streams[key] = frames, best_case(frames, self.weights(band))
        return self._streams[key]

    @cached_property
    def stem_statistics(self) -> Floats:
        return self._stem.statistics(self, np.flatnonzero(self.survey.voiced))

    @cached_property
    def stem_embedding(self) -> Floats:
        return np.asarray(self._stem.embeddings(self.stem_statistics[None])[0])

    @cached_property
    def voiceprint(self) -> Voiceprint:
        """That of a silent clip has an embedding of zeros."""
        silent = Voiceprint(0.0, {self.scorer.builtin.id: np.zeros(1 + WIDTH)})
        return self.scorer.voiceprint(self) or silent
