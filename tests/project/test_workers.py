import logging
import os
from pathlib import Path

import numpy as np
import pytest

from pysnid import Project, batch
from pysnid.formats.audio import write_wav
from pysnid.project import tapes
from pysnid.project.workers import in_processes
from pysnid.simulate.voices import make_voices, sing


def test_notes_and_errors_come_back(caplog):
    with in_processes(logging.getLogger("pysnid.any").warning) as warn:
        warn("%s is cut short", "a 100% tape")
    assert caplog.messages == ["a 100% tape is cut short"]
    with in_processes(os.stat) as stat, pytest.raises(FileNotFoundError, match="absent"):
        stat("absent")


def test_a_process_that_dies_is_one_error():
    with in_processes(os._exit) as leave, pytest.raises(ChildProcessError, match="was stopped"):
        leave(9)


def test_processes_give_what_threads_give(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, voice in enumerate(make_voices(2)):
        write_wav(Path(f"tapes/{number}.wav"), np.append(sing(voice, 6), np.zeros(8000)))
    Path("tapes/bad.wav").write_bytes(b"RIFF")
    Path("0.txt").write_text("1\t4\tAna\n")

    def diarized(out):
        project = Project(out)
        project.configure(link=True)
        project.add("tapes")
        project.correct("0.txt")
        failures = project.run()
        return failures, (out / "rttm").read_text()

    failures, rttm = diarized(Path("threads"))
    monkeypatch.setattr(tapes, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(tapes, "diarize_features", None)  # In this process alone.
    for module in (tapes, batch):
        monkeypatch.setattr(module, "allotted_cores", lambda: 2)
    assert diarized(Path("processes")) == (failures, rttm)
    assert (len(failures), "Ana" in rttm) == (1, True)
