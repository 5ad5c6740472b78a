"""Solo, group and accompaniment, in every file and as a person corrects them."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import pympi
import pytest

from pysnid.formats.annotations import read_timelines
from pysnid.sound.activity import NetworkDetector
from pysnid.timeline import Span, Turn, union

TIERED = ["tape.eaf", "tape.TextGrid", "tape.txt", "tape.csv"]
HEARD = [("singer1", "solo"), ("group1", "group")] * 2


@pytest.fixture
def run(pysnid, write_tape, caplog, monkeypatch):
    """The detector hears the second voice as a group, and instruments under the first half."""
    caplog.set_level(logging.INFO, "pysnid")
    detect = NetworkDetector.detect

    def hear(detector, features):
        return replace(
            detect(detector, features),
            turns=[Turn(0, 24, "singing")],
            groups=[Span(6, 12), Span(18, 24)],
            accompaniment=[Span(0, 13)],
        )

    def diarize(*options, status=0):
        caplog.clear()
        formats = "--format", "eaf,textgrid,audacity,csv"
        return pysnid("diarize", "tape.wav", "--out", "out", *formats, *options, status=status).err

    monkeypatch.setattr(NetworkDetector, "detect", hear)
    write_tape("tape.wav")
    diarize()
    return diarize


@pytest.fixture
def marks(person):
    return lambda folder="out": [
        (r["name"] or r["label"], r["voices"]) for r in person.sung(folder)
    ]


def retype(path, old, new, count=0):
    text, changes = re.subn(old, new, Path(path).read_text("utf-8"), count=count)
    assert changes
    Path(path).write_text(text, "utf-8")


def test_marks_and_accompaniment_reach_every_file(run, marks, person):
    assert marks() == HEARD
    assert Path("out/rttm").read_text().count("group1") == 2
    for name in ("turns.tsv", *TIERED):
        turns = read_timelines(Path("out", name))["tape"]
        assert [(t.label, t.voices) for t in turns if t.sound == "singing"] == HEARD
        assert [turn.span for turn in turns if turn.sound == "instrument"] == [(0, 13)]
    tiers = pympi.Eaf("out/tape.eaf")
    assert tiers.get_annotation_data_for_tier("accompaniment") == [(0, 13_000, "instrument")]
    before = person.contents("out")
    run()
    assert person.contents("out") == before


@pytest.mark.parametrize("name", ["rttm", "turns.tsv", *TIERED])
def test_typing_group_over_a_soloist_confirms_no_singer(run, marks, person, name):
    person.type_name(f"out/{name}", 0, "group")
    run()
    assert [voices for _, voices in marks()][-3:] == ["group", "solo", "group"]
    assert person.sung("out")[0]["label"].startswith("group")
    assert person.checked("out") == []
    assert [row["end"] for row in person.rows("out/turns.tsv") if row["voices"] == ""] == ["13.000"]


def test_the_column_can_be_corrected_and_corrected_back(run, marks, person):
    person.set_cell("out/turns.tsv", 3, voices="Solo")
    run()
    assert [voices for _, voices in marks()] == ["solo", "group", "solo", "solo"]
    assert person.checked("out") == []
    person.set_cell("out/turns.tsv", 3, voices="group")
    run()
    assert marks() == HEARD
    person.set_cell("out/turns.tsv", 3, voices="choir")
    assert "turns.tsv:6: voices is 'choir'; expected solo or group" in run(status=1)


def test_a_named_group_stays_one_in_every_file_and_can_be_respelt(run, marks, person, pysnid):
    retype("out/tape.TextGrid", 'name = "group1"', 'name = "The Choir"')
    run()
    assert marks() == [("singer1", "solo"), ("The Choir", "group")] * 2
    assert Path("out/tape.txt").read_text().count("The Choir (group)") == 2
    assert '"The Choir (group)"' in next(Path("out/report").rglob("turns.js")).read_text()
    retype("out/tape.new.TextGrid", 'name = "The Choir', 'name = "Altos')
    run()
    assert marks() == [("singer1", "solo"), ("Altos", "group")] * 2
    assert person.checked("out") == []
    pysnid("export", "out", "--out", "copy")
    assert marks("copy") == marks()
    assert "Altos (group)" in Path("copy/tape.eaf").read_text()


def test_a_name_can_be_marked_against_the_detector_and_the_last_word_counts(run, marks, person):
    retype("out/tape.txt", "group1", "Ana (solo)", count=1)
    run()
    assert marks()[1] == ("Ana", "solo")
    person.set_cell("out/turns.tsv", 1, voices="group")
    run()
    assert marks() == [("singer1", "solo"), ("Ana", "group")] * 2
    assert [name for *_, name in person.checked("out")] == ["Ana"]


def test_renaming_a_tier_solo_marks_all_of_its_turns(run, marks):
    retype("out/tape.TextGrid", 'name = "group1"', 'name = "solo"')
    run()
    assert marks() == [("singer1", "solo"), ("singer2", "solo")] * 2


def test_a_column_of_that_name_with_other_words_is_the_persons_own(run, person):
    rows = person.rows("out/turns.tsv")
    person.save("out/turns.tsv", [row | {"voices": "3 or 4"} for row in rows])
    run()
    assert {row["voices (note)"] for row in person.sung("out")} == {"3 or 4"}
    assert person.checked("out") == []


def test_a_marked_name_on_a_tier_takes_all_of_its_turns_and_no_others(run, marks):
    retype("out/tape.TextGrid", 'name = "group1"', 'name = "Ana (solo)"')
    run()
    assert marks() == [("singer1", "solo"), ("Ana", "solo")] * 2


def test_a_mark_can_be_removed_and_two_that_disagree_are_refused(run, marks):
    retype("out/tape.txt", "singer1", "Ana (group)", count=1)
    run()
    assert marks()[0] == ("Ana", "group")
    retype("out/tape.txt", r" \(group\)", "")
    run()
    assert marks() == [("Ana", "solo"), ("group1", "group")] * 2
    retype("out/tape.csv", "Ana", "Bo (group)", count=1)
    retype("out/tape.csv", "group1", "Bo (solo)", count=1)
    assert "tape.csv: marks Bo as a soloist and as a group" in run(status=1)


def playing(person):
    rows = person.rows("out/turns.tsv")
    return [(float(r["start"]), float(r["end"])) for r in rows if r["sound"] == "instrument"]


def test_accompaniment_can_be_moved_added_and_deleted(run, marks, person):
    retype("out/tape.txt", r"0.000000\t13.000000\tinstrument", "2\t9\tinstrument\n20\t22\tmusic")
    run()
    assert (playing(person), marks(), person.checked("out")) == ([(2, 9), (20, 22)], HEARD, [])
    retype("out/tape.csv", r".*2.000,9.000,instrument.*\n", "")
    run()
    assert playing(person) == [(20, 22)]


def test_instruments_go_on_where_a_sung_turn_is_deleted(run, person):
    retype("out/tape.txt", r".*singer1\n", "", count=1)
    run()
    assert union(Span(*span) for span in playing(person)) == [(0, 13)]
    assert float(person.sung("out")[0]["start"]) > 5


def test_a_group_is_linked_as_one_and_named_by_people_alone(run, marks, pysnid, write_tape, person):
    write_tape("people/Ana/song.wav", turns=2)
    pysnid("enroll", "--singing", "people", "--out", "model", "--method", "paper")
    run("--link", "--singers", "model")
    assert marks() == [("Ana", "solo"), ("group2", "group")] * 2
    person.set_cell("out/singers.csv", 1, name="singer1")
    assert "singers.csv:3: a soloist cannot" in run("--link", "--singers", "model", status=1)
    person.set_cell("out/singers.csv", 1, name="Ana (group)")
    run("--link", "--singers", "model")
    assert marks() == [("Ana", "solo"), ("Ana", "group")] * 2
    assert [row["label"] for row in person.sung("out")] == ["Ana", "Ana_group"] * 2


def test_with_the_papers_method_only_a_person_marks(run, person):
    run("--method", "paper")
    assert {row["voices"] for row in person.sung("out")} == {""}
    person.set_cell("out/turns.tsv", 0, voices="solo")
    run("--method", "paper")
    assert person.sung("out")[0]["voices"] == "solo"


def test_a_sound_model_that_is_missing_or_damaged_gets_one_line(run):
    Path("my #1.onnx").write_bytes(b"no network")
    for name in ("gone.onnx", "my #1.onnx"):
        (line,) = run("--sound-model", name, status=1).splitlines()
        assert name in line
