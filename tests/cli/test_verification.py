import shutil
import subprocess
from pathlib import Path

import kaldiio
import numpy as np
import pytest

from pysnid import UserError, embed, verify
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.tables import first_out_of_speaker_order, read_table
from pysnid.formats.kaldi.xvectors import read_windows
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.stages.identification.trials import make_trials
from pysnid.stages.runner import Run


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for name, voice in zip(("ann", "bob"), make_voices(2), strict=True):
        write_wav(folder / "speech" / name / "memo.wav", speak(voice, 3))
        for seed in (1, 2):
            write_wav(folder / "singing" / name / f"{name}{seed}.wav", sing(voice, 6, seed))
    return folder


def test_embeddings_are_unit_vectors_that_kaldiio_reads(pysnid, corpus):
    write_wav(Path("silent.wav"), np.zeros(16000))
    shown = pysnid("embed", corpus / "singing", "silent.wav", "--out", "x v", status=1)
    assert "silent is silent or has no voice" in shown.err
    assert read_table(Path("x v/spk2utt")) == {
        "ann": "ann-ann1 ann-ann2",
        "bob": "bob-bob1 bob-bob2",
    }
    vectors = np.array([*kaldiio.load_scp("x v/xvector.scp").values()])
    assert np.array_equal(vectors, [*embed(corpus / "singing").values()])
    cosines = vectors @ vectors.T
    assert np.diag(cosines) == pytest.approx(1, abs=1e-5)
    assert min(cosines[0, 1], cosines[2, 3]) > cosines[:2, 2:].max()


def test_windows_slide_along_each_segment_and_leave_out_silence(pysnid):
    low, high = make_voices(2)
    write_wav(Path("data/a.wav"), np.concatenate([sing(low, 4), np.zeros(96000), sing(high, 4)]))
    Path("data/wav.scp").write_text("tape a.wav\n")
    Path("data/segments").write_text("first tape 0.5 3.7\nsecond tape 6 14\n")
    pysnid("embed", "data", "--out", "x", "--window", 2, "--period", 1)
    segments = read_table(Path("x/segments"))
    assert segments["tape-00000050-00000250"] == "tape 0.5 2.5"
    assert kaldiio.load_scp("x/xvector.scp").keys() == segments.keys()
    assert set(read_table(Path("x/utt2spk")).values()) == {"tape"}

    (rows,) = read_windows(Path("x/xvector.scp")).values()
    spans = [[0.5, 2.5], [1.5, 3.5], [2.5, 3.7], [9, 11], [10, 12], [11, 13], [12, 14]]
    assert rows[:, :2] == pytest.approx(np.array(spans))
    cosines = rows[:, 2:] @ rows[:, 2:].T
    assert min(cosines[0, 1], cosines[4, 5]) > cosines[:3, 3:].max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--period", 1], "give --window too"),
        (["--window", 0], "--window takes 0.5 seconds or more"),
        (["--window", 1, "--period", "nan"], "--period takes"),
        (["--scorer", "absent"], "error: --scorer absent: "),
        (["--voice-model=absent"], "--voice-model"),
    ],
)
def test_an_error_names_its_option(pysnid, corpus, options, message):
    assert message in pysnid("embed", corpus, "--out", "x", *options, status=1).err
    assert not Path("x/xvector.scp").exists()


@pytest.mark.skipif(not shutil.which("ivector-mean"), reason="Kaldi is not on the PATH")
def test_kaldi_trains_and_scores_plda_on_segments(pysnid, corpus):
    files = {path.stem: path for path in sorted(corpus.glob("singing/*/*"))}
    ids = {f"{name}-{n:02}": (name, n / 6) for name in files for n in range(30)}
    Path("wav.scp").write_text("".join(f"{name} {path}\n" for name, path in files.items()))
    Path("segments").write_text("".join(f"{i} {r} {t} {t + 1}\n" for i, (r, t) in ids.items()))
    Path("trials").write_text("ann1 ann1-00\nbob1 ann1-00\n")
    pysnid("embed", ".", "--out", "x")
    assert read_table(Path("x/segments")).keys() == ids.keys()
    for command in (
        "ivector-mean ark:x/spk2utt scp:x/xvector.scp ark:means",
        "ivector-compute-plda ark:x/spk2utt scp:x/xvector.scp plda",
        "ivector-plda-scoring plda ark:means scp:x/xvector.scp trials scores",
    ):
        subprocess.run(command.split(), check=True, capture_output=True)
    own, other = (float(line.split()[2]) for line in Path("scores").read_text().splitlines())
    assert own > other


def test_a_data_directory_is_not_written_to(pysnid, corpus):
    Path("wav.scp").write_text(f"ann {corpus}/singing/ann/ann1.wav\n")
    assert "is a data directory" in pysnid("embed", ".", "--out", ".", status=1).err


def test_trials_are_scored_in_order_and_measured(pysnid, corpus):
    text = "\ufeffann1\tann2 Target\r\n\r\nbob2 ann1 nontarget\nann2 ann1 target\nann ann1 target"
    Path("trials").write_text(text, encoding="utf-8")
    shown = pysnid("verify", corpus / "singing", "trials", "--det", "det.png")
    rows = [line.split() for line in shown.out.splitlines()]
    assert [row[0] for row in rows] == ["ann1", "bob2", "ann2", "ann"]
    same, other, turned, by_speaker = (float(row[2]) for row in rows)
    assert same > 0 > other
    assert turned == by_speaker == pytest.approx(same)  # Without the test clip, ann is ann2.
    assert Path("det.png").read_bytes().startswith(b"\x89PNG")
    found = verify(corpus / "singing", [("ann1", "ann2", True), ("bob2", "ann1", False)])
    assert found.scores == pytest.approx([same, other], abs=1e-4)
    assert found.detection.eer == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann1 ann2\nann1 eve\n", "trials:2: 'eve' is no utterance or speaker"),
        ("ann1 ann2 target\nann1 bob1\n", "trials:2: label every trial"),
        ("1 ann1 ann2\n", "trials:1: expected 'id id'"),
        ("\n", "lists no trials"),
    ],
)
def test_bad_trials_are_named(corpus, tmp_path, text, message):
    (tmp_path / "trials").write_text(text)
    with pytest.raises(UserError, match=message):
        verify(corpus / "singing", tmp_path / "trials")


def test_trials_never_pair_a_song_with_itself(corpus, tmp_path):
    def labels(name, **options):
        make_trials(Run("make_trials", tmp_path), corpus, **options)
        singers = read_table(tmp_path / "utt2spk")
        rows = [line.split() for line in (tmp_path / name).read_text().splitlines()]
        assert all((singers[a] == singers[b]) == (label == "target") for a, b, label in rows)
        return [sum(row[2] == label for row in rows) for label in ("target", "nontarget")]

    assert labels("trials_songs") == [2, 4]
    assert labels("trials_speech") == [4, 4]
    assert labels("trials_songs", most=3) == [2, 3]


def write_clips(*names):
    for name in names:
        write_wav(Path("corpus", name), sing(make_voices(1)[0], 1))


def embedded(pysnid, source="corpus"):
    """The speaker and the file of each id."""
    pysnid("embed", source, "--out", "xvectors")
    speakers, files = (read_table(Path("xvectors", name)) for name in ("utt2spk", "reco2name"))
    assert first_out_of_speaker_order(speakers) is None
    return {id_: (speakers[id_], files[id_]) for id_ in speakers}


@pytest.mark.parametrize(
    "names",
    [
        "ann/1.wav ann/2.wav bob/1.wav bob/2.wav",
        "ann/z.wav ann/live/z.wav ann-marie/a.wav ann+bob/a.wav ann_bob/a.wav",
        "ann/song1.wav ann/song2.wav ann/speech1.wav bob/song1.wav",
        "singing/ann/1.wav singing/ann/2.wav singing/bob/1.wav speech/ann/1.wav",
        "Actor_01/03-02-01-01-01-01-01.wav Actor_01/03-02-01-01-02-01-01.wav",
    ],
)
def test_embed_verify_and_the_trials_give_a_clip_one_id(pysnid, names):
    write_clips(*names.split())
    make_trials(Run("make_trials", Path("data")), Path("corpus"))
    clips = embedded(pysnid)
    assert len(clips) == len(names.split())
    assert clips == embedded(pysnid, "data")
    scores = pysnid("verify", "corpus", "data/trials_songs").out
    assert scores == pysnid("verify", "data", "data/trials_songs").out
    Path("corpus").rename("moved")
    assert embedded(pysnid, "moved") == clips


def test_trials_keep_the_ids_of_a_data_directory(pysnid):
    write_clips("1.wav", "2.wav")
    Path("corpus/wav.scp").write_text("a1 1.wav\nb1 2.wav\n")
    Path("corpus/utt2spk").write_text("a1 a\nb1 b\n")
    Path("corpus/spk2name").write_text("a Zoe\nb Amy\n")
    make_trials(Run("make_trials", Path("data")), Path("corpus"))
    assert sorted(Path("data/trials_songs").read_text().split()) == ["a1", "b1", "nontarget"]
    assert [*embedded(pysnid)] == ["a1", "b1"]


def test_files_beside_a_corpus_are_embedded_too(pysnid):
    write_clips("singing/ann/1.wav", "guests/1.wav", "ann-0.wav")
    assert {*embedded(pysnid)} >= {"ann-1", "guests-1"}
    assert len(embedded(pysnid)) == 3


def test_an_id_never_passes_to_another_clip_when_files_are_added(pysnid):
    seen = {}
    for name in ("zoe/1.wav", "ann-marie/1.wav", "amy/1.wav", "ann_marie/1.wav", "zoe-0.wav"):
        write_clips(name)
        for id_, (_, file) in embedded(pysnid).items():
            assert seen.setdefault(id_, file) == file
    assert embedded(pysnid)["zoe-1"] == ("zoe", "zoe/1.wav")


def test_a_bare_name_that_two_files_have_is_refused_in_a_trial(pysnid):
    write_clips("amy/1.wav", "amy/2.wav", "bob/1.wav")
    Path("trials").write_text("2 bob-1\n2 1\n")
    assert "trials:2: '1' is no utterance" in pysnid("verify", "corpus", "trials", status=1).err
