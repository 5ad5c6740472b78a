"""Who sings each step of a chunk.

The search cuts the chunk into more clusters than there can be singers. It then alternates Viterbi
passes with merges, and the scorer gives each merge its odds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.chunks import owners_of
from pysnid.diarization.confidence import agreement
from pysnid.diarization.merges import Merge, Merger, NetworkMerger
from pysnid.diarization.trellis import SearchSettings, Trellis, renumbered
from pysnid.frontend.base import Features
from pysnid.voice.builtin import FRAMES_PER_WINDOW
from pysnid.voice.clustering import NOBODY, merge_bonus
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS

SPARE_CLUSTERS = 10
"""The most clusters that a start has beyond the fewest singers allowed."""
CLUSTER_SECONDS = 6.0
"""A short chunk has one spare cluster for so much voice."""
SURELY_ONE = 0.9
"""If the first start gives one singer this chance, the others are not tried. They would agree."""

_SYLLABLE_STEPS = 4


class Labelling(NamedTuple):
    labels: Integers
    """Each step's cluster, from 0 up."""
    score: float
    merge: Merge | None
    """The next one, if any clusters may be merged."""

    @property
    def size(self) -> int:
        return int(self.labels.max()) + 1


class Search:
    """One chunk's search.

    `boundaries` are likely changes of singer, in seconds. `fewest` singers are allowed.
    """

    def __init__(
        self,
        trellis: Trellis,
        features: Features,
        boundaries: Floats,
        fewest: int,
        scorer: Scorer,
        settings: SearchSettings,
    ) -> None:
        self._trellis, self._fewest, self._scorer = trellis, fewest, scorer
        self._starts = _starts(trellis, boundaries, fewest, settings.piece_seconds)
        if scorer.is_builtin:
            self.merger = Merger(trellis, features, scorer)
        else:
            # Each start would have to be embedded, and the first is pure enough.
            clusters, _ = trellis.refine(next(self._starts), fewest)
            self._starts = iter([clusters])
            self.merger = NetworkMerger(trellis, features, scorer, clusters)

    def best(self, most: int | None, prior: float) -> tuple[Integers, Floats]:
        """Each step's cluster, and the chance that other labellings agree with it.

        A labelling's odds are the product of the odds of the merges that lead to it, each with
        `prior` added to its log. The answer is the best fit that has the likeliest count.
        """
        found: list[Labelling] = []
        chances: list[float] = []
        for descent in self.descents():
            log_odds = [0.0]
            for merge in (each.merge for each in descent if each.merge):
                of_voices = self._scorer.weigh(Condition.CHUNK, merge.features)
                log_odds.append(float(of_voices + merge_bonus(merge.seconds, 0) + prior))
            limit = max(most or np.inf, descent[-1].size)
            allowed = [place for place, each in enumerate(descent) if each.size <= limit]
            found += [descent[place] for place in allowed]
            chances.extend(scipy.special.softmax(np.cumsum(log_odds)[allowed]))
            if len(found) == len(allowed) and found[-1].size == 1 and chances[-1] > SURELY_ONE:
                break
        size = np.bincount([each.size for each in found], chances).argmax()
        best = max((each for each in found if each.size == size), key=lambda each: each.score)
        opinions = [(each.labels, p) for each, p in zip(found, chances, strict=True) if p > 1e-3]
        return best.labels, agreement(best.labels, opinions, self._trellis.steps.count)

    def descents(self) -> Iterator[list[Labelling]]:
        """For each start, the labelling after each merge."""
        for labels in self._starts:
            yield [*self._descend(labels)]

    def _descend(self, labels: Integers) -> Iterator[Labelling]:
        """Down to the fewest clusters allowed, or to those that a person has named."""
        while True:
            labels, score = self._trellis.refine(labels, self._fewest)
            is_named = owners_of(labels, self._trellis.chunk.owners) != NOBODY
            ones, others = np.nonzero(np.triu(~np.outer(is_named, is_named), 1))
            if len(is_named) <= self._fewest or len(ones) == 0:
                yield Labelling(labels, score, None)
                return
            merge = self.merger.nearest(labels, ones, others)
            yield Labelling(labels, score, merge)
            labels = renumbered(np.where(labels == merge.other, merge.one, labels))


def _starts(
    trellis: Trellis, boundaries: Floats, fewest: int, piece_seconds: Sequence[float]
) -> Iterator[Integers]:
    """First labellings: the chunk cut evenly or at `boundaries`, with like pieces grouped."""
    chunk = trellis.chunk
    steps = np.arange(len(chunk.owners))
    cuts: list[Integers] = [
        steps // round(seconds / SHIFT / FRAMES_PER_WINDOW) for seconds in piece_seconds
    ]
    segments = renumbered(np.searchsorted(boundaries, chunk.rows[chunk.first_frames] * SHIFT))
    if segments.max() >= fewest:
        cuts.append(segments)
    features = _steady_features(trellis.frames[chunk.first_frames][:, SYLLABLE_COLUMNS])
    most = fewest + min(SPARE_CLUSTERS, 1 + int(len(chunk.rows) * SHIFT / CLUSTER_SECONDS))
    for pieces in cuts:
        sizes = np.bincount(pieces)
        if len(sizes) < fewest:
            pieces = renumbered(steps * fewest // len(steps))
        elif len(sizes) > most:
            means = np.add.reduceat(features, np.cumsum(sizes) - sizes) / sizes[:, None]
            tree = scipy.cluster.hierarchy.ward(means)
            pieces = scipy.cluster.hierarchy.fcluster(tree, most, "maxclust")[pieces]
        yield renumbered(np.where(chunk.owners == NOBODY, pieces, -1 - chunk.owners))


def _steady_features(steps: Frames) -> Floats:
    """Scaled so that what changes from one syllable to the next counts for little."""
    totals = np.cumsum(steps, axis=0, dtype=np.float64)
    syllables = (totals[_SYLLABLE_STEPS:] - totals[:-_SYLLABLE_STEPS]) / _SYLLABLE_STEPS
    changes = syllables[_SYLLABLE_STEPS:] - syllables[:-_SYLLABLE_STEPS]
    identity = np.eye(steps.shape[1])
    scatter = changes.T @ changes * (1 + 0.05 * identity) + identity
    return np.asarray(steps @ np.linalg.inv(np.linalg.cholesky(scatter)).T)
