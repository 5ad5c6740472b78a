import errno
import fcntl

import pytest

from pysnid.errors import UserError
from pysnid.formats.files import write_text
from pysnid.store.folders import lock_for_children
from pysnid.store.publishing import Manners, publishing


def publish(folder, files, command="a command", inputs=(), editable=False):
    with publishing(folder, command, inputs, Manners(lambda name: editable)) as draft:
        for name, text in files.items():
            write_text(draft / name, text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_our_results_are_replaced_and_removed_and_other_files_stay(tmp_path):
    (tmp_path / "notes").write_text("theirs")
    publish(tmp_path, {"a": "1", "old/b": "1", "edited": "1"})
    (tmp_path / "edited").write_text("theirs")
    publish(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2", "edited": "theirs", "notes": "theirs"}
    assert not (tmp_path / "old").exists()


def test_a_file_in_the_way_stops_everything(tmp_path):
    publish(tmp_path, {"a": "1"})
    (tmp_path / "z").write_text("theirs")
    with pytest.raises(UserError, match="z: was not written by pysnid"):
        publish(tmp_path, {"a": "2", "z": "2"})
    assert contents(tmp_path) == {"a": "1", "z": "theirs"}


def test_an_edited_file_stays_and_ours_goes_beside_it(tmp_path):
    publish(tmp_path, {"a.eaf": "1"})
    (tmp_path / "a.eaf").write_text("theirs")
    for version in "23":
        publish(tmp_path, {"a.eaf": version}, editable=True)
        assert contents(tmp_path) == {"a.eaf": "theirs", "a.new.eaf": version}


def test_a_failure_publishes_nothing(tmp_path):
    publish(tmp_path, {"a": "1"})
    with pytest.raises(ZeroDivisionError), publishing(tmp_path, "a command") as draft:
        write_text(draft / "a", "2")
        write_text(draft / "b", str(1 / 0))
    assert contents(tmp_path) == {"a": "1"}


def test_a_folder_is_its_owners_until_it_is_emptied(tmp_path):
    publish(tmp_path, {"a": "1", "part/b": "1"})
    with pytest.raises(UserError, match="holds the output of a command"):
        publish(tmp_path, {"c": "2"}, "another")
    with pytest.raises(UserError, match="is a part of the output"):
        publish(tmp_path / "part", {"c": "2"}, "another")
    for name in ("a", "part/b"):
        (tmp_path / name).unlink()
    publish(tmp_path, {"c": "2"}, "another")
    assert contents(tmp_path) == {"c": "2"}


@pytest.mark.parametrize("source", ["1/wav.scp", "1"])
def test_an_input_is_not_replaced(tmp_path, source):
    publish(tmp_path, {"1/wav.scp": "a a.wav"})
    with pytest.raises(UserError, match="is an input"):
        publish(tmp_path, {"2/wav.scp": ""}, inputs=[tmp_path / source])
    assert (tmp_path / "1/wav.scp").exists()


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
@pytest.mark.filterwarnings("ignore:.*flock")
def test_a_file_system_without_locks_still_gets_its_results(tmp_path, monkeypatch, caplog, number):
    def flock(descriptor, operation):
        raise OSError(number, "no locks here")

    monkeypatch.setattr(fcntl, "flock", flock)
    lock_for_children(tmp_path)
    publish(tmp_path, {"a": "1"})
    assert contents(tmp_path) == {"a": "1"}
    assert caplog.text.count("cannot lock") == 1
