"""List the clips in a file or a folder, and extract the features of a clip."""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias, TypeGuard

from pysnid.arrays import Floats, Frames
from pysnid.errors import UserError
from pysnid.formats.audio import Audio, array_blocks
from pysnid.formats.kaldi.tables import note_unused_features
from pysnid.formats.kaldi.utterances import DataDir, Utterance
from pysnid.frontend.base import FrontEnd, extract
from pysnid.store.analysis import seed_of
from pysnid.store.sources import open_clips, open_sources
from pysnid.timeline import Span, union

Clip: TypeAlias = str | PathLike[str] | tuple[Floats, int] | Utterance
"""An audio file, or samples (alone, or samples by channels) with their rate in hertz."""
Clips: TypeAlias = str | PathLike[str] | Mapping[str, Clip]
"""An audio file, a folder or a data directory, or else clips by their ids."""


def features_of(clip: Clip, front_ends: Mapping[str, FrontEnd]) -> dict[str, Frames]:
    """Extract a clip's features without a cache, for a clip that is analysed only once."""
    if not isinstance(clip, str | PathLike | Utterance):
        return extract(array_blocks(*clip), front_ends, seed=len(clip[0]))
    audio = clip.audio if isinstance(clip, Utterance) else Audio(Path(clip))
    name = clip.name if isinstance(clip, Utterance) else str(clip)
    return extract(audio.blocks(), front_ends, seed_of(name, audio))


def is_folder(clip: Clip) -> TypeGuard[str | PathLike[str]]:
    return isinstance(clip, str | PathLike) and clip != "" and Path(clip).is_dir()


def utterances_in(clips: Clips) -> Mapping[str, Clip]:
    """List the clips by their ids."""
    return clips if isinstance(clips, Mapping) else _opened(clips).utterances


def clips_by_person(clips: Clips) -> Mapping[str, Clip]:
    """List the clips by their ids, where the id of a file in a subfolder starts with its person."""
    return clips if isinstance(clips, Mapping) else open_clips([_checked(clips)]).utterances


def recordings_in(clips: Clips) -> dict[str, tuple[Clip, list[Span] | None]]:
    """List each whole recording by its id, with the spans that its segments cover, if known."""
    if isinstance(clips, Mapping):
        return {id_: (clip, None) for id_, clip in clips.items()}
    data = _opened(clips)
    wholes = data.whole_recordings().utterances
    return {id_: (wholes[id_], within) for id_, within in segments_of(data).items()}


def segments_of(data: DataDir) -> dict[str, list[Span]]:
    """Find the spans that each recording's utterances cover."""
    segments = {}
    for id_, parts in data.by_recording().items():
        segments[id_] = union(Span(part.audio.start, part.audio.end or math.inf) for part in parts)
    return segments


def _opened(source: str | PathLike[str]) -> DataDir:
    return open_sources([_checked(source)], references=False)


def _checked(source: str | PathLike[str]) -> Path:
    if source == "":
        raise UserError("the path is empty; give a file, a folder or a data directory")
    note_unused_features(Path(source))
    return Path(source)
