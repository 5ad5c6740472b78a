"""The disks of Windows and macOS, imitated."""

import ntpath
import os
from pathlib import Path

import pytest

from pysnid.review.runs import Rerun
from pysnid.store.results import Results

LIST = "start,end,singer,title\n0,3,amy,Jolene\n"


@pytest.fixture
def tracks(pysnid, write_tape):
    """Cuts one track from card/night.wav again, as has been done once. Gives the tracks' names."""

    def cut(*words):
        pysnid("tracks", *words, "--out", "out", "--format", "flac")
        return sorted(path.name for path in Path("out").glob("*.flac"))

    write_tape("card/night.wav", turns=1)
    Path("out").mkdir()
    Path("out/tracks.csv").write_text(LIST)
    cut("card/night.wav")
    return cut


def test_the_recordings_may_be_on_another_drive(tracks, pysnid, monkeypatch, tmp_path):
    pysnid("diarize", "card", "--out", "results")
    card, relpath = tmp_path / "card", os.path.relpath

    def with_drive(path):
        return ("E:" if Path(path).absolute().is_relative_to(card) else "C:") + str(path)

    def relpath_on_windows(path, start="."):
        ntpath.relpath(with_drive(path), with_drive(start))
        return relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", relpath_on_windows)
    assert tracks() == ["01 amy - Jolene.flac"]
    assert Rerun.of(Results.at(Path("results"))).data == card
