"""Copy the tables of a recipe's sources into its work folder."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.collect import reference_of
from pysnid.formats.audio import Audio
from pysnid.formats.files import write_text
from pysnid.formats.kaldi.datadir import DataDir, is_data_dir, write_data_dir
from pysnid.stages.demo import NOTICE, SYNTHETIC
from pysnid.stages.diarization.hints import file_names
from pysnid.stages.origins import Origin, find_origins, write_origins
from pysnid.stages.runner import Step
from pysnid.store.annotations import read_corrected
from pysnid.store.code import METHODS
from pysnid.store.folders import check_inputs
from pysnid.store.sources import open_sources


@dataclass(frozen=True, kw_only=True)
class PrepareRecordings(Step):
    """Writes recordings/ and, given a development set, dev/."""

    unaffected_by = METHODS

    data: Path
    reference: Path | None = None
    dev: Path | None = None
    tier: str | None = None
    channel: int | None = None

    @cached_property
    def directories(self) -> dict[str, DataDir]:
        has_own = is_data_dir(self.data) and (self.data / "rttm").exists()
        found = {
            "recordings": self._open(self.data, self.reference or (self.data if has_own else None))
        }
        if self.dev:
            dev = self._open(self.dev, self.dev)
            annotated = [
                u.id for u in dev.utterances.values() if (dev.turns or {}).get(u.recording)
            ]
            if not annotated:
                raise UserError("has no reference turns, which tuning needs", self.dev)
            found["dev"] = dev.subset(annotated)
        return found

    @cached_property
    def origins(self) -> dict[str, dict[Audio, Origin]]:
        sources = {"recordings": self.data, "dev": self.dev}
        return {name: find_origins([source], self.channel) for name, source in sources.items()}

    def prepare(self) -> None:
        check_inputs(self.out, filter(None, (self.data, self.reference, self.dev)))

    def inputs(self) -> object:
        return self.directories, self.origins

    def gather(self, results: Mapping[str, Path], draft: Path) -> None:
        for name, data in self.directories.items():
            write_origins(write_data_dir(data, draft / name), self.origins[name], draft / name)
        if (self.data / SYNTHETIC).exists():
            write_text(draft / "recordings" / SYNTHETIC, NOTICE)

    def _open(self, source: Path, reference: Path | None) -> DataDir:
        results = [self.out] if source == self.data else []
        opened = open_sources([source], self.channel, references=False, results=results)
        # In a diarization directory utt2spk maps to the recording, and the people are in rttm.
        data = DataDir({i: replace(u, speaker=u.recording) for i, u in opened.utterances.items()})
        if reference is None:
            return data
        truth = reference_of(read_corrected(reference, self.tier, file_names(data)), reference)
        return replace(data, turns=truth.timelines, uem=truth.regions or None)
