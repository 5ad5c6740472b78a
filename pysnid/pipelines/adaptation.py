"""Adapt the default diarizer to annotated recordings, by refitting the scorer's calibration."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.diarization.tuning import COLLAR, Example, within_recording
from pysnid.formats.files import write_text
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.pipelines.diarization import (
    Hints,
    detect_singing,
    label_singers,
    segment_dcap,
    with_items,
)
from pysnid.timeline import Voices, sung
from pysnid.voice.calibration import Trial, refit
from pysnid.voice.scorer import (
    CALIBRATION,
    COHORT,
    NETWORK,
    NETWORK_CALIBRATION,
    SHIPPED,
    WHITENING,
    Condition,
)

TRIALS_PER_RECORDING = 4.0
"""The most that one recording's trials of a condition weigh, since they share their singers."""


class Segmented(NamedTuple):
    example: Example
    found: Diarization
    """Its diarization, as far as it goes before the singers are labelled."""

    @classmethod
    def of(cls, method: Diarizer, example: Example) -> "Segmented":
        features, hints = example.features, Hints(within=example.scored)
        found = segment_dcap(method, features, detect_singing(method, features, hints))
        return cls(example, with_items(method, features, found, hints))


def adapt(method: DefaultDiarizer, dev: Sequence[Segmented], folder: Path) -> DefaultDiarizer:
    """The method with the refitted scorer, which is written to a new `folder`."""
    trials: list[Trial] = []
    for seed, recording in enumerate(dev):
        trials.extend(_trials(method, recording, seed))
    weights = {}
    for condition, start in method.scorer.calibration.items():
        relevant = [trial for trial in trials if trial.condition == condition]
        weights[condition] = refit(start, relevant)
    scorer, source = method.scorer, Path(method.scorer.model or SHIPPED)
    refitted = CALIBRATION if scorer.is_builtin else NETWORK_CALIBRATION
    write_text(folder / refitted, json.dumps(weights, indent=1, sort_keys=True) + "\n")
    for name in {NETWORK, WHITENING, COHORT, CALIBRATION} - {refitted}:
        shutil.copyfile(source / name, folder / name)
    return replace(method, scorer=replace(scorer, model=str(folder)))


def der_of(method: Diarizer, dev: Sequence[Segmented]) -> float:
    errors = ErrorTimes()
    for example, found in dev:
        turns = label_singers(method, example.features, found, Hints()).turns
        errors += compare(example.reference, turns, example.scored, COLLAR).times
    return errors.der


def _trials(method: DefaultDiarizer, recording: Segmented, seed: int) -> Iterator[Trial]:
    example, found = recording
    soloists = [turn for turn in sung(example.reference) if turn.voices is not Voices.GROUP]
    all_trials = [*within_recording(method, example.features, found, soloists, seed)]
    for condition in (Condition.CHUNK, Condition.TAPE):
        trials = [trial for trial in all_trials if trial.condition == condition]
        worth, total = min(len(trials), TRIALS_PER_RECORDING), sum(trial.weight for trial in trials)
        yield from (trial._replace(weight=trial.weight * worth / total) for trial in trials)
