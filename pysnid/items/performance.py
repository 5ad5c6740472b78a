"""The voices in a night's songs.

A `Performance` gives one song's voiceprint, and the two parts that might be the voices of a duet.
`group_songs` then clusters the songs and parts by singer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Mask
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.harmonics import Harmonics
from pysnid.frontend.timbre import Timbre
from pysnid.items.item import Item, Kind
from pysnid.sound.network import Voicing, voicing_of
from pysnid.timeline import Span, Voices, frame_mask, runs, to_frames
from pysnid.voice.clustering import NOBODY, SingerCount, cluster_voices
from pysnid.voice.neighbours import FrameSample, squared_distances
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.speaker_network import embed_in_parallel
from pysnid.voice.voiceprint import SHIFT, SOUNDS, Voiceprint, sound_statistics, timbre_statistics

FRONT_ENDS: dict[str, FrontEnd] = {"harmonics": Harmonics(), "timbre": Timbre()}
"""What a `Performance` reads, as well as the sound network."""
LONGEST_ANNOUNCEMENT = round(40 / SHIFT)
SONG_SECONDS, PART_SECONDS = 48.0, 24.0
"""The most that a speaker network embeds of a song, and of one voice's part of it."""
LEAST_VOICE = round(4 / SHIFT)
"""With fewer frames, the network has lost the voice in the room or the band."""
MOST_VOICE = round(900 / SHIFT)
"""A medley with more frames of voice is sampled, since splitting it takes their square."""

# For splitting a song into the parts of a duet.
WINDOW = 100
"""Rows of `Harmonics` that go to one voice or the other together: two seconds."""
NUM_NEAREST = 8
SHORTEST_PART = 6 * 50
SMALLEST_SHARE = 0.15

# For clustering the songs.
PRIORS = sorted(np.linspace(-1, 1, 9).tolist(), key=abs)
"""Log-odds. A night's room and backing move all its songs' odds alike, by about so much."""
_SECONDS = 30.0
"""Each song counts the same. However little of one was heard, it is no scrap."""


class Split(NamedTuple):
    second: Mask
    """The rows of the likeliest second voice."""
    cut: float
    """The normalised cut: from 0, if no frame has a neighbour in the other part, to about 1."""


@dataclass(eq=False)
class Performance:
    """A song, or one voice's part of it."""

    night: Features
    rows: Integers
    """Its frames of FRONT_ENDS. There is at least one."""
    scorer: Scorer
    most_seconds: float = SONG_SECONDS
    _voiceprint: Voiceprint | None = field(default=None, init=False)

    @classmethod
    def of(cls, song: Item, night: Features, scorer: Scorer) -> Self:
        rows = telling_rows(song, night["sounds"])
        stride = -(-len(rows) // MOST_VOICE)
        return cls(night, rows[np.arange(len(rows)) // WINDOW % stride == 0], scorer)

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.rows)

    @property
    def voiceprint(self) -> Voiceprint:
        # In Python 3.11, a cached_property would let only one thread embed at a time.
        if self._voiceprint is None:
            self._voiceprint = self._embed()
        return self._voiceprint

    def _embed(self) -> Voiceprint:
        voice = self.scorer.voiceprint(self.night, self.rows, self.most_seconds) or self._silence()
        if not self.scorer.is_builtin:
            return voice
        return replace(voice, sample=FrameSample.of(rows_of(self.night, "harmonics")[self.rows]))

    def _silence(self) -> Voiceprint:
        """Make a voiceprint that is like nobody, for a listed song in which nothing sounds."""
        first, embedder = self.rows[:1], self.scorer.embedder
        statistics = timbre_statistics(rows_of(self.night, "timbre")[first])
        statistics[embedder.id] = 0 * embedder.statistics(self.night, first)
        statistics[SOUNDS] = sound_statistics(self.night["sounds"][first])
        return Voiceprint(SHIFT, statistics)

    @cached_property
    def parts(self) -> Sequence[Self]:
        """The two parts that might be a duet's voices. It is empty if there are no such parts."""
        if self._split is None:
            return []
        halves = ~self._split.second, self._split.second
        return [replace(self, rows=self.rows[half], most_seconds=PART_SECONDS) for half in halves]

    @property
    def duet_features(self) -> dict[str, float]:
        """The features of `Condition.DUET`. The song must have `parts`."""
        assert self._split is not None
        first, second = self.parts
        pair = self.scorer.pair_features([first.voiceprint], [second.voiceprint])
        one = voicing_of(self.night["sounds"][first.rows]).mean(axis=0)
        other = voicing_of(self.night["sounds"][second.rows]).mean(axis=0)
        names = ("angle", "clarity") if self.scorer.is_builtin else ("cosine", "brevity")
        return {name: pair[name].item() for name in names} | {
            "cut": np.log(self._split.cut),
            "share": min(len(part.rows) for part in self.parts) / len(self.rows),
            # A doubled chorus, a rap and a host all sound unlike the verses.
            "doubling": abs(one - other)[Voicing.GROUP],
            "talk": abs(one - other)[Voicing.SPEECH],
        }

    @cached_property
    def odds_of_duet(self) -> float:
        if not self.parts:
            return 0.0
        return float(np.exp(-self.scorer.weigh(Condition.DUET, self.duet_features)))

    @cached_property
    def _split(self) -> Split | None:
        return split_song(rows_of(self.night, "harmonics")[self.rows])


def voiceprints_of(performances: Sequence[Performance]) -> list[Voiceprint]:
    """Embed them on several cores, since this is most of a night's work. Each keeps its result."""
    return embed_in_parallel(lambda performance: performance.voiceprint, performances)


def telling_rows(song: Item, sounds: Floats) -> Integers:
    """Find the frames of a song's soloist, without its introduction, its breaks and the host."""
    frames = to_frames(song.span, SHIFT)
    first = min(frames.start, len(sounds) - 1)
    voicing = voicing_of(sounds[first : max(frames.stop, first + 1)])
    is_voice = scipy.ndimage.uniform_filter1d(voicing[:, Voicing.NONE], round(0.5 / SHIFT)) < 0.5
    singing = voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP]
    speech = voicing[:, Voicing.SPEECH]
    song_log_odds = np.log((singing + 1e-3) / (speech + 1e-3)).clip(-3, 3) * is_voice
    # The host has finished where the log-odds of talk, summed from the start, are greatest.
    opening = song_log_odds[: min(len(voicing) // 2 + 1, LONGEST_ANNOUNCEMENT)]
    is_voice[: np.cumsum(opening).argmin()] = False
    if song.kind is Kind.LEADER_AND_GROUP:
        responses = (turn.span for turn in song.turns if turn.voices is Voices.GROUP)
        is_voice &= ~frame_mask(responses, first + len(voicing), SHIFT)[first:]
    return first + np.flatnonzero(is_voice | (is_voice.sum() < LEAST_VOICE))


def spans_of(rows: Integers) -> list[Span]:
    """Turn frame numbers into the spans that they cover."""
    return [span for span, on in runs(np.bincount(rows) > 0, SHIFT) if on]


def split_song(harmonics: Frames) -> Split | None:
    """Split a song in two by spectral clustering. Give None if a part is too short for a singer."""
    if len(harmonics) < 2 * SHORTEST_PART:
        return None
    affinities = _affinities(FrameSample.of(harmonics), -(-len(harmonics) // WINDOW))
    sides = _bisect(affinities)
    second: Mask = (sides != sides[0]).repeat(WINDOW)[: len(harmonics)]
    if min(second.sum(), (~second).sum()) < max(SHORTEST_PART, SMALLEST_SHARE * len(second)):
        return None
    between = affinities[sides][:, ~sides].sum()
    return Split(
        second, float(between / affinities[sides].sum() + between / affinities[~sides].sum())
    )


def _affinities(sample: FrameSample, num_windows: int) -> Floats:
    """Count the near neighbours between each two windows, shape (n_windows, n_windows)."""
    squares = squared_distances(sample.cepstra, sample.cepstra)
    squares[np.abs(sample.rows[:, None] - sample.rows) < WINDOW // 2] = np.inf
    neighbours = np.argsort(squares, axis=1)[:, :NUM_NEAREST]
    windows = sample.rows // WINDOW
    affinities = np.full(
        (num_windows, num_windows), 30 / num_windows**2
    )  # A hundredth of the rest.
    np.add.at(affinities, (windows[:, None], windows[neighbours]), 1)
    affinities += affinities.T
    # A singer mostly carries on into the next window.
    degrees = affinities.sum(axis=1)
    onward = np.diag(0.15 * np.minimum(degrees[:-1], degrees[1:]), 1)
    linked: Floats = affinities + onward + onward.T
    return linked


def _bisect(affinities: Floats) -> Mask:
    """The normalised cut (Shi and Malik, 2000), with the threshold found by two-means."""
    degrees = affinities.sum(axis=1)
    _, vectors = np.linalg.eigh(affinities / np.sqrt(np.outer(degrees, degrees)))
    places = vectors[:, -2] / np.sqrt(degrees)
    sides: Mask = places > 0
    for _ in range(5):
        centres = [np.average(places[side], weights=degrees[side]) for side in (sides, ~sides)]
        sides = places > np.mean(centres)
    return sides


def group_songs(log_odds: Floats, is_part: Mask, count: SingerCount) -> Integers:
    """Give each song or part of a duet the number of its singer, from 0 up.

    `log_odds` of one singer have the shape (n, n). Parts are less reliable, so the solos are
    clustered first, with whichever of PRIORS gives the best silhouette.
    """
    must_link, prior = np.full(len(log_odds), NOBODY), 0.0
    if not is_part.all():
        solos = log_odds[np.ix_(~is_part, ~is_part)]
        clusterings = {
            candidate: _cluster(solos, must_link[~is_part], count, candidate)
            for candidate in PRIORS
        }
        prior = max(clusterings, key=lambda candidate: _silhouette(solos, clusterings[candidate]))
        must_link[~is_part] = clusterings[prior]
    return _cluster(log_odds, must_link, count, prior)


def _cluster(log_odds: Floats, must_link: Integers, count: SingerCount, prior: float) -> Integers:
    seconds = np.full(len(must_link), _SECONDS)
    return cluster_voices(
        lambda some: log_odds[np.ix_(some, some)], seconds, must_link, count, prior
    )


def _silhouette(log_odds: Floats, groups: Integers) -> float:
    """Compute Rousseeuw's silhouette, on a distance that is 1 at even odds.

    Typical distances stand in where a cluster has one member, or is the only one.
    """
    distances = np.exp(-log_odds / 4) * ~np.eye(len(groups), dtype=bool)
    members = np.eye(groups.max() + 1, dtype=bool)[groups]
    totals, sizes = distances @ members, members.sum(axis=0)
    companions = sizes[groups] - 1
    within = np.where(companions > 0, totals[members] / companions.clip(min=1), 0.8)
    between = np.where(members, np.inf, totals / sizes).min(axis=1) if len(sizes) > 1 else 1.3
    return float(np.mean((between - within) / np.maximum(between, within)))
