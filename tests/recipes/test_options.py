import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("diadems", "--stop-stage", "last"),
        ("diadems", "--stage", "12"),
        ("diadems", "--method", "my.py:Mine"),
        ("diadems", "--hypothesis", "absent"),
        ("diadems", "--dev", "absent"),
        ("diadems", "--max-singers", "0"),
        ("diadems", "--dev-xvectors", __file__),
        ("snid_karaoke", "--draws", "1.5"),
        ("snid_karaoke", "--night", "absent"),
        ("models", "--name", "mine"),
        ("models", "--tapes", __file__),
    ],
)
def test_a_bad_option_is_named_before_any_stage_runs(recipe, tmp_path, name, option, value):
    (line,) = recipe(name, "--work", tmp_path, option, value, status=1).stderr.splitlines()
    assert f"run.sh: {option} " in line


@pytest.mark.parametrize("script", sorted(ROOT.glob("steps/*.sh")), ids=lambda path: path.name)
def test_a_step_names_an_option_that_comes_too_late(script):
    ended = subprocess.run([script, "a", "b", "--nj", "2"], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "the option --nj must come before the arguments" in ended.stderr


def test_a_late_stage_of_the_models_needs_no_corpus_of_the_earlier_ones(recipe, tmp_path):
    done = recipe("models", "--work", tmp_path / "work", "--data", tmp_path, "--stage", 7)
    assert [line[:7] for line in done.stderr.splitlines()] == [
        "Stages ",
        *("Stage 7", "  Skipp", "Stage 8", "  Skipp", "Stage 9", "  Skipp"),
    ]
