"""What the built-in identification method computes from a clip before it looks at any model.

That is which frames have the voice, how much background and bandwidth there is, and for enrolment
the augmented copies that the GMMs are trained on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from pysnid.arrays import Floats, Frames, Mask
from pysnid.frontend.base import Features
from pysnid.frontend.harmonics import (
    BACKGROUND,
    GRID,
    LEAD,
    LEVEL,
    NUM_POINTS,
    PITCH,
    SALIENCE,
    SILENCE,
    WHOLE,
    Harmonics,
)
from pysnid.frontend.spectra import NATS_PER_DECIBEL
from pysnid.identification.match import best_case
from pysnid.identification.method import PreparedClip
from pysnid.identification.streams import Stream
from pysnid.voice.builtin import WIDTH
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import Voiceprint
from pysnid.voice.whisper import WhisperEmbedder

LEVEL_RANGE = 25 * NATS_PER_DECIBEL
CLIFF = 24 * NATS_PER_DECIBEL
CLIFF_HERTZ = 700.0
"""A filter, unlike a voice, takes the spectrum down by CLIFF within this distance, for good."""
LOWEST_CLIFF = 2500.0
QUIET_DB, BACKING_DB = -35.0, -17.0
"""`background_db` in a quiet room, and under backing as loud as the singer."""
COARSE_CHANGE = Stream(knee=1500, sizes=(0, 11, 0))

REMIX = "remix"
"""How the names begin of the front ends that only enrolment has."""


# For augmentation.
NOISE_DB = (-38.0, -5.0)
FRAMES_PER_NOISE = 10
SAME_PITCH_OCTAVES = 0.05


@dataclass(frozen=True)
class ClipAnalysis:
    """Measurements of one clip, none of which depends on its level.

    Attributes
    ----------
    rows
        The clip's frames of `Harmonics`.
    remixes
        Its frames of each `Remixed`, if the clip is for enrolment.
    """

    rows: Frames
    remixes: tuple[Frames, ...] = ()

    @property
    def seconds(self) -> float:
        """How long a voice is heard. The other properties need this to be more than none."""
        return int(self._harmonic.sum()) * Harmonics().shift

    @cached_property
    def voiced(self) -> Mask:
        """The frames to use. In quiet even a consonant is the singer's; under backing, not."""
        kept = self._loud.copy()
        salience = self.rows[:, SALIENCE] - np.percentile(self.rows[self._harmonic, SALIENCE], 85)
        for measure, limits in ((self._prominence, (-2.5, -1.3)), (salience, (-9, -2))):
            least = np.interp(self.background_db, (QUIET_DB, BACKING_DB), limits)
            # Most harmonic frames pass each test, so some pass both.
            modest = np.percentile(measure[self._harmonic], 40, method="lower")
            kept &= measure >= min(least, modest)
        return kept

    @property
    def held_seconds(self) -> float:
        """The time spent on held notes, of which speech has little."""
        octaves = np.log2(self.rows[:, PITCH])
        held = _smoothed(np.abs(octaves - _smoothed(octaves, 11)) < 0.04, 11) > 0.95
        return int(np.sum(held & self._harmonic)) * Harmonics().shift

    @cached_property
    def presence(self) -> float:
        """The share of the most harmonic frames that stand out and waver as a voice does."""
        salience = self.rows[self._loud, SALIENCE]
        cents = 1200 * np.abs(np.diff(np.log2(self.rows[:, PITCH]), prepend=0))
        wavering = _smoothed((cents > 6) & (cents < 150), 11) > 0.5
        alive = (wavering & (self._prominence > -1.3))[self._loud]
        return float(alive[salience >= np.percentile(salience, 70)].mean())

    @cached_property
    def background_db(self) -> float:
        """The level of the steady part of any backing or noise, relative to the voice."""
        rows = self.rows[self._harmonic]
        gap = np.percentile(rows[:, BACKGROUND], 30) - np.percentile(rows[:, LEVEL], 80)
        return float(gap / NATS_PER_DECIBEL)

    @cached_property
    def band(self) -> int:
        """How many points of the envelope lie below any low-pass filter."""
        peaks = np.percentile(self.rows[self.rows[:, LEVEL] > SILENCE, WHOLE], 97, axis=0)
        highest_beyond = np.maximum.accumulate(peaks[::-1])[::-1]
        further = np.minimum(np.searchsorted(GRID, GRID + CLIFF_HERTZ), NUM_POINTS - 1)
        brinks = (peaks - highest_beyond[further] > CLIFF) & (GRID > LOWEST_CLIFF)
        if not brinks.any():
            return NUM_POINTS
        foot = GRID[np.argmax(highest_beyond < peaks[brinks.argmax()] - CLIFF)]
        return int(np.searchsorted(GRID, foot - CLIFF_HERTZ / 2)) - 1

    def weights(self, band: int) -> Floats:
        """Weigh each voiced frame. A held vowel counts for less, since its frames repeat."""
        change = COARSE_CHANGE.features(self.rows[:, WHOLE], band).std(axis=1)
        # Under backing, most of the change is the drummer's.
        trust = np.interp(self.background_db, (BACKING_DB - 5, BACKING_DB), (1, 0))
        weights = np.clip(change[self.voiced], 0.1, 1.35) ** trust
        return np.asarray(weights / weights.sum())

    @cached_property
    def _harmonic(self) -> Mask:
        return np.asarray(self._loud & (self._prominence > -1.7))

    @cached_property
    def _loud(self) -> Mask:
        level = self.rows[:, LEVEL]
        sounding = level > SILENCE
        if not sounding.any():
            return np.asarray(sounding)
        return np.asarray(sounding & (level > np.percentile(level[sounding], 95) - LEVEL_RANGE))

    @cached_property
    def _prominence(self) -> Floats:
        """The harmonics against all the sound, in nats: about 0 for a voice alone."""
        return _smoothed(np.clip(self.rows[:, SALIENCE] - self.rows[:, LEVEL], -3, 1), 5)


def _smoothed(values: Floats | Mask, width: int) -> Floats:
    if len(values) == 0:
        return np.zeros(0)
    return np.convolve(np.pad(values, width // 2, mode="edge"), np.full(width, 1 / width), "valid")


class AnalysedClip(PreparedClip):
    """A clip with its analysis. It caches each stream's features and each embedding."""

    def __init__(self, clip: Features, scorer: Scorer, whisper: WhisperEmbedder) -> None:
        super().__init__(clip, scorer)
        self._whisper = whisper
        remixes = (clip[name] for name in clip if name.startswith(REMIX))
        self.analysis = ClipAnalysis(clip["harmonics"], tuple(remixes))
        self.weights = cache(self.analysis.weights)
        self._streams: dict[object, tuple[Frames, float]] = {}

    def in_stream(self, stream: Stream, columns: slice, band: int) -> tuple[Frames, float]:
        """Compute the stream's features of the voiced frames, and their `best_case`."""
        key = stream, columns.start, band
        if key not in self._streams:
            frames = stream.features(self.analysis.rows[:, columns], band)[self.analysis.voiced]
            self._streams[key] = frames, best_case(frames, self.weights(band))
        return self._streams[key]

    @cached_property
    def whisper_statistics(self) -> Floats:
        return self._whisper.statistics(self, np.flatnonzero(self.analysis.voiced))

    @cached_property
    def whisper_embedding(self) -> Floats:
        return np.asarray(self._whisper.embeddings(self.whisper_statistics[None])[0])

    @cached_property
    def voiceprint(self) -> Voiceprint:
        """The clip's voiceprint. A silent clip has an embedding of zeros."""
        silent = Voiceprint(0.0, {self.scorer.builtin.id: np.zeros(1 + WIDTH)})
        return self.scorer.voiceprint(self) or silent


AugmentedCopy: TypeAlias = tuple[Frames, Mask]
"""An envelope for every frame of a clip, and which of those frames to train on."""
Augmentation: TypeAlias = Callable[[ClipAnalysis], list[AugmentedCopy]]


def as_recorded(clip: ClipAnalysis) -> list[AugmentedCopy]:
    """Use the clip as it is."""
    return [(clip.rows[:, WHOLE], clip.voiced)]


def with_noise(clip: ClipAnalysis) -> list[AugmentedCopy]:
    """Make two copies under noise whose colour and level keep changing. Powers simply add."""
    envelopes = clip.rows[:, WHOLE]
    rng = np.random.default_rng(len(envelopes))
    level = _level(envelopes[clip.voiced]).mean()
    noises = (level + _noise(len(envelopes), rng) for _ in range(2))
    return [(np.logaddexp(envelopes, noise, dtype=np.float32), clip.voiced) for noise in noises]


def with_backing(clip: ClipAnalysis) -> list[AugmentedCopy]:
    """Use the clip, and the frames of its remixes in which the voice was still the lead."""
    copies = [(clip.rows[:, LEAD], clip.voiced)]
    for remix in clip.remixes:
        followed = np.abs(np.log2(remix[:, PITCH] / clip.rows[:, PITCH])) < SAME_PITCH_OCTAVES
        copies.append((remix[:, LEAD], clip.voiced & followed))
    return copies


def frames_of(copies: Sequence[AugmentedCopy], stream: Stream, band: int) -> Frames:
    """Gather the stream's features of the training frames, shape (n_frames, size)."""
    return np.concatenate([stream.features(envelopes, band)[kept] for envelopes, kept in copies])


def _noise(num_frames: int, rng: np.random.Generator) -> Floats:
    """Draw log envelopes of noise, at NOISE_DB, with a random slope, ripples and flutter."""
    count = num_frames // FRAMES_PER_NOISE + 1
    ripples = np.cos(np.pi * np.outer(np.arange(1, 7), np.linspace(0, 1, NUM_POINTS)))
    shapes = rng.normal(0, 0.35, (count, len(ripples))) @ ripples
    shapes -= rng.uniform(0.1, 1.8, (count, 1)) * np.log1p((GRID / 500) ** 2)
    shapes += (NATS_PER_DECIBEL * rng.uniform(*NOISE_DB, count) - _level(shapes))[:, None]
    steady = np.repeat(shapes, FRAMES_PER_NOISE, axis=0)[:num_frames]
    return steady + rng.normal(0, 0.6, steady.shape) + rng.normal(0, 0.4, (num_frames, 1))


def _level(envelopes: Floats) -> Floats:
    return np.asarray(np.log(np.exp(envelopes, dtype=np.float64) @ np.gradient(GRID)))
