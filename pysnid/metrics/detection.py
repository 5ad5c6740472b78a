"""How well scores tell target trials from nontarget ones. A higher score speaks for a target."""

from dataclasses import dataclass

import numpy as np

from pysnid.arrays import Floats
from pysnid.errors import UserError

P_TARGET = 0.01
"""The prior of Kaldi's compute_min_dcf.py."""


@dataclass(frozen=True, eq=False)
class Detection:
    """The scores of the target and the nontarget trials. There must be at least one of each."""

    targets: Floats
    nontargets: Floats

    def curve(self) -> tuple[Floats, Floats]:
        """Compute the miss and false alarm rates, from accepting every trial to accepting none."""
        thresholds = np.append(np.union1d(self.targets, self.nontargets), np.inf)
        misses = np.searchsorted(np.sort(self.targets), thresholds)
        alarms = len(self.nontargets) - np.searchsorted(np.sort(self.nontargets), thresholds)
        return misses / len(self.targets), alarms / len(self.nontargets)

    @property
    def eer(self) -> float:
        """The equal error rate in percent, as Kaldi's compute-eer defines it."""
        misses = np.arange(len(self.targets)) / len(self.targets)
        rejected = np.searchsorted(np.sort(self.nontargets), np.sort(self.targets))
        alarms = (len(self.nontargets) - rejected) / len(self.nontargets)
        return float(100 * misses[alarms <= misses].min(initial=misses[-1]))

    def min_dcf(self, p_target: float = P_TARGET) -> float:
        """Compute the least detection cost, with equal costs. Ignoring the scores gives 1."""
        if not 0 < p_target < 1:
            raise UserError(f"the prior of a target lies between 0 and 1; not {p_target!r}")
        misses, alarms = self.curve()
        costs = p_target * misses + (1 - p_target) * alarms
        return float(costs.min() / min(p_target, 1 - p_target))

    @property
    def cllr(self) -> float:
        """The log-likelihood-ratio cost in bits, of natural logs. Scores of 0 give 1."""
        nats = np.logaddexp(0, -self.targets).mean() + np.logaddexp(0, self.nontargets).mean()
        return float(nats / 2 / np.log(2))
