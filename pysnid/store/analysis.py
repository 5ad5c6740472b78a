"""One recording's part of the cache: its features from one decode, and partial diarizations."""

import json
import logging
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias
from zipfile import BadZipFile

import numpy as np

from pysnid.arrays import Frames, Rows, Samples
from pysnid.diarization.recall import Arrays, using_cache
from pysnid.errors import UserError
from pysnid.formats.audio import Audio
from pysnid.formats.files import replacing, write_text
from pysnid.formats.kaldi.ark import ArkRows, begin_matrix, end_matrix
from pysnid.formats.kaldi.datadir import Utterance
from pysnid.frontend.base import Extraction, Features, FrontEnd, PagedFeatures
from pysnid.store.cache import Cache, Entry, version_of

Listener: TypeAlias = Callable[[Iterator[Samples]], None]
"""Something else that needs all of a recording's samples, and so shares its decode."""

LIFETIME = 8
"""A partial diarization is forgotten once so many runs have added others without using it."""


@dataclass(frozen=True)
class Analysis:
    """What has been computed from one recording's audio, and the way to compute the rest.

    Attributes
    ----------
    id
        The recording's or the utterance's. It is the key in each ark.
    blocks
        Decodes the audio. It is called only if something is missing from the cache.
    state
        Changes when the audio does.
    cache
        It is shared with other recordings.
    seed
        For the front ends that draw random numbers.
    """

    id: str
    blocks: Callable[[], Iterable[Samples]]
    state: str
    cache: Cache
    seed: int = 0

    @classmethod
    def of(cls, clip: Utterance, cache: Cache) -> Self:
        seed = seed_of(clip.name, clip.audio)
        return cls(clip.id, clip.audio.blocks, audio_state(clip.audio), cache, seed)

    def entry(self, kind: str, computation: str, *inputs: object) -> Entry:
        """Find the place of anything that is made from the audio and these other inputs."""
        versions = version_of("decoding"), version_of(computation)
        return self.cache.entry(self.id, kind, self.state, self.seed, versions, inputs)

    def ark(self, front_end: FrontEnd) -> Path:
        return self._entry_of(front_end).path.with_suffix(".ark")

    def scp_value(self, front_end: FrontEnd) -> str:
        """An ark's one matrix starts after its key and a space."""
        return f"{self.ark(front_end)}:{len(self.id.encode()) + 1}"

    def lacks(self, front_ends: Mapping[str, FrontEnd]) -> bool:
        return not all(map(self._has, front_ends.values()))

    def features(
        self, front_ends: Mapping[str, FrontEnd], listener: Listener | None = None
    ) -> Features:
        """Get the frames. The audio is decoded only if some are missing, or for a listener."""
        missing = {repr(wanted): wanted for wanted in front_ends.values() if not self._has(wanted)}
        if missing or listener:
            self._analyse(missing, listener)
        places = {name: self.scp_value(front_end) for name, front_end in front_ends.items()}
        return StoredFrames(self.id, places, front_ends)

    def doubts(self) -> list[str] | None:
        """Get the decoder's warnings about the audio, or None if that part has been purged."""
        try:
            return list(json.loads(self._doubts_file.read_bytes()))
        except (OSError, ValueError):
            return None

    @contextmanager
    def recalling(self, features: object) -> Iterator[None]:
        """Let a diarization use, and add to, the partial results of earlier ones.

        `features` is a value whose repr changes when the frames in use do.
        """
        entry = self.entry("partial results", "diarization", features)
        results = _PartialResults.read(entry.path.with_suffix(".npz"))
        num_known = len(results)
        with using_cache(results):
            yield
        if len(results) > num_known:
            with suppress(OSError):  # It only saves time.
                results.write(entry.path.with_suffix(".npz"))
                entry.drop_older()

    @property
    def _doubts_file(self) -> Path:
        return self.entry("doubts", "decoding").path.with_suffix(".json")

    def _entry_of(self, front_end: FrontEnd) -> Entry:
        return self.entry(repr(front_end), type(front_end).__name__, front_end.identity)

    def _has(self, front_end: FrontEnd) -> bool:
        """An ark that is cut short is as good as missing."""
        try:
            ArkRows(self.scp_value(front_end), self.id)
        except UserError:
            return False
        return True

    def _analyse(self, front_ends: Mapping[str, FrontEnd], listener: Listener | None) -> None:
        doubts: list[str] = []
        with ExitStack() as stack:
            arks = {}
            for name, front_end in front_ends.items():
                draft = stack.enter_context(replacing(self.ark(front_end)))
                arks[name] = stack.enter_context(draft.open("wb"))
                begin_matrix(arks[name], self.id)
            extraction = Extraction(front_ends, self.seed, arks)
            blocks = extraction.listen(_noting_doubts(iter(self.blocks()), doubts))
            if listener:
                listener(blocks)
            for name, width in extraction.finish(blocks).items():
                end_matrix(arks[name], self.id, width)
            with replacing(self._doubts_file) as draft:
                write_text(draft, json.dumps(doubts))
        self.entry("doubts", "decoding").drop_older()
        for front_end in front_ends.values():
            self._entry_of(front_end).drop_older()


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


def seed_of(name: str, audio: Audio) -> int:
    """Front ends that draw random numbers are seeded by the recording, never by the job."""
    return zlib.crc32(f"{Path(name).stem!a}{audio.start:.3f}".encode())


def audio_state(audio: Audio) -> str:
    """A missing file has a state too, so that it fails alone and not the whole plan."""
    try:
        return audio.fingerprint()
    except UserError as error:
        return str(error)


class _PartialResults(dict[str, Arrays]):
    """What `diarization.recall` keeps, with the number of runs since each result was used."""

    def __init__(self) -> None:
        super().__init__()
        self.ages: dict[str, int] = {}

    def __setitem__(self, key: str, result: Arrays) -> None:
        super().__setitem__(key, result)
        self.ages[key] = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        results = cls()
        try:
            with np.load(path) as stored:
                index, content = json.loads(stored["index"].item()), stored["content"]
            offset = 0
            for key, (age, layouts) in index.items():
                arrays = []
                for dtype, shape in layouts:
                    arrays.append(np.ndarray(shape, dtype, content, offset).copy())
                    offset += arrays[-1].nbytes
                results[key], results.ages[key] = arrays, age + 1
        except (OSError, ValueError, EOFError, BadZipFile, KeyError, RuntimeError):
            return cls()
        return results

    def write(self, path: Path) -> None:
        """Write two arrays, since thousands of small ones take longer to open than to compute."""
        index, content = {}, bytearray()
        for key, arrays in self.items():
            if self.ages[key] < LIFETIME:
                index[key] = self.ages[key], [(array.dtype.str, array.shape) for array in arrays]
                content += b"".join(array.tobytes() for array in arrays)
        with replacing(path) as draft:
            np.savez(
                draft, index=json.dumps(index).encode(), content=np.frombuffer(content, np.uint8)
            )


_decoding = threading.local()
"""Its `doubts` is the list that takes the warnings of whatever this thread is decoding."""


def _noting_doubts(blocks: Iterator[Samples], doubts: list[str]) -> Iterator[Samples]:
    """Pass the blocks on. Any thread may ask for the next, so the list is set for each one."""
    while True:
        _decoding.doubts = doubts
        try:
            block = next(blocks, None)
        finally:
            _decoding.doubts = None
        if block is None:
            return
        yield block


def _note_doubt(record: logging.LogRecord) -> bool:
    if (doubts := getattr(_decoding, "doubts", None)) is not None:
        doubts.append(record.getMessage())
    return True


logging.getLogger("pysnid.formats.audio").addFilter(_note_doubt)
