"""Move a calibration toward some trials, as far as so many trials can justify."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.voice.scorer import BIAS, weighed

DRIFT = 0.3
"""The log-odds by which a weight is expected to be off, over one deviation of its evidence."""
NEW_DRIFT = 2.0
"""The same for evidence that has no weight yet."""
LARGEST_SHARE = 0.2
"""Of a weight, by which it is expected to be off at the most."""
LEAST_SPREAD = 0.05
"""Evidence that varies less among the trials may still vary more on other recordings."""


class Trial(NamedTuple):
    question: str
    evidence: Mapping[str, float]
    is_yes: bool
    weight: float = 1.0


def refit(start: Mapping[str, float], trials: Sequence[Trial]) -> dict[str, float]:
    """Logistic regression under a Gaussian prior about `start`. A fresh trial has weight 1."""
    if not trials:
        return dict(start)
    names = [*trials[0].evidence]
    values = np.array([[trial.evidence[name] for name in names] for trial in trials])
    answers, weights = np.array([(trial.is_yes, trial.weight) for trial in trials]).T
    centre, spread = values.mean(axis=0), values.std(axis=0)
    # In these units the prior is a standard normal.
    spreads = zip(names, spread.tolist(), strict=True)
    scales = np.array([_prior_deviation(start.get(name), own) for name, own in spreads])
    inputs = np.column_stack([(values - centre) * scales, np.full(len(trials), DRIFT)])
    before = np.array([weighed(start, trial.evidence) for trial in trials])

    def cost(moves: Floats) -> tuple[float, Floats]:
        log_odds = before + inputs @ moves
        losses = np.logaddexp(0, log_odds) - answers * log_odds
        slope = (weights * (scipy.special.expit(log_odds) - answers)) @ inputs + moves
        return float(weights @ losses + moves @ moves / 2), slope

    moves = scipy.optimize.minimize(cost, np.zeros(len(names) + 1), jac=True, method="L-BFGS-B").x
    slopes = moves[:-1] * scales
    changes = zip([*names, BIAS], [*slopes, DRIFT * moves[-1] - slopes @ centre], strict=True)
    return {name: round(start.get(name, 0) + float(change), 4) for name, change in changes}


def _prior_deviation(weight: float | None, spread: float) -> float:
    """How far a weight is expected to be off, given its evidence's deviation among the trials.

    A few trials may hardly vary in some evidence. A large change of its weight would then do little
    to them, and great harm elsewhere. So the weight's own size limits the change too.
    """
    spread = max(spread, LEAST_SPREAD)
    if weight is None:
        return NEW_DRIFT / spread
    return min(DRIFT / spread, LARGEST_SHARE * abs(weight))
