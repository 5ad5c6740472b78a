"""A linked project of synthetic singers."""

import csv
import json
import shutil
import zlib
from functools import cache

import numpy as np
import pytest
from choir import SCORER, VOICES

from pysnid import Project
from pysnid.edits import NameSinger, NewSinger, SameSinger, Segment, SetTurns, Span, SplitItem
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.simulate.voices import sing
from pysnid.store.roster import INDEX, Voice, read_roster, write_roster
from pysnid.store.store import SINGERS
from pysnid.voice.voiceprint import Voiceprint

ONE, TWO = ("one", "AB"), ("two", "CA")


@cache
def samples_of(id_, people):
    """Each letter is a person, who sings for ten seconds."""
    tune, parts = zlib.crc32(id_.encode()) % 100, []
    for person in people:
        voice = ord(person) - ord("A")
        parts.append(sing(VOICES[voice], 10, 100 * voice + tune))
    return np.concatenate(parts)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(out, *recordings, **options):
    """Make these the project's recordings. The labels in each come back as one string."""
    tapes = out.parent / "tapes"
    shutil.rmtree(tapes, ignore_errors=True)
    for id_, people in recordings:
        if not (original := out.parent / f"{id_} {people}.wav").exists():
            write_wav(original, samples_of(id_, people))
        tapes.mkdir(exist_ok=True)
        shutil.copy2(original, tapes / f"{id_}.wav")
    project = Project(out)
    project.configure(link=True)
    project.add(tapes, **options)
    project.run()
    return [labels(project, id_) for id_, _ in recordings]


def labels(project, id_):
    return " ".join(dict.fromkeys(turn.label for turn in project.result(id_).singing))


def sheet(folder):
    with (folder / SINGERS).open(encoding="utf-8-sig", newline="") as file:
        return {row["label"]: row for row in csv.DictReader(file)}


def type_names(folder, **names):
    rows = sheet(folder)
    with (folder / SINGERS).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows["singer1"]), delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"name": names.get(key, row["name"])} for key, row in rows.items())


def test_a_singer_has_one_label_everywhere(out):
    assert run(out, ONE, TWO) == ["singer1 singer2", "singer3 singer1"]
    row = sheet(out)["singer1"]
    assert (row["recordings"], round(float(row["time_sung"]))) == ("2", 20)


def test_a_singer_who_is_called_a_sound_becomes_it_with_all_who_are_merged_in(out):
    run(out, ONE, TWO)
    type_names(out, singer2="instrumental", singer3="singer2")
    assert run(out, ONE, TWO) == ["singer1", "singer1"]


def test_labels_stay_when_recordings_come_and_go(out):
    run(out, ONE, TWO)
    assert run(out, ("new", "DC"), TWO) == ["singer4 singer3", "singer3 singer1"]
    assert "singer2" not in sheet(out)
    assert run(out, ONE) == ["singer1 singer2"]


def test_a_trial_with_other_settings_loses_no_number_or_name(out):
    run(out, ONE, TWO)
    type_names(out, singer2="Bea")
    assert " " not in run(out, ONE, TWO, num_singers=1)[0]
    assert run(out, ONE, TWO) == ["singer1 Bea", "singer3 singer1"]


def test_two_singers_of_one_recording_stay_apart_however_alike(out):
    run(out, ONE, ("twins", "AA"))
    project = Project(out)
    project.edit([SetTurns("twins", [Segment(10, 20, NewSinger())], alone=True)])
    project.run()
    assert labels(project, "twins") == "singer1 singer3"


def test_a_rename_reaches_the_turns_and_survives_new_recordings(out):
    run(out, ONE)
    type_names(out, singer1="Zoë Ann")
    for _ in range(2):
        assert run(out, ONE, TWO) == ["Zoë_Ann singer2", "singer3 Zoë_Ann"]
        assert [row["name"] for row in sheet(out).values()] == ["Zoë Ann", "", ""]
    assert not list(out.glob("*.new.*"))


@pytest.mark.parametrize(
    ("names", "label"),
    [
        ({"singer2": "Ana\xa0B", "singer3": " ana b "}, "Ana_B"),
        ({"singer3": "singer2"}, "singer2"),
        ({"singer2": "Singer 3", "singer3": "Ana"}, "Ana"),
        ({"singer2": "singer3", "singer3": "singer2"}, "singer2"),
    ],
)
def test_rows_merge_by_name_or_label_and_can_part_again(out, names, label):
    before = run(out, ONE, TWO)
    type_names(out, **names)
    assert run(out, ONE, TWO) == [f"singer1 {label}", f"{label} singer1"]
    type_names(out, singer2="", singer3="")
    assert run(out, ONE, TWO) == before


def test_names_and_notes_outlast_deleted_rows_and_absent_singers(out):
    run(out, ONE)
    (out / SINGERS).write_text("label,name,village\nsinger2,=Bea,Sète\n", encoding="utf-8")
    run(out, TWO)
    assert sheet(out)["singer2"]["name"] == "'=Bea"
    (out / SINGERS).write_text("label,name,recordings\nTotal,,3\n")
    assert run(out, ONE) == ["singer1 Bea"]
    assert sheet(out)["singer2"]["village"] == "Sète"


def test_a_new_name_on_one_turn_leaves_the_other_recordings_their_singer(out):
    run(out, ONE, TWO)
    type_names(out, singer1="Ana")
    project = Project(out)
    change = project.edit([SetTurns("two", [Segment(10.5, 19.5, NewSinger("Dora"))])])
    project.run()
    assert labels(project, "one") == "Ana singer2"
    assert "Dora" in labels(project, "two")
    assert [*change.recordings] == ["two"]


def test_one_name_typed_in_two_recordings_links_unlike_voices(out, person):
    run(out, ONE, TWO)
    person.type_name(out / "rttm", -1, "Ana", "one")
    person.type_name(out / "rttm", 0, "ANA", "two")
    assert run(out, ONE, TWO) == ["singer1 Ana", "Ana singer1"]


def test_a_correction_may_point_to_any_label_of_the_collection(out, person):
    run(out, ONE, TWO)
    person.type_name(out / "rttm", 0, "singer2", "two")
    for _ in range(2):
        assert run(out, ONE, TWO)[1] == "singer2 singer1"


@pytest.mark.parametrize("asked_in", ["one", "two"])
def test_the_answer_different_leaves_a_name_where_it_was_typed(out, asked_in):
    run(out, ONE, TWO)
    project, spans = Project(out), {"one": Span(2, 8), "two": Span(12, 18)}
    project.edit([NameSinger(1, "Ana", recording="one")])
    assert labels(project, "two") == "singer3 Ana"
    (other,) = spans.keys() - {asked_in}
    project.edit([SameSinger(asked_in, spans[asked_in], spans[other], False, other)])
    project.run()
    assert [labels(project, id_) for id_ in spans] == ["Ana singer2", "singer3 singer4"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Ana,", "csv:2: no singer here has the label 'Ana'"),
        ("singer1,Ana\nsinger1,Bea", "csv:3: singer1 has another name on line 2"),
        ("singer1,singer7", "csv:2: there is no singer7"),
    ],
)
def test_a_sheet_that_makes_no_sense_is_refused_and_kept(out, rows, message):
    run(out, ONE)
    (out / SINGERS).write_text(f"label,name\n{rows}\n")
    with pytest.raises(UserError, match=message):
        run(out, ONE)
    assert rows in (out / SINGERS).read_text()


@pytest.mark.parametrize("damage", [{"voiceprints": "gone.npy"}, {"recordings": 3}])
def test_a_damaged_roster_is_refused_and_can_be_made_again(out, damage):
    run(out, ONE)
    index = out / INDEX
    index.write_text(json.dumps(json.loads(index.read_text()) | damage))
    with pytest.raises(UserError, match="delete the folder roster"):
        run(out, ONE, TWO)
    shutil.rmtree(index.parent)
    assert run(out, ONE, TWO) == ["singer1 singer2", "singer3 singer1"]


def test_a_roster_keeps_the_vectors_of_any_embedder_at_any_size(out):
    ours = SCORER.builtin.id
    first = Voiceprint(2, {ours: np.ones(97), "later": np.arange(1.0, 4.0)})
    second = Voiceprint(3, {ours: np.arange(97.0)})
    write_roster({"one": [Voice(1, False, first), Voice(2, True, second)]}, out)
    for voice, written in zip(read_roster(out)["one"], (first, second), strict=True):
        assert voice.voiceprint.seconds == written.seconds
        np.testing.assert_equal(dict(voice.voiceprint.statistics), written.statistics)


def test_a_name_in_the_sheet_leaves_an_item_that_the_same_run_gives_to_another(out, person):
    run(out, ONE, TWO)
    project = Project(out)
    project.edit([SplitItem("one", project.result("one").items[0].id, 9)])
    project.run()
    type_names(out, singer1="Ana")
    person.set_cell(out / "items.csv", 0, singer="Zoe")
    run(out, ONE, TWO)
    first = person.rows(out / "items.csv")[0]
    assert (first["singer"], first["confirmed"]) == ("Zoe", "yes")
    assert labels(Project(out), "two") == "singer3 Ana"


def test_a_trial_of_linking_leaves_each_recording_its_own_numbers(out):
    tapes, project = out.parent / "tapes", Project(out)
    tapes.mkdir()
    for id_, people in (ONE, TWO):
        write_wav(tapes / f"{id_}.wav", samples_of(id_, people))
    project.add(tapes)
    apart, linked = "singer1 singer2", "singer3 singer1"
    for link, expected in ((False, apart), (True, linked), (False, apart)):
        project.configure(link=link)
        project.run()
        assert labels(project, "two") == expected
    last = project.result("two").singing[-1].singer
    assert project.edit([NameSinger(last, "Ana", "two")]).description == "naming singer2 as Ana"


def test_respelling_one_of_two_namesakes_merges_nobody(out):
    run(out, ONE)
    project = Project(out)
    project.edit([NameSinger(singer, "ana") for singer in project.singers()])
    project.run()
    type_names(out, singer2="Ana")
    project.run()
    assert [singer.name for singer in project.singers().values()] == ["ana", "Ana"]
