"""`pysnid diarize`: the whole pipeline as one step, so that it too resumes and skips."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.formats.diarization import write_diarization
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.formats.model import load_model, model_digest
from pysnid.formats.roster import FOLDER, Roster
from pysnid.frontend.base import FrontEnd
from pysnid.identification.model import Model
from pysnid.methods import method_from, method_options
from pysnid.pipelines.batch import allotted_cores
from pysnid.pipelines.diarization import Hints, diarize_features, further_front_ends
from pysnid.pipelines.voice_model import network_in_use
from pysnid.stages.diarization.answers import ANSWER, Answers
from pysnid.stages.diarization.arguments import arguments_of
from pysnid.stages.diarization.linking import link, write_voiceprints
from pysnid.stages.diarization.results import ResultStep, no_pause
from pysnid.store.decisions import read_decisions
from pysnid.store.folders import CACHE, DECISIONS, DIARIZE, moved_along, remove
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.memory import remembered
from pysnid.store.output import SINGERS
from pysnid.store.singers import take_singers
from pysnid.store.sources import open_sources
from pysnid.store.work import Work
from pysnid.voice.scorer import BUILTIN

WORTH_PROCESSES = 1200.0
"""Seconds of new audio. For less, starting them takes longer than they save."""


def last_network(out: Path) -> str | None:
    """The network that a folder of results was made with, unless it is new or has used none."""
    if not (out / DECISIONS).exists():
        return BUILTIN if (out / "rttm").exists() else None
    options = read_decisions(out / DECISIONS).options
    if not isinstance(settings := options.get("method"), dict):
        return None
    return network_in_use(settings, bool(options.get("link")))


@dataclass(frozen=True, kw_only=True)
class Diarize(ResultStep):
    """`data` is the first source, and `more` holds any others."""

    method: Diarizer
    more: tuple[Path, ...] = ()
    channel: int | None = None
    singers: Path | None = None
    link: bool = False
    at_hand: Mapping[str, tuple[object, Diarization]] = field(default_factory=dict)
    """Answers that are known already, each with the `state` that it is for."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any], out: Path) -> Self:
        """The step that wrote a folder. Its inputs may have moved along with that."""

        def place(text: str) -> Path:
            path = Path(text)
            moved = moved_along(path, options["out"], out)
            return moved if not path.exists() and moved.exists() else path

        paths = ("data", "regions", "reco2num_spk", "singers")
        given: dict[str, Any]
        given = {name: place(own) if name in paths else own for name, own in options.items()}
        settings = {name: (text, 0) for name, text in options["method"].items()}
        given["method"] = method_from("diarization", None, settings, out / DECISIONS)
        given |= {"out": out, "more": tuple(map(place, options.get("more", ())))}
        return cls(**given)

    def options(self) -> dict[str, Any]:
        """Corrections are not among them, since they have been taken in."""
        given = arguments_of(replace(self, corrections=None))
        return given | {"method": method_options(self.method)}

    @property
    def command(self) -> str:
        return DIARIZE

    @property
    def is_linked(self) -> bool:
        return self.link

    @cached_property
    def source(self) -> DataDir:
        paths, results = [self.data, *self.more], [self.out, self.corrections]
        return open_sources(paths, self.channel, references=False, results=results)

    @cached_property
    def model(self) -> Model | None:
        return load_model(self.singers) if self.singers else None

    @cached_property
    def front_ends(self) -> dict[str, FrontEnd]:
        linker = self.method.scorer if self.link else None
        return further_front_ends(self.model, linker) | self.method.front_ends()

    @cached_property
    def work(self) -> dict[str, Work]:
        return self.results.work

    @cached_property
    def roster(self) -> Roster:
        return take_singers(self.results, self.link)

    def prepare(self) -> None:
        _ = self.roster, self.items()  # Nothing is saved before every argument has been read.
        super().prepare()

    def is_kept(self, name: str) -> bool:
        """A run that does not link leaves the roster and its names for later."""
        is_of_links = name == SINGERS or name.startswith(f"{FOLDER}/")
        return super().is_kept(name) or (is_of_links and not self.link)

    def tidy(self) -> None:
        super().tidy()
        remove(self.out / BOOKKEEPING / CACHE)  # Version 0.1 kept audio and voiceprints there.

    def state(self, id_: str, hints: Hints) -> object:
        """All that a recording's answer depends on."""
        return self.method, self._weights, self.link, hints, self.analysis(id_).state

    def items(self) -> Mapping[str, object]:
        return {id_: self.state(id_, self.hints[id_]) for id_ in self.recordings}

    @cached_property
    def _weights(self) -> object:
        model = self.singers and self.model and model_digest(self.singers)
        return model, [front_end.identity for front_end in self.front_ends.values()]

    @cached_property
    def _has_spare_core(self) -> bool:
        return sum(map(self.has_lapsed, self.recordings)) < allotted_cores()

    def for_workers(self, pending: Sequence[str]) -> Self | None:
        seconds = accumulate(self.cost(item) for item in pending if self.has_lapsed(item))
        if min(len(pending), allotted_cores()) < 2 or not any(s > WORTH_PROCESSES for s in seconds):
            return None
        copy = replace(self, pause=no_pause)
        # They must not read the folder's decisions, which only its holder may.
        vars(copy).update(
            source=self.source, hints=self.hints, _has_spare_core=self._has_spare_core
        )
        return copy

    def remembering(self, id_: str) -> AbstractContextManager[None]:
        return remembered(
            self.analysis(id_), [e.identity for e in self.method.front_ends().values()]
        )

    def compute(self, item: str, folder: Path) -> None:
        features = self.analyse(item, self.front_ends, self._has_spare_core)
        hints = self.hints[item]
        state, found = self.at_hand.get(item, (None, None))
        if found is None or state != self.state(item, hints):
            with self.remembering(item):
                found = diarize_features(self.method, features, hints, self.model)
        write_diarization(folder / ANSWER, found)
        if self.link:
            write_voiceprints(features, found.singing, self.method.scorer, folder)

    def inputs(self) -> object:
        return super().inputs(), self.options()

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        folders = {id_: results[id_] for id_ in self.recordings if id_ in results}
        answers: Mapping[str, Diarization] = Answers.in_folders(folders)
        if self.link:
            answers = link(
                answers,
                folders,
                self.recordings,
                self.results,
                self.roster,
                self.work,
                self.method.scorer,
                draft,
            )
        self.write(answers, draft)
