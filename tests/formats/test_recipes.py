import os

import pytest

from pysnid.errors import UserError
from pysnid.formats.recipes import copy_recipes


def test_a_second_copy_restores_what_is_missing(tmp_path):
    copy_recipes(tmp_path)
    (tmp_path / "utils/run.sh").unlink()
    copy_recipes(tmp_path)
    assert os.access(tmp_path / "utils/run.sh", os.X_OK)
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


def test_a_file_in_the_way_stops_the_whole_copy(tmp_path):
    (tmp_path / "utils").mkdir()
    (tmp_path / "utils/run.sh").write_text("mine")
    with pytest.raises(UserError, match=r"run\.sh: is in the way"):
        copy_recipes(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
