"""Which of a night's songs are by one voice."""

import numpy as np

from pysnid.arrays import Floats, Integers, Mask
from pysnid.voice.clustering import NOBODY, SingerCount, cluster_voices

LEANS = sorted(np.linspace(-1, 1, 9).tolist(), key=abs)
"""Log-odds. A night's room and backing move all its songs' odds alike, by about so much."""
_SECONDS = 30.0
"""Each song counts the same. However little of one was heard, it is no scrap."""


def group_songs(log_odds: Floats, is_part: Mask, count: SingerCount) -> Integers:
    """A number from 0 for each voice. The parts of duets say less, so solos are grouped first."""
    owners, lean = np.full(len(log_odds), NOBODY), 0.0
    if not is_part.all():
        solos = log_odds[np.ix_(~is_part, ~is_part)]
        found = {each: _joined(solos, owners[~is_part], count, each) for each in LEANS}
        lean = max(found, key=lambda each: _silhouette(solos, found[each]))
        owners[~is_part] = found[lean]
    return _joined(log_odds, owners, count, lean)


def _joined(log_odds: Floats, owners: Integers, count: SingerCount, lean: float) -> Integers:
    seconds = np.full(len(owners), _SECONDS)
    return cluster_voices(lambda some: log_odds[np.ix_(some, some)], seconds, owners, count, lean)


def _silhouette(log_odds: Floats, groups: Integers) -> float:
    """Rousseeuw's, on a distance that is 1 at even odds.

    Usual distances stand in where a group has one member, or is the only one.
    """
    apart = np.exp(-log_odds / 4) * ~np.eye(len(groups), dtype=bool)
    members = np.eye(groups.max() + 1, dtype=bool)[groups]
    totals, sizes = apart @ members, members.sum(axis=0)
    companions = sizes[groups] - 1
    within = np.where(companions > 0, totals[members] / companions.clip(min=1), 0.8)
    between = np.where(members, np.inf, totals / sizes).min(axis=1) if len(sizes) > 1 else 1.3
    return float(np.mean((between - within) / np.maximum(between, within)))
