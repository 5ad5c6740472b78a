import json
import shutil
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from pysnid.app.library import Library
from pysnid.app.server import Server
from pysnid.app.uploads import LIMITS
from pysnid.errors import UserError
from pysnid.project.album import tracks
from pysnid.project.project import Project


def ask(address, path, body=None, method="POST", **headers):
    """The status, content and headers. A path with a leading slash goes without the token."""
    place = urlsplit(address)
    connection = HTTPConnection(place.netloc, timeout=120)
    path = path if path.startswith("/") else place.path + path
    connection.request("GET" if body is None else method, path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


def edit(address, origin=None, **sent):
    version = json.loads(ask(address, "recordings/one")[1])["version"]
    origin = f"http://{urlsplit(address).netloc}" if origin is None else origin
    headers = {"Origin": origin} if origin else {}
    return ask(address, "recordings/one", json.dumps({"version": version} | sent), **headers)[0]


def test_only_our_own_page_gets_in(out, serve):
    address, before = serve(out), (out / "decisions.json").read_bytes()
    status, _, headers = ask(address, "")
    assert (status, urlsplit(address).hostname) == (200, "127.0.0.1")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert [ask(address, path)[0] for path in ("/", "/guess/", "/%C3%A9/state")] == [403] * 3
    assert ask(address, "", Host="elsewhere.example")[0] == 400
    assert ask(address, "state", Origin="http://elsewhere.example")[0] == 403
    title = {"verb": "title", "span": [1, 2], "text": "x"}
    assert [edit(address, origin, **title) for origin in ("", "null", "http://127.0.0.1:1")] == [
        403
    ] * 3
    for faulty in (
        *({"verb": "dance"}, {"span": [1, float("nan")]}, {"text": 3}, {"more": ""}),
        *({"singer": "singer1"}, {"singers": "Ana"}, {"singers": [None]}),
        {"verb": "give", "singers": [99]},
        {"verb": "name", "singer": 1, "singers": [99]},
        {"verb": "answer", "text": "same", "to": [3, 4], "elsewhere": "nowhere"},
    ):
        assert edit(address, **title | faulty) == 400
    assert edit(address, **title | {"text": "x" * 70_000}) == 413
    assert edit(address, **title, version="older") == 409
    assert (out / "decisions.json").read_bytes() == before


def test_only_the_results_media_are_served_and_in_ranges(out, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("pysnid.app.worker.QUIET", 1000)
    address, sound = serve(out), (out / "report/one/audio.flac").read_bytes()
    assert ask(address, "report/one/sound", Range="bytes=10-19")[:2] == (206, sound[10:20])
    (tmp_path / "private.jpg").write_text("private")
    (out / "report/one/9-9.jpg").symlink_to(tmp_path / "private.jpg")
    (out / "report/two").rename(tmp_path / "two")
    (out / "report/two").symlink_to(tmp_path / "two")
    for path in (
        *("report/one/9-9.jpg", "report/two/sound", "decisions.json", "report/../rttm"),
        *("report/%2e%2e/decisions.json", "report/one/..%2f..%2frttm", "report/review.html"),
    ):
        assert ask(address, path)[0] in (400, 404), path


def test_purged_media_are_made_again(out, night, serve, monkeypatch):
    monkeypatch.setattr("pysnid.app.worker.QUIET", 1000)
    for folder, key in ((out, "one"), (night, "night")):
        address = serve(folder)
        status, sound, _ = ask(address, f"report/{key}/sound")
        levels = json.loads(ask(address, f"recordings/{key}")[1])["levels"]
        shutil.rmtree(folder / "cache")
        shutil.rmtree(folder / "report")
        assert (status, sound) == (200, ask(address, f"report/{key}/sound")[1])
        assert json.loads(ask(address, f"recordings/{key}")[1])["levels"] == levels != []


def test_a_port_in_use_is_one_clear_error(tmp_path):
    library = Library.of_folder(tmp_path)
    with Server(library) as server, pytest.raises(UserError, match="give another --port"):
        Server(library, urlsplit(server.address).port)


def test_uploads_stay_inside_the_project_and_under_the_limit(tapes, serve, tmp_path, monkeypatch):
    Project(tmp_path / "all/tapes").configure(link=True)
    address = serve(tmp_path / "all") + "projects/tapes/"
    one, two = ((tapes / name).read_bytes() for name in ("one.wav", "two.wav"))

    def upload(name, content):
        origin = f"http://{urlsplit(address).netloc}"
        path = f"uploads/recordings?{urlencode({'name': name})}"
        status, text, _ = ask(address, path, content, "PUT", Origin=origin)
        return "" if status == 200 else text.decode()

    for name, content in (("a.wav", one), ("a.wav", two), ("../../b.wav", one[:-2])):
        assert upload(name, content) == ""
    assert upload("copy.wav", one).startswith("copy.wav: is the same as a.wav")
    assert "c.wav: is not a sound or video file" in upload("c.wav", b"some text")
    monkeypatch.setitem(LIMITS, "recordings", 5)
    assert "is larger than the limit" in upload("d.wav", b"123456")
    kept = {path.name: path for path in tmp_path.rglob("*.wav")}
    assert sorted(kept) == ["a (2).wav", "a.wav", "b.wav"]
    assert all(path.is_relative_to(tmp_path / "all/tapes/recordings") for path in kept.values())
    assert (kept["a.wav"].read_bytes(), kept["a (2).wav"].read_bytes()) == (one, two)


def test_a_night_from_a_list_alone_gets_no_advice_for_a_terminal(tapes, serve, tmp_path):
    (tmp_path / "tracks.csv").write_text("start,end,singer,title\n0,7,Ana,A\n12,19,Bo,B\n")
    tracks(tapes / "two.wav", tmp_path, audio_format="flac")
    status, text, _ = ask(serve(tmp_path), "questions/night")
    assert (status, text.startswith(b"this project was made without comparing")) == (400, True)


def test_only_the_folders_projects_can_be_opened(out, serve, tmp_path):
    address = serve(tmp_path / "all")
    for name in ("out", "..%2fout", "%2e%2e"):
        assert ask(address, f"projects/{name}/overview")[0] in (400, 404)


def test_a_killed_server_loses_nothing(out, open_tab, on_disk):
    command = [sys.executable, "-m", "pysnid", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            singer = json.loads(ask(address, "recordings/one")[1])["singers"][1]["singer"]
            assert edit(address, verb="name", singer=singer, singers=["Bo"]) == 200
        finally:
            process.kill()
    tab = open_tab(out)
    tab.session.close()
    assert on_disk(out)[-1][2] == "Bo"
    assert tab.do("undo").singers()[-1] == "singer2"
