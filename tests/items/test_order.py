import numpy as np
import pytest

from pysnid.items.item import Item, Kind
from pysnid.items.order import Request, follow_order


def followed(order, voices, enrolled=(), confidence=None):
    """Each letter of `order` is a line's singer, and each of `voices` a song's label."""
    requests = [Request((name,), f"{name}{line}") for line, name in enumerate(order)]
    songs = [
        Item(n, n + 1, (voice if voice in enrolled else f"Singer {voice}",), confidence=confidence)
        for n, voice in enumerate(voices)
    ]
    alike = np.where(np.equal.outer([*voices], [*voices]), 4.0, -4.0)
    return follow_order(requests, songs, alike, enrolled)


def titles(songs):
    return " ".join(song.title or "-" for song in songs)


def test_the_voices_show_which_line_was_skipped(caplog):
    with caplog.at_level("INFO"):
        songs = followed("ABCABC", "13123")
    assert titles(songs) == "A0 C2 A3 B4 C5"
    assert "skipped: B - B1" in caplog.text


def test_a_song_without_a_line_is_named_by_its_voice():
    songs = followed("ABAB", "12212")
    assert "".join(song.credit for song in songs) == "ABBAB"
    assert titles(songs).count("-") == 1


def test_a_doubtful_line_does_not_name_the_other_songs_of_its_voice():
    (named,) = (song for song in followed("A", "121") if song.is_named)
    assert named.is_in_doubt


def test_a_night_that_ends_early_takes_the_first_lines():
    assert titles(followed("ABCDE", "123")) == "A0 B1 C2"


def test_an_order_that_fits_two_ways_says_so(caplog):
    songs = followed("ABCA", "121")
    assert [song.confidence for song in songs] == pytest.approx([1, 0.5, 1], abs=0.1)
    assert "listen to track 2" in caplog.text


def test_a_model_settles_that_and_sees_a_stand_in():
    assert titles(followed("ABCA", "ACA", "ABC", 0.95)) == "A0 C2 A3"
    songs = followed("ABA", "ACA", "ABC", 0.92)
    assert [song.credit for song in songs] == ["A", "C", "A"]


def test_a_tune_takes_no_line_from_the_songs():
    songs = [Item(0, 1, kind=Kind.INSTRUMENTAL), Item(1, 2, ("Singer 1",))]
    found = follow_order([Request(("A",), "a")], songs, np.zeros((2, 2)), ())
    assert [(song.credit, song.title) for song in found] == [("", ""), ("A", "a")]
