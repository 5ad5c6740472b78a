"""From trials to the weights of a calibration, and how good those are."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pysnid.arrays import Floats
from pysnid.voice.calibration import BIAS, Trial, weighed


def fit_weights(trials: Sequence[Trial], at_even_odds: bool = False) -> dict[str, float] | None:
    """Of one question, unless its trials all have one answer."""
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
    """Fitted again without its worst trials, for a ranking that no weights would mend there."""
    weights = fit_weights(trials)
    for _ in range(3 if weights else 0):
        assert weights is not None
        best_first = np.argsort(-_toward_truth(weights, trials))
        weights = fit_weights([trials[n] for n in best_first[: round((1 - share) * len(trials))]])
    return weights


def losses(weights: Mapping[str, float], trials: Sequence[Trial]) -> tuple[float, float]:
    """The cross-entropy in bits, of which a coin has 1, and the errors at even odds in %."""
    toward_truth = _toward_truth(weights, trials)
    bits, errors = np.logaddexp(0, -toward_truth) / np.log(2), 100 * (toward_truth < 0)
    shares = [trial.weight for trial in trials]
    return float(np.average(bits, weights=shares)), float(np.average(errors, weights=shares))


def _toward_truth(weights: Mapping[str, float], trials: Sequence[Trial]) -> Floats:
    log_odds = [weighed(weights, trial.features) for trial in trials]
    return np.asarray(np.where([trial.is_target for trial in trials], 1, -1) * log_odds)
