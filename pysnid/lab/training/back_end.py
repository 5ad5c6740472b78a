"""Fit the parts of the scorer that need no PyTorch: calibration weights, whitening and the cohort.

Each is fitted on all the data, and again for each fold, which leaves some corpora out.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pysnid.arrays import SAMPLE_RATE, Floats, Samples
from pysnid.frontend.harmonics import NUM_POINTS
from pysnid.identification.clip import ClipAnalysis
from pysnid.identification.default import DefaultMethod
from pysnid.pipelines.features import features_of
from pysnid.voice.calibration import BIAS, Trial, weighed
from pysnid.voice.scorer import Scorer
from pysnid.voice.whisper import Whitening

EVERYTHING = "all"


RANK = 256
SHRINKAGE = 0.1
"""Toward equal variation in all directions, since a few dozen people show only some of it."""


PHRASES_EACH = 8
"""Someone with fewer is left out: a lone clip is mostly a field recording, with its own noise."""


def folds_of(numbers: Iterable[int]) -> dict[str, int | None]:
    """Map each fit's folder to the fold that it leaves out. Fold 0 is never left out."""
    return {EVERYTHING: None} | {f"fold{number}": number for number in sorted(set(numbers) - {0})}


def fit_weights(trials: Sequence[Trial], at_even_odds: bool = False) -> dict[str, float] | None:
    """Fit one condition's weights by logistic regression. Return None if a class is missing."""
    if len({trial.is_target for trial in trials}) < 2:
        return None
    names, weights = [*trials[0].features], np.array([trial.weight for trial in trials])
    scaler = StandardScaler()
    regression = LogisticRegression(class_weight="balanced" if at_even_odds else None, max_iter=999)
    make_pipeline(scaler, regression).fit(
        [[trial.features[name] for name in names] for trial in trials],
        [trial.is_target for trial in trials],
        logisticregression__sample_weight=weights / weights.mean(),
    )
    slopes = regression.coef_[0] / scaler.scale_
    fitted = zip(
        [BIAS, *names], [regression.intercept_[0] - slopes @ scaler.mean_, *slopes], strict=True
    )
    return {name: round(float(weight), 4) for name, weight in fitted}


def fit_trimmed(trials: Sequence[Trial], share: float = 0.003) -> dict[str, float] | None:
    """Fit weights, then refit without the worst trials, which no weights would rank rightly."""
    weights = fit_weights(trials)
    for _ in range(3 if weights else 0):
        assert weights is not None
        best_first = np.argsort(-_toward_truth(weights, trials))
        weights = fit_weights([trials[n] for n in best_first[: round((1 - share) * len(trials))]])
    return weights


def losses(weights: Mapping[str, float], trials: Sequence[Trial]) -> tuple[float, float]:
    """Compute the cross-entropy in bits and the error rate in percent at even odds."""
    toward_truth = _toward_truth(weights, trials)
    bits, errors = np.logaddexp(0, -toward_truth) / np.log(2), 100 * (toward_truth < 0)
    shares = [trial.weight for trial in trials]
    return float(np.average(bits, weights=shares)), float(np.average(errors, weights=shares))


def _toward_truth(weights: Mapping[str, float], trials: Sequence[Trial]) -> Floats:
    log_odds = [weighed(weights, trial.features) for trial in trials]
    return np.asarray(np.where([trial.is_target for trial in trials], 1, -1) * log_odds)


def fit_whitening(people: Sequence[Floats]) -> Whitening:
    """Fit the within-person whitening of Whisper features.

    `people` holds the features' moments for each person, shape (n_clips, n_dimensions).
    """
    everyone = np.concatenate(people)
    centre, spread = everyone.mean(axis=0), everyone.std(axis=0) + 1e-4
    within = np.concatenate([(person - person.mean(axis=0)) / spread for person in people])
    axes = PCA(min(RANK, len(within)), random_state=0).fit(within)
    floor = SHRINKAGE / (1 - SHRINKAGE) * within.var(axis=0).mean() + axes.noise_variance_
    gains = np.sqrt(floor / (floor + axes.explained_variance_))
    return Whitening(centre, spread, axes.components_.astype(np.float16), gains)


def fit_cohort(singers: Sequence[Sequence[Samples]], seed: int) -> dict[str, Floats]:
    """Train the cohort's GMMs on many singers' phrases, as one enrolment.

    Each GMM is returned with a row per component: its weight, its means and its variances.
    """
    method, rng = DefaultMethod(iterations=15), np.random.default_rng(seed)
    wideband = []
    for phrases in singers:
        if len(phrases) < PHRASES_EACH:
            continue
        chosen = rng.permutation(len(phrases))[:PHRASES_EACH]
        song = np.concatenate([phrases[index] for index in chosen])
        features = features_of((song, SAMPLE_RATE), method.enrolment_front_ends())
        # The cohort can be narrowed to any band later, but never widened.
        if ClipAnalysis(features["harmonics"]).band == NUM_POINTS:
            wideband.append(features)
    if wideband:
        mixtures = method.train(wideband, seed).mixtures
        gmms = {name: mixture.prior for name, mixture in mixtures.items()}
    else:
        gmms = dict(Scorer().cohort)
    return {
        name: np.column_stack([gmm.weights, gmm.means, gmm.variances]).astype(np.float32)
        for name, gmm in gmms.items()
    }
