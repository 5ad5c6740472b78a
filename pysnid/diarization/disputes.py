"""Corrections that the voices speak against. They stand, but must not spread."""

from collections.abc import Mapping, Sequence

import numpy as np

from pysnid.arrays import Rows
from pysnid.diarization.passages import BREAK
from pysnid.diarization.result import Dispute
from pysnid.timeline import Span, Turn, subtract, to_frames, union
from pysnid.voice.scorer import Question, Scorer
from pysnid.voice.sketch import SHIFT, Sketch

BENEFIT_OF_THE_DOUBT = np.log(30)
"""A person is taken to be wrong once in 30 times."""
OUTWEIGHED = 3.0
"""A name's only stretch is disputed only by a name with this many times its seconds."""
SWEEPS = 3


def find_disputes(timbre: Rows, known: Sequence[Turn], scorer: Scorer) -> list[Dispute]:
    """The worst goes first, and the others are judged again without it."""
    names = {turn.label: turn.display_name for turn in known}
    stretches: dict[tuple[Span, str], Sketch] = {}
    for label in names:
        own = union((turn.span for turn in known if turn.label == label), BREAK * SHIFT)
        for span in subtract(own, (turn.span for turn in known if turn.label != label)):
            frames = to_frames(span, SHIFT)
            if sketch := scorer.sketch(timbre, np.arange(*frames.indices(len(timbre)))):
                stretches[span, label] = sketch
    people: dict[str, Sketch] = {}
    for (_, label), sketch in stretches.items():
        people[label] = people[label] + sketch if label in people else sketch

    def case(key: tuple[Span, str]) -> tuple[float, str]:
        return _case(key[1], stretches[key], people, scorer)

    disputes: list[Dispute] = []
    for _ in range(SWEEPS):
        odds = {key: case(key)[0] for key in stretches}
        suspects = [key for key in stretches if odds[key] > BENEFIT_OF_THE_DOUBT]
        if not suspects:
            break
        for span, label in sorted(suspects, key=odds.__getitem__, reverse=True):
            against, likelier = case((span, label))
            if against > BENEFIT_OF_THE_DOUBT:
                disputes.append(Dispute(*span, names[label], names.get(likelier, "")))
                people[label] -= stretches.pop((span, label))
    return sorted(disputes)


def _case(
    label: str, stretch: Sketch, people: Mapping[str, Sketch], scorer: Scorer
) -> tuple[float, str]:
    """The log-odds against a stretch's label, and any likelier label."""
    rest = people[label] - stretch
    is_alone = rest.seconds < SHIFT / 2
    least = OUTWEIGHED * stretch.seconds if is_alone else SHIFT / 2
    rivals = [other for other, voice in people.items() if other != label and voice.seconds > least]
    voices = [people[other] for other in rivals] + ([] if is_alone else [rest])
    (log_odds,) = scorer.compare(Question.TAPE, [stretch], voices)
    own = 0.0 if is_alone else float(log_odds[-1])
    if log_odds[: len(rivals)].max(initial=0) > 0:
        best = log_odds[: len(rivals)].argmax()
        return float(log_odds[best]) - own, rivals[best]
    # Of two voices under one name, the lesser gives way.
    return -own * (stretch.seconds <= rest.seconds), ""
