"""Correcting a diarization, through the commands."""

import json
import logging
import re
import shutil
from pathlib import Path

import pympi
import pytest
import soundfile

from pysnid.diarization.result import Diarization
from pysnid.formats.diarization import write_diarization
from pysnid.formats.rttm import read_rttm
from pysnid.stages.runner import Run
from pysnid.timeline import Turn, clock

EVERY_FORMAT = "--format", "eaf,textgrid,audacity,csv"
FILES = ["rttm", "turns.tsv", "tape.eaf", "tape.TextGrid", "tape.txt", "tape.csv"]
TWO = ["singer1", "singer2"] * 2


@pytest.fixture
def run(pysnid, write_tape, caplog):
    """Diarizes the folder tapes again, as has been done once. Gives what the command said."""
    caplog.set_level(logging.INFO, "pysnid")

    def diarize(*options, out="out", status=0):
        caplog.clear()
        return (
            pysnid("diarize", "tapes", "--out", out, *EVERY_FORMAT, *options, status=status).err
            + caplog.text
        )

    write_tape("tapes/tape.wav")
    diarize()
    return diarize


def replace_in(path, old, new, count=-1):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, count), "utf-8")


@pytest.mark.parametrize("name", FILES)
def test_an_edit_in_any_file_is_kept_and_confirms_that_turn_alone(run, person, name):
    turn = person.type_name(f"out/{name}", 1, "Alto")
    assert f"out/{name}: took in your edits: marking {clock(turn[0], 1)}-" in run()
    after = person.contents("out")
    assert "took in" not in run()
    assert person.contents("out") == after
    stored = json.loads(Path("out/decisions.json").read_text())
    assert stored["recordings"]["tape"]["turns"] == [
        {"start": turn[0], "end": turn[1], "singer": 3}
    ]
    assert stored["singers"] == {"3": {"name": "Alto"}}
    for path in Path("out").iterdir():
        if path.name != "decisions.json":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    run()
    assert person.names("out") == ["singer1", "Alto"] * 2
    assert person.checked("out") == [turn]
    assert Path("out/rttm").read_text().count("Alto") == 2


def test_edits_in_several_files_add_up_unless_they_disagree(run, person):
    first, second = (
        person.type_name("out/rttm", 0, "Bass"),
        person.type_name("out/tape.eaf", 1, "Alto"),
    )
    unedited = Path("out/tape.txt").read_bytes()
    person.type_name("out/tape.txt", 1, "Tenor")
    before = person.contents("out")
    assert re.search(r"tape\.txt: changes tape at [\d.]+ s .* out/tape\.eaf", run(status=1))
    assert person.contents("out") == before
    Path("out/tape.txt").write_bytes(unedited)
    run()
    assert person.checked("out") == [first, second]


def test_a_later_edit_overrules_a_file_that_still_says_otherwise(run, person):
    start, end, _ = person.type_name("out/tape.eaf", 1, "Alto")
    run()
    shutil.copy("out/tape.eaf", "mine.eaf")
    replace_in("out/rttm", "Alto", "Tenor", 1)
    run()
    shutil.copy("out/tape.eaf", "out/tape copy.eaf")
    other = person.type_name("out/tape.eaf", 0, "Bass")
    run("--corrections", "mine.eaf")
    assert person.checked("out") == [other, (start, end, "Tenor")]


def test_a_correction_can_be_withdrawn(run, person):
    person.type_name("out/tape.eaf", 1, "Alto")
    person.set_cell("out/turns.tsv", 0, checked="yes")
    run()
    person.set_cell("out/turns.tsv", 1, checked="no")
    assert "unconfirming 0:06.0-0:12.0" in run()
    assert [name for *_, name in person.checked("out")] == ["singer1"]
    assert "Alto" not in person.names("out")
    text = Path("out/tape.txt").read_text()
    Path("out/tape.txt").write_text(re.sub(r".*\tchecked\n", "", text))
    run()
    assert person.checked("out") == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [({"label": "Bo"}, "Bo"), ({"name": "Bo B"}, "Bo B"), ({"sound": "speech"}, "speech")],
)
def test_the_cell_that_was_changed_says_who_it_is(run, person, cells, expected):
    person.set_cell("out/turns.tsv", 1, name="Ana A")
    run()
    person.set_cell("out/turns.tsv", 1, **cells)
    run()
    assert [name for *_, name in person.checked("out")] == [expected]


def test_a_renamed_tier_names_a_voice_for_good_and_confirms_nothing(run, person):
    replace_in("out/tape.eaf", 'TIER_ID="singer2"', 'TIER_ID="Alto"')
    run()
    replace_in("out/tape.new.eaf", 'TIER_ID="Alto"', 'TIER_ID="Ana B"')
    run("--link")
    assert (person.names("out"), person.checked("out")) == (["singer1", "Ana B"] * 2, [])
    replace_in("out/rttm.names", "Ana B", "Bea C")
    run()
    assert (person.names("out"), person.checked("out")) == (["singer1", "Bea C"] * 2, [])


@pytest.mark.parametrize("name", FILES)
def test_an_older_copy_put_back_neither_confirms_nor_withdraws(run, person, name):
    older = Path("out", name).read_bytes()
    turn = person.type_name("out/turns.tsv", 1, "Alto")
    run()
    Path("out", name).write_bytes(older)
    run()
    assert person.checked("out") == [turn]
    Path("out", name).write_bytes(older)
    other = person.type_name(f"out/{name}", 0, "Bass")
    run()
    assert person.checked("out") == [other, turn]


def test_an_editor_that_stayed_open_adds_only_its_new_edit(run, person):
    turn = person.type_name("out/rttm", 1, "Alto")
    shutil.copy("out/rttm", "buffer")
    run()
    other = person.type_name("buffer", 0, "Bass")
    shutil.copy("buffer", "out/rttm")
    run()
    assert person.checked("out") == [other, turn]


@pytest.mark.parametrize("lost", [".pysnid", "decisions.json", "rttm.names", "turns.tsv", "report"])
def test_losing_a_part_of_the_folder_confirms_and_loses_nothing(run, person, lost):
    person.set_cell("out/turns.tsv", 1, name="Ana B")
    run()
    before, path = Path("out/turns.tsv").read_bytes(), Path("out", lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    run("--corrections", "out")
    assert Path("out/turns.tsv").read_bytes() == before
    assert Path("out/report/tape/audio.flac").exists()


@pytest.mark.parametrize("name", FILES[2:])
@pytest.mark.parametrize("place", ["out", "elsewhere"])
def test_a_file_that_has_lost_its_record_is_still_known_for_ours(run, pysnid, person, name, place):
    pysnid("export", "out", "--out", "handed")
    Path(place).mkdir(exist_ok=True)
    turn = person.type_name(shutil.copy(f"handed/{name}", place), 1, "Alto")
    run(*(("--corrections", f"{place}/{name}") if place != "out" else ()))
    assert person.checked("out") == [turn]


def test_a_checked_row_does_not_clear_the_notes_of_a_turn_with_its_times(run, person):
    person.set_cell("out/turns.tsv", 0, name="Ada", village="Lug")
    run()
    turn, checked = person.rows("out/tape.csv")[:2]
    assert (turn["start"], turn["end"]) == (checked["start"], checked["end"])
    person.set_cell("out/tape.csv", 0, remark="loud")
    run()
    row = person.rows("out/turns.tsv")[0]
    assert (row["village"], row["remark"]) == ("Lug", "loud")


def test_in_a_copy_of_our_rttm_only_the_edits_count(run, person):
    shutil.copy("out/rttm", "out/backup.rttm")
    run("--corrections", "out")
    run("--corrections", shutil.copy("out/rttm", "mine.rttm"))
    assert person.checked("out") == []
    turn = person.type_name(shutil.copy("out/rttm", "rttm"), 1, "Alto")
    run("--corrections", "rttm")
    assert person.checked("out") == [turn]


def test_corrections_from_another_result_are_its_decisions(run, person):
    turn = person.type_name("out/rttm", 1, "Alto")
    run("--corrections", "out", out="second")
    assert person.checked("second") == [turn]


@pytest.mark.parametrize("name", ["turns.tsv", "007.csv"])
def test_a_spreadsheet_that_strips_zeros_confirms_nothing(run, person, name):
    Path("tapes/tape.wav").rename("tapes/007.wav")
    person.type_name("out/rttm", 1, "0042")
    run()
    before, rows = Path("out/turns.tsv").read_bytes(), person.rows(f"out/{name}")
    shown = [
        {k: f"{float(v):g}" if re.fullmatch(r"[\d.]+", v) else v for k, v in row.items()}
        for row in rows
    ]
    assert "42" in shown[1].values() or "42" in shown[2].values()
    person.save(f"out/{name}", shown)
    assert "took in" not in run()
    assert Path("out/turns.tsv").read_bytes() == before


@pytest.mark.parametrize("name", ["turns.tsv", "tape.csv"])
def test_added_columns_survive(run, person, name):
    person.set_cell(f"out/{name}", 2, **{"Village": "Sète", "To do": ""})
    run()
    person.type_name("out/rttm", 1, "Alto")
    run()
    for table in ("turns.tsv", "tape.new.csv" if name == "tape.csv" else "tape.csv"):
        (row,) = (row for row in person.rows(f"out/{table}") if row["Village"])
        assert (row["Village"], round(float(row["start"]))) == ("Sète", 12)
    assert "To do" in person.rows("out/turns.tsv")[0]
    assert len(person.checked("out")) == 1


def test_their_own_tiers_outlive_their_file(run):
    eaf = pympi.Eaf("out/tape.eaf")
    eaf.add_tier("lyrics")
    eaf.add_annotation("lyrics", 1000, 2000, "over the hill")
    eaf.to_file("mine.eaf")
    Path("mine.eaf").replace("out/tape.eaf")
    run()
    replace_in("out/tape.TextGrid", "over the hill", "over the hills")
    Path("out/tape.eaf").unlink()
    run()
    lyrics = pympi.Eaf("out/tape.eaf").get_annotation_data_for_tier("lyrics")
    assert lyrics == [(1000, 2000, "over the hills")]


@pytest.mark.parametrize("new", ["sub/tape.wav", "side A.wav", "tape.flac", "side A.flac"])
def test_a_recording_keeps_its_decisions_when_renamed_moved_or_converted(run, person, new):
    turn = person.type_name("out/tape.eaf", 1, "Alto")
    run()
    Path("tapes", new).parent.mkdir(exist_ok=True)
    soundfile.write(f"tapes/{new}", *soundfile.read("tapes/tape.wav", dtype="int16"))
    Path("tapes/tape.wav").unlink()
    run()
    other = person.type_name("out/tape.eaf", 0, "Bass")
    run()
    assert person.checked("out") == [other, turn]
    assert {row["file"] for row in person.sung("out")} == {new}


def test_decisions_do_not_pass_to_another_recording_of_that_name(run, person, write_tape):
    turn = person.type_name("out/rttm", 1, "Alto")
    run()
    Path("tapes/tape.wav").rename("first.wav")
    write_tape("tapes/tape.wav", seed=1)
    assert "is not the recording that was corrected" in run()
    assert person.checked("out") == []
    Path("first.wav").rename("tapes/older.wav")
    run()
    assert [row["file"] for row in person.sung("out") if row["checked"] == "yes"] == ["older.wav"]
    assert person.checked("out") == [turn]


def test_a_correction_outside_the_recording_is_refused_by_row_and_an_overshoot_is_cut(run, person):
    Path("mine.txt").write_text("1\t2\tBo\n20\t90\tAna\n")
    before = person.contents("out")
    assert "mine.txt:2: 'Ana' runs from 20 to 90 s" in run("--corrections", "mine.txt", status=1)
    assert person.contents("out") == before
    assert "mine.txt:2" in run("--corrections", "mine.txt", out="fresh", status=1)
    assert not Path("fresh").exists()
    Path("mine.txt").write_text("20\t24.4\tAna\n")
    run("--corrections", "mine.txt")
    assert person.checked("out") == [(20, 24, "Ana")]


def test_the_papers_method_keeps_edits_too(run, person):
    turn = person.type_name("out/rttm", 1, "Alto")
    run("--method", "paper")
    assert person.checked("out") == [turn]


def test_linked_names_are_kept_until_their_sheet_and_roster_are_moved_away(run, person):
    run("--link")
    person.set_cell("out/singers.csv", 1, name="Alto", Village="Sète")
    assert "naming singer2 as Alto" in run()
    Path("tapes/tape.wav").rename("tapes/renamed.wav")
    Path("out/singers.csv").unlink()
    run("--link")
    assert (person.names("out"), person.checked("out")) == (["singer1", "Alto"] * 2, [])
    assert person.rows("out/singers.csv")[1]["Village"] == "Sète"
    for name in ("singers.csv", "roster"):
        shutil.move(f"out/{name}", name)
    assert "decisions.old1.json" in run("--link")
    assert person.names("out") == TWO
    assert "Alto" in Path("out/decisions.old1.json").read_text()


def test_somebodys_own_rttm_stays_and_the_message_names_ours(run, person):
    Path("theirs").mkdir()
    reference = Path(shutil.copy("out/rttm", "theirs/rttm"))
    turn = person.type_name(reference, 0, "Alto")
    for _ in range(2):
        assert "Wrote theirs/rttm.new;" in run(out="theirs")
    assert turn[2] in reference.read_text()
    assert person.checked("theirs") == []


def test_the_only_audio_is_the_reports_and_nothing_hidden_is_a_voiceprint(run):
    run("--link")
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert [str(path) for path in files if path.suffix == ".flac"] == ["out/report/tape/audio.flac"]
    assert {path.name for path in files if "/." in str(path)} <= {
        "lock",
        "owner",
        "stamp",
        "written.json",
    }


def test_an_export_holds_the_work_and_nothing_of_ours(run, pysnid, person, tmp_path):
    run("--link")
    turn = person.type_name("out/tape.eaf", 1, "Alto")
    pysnid("export", "out", "--out", "handed")
    files = {path.name: path.read_text() for path in Path("handed").iterdir() if path.is_file()}
    assert files.keys() == {
        *FILES,
        "uem",
        "items.csv",
        "singers.csv",
        "recordings.csv",
        "catalogue.json",
    }
    assert not re.search(rf"pysnid:|checksum|{tmp_path}", "".join(files.values()))
    assert person.checked("handed") == [turn]
    assert [name for name in FILES if "Alto" not in files[name]] == []

    pysnid("export", "out", "--out", "handed", "--audio", "--format", "eaf")
    (link,) = pympi.Eaf("handed/tape.eaf").media_descriptors
    assert (
        Path("handed", link["RELATIVE_MEDIA_URL"]).read_bytes()
        == Path("tapes/tape.wav").read_bytes()
    )
    assert Path("handed/report/tape/audio.flac").exists()
    pysnid("export", "out", "--out", "handed")
    assert not [*Path("handed").rglob("*.wav"), *Path("handed").rglob("*.flac")]


@pytest.mark.parametrize("source", ["out/report/tape/audio.flac", "out/report"])
def test_the_reports_audio_is_no_input_to_its_own_folder(run, pysnid, person, source):
    before = person.contents("out")
    assert "is an input" in pysnid("diarize", source, "--out", "out", status=1).err
    assert person.contents("out") == before


@pytest.mark.parametrize("name", FILES)
def test_only_the_edits_count_in_an_export_that_comes_back(run, pysnid, person, name):
    start, end, _ = person.type_name("out/rttm", 1, "Alto")
    run()
    pysnid("export", "out", "--out", "handed")
    replace_in("out/rttm", "Alto", "Tenor", 1)
    run()
    assert "took in" not in run("--corrections", "handed")
    run("--corrections", "handed", out="fresh")
    assert person.checked("fresh") == [(start, end, "Alto")]
    turn = person.type_name(f"handed/{name}", 0, "Bass")
    run("--corrections", "handed")
    assert turn in person.checked("out")
    assert len(person.checked("out")) == 2


def test_an_exports_guessed_names_are_nobodys_word(run, pysnid, person):
    pysnid("export", "out", "--out", "handed")
    for name in FILES:
        replace_in(f"handed/{name}", "singer2", "Amy")
    assert "took in" not in run("--corrections", "handed/tape.eaf", out="fresh")
    assert person.names("fresh") == TWO
    pysnid("enroll", "--out", "model", "--singing", "tapes/tape.wav", "--turns", "handed", status=1)
    replace_in("handed/tape.eaf", 'TIER_ID="Amy"', 'TIER_ID="Alto"')
    run("--corrections", "handed/tape.eaf", out="other")
    assert (person.names("other"), person.checked("other")) == (["singer1", "Alto"] * 2, [])


def test_a_linked_voice_stays_one_as_it_is_checked_named_and_cleared(run, person):
    run("--link")
    for table, row, cells, name in (
        ("turns.tsv", 0, {"checked": "yes"}, "singer1"),
        ("singers.csv", 0, {"name": "Ada"}, "Ada"),
        ("turns.tsv", -2, {"checked": "yes"}, "Ada"),
        ("singers.csv", 0, {"name": "Adaeze"}, "Adaeze"),
        ("singers.csv", 0, {"name": ""}, "singer1"),
    ):
        person.set_cell(f"out/{table}", row, **cells)
        run("--link")
        assert person.names("out")[-4:] == [name, "singer2"] * 2
        assert set(person.names("out")) == {name, "singer2"}
    assert len(person.checked("out")) == 2


def test_clearing_a_cell_undoes_a_tiers_name(run, person):
    replace_in("out/tape.eaf", 'TIER_ID="singer1"', 'TIER_ID="Ada"')
    run("--link")
    person.set_cell("out/singers.csv", 0, name="")
    assert "taking the name off Ada" in run("--link")
    assert person.names("out") == TWO


def test_an_earlier_file_still_means_the_same_voices(run, person):
    replace_in("out/tape.eaf", 'TIER_ID="singer1"', 'TIER_ID="Ada"')
    start, end, _ = person.guesses("out/tape.txt", "tape")[3]
    first = Path("out/tape.txt").read_text()
    run()
    for row in (0, 1):
        person.set_cell("out/turns.tsv", row, checked="yes")
    run()
    other = person.names("out")[1]
    Path("out/tape.txt").write_text(f"{first}{start}\t{end}\tchecked\n")
    replace_in("out/tape.eaf", 'TIER_ID="Ada"', 'TIER_ID="Adah"')
    run()
    assert person.names("out") == ["Adah", other] * 2
    assert [name for *_, name in person.checked("out")] == ["Adah", other, other]


def test_a_first_edit_follows_the_sound_of_its_recording(run, person, write_tape):
    turn = person.type_name("out/tape.eaf", 1, "Alto")
    soundfile.write("tapes/side A.flac", *soundfile.read("tapes/tape.wav", dtype="int16"))
    Path("tapes/side A.flac").rename("side A.flac")
    write_tape("tapes/tape.wav", seed=1)
    run()
    assert person.checked("out") == []
    Path("tapes/tape.wav").unlink()
    Path("side A.flac").rename("tapes/side A.flac")
    run()
    assert person.checked("out") == [turn]


@pytest.mark.parametrize("has_record", [True, False])
def test_our_csv_without_its_singers_is_refused(run, person, has_record):
    rows = person.rows("out/tape.csv")
    kept = [row for row in rows if has_record and row["singer"].startswith("pysnid:")]
    person.save("out/tape.csv", [row if row in kept else row | {"singer": ""} for row in rows])
    assert "tape.csv: has pysnid's turns without their singers" in run(status=1)


def test_the_recipes_singers_are_updated_in_place_and_exported(pysnid, write_tape, person):
    write_tape("tapes/tape.wav")
    pysnid("data", "import", "tapes", "data")
    Path("found").mkdir()
    write_diarization(Path("found/tape.json"), Diarization(24.0, [Turn(0, 6, "singer1")]))
    Path("found/answers.scp").write_text(f"tape {Path('found/tape.json').absolute()}\n")
    Run("link_singers", Path("linked")).call(["data=data", "answers=found"])
    for _ in range(2):
        Run("write_results", Path("results")).call(["data=data", "answers=linked"])
        person.set_cell("linked/singers.csv", 0, name="Ada")
    assert [path.name for path in Path("linked").glob("*.csv")] == ["singers.csv"]
    pysnid("export", "results", "--out", "handed")
    assert person.rows("handed/singers.csv")[0]["name"] == "Ada"


def test_a_slip_is_named_and_stays_local(pysnid, person, write_tape, caplog):
    write_tape("long.wav", turns=8)
    names = {0: "Ana", 1: "Bob", 4: "Bob"}
    lines = (
        f"SPEAKER long 1 {6 * n + 0.5} 5 <NA> <NA> {who} <NA> <NA>\n" for n, who in names.items()
    )
    Path("mine.rttm").write_text("".join(lines))
    pysnid("diarize", "long.wav", "--out", "out", "--corrections", "mine.rttm")
    assert "disagrees with the name Bob at 0:24-0:30, which sounds like Ana" in caplog.text
    turns = read_rttm(Path("out/rttm"))["long"]
    heard = [turn.label for n in range(8) for turn in turns if turn.start <= 6 * n + 3 < turn.end]
    assert heard == ["Ana", "Bob", "Ana", "Bob", "Bob", "Bob", "Ana", "Bob"]


def test_corrections_from_other_programs_are_read_as_convert_reads_them(run, person):
    Path("tape.csv").write_text(
        "Begin Time - ss.msec,End Time - ss.msec,Duration - ss.msec,singer\n1.0,5.0,4.0,Ana\n"
    )
    run("--corrections", "tape.csv")
    assert [(round(end), name) for _, end, name in person.checked("out")] == [(5, "Ana")]
