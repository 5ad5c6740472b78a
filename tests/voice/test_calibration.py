import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from pysnid.voice.calibration import Trial, refit


def trials(count, weight=1.0):
    rng = np.random.default_rng(0)
    values = rng.normal([3, -1], [2, 0.1], (count, 2))
    answers = values @ [-1, 10] + 12 + rng.logistic(size=count) > 0
    rows = zip(values, answers, strict=True)
    return values, answers, [Trial("", {"old": a, "new": b}, y, weight) for (a, b), y in rows]


def test_many_trials_give_the_plain_regression():
    values, answers, every = trials(300, weight=1e5)
    theirs = LogisticRegression(C=1e9, tol=1e-9, max_iter=999).fit(values, answers)
    expected = {"old": theirs.coef_[0, 0], "new": theirs.coef_[0, 1], "bias": theirs.intercept_[0]}
    assert refit({"old": 1, "bias": 0}, every) == pytest.approx(expected, rel=0.01)


def test_a_few_trials_of_one_answer_hardly_move_it():
    start = {"old": 1.0, "bias": 0.0}
    assert refit(start, []) == start
    # Two sure misses pull with a force of 2, against a variance of 0.3 squared.
    moved = refit(start, [Trial("", {"old": -20.0}, True)] * 2)
    assert moved == pytest.approx({"old": 1, "bias": 0.18}, abs=1e-3)


def test_evidence_that_hardly_varies_keeps_nearly_its_weight():
    rng = np.random.default_rng(0)
    steady = [Trial("", {"old": 0.72 + 1e-4 * n}, n < 5) for n in rng.permutation(10).tolist()]
    assert refit({"old": 3.75, "bias": 0}, steady)["old"] == pytest.approx(3.75, abs=0.01)
