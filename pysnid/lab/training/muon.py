"""The optimiser of both networks."""

import torch
from torch import nn


class Muon:
    """Muon (Jordan et al. 2024) for the filters, and Adam for the rest, over one cycle.

    PyTorch's own takes no convolutions, and works in a precision that most processors emulate.
    """

    def __init__(self, module: nn.Module, steps: int, rate: float, decay: float) -> None:
        parameters = [*module.parameters()]
        self._filters = [
            weights for weights in parameters if weights.ndim > 1 and len(weights) >= 16
        ]
        self._momenta = [torch.zeros_like(weights) for weights in self._filters]
        filter_ids = {id(weights) for weights in self._filters}
        others = [weights for weights in parameters if id(weights) not in filter_ids]
        self._adam = torch.optim.Adam(others)
        self._steps, self._rate, self._decay, self._done = steps, rate, decay, 0

    @torch.no_grad()
    def step(self) -> None:
        self._done += 1
        done = self._done / (self._steps + 1)
        rate = self._rate * min(done / 0.02, 1, (1 - done) / 0.7)
        self._adam.param_groups[0]["lr"] = rate / 2
        self._adam.step()
        for weights, momentum in zip(self._filters, self._momenta, strict=True):
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 0.1)
            update = weights.grad.lerp(momentum, 0.9).reshape(len(weights), -1)
            update = update / (update.norm() + 1e-12)
            for _ in range(5):  # Their Newton-Schulz iteration, which makes it orthogonal.
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weights.mul_(1 - rate * self._decay).sub_(update.reshape(weights.shape), alpha=rate)
