"""Beginning a project, and its analysis in another process."""

import shutil
import time

import pytest

from pysnid.app.library import Library
from pysnid.app.requests import read_action
from pysnid.errors import UserError
from pysnid.project.project import Project


def finish(session):
    while jobs := session.background.running():
        jobs[0].wait()
        time.sleep(0.01)


def ready(session):
    return {row["name"]: row["isReady"] for row in session.overview()["recordings"]}


def cancel(session):
    session.background.analyse()
    session.background.cancel(session.state()["jobs"][0]["id"])


def test_a_project_needs_a_name_of_its_own(tmp_path):
    library = Library.of_folder(tmp_path / "projects")
    name = library.create("../Tapes: 1987", is_night=False)
    assert [path.name for path in tmp_path.iterdir()] == ["projects"]
    assert [project["name"] for project in library.view()["projects"]] == [name]
    titles = library.view()["projects"][0]["title"], library.session(name).overview()["name"]
    assert titles == ("../Tapes: 1987",) * 2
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


def test_a_night_takes_no_bad_duplicate_or_cancelled_file(tapes, upload, tmp_path):
    def files():
        return [file["name"] for file in session.overview()["files"]]

    source = tmp_path / "phone"
    source.mkdir()
    for name in ("one.wav", "one (1).wav"):
        shutil.copy(tapes / "two.wav", source / name)
    (source / "bad.wav").write_text("not sound")
    library = Library.of_folder(tmp_path / "projects")
    session = library.session(library.create("Friday", is_night=True))
    session.chores.add(str(source))
    finish(session)
    bad, duplicate = session.state()["failures"]
    assert (files(), "bad.wav" in bad) == (["one.wav"], True)
    assert "one (1).wav: is the same as one.wav" in duplicate

    upload(session, "recordings", "wrong.wav", (tapes / "one.wav").read_bytes())
    cancel(session)
    session.chores.cut("Friday", "flac").wait()
    session.leave_out()
    assert (files(), session.state()["isPaused"]) == (["one.wav"], False)
    assert not list(session.folder.rglob("wrong.wav"))

    session.chores.remove_file(str(source / "one.wav")).wait()
    assert (files(), len(list(source.iterdir()))) == ([], 3)
    for name, tape in (("part2.wav", "two.wav"), ("part1.wav", "one.wav")):
        upload(session, "recordings", name, (tapes / tape).read_bytes())
    session.background.analyse()
    finish(session)
    assert files() == ["part1.wav", "part2.wav"]
    library.close()


def test_an_archive_keeps_a_moved_tape_and_takes_no_duplicate_or_cancelled_one(
    tapes, upload, monkeypatch, tmp_path
):
    monkeypatch.setattr("pysnid.app.worker.QUIET", 1000)
    source, wrong = tmp_path / "tapes", shutil.copytree(tapes, tmp_path / "wrong")
    source.mkdir()
    shutil.copy(tapes / "two.wav", source / "a.wav")
    library = Library.of_folder(tmp_path / "projects")
    session = library.session(library.create("Tapes", is_night=False))
    Project(session.folder).add(wrong)  # The job had come so far.
    session.background.add(wrong)
    cancel(session)
    session.leave_out()
    assert (ready(session), len(list(wrong.iterdir()))) == ({}, 2)

    session.chores.add(str(source))
    finish(session)
    (source / "a.wav").rename(tmp_path / "a.wav")
    for name in ("b.wav", "b copy.wav"):
        shutil.copy(tapes / "one.wav", source / name)
    session.chores.add(str(source))
    finish(session)
    assert ready(session) == {"a.wav": True, "b.wav": True}
    assert session.recording("a")["missing"] == [str(source / "a.wav")]
    (failure,) = session.state()["failures"]
    assert "b copy.wav: is the same as b.wav" in failure
    with pytest.raises(UserError, match=r"a\.wav: is no longer there; .*press “Locate it”"):
        session.chores.export(audio=True).wait()

    content = (tapes / "one.wav").read_bytes()
    with pytest.raises(UserError, match=r"^c\.wav: is the same as b\.wav"):
        upload(session, "recordings", "c.wav", content)
    session.edit(read_action({"verb": "remove", "version": session.recording("b")["version"]}), "b")
    upload(session, "recordings", "b.wav", content)
    session.background.analyse()
    finish(session)
    assert ready(session) == {"a.wav": True, "b.wav": True}
    library.close()
