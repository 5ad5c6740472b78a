"""Train the cohort: one enrolment of many singers at once."""

from collections.abc import Sequence

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.identification.clip import ClipAnalysis
from pysnid.identification.default import DefaultMethod
from pysnid.pipelines.features import features_of
from pysnid.voice.scorer import Scorer

PHRASES_EACH = 8
"""Someone with fewer is left out: a lone clip is mostly a field recording, with its own noise."""


def fit_cohort(singers: Sequence[Sequence[Samples]], seed: int) -> dict[str, Floats]:
    """From each singer's phrases. A row of a mixture is a weight, the means and the variances."""
    method, rng = DefaultMethod(iterations=15), np.random.default_rng(seed)
    songs = (
        np.concatenate([own[n] for n in rng.permutation(len(own))[:PHRASES_EACH]])
        for own in singers
        if len(own) >= PHRASES_EACH
    )
    heard = (features_of((song, SAMPLE_RATE), method.enrolment_front_ends()) for song in songs)
    # It can be narrowed to any band later, but never widened.
    wide = [clip for clip in heard if ClipAnalysis(clip["harmonics"]).band == NUM_POINTS]
    gmms = (
        {n: m.prior for n, m in method.train(wide, seed).mixtures.items()}
        if wide
        else Scorer().cohort
    )
    return {
        name: np.column_stack([gmm.weights, gmm.means, gmm.variances]).astype(np.float32)
        for name, gmm in gmms.items()
    }
