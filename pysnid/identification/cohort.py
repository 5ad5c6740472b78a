"""How well a person's GMM fits singing in general.

One that was trained on speech meets a song as a stranger would, and the broadest of them wins.
Subtracting this is zero normalisation (Auckenthaler et al. 2000), on frames drawn from a GMM.
"""

from functools import lru_cache

import numpy as np

from pysnid.arrays import Floats
from pysnid.paper.gmm import Gmm, log_likelihoods

NUM_FRAMES = 1500
FRAME_LIMIT = 4.0
"""The most that one frame can count against a person, in nats."""


class Cohort:
    def __init__(self, gmm: Gmm) -> None:
        rng = np.random.default_rng(0)
        shares = (np.arange(NUM_FRAMES) + 0.5) / NUM_FRAMES
        components = np.searchsorted(np.cumsum(gmm.weights) / gmm.weights.sum(), shares)
        frames = rng.normal(gmm.means[components], np.sqrt(gmm.variances[components]))
        self.gmm, self._frames = gmm, frames.astype(np.float32)
        self._own = log_likelihoods([gmm], self._frames)
        self.breadth = lru_cache(maxsize=256)(self._breadth)

    def _breadth(self, gmm: Gmm) -> float:
        return float(
            over_cohort(np.hstack([log_likelihoods([gmm], self._frames), self._own])).mean()
        )


def over_cohort(densities: Floats) -> Floats:
    """From frames' log densities under some people's GMMs and, in the last column, the cohort's.

    A note that a person's model has never heard says little against them, so the ratio has a soft
    floor. It is set by the cohort, and so is the same whoever else is enrolled.
    """
    ratios = densities[:, :-1] - densities[:, -1:]
    above = ratios / FRAME_LIMIT + 1
    # np.logaddexp, but several times as fast.
    return np.asarray(FRAME_LIMIT * (np.maximum(above, 0) + np.log1p(np.exp(-np.abs(above))) - 1))
