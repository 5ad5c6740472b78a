"""The voice network in PyTorch, and its training: two takes of a person must find each other."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pysnid.arrays import Floats, Frames
from pysnid.frontend.mfcc import dct_matrix
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.frontend.timbre import APERIODICITY, GRID, LEVEL, NUM_CEPSTRA, PITCH
from pysnid.training.muon import Muon
from pysnid.training.takes import LENGTH, Identity
from pysnid.voice.builtin import FRAMES_PER_WINDOW, LAYERS, WIDTH, BuiltinNetwork

HIDDEN = 192
PEOPLE = 64
"""In a batch."""
SCALE, MARGIN = 20.0, 0.1

logger = logging.getLogger(__name__)


class VoiceModule(nn.Module):
    def __init__(self, examples: Frames) -> None:
        super().__init__()
        self.centre = torch.from_numpy(examples.mean(axis=0)).repeat(FRAMES_PER_WINDOW)
        self.spread = torch.from_numpy(examples.std(axis=0) + 1e-3).repeat(FRAMES_PER_WINDOW)
        sizes = len(self.centre), HIDDEN, HIDDEN
        self.linears = nn.ModuleList(nn.Linear(size, HIDDEN, bias=False) for size in sizes)
        self.norms = nn.ModuleList(nn.BatchNorm1d(HIDDEN) for _ in sizes)
        self.last = nn.Linear(HIDDEN, 1 + WIDTH)

    def forward(self, takes: Tensor) -> Tensor:
        """The sum of each take's embeddings."""
        state = (takes.reshape(-1, len(self.centre)) - self.centre) / self.spread
        for depth, (linear, norm) in enumerate(zip(self.linears, self.norms, strict=True)):
            state = norm(linear(state)).relu() + (state if depth else 0)
        answers: Tensor = self.last(state).reshape(len(takes), -1, 1 + WIDTH)
        return (answers[..., 1:] * answers[..., :1].sigmoid()).sum(dim=1)

    @torch.no_grad()
    def export(self) -> BuiltinNetwork:
        """Each normalisation is linear, so it goes into the matrix beside it."""
        self.eval()
        layers = []
        for depth, (linear, norm) in enumerate(zip(self.linears, self.norms, strict=True)):
            bias = norm(torch.zeros(1, HIDDEN))
            matrix = norm(linear(torch.eye(HIDDEN if depth else len(self.centre)))) - bias
            if depth == 0:
                matrix = matrix / self.spread[:, None]
                bias = bias - self.centre @ matrix
            layers.append(torch.cat([matrix, bias]).numpy())
        layers.append(torch.cat([self.last.weight.T, self.last.bias[None]]).numpy())
        return BuiltinNetwork(dict(zip(LAYERS, layers, strict=True)))


def fit_network(people: Sequence[Identity], weights: Floats, steps: int, seed: int) -> VoiceModule:
    """Each identity is drawn in proportion to its weight."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    module = VoiceModule(np.concatenate([person.takes[0] for person in people]))
    optimiser, losses = Muon(module, steps, rate=0.01, decay=0.1), []
    for step in range(1, steps + 1):
        drawn = rng.choice(len(people), min(PEOPLE, len(people)), False, weights / weights.sum())
        loss = _loss(module(torch.from_numpy(_batch([people[n] for n in drawn], rng))))
        module.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(loss.item())
        if step % 500 == 0 or step == steps:
            logger.info("Step %d of %d: loss %.3f", step, steps, np.mean(losses[-500:]))
    return module


def _batch(people: Sequence[Identity], rng: np.random.Generator) -> Frames:
    """Two takes of each person, in another key and through another equaliser each."""
    takes = np.array(
        [
            own[2 * rng.integers(len(own) // 2) + side, rng.integers(FRAMES_PER_WINDOW) :][:LENGTH]
            for (own,) in people
            for side in (0, 1)
        ]
    )
    decibels = rng.normal(0, 2.5, (len(takes), 7)) * (rng.random((len(takes), 1)) < 0.7)
    decibels += rng.normal(0, 2, (len(people), 7)).repeat(2, axis=0)
    octaves = np.stack([np.interp(np.log2(GRID / 125), range(7), one) for one in np.eye(7)])
    cepstra = NATS_PER_DECIBEL * decibels @ octaves @ dct_matrix(len(GRID), NUM_CEPSTRA + 1)[:, 1:]
    takes[..., LEVEL + 1 : APERIODICITY] += cepstra[:, None]
    takes[..., PITCH] += rng.normal(0, 0.15, (len(takes), 1))
    return takes


def _loss(sums: Tensor) -> Tensor:
    """A softmax over cosines with an additive margin, in which each take picks its partner."""
    embeddings, partners = functional.normalize(sums), torch.arange(len(sums)) ^ 1
    cosines = embeddings @ embeddings.T - MARGIN * functional.one_hot(partners)
    return functional.cross_entropy(SCALE * cosines - 1e4 * torch.eye(len(sums)), partners)
