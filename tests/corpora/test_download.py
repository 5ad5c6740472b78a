import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pysnid.corpora import download
from pysnid.errors import UserError

CLIP = "Actor_01/03-02-01-01-01-01-01.wav"
SOUND = bytes(range(256)) * 40


def make_archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(CLIP, SOUND)
        archive.writestr("../outside.wav", "not a clip")
    return stream.getvalue()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path != "/song.zip":
            self.send_error(404)
            return
        start = int(self.headers["Range"][len("bytes=") : -1]) if server.takes_ranges else 0
        server.starts.append(start)
        self.send_response(206 if server.takes_ranges else 200)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start : server.breaks_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.content, server.starts = make_archive(), []
        server.takes_ranges, server.breaks_at = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        checksum = hashlib.md5(server.content).hexdigest()
        monkeypatch.setattr(download, "ARCHIVES", {"song.zip": checksum})
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_only_the_clips_are_unpacked_and_nothing_is_fetched_twice(mirror, tmp_path):
    for _ in range(2):
        download.download_ravdess(tmp_path, mirror.url)
    assert list(tmp_path.rglob("*.wav")) == [tmp_path / CLIP]
    assert (tmp_path / CLIP).read_bytes() == SOUND
    assert mirror.starts == [0]


@pytest.mark.parametrize(("takes_ranges", "second_start"), [(True, 4999), (False, 0)])
def test_a_broken_download_is_finished_by_the_next(mirror, tmp_path, takes_ranges, second_start):
    mirror.takes_ranges, mirror.breaks_at = takes_ranges, 5000
    with pytest.raises(UserError, match="again to carry on"):
        download.download_ravdess(tmp_path, mirror.url)
    assert [path.name for path in tmp_path.iterdir()] == ["song.zip.part"]
    mirror.breaks_at = None
    download.download_ravdess(tmp_path, mirror.url)
    assert (tmp_path / CLIP).read_bytes() == SOUND
    assert mirror.starts == [0, second_start]


def test_a_wrong_checksum_leaves_nothing(mirror, tmp_path):
    mirror.content = b"<html>Try again later</html>"
    with pytest.raises(UserError, match="fails its checksum"):
        download.download_ravdess(tmp_path, mirror.url)
    assert not list(tmp_path.rglob("song.zip*"))


def test_a_file_of_the_users_is_not_replaced(mirror, tmp_path):
    (tmp_path / "song.zip").write_text("mine")
    with pytest.raises(UserError, match="move it away"):
        download.download_ravdess(tmp_path, mirror.url)
    assert (tmp_path / "song.zip").read_text() == "mine"


def test_a_missing_archive_is_named(mirror, tmp_path):
    with pytest.raises(UserError, match=r"elsewhere/song\.zip: cannot be downloaded: Not Found"):
        download.download_ravdess(tmp_path, f"{mirror.url}/elsewhere")
