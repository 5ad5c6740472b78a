"""Define the voice network in PyTorch, and train it on all the data and for each fold.

The loss is contrastive: two augmented clips of one person must be nearest to each other.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pysnid.arrays import Floats, Frames, Samples
from pysnid.errors import UserError
from pysnid.frontend.mfcc import dct_matrix
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.frontend.timbre import APERIODICITY, GRID, LEVEL, NUM_CEPSTRA, PITCH
from pysnid.frontend.whisper import Stem
from pysnid.lab.training.augmentation import LENGTH, Identity, VoiceAugmenter
from pysnid.lab.training.back_end import fit_cohort, fit_whitening, folds_of
from pysnid.lab.training.muon import Muon
from pysnid.lab.training.sound_sets import read_sound_set
from pysnid.simulate.tape import cut_phrases
from pysnid.sound.network import Voicing
from pysnid.store.publishing import publishing
from pysnid.voice.builtin import FRAMES_PER_WINDOW, LAYERS, WIDTH, BuiltinNetwork
from pysnid.voice.scorer import COHORT, NETWORK, WHITENING, Scorer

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
        """Sum the embeddings of each clip's windows, shape (n_clips, WIDTH)."""
        state = (takes.reshape(-1, len(self.centre)) - self.centre) / self.spread
        for depth, (linear, norm) in enumerate(zip(self.linears, self.norms, strict=True)):
            state = norm(linear(state)).relu() + (state if depth else 0)
        answers: Tensor = self.last(state).reshape(len(takes), -1, 1 + WIDTH)
        return (answers[..., 1:] * answers[..., :1].sigmoid()).sum(dim=1)

    @torch.no_grad()
    def export(self) -> BuiltinNetwork:
        """Convert to plain matrices, folding each normalisation into the layer beside it."""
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
    """Train the network, drawing each identity in proportion to its weight."""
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
    """Draw two clips of each person, and give each a random pitch shift and equalisation."""
    drawn = []
    for person in people:
        for parity in (0, 1):
            index = 2 * rng.integers(len(person.takes) // 2) + parity
            first = rng.integers(FRAMES_PER_WINDOW)
            drawn.append(person.takes[index, first : first + LENGTH])
    takes = np.array(drawn)
    decibels = rng.normal(0, 2.5, (len(takes), 7)) * (rng.random((len(takes), 1)) < 0.7)
    decibels += rng.normal(0, 2, (len(people), 7)).repeat(2, axis=0)
    octaves = np.stack([np.interp(np.log2(GRID / 125), range(7), one) for one in np.eye(7)])
    cepstra = NATS_PER_DECIBEL * decibels @ octaves @ dct_matrix(len(GRID), NUM_CEPSTRA + 1)[:, 1:]
    takes[..., LEVEL + 1 : APERIODICITY] += cepstra[:, None]
    takes[..., PITCH] += rng.normal(0, 0.15, (len(takes), 1))
    return takes


def _loss(sums: Tensor) -> Tensor:
    """A softmax over cosines with an additive margin, in which each clip picks its partner."""
    embeddings, partners = functional.normalize(sums), torch.arange(len(sums)) ^ 1
    cosines = embeddings @ embeddings.T - MARGIN * functional.one_hot(partners)
    return functional.cross_entropy(SCALE * cosines - 1e4 * torch.eye(len(sums)), partners)


class VoiceSet(NamedTuple):
    folder: Path
    """A data directory with utt2sound. Its solos and speech are learned, over its instruments."""
    weight: float
    fold: int
    """The fold that leaves it out, or 0 for none."""


class _Audio(NamedTuple):
    voices: list[Samples]
    """Each person's phrases, end to end."""
    songs: list[list[Samples]]
    """Each singer's sung phrases."""
    tracks: list[Samples]


def train(sets: Sequence[VoiceSet], out: Path, steps: int, stem: Stem | None, seed: int) -> None:
    """Train the voice network, the cohort and the whitening, on all sets and for each fold.

    `stem` computes the Whisper features. Without it, the whitening is the one that ships.
    """
    torch.set_num_threads(1)  # So that the weights do not depend on the number of cores.
    torch.set_flush_denormal(True)
    with publishing(out, "pysnid voices train", [voice_set.folder for voice_set in sets]) as draft:
        audio = {voice_set: _read(voice_set.folder) for voice_set in sets}
        backing = [track for of_set in audio.values() for track in of_set.tracks]
        augmenter = VoiceAugmenter(backing, np.random.default_rng(seed), rooms=min(steps, 200))
        people: dict[VoiceSet, list[Identity]] = {}
        moments: dict[VoiceSet, list[Floats]] = {}
        for voice_set, (voices, _, _) in audio.items():
            logger.info("Recording %d people of %s", len(voices), voice_set.folder.name)
            people[voice_set], moments[voice_set] = [], []
            for voice in voices:
                people[voice_set] += augmenter.identities(voice)
            if stem:
                for voice in voices:
                    moments[voice_set] += augmenter.stem_moments(voice, stem)
        for name, fold in folds_of(voice_set.fold for voice_set in sets).items():
            identities, weights, kept_moments, songs = [], [], [], []
            for voice_set in sets:
                if voice_set.fold == fold:
                    continue
                for identity in people[voice_set]:
                    identities.append(identity)
                    weights.append(voice_set.weight / len(people[voice_set]))
                kept_moments += moments[voice_set]
                songs += audio[voice_set].songs
            if not identities:
                raise UserError(f"the network {name!r} has nobody to learn from")
            module = fit_network(identities, np.array(weights), steps, seed)
            whitening = fit_whitening(kept_moments) if kept_moments else Scorer().whisper_whitening
            cohort = fit_cohort(songs, seed)
            (draft / name).mkdir()
            np.savez(draft / name / COHORT, allow_pickle=False, **cohort)
            np.savez(draft / name / NETWORK, allow_pickle=False, **module.export().layers)
            np.savez(draft / name / WHITENING, allow_pickle=False, **whitening._asdict())


def _read(folder: Path) -> _Audio:
    data, labels = read_sound_set(folder)
    audio = _Audio([], [], [])
    for clips in data.by_speaker().values():
        phrases = []
        for clip in clips:
            voicing = labels[clip.id].voicing
            if voicing in (Voicing.SOLO, Voicing.SPEECH):
                phrases += [(voicing, phrase) for phrase in cut_phrases(clip.audio.read())]
        if phrases:
            audio.voices.append(np.concatenate([phrase for _, phrase in phrases]))
        if sung := [phrase for voicing, phrase in phrases if voicing is Voicing.SOLO]:
            audio.songs.append(sung)
        audio.tracks.extend(c.audio.read() for c in clips if labels[c.id] == (Voicing.NONE, True))
    return audio
