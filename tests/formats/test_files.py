import pytest

from pysnid.errors import UserError
from pysnid.formats.files import publishing, read_text, write_text


def publish(folder, files, **options):
    with publishing(folder, **options) as draft:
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
        publish(tmp_path, {"a.eaf": version}, editable=lambda name: True)
        assert contents(tmp_path) == {"a.eaf": "theirs", "a.new.eaf": version}


def test_a_failure_publishes_nothing(tmp_path):
    publish(tmp_path, {"a": "1"})
    with pytest.raises(ZeroDivisionError), publishing(tmp_path) as draft:
        write_text(draft / "a", "2")
        write_text(draft / "b", str(1 / 0))
    assert contents(tmp_path) == {"a": "1"}


def test_text_that_is_not_utf8_is_named_with_its_line(tmp_path):
    (tmp_path / "table").write_bytes(b"a 1\nZo\xeb 2\n")
    with pytest.raises(UserError, match="table:2: is not UTF-8"):
        read_text(tmp_path / "table")
