"""The default method: per-person GMMs of the envelope at the voice's harmonics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Frames
from pysnid.errors import UserError
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.harmonics import LEAD, NUM_POINTS, WHOLE, Harmonics, Remixed
from pysnid.gmm import Gmm, log_likelihoods, train_gmm
from pysnid.identification.clip import Clip
from pysnid.identification.lessons import Lesson, as_recorded, with_backing, with_noise
from pysnid.identification.method import Method, Mixture, Verdict, Voice
from pysnid.identification.strangers import Match, misfit
from pysnid.identification.streams import Stream


@dataclass(frozen=True)
class Expert:
    """One way to look at a voice. Each errs differently, so their scores are added."""

    columns: slice
    stream: Stream
    weight: float
    lessons: Mapping[str, tuple[Lesson, int]]
    """By name, what each of its mixtures learns from and how many components it may have."""


BASS = Stream(knee=1000, sizes=(24, 12, 0))
TREBLE = Stream(knee=6000, sizes=(24, 15, 0))
MOTION = Stream(knee=1500, sizes=(0, 20, 12))

EXPERTS = (
    Expert(LEAD, BASS, 0.5, {"lead": (with_backing, 96)}),
    Expert(LEAD, TREBLE, 0.5, {"lead-treble": (with_backing, 64)}),
    Expert(WHOLE, BASS, 0.3, {"whole": (as_recorded, 32), "whole-noisy": (with_noise, 48)}),
    Expert(WHOLE, TREBLE, 0.3, {"treble": (as_recorded, 32), "treble-noisy": (with_noise, 48)}),
    Expert(WHOLE, MOTION, 0.6, {"motion": (as_recorded, 32), "motion-noisy": (with_noise, 32)}),
)
WHOLE_SHARE = {-40.0: 0.85, -24.0: 0.5, -18.0: 0.0}
"""How much of the score comes from the WHOLE envelope, by the background's level in decibels."""
ACCOMPANIED_DB = -21.0


@dataclass(frozen=True)
class DefaultMethod(Method):
    """Several small GMMs per person, each adapted by MAP, with no UBM."""

    name = "default"

    remixes: int = 2
    """How many times each enrolment clip is also heard with generated backing."""
    frames_per_component: int = 40
    iterations: int = 5
    added_variance: float = 0.01
    relevance: float = 16.0
    frame_limit: float = 12.0
    """The most that one frame can count against a person, in nats."""
    min_confidence: float = 0.5
    """Below this, the answer is `unknown`."""

    def __post_init__(self) -> None:
        if min(self.frames_per_component, self.relevance, self.frame_limit) <= 0:
            raise UserError("frames-per-component, relevance and frame-limit must be positive")
        if not 0 <= self.remixes <= 20:
            raise UserError("remixes must be from 0 to 20")

    def test_front_ends(self) -> dict[str, FrontEnd]:
        return {"harmonics": Harmonics()}

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        return self.test_front_ends() | {f"remix{n}": Remixed(n) for n in range(self.remixes)}

    def voiced_seconds(self, clip: Features) -> float:
        return Clip(clip["harmonics"]).seconds

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        heard = self._heard(clips)
        seconds = [clip.seconds for clip in heard]
        band = int(_median([clip.band for clip in heard], seconds))
        background_db = _median([clip.background_db for clip in heard], seconds)
        wide = [clip for clip in heard if clip.band >= band]
        mixtures = {}
        for expert in EXPERTS:
            for name, (lesson, most) in expert.lessons.items():
                frames = np.concatenate([lesson(clip, expert.stream, band) for clip in wide])
                size = min(most, 1 + len(frames) // self.frames_per_component)
                gmm = train_gmm(frames, size, seed, self.iterations, self.added_variance)
                mixtures[name] = Mixture.unadapted(gmm)
        held = sum(clip.held_seconds for clip in wide)
        voice = Voice(mixtures, {"band": band, "background_db": background_db, "held": held})
        return self._adapted(voice, [clip for clip in heard if clip.band < band])

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        return self._adapted(voice, self._heard(clips))

    def judge(self, voices: Sequence[Voice], clip: Features) -> Verdict:
        """A score is nats per frame, in the band that the clip and all the voices share."""
        heard = Clip(clip["harmonics"])
        if heard.seconds == 0:
            return Verdict(np.zeros(len(voices)), confidence=0.0, recognised=False)
        band = min(heard.band, *(_band(voice) for voice in voices))
        background_db = max(heard.background_db, *(v.facts["background_db"] for v in voices))
        whole_share = np.interp(background_db, list(WHOLE_SHARE), list(WHOLE_SHARE.values()))
        weights = heard.weights(band)
        scores, fits = np.zeros(len(voices)), []
        for expert in EXPERTS:
            share = whole_share if expert.columns == WHOLE else 1 - whole_share
            if share > 0:
                frames = heard.features(expert.columns, expert.stream, band)
                densities = self._densities(voices, expert, frames, band)
                floor = densities.max(axis=1, keepdims=True) - self.frame_limit
                scores += share * expert.weight * (weights @ np.maximum(densities, floor))
                fits.append((frames, densities))
        best, breadth = int(scores.argmax()), band / NUM_POINTS
        frames, densities = fits[0]
        confidence = Match(
            misfit(frames, densities[:, best], weights) / breadth,
            (scores[best] - np.delete(scores, best).max(initial=-np.inf)) / breadth,
            voices[best].facts["held"],
            background_db,
            heard.presence,
        ).confidence()
        return Verdict(scores, confidence, recognised=confidence >= self.min_confidence)

    def _heard(self, clips: Sequence[Features]) -> list[Clip]:
        return [
            Clip(clip["harmonics"], tuple(clip[f"remix{n}"] for n in range(self.remixes)))
            for clip in clips
        ]

    def _adapted(self, voice: Voice, clips: Sequence[Clip]) -> Voice:
        mixtures, own_band = dict(voice.mixtures), _band(voice)
        for clip in clips:
            band = min(clip.band, own_band)
            for expert in EXPERTS:
                if expert.columns == WHOLE and clip.background_db > ACCOMPANIED_DB:
                    continue
                for name, (lesson, _) in expert.lessons.items():
                    frames = lesson(clip, expert.stream, band)
                    mixtures[name] = expert.stream.adapted(mixtures[name], own_band, frames, band)
        held = voice.facts["held"] + sum(clip.held_seconds for clip in clips)
        return Voice(mixtures, {**voice.facts, "held": held})

    def _densities(
        self, voices: Sequence[Voice], expert: Expert, frames: Frames, band: int
    ) -> Frames:
        """Frames by voices, from whichever of the expert's mixtures suits the clip best."""

        def gmm(voice: Voice, name: str) -> Gmm:
            adapted = voice.mixtures[name].gmm(self.relevance)
            return expert.stream.narrowed(adapted, _band(voice), band)

        each = (log_likelihoods([gmm(v, name) for v in voices], frames) for name in expert.lessons)
        return max(each, key=lambda densities: float(densities.mean(axis=0).max()))


def _band(voice: Voice) -> int:
    return int(voice.facts["band"])


def _median(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
