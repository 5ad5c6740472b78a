"""Both demos as a new user runs them, and then through Slurm."""

import csv
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

EGS = Path(__file__).parents[2] / "egs"
RESULTS = {
    "diadems": ["results/turns.tsv", "results/rttm", "scores/scores.json"],
    "snid_karaoke": ["results/decisions.csv", "accompanied/decisions.csv", "tracks/tracks.csv"],
}


def run_demo(recipe, work, jobs, environment):
    """The folder of its results."""
    demo = subprocess.run(
        [EGS / recipe / "run.sh", "--nj", jobs, "--work", work],
        env=environment | {"PYSNID_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert "synthetic" in demo.stdout
    return work / "exp/default"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    environment = os.environ | {"train_cmd": "run.sh"}
    return cache(lambda recipe: run_demo(recipe, tmp_path_factory.mktemp(recipe), "1", environment))


def test_the_diarization_demo_tells_its_soloists_apart(local):
    scores = json.loads((local("diadems") / "scores/scores.json").read_text())["recordings"]
    assert scores["two_soloists"]["der"] < 5
    assert scores["three_soloists"]["der"] < 5


def test_the_karaoke_demo_ends_with_a_named_track_for_each_song(local):
    folder = local("snid_karaoke") / "tracks"
    tracks = list(csv.DictReader((folder / "tracks.csv").read_text("utf-8-sig").splitlines()))
    assert [track["singer"] for track in tracks] == ["voice1", "voice2", "voice2", "voice3"]
    assert all((folder / track["file"]).is_file() for track in tracks)


@pytest.mark.parametrize(
    "recipe", ["diadems", pytest.param("snid_karaoke", marks=pytest.mark.slow)]
)
def test_slurm_and_the_number_of_jobs_change_no_result(slurm, local, tmp_path, recipe):
    cluster = run_demo(recipe, tmp_path, "2", slurm | {"train_cmd": "slurm.sh"})
    for name in RESULTS[recipe]:
        assert (cluster / name).read_bytes() == (local(recipe) / name).read_bytes()
    folders = ["squeue", "--noheader", "--states=all", "--format=%Z"]
    assert recipe in subprocess.check_output(folders, env=slurm, text=True)
