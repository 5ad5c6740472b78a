"""Which two segments to ask a person about, and how the answer changes the turns.

A question asks whether two segments have one singer. It is worth the time that the answer should
correct, less the time that a wrong answer would spoil. An answer that the voices contradict
strongly counts only once a second answer confirms it.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers, Mask
from pysnid.diarization.chunks import BREAK
from pysnid.diarization.recall import recalled_voiceprint
from pysnid.diarization.result import Answer
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Span, Turn, Voices, crop, subtract, sung, to_frames
from pysnid.voice.clustering import SUREST
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SLIP = 0.1
"""How often a listener's answer is taken to be wrong."""
LEAST_WORTH = 1.0
"""Seconds. A question that should mend less is not asked."""

EXCERPT = 6.0
"""Seconds of each voice that are played."""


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


class Query(NamedTuple):
    worth: float
    """The seconds that its answer should mend."""
    first: Span
    second: Span
    elsewhere: str = ""


@dataclass(frozen=True)
class Solos:
    features: Features
    turns: Sequence[Turn]
    known: Sequence[Turn]
    """Those that a person has decided."""
    scorer: Scorer

    def query(self, answers: Sequence[Answer]) -> Query | None:
        """The next question about turns that heed the answers so far."""
        if len(self._runs) < 2:
            return None
        choice = self._pieces.choose(self._singers, self._verdicts(answers))
        if choice is None:
            return None
        heard = [span for answer in answers for span in (answer.first, answer.second)]
        first, second = sorted(excerpt(self._runs[at], heard) for at in choice[1:])
        return Query(choice.worth, first, second)

    def heeding(self, answers: Sequence[Answer]) -> list[Turn]:
        """The turns after each answer in its order, so a later one overrules an earlier."""
        singers, verdicts = self._singers, self._verdicts(answers)
        for count in range(1, len(verdicts) + 1):
            singers = self._pieces.heed(singers, verdicts[:count])
        taken = {turn.label for turn in self.turns}
        unused = (label for n in itertools.count(1) if (label := f"singer{n}") not in taken)
        names = dict(zip(self._singers, ((r[0].label, r[0].name) for r in self._runs), strict=True))
        moved: dict[Turn, Turn] = {}
        for run, was, singer in zip(self._runs, self._singers, singers, strict=True):
            if singer != was:
                label, name = names.setdefault(singer, names.get(singer) or (next(unused), ""))
                moved |= {t: replace(t, label=label, name=name, confidence=1 - SLIP) for t in run}
        return [moved.get(turn, turn) for turn in self.turns]

    def least_like(self, span: Span, among: Sequence[Turn]) -> list[Turn]:
        """The run of those turns that is most surely not the voice in the span."""
        runs = [(own, voiceprint) for own, voiceprint in self._voiced_runs if own[0] in among]
        voice = self._voiceprint([Turn(*span, "")])
        if not (voice and runs):
            return []
        (log_odds,) = self.scorer.score([voice], [other for _, other in runs], Condition.TAPE)
        return runs[int(log_odds.argmin())][0]

    @cached_property
    def _voiced_runs(self) -> list[tuple[list[Turn], Voiceprint]]:
        """Each run of one soloist's turns, up to a break or another singer."""
        runs: list[list[Turn]] = []
        for turn in sorted(sung(self.turns)):
            last = runs[-1][-1] if runs else None
            if last and last.label == turn.label and turn.start - last.end < BREAK * SHIFT:
                runs[-1].append(turn)
            elif turn.voices is not Voices.GROUP:
                runs.append([turn])
        return [(run, voiceprint) for run in runs if (voiceprint := self._voiceprint(run))]

    @cached_property
    def _runs(self) -> list[list[Turn]]:
        return [run for run, _ in self._voiced_runs]

    @cached_property
    def _singers(self) -> Integers:
        return np.unique([run[0].label for run in self._runs], return_inverse=True)[1]

    @cached_property
    def _pieces(self) -> Pieces:
        voices = [voiceprint for _, voiceprint in self._voiced_runs]
        decided = {turn.span for turn in self.known}
        return Pieces(
            self.scorer.score(voices, voices, Condition.TAPE).clip(-SUREST, SUREST),
            np.array([sum(turn.duration for turn in run) for run in self._runs]),
            np.array([any(turn.span in decided for turn in run) for run in self._runs]),
        )

    def _voiceprint(self, turns: Sequence[Turn]) -> Voiceprint | None:
        num_frames = len(rows_of(self.features, "timbre"))
        rows = [np.arange(*to_frames(turn.span, SHIFT).indices(num_frames)) for turn in turns]
        return recalled_voiceprint(self.scorer, self.features, np.concatenate(rows))

    def _verdicts(self, answers: Sequence[Answer]) -> list[Verdict]:
        """An answer lapses if either stretch is no solo any more."""
        places = {turn: place for place, run in enumerate(self._runs) for turn in run}

        def piece(span: Span) -> int | None:
            middle = sum(span) / 2
            return next((at for t, at in places.items() if t.start <= middle < t.end), None)

        return [
            Verdict(one, other, answer.same)
            for answer in answers
            for one, other in [(piece(answer.first), piece(answer.second))]
            if not answer.elsewhere and one is not None and other is not None and one != other
        ]


def excerpt(turns: Sequence[Turn], heard: Sequence[Span] = ()) -> Span:
    """The middle of the longest of the turns, and if it can be, of what is not yet `heard`."""
    fresh = crop(turns, subtract((turn.span for turn in turns), heard))
    long = [turn for turn in fresh if turn.duration >= EXCERPT / 2]
    start, end = max((turn.span for turn in long or turns), key=lambda span: span.duration)
    spare = max(0.0, end - start - EXCERPT) / 2
    return Span(round(start + spare, 3), round(end - spare, 3))
