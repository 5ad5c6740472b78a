"""Each feature, on statistics small enough to check by hand."""

import numpy as np
import pytest
from choir import SCORER, timbre_of
from scipy.stats import multivariate_normal

from pysnid.frontend.timbre import LEVEL
from pysnid.gaussian import Statistics
from pysnid.voice.builtin import WIDTH
from pysnid.voice.pair_features import PAIR_FEATURES, USUAL_COSINE, cohort_features, mean_of_others
from pysnid.voice.voiceprint import (
    FRAME_COLUMNS,
    FRAMES,
    SYLLABLE,
    SYLLABLE_COLUMNS,
    SYLLABLES,
    Voiceprint,
    timbre_statistics,
)


def moments(size, offset=0.0, column=10, spread=1.0, count=100_000):
    mean = np.zeros(1 + size)
    mean[[0, 1 + column]] = 1, offset
    return count * (np.outer(mean, mean) + np.diag([0] + [spread**2] * size))


def exact(**shape):
    sizes = len(FRAME_COLUMNS), len(SYLLABLE_COLUMNS)
    return Voiceprint(
        2000, {FRAMES: moments(sizes[0], **shape), SYLLABLES: moments(sizes[1], **shape)}
    )


def pointing(*angles):
    """A phrase in each of some directions in one plane."""
    total = np.sum([(np.cos(angle), np.sin(angle)) for angle in angles], axis=0)
    return Voiceprint(1, {SCORER.builtin.id: np.r_[len(angles), total, np.zeros(WIDTH - 2)]})


@pytest.mark.parametrize("count", [100, 100_000])
def test_the_distance_is_mahalanobis_at_any_length(count):
    features = SCORER.pair_features([exact(count=count)], [exact(offset=3, count=count)])
    assert np.exp(features.distance.item()) == pytest.approx(0.1 + 9 / 1.15, rel=1e-4)


def test_pitch_alone_is_no_distance_but_a_view_of_its_own():
    features = SCORER.pair_features([exact()], [exact(offset=0.5, column=0)])
    assert (np.exp(features.distance.item()), features.pitch.item()) == pytest.approx((0.1, 0.5))


def test_the_frame_features_are_the_two_terms_of_bhattacharyyas_distance():
    features = SCORER.pair_features([exact()], [exact(offset=2), exact(spread=2)])
    assert np.exp(features.frame_distance[0]) - 0.01 == pytest.approx([2**2 / 8, 0], abs=1e-3)
    of_shapes = len(FRAME_COLUMNS) * np.log(2.5 / 2) / 2
    assert np.exp(features.frame_shape[0]) - 0.01 == pytest.approx([0, of_shapes], abs=1e-3)


def test_the_angles_are_between_voices_and_within_them():
    steady, restless = pointing(*[0] * 200), pointing(*[0, np.pi / 2] * 100)
    features = SCORER.pair_features([steady, restless], [steady, restless])
    assert 1.02 - np.exp(features.angle[0]) == pytest.approx([1, 0.5**0.5])
    assert 1.02 - np.exp(features.self_angle.diagonal()) == pytest.approx([0.72, 0.5], abs=0.01)


@pytest.mark.parametrize("length", [1, 7, 200])
def test_the_statistics_keep_the_count_and_the_mean(length):
    frames = timbre_of(0)[100:][:length]
    statistics = timbre_statistics(frames)
    for own, columns in (
        (statistics[FRAMES], FRAME_COLUMNS),
        (statistics[SYLLABLES], SYLLABLE_COLUMNS),
    ):
        np.testing.assert_allclose(Statistics(own).count, length)
        np.testing.assert_allclose(Statistics(own).mean, frames[:, columns].mean(0), atol=1e-4)


def test_a_windows_embedding_depends_neither_on_gain_nor_on_which_others_are_asked_for():
    frames, some = timbre_of(0), np.array([3, 50, 51, 199])
    quiet = frames - 9 * (np.arange(frames.shape[1]) == LEVEL).astype(np.float32)
    every = SCORER.builtin.embed_windows(frames, np.arange(200))
    np.testing.assert_allclose(SCORER.builtin.embed_windows(quiet, some), every[some], atol=1e-3)


def test_pooled_gaussians_score_groups_as_scipy_does():
    groups = np.random.default_rng(0).normal(size=(4, 30, 3)) * [1, 2, 3]
    each = Statistics.of_each(groups)
    scores = each.pooled(np.array([0, 1, 0, 1])).log_likelihoods(each)
    own = np.concatenate(groups[1::2])
    oracle = multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True))
    constant = 30 * 3 / 2 * np.log(2 * np.pi)
    np.testing.assert_allclose(
        scores[:, 1], oracle.logpdf(groups).sum(axis=1) + constant, rtol=1e-5
    )


@pytest.mark.parametrize("length", [1, 7, 200])
def test_syllables_are_running_means_that_wrap_round(length):
    frames = timbre_of(0)[100 : 100 + length]
    own = frames[:, SYLLABLE_COLUMNS].astype(float)
    means = np.mean([np.roll(own, -lag, axis=0) for lag in range(SYLLABLE)], axis=0)
    expected = 0.95 * Statistics.of(means).moments + 0.05 * Statistics.of(own).moments
    found = timbre_statistics(frames)[SYLLABLES]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


class Pairs(dict):
    def __init__(self, cosines):
        super().__init__(dict.fromkeys(PAIR_FEATURES, cosines))
        self.cosine = cosines


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_the_mean_of_others_matches_a_plain_loop(size):
    cosines = np.random.default_rng(size).integers(0, 6, (20, size)) / 5
    found = mean_of_others(cosines)
    for row, column in np.ndindex(cosines.shape):
        others = sorted(np.delete(cosines[row], column))[:-1]
        assert found[row, column] == pytest.approx(np.mean([*others, USUAL_COSINE, USUAL_COSINE]))


def test_a_lone_person_is_judged_against_the_usual_cosine():
    features = cohort_features(Pairs(np.array([[0.7]])), np.ones((1, 1)), np.array([0]))
    for name in ("clip_to_others", "person_to_others", "person_to_other_voices"):
        assert features[name] == pytest.approx(np.array([[USUAL_COSINE]]))


def test_a_singer_of_many_songs_does_not_count_against_their_own_name():
    cosines = np.array([[0.8], [0.8], [0.8], [0.8], [0.3], [0.05]])
    features = cohort_features(Pairs(cosines), np.ones((1, 1)), np.array([4, 4, 4, 4, 0, 9]))
    # Of the two other voices, the higher is left out: (0.05 + 0.2 + 0.2) / 3.
    assert features["person_to_other_voices"][:4, 0] == pytest.approx([0.15] * 4)


def test_clips_from_different_recordings_do_not_affect_each_other():
    cosines = np.random.default_rng(0).uniform(0, 1, (5, 4))
    together = cohort_features(Pairs(cosines), np.eye(4), None)
    alone = cohort_features(Pairs(cosines[:1]), np.eye(4), None)
    for name, values in alone.items():
        assert together[name][:1] == pytest.approx(values)
