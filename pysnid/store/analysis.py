"""One recording's analysis: every front end that is asked for, from one decode, kept on disk."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from pysnid.arrays import Frames, Rows, Samples
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import digest_of, replacing
from pysnid.formats.kaldi.ark import ArkRows, begin_matrix, end_matrix
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.frontend.base import Extraction, Features, FrontEnd, PagedFeatures
from pysnid.store.code import AFTER_ANALYSIS, code_digest
from pysnid.store.folders import remove

Listener: TypeAlias = Callable[[Iterator[Samples]], None]
"""Something else that needs all of a recording's samples, and so shares its decode."""


@dataclass(frozen=True)
class Analysis:
    """Each result lies under a key that covers audio, settings, weights and code."""

    id: str
    blocks: Callable[[], Iterable[Samples]]
    state: str
    """Changes when the audio does."""
    cache: Path
    """Shared with other recordings."""
    seed: int = 0

    @classmethod
    def of(cls, clip: Utterance, cache: Path) -> Self:
        seed = seed_of(clip.name, clip.audio)
        return cls(clip.id, clip.audio.blocks, audio_state(clip.audio), cache, seed)

    def place(self, front_end: FrontEnd) -> Path:
        """Of its ark."""
        room = type(front_end).__module__.split(".")[1:2]
        return self.place_for(repr(front_end), front_end.identity, *room).with_suffix(".ark")

    def place_for(self, kind: str, settings: str, room: str = "") -> Path:
        """Of anything that the code in one of the package's rooms makes from the audio."""
        key = digest_of(self.state, self.seed, settings, code_digest(AFTER_ANALYSIS - {room}))
        return self.cache.absolute() / digest_of(self.id) / f"{digest_of(kind)}-{key}"

    def scp_value(self, front_end: FrontEnd) -> str:
        """An ark's one matrix starts after its key and a space."""
        return f"{self.place(front_end)}:{len(self.id.encode()) + 1}"

    def lacks(self, front_ends: Mapping[str, FrontEnd]) -> bool:
        return not all(map(self._has, front_ends.values()))

    def features(
        self, front_ends: Mapping[str, FrontEnd], listener: Listener | None = None
    ) -> Features:
        """The audio is decoded only for the front ends that are missing, or for a listener."""
        missing = {repr(each): each for each in front_ends.values() if not self._has(each)}
        if missing or listener:
            self._analyse(missing, listener)
        places = {name: self.scp_value(front_end) for name, front_end in front_ends.items()}
        return StoredFrames(self.id, places, front_ends)

    def _has(self, front_end: FrontEnd) -> bool:
        """An ark that is cut short is as good as missing."""
        try:
            ArkRows(self.scp_value(front_end), self.id)
        except UserError:
            return False
        return True

    def _analyse(self, front_ends: Mapping[str, FrontEnd], listener: Listener | None) -> None:
        with ExitStack() as stack:
            arks, begun = {}, 0
            for name, front_end in front_ends.items():
                draft = stack.enter_context(replacing(self.place(front_end)))
                arks[name] = stack.enter_context(draft.open("wb"))
                begin_matrix(arks[name], self.id)
                begun = begun or draft.stat().st_mtime_ns
            extraction = Extraction(front_ends, self.seed, arks)
            blocks = extraction.listen(self.blocks())
            if listener:
                listener(blocks)
            for name, width in extraction.finish(blocks).items():
                end_matrix(arks[name], self.id, width)
        for front_end in front_ends.values():
            self.drop_older(self.place(front_end))
        # A draft that nobody has written to in all this time is from a run that was stopped.
        for draft in (self.cache / digest_of(self.id)).glob(".*.part.*"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime_ns < begun:
                    draft.unlink()

    @staticmethod
    def drop_older(place: Path) -> None:
        """What an earlier state of the audio or the code gave."""
        for other in place.parent.glob(f"{place.name.partition('-')[0]}-*"):
            if other != place:
                remove(other)


class StoredFrames(PagedFeatures):
    """One recording's features in arks. A matrix is read when it is first asked for."""

    def __init__(
        self, id_: str, places: Mapping[str, str], front_ends: Mapping[str, FrontEnd]
    ) -> None:
        self._id, self._places, self._front_ends = id_, places, front_ends
        self._read: dict[str, Frames] = {}

    def __getitem__(self, name: str) -> Frames:
        if name not in self._read:
            self._read[name] = self.paged(name)[:]
        return self._read[name]

    def paged(self, name: str) -> Rows:
        if name in self._read:
            return self._read[name]
        # An empty matrix loses its width in an ark.
        rows = ArkRows(self._places[name], self._id)
        return rows or self._front_ends[name].analyse(np.zeros(0, dtype=np.float32))

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def prune(cache: Path, ids: Collection[str]) -> None:
    """Remove the analyses of all other recordings."""
    wanted = {digest_of(id_) for id_ in ids}
    for folder in cache.glob("[0-9a-f]" * len(digest_of())):
        if folder.name not in wanted:
            remove(folder)


def seed_of(name: str, audio: Audio) -> int:
    """Front ends that draw random numbers are seeded by the recording, never by the job."""
    return zlib.crc32(f"{Path(name).stem!a}{audio.start:.3f}".encode())


def audio_state(audio: Audio) -> str:
    """A missing file has a state too: it is its own item that fails, and not the whole plan."""
    try:
        return audio.fingerprint()
    except UserError as error:
        return str(error)
