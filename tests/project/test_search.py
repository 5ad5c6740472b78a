"""Search and the list of people, on generated voices whose turns are given."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from pysnid import Project, UserError, edits
from pysnid.diarization.result import Diarization
from pysnid.formats.audio import write_wav
from pysnid.items.item import Item
from pysnid.project import indexing
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import LEVEL, Voicing
from pysnid.store.index import INDEX, read_index
from pysnid.timeline import Sound, Span, Turn, Voices, outside
from pysnid.voice import retrieval
from pysnid.voice.speaker_network import SpeakerNetwork

VOICES = make_voices(3)
CASTS = {"a": (0, 1), "b": (1, 2)}
"""Who sings the two songs of each tape."""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    for number, (name, cast) in enumerate(CASTS.items()):
        songs = [sing(VOICES[voice], 6, seed=10 * number + voice) for voice in cast]
        write_wav(folder / "tapes" / f"{name}.wav", np.concatenate(songs))
    write_wav(folder / "second.wav", sing(VOICES[1], 6, seed=99))
    write_wav(folder / "silence.wav", np.zeros(32000))
    return folder


@pytest.fixture
def project(made, tmp_path, monkeypatch):
    def diarized(method, features, hints, model):
        guesses = [Turn(0, 6, "singer1"), Turn(6, 12, "singer2")]
        turns = [*outside(guesses, hints.corrections), *hints.corrections]
        turns = [replace(turn, voices=Voices.SOLO) for turn in sorted(turns, key=lambda t: t.span)]
        return Diarization(12.0, turns, item_spans=[Span(0, 6), Span(6, 12)])

    monkeypatch.setattr("pysnid.project.tapes.diarize_features", diarized)
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    project = Project(tmp_path / "out")
    project.add(tmp_path / "tapes")
    project.run()
    return project


def places(hits):
    return [(hit.recording, hit.start, hit.end) for hit in hits]


def singer_at(project, recording, time):
    return next(t.singer for t in project.result(recording).singing if t.start <= time < t.end)


def put_away(project):
    shutil.rmtree(project.folder / "cache")
    shutil.rmtree(project.folder.parent / "tapes")


def test_every_kind_of_query_needs_no_audio_and_changes_nothing(project, pysnid, monkeypatch):
    project.edit([edits.NameSinger(zoe := singer_at(project, "a", 7), "=Zoë")])
    project.run()
    put_away(project)
    before = {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}
    monkeypatch.setattr("pysnid.project.workspace.load_store", None)  # It would be too slow.

    table = pysnid("search", "out", "second.wav", "--top", "9").out
    header, *rows = (line.split("\t") for line in table.splitlines())
    assert " ".join(header) == "query rank recording start end singer probability file"
    assert [row[:2] for row in rows] == [["second", str(rank)] for rank in (1, 2, 3, 4)]
    assert sorted(row[2:6] + row[7:] for row in rows[:2]) == [
        ["a", "6.00", "12.00", "'=Zoë", "a.wav"],
        ["b", "0.00", "6.00", "singer1", "b.wav"],
    ]
    assert float(rows[1][6]) > 0.5 > float(rows[2][6])
    reopened = Project.open("out")
    assert places(reopened.search(singer="=zoë")) == [("b", 0, 6)]
    assert places(reopened.search(singer=f"id:{zoe}")) == [("b", 0, 6)]
    assert places(reopened.search(singer="singer1", recording="b")) == [("a", 6, 12)]
    assert places(reopened.search(recording="tapes/a.wav", start=5, end=9)) == [("b", 0, 6)]
    assert {path: path.read_bytes() for path in before} == before
    assert {path for path in project.folder.rglob("*") if path.is_file()} == before.keys()


def test_bad_queries_are_refused(project, pysnid):
    for words, message in [
        (["silence.wav"], "has no voice"),
        ([], "give one thing"),
        (["second.wav", "--singer", "singer1"], "give one thing"),
        (["--singer", "singer1"], "2 singers are called"),
        (["--singer", "Bass"], "nobody called"),
        (["--recording", "c"], "none of the recordings"),
        (["--recording", "a", "--start", "0:20"], "nobody sings alone in a:20-"),
        (["--recording", "a", "--start", "5", "--end", "2"], "end after its start"),
        (["--recording", "a", "--start", "soon"], "give seconds"),
    ]:
        (line,) = pysnid("search", "out", *words, status=1).err.splitlines()
        assert message in line


def test_a_missing_or_damaged_index_is_made_at_the_next_run(project):
    vectors = read_index(project.folder).collection.vectors
    (project.folder / INDEX).write_bytes((project.folder / INDEX).read_bytes()[:500])
    with pytest.raises(UserError, match="no index of its voices yet; run `pysnid diarize --out"):
        project.search(recording="a")
    project.run()
    assert np.array_equal(read_index(project.folder).collection.vectors, vectors)
    project.export(project.folder.parent / "deposit", audio=True)
    assert not list((project.folder.parent / "deposit").rglob("*.npz"))


def test_edits_show_at_once_and_only_new_time_is_embedded(project, monkeypatch):
    embedded = []

    def noted(scorer, features, rows, segments):
        embedded.append((rows[0], rows[-1] + 1))
        return retrieval.voice_vector(scorer, features, rows, segments)

    monkeypatch.setattr(indexing, "voice_vector", noted)
    project.edit([edits.NameSinger(singer_at(project, "b", 1), "Bass")])
    assert project.search(recording="a", start=7)[0].singer == "Bass"
    project.edit([edits.RemoveRecording("b")])
    assert places(project.search(recording="a", start=7, top=9)) == [("a", 0, 6)]
    project.undo()
    project.run()
    assert embedded == []

    # The first singer joins in the last two seconds of the second song.
    first, second = singer_at(project, "a", 1), singer_at(project, "a", 7)
    duet = [edits.Segment(6, 12, second), edits.Segment(10, 12, first)]
    project.edit([edits.SetTurns("a", duet)])
    project.run()
    assert embedded == [(300, 500)]
    assert len(read_index(project.folder).parts) == 4


def test_without_the_audio_time_that_is_nobodys_leaves_no_vector(project, caplog):
    old = read_index(project.folder).collection.vectors.astype(np.float16)
    put_away(project)
    project.edit([edits.SetTurns("a", [edits.Segment(8, 12, Sound.SPEECH)])])
    project.run()
    stored = b"".join(path.read_bytes() for path in (project.folder / "index").iterdir())
    assert [vector.tobytes() in stored for vector in old] == [True, False, True, True]
    assert sorted(places(project.search(recording="b", end=6, top=9))) == [
        ("a", 0, 6),
        ("b", 6, 12),
    ]
    assert "the index lacks some singing in 1 of the recordings" in caplog.text


def test_people_are_listed_with_the_voices_that_may_be_them(project, pysnid):
    project.edit([edits.NameSinger(singer_at(project, "a", 7), "Bass")])
    bass, *others = project.people()
    assert (bass.person.name, bass.seconds, bass.num_items) == ("Bass", 6, 1)
    assert places(bass.candidates)[0] == ("b", 0, 6)
    assert len(others) == 3
    assert "\nBass\t6.0\t1\t1\ta\tsinger1 in b at 0 s (" in pysnid("people", "out").out

    project.edit([edits.MergeSingers(bass.candidates[0].singer_id, bass.person.id)])
    bass, *others = project.people()
    assert (bass.seconds, bass.num_items, bass.recordings, len(others)) == (12, 2, ["a", "b"], 2)


def test_a_night_is_searched_by_its_solos(night_of):
    night = night_of("Singer 1", "Singer 1 & Singer 2", "Singer 2", "Singer 1")
    assert sorted(places(night.search(singer="singer 2", top=9))) == [
        ("night", 0, 3),
        ("night", 12, 15),
    ]
    assert [profile.num_items for profile in night.people()] == [3, 2]


def test_a_nights_times_count_from_the_start_of_each_file(made, pysnid, monkeypatch):
    songs = [Item(start, start + 6, (f"Singer {n}",)) for n, start in enumerate((0, 6, 12, 18), 1)]
    monkeypatch.setattr("pysnid.pipelines.tracks.songs_in", lambda *_: songs)
    pysnid("tracks", made / "tapes", "--out", "out", "--format", "flac")
    for file, start, found in (("a.wav", 7, "0.00 6.00 b.wav"), ("b.wav", 1, "6.00 12.00 a.wav")):
        times = "--start", start, "--end", start + 3
        hit = pysnid("search", "out", "--recording", file, *times).out.splitlines()[1].split("\t")
        assert " ".join([*hit[3:5], hit[7]]) == found


@pytest.mark.parametrize(
    ("chance", "seconds", "is_clear"), [(0.7, 1, False), (0.7, 2, True), (0.95, 1, True)]
)
def test_a_moment_that_is_like_a_voice_is_no_clear_voice(chance, seconds, is_clear):
    sounds = np.zeros((400, LEVEL + 1))
    sounds[:, Voicing.NONE] = 9
    sounds[: round(50 * seconds), Voicing.NONE] = np.log((len(Voicing) - 1) * (1 / chance - 1))
    assert retrieval.has_clear_voice({"sounds": sounds}) == is_clear


def test_what_the_diarizer_has_embedded_is_not_embedded_again(
    made, campplus, tmp_path, monkeypatch
):
    def update_index(*arguments):
        monkeypatch.setattr(SpeakerNetwork, "statistics", None)
        indexing.update_index(*arguments)

    project = Project(tmp_path / "out")
    project.configure(voice_model=campplus)
    project.add(made / "second.wav")
    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr("pysnid.project.running.update_index", update_index)
        project.run()
    assert project.search(made / "second.wav")[0].probability > 0.99


def test_embedding_ahead_gives_the_same_index_and_leaves_the_network_nothing_to_do(
    project, campplus, monkeypatch
):
    project.configure(voice_model=campplus)
    project.run()
    before = (project.folder / INDEX).read_bytes()
    (project.folder / INDEX).unlink()
    with project.holding() as workspace:
        for recording in workspace.store.listed():
            analysis = workspace.tapes.analysis(recording)
            indexing.embed_ahead(workspace.store, workspace.methods, recording, analysis)
        monkeypatch.setattr(SpeakerNetwork, "statistics", None)
        indexing.update_index(workspace)
    assert (project.folder / INDEX).read_bytes() == before
