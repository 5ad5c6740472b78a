import numpy as np
import pytest
from mir_eval.onset import f_measure

from pysnid.metrics.boundaries import (
    BoundaryCounts,
    compare_boundaries,
    match_boundaries,
    turn_boundaries,
)
from pysnid.timeline import Span, Turn

TURNS = [Turn(1, 5, "a"), Turn(5.25, 9, "b"), Turn(9.5, 12, "a")]


def test_edges_under_half_a_second_apart_are_one_boundary():
    assert turn_boundaries(TURNS) == [1, 5.125, 9, 9.5, 12]


def test_a_run_of_short_turns_is_not_forgiven_as_one_boundary():
    assert len(turn_boundaries([Turn(n / 4, (n + 1) / 4, "ab"[n % 2]) for n in range(39)])) == 20


def test_touching_lines_of_one_singer_are_not_a_boundary():
    lines = [Turn(0, 2, "a"), Turn(2, 4.1, "a"), Turn(4.11, 6, "a"), Turn(5, 8, "a")]
    assert turn_boundaries([*lines, Turn(8, 10, "b"), Turn(10.2, 12, "b")]) == [0, 8, 10.1, 12]


def test_the_reference_scores_full_marks():
    assert compare_boundaries(TURNS, TURNS) == BoundaryCounts(5, 5, 5)


def test_a_boundary_is_found_once_and_the_tolerance_is_inclusive():
    counts = match_boundaries([1.1, 10], [0.6, 9.9, 10.1, 20])
    assert (counts.precision, counts.recall, counts.f) == pytest.approx((50, 100, 200 / 3))


def test_boundaries_outside_the_region_do_not_count():
    hypothesis = [Turn(0.8, 5, "x"), Turn(20, 30, "x")]
    assert compare_boundaries(TURNS, hypothesis, [Span(1, 6)]) == BoundaryCounts(2, 2, 2)


def test_finding_nothing_scores_zero():
    assert (compare_boundaries(TURNS, []) + compare_boundaries([], [])).f == 0


@pytest.mark.parametrize("seed", range(10))
def test_mir_eval_agrees(seed):
    rng = np.random.default_rng(seed)
    reference, hypothesis = np.sort(rng.uniform(0, 30, 40)), np.sort(rng.uniform(0, 30, 25))
    counts = match_boundaries(reference, hypothesis)
    theirs = 100 * np.array(f_measure(reference, hypothesis, window=0.5))
    assert (counts.f, counts.precision, counts.recall) == pytest.approx(theirs)
