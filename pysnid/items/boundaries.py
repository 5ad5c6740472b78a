"""Candidate item boundaries, where one item may end and the next begin, and their features.

Only the frames with music count here, so the two sides of a boundary meet across any gap. No
feature decides anything; a calibration weighs them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.frontend import music
from pysnid.frontend.timbre import LEVEL, PITCH
from pysnid.items.survey import SHIFT, Survey, frames, smoothed
from pysnid.voice.builtin import FRAMES_PER_WINDOW, BuiltinNetwork

SURE_GAP = 0.75
"""Seconds. Any longer gap is a candidate. Of other places, only the best within SPACING is."""
SPACING = 2.0
RIVALRY = 12.0
"""Seconds. A change shows at every candidate this near, so each is measured against the rest."""
LEAST_VOICE = 2.0
BARE_FEATURES = (
    *("gap", "long_gap", "other_gaps", "talk", "severed_far", "rivalled_severed", "chords"),
    *("level", "rivalled_colour", "instruments", "singing", "group"),
    *("near_angle", "angle", "far_angle", "pitch"),
)
"""The features that are weighed where one side or both have no instruments."""
BACKED_FEATURES = (
    *("gap", "rivalled_gap", "severed_far", "rivalled_severed", "echo", "own_echo", "chords"),
    *("level", "instruments", "sung_after", "near_angle"),
)
_CEPSTRA = slice(LEVEL + 1, LEVEL + 15)


class _Sides(NamedTuple):
    """Means before and after each boundary."""

    before: Floats
    after: Floats

    @property
    def step(self) -> Floats:
        return np.asarray(np.abs(self.before - self.after))

    @property
    def cosine(self) -> Floats:
        lengths = np.linalg.norm(self.before, axis=1) * np.linalg.norm(self.after, axis=1)
        return np.asarray(np.vecdot(self.before, self.after) / (lengths + 1e-9))


class _RunningSums:
    """Sums of some frames' values, from which any segment's mean follows at once."""

    def __init__(self, values: Floats) -> None:
        self._totals = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=self._totals[1:])

    def between(self, first: Integers, stop: Integers) -> Floats:
        return np.asarray(self._totals[stop] - self._totals[first])

    def around(self, places: Integers, seconds: float) -> Floats:
        return self.between(*self._reach(places, seconds))

    def sides(self, places: Integers, seconds: float) -> _Sides:
        first, stop = self._reach(places, seconds)
        return _Sides(self._mean(first, places), self._mean(places, stop))

    def _mean(self, first: Integers, stop: Integers) -> Floats:
        return np.asarray((self.between(first, stop).T / np.maximum(stop - first, 1)).T)

    def _reach(self, places: Integers, seconds: float) -> tuple[Integers, Integers]:
        last = len(self._totals) - 1
        return np.maximum(places - frames(seconds), 0), np.minimum(places + frames(seconds), last)


@dataclass(frozen=True)
class Boundaries:
    """The candidate item boundaries of a recording.

    Attributes
    ----------
    survey
        The recording's frames.
    places
        For each boundary, where in the survey's `rows` the music after it begins.
    """

    survey: Survey
    places: Integers

    @classmethod
    def of(cls, survey: Survey, joins: Integers) -> Self:
        """Propose a boundary at each gap, sharp change of key or level, and frame of `joins`."""
        places, gaps = np.arange(1, len(survey.rows)), (np.diff(survey.rows) - 1) * SHIFT
        salience = (
            np.where(gaps > 0, 5 + gaps, 0)
            - _RunningSums(_chroma(survey)).sides(places, 4).cosine
            + _RunningSums(survey.level[survey.rows]).sides(places, 3).step / 6
        )
        is_best = salience == scipy.ndimage.maximum_filter1d(salience, 2 * frames(SPACING) + 1)
        is_best[: frames(SPACING)] = is_best[-frames(SPACING) :] = False
        at_join = np.isin(places, np.searchsorted(survey.rows, joins))
        return cls(survey, places[is_best | (gaps >= SURE_GAP) | at_join])

    @property
    def ends(self) -> Integers:
        """The frame at which the music before each boundary has stopped."""
        return self.survey.rows[self.places - 1] + 1

    @property
    def starts(self) -> Integers:
        """The frame at which the music after each boundary begins."""
        return self.survey.rows[self.places]

    @property
    def backing(self) -> Floats:
        """From 0 to 1: whether instruments play on both sides."""
        return np.minimum(*self._sides(self.survey.instruments, 8))

    def features(self, network: BuiltinNetwork) -> dict[str, Floats]:
        """Compute the calibration features by name, each of shape (n_boundaries,)."""
        features = self._pause() | self._music() | self._sound() | self._voice(network)
        for name in ("gap", "severed", "colour"):
            features[f"rivalled_{name}"] = features[name] - self._most_nearby(features[name])
        return features

    def _pause(self) -> dict[str, Floats]:
        rows, gap = self.survey.rows, (self.starts - self.ends) * SHIFT
        every_gap = (np.diff(rows, prepend=rows[0] - 1) - 1) * SHIFT
        near = _RunningSums(np.square(every_gap)).around(self.places, 15)
        talk = _RunningSums(self.survey.speech).between(self.ends, self.starts) * SHIFT
        return {
            "gap": np.log(gap + 0.4),
            "long_gap": np.log(np.maximum(gap, 2)),
            # Some singers rest long after every line.
            "other_gaps": np.log(0.3 + np.sqrt(np.maximum(near - gap**2, 0))),
            "talk": np.log1p(talk),
        }

    def _music(self) -> dict[str, Floats]:
        """Compute features of repetition. A piece repeats its own notes, not its neighbour's."""
        matches = self.survey.music
        earlier = self._sides(matches[:, music.EARLIER], 5)
        later = self._sides(matches[:, music.LATER], 5)
        return {
            "severed": -self._crossing(12),
            "severed_far": -self._crossing(20),
            "echo": np.minimum(later.before, earlier.after),
            "own_echo": (earlier.before + later.after) / 2,
            "chords": self._shared_chords(),
        }

    def _sound(self) -> dict[str, Floats]:
        survey = self.survey
        middles = np.minimum(survey.rows * FRAMES_PER_WINDOW + 2, len(survey.timbre) - 1)
        cepstra = survey.timbre[middles, _CEPSTRA]
        colours = _RunningSums(cepstra / (smoothed(cepstra, 1).std(axis=0) + 1e-3))
        return {
            "level": np.log1p(self._sides(survey.level, 3).step / 2),
            "colour": np.log(0.05 + np.square(colours.sides(self.places, 15).step).mean(axis=1)),
            "instruments": self._sides(survey.instruments, 8).step,
            "singing": self._sides(survey.singing, 6).step,
            "group": self._sides(survey.group, 12).step,
            # A song with backing mostly begins without the voice.
            "sung_after": self._sides(survey.singing, 2).after,
        }

    def _voice(self, network: BuiltinNetwork) -> dict[str, Floats]:
        """Compare the voices on either side of each boundary, with the built-in network."""
        timbre, voiced = self.survey.timbre, self.survey.voiced
        windows, firsts = np.unique(voiced // FRAMES_PER_WINDOW, return_index=True)
        places = np.searchsorted(windows, self.starts)
        is_known = np.minimum(places, len(windows) - places) >= frames(LEAST_VOICE)
        embeddings = _RunningSums(network.embed_windows(timbre, windows))
        # In a duet the voices differ nearby, and are the same two further off.
        angles = {}
        for name, seconds in (("near_angle", 6), ("angle", 20), ("far_angle", 40)):
            cosines = embeddings.sides(places, seconds).cosine
            angles[name] = np.where(is_known, np.log(1.02 - cosines), -1)
        pitch = _RunningSums(timbre[voiced[firsts], PITCH]).sides(places, 20).step
        return angles | {"pitch": pitch * is_known}

    def _crossing(self, seconds: float) -> Floats:
        """How much of the music this near has its best match across the boundary.

        It is the arc curve of Gharghabi et al. 2017, with each arc weighted by its match.
        """
        music_frames, rows = self.survey.music, self.survey.rows
        offsets = np.arange(-frames(seconds), frames(seconds))
        near = self.places[:, None] + offsets
        exists, at = (near >= 0) & (near < len(rows)), rows[near.clip(0, len(rows) - 1)]
        match_at = at + music_frames[at, music.MATCH_LAG]
        crosses = np.where(
            offsets < 0, match_at >= self.starts[:, None], match_at < self.ends[:, None]
        )
        matches = music_frames[at, music.MATCH].clip(0) * (crosses & exists)
        return np.asarray(np.sqrt(matches.sum(axis=1) / exists.sum(axis=1)))

    def _shared_chords(self) -> Floats:
        """How well the 5 s on one side are matched in the 20 s on the other, at worst."""
        chords = smoothed(_chroma(self.survey), 0.3)
        chords /= np.linalg.norm(chords, axis=1, keepdims=True) * np.sqrt(2) + 1e-6
        pairs = np.hstack([np.roll(chords, 3, axis=0), chords])[::2]
        near, far, scores = frames(5) // 2, frames(20) // 2, []
        for place in (self.places // 2).clip(1, len(pairs) - 1):
            before, after = pairs[max(place - far, 0) : place], pairs[place : place + far]
            both = before[-near:] @ after.T, after[:near] @ before.T
            scores.append(min(similarity.max(axis=1).mean() for similarity in both))
        return np.array(scores)

    def _sides(self, values: Floats, seconds: float) -> _Sides:
        return _RunningSums(values[self.survey.rows]).sides(self.places, seconds)

    def _most_nearby(self, values: Floats) -> Floats:
        spread = np.full(len(self.survey.rows), -np.inf)
        spread[self.places] = values
        return np.asarray(
            scipy.ndimage.maximum_filter1d(spread, 2 * frames(RIVALRY) + 1)[self.places]
        )


def _chroma(survey: Survey) -> Floats:
    chroma = survey.music[survey.rows, music.CHROMA]
    return np.asarray(chroma - chroma.mean(axis=1, keepdims=True))
