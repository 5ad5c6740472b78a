"""Segments of time, and the one conversion between frames and seconds.

Frame i stands for the time from i * shift to (i + 1) * shift.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from pysnid.arrays import Integers, Mask

OVERSHOOT = 1.0
"""Seconds by which a person's turn may outlast its recording, since players round a length up."""
ROUNDING = 0.01
"""Seconds by which the length of a result, in whole frames, may miss its recording's."""


class Sound(StrEnum):
    """What is sounding. INSTRUMENT covers noise too."""

    SINGING = "singing"
    SPEECH = "speech"
    INSTRUMENT = "instrument"
    SILENCE = "silence"


class Voices(StrEnum):
    """Whether a label is one person's. In a duet, two soloists' turns overlap."""

    SOLO = "solo"
    GROUP = "group"


def voices_of_label(label: str) -> Voices | None:
    """Tell whether a label such as `singer2` or `group1` means a solo or a group.

    The result is None for a name, which says neither.
    """
    found = re.fullmatch(r"solo|group|(singer|group) ?[1-9][0-9]{0,8}", label, re.IGNORECASE)
    return found and (Voices.GROUP if label[0] in "gG" else Voices.SOLO)


class Span(NamedTuple):
    """A segment of a recording, in seconds."""

    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, order=True)
class Turn:
    """One voice, or one other kind of sound, from `start` to `end` seconds.

    Attributes
    ----------
    label
        What RTTM calls it, so it has no white space. A turn that is not singing is labelled with
        its sound.
    sound
        Singing, speech, an instrument or silence.
    name
        What people call the singer, if they have a name.
    confidence
        The probability that the label is right, from 0 to 1.
    checked
        Whether a person made or confirmed this turn.
    voices
        Whether one person sings or several do, where that is known.
    singer
        The singer's lasting id, for a turn that comes from a `Project`.
    """

    start: float
    end: float
    label: str
    sound: Sound = Sound.SINGING
    name: str = ""
    confidence: float | None = None
    checked: bool = False
    # These two follow from the label, so they are left out when turns are compared.
    voices: Voices | None = field(default=None, compare=False)
    singer: int | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        voices = fields.get("voices")
        typed = {"sound": Sound(fields["sound"]), "voices": voices and Voices(voices)}
        return cls(**{**fields, **typed})

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def display_name(self) -> str:
        return self.name or self.label

    @property
    def marked_name(self) -> str:
        """The display name, with "(group)" added if it is a group's and does not say so."""
        name, mark = self.display_name, f" ({Voices.GROUP})"
        is_said = voices_of_label(name) or name.lower().endswith(mark)
        return name + mark if self.voices is Voices.GROUP and not is_said else name

    @property
    def is_bare_mark(self) -> bool:
        """Whether a person has said only `solo` or `group`, and left pysnid to say who sings."""
        return self.label.lower() in tuple(Voices)


Timelines: TypeAlias = dict[str, list[Turn]]
"""The turns of each recording, by recording id."""


def to_seconds(frame: float, shift: float) -> float:
    """Compute the start time of a frame, to the millisecond that every output format keeps."""
    return round(float(frame) * shift, 3)


def to_frames(span: Span, shift: float) -> slice:
    """Select the frames whose middles lie in the span."""
    return slice(max(0, round(span.start / shift)), max(0, round(span.end / shift)))


def frame_mask(spans: Iterable[Span], num_frames: int, shift: float) -> Mask:
    """Mark the frames that lie in any of the spans."""
    mask = np.zeros(num_frames, dtype=bool)
    for span in spans:
        mask[to_frames(span, shift)] = True
    return mask


def sound_masks(turns: Sequence[Turn], num_frames: int, shift: float) -> Iterator[Mask]:
    """Yield the masks of the frames with singing, with speech, and with instruments."""
    for sound in (Sound.SINGING, Sound.SPEECH, Sound.INSTRUMENT):
        yield frame_mask((turn.span for turn in turns if turn.sound is sound), num_frames, shift)


def runs(values: Integers | Mask, shift: float) -> Iterator[tuple[Span, int]]:
    """Yield the span and the value of each run of frames that have the same value."""
    if len(values) == 0:
        return
    changes = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
    for first, stop in zip([0, *changes], [*changes, len(values)], strict=True):
        yield Span(to_seconds(first, shift), to_seconds(stop, shift)), int(values[first])


def union(spans: Iterable[Span], bridge: float = 0.0) -> list[Span]:
    """Sort the spans, and merge those that touch or lie at most `bridge` seconds apart."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end + bridge:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        elif span.end > span.start:
            merged.append(span)
    return merged


def shared_seconds(one: Span, other: Span) -> float:
    return max(0.0, min(one.end, other.end) - max(one.start, other.start))


def total_seconds(spans: Iterable[Span]) -> float:
    return sum(span.duration for span in spans)


def subtract(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """Find the time that is in `spans` and not in `holes`."""
    holes_ahead = union(holes)[::-1]
    remaining = []
    for start, end in union(spans):
        while holes_ahead and holes_ahead[-1].start < end:
            if holes_ahead[-1].start > start:
                remaining.append(Span(start, holes_ahead[-1].start))
            start = max(start, holes_ahead[-1].end)
            if start >= end:
                break  # The hole may reach into the next span too.
            holes_ahead.pop()
        if start < end:
            remaining.append(Span(start, end))
    return remaining


def intersect(spans: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """Find the time that is in both sets of spans."""
    merged = union(spans)
    return subtract(merged, subtract(merged, others))


def sung(turns: Iterable[Turn]) -> list[Turn]:
    """Select the turns that are singing."""
    return [turn for turn in turns if turn.sound is Sound.SINGING]


def crop(turns: Iterable[Turn], spans: Iterable[Span]) -> list[Turn]:
    """Keep the parts of the turns that lie in the spans."""
    kept = union(spans)
    starts, ends = [span.start for span in kept], [span.end for span in kept]
    parts = []
    for turn in turns:
        overlapping = kept[bisect_right(ends, turn.start) : bisect_left(starts, turn.end)]
        for start, end in overlapping:
            parts.append(replace(turn, start=max(turn.start, start), end=min(turn.end, end)))
    return parts


def outside(turns: Iterable[Turn], holes: Iterable[Turn]) -> list[Turn]:
    """Keep the parts of the turns that lie in none of the holes."""
    return crop(turns, subtract([Span(0.0, math.inf)], (hole.span for hole in holes)))


def by_label(turns: Iterable[Turn]) -> dict[str, list[Turn]]:
    grouped: dict[str, list[Turn]] = {}
    for turn in turns:
        grouped.setdefault(turn.label, []).append(turn)
    return grouped


def overlap_of(turns: Iterable[Turn], voices: int = 2) -> list[Span]:
    """Find the time in which at least so many labels sing at once."""
    edges = []
    for own_turns in by_label(sung(turns)).values():
        for start, end in union(turn.span for turn in own_turns):
            edges += [(start, 1), (end, -1)]
    overlap, num_singing, previous = [], 0, 0.0
    for time, step in sorted(edges):
        # An end that was read as onset plus duration may pass the next start by rounding alone.
        if num_singing >= voices and time - previous > 1e-9:
            overlap.append(Span(previous, time))
        num_singing, previous = num_singing + step, time
    return union(overlap)


def overlapping_sets(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Gather the turns that overlap, directly or through others. A lone turn is a set of one."""
    sets: list[list[Turn]] = []
    end = -math.inf
    for turn in sorted(turns, key=lambda turn: (turn.span, turn.label)):
        if turn.start >= end:
            sets.append([])
        sets[-1].append(turn)
        end = max(end, turn.end)
    return sets


def is_beyond(span: Span, duration: float) -> bool:
    """Whether a person's span lies outside a recording by more than a slip of the hand."""
    return span.start < 0 or span.start >= duration or span.end > duration + OVERSHOOT


def with_changes(layer: Iterable[Span], changes: Sequence[Turn]) -> list[Span]:
    """Apply changes to the spans of a sound: a turn of silence removes time, and others add it."""
    kept = subtract(layer, (turn.span for turn in changes if turn.sound is Sound.SILENCE))
    return union([*kept, *(turn.span for turn in changes if turn.sound is not Sound.SILENCE)])


def alone(turns: Sequence[Turn]) -> list[Turn]:
    """Keep the singing in which no other label sings too. Only that may teach a voiceprint."""
    return crop(sung(turns), subtract([Span(0.0, math.inf)], overlap_of(turns)))


def clock(seconds: float, decimals: int = 0) -> str:
    """Format a time as a player shows it, such as 2:03, 2:03.5 or 1:02:03."""
    minutes, second = divmod(round(seconds, decimals), 60)
    hour, minute = divmod(int(minutes), 60)
    tail = f"{second:0{3 + decimals if decimals else 2}.{decimals}f}"
    return f"{hour}:{minute:02}:{tail}" if hour else f"{minute}:{tail}"
