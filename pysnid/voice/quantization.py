"""A copy of CAM++ that runs in 8-bit integers, more than twice as fast.

It is made on the user's machine, since the weights are not ours to ship. ONNX Runtime's own
quantiser leaves the biases as they are, and its embeddings then stray much further.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import GraphProto, ModelProto, NodeProto, numpy_helper
from onnx.helper import make_node, make_opsetid

from pysnid.arrays import Floats, Frames
from pysnid.onnx_runtime import open_session

POOLED_STEPS = 100
"""CAM++'s layers run at half the frame rate, and each has a gate for every so many steps."""
LARGEST_WEIGHT = 63
"""Seven bits. With eight, the sums overflow on a processor that lacks the VNNI instructions."""
LIMIT_BITS, MEAN_STEPS = 4, 4
"""The significant bits of a tensor's limits, and the unit of its means in steps of its integers."""

_RUNTIME_DOMAIN = "com.microsoft"


class _Activations(NamedTuple):
    """What one tensor holds: its range, which includes zero, and the mean of each channel."""

    low: float
    high: float
    means: Floats

    @classmethod
    def coarse(cls, low: float, high: float, means: Floats) -> "_Activations":
        """Round the measures. Their last digits depend on the processor, and the copy must not."""
        widened = cls(-_rounded_up(-low), _rounded_up(high), means)
        step = MEAN_STEPS * widened.scale
        return widened._replace(means=step * np.rint(means / step))

    @property
    def scale(self) -> float:
        return max(self.high - self.low, 1e-6) / 255


def _rounded_up(limit: float) -> float:
    mantissa, exponent = math.frexp(max(limit, 0))
    return math.ldexp(math.ceil(mantissa * 2**LIMIT_BITS), exponent - LIMIT_BITS)


def quantize(network: bytes, examples: Sequence[Frames]) -> bytes:
    """Make the copy of an ONNX file of CAM++. It takes only whole blocks of frames.

    Parameters
    ----------
    network
        The file's content.
    examples
        Typical inputs, each of shape (1, n_frames, n_bins). They set the range of each tensor.

    Returns
    -------
    bytes
        The content of an ONNX file with the same input and output.
    """
    model = onnx.load_from_string(network)
    _keep_needed(model.graph, _with_gates_by_block(model.graph))
    _keep_needed(model.graph, _in_integers(model.graph, _observe(model, examples)))
    model.opset_import.append(make_opsetid(_RUNTIME_DOMAIN, 1))
    return bytes(model.SerializeToString())


def _with_gates_by_block(graph: GraphProto) -> list[NodeProto]:
    """Compute each gate once for a block, where the export repeats it for every step.

    A layer's output is multiplied by sigmoid(conv(relu(conv(mean + block means)))). The result is
    the same, and more than half of the nodes go.
    """
    makers = {output: node for node in graph.node for output in node.output}
    in_blocks = _constant(graph, "in blocks", [0, 0, -1, POOLED_STEPS])
    in_a_row = _constant(graph, "in a row", [0, 0, -1])
    as_columns = _constant(graph, "as columns", [0, 0, 0, 1])
    nodes, by_block = [], set()
    for node in graph.node:
        sources = [makers[name].op_type if name in makers else "" for name in node.input]
        output = node.output[0]
        if (node.op_type, sources) == ("Add", ["ReduceMean", "Slice"]):
            mean = node.input[0]
            nodes += [
                make_node("Reshape", [makers[mean].input[0], in_blocks], [f"{output} blocks"]),
                make_node(
                    "ReduceMean", [f"{output} blocks"], [f"{output} means"], axes=[-1], keepdims=0
                ),
                make_node("Add", [mean, f"{output} means"], [output]),
            ]
            by_block.add(output)
        elif by_block.isdisjoint(node.input):
            nodes.append(node)
        elif node.op_type == "Mul":
            steps, gates = node.input
            nodes += [
                make_node("Reshape", [steps, in_blocks], [f"{output} blocks"]),
                make_node("Reshape", [gates, as_columns], [f"{output} gates"]),
                make_node("Mul", [f"{output} blocks", f"{output} gates"], [f"{output} gated"]),
                make_node("Reshape", [f"{output} gated", in_a_row], [output]),
            ]
        else:
            nodes.append(node)
            by_block.add(output)
    return nodes


def _observe(model: ModelProto, examples: Sequence[Frames]) -> dict[str, _Activations]:
    """Measure the inputs and results of the convolutions that run at every step."""
    results, names = _results(model.graph), set()
    for node in model.graph.node:
        if node.op_type == "Conv":
            names |= {node.input[0], results[node.output[0]]}
    exposed = ModelProto()
    exposed.CopyFrom(model)
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(names))
    session = open_session(exposed.SerializeToString())

    lows, highs, means = defaultdict(list), defaultdict(list), defaultdict(list)
    for example in examples:
        tensors = session.run(None, {model.graph.input[0].name: example})
        for name, (tensor,) in zip(sorted(names), tensors, strict=True):
            if tensor.shape[-1] >= POOLED_STEPS:
                lows[name].append(tensor.min())
                highs[name].append(tensor.max())
                means[name].append(tensor.reshape(len(tensor), -1).mean(axis=1))
    observed = {}
    for name in means:
        low, high = float(min(lows[name])), float(max(highs[name]))
        observed[name] = _Activations.coarse(low, high, np.mean(means[name], axis=0, dtype=float))
    return observed


def _in_integers(graph: GraphProto, observed: dict[str, _Activations]) -> list[NodeProto]:
    """Replace the observed convolutions, and the sums of two of their results."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    results = _results(graph)
    coding = {}
    for name, activations in observed.items():
        zero = round(-activations.low / activations.scale)
        coding[name] = [
            _constant(graph, f"{name} scale", np.float32(activations.scale)),
            _constant(graph, f"{name} zero", np.uint8(zero)),
        ]
    nodes: list[NodeProto] = []
    coded: set[str] = set()

    def operand(name: str) -> list[str]:
        if name not in coded:
            nodes.append(make_node("QuantizeLinear", [name, *coding[name]], [f"{name} coded"]))
            coded.add(name)
        return [f"{name} coded", *coding[name]]

    for node in graph.node:
        if node.output[0] in coded:
            continue  # This is a ReLU whose work is done, since its result's range starts at zero.
        result = results[node.output[0]]
        if result in observed and node.op_type == "Conv" and weights.keys() >= {*node.input[1:]}:
            source, *parameters = node.input
            kernel, scales, bias = _rounded(observed[source], *map(weights.__getitem__, parameters))
            inputs = [
                *operand(source),
                _constant(graph, f"{result} kernel", kernel),
                _constant(graph, f"{result} kernel scales", scales),
                _constant(graph, f"{result} kernel zeros", np.zeros(len(scales), np.int8)),
                *coding[result],
                _constant(graph, f"{result} bias", bias),
            ]
            nodes.append(make_node("QLinearConv", inputs, [f"{result} coded"]))
            nodes[-1].attribute.extend(node.attribute)
        elif result in observed and node.op_type == "Add" and coded >= {*node.input}:
            inputs = [*operand(node.input[0]), *operand(node.input[1]), *coding[result]]
            nodes.append(
                make_node("QLinearAdd", inputs, [f"{result} coded"], domain=_RUNTIME_DOMAIN)
            )
        else:
            nodes.append(node)
            continue
        nodes.append(make_node("DequantizeLinear", [f"{result} coded", *coding[result]], [result]))
        coded.add(result)
    return nodes


def _rounded(
    source: _Activations, kernel: Floats, bias: Floats | float = 0.0
) -> tuple[ArrayLike, Floats, ArrayLike]:
    """Give a kernel in integers, the scale of each output channel, and the bias in integers.

    The bias takes up the mean error that the rounding causes (Nagel et al., 2019).
    """
    taps = kernel.reshape(*kernel.shape[:2], -1)  # (outputs, inputs, taps)
    scales = (np.abs(taps).max(axis=(1, 2)) / LARGEST_WEIGHT).clip(min=1e-7)
    exact = taps / scales[:, np.newaxis, np.newaxis]
    rounded = np.rint(exact)
    mean_error = (exact - rounded).sum(axis=2, dtype=float) @ source.means
    whole_bias = np.rint((bias / scales + mean_error) / source.scale).clip(-(2**30), 2**30)
    return rounded.reshape(kernel.shape).astype(np.int8), scales, whole_bias.astype(np.int32)


def _results(graph: GraphProto) -> dict[str, str]:
    """For each tensor, name the output of the ReLU that alone reads it, or else the tensor."""
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    results = {}
    for node in graph.node:
        name = node.output[0]
        is_rectified = [reader.op_type for reader in readers[name]] == ["Relu"]
        results[name] = readers[name][0].output[0] if is_rectified else name
    return results


def _constant(graph: GraphProto, name: str, value: ArrayLike) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def _keep_needed(graph: GraphProto, nodes: Iterable[NodeProto]) -> None:
    """Give the graph those of the nodes, and of its weights, that its output depends on."""
    needed, kept = {output.name for output in graph.output}, GraphProto()
    for node in reversed([*nodes]):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.node.append(node)
    kept.node.reverse()
    kept.initializer.extend(tensor for tensor in graph.initializer if tensor.name in needed)
    del graph.node[:], graph.initializer[:], graph.value_info[:]
    graph.MergeFrom(kept)
