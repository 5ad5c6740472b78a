"""Reading a corpus opens no audio, so empty files stand for it here."""

from itertools import product

import pytest

from pysnid.corpora.corpus import write_corpus
from pysnid.corpora.layouts import read_corpus, read_singers
from pysnid.errors import UserError
from pysnid.formats.kaldi.datadir import read_data_dir


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def names(data, ids):
    return sorted(data.utterances[id_].name for id_ in ids)


def sizes(corpus):
    return [(len(fold.speech), len(fold.adaptation), len(fold.test)) for fold in corpus.folds]


def ravdess(prefix=""):
    return [
        f"{prefix}Actor_{actor}/03-{kind}-01-01-{statement}-01-{actor}.wav"
        for actor, kind, statement in product(["01", "02", "18"], ["01", "02"], ["01", "02"])
        if (actor, kind) != ("18", "02")
    ]


def test_ravdess_is_split_by_statement_without_the_actor_who_never_sings(tmp_path, caplog):
    corpus = read_corpus(touch(tmp_path, ravdess() + ravdess("mirror/")))
    first, second = corpus.folds
    assert first.speech == ["actor01-03-01-01-01-01-01-01", "actor02-03-01-01-01-01-01-02"]
    assert first.adaptation == ["actor01-03-02-01-01-01-01-01", "actor02-03-02-01-01-01-01-02"]
    assert first.test == ["actor01-03-02-01-01-02-01-01", "actor02-03-02-01-01-02-01-02"]
    assert (second.adaptation, second.test) == (first.test, first.adaptation)
    assert "no singing to train on: actor18" in caplog.text


def test_mir1k_as_distributed_enrols_on_songs_and_lyrics_1_to_3(tmp_path, caplog):
    songs = [*product(["abjones", "stool"], [1, 3, 4]), ("tammy", 1)]
    lyrics = ["ABJones_1_lyrics", "ABJones_4_lyrics", "stool_3_lyric", "tammy_1_lyrics"]
    files = [f"MIR-1K/Wavfile/{singer}_{song}_01.wav" for singer, song in songs]
    files += [f"MIR-1K/UndividedWavfile/{singer}_{song}.wav" for singer, song in songs]
    files += [f"MIR-1K/LyricsWav/{name}.wav" for name in lyrics]
    corpus = read_corpus(touch(tmp_path, files))
    (fold,) = corpus.folds
    talkers = [corpus.speech.utterances[id_].speaker for id_ in fold.speech]
    assert talkers == ["abjones", "stool", "tammy"]
    assert fold.adaptation == [
        "abjones_1_01",
        "abjones_3_01",
        "stool_1_01",
        "stool_3_01",
        "tammy_1_01",
    ]
    assert fold.test == ["abjones_4_01", "stool_4_01"]
    parts = (corpus.backing, corpus.singing, corpus.mixed)
    assert [part.utterances["stool_4_01"].audio.channel for part in parts] == [0, 1, None]
    assert "no other song to test on: tammy" in caplog.text


def test_the_real_corpora_have_the_trials_of_their_protocols(real_data):
    assert sizes(read_corpus(real_data / "ravdess")) == [(480, 352, 352)] * 2
    assert sizes(read_corpus(real_data / "mir1k")) == [(0, 333, 217)]


def test_a_folder_per_person_is_halved_with_songs_kept_apart(tmp_path):
    low = ["low/a/1.wav", "low/a/2.wav", "low/a/3.wav", "low/b/1.wav"]
    high = [f"high/{number}.wav" for number in range(1, 5)]
    corpus = read_corpus(touch(tmp_path / "singing", low + high).parent)
    first, second = corpus.folds
    assert names(corpus.singing, first.adaptation) == high[:2] + low[:3]
    assert names(corpus.singing, first.test) == high[2:] + low[3:]
    assert (second.adaptation, second.test) == (first.test, first.adaptation)
    assert corpus.speech.utterances == {}


def test_people_are_matched_by_name_and_written_under_the_same_ids(tmp_path, caplog):
    people = ["mezzo", "mezzo-é", "mezzo é"]
    touch(tmp_path / "in/singing", [f"{who}/{n}.wav" for who in [*people, "mute"] for n in "12"])
    touch(tmp_path / "in/speech", ["mezzo/1.wav", "mezzo-e\u0301/1.wav", "mezzo é/1.wav"])
    corpus = read_corpus(tmp_path / "in")
    assert sizes(corpus) == [(3, 3, 3)] * 2
    assert "no speech to train on: mute" in caplog.text
    write_corpus(corpus, tmp_path / "out")
    speech, test = (read_data_dir(tmp_path / "out/fold1" / part) for part in ("speech", "test"))
    assert list(test.utterances) == corpus.folds[0].test
    assert speech.speaker_names == test.speaker_names
    assert sorted(test.speaker_names.values()) == sorted(people)


def test_a_data_directory_keeps_recordings_apart_and_never_tests_an_only_song(tmp_path):
    clips = {"a1": "x", "a2": "y", "a3": "x", "a4": "y", "b1": "z", "b2": "z"}
    tables = {
        "wav.scp": [f"{recording} {recording}.wav" for recording in "xyz"],
        "segments": [f"{id_} {each} {id_[1]} {id_[1]}.5" for id_, each in clips.items()],
        "utt2spk": [f"{id_} {id_[0]}" for id_ in clips],
        "utt2song": ["b1 only", "b2 only"],
    }
    (tmp_path / "singing").mkdir()
    for name, lines in tables.items():
        (tmp_path / "singing" / name).write_text("\n".join(lines))
    first, second = read_corpus(tmp_path).folds
    assert (first.adaptation, first.test) == (["a1", "a3", "b1", "b2"], ["a2", "a4"])
    assert (second.adaptation, second.test) == (["a2", "a4", "b1", "b2"], ["a1", "a3"])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["a/1.wav", "b/1.wav"], "no singing/ folder"),
        (["speech/a/1.wav"], "no singing/ folder"),
        (["singing/a/1.wav", "singing/2.wav"], r"2\.wav: is in no person's folder"),
        (["singing/a/1.wav", "singing/b/1.wav"], "too small"),
        (["singing/a/1.wav", "singing/a/2.wav"], "too small"),
    ],
)
def test_an_unusable_corpus_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(UserError, match=cause):
        read_corpus(touch(tmp_path, files))


def test_the_mixers_also_take_a_bare_folder_per_person(tmp_path):
    corpus = read_singers(touch(tmp_path, ["a/1.wav", "b/1.wav"]))
    assert list(corpus.singing.by_speaker()) == ["a", "b"]
