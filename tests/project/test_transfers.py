import json
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest

from pysnid import Project, edits
from pysnid.errors import UserError
from pysnid.formats.audio import Audio, write_wav
from pysnid.lab.benchmarks.transfers import Transfer
from pysnid.pipelines.alignment import align_transfers
from pysnid.simulate.voices import make_voices, sing
from pysnid.store.decisions import Corrections
from pysnid.timeline import Span, subtract

BETTER = Transfer(1.05, 2.0, "thin")


def moved(seconds):
    return pytest.approx(2 + np.array(seconds) / 1.05, abs=0.15)


@pytest.fixture(scope="module")
def samples():
    voices = make_voices(2)
    return np.concatenate([sing(voices[n % 2], 10, seed=n) for n in range(6)])


@pytest.fixture
def project(samples, item_spans, guesses, tmp_path):
    """A tape with a title, a note, a name and a checked turn. A better transfer lies beside it."""
    write_wav(tmp_path / "tapes/tape.wav", samples)
    write_wav(tmp_path / "better/tape.wav", BETTER.of(samples))
    project = Project(tmp_path / "out")
    project.configure(formats=["eaf"])
    project.add(tmp_path / "tapes", method="paper")
    project.run()
    _, solo, song, _ = project.result("tape").items
    project.edit(
        [
            edits.SetItem("tape", song.id, title="Two", notes={"genre": "waltz"}),
            edits.NameSinger(solo.singer_ids[0], "Ana"),
            edits.SetTurns("tape", [edits.Segment(50, 58, edits.NewSinger("Cy"))]),
            edits.DescribeRecording("tape", {"place": "Resia"}),
        ]
    )
    project.run()
    # From now on, the stub hears the new transfer, and a little differently.
    guesses[:] = [replace(t, start=2.2 + t.start / 1.05, end=2.2 + t.end / 1.05) for t in guesses]
    item_spans[:] = [Span(2.2 + start / 1.05, 2.2 + end / 1.05) for start, end in item_spans]
    return project


@pytest.mark.parametrize("gone", [(), ("tapes",), ("tapes", "out/report")])
def test_all_work_moves_to_the_new_transfer(project, tmp_path, gone):
    before = project.result("tape")
    for name in gone:
        shutil.rmtree(tmp_path / name)
    new = project.replace("tape", tmp_path / "better/tape.wav")
    project.run()
    project.add()
    project.run()
    assert project.recordings() == [new]
    result = project.result(new)
    assert (result.label, result.notes) == ("tape", {"place": "Resia"})
    assert [item.id for item in result.items] == [item.id for item in before.items]
    _, solo, song, _ = result.items
    assert (solo.credit, song.title, song.notes) == ("Ana", "Two", {"genre": "waltz"})
    assert song.span == moved([20, 40])
    (turn,) = (turn for turn in result.turns if turn.checked)
    assert (turn.name, turn.span) == ("Cy", moved([50, 58]))

    project.undo()
    project.add()
    project.run()
    assert project.recordings() == ["tape"]
    assert project.result("tape") == before


def test_older_files_put_no_edit_at_a_wrong_time(project, tmp_path, caplog):
    old = {
        name: (project.folder / name).read_text("utf-8")
        for name in ("items.csv", "rttm", "turns.tsv")
    }
    new = project.replace("tape", tmp_path / "better/tape.wav")
    project.run()
    turns = project.result(new).turns
    for name in ("rttm", "turns.tsv"):
        (project.folder / name).write_text(old[name].replace("Ana", "Bo"), "utf-8")
        project.run()
        assert f"{name}: has the times of tape.wav from before it was replaced" in caplog.text
        assert project.result(new).turns == turns
    edited = old["items.csv"].replace("Two", "Waltz") + "tape,41,44,instrumental,,Tune\n"
    (project.folder / "items.csv").write_text(edited, "utf-8")
    project.run()
    titled = {item.title: item.span for item in project.result(new).items if item.title}
    assert titled == {"Waltz": moved([20, 40]), "Tune": moved([41, 44])}

    project.add(tmp_path / "tapes/tape.wav")
    assert project.recordings() == [new]


def test_a_tier_of_ones_own_moves_too(project, tmp_path):
    pympi = pytest.importorskip("pympi")
    eaf = pympi.Eaf(project.folder / "tape.eaf")
    eaf.add_tier("lyrics")
    eaf.add_annotation("lyrics", 21_000, 24_000, "la la")
    eaf.to_file(project.folder / "tape.eaf")
    project.replace("tape", tmp_path / "better/tape.wav")
    project.run()
    eaf = pympi.Eaf(project.folder / "tape.new.eaf")
    ((start, end, text),) = eaf.get_annotation_data_for_tier("lyrics")
    assert (text, [start / 1000, end / 1000]) == ("la la", moved([21, 24]))
    assert [media["RELATIVE_MEDIA_URL"] for media in eaf.media_descriptors] == [
        "../better/tape.wav"
    ]


def test_another_tape_is_refused(project, samples, tmp_path):
    write_wav(tmp_path / "half.wav", np.concatenate([samples[:480_000], samples[:480_000:-1]]))
    before = (project.folder / "decisions.json").read_bytes()
    with pytest.raises(UserError, match=r"half\.wav: does not match tape"):
        project.replace("tape", tmp_path / "half.wav")
    assert (project.folder / "decisions.json").read_bytes() == before


def test_the_map_follows_a_splice(samples, tmp_path):
    transfer, times = Transfer(0.95, -1.0, "dull", pause=7.0), np.array([2, 15, 29, 31, 45, 59])
    write_wav(tmp_path / "old.wav", samples)
    write_wav(tmp_path / "new.wav", transfer.of(samples))
    alignment = align_transfers(Audio(tmp_path / "old.wav"), Audio(tmp_path / "new.wav"))
    assert alignment.is_same_tape
    mapped = [alignment.times.time(time) for time in times]
    assert mapped == pytest.approx(transfer.times(times, 60), abs=0.15)


def test_no_field_of_the_corrections_is_forgotten():
    """A new field that holds times must be added to `retimed`, and then to this list."""
    retimed = {"turns", "anchors", "partners", "accompaniment", "answers", "items", "dropped"}
    retimed.add("restricted")
    timeless = {"is_removed", "notes", "is_checked", "max_singers", "replacement"}
    assert {field.name for field in fields(Corrections)} == {*retimed, "annotations", *timeless}


@pytest.mark.parametrize("was_scanned", [False, True])
def test_the_new_transfer_may_overwrite_the_old(project, pysnid, tmp_path, was_scanned):
    (tmp_path / "better/tape.wav").replace(tmp_path / "tapes/tape.wav")
    if was_scanned:
        pysnid("diarize", "--out", "out")
    pysnid("diarize", "tapes/tape.wav", "--out", "out", "--replaces", "tape")
    pysnid("diarize", "--out", "out")
    (recording,) = project.recordings()
    result = project.result(recording)
    assert (result.label, result.items[2].title) == ("tape", "Two")
    assert result.items[2].span == moved([20, 40])


def test_a_tape_keeps_the_label_that_shows_its_folder(samples, item_spans, tmp_path):
    for folder, sound in (("1987", samples), ("1988", samples[::-1]), ("new", samples[8000:])):
        write_wav(tmp_path / folder / "side.wav", sound)
    project = Project(tmp_path / "out")
    project.add([tmp_path / "1987", tmp_path / "1988"], method="paper")
    project.run()
    new = project.replace("1987_side", tmp_path / "new/side.wav")
    project.run()
    assert project.find("1987_side") == new
    project.export(tmp_path / "deposit", recordings=["1987_side"])
    (exported,) = json.loads((tmp_path / "deposit/catalogue.json").read_bytes())["recordings"]
    assert (exported["id"], exported["replaces"]) == (new, ["1987_side"])
    project.undo()
    project.run()
    assert project.result("1987_side").label == "1987_side"


@pytest.mark.parametrize("forgotten_in", ["old", "new"])
def test_restricted_time_of_either_transfer_stays_so(project, tmp_path, forgotten_in):
    (new,) = project.add(tmp_path / "better", method="paper")
    project.run()
    heard = set(project.folder.glob("cache/*/*.ark"))
    singer = project.result("tape" if forgotten_in == "old" else new).items[1].singer_ids[0]
    project.forget(f"id:{singer}")
    if forgotten_in == "new":
        project.edit([edits.RemoveRecording(new)])
    project.replace("tape", tmp_path / "better/tape.wav")
    assert heard.isdisjoint(project.folder.glob("cache/*/*.ark"))
    solo = Span(7, 16)
    assert subtract([solo], project.result(new).restricted) == []
    project.undo()
    assert subtract([solo], project.result(new).restricted) == []


def test_a_file_of_ones_own_keeps_the_old_times(project, tmp_path, caplog):
    labels, starts = tmp_path / "labels.txt", tmp_path / "starts.txt"
    labels.write_text("5\t10\tDi\n")
    starts.write_text("0:05 One\n0:20 Two\n0:45 Three\n")
    for path in (labels, starts):
        project.correct(path)
    new = project.replace("tape", tmp_path / "better/tape.wav")
    project.run()
    before = project.result(new)
    for path in (labels, starts):
        project.correct(path)
        assert f"{path.name}: has the times of tape.wav from before" in caplog.text
    assert project.result(new) == before
