"""Two soloists at once: where they may be, and the overlapping turns that they get.

The detector calls two voices a group, or misses the second one. So after the singers have been
found, each song's crowded singing is tested against pairs of them (duets.py). A passage that
passes goes to both singers, and any other stays as it was.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.diarization.duets import (
    EMBEDDED_SECONDS,
    Candidate,
    Passage,
    brief_voiceprint,
    likeliest_pair,
)
from pysnid.diarization.result import Diarization
from pysnid.frontend.base import Features, rows_of
from pysnid.frontend.timbre import voiced_rows
from pysnid.sound.activity import GROUP_PRIOR, SHORTEST_TURN
from pysnid.sound.network import Voicing, voicing_of
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    alone,
    by_label,
    crop,
    frame_mask,
    intersect,
    outside,
    overlap_of,
    runs,
    subtract,
    sung,
    to_frames,
    total_seconds,
    union,
)
from pysnid.viterbi import best_path
from pysnid.voice.scorer import Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SOLO_PERCENTILE = 40
"""Where the plain solos lie among a recording's solo frames, some of which hide a second voice."""
SWITCH_COST = 0.35
"""Of a change between one voice and more, in crowding times seconds."""
LEAST_PASSAGE, LEAST_SOLO = 5.0, 3.0
"""Seconds. Less says too little about who sings."""
LEAST_ROWS = round(1.5 / SHIFT)
"""Either also needs so many voiced frames."""
CLEAREST_SHARE = 0.6
"""The most crowded part of a long passage that stands for all of it."""


class Duet(NamedTuple):
    """A passage that two soloists sing together.

    Attributes
    ----------
    spans
        Where both sing.
    solos
        Where each of the two sings alone. That identifies them however the solos are labelled.
    probability
        That these two sing it.
    """

    spans: Sequence[Span]
    solos: tuple[Sequence[Span], Sequence[Span]]
    probability: float


class Crowding:
    """How much each moment of a recording's singing sounds like more than one voice.

    It is the sound network's log-odds of a group, scaled so that the recording's own solos are at 0
    and the detector's threshold is at 1. A room or a band raises the log-odds of every solo, and
    two voices in unison often stay under that threshold.
    """

    def __init__(
        self,
        features: Features,
        turns: Sequence[Turn],
        scorer: Scorer,
        decided: Sequence[Turn] = (),
        disputed: Collection[Span] = (),
    ) -> None:
        """No passage includes a person's `decided` turns, and no voiceprint the `disputed`."""
        self._features, self._scorer, self._disputed = features, scorer, disputed
        self._singing = sung(turns)
        self._groups = [turn for turn in self._singing if turn.voices is Voices.GROUP]
        self._decided = [*decided, *(Turn(*span, "") for span in overlap_of(turns))]
        self._held_overlap = overlap_of(decided)
        self._solos = [turn for turn in alone(self._singing) if turn.voices is not Voices.GROUP]

    def passages(self, songs: Iterable[Span]) -> Iterator[tuple[Span, Passage]]:
        """Yield each song's passages: one for each group in it, or one if it has no group."""
        # A person who has marked or named a group has said that it is no duet.
        marks = [turn for turn in self._decided if turn.label.lower() == Voices.GROUP]
        named = {turn.label for turn in self._decided}
        settled = {turn.label for turn in self._groups if turn.label in named}
        for song in songs:
            # A song's end is rounded to a frame, and may fall just short of its last turn's.
            crowded = intersect(self._open, [Span(song.start, song.end + SHIFT)])
            if crop(marks, [song]) or not crowded:
                continue
            groups = crop(self._groups, crowded)
            labels = by_duration(groups)
            for label in labels or [""]:
                spans = [turn.span for turn in groups if turn.label == label]
                if label not in labels[1:]:  # What the detector missed goes with the main group.
                    spans = subtract(crowded, (t.span for t in groups if t.label != label))
                if label not in settled and (passage := self._passage(spans, song)):
                    yield song, passage

    def soloists(self, song: Span) -> list[Candidate]:
        """List the recording's soloists as candidates for a song's passage."""
        plain = by_label(crop(self._singing, subtract([song], self._open)))
        candidates = []
        for label, voice in self._voiceprints.items():
            verses = total_seconds(turn.span for turn in plain.get(label, ()))
            candidates.append(Candidate(label, voice, verses))
        return candidates

    @cached_property
    def _voiceprints(self) -> dict[str, Voiceprint]:
        voices = {}
        for label, spans in self.plain_solos.items():
            trusted = subtract(spans, self._disputed)
            rows = self._voiced_rows(trusted)
            if total_seconds(trusted) >= LEAST_SOLO and len(rows) >= LEAST_ROWS:
                voices[label] = brief_voiceprint(self._scorer, self._features, rows)
        return voices

    @cached_property
    def plain_solos(self) -> dict[str, list[Span]]:
        """Where each soloist sings with no sign of a second voice."""
        spans: dict[str, list[Span]] = {}
        for turn in crop(self._solos, subtract((t.span for t in self._solos), self._open)):
            spans.setdefault(turn.label, []).append(turn.span)
        return spans

    @cached_property
    def _open(self) -> list[Span]:
        """The groups, and the solos that are nearer to a group than to the other solos."""
        solos, decoded = {turn.span for turn in self._solos}, []
        for region in union(turn.span for turn in self._singing):
            frames = to_frames(region, SHIFT)
            gains = (self._values[frames] - 0.5) * self._has_voice[frames] * SHIFT
            if gains.clip(min=0).sum() > SWITCH_COST:
                scores = np.column_stack([np.zeros(len(gains)), gains])
                path, _ = best_path(scores, np.full(len(gains), SWITCH_COST))
                for span, is_crowded in runs(path, SHIFT):
                    if is_crowded:
                        start, end = (round(frames.start * SHIFT + time, 3) for time in span)
                        decoded.append(Span(start, end))
        crowded = [*(turn.span for turn in self._groups), *intersect(decoded, solos)]
        for turn in crop(self._solos, subtract(solos, crowded)):
            if turn.duration < SHORTEST_TURN and turn.span not in solos:
                crowded.append(turn.span)  # Only a sliver of that solo would be left.
        return subtract(crowded, (turn.span for turn in self._decided))

    @cached_property
    def _has_voice(self) -> Floats:
        return 1 - voicing_of(self._features["sounds"])[:, Voicing.NONE]

    @cached_property
    def _values(self) -> Floats:
        sounds = self._features["sounds"]
        log_odds = sounds[:, Voicing.GROUP] - sounds[:, Voicing.SOLO] + GROUP_PRIOR
        is_solo = frame_mask((turn.span for turn in self._solos), len(sounds), SHIFT)
        of_solos = log_odds[is_solo & (self._has_voice > 0.5)]
        usual = np.percentile(of_solos, SOLO_PERCENTILE) if len(of_solos) else 0.0
        return np.asarray(1 + log_odds / max(-usual, 1.0))

    def _passage(self, spans: Sequence[Span], song: Span) -> Passage | None:
        # What is held as a duet is still heard, or confirming a part would weaken the rest.
        heard = union([*spans, *intersect(self._held_overlap, [song])])
        if total_seconds(heard) < LEAST_PASSAGE:
            return None
        if len(rows := self._voiced_rows(heard)) < LEAST_ROWS:
            return None
        values = scipy.ndimage.uniform_filter1d(self._values[rows], round(1 / SHIFT))
        count = max(round(CLEAREST_SHARE * len(rows)), round(EMBEDDED_SECONDS / SHIFT))
        clearest = np.sort(rows[np.argsort(-values, kind="stable")[:count]])
        return Passage(self._features, spans, rows, clearest, self._scorer)

    def _voiced_rows(self, spans: Sequence[Span]) -> Integers:
        timbre = rows_of(self._features, "timbre")
        return voiced_rows(timbre, np.flatnonzero(frame_mask(spans, len(timbre), SHIFT)))


def find_duets(crowding: Crowding, songs: Sequence[Span]) -> list[Duet]:
    """Find the passages that two of the recording's soloists sing together."""
    solos, duets = crowding.plain_solos, []
    if len(solos) < 2:
        return []
    for song, passage in crowding.passages(songs):
        if pair := likeliest_pair(passage, crowding.soloists(song)):
            one, other = pair.labels
            duets.append(Duet(passage.spans, (solos[one], solos[other]), pair.probability))
    return duets


def has_open_group(found: Diarization) -> bool:
    """Whether it has a group that may be a duet, which can be told without its features."""
    groups = [turn for turn in found.singing if turn.voices is Voices.GROUP]
    spans = [turn.span for turn in outside(groups, found.corrections)]
    return bool(spans) and total_seconds([*spans, *overlap_of(found.corrections)]) >= LEAST_PASSAGE


def with_known(soloists: Sequence[Candidate], known: Mapping[str, Voiceprint]) -> list[Candidate]:
    """Add people who were heard elsewhere, by label. Each replaces any soloist of that label."""
    candidates = {soloist.label: soloist for soloist in soloists}
    for label, voice in known.items():
        verses = candidates[label].verse_seconds if label in candidates else 0.0
        candidates[label] = Candidate(label, voice, verses, is_from_elsewhere=True)
    return list(candidates.values())


def with_known_duets(
    found: Diarization, features: Features, known: Mapping[Turn, Voiceprint], scorer: Scorer
) -> list[Turn]:
    """Try people who were heard elsewhere on the passages that no two soloists here explain.

    Each person is given as a turn that has their label and name. The label is the one that they
    have in `found`, if they are among its soloists.
    """
    turns = found.turns
    voices = {turn.label: voice for turn, voice in known.items() if voice.has(scorer.embedder.id)}
    if not voices or scorer.is_builtin:
        return turns
    disputed = [Span(dispute.start, dispute.end) for dispute in found.disputes]
    crowding = Crowding(features, turns, scorer, found.corrections, disputed)
    singers = {turn.label: turn for turn in (*known, *found.singing)}
    for song, passage in crowding.passages(found.item_spans):
        if pair := likeliest_pair(passage, with_known(crowding.soloists(song), voices)):
            both = [singers[label] for label in pair.labels]
            credited = sung_by(turns, passage.spans, both, pair.probability)
            if found.count.allows(len({turn.label for turn in sung(credited)})):
                turns = credited
    return turns


def with_duets(turns: Sequence[Turn], duets: Sequence[Duet]) -> list[Turn]:
    """Give each duet to the two soloists who have most of its singers' solos in these turns."""
    turns = list(turns)
    for duet in duets:
        singers = {}
        for solos in duet.solos:
            theirs = crop(sung(turns), solos)
            label = by_duration(theirs)[0]
            singers[label] = next(turn for turn in theirs if turn.label == label)
        turns = sung_by(turns, duet.spans, singers.values(), duet.probability)
    return turns


def sung_by(
    turns: Sequence[Turn], spans: Sequence[Span], singers: Iterable[Turn], probability: float
) -> list[Turn]:
    """Replace the singing in the spans by a turn for each singer, who is given as any turn."""
    result = [turn for turn in turns if turn.sound is not Sound.SINGING]
    result += crop(sung(turns), subtract([Span(0.0, np.inf)], spans))
    for singer in singers:
        guess = replace(singer, confidence=round(probability, 3), checked=False)
        guess = replace(guess, voices=singer.voices or Voices.SOLO)
        result += [replace(guess, start=start, end=end) for start, end in spans]
    return sorted(result, key=lambda turn: (turn.span, turn.label))


def by_duration(turns: Iterable[Turn]) -> list[str]:
    """List the turns' labels, from the one that is heard longest."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for turn in turns:
        seconds[turn.label] += turn.duration
    return sorted(seconds, key=lambda label: -seconds[label])
