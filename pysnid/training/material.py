"""Labelled clips in memory, and a balanced draw from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.sound.network import Voicing


class Role(Enum):
    """What a clip can be in a scene."""

    SOLO = auto()
    GROUP = auto()
    SPEECH = auto()
    INSTRUMENT = auto()
    NOISE = auto()
    UNSURE = auto()
    """Instruments, perhaps with a voice. No scene uses it until it is settled."""


@dataclass(frozen=True)
class TrainingClip:
    samples: Samples
    voicing: Voicing | None
    instruments: bool | None
    """Like `voicing`, None where it is not known."""

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @cached_property
    def level(self) -> float:
        """The root mean square of its louder half, so that pauses do not count."""
        size = min(SAMPLE_RATE // 10, len(self.samples))
        blocks = self.samples[: len(self.samples) // size * size].reshape(-1, size)
        powers = np.sort(blocks.var(axis=1))
        return float(np.sqrt(powers[len(powers) // 2 :].mean())) or 1.0

    @property
    def role(self) -> Role:
        if self.voicing is None:
            return Role.UNSURE
        if self.voicing is Voicing.NONE:
            return Role.NOISE if self.instruments is False else Role.INSTRUMENT
        return Role[self.voicing.name]


class Material:
    """Sets of clips, each with a weight: its share of every role that it can fill."""

    def __init__(self, sets: Sequence[tuple[Sequence[TrainingClip], float]]) -> None:
        self._sets = sets
        self._index()

    def settle(self, is_voiceless: Callable[[Samples], bool]) -> int:
        """Take the unsure clips that pass this test for instruments alone, and say how many."""

        def settled(clip: TrainingClip) -> TrainingClip:
            passes = clip.role is Role.UNSURE and clip.instruments and is_voiceless(clip.samples)
            return replace(clip, voicing=Voicing.NONE) if passes else clip

        before = len(self._clips[Role.UNSURE])
        self._sets = [([*map(settled, clips)], weight) for clips, weight in self._sets]
        self._index()
        return before - len(self._clips[Role.UNSURE])

    def _index(self) -> None:
        self._clips: dict[Role, list[TrainingClip]] = {role: [] for role in Role}
        shares: dict[Role, list[float]] = {role: [] for role in Role}
        for clips, weight in self._sets:
            for role in Role:
                own = [clip for clip in clips if clip.role is role and clip.samples.any()]
                lengths = np.array([len(clip.samples) for clip in own])
                self._clips[role] += own
                shares[role].extend(weight * lengths / lengths.sum())
        self._limits = {role: np.cumsum(each) for role, each in shares.items()}

    def has(self, role: Role) -> bool:
        return bool(self._clips[role])

    def draw(self, role: Role, rng: np.random.Generator) -> TrainingClip:
        limits = self._limits[role]
        return self._clips[role][int(np.searchsorted(limits, rng.random() * limits[-1]))]
