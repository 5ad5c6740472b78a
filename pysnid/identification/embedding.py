"""The default method with a speaker network: a person is the sum of their clips' voiceprints."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.identification.method import Comparison, DefaultSettings, PreparedClip, Voice
from pysnid.identification.model import Model
from pysnid.voice.scorer import Scorer, clip_front_ends, clip_voiceprint
from pysnid.voice.voiceprint import Voiceprint

STRANGER_ODDS = 1 / 2
"""Before a clip is heard, the odds that its singer is none of the enrolled people."""


class EmbeddedClip(PreparedClip):
    """A clip's features, which keep their voiceprint once it has been computed."""

    @cached_property
    def voiceprint(self) -> Voiceprint | None:
        return clip_voiceprint(self.scorer, self._clip)


@dataclass(frozen=True)
class EmbeddingMethod(DefaultSettings):
    """Its scores are log-likelihood ratios of the person against a stranger."""

    def front_ends(self) -> dict[str, FrontEnd]:
        return clip_front_ends(self.scorer)

    def prepared(self, clip: Features) -> EmbeddedClip:
        if isinstance(clip, EmbeddedClip) and clip.scorer == self.scorer:
            return clip
        return EmbeddedClip(clip, self.scorer)

    def voiceprint(self, clip: Features) -> Voiceprint | None:
        return self.prepared(clip).voiceprint

    def voiced_seconds(self, clip: Features) -> float:
        voiceprint = self.voiceprint(clip)
        return voiceprint.seconds if voiceprint else 0.0

    def digest(self, clip: Features) -> str:
        """The digest covers the network too, so another network can still learn from the clip."""
        named = f"{self.scorer.embedder.id} {super().digest(clip)}"
        return hashlib.sha256(named.encode()).hexdigest()[:12]

    def knows(self, voice: Voice) -> bool:
        return voice.voiceprint.has(self.scorer.embedder.id)

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        return self.adapt(Voice({}), clips)

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        total = voice.voiceprint
        for clip in clips:
            total += self.voiceprint(clip) or Voiceprint()
        return replace(voice, voiceprint=total)

    def compare(
        self, clips: Sequence[Features], enrolled: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        return self.compare_voiceprints([self.voiceprint(clip) for clip in clips], enrolled, alike)

    def compare_voiceprints(
        self,
        test: Sequence[Voiceprint | None],
        enrolled: Sequence[Voice],
        alike: Integers | None,
        stranger_odds: float = STRANGER_ODDS,
    ) -> Comparison:
        """`compare`, for a caller that has the clips' voiceprints from this network already."""
        voices = [voice for voice in test if voice]
        voiceprints = [voice.voiceprint for voice in enrolled]
        if alike is not None:
            alike = alike[[voice is not None for voice in test]]
        ratios = self.scorer.score_in_cohort(voices, voiceprints, alike)
        rows = zip(ratios, posterior_log_odds(ratios, stranger_odds), strict=True)
        return Comparison.of((next(rows) if voice else None for voice in test), len(enrolled))


def enrolled_voiceprints(model: Model, scorer: Scorer) -> dict[str, Voiceprint]:
    """Get the voiceprints, by name, of the people whom the scorer's speaker network has heard."""
    voices = {}
    for name, singer in model.singers.items():
        if not scorer.is_builtin and singer.voice.voiceprint.has(scorer.embedder.id):
            voices[name] = singer.voice.voiceprint
    return voices


def posterior_log_odds(ratios: Floats, stranger_odds: float) -> Floats:
    """Apply Bayes' rule to each person against everyone else, shape (n_clips, n_people)."""
    # A stranger is never less likely than any one of the people.
    strangers = max(1, stranger_odds * ratios.shape[1])
    posteriors = scipy.special.softmax(
        np.column_stack([ratios, np.full(len(ratios), np.log(strangers))]), axis=1
    )
    return np.asarray(scipy.special.logit(posteriors[:, :-1].clip(1e-12, 1 - 1e-12)))
