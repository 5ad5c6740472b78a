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
"""The name of the constant term among a calibration's weights."""
DRIFT = 0.3
"""The log-odds by which a weight is expected to be off, over one deviation of its feature."""
NEW_DRIFT = 2.0
"""The same for a feature that has no weight yet."""
LARGEST_SHARE = 0.2
"""A weight is expected to be off by at most this share of itself."""
LEAST_SPREAD = 0.05
"""A feature that varies less among the trials may still vary more on other recordings."""

FORMAT_VERSION = 1
"""Of the file that holds a `CosineScale`."""


class CalibrationFeatures(Protocol):
    """Values by name: a `PairFeatures`, or a plain mapping."""

    def __getitem__(self, name: str, /) -> Floats | float: ...


def weighed(weights: Mapping[str, float], features: CalibrationFeatures) -> Floats:
    """Compute log-odds as the weighted sum of the features, plus the bias."""
    terms = (weight * features[name] for name, weight in weights.items() if name != BIAS)
    return np.asarray(sum(terms, weights[BIAS]))


class Trial(NamedTuple):
    """One labelled example to fit a calibration on.

    Attributes
    ----------
    condition
        The `Condition` that it belongs to.
    features
        The calibration features, by name.
    is_target
        Whether the right answer is yes, which for most conditions means one singer.
    weight
        An independent trial has weight 1.
    """

    condition: str
    features: Mapping[str, float]
    is_target: bool
    weight: float = 1.0


def refit(start: Mapping[str, float], trials: Sequence[Trial]) -> dict[str, float]:
    """Fit a logistic regression to the trials, under a Gaussian prior around `start`."""
    if not trials:
        return dict(start)
    names = [*trials[0].features]
    values = np.array([[trial.features[name] for name in names] for trial in trials])
    is_target, weights = np.array([(trial.is_target, trial.weight) for trial in trials]).T
    centre, spread = values.mean(axis=0), values.std(axis=0)
    # In these units the prior is a standard normal.
    spreads = dict(zip(names, spread.tolist(), strict=True))
    scales = np.array([_prior_deviation(start.get(name), spreads[name]) for name in names])
    inputs = np.column_stack([(values - centre) * scales, np.full(len(trials), DRIFT)])
    before = np.array([weighed(start, trial.features) for trial in trials])

    def cost(moves: Floats) -> tuple[float, Floats]:
        log_odds = before + inputs @ moves
        losses = np.logaddexp(0, log_odds) - is_target * log_odds
        gradient = (weights * (scipy.special.expit(log_odds) - is_target)) @ inputs + moves
        return float(weights @ losses + moves @ moves / 2), gradient

    moves = scipy.optimize.minimize(cost, np.zeros(len(names) + 1), jac=True, method="L-BFGS-B").x
    slopes = moves[:-1] * scales
    changes = zip([*names, BIAS], [*slopes, DRIFT * moves[-1] - slopes @ centre], strict=True)
    return {name: round(start.get(name, 0) + float(change), 4) for name, change in changes}


def _prior_deviation(weight: float | None, spread: float) -> float:
    """Compute how far a weight is expected to be off, given its feature's deviation in the trials.

    A feature may hardly vary among a few trials. A large change of its weight would then do little
    to them, and great harm elsewhere. So the size of the weight limits the change too.
    """
    spread = max(spread, LEAST_SPREAD)
    if weight is None:
        return NEW_DRIFT / spread
    return min(DRIFT / spread, LARGEST_SHARE * abs(weight))


class CosineScale(NamedTuple):
    """Maps a network's cosine to that of CAM++, as slope * cosine + offset."""

    slope: float = 1.0
    offset: float = 0.0

    def as_text(self, network_id: str) -> str:
        fields = {"format_version": FORMAT_VERSION, "network": network_id, **self._asdict()}
        return json.dumps(fields, indent=1) + "\n"


def scale_file(network: Path) -> Path:
    """Give the path of a network's calibration, which lies beside the network."""
    return network.with_name(f"{network.name}.calibration.json")


def read_scale(network: Path, network_id: str) -> CosineScale | None:
    """Read a network's calibration. Give None if it has none, or one for another network."""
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
