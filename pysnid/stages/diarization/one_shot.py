"""`pysnid diarize`: the whole pipeline as one step, so that it too resumes and skips."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.formats.diarization import write_diarization
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.formats.model import load_model, model_digest
from pysnid.formats.roster import FOLDER, Roster
from pysnid.frontend.base import FrontEnd
from pysnid.identification.model import Model
from pysnid.pipelines.diarization import diarize_features, further_front_ends
from pysnid.stages.diarization.answers import ANSWER, Answers
from pysnid.stages.diarization.linking import link, write_voiceprints
from pysnid.stages.diarization.results import ResultStep
from pysnid.store.folders import CACHE, DIARIZE, remove
from pysnid.store.locks import BOOKKEEPING
from pysnid.store.output import SINGERS
from pysnid.store.singers import take_singers
from pysnid.store.sources import open_sources
from pysnid.store.work import Work


@dataclass(frozen=True, kw_only=True)
class Diarize(ResultStep):
    """`data` is the first source, and `more` holds any others."""

    method: Diarizer
    more: tuple[Path, ...] = ()
    channel: int | None = None
    singers: Path | None = None
    link: bool = False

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
        return self.method.front_ends() | further_front_ends(self.model, self.link)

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
        return not self.link and (name == SINGERS or name.startswith(f"{FOLDER}/"))

    def tidy(self) -> None:
        super().tidy()
        remove(self.out / BOOKKEEPING / CACHE)  # Version 0.1 kept audio and voiceprints there.

    def items(self) -> Mapping[str, object]:
        model = self.singers and self.model and model_digest(self.singers)
        weights = [front_end.identity for front_end in self.front_ends.values()]
        return {
            id_: (self.method, weights, model, self.link, self.hints[id_], self.analysis(id_).state)
            for id_ in self.recordings
        }

    def compute(self, item: str, folder: Path) -> None:
        features = self.analyse(item, self.front_ends)
        found = diarize_features(self.method, features, self.hints[item], self.model)
        write_diarization(folder / ANSWER, found)
        if self.link:
            write_voiceprints(features, found.singing, folder)

    def inputs(self) -> object:
        return super().inputs(), self.link

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        folders = {id_: results[id_] for id_ in self.recordings if id_ in results}
        answers: Mapping[str, Diarization] = Answers.in_folders(folders)
        if self.link:
            answers = link(
                answers, folders, self.recordings, self.results, self.roster, self.work, draft
            )
        self.write(answers, draft)
