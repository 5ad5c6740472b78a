"""What a cell typed in tracks.csv does to the other songs."""

import pytest

from pysnid.edits import SetItem
from pysnid.items.item import singers_in


@pytest.fixture
def retype(person):
    """Types singers over those of a night's list, and gives each singer, with ! if confirmed."""

    def type_(night, *credits, **cells):
        path = night.folder / "tracks.csv"
        rows = person.rows(path)
        for row, credit in zip(rows, credits, strict=False):
            row |= {"singer": credit, **cells}
        person.save(path, rows)
        night.run()
        return [row["singer"] + "!" * bool(row["confirmed"]) for row in person.rows(path)]

    return type_


def test_naming_one_song_names_that_voice_in_solos_and_duets(night_of, retype):
    night = night_of("Singer 1", "Singer 2", "Singer 1", "Singer 2 & Singer 1")
    assert retype(night, r"A\1") == [r"A\1!", "Singer 2", r"A\1", r"Singer 2 & A\1"]


@pytest.mark.parametrize(
    ("found", "typed", "shown"),
    [
        (["Singer 1", "Singer 1", "Singer 2"], ["Singer 2"], ["Singer 2!", "Singer 1", "Singer 2"]),
        (["Singer 1", "Singer 1", "Ana"], ["ana"], ["Ana!", "Singer 1", "Ana"]),
        (["Singer 1", "Singer 1", "Singer 1"], ["Ana", "Bob"], ["Ana!", "Bob!", "Singer 1"]),
        (["Singer 1", "Singer 1"], ["Ana & Bob"], ["Ana & Bob!", "Singer 1"]),
        (["Singer 1", "Singer 1"], [""], ["", "Singer 1"]),
        (["Ana", "Ana"], ["Bob"], ["Bob!", "Ana"]),
    ],
)
def test_a_correction_of_one_song_goes_no_further(night_of, retype, found, typed, shown):
    assert retype(night_of(*found), *typed) == shown


@pytest.mark.parametrize(
    ("found", "typed", "shown"),
    [
        ("Ana & Bo", ("Ana", "duet"), ("Ana", "solo")),
        ("Ana", ("Ana & Bo", "solo"), ("Ana & Bo", "duet")),
        ("Ana & Bo", ("Ana & Bo", "solo"), ("Ana", "solo")),
        ("Ana", ("Ana", "instrumental"), ("", "instrumental")),
        ("Group 1", ("Choir", "group"), ("Choir", "group")),
    ],
)
def test_the_singers_and_the_kind_follow_each_other(night_of, retype, found, typed, shown):
    night = night_of(found)
    retype(night, typed[0], kind=typed[1])
    (song,) = night.result("night").items
    assert (song.credit, song.kind) == shown


def test_a_group_is_named_throughout(night_of, retype):
    assert retype(night_of("Group 1", "Group 1"), "Choir") == ["Choir!", "Choir"]


@pytest.mark.parametrize("text", ["unknown", "?", "Unknown"])
def test_unknown_joins_no_two_singers(night_of, retype, text):
    night = night_of("Ana", "Bo")
    retype(night, text, text)
    first, second = night.result("night").items
    assert first.singer_ids != second.singer_ids
    assert not (first.is_named or second.is_named)


def test_a_row_is_known_by_its_time_after_others_are_removed(night_of, person):
    night = night_of("Singer 1", "Singer 2", "Singer 2")
    _, second, third = person.rows(night.folder / "tracks.csv")
    person.save(night.folder / "tracks.csv", [second | {"start": "3.5", "singer": "Bob"}, third])
    night.run()
    assert [song.credit for song in night.result("night").items] == ["Bob", "Bob"]


def test_a_row_copied_to_split_a_song_confirms_nothing(night_of, person):
    night = night_of("Ana")
    (row,) = person.rows(night.folder / "tracks.csv")
    person.save(night.folder / "tracks.csv", [row | {"end": "2"}, row | {"start": "2"}])
    night.run()
    songs = night.result("night").items
    assert [(song.credit, song.confirmed) for song in songs] == [("Ana", False)] * 2


def test_a_song_moved_to_another_nameless_voice_gets_that_voices_name(night_of, retype):
    night = night_of("Singer 1", "Singer 2")
    retype(night, "Singer 2")
    assert retype(night, "Singer 2", "Bob") == ["Bob!", "Bob!"]


@pytest.mark.parametrize("text", ["Ana & Bob", "Ana&Bob"])
def test_an_ampersand_makes_a_duet(text):
    assert singers_in(text) == ("Ana", "Bob")


@pytest.mark.parametrize("text", ["Okafor, Ada", "Sam with the hat", "A/B", "Al and Co", "C++"])
def test_nothing_else_does(text):
    assert singers_in(text) == (text,)


def test_a_name_in_an_older_copy_misses_the_singer_whom_its_song_has_left(night_of, retype, person):
    night = night_of("Singer 1", "Singer 1", "Singer 2")
    older = person.rows(night.folder / "tracks.csv")
    first, _, third = night.result("night").items
    night.edit([SetItem("night", first.id, singers=third.singer_ids)])
    night.run()
    person.save(night.folder / "tracks.csv", older)
    assert retype(night, "Ana") == ["Ana!", "Singer 1", "Singer 2"]
