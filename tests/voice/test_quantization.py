import logging

import numpy as np
import onnx
import pytest
from choir import VOICES
from onnx import numpy_helper
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from stand_ins import write_network

from pysnid.frontend.base import extract
from pysnid.onnx_runtime import open_session
from pysnid.simulate.voices import sing
from pysnid.voice import quantization
from pysnid.voice.embedder import unit
from pysnid.voice.quantization import POOLED_STEPS, quantize
from pysnid.voice.speaker_network import SpeakerNetwork

CHANNELS = 16


def gated_layer():
    """One of CAM++'s layers as PyTorch exports it, with random weights."""
    rng, square = np.random.default_rng(0), (CHANNELS, CHANNELS)
    weights = {
        "first": rng.normal(0, 0.3, (*square, 1)),
        "bias": rng.normal(0, 0.3, CHANNELS),
        "local": rng.normal(0, 0.2, (*square, 3)),
        "squeeze": rng.normal(0, 0.5, (*square, 1)),
    }
    arrays = {name: values.astype(np.float32) for name, values in weights.items()}
    arrays |= {"ones": np.ones(POOLED_STEPS, np.float32), "last": [-1], "row": [0, 0, -1]}
    arrays |= {"start": [0], "end": [10**6]}
    pooling = {"kernel_shape": [POOLED_STEPS], "strides": [POOLED_STEPS]}
    nodes = [
        make_node("Conv", ["x", "first", "bias"], ["mixed"]),
        make_node("Relu", ["mixed"], ["hidden"]),
        make_node("Conv", ["hidden", "local"], ["steps"], pads=[1, 1]),
        make_node("ReduceMean", ["hidden"], ["mean"], axes=[-1]),
        make_node("AveragePool", ["hidden"], ["blocks"], **pooling),
        make_node("Unsqueeze", ["blocks", "last"], ["columns"]),
        make_node("Mul", ["columns", "ones"], ["repeated"]),
        make_node("Reshape", ["repeated", "row"], ["long"]),
        make_node("Slice", ["long", "start", "end", "last"], ["cut"]),
        make_node("Add", ["mean", "cut"], ["context"]),
        make_node("Conv", ["context", "squeeze"], ["logits"]),
        make_node("Sigmoid", ["logits"], ["gates"]),
        make_node("Mul", ["steps", "gates"], ["y"]),
    ]
    x, y = (make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, CHANNELS, "T"]) for n in "xy")
    constants = [numpy_helper.from_array(np.array(values), name) for name, values in arrays.items()]
    graph = make_graph(nodes, "layer", [x], [y], constants)
    return make_model(graph, opset_imports=[make_opsetid("", 13)], ir_version=7).SerializeToString()


def steps(num_blocks, seed):
    """Each block has a level of its own, so that its gate matters."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(size=(1, CHANNELS, num_blocks)).repeat(POOLED_STEPS, axis=2)
    return (levels + rng.normal(size=levels.shape)).astype(np.float32)


def embedding(network, voice, **options):
    features = extract([sing(voice, 4)], network.front_ends())
    return unit(network.statistics(features, np.arange(200), **options)[1:])


@pytest.fixture(scope="module")
def copy_of_layer():
    return quantize(gated_layer(), [steps(2, seed) for seed in range(10)])


@pytest.mark.parametrize("num_blocks", [1, 4])
def test_the_copy_computes_what_the_original_does(copy_of_layer, num_blocks):
    feeds = {"x": steps(num_blocks, seed=99)}
    (exact,) = open_session(gated_layer()).run(None, feeds)
    (rounded,) = open_session(copy_of_layer).run(None, feeds)
    assert np.linalg.norm(rounded - exact) < 0.04 * np.linalg.norm(exact)


def test_the_last_digits_of_the_examples_do_not_change_the_copy(copy_of_layer):
    """They differ from one kind of processor to another."""
    examples = [steps(2, seed) * np.float32(1 + 1e-6) for seed in range(10)]
    assert quantize(gated_layer(), examples) == copy_of_layer


def test_no_sum_can_overflow_on_a_processor_without_vnni(copy_of_layer):
    """AVX2 adds two products of a weight and a byte in 16 signed bits."""
    graph = onnx.load_from_string(copy_of_layer).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    kernels = [weights[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    assert len(kernels) == 2
    assert all(2 * 255 * int(np.abs(kernel).max()) < 2**15 for kernel in kernels)


def test_another_network_runs_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    network = SpeakerNetwork(write_network(tmp_path / "a.onnx"))
    limited = embedding(network, VOICES[0], most_seconds=8)
    np.testing.assert_array_equal(limited, embedding(network, VOICES[0]))
    assert not (tmp_path / "pysnid").exists()


def test_the_copy_of_campplus_is_kept_heals_and_agrees(campplus, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    network = SpeakerNetwork(campplus)
    (tmp_path / "pysnid").mkdir()
    (kept := tmp_path / "pysnid" / network._quantized_name).write_bytes(b"cut short")
    exact = np.array([embedding(network, voice) for voice in VOICES[:3]])
    rounded = np.array([embedding(network, voice, most_seconds=8) for voice in VOICES[:3]])
    assert 0.97 < np.vecdot(exact, rounded).min() < 0.9999
    # A model's voiceprints are the original's, and a diarization's are the copy's.
    np.testing.assert_allclose(exact @ rounded.T, exact @ exact.T, atol=0.04)

    assert 10**6 < kept.stat().st_size < campplus.stat().st_size / 2
    monkeypatch.delattr(quantization, "quantize")
    again = embedding(SpeakerNetwork(campplus), VOICES[0], most_seconds=8)
    np.testing.assert_array_equal(again, rounded[0])


@pytest.mark.parametrize("fault", ["cannot be loaded", "disagrees"])
def test_an_export_whose_copy_is_bad_runs_as_it_is(campplus, tmp_path, monkeypatch, caplog, fault):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model = onnx.load(campplus)
    model.graph.node[-1].output[0] = "reversed"
    model.graph.node.append(make_node("Neg", ["reversed"], [model.graph.output[0].name]))
    bad = model.SerializeToString() if fault == "disagrees" else b"no network"
    monkeypatch.setattr(quantization, "quantize", lambda *_: bad)
    network = SpeakerNetwork(campplus)
    with caplog.at_level(logging.WARNING):
        limited = embedding(network, VOICES[0], most_seconds=8)
    np.testing.assert_array_equal(limited, embedding(network, VOICES[0]))
    assert "cannot be quantised" in caplog.text
