import pytest

from pysnid.names import name_key, names_nobody


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Zo\u00eb", "ZOE\u0308"),
        ("Ana  B", "ana_b"),
        ("R&B Joe", "r & b joe"),
        ("Straße", "STRASSE"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_an_accent_makes_another_name():
    assert name_key("Zoë") != name_key("Zoe")


def test_only_words_for_not_knowing_name_nobody():
    assert all(map(names_nobody, ["", "?", "??", "Unknown", "(unknown)", "unknown?"]))
    assert not any(map(names_nobody, ["Ana?", "Unknown Joe", "Music"]))
