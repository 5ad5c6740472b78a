import numpy as np
import pytest

from pysnid.voice.normalisation import PAIR_FEATURES, USUAL_COSINE, cohort_features, mean_of_others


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
