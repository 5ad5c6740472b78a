"""Tune a method on a development set, and write the result as a configuration."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pysnid.diarization.method import Diarizer
from pysnid.diarization.tuning import Example, tune
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.config import read_config, write_config
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.methods import method_options
from pysnid.pipelines.methods import choose_method
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.stages.runner import Step
from pysnid.store.code import METHODS

TUNED = "tuned.conf"
_TUNED = ("dcap.", "cluster-penalty")
"""The settings that tuning chooses. It depends on no other."""


@dataclass(frozen=True, kw_only=True)
class Tune(Step):
    """It has one item, so that on a cluster the work is a job too."""

    unaffected_by = METHODS - {"paper", "diarization"}
    is_only_a_listing = True

    data: Path
    features: Path

    @cached_property
    def method(self) -> Diarizer:
        return choose_method("diarization", config=settings_in(self.features))

    @cached_property
    def stored(self) -> StoredFeatures:
        return StoredFeatures(self.features, {"mfcc": self.method.mfcc})

    @cached_property
    def dev(self) -> DataDir:
        return read_data_dir(self.data)

    def items(self) -> Mapping[str, object]:
        states = [self.stored.state(id_) for id_ in self.dev.turns or {} if id_ in self.stored]
        return {"tuning": (self.method.name, self.dev.turns, self.dev.uem, states)}

    def compute(self, item: str, folder: Path) -> None:
        examples = [
            Example(self.stored[id_], turns, (self.dev.uem or {}).get(id_))
            for id_, turns in (self.dev.turns or {}).items()
            if id_ in self.stored
        ]
        tuned, summary = tune(self.method, examples)
        chosen = {
            name: text for name, text in method_options(tuned).items() if name.startswith(_TUNED)
        }
        write_config(folder / TUNED, chosen)
        write_text(
            folder / "summary", f"Tuned on {len(examples)} recordings, on which it gives {summary}."
        )

    def inputs(self) -> object:
        return self.method

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        chosen = {name: text for name, (text, _) in read_config(results["tuning"] / TUNED).items()}
        summary = read_text(results["tuning"] / "summary")
        write_config(draft / TUNED, method_options(self.method) | chosen, summary)
