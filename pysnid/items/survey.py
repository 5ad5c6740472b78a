"""The frame-level measurements from which items are found, one for each tenth of a second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Frames, Integers, Mask, Rows
from pysnid.frontend.base import Features, rows_of
from pysnid.frontend.music import LEVEL, Music
from pysnid.frontend.timbre import voiced_rows
from pysnid.sound.activity import INSTRUMENT_SWITCH
from pysnid.sound.network import INSTRUMENTS, Voicing, voicing_of
from pysnid.timeline import Span, Turn, runs, sound_masks, to_frames
from pysnid.viterbi import best_path
from pysnid.voice.builtin import FRAMES_PER_WINDOW

SHIFT = Music().shift
LONGEST_HUSH, SHALLOWEST_HUSH, SHORTEST_RUN = 6.0, 4.0, 0.3
"""Seconds, decibels and seconds. The network hears 2 s around it, and so misses a short stop."""
DOUBT, DISTANT_DB, LONGEST_CHATTER = 0.25, 4.0, 15.0
"""A phrase with this chance of being speech, and this far under the singing nearby, is talk,
unless it lasts more seconds than this."""
_RANGE_DB = 60
_FLOOR_SECONDS = 240.0


@dataclass(frozen=True)
class Survey:
    """A recording in frames of 0.1 s.

    Attributes
    ----------
    music
        The frames of `Music`.
    timbre
        The frames of `Timbre`, of which there are FRAMES_PER_WINDOW for each frame of the others.
    voiced
        The rows of `timbre` in which somebody sings.
    level
        In decibels. Each recording of a night has its own gain taken out.
    floor
        The lowest level of the surrounding minutes.
    singing, group, speech, instruments
        The sound network's probabilities.
    rows
        The frames in which there is music, sung or played.
    """

    music: Frames
    timbre: Rows
    voiced: Integers
    level: Floats
    floor: Floats
    singing: Floats
    group: Floats
    speech: Floats
    instruments: Floats
    rows: Integers

    @classmethod
    def of(cls, features: Features, turns: Sequence[Turn], joins: Sequence[float]) -> Self:
        """`turns` are the sounds, with any corrections. A recording begins at each join."""
        music, timbre, logits = features["music"], rows_of(features, "timbre"), features["sounds"]
        outputs = logits[np.minimum(np.arange(len(music)) * FRAMES_PER_WINDOW, len(logits) - 1)]
        voicing = voicing_of(outputs)
        singing = voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP]
        is_sung, is_spoken, is_played = sound_masks(turns, len(music), SHIFT)
        recordings = np.split(music[:, LEVEL], [frames(time) for time in joins])
        relative = [levels - np.percentile(levels, 95) for levels in recordings if len(levels)]
        level = np.concatenate(relative).clip(min=-_RANGE_DB)
        floor = scipy.ndimage.minimum_filter1d(smoothed(level, 0.7), frames(_FLOOR_SECONDS))
        playing = _playing(outputs[:, INSTRUMENTS])
        chatter = _chatter(is_sung & ~playing, voicing, level, is_sung)
        is_sung, is_spoken = is_sung & ~chatter, is_spoken | chatter
        is_music = is_sung | (is_played | is_spoken) & playing
        sung_rows = np.flatnonzero(
            (is_sung & (voicing[:, Voicing.NONE] < 0.5)).repeat(FRAMES_PER_WINDOW)
        )
        return cls(
            music,
            timbre,
            voiced_rows(timbre, sung_rows[sung_rows < len(timbre)]),
            level,
            floor,
            singing,
            voicing[:, Voicing.GROUP],
            voicing[:, Voicing.SPEECH] * is_spoken,
            scipy.special.expit(outputs[:, INSTRUMENTS]),
            np.flatnonzero(_lasting(is_music & ~_hushed(smoothed(level, 0.3), floor))),
        )

    def section(self, first: int, stop: int) -> Self:
        """Keep only `rows[first:stop]`, and the voiced frames among them."""
        rows = self.rows[first:stop]
        edges = np.searchsorted(self.voiced, np.array([rows[0], rows[-1] + 1]) * FRAMES_PER_WINDOW)
        return replace(self, rows=rows, voiced=self.voiced[slice(*edges)])


def frames(seconds: float) -> int:
    return round(seconds / SHIFT)


def smoothed(values: Floats, seconds: float) -> Floats:
    return np.asarray(scipy.ndimage.uniform_filter1d(values, frames(seconds), axis=0))


def _playing(log_odds: Floats) -> Mask:
    """Decode where instruments play. A turn of `instrument` may be only noise, such as applause."""
    return best_path(np.outer(log_odds * SHIFT, [0, 1]), INSTRUMENT_SWITCH)[0] > 0


def _chatter(is_unaccompanied: Mask, voicing: Floats, level: Floats, is_sung: Mask) -> Mask:
    """Find the quiet, doubtful talk between songs, which the detector takes for singing."""
    is_chatter = np.zeros_like(is_unaccompanied)
    for span, is_phrase in runs(is_unaccompanied, SHIFT):
        phrase = to_frames(span, SHIFT)
        voices = voicing[phrase].sum(axis=0)
        is_doubtful = voices[Voicing.SPEECH] > DOUBT * voices[Voicing.SOLO :].sum()
        if is_phrase and is_doubtful and span.duration < LONGEST_CHATTER:
            near = to_frames(Span(span.start - 30, span.end + 30), SHIFT)
            usual = np.percentile(level[near][is_sung[near]], 80)
            is_chatter[phrase] = np.percentile(level[phrase], 80) < usual - DISTANT_DB
    return is_chatter


def _hushed(level: Floats, floor: Floats) -> Mask:
    """Find where the level drops most of the way to the floor, and then comes back."""
    around = scipy.ndimage.grey_closing(level, frames(LONGEST_HUSH) + 1)
    return _lasting(around - level > np.maximum(0.6 * (around - floor), SHALLOWEST_HUSH))


def _lasting(mask: Mask) -> Mask:
    return np.asarray(scipy.ndimage.binary_opening(mask, np.ones(frames(SHORTEST_RUN))))
