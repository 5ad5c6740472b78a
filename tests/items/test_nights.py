"""Whole nights of synthetic voices, whose songs and singers are known exactly."""

import re
from dataclasses import replace

import numpy as np
import pytest

from pysnid import Project
from pysnid import tracks as cut_night
from pysnid.arrays import SAMPLE_RATE
from pysnid.edits import SetItem
from pysnid.errors import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.model import load_model
from pysnid.frontend.base import extract
from pysnid.items.naming import NightHints
from pysnid.items.order import Request
from pysnid.pipelines.identification import enroll
from pysnid.pipelines.tracks import night_front_ends, songs_in
from pysnid.project.album import enroll_night
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.night_mixer import Line, NightSettings, mix_night
from pysnid.simulate.room import add_noise, at_level
from pysnid.simulate.tape import excerpt, silence
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.store.models import save_model
from pysnid.timeline import sung

ANA, BOB, HOST = make_voices(3)
TALK = speak(HOST, 30)


def solo(voice, seed, seconds=8):
    return [Line(voice.name, sing(voice, seconds, seed + line, key=seed)) for line in range(4)]


def mixed(songs, talk=(TALK,), **settings):
    mix = mix_night(songs, talk, NightSettings(**settings), np.random.default_rng(1))
    return mix.samples, sorted({turn.span for turn in sung(mix.turns)})


def assert_near(found, truth):
    assert np.array(found) == pytest.approx(np.array(truth), abs=2)


@pytest.fixture(scope="module")
def night():
    """Two in a row by Ana, one by Bob, and a duet; each with a host and an instrumental break."""
    duet = [line for pair in zip(solo(BOB, 7)[:2], solo(ANA, 7)[2:], strict=True) for line in pair]
    return mixed([solo(ANA, 1), solo(ANA, 3), solo(BOB, 5), duet], host=True)


@pytest.fixture(scope="module")
def model():
    clips = {"Ana": sing(ANA, 20, 99), "Bob": sing(BOB, 20, 98)}
    return enroll(singing={name: [(clip, SAMPLE_RATE)] for name, clip in clips.items()})


@pytest.fixture(scope="module")
def features(night, model):
    return extract([night[0]], night_front_ends(model))


def cuts(features, joins=(), **hints):
    return [song.span for song in songs_in(features, joins, hints=NightHints(**hints))]


def singers(features, model=None, **hints):
    songs = songs_in(features, model=model, hints=NightHints(**hints))
    return [" & ".join(sorted(song.singers)) for song in songs]


def test_songs_stay_whole_and_apart(night, features):
    assert_near(cuts(features), night[1])


def test_with_no_model_voices_are_numbered(features):
    assert singers(features) == ["Singer 1", "Singer 1", "Singer 2", "Singer 1 & Singer 2"]


def test_a_model_names_both_voices_of_a_duet(features, model):
    assert singers(features, model) == ["Ana", "Ana", "Bob", "Ana & Bob"]


def test_a_stranger_does_not_get_an_enrolled_name(features, model):
    assert singers(features, model.without("Bob")) == ["Ana", "Ana", "Unknown 1", "Ana & Unknown 1"]


def test_hints_set_the_number_of_songs_and_of_singers(features):
    assert [len(cuts(features, num_songs=count)) for count in (3, 4, 5)] == [3, 4, 5]
    assert singers(features, num_singers=1) == ["Singer 1"] * 4
    assert not any("&" in credit for credit in singers(features, no_duets=True))


def test_a_running_order_names_and_titles_the_songs_though_one_was_skipped(features):
    lines = ["Ana:a", "Cy:skipped", "Ana:b", "Bob:c", "Ana&Bob:d"]
    order = tuple(Request((*n.split("&"),), t) for n, t in (line.split(":") for line in lines))
    songs = songs_in(features, hints=NightHints(order=order))
    assert [f"{'&'.join(s.singers)}:{s.title}" for s in songs] == [lines[0], *lines[2:]]


def test_a_quiet_record_between_two_songs_is_neither_a_track_nor_a_bridge(night):
    samples, truth = night
    first, second, third = (excerpt(samples, span) for span in truth[:3])
    parts = [first, silence(1), third[: 25 * SAMPLE_RATE] * 0.25, silence(1), second]
    party = add_noise(np.concatenate(parts), -30, np.random.default_rng(0))
    ends = np.cumsum([len(part) for part in parts]) / SAMPLE_RATE
    assert_near(cuts(extract([party], night_front_ends(None))), [(0, ends[0]), ends[3:]])


def test_long_talk_over_a_quiet_record_is_no_rap(night):
    song = excerpt(night[0], night[1][0])
    record = generate_backing(45 * SAMPLE_RATE, np.random.default_rng(0))
    talk = at_level(np.resize(TALK, len(record)), 0.012) + at_level(record, 0.006)
    party = np.concatenate([song, silence(2), talk, silence(2), song])
    assert len(cuts(extract([party], night_front_ends(None)))) == 2


def test_a_bare_voice_keeps_its_song_across_a_pause_at_any_level():
    verse, chorus = sing(ANA, 14, 1, key=2), sing(ANA, 14, 2, key=2)
    song = np.concatenate([verse, np.zeros(4 * SAMPLE_RATE, np.float32), chorus])
    samples, truth = mixed([[Line("Ana", song)], solo(ANA, 5, 5)], accompanied=False)
    found = cuts(extract([samples], night_front_ends(None)))
    assert_near(found, truth)
    assert cuts(extract([samples / 1024], night_front_ends(None))) == found


def test_a_song_runs_on_into_the_next_recording_but_no_margin_does(night, features):
    first = cuts(features)[0]
    assert cuts(features, [20.0])[0] == first
    assert cuts(features, [first.end - 0.2])[0].end == pytest.approx(first.end - 0.2)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(3_200), np.zeros(200_000), TALK],
    ids=["an instant", "silence", "talk"],
)
def test_a_recording_with_no_song_says_so_and_gives_no_track(samples, tmp_path, caplog):
    write_wav(tmp_path / "night.wav", samples)
    with caplog.at_level("INFO"):
        cut_night([tmp_path / "night.wav"], tmp_path / "out")
    assert "found no song" in caplog.text
    assert not list((tmp_path / "out").glob("*.m*"))


def test_only_confirmed_solos_are_enrolled_and_only_once(night, tmp_path):
    write_wav(tmp_path / "night.wav", night[0])
    out, singers = tmp_path / "out", tmp_path / "singers"
    cut_night([tmp_path / "night.wav"], out, audio_format="flac")
    project = Project(out)
    with pytest.raises(UserError, match="no solo is confirmed"):
        enroll_night(project, singers)
    listed = (out / "tracks.csv").read_text()
    listed = re.sub("Singer . & Singer .", "Ana & Bob", listed).replace("Singer 1", "Ann", 1)
    (out / "tracks.csv").write_text(listed)
    album = cut_night([], out)
    assert [song.credit for song in album.songs] == ["Ann", "Ann", "Singer 2", "Ana & Bob"]
    enroll_night(project, singers)
    [(name, singer)] = load_model(singers).singers.items()
    assert name == "Ann"
    assert 5 < singer.singing_seconds < album.songs[0].span.duration

    project.edit([SetItem("night", song.id, end=song.end - 0.4) for song in album.songs])
    enroll_night(project, singers)
    assert load_model(singers).singers["Ann"].singing_seconds == singer.singing_seconds


def test_running_again_without_the_model_keeps_its_names(night, model, tmp_path):
    write_wav(tmp_path / "night.wav", night[0][: round(night[1][0].end + 3) * SAMPLE_RATE])
    save_model(model, tmp_path / "model")
    for given in (tmp_path / "model", None):
        album = cut_night(
            [tmp_path / "night.wav"], tmp_path / "out", singers=given, audio_format="flac"
        )
        assert [song.credit for song in album.songs] == ["Ana"]


def test_a_song_that_runs_on_into_a_file_added_after_an_edit_is_whole(night, tmp_path):
    song = night[1][0]
    middle, end = (round(time * SAMPLE_RATE) for time in (sum(song) / 2, song.end + 2))
    files, out = [tmp_path / "1.wav", tmp_path / "2.wav"], tmp_path / "out"
    write_wav(files[0], night[0][:middle])
    write_wav(files[1], night[0][middle:end])
    cut_night(files[:1], out, audio_format="flac")
    (out / "tracks.csv").write_text((out / "tracks.csv").read_text().replace("Singer 1", "Ann", 1))
    [whole] = cut_night(files, out).songs
    assert whole.credit == "Ann"
    assert_near(whole.span, song)


def test_a_typed_name_shows_which_line_was_skipped(features):
    songs = songs_in(features)
    listed = [songs[1], replace(songs[2], singers=("Cy",), confirmed=True)]
    order = tuple(Request((name,), name.lower()) for name in ("Ana", "Bea", "Cy"))
    again = songs_in(features, hints=NightHints(order=order), corrected=lambda found: listed)
    assert [song.title for song in again] == ["ana", "cy"]
