"""Find one voice among very many, with one short vector for each.

A collection has no labels, but it teaches three things. Its mean is what its microphones and its
style have in common. A voice's nearest neighbour is mostly the same singer in another song, so the
differences between neighbours stand in for the within-class covariance (WCCN). And nearly all of it
is by other people than the query's, so it is a cohort for score normalisation (T-norm).
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers, Mask
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.timbre import Timbre, voiced_rows
from pysnid.sound.network import Voicing, voicing_of
from pysnid.voice.calibration import weighed
from pysnid.voice.embedder import unit
from pysnid.voice.pair_features import narrowness_of
from pysnid.voice.scorer import SHIPPED, Scorer, rows_with_voice
from pysnid.voice.speaker_network import MOST_SECONDS, Embedded
from pysnid.voice.voiceprint import FRAME_COLUMNS, SHIFT, sound_statistics
from pysnid.voice.whitening import WHITENING_VERSION

CALIBRATION = SHIPPED / "search.json"
"""The weights for the built-in network alone, and for a speaker network with it."""
BUILTIN_SHARE = 0.25
"""Of a cosine. The built-in network hears the steady timbre, which a speaker network removes."""
EXPECTED_PARTS, HIGHEST_PRIOR = 4, 1 / 3
"""How many parts the person has on average, and the highest odds that any one part is theirs."""

# For a clip's voice to be clear, it is either sure for a moment or likely for a share of the time.
SURE_CHANCE, SURE_SECONDS, LIKELY_SHARE = 0.9, 0.5, 0.2

# For reusing what a diarizer has embedded.
PURITY = 0.9
"""The share of an embedded segment that must lie in a part, to stand for it."""
ENOUGH_SECONDS, ENOUGH_SHARE = 16.0, 0.5
"""Either so much of a part has been embedded already, or it is embedded anew."""

# For what the collection teaches.
COHORT_SIZE = 1000
ONE_SINGER = 0.8
"""Voices with a higher cosine count as one, so that nobody who sings a lot becomes the mean."""
CENTRE_VOICES, WHITENING_PARTS, COHORT_VOICES = 20, 50, 10
"""A collection of this size is half trusted for its mean, its covariance and its scores."""
WHITENING_SHARE = 0.5
"""The rest is the identity, since some neighbours are two people."""
USUAL_SCORE, USUAL_SPREAD, USUAL_BUILTIN_SPREAD = 0.1, 0.12, 0.2
"""The median and the deviation of strangers' scores, for a collection too small to tell."""

_DEVIATIONS_PER_MAD = 1.48
_AT_ONCE = 100


class VoiceVector(NamedTuple):
    """All that a search needs to know of a voice.

    Attributes
    ----------
    vector
        Of unit length. It joins a speaker network's embedding, if any, and the built-in one's.
    seconds
        How long the voice was heard.
    narrowness, spoken
        From 0 to 1: whether it has only a telephone's band, and whether it is speech.
    """

    vector: Floats
    seconds: float
    narrowness: float
    spoken: float = 0.0


def vector_id(scorer: Scorer) -> str:
    """Name the weights behind a scorer's vectors. Only vectors with one id can be compared."""
    return f"{scorer.embedder.id} {scorer.builtin.id} {WHITENING_VERSION}"


def vector_front_ends(scorer: Scorer) -> dict[str, FrontEnd]:
    """The features that `voice_vector` reads, by name."""
    return {"timbre": Timbre(), **scorer.embedder.front_ends()}


def voice_vector(
    scorer: Scorer,
    features: Features,
    rows: Integers,
    embedded: Sequence[Embedded] = (),
    most_seconds: float = ENOUGH_SECONDS,
) -> VoiceVector | None:
    """Describe one voice in a recording.

    Parameters
    ----------
    scorer
        It has the networks.
    features
        The recording's, from `vector_front_ends`.
    rows
        The voice's frames, 20 ms apart, in rising order.
    embedded
        Segments of this recording that the speaker network has embedded before.
    most_seconds
        How much the speaker network embeds, if those segments do not cover the voice.

    Returns
    -------
    VoiceVector or None
        None if all the frames are silent.
    """
    timbre = rows_of(features, "timbre")
    if len(rows) == 0 or len(voiced := voiced_rows(timbre, rows)) == 0:
        return None
    builtin = scorer.builtin
    vector = builtin.embeddings(builtin.statistics(features, voiced)[np.newaxis])[0]
    if network := scorer.speaker_network:
        statistics = _reused_statistics(embedded, rows, len(voiced))
        if statistics is None:
            statistics = network.statistics(features, voiced, most_seconds)
        embedding = unit(network.embeddings(statistics[np.newaxis])[0])
        vector = np.append(np.sqrt(1 - BUILTIN_SHARE) * embedding, np.sqrt(BUILTIN_SHARE) * vector)
    mean_frame = timbre[voiced][:, FRAME_COLUMNS].mean(axis=0, keepdims=True)
    return VoiceVector(vector, len(voiced) * SHIFT, float(narrowness_of(mean_frame)[0]))


def clip_vector(scorer: Scorer, clip: Features) -> VoiceVector | None:
    """Describe the voice in a clip, from `clip_front_ends`. A clip with no voice gives None."""
    rows = rows_with_voice(clip)
    if (voice := voice_vector(scorer, clip, rows, most_seconds=MOST_SECONDS)) is None:
        return None
    num_frames, num_spoken, _ = sound_statistics(clip["sounds"][voiced_rows(clip["timbre"], rows)])
    return voice._replace(spoken=float(num_spoken / num_frames))


def has_clear_voice(clip: Features) -> bool:
    """Whether a clip has more of a voice than the moments in which a flute passes for one."""
    chance = 1 - voicing_of(clip["sounds"])[:, Voicing.NONE]
    is_sure = np.sum(chance > SURE_CHANCE) * SHIFT >= SURE_SECONDS
    return bool(is_sure or np.sum(chance > 0.5) > LIKELY_SHARE * len(chance))


def pooled(voices: Sequence[VoiceVector]) -> VoiceVector:
    """Describe one singer by several of their parts. A long part does not drown the others."""
    vectors, seconds, narrowness, spoken = map(np.array, zip(*voices, strict=True))
    weights = seconds.clip(max=MOST_SECONDS)
    weights /= weights.sum()
    return VoiceVector(
        unit(weights @ vectors), seconds.sum(), weights @ narrowness, weights @ spoken
    )


def _reused_statistics(
    embedded: Sequence[Embedded], rows: Integers, num_voiced: int
) -> Floats | None:
    """Sum the segments that lie in the rows, each moment once. None if they cover too little."""
    is_free = np.zeros(rows[-1] + 2, dtype=bool)  # The last entry stands for all later frames.
    is_free[rows] = True
    used, num_covered = [], 0
    for segment in sorted(embedded, key=lambda segment: -len(segment.rows)):
        frames = segment.rows.clip(max=len(is_free) - 1)
        if is_free[frames].mean() >= PURITY:
            is_free[frames] = False
            used.append(segment.statistics)
            num_covered += len(frames)
    if num_covered < min(ENOUGH_SECONDS / SHIFT, ENOUGH_SHARE * num_voiced):
        return None
    return np.asarray(np.sum(used, axis=0))


class BackEnd(NamedTuple):
    """What a collection's vectors, shape (n_parts, size), have taught.

    Attributes
    ----------
    centre, whitening
        Scores are cosines between the results of `(vector - centre) @ whitening`.
    lengths
        The length of that result for each part, shape (n_parts,).
    cohort, cohort_weights
        The numbers of some evenly spread parts. One singer's weights add up to about 1.
    """

    centre: Floats
    whitening: Floats
    lengths: Floats
    cohort: Integers
    cohort_weights: Floats

    @classmethod
    def fit(cls, vectors: Floats) -> Self:
        num_parts, size = vectors.shape
        cohort = np.linspace(0, num_parts - 1, min(num_parts, COHORT_SIZE)).astype(int)
        num_alike = (vectors[cohort] @ vectors[cohort].T > ONE_SINGER).sum(axis=1)
        weights = (1 / num_alike.clip(min=1)).astype(np.float32)
        centre = weights @ vectors[cohort] / (weights.sum() + CENTRE_VOICES)

        differences = _differences_from_neighbours(unit(vectors - centre), cohort)
        scatter = differences.T @ differences
        scatter *= size / max(np.trace(scatter), 1e-9)
        share = WHITENING_SHARE * num_parts / (num_parts + WHITENING_PARTS)
        covariance = share * scatter + (1 - share) * np.eye(size)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
        lengths = np.linalg.norm((vectors - centre) @ whitening, axis=1)
        return cls(centre, whitening, lengths, cohort, weights)


def _differences_from_neighbours(vectors: Floats, rows: Integers) -> Floats:
    differences = np.zeros((len(rows), vectors.shape[1]))
    for first in range(0, len(rows), _AT_ONCE):
        batch = rows[first : first + _AT_ONCE]
        cosines = vectors[batch] @ vectors.T
        cosines[np.arange(len(batch)), batch] = -np.inf
        differences[first : first + _AT_ONCE] = vectors[batch] - vectors[cosines.argmax(axis=1)]
    return differences


class Collection(NamedTuple):
    """The voices to search.

    Attributes
    ----------
    vectors, seconds, narrowness
        As in `VoiceVector`, with a row for each part.
    back_end
        It has been fitted on these vectors.
    is_builtin
        Whether they are from the built-in network alone.
    """

    vectors: Floats
    seconds: Floats
    narrowness: Floats
    back_end: BackEnd
    is_builtin: bool

    @classmethod
    def of(cls, voices: Sequence[VoiceVector], is_builtin: bool) -> Self:
        # In half precision, as an index stores them.
        vectors = np.array([voice.vector for voice in voices], np.float16).astype(np.float32)
        vectors = vectors if voices else np.zeros((0, 1), np.float32)
        seconds = np.array([voice.seconds for voice in voices], np.float32)
        narrowness = np.array([voice.narrowness for voice in voices], np.float32)
        return cls(vectors, seconds, narrowness, BackEnd.fit(vectors), is_builtin)

    def features(self, query: VoiceVector) -> dict[str, Floats | float]:
        """Compute the calibration features of the query against each part."""
        centre, whitening, lengths, cohort, weights = self.back_end
        # The query takes both sides' whitening, so that the collection is read only once.
        probe = (whitening @ unit((query.vector - centre) @ whitening)).astype(np.float32)
        scores = (self.vectors @ probe - centre @ probe) / lengths

        # The median and its deviation, since a few of the cohort are the person themselves.
        median = _weighted_median(scores[cohort], weights)
        spread = _DEVIATIONS_PER_MAD * _weighted_median(np.abs(scores[cohort] - median), weights)
        trust = weights.sum() / (weights.sum() + COHORT_VOICES)
        usual_spread = USUAL_BUILTIN_SPREAD if self.is_builtin else USUAL_SPREAD
        median = trust * median + (1 - trust) * USUAL_SCORE
        spread = trust * spread + (1 - trust) * usual_spread
        inverses = [np.mean(1 / np.clip(s, 1, MOST_SECONDS)) for s in (query.seconds, self.seconds)]
        return {
            "score": scores,
            "normalised_score": (scores - median) / spread,
            # These lower all of a query's scores. Given for each part, they would spoil the order.
            "brevity": float(np.log(np.mean(inverses)) / 2),
            "spoken": query.spoken,
            "other_band": abs(query.narrowness - float(self.narrowness.mean())),
        }

    def log_odds(self, query: VoiceVector, is_candidate: Mask) -> Floats:
        """Compute for each part the log-odds that it is the query's singer, shape (n_parts,).

        The prior is shared among the candidates, so a larger collection needs more evidence.
        """
        ratios = weighed(_weights()[network_kind(self.is_builtin)], self.features(query))
        prior = -np.log(is_candidate.sum() / EXPECTED_PARTS + 1 / HIGHEST_PRIOR)
        return np.where(is_candidate, ratios + prior, -np.inf)

    def ranked(self, query: VoiceVector, is_candidate: Mask) -> tuple[Integers, Floats]:
        """Give the candidates' numbers and their probabilities, the likeliest first."""
        if not is_candidate.any():
            return np.zeros(0, dtype=int), np.zeros(0)
        log_odds = self.log_odds(query, is_candidate)
        order = np.argsort(-log_odds, kind="stable")[: is_candidate.sum()]
        return order, scipy.special.expit(log_odds[order])


def network_kind(is_builtin: bool) -> str:
    """The key of a network's weights in CALIBRATION."""
    return "builtin" if is_builtin else "speaker network"


def _weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


@cache
def _weights() -> Mapping[str, Mapping[str, float]]:
    return dict(json.loads(CALIBRATION.read_bytes()))
