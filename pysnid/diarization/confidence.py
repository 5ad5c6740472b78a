"""The chance that a turn's label is right.

Most errors come from a wrong count, which a model's fit cannot reveal. So one sign is how likely
the other labellings are that would move the turn, and the other is how well its own model fits.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers

LEANS = np.log((np.arange(15) + 0.5) / (14.5 - np.arange(15)))
"""Equally likely errors of a log-odds. Under them, a decision turns as often as it is wrong."""

_MAX_MARGIN = 8.0


def agreement(
    labels: Integers, opinions: Sequence[tuple[Integers, float]], sizes: Floats
) -> Floats:
    """For each item, the weighted share of the other labellings that keep it with the same singer.

    Two clusters are the same singer if each is the largest part of the other.
    """
    kept = np.zeros(len(labels))
    for other, weight in opinions:
        shared = np.zeros((labels.max() + 1, other.max() + 1))
        np.add.at(shared, (labels, other), sizes)
        same = (shared.argmax(axis=1)[labels] == other) & (shared.argmax(axis=0)[other] == labels)
        kept += weight * same
    return kept / sum(weight for _, weight in opinions)


def margins(scores: Floats, labels: Integers) -> Floats:
    """By how much each row's own column beats the next best, given log-likelihoods per frame."""
    own = labels[:, None] == np.arange(scores.shape[1])
    lead: Floats = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    return lead


def turn_evidence(agreements: Floats, step_margins: Floats) -> dict[str, float]:
    """Given a value of each kind for each of a turn's steps."""
    # A turn of a few steps is in doubt however well they fit.
    margin = step_margins.clip(-_MAX_MARGIN, _MAX_MARGIN).sum() / (len(step_margins) + 5)
    share = agreements.mean() * scipy.special.expit(margin)
    return {"agreement": float(scipy.special.logit(share.clip(0.02, 0.98)))}
