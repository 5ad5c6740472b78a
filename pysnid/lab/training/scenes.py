"""Training examples for the sound network: labelled clips, spliced, mixed and augmented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import soxr
from scipy import ndimage

from pysnid.arrays import SAMPLE_RATE, Floats, Frames, Mask, Samples
from pysnid.frontend.bands import describe
from pysnid.frontend.spectra import HOP, spectra_of
from pysnid.lab.mixers.synthesis import coloured
from pysnid.lab.training.augmentation import Acoustics
from pysnid.simulate.room import at_level, control_gain, from_db
from pysnid.simulate.tape import faded
from pysnid.sound.network import POOLING, Voicing

LENGTH = 64
"""The network's answers in a scene: about 5 s."""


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
                in_role = [clip for clip in clips if clip.role is role and clip.samples.any()]
                lengths = np.array([len(clip.samples) for clip in in_role])
                self._clips[role] += in_role
                shares[role].extend(weight * lengths / lengths.sum())
        self._limits = {role: np.cumsum(values) for role, values in shares.items()}

    def has(self, role: Role) -> bool:
        return bool(self._clips[role])

    def draw(self, role: Role, rng: np.random.Generator) -> TrainingClip:
        limits = self._limits[role]
        return self._clips[role][int(np.searchsorted(limits, rng.random() * limits[-1]))]


_SHARES = {
    Role.SOLO: 0.37,
    Role.GROUP: 0.19,
    Role.SPEECH: 0.21,
    Role.INSTRUMENT: 0.20,
    Role.NOISE: 0.03,
}
_SINGING = (Role.SOLO, Role.GROUP)
_TEMPOS = {Role.SOLO: (0.85, 1.45), Role.GROUP: (0.85, 1.45), Role.SPEECH: (0.65, 1.15)}


class Scene(NamedTuple):
    rows: Frames
    allowed: Mask
    """Answers by Voicing: which are right. Where the label leaves it open, several are."""
    instruments: Floats
    """For each answer 1 or 0, or NaN where it is not known."""


@dataclass
class _Track:
    """A segment of sound with its labels."""

    samples: Samples
    allowed: Mask
    instruments: Floats


class SceneMaker:
    def __init__(
        self, material: Material, rng: np.random.Generator, rooms: int = 300, records: float = 0.0
    ) -> None:
        """`records` is the share of scenes that are produced songs."""
        self._records = records if all(map(material.has, (Role.SOLO, Role.INSTRUMENT))) else 0.0
        self._material, self._rng, self._conditions = material, rng, Acoustics(rng, rooms)
        self._roles = [role for role in _SHARES if material.has(role)]
        shares = np.array([_SHARES[role] for role in self._roles])
        self._shares = shares / shares.sum()

    def make(self) -> Scene:
        rng, role = self._rng, self._role()
        if self._chance(self._records):
            return self._record()
        # Chant is quicker than the songs that we have, and recitation slower than the talk.
        tempo = rng.uniform(*_TEMPOS.get(role, (0.8, 1.2)))
        hop = round(HOP * tempo) if self._chance(0.6) else HOP
        has_band = self._material.has(Role.INSTRUMENT) and self._chance(
            0.42 if role in _SINGING else 0.15 * (role is not Role.NOISE)
        )
        scene = self._foreground(role, POOLING * hop, pauses=0.3 if has_band else 0.15)
        is_reverberant = self._chance(0.6 if role in (Role.SPEECH, Role.SOLO) else 0.45)
        in_one_room = not has_band or self._chance(0.5)
        if is_reverberant and not in_one_room:
            scene.samples = self._conditions.reverberate(scene.samples)
        if has_band:
            self._accompany(scene, rng.uniform(-14, 7 if role in _SINGING else -3))
        if is_reverberant and in_one_room:
            scene.samples = self._conditions.reverberate(scene.samples)
        return self._heard(scene, hop)

    def _record(self) -> Scene:
        """A produced song: a treated voice, deep in a dense band. Some are rapped."""
        rng, is_rap = self._rng, self._material.has(Role.SPEECH) and self._chance(0.15)
        hop = round(HOP * rng.uniform(1.0, 1.6))
        role = Role.SPEECH if is_rap else Role.SOLO
        scene = self._foreground(role, POOLING * hop, pauses=0.3, splicing=0)
        scene.allowed[:, Voicing.SOLO] |= scene.allowed[:, Voicing.SPEECH]
        scene.allowed[:, Voicing.SPEECH] = False
        scene.samples = control_gain(scene.samples, 9)
        if self._chance(0.35):
            scene.samples = self._conditions.double(scene.samples)
            scene.allowed[:, Voicing.GROUP] |= scene.allowed[:, Voicing.SOLO]
        if self._chance(0.35):
            scene.samples = self._conditions.echo(scene.samples)
        if self._chance(0.5):
            scene.samples = self._conditions.reverberate(scene.samples)
        # A host turns the music down and a rapper does not, which is all that tells them apart.
        self._accompany(scene, rng.uniform(1 if is_rap else -3, 8))
        return self._heard(scene, hop)

    def _heard(self, scene: _Track, hop: int) -> Scene:
        spectra = spectra_of(self._recorded(scene.samples), hop)
        spectra *= self._conditions.microphone()
        return Scene(describe(spectra)[0], scene.allowed, scene.instruments)

    def _foreground(self, role: Role, step: int, pauses: float, splicing: float = 0.45) -> _Track:
        """Pieces end to end, each `step` samples to an answer. Often their roles change quickly."""
        rng, is_spliced = self._rng, self._chance(splicing)
        pieces: list[_Track] = []
        while left := LENGTH - sum(len(piece.allowed) for piece in pieces):
            if self._chance(pauses):
                pieces.append(_silence(min(left, int(rng.integers(4, 32))), step))
                continue
            length = min(left, int(rng.integers(10, 40))) if is_spliced else left
            if role is Role.GROUP and self._material.has(Role.SOLO) and self._chance(0.15):
                pieces.append(self._soloists_together(length, step))
            else:
                pieces.append(self._piece(role, length, step))
            pieces[-1].samples *= from_db(rng.uniform(-5, 5))
            role = self._next(role) if is_spliced else role
        return _Track(
            np.concatenate([piece.samples for piece in pieces]),
            np.concatenate([piece.allowed for piece in pieces]),
            np.concatenate([piece.instruments for piece in pieces]),
        )

    def _piece(self, role: Role, length: int, step: int) -> _Track:
        """Up to `length` answers from one clip, at about unit level and often at another pitch."""
        rng, clip = self._rng, self._material.draw(role, self._rng)
        octaves = rng.uniform(-0.7, 0.4) if role is Role.INSTRUMENT else rng.uniform(-0.25, 0.25)
        speed = 2**octaves if self._chance(0.7) else 1.0
        length = max(1, min(length, int(len(clip.samples) / speed / step)))
        needed = round(length * step * speed)
        samples = clip.samples[rng.integers(max(len(clip.samples) - needed, 0) + 1) :][:needed]
        if speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE, "LQ")
        samples = np.pad(samples, (0, max(length * step - len(samples), 0)))[: length * step]
        if role is Role.SOLO and self._chance(0.08):
            samples = self._roughened(samples)
        piece = _Track(faded(samples / clip.level), *_labels(length))

        power = piece.samples.reshape(length, step).var(axis=1)
        # A breath belongs to its phrase. Between a sure sound and a sure pause, either is right.
        sounding = _bridged(power > from_db(-15) ** 2, 5)
        possible = ndimage.maximum_filter1d(_bridged(power > from_db(-28) ** 2, 9), 3)
        if clip.voicing not in (None, Voicing.NONE):
            piece.allowed[:, Voicing.NONE] = ~sounding
            piece.allowed[:, clip.voicing] = possible
        if clip.instruments is not False:
            piece.instruments[:] = np.where(sounding & bool(clip.instruments), 1, np.nan)
        return piece

    def _roughened(self, samples: Samples) -> Samples:
        """A growl puts partials between the harmonics, as a second voice would."""
        rng, times = self._rng, np.arange(len(samples), dtype=np.float32) / SAMPLE_RATE
        wobble = rng.uniform(0, 6) * np.sin(2 * np.pi * rng.uniform(1, 7) * times)
        growl = np.sin(2 * np.pi * rng.uniform(30, 110) * times + wobble)
        return np.asarray(samples * (1 + rng.uniform(0.2, 0.7) * growl), dtype=np.float32)

    def _soloists_together(self, length: int, step: int) -> _Track:
        voices = [self._piece(Role.SOLO, length, step) for _ in range(self._rng.choice([2, 2, 3]))]
        length = min(len(voice.allowed) for voice in voices)
        together = _silence(length, step)
        for voice in voices:
            together.samples += voice.samples[: length * step] * self._rng.uniform(0.5, 0.9)
            together.instruments = np.maximum(together.instruments, voice.instruments[:length])
        fewest = np.sum([~voice.allowed[:length, Voicing.NONE] for voice in voices], axis=0)
        most = np.sum([voice.allowed[:length, Voicing.SOLO] for voice in voices], axis=0)
        together.allowed[:, Voicing.NONE] = fewest == 0
        together.allowed[:, Voicing.SOLO] = (fewest <= 1) & (most >= 1)
        together.allowed[:, Voicing.GROUP] = most >= 2
        return together

    def _accompany(self, scene: _Track, decibels: float) -> None:
        step, band = len(scene.samples) // LENGTH, np.zeros_like(scene.samples)
        for _ in range(self._rng.choice([1, 1, 2])):
            at = 0
            while at < LENGTH:
                piece = self._piece(Role.INSTRUMENT, LENGTH - at, step)
                band[at * step :][: len(piece.samples)] += piece.samples
                scene.instruments[at:][: len(piece.allowed)] = np.where(
                    (piece.instruments == 1) | (scene.instruments[at:][: len(piece.allowed)] == 1),
                    1,
                    np.nan,
                )
                at += len(piece.allowed)
        scene.samples += at_level(band, from_db(decibels))

    def _recorded(self, samples: Samples) -> Samples:
        rng = self._rng
        if self._material.has(Role.NOISE) and self._chance(0.15):
            crowd = self._piece(Role.NOISE, LENGTH, len(samples) // LENGTH).samples
            samples = samples + np.resize(crowd, len(samples)) * from_db(rng.uniform(-28, -6))
        if self._chance(0.65):
            samples = samples + self._conditions.noise(len(samples)) * from_db(rng.uniform(-45, -7))
        if self._chance(0.12):
            # Insects, rain or a wax cylinder blur a soloist's harmonics until they look like many.
            din = coloured(self._conditions.noise(len(samples)), rng, 3, tilt=rng.uniform(-1, 9))
            samples = samples + din * from_db(rng.uniform(-12, 1))
        if self._chance(0.12):
            samples = np.tanh(samples * rng.uniform(0.3, 1.5))
        return control_gain(samples) if self._chance(0.1) else samples

    def _next(self, role: Role) -> Role:
        """A call is often answered."""
        if role in _SINGING and self._chance(0.35):
            answer = Role.GROUP if role is Role.SOLO else Role.SOLO
            return answer if self._material.has(answer) else role
        return self._role() if self._chance(0.6) else role

    def _role(self) -> Role:
        return self._roles[self._rng.choice(len(self._roles), p=self._shares)]

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _labels(length: int) -> tuple[Mask, Floats]:
    """Those of silence."""
    allowed = np.zeros((length, len(Voicing)), dtype=bool)
    allowed[:, Voicing.NONE] = True
    return allowed, np.zeros(length, dtype=np.float32)


def _silence(length: int, step: int) -> _Track:
    return _Track(np.zeros(length * step, dtype=np.float32), *_labels(length))


def _bridged(mask: Mask, gap: int) -> Mask:
    bridged: Mask = ndimage.minimum_filter1d(ndimage.maximum_filter1d(mask, gap), gap)
    return bridged
