import csv
import json
import zlib
from dataclasses import replace

import numpy as np
import pytest
from choir import SCORER, timbre_of

from pysnid.errors import UserError
from pysnid.formats.roster import INDEX, read_roster
from pysnid.pipelines.linking import link_collection, voiceprints
from pysnid.store.folders import DIARIZE
from pysnid.store.output import SINGERS, Output
from pysnid.store.singers import take_singers, typed_names, write_singers
from pysnid.timeline import Sound, Turn
from pysnid.voice.voiceprint import Voiceprint


def recording(id_, people, seconds=10, **changes):
    """Each letter is a person, who sings one turn. `changes` replace fields of a person's turn."""
    tune = zlib.crc32(id_.encode()) % 100
    slot = max(seconds, 10)
    parts = [timbre_of((ord(person) - ord("A")) % 8, slot, tune) for person in people]
    timbre = np.concatenate([timbre_of(0, 10)[:0], *parts])
    turns = [
        replace(Turn(slot * n, slot * n + seconds, f"singer{n + 1}"), **changes.get(person, {}))
        for n, person in enumerate(people)
    ]
    return id_, turns, voiceprints({"timbre": timbre}, turns, SCORER)


def run(folder, *recordings):
    """Link and publish. Each recording's labels come back as one string."""
    output = Output(folder, DIARIZE)
    roster = take_singers(output)
    with output.publishing() as draft:
        links = link_collection(roster, typed_names(output, roster), iter(recordings), SCORER)
        write_singers(output, roster, links.tallies, draft)
    return [" ".join(t.label for t in links.relabel(id_, turns)) for id_, turns, _ in recordings]


def sheet(folder):
    with (folder / SINGERS).open(encoding="utf-8-sig", newline="") as file:
        return {row["label"]: row for row in csv.DictReader(file)}


def type_names(folder, **names):
    rows = sheet(folder)
    with (folder / SINGERS).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows["singer1"]), delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"name": names.get(key, row["name"])} for key, row in rows.items())


ONE, TWO = recording("one", "AB"), recording("two", "CA")


def test_a_singer_has_one_label_everywhere(tmp_path):
    assert run(tmp_path, ONE, TWO) == ["singer1 singer2", "singer3 singer1"]
    assert [*sheet(tmp_path)["singer1"].values()] == ["singer1", "", "2", "20.0", "two at 10 s", ""]


def test_other_sounds_and_empty_recordings_pass_through(tmp_path):
    speech = Turn(0, 1, "speech", Sound.SPEECH)
    assert run(tmp_path, ("talk", [speech], {})) == ["speech"]
    assert run(tmp_path, ("talk", [speech], {}), ONE) == ["speech", "singer1 singer2"]


def test_a_singer_who_is_called_a_sound_becomes_it_with_all_who_are_merged_in(tmp_path):
    run(tmp_path, ONE, TWO)
    type_names(tmp_path, singer2="instrumental", singer3="singer2")
    assert run(tmp_path, ONE, TWO) == ["singer1 instrument", "instrument singer1"]


def test_labels_stay_when_recordings_come_and_go(tmp_path):
    run(tmp_path, ONE, TWO)
    assert run(tmp_path, recording("new", "DC"), TWO) == ["singer4 singer3", "singer3 singer1"]
    assert "singer2" not in sheet(tmp_path)
    assert run(tmp_path, ONE) == ["singer1 singer2"]


def test_a_repeated_run_writes_the_same_bytes(tmp_path):
    blip = recording("blip", "E", seconds=0.1)
    contents = []
    for _ in range(2):
        run(tmp_path, ONE, blip, TWO)
        contents.append({path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()})
    assert contents[0] == contents[1]


def test_labels_stay_when_a_new_diarization_numbers_the_singers_otherwise(tmp_path):
    run(tmp_path, ONE, TWO)
    assert run(tmp_path, recording("one", "DBA", seconds=8)) == ["singer4 singer2 singer1"]


def test_two_singers_of_one_recording_stay_apart_however_alike(tmp_path):
    _, twins = run(tmp_path, ONE, recording("twins", "AA"))
    assert len(set(twins.split())) == 2


def test_a_rename_reaches_the_turns_and_survives_new_recordings(tmp_path):
    run(tmp_path, ONE)
    type_names(tmp_path, singer1="Zoë Ann")
    for _ in range(2):
        assert run(tmp_path, ONE, TWO) == ["Zoë_Ann singer2", "singer3 Zoë_Ann"]
        assert [row["name"] for row in sheet(tmp_path).values()] == ["Zoë Ann", "", ""]
    assert not list(tmp_path.glob("*.new.*"))


@pytest.mark.parametrize(
    ("names", "label"),
    [
        ({"singer2": "Ana\xa0B", "singer3": " ana b "}, "Ana_B"),
        ({"singer3": "singer2"}, "singer2"),
        ({"singer2": "Singer 3", "singer3": "Ana"}, "Ana"),
        ({"singer2": "singer3", "singer3": "singer2"}, "singer2"),
    ],
)
def test_rows_merge_by_name_or_label_and_can_part_again(tmp_path, names, label):
    before = run(tmp_path, ONE, TWO)
    type_names(tmp_path, **names)
    assert run(tmp_path, ONE, TWO) == [f"singer1 {label}", f"{label} singer1"]
    type_names(tmp_path, singer2="", singer3="")
    assert run(tmp_path, ONE, TWO) == before


def test_names_and_notes_outlast_deleted_rows_and_absent_singers(tmp_path):
    run(tmp_path, ONE)
    (tmp_path / SINGERS).write_text("label,name,village\nsinger2,=Bea,Sète\n", encoding="utf-8")
    run(tmp_path, TWO)
    assert sheet(tmp_path)["singer2"]["name"] == "'=Bea"
    (tmp_path / SINGERS).write_text("label,name,recordings\nTotal,,3\n")
    assert run(tmp_path, ONE) == ["singer1 Bea"]
    assert sheet(tmp_path)["singer2"]["village"] == "Sète"


def test_carried_names_link_unlike_voices_and_part_like_ones(tmp_path):
    ana, bea = {"name": "Ana"}, {"label": "Bea", "checked": True}
    tapes = [recording("a", "A", A=ana), recording("b", "B", B=ana), recording("c", "A", A=bea)]
    assert run(tmp_path, *tapes) == ["Ana", "Ana", "Bea"]
    assert sheet(tmp_path)["singer1"]["recordings"] == "2"


def test_a_name_given_in_one_recording_spreads_and_can_be_withdrawn(tmp_path):
    before = run(tmp_path, ONE, TWO)
    named = recording("two", "CA", A={"label": "Ana", "checked": True})
    assert run(tmp_path, ONE, named) == ["Ana singer2", "singer3 Ana"]
    assert run(tmp_path, ONE, TWO) == before


def test_a_typed_name_outlasts_the_corrections_that_repeat_it(tmp_path):
    run(tmp_path, ONE)
    type_names(tmp_path, singer1="Ana")
    corrected = recording("one", "AB", A={"label": "Ana", "checked": True})
    for tape in (corrected, corrected, ONE):
        assert run(tmp_path, tape) == ["Ana singer2"]
    type_names(tmp_path, singer1="Anna")
    assert run(tmp_path, ONE) == ["Anna singer2"]


def test_an_enrolled_singer_can_be_renamed_even_if_called_like_a_label(tmp_path):
    tape = recording("one", "AB", A={"name": "singer9"})
    for _ in range(2):
        assert run(tmp_path, tape) == ["singer9 singer2"]
    type_names(tmp_path, singer1="Ana")
    for _ in range(2):
        assert run(tmp_path, tape) == ["Ana singer2"]


def test_a_correction_may_point_to_any_label_of_the_collection(tmp_path):
    run(tmp_path, ONE, TWO)
    checked = {"C": {"label": "singer2", "checked": True}, "A": {"label": "singer1"}}
    for _ in range(2):
        assert run(tmp_path, ONE, recording("two", "CA", **checked))[1] == "singer2 singer1"


def test_labels_corrected_before_linking_are_the_recordings_own(tmp_path):
    corrected = recording("two", "CA", C={"checked": True})
    for _ in range(2):
        assert run(tmp_path, ONE, corrected)[1] == "singer3 singer1"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Ana,", "csv:2: no singer here has the label 'Ana'"),
        ("singer1,Ana\nsinger1,Bea", "csv:3: singer1 has another name on line 2"),
        ("singer1,singer7", "csv:2: there is no singer7"),
    ],
)
def test_a_sheet_that_makes_no_sense_is_refused_and_kept(tmp_path, rows, message):
    run(tmp_path, ONE)
    (tmp_path / SINGERS).write_text(f"label,name\n{rows}\n")
    with pytest.raises(UserError, match=message):
        run(tmp_path, ONE)
    assert rows in (tmp_path / SINGERS).read_text()


@pytest.mark.parametrize(
    "damage",
    [{"format_version": 99}, {"voiceprints": "gone.npy"}, {"singers": 0}, {"recordings": 3}],
)
def test_a_damaged_roster_is_refused(tmp_path, damage):
    run(tmp_path, ONE)
    index = tmp_path / INDEX
    index.write_text(json.dumps(json.loads(index.read_text()) | damage))
    with pytest.raises(UserError, match="link afresh"):
        run(tmp_path, ONE)


@pytest.mark.parametrize("network", [None, "another"])
def test_a_roster_of_format_2_without_our_embeddings_links_and_gains_them(tmp_path, network):
    run(tmp_path, recording("one", "AB", 30))
    two = recording("two", "CA", 30)
    index = json.loads((tmp_path / INDEX).read_text())
    array = tmp_path / "roster" / index["voiceprints"]
    assert [(each["embedder"], each["size"]) for each in index.pop("columns")] == [
        (SCORER.builtin.id, 97),
        ("seconds", 1),
        ("timbre-frames-1", 435),
    ]
    embeddings, _, frames = np.hsplit(np.load(array), [97, 98])
    np.save(array, np.hstack([frames, embeddings]) if network else frames)
    index |= {"format_version": 2} | ({"network": network} if network else {})
    (tmp_path / INDEX).write_text(json.dumps(index))
    roster = read_roster(tmp_path)
    assert not any(voice.voiceprint.has(SCORER.builtin.id) for voice in roster.recordings["one"])
    links = link_collection(roster, {}, [two, recording("one", "BA", 30)], SCORER)
    assert [turn.label for turn in links.relabel("two", two[1])] == ["singer3", "singer1"]
    assert [voice.singer for voice in roster.recordings["one"]] == [1, 0]
    assert all(voice.voiceprint.has(SCORER.builtin.id) for voice in roster.recordings["one"])


def test_a_roster_keeps_the_vectors_of_any_embedder_at_any_size(tmp_path):
    id_, turns, voices = recording("one", "AB")
    voices["singer1"] += Voiceprint(0, {"later": np.arange(1.0, 4.0)})
    run(tmp_path, (id_, turns, voices))
    run(tmp_path, TWO)
    first, second = (voice.voiceprint for voice in read_roster(tmp_path).recordings["one"])
    assert first.statistics["later"].tolist() == [1, 2, 3]
    assert not second.has("later")
    for name, sums in voices["singer2"].statistics.items():
        np.testing.assert_array_equal(second.statistics[name], sums)
