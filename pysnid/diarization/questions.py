"""Which two stretches to ask a person about, and what follows from the answer.

A recording's solos are pieces, each with a singer. A question is worth the time that the change
behind it would mend, less the time that a wrong answer would spoil. An answer that the voices
speak against too strongly counts only once a second one bears it out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers, Mask

SLIP = 0.1
"""How often a listener's answer is taken to be wrong."""
LEAST_WORTH = 1.0
"""Seconds. A question that should mend less is not asked."""


class Verdict(NamedTuple):
    """A person's answer about two pieces."""

    one: int
    other: int
    same: bool | None
    """None if they were not sure."""


class Choice(NamedTuple):
    worth: float
    """The seconds that the answer should mend."""
    one: int
    other: int


def worth(log_odds: Floats | float, seconds: Floats | float) -> Floats:
    """Of asking, once or else twice, about a change to so many seconds that has these odds."""
    right = scipy.special.expit(log_odds)
    once, twice = ((1 - SLIP) ** n * right - SLIP**n * (1 - right) for n in (1, 2))
    return np.asarray(seconds * np.maximum(once, twice))


def log_odds_after(log_odds: float, said: Sequence[bool | None]) -> float:
    """That two voices are one, given the answers about them. Two to none always settle it."""
    lead, trust = said.count(True) - said.count(False), float(scipy.special.logit(1 - SLIP))
    if abs(lead) > 1:
        return float(np.copysign(np.inf, lead))
    return log_odds + trust * lead


@dataclass(frozen=True)
class Pieces:
    log_odds: Floats
    """That two are one voice, pieces by pieces."""
    seconds: Floats
    fixed: Mask
    """Whether a person has said whose the piece is."""

    def choose(self, singers: Integers, verdicts: Sequence[Verdict]) -> Choice | None:
        """The question that is worth the most, if any is worth asking."""
        choices = []
        for ones, others in self._sides(singers):
            said = _said_across(verdicts, ones, others)
            if None not in said:
                same = log_odds_after(self._alike(ones, others), said)
                is_split = singers[ones[0]] == singers[others[0]]
                seconds = min(self.seconds[ones].sum(), self.seconds[others].sum())
                gain = float(worth(-same if is_split else same, seconds))
                choices.append(Choice(gain, self._typical(ones), self._typical(others)))
        best = max(choices, default=None)
        return best if best and best.worth >= LEAST_WORTH else None

    def heed(self, singers: Integers, verdicts: Sequence[Verdict]) -> Integers:
        """The singers after the last answer. No fixed piece moves."""
        one, other, same = verdicts[-1]
        if same is None or same == (singers[one] == singers[other]):
            return singers
        ones: Integers = np.flatnonzero(singers == singers[one])
        others: Integers = np.flatnonzero(singers == singers[other])
        if not same:
            ones, others = self._parted(ones, one, other)
        free = [side for side in (others, ones) if not self.fixed[side].any()]
        odds = log_odds_after(self._alike(ones, others), _said_across(verdicts, ones, others))
        if not free or (odds > 0) != same:
            return singers
        leaving = min(free, key=lambda side: self.seconds[side].sum())
        joined = singers[one if leaving is others else other]
        return np.where(
            np.isin(np.arange(len(singers)), leaving),
            joined if same else singers.max() + 1,
            singers,
        )

    def _sides(self, singers: Integers) -> Iterator[tuple[Integers, Integers]]:
        """Each two singers who could be one, and the two that each singer most likely is."""
        voices = [np.flatnonzero(singers == singer) for singer in np.unique(singers)]
        halves = [self._halves(own) for own in voices if len(own) > 1]
        for ones, others in (*combinations(voices, 2), *halves):
            if not (self.fixed[ones].any() and self.fixed[others].any()):
                yield ones, others

    def _halves(self, own: Integers) -> tuple[Integers, Integers]:
        """Seeded by the two pieces that have the most at stake."""
        stakes = scipy.special.expit(-self.log_odds[np.ix_(own, own)])
        stakes *= np.minimum.outer(self.seconds[own], self.seconds[own])
        np.fill_diagonal(stakes, -1)
        ones, others = self._parted(own, *own[[*divmod(int(stakes.argmax()), len(own))]])
        # As they will be parted, if the answer about the two that are played says so.
        return self._parted(own, self._typical(ones), self._typical(others))

    def _parted(self, own: Integers, one: int, other: int) -> tuple[Integers, Integers]:
        """One singer's pieces, as those that go with `one` and those that go with `other`."""
        ones, others = np.array([one]), np.array([other])
        for _ in range(3):
            first, second = (
                np.average(self.log_odds[np.ix_(own, side)], 1, self.seconds[side])
                for side in (ones, others)
            )
            is_first = ((first > second) | (own == one)) & (own != other)
            ones, others = own[is_first], own[~is_first]
        return ones, others

    def _alike(self, ones: Integers, others: Integers) -> float:
        weights = np.outer(self.seconds[ones], self.seconds[others])
        return float(np.average(self.log_odds[np.ix_(ones, others)], weights=weights))

    def _typical(self, side: Integers) -> int:
        """The piece that stands for the most of a side's time."""
        shared = scipy.special.expit(self.log_odds[np.ix_(side, side)]) @ self.seconds[side]
        return int(side[np.argmax(shared * np.sqrt(self.seconds[side]))])


def _said_across(
    verdicts: Sequence[Verdict], ones: Integers, others: Integers
) -> list[bool | None]:
    return [
        same
        for one, other, same in verdicts
        if (one in ones and other in others) or (one in others and other in ones)
    ]
