"""Lists that Excel has saved in a code page, through the commands."""

import shutil
from pathlib import Path

import pytest

from pysnid.items.item import Item

LOOK_ALIKES = str.maketrans("Łřě", "Lre")


def save_plainly(path, converted=False):
    """As a Western Excel does. A `converted` file was then opened and saved as UTF-8."""
    text = Path(path).read_text("utf-8-sig").translate(LOOK_ALIKES).replace("\n", "\r\n")
    content = text.encode("cp1252", "replace")
    Path(path).write_bytes(content.decode("cp1252").encode("utf-8-sig") if converted else content)


def retype(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def diarize(pysnid, write_tape, person):
    """Diarizes two tapes again. Their ids, singers and headings read alike once they are lost."""

    def run(*options, status=0):
        words = "diarize", "tapes", "--out", "out", "--format", "csv", "--link"
        return pysnid(*words, *options, status=status).err

    write_tape("tapes/Лето.wav")
    write_tape("tapes/Зима.wav", turns=3, seed=1)
    run()
    person.set_cell("out/turns.tsv", 0, name="Зоя", Село="Луг", Река="Дон")
    person.set_cell("out/turns.tsv", 1, name="Лев")
    run()
    person.set_cell("out/items.csv", 0, title="Юля", Село="Луг", Река="Дон")
    person.set_cell("out/items.csv", -1, title="Яша")
    person.set_cell("out/singers.csv", 0, Село="Луг", Река="Дон")
    run()
    return run


@pytest.mark.parametrize("name", ["items.csv", "singers.csv", "turns.tsv", "Зима.csv"])
def test_a_plain_save_changes_nothing_but_what_was_edited(diarize, person, caplog, name):
    tables = ("out/items.csv", "out/singers.csv", "out/turns.tsv")
    before = [person.rows(table) for table in tables]
    assert set(person.names("out")) >= {"Зоя", "Лев"}
    person.set_cell(f"out/{name}", 0, remark="loud")
    save_plainly(f"out/{name}")
    diarize()
    assert f"{name}: lost some letters" in caplog.text
    after = [person.rows(table) for table in tables]
    remarks = [row.pop("remark", "") for rows in after for row in rows]
    assert [*filter(None, remarks)] == ["loud"]
    for row in (*before[0], *after[0], *before[1], *after[1]):
        del row["version"]
    assert after == before


@pytest.mark.parametrize("name", ["items.csv", "turns.tsv", "Зима.csv"])
def test_an_export_that_comes_back_from_a_plain_save_changes_nothing(diarize, pysnid, person, name):
    before = person.rows("out/items.csv"), person.rows("out/turns.tsv")
    pysnid("export", "out", "--out", "handed")
    save_plainly(f"handed/{name}")
    diarize("--corrections", "handed")
    assert (person.rows("out/items.csv"), person.rows("out/turns.tsv")) == before


def test_a_new_row_whose_recording_cannot_be_told_is_refused(diarize, person):
    rows = person.rows("out/items.csv")
    person.save("out/items.csv", [*rows, {"recording": "Лето", "start": "2", "end": "3"}])
    save_plainly("out/items.csv")
    assert f"items.csv:{len(rows) + 2}: recording is '????'" in diarize(status=1)


def test_away_from_its_folder_a_table_has_its_record_or_is_refused(diarize, pysnid, person):
    for name in ("Зима.csv", "turns.tsv"):
        rows = person.rows(f"out/{name}")
        person.save(name, [{key: row[key] for key in row if key.isascii()} for row in rows])
        save_plainly(name)
    pysnid("convert", "Зима.csv", "a.rttm")
    lines = [line.split() for line in Path("a.rttm").read_text("utf-8").splitlines()]
    assert {(line[1], line[7]) for line in lines} == {("Зима", "Зоя"), ("Зима", "Лев")}
    assert "lost letters" in pysnid("convert", "turns.tsv", "b.rttm", status=1).err


@pytest.fixture
def cut(pysnid, write_tape, person, monkeypatch):
    """Cuts a night of three songs again, the first and last by one voice. Gives the rows."""
    songs = [Item(2 * n, 2 * n + 2, (f"Singer {n % 2 + 1}",), f"Song {n + 1}") for n in range(3)]
    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: songs)

    def run(*words, status=0):
        error = pysnid("tracks", *words, "--out", "out", "--format", "flac", status=status).err
        return error if status else person.rows("out/tracks.csv")

    write_tape("night.wav", turns=1)
    run("night.wav")
    return run


@pytest.mark.parametrize(
    ("first", "second", "converted"),
    [
        ("Зоя", "Лев", False),
        ("李", "王", False),
        ("Łukasz", "Ann", False),
        ("Nguyễn 🎤", "Łukasz", False),
        ("Zoë 李", "Dvořák", True),
        ("José", "Dvořák", True),
    ],
)
def test_a_nights_names_keep_their_letters_and_its_guesses_stay_guesses(
    cut, person, first, second, converted
):
    person.set_cell("out/tracks.csv", 0, singer=first, title=second)
    person.set_cell("out/tracks.csv", 1, singer=second)
    cut()
    retype("out/tracks.csv", ",Song 3,", ",Third,")
    save_plainly("out/tracks.csv", converted)
    assert [(row["singer"], row["title"], row["confirmed"]) for row in cut()] == [
        (first, second, "yes"),
        (second, "Song 2", "yes"),
        (first, "Third", ""),
    ]


def test_a_list_that_stayed_open_and_a_recordings_name_keep_their_letters(cut, person):
    Path("night.wav").rename("Ночь.wav")
    cut("Ночь.wav")
    person.set_cell("out/tracks.csv", 0, singer="Зоя", title="Песня", Село="Луг")
    shutil.copy("out/tracks.csv", "open.csv")
    cut()
    person.set_cell("open.csv", 0, title="Песня (live)")
    save_plainly(shutil.copy("open.csv", "out/tracks.csv"))
    first, _, last = cut()
    assert (first["title"], first["Село"]) == ("Песня (live)", "Луг")
    assert first["recording"] == "Ночь.wav"
    assert (first["singer"], last["singer"], last["confirmed"]) == ("Зоя", "Зоя", "")


def test_a_new_name_that_is_lost_is_refused_and_passes_for_nobody_else(cut, person):
    person.set_cell("out/tracks.csv", 0, singer="Зоя")
    cut()
    person.set_cell("out/tracks.csv", 1, singer="Лев")
    save_plainly("out/tracks.csv")
    before = person.contents("out")
    assert "tracks.csv:3: singer is '???', which seems to have lost letters" in cut(status=1)
    assert person.contents("out") == before


@pytest.mark.parametrize(("old", "new"), [("Zoë", "Zoe"), ("Łukasz", "Lukasz"), ("Ana", "???")])
def test_in_a_utf8_save_the_same_changes_are_edits(cut, person, old, new):
    person.set_cell("out/tracks.csv", 0, title=old)
    cut()
    retype("out/tracks.csv", old, new)
    assert cut()[0]["title"] == new
    save_plainly("out/tracks.csv")
    assert cut()[0]["title"] == new


@pytest.mark.parametrize("title", ["?", "What??", "Live in 19??", "example.org/watch?v=1"])
def test_ordinary_question_marks_are_edits_in_any_save(cut, person, title):
    person.set_cell("out/tracks.csv", 0, title=title)
    save_plainly("out/tracks.csv")
    assert cut()[0]["title"] == title


def test_a_name_that_replaced_a_guess_of_its_length_survives_a_plain_save(diarize, pysnid, person):
    """The name also makes its recording wholly checked, so that the CSV file has no record."""
    person.set_cell("out/turns.tsv", 2, name="Ева")
    diarize()
    before = person.rows("out/turns.tsv")
    pysnid("export", "out", "--out", "handed")
    save_plainly("handed/turns.tsv")
    diarize("--corrections", "handed")
    assert person.rows("out/turns.tsv") == before
