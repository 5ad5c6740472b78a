import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.track_list import read_track_list, write_track_list
from pysnid.items.item import Item, Kind, singers_in
from pysnid.store.sources import open_night
from pysnid.timeline import Span

HEADER = "start,end,singer,title,confirmed,recording\n"


@pytest.fixture
def night(tmp_path):
    """Ten seconds of stereo at 8 kHz, then five of mono at 16 kHz."""
    write_wav(tmp_path / "audio/take 9.wav", np.full((80_000, 2), 0.25), 8_000)
    write_wav(tmp_path / "audio/take 10.wav", np.full(80_000, 0.5), 16_000)
    return open_night([tmp_path / "audio"])


def test_a_folder_is_one_night_in_the_order_of_its_numbers(night):
    assert [(part.name, part.span) for part in night.parts] == [
        ("take 9.wav", (0, 10)),
        ("take 10.wav", (10, 15)),
    ]
    assert sum(map(len, night.blocks())) == 15 * 16_000


def test_a_song_across_two_recordings_is_stored_like_the_first(night):
    samples = np.concatenate(list(night.source_blocks(Span(9, 12))))
    assert samples.shape == (3 * 8_000, 2)
    assert samples[[4_000, 16_000]].ravel() == pytest.approx([0.25, 0.25, 0.5, 0.5], abs=0.01)


def test_a_list_reads_back_as_written_with_times_from_each_recording(night, tmp_path):
    songs = [
        Item(1.5, 11, singers_in("Zoë & 李"), "=1+1", kind=Kind.DUET, notes={"votes": "3, or so"}),
        Item(12, 14.25, singers_in("Ana"), "AC/DC", confidence=0.75, confirmed=True),
    ]
    write_track_list(tmp_path / "list.csv", songs, ["a", "b"], night)
    assert read_track_list(tmp_path / "list.csv", night).songs == songs
    rows = (tmp_path / "list.csv").read_text("utf-8").splitlines()
    assert "'=1+1" in rows[1]
    assert rows[2].startswith("2.0,4.25,Ana,")


def test_a_list_as_a_spreadsheet_saves_it(night, tmp_path):
    text = "\ufeffTitle;Singer;Start;End;Recording\r\nB; Bob ;0:00:01;3,5;Take 10.wav\r\n;;;;\r\n"
    (tmp_path / "list.csv").write_text(text + "A;Ana;2;0:05;take 9.wav", "utf-8")
    songs = read_track_list(tmp_path / "list.csv", night)
    assert songs.songs == [
        Item(2, 5, singers_in("Ana"), "A"),
        Item(11, 13.5, singers_in("Bob"), "B"),
    ]


def test_the_duet_column_of_an_old_list_is_read_as_the_kind(night, tmp_path):
    rows = "1,2,Ana,A,yes,take 9.wav\n3,4,Ana,B,,take 9.wav\n"
    (tmp_path / "list.csv").write_text(HEADER.replace("confirmed", "duet") + rows)
    listed = read_track_list(tmp_path / "list.csv", night)
    assert ([song.kind for song in listed.songs], listed.headings) == (["duet", "solo"], [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("5,3,Ana,A,,take 9.wav", "not after its start"),
        ("-1,3,Ana,A,,take 9.wav", "start is '-1'"),
        ("1,soon,Ana,A,,take 9.wav", "end is 'soon'"),
        ("11,12,Ana,A,,take 9.wav", "lasts only 10.0 s"),
        ("1,7,Ana,A,,take 10.wav", "lasts only 5.0 s"),
        ("1,03:25:00,Ana,A,,take 9.wav", "type 0:03:25"),
        ("1,3,Ana,A,,", "expected one of: take 9.wav, take 10.wav"),
        ("1,3,Ana,A,maybe,take 9.wav", "expected yes"),
    ],
)
def test_an_impossible_row_is_named(night, tmp_path, row, cause):
    (tmp_path / "list.csv").write_text(f"{HEADER}1,2,Ana,A,,take 9.wav\n{row}\n")
    with pytest.raises(UserError, match=f"list.csv:3: .*{cause}"):
        read_track_list(tmp_path / "list.csv", night)
