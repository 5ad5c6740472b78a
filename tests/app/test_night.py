import shutil

import pytest

from pysnid.app.desk import StaleError
from pysnid.errors import UserError
from pysnid.formats.model import load_model
from pysnid.stages.export import export
from pysnid.stages.tracks import CutTracks


def test_songs_are_corrected_at_once_and_cut_when_asked(night, open_tab, table, tmp_path):
    tab = open_tab(night).do("name", item=0, text="Ana").do("title", item=1, text="Zwei")
    assert tab.items("singer", "confirmed") == [("Ana", True), ("Singer 2", False), ("Ana", False)]
    tab.do("move", item=0, to=[1, 13]).do("split", to=[27, 27]).do("give", item=3, text="Bo & Ana")
    tab.do("add", on="stretch", span=[36, 43]).do("drop", item=2).do(
        "mark", item=3, text="instrument"
    )
    tab.do("join", item=0).do("undo").do("merge", item=1, text="Bo")
    assert tab.view["isUncut"]
    assert table(night / "tracks.csv")[0]["singer"] == "Singer 1"
    with pytest.raises(UserError, match="run pysnid tracks again"):
        export(night, tmp_path / "deposit")

    assert not tab.do("cut").view["isUncut"]
    rows = table(night / "tracks.csv")
    assert [(float(row["start"]), row["singer"], row["kind"]) for row in rows] == [
        (1, "Ana", "solo"),
        (13, "Bo", "solo"),
        (27, "Bo & Ana", "duet"),
        (36, "", "instrumental"),
    ]
    assert sorted(path.name for path in night.glob("*.flac")) == [row["file"] for row in rows]


def test_a_label_that_we_invent_is_not_confirmed(night, open_tab):
    tab = open_tab(night).do("confirm", item=1).do("mark", item=1, text="speech")
    tab.do("mark", item=1, text="solo")
    assert open_tab(tab).items("singer", "confirmed")[1] == ("Singer 2", False)


def test_a_tab_undoes_only_its_own_acts(night, out, open_tab):
    for tab in map(open_tab, (night, out)):
        tab.do("title", item=0, text="Mine", tab="a").do("title", item=0, text="Theirs", tab="b")
        with pytest.raises(UserError, match="another tab's"):
            tab.do("undo", tab="a")
        with pytest.raises(UserError, match="nobody is called sing"):
            tab.do("merge", turn=0, text="sing")
        assert tab.do("undo", tab="b").items("title")[0] == ("Mine",)
        assert not tab.do("undo", tab="a").view["canUndo"]


def test_the_page_and_the_list_add_up(night, open_tab, table):
    tab = open_tab(night).do("title", item=0, text="From the page")
    text = (night / "tracks.csv").read_text("utf-8")
    (night / "tracks.csv").write_text(text.replace(",B,", ",From the list,"), "utf-8")
    with pytest.raises(StaleError):
        tab.do("drop", item=1)
    CutTracks(out=night).run()
    assert [row["title"] for row in table(night / "tracks.csv")] == [
        "From the page",
        "From the list",
        "C",
    ]


def test_confirmed_solos_are_enrolled_beside_the_tracks(night, open_tab):
    tab = open_tab(night)
    with pytest.raises(UserError, match="no solo is confirmed"):
        tab.do("enroll", text="friends")
    with pytest.raises(UserError, match="plain name"):
        tab.do("name", item=0, text="Ana").do("enroll", text="../friends")
    tab.do("enroll", text="friends")
    assert [*load_model(night.with_name("friends")).singers] == ["Ana"]


def test_the_copy_to_listen_to_is_no_part_of_the_night(tapes, open_tab, tmp_path):
    shutil.copy(tapes / "two.wav", tmp_path)
    (tmp_path / "tracks.csv").write_text("start,end,singer,title\n0,7,Ana,A\n")
    CutTracks(recordings=(tmp_path,), out=tmp_path, audio_format="flac").run()
    tab = open_tab(tmp_path).do("cut")
    assert len(CutTracks(out=tmp_path).night.parts) == 1
    assert (tab.desk.media("night") / "audio.mp3").exists()
