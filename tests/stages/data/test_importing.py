from pathlib import Path

import pytest

from pysnid.errors import UserError
from pysnid.formats.annotations import write_annotations
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.stages.data.importing import by_pattern, by_spreadsheet, import_folder, nobody
from pysnid.stages.data.validate import validate
from pysnid.timeline import Span, Turn


def import_noting(audio, out, labeller):
    problems = []
    return import_folder(audio, out, labeller, on_problem=problems.append), problems


def ids(folder):
    return {each.name: id_ for id_, each in read_data_dir(folder).utterances.items()}


def labels(data):
    return {
        u.name: (data.speaker_name(u.speaker), data.songs.get(u.id))
        for u in data.utterances.values()
    }


def test_a_folder_per_singer_gives_what_kaldi_wants(record, tmp_path):
    audio = record("ann/z.wav", "ann-marie/z.wav", "ann+bob/Zoë & 李.WAV", "loose.wav")
    import_folder(audio, tmp_path / "data")
    assert (tmp_path / "data/utt2spk").read_text(encoding="utf-8").splitlines() == [
        "ann-z ann",
        "ann_bob-Zoë_李 ann_bob",
        "ann_marie-z ann_marie",
        "loose loose",
    ]
    findings = validate(tmp_path / "data")
    assert (findings.utterances, findings.errors, findings.warnings) == (4, [], [])


def test_ids_stay_when_files_are_added_and_the_folder_moves(record, tmp_path):
    import_folder(record("a b.wav", "Ann Lee/take.wav"), tmp_path / "data")
    before = ids(tmp_path / "data")
    moved = record("a_b.wav", "Ann_Lee/take.wav", "Ann Lee/take.WAVE", "0/0.wav").rename(
        tmp_path / "moved"
    )
    import_folder(moved, tmp_path / "data")
    assert len(ids(tmp_path / "data")) == 6
    assert (
        ids(tmp_path / "data").items()
        >= before.items()
        == {("a b.wav", "a_b"), ("Ann Lee/take.wav", "Ann_Lee-take")}
    )
    assert validate(tmp_path / "data").warnings == []


def test_a_loose_file_named_like_a_singer_renames_no_other(record, tmp_path):
    import_folder(record("ann/z.wav", "b.wav"), tmp_path / "data")
    import_folder(record("ann-a.wav"), tmp_path / "data")
    assert ids(tmp_path / "data") == {"ann/z.wav": "ann-z", "b.wav": "b", "ann-a.wav": "ann_a"}
    assert validate(tmp_path / "data").warnings == []


def test_one_bad_file_costs_the_others_nothing(record, tmp_path):
    audio = record("good.wav")
    (audio / "bad.wav").write_text("oops")
    record("empty.wav", seconds=0)
    _, failures = import_noting(audio, tmp_path / "data", nobody)
    assert [Path(str(each).partition(": ")[0]).name for each in failures] == [
        "bad.wav",
        "empty.wav",
    ]
    assert ids(tmp_path / "data") == {"good.wav": "good"}


def test_an_edited_table_is_never_replaced(record, tmp_path):
    import_folder(record("a.wav"), tmp_path / "data")
    (tmp_path / "data/utt2spk").write_text("a ann\n")
    with pytest.raises(UserError, match="edited"):
        import_folder(record("b.wav"), tmp_path / "data")
    assert (tmp_path / "data/utt2spk").read_text() == "a ann\n"


def test_singers_and_songs_from_names(record, tmp_path):
    audio = record("wav/amy_1_01.wav", "wav/Bo Li_2_x_y.wav", "wav/odd.wav")
    data, problems = import_noting(audio, tmp_path / "data", by_pattern("{singer}_{song}_*"))
    assert labels(data) == {
        "wav/amy_1_01.wav": ("amy", "1"),
        "wav/Bo Li_2_x_y.wav": ("Bo Li", "2"),
    }
    assert "odd.wav: does not fit" in str(*problems)


@pytest.mark.parametrize("pattern", ["*", "{name}", "{singer}{singer}"])
def test_a_bad_pattern(pattern):
    with pytest.raises(UserError, match="--pattern needs"):
        by_pattern(pattern)


def test_singers_and_songs_from_a_spreadsheet(record, tmp_path):
    audio = record("x/a.wav", "y/a.wav", "Zoe\N{COMBINING DIAERESIS}.wav", "odd.wav")
    sheet = "File;Singer;Song\r\nx\\a.WAV;Ann Lee;Hey\r\ny/a;Bo;\r\nZoë.wav;Ann Lee;Ho\r\n"
    (tmp_path / "list.csv").write_bytes(sheet.encode())
    data, problems = import_noting(audio, tmp_path / "data", by_spreadsheet(tmp_path / "list.csv"))
    assert set(labels(data).values()) == {
        ("Ann Lee", "Hey"),
        ("Bo", None),
        ("Ann Lee", "Ho"),
    }
    assert "odd.wav: has no row" in str(*problems)


def test_annotations_beside_the_audio_become_the_reference(record, tmp_path):
    audio = record("1965/side a.wav", "1965/side b.wav", seconds=3)
    (audio / "1965/side a.txt").write_text("0.5\t2\tAna Maria\n")
    (audio / "1965/notes.txt").write_text("Recorded at dusk.\n")
    for _ in range(2):
        import_folder(audio, audio / "data", nobody)
    data = read_data_dir(audio / "data")
    assert [(turn.span, turn.display_name) for turn in data.turns["side_a"]] == [
        ((0.5, 2), "Ana Maria")
    ]
    assert data.uem == {"side_a": [Span(0, 3)]}
    assert validate(audio / "data").errors == []


def test_our_own_guesses_are_no_reference_until_a_person_changes_them(record, tmp_path):
    audio = record("tape.wav", seconds=9)
    guesses = [Turn(0, 2, "singer1"), Turn(4, 6, "singer2")]
    write_annotations(audio, audio, "eaf", "tape", guesses, audio / "tape.wav", 9)
    assert import_folder(audio, tmp_path / "data").turns is None

    sheet = audio / "tape.eaf"
    sheet.write_text(sheet.read_text().replace('TIME_VALUE="6000"', 'TIME_VALUE="7000"'))
    data = import_folder(audio, tmp_path / "data")
    assert [turn.span for turn in data.turns["tape"]] == data.uem["tape"] == [(4, 7)]
