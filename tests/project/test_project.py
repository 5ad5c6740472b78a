"""What a project remembers, and what an edit leaves alone."""

import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from pysnid import CancelledError, Model, Project, UserError
from pysnid.diarization.result import Diarization
from pysnid.edits import (
    DescribeSinger,
    JoinItems,
    MergeSingers,
    MoveTurn,
    NameSinger,
    NewSinger,
    RemoveItem,
    RemoveRecording,
    Segment,
    SetItem,
    SetTurns,
    Sound,
    Span,
    StaleError,
)
from pysnid.items.item import Item
from pysnid.store.edits.singers import naming
from pysnid.timeline import Turn

SINGER_1, SINGER_2 = 1, 2


def spans(tape):
    return [tuple(item.span) for item in tape.result("tape").items]


def names(tape):
    return [turn.display_name for turn in tape.result("tape").singing]


@pytest.fixture
def diarize(pysnid, write_tape, person, caplog):
    """Runs the command, and gives the recordings in the catalogue."""
    caplog.set_level("INFO", "pysnid")
    for seed, path in enumerate(("may/a.wav", "may/b.wav", "june/c.wav")):
        write_tape(path, turns=2, seed=seed)

    def run(*words):
        caplog.clear()
        pysnid("diarize", *words, "--out", "out")
        return sorted({row["recording"] for row in person.rows("out/items.csv")})

    return run


# Sources and settings


def test_sources_add_up_and_the_folder_alone_brings_them_up_to_date(diarize, write_tape):
    assert diarize("may") == ["a", "b"]
    assert diarize("june") == ["a", "b", "c"]
    write_tape("may/d.wav", turns=1, seed=3)
    assert diarize("june") == ["a", "b", "c"]
    assert diarize() == ["a", "b", "c", "d"]


@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_an_unplugged_disk_keeps_its_results(diarize, person, caplog, leaves_a_folder):
    diarize("may", "june", "--link")
    before = person.rows("out/turns.tsv")
    shutil.move("may", "elsewhere")
    shutil.rmtree("out/cache")
    if leaves_a_folder:
        Path("may").mkdir()
    assert diarize() == ["a", "b", "c"]
    assert "may: cannot be reached" in caplog.text
    assert person.rows("out/turns.tsv") == before
    assert Path("out/report/a/audio.flac").exists()


def test_a_run_names_what_has_left_a_source(diarize, caplog):
    diarize("may")
    Path("may/b.wav").unlink()
    assert diarize("may") == ["a"]
    assert "b.wav" in caplog.text


def test_a_removed_recording_stays_out_until_it_is_named_or_that_is_undone(diarize, pysnid):
    diarize("may")
    pysnid("remove", "out", "may/b.wav")
    assert "SPEAKER b " not in Path("out/rttm").read_text()
    assert not Path("out/report/b").exists()
    assert diarize("may") == ["a"]
    pysnid("undo", "out")
    assert diarize() == ["a", "b"]
    pysnid("redo", "out")
    assert diarize() == ["a"]
    assert diarize("may/b.wav") == ["a", "b"]
    assert "give one of a, b" in pysnid("remove", "out", "z", status=1).err


def test_options_last_until_they_are_turned_off(diarize, pysnid, write_tape, person):
    write_tape("people/Ana/song.wav", turns=1)
    pysnid("enroll", "--singing", "people", "--out", "model")
    diarize("may", "--link", "--format", "eaf", "--singers", "model")
    diarize("june")
    assert Path("out/c.eaf").exists()
    ana = person.rows("out/singers.csv")[0]
    assert (ana["name"], ana["recordings"]) == ("Ana", "3")
    diarize("--format", "none", "--singers", "none", "--no-link")
    assert not [*Path("out").glob("*.eaf")]
    assert person.names("out") == ["singer1", "singer2"] * 3


def test_a_model_that_takes_two_voices_for_one_person_hides_no_typed_name(
    diarize, pysnid, write_tape, person, monkeypatch
):
    write_tape("people/Ana/song.wav", turns=1)
    pysnid("enroll", "--singing", "people", "--out", "model")
    diarize("may/a.wav", "--link")
    person.set_cell("out/singers.csv", 1, name="Bo")
    always_ana = SimpleNamespace(singer="Ana")
    monkeypatch.setattr(Model, "identify_together", lambda _, clips, __: [always_ana] * len(clips))
    diarize("--singers", "model")
    assert person.names("out") == ["Ana", "Bo"]


def test_one_count_takes_the_place_of_another(diarize, person):
    diarize("june", "--num-singers", 2)
    diarize("--max-singers", 1)
    assert set(person.names("out")) == {"singer1"}


def test_a_count_of_songs_goes_when_it_is_turned_off_or_the_night_grows(night_of, write_tape):
    night = night_of("Singer 1")
    night.edit([NameSinger(SINGER_1, "Ana")])
    files = [night.folder.with_name(name) for name in ("night.wav", "more.wav")]
    write_tape(files[1], turns=1, seed=1)

    def count_after(*paths, **options):
        night.add(paths, **options)
        night.run()
        with night.reading() as workspace:
            return next(iter(workspace.store.sources.values())).num_songs

    assert [count_after(num_songs=5), count_after(files[0]), count_after(num_songs=0)] == [
        5,
        5,
        None,
    ]
    assert [count_after(num_songs=5), count_after(*files)] == [5, None]


@pytest.mark.parametrize("kind", ["tape", "night_of"])
def test_the_decisions_and_the_history_are_a_whole_backup(request, kind, tmp_path):
    project = request.getfixturevalue(kind)
    project = project("Singer 1") if kind == "night_of" else project
    project.configure(link=True)
    project.edit([NameSinger(SINGER_1, "Ana")])
    project.run()
    shutil.copytree(project.folder / "history", tmp_path / "restored/history")
    shutil.copy(project.folder / "decisions.json", tmp_path / "restored")
    restored = Project(tmp_path / "restored")
    restored.add()
    restored.run()
    assert restored.singers()[SINGER_1].name == "Ana"


def test_a_folder_without_sources_asks_for_them(pysnid):
    assert "give their files" in pysnid("diarize", "--out", "out", status=1).err
    assert not Path("out").exists()


def test_a_run_tells_its_stages_and_goes_on_after_it_is_cancelled(write_tape, tmp_path):
    write_tape(tmp_path / "tape.wav")
    project, cancel, told = Project(tmp_path / "out"), threading.Event(), []
    project.configure(link=True)
    project.add(tmp_path / "tape.wav")
    with pytest.raises(CancelledError):
        project.run(lambda progress: cancel.set(), cancel)
    project = Project(tmp_path / "out")
    assert project.run(told.append) == []
    assert [*dict.fromkeys(step.stage for step in told)] == [
        "Diarizing",
        "Linking",
        "Writing",
        "Indexing",
    ]
    assert names(project) == ["singer1", "singer2"] * 2


def test_any_part_of_the_cache_may_be_purged(diarize, person):
    diarize("may/a.wav", "--link")
    before = person.rows("out/turns.tsv")
    for place in range(len([*Path("out/cache").rglob("*.*")])):
        files = sorted(Path("out/cache").rglob("*.*"))
        files[place % len(files)].unlink()
        diarize("--max-singers", 2 + place % 2)
        assert person.rows("out/turns.tsv") == before


# An edit changes what it says


def test_a_title_fixes_no_edge_and_a_cut_fixes_only_its_own(tape, item_spans, tmp_path):
    tape.edit([SetItem("tape", 2, title="Jolene"), SetItem("tape", 3, end=42)])
    item_spans[1:3] = Span(4.5, 16), Span(19, 41)
    tape.add(min_singers=2)
    tape.run()
    assert spans(tape) == [(0, 4), (4.5, 16), (19, 42), (45, 58)]
    assert [(item.id, item.title) for item in tape.result("tape").items][1] == (2, "Jolene")


def test_moving_an_edge_confirms_nothing(tape):
    tape.edit([MoveTurn("tape", Span(5, 10), Span(4.5, 9))])
    turn = tape.result("tape").singing[0]
    assert (turn.span, turn.label, turn.checked) == ((4.5, 9), "singer1", False)


def test_a_confirmation_can_be_withdrawn(tape):
    tape.edit([SetTurns("tape", [Segment(5, 10, SINGER_1)])])
    assert tape.result("tape").singing[0].checked
    tape.edit([SetTurns("tape", withdrawn=[Span(5, 10)])])
    assert not any(turn.checked for turn in tape.result("tape").turns)


def test_joined_items_keep_both_titles(tape):
    tape.edit([SetItem("tape", 2, title="Jolene"), SetItem("tape", 3, title="Se canta")])
    tape.edit([JoinItems("tape", 2, 3)])
    assert tape.result("tape").items[1].title == "Jolene / Se canta"


def test_every_sung_turn_lies_in_an_item_unless_that_was_dropped(tape):
    tape.edit([SetTurns("tape", [Segment(41, 44, SINGER_1)])])
    assert any(start <= 41 and end >= 44 for start, end in spans(tape))
    tape.edit([RemoveItem("tape", 2)])
    assert all(end <= 5 or start >= 15 for start, end in spans(tape))


def test_naming_a_voice_leaves_a_song_that_is_confirmed_as_someone_elses(night_of):
    night = night_of("Singer 1", "Singer 1", "Singer 1")
    night.edit([SetItem("night", 1, singers=[NewSinger("Ana")])])
    night.edit([NameSinger(SINGER_1, "Bo")])
    songs = night.result("night").items
    assert [(s.credit, s.confirmed) for s in songs] == [("Ana", True), ("Bo", False), ("Bo", False)]


def test_renaming_a_singer_from_one_song_leaves_another_that_is_confirmed(night_of):
    night = night_of("Singer 1", "Singer 1", "Singer 1")
    night.edit([NameSinger(SINGER_1, "Ana"), SetItem("night", 1, confirmed=True)])
    with night.holding() as workspace:
        store = workspace.store
        edit = naming(store, store.recordings["night"], 1, NewSinger("Bo"), [Span(4, 7)], False)
    night.edit([edit])
    songs = night.result("night").items
    assert [(s.credit, s.confirmed) for s in songs] == [("Ana", True), ("Bo", False), ("Bo", False)]


# A name is only text


@pytest.mark.parametrize("name", ["R&B Joe", "Music", "speech", "singer2", "Choir (group)", "=1+1"])
def test_any_name_is_a_persons_and_outlasts_a_save_of_every_list(tape, person, name):
    tape.configure(link=True, formats=["eaf", "csv"])
    tape.edit([NameSinger(SINGER_1, name)])
    tape.run()
    before = tape.result("tape")
    for table in ("items.csv", "singers.csv", "turns.tsv", "tape.csv"):
        person.set_cell(tape.folder / table, 1, remark="loud")
        tape.run()
    after = Project(tape.folder).result("tape")
    assert after.turns == before.turns
    assert (after.items[1].kind, after.items[1].singers) == ("solo", (name,))
    assert len({turn.label for turn in after.singing}) == 3


def test_two_people_may_share_a_name(tape):
    tape.edit([NameSinger(SINGER_1, "Ana"), NameSinger(SINGER_2, "Ana")])
    tape.run()
    duet = tape.result("tape").items[3]
    assert (duet.kind, duet.singers, duet.singer_ids) == ("duet", ("Ana", "Ana"), (1, 2))
    labels = {line.split()[7] for line in (tape.folder / "rttm").read_text().splitlines()}
    assert len(labels) == 3


@pytest.mark.parametrize("text", ["unknown", "?", " Unknown ", ""])
def test_unknown_names_nobody(tape, text):
    before = names(tape)
    tape.edit([NameSinger(SINGER_1, "Ana")])
    tape.edit([NameSinger(SINGER_1, text), NameSinger(SINGER_2, text)])
    assert names(tape) == before


# Changes and the history


def test_an_edit_says_what_it_changed(tape):
    change = tape.edit([NameSinger(SINGER_1, "Ana", "tape")])
    assert change.description == "naming singer1 as Ana"
    assert change.recordings["tape"].relabelled == [("singer1", "Ana", 14)]
    assert change.recordings["tape"].items == [2, 4]


def test_undo_and_redo_work_across_restarts_and_files(tape, person):
    states = [tape.result("tape").version]
    tape.edit([MergeSingers(SINGER_2, SINGER_1)])
    tape.run()
    states.append(tape.result("tape").version)
    person.set_cell(tape.folder / "items.csv", 1, title="Jolene")
    tape.run()
    states.append(tape.result("tape").version)
    for step, state in (("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2)):
        getattr(Project(tape.folder), step)()
        Project(tape.folder).run()
        assert tape.result("tape").version == states[state]
    with pytest.raises(UserError, match="nothing to redo"):
        tape.redo()
    assert len(tape.history()[0]) == 2


def test_a_merge_can_be_reversed_after_other_edits(tape):
    before = names(tape)
    tape.edit([MergeSingers(SINGER_2, SINGER_1)])
    tape.edit([SetItem("tape", 3, confirmed=True), SetItem("tape", 4, confirmed=True)])
    assert "singer2" not in names(tape)
    tape.edit([MergeSingers(SINGER_2, None)])
    assert names(tape) == before


def test_if_one_edit_is_refused_none_is_applied(tape):
    before = tape.result("tape")
    with pytest.raises(UserError, match="must last"):
        tape.edit([NameSinger(SINGER_1, "Ana"), SetTurns("tape", [Segment(70, 80, Sound.SPEECH)])])
    assert tape.result("tape") == before


def test_an_edit_of_what_has_changed_since_is_refused(tape):
    seen = {"tape": tape.result("tape").version}
    Project(tape.folder).edit([MergeSingers(SINGER_2, SINGER_1)])
    with pytest.raises(StaleError):
        tape.edit([SetItem("tape", 3, confirmed=True)], seen)


def test_a_series_of_trials_loses_no_name(tape, monkeypatch):
    def trial(count, *turns):
        turns = [Turn(start, end, label) for start, end, label in turns]
        found = Diarization(60.0, turns, item_spans=[turn.span for turn in turns])
        monkeypatch.setattr("pysnid.project.tapes.diarize_features", lambda *_: found)
        project = Project(tape.folder)
        project.add(max_singers=count)
        project.run()
        return names(project)

    first = (5, 15, "singer1"), (20, 30, "singer2")
    trial(2, *first)
    tape.edit([NameSinger(SINGER_1, "Ana"), NameSinger(SINGER_2, "Bo")])
    trial(3, (5, 11, "singer1"), (11, 15, "singer3"), (20, 30, "singer2"))
    trial(1, (5, 15, "singer1"), (20, 22, "singer1"), (32, 58, "singer1"))
    assert trial(2, *first) == ["Ana", "Bo"]


def test_a_count_of_0_is_no_count(diarize, person):
    diarize("june")
    diarize("--num-singers", 1)
    diarize("--num-singers", 0)
    assert person.names("out") == ["singer1", "singer2"]


@pytest.mark.parametrize("leftover", [".DS_Store", "notes.txt"])
def test_a_source_that_has_lost_all_its_audio_stops_no_run(diarize, caplog, leftover):
    diarize("may", "june")
    Path("june/c.wav").unlink()
    Path("june", leftover).write_text("moved to the new disk")
    assert diarize() == ["a", "b", "c"]
    assert "june: cannot be reached" in caplog.text


def test_an_edit_may_give_plain_words_and_pairs(tape):
    tape.edit([SetTurns("tape", [(5, 10, SINGER_2)]), DescribeSinger(SINGER_1, sound="speech")])
    tape.edit([SetTurns("tape", withdrawn=[(5, 10)])])
    assert tape.result("tape").items[1].kind == "speech"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (SetItem("tape", 2, kind="song"), "SetItem cannot take kind='song'"),
        (SetItem("tape", 2, singers=SINGER_2), "SetItem cannot take singers=2"),
        (SetItem("tape", 2, notes={"year": 1987}), "SetItem cannot take notes="),
        (NameSinger(SINGER_1, None), "NameSinger cannot take name=None"),
    ],
)
def test_a_bad_value_in_an_edit_is_named(tape, edit, message):
    with pytest.raises(UserError, match=message):
        tape.edit([edit])


def test_a_night_cannot_be_removed_from_itself(night_of):
    with pytest.raises(UserError, match="drop a song"):
        night_of("Singer 1").edit([RemoveRecording("night")])


def test_a_redo_says_that_an_edited_file_has_come_between(tape, person):
    tape.edit([NameSinger(SINGER_1, "Ana")])
    tape.undo()
    person.set_cell(tape.folder / "items.csv", 1, title="Jolene")
    with pytest.raises(UserError, match="has been edited since the undo"):
        tape.redo()
    tape.run()
    assert tape.result("tape").items[1].title == "Jolene"


def test_undoing_a_drop_after_another_option_brings_its_singer_back(night_of, monkeypatch):
    night = night_of("Singer 1", "Singer 2")
    first, second = night.result("night").items
    heard = {song.span: Item(*song.span, song.singers) for song in (first, second)}

    def songs_in(*arguments):
        as_corrected = arguments[-1]
        return [heard[song.span] for song in as_corrected(list(heard.values()))]

    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", songs_in)
    night.edit([RemoveItem("night", second.id)])
    night.add(no_duets=True)
    night.run()
    night.undo()
    night.run()
    assert [song.credit for song in night.result("night").items] == ["Singer 1", "Singer 2"]


@pytest.mark.parametrize(
    "edit", [SetItem("tape", 2, notes={"Title": "x"}), DescribeSinger(SINGER_1, {"label": "x"})]
)
def test_a_note_cannot_take_the_heading_of_a_column(tape, edit):
    with pytest.raises(UserError, match="choose another heading"):
        tape.edit([edit])
