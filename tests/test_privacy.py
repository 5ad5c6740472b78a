"""A run contacts nobody, except to download a model that it has announced.

Each run is a new process with an empty home folder. A server on loopback is both its hub and its
proxy, so it also sees what a compiled library would send elsewhere.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import serving_hub

from pysnid.formats.audio import write_wav
from pysnid.formats.encoder import REPOSITORY, REVISION
from pysnid.frontend.whisper import WEIGHTS
from pysnid.simulate.voices import make_voices, sing, speak

ROOT = Path(__file__).parents[1]
TOKEN = "hf_not_a_real_token"
CONTENT = b"These are not the weights."

# Python code could ignore the proxy, so each process also notes and stops any other connection.
WATCH_SOCKETS = """
import os, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        with open(os.environ["CONTACTS"], "a") as contacts:
            print(host, file=contacts)
        raise PermissionError(host)

sys.addaudithook(watch)
"""


@pytest.fixture
def hub():
    with serving_hub(CONTENT) as server:
        yield server


@pytest.fixture
def run(hub, tmp_path):
    (voice,) = make_voices(1)
    write_wav(tmp_path / "tape.wav", sing(voice, 6))
    write_wav(tmp_path / "memos/ana.wav", speak(voice, 6))
    (tmp_path / "home").mkdir()
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(WATCH_SOCKETS)
    address = hub.address
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path / "home"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(ROOT)]),
        "PYSNID_PYTHON": sys.executable,
        "CONTACTS": str(tmp_path / "contacts"),
        "PYSNID_VOICE_MODEL": "builtin",  # voice/test_hub.py tests the download of CAM++.
        "HF_ENDPOINT": address,
        "HF_TOKEN": TOKEN,
        "http_proxy": address,
        "https_proxy": address,
        "no_proxy": "127.0.0.1",
    }

    def run_watched(*command):
        ended = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert not (tmp_path / "contacts").exists(), (tmp_path / "contacts").read_text()
        # ONNX Runtime's telemetry keeps a device id, and events to send later, under this name.
        stored = [path.name.lower() for path in (tmp_path / "home").rglob("*")]
        assert "microsoft" not in " ".join(stored)
        return ended

    return run_watched


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-m", "pysnid", "diarize", "tape.wav", "--out", "out"],
        [sys.executable, "-c", "import pysnid; pysnid.diarize('tape.wav')"],
        [sys.executable, "-c", "import pysnid, onnxruntime; pysnid.diarize('tape.wav')"],
        [ROOT / "egs/diadems/run.sh", "--data", "tape.wav", "--nj", "1", "--work", "work"],
    ],
    ids=["command", "Python", "a program that uses ONNX Runtime too", "recipe"],
)
def test_analysing_audio_contacts_nobody(run, hub, command):
    ended = run(*command)
    assert ended.returncode == 0, ended.stderr
    assert hub.requests == []


def test_a_download_is_announced_anonymous_and_made_once(run, hub):
    enroll = [sys.executable, "-m", "pysnid", "enroll", "--out", "model", "--speech", "memos"]
    assert f"Fetching {REPOSITORY}" in run(*enroll).stderr
    assert {path for path, _ in hub.requests} == {f"/{REPOSITORY}/resolve/{REVISION}/{WEIGHTS}"}
    for _, headers in hub.requests:
        assert TOKEN not in str(headers)
        assert "torch" not in headers["User-Agent"]  # Telemetry lists what is installed.

    hub.requests.clear()
    assert "Fetching" not in run(*enroll).stderr
    assert hub.requests == []
