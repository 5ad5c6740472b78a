"""Where the songs of a night begin and end.

Each tenth of a second speaks for or against music. The best path through that evidence gives
passages; neighbours that belong together are joined; and whatever nobody sings in is dropped.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from pysnid.arrays import Floats, Frames, Mask
from pysnid.frontend.music import CHROMA, LEVEL, RECURRENCE, STEADINESS, Music
from pysnid.items.item import Item
from pysnid.sound.detector import Sounds
from pysnid.timeline import Span, frame_mask, runs, subtract, sung, to_frames
from pysnid.viterbi import best_path

SHIFT = Music().shift
SWITCH_COST = 3.2
SHORTEST_SONG = 10.0
LEAST_SINGING = 4.0
"""Seconds. Music with less is a backing track that nobody took up."""
BACKGROUND_DB = 15.0
"""Music this far under the night's songs is what plays between them."""
KEY_SECONDS = 40.0
"""How much on each side of a gap tells the key. Further away, a song may have modulated."""
MARGIN = 0.4
"""Seconds added to each end, so that a track does not start on its first note."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Tape:
    """What is known of each frame."""

    music: Frames
    level: Floats
    """In decibels over the songs nearby."""
    voice: Floats
    """From 0 to 1: how much of the frame a voice fills."""
    singing: Floats
    """From 0 to 1: how much of it a voice fills that sings."""
    bare: Floats
    """From 0, where backing fills the gaps between phrases, to 1, where nothing does."""


def find_songs(music: Frames, sounds: Sounds, joins: Sequence[float] = ()) -> list[Item]:
    """The songs in order. At each of `joins` one recording ends and the next begins."""
    duration = len(music) * SHIFT
    if duration < SHORTEST_SONG:
        return []
    # Recordings may differ in gain.
    recordings = np.split(music[:, LEVEL], [_frames(time) for time in joins])
    level = np.concatenate([each - np.percentile(each, 90) for each in recordings if len(each)])
    tape = _survey(music, level, sounds)
    passages = subtract(_passages(tape), [Span(time, time + SHIFT) for time in joins])
    is_sung = frame_mask((turn.span for turn in sung(sounds.turns)), len(music), SHIFT)
    songs = [
        span
        for span in _joined(passages, tape, joins)
        if span.duration >= SHORTEST_SONG and is_sung[_at(span)].sum() * SHIFT >= LEAST_SINGING
    ]
    spans = _with_margins([*_foreground(songs, level)], [0, *joins, duration])
    return [Item.over(span, sounds.turns) for span in spans]


def _survey(music: Frames, level: Floats, sounds: Sounds) -> _Tape:
    def per_frame(values: Floats | Mask) -> Floats:
        step = round(SHIFT / sounds.shift)
        means: Floats = np.resize(values, (len(music), step)).mean(axis=1)
        return means

    swing = ndimage.morphological_gradient(level, _frames(3.0))
    return _Tape(
        music,
        level=level - _typical(ndimage.maximum_filter1d(level, _frames(0.5))),
        voice=per_frame(sounds.voice),
        # Talk does not count against music, since a host talks over introductions.
        singing=per_frame(sounds.voice * (1 + sounds.singing) / 2),
        bare=np.interp(_typical(swing, percentile=30), [18, 26], [0, 1]),
    )


def _passages(tape: _Tape) -> list[Span]:
    """The stretches of unbroken music."""
    recurrence, steadiness = tape.music[:, RECURRENCE], tape.music[:, STEADINESS]
    # Each counts against the best of its surroundings, so that quiet music between loud songs and
    # a drawl between arias both fall short. Where all is talk, the floors hold the bar up.
    usual_recurrence = _typical(ndimage.maximum_filter1d(recurrence, 3)).clip(min=0.5)
    usual_steadiness = _typical(steadiness).clip(min=0.25)
    for_music = (
        (np.minimum(recurrence / usual_recurrence, 1) - 0.53)
        + 0.25 * (np.minimum(steadiness / usual_steadiness, 1) - 0.5)
        + 0.12 * tape.singing
        # The singer has the microphone, and the people who chat do not.
        - 0.3 * tape.voice * np.interp(tape.level, [-16, -6], [1, 0])
    )
    # Backing never stops for long. A bare voice stops all the time, so only its long rests count.
    quiet = np.interp(tape.level, [-35, -20], [1, 0])
    resting = ndimage.grey_opening(quiet, _frames(1.2))
    evidence = (1 - quiet) * for_music - (1 - tape.bare) * quiet - 0.18 * tape.bare * resting
    # And its songs begin and end at a breath.
    breathing = ndimage.grey_opening(quiet, _frames(0.4))
    costs = SWITCH_COST * (1 + tape.bare * (0.4 - 0.8 * breathing))
    scores = np.column_stack([np.zeros_like(evidence), evidence])
    path, _ = best_path(scores, costs)
    return [span for span, is_music in runs(path, SHIFT) if is_music]


def _joined(passages: list[Span], tape: _Tape, joins: Sequence[float]) -> list[Span]:
    """Close the gaps that are only pauses, the clearest first, since a longer side tells more."""
    spans = list(passages)
    bonds = [_bond(*pair, tape, joins) for pair in pairwise(spans)]
    while bonds and max(bonds) > 0:
        at = bonds.index(max(bonds))
        spans[at : at + 2] = [Span(spans[at].start, spans[at + 1].end)]
        near = max(at - 1, 0)
        bonds[near : at + 2] = [
            _bond(*pair, tape, joins) for pair in pairwise(spans[near : at + 2])
        ]
    return spans


def _bond(before: Span, after: Span, tape: _Tape, joins: Sequence[float]) -> float:
    """Positive if two passages are one song."""
    gap = Span(before.end, after.start)
    likeness = float(
        _key(Span(max(before.start, gap.start - KEY_SECONDS), gap.start), tape)
        @ _key(Span(gap.end, min(after.end, gap.end + KEY_SECONDS)), tape)
    )
    # A tune alone shows its key less clearly than chords do, and rests for longer.
    with_backing = 3 * (likeness - 0.8) - 0.5 * gap.duration
    without = 3 * (likeness - 0.3) - 0.3 * gap.duration
    bare = tape.bare[_at(gap).start]
    bond = float(1.8 + (1 - bare) * with_backing + bare * without)
    if any(gap.start <= time <= gap.end for time in joins):
        bond -= 1.5 + gap.duration  # People stop recording between songs. A full card does not.
    talk = min(tape.voice[_at(gap)].sum() * SHIFT, 3)
    too_short_alone = max(0, 1 - min(before.duration, after.duration) / 25)
    return float(bond - 0.7 * talk + 2 * too_short_alone)


def _key(span: Span, tape: _Tape) -> Floats:
    """Which pitch classes the held notes favour, at unit length."""
    frames = tape.music[_at(span)]
    profile = frames[:, STEADINESS].clip(min=0) @ frames[:, CHROMA]
    profile -= profile.mean()
    key: Floats = profile / (np.linalg.norm(profile) + 1e-9)
    return key


def _foreground(songs: list[Span], level: Floats) -> Iterator[Span]:
    """The songs that are about as loud as the others."""
    levels = [np.percentile(level[_at(song)], 80) for song in songs]
    for song, own in zip(songs, levels, strict=True):
        if own > np.percentile(levels, 75) - BACKGROUND_DB:
            yield song
        else:
            logger.info("The quiet music from %.0f to %.0f s was taken for background", *song)


def _with_margins(songs: list[Span], walls: Sequence[float]) -> list[Span]:
    """Widen each song, but not into a neighbour's half of the gap or into another recording."""
    limits = np.array([*walls, *((a.end + b.start) / 2 for a, b in pairwise(songs))])
    return [
        Span(
            round(float(limits[limits <= start].max(initial=round(start - MARGIN, 1))), 3),
            round(float(limits[limits >= end - SHIFT / 2].min(initial=round(end + MARGIN, 1))), 3),
        )
        for start, end in songs
    ]


def _typical(values: Floats, percentile: float = 70) -> Floats:
    """A percentile of the seconds in the two and a half minutes around each frame."""
    second = _frames(1.0)
    seconds = ndimage.uniform_filter1d(values, second)[::second]
    typical: Floats = ndimage.percentile_filter(seconds, percentile, 151).repeat(second)
    return typical[: len(values)]


def _at(span: Span) -> slice:
    return to_frames(span, SHIFT)


def _frames(seconds: float) -> int:
    return round(seconds / SHIFT)
