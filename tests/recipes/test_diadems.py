import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from random import Random

import kaldiio
import numpy as np
import pytest

from pysnid.store.index import read_index

RESULTS = ("results/rttm", "results/uem", "results/turns.tsv", "scores/scores.txt")


def results(work):
    return {name: (work / "exp/paper" / name).read_text() for name in RESULTS}


@pytest.fixture(scope="module")
def options(tapes):
    return "diadems", "--data", tapes, "--method", "paper"


@pytest.fixture(scope="module")
def unbroken(recipe, options, tmp_path_factory):
    work = tmp_path_factory.mktemp("unbroken")
    recipe(*options, "--work", work)
    return work


def test_tuned_and_linked_under_an_awkward_path_it_equals_the_command(recipe, tapes, tmp_path):
    work = tmp_path / "my JOB $(touch x) 'work' [1]"
    before = {path: path.stat().st_mtime_ns for path in tapes.rglob("*")}
    extras = "--link", "true", "--format", "eaf"
    done = recipe("diadems", "--data", tapes, "--dev", tapes, "--work", work, *extras)
    exp = work / "exp/default"
    assert "best single penalty" in done.stdout
    assert (der := json.loads((exp / "scores/scores.json").read_text())["der"]) < 15
    assert re.search(rf"\nDER +default +{der:.1f} ", done.stdout)
    assert (exp / "results/timelines/tape1.png").exists()
    assert (exp / "results/tape1.eaf").exists()
    assert {path: path.stat().st_mtime_ns for path in tapes.rglob("*")} == before

    command = "diarize", tapes, "--link", "--config", exp / "tuning/tuned.conf"
    subprocess.run(
        [sys.executable, "-m", "pysnid", *command, "--out", tmp_path / "out"], check=True
    )
    for name in ("rttm", "uem", "turns.tsv", "items.csv"):
        assert (tmp_path / "out" / name).read_text() == (exp / "results" / name).read_text()


@pytest.mark.slow
def test_stages_and_jobs_change_nothing(recipe, options, unbroken, tmp_path):
    recipe(*options, "--work", tmp_path, "--nj", 2, "--stop-stage", 3)
    early = recipe(*options, "--work", tmp_path, "--stage", 5, status=1)
    assert "dcap: is missing; run again with --stage 4" in early.stderr
    recipe("diadems", "--method", "paper", "--work", tmp_path, "--nj", 2, "--stage", 4)
    assert results(tmp_path) == results(unbroken)


def test_features_are_a_kaldi_data_directory(recipe, options, tmp_path):
    recipe(*options, "--work", tmp_path, "--stop-stage", 1)
    folder = tmp_path / "data/features/paper/recordings/mfcc"
    matrices = kaldiio.load_scp(str(folder / "feats.scp"))
    assert {key: matrices[key].shape[1] for key in matrices} == {"tape1": 13, "tape2": 13}
    assert (folder / "spk2utt").read_text() == "tape1 tape1\ntape2 tape2\n"


def test_a_clustering_threshold_needs_no_earlier_stage(recipe, options, tmp_path):
    options = *options, "--work", tmp_path, "--config", tmp_path / "my.conf", "--stop-stage", 5

    def singers_with(penalty, *more):
        (tmp_path / "my.conf").write_text(f"--cluster-penalty={penalty}\n")
        recipe(*options, *more)
        table = (tmp_path / "exp/paper_my/singers/turns.tsv").read_text()
        arks = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.ark")}
        return len({*re.findall(r"singer\d+", table)}), arks

    count, arks = singers_with(1)
    assert count > 1
    assert singers_with(1000, "--stage", 5) == (1, arks)


@pytest.mark.slow
def test_killed_at_any_moment_it_carries_on(start_recipe, recipe, options, unbroken, tmp_path):
    options, moments = (*options, "--nj", 2), Random(0)
    for stage in (1, 4, 8):
        process = start_recipe(*options, "--work", tmp_path)
        next(line for line in process.stderr if line.startswith(f"Stage {stage}"))
        time.sleep(moments.uniform(0.3, 2))
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    # Two at once, which must also leave each other alone.
    rival = start_recipe(*options, "--work", tmp_path, "--stop-stage", 4)
    recipe(*options, "--work", tmp_path)
    rival.communicate()
    assert rival.returncode == 0
    assert results(tmp_path) == results(unbroken)


@pytest.mark.slow
def test_after_a_full_disk_it_carries_on(recipe, options, unbroken, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=200k", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    try:
        full = recipe(*options, "--work", tmp_path, status=1)
        # libsndfile does not say why it could not write the listening copy.
        assert "No space left" in full.stderr or "is the disk full?" in full.stderr
        assert not [*tmp_path.rglob("feats.scp")]
        subprocess.run(["mount", "-o", "remount,size=100m", tmp_path], check=True)
        recipe(*options, "--work", tmp_path)
        assert results(tmp_path) == results(unbroken)
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_only_new_or_changed_audio_is_done_and_a_bad_file_fails_alone(recipe, tapes, tmp_path):
    source = shutil.copytree(tapes / "audio", tmp_path / "source")
    first, second = sorted(source.iterdir())
    options = "diadems", "--data", source, "--method", "paper", "--work", tmp_path / "work"
    recipe(*options, "--stop-stage", 1)

    shutil.copy(first, second)
    (source / "broken.wav").write_text("not audio")
    stale = recipe(*options, "--stage", 3, status=1)
    assert "run again with --stage 0" in stale.stderr
    done = recipe(*options, status=1)
    assert "make_features: 2 of 3 to do" in done.stderr
    assert "broken.wav: holds no audio" in done.stderr
    lines = (tmp_path / "work/exp/paper/results/rttm").read_text().splitlines()
    assert {line.split()[1] for line in lines} == {"tape1", "tape2"}


def test_a_failed_job_stops_the_recipe_and_shows_its_log(recipe, options, tmp_path):
    runner = tmp_path / "runner"
    runner.write_text('#!/bin/sh\nexec run.sh "$1" "$2" ls /no-such-node\n')
    runner.chmod(0o755)
    failed = recipe(*options, "--work", tmp_path, status=1, environment={"train_cmd": str(runner)})
    assert "make_features.1.log" in failed.stderr
    assert "no-such-node" in failed.stderr
    assert "Stage 3" not in failed.stderr


def test_without_data_it_goes_on_with_its_corpus_and_takes_in_edits(recipe, tapes, tmp_path):
    options = "diadems", "--method", "paper", "--work", tmp_path
    recipe(*options, "--data", tapes, "--stop-stage", 8)
    rttm = tmp_path / "exp/paper/results/rttm"
    rttm.write_text(rttm.read_text().replace("singer1", "Alto", 1))
    assert re.search("took in your edits: marking .* as Alto", recipe(*options).stderr)
    done = results(tmp_path)
    assert [line.split()[1] for line in done["results/rttm"].splitlines() if "Alto" in line] == [
        "tape1"
    ]
    assert done["results/turns.tsv"].count("\tyes\t") == 1
    assert not (tmp_path / "data/demo").exists()
    (tmp_path / "exp/paper/results/report.html").unlink()  # Scoring does without stage 8.
    recipe(*options, "--stage", 9)


@pytest.mark.slow
def test_a_second_run_does_nothing_and_a_purged_cache_heals(recipe, options, tmp_path):
    options = *options, "--work", tmp_path, "--link", "true"
    recipe(*options)
    before = results(tmp_path)
    assert "to do" not in recipe(*options).stderr
    cached = [*tmp_path.glob("data/analyses/**/*.*"), *tmp_path.glob("exp/*/*/cache/**/*.*")]
    for path in sorted(cached)[::2]:
        path.unlink()
    recipe(*options)
    assert results(tmp_path) == before

    copy = tmp_path / "exp/paper/linked/singers.csv"
    copy.write_text(copy.read_text("utf-8").replace("singer1,,", "singer1,Alto,"), "utf-8")
    recipe(*options)
    assert "Alto" in results(tmp_path)["results/rttm"]
    assert copy.read_bytes() == (tmp_path / "exp/paper/results/singers.csv").read_bytes()


@pytest.mark.slow
def test_a_work_folder_keeps_its_voice_model(recipe, tapes, tmp_path, campplus):
    options = ("--data", tapes, "--dev", tapes, "--link", "true", "--work", tmp_path, "--nj", 2)
    recipe("diadems", *options, "--voice-model", campplus)
    rttm = (tmp_path / "exp/default/results/rttm").read_text()
    assert {line.split()[7] for line in rttm.splitlines()} == {"singer1", "singer2"}
    assert "campplus" in (tmp_path / "exp/default/results/roster/index.json").read_text()
    again = recipe("diadems", *options, environment={"PYSNID_VOICE_MODEL": "builtin"})
    assert "to do" not in again.stderr


@pytest.mark.slow
def test_its_index_reuses_the_embeddings_as_the_commands_does(recipe, tapes, tmp_path, campplus):
    recipe("diadems", "--data", tapes, "--work", tmp_path, "--voice-model", campplus)
    command = "diarize", tapes, "--voice-model", campplus, "--out", tmp_path / "out"
    subprocess.run([sys.executable, "-m", "pysnid", *command], check=True)
    vectors = []
    for folder in ("exp/default/results", "out"):
        parts = read_index(tmp_path / folder).contents().values()
        vectors.append([voice.vector for of_tape in parts for _, voice in of_tape])
    assert vectors[0]
    np.testing.assert_allclose(*vectors, atol=1e-3)
