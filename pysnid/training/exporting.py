"""From PyTorch to the ONNX file that the detector reads."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional

from pysnid.arrays import Frames
from pysnid.frontend.bands import NUM_BANDS, NUM_CUES
from pysnid.sound.network import POOLING, sealed
from pysnid.training.network import SoundModule
from pysnid.training.rounding import rounded

_PACKED = 4
"""Bands to a column. ONNX Runtime's integer convolutions are slow on few channels."""


def to_onnx(members: Sequence[SoundModule], examples: Sequence[Frames]) -> bytes:
    """The mean of the members' logits, with its convolutions in 8-bit integers.

    The range of each layer is the one that it takes on the examples, which are input of one length.
    """
    batch = torch.from_numpy(np.stack(examples))
    feeds = ({"rows": rows[None]} for rows in examples)
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "sounds.onnx")
        _export(_Mean([rounded(member, batch) for member in members]), path)
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
        last = [node.name for node in onnx.load(path).graph.node if "answer" in node.name]
        quantization.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=last,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Weights of 7 bits. A processor without VNNI adds pairs of products in 16 bits.
            reduce_range=True,
        )
        return sealed(path.read_bytes())


class _Mean(nn.Module):
    """The members share their planes. Their first layers are changed to take bands as channels."""

    def __init__(self, members: Sequence[SoundModule]) -> None:
        super().__init__()
        self._members = members
        for number, member in enumerate(members):
            first, second, *_ = member.partials.children()
            member.partials[0] = _packed(first, _PACKED)
            member.partials[1] = nn.Sequential(nn.ZeroPad2d((1, 0, 0, 0)), _packed(second, 2))
            self.add_module(f"member{number}", member)

    def forward(self, rows: Tensor) -> Tensor:
        shape = (1, -1, NUM_BANDS // _PACKED + 1, _PACKED)
        planes = [functional.pad(p, (2, 2)).reshape(shape) for p in self._members[0].planes(rows)]
        packed = torch.cat(planes, dim=3).permute(0, 3, 1, 2)
        return torch.stack([member.logits(packed, rows) for member in self._members]).mean(dim=0)


@torch.no_grad()
def _packed(layer: Any, bands: int) -> nn.Module:
    """The same layer, when each column of its input holds so many bands, and of its output half.

    Band b of channel c is then channel `c * bands + b`. The input starts with two empty bands.
    """
    plain = nn.utils.fuse_conv_bn_eval(layer[0], layer[1])
    outputs, inputs, height, width = plain.weight.shape
    taps = torch.zeros(outputs, bands // 2, inputs, height, 2 * bands)
    for band in range(bands // 2):
        taps[:, band, ..., 2 + 2 * band - width // 2 :][..., :width] = plain.weight
    weight = torch.unflatten(taps, 4, (2, bands)).movedim(5, 3).flatten(2, 3).flatten(0, 1)
    packed = nn.Conv2d(inputs * bands, len(weight), (height, 2), stride=(2, 1), padding=(1, 0))
    packed.load_state_dict({"weight": weight, "bias": plain.bias.repeat_interleave(bands // 2)})
    return nn.Sequential(packed, layer[2])


def _export(module: nn.Module, path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter needs another package, and writes the source's paths into the file.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (torch.zeros(1, 16 * POOLING, NUM_BANDS + NUM_CUES),),
            path,
            input_names=["rows"],
            output_names=["logits"],
            dynamic_axes={"rows": {1: "rows"}, "logits": {1: "answers"}},
            opset_version=17,
            dynamo=False,
        )
