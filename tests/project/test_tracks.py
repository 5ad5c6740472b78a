"""The editing loop, on lists written by hand, so that nothing here depends on finding songs."""

import csv
import re
from urllib.parse import unquote, urlsplit

import mutagen
import numpy as np
import pytest
import soundfile

from pysnid import tracks as make_tracks
from pysnid.errors import UserError
from pysnid.formats.audio import Audio, write_wav
from pysnid.items.item import Item

RATE = 22_050
LIST = "start,end,singer,title\n0,1,Singer 1,A\n1,2,Singer 2,B\n2,4,Singer 1,C\n"


@pytest.fixture
def recording(tmp_path):
    time = np.arange(4 * RATE) / RATE
    sweep = 0.3 * np.sin(2 * np.pi * (200 + 50 * time) * time)
    write_wav(tmp_path / "party.wav", np.column_stack([sweep, -sweep / 2]), RATE)
    return tmp_path / "party.wav"


@pytest.fixture
def out(tmp_path, recording):
    """A folder of three tracks."""
    (tmp_path / "out").mkdir()
    (tmp_path / "out/tracks.csv").write_text(LIST)
    make_tracks([recording], tmp_path / "out")
    return tmp_path / "out"


def edit(out, old, new, count=-1):
    text = (out / "tracks.csv").read_text("utf-8")
    assert old in text
    (out / "tracks.csv").write_text(text.replace(old, new, count), "utf-8")


def rows(out):
    return list(csv.DictReader((out / "tracks.csv").read_text("utf-8-sig").splitlines()))


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}


@pytest.mark.parametrize("audio_format", ["m4a", "mp3", "opus", "flac"])
def test_another_library_reads_the_tags_rate_and_channels(out, audio_format):
    edit(out, "Singer 2,B", "Zoë 李,AC/DC: =What?")
    make_tracks([], out, audio_format=audio_format, album="New <Year>")
    name = f"02 Zoë 李 - AC_DC_ =What_.{audio_format}"
    track = mutagen.File(out / name, easy=True)
    tags = [track[tag] for tag in ("artist", "title", "album", "tracknumber")]
    assert tags == [["Zoë 李"], ["AC/DC: =What?"], ["New <Year>"], ["2"]]
    assert track.info.channels == 2
    assert audio_format == "opus" or track.info.sample_rate == RATE
    assert track.info.length == pytest.approx(1, abs=0.1)
    playlist = (out / "playlist.m3u8").read_text("utf-8").splitlines()
    assert playlist[2::2] == [row["file"] for row in rows(out)]
    assert sorted(contents(out)) == [
        *playlist[2::2],
        "decisions.json",
        "playlist.m3u8",
        "report.html",
        "tracks.csv",
    ]


@pytest.mark.parametrize("title", ["Waltz #2", "#9 Dream", "100%25 Love", "Why?"])
def test_the_playlist_and_the_page_find_a_track_by_path_and_by_url(out, title):
    edit(out, "Singer 1,A", f",{title}")
    make_tracks([], out)
    line = (out / "playlist.m3u8").read_text("utf-8").splitlines()[2]
    link = re.findall(r'data-file="(.*?)"', (out / "report.html").read_text("utf-8"))[0]
    for name in (line, unquote(urlsplit(line).path), unquote(urlsplit(link).path)):
        assert mutagen.File(out / name, easy=True)["title"] == [title]


def test_a_lossless_track_is_the_recording_between_its_times(out, recording):
    edit(out, "1.0,2.0", "0.5,0:00:03")
    album = make_tracks([], out, audio_format="flac")
    cut, whole = (
        np.concatenate([*Audio(p).source_blocks()]) for p in (out / album.files[1], recording)
    )
    assert np.abs(cut - whole[RATE // 2 : 3 * RATE]).max() < 1e-4


def test_edits_are_applied_and_survive_a_plain_rerun(out, recording):
    edit(out, "Singer 1,A", "Ana,Jolene")
    edit(out, re.search(".*Singer 2,B.*\n", (out / "tracks.csv").read_text("utf-8"))[0], "")
    edit(out, "version\n", "version,votes\n3,4,Bob,Encore,,,,,,,7\n")
    make_tracks([recording], out)
    assert [(row["file"], row["confirmed"], row["votes"]) for row in rows(out)] == [
        ("01 Ana - Jolene.m4a", "yes", ""),
        ("02 Ana - C.m4a", "", ""),
        ("03 Bob - Encore.m4a", "yes", "7"),
    ]
    applied = contents(out)
    assert len(applied) == 7
    make_tracks([recording], out)
    assert contents(out) == applied


def test_an_impossible_time_names_its_row_and_changes_nothing(out):
    edit(out, "1.0,2.0", "1.0,99")
    before = contents(out)
    with pytest.raises(UserError, match=r"tracks\.csv:3: the row for 'B' .* only 4\.0 s"):
        make_tracks([], out)
    assert contents(out) == before


def test_a_list_saved_during_a_run_is_kept(out):
    def save_meanwhile(done, total):
        if done == total:
            edit(out, ",B,", ",Later,")

    with pytest.raises(UserError, match="saved while"):
        make_tracks([], out, album="Other", progress=save_meanwhile)
    assert make_tracks([], out).songs[1].title == "Later"


def test_a_track_that_a_person_retagged_is_kept(out):
    track = mutagen.File(out / "02 Singer 2 - B.m4a", easy=True)
    track["genre"] = "Yodel"
    track.save()
    make_tracks([], out)
    assert mutagen.File(out / "02 Singer 2 - B.m4a", easy=True)["genre"] == ["Yodel"]


def test_another_night_does_not_replace_this_one(out, tmp_path):
    write_wav(tmp_path / "next week.wav", np.zeros(16_000))
    before = contents(out)
    with pytest.raises(UserError, match=r"lists the songs of party\.wav"):
        make_tracks([tmp_path / "next week.wav"], out)
    assert contents(out) == before


def test_a_recording_that_has_moved_can_be_given_again(out, recording, tmp_path):
    (tmp_path / "archive").mkdir()
    moved = recording.rename(tmp_path / "archive" / recording.name)
    with pytest.raises(UserError, match="no longer there"):
        make_tracks([], out)
    assert [song.title for song in make_tracks([moved], out).songs] == ["A", "B", "C"]


def test_a_recording_put_before_the_others_leaves_the_rows_on_their_songs(out, recording, tmp_path):
    write_wav(tmp_path / "earlier.wav", np.zeros(32_000))
    edit(out, "Singer 2", "Bob")
    before = (out / "01 Singer 1 - A.m4a").read_bytes()
    album = make_tracks([tmp_path / "earlier.wav", recording], out)
    assert [song.span for song in album.songs] == [(2, 3), (3, 4), (4, 6)]
    assert (out / "01 Singer 1 - A.m4a").read_bytes() == before


def test_tracks_written_among_the_recordings_are_not_more_recordings(recording, tmp_path):
    (tmp_path / "tracks.csv").write_text(LIST)
    for _ in range(2):
        assert make_tracks([tmp_path], tmp_path).night.duration == 4


def test_every_track_has_the_recordings_date(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", RATE, 1) as recording:
        recording.date = "2024-05-03"
        recording.write(np.zeros(4 * RATE))
    (tmp_path / "tracks.csv").write_text(LIST)
    files = make_tracks([tmp_path / "a.flac"], tmp_path).files
    assert [mutagen.File(tmp_path / f, easy=True)["date"] for f in files] == [["2024-05-03"]] * 3


def test_clips_of_a_night_without_a_picture_are_refused_before_listening(recording, tmp_path):
    with pytest.raises(UserError, match=r"party\.wav: has no picture"):
        make_tracks([recording], tmp_path / "new", audio_format="mp4")
    assert not [*tmp_path.rglob("*.ark")]


def test_progress_only_rises_to_one_total(out, recording, tmp_path):
    for name in ("second.wav", "third.wav"):
        write_wav(tmp_path / name, np.zeros(2 * RATE), RATE)
        told = []
        files = sorted(tmp_path.glob("*.wav"))
        make_tracks(files, out, progress=lambda *counts, told=told: told.append(counts))
        done, totals = zip(*told, strict=True)
        assert [*done] == sorted({*done})
        assert done[0] < done[-1] / 2
        assert {*totals} == {done[-1]}


def test_a_name_under_even_odds_stays_in_the_list_until_it_is_confirmed(
    recording, tmp_path, monkeypatch, caplog
):
    guesses = [Item(0, 2, ("Ana",), "A", 0.45), Item(2, 4, ("Bo",), "B", 0.55)]
    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: guesses)
    out = tmp_path / "out"
    assert make_tracks([recording], out).files == ["01 Unknown - A.m4a", "02 Bo - B.m4a"]
    assert mutagen.File(out / "01 Unknown - A.m4a", easy=True)["artist"] == ["Unknown"]
    assert "Ana" not in (out / "playlist.m3u8").read_text()
    assert "track 1 may be by Ana." in caplog.text
    assert [row["singer"] for row in rows(out)] == ["Ana", "Bo"]

    edit(out, ",B,", ",Jolene,")
    assert make_tracks([], out).files == ["01 Unknown - A.m4a", "02 Bo - Jolene.m4a"]
    edit(out, ",0.45,,", ",0.45,yes,")
    assert make_tracks([], out).files[0] == "01 Ana - A.m4a"
