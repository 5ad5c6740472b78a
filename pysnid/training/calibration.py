"""Fit the scorer's weights on mixes of singers whom its network has not heard."""

import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

import numpy as np

from pysnid.corpora.layouts import read_singers
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.datadir import is_data_dir, read_data_dir
from pysnid.formats.spreadsheet import write_spreadsheet
from pysnid.identification.default import DefaultMethod
from pysnid.pipelines.batch import allotted_cores
from pysnid.store.publishing import publishing
from pysnid.training import enrolments, item_trials, trials
from pysnid.training.clip_trials import clip_trials
from pysnid.training.folds import EVERYTHING, folds_of
from pysnid.training.regression import fit_trimmed, fit_weights, losses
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


class _Heard(NamedTuple):
    trials: list[Trial]
    examples: list[trials.Example]
    outcomes: list[enrolments.Outcome]


def calibrate(
    views: Path,
    corpora: Sequence[Mixes],
    out: Path,
    encoder: str,
    backing: Path | None,
    seed: int,
    network: str = BUILTIN,
) -> None:
    """`out` gets a scorer for each fit, and how each fold fares on the corpora that it left out.

    A question with too few trials keeps the weights that ship. With a speaker `network`, only its
    own weights are fitted.
    """
    folds, inputs = folds_of(each.fold for each in corpora), [each.folder for each in corpora]
    with (
        publishing(out, "pysnid voices calibrate", [views, *inputs]) as draft,
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(allotted_cores()) as pool,
    ):
        start = Scorer().calibration if network == BUILTIN else _shipped_network_weights()
        assemble = partial(_assemble, views, network)
        first = assemble(dict.fromkeys(folds, start), Path(scratch, "1"))
        heard = _hear_all(pool, corpora, first, encoder, backing, seed)
        rng, rows = np.random.default_rng(seed), []
        kept = {name: [c for c in corpora if c.fold != fold] for name, fold in folds.items()}
        weights = {name: _fit(start, [heard[each] for each in kept[name]], rng) for name in folds}

        logger.info("Diarizing them, to see how often a turn is right")
        raw = {
            name: own | {Condition.TURN: {BIAS: 0, "agreement": 1}} for name, own in weights.items()
        }
        second = assemble(raw, Path(scratch, "2"))
        for each, own in heard.items():
            own.trials.extend(chain(*pool.map(partial(_turns, second[each.fit]), own.examples)))
        for name in folds:
            turns = [
                t for c in kept[name] for t in heard[c].trials if t.condition == Condition.TURN
            ]
            weights[name][Condition.TURN] = fit_weights(turns) or start[Condition.TURN]

        assemble(weights, draft)
        for name in folds:
            left_out = [each for each in corpora if each not in kept[name]]
            write_text(draft / name / LEFT_OUT, "".join(f"{c.folder.name}\n" for c in left_out))
            rows += [r for c in left_out for r in _report(c, heard[c], weights[name], rng)]
        columns = ("question", "corpus", "trials", "bits", "errors")
        write_spreadsheet(draft / "left_out.csv", columns, sorted(rows))


def _hear_all(
    pool: Executor,
    corpora: Sequence[Mixes],
    scorers: Mapping[str, Scorer],
    encoder: str,
    backing: Path | None,
    seed: int,
) -> dict[Mixes, _Heard]:
    jobs = [
        (each, pool.submit(_hear, part, scorers[each.fit], encoder, backing, seed))
        for each in corpora
        for part in sorted(each.folder.iterdir())
        if part.name == "clips" or is_data_dir(part)
    ]
    heard = {each: _Heard([], [], []) for each in corpora}
    for done, (each, job) in enumerate(jobs, 1):
        found, own = job.result(), heard[each]
        own.trials.extend(found.trials)
        own.examples.extend(found.examples)
        own.outcomes.extend(found.outcomes)
        logger.info("Heard %d of %d sets", done, len(jobs))
    return heard


def _hear(folder: Path, scorer: Scorer, encoder: str, backing: Path | None, seed: int) -> _Heard:
    # Each set draws anew, or all would have their first recordings altered alike.
    rng = np.random.default_rng([seed, *f"{folder.parent.name}/{folder.name}".encode()])
    if folder.name == "clips":
        tracks = [*read_data_dir(backing).utterances.values()] if backing else []
        corpus = read_singers(folder)
        found = [*clip_trials(corpus, scorer, tracks, rng)]
        if not scorer.is_builtin:
            return _Heard(_evened(found), [], [])
        method = DefaultMethod(encoder=encoder, scorer=scorer)
        return _Heard(_evened(found), [], [*enrolments.outcomes(corpus, method, tracks, rng)])
    found, examples = [], []
    for number, example in enumerate(trials.examples_in(folder, scorer, rng)):
        if example.items and scorer.is_builtin:
            found += item_trials.seams_and_pieces(example, scorer)
        if "harmonics" in example.features:
            found += item_trials.within_night(example, scorer)
        else:
            found += trials.within_example(example, scorer, seed + number)
            examples.append(example)
    return _Heard([*found, *trials.across_recordings(examples, scorer)], examples, [])


def _turns(scorer: Scorer, example: trials.Example) -> list[Trial]:
    return [*trials.turns(example, scorer)]


def _fit(
    start: Mapping[str, Mapping[str, float]], heard: Sequence[_Heard], rng: np.random.Generator
) -> Weights:
    weights: Weights = dict(start)
    rankings = (_evened([t for o in each.outcomes for t in enrolments.who(o)]) for each in heard)
    for question, own in _by_question([*chain(*rankings)]).items():
        weights[question] = fit_trimmed(own) or weights[question]
    strangers = (_evened(_strangers(each, weights, rng)) for each in heard)
    for question, own in _by_question([*chain(*strangers, *(c.trials for c in heard))]).items():
        weights[question] = fit_weights(own, question in _AT_EVEN_ODDS) or weights[question]
    return weights


def _strangers(corpus: _Heard, weights: Weights, rng: np.random.Generator) -> list[Trial]:
    return [
        trial
        for outcome in corpus.outcomes
        for trial in enrolments.whether(outcome, weights[outcome.match.ranking_features()[0]], rng)
    ]


def _evened(own: Sequence[Trial]) -> list[Trial]:
    """A corpus counts by the root of its size, since its trials share its singers and its room."""
    return [trial._replace(weight=trial.weight / len(own) ** 0.5) for trial in own]


def _report(
    corpus: Mixes, heard: _Heard, weights: Weights, rng: np.random.Generator
) -> Iterator[tuple[str, str, int, str, str]]:
    for question, own in _by_question([*heard.trials, *_strangers(heard, weights, rng)]).items():
        bits, errors = losses(weights[question], own)
        yield question, corpus.folder.name, len(own), f"{bits:.2f}", f"{errors:.1f}"


def _by_question(every: Sequence[Trial]) -> dict[str, list[Trial]]:
    questions = defaultdict(list)
    for trial in every:
        questions[trial.condition].append(trial)
    return questions


def _assemble(
    views: Path, network: str, weights: Mapping[str, Mapping[str, object]], out: Path
) -> dict[str, Scorer]:
    """A scorer for each fit. A fold that leaves out nothing that trains has the views of all."""
    file = CALIBRATION if network == BUILTIN else NETWORK_CALIBRATION
    for name, own in weights.items():
        source = views / name if (views / name).is_dir() else views / EVERYTHING
        shutil.copytree(source, out / name)
        if not (out / name / CALIBRATION).exists():
            shutil.copyfile(SHIPPED / CALIBRATION, out / name / CALIBRATION)
        write_text(out / name / file, json.dumps(own, indent=1, sort_keys=True) + "\n")
    return {name: Scorer(str(out / name), network) for name in weights}


def _shipped_network_weights() -> Weights:
    weights: Weights = json.loads(read_text(SHIPPED / NETWORK_CALIBRATION))
    return weights
