import shutil

import numpy as np
import pytest

from pysnid.diarization.default import DefaultDiarizer
from pysnid.errors import UserError
from pysnid.formats.kaldi.tables import write_config
from pysnid.frontend.base import extract
from pysnid.pipelines.methods import choose_method
from pysnid.settings import as_options
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.voices import make_voices, sing
from pysnid.sound.network import LEVEL, SEAL_LENGTH, SHIPPED, SoundNetwork, sealed

SECOND = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


def test_blocks_give_what_the_whole_recording_gives():
    samples = sing(make_voices(1)[0], 37.3)
    samples += generate_backing(len(samples), np.random.default_rng(0))
    whole = SoundNetwork().analyse(samples)
    blocks = extract(np.array_split(samples, 7), {"sounds": SoundNetwork()})["sounds"]
    assert whole.shape == (1865, LEVEL + 1)
    np.testing.assert_allclose(blocks[:1400], whole[:1400], atol=0.01)
    np.testing.assert_allclose(blocks, whole, atol=0.5)


def test_the_cache_knows_a_model_by_its_weights_and_not_by_its_path(tmp_path):
    model = shutil.copy(SHIPPED, tmp_path / "mine.onnx")
    assert SoundNetwork(str(model)).identity == SoundNetwork().identity
    graph = model.read_bytes()[: -SEAL_LENGTH - 2]
    model.write_bytes(sealed(graph.replace(b"onnx.quantize", b"ONNX.quantize")))
    assert SoundNetwork(str(model)).identity != SoundNetwork().identity


def flipped(weights):
    middle = len(weights) // 2
    return weights[:middle] + bytes([weights[middle] ^ 1]) + weights[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [None, flipped, lambda w: w[:5000], lambda w: b"", lambda w: sealed(b"text")],
    ids=["missing", "one bit", "cut short", "empty", "not ONNX"],
)
def test_a_bad_model_gets_one_line(tmp_path, capfd, damage):
    model = tmp_path / "mine.onnx"
    if damage:
        model.write_bytes(damage(SHIPPED.read_bytes()))
    with pytest.raises(UserError, match=r"^.*mine\.onnx: .*sound model.*run\.sh$"):
        SoundNetwork(str(model)).analyse(SECOND)
    assert capfd.readouterr().err == ""


def test_the_default_settings_survive_a_configuration_file(tmp_path):
    """The recipes keep them so, and the model's default is an empty text."""
    write_config(tmp_path / "conf", as_options(DefaultDiarizer()))
    assert choose_method("diarization", config=tmp_path / "conf") == DefaultDiarizer()
