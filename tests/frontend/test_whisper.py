"""Whisper's stem, and the models that hold it. These alone use the network, once."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file, save_file

from pysnid import enroll, identify, load_model, save_model
from pysnid.errors import UserError
from pysnid.formats.encoder import fetch_encoder
from pysnid.frontend.base import extract
from pysnid.frontend.spectra import windows
from pysnid.frontend.whisper import (
    CHANNELS,
    WEIGHTS,
    Stem,
    mel_bank,
    moments,
    pooled,
    read_whisper_weights,
)
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.voice.whisper import WHISPER

VOICES = dict(zip(("ana", "bob"), make_voices(2), strict=True))


@pytest.fixture(scope="module")
def encoder():
    try:
        return str(fetch_encoder())
    except UserError:
        pytest.skip("openai/whisper-tiny cannot be fetched")


@pytest.fixture(scope="module")
def saved(encoder, tmp_path_factory):
    memos = {name: [(speak(voice, 15, 0), 16_000)] for name, voice in VOICES.items()}
    save_model(enroll(memos, encoder=encoder), folder := tmp_path_factory.mktemp("stem") / "model")
    return folder


@pytest.fixture
def memos(tmp_path):
    (tmp_path / "memos").mkdir()
    soundfile.write(tmp_path / "memos/cy.wav", speak(make_voices(3)[2], 6, 0), 16_000)
    return tmp_path / "memos"


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.delenv("PYSNID_ENCODER")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)


def test_the_mel_bank_is_librosas():
    import librosa

    oracle = librosa.filters.mel(sr=16_000, n_fft=400, n_mels=80)
    np.testing.assert_allclose(mel_bank().T, oracle, atol=1e-7)


def test_the_layers_are_pytorchs(encoder):
    torch = pytest.importorskip("torch")
    convolve, gelu = torch.nn.functional.conv1d, torch.nn.functional.gelu
    noise = np.random.default_rng(0).normal(size=32_000).astype(np.float32)
    frames = windows(noise, 400, 160) * torch.hann_window(400).numpy()
    bands = np.abs(np.fft.rfft(frames)) ** 2 @ mel_bank()
    mels = torch.tensor(np.log10(10 * bands / np.percentile(bands.sum(1), 95)) / 4 + 1).T.float()
    first, first_bias, second, second_bias = map(
        torch.tensor, read_whisper_weights(encoder).values()
    )
    lower = gelu(convolve(mels, first, first_bias, padding=1))
    both = torch.cat([gelu(convolve(lower, second, second_bias, 2, 1)), lower[:, ::2]])
    oracle = torch.cat([both.mean(1), both.std(1, correction=0)])
    np.testing.assert_allclose(moments(pooled(Stem(encoder).analyse(noise))), oracle, atol=3e-3)


def test_gain_and_a_long_silence_leave_the_moments_alone(encoder):
    song = sing(VOICES["ana"], 30, 0)
    hiss = np.random.default_rng(0).normal(0, 1e-6, 16_000 * 35).astype(np.float32)
    plain, other = (
        moments(pooled(extract([each], {"stem": Stem(encoder)})["stem"]))
        for each in (song, np.append(song / 100, hiss))
    )
    np.testing.assert_allclose(other, plain, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [0, 100, 7999, 8000, 23_999])
def test_silence_of_any_length_is_finite(encoder, length):
    sums = pooled(Stem(encoder).analyse(np.zeros(length, dtype=np.float32)))
    assert sums.shape == (1 + 2 * CHANNELS,)
    assert np.isfinite(moments(sums)).all()


def test_a_saved_model_holds_its_encoder_with_the_licence_and_works_offline(
    saved, offline, memos, pysnid, tmp_path
):
    moved = shutil.copytree(saved, tmp_path / "moved")
    assert "Copyright (c) 2022 OpenAI" in (moved / "encoder/LICENSE.txt").read_text()
    assert (moved / "encoder" / WEIGHTS).stat().st_size < 1.2e6
    assert json.loads((moved / "model.json").read_text())["settings"]["encoder"] == "encoder"
    pysnid("enroll", "--out", moved, "--speech", memos)
    pysnid("model", "remove", moved, "bob")
    model = load_model(moved)
    assert [*model.singers] == ["ana", "cy"]
    assert all(
        singer.voice.voiceprint.statistics[WHISPER][0, 0] > 100 for singer in model.singers.values()
    )
    for seconds in (0.3, 8):
        clip = (sing(VOICES["ana"], 8, 1)[-round(16_000 * seconds) - 8000 : -8000], 16_000)
        assert identify(model, clip, closed_set=True).singer == "ana"


def test_the_stem_is_heard_in_the_scores(saved):
    model, song = load_model(saved), sing(VOICES["bob"], 8, 1)
    clip, voices = extract([song], model.method.front_ends()), model.singers.values()
    ana, bob = next(model.method.matches([clip], [singer.voice for singer in voices])).cosine
    assert bob > ana + 0.1


def test_with_no_network_the_error_names_both_remedies(offline, memos, pysnid, saved, tmp_path):
    shown = pysnid("enroll", "--out", "model", "--speech", memos, status=1)
    assert "--encoder DIR" in shown.err
    assert "--encoder none" in shown.err
    assert not (tmp_path / "model/model.json").exists()
    pysnid("enroll", "--out", "plain", "--speech", memos, "--encoder", "none")
    assert not (tmp_path / "plain/encoder").exists()
    pysnid("enroll", "--out", "copied", "--speech", memos, "--encoder", saved / "encoder")
    assert (tmp_path / "copied/encoder" / WEIGHTS).exists()
    for model, choice in (("plain", saved / "encoder"), ("copied", "none")):
        shown = pysnid("enroll", "--out", model, "--speech", memos, "--encoder", choice, status=1)
        assert "leave out --encoder" in shown.err


def test_other_weights_are_refused(saved, memos, pysnid, tmp_path):
    file = shutil.copytree(saved, tmp_path / "model") / "encoder" / WEIGHTS
    save_file({name: 2 * each for name, each in load_file(file).items()}, file)
    assert "encoder/model.safetensors: is missing or damaged" in (
        pysnid("identify", "model", memos, status=1).err
    )
    for folder, problem in ((file.parent, "digest"), (memos, "is missing")):
        shown = pysnid("enroll", "--out", "new", "--speech", memos, "--encoder", folder, status=1)
        assert problem in shown.err
