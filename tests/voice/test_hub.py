"""Fetching the default network from a stand-in hub, each time in a new process."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import serving_hub, write_network

from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import make_voices, sing
from pysnid.voice.hub import FILE

# The stand-in's file has another digest and size than the real one, and passes for CAM++ by those.
PYSNID = """
import sys
from pysnid.cli.main import main
from pysnid.voice import hub, speaker_network, whitening
hub.SHA256, speaker_network.CAMPPLUS_SIZE, whitening.NUM_VOICES = sys.argv.pop(1), 48, 3
main()
"""


@pytest.fixture
def hub(tmp_path):
    with serving_hub(write_network(tmp_path / "served.onnx").read_bytes()) as server:
        yield server


@pytest.fixture
def run(hub, tmp_path):
    write_wav(tmp_path / "people/ana.wav", sing(make_voices(1)[0], 6))
    digest = hashlib.sha256(hub.contents[0]).hexdigest()
    ours = ("HF_", "PYSNID_", "XDG_")
    inherited = {name: text for name, text in os.environ.items() if not name.startswith(ours)}

    def pysnid(*words, status=0, **variables):
        environment = {
            "HOME": str(tmp_path / "home"),
            "HF_ENDPOINT": hub.address,
            "HF_TOKEN": "secret",
        }
        ended = subprocess.run(
            [sys.executable, "-c", PYSNID, digest, *words],
            cwd=tmp_path,
            env=inherited | environment | variables,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == status, ended.stderr
        return ended.stderr

    return pysnid


def network_of(folder):
    decisions = json.loads(Path(folder, "decisions.json").read_text())
    return decisions["settings"]["voice_model"]


def test_it_is_fetched_once_and_without_whisper_or_a_token(run, hub, tmp_path):
    assert "Fetching the voice model CAM++" in run(
        "enroll", "--singing", "people", "--out", "model"
    )
    assert {path.rpartition("/")[2] for path, _ in hub.requests} == {FILE}
    assert not any("secret" in str(headers) for _, headers in hub.requests)
    hub.requests.clear()
    assert "Fetching" not in run("diarize", "people", "--out", "out")
    assert (hub.requests, network_of(tmp_path / "out")) == ([], "campplus")


def test_a_damaged_download_or_cache_is_fetched_again(run, hub, tmp_path):
    whole = hub.contents[0]
    hub.contents.insert(0, whole[::-1])
    run("embed", "people", "--out", "one")
    (cached,) = (tmp_path / "home").rglob(FILE)
    assert cached.read_bytes() == whole
    cached.write_bytes(whole[:100])
    assert "Fetching" in run("embed", "people", "--out", "two")
    assert cached.read_bytes() == whole


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("forbidden", "HTTP status 403"),
        ("silent", "no answer within"),
        ("closed", "Connection refused"),
        ("damaged", "damaged twice"),
    ],
)
def test_without_it_one_note_gives_the_cause_and_the_run_goes_on(run, hub, tmp_path, fault, cause):
    if fault == "forbidden":
        hub.status = 403
    elif fault == "silent":
        hub.is_awake.clear()
    elif fault == "damaged":
        hub.contents = [b"something else"]
    else:
        hub.shutdown()
        hub.server_close()
    notes = run("diarize", "people", "--out", "out").splitlines()
    (note,) = (line for line in notes if line.startswith("warning"))
    assert cause in note
    assert "--voice-model" in note
    assert network_of(tmp_path / "out") == "builtin"


def test_asking_for_it_by_name_makes_that_an_error_but_a_model_needs_no_hub(run, hub, tmp_path):
    run("enroll", "--singing", "people", "--out", "model")
    hub.status, elsewhere = 503, {"HOME": str(tmp_path / "elsewhere")}
    asked = ("diarize", "people", "--out", "out", "--voice-model", "campplus")
    assert "503" in run(*asked, status=1, **elsewhere)
    assert not (tmp_path / "out").exists()
    hub.requests.clear()
    run("identify", "model", "people", **elsewhere)
    run("diarize", "people", "--out", "out", "--singers", "model", **elsewhere)
    assert network_of(tmp_path / "out") == str(tmp_path / "model/network/campplus.onnx")
    assert hub.requests == []
