"""Calibration: the weights that turn the features of a trial into log-odds.

A calibration is a logistic regression, which `refit` adapts to a few labelled trials. A user's own
speaker network needs only a `CosineScale`, which is a line from its cosines to those of CAM++. All
of CAM++'s weights then serve that network too, and the line can be fitted on a dozen singers.
"""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.errors import UserError

BIAS = "bias"
DRIFT = 0.3
"""The log-odds by which a weight is expected to be off, over one deviation of its evidence."""
NEW_DRIFT = 2.0
"""The same for evidence that has no weight yet."""
LARGEST_SHARE = 0.2
"""Of a weight, by which it is expected to be off at the most."""
LEAST_SPREAD = 0.05
"""Evidence that varies less among the trials may still vary more on other recordings."""

FORMAT_VERSION = 1


class CalibrationFeatures(Protocol):
    """Values by name: a `PairFeatures`, or a plain mapping."""

    def __getitem__(self, name: str, /) -> Floats | float: ...


def weighed(weights: Mapping[str, float], features: CalibrationFeatures) -> Floats:
    terms = (weight * features[name] for name, weight in weights.items() if name != BIAS)
    return np.asarray(sum(terms, weights[BIAS]))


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


class CosineScale(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0

    def as_text(self, network_id: str) -> str:
        fields = {"format_version": FORMAT_VERSION, "network": network_id, **self._asdict()}
        return json.dumps(fields, indent=1) + "\n"


def scale_file(network: Path) -> Path:
    """The calibration lies beside the network."""
    return network.with_name(f"{network.name}.calibration.json")


def read_scale(network: Path, network_id: str) -> CosineScale | None:
    """None if the network has no calibration, or only that of an earlier file of its name."""
    if not (path := scale_file(network)).exists():
        return None
    try:
        fields = json.loads(path.read_bytes())
        scale = CosineScale(float(fields["slope"]), float(fields["offset"]))
        if not math.isfinite(sum(scale)):
            raise ValueError(scale)
        return scale if fields["network"] == network_id else None
    except (ValueError, LookupError, TypeError):
        raise UserError("is damaged; delete it, and run `pysnid calibrate` again", path) from None
