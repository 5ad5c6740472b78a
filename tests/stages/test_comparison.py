import csv

import numpy as np
import pytest
from scipy import stats

from pysnid.metrics.bootstrap import bootstrap
from pysnid.stages.comparison import Compare, write_tallies
from pysnid.stages.runner import run_here


def test_the_interval_is_that_of_scipy():
    rng = np.random.default_rng(1)
    parts, wholes = rng.uniform(0, 20, 40), rng.uniform(50, 150, 40)
    theirs = stats.bootstrap(
        (parts, wholes), lambda p, w: 100 * p.sum() / w.sum(), paired=True, method="percentile"
    )
    ours = bootstrap(np.column_stack([parts, wholes]))
    assert ours[1:] == pytest.approx(theirs.confidence_interval, abs=0.25)


def test_a_recording_without_singing_adds_its_false_alarms():
    assert bootstrap([(1, 10), (2, 0)]) == (30, 10, 30)


def test_a_steady_gain_shows_through_a_wide_spread(tmp_path):
    errors = {"ours": (10, 50, 90), "=better": (8, 48, 88), "elsewhere": (1, 1)}
    for system, parts in errors.items():
        tallies = {"DER": {f"tape{n}": (part, 100) for n, part in enumerate(parts)}}
        write_tallies(tallies, tmp_path / system / "scores")
    out = tmp_path / "ours/comparison"
    run_here(Compare(baseline=tmp_path / "ours", out=out))
    _, ours, better = csv.reader((out / "comparison.csv").read_text().splitlines())
    assert ours[1:6] == ["ours", "3", "50.0", "10.0", "90.0"]
    assert better[1:] == ["'=better", "3", "48.0", "8.0", "88.0", "-2.0", "-2.0", "-2.0"]
    assert "scored on other data: elsewhere." in (out / "comparison.txt").read_text()
