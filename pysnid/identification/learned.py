"""What a model keeps of each clip, and the arithmetic that takes one out or merges two voices.

Voiceprints and MAP statistics are sums over clips, so a clip's share can be subtracted again. The
mixtures that MAP starts from were trained by EM, and no clip can be taken out of those.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pysnid.frontend.base import Features
from pysnid.identification.method import Method, Mixture, Voice
from pysnid.paper.gmm import Gmm, MapStatistics
from pysnid.timeline import Span
from pysnid.voice.voiceprint import Voiceprint
from pysnid.voice.whisper import WHISPER

_HELD = "held"
"""The one fact about a voice that is a sum over its clips."""


@dataclass(frozen=True)
class Origin:
    """Where a clip came from.

    Attributes
    ----------
    name
        What to call it in a list. It has no path from outside the folder that was enrolled.
    recording, span
        For a song or a turn, a digest of its recording and its time there. They identify it after
        its edges have been moved.
    """

    name: str
    recording: str = ""
    span: Span | None = None

    @property
    def place(self) -> tuple[str, int]:
        """The recording and the middle second, as `Singer.songs` has them."""
        return self.recording, round(sum(self.span or ()) / 2)


@dataclass(frozen=True, eq=False)
class Share:
    """What one clip added to a voice: MAP statistics by mixture, and a voiceprint."""

    statistics: Mapping[str, MapStatistics]
    voiceprint: Voiceprint
    held_seconds: float = 0.0


@dataclass(frozen=True)
class LearnedClip:
    """One clip, song or turn that a model has learned from.

    Attributes
    ----------
    id
        A digest of its sound.
    origin
        Its name, and its place in a recording.
    seconds
        How much voice it has.
    is_speech
        Whether it was enrolled as speech.
    network
        The id of the network that embedded it. The paper's method has none.
    share
        What it added to the voice, or None if it trained the mixtures.
    """

    id: str
    origin: Origin
    seconds: float
    is_speech: bool = False
    network: str = ""
    share: Share | None = None


def network_of(method: Method) -> str:
    return method.voice_scorer.embedder.id if method.voice_scorer else ""


def share_of(method: Method, voice: Voice, clip: Features) -> Share:
    """Compute what adapting this voice to a clip adds to it."""
    priors = {name: Mixture.unadapted(each.prior) for name, each in voice.mixtures.items()}
    adapted = method.adapt(Voice(priors, voice.facts), [clip])
    statistics = {}
    for name, mixture in adapted.mixtures.items():
        if mixture.statistics.counts.any():
            statistics[name] = mixture.statistics
    held_seconds = adapted.facts.get(_HELD, 0.0) - voice.facts.get(_HELD, 0.0)
    return Share(statistics, adapted.voiceprint, held_seconds)


def subtract_share(voice: Voice, share: Share) -> Voice:
    """Take a clip out of a voice. What other networks know may hold the clip too, so that goes."""
    remainder = voice.voiceprint - share.voiceprint
    sums = {id_: remainder.statistics[id_] for id_ in share.voiceprint.statistics}
    if not share.statistics:
        return Voice({}, {}, Voiceprint(max(0.0, remainder.seconds), sums))

    if WHISPER in remainder.statistics:
        # A row without frames holds only rounding errors, which have no mean or variance.
        rows = remainder.statistics[WHISPER]
        sums[WHISPER] = np.where(rows[:, :1] < 0.5, 0.0, rows)
    mixtures, facts = dict(voice.mixtures), dict(voice.facts)
    for name, taken in share.statistics.items():
        prior, total = mixtures[name].prior, mixtures[name].statistics
        counts = np.maximum(total.counts - taken.counts, 0.0)
        mixtures[name] = Mixture(prior, MapStatistics(counts, total.sums - taken.sums))
    if _HELD in facts:
        facts[_HELD] = max(0.0, facts[_HELD] - share.held_seconds)
    return Voice(mixtures, facts, Voiceprint(max(0.0, remainder.seconds), sums))


def pool_voices(first: Voice, second: Voice, first_weight: float) -> Voice:
    """Make one voice of two. Each mixture gets the components of both, the first voice's first.

    Mixtures of different bands have different features, so then the result has none.
    """
    voiceprint = first.voiceprint + second.voiceprint
    is_same_band = first.facts.get("band") == second.facts.get("band")
    if first.mixtures.keys() != second.mixtures.keys() or not is_same_band:
        return Voice({}, {}, voiceprint)
    mixtures = {}
    for name, one in first.mixtures.items():
        other = second.mixtures[name]
        weights = first_weight * one.prior.weights, (1 - first_weight) * other.prior.weights
        prior = Gmm(
            np.concatenate(weights),
            np.concatenate([one.prior.means, other.prior.means]),
            np.concatenate([one.prior.variances, other.prior.variances]),
        )
        counts = np.concatenate([one.statistics.counts, other.statistics.counts])
        sums = np.concatenate([one.statistics.sums, other.statistics.sums])
        mixtures[name] = Mixture(prior, MapStatistics(counts, sums))
    facts = {}
    for name, value in first.facts.items():
        # Scoring goes by the noisiest enrolment, so the higher level of background stands.
        other_value = second.facts.get(name, value)
        facts[name] = value + other_value if name == _HELD else max(value, other_value)
    return Voice(mixtures, facts, voiceprint)


def in_pooled_voice(clip: LearnedClip, pooled: Voice, is_first: bool) -> LearnedClip:
    """Give a clip's MAP statistics zeros for the components that came from the other voice."""
    if clip.share is None:
        return clip
    statistics = {}
    for name in clip.share.statistics.keys() & pooled.mixtures.keys():
        counts, sums = clip.share.statistics[name].counts, clip.share.statistics[name].sums
        added = len(pooled.mixtures[name].prior.weights) - len(counts)
        padding = (0, added) if is_first else (added, 0)
        statistics[name] = MapStatistics(np.pad(counts, padding), np.pad(sums, (padding, (0, 0))))
    return replace(clip, share=replace(clip.share, statistics=statistics))
