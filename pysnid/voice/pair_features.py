"""The calibration features of pairs of voices. None decides anything; the `Scorer` weighs them.

`cohort_features` adds score normalisation. A room, a band or a style raises or lowers a clip's
cosine with everybody, and the other enrolled people show by how much, as in T-norm. The other
voices of a recording do the same for an enrolled person.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.frontend.mfcc import dct_matrix
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.frontend.timbre import GRID
from pysnid.gaussian import Statistics
from pysnid.voice.calibration import CosineScale
from pysnid.voice.embedder import Embedder, XvectorEmbedder, embeddings_of
from pysnid.voice.neighbours import neighbour_distances
from pysnid.voice.voiceprint import COARSE_CEPSTRA, FRAMES, SOUNDS, SYLLABLES, Voiceprint

NUM_DISCOUNTED = 4
"""Pitch, level, c1 and c2 follow the tune and the effort more than the singer."""
LONG = 60.0
"""Seconds. More of a voice tells little more, and no calibration has heard much more."""

_SPOKEN, _ACCOMPANIED = 1, 2
_BANDS = (500, 3300), (4400, 7000)
_FALL_DB = 33, 43
"""Between the two _BANDS. Singers fall by up to 36 dB, and audio at 8 kHz by 35 or more."""
_USUAL_GAP = 0.4
_STEADIEST = 0.72
"""Real singers seldom pass this cosine, so a calibration knows nothing beyond it."""
_ADDED_VARIANCE = 0.15
_PAIRS_AT_ONCE, _BEYOND_ANY_DISTANCE = 128, 1e30
# A held note varies less than any singing does. Cepstrum k's variance falls as 1 / k².
_ORDERS = np.maximum(np.arange(1, COARSE_CEPSTRA + 1), 5)
_LEAST_VARIANCES = np.r_[0.005, 0.05, 20 / _ORDERS**2, 0.01]

# For score normalisation.
USUAL_COSINE, USUAL_COUNT = 0.2, 2
"""The cosine between strangers. A mean includes so many of these, to steady a small cohort's."""
PAIR_FEATURES = (
    *("cosine", "brevity", "one_spoken", "one_backed"),
    *("aperiodicity_gap", "one_narrow", "both_narrow"),
)


class PairFeatures:
    """Each feature has the shape (n_test, n_enrolled), and is computed only if it is asked for.

    A calibration's file names its features as these properties are named.
    """

    def __init__(
        self,
        test: Sequence[Voiceprint],
        enrolled: Sequence[Voiceprint],
        embedder: Embedder,
        builtin: Embedder,
        scale: CosineScale,
    ) -> None:
        self._test, self._enrolled = test, enrolled
        self._embedder, self._builtin, self._scale = embedder, builtin, scale

    def __getitem__(self, name: str) -> Floats:
        feature: Floats = getattr(self, name)
        return feature

    @cached_property
    def cosine(self) -> Floats:
        """The cosine between the embeddings, on the scale of CAM++ if it is a speaker network."""
        return np.minimum(self._scale.slope * self._cosines(self._embedder) + self._scale.offset, 1)

    @cached_property
    def angle(self) -> Floats:
        """The log cosine distance, which spreads out the voices that are nearly alike."""
        return np.asarray(np.log(1.02 - self.cosine))

    @cached_property
    def builtin_angle(self) -> Floats:
        """The built-in network's `angle`. It hears the steady timbre, which the others drop."""
        return np.asarray(np.log(1.02 - self._cosines(self._builtin)))

    @cached_property
    def distinctness(self) -> Floats:
        """The shorter embedding's length. Held notes give a short one, and a low cosine."""
        statistics = self._on_both_sides(lambda voice: voice.statistics[self._embedder.id])
        test, enrolled = (
            np.linalg.norm(self._embedder.embeddings(side), axis=1) for side in statistics
        )
        return np.asarray(np.minimum.outer(test, enrolled))

    @cached_property
    def outside_angle(self) -> Floats:
        """The `angle` between the user's x-vectors."""
        return np.asarray(np.log(1.02 - self._cosines(XvectorEmbedder())))

    @cached_property
    def self_angle(self) -> Floats:
        """The `angle` among each voice's own phrases. In one room, new singers all look alike."""

        def self_cosine(voice: Voiceprint) -> float:
            statistics = voice.statistics[self._embedder.id]
            count, total = statistics[0], statistics[1:]
            # Two imagined pairs at a half stand in where there are hardly any.
            return float((total @ total - count + 1) / (count * (count - 1) + 2))

        return np.asarray(np.log(1.02 - self._mean(self_cosine).clip(max=_STEADIEST)))

    @cached_property
    def distance(self) -> Floats:
        """The log of the squared Mahalanobis distance between the mean timbres.

        The covariance is that of these two voices from syllable to syllable. What pitch and effort
        predict is left out. Unlike a likelihood ratio, the distance does not grow with duration.
        """
        test, enrolled = self._gaussians(SYLLABLES)
        is_square, size = self._enrolled is self._test, test.dimension
        test_scatters = _scatters(test)
        enrolled_scatters = test_scatters if is_square else _scatters(enrolled)
        test_means, enrolled_means = test.mean, enrolled.mean
        squares = np.zeros((len(test), len(enrolled)))
        # The matrix of voices against themselves is symmetric, so half of it is enough.
        pairs = np.argwhere(~np.tri(len(test), dtype=bool) if is_square else squares == 0)
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            one, other = pairs[first : first + _PAIRS_AT_ONCE].T
            # With the difference as a last row, the factor's last row solves for it. Each entry
            # there is what the entries before it do not predict.
            bordered = np.full((len(one), size + 1, size + 1), _BEYOND_ANY_DISTANCE)
            counts = test.count[one] + enrolled.count[other]
            scatters = test_scatters[one] + enrolled_scatters[other]
            bordered[:, :size, :size] = scatters / counts[:, None, None]
            bordered[:, size, :size] = enrolled_means[other] - test_means[one]
            residuals = np.linalg.cholesky(bordered)[:, size, NUM_DISCOUNTED:size]
            squares[one, other] = np.vecdot(residuals, residuals)
        return np.asarray(np.log(0.1 + (squares + squares.T if is_square else squares)))

    @property
    def frame_distance(self) -> Floats:
        """The log of the first term of the Bhattacharyya distance between the frames' Gaussians."""
        return self._bhattacharyya[0]

    @property
    def frame_shape(self) -> Floats:
        """The log of the second Bhattacharyya term, which no equaliser changes."""
        return self._bhattacharyya[1]

    @cached_property
    def neighbours(self) -> Floats:
        """The log of `neighbour_distances`, for the songs of a night."""
        test = [voice.sample for voice in self._test if voice.sample]
        enrolled = [voice.sample for voice in self._enrolled if voice.sample]
        further = neighbour_distances(test, test if self._enrolled is self._test else enrolled)
        return np.asarray(np.log(0.1 + further.clip(min=0)))

    @cached_property
    def clarity(self) -> Floats:
        """The mean clarity of the harmonics. Backing, rooms and noise make voices more alike."""
        return self._mean(lambda voice: voice.sample.clarity if voice.sample else 0.0)

    @cached_property
    def aperiodicity(self) -> Floats:
        """The mean aperiodicity. Noise and reverberation raise it, and make voices more alike."""
        test, enrolled = self._gaussians(FRAMES)
        return np.asarray(np.add.outer(test.mean[:, -1], enrolled.mean[:, -1]) / 2)

    @cached_property
    def aperiodicity_gap(self) -> Floats:
        """The difference in aperiodicity, which shows a mismatch in reverberation and noise."""
        test, enrolled = self._gaussians(FRAMES)
        return _differences(test.mean[:, -1], enrolled.mean[:, -1])

    @property
    def room_change(self) -> Floats:
        """The part of that gap which suggests that someone has stepped back from the microphone."""
        return np.asarray(np.maximum(self.aperiodicity_gap - _USUAL_GAP, 0))

    @cached_property
    def pitch(self) -> Floats:
        """The difference of mean pitch, in octaves."""
        test, enrolled = self._gaussians(FRAMES)
        return _differences(test.mean[:, 0], enrolled.mean[:, 0])

    @cached_property
    def brevity(self) -> Floats:
        """The log of how far apart chance alone sets the means of segments this long."""
        return np.log(self._mean(lambda voice: 1 / np.clip(voice.seconds, 1, LONG))) / 2

    @property
    def brief_cosine(self) -> Floats:
        """The product of `brevity` and `cosine`, so that short segments can count for less."""
        return self.brevity * self.cosine

    @property
    def brief_angle(self) -> Floats:
        return self.brevity * self.angle

    @property
    def brief_distance(self) -> Floats:
        return self.brevity * self.distance

    @property
    def one_spoken(self) -> Floats:
        """From 0 to 1: whether speech is compared with song. One person then sounds less alike."""
        return _differences(*self._shares(_SPOKEN))

    @property
    def one_backed(self) -> Floats:
        """From 0 to 1: whether an accompanied voice is compared with an unaccompanied one."""
        return _differences(*self._shares(_ACCOMPANIED))

    @property
    def one_narrow(self) -> Floats:
        """From 0 to 1: whether a telephone's band is compared with the full band."""
        return _differences(*self._narrowness)

    @property
    def both_narrow(self) -> Floats:
        """From 0 to 1: whether both have a narrow band. Two strangers then sound more alike."""
        return np.asarray(np.minimum.outer(*self._narrowness))

    @cached_property
    def _narrowness(self) -> tuple[Floats, Floats]:
        test, enrolled = self._gaussians(FRAMES)
        return narrowness_of(test.mean), narrowness_of(enrolled.mean)

    def _shares(self, column: int) -> tuple[Floats, Floats]:
        return self._on_both_sides(
            lambda voice: voice.statistics[SOUNDS][column] / voice.statistics[SOUNDS][0]
        )

    @cached_property
    def _bhattacharyya(self) -> tuple[Floats, Floats]:
        test, enrolled = self._gaussians(FRAMES)
        test_covariances, enrolled_covariances = test.covariance(1), enrolled.covariance(1)
        shared = (test_covariances[:, None] + enrolled_covariances) / 2
        differences = (test.mean[:, None] - enrolled.mean)[..., None]
        of_means = (differences * np.linalg.solve(shared, differences)).sum(axis=(2, 3)) / 8
        separate = (_log_det(test_covariances)[:, None] + _log_det(enrolled_covariances)) / 2
        of_shapes = (_log_det(shared) - separate) / 2
        return np.log(0.01 + of_means), np.log(0.01 + of_shapes)

    def _cosines(self, embedder: Embedder) -> Floats:
        test = embeddings_of(embedder, self._test)
        enrolled = test if self._enrolled is self._test else embeddings_of(embedder, self._enrolled)
        return np.asarray(test @ enrolled.T)

    def _gaussians(self, id_: str) -> tuple[Statistics, Statistics]:
        test, enrolled = self._on_both_sides(lambda voice: voice.statistics[id_])
        return Statistics(test.astype(np.float64)), Statistics(enrolled.astype(np.float64))

    def _on_both_sides(
        self, value: Callable[[Voiceprint], Floats | float]
    ) -> tuple[Floats, Floats]:
        test = np.array([value(voice) for voice in self._test])
        if self._enrolled is self._test:
            return test, test
        return test, np.array([value(voice) for voice in self._enrolled])

    def _mean(self, value: Callable[[Voiceprint], float]) -> Floats:
        return np.asarray(np.add.outer(*self._on_both_sides(value)) / 2)


def _differences(test: Floats, enrolled: Floats) -> Floats:
    return np.asarray(np.abs(np.subtract.outer(test, enrolled)))


def narrowness_of(means: Floats) -> Floats:
    """From 0 to 1 for each voice's mean frame, by how far its envelope falls above 4 kHz."""
    cepstra = means[:, 1 : 1 + COARSE_CEPSTRA]
    envelopes = cepstra @ dct_matrix(len(GRID), 1 + COARSE_CEPSTRA)[:, 1:].T
    below, above = (envelopes[:, (low < GRID) & (high > GRID)].mean(axis=1) for low, high in _BANDS)
    return np.asarray(np.interp((below - above) / NATS_PER_DECIBEL, _FALL_DB, (0, 1)))


def _scatters(voices: Statistics) -> Floats:
    """Compute scatter matrices with a variance floor, since a few notes vary too little."""
    scatters, diagonal = voices.covariance(), np.arange(voices.dimension)
    variances = np.maximum(scatters[:, diagonal, diagonal], _LEAST_VARIANCES)
    scatters[:, diagonal, diagonal] = (1 + _ADDED_VARIANCE) * variances
    return scatters * voices.count[:, None, None]


def _log_det(covariances: Floats) -> Floats:
    return np.asarray(np.linalg.slogdet(covariances)[1])


def cohort_features(
    pairs: PairFeatures, among_people: Floats, alike: Integers | None
) -> dict[str, Floats]:
    """Compute the features by name, each of shape (n_clips, n_people).

    Parameters
    ----------
    pairs
        Of the clips and the people.
    among_people
        The people's cosines with each other.
    alike
        If the clips come from one recording, it gives those of one voice the same number.
    """
    cosines = pairs.cosine
    to_other_voices = np.full_like(cosines, USUAL_COSINE)
    if alike is not None:
        voices = np.unique(alike, return_inverse=True)[1]
        by_voice = np.array([cosines[voices == voice].mean(axis=0) for voice in np.unique(voices)])
        to_other_voices = mean_of_others(by_voice.T).T[voices]
    from_others = among_people.sum(axis=0) - among_people.diagonal()
    return {name: pairs[name] for name in PAIR_FEATURES} | {
        "clip_to_others": mean_of_others(cosines),
        "person_to_others": np.broadcast_to(
            _shrunk_mean(from_others, len(among_people) - 1), cosines.shape
        ),
        "person_to_other_voices": to_other_voices,
    }


def mean_of_others(cosines: Floats) -> Floats:
    """For each cosine, average the rest of its row except the highest, which may be a target."""
    if (size := cosines.shape[1]) < 3:
        return np.full_like(cosines, USUAL_COSINE)
    second, highest = np.sort(cosines, axis=1)[:, -2:].T[..., None]
    # The highest cosine loses itself and the second. Any other loses itself and the highest.
    left_out = highest + np.minimum(cosines, second)
    return _shrunk_mean(cosines.sum(axis=1, keepdims=True) - left_out, size - 2)


def _shrunk_mean(total: Floats, count: int) -> Floats:
    return np.asarray((total + USUAL_COUNT * USUAL_COSINE) / (count + USUAL_COUNT))
