import pytest

from pysnid.items.edits import accept_edits, keep_names
from pysnid.items.item import Item, Kind, singers_in


def night(*singers):
    return [Item(100 * i, 100 * i + 90, singers_in(singer)) for i, singer in enumerate(singers)]


def names(songs):
    return [song.credit for song in songs]


def test_naming_one_song_names_that_voice_in_solos_and_duets():
    before = night("Singer 1", "Singer 10", "Singer 1", "Singer 10 & Singer 1")
    after = accept_edits(before, night(r"A\1", "Singer 10", "Singer 1", "Singer 10 & Singer 1"))
    assert names(after) == [r"A\1", "Singer 10", r"A\1", r"Singer 10 & A\1"]
    assert [song.confirmed for song in after] == [True, False, False, False]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["Singer 1", "Singer 1", "Singer 2"], ["Singer 2", "Singer 1", "Singer 2"]),
        (["Singer 1", "Singer 1", "Ana"], ["ana", "Singer 1", "Ana"]),
        (["Singer 1", "Singer 1", "Singer 1"], ["Ana", "Bob", "Singer 1"]),
        (["Singer 1", "Singer 1"], ["Ana & Bob", "Singer 1"]),
        (["Singer 1", "Singer 1"], ["", "Singer 1"]),
        (["Ana", "Ana"], ["Bob", "Ana"]),
    ],
)
def test_a_correction_of_one_song_goes_no_further(before, after):
    assert names(accept_edits(night(*before), night(*after))) == after


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (("Ana & Bo", "duet"), ("Ana", "duet"), ("Ana", "solo")),
        (("Ana", "solo"), ("Ana & Bo", "solo"), ("Ana & Bo", "duet")),
        (("Ana & Bo", "duet"), ("Ana & Bo", "solo"), ("Ana", "solo")),
        (("Ana", "solo"), ("Ana", "instrumental"), ("", "instrumental")),
        (("Group 1", "group"), ("Choir", "group"), ("Choir", "group")),
    ],
)
def test_the_singers_and_the_kind_follow_each_other(before, typed, after):
    old, new = ([Item(0, 9, singers_in(names), kind=Kind(kind))] for names, kind in (before, typed))
    (song,) = accept_edits(old, new)
    assert (song.credit, song.kind) == after


def test_a_group_is_anonymous_until_it_is_named_throughout():
    before = [Item(at, at + 9, ("Group 1",), kind=Kind.GROUP) for at in (0, 10)]
    after = accept_edits(before, [Item(0, 9, ("Choir",), kind=Kind.GROUP), before[1]])
    assert (before[0].is_named, names(after), after[0].is_solo) == (False, ["Choir"] * 2, False)


def test_a_row_is_known_by_its_time_after_others_are_removed():
    before = night("Singer 1", "Singer 2", "Singer 2")
    after = accept_edits(before, [Item(95, 170, singers_in("Bob")), before[2]])
    assert names(after) == ["Bob", "Bob"]


def test_a_doubtful_guess_does_not_spread_and_gives_way_to_a_sure_one():
    listed = [Item(0, 90, singers_in("Ana"), confidence=0.45), night("", "Unknown 1")[1]]
    assert names(keep_names(night("Singer 1", "Singer 1"), listed)) == ["Ana", "Singer 1"]
    assert names(keep_names(night("Bob", "Singer 1"), listed)) == ["Bob", "Singer 1"]


def test_hearing_again_names_only_the_nameless():
    listed = [Item(0, 90, singers_in("Ana"), confirmed=True), *night("", "Bob", "Singer 3", "")[1:]]
    heard = night("Unknown 1", "Cy", "Cy", "Unknown 1")
    assert names(keep_names(heard, listed)) == ["Ana", "Bob", "Cy", "Ana"]


@pytest.mark.parametrize("text", ["Ana & Bob", "Ana&Bob"])
def test_an_ampersand_makes_a_duet(text):
    assert Item(0, 1, singers_in(text)).singers == ("Ana", "Bob")


@pytest.mark.parametrize("text", ["Okafor, Ada", "Sam with the hat", "A/B", "Al and Co", "C++"])
def test_nothing_else_does(text):
    assert Item(0, 1, singers_in(text)).singers == (text,)


def test_a_row_copied_to_split_a_song_confirms_nothing():
    after = accept_edits(
        [Item(0, 90, singers_in("Ana"))],
        [Item(0, 50, singers_in("Ana")), Item(50, 90, singers_in("Ana"))],
    )
    assert [song.confirmed for song in after] == [False, False]


def test_a_song_moved_to_another_anonymous_voice_gets_that_voices_name():
    moved = accept_edits(night("Singer 1", "Singer 2"), night("Singer 2", "Singer 2"))
    assert names(accept_edits(moved, [moved[0], Item(100, 190, singers_in("Bob"))])) == [
        "Bob",
        "Bob",
    ]
