"""The steps of `pipelines.diarization`, each from one folder of answers to the next."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.formats.diarization import write_diarization
from pysnid.formats.files import write_text
from pysnid.formats.model import load_model, model_digest
from pysnid.identification.model import Model
from pysnid.pipelines import diarization
from pysnid.pipelines.methods import choose_method
from pysnid.stages.diarization.answers import ANSWER, Answers
from pysnid.stages.diarization.hints import LaterStep, RecordingStep, file_names
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.store.analysis import prune
from pysnid.store.code import METHODS
from pysnid.store.memory import remembered


@dataclass(frozen=True, kw_only=True)
class AnswerStep(RecordingStep):
    @abstractmethod
    def answer(self, id_: str) -> Diarization: ...

    def compute(self, item: str, folder: Path) -> None:
        write_diarization(folder / ANSWER, self.answer(item))

    def inputs(self) -> object:
        return file_names(self.source)

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        Answers.in_folders(results).write(draft, file_names(self.source))


@dataclass(frozen=True, kw_only=True)
class FeatureStep(RecordingStep):
    features: Path
    config: Path | None = None
    """Settings in place of those that the features were made with, such as tuned ones."""

    @cached_property
    def method(self) -> Diarizer:
        return choose_method("diarization", config=self.config or settings_in(self.features))

    @cached_property
    def stored(self) -> StoredFeatures:
        return StoredFeatures(self.features, self.method.front_ends())

    @property
    def settings(self) -> object:
        """Those of the method's that the step depends on."""
        return self.method

    def items(self) -> Mapping[str, object]:
        return {
            id_: (state, self.settings, self.stored.state(id_), self.hints[id_])
            for id_, state in super().items().items()
            if id_ in self.stored
        }

    def cost(self, item: str) -> float:
        return self.stored.size(item)

    def remembering(self, id_: str) -> AbstractContextManager[None]:
        return remembered(self.analysis(id_), self.stored.state(id_))

    def tidy(self) -> None:
        super().tidy()
        prune(self.cache, self.recordings)


@dataclass(frozen=True, kw_only=True)
class DetectSinging(FeatureStep, AnswerStep):
    unaffected_by = METHODS - {"sound"}

    @property
    def settings(self) -> object:
        return self.method.sound_detector()

    def answer(self, id_: str) -> Diarization:
        return diarization.detect_singing(self.method, self.stored[id_], self.hints[id_])


@dataclass(frozen=True, kw_only=True)
class SegmentDcap(FeatureStep, LaterStep, AnswerStep):
    unaffected_by = METHODS - {"paper"}

    @property
    def settings(self) -> object:
        return self.method.dcap.penalties

    def answer(self, id_: str) -> Diarization:
        with self.remembering(id_):
            return diarization.segment_dcap(self.method, self.stored[id_], self.earlier[id_])

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        super().gather(results, draft)
        lines = (
            f"{id_} {time:.2f} {votes}\n"
            for id_, found in Answers.in_folders(results).items()
            for time, votes in found.votes.items()
        )
        write_text(draft / "votes", "".join(lines))


@dataclass(frozen=True, kw_only=True)
class ClusterSingers(FeatureStep, LaterStep, AnswerStep):
    def answer(self, id_: str) -> Diarization:
        features, hints = self.stored[id_], self.hints[id_]
        with self.remembering(id_):
            return diarization.cluster_singers(self.method, features, self.earlier[id_], hints)


@dataclass(frozen=True, kw_only=True)
class NameSingers(LaterStep, AnswerStep):
    singers: Path

    @cached_property
    def model(self) -> Model:
        return load_model(self.singers)

    def items(self) -> Mapping[str, object]:
        model = self.model.method, model_digest(self.singers)
        return {i: (state, model, self.analysis(i).state) for i, state in super().items().items()}

    def answer(self, id_: str) -> Diarization:
        features = self.analysis(id_).features(diarization.further_front_ends(self.model))
        return diarization.name_singers(self.model, features, self.earlier[id_])
