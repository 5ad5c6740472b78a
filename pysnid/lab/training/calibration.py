"""Fit the scorer's weights on mixes of singers whom its network has not heard."""

import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.batch import allotted_cores
from pysnid.corpora.layouts import read_singers
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.datadir import is_data_dir, read_data_dir
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.identification.default import DefaultMethod
from pysnid.lab.training import clip_trials, mix_trials
from pysnid.lab.training.back_end import EVERYTHING, fit_trimmed, fit_weights, folds_of, losses
from pysnid.store.publishing import publishing
from pysnid.voice.calibration import BIAS, Trial
from pysnid.voice.scorer import (
    BUILTIN,
    CALIBRATION,
    LEFT_OUT,
    NETWORK_CALIBRATION,
    SHIPPED,
    Condition,
    Scorer,
)

Weights: TypeAlias = dict[str, Mapping[str, float]]
_AT_EVEN_ODDS = (
    Condition.COLLECTION,
    Condition.OLD_COLLECTION,
    Condition.CLIPS,
    Condition.COHORT,
    Condition.TELEPHONE,
)

logger = logging.getLogger(__name__)


class Mixes(NamedTuple):
    folder: Path
    """It holds the mixers' data directories, and the corpus itself as clips/."""
    fold: int
    """The fold that leaves it out, or 0 for none."""

    @property
    def fit(self) -> str:
        return f"fold{self.fold}" if self.fold else EVERYTHING


class _CalibrationData(NamedTuple):
    trials: list[Trial]
    examples: list[mix_trials.Example]
    outcomes: list[clip_trials.Outcome]


def calibrate(
    views: Path,
    corpora: Sequence[Mixes],
    out: Path,
    encoder: str,
    backing: Path | None,
    seed: int,
    network: str = BUILTIN,
) -> None:
    """Write a scorer for each fit, and each fold's errors on the corpora that it left out.

    A condition with too few trials keeps the weights that ship. With a speaker `network`, only its
    own weights are fitted.
    """
    folds = folds_of(corpus.fold for corpus in corpora)
    inputs = [corpus.folder for corpus in corpora]
    with (
        publishing(out, "pysnid voices calibrate", [views, *inputs]) as draft,
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(allotted_cores()) as pool,
    ):
        start = Scorer().calibration if network == BUILTIN else _shipped_network_weights()
        assemble = partial(_assemble, views, network)
        first = assemble(dict.fromkeys(folds, start), Path(scratch, "1"))
        data = _collect_all(pool, corpora, first, encoder, backing, seed)
        rng = np.random.default_rng(seed)
        kept, weights = {}, {}
        for name, fold in folds.items():
            kept[name] = [corpus for corpus in corpora if corpus.fold != fold]
            weights[name] = _fit(start, [data[corpus] for corpus in kept[name]], rng)

        logger.info("Diarizing them, to see how often a turn is right")
        raw = {
            name: fitted | {Condition.TURN: {BIAS: 0, "agreement": 1}}
            for name, fitted in weights.items()
        }
        second = assemble(raw, Path(scratch, "2"))
        for corpus, collected in data.items():
            for trials in pool.map(partial(_turns, second[corpus.fit]), collected.examples):
                collected.trials.extend(trials)
        for name in folds:
            turns = []
            for corpus in kept[name]:
                turns += _by_condition(data[corpus].trials).get(Condition.TURN, [])
            weights[name][Condition.TURN] = fit_weights(turns) or start[Condition.TURN]

        assemble(weights, draft)
        rows: list[tuple[str, str, int, str, str]] = []
        for name in folds:
            left_out = [corpus for corpus in corpora if corpus not in kept[name]]
            write_text(draft / name / LEFT_OUT, "".join(f"{c.folder.name}\n" for c in left_out))
            for corpus in left_out:
                rows += _report(corpus, data[corpus], weights[name], rng)
        columns = ("question", "corpus", "trials", "bits", "errors")
        write_spreadsheet(draft / "left_out.csv", columns, sorted(rows))


def _collect_all(
    pool: Executor,
    corpora: Sequence[Mixes],
    scorers: Mapping[str, Scorer],
    encoder: str,
    backing: Path | None,
    seed: int,
) -> dict[Mixes, _CalibrationData]:
    """Collect the trials of every corpus, with a job for each of its folders."""
    jobs = []
    for corpus in corpora:
        for part in sorted(corpus.folder.iterdir()):
            if part.name == "clips" or is_data_dir(part):
                job = pool.submit(_collect, part, scorers[corpus.fit], encoder, backing, seed)
                jobs.append((corpus, job))
    data = {corpus: _CalibrationData([], [], []) for corpus in corpora}
    for done, (corpus, job) in enumerate(jobs, 1):
        part_result, total = job.result(), data[corpus]
        total.trials.extend(part_result.trials)
        total.examples.extend(part_result.examples)
        total.outcomes.extend(part_result.outcomes)
        logger.info("Heard %d of %d sets", done, len(jobs))
    return data


def _collect(
    folder: Path, scorer: Scorer, encoder: str, backing: Path | None, seed: int
) -> _CalibrationData:
    # Each set draws anew, or all would have their first recordings altered alike.
    rng = np.random.default_rng([seed, *f"{folder.parent.name}/{folder.name}".encode()])
    if folder.name == "clips":
        tracks = [*read_data_dir(backing).utterances.values()] if backing else []
        corpus = read_singers(folder)
        trials = [*clip_trials.verification_trials(corpus, scorer, tracks, rng)]
        if not scorer.is_builtin:
            return _CalibrationData(_balanced(trials), [], [])
        method = DefaultMethod(encoder=encoder, scorer=scorer)
        outcomes = [*clip_trials.outcomes(corpus, method, tracks, rng)]
        return _CalibrationData(_balanced(trials), [], outcomes)
    trials, examples = [], []
    for number, example in enumerate(mix_trials.examples_in(folder, scorer, rng)):
        if example.items and scorer.is_builtin:
            trials += mix_trials.item_trials(example, scorer)
        if "harmonics" in example.features:
            trials += mix_trials.within_night(example, scorer)
        else:
            trials += mix_trials.within_example(example, scorer, seed + number)
            examples.append(example)
    trials += mix_trials.across_recordings(examples, scorer)
    return _CalibrationData(trials, examples, [])


def _turns(scorer: Scorer, example: mix_trials.Example) -> list[Trial]:
    return [*mix_trials.turns(example, scorer)]


def _fit(
    start: Mapping[str, Mapping[str, float]],
    data: Sequence[_CalibrationData],
    rng: np.random.Generator,
) -> Weights:
    weights: Weights = dict(start)
    closed_set = []
    for corpus in data:
        trials: list[Trial] = []
        for outcome in corpus.outcomes:
            trials += clip_trials.closed_set_trials(outcome)
        closed_set += _balanced(trials)
    for condition, trials in _by_condition(closed_set).items():
        weights[condition] = fit_trimmed(trials) or weights[condition]

    # The open-set trials depend on the ranking, so its weights had to be fitted first.
    others = []
    for corpus in data:
        others += _balanced(_strangers(corpus, weights, rng))
    for corpus in data:
        others += corpus.trials
    for condition, trials in _by_condition(others).items():
        weights[condition] = fit_weights(trials, condition in _AT_EVEN_ODDS) or weights[condition]
    return weights


def _strangers(corpus: _CalibrationData, weights: Weights, rng: np.random.Generator) -> list[Trial]:
    """Make the open-set trials of a corpus, ranking its singers with these weights."""
    trials: list[Trial] = []
    for outcome in corpus.outcomes:
        condition, _ = outcome.match.ranking_features()
        trials += clip_trials.open_set_trials(outcome, weights[condition], rng)
    return trials


def _balanced(trials: Sequence[Trial]) -> list[Trial]:
    """Weight a corpus by the square root of its size, as its trials share singers and a room."""
    return [trial._replace(weight=trial.weight / len(trials) ** 0.5) for trial in trials]


def _report(
    corpus: Mixes, data: _CalibrationData, weights: Weights, rng: np.random.Generator
) -> Iterator[tuple[str, str, int, str, str]]:
    for condition, trials in _by_condition([*data.trials, *_strangers(data, weights, rng)]).items():
        bits, errors = losses(weights[condition], trials)
        yield condition, corpus.folder.name, len(trials), f"{bits:.2f}", f"{errors:.1f}"


def _by_condition(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    conditions = defaultdict(list)
    for trial in trials:
        conditions[trial.condition].append(trial)
    return conditions


def _assemble(
    views: Path, network: str, weights: Mapping[str, Mapping[str, object]], out: Path
) -> dict[str, Scorer]:
    """Write a scorer for each fit. A fold without networks of its own gets those of `all`."""
    file = CALIBRATION if network == BUILTIN else NETWORK_CALIBRATION
    for name, fitted in weights.items():
        source = views / name if (views / name).is_dir() else views / EVERYTHING
        shutil.copytree(source, out / name)
        if not (out / name / CALIBRATION).exists():
            shutil.copyfile(SHIPPED / CALIBRATION, out / name / CALIBRATION)
        write_text(out / name / file, json.dumps(fitted, indent=1, sort_keys=True) + "\n")
    return {name: Scorer(str(out / name), network) for name in weights}


def _shipped_network_weights() -> Weights:
    weights: Weights = json.loads(read_text(SHIPPED / NETWORK_CALIBRATION))
    return weights
