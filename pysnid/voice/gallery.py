"""A collection's singers, and the search for the one to whom a new voice belongs."""

from collections.abc import Collection, Sequence

import numpy as np

from pysnid.arrays import Floats, Integers, Mask
from pysnid.frontend.base import Features, rows_of
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.frontend.timbre import LEVEL, SILENCE, voiced_rows
from pysnid.gaussian import Statistics
from pysnid.voice.clustering import pair_up
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import FRAME_COLUMNS, FRAMES, SHIFT, SYLLABLES, Voiceprint

LEAST_SECONDS = 0.99
"""A voice that was heard for less than a second links to nobody."""
EMBEDDED_SECONDS = 32.0
"""How much of each voice of a recording a speaker network embeds."""
FALSE_LINK_COST = 4.0
"""The cost of a false link, against a missed one, which a person corrects by typing a name."""
RECENT = 10
"""A singer last heard so many voices ago is half as likely to be next as the latest one."""
SHORTLIST = 8
"""How many singers each voice is compared with in full, by each of two rough measures."""


def linking_voiceprint(scorer: Scorer, features: Features, rows: Integers) -> Voiceprint:
    """Describe a voice as a roster keeps it: in single precision, with breaths and consonants.

    It always has the built-in network's statistics too. Those cost little, and let a roster be used
    with any other network later.
    """
    voice = scorer.voiceprint(features, rows, EMBEDDED_SECONDS)
    if voice is None:
        return Voiceprint()
    timbre = rows_of(features, "timbre")
    rows = rows[timbre[rows, LEVEL] > np.log(SILENCE) + 1]
    level = timbre[rows, LEVEL]
    audible = rows[level > np.percentile(level, 95) - 50 * NATS_PER_DECIBEL]
    statistics = {**voice.statistics}
    if not scorer.is_builtin:
        builtin = scorer.builtin
        statistics[builtin.id] = builtin.statistics(features, voiced_rows(timbre, rows))
    statistics[FRAMES] = Statistics.of(timbre[audible][:, FRAME_COLUMNS]).moments
    del statistics[SYLLABLES]
    rounded = {id_: sums.astype(np.float32) for id_, sums in statistics.items()}
    return Voiceprint(len(audible) * SHIFT, rounded)


def score_across_recordings(
    scorer: Scorer, test: Sequence[Voiceprint], enrolled: Sequence[Voiceprint]
) -> Floats:
    """Compute log-likelihood ratios, shape (n_test, n_enrolled).

    A roster may be older than the scorer's network. So each pair is compared by the best
    statistics that both its voices have.
    """
    ratios = np.full((len(test), len(enrolled)), -np.inf)
    is_scored = np.zeros(ratios.shape, dtype=bool)
    for id_, pair_scorer, condition in (
        (scorer.embedder.id, scorer, Condition.COLLECTION),
        (scorer.builtin.id, scorer.with_builtin, Condition.COLLECTION),
        (FRAMES, scorer.with_builtin, Condition.OLD_COLLECTION),
    ):
        is_usable = np.outer(_having(test, id_), _having(enrolled, id_)) & ~is_scored
        rows = np.flatnonzero(is_usable.any(axis=1)).tolist()
        columns = np.flatnonzero(is_usable.any(axis=0)).tolist()
        block = np.ix_(rows, columns)
        scores = pair_scorer.score(
            [test[n] for n in rows], [enrolled[n] for n in columns], condition
        )
        ratios[block] = np.where(is_usable[block], scores, ratios[block])
        is_scored |= is_usable
    return ratios


def _having(voices: Sequence[Voiceprint], id_: str) -> Mask:
    return np.array([voice.seconds >= LEAST_SECONDS and voice.has(id_) for voice in voices], bool)


class Gallery:
    """The sum of each singer's voiceprints. Singers are numbered from 0."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._totals: dict[int, Voiceprint] = {}
        # A row for each singer, so that a shortlist is a matrix product.
        self._timbres = _Table()
        self._embeddings = {embedder: _Table() for embedder in (scorer.embedder, scorer.builtin)}
        self._last_heard: dict[int, int] = {}
        self._clock = 0

    def add(self, singer: int, voice: Voiceprint) -> None:
        """Credit a singer with a voiceprint. Adding its negative takes it back."""
        total = self._totals[singer] = self._totals.get(singer, Voiceprint()) + voice
        self._timbres.clear(singer)
        for table in self._embeddings.values():
            table.clear(singer)
        if total.seconds < LEAST_SECONDS:
            self._last_heard.pop(singer, None)
            return
        if total.has(FRAMES):
            mean = Statistics(total.statistics[FRAMES]).mean
            self._timbres.put(singer, np.append(mean**2, mean))
        for embedder, table in self._embeddings.items():
            if total.has(embedder.id):
                table.put(singer, embeddings_of(embedder, [total])[0])
                break
        if voice.seconds > 0:
            self._clock = self._last_heard[singer] = self._clock + 1

    def find(self, voices: Sequence[Voiceprint], barred: Collection[int] = ()) -> dict[int, int]:
        """Match one recording's voices to singers, one to one. A new voice is left out."""
        singers = sorted(self._shortlist(voices).difference(barred))
        totals = [self._totals[singer] for singer in singers]
        ratios = score_across_recordings(self._scorer, voices, totals)
        # A voice is as likely to be new as known. Neighbouring tapes mostly come from one trip.
        recency = self._recency([self._last_heard[singer] for singer in singers])
        priors = recency / (self._recency(self._last_heard.values()).sum() or 1)
        matches = pair_up(ratios + np.log(priors / FALSE_LINK_COST))
        return {voice: singers[column] for voice, column in matches.items()}

    def _recency(self, times: Collection[int]) -> Floats:
        return np.reciprocal(RECENT + self._clock - np.fromiter(times, np.float64))

    def _shortlist(self, voices: Sequence[Voiceprint]) -> set[int]:
        """Find the nearest singers by cosine, and by mean timbre over each voice's spread."""
        if len(self._last_heard) <= 2 * SHORTLIST:
            return set(self._last_heard)
        voices = [voice for voice in voices if voice.seconds >= LEAST_SECONDS]
        if not voices:
            return set()
        gaussians = Statistics(np.array([voice.statistics[FRAMES] for voice in voices], float))
        weights = 1 / np.diagonal(gaussians.covariance(1), axis1=1, axis2=2)
        # The square of (singer - voice), multiplied out, less the term that no singer changes.
        nearest = self._timbres.lowest(np.hstack([weights, -2 * weights * gaussians.mean]))
        for embedder, table in self._embeddings.items():
            nearest |= table.lowest(-embeddings_of(embedder, voices))
        return nearest


class _Table:
    """A vector for some of the singers."""

    def __init__(self) -> None:
        self._rows = np.zeros((0, 0), dtype=np.float32)
        self._is_filled = np.zeros(0, dtype=bool)

    def put(self, singer: int, vector: Floats) -> None:
        if singer >= len(self._rows):
            added = singer + 256 - len(self._rows)
            self._rows = np.pad(self._rows.reshape(-1, len(vector)), ((0, added), (0, 0)))
            self._is_filled = np.pad(self._is_filled, (0, added))
        self._rows[singer] = vector
        self._is_filled[singer] = True

    def clear(self, singer: int) -> None:
        self._is_filled[singer : singer + 1] = False

    def lowest(self, probes: Floats) -> set[int]:
        """For each probe, the SHORTLIST singers whose vectors have the lowest product with it."""
        if not self._is_filled.any():
            return set()
        products = np.where(self._is_filled, probes.astype(np.float32) @ self._rows.T, np.inf)
        singers = np.argpartition(products, SHORTLIST)[:, :SHORTLIST].ravel()
        return set(singers[self._is_filled[singers]].tolist())
