"""Whom an export names, through the commands."""

import shutil
from pathlib import Path

import pytest

from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import make_voices, sing

EVERY_FORMAT = "eaf,textgrid,audacity,csv,cue"


@pytest.fixture
def diarize(pysnid, person):
    """Diarizes two tapes again. Leon sings on the open one, and Yifen on the withheld one."""

    def run(*options):
        pysnid("diarize", "tapes", "--out", "out", "--format", EVERY_FORMAT, *options)

    for name, voice in zip(("open", "withheld"), make_voices(2), strict=True):
        write_wav(Path(f"tapes/{name}.wav"), sing(voice, 8, seed=0))
    run("--link")
    person.set_cell("out/singers.csv", 0, name="Leon", village="Sète")
    person.set_cell("out/singers.csv", 1, name="Yifen", **{"Yifen's address": "Mill Lane"})
    run("--link")
    return run


def files_with(word):
    files = (path for path in Path("handed").rglob("*") if path.is_file())
    return [path for path in files if word in str(path) or word.encode() in path.read_bytes()]


@pytest.mark.parametrize("lost", [(), (".pysnid",)])
def test_a_withdrawn_tape_leaves_no_trace_of_its_singer(diarize, pysnid, person, lost):
    for table in ("items.csv", "turns.tsv"):
        person.set_cell(f"out/{table}", -1, **{"Yifen's wish": "Mill Lane"})
    diarize("--link")
    pysnid("export", "out", "--out", "handed", "--audio")
    assert files_with("Mill Lane")
    Path("tapes/withheld.wav").unlink()
    for name in lost:
        shutil.rmtree(f"out/{name}")
    diarize("--link")
    pysnid("export", "out", "--out", "handed", "--audio")
    assert [*map(files_with, ("Yifen", "Mill Lane", "withheld"))] == [[], [], []]
    (row,) = person.rows("handed/singers.csv")
    assert (row["name"], row["village"], row["items"]) == ("Leon", "Sète", "open: item 1")
    assert "Mill Lane" in Path("out/singers.csv").read_text("utf-8")


def test_the_singers_of_an_earlier_linked_run_are_left_out(diarize, pysnid, caplog):
    pysnid("export", "out", "--out", "handed")
    diarize("--no-link")
    pysnid("export", "out", "--out", "handed")
    assert not Path("handed/singers.csv").exists()
    assert "singers.csv: is left out" in caplog.text


def test_a_name_that_was_just_replaced_is_in_no_file(diarize, pysnid, person):
    person.set_cell("out/items.csv", -1, singer="Anon")
    pysnid("export", "out", "--out", "handed", "--audio")
    assert files_with("Yifen") == []
    assert Path("handed/report/withheld/turns.js") in files_with("Anon")


def test_merged_singers_keep_both_of_their_rows(diarize, pysnid, person):
    person.set_cell("out/singers.csv", 1, name="singer1")
    diarize("--link")
    pysnid("export", "out", "--out", "handed")
    assert [row["name"] for row in person.rows("handed/singers.csv")] == ["Leon", "Leon"]


def test_only_the_listed_tracks_are_handed_over(pysnid, write_tape, person):
    write_tape("night.wav", turns=1)
    Path("out").mkdir()
    Path("out/tracks.csv").write_text("start,end,singer,title\n0,2,Leon,A\n3,5,Yifen,B\n")
    pysnid("tracks", "night.wav", "--out", "out", "--format", "flac")
    person.save("out/tracks.csv", person.rows("out/tracks.csv")[:1])
    pysnid("tracks", "--out", "out")
    pysnid("export", "out", "--out", "handed", "--audio")
    assert files_with("Yifen") == []
    (row,) = person.rows("out/tracks.csv")
    del row["version"]
    (handed,) = person.rows("handed/tracks.csv")
    assert [*handed.items()][: len(row)] == [*row.items()]
    assert Path("handed/01 Leon - A.flac").exists()
