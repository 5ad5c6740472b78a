"""The data tools under Kaldi's names, and so the commands behind them."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pysnid.formats.audio import Audio, Command, write_wav
from pysnid.formats.kaldi.datadir import format_recording
from pysnid.formats.kaldi.tables import read_table

UTILS = Path(__file__).parents[2] / "utils"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSNID_PYTHON", sys.executable)
    monkeypatch.setenv("PATH", f"{UTILS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        ended = subprocess.run(command, shell=True, capture_output=True)
        assert ended.returncode == status, ended.stderr
        return ended

    return run


def test_from_a_folder_through_every_tool(run):
    for name in ("ann/$(touch ran).wav", "ann/b.wav", "bob/c.wav"):
        write_wav(Path("my audio", name), np.zeros(160))
    Path("my audio/bob/bad.wav").touch()
    assert b"bad.wav: holds no audio" in run("pysnid data import 'my audio' 'all data'", 1).stderr

    run("subset_data_dir.sh --first 'all data' 2 ann")
    Path("list").write_text("bob\n")
    run("subset_data_dir.sh --spk-list list 'all data' bob")
    run("combine_data.sh both ann bob")
    Path("both/spk2utt").unlink()
    assert b"spk2utt: is missing" in run("validate_data_dir.sh --no-text both", 1).stderr
    run("validate_data_dir.sh --no-spk-sort both")
    run("fix_data_dir.sh both && split_data.sh --per-utt both 3")
    run("validate_data_dir.sh --no-feats both/split3utt/2")
    assert read_table(Path("both/split3utt/2/utt2spk")) == {"ann-touch_ran": "ann"}
    assert not Path("ran").exists()


@pytest.mark.parametrize("location", [Path("$(touch ran) 'é'|"), Command("true; cat a.wav")])
def test_other_tools_get_the_chosen_channel_from_our_pipes(run, location):
    for name in ("a.wav", "$(touch ran) 'é'|"):
        write_wav(Path(name), np.array([[0.25, 0.5], [-0.25, -0.5]]))
    output = run(format_recording(Audio(location, channel=1)).removesuffix("|")).stdout
    assert soundfile.read(io.BytesIO(output))[0].tolist() == [0.5, -0.5]
    assert not Path("ran").exists()
