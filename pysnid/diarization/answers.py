"""A recording's turns as the pieces that questions are about, and its turns after the answers."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Integers
from pysnid.diarization.chunks import BREAK
from pysnid.diarization.questions import SLIP, Pieces, Verdict
from pysnid.diarization.recall import recalled_voiceprint
from pysnid.diarization.result import Answer
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Span, Turn, Voices, crop, subtract, sung, to_frames
from pysnid.voice.clustering import SUREST
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

EXCERPT = 6.0
"""Seconds of each voice that are played."""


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
