import asyncio
import csv
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from pysnid.app.library import Library
from pysnid.app.requests import read_action
from pysnid.app.server import Server
from pysnid.edits import RemoveItem, SetItem
from pysnid.formats.audio import write_wav
from pysnid.project.album import tracks
from pysnid.project.project import Project
from pysnid.simulate.voices import make_voices, sing

CASTS = {"one": (0, 1, 0, 1), "two": (1, 0)}
SONG, GAP = 7, 5


@pytest.fixture(scope="session")
def tapes(tmp_path_factory):
    """Songs of seven seconds by two voices, one every twelve seconds."""
    folder, voices = tmp_path_factory.mktemp("tapes"), make_voices(2)
    for seed, (name, cast) in enumerate(CASTS.items()):
        songs = (sing(voices[who], SONG, seed=10 * seed + n) for n, who in enumerate(cast))
        padded = [np.pad(song, (0, GAP * 16_000)) for song in songs]
        write_wav(folder / f"{name}.wav", np.concatenate(padded))
    return folder


@pytest.fixture(scope="session")
def diarize(tapes):
    def run(out, data=tapes, link=None, formats=("eaf",), **options):
        project = Project(out)
        project.configure(link=link, formats=formats)
        project.add(data, **options)
        assert not project.run()
        return out

    return run


@pytest.fixture(scope="session")
def made(diarize, tmp_path_factory):
    """The first tape's items are a person's, so that nothing here depends on finding them."""
    project = Project(diarize(tmp_path_factory.mktemp("made")))
    dropped = [RemoveItem("one", item.id) for item in project.result("one").items]
    songs = [SetItem("one", None, max(0, at - 0.4), at + SONG + 0.4) for at in (0, 12, 24, 36)]
    project.edit([*dropped, *songs])
    with project.holding() as workspace:
        workspace.store.undoable = []
    project.run()
    return project.folder


@pytest.fixture
def out(made, tmp_path):
    return Path(shutil.copytree(made, tmp_path / "out"))


@pytest.fixture
def night(tapes, tmp_path):
    (tmp_path / "tracks").mkdir()
    rows = "start,end,singer,title\n0,7,Singer 1,A\n12,19,Singer 2,B\n24,31,Singer 1,C\n"
    (tmp_path / "tracks/tracks.csv").write_text(rows)
    tracks(tapes / "one.wav", tmp_path / "tracks", audio_format="flac", voice_model="builtin")
    return tmp_path / "tracks"


class Tab:
    """Edits what it last saw, as the page does."""

    def __init__(self, session, key):
        self.session, self.key, self.view = session, key, session.recording(key)
        self.history = session.overview()["history"]

    def id_of(self, name):
        return next(person["id"] for person in self.view["people"] if person["name"] == name)

    def turns(self):
        lanes = self.view["singers"]
        return sorted((*turn[:2], lane["name"]) for lane in lanes for turn in lane["turns"])

    def singers(self):
        """Of each song."""
        names = [
            {name for start, _, name in self.turns() if (start + 1) // 12 == n} for n in range(4)
        ]
        return [" ".join(sorted(own)) for own in names]

    def items(self, *keys):
        return [tuple(item[key] for key in keys) for item in self.view["items"]]

    def do(self, verb, turn=None, item=None, known=(), new=(), **sent):
        """`known` are the names of singers who are picked, and `new` are names that are typed."""
        if turn is not None:
            lanes = self.view["singers"]
            turns = sorted((*each[:2], lane["singer"]) for lane in lanes for each in lane["turns"])
            *span, singer = turns[turn]
            sent = {"on": "turn", "span": span, "singer": singer} | sent
        if item is not None:
            *span, singers = self.items("start", "end", "singers")[item]
            sent = {"on": "item", "span": span, "singer": next(iter(singers), None)} | sent
        seen = self.history if verb in ("undo", "redo") else self.view
        singers = [*map(self.id_of, known), *new]
        request = {"verb": verb, "version": seen["version"], "singers": singers, **sent}
        answer = self.session.edit(read_action(request), self.key)
        self.view, self.history = answer["recording"], answer["history"]
        self.changes, self.notes = answer["changes"], answer["notes"]
        return self

    def reload(self):
        return Tab(self.session, self.key)

    def cut(self):
        self.session.chores.cut("Friday", "flac").wait()
        return self.reload()


@pytest.fixture
def open_tab(monkeypatch):
    """Of a folder, or of another tab's session. The files follow only when that is closed."""
    monkeypatch.setattr("pysnid.app.worker.QUIET", 1000)
    with ExitStack() as libraries:

        def open_tab(place, key="one", **options):
            if isinstance(place, Path):
                library = Library.of_project(place, **options)
                libraries.callback(library.close)
                session = library.session(library.only)
            else:
                session = place.session
            return Tab(session, "night" if session.is_night else key)

        yield open_tab


@pytest.fixture(scope="session")
def upload():
    """Sends a file to a session as the page does, and gives its ticket."""

    def upload(session, kind, name, content):
        async def chunks():
            yield content

        return asyncio.run(session.chores.uploads.receive(kind, name, len(content), chunks()))

    return upload


@pytest.fixture
def serve():
    """Serves a project, or a folder of projects, and gives the address."""
    with ExitStack() as servers:

        def serve(folder):
            server = servers.enter_context(Server(Library.of_folder(folder)))
            thread = threading.Thread(target=server.serve)
            thread.start()
            servers.callback(thread.join)
            servers.callback(server.stop)
            return server.address

        yield serve


@pytest.fixture(scope="session")
def table():
    def read(path):
        lines = path.read_text("utf-8-sig").splitlines()
        return [*csv.DictReader(lines, delimiter="\t" if path.suffix == ".tsv" else ",")]

    return read


@pytest.fixture(scope="session")
def on_disk(table):
    def turns(folder, id_="one"):
        rows = (
            r
            for r in table(folder / "turns.tsv")
            if (r["recording"], r["sound"]) == (id_, "singing")
        )
        return sorted((float(r["start"]), float(r["end"]), r["name"] or r["label"]) for r in rows)

    return turns
