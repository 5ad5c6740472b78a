"""What the diarization steps read: the user's hints, and the last step's answers."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pysnid.diarization.result import Diarization
from pysnid.formats.annotations.collect import corrections_of
from pysnid.formats.annotations.turns import write_turns
from pysnid.formats.diarization import read_diarization
from pysnid.formats.files import digest, read_text, write_text
from pysnid.formats.kaldi.datadir import DataDir
from pysnid.formats.kaldi.tables import read_table, write_table
from pysnid.pipelines.diarization import Hints, singer_count
from pysnid.pipelines.features import segments_of
from pysnid.project.sources import read_counts, read_regions
from pysnid.project.tapes import corrections_as_hints
from pysnid.store.annotations import read_corrected
from pysnid.store.folders import DECISIONS
from pysnid.store.opening import load_store

ANSWER = "answer.json"
_LIST, _SETTINGS = "answers.scp", "settings.json"

Value = TypeVar("Value")


def read_hints(
    data: DataDir,
    regions: Path | None = None,
    corrections: Path | None = None,
    tier: str | None = None,
    counts: tuple[int | None, int | None, int | None] = (None, None, None),
    reco2num_spk: Path | None = None,
) -> dict[str, Hints]:
    """Read what the user says about each recording.

    `corrections` are annotations, or a project's decisions.json. `counts` are the number of
    singers, and the fewest and the most.
    """
    names = file_names(data)
    singing = read_regions(regions, tier, names) if regions else {}
    numbers = read_counts(reco2num_spk, names) if reco2num_spk else {}
    corrected = _read_corrections(corrections, tier, names) if corrections else {}
    hints = {}
    for id_, segments in segments_of(data).items():
        count = singer_count(numbers[id_], None, None) if id_ in numbers else singer_count(*counts)
        told = corrected.get(id_, Hints())
        # A cache key is a repr, so no corrections must look the same wherever they come from.
        hints[id_] = Hints(
            regions=singing.get(id_),
            corrections=tuple(told.corrections),
            count=count,
            within=segments,
            accompaniment=tuple(told.accompaniment),
            answers=tuple(told.answers),
        )
    return hints


def file_names(data: DataDir) -> dict[str, str]:
    """Get each recording's original file name, by its id."""
    return {clip.recording: clip.name for clip in data.utterances.values()}


class OnDemand(Mapping[str, Value]):
    """A value for each recording, made when it is asked for, so that only the last is kept."""

    def __init__(self, keys: Mapping[str, object], make: Callable[[str], Value]) -> None:
        self._keys, self._make = keys, lru_cache(maxsize=1)(make)

    def __getitem__(self, id_: str) -> Value:
        if id_ not in self._keys:
            raise KeyError(id_)
        return self._make(id_)

    def __contains__(self, id_: object) -> bool:
        return id_ in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class Answers(OnDemand[Diarization]):
    """What one step hands to the next: a file for each recording, listed in answers.scp.

    `settings` are what they were made with. The last step gives those to the project, which can
    then relabel a recording by itself.
    """

    def __init__(self, files: Mapping[str, Path], settings: Mapping[str, Any]) -> None:
        super().__init__(files, lambda id_: read_diarization(files[id_]))
        self._files, self.settings = files, settings

    @classmethod
    def read(cls, folder: Path) -> "Answers":
        files = {id_: Path(file) for id_, file in read_table(folder / _LIST).items()}
        has_settings = (folder / _SETTINGS).is_file()
        return cls(files, json.loads(read_text(folder / _SETTINGS)) if has_settings else {})

    def state(self, id_: str) -> str:
        return digest(self._files[id_])

    def write(self, draft: Path, names: Mapping[str, str]) -> None:
        """Write the list for the next step, and the same turns for people to read."""
        write_list(draft, self._files, self.settings)
        write_turns(draft / "turns.tsv", OnDemand(self, lambda id_: self[id_].turns), names)


def write_list(draft: Path, files: Mapping[str, Path], settings: Mapping[str, Any]) -> None:
    write_table(draft / _LIST, files)
    write_text(draft / _SETTINGS, json.dumps(settings) + "\n")


def _read_corrections(path: Path, tier: str | None, names: Mapping[str, str]) -> dict[str, Hints]:
    if path.name == DECISIONS:
        store = load_store(path.parent)
        return {each.label: corrections_as_hints(store, each) for each in store.members()}
    sheets = read_corrected(path, tier, names)
    turns, hints = corrections_of(sheets), {}
    for id_, sheet in sheets.items():
        hints[id_] = Hints(corrections=turns.get(id_, []), accompaniment=sheet.accompaniment())
    return hints
