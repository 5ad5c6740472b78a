"""Voiceprints, and a gallery that finds the singer to whom a new one belongs.

A voiceprint is a `Sketch` in a row of numbers, starting with its count of frames. So the sum of two
voiceprints is the voiceprint of both voices.
"""

from collections.abc import Collection, Sequence

import numpy as np

from pysnid.arrays import Floats, Integers, Rows
from pysnid.frontend.timbre import LEVEL, SILENCE
from pysnid.frontend.vad import NATS_PER_DECIBEL
from pysnid.gaussian import Statistics
from pysnid.voice.clustering import pair_up
from pysnid.voice.network import WIDTH
from pysnid.voice.scorer import Question, Scorer
from pysnid.voice.sketch import FRAME_COLUMNS, Sketch

DIMENSION = len(FRAME_COLUMNS)
_UPPER = np.triu_indices(DIMENSION + 1)
GAUSSIAN_SIZE = len(_UPPER[0])
"""The first numbers, which owe nothing to the network. Format 1 has only these."""
SIZE = GAUSSIAN_SIZE + 1 + WIDTH

MIN_FRAMES = 50
"""Less than a second of a voice links to nobody."""
FALSE_LINK_COST = 4.0
"""Against a missed link, which a person mends by typing one name twice."""
RECENT = 10
"""A singer last heard so many voices ago is half as likely to be next as the latest one."""
SHORTLIST = 8
"""How many singers each voice is compared with in full, by each of two rough measures."""

_NOWHERE = np.repeat([1e20, 0], [DIMENSION, DIMENSION + WIDTH]).astype(np.float32)


def voiceprint(scorer: Scorer, timbre: Rows, rows: Integers) -> Floats:
    """Of some rising rows of a recording's `Timbre`. Breaths and consonants count too."""
    sketch = scorer.sketch(timbre, rows)
    if sketch is None:
        return np.zeros(SIZE, dtype=np.float32)
    rows = rows[timbre[rows, LEVEL] > np.log(SILENCE) + 1]
    level = timbre[rows, LEVEL]
    heard = rows[level > np.percentile(level, 95) - 50 * NATS_PER_DECIBEL]
    moments = Statistics.of(timbre[heard][:, FRAME_COLUMNS]).moments
    return np.append(moments[_UPPER], sketch.phrases).astype(np.float32)


def sketch_of(voice: Floats) -> Sketch:
    moments = np.eye(DIMENSION + 1)
    if voice[0] >= MIN_FRAMES:  # Less is compared with nobody, but must not divide by zero.
        moments[_UPPER] = moments[_UPPER[::-1]] = voice[:GAUSSIAN_SIZE]
    return Sketch(moments, voice[GAUSSIAN_SIZE:], np.zeros(0))


def compare_voiceprints(scorer: Scorer, heard: Sequence[Floats], known: Sequence[Floats]) -> Floats:
    """Log-likelihood ratios, heard by known."""
    sketches = [*map(sketch_of, heard)], [*map(sketch_of, known)]
    ratios = scorer.compare(Question.COLLECTION, *sketches)
    if any(is_old := [voice[GAUSSIAN_SIZE] < 0.5 for voice in known]):
        ratios = np.where(is_old, scorer.compare(Question.OLD_COLLECTION, *sketches), ratios)
    lengths = np.minimum.outer(*([voice[0] for voice in each] for each in (heard, known)))
    return np.where(lengths >= MIN_FRAMES, ratios, -np.inf)


class Gallery:
    """The sum of each singer's voiceprints. Singers are numbered from 0."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._totals: dict[int, Floats] = {}
        # Each singer's squared mean, mean and embedding, so that a shortlist is a matrix product.
        self._table = np.zeros((0, len(_NOWHERE)), dtype=np.float32)
        self._last_heard: dict[int, int] = {}
        self._clock = 0

    def add(self, singer: int, voice: Floats) -> None:
        """Credit a singer with a voiceprint. Adding its negative takes it back."""
        total = self._totals[singer] = self._totals.get(singer, np.zeros(SIZE)) + voice
        if singer >= len(self._table):
            added = np.tile(_NOWHERE, (singer + 256 - len(self._table), 1))
            self._table = np.concatenate([self._table, added])
        if total[0] < MIN_FRAMES:
            self._table[singer] = _NOWHERE
            self._last_heard.pop(singer, None)
            return
        mean, embedding = total[1 : 1 + DIMENSION] / total[0], total[-WIDTH:]
        self._table[singer] = np.r_[
            mean**2, mean, embedding / max(float(np.linalg.norm(embedding)), 0.1)
        ]
        if voice[0] > 0:
            self._clock = self._last_heard[singer] = self._clock + 1

    def find(self, voices: Sequence[Floats], barred: Collection[int] = ()) -> dict[int, int]:
        """The singer of each voice that has one. The voices are those of one recording."""
        singers = sorted(self._shortlist(voices).difference(barred))
        ratios = compare_voiceprints(self._scorer, voices, [self._totals[each] for each in singers])
        # A voice is as likely to be new as known. Neighbouring tapes mostly come from one trip.
        every, own = (
            1 / (RECENT + self._clock - np.fromiter(times, float))
            for times in (self._last_heard.values(), map(self._last_heard.__getitem__, singers))
        )
        found = pair_up(ratios + np.log(own / (every.sum() or 1) / FALSE_LINK_COST))
        return {voice: singers[column] for voice, column in found.items()}

    def _shortlist(self, voices: Sequence[Floats]) -> set[int]:
        """The nearest singers by their means, in units of each voice's spread, and by cosine."""
        if len(self._last_heard) <= 2 * SHORTLIST:
            return set(self._last_heard)
        gaussians = Statistics(np.stack([sketch_of(voice).frames for voice in voices]))
        weights = 1 / np.diagonal(gaussians.covariance(1), axis1=1, axis2=2)
        # The square of (singer - voice), multiplied out, less the term that no singer changes.
        factors = np.hstack([weights, -2 * weights * gaussians.mean]).astype(np.float32)
        embeddings = np.array([voice[-WIDTH:] for voice in voices], dtype=np.float32)
        apart = np.hstack(
            [self._table[:, :-WIDTH] @ factors.T, self._table[:, -WIDTH:] @ -embeddings.T]
        )
        return self._last_heard.keys() & {
            *np.argpartition(apart.T, SHORTLIST)[:, :SHORTLIST].ravel().tolist()
        }
