"""The evidence that two stretches are one voice. No view decides anything; a calibration does.

Each is a matrix, of the heard stretches by the known ones, and is computed only if it is asked for.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pysnid.arrays import Floats
from pysnid.gaussian import Statistics
from pysnid.voice.neighbours import further_afield
from pysnid.voice.sketch import COARSE_CEPSTRA, Sketch

NUM_DISCOUNTED = 4
"""Pitch, level, c1 and c2 follow the tune and the effort more than the singer."""
LONG = 60.0
"""Seconds. More of a voice tells little more, and no calibration has heard much more."""

_STEADIEST = 0.72
"""Real singers seldom pass this cosine, so a calibration knows nothing beyond it."""
_ADDED_VARIANCE = 0.15
_PAIRS_AT_ONCE, _BEYOND_ANY_DISTANCE = 128, 1e30
# A held note varies less than any singing does. Cepstrum k's variance falls as 1 / k².
_ORDERS = np.maximum(np.arange(1, COARSE_CEPSTRA + 1), 5)
_LEAST_VARIANCES = np.r_[0.005, 0.05, 20 / _ORDERS**2, 0.01]


class Views:
    def __init__(self, heard: Sequence[Sketch], known: Sequence[Sketch]) -> None:
        self._heard, self._known = heard, known

    def __getitem__(self, name: str) -> Floats:
        view: Floats = getattr(self, name)
        return view

    @cached_property
    def cosine(self) -> Floats:
        """Between the network's embeddings."""
        ones, others = self._both(lambda each: each.phrases[1:])
        lengths = np.outer(*(np.linalg.norm(each, axis=1) for each in (ones, others)))
        return np.asarray(ones @ others.T / lengths.clip(min=1e-9))

    @cached_property
    def angle(self) -> Floats:
        """The same on a scale that spreads out the voices which are nearly alike."""
        return np.asarray(np.log(1.02 - self.cosine))

    @cached_property
    def outside_angle(self) -> Floats:
        """The same between someone else's embeddings."""

        def unit(sketch: Sketch) -> Floats:
            if sketch.outside is None:
                raise KeyError("outside_angle")
            return np.asarray(sketch.outside / np.linalg.norm(sketch.outside).clip(min=1e-9))

        ones, others = self._both(unit)
        return np.asarray(np.log(1.02 - ones @ others.T))

    @cached_property
    def self_angle(self) -> Floats:
        """Between each voice's own phrases. In one room, unheard singers all look alike."""

        def own(sketch: Sketch) -> float:
            count, total = sketch.phrases[0], sketch.phrases[1:]
            # Two imagined pairs at a half stand in where there are hardly any.
            return float((total @ total - count + 1) / (count * (count - 1) + 2))

        return np.asarray(np.log(1.02 - self._mean(own).clip(max=_STEADIEST)))

    @cached_property
    def distance(self) -> Floats:
        """The log of the squared Mahalanobis distance between the mean timbres.

        Its yardstick is how these very voices vary from syllable to syllable. What pitch and effort
        predict is left out. Unlike a likelihood ratio, it does not grow with length.
        """
        ones, others = map(Statistics, self._both(lambda each: each.syllables))
        own, found = _scatters(ones), np.zeros((len(ones), len(others)))
        is_square, size = self._known is self._heard, ones.dimension
        theirs, means, targets = own if is_square else _scatters(others), ones.mean, others.mean
        # Among themselves, half is enough.
        pairs = np.argwhere(~np.tri(len(ones), dtype=bool) if is_square else found == 0)
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            one, other = pairs[first : first + _PAIRS_AT_ONCE].T
            # With the difference as a last row, the factor's last row solves for it. Each entry
            # there is what the entries before it do not predict.
            bordered = np.full((len(one), size + 1, size + 1), _BEYOND_ANY_DISTANCE)
            counts = ones.count[one] + others.count[other]
            bordered[:, :size, :size] = (own[one] + theirs[other]) / counts[:, None, None]
            bordered[:, size, :size] = targets[other] - means[one]
            apart = np.linalg.cholesky(bordered)[:, size, NUM_DISCOUNTED:size]
            found[one, other] = np.vecdot(apart, apart)
        return np.asarray(np.log(0.1 + (found + found.T if is_square else found)))

    @property
    def frame_distance(self) -> Floats:
        """The log of the first term of the Bhattacharyya distance between the frames' Gaussians."""
        return self._bhattacharyya[0]

    @property
    def frame_shape(self) -> Floats:
        """The log of its second term, which no equaliser changes."""
        return self._bhattacharyya[1]

    @cached_property
    def neighbours(self) -> Floats:
        """On a scale that spreads out the voices which are nearly alike."""
        ones, others = ([e.sample for e in own if e.sample] for own in (self._heard, self._known))
        further = further_afield(ones, ones if self._known is self._heard else others)
        return np.asarray(np.log(0.1 + further.clip(min=0)))

    @cached_property
    def clarity(self) -> Floats:
        """Backing, reverberation and noise blur voices together, and their harmonics in step."""
        return self._mean(lambda each: each.sample.clarity if each.sample else 0.0)

    @cached_property
    def aperiodicity(self) -> Floats:
        """Noise and reverberation fill the envelope's valleys, and so draw all voices together."""
        return self._mean(lambda each: each.frames[0, -1] / each.frames[0, 0])

    @cached_property
    def pitch(self) -> Floats:
        """The difference in octaves."""
        ones, others = self._both(lambda each: each.frames[0, 1] / each.frames[0, 0])
        return np.asarray(np.abs(ones[:, None] - others))

    @cached_property
    def brevity(self) -> Floats:
        """The log of how far apart chance alone sets the means of stretches this long."""
        return np.log(self._mean(lambda each: 1 / np.clip(each.seconds, 1, LONG))) / 2

    @property
    def brief_angle(self) -> Floats:
        """Brief stretches earn a view less trust."""
        return self.brevity * self.angle

    @property
    def brief_distance(self) -> Floats:
        return self.brevity * self.distance

    @cached_property
    def _bhattacharyya(self) -> tuple[Floats, Floats]:
        ones, others = map(Statistics, self._both(lambda each: each.frames))
        own, theirs = ones.covariance(1), others.covariance(1)
        shared = (own[:, None] + theirs) / 2
        apart = (ones.mean[:, None] - others.mean)[..., None]
        of_means = (apart * np.linalg.solve(shared, apart)).sum(axis=(2, 3)) / 8
        of_shapes = (_log_det(shared) - (_log_det(own)[:, None] + _log_det(theirs)) / 2) / 2
        return np.log(0.01 + of_means), np.log(0.01 + of_shapes)

    def _both(self, part: Callable[[Sketch], Floats | float]) -> tuple[Floats, Floats]:
        ones = np.array([*map(part, self._heard)])
        return ones, ones if self._known is self._heard else np.array([*map(part, self._known)])

    def _mean(self, number: Callable[[Sketch], float]) -> Floats:
        return np.asarray(np.add.outer(*self._both(number)) / 2)


def _scatters(voices: Statistics) -> Floats:
    """A cluster of a few vowels or notes is too narrow in some directions to be believed."""
    scatters, diagonal = voices.covariance(), np.arange(voices.dimension)
    variances = np.maximum(scatters[:, diagonal, diagonal], _LEAST_VARIANCES)
    scatters[:, diagonal, diagonal] = (1 + _ADDED_VARIANCE) * variances
    return scatters * voices.count[:, None, None]


def _log_det(covariances: Floats) -> Floats:
    return np.asarray(np.linalg.slogdet(covariances)[1])
