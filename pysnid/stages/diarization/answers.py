"""What a diarization stage hands to the next: a file for each recording, listed in answers.scp."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pysnid.diarization.result import Diarization
from pysnid.formats.annotations.turns import write_turns
from pysnid.formats.diarization import read_diarization
from pysnid.formats.files import digest
from pysnid.formats.kaldi.tables import read_table, write_table

ANSWER = "answer.json"

Value = TypeVar("Value")


class OnDemand(Mapping[str, Value]):
    """A value for each recording, made when it is asked for, so that only the last is kept."""

    def __init__(self, keys: Mapping[str, object], make: Callable[[str], Value]) -> None:
        self._keys, self._make = keys, lru_cache(maxsize=1)(make)

    def __getitem__(self, id_: str) -> Value:
        if id_ not in self._keys:
            raise KeyError(id_)
        return self._make(id_)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class Answers(OnDemand[Diarization]):
    def __init__(self, files: Mapping[str, Path]) -> None:
        super().__init__(files, lambda id_: read_diarization(files[id_]))
        self._files = files

    @classmethod
    def read(cls, folder: Path) -> "Answers":
        return cls({id_: Path(file) for id_, file in read_table(folder / "answers.scp").items()})

    @classmethod
    def in_folders(cls, folders: Mapping[str, Path]) -> "Answers":
        return cls({id_: folder / ANSWER for id_, folder in folders.items()})

    def state(self, id_: str) -> str:
        return digest(self._files[id_])

    def write(self, draft: Path, names: Mapping[str, str]) -> None:
        """The list for the next stage, and the same turns for people to read."""
        write_table(draft / "answers.scp", self._files)
        write_turns(draft / "turns.tsv", OnDemand(self, lambda id_: self[id_].turns), names)
