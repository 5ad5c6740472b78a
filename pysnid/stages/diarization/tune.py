"""Tune a method on a development set, and write the result as a configuration."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pysnid.diarization.chunks import SearchSettings
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.method import Diarizer
from pysnid.diarization.paper import PaperDiarizer
from pysnid.diarization.tuning import Example, tune
from pysnid.formats.files import read_text, write_text
from pysnid.formats.kaldi.datadir import DataDir, read_data_dir
from pysnid.formats.kaldi.tables import read_config, write_config
from pysnid.methods import method_options
from pysnid.pipelines.adaptation import Segmented, adapt, der_of
from pysnid.pipelines.methods import choose_method
from pysnid.stages.features import StoredFeatures, settings_in
from pysnid.stages.runner import Step

TUNED, SCORER, SUMMARY = "tuned.conf", "scorer", "summary"
_TUNED = ("dcap.", "cluster-penalty")
"""The settings that tuning chooses for the paper's method. It depends on no other."""


@dataclass(frozen=True, kw_only=True)
class Tune(Step):
    """It has one item, so that on a cluster the work is a job too."""

    unaffected_by = frozenset({"identification", "report"})
    is_only_a_listing = True

    data: Path
    features: Path

    @cached_property
    def method(self) -> Diarizer:
        return choose_method("diarization", config=settings_in(self.features))

    @cached_property
    def start(self) -> Diarizer:
        """With the search as it ships, so that a change to the user's needs no tuning again."""
        if isinstance(self.method, DefaultDiarizer):
            return replace(self.method, search=SearchSettings())
        return self.method

    @cached_property
    def stored(self) -> StoredFeatures:
        return StoredFeatures(self.features, self.method.front_ends())

    @cached_property
    def dev(self) -> DataDir:
        return read_data_dir(self.data)

    @cached_property
    def examples(self) -> dict[str, Example]:
        return {
            id_: Example(self.stored[id_], turns, (self.dev.uem or {}).get(id_))
            for id_, turns in (self.dev.turns or {}).items()
            if id_ in self.stored
        }

    def items(self) -> Mapping[str, object]:
        start = self.start.name if isinstance(self.start, PaperDiarizer) else self.start
        states = [*map(self.stored.state, self.examples)]
        return {"tuning": (start, self.dev.turns, self.dev.uem, states)}

    def compute(self, item: str, folder: Path) -> None:
        chosen, summary = self.tuned([*self.examples.values()], folder)
        write_config(folder / TUNED, chosen)
        write_text(folder / SUMMARY, f"Tuned on {len(self.examples)} recordings, {summary}.")

    def tuned(self, examples: Sequence[Example], folder: Path) -> tuple[dict[str, str], str]:
        """The options that it chooses, and how they fare. Any new scorer goes into the folder."""
        if isinstance(self.start, PaperDiarizer):
            best, figures = tune(self.start, examples)
            chosen = {n: text for n, text in method_options(best).items() if n.startswith(_TUNED)}
            return chosen, f"on which it gives {figures}"
        assert isinstance(self.start, DefaultDiarizer)
        dev = [Segmented.of(self.start, example) for example in examples]
        before, after = (
            der_of(self.start, dev),
            der_of(adapt(self.start, dev, folder / SCORER), dev),
        )
        summary = f"on which refitting the scorer takes DER from {before:.1f} to {after:.1f} %"
        if after > before:
            shutil.rmtree(folder / SCORER)
            summary += ", so the scorer stays as it was"
        return {}, summary

    def inputs(self) -> object:
        return self.method

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        folder = results["tuning"]
        chosen = {name: text for name, (text, _) in read_config(folder / TUNED).items()}
        if (folder / SCORER).exists():
            shutil.copytree(folder / SCORER, draft / SCORER)
            chosen["scorer.model"] = str(self.out.absolute() / SCORER)
        write_config(
            draft / TUNED, method_options(self.method) | chosen, read_text(folder / SUMMARY)
        )

    def summary(self) -> str:
        return read_text(self.out / TUNED).partition("\n")[0].lstrip("# ")
