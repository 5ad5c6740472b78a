"""Who is singing: search each passage, join the passages' voices, and label the regions."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.counting import SingerCount, describe_voices
from pysnid.diarization.joining import join_voices
from pysnid.diarization.passages import NOBODY, SHIFT, Passage, cut_passages
from pysnid.diarization.search import SearchSettings, Trellis, search, whitening_of
from pysnid.gaussian import Statistics
from pysnid.timeline import Span, Turn, frame_mask, subtract, sung, to_frames, to_seconds

__all__ = ["SearchSettings", "SingerCount", "find_singers"]

_ANY_COUNT = SingerCount()
_DEFAULTS = SearchSettings()


def find_singers(
    timbre: Frames,
    regions: Sequence[Span],
    boundaries: Sequence[float] = (),
    count: SingerCount = _ANY_COUNT,
    known: Sequence[Turn] = (),
    settings: SearchSettings = _DEFAULTS,
) -> list[Turn]:
    """Turns that tile the regions of singing, given the frames of `Timbre`.

    `boundaries` are likely changes of singer, in seconds. The `known` turns come back as they
    are, and their singers keep their labels and names elsewhere too. Other voices are singer1,
    singer2, ... in order of appearance.
    """
    people = list({turn.label: turn for turn in sung(known)}.values())
    owners = _frame_owners(sung(known), [turn.label for turn in people], len(timbre))
    open_regions = subtract(regions, [turn.span for turn in known])
    singing = frame_mask(open_regions, len(timbre), SHIFT) | (owners != NOBODY)
    passages = cut_passages(timbre, singing, owners)
    if passages:
        trellis_of = partial(Trellis.of, whitening=whitening_of(passages), settings=settings)
        labels = _label_steps(passages, trellis_of, np.sort(boundaries), count, settings)
        found = _tile(open_regions, passages, labels)
    else:
        labels, found = [], [(span, 0, 0.0) for span in open_regions]

    names = {
        singer: people[owner]
        for passage, singers in zip(passages, labels, strict=True)
        for singer, owner in enumerate(passage.owners_of(singers))
        if owner != NOBODY
    }
    anonymous = _anonymous_labels({turn.label for turn in known})
    turns = list(known)
    for span, singer, confidence in found:
        if singer not in names:
            names[singer] = Turn(*span, next(anonymous))
        person = names[singer]
        turns.append(Turn(*span, person.label, name=person.name, confidence=confidence))
    return sorted(turns, key=lambda turn: (turn.span, turn.label))


def _frame_owners(known: Sequence[Turn], labels: list[str], num_frames: int) -> Integers:
    """Which of the labels sings each frame alone, or NOBODY."""
    owners = np.full(num_frames, NOBODY, dtype=np.int32)
    for owner, label in enumerate(labels):
        own = [turn.span for turn in known if turn.label == label]
        for span in subtract(own, [turn.span for turn in known if turn.label != label]):
            owners[to_frames(span, SHIFT)] = owner
    return owners


def _label_steps(
    passages: Sequence[Passage],
    trellis_of: Callable[[Passage], Trellis],
    boundaries: Floats,
    count: SingerCount,
    settings: SearchSettings,
) -> list[Integers]:
    """For each passage, the singer of each step."""
    if len(passages) == 1:
        return [search(trellis_of(passages[0]), boundaries, count, settings)]

    # Between them, the passages must offer the fewest singers allowed, with some to spare.
    share = SingerCount(-(-2 * (count.minimum - 1) // len(passages)) or 1, count.maximum)
    voices, gaussians, owners = [], [], []
    for passage in passages:
        trellis = trellis_of(passage)
        labels = search(trellis, boundaries, share, settings)
        voices.append(describe_voices(passage.frames, labels[passage.steps]).moments)
        gaussians.append(trellis.steps.pooled(labels).moments)
        owners.append(passage.owners_of(labels))
    owner_of = np.concatenate(owners)
    groups = join_voices(Statistics(np.concatenate(voices)), owner_of, count, settings.min_contrast)
    singers = Statistics(np.concatenate(gaussians)).pooled(groups)
    singer_owners = np.full(len(singers), NOBODY)
    np.maximum.at(singer_owners, groups, owner_of)
    return [trellis_of(passage).decode(singers, singer_owners)[0] for passage in passages]


def _tile(
    regions: Sequence[Span], passages: Sequence[Passage], labels: Sequence[Integers]
) -> Iterator[tuple[Span, int, float]]:
    """Each turn's span, singer and confidence."""
    rows = np.concatenate([passage.rows for passage in passages])
    singers = np.concatenate([one[p.steps] for p, one in zip(passages, labels, strict=True)])
    for region in regions:
        frames = to_frames(region, SHIFT)
        first, stop = np.searchsorted(rows, [frames.start, frames.stop])
        if first == stop:
            yield region, int(singers[max(first - 1, 0)]), 0.0
            continue
        changes = first + 1 + np.flatnonzero(np.diff(singers[first:stop]))
        middles = (to_seconds((rows[at - 1] + 1 + rows[at]) / 2, SHIFT) for at in changes)
        edges = itertools.pairwise([region.start, *middles, region.end])
        for at, (start, end) in zip([first, *changes], edges, strict=True):
            yield Span(start, end), int(singers[at]), 0.5


def _anonymous_labels(taken: set[str]) -> Iterator[str]:
    labels = (f"singer{number}" for number in itertools.count(1))
    return (label for label in labels if label not in taken)
