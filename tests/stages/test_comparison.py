import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pysnid import Turn, UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.rttm import write_rttm
from pysnid.metrics.bootstrap import bootstrap
from pysnid.metrics.comparison import Tally
from pysnid.stages.comparison import compare, write_tallies
from pysnid.stages.runner import Run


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
        tallies = {"DER": {f"tape{n}": Tally(part, 100) for n, part in enumerate(parts)}}
        write_tallies(tallies, tmp_path / system / "scores")
    out = tmp_path / "ours/comparison"
    compare(Run("compare", out), baseline=tmp_path / "ours")
    _, ours, better = csv.reader((out / "comparison.csv").read_text().splitlines())
    assert ours[1:6] == ["ours", "3", "50.0", "10.0", "90.0"]
    assert better[1:] == ["'=better", "3", "48.0", "8.0", "88.0", "-2.0", "-2.0", "-2.0"]
    assert "elsewhere is left out" in (out / "comparison.txt").read_text()


@pytest.mark.parametrize(
    ("theirs", "is_paired"),
    [("52.17,", True), ("52.167,ab12", True), ("52.167,cd34", False), ("60,", False)],
)
def test_systems_pair_only_on_the_same_reference(tmp_path, theirs, is_paired):
    write_tallies({"DER": {"tape": Tally(5, 52.167, "ab12")}}, tmp_path / "ours/scores")
    (tmp_path / "theirs/scores").mkdir(parents=True)
    table = f"measure,unit,part,whole,reference\nDER,tape,4,{theirs}\n"
    (tmp_path / "theirs/scores/tallies.csv").write_text(table)
    compare(Run("compare", tmp_path / "ours/comparison"), baseline=tmp_path / "ours")
    text = (tmp_path / "ours/comparison/comparison.txt").read_text()
    assert ("-1.9" in text, "as for tape" in text) == (is_paired, not is_paired)


@pytest.fixture
def hypotheses(pysnid):
    """On each tape, `late` changes singer 2 s later than `early`, which is wrong by 1, 3 or 5 s."""
    for name, delay in {"ref": None, "early": 0, "late": 2}.items():
        timelines = {}
        for error in (1, 3, 5):
            change = 10 if delay is None else 10 + error + delay
            timelines[f"tape{error}"] = [Turn(0, change, "a"), Turn(change, 20, "b")]
        write_rttm(Path(f"{name}.rttm"), timelines)


def test_the_command_compares_hypotheses_with_the_first(pysnid, hypotheses):
    command = "score", "ref.rttm", "early.rttm", "late.rttm"
    _, early, late, *_ = pysnid(*command).out.splitlines()
    assert early.split() == ["DER", "early.rttm", "15.0", "5.0", "to", "25.0"]
    assert late.split() == [
        "late.rttm",
        "25.0",
        "15.0",
        "to",
        "35.0",
        "+10.0",
        "+10.0",
        "to",
        "+10.0",
    ]
    content = json.loads(pysnid(*command, "--json").out)
    assert content["systems"]["late.rttm"] == json.loads(
        pysnid("score", "ref.rttm", "late.rttm", "--json").out
    )
    for row in content["comparison"]:
        key = row["measure"].lower().replace(" ", "_")
        assert row["percent"] == pytest.approx(content["systems"][row["system"]][key], abs=0.01)
    assert "error: --uem absent: " in pysnid(*command, "--uem", "absent", status=1).err
    assert "error: absent: " in pysnid("score", "--json", "absent", "late.rttm", status=1).err


def test_a_recipe_scores_another_diarizers_rttm(hypotheses):
    for error in (1, 3, 5):
        write_wav(Path(f"tapes/tape{error}.wav"), np.zeros(20 * 16000))
    Run("prepare_recordings", Path("data")).call(["data=tapes", "reference=ref.rttm"])

    def score_rttm(name):
        run = Run("score_rttm", Path("exp", name, "scores"))
        run.call(["data=data/recordings", f"hypothesis={name}.rttm"])

    score_rttm("early")
    score_rttm("late")
    compare(Run("compare", Path("table")), baseline=Path("exp/early"))
    _, _, late, *_ = csv.reader(Path("table/comparison.csv").read_text().splitlines())
    # The collars leave 19 s of each tape.
    assert float(late[6]) == pytest.approx(100 * 2 / 19, abs=0.01)

    write_rttm(Path("other.rttm"), {"elsewhere": [Turn(0, 5, "a")]})
    with pytest.raises(UserError, match="--hypothesis has no turn in any of the recordings"):
        score_rttm("other")
