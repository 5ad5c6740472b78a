"""What each item is, and whose, given the turns that lie in it."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pysnid.items.item import SHORTEST, Item, Kind
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    intersect,
    subtract,
    sung,
    total_seconds,
    union,
)

LEAST_SHARE = 0.2
"""Of an item's singing. A voice with less is a guest, or a slip of the diarizer's."""
LONGEST_PAUSE = 3.0
"""Seconds. Where no music tells otherwise, a voice goes on across so long a pause."""
SHORTEST_RAP = 30.0
"""Seconds. So much speech over a band is a song, though no turn says whose."""
MUCH_DOUBT = 0.3
"""Of an item's time. With more, it needs checking whatever its turns say."""


def catalogue(
    spans: Iterable[Span], turns: Sequence[Turn], doubtful: Sequence[Span] = ()
) -> list[Item]:
    """Make an item of each span, credited under the names that the turns show.

    `doubtful` is where the detector is torn between a voice and an instrument. An item with much of
    that, which nobody has checked, gets a confidence under a half.
    """
    items = []
    for span, inside in _turns_by_span(sorted(spans), turns):
        item = _described(span, inside)
        checked = (turn.span for turn in inside if turn.checked)
        doubt = total_seconds(subtract(intersect([span], doubtful), checked)) / span.duration
        if doubt > MUCH_DOUBT and item.kind is not Kind.SPEECH and not item.confirmed:
            item = replace(item, confidence=min(item.confidence or 1.0, (1 - doubt) / 2))
        items.append(item)
    return items


def spans_of_sounds(turns: Sequence[Turn]) -> list[Span]:
    """For a method that hears no music: a voice goes on across a pause of a few seconds."""
    voices = (Sound.SINGING, Sound.SPEECH)
    spans = (union((t.span for t in turns if t.sound is sound), LONGEST_PAUSE) for sound in voices)
    return sorted(span for voice in spans for span in voice if span.duration >= 2)


def covering(spans: Iterable[Span], singing: Iterable[Span]) -> list[Span]:
    """Make the items' spans cover all the singing, in order and without overlap.

    Singing that runs on from an item, or nearly, lengthens it. Any other is an item of its own.
    """
    items: list[Span] = []
    for start, end in sorted(spans):
        start = max(start, items[-1].end if items else 0.0)
        if end - start >= SHORTEST:
            items.append(Span(start, end))
    for stray in subtract(union(subtract(singing, items), LONGEST_PAUSE), items):
        place = bisect(items, stray)
        before = stray.start - items[place - 1].end if place else np.inf
        after = items[place].start - stray.end if place < len(items) else np.inf
        if before <= min(after, LONGEST_PAUSE):
            items[place - 1] = Span(items[place - 1].start, stray.end)
        elif after <= LONGEST_PAUSE:
            items[place] = Span(stray.start, items[place].end)
        elif stray.duration >= SHORTEST:
            items.insert(place, stray)
    return [Span(round(float(start), 3), round(float(end), 3)) for start, end in items]


def _turns_by_span(
    spans: Sequence[Span], turns: Sequence[Turn]
) -> Iterator[tuple[Span, list[Turn]]]:
    starts, ends = np.reshape([turn.span for turn in turns], (-1, 2)).T
    for span in spans:
        inside = np.flatnonzero((starts < span.end) & (ends > span.start)).tolist()
        yield span, crop((turns[index] for index in inside), [span])


def _described(span: Span, turns: Sequence[Turn]) -> Item:
    spans = {sound: [turn.span for turn in turns if turn.sound is sound] for sound in Sound}
    singing, speech, playing = (
        _seconds(spans[sound]) for sound in (Sound.SINGING, Sound.SPEECH, Sound.INSTRUMENT)
    )
    if singing <= 0.1 * (speech + playing) or singing + playing < speech:
        if _seconds(intersect(spans[Sound.SPEECH], spans[Sound.INSTRUMENT])) > SHORTEST_RAP:
            return Item(*span, kind=Kind.SOLO, accompanied=True)
        return Item(*span, kind=Kind.SPEECH if 2 * speech > playing else Kind.INSTRUMENTAL)
    kind, labels = _cast(sung(turns))
    credited = [turn for turn in sung(turns) if turn.label in labels]
    first_turns = [next(turn for turn in credited if turn.label == label) for label in labels]
    chances = [1.0 if turn.checked else turn.confidence or 0.0 for turn in credited]
    backed = _seconds(intersect(spans[Sound.SINGING], spans[Sound.INSTRUMENT]))
    return Item(
        *span,
        tuple(turn.display_name for turn in first_turns),
        confidence=float(np.average(chances, weights=[turn.duration for turn in credited])),
        confirmed=all(turn.checked for turn in credited),
        kind=kind,
        accompanied=2 * backed > singing,
        turns=tuple(sung(turns)),
        singer_ids=tuple(turn.singer for turn in first_turns if turn.singer),
    )


def _cast(singing: Sequence[Turn]) -> tuple[Kind, tuple[str, ...]]:
    """The kind of a sung item, and the labels that it is credited to, in order of appearance."""
    soloists, groups = defaultdict[str, float](float), defaultdict[str, float](float)
    for turn in singing:
        (groups if turn.voices is Voices.GROUP else soloists)[turn.label] += turn.duration
    alone, together = sum(soloists.values()), sum(groups.values())
    least = LEAST_SHARE * (alone + together)
    if alone < least:
        return Kind.GROUP, (max(groups, key=groups.__getitem__),)
    most = max(soloists.values())
    labels = tuple(label for label, seconds in soloists.items() if seconds >= min(least, most))
    if together >= least:
        return Kind.LEADER_AND_GROUP, labels
    return Kind.DUET if len(labels) > 1 else Kind.SOLO, labels


def _seconds(spans: Iterable[Span]) -> float:
    return total_seconds(union(spans))
