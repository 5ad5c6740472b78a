"""How the built-in method compares a clip with each enrolled person: the scores and their cohort.

There is no UBM, and perhaps only one person is enrolled, so the clip serves as its own reference. A
person's GMM explains their singing about as well as one Gaussian fitted to that very singing, and a
stranger's much worse. The more people are enrolled, the likelier it is that one of them happens to
fit a stranger, but the likelier too that the runner-up is close behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.identification.method import Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import Gmm, Stack, log_likelihoods
from pysnid.voice.embedder import Embedder, embeddings_of
from pysnid.voice.scorer import Condition, Scorer

PHRASE_FRAMES = 200
"""The reference Gaussian is fitted a phrase at a time, so that a song is judged as a clip is."""
BEST_CASE = 2.0
"""How far a person's GMM can beat the reference Gaussian, in nats per frame."""
LEAST_PRESENCE = 0.3
ROOM_DOUBT = 5
"""A few voices say little about a room: they might all just resemble one person."""
MUCH_SINGING = 40.0
"""Seconds of held notes."""
NOISY_DB = (-36.0, -14.0)
"""The level of the background in a quiet room, and under backing."""

NUM_FRAMES = 1500
"""How many frames are drawn from the cohort's GMM."""
FRAME_LIMIT = 4.0
"""The most that one frame can count against a person, in nats."""


@dataclass(frozen=True)
class Match:
    """One clip's raw scores against the enrolled people. Each array has the shape (n_people,).

    Attributes
    ----------
    fit
        The log-likelihood ratio of each person's GMMs to the cohort's, in nats per frame.
    breadth
        The same ratio on the cohort's own singing. A broad model fits everybody rather well.
    misfit
        How far each person's GMMs fall short of `best_case`.
    cosine
        The cosine between the embeddings of Whisper features, if there are any.
    likeness
        The cosine between the built-in network's embeddings, if everyone has one.
    held_seconds
        The seconds of held notes in each person's enrolment.
    spoken
        1 for a person who is enrolled from speech alone, and otherwise 0.
    background_db, presence
        The clip's, as in `ClipAnalysis`.
    """

    fit: Floats
    breadth: Floats
    misfit: Floats
    cosine: Floats | None
    likeness: Floats | None
    held_seconds: Floats
    spoken: Floats
    background_db: float
    presence: float

    def among(self, people: Integers) -> "Match":
        """Keep only the scores of some of the people."""
        subsets: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                subsets[name] = value[people]
        return replace(self, **subsets)

    def ranking_features(self) -> tuple[Condition, dict[str, Floats]]:
        """Give the condition and the calibration features that rank the people."""
        # Breadth decides only between models that have hardly heard a song.
        unsung = max(1 - self.held_seconds.min() / MUCH_SINGING, 0)
        features = {
            "fit": self.fit,
            "breadth": unsung * self.breadth,
            # Whoever has given a song fits any song better than a friend who has given a memo.
            "spoken": self.spoken,
            "spoken_in_noise": self.spoken * np.interp(self.background_db, NOISY_DB, (0, 1)),
        }
        if self.cosine is None:
            return Condition.WHO_BY_GMMS, features
        return Condition.WHO, features | {"cosine": self.cosine}

    def acceptance_features(self, scores: Floats) -> tuple[Condition, dict[str, Floats | float]]:
        """Give the condition and the features that accept or reject each person as the singer.

        `scores` are the weighted `ranking_features`.
        """
        second, best = np.sort([-np.inf, *scores])[-2:]
        is_alone, company = len(scores) == 1, 1 - 1 / len(scores)
        lead = 0 * scores if is_alone else scores - np.where(scores == best, second, best)
        sung = np.minimum(self.held_seconds / MUCH_SINGING, 1)
        closeness = {"misfit": self.misfit.clip(0, 12)}
        if self.likeness is not None:
            closeness["likeness"] = self.likeness
        condition = Condition.ENROLLED_BY_GMMS if self.likeness is None else Condition.ENROLLED
        return condition, {
            "lead": np.sign(lead) * np.log1p(np.abs(lead)),
            **closeness,
            # The more rivals there are to beat, the more the lead says and the less closeness does.
            **{f"{name}_in_company": company * value for name, value in closeness.items()},
            "company": company,
            "is_alone": float(is_alone),
            # What a true match achieves depends on what the model has heard, and what it hears now.
            "sung_and_quiet": sung * np.interp(self.background_db, NOISY_DB, (1, 0)),
            "presence": self.presence,
        }

    def log_odds(self, scores: Floats, scorer: Scorer) -> Floats:
        """Compute the log-odds of each person, against both someone else and no voice at all."""
        doubt = -scorer.weigh(*self.acceptance_features(scores))
        return np.asarray(-np.logaddexp(doubt, 25 * (LEAST_PRESENCE - self.presence)))


def best_case(frames: Frames, weights: Floats) -> float:
    """Estimate the mean log density that the singer's own model could reach on weighted frames."""
    reference = 0.0
    for rows in np.array_split(np.arange(len(frames)), max(1, round(len(frames) / PHRASE_FRAMES))):
        share = weights[rows] / weights[rows].sum()
        variances = share @ (frames[rows] - share @ frames[rows]) ** 2 + 1e-3
        reference -= 0.5 * weights[rows].sum() * np.log(2 * np.pi * np.e * variances).sum()
    return float(reference + BEST_CASE)


def without_room_bias(scores: Floats, alike: Integers) -> Floats:
    """Remove what one room and microphone add to each person's scores, shape (n_clips, n_people).

    The bias shows in the person's scores against the recording's other voices. `alike` gives the
    clips of one voice the same number. A voice counts once however much it sings, and the median
    ignores the voice that really is the person.
    """
    voices, voice_of_clip = np.unique(alike, return_inverse=True)
    num_voices = len(voices)
    if num_voices < 4:
        return scores
    leads = scores - np.median(scores, axis=1, keepdims=True)
    by_voice = np.array([leads[voice_of_clip == voice].mean(axis=0) for voice in range(num_voices)])
    biases = []
    for voice in range(num_voices):
        biases.append(np.median(np.delete(by_voice, voice, axis=0), axis=0))
    return np.asarray(
        scores - np.array(biases)[voice_of_clip] * (num_voices - 1) / (num_voices + ROOM_DOUBT)
    )


class Cohort:
    """Measures how well a person's GMM fits singing in general, which is its `breadth`.

    A GMM that was trained on speech fits any song badly, and the broadest such GMM wins.
    Subtracting the breadth is Z-norm (Auckenthaler et al. 2000), on frames drawn from a
    background GMM.
    """

    def __init__(self, gmm: Gmm) -> None:
        rng = np.random.default_rng(0)
        shares = (np.arange(NUM_FRAMES) + 0.5) / NUM_FRAMES
        components = np.searchsorted(np.cumsum(gmm.weights) / gmm.weights.sum(), shares)
        frames = rng.normal(gmm.means[components], np.sqrt(gmm.variances[components]))
        self.gmm, self._frames = gmm, frames.astype(np.float32)
        self._cohort_densities = log_likelihoods([gmm], self._frames)
        self.breadth = lru_cache(maxsize=256)(self._breadth)

    def _breadth(self, gmm: Gmm) -> float:
        return float(
            over_cohort(
                np.hstack([log_likelihoods([gmm], self._frames), self._cohort_densities])
            ).mean()
        )


def over_cohort(densities: Floats) -> Floats:
    """Compute each frame's log-likelihood ratios against the cohort, shape (n_frames, n_people).

    `densities` are log densities under the people's GMMs and, in the last column, the cohort's. A
    note that a person's model has never heard says little against them, so the ratio has a soft
    floor. The cohort sets that floor, so it is the same whoever else is enrolled.
    """
    ratios = densities[:, :-1] - densities[:, -1:]
    above = ratios / FRAME_LIMIT + 1
    # np.logaddexp, but several times as fast.
    return np.asarray(FRAME_LIMIT * (np.maximum(above, 0) + np.log1p(np.exp(-np.abs(above))) - 1))


class EnrolledSet:
    """The enrolled people's models, stacked so that a clip is scored against them all at once."""

    def __init__(self, voices: Sequence[Voice], scorer: Scorer, relevance: float) -> None:
        self.voices, self._scorer, self._relevance = voices, scorer, relevance
        self._stacks: dict[tuple[str, int], tuple[Stack, Floats]] = {}
        self._embeddings: dict[str, Floats | None] = {}

    def mixtures(self, key: str, stream: Stream, band: int) -> tuple[Stack, Floats]:
        """Stack everyone's GMM of that name and then the cohort's. Give everyone's breadth too."""
        if (key, band) not in self._stacks:
            gmms = [
                _gmm(voice.mixtures[key], self._relevance, stream, band_of(voice), band)
                for voice in self.voices
            ]
            cohort = _cohort(self._scorer, key, stream, band)
            breadths = np.array([*map(cohort.breadth, gmms)])
            self._stacks[key, band] = Stack([*gmms, cohort.gmm]), breadths
        return self._stacks[key, band]

    def embeddings(self, embedder: Embedder) -> Floats | None:
        """Everyone's unit vector from that embedder, if it has heard everyone."""
        if embedder.id not in self._embeddings:
            voiceprints = [voice.voiceprint for voice in self.voices]
            has_all = all(voice.has(embedder.id) for voice in voiceprints)
            self._embeddings[embedder.id] = (
                embeddings_of(embedder, voiceprints) if has_all else None
            )
        return self._embeddings[embedder.id]


def band_of(voice: Voice) -> int:
    return int(voice.facts["band"])


@lru_cache(maxsize=1024)
def _gmm(mixture: Mixture, relevance: float, stream: Stream, band: int, narrower: int) -> Gmm:
    """Adapt and narrow a GMM. It is cached, since that takes longer than scoring a phrase."""
    return stream.narrowed(mixture.gmm(relevance), band, narrower)


@lru_cache(maxsize=64)
def _cohort(scorer: Scorer, key: str, stream: Stream, band: int) -> Cohort:
    return Cohort(stream.narrowed(scorer.cohort[key], NUM_POINTS, band))
