"""The disks of Windows and macOS, imitated."""

import builtins
import io
import ntpath
import os
from pathlib import Path

import pytest

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.store.publishing import publishing

LIST = "start,end,singer,title\n0,3,amy,Jolene\n"


@pytest.fixture
def ignoring_case(monkeypatch, tmp_path):
    """Any spelling opens a file. One that is replaced keeps its spelling, as on macOS."""
    listdir, replace = os.listdir, os.replace

    def on_disk(path):
        if isinstance(path, int) or not Path(path).absolute().is_relative_to(tmp_path):
            return path
        found = tmp_path
        for part in Path(path).absolute().relative_to(tmp_path).parts:
            try:
                names = {name.lower(): name for name in listdir(found)}
            except OSError:
                names = {}
            found /= names.get(part.lower(), part)
        return found

    def patch(module, name):
        function = getattr(module, name)

        def call(path, *arguments, **options):
            return function(path if options.get("dir_fd") else on_disk(path), *arguments, **options)

        monkeypatch.setattr(module, name, call)

    def replace_or_respell(source, target):
        source, existing = Path(on_disk(source)), Path(on_disk(target))
        replace(source, existing.with_name(Path(target).name) if source == existing else existing)

    for name in ("stat", "lstat", "unlink", "mkdir", "rmdir"):
        patch(os, name)
    patch(io, "open")
    patch(builtins, "open")
    monkeypatch.setattr(os, "replace", replace_or_respell)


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
    Path("results/rttm").unlink()
    pysnid("diarize", "--out", "results")
    assert "night" in Path("results/rttm").read_text()


def test_a_name_whose_case_is_corrected_renames_its_track(tracks, ignoring_case, person):
    for name in ("Amy", "Amy", "AMY", "amy"):
        person.set_cell("out/tracks.csv", 0, singer=name)
        assert tracks() == [f"01 {name} - Jolene.flac"]


def publish(folder, name, text, inputs=()):
    with publishing(folder, "a command", inputs) as draft:
        write_text(draft / name, text)


@pytest.mark.parametrize("text", ["old", "new"])
def test_any_result_and_its_folder_may_change_their_case(ignoring_case, tmp_path, text):
    publish(tmp_path, "amy/song.txt", "old")
    publish(tmp_path, "Amy/Song.txt", text)
    (file,) = tmp_path.rglob("*.txt")
    assert (file, file.read_text()) == (tmp_path / "Amy/Song.txt", text)


def test_no_spelling_replaces_an_input_or_an_edited_file(ignoring_case, tmp_path):
    publish(tmp_path, "amy.txt", "ours")
    with pytest.raises(UserError, match="is an input"):
        publish(tmp_path, "other.txt", "new", inputs=[tmp_path / "AMY.txt"])
    (tmp_path / "amy.txt").write_text("theirs")
    with pytest.raises(UserError, match="has been edited"):
        publish(tmp_path, "Amy.txt", "new")
    assert (tmp_path / "amy.txt").read_text() == "theirs"


def test_ids_that_differ_only_in_case_get_a_file_each(pysnid, write_tape):
    write_tape("one/tape.wav", turns=1)
    write_tape("two/Tape.wav", turns=1, seed=1)
    write_text(Path("data/wav.scp"), "Tape two/Tape.wav\ntape one/tape.wav\n")
    pysnid("diarize", "data", "--out", "out", "--format", "eaf")
    pysnid("export", "out", "--out", "handed", "--audio")
    for pattern in ("out/*.eaf", "handed/*.eaf", "handed/audio/*"):
        assert len({path.name.lower() for path in Path().glob(pattern)}) == 2
