"""The command that made a folder of results, run again: on one recording, or for its files."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.errors import UserError
from pysnid.frontend.base import Features
from pysnid.identification.model import Model
from pysnid.pipelines.diarization import diarize_features, further_front_ends
from pysnid.stages.diarization.hints import RecordingStep
from pysnid.stages.diarization.one_shot import Diarize
from pysnid.stages.diarization.results import ResultStep, WriteResults
from pysnid.stages.diarization.steps import ClusterSingers, NameSingers
from pysnid.stages.jobs import make_step
from pysnid.stages.runner import Step, run_here
from pysnid.store.decisions import read_decisions
from pysnid.store.folders import DECISIONS, DIARIZE, claimed
from pysnid.store.locks import between_recipes
from pysnid.store.results import Results
from pysnid.store.work import Work

Pause = Callable[[], None]
"""Called now and then while files are written. It may raise, to give way."""
Turnstile = Callable[[], AbstractContextManager[None]]
"""Entered for as long as the decisions must not change."""

_NEEDED = ("detect_singing", "segment_dcap", "cluster_singers")
_RECIPE = (*_NEEDED, "name_singers", "link_singers", "write_results")

logger = logging.getLogger(__name__)


class SupersededError(Exception):
    """A command has given the folder other settings."""


class Rerun(ABC):
    data: Path
    links: Path | None
    """The folder that has the roster, if the singers are linked."""

    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        self.folder, self.options = folder, options
        self._held: tuple[str, Features] = "", {}

    @staticmethod
    def of(results: Results) -> "Rerun":
        folder, options = results.folder, results.decisions.options
        if not options:
            message = "does not record its settings; run the command that made it once more"
            raise UserError(message, folder)
        try:
            return (_OneShot if results.command == DIARIZE else _Recipe)(folder, options)
        except (LookupError, TypeError, ValueError, AttributeError):
            message = "has settings that cannot be read; run the command that made it once more"
            raise UserError(message, folder / DECISIONS) from None

    @property
    @abstractmethod
    def method(self) -> Diarizer: ...

    def features(self, id_: str) -> Features:
        """The last recording's stay in memory."""
        if (held := self._held)[0] != id_:
            held = self._held = id_, self._features(id_)
        return held[1]

    @abstractmethod
    def remembering(self, id_: str) -> AbstractContextManager[None]: ...

    @abstractmethod
    def answer(self, id_: str, work: Mapping[str, Work]) -> Diarization:
        """Before any linking."""

    @abstractmethod
    def write(self, turnstile: Turnstile, pause: Pause) -> None: ...

    @abstractmethod
    def _features(self, id_: str) -> Features: ...

    def _check_settings(self) -> None:
        if read_decisions(self.folder / DECISIONS).options != self.options:
            raise SupersededError


class _OneShot(Rerun):
    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        super().__init__(folder, options)
        self._step = Diarize.from_options(options, folder)
        self.data, self.links = self._step.data, folder if self._step.link else None
        self._at_hand: dict[str, tuple[object, Diarization]] = {}

    @property
    def method(self) -> Diarizer:
        return self._step.method

    def remembering(self, id_: str) -> AbstractContextManager[None]:
        return self._step.remembering(id_)

    def answer(self, id_: str, work: Mapping[str, Work]) -> Diarization:
        features, step = self.features(id_), self._step
        hints = step.hints_with(work, [id_])[id_]
        with self.remembering(id_):
            found = diarize_features(step.method, features, hints, step.model)
        self._at_hand[id_] = step.state(id_, hints), found
        return found

    def write(self, turnstile: Turnstile, pause: Pause) -> None:
        with turnstile(), claimed(self.folder, DIARIZE):
            self._check_settings()
            step = replace(self._step, at_hand=self._at_hand, pause=pause)
            _run(step, pause)
            self._step, self._at_hand = step, {}  # It has read any newer model or regions.

    def _features(self, id_: str) -> Features:
        return _holding(self._step, id_).analysis(id_).features(self._step.front_ends)


class _Recipe(Rerun):
    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        super().__init__(folder, options)
        self._arguments = {n: options["steps"][n] for n in _RECIPE if n in options["steps"]}
        if "cluster_xvectors" in options["steps"]:
            message = "is from embeddings of your own; review the system that it is compared with"
            raise UserError(message, folder)
        places = {Path(own["out"]).parent.resolve() for own in self._arguments.values()}
        if not self._arguments.keys() >= {*_NEEDED} or places != {folder.resolve().parent}:
            raise UserError("is parted from the recipe's other steps; run the recipe again", folder)
        self._steps = self._made()
        self.data = self._clustering.data
        self.links = self._steps["link_singers"].out if "link_singers" in self._steps else None

    @property
    def method(self) -> Diarizer:
        return self._clustering.method

    def remembering(self, id_: str) -> AbstractContextManager[None]:
        return self._clustering.remembering(id_)

    def answer(self, id_: str, work: Mapping[str, Work]) -> Diarization:
        features = self.features(id_)
        regions = self._steps["detect_singing"].hints_with({}, [id_])[id_].regions
        hints = replace(self._clustering.hints_with(work, [id_])[id_], regions=regions)
        with self.remembering(id_):
            return diarize_features(self.method, features, hints, self._model)

    def write(self, turnstile: Turnstile, pause: Pause) -> None:
        """Only the last steps touch any decisions, so acts go on beside the others."""
        exp = self.folder.resolve().parent
        work = exp.parent.parent if exp.parent.name == "exp" else exp
        with between_recipes(work):
            self._check_settings()
            steps = self._made()
            last = [steps.pop(name) for name in _RECIPE[-2:] if name in steps]
            for step in steps.values():
                _run(step, pause)
            with turnstile():
                for step in last:
                    _run(
                        replace(step, pause=pause) if isinstance(step, ResultStep) else step, pause
                    )
        self._steps = self._made()

    @property
    def _clustering(self) -> ClusterSingers:
        return cast(ClusterSingers, self._steps["cluster_singers"])

    @property
    def _model(self) -> Model | None:
        naming = self._steps.get("name_singers")
        return naming.model if isinstance(naming, NameSingers) else None

    def _made(self) -> dict[str, RecordingStep]:
        steps = {}
        for name, given in self._arguments.items():
            if name in ("detect_singing", "cluster_singers", "link_singers"):
                given = given | {"corrections": self.folder / DECISIONS}
            words = [f"{field}={value}" for field, value in given.items()]
            steps[name] = cast(RecordingStep, make_step(name, words))
        return steps

    def _features(self, id_: str) -> Features:
        last = cast(WriteResults, _holding(self._steps["write_results"], id_))
        further = further_front_ends(self._model, self.method.scorer if self.links else None)
        return {**last.analysis(id_).features(further), **self._clustering.stored[id_]}


def _holding(step: RecordingStep, id_: str) -> RecordingStep:
    if id_ not in step.recordings:
        raise UserError(f"no longer has {id_}; put it back, or diarize again", step.data)
    return step


def _run(step: Step, pause: Pause) -> None:
    # A summary says what to open or edit next, which is no advice for one who reviews.
    for failure in run_here(step, lambda done, total: pause(), with_summary=False):
        logger.warning("%s", failure)
