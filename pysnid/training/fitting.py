"""The training loop."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pysnid.arrays import Samples
from pysnid.frontend.bands import NUM_BANDS, describe
from pysnid.frontend.spectra import spectra_of
from pysnid.sound.network import INSTRUMENTS, POOLING, Voicing
from pysnid.training.material import Material
from pysnid.training.muon import Muon
from pysnid.training.network import SoundModule
from pysnid.training.scenes import Scene, SceneMaker

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int = 16
    fresh: int = 6
    """New scenes a step. To make one costs as much as to learn from it, so each is used again."""
    pool: int = 3000
    """How many of the latest scenes a batch is drawn from."""
    learning_rate: float = 0.008
    weight_decay: float = 0.05


def fit(material: Material, schedule: Schedule, seed: int, records: float = 0.0) -> SoundModule:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    maker = SceneMaker(material, rng, min(schedule.steps, 300), records)
    module = SoundModule().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Muon(module, schedule.steps, schedule.learning_rate, schedule.weight_decay)
    pool, losses = [maker.make() for _ in range(schedule.batch)], []
    for step in range(1, schedule.steps + 1):
        pool = [*pool, *(maker.make() for _ in range(schedule.fresh))][-schedule.pool :]
        rows, allowed, instruments = _batch(pool, schedule.batch, rng)
        loss = _loss(module(rows), allowed, instruments)
        module.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if step == schedule.steps // 3:
            # Real flutes and fiddles that another detector took for voices teach the most.
            settled = material.settle(partial(_is_voiceless, module.eval()))
            logger.info("%d unsure clips are now model-labelled as instruments alone", settled)
            module.train()
        losses.append(loss.item())
        if step % 250 == 0 or step == schedule.steps:
            logger.info("Step %d of %d: loss %.3f", step, schedule.steps, np.mean(losses[-250:]))
    trained: SoundModule = module.eval()
    return trained


@torch.no_grad()
def _is_voiceless(module: SoundModule, samples: Samples) -> bool:
    if len(spectra := spectra_of(samples)) < POOLING:
        return False
    logits = module(torch.from_numpy(describe(spectra)[0])[None])[0, :, :INSTRUMENTS]
    return bool(logits.softmax(dim=-1)[:, Voicing.NONE].mean() > 2 / 3)


def _batch(pool: Sequence[Scene], size: int, rng: np.random.Generator) -> list[Tensor]:
    """Each use of a scene moves it by a few bands, and blanks a few."""
    scenes = [pool[index] for index in rng.integers(len(pool), size=size)]
    rows, allowed, instruments = map(np.stack, zip(*scenes, strict=True))
    for bands in rows[..., :NUM_BANDS]:
        bands[:] = bands[:, np.clip(np.arange(NUM_BANDS) + rng.integers(-2, 3), 0, NUM_BANDS - 1)]
        if rng.random() < 0.3:
            blanked = bands[:, rng.integers(NUM_BANDS) :][:, : rng.integers(4, 20)]
            blanked[:] = blanked.mean(axis=1, keepdims=True)
    return [torch.from_numpy(each) for each in (rows, allowed, instruments)]


def _loss(logits: Tensor, allowed: Tensor, instruments: Tensor) -> Tensor:
    """Cross-entropy, in which any of the allowed answers is right."""
    log_posteriors = logits[..., :INSTRUMENTS].log_softmax(dim=-1)
    voicing = -log_posteriors.masked_fill(~allowed, -1e4).logsumexp(dim=-1).mean()
    playing = functional.binary_cross_entropy_with_logits(
        logits[..., INSTRUMENTS], instruments.nan_to_num(), weight=instruments.isfinite().float()
    )
    # Smoothing, since some labels are wrong. It also bounds what one frame can cost a path.
    return voicing - 0.02 * log_posteriors.mean() + 0.4 * playing
