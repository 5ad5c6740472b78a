import shutil
import subprocess

import pytest

from pysnid.formats.cue import write_cue
from pysnid.items.item import Item, Kind

ITEMS = [
    Item(1.5, 60.2, ("Zoë", "李"), 'The "long" one\\', kind=Kind.DUET),
    Item(60.2, 70, kind=Kind.SPEECH),
    Item(6059.999, 6100, ("Ana",)),
]


def test_times_are_in_frames_and_a_gap_ends_the_track_before_it(tmp_path):
    write_cue(tmp_path / "a.cue", "a", "../tapes/a b.MP3", ITEMS, 6160)
    lines = [line.strip() for line in (tmp_path / "a.cue").read_text("utf-8").splitlines()]
    assert lines[1] == 'FILE "../tapes/a b.MP3" MP3'
    assert [line[6:] for line in lines if line.startswith("INDEX")] == [
        *("00 00:00:00", "01 00:01:37"),
        "01 01:00:15",
        *("00 01:10:00", "01 101:00:00"),
        "01 101:40:00",
    ]


@pytest.mark.parametrize(
    ("count", "duration", "num_tracks", "last_line"),
    [
        (1, 80, 2, "INDEX 01 00:20:00"),
        (1, 0, 2, "INDEX 01 00:20:00"),
        (1, 20.3, 1, "INDEX 01 00:00:00"),
        (99, 3000, 99, "INDEX 02 33:00:00"),
        (0, 80, 1, "INDEX 01 00:00:00"),
    ],
    ids=["blank tape follows", "unknown length", "nothing follows", "full sheet", "no items"],
)
def test_the_last_item_ends_unless_the_recording_does(
    tmp_path, count, duration, num_tracks, last_line
):
    items = [Item(20 * number, 20 * number + 20) for number in range(count)]
    write_cue(tmp_path / "a.cue", "a", "a.wav", items, duration)
    sheet = (tmp_path / "a.cue").read_text("utf-8")
    assert sheet.count("TRACK") == num_tracks
    assert sheet.splitlines()[-1].strip() == last_line


@pytest.mark.skipif(not shutil.which("cueprint"), reason="cuetools is not installed")
@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (
            ITEMS,
            ["1|The 'long' one/|Zoë & 李", "2|speech|", "3|solo|Ana", "4|(rest of the recording)|"],
        ),
        ([], ["1|a|"]),
        (
            [Item(9 * n, 9 * n + (8 if n else 1), title=str(n)) for n in range(100)],
            [f"{n}|{n}|" for n in range(1, 100)],
        ),
    ],
)
def test_cuetools_reads_the_tracks(tmp_path, items, expected):
    write_cue(tmp_path / "a.cue", "a", "a.wav", items)
    words = ["cueprint", "-d", "", "-t", r"%n|%t|%p\n", tmp_path / "a.cue"]
    read = subprocess.run(words, capture_output=True, encoding="utf-8", check=True)
    assert (read.stdout.splitlines(), read.stderr) == (expected, "")
