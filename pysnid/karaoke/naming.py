"""Who sings each song: an enrolled person, an anonymous voice, or two of either."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Frames, Mask
from pysnid.frontend.base import Features
from pysnid.identification.method import UNKNOWN
from pysnid.identification.model import Model
from pysnid.karaoke.duets import split_song
from pysnid.karaoke.grouping import group_voices, sample_voice

POSSIBLE_DUET = 0.75
"""The contrast from which a song is a duet if each of its parts is a voice known from elsewhere."""
CERTAIN_DUET = 1.3
"""Below this, a part that matches nobody may be the same singer in another register."""


@dataclass(frozen=True)
class Performance:
    """The singing in one song, or one voice's part of it."""

    harmonics: Frames
    for_model: Features
    """The same stretch from the model's front ends, if there is a model."""

    def part(self, rows: Mask) -> "Performance":
        """The time of some rows of `harmonics`, from front ends with any frame rate."""
        resampled = {
            name: frames[rows[np.arange(len(frames)) * len(rows) // max(len(frames), 1)]]
            for name, frames in self.for_model.items()
        }
        return Performance(self.harmonics[rows], resampled)


class Credit(NamedTuple):
    name: str
    confidence: float | None
    """None for a voice that is not enrolled."""


def credit_singers(songs: Sequence[Performance], model: Model | None) -> list[list[Credit]]:
    """For each song its singer, or the two of a duet."""
    splits = [split_song(song.harmonics) for song in songs]
    trial = [
        [song.part(~split.second), song.part(split.second)]
        if split and split.contrast > POSSIBLE_DUET
        else [song]
        for song, split in zip(songs, splits, strict=True)
    ]
    credits = _credit(trial, model)
    final = []
    for song, split, parts, own in zip(songs, splits, trial, credits, strict=True):
        elsewhere = {each.name for other in credits if other is not own for each in other}
        both_known = all(each.confidence is not None or each.name in elsewhere for each in own)
        differ = len({each.name for each in own}) == 2
        is_duet = split and differ and (both_known or split.contrast > CERTAIN_DUET)
        final.append(parts if is_duet else [song])
    return [[*{each.name: each for each in own}.values()] for own in _credit(final, model)]


def _credit(songs: Sequence[Sequence[Performance]], model: Model | None) -> list[list[Credit]]:
    """A name for every part of every song. Those whom no model knows are numbered by voice."""
    parts = [part for song in songs for part in song]
    answers = [model.identify(part.for_model) if model else None for part in parts]
    known = [
        Credit(answer.singer, answer.confidence) if answer and answer.singer != UNKNOWN else None
        for answer in answers
    ]
    strangers = [part for part, credit in zip(parts, known, strict=True) if credit is None]
    numbers = iter(group_voices([sample_voice(part.harmonics) for part in strangers]))
    label = "Unknown" if model else "Singer"
    credits = (credit or Credit(f"{label} {next(numbers)}", None) for credit in known)
    return [[next(credits) for _ in song] for song in songs]
