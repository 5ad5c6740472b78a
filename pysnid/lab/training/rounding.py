"""A network's weights on a coarse grid, with as little change to its answers as can be."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from pysnid.lab.training.network import SoundModule

LARGEST = 64
"""Steps of the grid on each side of zero: what ONNX Runtime's `reduce_range` leaves of a byte."""


@torch.no_grad()
def rounded(module: SoundModule, examples: Tensor) -> SoundModule:
    """A copy in which each filter but the last layer's lies on a grid of its own."""
    module = copy.deepcopy(module).eval()
    layers = [each for each in module.modules() if isinstance(each, nn.Conv2d)]
    hooks = [each.register_forward_pre_hook(_round) for each in layers if each is not module.answer]
    module(examples)
    for hook in hooks:
        hook.remove()
    return module


def _round(layer: nn.Module, inputs: tuple[Tensor]) -> None:
    """Each weight's error is made up by the weights still to come, as in GPTQ.

    Plain rounding shifted the log-odds of singing against speech by a tenth.
    """
    assert isinstance(layer, nn.Conv2d) and isinstance(layer.padding, tuple)
    weights = layer.weight.flatten(1).double()
    moments = torch.zeros(weights.shape[1], weights.shape[1], dtype=torch.float64)
    for one in inputs[0]:
        heard = functional.unfold(
            one, layer.kernel_size, layer.dilation, layer.padding, layer.stride
        )
        moments += heard @ heard.T
    moments.diagonal().add_(0.01 * moments.diagonal().mean() + 1e-9)
    shares = torch.linalg.cholesky(moments.inverse(), upper=True)
    largest, place = weights.abs().max(dim=1)
    step = largest.clamp(min=1e-30) / LARGEST
    for index, column in enumerate(weights.T):
        steps = (column / step).round().clamp(-LARGEST, LARGEST)
        # The largest weight stays so, since the exporter finds the grid from it.
        steps = torch.where(place == index, LARGEST * column.sign(), steps)
        error = (column - steps * step) / shares[index, index]
        weights[:, index:] -= torch.outer(error, shares[index, index:])
    layer.weight[:] = weights.reshape(layer.weight.shape)
