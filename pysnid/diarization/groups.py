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

LEAST_WINDOWS = 80
"""A chunk needs this many windows of solo and of group to train a Gaussian of each."""
TRUST = 3.0
"""The log-likelihood by which a window must contradict the detector to change its kind."""


def groups_within(
    regions: Sequence[Span], sung: Sequence[Span], groups: Sequence[Span]
) -> list[Span]:
    """Find where a group sings within regions that the user has given.

    `sung` and `groups` are the detector's. A segment in which it found no singing continues the
    segment before it or, at the start of a region, the one after it.
    """
    detected = intersect(groups, regions)
    starts, ends = {span.start for span in detected}, {span.end for span in detected}
    region_starts = {region.start for region in union(regions)}
    continuations = []
    for span in subtract(regions, sung):
        adjoins_group = span.end in starts if span.start in region_starts else span.start in ends
        if adjoins_group:
            continuations.append(span)
    return union([*detected, *continuations])


def find_soloists_and_groups(
    find: Callable[[Task], list[Turn]],
    task: Task,
    groups: Sequence[Span] | None,
    heard: Diarization | None = None,
) -> list[Turn]:
    """Label the task's regions, first the groups' part and then the soloists'.

    A person's correction overrules the detector. A group counts as one of the singers.

    Parameters
    ----------
    find
        Labels the singing of one kind, as `Diarizer.find_singers` does.
    task
        All the singing.
    groups
        Where the detector found a group, or None if it cannot tell.
    heard
        The recording's diarization before any correction.
    """
    unlabelled, named, marked = _split_by_kind(task, groups)
    uncorrected = None
    if heard:
        uncorrected = _split_by_kind(Task(heard.regions, count=task.count), heard.groups).unlabelled

    def turns_of(kind: Voices, count: SingerCount) -> list[Turn]:
        if not unlabelled[kind]:
            return named[kind]
        spans = union([*unlabelled[kind], *(turn.span for turn in named[kind])])
        subtask = replace(
            task,
            regions=intersect(spans, task.regions),
            count=count,
            known=named[kind],
            uncorrected=uncorrected[kind] if uncorrected else None,
            around=task.regions,
            is_group=kind is Voices.GROUP,
        )
        turns = find(subtask)
        if groups is None and kind is Voices.SOLO:
            # Without a detector of groups, only a person's mark shows that a singer is a soloist.
            soloists = {turn.label for turn in crop(turns, marked[kind])}
            return [
                replace(turn, voices=kind) if turn.label in soloists else turn for turn in turns
            ]
        turns = [replace(turn, voices=kind) for turn in turns]
        return numbered_as_groups(turns, {turn.label for turn in named[kind]})

    num_soloists = len({turn.label for turn in named[Voices.SOLO]}) or bool(unlabelled[Voices.SOLO])
    group_count = _remaining_count(task.count, num_soloists, keep_minimum=not num_soloists)
    group_turns = turns_of(Voices.GROUP, group_count)
    num_groups = len({turn.label for turn in group_turns})
    solo_turns = turns_of(Voices.SOLO, _remaining_count(task.count, num_groups))
    return sorted([*group_turns, *solo_turns], key=lambda turn: (turn.span, turn.label))


class _ByKind(NamedTuple):
    """For solos and for groups: the singing still to label, the named turns, and the bare marks."""

    unlabelled: dict[Voices, list[Span]]
    named: dict[Voices, list[Turn]]
    marked: dict[Voices, list[Span]]


def _split_by_kind(task: Task, groups: Sequence[Span] | None) -> _ByKind:
    regions, count, known = task.regions, task.count, task.known
    marks = [turn for turn in known if turn.is_bare_mark]
    people = _with_voices([turn for turn in known if not turn.is_bare_mark], groups)
    marked, named = {}, {}
    for kind in Voices:
        marked[kind] = [turn.span for turn in marks if turn.label.lower() == kind]
        named[kind] = [turn for turn in people if (turn.voices or Voices.SOLO) is kind]
    free = subtract(regions, (turn.span for turn in people))
    detected = subtract(_without_slivers(groups or (), free), marked[Voices.SOLO])
    by_groups = intersect(free, [*detected, *marked[Voices.GROUP]])
    unlabelled = {Voices.GROUP: by_groups, Voices.SOLO: subtract(free, by_groups)}

    # If the user has limited the count, the rarer kind may not deserve one of the singers.
    lesser, greater = sorted(Voices, key=lambda voices: total_seconds(unlabelled[voices]))
    is_slight = total_seconds(unlabelled[lesser]) < SLIGHT_SHARE * total_seconds(regions)
    has_no_place = count.maximum == 1 or (count.maximum and is_slight)
    if has_no_place and not (named[lesser] or marked[lesser]):
        unlabelled = {lesser: [], greater: free}
    return _ByKind(unlabelled, named, marked)


def _without_slivers(groups: Sequence[Span], regions: Sequence[Span]) -> list[Span]:
    """Where a correction leaves a sliver of a solo or a group, give it to the other kind."""
    whole = set(regions)

    def slivers(spans: Sequence[Span]) -> list[Span]:
        return [span for span in spans if span.duration < SHORTEST_PART and span not in whole]

    grown = intersect(regions, [*groups, *slivers(subtract(regions, groups))])
    return subtract(grown, slivers(grown))


def _with_voices(turns: Sequence[Turn], groups: Sequence[Span] | None) -> list[Turn]:
    """Mark each name as a soloist or a group: as a person did, or else by most of its turns."""

    def voices_of(label: str) -> Voices | None:
        labelled = [turn for turn in turns if turn.label == label]
        marks = [turn.voices for turn in labelled if turn.voices]
        said = voices_of_label(label) or (marks[0] if marks else None)
        if said or groups is None:
            return said
        spans = union(turn.span for turn in labelled)
        is_group = 2 * total_seconds(intersect(spans, groups)) > total_seconds(spans)
        return Voices.GROUP if is_group else Voices.SOLO

    voices = {label: voices_of(label) for label in {turn.label for turn in turns}}
    return [replace(turn, voices=voices[turn.label]) for turn in turns]


def numbered_as_groups(turns: Sequence[Turn], given: set[str]) -> list[Turn]:
    """Relabel the groups as group1, group2, ..., but for the labels that a person has given."""
    new = dict.fromkeys(t.label for t in turns if t.voices is Voices.GROUP and t.label not in given)
    unused = (label for n in itertools.count(1) if (label := f"group{n}") not in given)
    labels = dict(zip(new, unused, strict=False))
    return [replace(turn, label=labels.get(turn.label, turn.label)) for turn in turns]


def _remaining_count(count: SingerCount, taken: int, keep_minimum: bool = True) -> SingerCount:
    """Reduce a count by the singers that the other kind has taken."""
    minimum = max(1, count.minimum - taken) if keep_minimum else 1
    return SingerCount(minimum, count.maximum and max(1, count.maximum - taken))


def refine_groups(
    timbre: Rows,
    regions: Sequence[Span],
    groups: Sequence[Span],
    settings: SearchSettings,
    uncorrected: Sequence[Span] | None = None,
) -> list[Span]:
    """Correct the detector's `groups` by resegmenting each chunk that has both kinds of singing.

    One Gaussian models the chunk's solos and one its groups. If Viterbi decoding leaves only one
    kind, the chunk stays as the detector had it. `uncorrected` is as in `cut_chunks`.
    """
    sung_seconds = sum(span.duration for span in regions)
    group_seconds = sum(span.duration for span in groups)
    if group_seconds < min(LABEL_SECONDS, sung_seconds / 20):
        return []  # An echo or a cough in a long solo is not worth a label.
    singing = frame_mask(regions, len(timbre), SHIFT)
    is_group = frame_mask(groups, len(timbre), SHIFT)
    is_changed = False
    before = None if uncorrected is None else frame_mask(uncorrected, len(timbre), SHIFT)
    for chunk in cut_chunks(timbre, singing, singing, np.full(len(timbre), NOBODY), before):
        firsts = chunk.rows[chunk.first_frames]
        detected = is_group[firsts].astype(int)
        if np.bincount(detected, minlength=2).min() < LEAST_WINDOWS:
            continue
        frames = chunk.frames[:, SYLLABLE_COLUMNS]
        whole = Statistics.of(frames)
        windows = chunk.window_statistics((frames - whole.mean) @ whole.whitening())
        path = detected
        costs = settings.switch_costs(chunk)
        for _ in range(2):
            scores = windows.pooled(path).log_likelihoods(windows, PRIOR_FRAMES)
            # A response often comes in before the call has ended, so a change is cheap.
            path = best_path(scores + TRUST * np.eye(2)[detected], costs / 4)[0]
            if path.min() == path.max():
                break
        else:
            # A frame without a voice goes with the nearest that has one.
            rows = np.arange(chunk.rows[0], chunk.rows[-1] + 1)
            nearest = np.searchsorted((chunk.rows[1:] + chunk.rows[:-1]) / 2, rows)
            is_group[rows], is_changed = path[chunk.windows[nearest]], True
    if not is_changed:
        return [*groups]
    return intersect((span for span, on in runs(is_group, SHIFT) if on), regions)
