"""Correcting a list of tracks. The songs are given, so that nothing depends on finding them."""

import shutil
from pathlib import Path

import pytest

from pysnid.items.item import Item, singers_in

FOUND = [
    Item(0, 6, singers_in("Singer 1"), "Song 1"),
    Item(6, 12, singers_in("007"), "1-2", confidence=0.8),
    Item(12, 18, singers_in("Singer 1"), "True"),
]


@pytest.fixture
def run(pysnid, write_tape, monkeypatch, person):
    """Cuts the night again, as has been done once. Gives each singer, with ! if confirmed."""
    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: FOUND)

    def tracks(*words, out="out"):
        pysnid("tracks", *words, "--out", out, "--format", "flac")
        rows = person.rows(f"{out}/tracks.csv")
        assert sorted(path.name for path in Path(out).glob("*.flac")) == [r["file"] for r in rows]
        return [row["singer"] + "!" * (row["confirmed"] == "yes") for row in rows]

    write_tape("night.wav")
    tracks("night.wav")
    return tracks


def test_a_copy_without_the_hidden_folder_goes_on_as_the_original_would(run, person):
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(".*"))
    assert run("night.wav", out="copy") == ["Singer 1", "007", "Singer 1"]
    person.set_cell("copy/tracks.csv", 0, singer="Okafor, Ada")
    assert run(out="copy") == ["Okafor, Ada!", "007", "Okafor, Ada"]


def test_a_list_copied_alone_confirms_only_what_was_typed(run, person):
    Path("copy").mkdir()
    person.set_cell(shutil.copy("out/tracks.csv", "copy"), 2, singer="Ana")
    assert run("night.wav", out="copy") == ["Ana", "007", "Ana!"]


def test_a_spreadsheets_way_with_cells_is_no_edit(run, person):
    before = Path("out/tracks.csv").read_bytes()
    person.set_cell("out/tracks.csv", 1, singer="7", title="2-Jan", start="6")
    person.set_cell("out/tracks.csv", 2, title="TRUE")
    run()
    assert Path("out/tracks.csv").read_bytes() == before


def test_a_part_added_to_a_name_a_date_or_a_shelf_mark_is_an_edit(run, person):
    for cells in (
        {"singer": "Jana Novak", "recorded": "May 1987", "shelf": "4.2"},
        {"singer": "Jana Marie Novak", "recorded": "12 May 1987", "shelf": "4.2.1"},
    ):
        person.set_cell("out/tracks.csv", 1, **cells)
        run()
        assert person.rows("out/tracks.csv")[1].items() >= cells.items()


def test_a_list_that_stayed_open_adds_only_its_new_edit(run, person):
    person.set_cell("out/tracks.csv", 0, singer="Ana")
    shutil.copy("out/tracks.csv", "open.csv")
    run()
    person.set_cell("open.csv", 1, singer="Bo", Votes="3")
    shutil.copy("open.csv", "out/tracks.csv")
    assert run() == ["Ana!", "Bo!", "Ana"]
    assert [row["Votes"] for row in person.rows("out/tracks.csv")] == ["", "3", ""]


@pytest.mark.parametrize(("count", "warnings"), [(2, 0), (5, 1)])
def test_a_number_of_singers_that_is_not_met_is_reported(run, caplog, count, warnings):
    run("night.wav", "--num-singers", count)
    assert caplog.text.count(f"{count} as the number of singers, but the tracks have 2") == warnings


def test_a_mark_can_be_set_and_cleared(run, person):
    for mark, shown in (("yes", "007!"), ("", "007")):
        person.set_cell("out/tracks.csv", 1, confirmed=mark)
        assert run()[1] == shown


def test_a_renamed_night_keeps_its_songs(run, person):
    person.set_cell("out/tracks.csv", 0, singer="Ana")
    Path("night.wav").rename("New Year.wav")
    assert run() == ["Ana!", "007", "Ana"]
    Path("home").mkdir()
    for name in ("out", "New Year.wav"):
        shutil.move(name, "home")
    assert run(out="home/out") == ["Ana!", "007", "Ana"]
    assert {row["recording"] for row in person.rows("home/out/tracks.csv")} == {"New Year.wav"}


def test_deleting_the_list_starts_afresh_and_sets_the_decisions_aside(run, person):
    person.set_cell("out/tracks.csv", 0, singer="Ana")
    run()
    Path("out/tracks.csv").unlink()
    assert run("night.wav") == ["Singer 1", "007", "Singer 1"]
    assert "Ana" in Path("out/decisions.old1.json").read_text()
    assert not Path("out/tracks.old1").exists()


@pytest.mark.parametrize(
    ("recording", "lost"),
    [("next.wav", ""), ("night.wav", ""), ("next.wav", "decisions.json"), ("next.wav", ".pysnid")],
)
def test_starting_afresh_keeps_the_tracks_of_another_night(run, write_tape, recording, lost):
    earlier = {path.name: path.read_bytes() for path in Path("out").glob("*.flac")}
    Path("night.wav").unlink()
    write_tape(recording, seed=1)
    for name in filter(None, ("tracks.csv", lost)):
        Path("out", name).rename(name)
    for words in ([recording], ["--album", "Again"]):
        run(*words)
        kept = {path.name: path.read_bytes() for path in Path("out/tracks.old1").glob("*.flac")}
        assert kept == earlier
    assert {path.name for path in Path("out").glob("*.flac")} == earlier.keys()
    assert Path("out/tracks.old1/playlist.m3u8").exists()


def test_the_tracks_of_another_night_are_not_heard_as_recordings(run, write_tape, person):
    Path("out/tracks.csv").unlink()
    write_tape("out/next.wav", seed=1)
    for _ in range(2):
        run("out")
    assert {row["recording"] for row in person.rows("out/tracks.csv")} == {"next.wav"}
    assert [path.name for path in Path("out").glob("*.old*")] == ["tracks.old1"]


def test_everything_names_our_track_where_a_person_has_changed_theirs(run, pysnid, person):
    theirs = next(Path("out").glob("01*"))
    theirs.write_bytes(theirs.read_bytes() + b"TAG")
    written = pysnid("tracks", "--out", "out").out.splitlines()[0]
    assert written == "out/01 Singer 1 - Song 1.new.flac"
    assert person.rows("out/tracks.csv")[0]["file"] == Path(written).name
    assert Path(written).name in Path("out/playlist.m3u8").read_text()
    assert theirs.read_bytes().endswith(b"TAG")


def test_only_confirmed_rows_of_a_list_enrol_anybody(run, pysnid, person):
    person.set_cell("out/tracks.csv", 0, singer="Ana")
    run()
    pysnid("enroll", "--out", "model", "--singing", "night.wav", "--turns", "out/tracks.csv")
    _, row = pysnid("model", "list", "model").out.splitlines()
    assert row.startswith("Ana\t")
    assert float(row.split("\t")[2]) <= 6


def test_an_export_has_tracks_only_when_asked(run, pysnid):
    for options, suffixes in (((), set()), (("--audio",), {".flac", ".m3u8", ".html"})):
        pysnid("export", "out", "--out", "handed", *options)
        found = {path.suffix for path in Path("handed").iterdir() if path.is_file()}
        assert found == {".csv", ".json", *suffixes}


def test_a_row_of_ours_that_is_put_back_stays_a_guess(run, person):
    rows = person.rows("out/tracks.csv")
    person.save("out/tracks.csv", [rows[0], rows[2]])
    run()
    person.save("out/tracks.csv", [*person.rows("out/tracks.csv"), rows[1]])
    assert run() == ["Singer 1", "007", "Singer 1"]


def test_each_save_of_an_open_list_is_told_from_the_one_before(run, person):
    shutil.copy("out/tracks.csv", "open.csv")
    for cells, singer in (
        ({"singer": "Leo", "title": "Hey"}, "Leo!"),
        ({"confirmed": "no"}, "Leo"),
        ({"singer": "007", "confirmed": "no"}, "007"),
    ):
        person.set_cell("open.csv", 1, **cells)
        shutil.copy("open.csv", "out/tracks.csv")
        assert run()[1] == singer
    assert person.rows("out/tracks.csv")[1]["title"] == "Hey"


def test_a_name_retyped_in_an_open_list_takes_that_voices_songs_along(run, person):
    shutil.copy("out/tracks.csv", "open.csv")
    for name, mark in (("Leo", "!"), ("Leon", "!"), ("Singer 1", "")):
        person.set_cell("open.csv", 0, singer=name, title="Hey", Votes="3")
        shutil.copy("open.csv", "out/tracks.csv")
        assert run() == [name + mark, "007", name]


def test_an_older_copy_of_the_list_takes_no_edit_back_and_says_so(run, person, caplog):
    caplog.set_level("INFO", "pysnid")
    older = person.rows("out/tracks.csv")
    person.set_cell("out/tracks.csv", 0, singer="Leo")
    run()
    older[1]["title"] = "Hey"
    person.save("out/tracks.csv", older)
    assert run() == ["Leo!", "007", "Leo"]
    assert person.rows("out/tracks.csv")[1]["title"] == "Hey"
    assert "is an older copy" in caplog.text


def test_tracks_among_the_recordings_are_not_heard_again(run, pysnid, person):
    shutil.copy("night.wav", "out")
    run("out", out="second")
    assert {row["recording"] for row in person.rows("second/tracks.csv")} == {"night.wav"}
