"""The default method with the built-in network: GMMs of the envelope at the voice's harmonics.

Whisper's stem is a second view of who sings, and the network of whether it is a stranger.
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
    Hearing,
    Lesson,
    Survey,
    as_recorded,
    frames_of,
    with_backing,
    with_noise,
)
from pysnid.identification.match import Match, Panel, band_of, over_cohort, without_room
from pysnid.identification.method import Comparison, DefaultSettings, Mixture, Voice
from pysnid.identification.streams import Stream
from pysnid.paper.gmm import train_gmm
from pysnid.voice.embedder import embeddings_of
from pysnid.voice.scorer import LEAST_SECONDS
from pysnid.voice.voiceprint import Voiceprint
from pysnid.voice.whisper import STEM, StemEmbedder


@dataclass(frozen=True)
class View:
    """One of the two envelopes. A voice has a mixture for each of its lessons and streams."""

    columns: slice
    lessons: Mapping[str, tuple[Lesson, int]]
    """By name, what a mixture learns from and how many components it may have."""
    streams: Mapping[str, Stream]
    """Each errs in its own way and has its own random start, so their scores are averaged."""


IN_A_MIX = View(
    LEAD,
    {"backing": (with_backing, 96)},
    {
        "mel": Stream(knee=1000, sizes=(24, 12, 0)),
        "bass": Stream(knee=400, sizes=(24, 12, 0)),
        "treble": Stream(knee=3000, sizes=(24, 15, 0)),
    },
)
ALONE = View(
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
"""How much of the score comes from that view, by `Survey.background_db`."""
ACCOMPANIED_DB = -21.0
"""A clip with more background than this adapts only the other view, and not the stem."""
NO_VOICE = 0.1
"""A clip with less `Survey.presence` than this is not learned from."""
STEM_HERTZ = 5000.0
"""The stem cannot be narrowed as a GMM can, so it is left out of a band that ends lower."""


@dataclass(frozen=True)
class DefaultMethod(DefaultSettings):
    """Several small GMMs per person, each adapted by MAP, with no UBM."""

    def front_ends(self) -> dict[str, FrontEnd]:
        stem = {"stem": Stem(self.encoder)} if self.encoder else {}
        return {"harmonics": Harmonics(), "timbre": Timbre(), **stem}

    def enrolment_front_ends(self) -> dict[str, FrontEnd]:
        return self.front_ends() | {f"{REMIX}{n}": Remixed(n) for n in range(self.remixes)}

    def voiced_seconds(self, clip: Features) -> float:
        heard = self.prepared(clip).survey
        return heard.seconds if heard.seconds and heard.presence > NO_VOICE else 0.0

    def train(self, clips: Sequence[Features], seed: int) -> Voice:
        heard = [self.prepared(clip).survey for clip in clips]
        seconds = [clip.seconds for clip in heard]
        band = int(_median([clip.band for clip in heard], seconds))
        background_db = _median([clip.background_db for clip in heard], seconds)
        wide = [clip for clip in heard if clip.band >= band]
        mixtures: dict[str, Mixture] = {}
        for name, _, frames, most in _courses((IN_A_MIX, ALONE), wide, band):
            size = min(most, 1 + len(frames) // self.frames_per_component)
            start = seed + len(mixtures)
            gmm = train_gmm(frames, size, start, self.iterations, self.added_variance)
            mixtures[name] = Mixture.unadapted(gmm)
        held = sum(clip.held_seconds for clip in wide)
        voice = Voice(mixtures, {"band": band, "background_db": background_db, "held": held})
        voice = self._adapted(voice, [clip for clip in heard if clip.band < band])
        return replace(voice, voiceprint=self._voiceprint(clips, is_adaptation=False))

    def adapt(self, voice: Voice, clips: Sequence[Features]) -> Voice:
        heard = [self.prepared(clip).survey for clip in clips]
        voiceprint = voice.voiceprint + self._voiceprint(clips, is_adaptation=True)
        return replace(self._adapted(voice, heard), voiceprint=voiceprint)

    def voiceprint(self, clip: Features) -> Voiceprint | None:
        voiceprint = self.prepared(clip).voiceprint
        return voiceprint if voiceprint.seconds else None

    def compare(
        self, clips: Sequence[Features], known: Sequence[Voice], alike: Integers | None = None
    ) -> Comparison:
        """The difference between two people's scores is the log-odds of one against the other."""
        matches = {n: match for n, match in enumerate(self.matches(clips, known)) if match}
        scores = np.array([self.scorer.weigh(*match.who()) for match in matches.values()])
        if alike is not None and matches:
            scores = without_room(scores, alike[[*matches]])
        rows = {
            n: (own, match.log_odds(own, self.scorer))
            for (n, match), own in zip(matches.items(), scores, strict=True)
        }
        return Comparison.of(map(rows.get, range(len(clips))), len(known))

    def prepared(self, clip: Features) -> Hearing:
        is_ready = isinstance(clip, Hearing) and clip.scorer == self.scorer
        return cast(Hearing, clip) if is_ready else Hearing(clip, self.scorer, self._stem)

    def matches(self, clips: Iterable[Features], voices: Sequence[Voice]) -> Iterator[Match | None]:
        """Each in the band that it and all the voices share, unless it has no voice."""
        panel = Panel(voices, self.scorer, self.relevance)
        for clip in map(self.prepared, clips):
            yield self._match(clip, panel) if clip.survey.seconds >= LEAST_SECONDS else None

    def _match(self, clip: Hearing, panel: Panel) -> Match:
        heard, voices = clip.survey, panel.voices
        band = min(heard.band, *map(band_of, voices))
        background_db = max(heard.background_db, *(v.facts["background_db"] for v in voices))
        scores, misfits = _compare(IN_A_MIX, panel, clip, band)
        share = np.interp(background_db, list(ALONE_SHARE), list(ALONE_SHARE.values()))
        if share > 0:
            scores += share * (_compare(ALONE, panel, clip, band)[0] - scores)
        suits_stem = GRID[band - 1] > STEM_HERTZ and heard.background_db < BACKING_DB
        has_stem = self.encoder and suits_stem and len(clip["stem"])
        stems = panel.embeddings(self._stem) if has_stem else None
        embeddings = panel.embeddings(self.scorer.builtin)
        (embedding,) = embeddings_of(self.scorer.builtin, [clip.voiceprint])
        return Match(
            scores[0],
            scores[1],
            misfits * NUM_POINTS / band,
            None if stems is None else stems @ clip.stem_embedding,
            None if embeddings is None else embeddings @ embedding,
            np.array([voice.facts["held"] for voice in voices]),
            np.array([float(voice.is_spoken) for voice in voices]),
            heard.background_db,
            heard.presence,
        )

    @property
    def _stem(self) -> StemEmbedder:
        return StemEmbedder(self.encoder, self.scorer.stem_whitening)

    def _voiceprint(self, clips: Sequence[Features], is_adaptation: bool) -> Voiceprint:
        total = Voiceprint()
        for clip in map(self.prepared, clips):
            total += clip.voiceprint
            # The stem would learn a backing track as readily as the voice.
            if self.encoder and clip.survey.background_db <= ACCOMPANIED_DB:
                sums = clip.stem_statistics
                total += Voiceprint(0.0, {STEM: sums[::-1] if is_adaptation else sums})
        return total

    def _adapted(self, voice: Voice, clips: Sequence[Survey]) -> Voice:
        mixtures, own_band = dict(voice.mixtures), band_of(voice)
        for clip in clips:
            band = min(clip.band, own_band)
            views = (IN_A_MIX,) if clip.background_db > ACCOMPANIED_DB else (IN_A_MIX, ALONE)
            for name, stream, frames, _ in _courses(views, [clip], band):
                mixtures[name] = stream.adapted(mixtures[name], own_band, frames, band)
        held = voice.facts["held"] + sum(clip.held_seconds for clip in clips)
        return replace(voice, mixtures=mixtures, facts={**voice.facts, "held": held})


def _compare(view: View, panel: Panel, clip: Hearing, band: int) -> tuple[Floats, Floats]:
    """Each voice's `Match.fit` and `Match.breadth`, and its misfit."""
    scores, misfits, weights = [], [], clip.weights(band)
    for name, stream in view.streams.items():
        frames, best = clip.in_stream(stream, view.columns, band)
        stacks = (panel.mixtures(f"{lesson}-{name}", stream, band) for lesson in view.lessons)
        by_lesson = ((stack.log_likelihoods(frames), breadths) for stack, breadths in stacks)
        # Whether the clip is noisy is decided once for all, by the best match of either kind.
        every, breadths = max(by_lesson, key=lambda each: float((weights @ each[0]).max()))
        scores.append([weights @ over_cohort(every), breadths])
        misfits.append(best - weights @ every[:, :-1])
    return np.mean(scores, axis=0), np.mean(misfits, axis=0)


def _courses(
    views: Sequence[View], clips: Sequence[Survey], band: int
) -> Iterator[tuple[str, Stream, Frames, int]]:
    """Each mixture's name and stream, the frames that it learns from, and its largest size."""
    for view in views:
        for lesson_name, (lesson, most) in view.lessons.items():
            takes = [take for clip in clips for take in lesson(clip)]
            for name, stream in view.streams.items():
                yield f"{lesson_name}-{name}", stream, frames_of(takes, stream, band), most


def _median(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
