import numpy as np
import pytest

from pysnid import tracks
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.store.sources import open_night
from pysnid.timeline import Span

HEADER = "start,end,singer,title,confirmed,recording\n"


@pytest.fixture
def night(tmp_path):
    """Ten seconds of stereo at 8 kHz, then five of mono at 16 kHz."""
    write_wav(tmp_path / "audio/take 9.wav", np.full((80_000, 2), 0.25), 8_000)
    write_wav(tmp_path / "audio/take 10.wav", np.full(80_000, 0.5), 16_000)
    return open_night([tmp_path / "audio"])


@pytest.fixture
def cut(night, tmp_path):
    """Cuts that night by a list written by hand, and gives its songs."""

    def cut_by(text):
        (tmp_path / "out").mkdir(exist_ok=True)
        (tmp_path / "out/tracks.csv").write_bytes(text.encode())
        return tracks(tmp_path / "audio", tmp_path / "out", audio_format="flac").songs

    return cut_by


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


def test_a_list_reads_back_as_written_with_times_from_each_recording(cut, tmp_path):
    songs = cut(f"{HEADER}1.5,11,Zoë & 李,=1+1,,take 9.wav\n2,4.25,Ana,AC/DC,yes,take 10.wav\n")
    assert [(song.span, song.singers, song.title) for song in songs] == [
        ((1.5, 11), ("Zoë", "李"), "=1+1"),
        ((12, 14.25), ("Ana",), "AC/DC"),
    ]
    written = (tmp_path / "out/tracks.csv").read_text("utf-8")
    assert "'=1+1" in written.splitlines()[1]
    assert written.splitlines()[2].startswith("2.0,4.25,Ana,")
    assert cut(written.replace("\n", "\r\n")) == songs


def test_a_list_as_a_spreadsheet_saves_it(cut):
    text = "\ufeffTitle;Singer;Start;End;Recording\r\nB; Bob ;0:00:01;3,5;Take 10.wav\r\n;;;;\r\n"
    songs = cut(text + "A;Ana;2;0:05;take 9.wav")
    assert [(*s.span, s.credit, s.title) for s in songs] == [
        (2, 5, "Ana", "A"),
        (11, 13.5, "Bob", "B"),
    ]


def test_the_duet_column_of_an_old_list_is_read_as_the_kind(cut):
    rows = "1,2,Ana,A,yes,take 9.wav\n3,4,Ana,B,,take 9.wav\n"
    songs = cut(HEADER.replace("confirmed", "duet") + rows)
    assert [(song.kind, song.notes) for song in songs] == [("duet", {}), ("solo", {})]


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
def test_an_impossible_row_is_named(cut, row, cause):
    with pytest.raises(UserError, match=f"tracks.csv:3: .*{cause}"):
        cut(f"{HEADER}1,2,Ana,A,,take 9.wav\n{row}\n")
