"""The default method with the built-in network: GMMs of the envelope at the voice's harmonics.

Whisper features give a second score for who sings, and the network one for whether it is a
stranger.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.frontend.base import Features, FrontEnd
from pysnid.frontend.harmonics import GRID, LEAD, NUM_POINTS, WHOLE, Harmonics, Remixed
from pysnid.frontend.timbre import Timbre
from pysnid.frontend.whisper import Stem
from pysnid.identification.clip import (
    BACKING_DB,
    REMIX,
    AnalysedClip,
    Augmentation,
    ClipAnalysis,
    as_recorded,
    frames_of,
    with_backing,
    with_noise,
)
from pysnid.identification.match import EnrolledSet, Match, band_of, over_cohort, without_room_bias
from pysnid.identification.method import Comparison, DefaultSettings, Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import train_gmm
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import LEAST_SECONDS
from pysnid.voice.voiceprint import Voiceprint
from pysnid.voice.whisper import WHISPER, WhisperEmbedder


@dataclass(frozen=True)
class GmmFamily:
    """The GMMs of one kind of envelope. A voice has one for each augmentation and each stream.

    Attributes
    ----------
    columns
        The envelope's columns in `Harmonics`.
    augmentations
        By name, how the training frames are made, and the most components that a GMM may have.
    streams
        By name, the features. Each stream makes different errors, so their scores are averaged.
    """

    columns: slice
    augmentations: Mapping[str, tuple[Augmentation, int]]
    streams: Mapping[str, Stream]


IN_A_MIX = GmmFamily(
    LEAD,
    {"backing": (with_backing, 96)},
    {
        "mel": Stream(knee=1000, sizes=(24, 12, 0)),
        "bass": Stream(knee=400, sizes=(24, 12, 0)),
        "treble": Stream(knee=3000, sizes=(24, 15, 0)),
    },
)
ALONE = GmmFamily(
    WHOLE,
    {"quiet": (as_recorded, 32), "noise": (with_noise, 48)},
    {
        "mel": Stream(knee=700, sizes=(16, 14, 0)),
        "middle": Stream(knee=2000, sizes=(20, 15, 0)),
        "treble": Stream(knee=8000, sizes=(22, 15, 0)),
        "mel-motion": Stream(knee=1000, sizes=(0, 16, 14)),
        "treble-motion": Stream(knee=8000, sizes=(0, 20, 12)),
    },
)
ALONE_SHARE = {-40.0: 0.85, -23.0: 0.55, -18.0: 0.0}
"""How much of the score comes from ALONE, by `ClipAnalysis.background_db`."""
ACCOMPANIED_DB = -21.0
"""A clip with more background than this adapts only IN_A_MIX, and not the Whisper embedding."""
NO_VOICE = 0.1
"""A clip with less `ClipAnalysis.presence` than this is not learned from."""
WHISPER_HERTZ = 5000.0
"""Whisper features cannot be narrowed as a GMM can, so they are unused in a lower band."""


@dataclass(frozen=True)
class DefaultMethod(DefaultSettings):
    """Several small GMMs per person, each adapted by MAP, with no UBM."""

    def front_ends(self) -> dict[str, FrontEnd]:
        whisper = {"stem": Stem(self.encoder)} if self.encoder else {}
        return {"harmonics": Harmonics(), "timbre": Timbre(), **whisper}

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        return self.front_ends() | {f"{REMIX}{n}": Remixed(n) for n in range(self.remixes)}

    def voiced_seconds(self, clip: Features) -> float:
        analysis = self.prepared(clip).analysis
        return analysis.seconds if analysis.seconds and analysis.presence > NO_VOICE else 0.0

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        analyses = [self.prepared(clip).analysis for clip in clips]
        seconds = [clip.seconds for clip in analyses]
        band = int(_weighted_median([clip.band for clip in analyses], seconds))
        background_db = _weighted_median([clip.background_db for clip in analyses], seconds)
        # Clips with the usual bandwidth train the GMMs. Narrower ones only adapt them afterwards.
        wide = [clip for clip in analyses if clip.band >= band]
        mixtures: dict[str, Mixture] = {}
        for name, _, frames, most in _training_sets((IN_A_MIX, ALONE), wide, band):
            size = min(most, 1 + len(frames) // self.frames_per_component)
            start = seed + len(mixtures)
            gmm = train_gmm(frames, size, start, self.iterations, self.added_variance)
            mixtures[name] = Mixture.unadapted(gmm)
        held = sum(clip.held_seconds for clip in wide)
        voice = Voice(mixtures, {"band": band, "background_db": background_db, "held": held})
        voice = self._adapted(voice, [clip for clip in analyses if clip.band < band])
        return replace(voice, voiceprint=self._voiceprint(clips, is_adaptation=False))

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        analyses = [self.prepared(clip).analysis for clip in clips]
        voiceprint = voice.voiceprint + self._voiceprint(clips, is_adaptation=True)
        return replace(self._adapted(voice, analyses), voiceprint=voiceprint)

    def voiceprint(self, clip: Features) -> Voiceprint | None:
        voiceprint = self.prepared(clip).voiceprint
        return voiceprint if voiceprint.seconds else None

    def compare(
        self, clips: Sequence[Features], enrolled: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        """The difference between two people's scores is the log-odds of one against the other."""
        matches = {n: match for n, match in enumerate(self.matches(clips, enrolled)) if match}
        scores = np.array(
            [self.scorer.weigh(*match.ranking_features()) for match in matches.values()]
        )
        if alike is not None and matches:
            scores = without_room_bias(scores, alike[[*matches]])
        rows: list[tuple[Floats, Floats] | None] = [None] * len(clips)
        for (number, match), clip_scores in zip(matches.items(), scores, strict=True):
            rows[number] = clip_scores, match.log_odds(clip_scores, self.scorer)
        return Comparison.of(rows, len(enrolled))

    def prepared(self, clip: Features) -> AnalysedClip:
        is_ready = isinstance(clip, AnalysedClip) and clip.scorer == self.scorer
        return (
            cast(AnalysedClip, clip) if is_ready else AnalysedClip(clip, self.scorer, self._whisper)
        )

    def matches(self, clips: Iterable[Features], voices: Sequence[Voice]) -> Iterator[Match | None]:
        """Score each clip in the band that it shares with all the voices. No voice gives None."""
        enrolled = EnrolledSet(voices, self.scorer, self.relevance)
        for clip in map(self.prepared, clips):
            yield self._match(clip, enrolled) if clip.analysis.seconds >= LEAST_SECONDS else None

    def _match(self, clip: AnalysedClip, enrolled: EnrolledSet) -> Match:
        analysis, voices = clip.analysis, enrolled.voices
        band = min(analysis.band, *map(band_of, voices))
        background_db = max(analysis.background_db, *(v.facts["background_db"] for v in voices))
        scores, misfits = _score_family(IN_A_MIX, enrolled, clip, band)
        share = np.interp(background_db, list(ALONE_SHARE), list(ALONE_SHARE.values()))
        if share > 0:
            scores += share * (_score_family(ALONE, enrolled, clip, band)[0] - scores)
        suits_whisper = GRID[band - 1] > WHISPER_HERTZ and analysis.background_db < BACKING_DB
        has_whisper = self.encoder and suits_whisper and len(clip["stem"])
        whisper_embeddings = enrolled.embeddings(self._whisper) if has_whisper else None
        embeddings = enrolled.embeddings(self.scorer.builtin)
        (embedding,) = embeddings_of(self.scorer.builtin, [clip.voiceprint])
        return Match(
            fit=scores[0],
            breadth=scores[1],
            misfit=misfits * NUM_POINTS / band,
            cosine=None
            if whisper_embeddings is None
            else whisper_embeddings @ clip.whisper_embedding,
            likeness=None if embeddings is None else embeddings @ embedding,
            held_seconds=np.array([voice.facts["held"] for voice in voices]),
            spoken=np.array([float(voice.is_spoken) for voice in voices]),
            background_db=analysis.background_db,
            presence=analysis.presence,
        )

    @property
    def _whisper(self) -> WhisperEmbedder:
        return WhisperEmbedder(self.encoder, self.scorer.whisper_whitening)

    def _voiceprint(self, clips: Sequence[Features], is_adaptation: bool) -> Voiceprint:
        total = Voiceprint()
        for clip in map(self.prepared, clips):
            total += clip.voiceprint
            # Whisper features would learn a backing track as readily as the voice.
            if self.encoder and clip.analysis.background_db <= ACCOMPANIED_DB:
                sums = clip.whisper_statistics
                total += Voiceprint(0.0, {WHISPER: sums[::-1] if is_adaptation else sums})
        return total

    def _adapted(self, voice: Voice, clips: Sequence[ClipAnalysis]) -> Voice:
        mixtures, model_band = dict(voice.mixtures), band_of(voice)
        for clip in clips:
            band = min(clip.band, model_band)
            families = (IN_A_MIX,) if clip.background_db > ACCOMPANIED_DB else (IN_A_MIX, ALONE)
            for name, stream, frames, _ in _training_sets(families, [clip], band):
                mixtures[name] = stream.adapted(mixtures[name], model_band, frames, band)
        held = voice.facts["held"] + sum(clip.held_seconds for clip in clips)
        return replace(voice, mixtures=mixtures, facts={**voice.facts, "held": held})


def _score_family(
    family: GmmFamily, enrolled: EnrolledSet, clip: AnalysedClip, band: int
) -> tuple[Floats, Floats]:
    """Compute `Match.fit` and `Match.breadth`, shape (2, n_people), and each person's misfit."""
    scores, misfits, weights = [], [], clip.weights(band)
    for name, stream in family.streams.items():
        frames, best_case = clip.in_stream(stream, family.columns, band)
        by_augmentation = []
        for augmentation in family.augmentations:
            stack, breadths = enrolled.mixtures(f"{augmentation}-{name}", stream, band)
            by_augmentation.append((stack.log_likelihoods(frames), breadths))
        # The clean or the noisy GMMs are chosen for everyone at once, by the best match of all.
        densities, breadths = max(
            by_augmentation, key=lambda pair: float((weights @ pair[0]).max())
        )
        scores.append([weights @ over_cohort(densities), breadths])
        misfits.append(best_case - weights @ densities[:, :-1])
    return np.mean(scores, axis=0), np.mean(misfits, axis=0)


def _training_sets(
    families: Sequence[GmmFamily], clips: Sequence[ClipAnalysis], band: int
) -> Iterator[tuple[str, Stream, Frames, int]]:
    """Give each GMM's name, stream, training frames and largest number of components."""
    for family in families:
        for augmentation_name, (augmentation, most) in family.augmentations.items():
            copies = []
            for clip in clips:
                copies += augmentation(clip)
            for name, stream in family.streams.items():
                yield f"{augmentation_name}-{name}", stream, frames_of(copies, stream, band), most


def _weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
