"""Beginning a project, and its analysis in another process."""

import shutil
import time

import pytest

from pysnid.app.library import Library
from pysnid.errors import UserError


def finish(session):
    while jobs := session.background.running():
        jobs[0].wait()
        time.sleep(0.01)


def ready(session):
    return {row["name"]: row["isReady"] for row in session.overview()["recordings"]}


def test_a_project_needs_a_name_of_its_own(tmp_path):
    library = Library.of_folder(tmp_path / "projects")
    name = library.create("../Tapes: 1987", is_night=False)
    assert [path.name for path in tmp_path.iterdir()] == ["projects"]
    assert [project["name"] for project in library.view()["projects"]] == [name]
    for title in (name.upper(), "Friends"):
        with pytest.raises(UserError, match="is taken"):
            library.create(title, is_night=True)


def test_a_cancelled_run_waits_and_an_interrupted_one_goes_on(tapes, tmp_path):
    source = shutil.copytree(tapes, tmp_path / "tapes")
    (source / "bad.wav").write_text("not sound")

    def restart(library):
        library.close()
        library = Library.of_folder(tmp_path / "projects")
        library.resume()
        return library, library.session("Tapes")

    library = Library.of_folder(tmp_path / "projects")
    session = library.session(library.create("Tapes", is_night=False))
    session.chores.add(str(source))
    session.background.cancel(session.state()["jobs"][0]["id"])
    library, session = restart(library)
    assert (session.state()["isPaused"], session.state()["jobs"]) == (True, [])

    session.background.analyse()
    library, session = restart(library)
    finish(session)
    assert ready(session) == {"one.wav": True, "two.wav": True}
    (failure,) = session.state()["failures"]
    assert "bad.wav" in failure
    assert not session.state()["isPaused"]
    library.close()


def test_a_bad_file_does_not_spoil_a_night(tapes, tmp_path):
    source = tmp_path / "phone"
    source.mkdir()
    shutil.copy(tapes / "one.wav", source)
    (source / "bad.wav").write_text("not sound")
    library = Library.of_folder(tmp_path / "projects")
    session = library.session(library.create("Friday", is_night=True))
    session.chores.add(str(source))
    finish(session)
    assert session.overview()["files"] == ["one.wav"]
    assert ["bad.wav" in failure for failure in session.state()["failures"]] == [True]
    library.close()
