"""Soloists and groups, which are diarized apart so that they never share a label.

The detector says where a group sings, from what it knows of groups in general. Where soloists and
groups take turns, `refine_groups` corrects that with a Gaussian of each from this recording.
`find_soloists_and_groups` then labels each kind of singing by itself.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pysnid.arrays import Rows
from pysnid.diarization.chunks import PRIOR_FRAMES, SearchSettings, cut_chunks
from pysnid.diarization.method import Task
from pysnid.diarization.result import Diarization
from pysnid.gaussian import Statistics
from pysnid.timeline import (
    Span,
    Turn,
    Voices,
    crop,
    frame_mask,
    intersect,
    runs,
    subtract,
    total_seconds,
    union,
    voices_of_label,
)
from pysnid.viterbi import best_path
from pysnid.voice.clustering import LABEL_SECONDS, NOBODY, SingerCount
from pysnid.voice.voiceprint import SHIFT, SYLLABLE_COLUMNS

SLIGHT_SHARE = 0.05
"""Soloists or groups with less of the singing get no place in a count that the user has set."""
SHORTEST_PART = 0.4
"""Seconds. The detector gives no shorter solo or group."""

LEAST_STEPS = 80
"""Of each kind, for a Gaussian worth asking."""
TRUST = 3.0
"""The log-likelihood by which a step must speak against the detector."""


def groups_within(
    regions: Sequence[Span], sung: Sequence[Span], groups: Sequence[Span]
) -> list[Span]:
    """The groups' part of given regions. Where we heard no singing, a neighbour goes on."""
    heard = intersect(groups, regions)
    starts, ends = {span.start for span in heard}, {span.end for span in heard}
    openings = {region.start for region in union(regions)}
    unheard = subtract(regions, sung)
    joining = (s for s in unheard if (s.end in starts if s.start in openings else s.start in ends))
    return union([*heard, *joining])


def find_soloists_and_groups(
    find: Callable[[Task], list[Turn]],
    task: Task,
    groups: Sequence[Span] | None,
    heard: Diarization | None = None,
) -> list[Turn]:
    """Turns that tile the regions, where `groups` is None if the detector cannot tell.

    A person's word overrules the detector. A group counts as one of the singers. `heard` is
    the recording before any correction.
    """
    regions, count = task.regions, task.count
    parts, told, marked = _parted(task, groups)
    before = _parted(Task(heard.regions, count=count), heard.groups).parts if heard else None

    def turns_of(voices: Voices, allowed: SingerCount) -> list[Turn]:
        if not parts[voices]:
            return told[voices]
        spans = union([*parts[voices], *(turn.span for turn in told[voices])])
        own = replace(task, regions=intersect(spans, regions), count=allowed, known=told[voices])
        own = replace(own, heard=before[voices] if before else None)
        turns = find(replace(own, around=regions, is_group=voices is Voices.GROUP))
        if voices is Voices.GROUP:
            turns = _numbered_as_groups(turns, {turn.label for turn in told[voices]})
        if groups is None and voices is Voices.SOLO:
            said = {turn.label for turn in crop(turns, marked[voices])}
            return [replace(t, voices=voices) if t.label in said else t for t in turns]
        return [replace(turn, voices=voices) for turn in turns]

    soloists = len({turn.label for turn in told[Voices.SOLO]}) or bool(parts[Voices.SOLO])
    turns = turns_of(Voices.GROUP, _less(count, soloists, keep_minimum=not soloists))
    turns = [*turns, *turns_of(Voices.SOLO, _less(count, len({turn.label for turn in turns})))]
    return sorted(turns, key=lambda turn: (turn.span, turn.label))


class _Parted(NamedTuple):
    """For each kind: the singing that is still to label, the named turns, and the bare marks."""

    parts: dict[Voices, list[Span]]
    told: dict[Voices, list[Turn]]
    marked: dict[Voices, list[Span]]


def _parted(task: Task, groups: Sequence[Span] | None) -> _Parted:
    regions, count, known = task.regions, task.count, task.known
    marks = [turn for turn in known if turn.is_bare_mark]
    people = _with_voices([turn for turn in known if not turn.is_bare_mark], groups)
    marked = {v: [turn.span for turn in marks if turn.label.lower() == v] for v in Voices}
    free = subtract(regions, (turn.span for turn in people))
    heard = subtract(_without_scraps(groups or (), free), marked[Voices.SOLO])
    together = intersect(free, [*heard, *marked[Voices.GROUP]])
    parts = {Voices.GROUP: together, Voices.SOLO: subtract(free, together)}
    told = {v: [t for t in people if (t.voices or Voices.SOLO) is v] for v in Voices}

    lesser, greater = sorted(Voices, key=lambda voices: total_seconds(parts[voices]))
    is_slight = total_seconds(parts[lesser]) < SLIGHT_SHARE * total_seconds(regions)
    has_no_place = count.maximum == 1 or (count.maximum and is_slight)
    if has_no_place and not (told[lesser] or marked[lesser]):
        parts = {lesser: [], greater: free}
    return _Parted(parts, told, marked)


def _without_scraps(groups: Sequence[Span], regions: Sequence[Span]) -> list[Span]:
    """What a correction's edge leaves of a solo or a group goes to the other kind beside it."""
    whole = set(regions)

    def scraps(spans: Sequence[Span]) -> list[Span]:
        return [span for span in spans if span.duration < SHORTEST_PART and span not in whole]

    grown = intersect(regions, [*groups, *scraps(subtract(regions, groups))])
    return subtract(grown, scraps(grown))


def _with_voices(turns: Sequence[Turn], groups: Sequence[Span] | None) -> list[Turn]:
    """A name is what a person marked it as, or else what most of its turns sound like."""

    def voices_of(label: str) -> Voices | None:
        own = [turn for turn in turns if turn.label == label]
        said = voices_of_label(label) or next(filter(None, (turn.voices for turn in own)), None)
        if said or groups is None:
            return said
        spans = union(turn.span for turn in own)
        is_group = 2 * total_seconds(intersect(spans, groups)) > total_seconds(spans)
        return Voices.GROUP if is_group else Voices.SOLO

    voices = {label: voices_of(label) for label in {turn.label for turn in turns}}
    return [replace(turn, voices=voices[turn.label]) for turn in turns]


def _numbered_as_groups(turns: Sequence[Turn], theirs: set[str]) -> list[Turn]:
    ours = dict.fromkeys(turn.label for turn in turns if turn.label not in theirs)
    unused = (label for n in itertools.count(1) if (label := f"group{n}") not in theirs)
    labels = dict(zip(ours, unused, strict=False))
    return [replace(turn, label=labels.get(turn.label, turn.label)) for turn in turns]


def _less(count: SingerCount, others: int, keep_minimum: bool = True) -> SingerCount:
    minimum = max(1, count.minimum - others) if keep_minimum else 1
    return SingerCount(minimum, count.maximum and max(1, count.maximum - others))


def refine_groups(
    timbre: Rows,
    regions: Sequence[Span],
    groups: Sequence[Span],
    settings: SearchSettings,
    uncorrected: Sequence[Span] | None = None,
) -> list[Span]:
    sung, heard_together = (sum(span.duration for span in each) for each in (regions, groups))
    if heard_together < min(LABEL_SECONDS, sung / 20):
        return []  # An echo or a cough in a long solo is not worth a label.
    singing, together = (frame_mask(spans, len(timbre), SHIFT) for spans in (regions, groups))
    is_changed = False
    before = None if uncorrected is None else frame_mask(uncorrected, len(timbre), SHIFT)
    for chunk in cut_chunks(timbre, singing, singing, np.full(len(timbre), NOBODY), before):
        firsts = chunk.rows[chunk.first_frames]
        heard = together[firsts].astype(int)
        if np.bincount(heard, minlength=2).min() < LEAST_STEPS:
            continue
        frames = chunk.frames[:, SYLLABLE_COLUMNS]
        whole = Statistics.of(frames)
        steps, path = chunk.step_statistics((frames - whole.mean) @ whole.whitening()), heard
        costs = settings.switch_costs(chunk)
        for _ in range(2):
            scores = steps.pooled(path).log_likelihoods(steps, PRIOR_FRAMES)
            # An answer often comes in before the call has ended, so a change is cheap.
            path = best_path(scores + TRUST * np.eye(2)[heard], costs / 4)[0]
            if path.min() == path.max():
                break
        else:
            # A frame without a voice goes with the nearest that has one.
            rows = np.arange(chunk.rows[0], chunk.rows[-1] + 1)
            nearest = np.searchsorted((chunk.rows[1:] + chunk.rows[:-1]) / 2, rows)
            together[rows], is_changed = path[chunk.steps[nearest]], True
    if not is_changed:
        return [*groups]
    return intersect((span for span, on in runs(together, SHIFT) if on), regions)
