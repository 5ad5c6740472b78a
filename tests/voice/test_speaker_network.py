import shutil

import numpy as np
import pytest
from choir import VOICES
from stand_ins import write_network

from pysnid.errors import UserError
from pysnid.frontend.base import extract
from pysnid.simulate.voices import hold, sing, speak
from pysnid.voice import whitening
from pysnid.voice.embedder import unit
from pysnid.voice.speaker_network import BLOCK, MOST_SECONDS, SpeakerNetwork, open_network


def statistics(network, samples, **options):
    features = extract([samples], network.front_ends())
    return network.statistics(features, np.arange(len(samples) // 320), **options)


@pytest.mark.parametrize(
    ("input_name", "framework", "window"),
    [
        ("x", "3d-speaker", "povey"),
        ("feature", None, "povey"),
        ("feats", None, "hamming"),
        ("x", "wespeaker", "hamming"),
    ],
)
def test_each_family_gets_its_own_front_end(tmp_path, input_name, framework, window):
    network = SpeakerNetwork(write_network(tmp_path / "a.onnx", input_name, framework, size=24))
    assert (network.fbank.window, network.size) == (window, 24)
    assert network.id.startswith("onnx-")


@pytest.mark.parametrize("fault", [{"bins": 64}, {"framework": "nemo"}, {"input_name": "audio"}])
def test_another_kind_of_network_is_refused(tmp_path, fault):
    with pytest.raises(UserError, match="not a speaker network that pysnid can run"):
        SpeakerNetwork(write_network(tmp_path / "a.onnx", **fault))


def test_a_file_that_is_replaced_is_loaded_again(tmp_path):
    first = open_network(str(write_network(tmp_path / "a.onnx")))
    assert open_network(str(tmp_path / "a.onnx")) is first
    assert open_network(str(write_network(tmp_path / "a.onnx", size=20))).size == 20


@pytest.mark.parametrize("seconds", [0.1, 1.5, 2.98, 7, 19, 200])
def test_the_network_gets_whole_blocks_without_their_mean_and_few_of_them(tmp_path, seconds):
    network, inputs = SpeakerNetwork(write_network(tmp_path / "a.onnx")), []

    class Recorder:
        get_inputs = network._sessions[False].get_inputs

        def run(self, _, feeds):
            inputs.append(feeds["x"])
            return [np.ones((1, network.size))]

    network._sessions[False] = Recorder()
    speech = np.resize(speak(VOICES[0], 10), round(16000 * seconds))
    embedded = statistics(network, speech)[0]
    assert {each.shape[1] for each in inputs} <= {BLOCK * count for count in (1, 2, 3, 4)}
    assert max(np.abs(each.mean(axis=1)).max() for each in inputs) < 1e-3
    assert embedded == pytest.approx(np.clip(seconds, 2, MOST_SECONDS), rel=0.35)


def test_held_notes_are_shortened_and_level_changes_nothing(tmp_path):
    network = SpeakerNetwork(write_network(tmp_path / "a.onnx"))
    assert (
        statistics(network, hold(VOICES[0], 16))[0]
        < 0.7 * statistics(network, speak(VOICES[0], 16))[0]
    )
    loud, quiet = (statistics(network, gain * sing(VOICES[0], 8))[1:] for gain in (1, 1e-3))
    assert unit(loud) @ unit(quiet) > 0.999


def test_whitening_turns_down_only_what_varies_within_a_voice():
    takes = np.zeros((1, 2, 4))
    takes[0, :, 0] = 1, -1
    matrix = whitening.fit_whitening(takes, held_notes=np.array([[0.0, 1, 0, 0]]))
    nuisance = whitening.SHRINKAGE + 2 * (1 - whitening.SHRINKAGE)
    expected = np.array([nuisance, nuisance, whitening.SHRINKAGE, whitening.SHRINKAGE]) ** -0.5
    np.testing.assert_allclose(matrix, np.diag(expected), atol=1e-9)


def test_the_whitening_is_cached_and_heals(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(whitening, "NUM_VOICES", 2)
    calls = []

    def embed(clips):
        calls.extend(clips)
        return [unit(samples[8000:8004]) for samples in clips]

    first = whitening.cached_whitening("net", 4, embed)
    np.testing.assert_array_equal(whitening.cached_whitening("net", 4, embed), first)
    assert len(calls) == 20
    (cached,) = (tmp_path / "pysnid").iterdir()
    cached.write_bytes(cached.read_bytes()[:50])
    np.testing.assert_array_equal(whitening.cached_whitening("net", 4, embed), first)
    assert len(calls) == 40


def test_campplus_is_known_by_what_it_computes(campplus, tmp_path):
    copy = shutil.copy(campplus, tmp_path / "renamed.onnx")
    with copy.open("ab") as file:
        file.write(b"\x32\x05other")  # A description, which changes the file's digest.
    assert SpeakerNetwork(copy).id == "campplus"
