"""What 0.1.0 wrote (released/make_0_1_0.py) opens whole, with or without its hidden folders."""

import shutil
import tarfile
from pathlib import Path

import pytest

from pysnid.formats.annotations import read_corrections

ARCHIVE = Path(__file__).parent / "released/0.1.0.tar.gz"


@pytest.fixture(autouse=True, params=["whole", "copied"])
def released(request, tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    if request.param == "copied":
        for hidden in [*tmp_path.glob("*/.pysnid")]:
            shutil.rmtree(hidden)


@pytest.mark.parametrize("model", ["default", "paper"])
def test_a_model_gives_the_same_answers_and_can_be_changed(pysnid, person, model):
    Path("now.tsv").write_text(pysnid("identify", model, "tapes", "people", "--scores").out)
    for now, then in zip(person.rows("now.tsv"), person.rows(f"{model}.tsv"), strict=True):
        assert now["singer"] == then["singer"]
        new, old = ([float(row[f"score_{n}"]) for n in ("Ana", "Bo B")] for row in (now, then))
        # The default method's scores have another scale now.
        assert model == "default" or new == pytest.approx(old, abs=0.05)
    pysnid("diarize", "tapes", "--out", model, status=1)
    pysnid("model", "remove", model, "Ana")
    assert len([*Path(model, "gmms").iterdir()]) == 1


def test_a_roster_keeps_its_names_and_notes(pysnid, person):
    for options in ((), ("--link",), ("--link",)):
        pysnid("diarize", "tapes", "--out", "linked", *options)
    assert (person.names("linked"), person.checked("linked")) == (["Bass", "Alto"] * 2, [])
    assert [row["village"] for row in person.rows("linked/singers.csv")] == ["", "Foix"]


def test_rounds_of_corrections_end_with_the_last(pysnid, person):
    theirs = Path("rounds/tape.eaf").read_bytes()
    assert {turn.label for turn in read_corrections(Path("rounds"))["tape"]} == {"Bass", "Alto"}
    for _ in range(2):
        pysnid("diarize", "tapes", "--out", "rounds", "--format", "eaf")
        assert person.names("rounds") == ["Bass", "Alto"] * 2
        assert [(round(end), name) for _, end, name in person.checked("rounds")] == [(8, "Bass")]
    assert Path("rounds/tape.eaf").read_bytes() == theirs


@pytest.mark.parametrize("folder", ["rttm", "rttm_again", "table", "praat"])
def test_an_edit_is_taken_in_and_nothing_else(pysnid, person, folder):
    for _ in range(2):
        pysnid("diarize", "tapes", "--out", folder)
        assert [(round(end), name) for _, end, name in person.checked(folder)] == [(16, "Alto")]
        assert Path(folder, "rttm").read_text().count("Alto") == 2


def test_a_list_of_tracks_keeps_its_edits(pysnid, person):
    pysnid("tracks", "tapes/tape.opus", "--out", "tracks", "--format", "opus")
    rows = person.rows("tracks/tracks.csv")
    assert [(row["singer"], row["title"], row["confirmed"]) for row in rows] == [
        ("Ana", "A", "yes"),
        ("Bo", "Jolene", "yes"),
        ("Ana", "C", ""),
    ]
    assert all(Path("tracks", row["file"]).exists() for row in rows)
