"""Keep a singer's turn whole across a fill: a few notes that instruments play within a line."""

from collections.abc import Sequence
from dataclasses import replace

from pysnid.timeline import Sound, Span, Turn, intersect, total_seconds, union

LONGEST_FILL = 4.0
"""Seconds. People who mark sung lines take so short a passage for a part of the line."""
LEAST_PLAYING = 0.8
"""Instruments must fill this share of the gap. A singer who stops in silence has ended a turn."""


def across_fills(
    singing: Sequence[Turn],
    sounds: Sequence[Turn],
    items: Sequence[Span],
    corrections: Sequence[Turn],
) -> list[Turn]:
    """Join the turns of one singer that only a fill parts.

    This comes after the singers have been found, so that no fill is taken for a part of a voice.

    Parameters
    ----------
    singing, sounds
        The sung turns, and those of every other sound.
    items
        No turn is joined across the edge of one.
    corrections
        What a person has decided stays as it is.
    """
    playing = union(turn.span for turn in sounds if turn.sound is Sound.INSTRUMENT)
    spoken = [turn.span for turn in sounds if turn.sound is Sound.SPEECH]
    decided = [turn.span for turn in corrections]

    def is_fill(before: Turn, after: Turn) -> bool:
        gap, both = Span(before.end, after.start), Span(before.start, after.end)
        if before.label != after.label or not 0 < gap.duration <= LONGEST_FILL:
            return False
        is_played = total_seconds(intersect([gap], playing)) >= LEAST_PLAYING * gap.duration
        is_in_one_item = any(item.start <= gap.start and gap.end <= item.end for item in items)
        is_free = not (intersect([gap], spoken) or intersect([both], decided))
        return is_played and is_in_one_item and is_free

    joined: list[Turn] = []
    for turn in sorted(singing, key=lambda turn: turn.span):
        is_alone = all(earlier.end <= joined[-1].end for earlier in joined[-3:])
        if joined and is_alone and is_fill(joined[-1], turn):
            before = joined.pop()
            confidence = _mean_confidence(before, turn)
            turn = replace(turn, start=before.start, confidence=confidence)
        joined.append(turn)
    return joined


def _mean_confidence(first: Turn, second: Turn) -> float | None:
    if first.confidence is None or second.confidence is None:
        return None
    total = first.confidence * first.duration + second.confidence * second.duration
    return total / (first.duration + second.duration)
