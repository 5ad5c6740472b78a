import pytest

from pysnid.errors import UserError
from pysnid.formats.track_list import kind_of_list, read_performers, read_tracks

CUE = """REM GENRE Folk
PERFORMER "Various"
FILE "side a.wav" WAVE
  TRACK 01 AUDIO
    TITLE "One"
    PERFORMER "Ana"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE Two
    INDEX 00 03:20:00
    INDEX 01 03:25:15
"""


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "x.txt").write_text(text, encoding="utf-8")
        return tmp_path / "x.txt"

    return write


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (CUE, [("Ana - One", 0, None), ("Two", 205.2, None)]),
        ("Side A\n1. One\n2. Time\n", [("One", None, None), ("Time", None, None)]),
        ("title\nOne, two\n1984\n", [("One, two", None, None), ("1984", None, None)]),
        ("0:00 Ana - One\n1:02:03 Bo - Two", [("Ana - One", 0, None), ("Bo - Two", 3723, None)]),
        ("12.5\tOne\n200\tTwo\n", [("One", 12.5, None), ("Two", 200, None)]),
        ("01 One 3:25\n02 Two 2:10\n", [("One", None, 205), ("Two", None, 130)]),
        ("No;Song;Time\n2;Two;3:25\n1;One;4:00\n", [("One", None, 240), ("Two", None, 205)]),
        ("No;Song;Time\n2;Two;3:25\n1;One;0:00\n", [("One", 0, None), ("Two", 205, None)]),
    ],
)
def test_track_lists(written, text, wanted):
    path = written(text)
    assert kind_of_list(path) == "tracks"
    assert [(str(entry), entry.start, entry.length) for entry in read_tracks(path)] == wanted


@pytest.mark.parametrize(
    "text", ["Performers: Ana, Bo\n", "singer\nAna\nBo\n", "Singers:\n1. Ana\n2. Bo"]
)
def test_performers(written, text):
    path = written(text)
    assert kind_of_list(path) == "performers"
    assert [entry.singers for entry in read_performers(path)] == [("Ana",), ("Bo",)]


@pytest.mark.parametrize(
    "text", ["0.0\t5.0\tAna\n", "start,end,singer\n0,5,Ana\n", "0 5 Ana\n", ""]
)
def test_turns_are_no_list(written, text):
    assert kind_of_list(written(text)) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("One 2:10\nTwo 3:25\n", ":1: has times that may be starts or lengths"),
        ("3:25 One\n2:10 Two\n", ":2: this track does not start after line 1"),
        ("Side A\n1. One\nSide B\n1. Two\n", ":3: begins another side"),
        ("One - Ana\nTwo - Ana\n", ":1: seems to have each title before its singer"),
        (CUE.replace("25:15", "25:80"), ":11: expected minutes:seconds:frames"),
    ],
)
def test_what_could_be_misread_is_refused(written, text, message):
    with pytest.raises(UserError, match=message):
        read_tracks(written(text))
