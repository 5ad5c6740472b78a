"""The singing in one song of a night, as the scorer and a model hear it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.frontend.base import Features, FrontEnd, rows_of
from pysnid.frontend.harmonics import Harmonics
from pysnid.frontend.timbre import Timbre
from pysnid.items.duets import Split, split_song
from pysnid.items.item import Item, Kind
from pysnid.sound.classes import Voicing
from pysnid.sound.network import voicing_of
from pysnid.timeline import Span, Voices, frame_mask, runs, to_frames
from pysnid.voice.neighbours import Sample
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, SOUNDS, Voiceprint, sound_statistics, timbre_statistics

FRONT_ENDS: dict[str, FrontEnd] = {"harmonics": Harmonics(), "timbre": Timbre()}
"""Beside the sound network."""
LONGEST_ANNOUNCEMENT = round(40 / SHIFT)
SONG_SECONDS, PART_SECONDS = 48.0, 24.0
"""The most that a speaker network embeds of a song, and of one voice's part of it."""
LEAST_VOICE = round(4 / SHIFT)
"""With fewer frames, the network has lost the voice in the room or the band."""


@dataclass(frozen=True, eq=False)
class Performance:
    """A song, or one voice's part of it."""

    night: Features
    rows: Integers
    """Of FRONT_ENDS. There is at least one."""
    scorer: Scorer
    most_seconds: float = SONG_SECONDS

    @classmethod
    def of(cls, song: Item, night: Features, scorer: Scorer) -> Self:
        return cls(night, telling_rows(song, night["sounds"]), scorer)

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.rows)

    @cached_property
    def voiceprint(self) -> Voiceprint:
        voice = self.scorer.voiceprint(self.night, self.rows, self.most_seconds) or self._silence()
        if not self.scorer.is_builtin:
            return voice
        return replace(voice, sample=Sample.of(rows_of(self.night, "harmonics")[self.rows]))

    def _silence(self) -> Voiceprint:
        """A person may list a song where nothing sounds. It is like no voice."""
        first, embedder = self.rows[:1], self.scorer.embedder
        statistics = timbre_statistics(rows_of(self.night, "timbre")[first])
        statistics[embedder.id] = 0 * embedder.statistics(self.night, first)
        statistics[SOUNDS] = sound_statistics(self.night["sounds"][first])
        return Voiceprint(SHIFT, statistics)

    @cached_property
    def parts(self) -> Sequence[Self]:
        """The two that might be a duet's voices, or none."""
        if self._split is None:
            return []
        halves = ~self._split.second, self._split.second
        return [replace(self, rows=self.rows[own], most_seconds=PART_SECONDS) for own in halves]

    @property
    def duet_evidence(self) -> dict[str, float]:
        """That its `parts` are one voice. It must have some."""
        assert self._split is not None
        pair = self.scorer.pair_features(*([part.voiceprint] for part in self.parts))
        one, other = (
            voicing_of(self.night["sounds"][part.rows]).mean(axis=0) for part in self.parts
        )
        names = ("angle", "clarity") if self.scorer.is_builtin else ("cosine", "brevity")
        return {name: pair[name].item() for name in names} | {
            "cut": np.log(self._split.cut),
            "share": min(len(part.rows) for part in self.parts) / len(self.rows),
            # A doubled chorus, a rap and a host all sound unlike the verses.
            "doubling": abs(one - other)[Voicing.GROUP],
            "talk": abs(one - other)[Voicing.SPEECH],
        }

    @cached_property
    def odds_of_duet(self) -> float:
        if not self.parts:
            return 0.0
        return float(np.exp(-self.scorer.weigh(Condition.DUET, self.duet_evidence)))

    @cached_property
    def _split(self) -> Split | None:
        return split_song(rows_of(self.night, "harmonics")[self.rows])


def telling_rows(song: Item, sounds: Floats) -> Integers:
    """Where a song shows its soloist: without its introduction, its breaks and the host."""
    frames = to_frames(song.span, SHIFT)
    first = min(frames.start, len(sounds) - 1)
    voicing = voicing_of(sounds[first : max(frames.stop, first + 1)])
    is_voice = scipy.ndimage.uniform_filter1d(voicing[:, Voicing.NONE], round(0.5 / SHIFT)) < 0.5
    singing, speech = (
        voicing[:, Voicing.SOLO] + voicing[:, Voicing.GROUP],
        voicing[:, Voicing.SPEECH],
    )
    for_song = np.log((singing + 1e-3) / (speech + 1e-3)).clip(-3, 3) * is_voice
    # The host has finished where the evidence for talk, summed from the start, is greatest.
    opening = for_song[: min(len(voicing) // 2 + 1, LONGEST_ANNOUNCEMENT)]
    is_voice[: np.cumsum(opening).argmin()] = False
    if song.kind is Kind.LEADER_AND_GROUP:
        answers = (turn.span for turn in song.turns if turn.voices is Voices.GROUP)
        is_voice &= ~frame_mask(answers, first + len(voicing), SHIFT)[first:]
    return first + np.flatnonzero(is_voice | (is_voice.sum() < LEAST_VOICE))


def spans_of(rows: Integers) -> list[Span]:
    return [span for span, on in runs(np.bincount(rows) > 0, SHIFT) if on]
