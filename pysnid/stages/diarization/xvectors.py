"""Find the singers from someone's embeddings: alone, or as one more view for our scorer."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pysnid.arrays import Floats
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.result import Diarization
from pysnid.diarization.tuning import Example
from pysnid.diarization.xvectors import XvectorDiarizer, thresholds_for
from pysnid.errors import UserError
from pysnid.formats.files import digest_of, read_text, write_text
from pysnid.formats.kaldi.xvectors import read_windows
from pysnid.frontend.base import Features
from pysnid.pipelines.adaptation import Segmented, adapt, der_of
from pysnid.pipelines.diarization import label_singers, with_items
from pysnid.settings import parse
from pysnid.stages.diarization.steps import ClusterSingers
from pysnid.stages.diarization.tune import SCORER, Tune
from pysnid.stages.runner import Step
from pysnid.voice.embedder import XVECTORS

THRESHOLD, WIDTH = "threshold", "width"


@dataclass(frozen=True, kw_only=True)
class XvectorStep(Step):
    xvectors: Path
    fuse: bool = False

    @cached_property
    def windows(self) -> dict[str, Floats]:
        return read_windows(self.xvectors)

    @cached_property
    def width(self) -> str:
        return str(max((own.shape[1] - 2 for own in self.windows.values()), default=0))

    def state(self, id_: str) -> str:
        return digest_of(id_ in self.windows and self.windows[id_].tobytes(), self.fuse)

    def with_windows(self, id_: str, features: Features) -> Features:
        if id_ not in self.windows:
            raise UserError(f"has no window of the recording {id_}; embed it too", self.xvectors)
        return ChainMap({XVECTORS: self.windows[id_]}, features)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class TuneXvectors(XvectorStep, Tune):
    def items(self) -> Mapping[str, object]:
        if self.fuse and not isinstance(self.start, DefaultDiarizer):
            raise UserError("the paper's method has no scorer to take another view")
        states = [*map(self.state, self.examples)]
        return {"tuning": (super().items(), self.start.sound_detector(), states)}

    def tuned(self, examples: Sequence[Example], folder: Path) -> tuple[dict[str, str], str]:
        dev = [
            Segmented.of(self.start, replace(each, features=self.with_windows(id_, each.features)))
            for id_, each in zip(self.examples, examples, strict=True)
        ]
        if self.fuse and isinstance(self.start, DefaultDiarizer):
            der = der_of(adapt(self.start, dev, folder / SCORER), dev)
            return {}, f"on which our scorer with the embeddings gives DER {der:.1f} %"
        der, threshold = min(
            (der_of(XvectorDiarizer(ours=self.start, threshold=each), dev), each)
            for each in thresholds_for([self.windows[id_] for id_ in self.examples])
        )
        write_text(folder / THRESHOLD, f"{threshold}\n")
        return {}, f"on which the embeddings give DER {der:.1f} % at a distance of {threshold}"

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        super().gather(results, draft)
        write_text(draft / WIDTH, f"{self.width}\n")
        if not self.fuse:
            write_text(draft / THRESHOLD, read_text(results["tuning"] / THRESHOLD))


@dataclass(frozen=True, kw_only=True)
class ClusterXvectors(XvectorStep, ClusterSingers):
    """Its `config` is what `TuneXvectors` wrote."""

    @cached_property
    def clusterer(self) -> Diarizer:
        if self.fuse or self.config is None:
            return self.method
        threshold = read_text(self.config.with_name(THRESHOLD)).strip()
        return XvectorDiarizer(ours=self.method, threshold=parse(THRESHOLD, threshold, float))

    def prepare(self) -> None:
        if self.config and (tuned := read_text(self.config.with_name(WIDTH)).strip()) != self.width:
            problem = f"has vectors of {self.width} values, but those of the dev set have {tuned}"
            raise UserError(f"{problem}; embed both with one model", self.xvectors)

    def items(self) -> Mapping[str, object]:
        return {i: (own, self.clusterer, self.state(i)) for i, own in super().items().items()}

    def answer(self, id_: str) -> Diarization:
        features, hints = self.with_windows(id_, self.stored[id_]), self.hints[id_]
        found = with_items(self.method, features, self.earlier[id_], hints)
        return label_singers(self.clusterer, features, found, hints)
