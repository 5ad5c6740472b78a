from functools import cache

import numpy as np
import pytest

from pysnid.paper.bic import find_changes
from pysnid.paper.dcap import DcapSettings, cut, vote
from pysnid.timeline import Span


def changing(seed, lengths):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(rng.normal(0, 0.7, 4), rng.uniform(0.5, 2, 4), (n, 4)) for n in lengths]
    return np.concatenate(parts).astype(np.float32)


def by_the_book(frames, penalty):
    """The growing window, with each covariance computed afresh from its frames."""

    @cache
    def cost(first, stop):
        covariance = np.cov(frames[first:stop].T.astype(float), bias=True)
        return (stop - first) / 2 * np.linalg.slogdet(covariance)[1]

    changes, start, end = [], 0, 150
    while end - start >= 80:
        splits = range(start + 40, end - 39, 5)
        gain, split = max((cost(start, end) - cost(start, i) - cost(i, end), i) for i in splits)
        if gain > penalty * (4 + 10) / 2 * np.log(end - start):
            changes.append(split)
            start, end = split, min(split + 150, len(frames))
        elif end == len(frames):
            break
        else:
            end = min(end + 50, len(frames))
            start = max(start, end - 500)
    return changes


@pytest.mark.parametrize("seed", range(3))
def test_all_penalties_at_once_equal_each_alone_by_the_book(seed):
    frames, penalties = changing(seed, [300, 700, 120, 400]), [0.3, 1.0, 3.0]
    assert find_changes(frames, penalties) == [by_the_book(frames, each) for each in penalties]


def test_a_window_goes_on_from_one_section_of_a_long_region_to_the_next():
    frames = changing(3, [9000, 1230, 45, 900, 400])
    assert find_changes(frames, [0.6, 2.0]) == [by_the_book(frames, each) for each in (0.6, 2.0)]


def test_finds_the_true_changes_and_no_others():
    (found,) = find_changes(changing(1, [300, 700, 400]), [1.5])
    np.testing.assert_allclose(found, [300, 1000], atol=5)


@pytest.mark.parametrize("length", [0, 30, 1000])
def test_constant_frames_hold_no_change(length):
    assert find_changes(np.ones((length, 12), dtype=np.float32), [0.8]) == [[]]


def test_the_published_range_has_41_penalties():
    assert DcapSettings(0.8, 1.2).penalties == [step / 100 for step in range(80, 121)]


def test_a_segmentation_votes_once_for_a_boundary():
    votes = vote([[9.8, 10.0, 10.2], [10.0], [10.5, 20.0], [10.6]])
    assert max(votes.values()) == 4
    assert votes[20.0] == 1
    assert DcapSettings(min_votes=2).kept(vote([[9.8, 10.0, 10.2], [10.0], [30.0]])) == [10.0]


def test_boundaries_more_than_half_a_second_apart_do_not_support_each_other():
    assert vote([[1.0], [1.0], [1.5], [3.0], [3.55]]) == {1.0: 3, 3.0: 1, 3.55: 1}


def test_cut_ignores_boundaries_outside_the_regions():
    assert cut([Span(0, 4), Span(6, 8)], [2, 4, 5]) == [(0, 2), (2, 4), (6, 8)]
