"""A project's index of voices: a vector for each singer's part of each item.

It is one file of plain arrays, which is replaced whole, so no old vector outlives its part. It has
all that a hit shows, since the decisions of a large project take many seconds to read.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pysnid.arrays import Floats
from pysnid.formats.files import replacing
from pysnid.store.decisions import RecordingId, SingerId
from pysnid.timeline import Span
from pysnid.voice.retrieval import BackEnd, Collection, VoiceVector

FORMAT_VERSION = 2
INDEX = "index/voices.npz"

_COLUMNS = np.dtype(
    [
        *[(name, "<i4") for name in ("recording", "singer", "first_span", "num_spans")],
        *[(name, "<f8") for name in ("start", "end", "file_start")],
        ("is_group", "?"),
    ]
)


class Part(NamedTuple):
    """What one singer sings of one item.

    Attributes
    ----------
    name
        The singer's name, or else their label.
    file, file_start
        The audio file in which it starts, and where that begins on the recording's clock.
    extent
        From the start of their first turn in the item to the end of their last.
    spans
        The time that its vector is made from. Nobody else sings then.
    """

    singer: SingerId
    name: str
    is_group: bool
    file: str
    file_start: float
    extent: Span
    spans: Sequence[Span]


class Indexed(NamedTuple):
    """One recording of the index.

    Attributes
    ----------
    audio, result
        Digests of the sound and of the result that its parts follow. `result` is empty while
        some part still lacks its vector.
    """

    id: RecordingId
    label: str
    file: str
    audio: str
    result: str


class Origin(NamedTuple):
    """What an index was made with.

    Attributes
    ----------
    model, network
        As in `Scorer`.
    vector_id
        Names the weights and the version of the computation.
    """

    model: str
    network: str
    vector_id: str


Contents = dict[Indexed, list[tuple[Part, VoiceVector]]]


@dataclass(frozen=True)
class Index:
    """The parts, as columns with a row for each, since 100,000 objects take too long to make.

    Attributes
    ----------
    decisions
        The digest of the decisions.json that it follows.
    recordings
        A list for each field of `Indexed`. A part's `recording` is a place in these lists.
    parts, names, files
        The parts' numbers and texts.
    spans
        Those of all the parts, one after another, shape (n_spans, 2).
    """

    origin: Origin
    decisions: str
    recordings: Mapping[str, Sequence[str]]
    parts: NDArray[Any]
    names: Sequence[str]
    files: Sequence[str]
    spans: Floats
    collection: Collection

    @classmethod
    def of(cls, contents: Contents, origin: Origin, decisions: str, is_builtin: bool) -> Self:
        rows, names, files, voices = [], [], [], []
        spans: list[Span] = []
        for place, parts in enumerate(contents.values()):
            for part, voice in parts:
                numbers = place, part.singer, len(spans), len(part.spans)
                rows.append((*numbers, *part.extent, part.file_start, part.is_group))
                spans += part.spans
                names.append(part.name)
                files.append(part.file)
                voices.append(voice)
        recordings = {name: [getattr(each, name) for each in contents] for name in Indexed._fields}
        table, times = np.array(rows, _COLUMNS), np.array(spans, float).reshape(-1, 2)
        collection = Collection.of(voices, is_builtin)
        return cls(origin, decisions, recordings, table, names, files, times, collection)

    @property
    def num_incomplete(self) -> int:
        """The number of recordings in which some part lacks its vector."""
        return self.recordings["result"].count("")

    def recording(self, place: int) -> Indexed:
        return Indexed(*(self.recordings[name][place] for name in Indexed._fields))

    def part(self, row: int) -> Part:
        _, singer, first_span, num_spans, start, end, file_start, is_group = self.parts[row].item()
        spans = [Span(*pair) for pair in self.spans[first_span : first_span + num_spans].tolist()]
        place = self.files[row], file_start, Span(start, end)
        return Part(singer, self.names[row], is_group, *place, spans)

    def voice(self, row: int) -> VoiceVector:
        vectors, seconds, narrowness, *_ = self.collection
        return VoiceVector(vectors[row], float(seconds[row]), float(narrowness[row]))

    def contents(self) -> Contents:
        recordings = [self.recording(place) for place in range(len(self.recordings["id"]))]
        contents: Contents = {recording: [] for recording in recordings}
        for row, place in enumerate(self.parts["recording"].tolist()):
            contents[recordings[place]].append((self.part(row), self.voice(row)))
        return contents


def read_index(folder: Path) -> Index | None:
    """Read a project's index. One that is damaged or of another format is as good as missing."""
    try:
        with (folder / INDEX).open("rb") as file, np.load(file) as stored:
            header = json.loads(stored["header"].tobytes())
            if header["format_version"] != FORMAT_VERSION:
                return None
            back_end = BackEnd(*(stored[name] for name in BackEnd._fields))
            vectors = stored["vectors"].astype(np.float32)
            return Index(
                Origin(**header["origin"]),
                header["decisions"],
                header["recordings"],
                stored["parts"],
                header["names"],
                header["files"],
                stored["spans"],
                Collection(
                    vectors, stored["seconds"], stored["narrowness"], back_end, header["is_builtin"]
                ),
            )
    except (FileNotFoundError, ValueError, LookupError, TypeError, EOFError, BadZipFile):
        return None


def write_index(index: Index, folder: Path) -> None:
    """Replace a project's index. The caller holds the folder's lock."""
    header = {
        "format_version": FORMAT_VERSION,
        "origin": index.origin._asdict(),
        "is_builtin": index.collection.is_builtin,
        "decisions": index.decisions,
        "recordings": index.recordings,
        "names": index.names,
        "files": index.files,
    }
    for left_over in (folder / INDEX).parent.glob(".*.part.npz"):
        left_over.unlink()  # A run that was killed has left its vectors there.
    with replacing(folder / INDEX) as draft:
        np.savez(
            draft,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            parts=index.parts,
            spans=index.spans,
            vectors=index.collection.vectors.astype(np.float16),
            seconds=index.collection.seconds,
            narrowness=index.collection.narrowness,
            **index.collection.back_end._asdict(),
        )
