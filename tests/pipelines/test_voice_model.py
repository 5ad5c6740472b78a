"""Choosing, remembering and changing the network, through the commands."""

import csv
import logging
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from stand_ins import write_network

import pysnid as api
from pysnid.formats.audio import write_wav
from pysnid.formats.kaldi.xvectors import read_xvectors
from pysnid.simulate.tape import silence
from pysnid.simulate.voices import make_voices, sing
from pysnid.voice.calibration import CosineScale, scale_file
from pysnid.voice.scorer import Scorer

ANA, BO, CY = make_voices(3)


@pytest.fixture(autouse=True)
def audio(pysnid, caplog):
    caplog.set_level(logging.INFO, "pysnid")
    for name, voice in (("Ana", ANA), ("Bo", BO)):
        write_wav(Path("people", name, "song.wav"), sing(voice, 12))
    write_wav(Path("more/Cy/song.wav"), sing(CY, 12))
    parts = [sing(ANA, 16, 1), silence(8), sing(BO, 16, 2)]
    write_wav(Path("tapes/tape.wav"), np.concatenate(parts))


def rows(path):
    return [*csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def network_of(folder):
    return api.Project(folder).settings.voice_model


def test_a_result_keeps_its_network_and_a_change_keeps_every_name(pysnid, campplus, monkeypatch):
    command = ("diarize", "tapes", "--out", "out", "--link")
    pysnid(*command)
    edit("out/singers.csv", "singer2,,", "singer2,Bo,")
    edit("out/items.csv", ",singer1,,", ",Ana,Lullaby,")
    monkeypatch.setenv("PYSNID_VOICE_MODEL", str(campplus))
    for asked, network in (
        ((), "builtin"),
        (("--voice-model", campplus), str(campplus)),
        ((), str(campplus)),
        (("--voice-model", "builtin"), "builtin"),
    ):
        pysnid(*command, *asked)
        assert network_of("out") == network
        items = [(row["singer"], row["title"]) for row in rows("out/items.csv")]
        assert items == [("Ana", "Lullaby"), ("Bo", "")]


def test_a_night_keeps_its_network_and_needs_none_to_apply_edits(pysnid, campplus):
    own = shutil.copy(campplus, "own.onnx")
    pysnid("tracks", "tapes", "--out", "out")
    edit("out/tracks.csv", "Singer 1", "Ana")
    pysnid("tracks", "--out", "out", "--voice-model", own, "--enroll", "model")
    assert api.load_model("model").method.scorer.embedder.id == "campplus"
    Path(own).unlink()
    edit("out/tracks.csv", "Song 2", "Jolene")
    pysnid("tracks", "--out", "out")
    assert network_of("out") == str(Path(own).absolute())
    songs = [(row["singer"], row["title"]) for row in rows("out/tracks.csv")]
    assert songs == [("Ana", "Song 1"), ("Singer 2", "Jolene")]


def test_a_model_holds_its_network(pysnid, campplus):
    own = shutil.copy(campplus, "own.onnx")
    pysnid("enroll", "--singing", "people", "--out", "model", "--voice-model", own)
    before = pysnid("identify", "model", "tapes", "people", "--scores").out
    Path(own).unlink()
    Path("model").rename("moved")
    assert pysnid("identify", "moved", "tapes", "people", "--scores").out == before
    pysnid("enroll", "--singing", "more", "--out", "moved")
    assert api.identify("moved", (sing(CY, 8, 5), 16000)).singer == "Cy"
    Path("moved/network/campplus.onnx").write_bytes(b"damaged")
    assert "missing or damaged" in pysnid("identify", "moved", "people", status=1).err


def test_a_model_changes_its_network_only_once_that_has_heard_everyone(pysnid, campplus, caplog):
    def network():
        return api.load_model("model").method.scorer.embedder.id

    enroll = ("enroll", "--out", "model", "--singing")
    pysnid(*enroll, "people")
    pysnid(*enroll, "more", "--voice-model", campplus)
    assert "has not heard Ana, Bo" in caplog.text
    assert network().startswith("builtin")
    before = api.identify("model", "tapes/tape.wav").scores

    shutil.move("more/Cy", "people")
    pysnid(*enroll, "people", "--voice-model", campplus)
    assert network() == "campplus"
    clip = sing(BO, 8, 5), 16000
    assert api.identify("model", clip).singer == "Bo"
    after = api.identify("model", "tapes/tape.wav", voice_model="builtin").scores
    assert after == pytest.approx(before, abs=1e-3)


def test_what_the_first_release_wrote_works_beside_campplus(pysnid, campplus, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "store/released/0.1.0.tar.gz") as archive:
        archive.extractall("old", filter="data")
    pysnid(
        "diarize",
        "old/tapes",
        "--out",
        "out",
        "--singers",
        "old/default",
        "--voice-model",
        campplus,
    )
    assert Path("out/rttm").read_text().split()[7::10] == ["Ana", "Bo_B"] * 2
    pysnid("diarize", "old/tapes", "--out", "old/linked", "--link", "--voice-model", campplus)
    listed = [(row["name"], row["village"]) for row in rows("old/linked/singers.csv")]
    assert listed == [("Bass", ""), ("Alto", "Foix")]
    assert (
        "\tAna\t" in pysnid("identify", "old/default", "old/people", "--voice-model", campplus).out
    )


def test_another_network_embeds_and_verifies_at_once_and_does_the_rest_once_calibrated(
    pysnid, tmp_path, caplog
):
    network = write_network(tmp_path / "own.onnx", "feats")
    pysnid("embed", "people", "--out", "x", "--voice-model", network)
    pysnid("embed", "people", "--out", "x")
    assert read_xvectors(Path("x/xvector.scp"), ["Ana-song"])["Ana-song"].shape == (48,)
    Path("trials").write_text("Ana-song Ana-song\nAna-song Bo-song\n")
    same, other = pysnid("verify", "people", "trials", "--voice-model", network).out.splitlines()
    assert float(same.split()[2]) == pytest.approx(1, abs=1e-4) != float(other.split()[2])
    assert "the scores are cosines" in caplog.text

    diarize = ("diarize", "tapes", "--out", "out", "--voice-model", network)
    assert "pysnid calibrate" in pysnid(*diarize, status=1).err
    assert (
        "at least 5 singers"
        in pysnid("calibrate", "people", "--voice-model", network, status=1).err
    )
    assert not scale_file(network).exists()
    for number, voice in enumerate(make_voices(6, seed=1)):
        for seed in (2 * number, 2 * number + 1):
            write_wav(Path("singers", voice.name, f"{seed}.wav"), sing(voice, 8, seed))
    pysnid("calibrate", "singers", "--voice-model", network)
    pysnid(*diarize, "--num-singers", 2)
    assert [row["singer"] for row in rows("out/items.csv")] == ["singer1", "singer2"]
    pysnid("enroll", "--singing", "people", "--out", "model", "--voice-model", network)
    network.unlink()
    assert api.identify("model", (sing(BO, 8, 5), 16000), closed_set=True).singer == "Bo"


def test_a_calibration_belongs_to_one_network(tmp_path):
    network = write_network(tmp_path / "own.onnx")
    scale_file(network).write_text(CosineScale(2, -1).as_text("onnx-0000"))
    assert not Scorer(network=str(network)).is_calibrated


@pytest.mark.parametrize("choice", ["cam++", "gone.onnx", "tapes/tape.wav"])
def test_a_bad_choice_is_one_error_and_writes_nothing(pysnid, choice):
    (error,) = pysnid(
        "diarize", "tapes", "--out", "out", "--voice-model", choice, status=1
    ).err.splitlines()
    assert Path(choice).name in error
    assert "--voice-model" in error
    assert not Path("out").exists()


@pytest.mark.parametrize("gain", [0, 1e-4, 0.1])
def test_a_clip_without_a_voice_gets_no_embedding_or_name(network, gain):
    noise = np.random.default_rng(0).normal(0, gain, 8 * 16000), 16000
    with pytest.raises(api.UserError, match="has no voice"):
        api.embed({"noise": noise}, voice_model=network)
    assert (
        api.identify(api.enroll(singing="people", voice_model=network), noise).singer == "unknown"
    )


def test_enroll_notices_clips_under_the_wrong_name(network, caplog):
    model = api.enroll(singing="people", voice_model=network)
    api.enroll(singing={"Ana": [(sing(ANA, 12, 3), 16000)]}, model=model)
    assert "enrolled for" not in caplog.text
    api.enroll(singing={"Ana": [(sing(BO, 12, 3), 16000)]}, model=model)
    assert "clip 1: enrolled for Ana, but sounds like Bo" in caplog.text
    caplog.clear()
    api.enroll(singing={name: ["people/Ana/song.wav"] for name in ("Ana", "Bea")}, model=model)
    (note,) = caplog.messages
    assert "the same clip is enrolled for Ana and for Bea" in note


def test_a_change_to_the_built_in_network_takes_the_encoder_that_is_given(pysnid, campplus):
    pysnid("enroll", "--out", "model", "--singing", "people", "--voice-model", campplus)
    model = api.load_model("model")
    with pytest.raises(api.UserError, match="no-such-encoder"):
        api.enroll(None, "people", model=model, voice_model="builtin", encoder="no-such-encoder")


def test_a_new_network_can_still_learn_the_songs_of_earlier_nights(campplus):
    model = api.enroll(None, "people", voice_model="builtin")
    singers = {
        name: replace(singer, songs=frozenset({("night", 60)}))
        for name, singer in model.singers.items()
    }
    model = replace(model, singers=singers)
    assert api.enroll(None, "people", model=model).singers["Ana"].songs
    assert not api.enroll(None, "people", model=model, voice_model=campplus).singers["Ana"].songs


def test_a_model_lends_its_copy_when_campplus_is_asked_for_offline(pysnid, campplus):
    pysnid("enroll", "--out", "model", "--singing", "people", "--voice-model", campplus)
    clip = sing(BO, 8, 5), 16000
    assert api.identify("model", clip, voice_model="campplus").singer == "Bo"

    pysnid("diarize", "tapes", "--out", "out", "--singers", "model", "--voice-model", "campplus")
    shutil.move("model", "moved")
    pysnid("diarize", "tapes", "--out", "out", "--singers", "moved")
    assert "moved" in network_of("out")


def test_a_click_gets_no_scores(network):
    model = api.enroll(None, "people", voice_model=network)
    assert not any(api.identify(model, (sing(BO, 8, 5)[8000:8200], 16000)).scores.values())
