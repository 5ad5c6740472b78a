from pathlib import Path

import kaldiio
import numpy as np
import pytest

from pysnid import UserError, identify, load_model
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.tables import read_table
from pysnid.stages.diarization.inputs import Answers
from pysnid.stages.runner import Run

OWN = {"method": "paper", "own_features": "true"}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, out, **arguments):
    step = Run(name, Path(out))
    step.call([f"{field}={value}" for field, value in arguments.items()])
    return step.failures


def frames(mean, count, columns=5):
    """The last column never varies, as with a padded feature."""
    varying = np.random.default_rng(count).normal(mean, 1, (count, columns - 1))
    return np.column_stack([varying, np.ones(count)]).astype(np.float32)


def directory(name, feats, vad=None, seconds=None):
    """Its audio is silent, so any right answer comes from the features."""
    for id_, matrix in feats.items():
        write_wav(Path(name, f"{id_}.wav"), np.zeros(16000 * (seconds or len(matrix) // 100)))
    Path(name, "wav.scp").write_text("".join(f"{id_} {id_}.wav\n" for id_ in feats))
    Path(name, "utt2spk").write_text("".join(f"{id_} {id_[1:]}\n" for id_ in feats))
    for table, matrices in {"feats": feats, "vad": vad}.items():
        if matrices:
            kaldiio.save_ark(f"{name}/{table}.ark", matrices, scp=f"{name}/{table}.scp")
    return name


def test_they_decide_who_sings_when():
    vad = np.repeat([1, 0, 1], [1200, 200, 200]).astype(np.float32)
    feats = np.vstack([frames(0, 600), frames(5, 800), frames(0, 200)])
    directory("data", {"tape": feats}, {"tape": vad})
    run("prepare_recordings", data="data", out="ready")
    both = {"data": "ready/recordings", "features": "features"}
    assert not run("make_features", task="diarization", data=both["data"], out="features", **OWN)
    run("detect_singing", **both, out="sounds")
    run("segment_dcap", **both, answers="sounds", out="dcap")
    run("cluster_singers", **both, answers="dcap", out="singers")
    turns = Answers.read(Path("singers"))["tape"].singing
    assert [turn.label for turn in turns] == ["singer1", "singer2", "singer1"]
    assert np.ravel([turn.span for turn in turns]) == pytest.approx([0, 6, 6, 12, 14, 16], abs=0.1)


def test_segments_lie_at_their_times():
    directory("data", {"tape": frames(0, 400)})
    Path("data/utt2spk").unlink()
    Path("data/segments").write_text("part tape 1 3\n")
    kaldiio.save_ark("data/feats.ark", {"part": frames(0, 198)}, scp="data/feats.scp")
    run("make_features", task="diarization", data="data", out="features", **OWN)
    stored = kaldiio.load_scp("features/mfcc/feats.scp")["tape"]
    assert np.flatnonzero(stored[:, 0] == 0).tolist() == [*range(100, 298)]
    assert np.array_equal(stored[100:298, 1:], frames(0, 198))


def test_they_follow_their_clips_when_ids_change():
    directory("sung", {"1bob": frames(0, 200), "2ann": frames(3, 300)})
    directory("test", {"1bob": frames(0, 101), "2ann": frames(3, 102)})
    run("prepare_experiment", adapt="sung", test="test", draws=1, out="ready")
    assert "1bob" not in read_table(Path("ready/clips/utt2spk"))
    assert not run("make_features", task="identification", data="ready/clips", out="f", **OWN)
    run("train_gmm", features="f", data="ready/fold1/singing_all", out="gmm")
    run("identify", features="f", data="ready/fold1/test", models="gmm/singing_all", out="found")
    rows = Path("found/gmm_singing_all.tsv").read_text().splitlines()[1:]
    assert [row.split("\t")[1] for row in rows] == ["ann", "bob"]
    with pytest.raises(UserError, match="your own features of 5 columns"):
        identify(load_model("gmm/singing_all"), "test/1bob.wav")


def test_a_misfit_fails_alone_until_it_is_mended():
    good = {id_: frames(0, 100) for id_ in ("1a", "2b", "3c", "4d")}
    vad = {id_: np.ones(100, np.float32) for id_ in good}
    bad = good | {"2b": frames(0, 100, 7), "3c": frames(0, 50)}
    directory("data", bad, vad | {"3c": vad["3c"][:50], "4d": vad["4d"][:9]}, seconds=1)
    failures = run("make_features", task="diarization", data="data", out="features", **OWN)
    assert [message.split(";")[0] for message in failures] == [
        "data/feats.scp:2: 2b has 7 columns, but the first matrix has 5",
        "data/feats.scp:3: 3c has 50 frames for 1.00 s",
        "data/vad.scp:4: 4d needs a 0 or a 1 for each of its 100 frames",
    ]
    directory("data", good, vad)
    assert not run("make_features", task="diarization", data="data", out="features", **OWN)


def test_features_that_no_stage_can_read_are_refused():
    arguments = {"task": "diarization", "data": directory("data", {"1a": frames(0, 100)})}
    with pytest.raises(UserError, match="needs --method paper"):
        run("make_features", **arguments, out="features", own_features="true")
    Path("data/frame_shift").write_text("0.02\n")
    with pytest.raises(UserError, match="has 5 columns every 20 ms, but diarization needs"):
        run("make_features", **arguments, out="features", **OWN)


def test_they_are_neither_ignored_nor_misread_in_silence(pysnid, caplog):
    directory("data", {"1a": frames(0, 100, 13)})
    run("make_features", task="diarization", data="data", method="paper", out="features")
    pysnid("embed", "data", "--out", "x", status=1)
    assert caplog.text.count("not from feats.scp") == 2
    Path("features/mfcc/feats.scp").write_text(Path("data/feats.scp").read_text())
    with pytest.raises(UserError, match=r"feats\.scp:1: 1a is not pysnid's mfcc"):
        run("detect_singing", data="data", features="features", out="sounds")
    with pytest.raises(UserError, match="data: is not the output of steps/make_features"):
        run("detect_singing", data="data", features="data", out="sounds")


def test_a_first_matrix_that_cannot_be_read_fails_alone():
    scp = Path(directory("data", {"1a": frames(0, 100), "2a": frames(0, 100)}), "feats.scp")
    scp.write_text(scp.read_text().replace("feats.ark", "gone.ark", 1))
    (failure,) = run("make_features", task="identification", data="data", out="features", **OWN)
    assert "feats.scp:1" in failure
