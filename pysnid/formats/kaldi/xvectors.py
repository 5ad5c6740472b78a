"""Embeddings as Kaldi's x-vector recipes keep them: xvector.scp, and an ark of vectors."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pysnid.arrays import Floats
from pysnid.errors import UserError
from pysnid.formats.kaldi.ark import Scp, write_matrix
from pysnid.formats.kaldi.datadir import format_segment
from pysnid.formats.kaldi.tables import invert, read_entries, write_table
from pysnid.formats.kaldi.utterances import DataDir
from pysnid.formats.rttm import MAX_SECONDS
from pysnid.timeline import Span

SCP, ARK = "xvector.scp", "xvector.ark"


def write_xvectors(vectors: Mapping[str, Floats], data: DataDir, draft: Path, home: Path) -> None:
    """Write embeddings with their speakers' tables. The scp gives the ark's path in `home`."""
    with (draft / ARK).open("wb") as ark:
        offsets = {id_: write_matrix(ark, id_, vectors[id_]) for id_ in sorted(vectors)}
    ark_path = home.absolute() / ARK
    write_table(draft / SCP, {id_: f"{ark_path}:{offset}" for id_, offset in offsets.items()})
    data = data.subset(vectors)
    clips = data.utterances.values()
    write_table(draft / "utt2spk", data.utt2spk())
    write_table(draft / "spk2utt", invert(data.utt2spk()))
    write_table(draft / "reco2name", {clip.recording: clip.name for clip in clips})
    if any(clip.id != clip.recording for clip in clips):
        segments = {clip.id: format_segment(clip.recording, clip.audio) for clip in clips}
        write_table(draft / "segments", segments)


def write_windows(
    windows: Mapping[str, tuple[Sequence[Span], Floats]], data: DataDir, draft: Path, home: Path
) -> None:
    """Write the spans and embeddings of each utterance's windows, as `read_windows` reads them.

    As in Kaldi's diarization recipes, a window's speaker is its recording, and its id ends with its
    start and end in hundredths of a second.
    """
    vectors, utterances = {}, {}
    for clip_id, (spans, embeddings) in windows.items():
        clip = data.utterances[clip_id]
        for (start, end), vector in zip(spans, embeddings, strict=True):
            id_ = f"{clip.recording}-{round(100 * start):08}-{round(100 * end):08}"
            audio = replace(clip.audio, start=start, end=end)
            utterances[id_] = replace(clip, id=id_, speaker=clip.recording, audio=audio)
            vectors[id_] = vector
    write_xvectors(vectors, DataDir(utterances), draft, home)


def read_xvectors(path: Path, ids: Collection[str] | None = None) -> dict[str, Floats]:
    """Read length-normalised embeddings: all of them, or those of `ids` that the scp lists."""
    scp = Scp(path)
    wanted = list(scp) if ids is None else [id_ for id_ in ids if id_ in scp]
    vectors: dict[str, Floats] = {}
    size = 0
    for id_ in wanted:
        matrix = scp[id_]
        if min(matrix.shape) != 1 or not matrix.any():
            raise scp.error(id_, f"is not one vector, or is all zeros; its shape is {matrix.shape}")
        if size and matrix.size != size:
            raise scp.error(
                id_,
                f"has {matrix.size} values, but others have {size}; compute all the vectors with "
                "one model",
            )
        size = matrix.size
        vectors[id_] = matrix.ravel() / np.linalg.norm(matrix)
    return vectors


def read_windows(path: Path) -> dict[str, Floats]:
    """Read each recording's sliding-window embeddings, shape (n_windows, 2 + n_dimensions).

    The first two columns are the start and end in seconds, from the `segments` beside the scp.
    """
    table, rows = path.with_name("segments"), defaultdict(list)
    if not table.is_file():
        raise UserError(
            "has no `segments` beside it, which would give the times of its windows; "
            "`pysnid embed --window 1.5` writes both files",
            path,
        )
    segments, scp = read_entries(table), Scp(path)
    for id_, vector in read_xvectors(path).items():
        if id_ not in segments:
            raise scp.error(id_, f"is not in {table}; add its times there")
        recording, *times = segments[id_].value.split()[:3] or [""]
        try:
            start, end = map(float, times)
            if not 0 <= start < end < MAX_SECONDS:
                raise ValueError
        except ValueError:
            message = "expected 'id recording start end', with the end after the start"
            raise UserError(message, table, segments[id_].line) from None
        rows[recording].append(np.r_[start, end, vector])
    for windows in rows.values():
        windows.sort(key=lambda row: row[0] + row[1])  # By their centres.
    return {recording: np.array(windows) for recording, windows in rows.items()}
