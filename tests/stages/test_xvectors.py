import csv
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from choir import SCORER

from pysnid import UserError
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.xvectors import read_windows
from pysnid.simulate.voices import make_voices, sing
from pysnid.stages.diarization.inputs import Answers
from pysnid.stages.runner import Run
from pysnid.voice.scorer import Scorer

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failures_of(name, out, **arguments):
    step = Run(name, Path(out))
    step.call([f"{field}={value}" for field, value in arguments.items()])
    return step.failures


def run(name, **arguments):
    assert not failures_of(name, **arguments)


def save(vectors):
    kaldiio.save_ark("xvector.ark", vectors, scp="xvector.scp")
    return "xvector.scp"


def near(axis):
    return (np.eye(4)[axis] + RNG.normal(0, 0.05, 4)).astype(np.float32)


def test_fusion_trusts_whichever_was_right_on_the_dev_set():
    people, vectors = ("ann", "bob"), {}
    for part, count in (("sung", 1), ("dev", 12), ("test", 1)):
        for axis, name in enumerate(people):
            for n in range(count):
                write_wav(Path(part, name, f"{part}{name}{n}.wav"), RNG.normal(0, 0.1, 800))
                vectors[f"{name}-{part}{name}{n}"] = near(axis)
    run("prepare_experiment", adapt="sung", dev="dev", test="test", out="ready")
    ids = Path("ready/clips/utt2spk").read_text().split()[::2]
    vectors = {id_: next(v for k, v in vectors.items() if k.endswith(id_)) for id_ in ids}

    def answers(ours_is_right, theirs_is_right):
        for part in ("dev", "test"):
            rows = [
                f"{id_}\t\t\t\t\t{2 * (('ann' in id_) == ours_is_right)}\t1\n"
                for id_ in ids
                if part in id_
            ]
            Path(f"ours_{part}").mkdir(exist_ok=True)
            header = "id\tsinger\tconfidence\trunner_up\tfile\tscore_ann\tscore_bob\n"
            Path(f"ours_{part}/gmm_singing_all.tsv").write_text(header + "".join(rows))
        scp = save(
            {i: v if theirs_is_right or "sung" in i else near(3) for i, v in vectors.items()}
        )
        folders = {"fold": "ready/fold1", "decisions": "ours_test", "dev_decisions": "ours_dev"}
        run("score_xvectors", xvectors=scp, fuse="true", out="out", **folders)
        table = Path("out/gmm_singing_all.tsv").read_text().splitlines()
        return tuple(row["singer"] for row in csv.DictReader(table, delimiter="\t"))

    assert answers(False, True) == answers(True, False) == people
    tests_alone = save({id_: vector for id_, vector in vectors.items() if "test" in id_})
    with pytest.raises(UserError, match="no vector to enrol ann from"):
        run(
            "score_xvectors",
            xvectors=tests_alone,
            fold="ready/fold1",
            decisions="ours_test",
            out="o",
        )
    with pytest.raises(UserError, match="has the id of none of these clips"):
        run(
            "score_xvectors",
            xvectors=save({"x": near(0)}),
            fold="ready/fold1",
            decisions=".",
            out="o",
        )
    with pytest.raises(UserError, match="both tested and learned from"):
        run("prepare_experiment", adapt="sung", dev="test", test="test", out="ready")


def test_windows_decide_alone_and_get_a_weight_in_our_scorer():
    """The embeddings and the reference say that the third turn is someone new. It is not."""
    low, high = make_voices(2)
    tape = np.concatenate([sing(voice, 8, n) for n, voice in enumerate((low, high, low))])
    write_wav(Path("data/tape.wav"), tape)
    Path("data/wav.scp").write_text("tape tape.wav\n")
    lines = (f"SPEAKER tape 1 {8 * n} 8 <NA> <NA> s{n} <NA> <NA>\n" for n in range(3))
    Path("data/rttm").write_text("".join(lines))
    Path("segments").write_text("".join(f"w{n} tape {n} {n + 1}\n" for n in range(24)))
    scp = save({f"w{n}": near(n // 8) for n in range(24)})
    both = {"data": "data", "features": "features"}
    run("make_features", task="diarization", data="data", out="features")
    run("detect_singing", **both, out="sounds")
    run("tune_xvectors", **both, xvectors=scp, out="alone")
    run(
        "cluster_xvectors",
        **both,
        xvectors=scp,
        answers="sounds",
        config="alone/tuned.conf",
        out="a",
    )
    turns = Answers.read(Path("a"))["tape"].singing
    assert {(turn.label, sum(turn.span) // 16) for turn in turns} == {
        (f"singer{n + 1}", n) for n in range(3)
    }

    run("tune_xvectors", **both, xvectors=scp, fuse="true", out="fused")
    assert Scorer("fused/scorer").calibration["passage"]["outside_angle"] < 0
    later = both | {"answers": "sounds", "config": "fused/tuned.conf"}
    run("cluster_xvectors", **later, xvectors=scp, fuse="true", out="f")
    (failure,) = failures_of("cluster_singers", **later, out="o")
    assert "give its --xvectors" in failure

    wider = save({f"w{n}": np.ones(5, dtype=np.float32) for n in range(24)})
    with pytest.raises(UserError, match="of 5 values, but those of the dev set have 4"):
        run("cluster_xvectors", **later, xvectors=wider, fuse="true", out="f")

    run("tune", **both, out="adapted")
    shipped, adapted = SCORER.calibration, Scorer("adapted/scorer").calibration
    assert [question for question in shipped if shipped[question] != adapted[question]] == [
        "passage"
    ]


@pytest.mark.parametrize(
    ("vectors", "segments", "message"),
    [
        ({"a": near(0), "b": np.ones(3)}, "a t 0 1\nb t 1 2", "scp:2: b has 3 values, but others"),
        ({"a": np.ones((2, 3))}, "a t 0 1", "scp:1: a is not one vector"),
        ({"a": near(0)}, "b t 0 1", "scp:1: a is not in segments"),
        ({"a": near(0)}, "a t 1 0", "segments:1: expected 'id recording start end'"),
    ],
)
def test_bad_embeddings_are_named(vectors, segments, message):
    Path("segments").write_text(segments)
    with pytest.raises(UserError, match=message):
        read_windows(Path(save(vectors)))
