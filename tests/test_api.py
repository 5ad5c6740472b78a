import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest

import pysnid
from pysnid.formats.audio import write_wav
from pysnid.formats.rttm import read_rttm
from pysnid.simulate.voices import make_voices, sing

CLIP = np.zeros(1600), 16000
TURNS = {"a": [pysnid.Turn(0, 1, "x")]}
NONSENSE = (
    object(),
    1j,
    b"a",
    [[None]],
    {1: 2},
    "a\0b",
    np.zeros(()),
    float("nan"),
    (CLIP[0], "a"),
)
GOOD = {
    "compare": {"reference": TURNS, "hypotheses": {"a": TURNS}},
    "diarize": {"clip": CLIP},
    "embed": {"clips": {}},
    "embed_windows": {"clips": {}},
    "enroll": {},
    "find_items": {"clip": CLIP},
    "identify": {"model": "model", "clip": CLIP},
    "link": {"recordings": {}},
    "load_model": {"folder": "model"},
    "save_model": {"model": None, "folder": "model"},
    "score": {"reference": TURNS, "hypothesis": TURNS},
    "tracks": {"recordings": "night.wav", "out": "out"},
    "verify": {"clips": {}, "trials": []},
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name in dir(pysnid) if name.islower()])
def test_nonsense_in_any_argument_is_a_user_error(name):
    function = getattr(pysnid, name)
    assert pickle.loads(pickle.dumps(function)) is function
    for parameter in [*inspect.signature(function).parameters, "absent"]:
        for value in NONSENSE:
            with pytest.raises(pysnid.UserError, match=f"{name}: "):
                function(**GOOD[name] | {parameter: value})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pysnid.diarize(CLIP[0]), r"clip takes a path, or \(an array of samples, a whole"),
        (lambda: pysnid.diarize(CLIP, regions=[(2, 1)]), r"regions takes a list of \[\(start, end"),
        (lambda: pysnid.diarize("absent.wav"), "absent.wav"),
        (lambda: pysnid.diarize(".", regions=[(0, 1)]), "one recording"),
        (lambda: pysnid.enroll({"ann": "ann.wav"}), "speech takes"),
        # Python 3.14 takes a name that is too long for one that is absent.
        (lambda: pysnid.embed("x" * 300), "too long|no such file"),
        (lambda: pysnid.verify({"a": CLIP}, [("a", "b")]), "'b' is no utterance"),
        (lambda: pysnid.verify({"a": CLIP}, iter([("a", "a", "target")])), "trials takes"),
        (lambda: pysnid.verify({"a": CLIP}, [("a", "a", -1)]), "trials takes"),
        (lambda: pysnid.diarize(CLIP, corrections=[pysnid.Turn(0, 1, "a", "singing")]), "Sound"),
        (lambda: pysnid.embed(""), "empty"),
        (lambda: pysnid.tracks([], "out"), "out"),
    ],
)
def test_likely_mistakes_are_named(call, message):
    with pytest.raises(pysnid.UserError, match=message):
        call()


def test_lists_and_arrays_do_for_pairs():
    assert pysnid.score(TURNS, TURNS, uem={"a": [(0, 1)]}, collar=np.float32(0)).total.der == 0
    assert pysnid.diarize([*CLIP], method="paper", regions=np.array([[0, 0.1]])).duration == 0.1


def test_a_data_directory_gives_what_the_commands_give(pysnid):
    import pysnid as api

    low, high = make_voices(2)
    write_wav(Path("data/a.wav"), np.append(sing(low, 8), sing(high, 4)))
    write_wav(Path("data/b.wav"), sing(high, 8, 1))
    Path("data/wav.scp").write_text("a a.wav\nb b.wav\n")
    Path("data/segments").write_text("a1 a 0 8\nb1 b 0 8\n")
    Path("data/utt2spk").write_text("a1 low\nb1 high\n")
    pysnid("diarize", "data", "--link", "--out", "out")
    for id_, found in api.link("data").items():
        written = read_rttm(Path("out/rttm"))[id_]
        assert [(t.label, round(t.end, 2)) for t in found.singing] == [
            (t.label, round(t.end, 2)) for t in written
        ]

    api.save_model(api.enroll(singing="data", method="paper"), "model")
    assert {i: f.singer for i, f in api.identify("model", "data").items()} == {
        "a1": "low",
        "b1": "high",
    }
    assert api.diarize("data", method="paper")["a"].singing[-1].end <= 8
    items = api.find_items("data", method="paper", singers="model")
    assert [item.singers for own in items.values() for item in own] == [("low",), ("high",)]
    album = api.tracks(["data/b.wav"], "tracks", singers=api.load_model("model"), album="Friday")
    assert album.name == "Friday"
    assert Path("tracks/tracks.csv").exists()
