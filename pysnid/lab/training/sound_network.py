"""Define the sound network in PyTorch, train it, and export the ONNX file of the detector."""

import copy
import logging
import pickle
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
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

from pysnid.arrays import Frames, Samples
from pysnid.errors import UserError
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.frontend.bands import NUM_BANDS, NUM_CUES, describe
from pysnid.frontend.spectra import spectra_of
from pysnid.lab.training.muon import Muon
from pysnid.lab.training.scenes import Material, Role, Scene, SceneMaker, TrainingClip
from pysnid.lab.training.sound_sets import read_sound_set
from pysnid.sound.network import INSTRUMENTS, POOLING, SHIPPED, Voicing, sealed
from pysnid.store.publishing import publishing

WIDTH = 96
DILATIONS = (1, 2, 4, 9, 3)


LARGEST = 64
"""Steps of the grid on each side of zero: what ONNX Runtime's `reduce_range` leaves of a byte."""


_PACKED = 4
"""Bands to a column. ONNX Runtime's integer convolutions are slow on few channels."""


RECORDS = (0.14, 0.0)
"""Each member's share of produced songs. They find voices in a band but cost some field clips, and
the mean of two members that err differently is steadier than either."""
EXAMPLES = 250
"""How many scenes set the ranges of the exported integers."""

logger = logging.getLogger(__name__)


class SoundModule(nn.Module):
    """Batches of rows to batches of logits, one answer for every POOLING rows."""

    ripple: Tensor

    def __init__(self) -> None:
        super().__init__()
        bands = torch.arange(NUM_BANDS)
        near = ((bands[:, None] - bands).abs() <= 7).float()
        self.register_buffer("ripple", 6 * (torch.eye(NUM_BANDS) - near / near.sum(dim=0)))
        self.partials = nn.Sequential(
            _layer(3, 16, (4, 5), stride=(2, 2), padding=(1, 2)),
            _layer(16, 32, (4, 3), stride=(2, 2), padding=(1, 1)),
            _layer(32, 32, (3, 3), stride=(1, 2), padding=(1, 1)),
            _layer(32, 48, (3, 3), stride=(1, 2), padding=(1, 1)),
        )
        self.cues = _layer(NUM_CUES, 32, (8, 1), stride=(4, 1), padding=(2, 0))
        self.across_bands = nn.Conv2d(48, WIDTH, (1, NUM_BANDS // 16), bias=False)
        self.merge = _layer(WIDTH + 48 + 32, WIDTH, (1, 1))
        self.context = nn.ModuleList(
            _layer(WIDTH, WIDTH, (1, 3), padding=(0, dilation), dilation=(1, dilation))
            for dilation in DILATIONS
        )
        self.answer = nn.Conv2d(WIDTH, INSTRUMENTS + 1, 1)

    def forward(self, rows: Tensor) -> Tensor:
        # PyTorch is quickest with the planes interleaved in memory.
        return self.logits(torch.stack(self.planes(rows), dim=3).permute(0, 3, 1, 2), rows)

    def planes(self, rows: Tensor) -> list[Tensor]:
        """Three pictures of the bands. Nothing in them is learned."""
        bands = rows[..., :NUM_BANDS]
        ripple = bands @ self.ripple
        # The glide cue, band by band. It is a product, which convolutions are slow to learn.
        around = functional.pad(ripple, (1, 1, 1, 1))
        slope = around[:, 1:-1, 2:] - around[:, 1:-1, :-2]
        glide = torch.tanh(slope * (around[:, 2:, 1:-1] - around[:, :-2, 1:-1]))
        return [3 * bands - 1.5, ripple, glide]

    def logits(self, planes: Tensor, rows: Tensor) -> Tensor:
        maps, cues = self.partials(planes), rows[..., NUM_BANDS:]
        heard = [
            self.across_bands(maps),
            maps.amax(dim=3, keepdim=True),
            self.cues(cues.transpose(1, 2).unsqueeze(3)),
        ]
        # Time goes last, where convolutions along it are quickest.
        state = self.merge(torch.cat(heard, dim=1)).transpose(2, 3)
        for layer in self.context:
            state = state + layer(state)
        logits: Tensor = self.answer(state).squeeze(2).transpose(1, 2)
        return logits


def _layer(
    inputs: int,
    outputs: int,
    size: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (0, 0),
    dilation: tuple[int, int] = (1, 1),
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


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
    return [torch.from_numpy(array) for array in (rows, allowed, instruments)]


def _loss(logits: Tensor, allowed: Tensor, instruments: Tensor) -> Tensor:
    """Cross-entropy, in which any of the allowed answers is right."""
    log_posteriors = logits[..., :INSTRUMENTS].log_softmax(dim=-1)
    voicing = -log_posteriors.masked_fill(~allowed, -1e4).logsumexp(dim=-1).mean()
    playing = functional.binary_cross_entropy_with_logits(
        logits[..., INSTRUMENTS], instruments.nan_to_num(), weight=instruments.isfinite().float()
    )
    # Smoothing, since some labels are wrong. It also bounds what one frame can cost a path.
    return voicing - 0.02 * log_posteriors.mean() + 0.4 * playing


@torch.no_grad()
def rounded(module: SoundModule, examples: Tensor) -> SoundModule:
    """A copy in which each filter but the last layer's lies on a grid of its own."""
    module = copy.deepcopy(module).eval()
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
    hooks = [
        layer.register_forward_pre_hook(_round) for layer in layers if layer is not module.answer
    ]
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


def train(sets: Sequence[tuple[Path, float]], out: Path, schedule: Schedule, seed: int) -> None:
    """Each set comes with its weight. `out` gets the model and a list of what it learned from."""
    with publishing(out, "pysnid sounds train", [folder for folder, _ in sets]) as draft:
        clips = [(_load(folder), weight) for folder, weight in sets]
        material = Material(clips)
        needed = (Role.SOLO, Role.GROUP, Role.SPEECH, Role.INSTRUMENT)
        if lacking := [role.name.lower() for role in needed if not material.has(role)]:
            raise UserError(f"no set has a clip of {' or '.join(lacking)} to learn from")
        with ProcessPoolExecutor(len(RECORDS)) as pool:
            trained = pool.map(partial(_member, material, schedule), count(seed), RECORDS)
            members = [*map(pickle.loads, trained)]
        examples = _examples(material, min(schedule.steps, EXAMPLES), seed)
        (draft / SHIPPED.name).write_bytes(to_onnx(members, examples))
        rows = [
            (folder.name, weight, len(of_set), f"{sum(clip.duration for clip in of_set) / 60:.1f}")
            for (folder, _), (of_set, weight) in zip(sets, clips, strict=True)
        ]
        write_spreadsheet(draft / "sets.csv", ("set", "weight", "clips", "minutes"), rows)


def _member(material: Material, schedule: Schedule, seed: int, records: float) -> bytes:
    torch.set_num_threads(1)  # So that the weights do not depend on the number of cores.
    torch.set_flush_denormal(True)
    # As bytes, or PyTorch would pass each tensor back through shared memory and a socket.
    return pickle.dumps(fit(material, schedule, seed, records))


def _examples(material: Material, number: int, seed: int) -> list[Frames]:
    maker = SceneMaker(material, np.random.default_rng(seed), rooms=number, records=max(RECORDS))
    return [maker.make().rows for _ in range(number)]


def _load(folder: Path) -> list[TrainingClip]:
    data, labels = read_sound_set(folder)
    logger.info("Reading %d clips of %s", len(labels), folder.name)
    return [TrainingClip(clip.audio.read(), *labels[id_]) for id_, clip in data.utterances.items()]
