"""The sound network in PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pysnid.frontend.bands import NUM_BANDS, NUM_CUES
from pysnid.sound.network import INSTRUMENTS

WIDTH = 96
DILATIONS = (1, 2, 4, 9, 3)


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
            _layer(WIDTH, WIDTH, (1, 3), padding=(0, each), dilation=(1, each))
            for each in DILATIONS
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
