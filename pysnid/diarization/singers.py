"""Who is singing: search each chunk, join the chunks' voices, and label the regions."""

import itertools
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers
from pysnid.diarization.chunks import (
    Chunk,
    SearchSettings,
    Trellis,
    cut_chunks,
    owners_of,
    whitening_of,
)
from pysnid.diarization.confidence import LEANS, agreement, margins, turn_evidence
from pysnid.diarization.method import Task
from pysnid.diarization.recall import Arrays, packed, recalled, unpacked
from pysnid.diarization.search import Search
from pysnid.frontend.base import Features, rows_of
from pysnid.gaussian import Statistics
from pysnid.timeline import Span, Turn, frame_mask, subtract, sung, to_frames, to_seconds
from pysnid.voice.clustering import NOBODY, SingerCount, cluster_voices
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SAME_ITEM_PRIOR = np.log(3)
"""For two chunks of one item, since a song rarely changes its soloist."""
GROUP_PRIOR = np.log(20)
"""The scorer knows soloists, and a group's make-up drifts. So groups part only at 20 to 1."""
NETWORK_PRIORS = np.log(0.8), np.log(0.25)
"""Against a speaker network's merges, within a chunk and across chunks. It takes two people who
share a microphone and a style for one, and that is harder to correct than a split."""


class _Searched(NamedTuple):
    """A chunk's label and agreement for each step, and then each label's voice and model."""

    labels: Integers
    agreements: Floats
    voiceprints: list[Voiceprint]
    models: Statistics


class _Steps(NamedTuple):
    """What was found, with one entry for each step."""

    first_rows: Integers
    last_rows: Integers
    owners: Integers
    singers: Integers
    agreements: Floats
    margins: Floats

    @classmethod
    def of(
        cls, trellis: Trellis, models: Statistics, singers: Integers, agreements: Floats
    ) -> "_Steps":
        chunk, firsts = trellis.chunk, trellis.chunk.first_frames
        fit = margins(trellis.scores(models) / trellis.steps.count[:, None], singers)
        lasts = np.append(firsts[1:], len(chunk.rows)) - 1
        return cls(chunk.rows[firsts], chunk.rows[lasts], chunk.owners, singers, agreements, fit)


def find_singers(
    features: Features, task: Task, scorer: Scorer, settings: SearchSettings
) -> list[Turn]:
    """Turns that tile the regions. New voices are singer1, singer2, ... in order of appearance."""
    timbre = rows_of(features, "timbre")
    people = list({turn.label: turn for turn in sung(task.known)}.values())
    owners = _frame_owners(task, [turn.label for turn in people], len(timbre))
    open_regions = subtract(task.regions, [turn.span for turn in task.known])
    wanted = frame_mask(open_regions, len(timbre), SHIFT) | (owners != NOBODY)
    singing = wanted | frame_mask(task.around, len(timbre), SHIFT)

    found = [(region, 0, 0.0) for region in open_regions]
    names: dict[int, tuple[str, str]] = {}
    heard = None if task.heard is None else frame_mask(task.heard, len(timbre), SHIFT)
    if chunks := cut_chunks(timbre, wanted, singing, owners, heard):
        earlier = [] if heard is None else cut_chunks(timbre, heard, heard, owners)
        steps = _label_steps(
            chunks, features, whitening_of(earlier or chunks), task, scorer, settings
        )
        found = [turn for region in open_regions for turn in _tile(region, steps, scorer)]
        for singer, owner in enumerate(owners_of(steps.singers, steps.owners)):
            if owner != NOBODY:
                names[singer] = people[owner].label, people[owner].name

    anonymous = _anonymous_labels({turn.label for turn in task.known})
    turns = list(task.known)
    for span, singer, confidence in found:
        if singer not in names:
            names[singer] = next(anonymous), ""
        label, name = names[singer]
        turns.append(Turn(*span, label, name=name, confidence=confidence))
    return sorted(turns, key=lambda turn: (turn.span, turn.label))


def _frame_owners(task: Task, labels: Sequence[str], num_frames: int) -> Integers:
    """Which of the labels sings each frame alone and beyond dispute, or NOBODY."""
    owners, known = np.full(num_frames, NOBODY, dtype=np.int32), sung(task.known)
    for owner, label in enumerate(labels):
        own = [turn.span for turn in known if turn.label == label]
        others = [turn.span for turn in known if turn.label != label]
        for span in subtract(own, [*others, *task.disputed]):
            owners[to_frames(span, SHIFT)] = owner
    return owners


def _label_steps(
    chunks: Sequence[Chunk],
    features: Features,
    whitening: Floats,
    task: Task,
    scorer: Scorer,
    settings: SearchSettings,
) -> _Steps:
    # A trellis is made anew each time that it is needed: a day's would fill the memory.
    trellis_of = partial(Trellis.of, whitening=whitening, settings=settings)
    prior = np.log(settings.min_contrast) + GROUP_PRIOR * task.is_group
    within, across = (prior, prior) if scorer.is_builtin else np.add(NETWORK_PRIORS, prior).tolist()
    boundaries = np.sort(task.boundaries)

    def label(chunk: Chunk, count: SingerCount) -> _Searched:
        def run() -> Arrays:
            trellis = trellis_of(chunk)
            search = Search(trellis, features, boundaries, count.minimum, scorer, settings)
            labels, agreements = search.best(count.maximum, within)
            voices = packed(search.merger.voiceprints(labels))
            return labels, agreements, trellis.steps.pooled(labels).moments, *voices

        first, last = np.searchsorted(boundaries, chunk.rows[[0, -1]] * SHIFT)
        ranks = np.unique(np.append(chunk.owners, NOBODY), return_inverse=True)[1]
        own = chunk.rows, chunk.steps, ranks, boundaries[first:last]
        given = whitening, count, scorer, settings, within
        labels, agreements, models, *voices = recalled(run, "search", *own, *given)
        return _Searched(labels, agreements, unpacked(voices), Statistics(models))

    if len(chunks) == 1:
        singers, agreements, _, models = label(chunks[0], task.count)
        return _Steps.of(trellis_of(chunks[0]), models, singers, agreements)

    # Between them, the chunks must offer the fewest singers allowed.
    frames = sum(len(chunk.rows) for chunk in chunks)
    voices: list[Voiceprint] = []
    gaussians, searched, owners, places = [], [], [], []
    for number, chunk in enumerate(chunks):
        share = -(-task.count.minimum * len(chunk.rows) // frames)
        labels, agreements, voiceprints, models = label(
            chunk, SingerCount(share, task.count.maximum)
        )
        searched.append((len(voices) + labels, agreements))
        voices += voiceprints
        gaussians += list(models.moments)
        owners += list(owners_of(labels, chunk.owners))
        middles = scipy.ndimage.median(chunk.rows, labels[chunk.steps], range(labels.max() + 1))
        places += [(number, bisect(task.items, (row * SHIFT,))) for row in middles]
    groups, firmness = _clustered(
        voices, np.array(places), np.array(owners), task.count, scorer, across
    )
    models = Statistics(np.stack(gaussians)).pooled(groups)
    model_owners = owners_of(groups, np.array(owners))

    # A last pass finds the singers who were too brief in a chunk to stand out there.
    paths = [trellis_of(chunk).decode(models, model_owners)[0] for chunk in chunks]
    if len(np.unique(np.concatenate(paths))) < task.count.minimum:
        paths = [groups[voice] for voice, _ in searched]
    parts = (
        _Steps.of(trellis_of(chunk), models, path, agreements * firmness[voice])
        for chunk, path, (voice, agreements) in zip(chunks, paths, searched, strict=True)
    )
    return _Steps(*map(np.concatenate, zip(*parts, strict=True)))


def _clustered(
    voices: Sequence[Voiceprint],
    places: Integers,
    owners: Integers,
    count: SingerCount,
    scorer: Scorer,
    prior: float,
) -> tuple[Integers, Floats]:
    """Each voice's singer, and the chance that it stays with them.

    `places` has the numbers of each one's chunk and item.
    """

    @lru_cache(maxsize=64)
    def compare(members: tuple[int, ...]) -> Floats:
        some = [voices[member] for member in members]
        same_chunk, same_item = (np.equal.outer(own, own) for own in places[[*members]].T)
        return np.asarray(
            scorer.score(some, some, Condition.TAPE) + SAME_ITEM_PRIOR * (same_item & ~same_chunk)
        )

    seconds = np.array([voice.seconds for voice in voices])
    cluster = partial(cluster_voices, compare, seconds, owners, count)
    groups = cluster(prior)
    return groups, agreement(groups, [(cluster(prior + error), 1.0) for error in LEANS], seconds)


def _tile(region: Span, steps: _Steps, scorer: Scorer) -> Iterator[tuple[Span, int, float]]:
    """The span, singer and confidence of each turn in the region."""
    frames = to_frames(region, SHIFT)
    first = int(np.searchsorted(steps.last_rows, frames.start))
    stop = int(np.searchsorted(steps.first_rows, frames.stop))
    if first >= stop:
        yield region, int(steps.singers[max(first - 1, 0)]), 0.0
        return
    changes = first + 1 + np.flatnonzero(np.diff(steps.singers[first:stop]))
    pauses = (steps.last_rows[changes - 1] + 1 + steps.first_rows[changes]) / 2
    edges = [region.start, *(to_seconds(middle, SHIFT) for middle in pauses), region.end]
    for index, (begin, end) in enumerate(itertools.pairwise([first, *changes, stop])):
        evidence = turn_evidence(steps.agreements[begin:end], steps.margins[begin:end])
        confidence = round(float(scipy.special.expit(scorer.weigh(Condition.TURN, evidence))), 3)
        yield Span(edges[index], edges[index + 1]), int(steps.singers[begin]), confidence


def _anonymous_labels(taken: set[str]) -> Iterator[str]:
    labels = (f"singer{number}" for number in itertools.count(1))
    return (label for label in labels if label not in taken)
