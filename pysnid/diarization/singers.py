"""Who sings when: the core of the default diarizer.

1. Cut the voiced frames into chunks of about one song (chunks.py).
2. Cluster each chunk's windows by singer (search.py).
3. Cluster the chunks' voices across the recording (voice/clustering.py).
4. Decode every chunk again with the recording's singers, and turn the windows into turns.
"""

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
    must_link_of,
    recording_whitening,
)
from pysnid.diarization.confidence import PRIOR_SHIFTS, agreement, margins, turn_features
from pysnid.diarization.method import Task
from pysnid.diarization.recall import Arrays, cached_arrays, pack_voiceprints, unpack_voiceprints
from pysnid.diarization.search import Search
from pysnid.frontend.base import Features, rows_of
from pysnid.gaussian import Statistics
from pysnid.timeline import Span, Turn, frame_mask, subtract, sung, to_frames, to_seconds
from pysnid.voice.clustering import NOBODY, SingerCount, cluster_voices
from pysnid.voice.scorer import Condition, Scorer
from pysnid.voice.voiceprint import SHIFT, Voiceprint

SAME_ITEM_PRIOR = np.log(3)
"""Favours one singer for two chunks of one item, since a song rarely changes its soloist."""
GROUP_PRIOR = np.log(20)
"""The scorer knows soloists, and a group's make-up drifts. So groups split only at 20 to 1."""
NETWORK_PRIORS = np.log(0.8), np.log(0.25)
"""Against a speaker network's merges, within a chunk and across chunks. It takes two people who
share a microphone and a style for one, and that is harder to correct than a split."""


class _ChunkResult(NamedTuple):
    """Each window's label and agreement, and each cluster's voiceprint and Gaussian."""

    labels: Integers
    agreements: Floats
    voiceprints: list[Voiceprint]
    models: Statistics


class _Windows(NamedTuple):
    """The hypothesis for some windows. Every array has the shape (n_windows,)."""

    first_rows: Integers
    last_rows: Integers
    must_link: Integers
    singers: Integers
    agreements: Floats
    margins: Floats

    @classmethod
    def of(
        cls, trellis: Trellis, models: Statistics, singers: Integers, agreements: Floats
    ) -> "_Windows":
        chunk, firsts = trellis.chunk, trellis.chunk.first_frames
        fit = margins(trellis.scores(models) / trellis.windows.count[:, None], singers)
        lasts = np.append(firsts[1:], len(chunk.rows)) - 1
        return cls(chunk.rows[firsts], chunk.rows[lasts], chunk.must_link, singers, agreements, fit)


def find_singers(
    features: Features, task: Task, scorer: Scorer, settings: SearchSettings
) -> list[Turn]:
    """Label the task's regions. New voices are singer1, singer2, ... in order of appearance."""
    timbre = rows_of(features, "timbre")
    num_frames = len(timbre)
    people = list({turn.label: turn for turn in sung(task.known)}.values())
    must_link = _must_link_frames(task, [turn.label for turn in people], num_frames)
    open_regions = subtract(task.regions, [turn.span for turn in task.known])
    wanted = frame_mask(open_regions, num_frames, SHIFT) | (must_link != NOBODY)
    singing = wanted | frame_mask(task.around, num_frames, SHIFT)
    uncorrected = None
    if task.uncorrected is not None:
        uncorrected = frame_mask(task.uncorrected, num_frames, SHIFT)

    hypothesis: list[tuple[Span, int, float]] = []
    names: dict[int, tuple[str, str]] = {}
    if chunks := cut_chunks(timbre, wanted, singing, must_link, uncorrected):
        original_chunks = []
        if uncorrected is not None:
            original_chunks = cut_chunks(timbre, uncorrected, uncorrected, must_link)
        whitening = recording_whitening(original_chunks or chunks)
        windows = _label_windows(chunks, features, whitening, task, scorer, settings)
        for region in open_regions:
            hypothesis.extend(_turns_in(region, windows, scorer))
        for singer, person in enumerate(must_link_of(windows.singers, windows.must_link)):
            if person != NOBODY:
                names[singer] = people[person].label, people[person].name
    else:
        # No frame is voiced, so everything goes to one singer, with no confidence.
        hypothesis = [(region, 0, 0.0) for region in open_regions]

    anonymous = _anonymous_labels({turn.label for turn in task.known})
    turns = list(task.known)
    for span, singer, confidence in hypothesis:
        if singer not in names:
            names[singer] = next(anonymous), ""
        label, name = names[singer]
        turns.append(Turn(*span, label, name=name, confidence=confidence))
    return sorted(turns, key=lambda turn: (turn.span, turn.label))


def _must_link_frames(task: Task, labels: Sequence[str], num_frames: int) -> Integers:
    """For each frame, find which of the labels sings it alone and undisputed, or NOBODY."""
    must_link, known = np.full(num_frames, NOBODY, dtype=np.int32), sung(task.known)
    for person, label in enumerate(labels):
        segments = [turn.span for turn in known if turn.label == label]
        others = [turn.span for turn in known if turn.label != label]
        for span in subtract(segments, [*others, *task.disputed]):
            must_link[to_frames(span, SHIFT)] = person
    return must_link


def _label_windows(
    chunks: Sequence[Chunk],
    features: Features,
    whitening: Floats,
    task: Task,
    scorer: Scorer,
    settings: SearchSettings,
) -> _Windows:
    """Give every window of every chunk one of the recording's singers."""
    # A trellis is made anew each time that it is needed, since a day's would fill the memory.
    trellis_of = partial(Trellis.of, whitening=whitening, settings=settings)
    prior_within = prior_across = np.log(settings.min_contrast) + GROUP_PRIOR * task.is_group
    if not scorer.is_builtin:
        prior_within, prior_across = np.add(NETWORK_PRIORS, prior_within).tolist()
    boundaries = np.sort(task.boundaries)

    def search_chunk(chunk: Chunk, count: SingerCount) -> _ChunkResult:
        return _search_chunk(
            chunk, features, whitening, boundaries, count, scorer, settings, prior_within
        )

    if len(chunks) == 1:
        result = search_chunk(chunks[0], task.count)
        return _Windows.of(trellis_of(chunks[0]), result.models, result.labels, result.agreements)

    # Search each chunk. A "voice" is one cluster of one chunk.
    num_frames = sum(len(chunk.rows) for chunk in chunks)
    voices: list[Voiceprint] = []
    gaussians, must_link, places = [], [], []
    window_voices, window_agreements = [], []
    for number, chunk in enumerate(chunks):
        # Between them, the chunks must offer the fewest singers allowed.
        fewest = -(-task.count.minimum * len(chunk.rows) // num_frames)
        result = search_chunk(chunk, SingerCount(fewest, task.count.maximum))
        window_voices.append(len(voices) + result.labels)
        window_agreements.append(result.agreements)
        voices += result.voiceprints
        gaussians += list(result.models.moments)
        must_link += list(must_link_of(result.labels, chunk.must_link))
        clusters = range(result.labels.max() + 1)
        for middle in scipy.ndimage.median(chunk.rows, result.labels[chunk.windows], clusters):
            places.append((number, bisect(task.items, (middle * SHIFT,))))

    singers, stability = _cluster_across_chunks(
        voices, np.array(places), np.array(must_link), task.count, scorer, prior_across
    )
    models = Statistics(np.stack(gaussians)).pooled(singers)
    named_singers = must_link_of(singers, np.array(must_link))

    # A last pass finds the singers who were too brief in a chunk to stand out there.
    paths = [trellis_of(chunk).decode(models, named_singers)[0] for chunk in chunks]
    if len(np.unique(np.concatenate(paths))) < task.count.minimum:
        paths = [singers[voice_numbers] for voice_numbers in window_voices]
    by_chunk = []
    for number, chunk in enumerate(chunks):
        agreements = window_agreements[number] * stability[window_voices[number]]
        by_chunk.append(_Windows.of(trellis_of(chunk), models, paths[number], agreements))
    return _Windows(*map(np.concatenate, zip(*by_chunk, strict=True)))


def _search_chunk(
    chunk: Chunk,
    features: Features,
    whitening: Floats,
    boundaries: Floats,
    count: SingerCount,
    scorer: Scorer,
    settings: SearchSettings,
    prior: float,
) -> _ChunkResult:
    """Cluster one chunk's windows, unless the cache has the result."""

    def compute() -> Arrays:
        trellis = Trellis.of(chunk, whitening, settings)
        search = Search(trellis, features, boundaries, count.minimum, scorer, settings)
        labels, agreements = search.best(count.maximum, prior)
        voices = pack_voiceprints(search.merger.voiceprints(labels))
        return labels, agreements, trellis.windows.pooled(labels).moments, *voices

    # The key leaves out what a correction in another chunk changes: the boundaries there, and the
    # numbers of the named singers.
    first, last = np.searchsorted(boundaries, chunk.rows[[0, -1]] * SHIFT)
    ranks = np.unique(np.append(chunk.must_link, NOBODY), return_inverse=True)[1]
    chunk_key = chunk.rows, chunk.windows, ranks, boundaries[first:last]
    settings_key = whitening, count, scorer, settings, prior
    labels, agreements, moments, *voices = cached_arrays(
        compute, "search", *chunk_key, *settings_key
    )
    return _ChunkResult(labels, agreements, unpack_voiceprints(voices), Statistics(moments))


def _cluster_across_chunks(
    voices: Sequence[Voiceprint],
    places: Integers,
    must_link: Integers,
    count: SingerCount,
    scorer: Scorer,
    prior: float,
) -> tuple[Integers, Floats]:
    """Find each voice's singer, and the probability that it stays there if the prior is off.

    `places` has the numbers of each voice's chunk and item, shape (n_voices, 2).
    """

    @lru_cache(maxsize=64)
    def compare(members: tuple[int, ...]) -> Floats:
        batch = [voices[member] for member in members]
        chunks, items = places[[*members]].T
        same_chunk, same_item = np.equal.outer(chunks, chunks), np.equal.outer(items, items)
        (scores,) = cached_arrays(
            lambda: [scorer.score(batch, batch, Condition.TAPE)],
            *("scores", scorer, *pack_voiceprints(batch)),
        )
        return np.asarray(scores + SAME_ITEM_PRIOR * (same_item & ~same_chunk))

    seconds = np.array([voice.seconds for voice in voices])
    cluster = partial(cluster_voices, compare, seconds, must_link, count)
    singers = cluster(prior)
    alternatives = [(cluster(prior + shift), 1.0) for shift in PRIOR_SHIFTS]
    return singers, agreement(singers, alternatives, seconds)


def _turns_in(region: Span, windows: _Windows, scorer: Scorer) -> Iterator[tuple[Span, int, float]]:
    """Give each turn's span, singer and confidence. Singers change in the middle of a pause."""
    frames = to_frames(region, SHIFT)
    first = int(np.searchsorted(windows.last_rows, frames.start))
    stop = int(np.searchsorted(windows.first_rows, frames.stop))
    if first >= stop:  # The region has no voiced frame, so the singer before it goes on.
        yield region, int(windows.singers[max(first - 1, 0)]), 0.0
        return
    changes = first + 1 + np.flatnonzero(np.diff(windows.singers[first:stop]))
    pauses = (windows.last_rows[changes - 1] + 1 + windows.first_rows[changes]) / 2
    edges = [region.start, *(to_seconds(middle, SHIFT) for middle in pauses), region.end]
    for index, (begin, end) in enumerate(itertools.pairwise([first, *changes, stop])):
        features = turn_features(windows.agreements[begin:end], windows.margins[begin:end])
        confidence = round(float(scipy.special.expit(scorer.weigh(Condition.TURN, features))), 3)
        yield Span(edges[index], edges[index + 1]), int(windows.singers[begin]), confidence


def _anonymous_labels(taken: set[str]) -> Iterator[str]:
    labels = (f"singer{number}" for number in itertools.count(1))
    return (label for label in labels if label not in taken)
