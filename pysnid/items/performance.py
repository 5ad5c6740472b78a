"""The voices in a night's songs.

A `Performance` gives one song's voiceprint, and the two parts that might be the voices of a duet.
`group_songs` then clusters the songs and parts by singer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from pysnid.voice.voiceprint import SHIFT, SOUNDS, Voiceprint, sound_statistics, timbre_statistics

FRONT_ENDS: dict[str, FrontEnd] = {"harmonics": Harmonics(), "timbre": Timbre()}
"""Beside the sound network."""
LONGEST_ANNOUNCEMENT = round(40 / SHIFT)
SONG_SECONDS, PART_SECONDS = 48.0, 24.0
"""The most that a speaker network embeds of a song, and of one voice's part of it."""
LEAST_VOICE = round(4 / SHIFT)
"""With fewer frames, the network has lost the voice in the room or the band."""

WINDOW = 100
"""Rows of `Harmonics` that go to one voice or the other together: two seconds."""
NUM_NEAREST = 8
SHORTEST_PART = 6 * 50
SMALLEST_SHARE = 0.15

LEANS = sorted(np.linspace(-1, 1, 9).tolist(), key=abs)
"""Log-odds. A night's room and backing move all its songs' odds alike, by about so much."""
_SECONDS = 30.0
"""Each song counts the same. However little of one was heard, it is no scrap."""


class Split(NamedTuple):
    second: Mask
    """The rows of the likeliest second voice."""
    cut: float
    """The normalised cut: from 0, if no frame has a neighbour in the other part, to about 1."""


@dataclass(frozen=True, eq=False)
class Performance:
    """A song, or one voice's part of it."""

    night: Features
    rows: Integers
    """Of FRONT_ENDS. There is at least one."""
    scorer: Scorer
    most_seconds: float = SONG_SECONDS

    @classmethod
    def of(cls, song: Item, night: Features, scorer: Scorer) -> Self:
        return cls(night, telling_rows(song, night["sounds"]), scorer)

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.rows)

    @cached_property
    def voiceprint(self) -> Voiceprint:
        voice = self.scorer.voiceprint(self.night, self.rows, self.most_seconds) or self._silence()
        if not self.scorer.is_builtin:
            return voice
        return replace(voice, sample=FrameSample.of(rows_of(self.night, "harmonics")[self.rows]))

    def _silence(self) -> Voiceprint:
        """A person may list a song where nothing sounds. It is like no voice."""
        first, embedder = self.rows[:1], self.scorer.embedder
        statistics = timbre_statistics(rows_of(self.night, "timbre")[first])
        statistics[embedder.id] = 0 * embedder.statistics(self.night, first)
        statistics[SOUNDS] = sound_statistics(self.night["sounds"][first])
        return Voiceprint(SHIFT, statistics)

    @cached_property
    def parts(self) -> Sequence[Self]:
        """The two that might be a duet's voices, or none."""
        if self._split is None:
            return []
        halves = ~self._split.second, self._split.second
        return [replace(self, rows=self.rows[own], most_seconds=PART_SECONDS) for own in halves]

    @property
    def duet_evidence(self) -> dict[str, float]:
        """That its `parts` are one voice. It must have some."""
        assert self._split is not None
        pair = self.scorer.pair_features(*([part.voiceprint] for part in self.parts))
        one, other = (
            voicing_of(self.night["sounds"][part.rows]).mean(axis=0) for part in self.parts
        )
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
        return float(np.exp(-self.scorer.weigh(Condition.DUET, self.duet_evidence)))

    @cached_property
    def _split(self) -> Split | None:
        return split_song(rows_of(self.night, "harmonics")[self.rows])


def telling_rows(song: Item, sounds: Floats) -> Integers:
    """Where a song shows its soloist: without its introduction, its breaks and the host."""
    frames = to_frames(song.span, SHIFT)
    first = min(frames.start, len(sounds) - 1)
    voicing = voicing_of(sounds[first : max(frames.stop, first + 1)])
    is_voice = scipy.ndimage.uniform_filter1d(voicing[:, Voicing.NONE], round(0.5 / SHIFT)) < 0.5
    singing, speech = (
        voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP],
        voicing[:, Voicing.SPEECH],
    )
    for_song = np.log((singing + 1e-3) / (speech + 1e-3)).clip(-3, 3) * is_voice
    # The host has finished where the evidence for talk, summed from the start, is greatest.
    opening = for_song[: min(len(voicing) // 2 + 1, LONGEST_ANNOUNCEMENT)]
    is_voice[: np.cumsum(opening).argmin()] = False
    if song.kind is Kind.LEADER_AND_GROUP:
        answers = (turn.span for turn in song.turns if turn.voices is Voices.GROUP)
        is_voice &= ~frame_mask(answers, first + len(voicing), SHIFT)[first:]
    return first + np.flatnonzero(is_voice | (is_voice.sum() < LEAST_VOICE))


def spans_of(rows: Integers) -> list[Span]:
    return [span for span, on in runs(np.bincount(rows) > 0, SHIFT) if on]


def split_song(harmonics: Frames) -> Split | None:
    """Unless one part is too little to be a singer."""
    if len(harmonics) < 2 * SHORTEST_PART:
        return None
    links = _links(FrameSample.of(harmonics), -(-len(harmonics) // WINDOW))
    sides = _bisect(links)
    second: Mask = (sides != sides[0]).repeat(WINDOW)[: len(harmonics)]
    if min(second.sum(), (~second).sum()) < max(SHORTEST_PART, SMALLEST_SHARE * len(second)):
        return None
    between = links[sides][:, ~sides].sum()
    return Split(second, float(between / links[sides].sum() + between / links[~sides].sum()))


def _links(sample: FrameSample, num_windows: int) -> Floats:
    """Windows by windows: how many of the frames in one have a near neighbour in the other."""
    squares = squared_distances(sample.cepstra, sample.cepstra)
    squares[np.abs(sample.rows[:, None] - sample.rows) < WINDOW // 2] = np.inf
    neighbours = np.argsort(squares, axis=1)[:, :NUM_NEAREST]
    windows = sample.rows // WINDOW
    links = np.full((num_windows, num_windows), 30 / num_windows**2)  # A hundredth of the rest.
    np.add.at(links, (windows[:, None], windows[neighbours]), 1)
    links += links.T
    # A singer mostly carries on into the next window.
    degrees = links.sum(axis=1)
    onward = np.diag(0.15 * np.minimum(degrees[:-1], degrees[1:]), 1)
    linked: Floats = links + onward + onward.T
    return linked


def _bisect(links: Floats) -> Mask:
    """The normalised cut (Shi and Malik, 2000), with the threshold found by two-means."""
    degrees = links.sum(axis=1)
    _, vectors = np.linalg.eigh(links / np.sqrt(np.outer(degrees, degrees)))
    places = vectors[:, -2] / np.sqrt(degrees)
    sides: Mask = places > 0
    for _ in range(5):
        centres = [np.average(places[side], weights=degrees[side]) for side in (sides, ~sides)]
        sides = places > np.mean(centres)
    return sides


def group_songs(log_odds: Floats, is_part: Mask, count: SingerCount) -> Integers:
    """A number from 0 for each voice. The parts of duets say less, so solos are grouped first."""
    owners, lean = np.full(len(log_odds), NOBODY), 0.0
    if not is_part.all():
        solos = log_odds[np.ix_(~is_part, ~is_part)]
        found = {each: _joined(solos, owners[~is_part], count, each) for each in LEANS}
        lean = max(found, key=lambda each: _silhouette(solos, found[each]))
        owners[~is_part] = found[lean]
    return _joined(log_odds, owners, count, lean)


def _joined(log_odds: Floats, owners: Integers, count: SingerCount, lean: float) -> Integers:
    seconds = np.full(len(owners), _SECONDS)
    return cluster_voices(lambda some: log_odds[np.ix_(some, some)], seconds, owners, count, lean)


def _silhouette(log_odds: Floats, groups: Integers) -> float:
    """Rousseeuw's, on a distance that is 1 at even odds.

    Usual distances stand in where a group has one member, or is the only one.
    """
    apart = np.exp(-log_odds / 4) * ~np.eye(len(groups), dtype=bool)
    members = np.eye(groups.max() + 1, dtype=bool)[groups]
    totals, sizes = apart @ members, members.sum(axis=0)
    companions = sizes[groups] - 1
    within = np.where(companions > 0, totals[members] / companions.clip(min=1), 0.8)
    between = np.where(members, np.inf, totals / sizes).min(axis=1) if len(sizes) > 1 else 1.3
    return float(np.mean((between - within) / np.maximum(between, within)))
