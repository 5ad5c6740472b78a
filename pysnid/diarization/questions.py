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
from pysnid.diarization.recall import cached_voiceprint
from pysnid.diarization.result import Answer
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Span, Turn, Voices, crop, frame_mask, overlap_of, subtract, sung
from pysnid.voice.clustering import SUREST
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SLIP = 0.1
"""How often a listener's answer is taken to be wrong."""
LEAST_WORTH = 1.0
"""Seconds. A question that should correct less is not asked."""

EXCERPT = 6.0
"""Seconds of each voice that are played."""


class Verdict(NamedTuple):
    """A person's answer, about two segments that are given by their numbers."""

    one: int
    other: int
    same: bool | None
    """None if they were not sure."""


class Choice(NamedTuple):
    """Two segments to ask about, given by their numbers."""

    worth: float
    """The seconds that the answer should correct."""
    one: int
    other: int


def worth(log_odds: Floats | float, seconds: Floats | float) -> Floats:
    """Compute the seconds that asking should correct, less those that it should spoil.

    The question is about a change to so many `seconds`, which is right with these `log_odds`. It is
    asked once, or twice if one answer is not enough.
    """
    right = scipy.special.expit(log_odds)
    once, twice = ((1 - SLIP) ** n * right - SLIP**n * (1 - right) for n in (1, 2))
    return np.asarray(seconds * np.maximum(once, twice))


def log_odds_after(log_odds: float, answers: Sequence[bool | None]) -> float:
    """Update the log-odds of one singer by the answers. A lead of two answers settles it."""
    lead, trust = answers.count(True) - answers.count(False), float(scipy.special.logit(1 - SLIP))
    if abs(lead) > 1:
        return float(np.copysign(np.inf, lead))
    return log_odds + trust * lead


@dataclass(frozen=True)
class Pieces:
    """A recording's solo segments, each of which has one singer. Singers are given as numbers.

    Attributes
    ----------
    log_odds
        That two segments have one singer, shape (n_segments, n_segments).
    seconds
        The duration of each segment.
    fixed
        Whether a person has said who sings each segment.
    """

    log_odds: Floats
    seconds: Floats
    fixed: Mask

    def choose(self, singers: Integers, verdicts: Sequence[Verdict]) -> Choice | None:
        """Find the question that is worth the most, if any is worth asking."""
        choices = []
        for ones, others in self._sides(singers):
            answers = _answers_between(verdicts, ones, others)
            if None not in answers:
                same = log_odds_after(self._mean_log_odds(ones, others), answers)
                is_split = singers[ones[0]] == singers[others[0]]
                seconds = min(self.seconds[ones].sum(), self.seconds[others].sum())
                gain = float(worth(-same if is_split else same, seconds))
                choices.append(Choice(gain, self._typical(ones), self._typical(others)))
        best = max(choices, default=None)
        return best if best and best.worth >= LEAST_WORTH else None

    def heed(self, singers: Integers, verdicts: Sequence[Verdict]) -> Integers:
        """Give each segment's singer after the last answer. A fixed segment never moves."""
        one, other, same = verdicts[-1]
        if same is None or same == (singers[one] == singers[other]):
            return singers
        ones: Integers = np.flatnonzero(singers == singers[one])
        others: Integers = np.flatnonzero(singers == singers[other])
        if not same:
            ones, others = self._split(ones, one, other)
        free = [side for side in (others, ones) if not self.fixed[side].any()]
        odds = log_odds_after(
            self._mean_log_odds(ones, others), _answers_between(verdicts, ones, others)
        )
        if not free or (odds > 0) != same:
            return singers
        leaving = min(free, key=lambda side: self.seconds[side].sum())
        staying = one if leaving is others else other
        relabelled = singers.copy()
        relabelled[leaving] = singers[staying] if same else singers.max() + 1
        return relabelled

    def _sides(self, singers: Integers) -> Iterator[tuple[Integers, Integers]]:
        """List the possible changes: each merge of two singers, and the best split of each."""
        voices = [np.flatnonzero(singers == singer) for singer in np.unique(singers)]
        halves = [self._halves(members) for members in voices if len(members) > 1]
        for ones, others in (*combinations(voices, 2), *halves):
            if not (self.fixed[ones].any() and self.fixed[others].any()):
                yield ones, others

    def _halves(self, members: Integers) -> tuple[Integers, Integers]:
        """Split a singer's segments, starting from the two that have the most time at stake."""
        stakes = scipy.special.expit(-self.log_odds[np.ix_(members, members)])
        stakes *= np.minimum.outer(self.seconds[members], self.seconds[members])
        np.fill_diagonal(stakes, -1)
        row, column = divmod(int(stakes.argmax()), len(members))
        ones, others = self._split(members, members[row], members[column])
        # Split again as `heed` will, from the two segments that the person is going to hear.
        return self._split(members, self._typical(ones), self._typical(others))

    def _split(self, members: Integers, one: int, other: int) -> tuple[Integers, Integers]:
        """Split a singer's segments into those more like `one` and those more like `other`."""
        ones, others = np.array([one]), np.array([other])
        for _ in range(3):
            to_ones = np.average(self.log_odds[np.ix_(members, ones)], 1, self.seconds[ones])
            to_others = np.average(self.log_odds[np.ix_(members, others)], 1, self.seconds[others])
            is_first = ((to_ones > to_others) | (members == one)) & (members != other)
            ones, others = members[is_first], members[~is_first]
        return ones, others

    def _mean_log_odds(self, ones: Integers, others: Integers) -> float:
        weights = np.outer(self.seconds[ones], self.seconds[others])
        return float(np.average(self.log_odds[np.ix_(ones, others)], weights=weights))

    def _typical(self, side: Integers) -> int:
        """Find the segment that best represents a side's time."""
        shared = scipy.special.expit(self.log_odds[np.ix_(side, side)]) @ self.seconds[side]
        return int(side[np.argmax(shared * np.sqrt(self.seconds[side]))])


def _answers_between(
    verdicts: Sequence[Verdict], ones: Integers, others: Integers
) -> list[bool | None]:
    return [
        same
        for one, other, same in verdicts
        if (one in ones and other in others) or (one in others and other in ones)
    ]


class Query(NamedTuple):
    """A question for a person: do these two segments have one singer?"""

    worth: float
    """The seconds that its answer should correct."""
    first: Span
    second: Span
    elsewhere: str = ""


@dataclass(frozen=True)
class Solos:
    """A recording's solos, to choose questions about and to relabel by the answers.

    Attributes
    ----------
    features
        The recording's.
    turns
        The current hypothesis.
    known
        The turns that a person has decided.
    scorer
        Compares the voices.
    """

    features: Features
    turns: Sequence[Turn]
    known: Sequence[Turn]
    scorer: Scorer

    def query(self, answers: Sequence[Answer]) -> Query | None:
        """Choose the next question. The turns must already reflect the answers so far."""
        if len(self._segments) < 2:
            return None
        choice = self._pieces.choose(self._singers, self._verdicts(answers))
        if choice is None:
            return None
        heard = [answer.first for answer in answers] + [answer.second for answer in answers]
        heard += self._overlap  # Nobody could say which of two voices the question is about.
        first, second = sorted(excerpt(self._segments[at], heard) for at in choice[1:])
        return Query(choice.worth, first, second)

    def heeding(self, answers: Sequence[Answer]) -> list[Turn]:
        """Relabel the turns by each answer in order, so a later one overrules an earlier."""
        singers, verdicts = self._singers, self._verdicts(answers)
        for count in range(1, len(verdicts) + 1):
            singers = self._pieces.heed(singers, verdicts[:count])
        taken = {turn.label for turn in self.turns}
        unused = (label for n in itertools.count(1) if (label := f"singer{n}") not in taken)
        names = {}
        for singer, segment in zip(self._singers, self._segments, strict=True):
            names[singer] = segment[0].label, segment[0].name
        moved: dict[Turn, Turn] = {}
        for segment, before, singer in zip(self._segments, self._singers, singers, strict=True):
            if singer != before:
                if singer not in names:
                    names[singer] = next(unused), ""
                label, name = names[singer]
                for turn in segment:
                    moved[turn] = replace(turn, label=label, name=name, confidence=1 - SLIP)
        return [moved.get(turn, turn) for turn in self.turns]

    def least_like(self, span: Span, among: Sequence[Turn]) -> list[Turn]:
        """Among those turns, find the segment that is least like the voice in the span."""
        segments = [
            (segment, voiceprint)
            for segment, voiceprint in self._voiced_segments
            if segment[0] in among
        ]
        voice = self._voiceprint([Turn(*span, "")])
        if not (voice and segments):
            return []
        (log_odds,) = self.scorer.score([voice], [other for _, other in segments], Condition.TAPE)
        return segments[int(log_odds.argmin())][0]

    @cached_property
    def _voiced_segments(self) -> list[tuple[list[Turn], Voiceprint]]:
        """Group each soloist's consecutive turns, up to a break, and compute their voiceprint."""
        segments: list[list[Turn]] = []
        for turn in sorted(sung(self.turns)):
            if not subtract([turn.span], self._overlap):
                continue
            last = segments[-1][-1] if segments else None
            if last and last.label == turn.label and turn.start - last.end < BREAK * SHIFT:
                segments[-1].append(turn)
            elif turn.voices is not Voices.GROUP:
                segments.append([turn])
        return [
            (segment, voiceprint)
            for segment in segments
            if (voiceprint := self._voiceprint(segment))
        ]

    @cached_property
    def _segments(self) -> list[list[Turn]]:
        return [segment for segment, _ in self._voiced_segments]

    @cached_property
    def _singers(self) -> Integers:
        return np.unique([segment[0].label for segment in self._segments], return_inverse=True)[1]

    @cached_property
    def _pieces(self) -> Pieces:
        voices = [voiceprint for _, voiceprint in self._voiced_segments]
        decided = {turn.span for turn in self.known}
        seconds, fixed = [], []
        for segment in self._segments:
            seconds.append(sum(turn.duration for turn in segment))
            fixed.append(any(turn.span in decided for turn in segment))
        log_odds = self.scorer.score(voices, voices, Condition.TAPE).clip(-SUREST, SUREST)
        return Pieces(log_odds, np.array(seconds), np.array(fixed))

    def _voiceprint(self, turns: Sequence[Turn]) -> Voiceprint | None:
        num_frames = len(rows_of(self.features, "timbre"))
        spans = subtract((turn.span for turn in turns), self._overlap)
        rows = np.flatnonzero(frame_mask(spans, num_frames, SHIFT))
        return cached_voiceprint(self.scorer, self.features, rows)

    @cached_property
    def _overlap(self) -> list[Span]:
        return overlap_of(self.turns)

    def _verdicts(self, answers: Sequence[Answer]) -> list[Verdict]:
        """Find the segments of each answer. An answer lapses if either is no longer a solo."""
        verdicts = []
        for answer in answers:
            one, other = self._segment_at(answer.first), self._segment_at(answer.second)
            if not answer.elsewhere and one is not None and other is not None and one != other:
                verdicts.append(Verdict(one, other, answer.same))
        return verdicts

    def _segment_at(self, span: Span) -> int | None:
        """Find the number of the segment that holds the middle of the span."""
        middle = sum(span) / 2
        for number, segment in enumerate(self._segments):
            if any(turn.start <= middle < turn.end for turn in segment):
                return number
        return None


def excerpt(turns: Sequence[Turn], heard: Sequence[Span] = ()) -> Span:
    """Choose what to play: the middle of the longest turn, avoiding what was `heard` already."""
    fresh = crop(turns, subtract((turn.span for turn in turns), heard))
    long = [turn for turn in fresh if turn.duration >= EXCERPT / 2]
    start, end = max((turn.span for turn in long or turns), key=lambda span: span.duration)
    spare = max(0.0, end - start - EXCERPT) / 2
    return Span(round(start + spare, 3), round(end - spare, 3))
