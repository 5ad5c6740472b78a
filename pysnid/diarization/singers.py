"""Who is singing: search each passage, count its voices, then join them over the recording."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count as count_from

import numpy as np

from pysnid.arrays import Floats, Frames, Integers
from pysnid.diarization.counting import contrast, describe_voices
from pysnid.diarization.merging import group_owners, merge_nearest
from pysnid.diarization.passages import NOBODY, SHIFT, Passage, cut_passages
from pysnid.diarization.search import (
    PRIOR_FRAMES,
    Trellis,
    best_labellings,
    starts,
    trellis_of,
    whitener,
)
from pysnid.errors import UserError
from pysnid.gaussian import Statistics
from pysnid.timeline import Span, Turn, frame_mask, subtract, sung, to_frames, to_seconds


@dataclass(frozen=True)
class SingerCount:
    """How many singers there may be."""

    minimum: int = 1
    maximum: int | None = None


@dataclass(frozen=True)
class SearchSettings:
    min_contrast: float = 4.4
    switch_cost: float = 150.0
    pause_switch_cost: float = 60.0
    piece_seconds: tuple[float, ...] = (1.0, 1.5)
    passage_seconds: float = 120.0

    def __post_init__(self) -> None:
        if min(self.piece_seconds, default=0) <= 0 or self.passage_seconds < 10:
            raise UserError(
                "the search needs piece-seconds above 0 and passage-seconds of 10 or more"
            )


def find_singers(
    timbre: Frames,
    regions: Sequence[Span],
    boundaries: Sequence[float] = (),
    count: SingerCount = SingerCount(),
    known: Sequence[Turn] = (),
    settings: SearchSettings = SearchSettings(),
) -> list[Turn]:
    people = list({turn.label: turn for turn in sung(known)}.values())
    owners = np.full(len(timbre), NOBODY, dtype=np.int32)
    labels = [turn.label for turn in people]
    for turn in sung(known):
        owners[to_frames(turn.span, SHIFT)] = labels.index(turn.label)
    free = subtract(regions, [turn.span for turn in known])
    singing = frame_mask(free, len(timbre), SHIFT) | (owners != NOBODY)
    passages = cut_passages(timbre, singing, owners, settings.passage_seconds)
    if not passages:
        return sorted(
            [*known, *(Turn(*span, "singer1", confidence=0.0) for span in free)],
            key=lambda t: t.span,
        )
    trellis = partial(
        trellis_of,
        whitening=whitener(passages),
        switch_cost=settings.switch_cost,
        pause_cost=settings.pause_switch_cost,
    )
    fewest = min(count.minimum, -(-2 * count.minimum // len(passages)))
    found = []
    for passage in passages:
        options = best_labellings(
            trellis(passage),
            list(starts(passage, np.sort(boundaries), settings.piece_seconds)),
            fewest,
        )
        for size in sorted(options, reverse=True):
            voices = describe_voices(passage.frames, options[size][passage.steps])
            own = group_owners(passage.owners, options[size])
            if (
                size <= (count.maximum or size)
                and merge_nearest(
                    voices, own, contrast, size - 1, None, settings.min_contrast
                ).max()
                + 1
                == size
            ):
                break
        found.append(options[size])
    voices = Statistics(
        np.concatenate(
            [describe_voices(p.frames, l[p.steps]).moments for p, l in zip(passages, found)]
        )
    )
    own = np.concatenate([group_owners(p.owners, l) for p, l in zip(passages, found)])
    groups = merge_nearest(
        voices, own, contrast, count.minimum, count.maximum, settings.min_contrast
    )
    own = group_owners(own, groups)
    singers = Statistics(
        np.concatenate([trellis(p).steps.pooled(l).moments for p, l in zip(passages, found)])
    ).pooled(groups)
    path = np.concatenate([trellis(p).decode(singers, own)[0][p.steps] for p in passages])
    rows = np.concatenate([p.rows for p in passages])
    changes = np.flatnonzero(np.diff(path)) + 1
    edges = np.array(
        [0, *(to_seconds((rows[c - 1] + 1 + rows[c]) / 2, SHIFT) for c in changes), np.inf]
    )
    who = path[np.r_[0, changes]]
    names = {i: (people[o].label, people[o].name) for i, o in enumerate(own) if o != NOBODY}
    fresh = (f"singer{n}" for n in count_from(1) if f"singer{n}" not in labels)
    turns = list(known)
    for start, end in free:
        for i in range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, end)):
            if who[i] not in names:
                names[who[i]] = next(fresh), ""
            label, name = names[who[i]]
            turns.append(
                Turn(
                    max(start, float(edges[i])),
                    min(end, float(edges[i + 1])),
                    label,
                    name=name,
                    confidence=0.5,
                )
            )
    return sorted(turns, key=lambda turn: turn.span)
