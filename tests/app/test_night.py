import shutil
from pathlib import Path

import pytest

from pysnid.edits import StaleError
from pysnid.errors import UserError
from pysnid.formats.model import load_model
from pysnid.project.album import tracks
from pysnid.project.project import Project


def test_songs_are_corrected_at_once_and_cut_when_asked(night, open_tab, table, tmp_path):
    tab = open_tab(night).do("name", item=0, new=["Ana"]).do("title", item=1, text="Zwei")
    assert tab.items("singer", "confirmed") == [("Ana", True), ("Singer 2", False), ("Ana", False)]
    tab.do("move", item=0, to=[1, 13]).do("split", to=[27, 27])
    tab.do("give", item=3, known=["Ana"], new=["Bo"]).do("add", on="segment", span=[36, 43])
    assert tab.items("singer", "confirmed")[-1] == ("Singer 3", False)
    tab.do("drop", item=2).do("mark", item=3, text="instrument")
    tab.do("join", item=0).do("undo").do("merge", item=1, known=["Bo"])
    assert tab.session.overview()["isUncut"]
    assert table(night / "tracks.csv")[0]["singer"] == "Singer 1"
    with pytest.raises(UserError, match="pysnid tracks"):
        Project(night).export(tmp_path / "deposit")

    assert not tab.cut().session.overview()["isUncut"]
    rows = table(night / "tracks.csv")
    assert [(float(row["start"]), row["singer"], row["kind"]) for row in rows] == [
        (1, "Ana", "solo"),
        (13, "Bo", "solo"),
        (27, "Ana & Bo", "duet"),
        (36, "", "instrumental"),
    ]
    assert sorted(path.name for path in night.glob("*.flac")) == [row["file"] for row in rows]


def test_a_label_that_we_invent_is_not_confirmed(night, open_tab):
    tab = open_tab(night).do("confirm", item=1).do("mark", item=1, text="speech")
    tab.do("mark", item=1, text="solo")
    assert open_tab(tab).items("singer", "confirmed")[1] == ("Singer 2", False)
    assert tab.do("name", item=1, new=["?"]).items("singer", "confirmed")[1] == ("Singer 2", False)


def test_a_name_is_respelt_everywhere_but_takes_no_confirmed_song(night, open_tab):
    tab = open_tab(night).do("name", item=0, new=["Ana"]).do("confirm", item=2)
    assert tab.do("name", item=0, new=["Anna"]).items("singer")[::2] == [("Anna",)] * 2
    tab.do("withdraw", item=2).do("name", item=2, new=["Bo"])
    assert tab.items("singer", "confirmed")[::2] == [("Anna", True), ("Bo", True)]


def test_the_page_and_the_list_add_up(night, open_tab, table):
    tab = open_tab(night).do("title", item=0, text="From the page")
    text = (night / "tracks.csv").read_text("utf-8")
    (night / "tracks.csv").write_text(text.replace(",B,", ",From the list,"), "utf-8")
    with pytest.raises(StaleError):
        tab.do("drop", item=1)
    Project(night).run()
    assert [row["title"] for row in table(night / "tracks.csv")] == [
        "From the page",
        "From the list",
        "C",
    ]


def test_a_deleted_list_does_not_make_the_page_start_afresh(night, open_tab):
    tab = open_tab(night).do("title", item=0, text="Kept")
    (night / "tracks.csv").unlink()
    with pytest.raises(UserError, match=r"^this project has no tracks\.csv; put it back"):
        tab.cut()
    assert Project(night).result("night").items[0].title == "Kept"


def test_confirmed_solos_are_enrolled_beside_the_tracks(night, open_tab):
    tab = open_tab(night).do("name", item=0, new=["Ana"])
    assert tab.session.chores.learn_songs().wait() == {
        "learned": ["Ana, from 1 song"],
        "skipped": ["B: the singer has no name yet", "C: the singer has not been confirmed"],
    }
    assert [*load_model(night.with_name("friends")).singers] == ["Ana"]


def test_default_titles_stay_in_order_and_speech_is_no_song(tapes, open_tab, table, tmp_path):
    folder = tmp_path / "tracks"
    tracks(tapes / "one.wav", folder, audio_format="flac")
    tab = open_tab(folder)
    while tab.view["items"]:
        tab.do("drop", item=0)
    for start in (24, 0, 12):
        tab.do("add", on="segment", span=[start, start + 7])
    assert tab.items("title") == [("Song 1",), ("Song 2",), ("Song 3",)]
    tab.do("name", item=2, new=["Ana"]).do("mark", item=0, text="speech")
    assert tab.items("title")[1:] == [("Song 1",), ("Song 2",)]
    tab.cut()
    files = sorted(path.name for path in folder.glob("*.flac"))
    assert (len(files), files[-1]) == (2, "02 Ana - Song 2.flac")
    assert "Unknown" not in (folder / "report.html").read_text("utf-8")


def test_a_question_about_two_songs_is_not_asked_again(night, open_tab):
    tab = open_tab(night).do("give", item=2, new=[""]).do("withdraw", item=2)
    first, second = tab.session.question("night")["voices"]
    assert {first["title"], second["title"]} == {"A", "C"}
    tab.do("answer", text="same", span=first["span"], to=second["span"])
    assert tab.items("singer")[0] == tab.items("singer")[2]
    assert tab.session.question("night") is None


def test_the_copy_to_listen_to_is_no_part_of_the_night(tapes, open_tab, tmp_path):
    shutil.copy(tapes / "two.wav", tmp_path)
    (tmp_path / "tracks.csv").write_text("start,end,singer,title\n0,7,Ana,A\n")
    tracks(tmp_path, tmp_path, audio_format="flac")
    tab = open_tab(tmp_path)
    tab.session.media("night", "sound")
    tab.cut()
    assert len(tracks(tmp_path, tmp_path).night.parts) == 1
    assert len(list(tmp_path.glob("cache/*/*/audio.flac"))) == 1
    assert tab.session.media("night", "sound").exists()


def test_files_join_and_leave_a_night_and_the_work_on_the_others_stays(
    tapes, open_tab, table, tmp_path
):
    first, second = (shutil.copy(tapes / name, tmp_path) for name in ("two.wav", "one.wav"))
    folder = tmp_path / "tracks"
    tracks(second, folder, audio_format="flac")
    tab = open_tab(folder).do("move", item=0, to=[1, 6]).do("name", item=0, new=["Ana"])
    tab.do("title", item=0, text="Kept")

    tracks([first, second], folder)
    tab = tab.reload().do("undo")
    assert ("Kept",) not in tab.items("title")
    assert (25, "Kept") in tab.do("redo").items("start", "title")

    tab.do("add", on="segment", span=[20, 23]).do("title", item=0, text="Wrong")
    songs = tab.items("start", "singer")
    kept = [(round(start - 24, 3), singer) for start, singer in songs if start >= 24]
    Path(first).unlink()
    with pytest.raises(UserError, match=r"two\.wav: is part of this night.* remove it on the page"):
        tab.cut()
    tab.session.chores.remove_file(first).wait()
    tab = tab.reload()
    assert tab.items("start", "singer") == kept
    files = sorted(path.name for path in folder.glob("*.flac"))
    assert files == [row["file"] for row in table(folder / "tracks.csv") if row["file"]]
    assert files[0] == "01 Ana - Kept.flac"
    assert tab.do("undo").items("singer", "title")[0] == ("Ana", "Song 1")


def test_a_night_without_songs_has_no_download(night, open_tab):
    tab = open_tab(night)
    while tab.view["items"]:
        tab.do("drop", item=0)
    with pytest.raises(UserError, match="has no songs"):
        tab.session.chores.export(audio=True).wait()


def test_a_running_order_is_used_and_dropped_and_its_doubts_are_told(
    tapes, open_tab, upload, tmp_path
):
    night = tmp_path / "tracks"
    tracks(tapes / "one.wav", night, audio_format="flac", num_songs=4)
    tab = open_tab(night)
    chores = tab.session.chores
    ticket = upload(tab.session, "lists", "queue.txt", b"Ana - Moon River\n")
    (note,) = chores.take_list(ticket, "", "").wait()
    assert "fits in more than one way" in note
    assert tab.session.overview()["hasOrder"]
    assert chores.cut("Friday", "flac").wait() == {"count": 4, "doubtful": ["Moon River"]}
    chores.drop_order().wait()
    assert not tab.session.overview()["hasOrder"]
    assert tab.reload().items("title") == [(f"Song {n}",) for n in range(1, 5)]
