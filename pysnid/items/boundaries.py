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
"""Seconds. Any longer gap is a seam. Of other places, only the likeliest within SPACING is."""
SPACING = 2.0
RIVALRY = 12.0
"""Seconds. A change shows at every seam this near, so each is also measured against the rest."""
LEAST_VOICE = 2.0
BARE_EVIDENCE = (
    *("gap", "long_gap", "other_gaps", "talk", "severed_far", "rivalled_severed", "chords"),
    *("level", "rivalled_colour", "instruments", "singing", "group"),
    *("near_angle", "angle", "far_angle", "pitch"),
)
"""What is weighed where one side or both have no instruments."""
BACKED_EVIDENCE = (
    *("gap", "rivalled_gap", "severed_far", "rivalled_severed", "echo", "own_echo", "chords"),
    *("level", "instruments", "sung_after", "near_angle"),
)
_CEPSTRA = slice(LEVEL + 1, LEVEL + 15)


class _Sides(NamedTuple):
    """Means before and after each seam."""

    before: Floats
    after: Floats

    @property
    def step(self) -> Floats:
        return np.asarray(np.abs(self.before - self.after))

    @property
    def cosine(self) -> Floats:
        lengths = np.linalg.norm(self.before, axis=1) * np.linalg.norm(self.after, axis=1)
        return np.asarray(np.vecdot(self.before, self.after) / (lengths + 1e-9))


class _Running:
    """Sums of some frames' values, from which any stretch's mean follows at once."""

    def __init__(self, values: Floats) -> None:
        self._totals = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=self._totals[1:])

    def between(self, first: Integers, stop: Integers) -> Floats:
        return np.asarray(self._totals[stop] - self._totals[first])

    def around(self, places: Integers, seconds: float) -> Floats:
        return self.between(*self._reach(places, seconds))

    def sides(self, places: Integers, seconds: float) -> _Sides:
        first, stop = self._reach(places, seconds)
        bounds = (first, places), (places, stop)
        return _Sides(*((self.between(a, b).T / np.maximum(b - a, 1)).T for a, b in bounds))

    def _reach(self, places: Integers, seconds: float) -> tuple[Integers, Integers]:
        last = len(self._totals) - 1
        return np.maximum(places - frames(seconds), 0), np.minimum(places + frames(seconds), last)


@dataclass(frozen=True)
class Seams:
    survey: Survey
    places: Integers
    """Where in the survey's `rows` the music after each begins."""

    @classmethod
    def of(cls, survey: Survey, joins: Integers) -> Self:
        """There is one at each of the frames `joins`, too."""
        every, gaps = np.arange(1, len(survey.rows)), (np.diff(survey.rows) - 1) * SHIFT
        salience = (
            np.where(gaps > 0, 5 + gaps, 0)
            - _Running(_chroma(survey)).sides(every, 4).cosine
            + _Running(survey.level[survey.rows]).sides(every, 3).step / 6
        )
        is_best = salience == scipy.ndimage.maximum_filter1d(salience, 2 * frames(SPACING) + 1)
        is_best[: frames(SPACING)] = is_best[-frames(SPACING) :] = False
        at_join = np.isin(every, np.searchsorted(survey.rows, joins))
        return cls(survey, every[is_best | (gaps >= SURE_GAP) | at_join])

    @property
    def ends(self) -> Integers:
        """The frame at which the music before each has stopped."""
        return self.survey.rows[self.places - 1] + 1

    @property
    def starts(self) -> Integers:
        return self.survey.rows[self.places]

    @property
    def backing(self) -> Floats:
        """From 0 to 1: whether instruments play on both sides."""
        return np.minimum(*self._sides(self.survey.instruments, 8))

    def evidence(self, network: BuiltinNetwork) -> dict[str, Floats]:
        found = self._pause() | self._music() | self._sound() | self._voice(network)
        for name in ("gap", "severed", "colour"):
            found[f"rivalled_{name}"] = found[name] - self._most_nearby(found[name])
        return found

    def _pause(self) -> dict[str, Floats]:
        rows, gap = self.survey.rows, (self.starts - self.ends) * SHIFT
        every_gap = (np.diff(rows, prepend=rows[0] - 1) - 1) * SHIFT
        near = _Running(np.square(every_gap)).around(self.places, 15)
        talk = _Running(self.survey.speech).between(self.ends, self.starts) * SHIFT
        return {
            "gap": np.log(gap + 0.4),
            "long_gap": np.log(np.maximum(gap, 2)),
            # Some singers rest long after every line.
            "other_gaps": np.log(0.3 + np.sqrt(np.maximum(near - gap**2, 0))),
            "talk": np.log1p(talk),
        }

    def _music(self) -> dict[str, Floats]:
        """A piece comes back to its own notes and chords, and not to its neighbour's."""
        own = self.survey.music
        earlier, later = (self._sides(own[:, column], 5) for column in (music.EARLIER, music.LATER))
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
        colours = _Running(cepstra / (smoothed(cepstra, 1).std(axis=0) + 1e-3))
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
        """The voices nearest on either side, as the scorer's network hears them."""
        timbre, voiced = self.survey.timbre, self.survey.voiced
        steps, firsts = np.unique(voiced // FRAMES_PER_WINDOW, return_index=True)
        places = np.searchsorted(steps, self.starts)
        is_known = np.minimum(places, len(steps) - places) >= frames(LEAST_VOICE)
        embeddings = _Running(network.embed_windows(timbre, steps))
        # In a duet the voices differ nearby, and are the same two further off.
        angles = {
            name: np.where(is_known, np.log(1.02 - embeddings.sides(places, seconds).cosine), -1)
            for name, seconds in (("near_angle", 6), ("angle", 20), ("far_angle", 40))
        }
        pitch = _Running(timbre[voiced[firsts], PITCH]).sides(places, 20).step
        return angles | {"pitch": pitch * is_known}

    def _crossing(self, seconds: float) -> Floats:
        """How much of the music this near has its best match across the seam.

        It is the arc curve of Gharghabi et al. 2017, with each arc weighted by its match.
        """
        own, rows = self.survey.music, self.survey.rows
        offsets = np.arange(-frames(seconds), frames(seconds))
        near = self.places[:, None] + offsets
        exists, at = (near >= 0) & (near < len(rows)), rows[near.clip(0, len(rows) - 1)]
        to = at + own[at, music.MATCH_LAG]
        crosses = np.where(offsets < 0, to >= self.starts[:, None], to < self.ends[:, None])
        matches = own[at, music.MATCH].clip(0) * (crosses & exists)
        return np.asarray(np.sqrt(matches.sum(axis=1) / exists.sum(axis=1)))

    def _shared_chords(self) -> Floats:
        """How well the 5 s on one side are matched in the 20 s on the other, at worst."""
        chords = smoothed(_chroma(self.survey), 0.3)
        chords /= np.linalg.norm(chords, axis=1, keepdims=True) * np.sqrt(2) + 1e-6
        pairs = np.hstack([np.roll(chords, 3, axis=0), chords])[::2]
        near, far, found = frames(5) // 2, frames(20) // 2, []
        for place in (self.places // 2).clip(1, len(pairs) - 1):
            before, after = pairs[max(place - far, 0) : place], pairs[place : place + far]
            both = before[-near:] @ after.T, after[:near] @ before.T
            found.append(min(each.max(axis=1).mean() for each in both))
        return np.array(found)

    def _sides(self, values: Floats, seconds: float) -> _Sides:
        return _Running(values[self.survey.rows]).sides(self.places, seconds)

    def _most_nearby(self, values: Floats) -> Floats:
        spread = np.full(len(self.survey.rows), -np.inf)
        spread[self.places] = values
        return np.asarray(
            scipy.ndimage.maximum_filter1d(spread, 2 * frames(RIVALRY) + 1)[self.places]
        )


def _chroma(survey: Survey) -> Floats:
    chroma = survey.music[survey.rows, music.CHROMA]
    return np.asarray(chroma - chroma.mean(axis=1, keepdims=True))
