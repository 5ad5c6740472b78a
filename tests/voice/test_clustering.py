import numpy as np
import pytest
from scipy.cluster.hierarchy import average, fcluster
from scipy.spatial.distance import squareform

from pysnid.diarization.confidence import PRIOR_SHIFTS, agreement
from pysnid.voice.clustering import (
    BATCH,
    LABEL_SECONDS,
    NOBODY,
    SingerCount,
    cluster_voices,
    merge_bonus,
    pair_up,
)


def join(places, owners=None, count=(), seconds=1e6):
    """Voices on a line, which are at even odds when 4 apart."""
    log_odds = 4.0 - np.abs(np.subtract.outer(places, places))
    return cluster_voices(
        lambda members: log_odds[np.ix_(members, members)],
        np.broadcast_to(seconds, len(places)).astype(float),
        np.array(owners or [NOBODY] * len(places)),
        SingerCount(*count),
    ).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_joining_is_average_linkage_cut_at_even_odds(seed):
    places = np.random.default_rng(seed).uniform(0, 12, 9)
    oracle = fcluster(average(squareform(np.abs(places[:, None] - places))), 4, "distance")
    found = np.array(join(places))
    assert np.array_equal(found[:, None] == found, oracle[:, None] == oracle)


def test_joining_holds_across_batches():
    truth = np.append(np.arange(2 * BATCH + 10) % 3, 3)
    assert join(10 * truth + np.random.default_rng(0).normal(0, 0.5, len(truth))) == [*truth]


def test_joining_obeys_the_owners():
    assert join([0, 1, 1.2, 30], [0, 1, NOBODY, 0], (1, 1)) == [0, 1, 1, 0]


def test_a_scrap_is_not_worth_a_label_unless_a_person_named_it():
    assert join([0, 6], seconds=[300, 60]) == [0, 1]
    assert join([0, 6], seconds=[300, 4]) == [0, 0]
    assert join([0, 6], [NOBODY, 0], seconds=[300, 4]) == [0, 1]


def test_thrift_is_where_merging_and_parting_cost_the_same():
    chance = 1 / (1 + np.exp(merge_bonus(20, total=1000)))
    assert (1 - chance) * 20 == pytest.approx(chance * 20 + LABEL_SECONDS)


def test_the_likeliest_pair_goes_first_and_nobody_twice():
    assert pair_up(np.array([[2.0, 0.1], [3.0, 1.0], [-1.0, -1.0]])) == {1: 0, 0: 1}
    assert pair_up(np.zeros((2, 0))) == {}


def test_agreement_blames_the_smaller_part_of_a_split_or_a_merge():
    labels = np.array([0, 0, 0, 1])
    renamed, split, merged = np.array([[1, 1, 1, 0], [0, 0, 2, 1], [0, 0, 0, 0]])
    assert agreement(labels, [(renamed, 1)], np.ones(4)).tolist() == [1, 1, 1, 1]
    assert agreement(labels, [(split, 1), (merged, 3)], np.ones(4)).tolist() == [1, 1, 0.75, 0.25]


@pytest.mark.parametrize("chance", [0.6, 0.8, 0.95])
def test_a_decision_survives_the_leans_as_often_as_it_is_right(chance):
    assert np.mean(np.log(chance / (1 - chance)) + PRIOR_SHIFTS > 0) == pytest.approx(
        chance, abs=0.04
    )
