"""Editing the catalogue. The turns are given, so that nothing depends on finding them."""

import logging
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pympi
import pytest

from pysnid.edits import JoinItems, NewSinger, RemoveItem, SetItem, SplitItem
from pysnid.errors import UserError
from pysnid.formats.annotations import read_corrections
from pysnid.formats.item_list import ITEM_COLUMNS
from pysnid.items.item import Kind
from pysnid.pipelines.diarization import diarize_features
from pysnid.store.annotations import read_sheets

FOUND = [
    "0-4 speech",
    "5-15 solo singer1",
    "20-40 leader and group singer2",
    "45-58 duet singer1 & singer2",
]


def in_words(start, end, *cells):
    return " ".join(filter(None, [f"{float(start):g}-{float(end):g}", *cells]))


def corrections(tape):
    turns = tape.result("tape").turns
    return [in_words(*turn.span, turn.display_name) for turn in turns if turn.checked]


def listed(tape):
    return [in_words(*i.span, i.kind, i.credit, i.title) for i in tape.result("tape").items]


def test_items_are_cut_joined_moved_added_and_dropped_without_touching_a_turn(tape):
    assert listed(tape) == FOUND
    for edit in (
        SetItem("tape", 4, title="Jolene"),
        SplitItem("tape", 4, 50),
        JoinItems("tape", 3, 4),
        RemoveItem("tape", 1),
        SetItem("tape", None, 1, 3),
        SetItem("tape", 5, 48, 60.5),
    ):
        tape.edit([edit])
    assert listed(tape) == [
        "1-3 speech",
        "5-15 solo singer1",
        "20-48 leader and group singer2 Jolene",
        "48-60 duet singer1 & singer2",
    ]
    assert corrections(tape) == []


@pytest.mark.parametrize("slip", [Kind.INSTRUMENTAL, Kind.SOLO, Kind.GROUP])
def test_a_kind_that_is_typed_back_brings_back_its_name_and_its_group(tape, slip):
    tape.edit([SetItem("tape", 3, singers=[NewSinger("Fiona")])])
    tape.edit([SetItem("tape", 3, kind=slip)])
    tape.edit([SetItem("tape", 3, kind=Kind.LEADER_AND_GROUP)])
    assert listed(tape)[2] == "20-40 leader and group Fiona"
    assert corrections(tape)[::2] == ["20-25 Fiona", "30-40 Fiona"]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        (4.5, 16, "whole item that starts at 0:05"),
        (70, 80, "from 70 to"),
        (17, 17.01, "from 17 to"),
    ],
)
def test_an_item_cannot_swallow_another_or_lie_nowhere(tape, start, end, message):
    with pytest.raises(UserError, match=message):
        tape.edit([SetItem("tape", None, start, end)])
    assert (listed(tape), tape.history()) == (FOUND, ([], []))


@pytest.mark.parametrize(
    ("index", "typed", "shown", "corrected"),
    [
        (1, "Ana B", "solo Ana B", ["5-10 Ana B", "11-15 Ana B"]),
        (1, "Singer 2", "solo singer2", ["5-10 singer2", "11-15 singer2"]),
        (1, "Choir (group)", "group Choir", ["5-10 Choir", "11-15 Choir"]),
        (1, "Ana & Bo", "duet Ana & Bo", []),
        (2, "Ana", "leader and group Ana", ["20-25 Ana", "30-40 Ana"]),
        (3, "Ana", "solo Ana", ["45-50 Ana", "50-58 Ana"]),
        (3, "Bo & singer1", "duet singer1 & Bo", ["50-58 Bo"]),
        (0, "The host", "speech The host", []),
        (1, Kind.SPEECH, "speech", ["5-15 speech"]),
        (0, Kind.INSTRUMENTAL, "instrumental", ["0-4 instrument"]),
        (0, Kind.SOLO, "solo solo", ["0-4 solo"]),
        (2, Kind.GROUP, "group group", ["20-25 group", "30-40 group"]),
        (2, Kind.SOLO, "solo singer2", ["25-30 solo"]),
        (3, Kind.SOLO, "solo singer2", ["45-50 singer2", "50-58 singer2"]),
        (1, Kind.LEADER_AND_GROUP, "leader and group singer1", []),
    ],
)
def test_a_singer_or_a_kind_corrects_the_turns(tape, person, index, typed, shown, corrected):
    column = "kind" if isinstance(typed, Kind) else "singer"
    person.set_cell(tape.folder / "items.csv", index, **{column: typed})
    tape.run()
    assert (listed(tape)[index].split(" ", 1)[1], corrections(tape)) == (shown, corrected)


def test_a_groups_name_may_have_an_ampersand(tape, person):
    person.set_cell(tape.folder / "items.csv", 1, kind="group", singer="Tom & Jerry")
    tape.run()
    item = tape.result("tape").items[1]
    assert (item.kind, item.singers) == ("group", ("Tom & Jerry",))


def test_singing_that_was_taken_out_comes_back_where_it_was(tape):
    tape.edit([SetItem("tape", 2, kind=Kind.SPEECH)])
    tape.edit([SetItem("tape", 2, kind=Kind.SOLO)])
    assert corrections(tape) == ["5-10 solo", "11-15 solo"]


def test_a_confirmation_is_of_the_credited_turns_and_can_be_withdrawn(tape):
    tape.edit([SetItem("tape", 3, confirmed=True)])
    assert corrections(tape) == ["20-25 singer2", "30-40 singer2"]
    tape.edit([SetItem("tape", 3, confirmed=False)])
    assert corrections(tape) == []


@pytest.fixture
def run(pysnid, write_tape, person, item_spans, caplog):
    """Diarizes two tapes again, as has been done once. Gives the items of the first."""
    caplog.set_level(logging.INFO, "pysnid")

    def diarize(*options, out="out", status=0):
        caplog.clear()
        words = "diarize", "tapes", "--out", out, "--format", "eaf,textgrid", "--method", "paper"
        if error := pysnid(*words, *options, status=status).err * status:
            return error
        rows = (row for row in person.rows(f"{out}/items.csv") if row["recording"] == "007")
        return [in_words(*(row[column] for column in ITEM_COLUMNS[1:6])) for row in rows]

    write_tape("tapes/007.wav", turns=1)
    write_tape("tapes/other.wav", turns=1, seed=1)
    assert diarize() == FOUND
    return diarize


def replace_in(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def test_a_lists_edits_are_kept_and_leave_the_other_recordings_free(
    run, person, caplog, item_spans
):
    rows = person.rows("out/items.csv")
    rows[1] |= {"end": "0:00:40", "title": "=1+1", "Village": "Sète"}
    rows[2:4] = rows[3] | {"end": "50"}, rows[3] | {"start": "50"}
    person.save("out/items.csv", [*rows[1:], {"recording": "7", "start": "1", "end": "3"}])
    edited = ["1-3 speech", "5-40 duet singer1 & singer2 '=1+1"]
    edited += ["45-50 solo singer1", "50-58 solo singer2"]
    assert run() == edited
    assert "took in" in caplog.text
    item_spans.pop()
    for path in Path("out").iterdir():
        if path.name != "decisions.json":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert run() == edited
    assert [row["Village"] for row in person.rows("out/items.csv")] == ["", "Sète", *[""] * 6]
    assert person.checked("out") == []


def test_a_typed_singer_and_kind_reach_the_rttm(run, person):
    person.set_cell("out/items.csv", 1, singer="Ana")
    person.set_cell("out/items.csv", 2, kind="Instrumental")
    assert run()[1:3] == ["5-15 solo Ana", "20-40 instrumental"]
    lines = [line.split() for line in Path("out/rttm").read_text().splitlines()]
    assert [line[7] for line in lines if line[1] == "007"] == ["Ana", "Ana", "singer1", "singer2"]
    person.set_cell("out/items.csv", 1, confirmed="")
    person.set_cell("out/items.csv", 2, confirmed="no")
    assert run() == FOUND


def test_an_older_or_resaved_list_says_nothing_and_an_open_one_only_what_is_new(run, person):
    shutil.copy("out/items.csv", "older.csv")
    person.set_cell("out/items.csv", 1, singer="0042", title="1-2")
    shutil.copy("out/items.csv", "open.csv")
    edited = run()
    person.set_cell("out/items.csv", 1, singer="42", title="2-Jan", recording="7", start="5")
    assert run() == edited
    person.save("out/items.csv", person.rows("older.csv"))
    assert run() == edited
    person.set_cell("open.csv", 1, title="")
    person.set_cell("open.csv", 2, title="Second")
    shutil.copy("open.csv", "out/items.csv")
    assert run()[1:3] == ["5-15 solo 0042", f"{FOUND[2]} Second"]
    assert [name for *_, name in person.checked("out")] == ["0042"] * 2


def test_a_recording_without_rows_has_no_items_unless_it_came_later(run, person, write_tape):
    older = person.rows("out/items.csv")
    write_tape("tapes/later.wav", turns=2)
    run()
    person.save("out/items.csv", older[4:])
    assert run() == []
    assert {row["recording"] for row in person.rows("out/items.csv")} == {"later", "other"}


def test_a_bad_row_is_named_and_nothing_changes(run, person):
    person.set_cell("out/items.csv", 0, title="Intro")
    run()
    rows = person.rows("out/items.csv")
    for cells, message in (
        ({"kind": "song"}, "items.csv:3: kind is 'song'; expected one of: solo, duet"),
        ({"end": "03:25:00"}, "items.csv:3: .* lasts only 60.0 s; for 3 min 25 s, type 0:03:25"),
        ({"end": "41"}, "items.csv:3: this would cover the whole item that starts at 0:20;"),
        ({"recording": "nope"}, "items.csv:3: recording is 'nope'; expected one of: 007, other"),
        (None, "items.csv: has no row of 007, whose titles and notes would be lost"),
    ):
        person.save("out/items.csv", [rows[0], rows[1] | cells, *rows[2:]] if cells else rows[4:])
        before = person.contents("out")
        assert re.search(message, run(status=1))
        assert person.contents("out") == before


def test_a_name_in_the_list_may_not_contradict_one_on_a_turn(run, person):
    person.set_cell("out/items.csv", 1, singer="Ana")
    person.type_name("out/rttm", 0, "Bo", "007")
    assert "in another way than out/rttm does" in run(status=1)


@pytest.mark.parametrize("name", ["007.eaf", "007.TextGrid"])
def test_the_tier_of_items_is_edited_as_the_list_is(run, person, name):
    path = Path("out", name)
    replace_in(path, "[solo: singer1]", "Jolene [solo: Ana]")
    replace_in(path, "[speech]", "Welcome")
    replace_in(path, '"items"', '"songs"')
    assert run()[:2] == ["0-4 speech Welcome", "5-15 solo Ana Jolene"]
    assert read_corrections(path) == {}
    person.set_cell("out/items.csv", 1, title="Jolene!")
    run()
    replace_in(path, "Welcome", "[speech]")
    assert run()[:2] == ["0-4 speech", "5-15 solo Ana Jolene!"]
    assert person.checked("out") == [(5, 10, "Ana"), (11, 15, "Ana")]


def test_an_edited_tier_counts_in_another_format_and_folder(run, pysnid, person):
    eaf = pympi.Eaf("out/007.eaf")
    assert eaf.get_annotation_data_for_tier("items")[1] == (5000, 15000, "[solo: singer1]")
    eaf.remove_annotation("items", 50_000)
    eaf.add_annotation("items", 45_000, 50_000, "Jolene [solo: Ana]")
    eaf.to_file("mine.eaf")
    pysnid("convert", "mine.eaf", "mine.TextGrid")
    for out in ("out", "fresh"):
        assert run("--corrections", "mine.TextGrid", out=out)[3:] == ["45-50 solo Ana Jolene"]
        assert person.checked(out) == [(45, 50, "Ana")]


def test_an_export_carries_the_items_and_may_come_back(run, pysnid, person):
    person.set_cell("out/items.csv", 1, title="Jolene")
    pysnid("export", "out", "--out", "handed", "--format", "eaf,cue")
    assert "version" not in person.rows("handed/items.csv")[0]
    assert 'FILE "007.wav" WAVE' in Path("handed/007.cue").read_text()
    edited = run()
    assert run("--corrections", "handed", out="fresh") == edited
    person.set_cell("handed/items.csv", 2, singer="Bo")
    replace_in("handed/007.eaf", "[speech]", "Welcome [speech]")
    assert run("--corrections", "handed")[:3] == [
        "0-4 speech Welcome",
        "5-15 solo singer1 Jolene",
        "20-40 leader and group Bo",
    ]
    assert {name for *_, name in person.checked("out")} == {"Bo"}
    assert {sheet.path.suffix for sheet in read_sheets(Path("handed"))} == {"", ".eaf", ".tsv"}


def test_the_guesses_of_another_folders_export_confirm_nothing(run, pysnid, person):
    pysnid("export", "out", "--out", "handed", "--format", "eaf")
    for name in ("items.csv", "007.eaf"):
        replace_in(f"handed/{name}", "singer1", "Ana")
        replace_in(f"handed/{name}", "singer2", "Bo")
        assert run("--corrections", f"handed/{name}") == FOUND
    assert person.checked("out") == []


def test_a_list_of_ones_own_is_never_read_as_turns(run, person):
    Path("items.csv").write_text("recording,start,end,kind,singer\n007,4.5,16,solo,Ana\n")
    for _ in range(2):
        listed = run("--corrections", "items.csv", out="fresh")
        assert (listed[1], len(listed)) == ("4.5-16 solo Ana", len(FOUND))
    assert person.checked("fresh") == [(5, 10, "Ana"), (11, 15, "Ana")]


def test_a_list_is_still_known_when_the_history_has_been_lost(run, person):
    person.set_cell("out/items.csv", 1, title="Jolene")
    run()
    shutil.rmtree("out/history")
    person.set_cell("out/items.csv", 1, end="16")
    assert run()[1] == "5-16 solo singer1 Jolene"


@pytest.mark.parametrize("hidden_folder_too", [False, True])
def test_titles_and_cuts_outlive_the_decisions_and_a_renaming(run, person, hidden_folder_too):
    person.set_cell("out/items.csv", 1, title="Jolene", end="16")
    edited = run()
    Path("out/decisions.json").unlink()
    if hidden_folder_too:
        shutil.rmtree("out/.pysnid")
    assert (run(), person.checked("out")) == (edited, [])
    Path("tapes/007.wav").rename("tapes/new.wav")
    run()
    row = person.rows("out/items.csv")[1]
    assert (row["recording"], row["title"]) == ("new", "Jolene")


def test_a_name_on_an_item_spreads_and_a_singer_may_be_speech(
    pysnid, write_tape, person, monkeypatch
):
    def diarize():
        pysnid("diarize", "tape.wav", "--out", "out", "--link")
        return person.names("out"), [row["items"] for row in person.rows("out/singers.csv")]

    def in_four(*arguments):
        found = diarize_features(*arguments)
        return replace(found, item_spans=[turn.span for turn in found.singing])

    monkeypatch.setattr("pysnid.project.tapes.diarize_features", in_four)
    write_tape("tape.wav")
    diarize()
    person.set_cell("out/items.csv", 1, singer="Alto")
    named = ["singer1", "Alto"] * 2, ["tape: item 1, 3", "tape: item 2, 4"]
    assert diarize() == named
    person.set_cell("out/singers.csv", 1, name="Speech")
    assert diarize() == (["singer1"] * 2, ["tape: item 1, 3", ""])
    assert [row["kind"] for row in person.rows("out/items.csv")] == ["solo", "speech"] * 2
    assert "Alto" not in Path("out/rttm").read_text()
    person.set_cell("out/singers.csv", 1, name="")
    assert diarize() == named
