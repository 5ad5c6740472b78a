"""Methods of a user's own, as docs/own-methods.md shows them."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import pysnid as api
from pysnid import methods
from pysnid.custom import CustomDiarizer, CustomIdentifier, Turn
from pysnid.formats.audio import write_wav
from pysnid.pipelines.methods import choose_method
from pysnid.project import tapes as project_tapes
from pysnid.simulate.voices import make_voices, sing
from pysnid.stages.runner import Run

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/own-methods.md").read_text(encoding="utf-8")
EXAMPLE = "\n\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))


def forget_methods():
    """Be as a new process, which has imported nobody's file."""
    sys.modules.pop("my_methods", None)
    for classes in methods._custom.values():
        classes.clear()


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    path = tmp_path / "my_methods.py"
    path.write_text(EXAMPLE)
    monkeypatch.setenv("PYSNID_METHODS", str(path))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    yield path
    forget_methods()


@pytest.fixture
def songs(tmp_path):
    for name, voice in zip(("low", "high"), make_voices(2), strict=True):
        for seed in range(2):
            write_wav(tmp_path / f"songs/{name}/{seed}.wav", sing(voice, 4, seed))
        write_wav(tmp_path / f"clips/{name}.wav", sing(voice, 4, seed=9))


def labels(folder):
    return {line.split()[7] for line in Path(folder, "rttm").read_text().splitlines()}


def test_the_commands_of_the_page_work(pysnid, write_tape, songs, example):
    write_tape("tapes/tape.wav", turns=2)
    (block,) = re.findall(r"```bash\n(.*?)```", PAGE, re.DOTALL)
    for line in block.splitlines()[1:]:
        shown = pysnid(*line.split()[1:])
    answers = dict(line.split("\t")[:2] for line in shown.out.splitlines()[1:])
    assert answers == {"low": "low", "high": "high"}
    assert len(labels("results")) > 1

    # The project remembers the method, and notices a change to its code.
    example.write_text(EXAMPLE.replace("self.threshold, ", "2 + self.threshold, "))
    forget_methods()
    pysnid("diarize", "--out", "results")
    assert len(labels("results")) == 1


@pytest.mark.parametrize("name", ["cosine", "spectrum"])
def test_a_saved_model_gives_the_same_scores_and_can_unlearn(songs, name):
    model = api.enroll(singing="songs", method=name)
    api.save_model(model, "friends")
    before = api.identify(model, "clips/low.wav")
    assert before.singer == "low"
    assert api.identify("friends", "clips/low.wav").scores == pytest.approx(before.scores, abs=1e-4)

    unlearned = api.load_model("friends").unlearned("low/1.wav")
    fewer = api.enroll(singing={"low": ["songs/low/0.wav"]}, method=name)
    scores = [api.identify(each, "clips/low.wav").scores["low"] for each in (unlearned, fewer)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert api.identify(model, (np.zeros(16000), 16000)).singer == "unknown"


@pytest.mark.parametrize("stored", ["cosine", "my_methods", "my_methods:NearestMean", "{path}"])
def test_a_stored_name_imports_nothing(songs, example, monkeypatch, stored):
    api.save_model(api.enroll(singing="songs", method="cosine"), "friends")
    index = json.loads(Path("friends/model.json").read_text())
    assert str(example.parent) not in json.dumps(index)
    index["settings"]["method"] = stored.format(path=example)
    Path("friends/model.json").write_text(json.dumps(index))
    forget_methods()
    monkeypatch.delenv("PYSNID_METHODS")
    with pytest.raises(api.UserError, match=r"model\.json: there is no method .*PYSNID_METHODS"):
        api.load_model("friends")
    assert "my_methods" not in sys.modules  # Though its folder is still in sys.path.


def test_an_installed_package_needs_no_variable(tmp_path, monkeypatch):
    monkeypatch.delenv("PYSNID_METHODS")
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[pysnid.methods]\nahc = my_methods:Agglomerative\n")
    monkeypatch.syspath_prepend(tmp_path)
    Path("my.conf").write_text("--method=ahc\n--threshold=0.25\n")
    assert choose_method("diarization", config=Path("my.conf")).threshold == 0.25


def test_worker_processes_find_a_file_and_a_local_class_stays_here(write_tape, monkeypatch):
    @dataclass(frozen=True)
    class Halves(CustomDiarizer):
        name = "halves"

        def label(self, features, task):
            return [Turn(-5, 3, "b"), Turn(3, 6, "b"), Turn(6, 99, 7)]

    monkeypatch.setattr(project_tapes, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(project_tapes, "allotted_cores", lambda: 2)
    for seed in range(2):
        write_tape(f"tapes/{seed}.wav", turns=2, seed=seed)
    for name in ("ahc", "halves"):
        project = api.Project(name)
        project.add("tapes", method=name, num_singers=2)
        assert project.run() == []
        truth = {id_: [Turn(0, 6, "low"), Turn(6, 12, "high")] for id_ in "01"}
        assert api.score(truth, name, collar=0.25).total.der < 5
    turns = api.diarize("tapes/0.wav", method="halves", regions=[(1, 10)]).singing
    assert [(*turn.span, turn.label) for turn in turns] == [(1, 6, "singer1"), (6, 10, "singer2")]


def test_a_recipes_jobs_tune_it(write_tape, tmp_path):
    write_tape("dev/tape.wav", turns=2)
    lines = [f"SPEAKER tape 1 {6 * n} 6 <NA> <NA> v{n % 2} <NA> <NA>\n" for n in range(2)]
    Path("dev/tape.rttm").write_text("".join(lines))
    Path("my.conf").write_text("--method=ahc\n--threshold=2\n")
    Run("prepare_recordings", Path("data")).call(["data=dev", "dev=dev"])
    Run("make_features", Path("features")).call(["task=tuning", "data=data/dev", "config=my.conf"])
    command = [ROOT / "steps/tune.sh", "data/dev", "features", "tuning"]
    subprocess.run(command, env=os.environ | {"PYSNID_PYTHON": sys.executable}, check=True)
    assert choose_method("diarization", config=Path("tuning/tuned.conf")).threshold < 1
    assert "done" in Path("tuning/log/tune.1.log").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import numpy as np", "import nothing_such", r"my_methods\.py:3: cannot be imported"),
        ("def label", "def labels", "ahc must define `label`"),
        ('"ahc"', '"paper"', "there is a method 'paper' already"),
        ("float = 0.6", "float | None = None", "the setting --threshold of Agglomerative"),
    ],
)
def test_a_mistake_in_the_file_is_named(example, old, new, message):
    example.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(api.UserError, match=message):
        choose_method("diarization", "ahc")


def test_annotations_may_be_postponed(example):
    example.write_text("from __future__ import annotations\n" + EXAMPLE)
    assert (
        methods.method_from("diarization", "ahc", {"threshold": ("1", 1)}, example).threshold == 1
    )


def test_a_bad_score_is_refused(songs):
    class Broken(CustomIdentifier):
        name = "broken"

        def statistics(self, clip):
            return clip["mfcc"].sum(axis=0)

        def score(self, test, enrolled):
            return [np.nan, 0]

    with pytest.raises(api.UserError, match="finite number for each person"):
        api.identify(api.enroll(singing="songs", method="broken"), "clips/low.wav")
