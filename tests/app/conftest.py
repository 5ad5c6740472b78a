import csv
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from pysnid.app.desk import Act
from pysnid.app.opening import open_desk
from pysnid.app.server import Server
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import make_voices, sing
from pysnid.stages.diarization.one_shot import Diarize
from pysnid.stages.runner import run_here
from pysnid.stages.tracks import CutTracks
from pysnid.store.items import place_items
from pysnid.store.results import Results
from pysnid.store.work import Entry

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
    def run(out, **options):
        options = {"data": tapes, "method": DefaultDiarizer(), "format": "eaf"} | options
        assert not run_here(Diarize(out=out, **options))
        return out

    return run


@pytest.fixture(scope="session")
def made(diarize, tmp_path_factory):
    """The first tape's items are a person's, so that nothing here depends on finding them."""
    results = Results.at(diarize(tmp_path_factory.mktemp("made")))
    songs = [Entry(max(0.0, start - 0.4), start + SONG + 0.4) for start in (0, 12, 24, 36)]
    place_items(results.decisions.recordings["one"], songs, [])
    results.save()
    return diarize(results.folder)


@pytest.fixture
def out(made, tmp_path):
    return Path(shutil.copytree(made, tmp_path / "out"))


@pytest.fixture
def night(tapes, tmp_path):
    (tmp_path / "tracks").mkdir()
    rows = "start,end,singer,title\n0,7,Singer 1,A\n12,19,Singer 2,B\n24,31,Singer 1,C\n"
    (tmp_path / "tracks/tracks.csv").write_text(rows)
    CutTracks(recordings=(tapes / "one.wav",), out=tmp_path / "tracks", audio_format="flac").run()
    return tmp_path / "tracks"


class Tab:
    """Acts on what it last saw, as the page does."""

    def __init__(self, desk, key="one"):
        self.desk, self.key, self.view = desk, key, desk.view(key)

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

    def do(self, verb, turn=None, item=None, **sent):
        if turn is not None:
            *span, singer = self.turns()[turn]
            sent |= {"on": "turn", "span": span, "singer": singer}
        if item is not None:
            *span, singer = self.items("start", "end", "singer")[item]
            sent |= {"on": "item", "span": span, "singer": singer}
        act = Act.read({"verb": verb, "version": self.view["version"], **sent})
        self.view = self.desk.act(self.key, act)
        return self


@pytest.fixture
def open_tab():
    """Of a folder, or of another tab's desk."""
    with ExitStack() as desks:

        def open_tab(place, key="one", **options):
            if not isinstance(place, Path):
                return Tab(place.desk, key)
            desks.callback((desk := open_desk(place, **options)).close)
            return Tab(desk, key)

        yield open_tab


@pytest.fixture
def serve():
    with ExitStack() as servers:

        def serve(folder):
            server = servers.enter_context(Server())
            thread = threading.Thread(target=server.serve, args=[open_desk(folder)])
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
