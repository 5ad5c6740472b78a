"""The probability that a turn's label is right.

Most errors come from a wrong number of singers, which a model's fit cannot reveal. So the estimate
combines two things: how many of the other likely hypotheses keep the turn with the same singer,
and how much better that singer's model fits than the next best.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from pysnid.arrays import Floats, Integers

PRIOR_SHIFTS = np.log((np.arange(15) + 0.5) / (14.5 - np.arange(15)))
"""Equally likely errors in a log-odds. Under them, a decision flips as often as it is wrong."""

_MAX_MARGIN = 8.0


def agreement(
    labels: Integers, hypotheses: Sequence[tuple[Integers, float]], sizes: Floats
) -> Floats:
    """For each labelled unit, compute the weighted share of hypotheses that keep its singer.

    Each hypothesis is another labelling of the same units, with a weight. Two clusters count as the
    same singer if each is the largest part of the other, going by the units' `sizes`.
    """
    kept = np.zeros(len(labels))
    for other, weight in hypotheses:
        shared = np.zeros((labels.max() + 1, other.max() + 1))
        np.add.at(shared, (labels, other), sizes)
        same = (shared.argmax(axis=1)[labels] == other) & (shared.argmax(axis=0)[other] == labels)
        kept += weight * same
    return kept / sum(weight for _, weight in hypotheses)


def margins(scores: Floats, labels: Integers) -> Floats:
    """Compute by how much each row's labelled cluster beats the best other one, shape (n_rows,).

    `scores` are log-likelihoods per frame, shape (n_rows, n_clusters).
    """
    is_assigned = labels[:, None] == np.arange(scores.shape[1])
    lead: Floats = scores[is_assigned] - np.where(is_assigned, -np.inf, scores).max(axis=1)
    return lead


def turn_features(agreements: Floats, window_margins: Floats) -> dict[str, float]:
    """Compute a turn's calibration feature from the agreement and the margin of each window."""
    # A turn of a few windows is in doubt however well they fit.
    margin = window_margins.clip(-_MAX_MARGIN, _MAX_MARGIN).sum() / (len(window_margins) + 5)
    share = agreements.mean() * scipy.special.expit(margin)
    return {"agreement": float(scipy.special.logit(share.clip(0.02, 0.98)))}
