"""The stub's tape has speech, singer1's solo, singer2 with a group, and a duet of the two."""

import csv
import logging

import pytest

from pysnid import Project, edits
from pysnid.errors import UserError
from pysnid.timeline import Span


def give(project, name, text, **options):
    path = project.folder.parent / name
    path.write_text(text, encoding="utf-8")
    project.correct(path, **options)
    project.run()


def items(project, recording="tape"):
    return project.result(recording).items


def titles(project, recording="tape"):
    return [item.title for item in items(project, recording)]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_a_box_list_titles_and_names_without_confirming(tape):
    give(tape, "box.txt", "Side A\n1. Ana - One\n2. Bo - Two\n3. Ana & Bo - Three\n")
    assert titles(tape) == ["", "One", "Two", "Three"]
    assert [item.credit for item in items(tape)] == ["", "Ana", "Bo", "Ana & Bo"]
    assert not any(item.confirmed for item in items(tape))
    assert not any(turn.checked for turn in tape.result("tape").turns)
    tape.undo()
    assert titles(tape) == [""] * 4
    assert items(tape)[1].credit == "singer1"


def test_a_corrected_list_changes_its_own_titles_but_not_a_persons(tape, caplog):
    give(tape, "box.txt", "1. Anna - Oen\n2. Bo - Two\n3. Anna & Bo - Three\n")
    tape.edit([edits.SetItem("tape", items(tape)[2].id, title="Mine")])
    give(tape, "box.txt", "1. Ana - One\n2. Bo - Two\n3. Ana & Bo - Three\n")
    assert titles(tape) == ["", "One", "Mine", "Three"]
    assert items(tape)[3].credit == "Ana & Bo"
    assert "item 3 keeps your title 'Mine'" in caplog.text


def test_a_list_that_is_given_again_undoes_no_later_correction(tape):
    def give_both(genre, place):
        give(tape, "box.csv", f"start,title,singer,genre\n5,One,Ana,waltz\n20,Two,,{genre}\n")
        give(tape, "facts.csv", f"tape,date,place,checked\ntape,1987,{place},yes\n")

    give_both("reel", "Resia")
    solo = items(tape)[1]
    tape.edit(
        [
            edits.NameSinger(solo.singer_ids[0], "Anna"),
            edits.SetItem("tape", solo.id, notes={"genre": "polka"}),
            edits.DescribeRecording("tape", {"date": "1988"}, checked=False),
        ]
    )
    give_both("jig", "Sète")
    result, (_, solo, song, _) = tape.result("tape"), items(tape)
    assert (solo.credit, solo.notes["genre"], song.notes["genre"]) == ("Anna", "polka", "jig")
    assert (result.notes, result.is_checked) == ({"date": "1988", "place": "Sète"}, False)


def test_lengths_show_which_track_is_missing(tape, caplog):
    give(tape, "box.txt", "1. One (0:10)\n2. Lost (3:00)\n3. Two (0:20)\n4. Three (0:13)\n")
    assert titles(tape) == ["", "One", "Two", "Three"]
    assert "box.txt:2: in tape, no item was found for 'Lost'" in caplog.text


def test_a_false_start_takes_no_title(tape):
    tape.edit([edits.SplitItem("tape", items(tape)[1].id, 6.0)])
    give(tape, "box.txt", "1. One\n2. Two\n3. Three\n")
    assert titles(tape) == ["", "", "One", "Two", "Three"]


def test_start_times_move_no_edge_but_part_two_songs(tape):
    give(tape, "starts.txt", "0:00 One\n0:18 Two\n0:30 Two and a half\n0:47 Three\n")
    assert titles(tape) == ["", "One", "Two", "Two and a half", "Three"]
    assert [item.span for item in items(tape)[1:]] == [(5, 15), (20, 30), (30, 40), (45, 58)]


def test_lists_find_their_recordings_and_wait_for_the_analysis(item_spans, write_tape, tmp_path):
    for seed, name in enumerate("abc"):
        write_tape(tmp_path / f"tapes/{name}.wav", turns=1, seed=seed)
    lists = tmp_path / "lists"
    lists.mkdir()
    cue = 'FILE "C:\\x\\a.flac" WAVE\nTRACK 01 AUDIO\nTITLE "A"\nINDEX 01 00:19:30\n'
    (lists / "any.cue").write_text(cue)
    (lists / "b.txt").write_text("1. B\n2. BB\n3. BBB\n")
    (lists / "sheet.csv").write_text("tape,start,title\nc.wav,45,C\n")
    (lists / "a.txt").write_text("The tape is sticky.\n")
    (lists / "readme.txt").write_text("Typed from the boxes.\n")
    project = Project(tmp_path / "out")
    project.add(tmp_path / "tapes", method="paper")
    project.correct(lists)
    project.run()
    assert titles(project, "a") == ["", "", "A", ""]
    assert titles(project, "b") == ["", "B", "BB", "BBB"]
    assert titles(project, "c") == ["", "", "", "C"]
    with pytest.raises(UserError, match=r"box\.txt:1: names none of the recordings"):
        give(project, "box.txt", "1. One\n2. Two\n")


def test_our_own_cue_sheet_says_nothing(tape):
    tape.configure(formats=["cue"])
    tape.run()
    tape.correct(tape.folder / "tape.cue")
    assert tape.history() == ([], [])


def test_performers_limit_and_name_the_singers(tape):
    tape.edit([edits.NameSinger(items(tape)[2].singer_ids[0], "Ana")])
    give(tape, "list.txt", "Performers\nAna\nBo\n")
    assert [item.credit for item in items(tape)] == ["", "Bo", "Ana", "Bo & Ana"]
    assert not any(item.confirmed for item in items(tape))

    def limit():
        with tape.reading() as workspace:
            return workspace.tapes.hints(workspace.store.recordings["tape"]).count.maximum

    assert limit() == 3  # The group that answers is not listed, and needs a place too.
    tape.undo()
    assert (limit(), items(tape)[1].credit) == (None, "singer1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("One\nTwo\n", r"x\.txt:1: may list titles or performers"),
        ("0:05 One\n2:00 Two\n", r"x\.txt:2: starts at 120 s, but tape\.wav lasts only 60 s"),
    ],
)
def test_a_bad_list_changes_nothing(tape, text, message):
    before = (tape.folder / "decisions.json").read_bytes()
    with pytest.raises(UserError, match=message):
        give(tape, "x.txt", text)
    assert (tape.folder / "decisions.json").read_bytes() == before


def test_a_partial_catalogue_of_any_name_changes_only_what_it_mentions(tape):
    one, two = items(tape)[1].id, items(tape)[2].id
    tape.edit(
        [edits.SetItem("tape", one, title="One"), edits.SetItem("tape", two, notes={"a": "1"})]
    )
    tape.run()
    give(tape, "mine.csv", "Start;End;Title;Genre\n20;40;Two;waltz\n5;15;;ballad\n")
    assert titles(tape) == ["", "One", "Two", ""]
    assert items(tape)[2].notes == {"a": "1", "Genre": "waltz"}

    row = rows_of(tape.folder / "items.csv")[3]
    save(tape.folder.parent / "items.csv", [row | {"title": "Three"}])
    tape.correct(tape.folder.parent / "items.csv")
    assert titles(tape) == ["", "One", "Two", "Three"]
    give(tape, "numbers.csv", "recording,number,title\ntape,3,Second\n")
    assert titles(tape) == ["", "One", "Second", "Three"]
    assert [item.span for item in items(tape)] == [Span(0, 4), (5, 15), (20, 40), (45, 58)]


def test_recordings_csv_keeps_facts_and_knows_an_older_copy(tape, caplog):
    caplog.set_level(logging.INFO)
    path = tape.folder / "recordings.csv"
    (old,) = rows_of(path)
    assert (old["recording"], old["file"], old["checked"]) == ("tape", "tape.wav", "no")
    tape.edit([edits.DescribeRecording("tape", {"Place": "Resia"}, checked=True)])
    tape.run()
    save(path, [old | {"date": "May 1987"}])
    tape.run()
    assert tape.result("tape").notes == {"Place": "Resia", "date": "May 1987"}
    (row,) = rows_of(path)
    assert (row["Place"], row["date"], row["checked"]) == ("Resia", "May 1987", "yes")

    save(path, [row | {"Place": "", "date": "May-87", "checked": "no"}])
    tape.run()
    assert tape.result("tape").notes == {"date": "May 1987"}
    assert not tape.result("tape").is_checked
    tape.undo()
    tape.run()
    assert rows_of(path) == [row]

    give(tape, "accessions.csv", "File,title,place,collector\ntape.wav,Wedding,,MM\nx.wav,,,\n")
    wanted = {"Place": "Resia", "date": "May 1987", "title": "Wedding", "collector": "MM"}
    assert tape.result("tape").notes == wanted
    with pytest.raises(UserError, match="has a column 'Checked' already"):
        tape.edit([edits.DescribeRecording("tape", {"Checked": "x"})])


def test_a_recording_is_checked_once_its_songs_are_confirmed(tape):
    tape.edit([edits.SetItem("tape", item.id, confirmed=True) for item in items(tape)[1:]])
    tape.run()
    assert rows_of(tape.folder / "recordings.csv")[0]["checked"] == "yes"
