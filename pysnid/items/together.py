"""The songs of a night that two people sing at once, in whole or in part.

They are found as on a tape (diarization/overlaps.py). The candidates are the voices of the night's
other songs and of the song's own verses, and then the enrolled people.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pysnid.arrays import Integers
from pysnid.diarization.duets import Candidate, Pair, Passage, brief_voiceprint, likeliest_pair
from pysnid.diarization.overlaps import Crowding, with_known
from pysnid.frontend.base import Features, rows_of
from pysnid.frontend.timbre import voiced_rows
from pysnid.identification.embedding import enrolled_voiceprints
from pysnid.identification.model import Model
from pysnid.items.catalogue import LEAST_SHARE
from pysnid.items.item import Item
from pysnid.items.performance import SHORTEST_PART, Performance
from pysnid.timeline import Span, frame_mask, shared_seconds, total_seconds
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT


class Together:
    """The passages of a night that may be two voices. Songs are given by their indices."""

    def __init__(
        self, songs: Sequence[Item], features: Features, scorer: Scorer, settled: Sequence[Span]
    ) -> None:
        """The songs in the `settled` spans are known to be no duets."""
        self._features, self._scorer = features, scorer
        self._passages: dict[int, Passage] = {}
        crowding = Crowding(features, [turn for song in songs for turn in song.turns], scorer)
        for index, song in enumerate(songs):
            if any(2 * shared_seconds(song.span, span) > song.span.duration for span in settled):
                continue
            least = LEAST_SHARE * total_seconds(turn.span for turn in song.turns)
            for _, passage in crowding.passages([song.span]):
                if total_seconds(passage.spans) >= least:
                    self._passages[index] = passage

    def verses_of(self, performances: Mapping[int, Performance]) -> dict[int, Performance]:
        """Take the passages out of the songs. A song that has too little else is left out."""
        verses = {}
        for index, song in performances.items():
            if passage := self._passages.get(index):
                is_crowded = frame_mask(passage.spans, song.rows[-1] + 1, SHIFT)[song.rows]
                if (~is_crowded).sum() < SHORTEST_PART:
                    continue
                song = replace(song, rows=song.rows[~is_crowded])
            verses[index] = song
        return verses

    def pairs(
        self,
        verses: Mapping[int, Performance],
        names: Mapping[int, Sequence[str]],
        model: Model | None,
    ) -> dict[int, Pair]:
        """Find the two who sing each passage that is a duet, given who sings each song's verses."""
        if not self._passages:
            return {}
        rows: dict[str, dict[int, Integers]] = {}
        timbre = rows_of(self._features, "timbre")
        for index, song in verses.items():
            parts = song.parts if len(names[index]) > 1 else [song]
            for name, part in zip(names[index], parts, strict=True):
                if len(voiced := voiced_rows(timbre, part.rows)):
                    rows.setdefault(name, {})[index] = voiced
        voices = {}
        for name, by_song in rows.items():
            voiced = np.concatenate(list(by_song.values()))
            voices[name] = brief_voiceprint(self._scorer, self._features, voiced)
        enrolled = enrolled_voiceprints(model, self._scorer) if model else {}

        pairs = {}
        for index, passage in self._passages.items():
            singers = []
            for name, voice in voices.items():
                singers.append(Candidate(name, voice, len(rows[name].get(index, ())) * SHIFT))
            pair = likeliest_pair(passage, singers)
            if enrolled and not pair:
                pair = likeliest_pair(passage, with_known(singers, enrolled))
            if pair:
                pairs[index] = pair
        return pairs
