"""Which clusters of a long recording's passages are the same singer.

Two groups are as far apart as their clusters are on average. Pooling their frames instead would
bring different singers closer with every song, and the count would drift with length.
"""

import numpy as np

from pysnid.arrays import Floats, Integers
from pysnid.diarization.counting import SingerCount, distances, shared_seconds
from pysnid.diarization.passages import NOBODY
from pysnid.gaussian import Statistics

BATCH = 100
"""How many clusters are compared at a time."""
NUM_EXEMPLARS = 8
"""How many of its clusters stand for a singer in later batches, which keeps the cost linear."""
SONG_DISTANCE = 10.0
"""How far apart one singer's songs may be."""
SAMPLING_SECONDS = 5.0
"""Clusters that share this little time may be twice as far apart."""


def join_voices(
    voices: Statistics, owners: Integers, count: SingerCount, min_contrast: float
) -> Integers:
    """Each voice's singer, from 0 up. One owner's voices are joined, and two owners' never."""
    singers = np.arange(len(voices))
    for owner in np.unique(owners[owners != NOBODY]):
        singers[owners == owner] = np.argmax(owners == owner)
    for start in range(0, len(voices), BATCH):
        stop = min(start + BATCH, len(voices))
        members = np.append(_exemplars(singers[:start], voices.count), np.arange(start, stop))
        ids, groups = np.unique(singers[members], return_inverse=True)
        weights = (groups == np.arange(len(ids))[:, None]) * voices.count[members]
        sizes = weights.sum(axis=1)
        apart = weights @ _log_contrasts(voices[members]) @ weights.T / np.outer(sizes, sizes)
        named = np.isin(ids, singers[owners != NOBODY])
        apart[np.outer(named, named)] = np.inf
        allowed = count if stop == len(voices) else SingerCount(count.minimum)
        renamed = np.arange(len(voices))
        renamed[ids] = ids[_average_linkage(apart, sizes, allowed, np.log(min_contrast))]
        singers = renamed[singers]
    return np.unique(singers, return_inverse=True)[1]


def _exemplars(singers: Integers, sizes: Floats) -> Integers:
    """Each singer's longest voices."""
    order = np.lexsort((-sizes[: len(singers)], singers))
    ranks = np.arange(len(order)) - np.searchsorted(singers[order], singers[order])
    return np.asarray(order[ranks < NUM_EXEMPLARS])


def _log_contrasts(voices: Statistics) -> Floats:
    expected = SONG_DISTANCE * (1 + SAMPLING_SECONDS / shared_seconds(voices))
    # The floor keeps a recording that is on the tape twice from outvoting the other pairs.
    return np.log(np.maximum(distances(voices) / expected, 0.1))


def _average_linkage(apart: Floats, sizes: Floats, count: SingerCount, limit: float) -> Integers:
    """For each item, the first item of its group. An infinite distance is never bridged."""
    apart, sizes, groups = apart.copy(), sizes.copy(), np.arange(len(sizes))
    np.fill_diagonal(apart, np.inf)
    for left in range(len(sizes), count.minimum, -1):
        kept, gone = divmod(int(apart.argmin()), len(sizes))
        too_many = count.maximum is not None and left > count.maximum
        if apart[kept, gone] == np.inf or (apart[kept, gone] > limit and not too_many):
            break
        pair = [kept, gone]
        apart[kept] = apart[:, kept] = np.average(apart[pair], axis=0, weights=sizes[pair])
        apart[gone] = apart[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return groups
