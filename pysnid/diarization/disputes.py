"""Corrections that the voices contradict.

Such a correction stands, but no singer's model learns from it, so that one slip does not spread.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pysnid.diarization.chunks import BREAK
from pysnid.diarization.recall import cached_voiceprint
from pysnid.diarization.result import Dispute
from pysnid.frontend.base import Features, rows_of
from pysnid.timeline import Span, Turn, subtract, to_frames, union
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

BENEFIT_OF_THE_DOUBT = np.log(30)
"""A person is taken to be wrong once in 30 times."""
OUTWEIGHED = 3.0
"""A name's only segment is disputed only by a name with this many times its seconds."""
SWEEPS = 3


def find_disputes(features: Features, known: Sequence[Turn], scorer: Scorer) -> list[Dispute]:
    """Find the named segments that sound like someone else.

    The most doubtful segment is taken out first, and the others are judged again without it.
    """
    names = {turn.label: turn.display_name for turn in known}
    num_frames = len(rows_of(features, "timbre"))
    segments: dict[tuple[Span, str], Voiceprint] = {}
    for label in names:
        spans = union((turn.span for turn in known if turn.label == label), BREAK * SHIFT)
        for span in subtract(spans, (turn.span for turn in known if turn.label != label)):
            rows = np.arange(*to_frames(span, SHIFT).indices(num_frames))
            if voice := cached_voiceprint(scorer, features, rows):
                segments[span, label] = voice
    people: dict[str, Voiceprint] = {}
    for (_, label), voice in segments.items():
        people[label] = people.get(label, Voiceprint()) + voice

    def odds_against(key: tuple[Span, str]) -> tuple[float, str]:
        return _odds_against(key[1], segments[key], people, scorer)

    disputes: list[Dispute] = []
    for _ in range(SWEEPS):
        odds = {key: odds_against(key)[0] for key in segments}
        suspects = [key for key in segments if odds[key] > BENEFIT_OF_THE_DOUBT]
        if not suspects:
            break
        for span, label in sorted(suspects, key=odds.__getitem__, reverse=True):
            against, likelier = odds_against((span, label))
            if against > BENEFIT_OF_THE_DOUBT:
                disputes.append(Dispute(*span, names[label], names.get(likelier, "")))
                people[label] -= segments.pop((span, label))
    return sorted(disputes)


def _odds_against(
    label: str, segment: Voiceprint, people: Mapping[str, Voiceprint], scorer: Scorer
) -> tuple[float, str]:
    """Compute the log-odds that a segment's label is wrong, and find any likelier label."""
    rest = people[label] - segment
    is_alone = rest.seconds < SHIFT / 2
    least_seconds = OUTWEIGHED * segment.seconds if is_alone else SHIFT / 2
    rivals = [
        other for other, voice in people.items() if other != label and voice.seconds > least_seconds
    ]
    voices = [people[other] for other in rivals] + ([] if is_alone else [rest])
    (log_odds,) = scorer.score([segment], voices, Condition.TAPE)
    for_label = 0.0 if is_alone else float(log_odds[-1])
    if log_odds[: len(rivals)].max(initial=0) > 0:
        best = log_odds[: len(rivals)].argmax()
        return float(log_odds[best]) - for_label, rivals[best]
    # Of two voices under one name, the lesser gives way.
    return -for_label * (segment.seconds <= rest.seconds), ""
