"""How a clip compares with each enrolled person, as evidence for the scorer.

With no UBM, and perhaps only one person enrolled, the clip has to be its own yardstick: a person's
GMM explains their own singing about as well as one Gaussian fitted to that very singing, and a
stranger's much worse. The more people are enrolled, the likelier it is that one of them happens
to fit a stranger, but the likelier too that the runner-up is close behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.identification.method import Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import Gmm, Stack, log_likelihoods
from pysnid.voice.embedder import Embedder, embeddings_of
from pysnid.voice.scorer import Condition, Scorer

PHRASE_FRAMES = 200
"""The yardstick is fitted a phrase at a time, so that a song is judged as a clip is."""
BEST_CASE = 2.0
"""How far a person's GMM can beat the yardstick, in nats per frame."""
LEAST_PRESENCE = 0.3
ROOM_DOUBT = 5
"""A few voices say little about a room: they might all just resemble one person."""
MUCH_SINGING = 40.0
"""Seconds of held notes."""
NOISY_DB = (-36.0, -14.0)
"""The background in quiet, and under backing."""

NUM_FRAMES = 1500
FRAME_LIMIT = 4.0
"""The most that one frame can count against a person, in nats."""


@dataclass(frozen=True)
class Match:
    """Each array has a value for each person."""

    fit: Floats
    """Of their GMMs over the cohort's, in nats per frame."""
    breadth: Floats
    """The same for the cohort's own singing. A broad model fits everybody rather well."""
    misfit: Floats
    """How far their GMMs fall short of `best_case`."""
    cosine: Floats | None
    """Between the stem's embeddings, if there are any."""
    likeness: Floats | None
    """The cosine between the voice network's, if everyone has one."""
    held_seconds: Floats
    """Of held notes, in their enrolment."""
    spoken: Floats
    """1 if they are enrolled from speech alone, and otherwise 0."""
    background_db: float
    presence: float

    def among(self, people: Integers) -> "Match":
        arrays = (name for name, value in vars(self).items() if isinstance(value, np.ndarray))
        return replace(self, **{name: getattr(self, name)[people] for name in arrays})

    def who(self) -> tuple[Condition, dict[str, Floats]]:
        # Breadth decides only between models that have hardly heard a song.
        unsung = max(1 - self.held_seconds.min() / MUCH_SINGING, 0)
        evidence = {
            "fit": self.fit,
            "breadth": unsung * self.breadth,
            # Whoever has given a song fits any song better than a friend who has given a memo.
            "spoken": self.spoken,
            "spoken_in_noise": self.spoken * np.interp(self.background_db, NOISY_DB, (0, 1)),
        }
        if self.cosine is None:
            return Condition.WHO_BY_GMMS, evidence
        return Condition.WHO, evidence | {"cosine": self.cosine}

    def whether(self, scores: Floats) -> tuple[Condition, dict[str, Floats | float]]:
        """That each person is the singer, given the scores from `who`."""
        second, best = np.sort([-np.inf, *scores])[-2:]
        is_alone, company = len(scores) == 1, 1 - 1 / len(scores)
        lead = 0 * scores if is_alone else scores - np.where(scores == best, second, best)
        sung = np.minimum(self.held_seconds / MUCH_SINGING, 1)
        closeness = {"misfit": self.misfit.clip(0, 12)}
        if self.likeness is not None:
            closeness["likeness"] = self.likeness
        return Condition.ENROLLED_BY_GMMS if self.likeness is None else Condition.ENROLLED, {
            "lead": np.sign(lead) * np.log1p(np.abs(lead)),
            **closeness,
            # The more rivals there are to beat, the more the lead says and the less closeness does.
            **{f"{name}_in_company": company * own for name, own in closeness.items()},
            "company": company,
            "is_alone": float(is_alone),
            # What a true match achieves depends on what the model has heard, and what it hears now.
            "sung_and_quiet": sung * np.interp(self.background_db, NOISY_DB, (1, 0)),
            "presence": self.presence,
        }

    def log_odds(self, scores: Floats, scorer: Scorer) -> Floats:
        """From the odds of two doubts: someone else, and no voice at all."""
        doubt = -scorer.weigh(*self.whether(scores))
        return np.asarray(-np.logaddexp(doubt, 25 * (LEAST_PRESENCE - self.presence)))


def best_case(frames: Frames, weights: Floats) -> float:
    """The mean log density that the singer's own model might reach on some weighted frames."""
    yardstick = 0.0
    for rows in np.array_split(np.arange(len(frames)), max(1, round(len(frames) / PHRASE_FRAMES))):
        share = weights[rows] / weights[rows].sum()
        variances = share @ (frames[rows] - share @ frames[rows]) ** 2 + 1e-3
        yardstick -= 0.5 * weights[rows].sum() * np.log(2 * np.pi * np.e * variances).sum()
    return float(yardstick + BEST_CASE)


def without_room(scores: Floats, alike: Integers) -> Floats:
    """Clips by people, less what their one room and microphone do for each person.

    That shows in the person's scores on the other voices. A voice counts once however much it
    sings, and the median passes over the one that is the person's own.
    """
    voices, own = np.unique(alike, return_inverse=True)
    if len(voices) < 4:
        return scores
    leads = scores - np.median(scores, axis=1, keepdims=True)
    typical = np.array([leads[own == voice].mean(axis=0) for voice in range(len(voices))])
    favour = [np.median(np.delete(typical, voice, axis=0), axis=0) for voice in range(len(voices))]
    return np.asarray(
        scores - np.array(favour)[own] * (len(voices) - 1) / (len(voices) + ROOM_DOUBT)
    )


class Cohort:
    def __init__(self, gmm: Gmm) -> None:
        rng = np.random.default_rng(0)
        shares = (np.arange(NUM_FRAMES) + 0.5) / NUM_FRAMES
        components = np.searchsorted(np.cumsum(gmm.weights) / gmm.weights.sum(), shares)
        frames = rng.normal(gmm.means[components], np.sqrt(gmm.variances[components]))
        self.gmm, self._frames = gmm, frames.astype(np.float32)
        self._own = log_likelihoods([gmm], self._frames)
        self.breadth = lru_cache(maxsize=256)(self._breadth)

    def _breadth(self, gmm: Gmm) -> float:
        return float(
            over_cohort(np.hstack([log_likelihoods([gmm], self._frames), self._own])).mean()
        )


def over_cohort(densities: Floats) -> Floats:
    """From frames' log densities under some people's GMMs and, in the last column, the cohort's.

    A note that a person's model has never heard says little against them, so the ratio has a soft
    floor. It is set by the cohort, and so is the same whoever else is enrolled.
    """
    ratios = densities[:, :-1] - densities[:, -1:]
    above = ratios / FRAME_LIMIT + 1
    # np.logaddexp, but several times as fast.
    return np.asarray(FRAME_LIMIT * (np.maximum(above, 0) + np.log1p(np.exp(-np.abs(above))) - 1))


class Panel:
    def __init__(self, voices: Sequence[Voice], scorer: Scorer, relevance: float) -> None:
        self.voices, self._scorer, self._relevance = voices, scorer, relevance
        self._stacks: dict[tuple[str, int], tuple[Stack, Floats]] = {}
        self._embeddings: dict[str, Floats | None] = {}

    def mixtures(self, key: str, stream: Stream, band: int) -> tuple[Stack, Floats]:
        """Everyone's GMM of that name and then the cohort's, and everyone's breadth."""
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
            prints = [voice.voiceprint for voice in self.voices]
            has_all = all(voice.has(embedder.id) for voice in prints)
            self._embeddings[embedder.id] = embeddings_of(embedder, prints) if has_all else None
        return self._embeddings[embedder.id]


def band_of(voice: Voice) -> int:
    return int(voice.facts["band"])


@lru_cache(maxsize=1024)
def _gmm(mixture: Mixture, relevance: float, stream: Stream, band: int, narrower: int) -> Gmm:
    """Kept from call to call, since preparing a GMM takes longer than scoring a phrase."""
    return stream.narrowed(mixture.gmm(relevance), band, narrower)


@lru_cache(maxsize=64)
def _cohort(scorer: Scorer, key: str, stream: Stream, band: int) -> Cohort:
    return Cohort(stream.narrowed(scorer.cohort[key], NUM_POINTS, band))
