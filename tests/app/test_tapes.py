import shutil

import pytest

from pysnid.app.desk import StaleError
from pysnid.app.opening import open_desk
from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.errors import UserError
from pysnid.stages.jobs import make_step
from pysnid.stages.runner import run_here
from pysnid.store.decisions import read_decisions, write_decisions

A, B = "singer1", "singer2"


def work_in(folder):
    return read_decisions(folder / "decisions.json").recordings["one"].work


def test_a_name_goes_to_the_voice_and_an_empty_one_takes_it_off(out, open_tab):
    tab = open_tab(out)
    assert tab.singers() == [A, B, A, B]
    assert tab.do("name", turn=0, text="Zoë Li").singers() == ["Zoë Li", B.replace("2", "1")] * 2
    assert [turn.label for turn in work_in(out).names] == ["Zoë Li"]
    assert tab.do("name", turn=0, text="Ana").singers()[::2] == ["Ana", "Ana"]
    assert tab.do("name", turn=0, text="").singers() == [A, B, A, B]


def test_what_is_given_to_a_guessed_label_joins_that_voice_alone(out, open_tab):
    tab = open_tab(out)
    assert tab.do("give", item=1, text=A).singers() == [A, A, A, B]
    assert tab.do("undo").singers() == [A, B, A, B]
    assert not work_in(out).held
    assert tab.do("give", item=2, text="").singers() == [A, B, "singer3", B]
    assert tab.do("give", turn=-1, text="Bo").turns()[-1][2] == "Bo"
    assert tab.singers()[1] == B


def test_two_voices_merge_however_unlike_they_are(out, open_tab):
    tab = open_tab(out)
    assert tab.do("merge", turn=-1, text=A).singers() == [A] * 4
    assert not work_in(out).turns  # Nobody has vouched for each turn.
    assert tab.do("name", turn=0, text="Ana").singers() == ["Ana"] * 4


def test_marks_and_edges_change_the_turns(out, open_tab):
    tab = open_tab(out).do("mark", on="stretch", span=[11, 20], text="speech")
    assert tab.singers()[1] == ""
    assert tab.do("mark", item=0, text="group").singers()[0] == "group1"
    assert tab.do("mark", item=0, text="solo").singers()[0] == tab.singers()[2]
    start, end, singer = tab.turns()[-1]
    assert tab.do("move", turn=-1, to=[start, end - 1]).turns()[-1] == (
        start,
        round(end - 1, 3),
        singer,
    )
    tab.do("mark", turn=-1, text="instrument")
    assert [start, round(end - 1, 3)] in [[*t[:2]] for t in tab.view["sounds"][-1]["turns"]]
    with pytest.raises(UserError, match="within the recording"):
        tab.do("mark", on="stretch", span=[40, 400], text="solo")


def test_items_are_edited_and_undone_one_by_one(out, open_tab, table):
    tab = open_tab(out)
    found = tab.view["items"]
    tab.do("title", item=0, text="Ma mie").do("move", item=0, to=[0, 8]).do("split", to=[4, 4])
    tab.do("join", item=2).do("drop", item=3).do("add", on="stretch", span=[44, 47])
    tab.do("confirm", item=0).desk.close()
    rows = [row for row in table(out / "items.csv") if row["recording"] == "one"]
    assert [(row["title"], row["confirmed"]) for row in rows[:2]] == [("Ma mie", "yes"), ("", "")]
    assert [round(float(row["end"])) for row in rows] == [4, 8, 31, 47]
    for _ in range(7):
        tab.do("undo")
    assert tab.view["items"] == found
    with pytest.raises(UserError, match="nothing to undo"):
        tab.do("undo")
    found = (other := open_tab(tab, "two")).view["items"]
    other.do("drop", item=0).desk.close()
    assert other.do("undo").view["items"] == found


@pytest.mark.parametrize(
    "options",
    [
        {"num_singers": 3, "method": DefaultDiarizer(search=SearchSettings(switch_cost=9))},
        {"method": PaperDiarizer(), "format": "csv"},
    ],
)
def test_the_page_shows_what_the_same_command_gives(out, diarize, open_tab, on_disk, options):
    tab = open_tab(diarize(out, **options))
    tab.do("name", turn=0, text="Ana").do("mark", on="stretch", span=[13, 15], text="speech")
    tab.do("give", turn=-1, text="Ana").desk.close()
    written = {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}
    del written["decisions.json"]
    assert on_disk(out) == tab.turns()
    shutil.rmtree(out / "cache")
    diarize(out, **options)
    assert {name: (out / name).read_bytes() for name in written} == written


def test_a_stale_tab_is_refused_and_a_spreadsheets_edit_is_kept(out, open_tab, table):
    first = open_tab(out)
    second = open_tab(first)
    first.do("title", item=0, text="First")
    with pytest.raises(StaleError):
        second.do("title", item=0, text="Second")
    text = (out / "items.csv").read_text("utf-8")
    (out / "items.csv").write_text(text.replace(f"solo,{B},", f"solo,{B},Typed", 1), "utf-8")
    with pytest.raises(StaleError):
        first.do("drop", item=1)
    with pytest.raises(UserError, match="cannot be undone"):
        open_tab(first).do("undo")
    first.desk.close()
    assert [row["title"] for row in table(out / "items.csv")][:2] == ["First", "Typed"]


def test_the_files_follow_with_the_settings_of_a_command_in_between(
    out, diarize, open_tab, on_disk, monkeypatch
):
    monkeypatch.setattr("pysnid.app.follower.QUIET", 1000)
    tab = open_tab(out).do("title", item=0, text="First")
    diarize(out, num_singers=1)
    tab.desk.close()
    assert {name for *_, name in on_disk(out)} == {A}


def test_answers_part_and_join_voices_as_the_command_does(out, diarize, open_tab, on_disk):
    tab = open_tab(diarize(out, num_singers=1))
    asked = tab.desk.question("one")
    assert (asked["first"][0] + asked["second"][0]) // 12 % 2 == 1  # One song of each voice.
    tab.do("answer", text="different", span=[*asked["first"]], to=[*asked["second"]]).desk.close()
    assert sorted(tab.singers()[:2]) == [A, B]
    assert tab.singers()[:2] == tab.singers()[2:]
    assert tab.desk.question("one") is None
    shutil.rmtree(out / "cache")
    assert on_disk(diarize(out, num_singers=1)) == tab.turns()


def test_a_question_spans_a_collection(out, diarize, open_tab):
    tab = open_tab(diarize(out, link=True), "two")
    assert tab.desk.question("two") is None
    tab.do("give", turn=1, text="")
    asked = tab.desk.question("two")
    assert (asked["elsewhere"], asked["first"][0] // 12, asked["second"][0] // 12 % 2) == (
        "one",
        1,
        0,
    )
    pair = {"span": [*asked["first"]], "to": [*asked["second"]], "elsewhere": "one"}
    assert tab.do("answer", text="unsure", **pair).desk.question("two") is None
    assert tab.do("undo").do("answer", text="same", **pair).singers()[:2] == [B, A]


def test_without_its_recording_an_act_is_still_saved(out, tapes, diarize, open_tab, tmp_path):
    audio = shutil.copy(tapes / "two.wav", tmp_path / "one.wav")
    tab = open_tab(diarize(tmp_path / "moved", data=audio))
    audio.unlink()
    shutil.rmtree(tmp_path / "moved/cache")
    assert "cannot be relabelled" in tab.do("mark", item=0, text="speech").view["note"]
    assert work_in(tmp_path / "moved").turns


def test_a_linked_singer_is_named_merged_and_parted_everywhere(
    out, diarize, open_tab, on_disk, table
):
    tab = open_tab(diarize(out, link=True))
    assert open_tab(tab, "two").singers()[:2] == [B, A]
    tab.do("name", turn=0, text="Ana")
    assert open_tab(tab, "two").singers()[:2] == [B, "Ana"]
    assert tab.do("merge", turn=0, text=B).singers() == ["Ana"] * 4
    assert tab.do("undo").singers() == ["Ana", B] * 2
    tab.do("answer", text="different", span=[13, 18], to=[1, 6], elsewhere="two")
    assert tab.singers() == ["Ana", "singer3"] * 2
    assert tab.do("undo").singers() == ["Ana", B] * 2
    tab.do("give", item=3, text="").desk.close()
    assert tab.singers() == ["Ana", B, "Ana", "singer4"]
    assert on_disk(out) == tab.turns()
    assert {name for *_, name in on_disk(out, "two")} == {"Ana", B}
    assert table(out / "singers.csv")[0]["name"] == "Ana"


@pytest.mark.parametrize("link", [False, True])
def test_a_soloist_does_not_merge_with_a_group(out, diarize, open_tab, link):
    tab = open_tab(diarize(out, link=link)).do("name", turn=0, text="Ana")
    group = tab.do("mark", item=1, text="group").singers()[1]
    with pytest.raises(UserError, match="never one"):
        tab.do("merge", turn=0, text=group)


def test_a_recipes_results_follow_through_its_own_steps(tapes, open_tab, on_disk, tmp_path):
    exp, data, features = tmp_path / "exp/default", tmp_path / "data/recordings", tmp_path / "f"
    cache = {"analysis_cache": tmp_path / "analyses"}

    def step(name, out, **given):
        words = (f"{k}={v}" for k, v in ({"data": data, "out": out} | given).items())
        assert not run_here(make_step(name, [*words]))
        return out

    step("prepare_recordings", data.parent, data=tapes)
    step("make_features", features, task="diarization", link="true", **cache)
    last = step("detect_singing", exp / "sounds", features=features)
    last = step("segment_dcap", exp / "dcap", features=features, answers=last)
    last = step("cluster_singers", exp / "singers", features=features, answers=last, num_singers=1)
    last = step("link_singers", exp / "linked", answers=last, **cache)
    step("write_results", exp / "results", answers=last, **cache)
    tab = open_tab(tmp_path).do("name", turn=0, text="Ana")
    tab.do("mark", turn=1, text="speech")
    tab.desk.close()
    assert tab.singers() == ["Ana", "", "Ana", "Ana"]
    assert on_disk(exp / "results") == tab.turns()
    assert "Ana" in (exp / "linked/singers.csv").read_text("utf-8")
    shutil.copytree(exp / "results", tmp_path / "copy")
    with pytest.raises(UserError, match="parted from the recipe"):
        open_desk(tmp_path / "copy")


def test_other_folders_are_refused_with_a_remedy(out, tapes):
    with pytest.raises(UserError, match="not a folder that diarize"):
        open_desk(tapes)
    decisions = read_decisions(out / "decisions.json")
    decisions.options = {}
    write_decisions(decisions, out / "decisions.json")
    with pytest.raises(UserError, match="once more"):
        open_desk(out)
