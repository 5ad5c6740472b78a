"""The base classes for methods of your own. A subclass that sets a `name` is a choice of --method.

A subclass is a frozen dataclass, and its fields are its settings. docs/own-methods.md has examples.
"""

import hashlib
import inspect
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.method import Diarizer, Task, with_known
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd, frames_in, rows_of
from pysnid.frontend.mfcc import Mfcc
from pysnid.identification.embedding import STRANGER_ODDS, posterior_log_odds
from pysnid.identification.method import Comparison, Method, PreparedClip, Voice
from pysnid.methods import register
from pysnid.paper.dcap import cut
from pysnid.sound.activity import NetworkDetector
from pysnid.sound.detector import Detector
from pysnid.timeline import Span, Turn, by_label, crop, runs, to_frames, union
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import Scorer, clip_front_ends, rows_with_voice
from pysnid.voice.voiceprint import SHIFT, Voiceprint

__all__ = ["CustomDiarizer", "CustomFrontEnd", "CustomIdentifier", "Task", "Turn"]

_STATISTICS = "custom"
"""The id of a custom identifier's statistics in a voiceprint."""


@dataclass(frozen=True)
class _UsersCode:
    """A cache key is a repr. This puts a digest of the code there, so no edit goes unnoticed."""

    code_digest: str = field(default="", init=False)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        digest = hashlib.sha256()
        for ancestor in cls.__mro__:
            if issubclass(ancestor, _UsersCode) and ancestor.__module__ != __name__:
                digest.update(_source_of(ancestor))
        # __init__ does not set this field, so every instance reads it from its class.
        cls.code_digest = digest.hexdigest()[:16]


def _source_of(kind: type) -> bytes:
    with suppress(OSError, TypeError):
        return Path(inspect.getfile(kind)).read_bytes()
    return uuid4().bytes  # It was typed into a notebook, so each definition counts as new.


@dataclass(frozen=True)
class CustomFrontEnd(_UsersCode, FrontEnd):
    """Features of your own. Write `analyse`, and see `FrontEnd` for `hop` and `context`."""


@dataclass(frozen=True)
class CustomDiarizer(_UsersCode, Diarizer):
    """A diarization method of your own. Set `name`, and write `label`.

    pysnid finds the singing before it, and afterwards applies corrections, names and links.
    """

    detector: NetworkDetector = field(default_factory=NetworkDetector)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        register("diarization", cls)

    @abstractmethod
    def label(self, features: Features, task: Task) -> Iterable[Turn]:
        """Say who sings when in one recording. Soloists and groups come in separate calls.

        Parameters
        ----------
        features
            The whole recording's frames, under the names that `front_ends` gives.
        task
            Its `regions` are the singing to label, and its `count` limits the number of singers.

        Returns
        -------
        iterable of Turn
            The labels may be any numbers or texts. Whatever lies outside the regions is cut off.
        """

    def candidates(self) -> Iterable[Self]:
        """The settings to try on a development set. All must have the same front ends."""
        return []

    def segments(self, task: Task) -> list[Span]:
        """Cut the singing at the likely changes of singer that DCAP has found."""
        return cut(task.regions, task.boundaries)

    def embed(self, features: Features, spans: Iterable[Span]) -> Floats:
        """Embed spans with the voice model, shape (n_spans, size). Rows have unit length."""
        num_frames, vectors = len(rows_of(features, "timbre")), []
        for span in spans:
            frames = to_frames(span, SHIFT)
            first = min(frames.start, num_frames - 1)
            rows = np.arange(first, np.clip(frames.stop, first + 1, num_frames))
            vectors.append(_embedding(self.scorer, features, rows))
        return np.array(vectors)

    def front_ends(self) -> dict[str, FrontEnd]:
        return {**super().front_ends(), **self.scorer.front_ends()}

    def sound_detector(self) -> Detector:
        return self.detector

    def find_singers(self, features: Features, task: Task) -> list[Turn]:
        labelled = sorted(crop(self.label(features, task), task.regions), key=lambda t: t.span)
        turns = []
        for number, own_turns in enumerate(by_label(labelled).values(), 1):
            for start, end in union(turn.span for turn in own_turns):
                turns.append(Turn(float(start), float(end), f"singer{number}"))
        return with_known(turns, task.known)


@dataclass(frozen=True)
class CustomIdentifier(_UsersCode, Method):
    """An identification method of your own. Set `name`, and write `statistics` and `score`.

    A person's model is the sum of their clips' statistics. That is what lets pysnid save it, add to
    it, merge two people and take a clip out again.
    """

    mfcc: Mfcc = field(default_factory=Mfcc)
    scorer: Scorer = field(default_factory=Scorer)
    min_confidence: float = 0.5
    """Below this, the answer is `unknown`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        register("identification", cls)

    @abstractmethod
    def statistics(self, clip: Features) -> Floats:
        """Describe a clip as a vector of sums, shape (size,). It has only frames with a voice."""

    @abstractmethod
    def score(self, test: Floats, enrolled: Floats) -> Floats:
        """Score one clip against everyone.

        Parameters
        ----------
        test
            The clip's statistics, shape (size,).
        enrolled
            For each person, the sum of their clips' statistics, shape (n_people, size).

        Returns
        -------
        Floats
            The log-likelihood ratio of each person against a stranger, shape (n_people,). In a
            closed set only their order matters.
        """

    def embed(self, clip: Features) -> Floats:
        """Embed a clip with the voice model, at unit length."""
        return _embedding(self.scorer, clip, np.arange(len(clip["timbre"])))

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"mfcc": self.mfcc, **clip_front_ends(self.scorer)}

    @property
    def voice_scorer(self) -> Scorer:
        return self.scorer

    def prepared(self, clip: Features) -> "_DescribedClip":
        if isinstance(clip, _DescribedClip) and clip.method == self:
            return clip
        return _DescribedClip(clip, self)

    def voiced_seconds(self, clip: Features) -> float:
        return self.prepared(clip).description.seconds

    def knows(self, voice: Voice) -> bool:
        return _STATISTICS in voice.voiceprint.statistics

    def is_recognised(self, confidence: float) -> bool:
        return confidence > 0 and confidence >= self.min_confidence

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        return self.adapt(Voice({}), clips)

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        total = voice.voiceprint
        for clip in clips:
            self._check_size(self.prepared(clip).description, total)
            total += self.prepared(clip).description
        return replace(voice, voiceprint=total)

    def compare(
        self, clips: Sequence[Features], enrolled: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        people = np.array([voice.voiceprint.statistics[_STATISTICS] for voice in enrolled])
        rows: list[tuple[Floats, Floats] | None] = []
        for clip in clips:
            description = self.prepared(clip).description
            if not description.seconds:
                rows.append(None)
                continue
            self._check_size(description, enrolled[0].voiceprint)
            scores = np.asarray(self.score(description.statistics[_STATISTICS], people), float)
            if scores.shape != (len(enrolled),) or not np.isfinite(scores).all():
                raise UserError(f"{self.name}: `score` must give a finite number for each person")
            rows.append((scores, posterior_log_odds(scores[np.newaxis], STRANGER_ODDS)[0]))
        return Comparison.of(rows, len(enrolled))

    def _check_size(self, *voiceprints: Voiceprint) -> None:
        sizes = {len(each.statistics[_STATISTICS]) for each in voiceprints if each.statistics}
        if len(sizes) > 1:
            raise UserError(
                f"{self.name}: `statistics` gave {min(sizes)} numbers for one clip and "
                f"{max(sizes)} for another; if you have changed it, enrol into a new model"
            )


class _DescribedClip(PreparedClip):
    """A clip's features, which keep their statistics once those have been computed."""

    def __init__(self, clip: Features, method: CustomIdentifier) -> None:
        super().__init__(clip, method.scorer)
        self.method = method

    @cached_property
    def description(self) -> Voiceprint:
        is_voice = np.zeros(len(self["sounds"]), dtype=bool)
        is_voice[rows_with_voice(self)] = True
        if not is_voice.any():
            return Voiceprint()
        spans = [span for span, is_on in runs(is_voice, SHIFT) if is_on]
        voiced = frames_in(self, self.method.front_ends(), spans)
        statistics = np.asarray(self.method.statistics(voiced), dtype=np.float64)
        if statistics.ndim != 1 or not np.isfinite(statistics).all():
            name = self.method.name
            raise UserError(f"{name}: `statistics` must give one vector of finite numbers")
        return Voiceprint(float(is_voice.sum() * SHIFT), {_STATISTICS: statistics})


def _embedding(scorer: Scorer, features: Features, rows: Integers) -> Floats:
    voiceprint = scorer.voiceprint(features, rows)
    if voiceprint is None:  # Even silence gets a vector, so that callers need no special case.
        statistics = scorer.embedder.statistics(features, rows)
        voiceprint = Voiceprint(0.0, {scorer.embedder.id: statistics})
    return np.asarray(embeddings_of(scorer.embedder, [voiceprint])[0])
