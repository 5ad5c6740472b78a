"""What each item is, and whose, given the turns that lie in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pysnid.items.item import Item, Kind
from pysnid.timeline import Sound, Span, Turn, Voices, crop, intersect, sung, total_seconds, union

LEAST_SHARE = 0.2
"""Of an item's singing. A voice with less is a guest, or a slip of the diarizer's."""
SHORTEST_RAP = 30.0
"""Seconds. So much speech over a band is a song, though no turn says whose."""


def catalogue(spans: Iterable[Span], turns: Sequence[Turn]) -> list[Item]:
    """An item for each span, credited under the names that the turns show."""
    return [_described(span, own) for span, own in _turns_by_span(sorted(spans), turns)]


def spans_of_sounds(turns: Sequence[Turn]) -> list[Span]:
    """For a method that hears no music: a voice goes on across a pause of a few seconds."""
    voices = (Sound.SINGING, Sound.SPEECH)
    spans = (union((t.span for t in turns if t.sound is sound), 3.0) for sound in voices)
    return sorted(span for own in spans for span in own if span.duration >= 2)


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
    own = sung(turns)
    kind, singers = _cast(own)
    credited = [turn for turn in own if turn.display_name in singers]
    sure = [1.0 if turn.checked else turn.confidence or 0.0 for turn in credited]
    return Item(
        *span,
        singers,
        confidence=float(np.average(sure, weights=[turn.duration for turn in credited])),
        confirmed=all(turn.checked for turn in credited),
        kind=kind,
        accompanied=2 * _seconds(intersect(spans[Sound.SINGING], spans[Sound.INSTRUMENT]))
        > singing,
        turns=tuple(own),
    )


def _cast(singing: Sequence[Turn]) -> tuple[Kind, tuple[str, ...]]:
    """The kind of a sung item, and those whom it is credited to, in order of appearance."""
    soloists, groups = defaultdict[str, float](float), defaultdict[str, float](float)
    for turn in singing:
        (groups if turn.voices is Voices.GROUP else soloists)[turn.display_name] += turn.duration
    alone, together = sum(soloists.values()), sum(groups.values())
    least = LEAST_SHARE * (alone + together)
    if alone < least:
        return Kind.GROUP, (max(groups, key=groups.__getitem__),)
    most = max(soloists.values())
    names = tuple(name for name, seconds in soloists.items() if seconds >= min(least, most))
    if together >= least:
        return Kind.LEADER_AND_GROUP, names
    return Kind.DUET if len(names) > 1 else Kind.SOLO, names


def _seconds(spans: Iterable[Span]) -> float:
    return total_seconds(union(spans))
