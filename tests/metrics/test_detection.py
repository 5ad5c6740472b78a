import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.metrics import det_curve, log_loss

from pysnid.metrics.detection import Detection


def test_a_case_to_check_by_hand():
    found = Detection(np.array([1.0, 3, 4, 5]), np.array([-2.0, -1, 0, 2]))
    assert found.eer == 25
    assert found.min_dcf(0.01) == pytest.approx(0.25)  # Over 2: one miss, and no false alarm.
    assert found.min_dcf(0.99) == pytest.approx(0.25)  # Over 0: the other way round.


def test_scores_that_say_nothing_cost_one():
    found = Detection(np.zeros(3), np.zeros(5))
    assert (found.min_dcf(), found.cllr) == pytest.approx((1, 1))


def scores(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(2, 2, 7 + 40 * seed).round(1), rng.normal(-2, 2, 300).round(1)


def test_costs_equal_those_of_scikit_learn():
    targets, nontargets = scores(1)
    labels, every = np.repeat([1, 0], [len(targets), 300]), np.append(targets, nontargets)
    alarms, misses, _ = det_curve(labels, every)
    weights = np.where(labels, 1 / len(targets), 1 / 300)
    nats = log_loss(labels, 1 / (1 + np.exp(-every)), sample_weight=weights)
    found = Detection(targets, nontargets)
    assert found.min_dcf(0.2) == pytest.approx((misses + 4 * alarms).min())
    assert found.cllr == pytest.approx(nats / np.log(2))


@pytest.mark.skipif(not shutil.which("compute-eer"), reason="Kaldi is not on the PATH")
@pytest.mark.parametrize("seed", range(8))
def test_the_eer_is_that_of_kaldi(seed):
    both = scores(seed)
    kinds = zip(both, ("target", "nontarget"), strict=True)
    text = "".join(f"{score} {label}\n" for own, label in kinds for score in own)
    done = subprocess.run(["compute-eer", "-"], input=text, capture_output=True, text=True)
    theirs = float(re.search(r"rate is (\S+)%", done.stderr)[1])
    assert Detection(*both).eer == pytest.approx(theirs, abs=1e-3)
