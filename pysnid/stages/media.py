"""A page's sound and spectrogram and a recording's outline, made in the decode of its analysis."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.formats.files import read_text, replacing, write_text
from pysnid.pipelines.batch import ahead_of
from pysnid.store.analysis import Analysis, Listener
from pysnid.store.folders import remove
from pysnid.store.recordings import OUTLINE_SECONDS, outline_in

_MOVED = "moved"
"""Lists the files that have left the cache for a report, so that one copy of the audio exists."""


def place_of_media(analysis: Analysis) -> Path:
    return analysis.place_for("media", "", room="report")


def listening(analysis: Analysis, has_spare_core: bool = False) -> Listener:
    """The copy takes about as long as the analysis, so a second core nearly hides it."""

    def listen(blocks: Iterator[Samples]) -> None:
        from pysnid.report.media import write_media

        place = place_of_media(analysis)
        draft = place.with_name(f"{place.name}.{uuid.uuid4().hex}")
        try:
            with ahead_of(blocks) if has_spare_core else nullcontext(blocks) as heard:
                write_media(_outlining(analysis, heard), draft)
            remove(place)
            draft.rename(place)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        analysis.drop_older(place)

    return listen


def heard_outline(analysis: Analysis) -> list[int]:
    place = analysis.place_for("outline", "")
    return [*map(int, read_text(place).split())] if place.exists() else []


def _outlining(analysis: Analysis, blocks: Iterator[Samples]) -> Iterator[Samples]:
    opening, length = [np.zeros(0, np.float32)], 0
    for block in blocks:
        if length < OUTLINE_SECONDS * SAMPLE_RATE:
            opening.append(block)
            length += len(block)
        yield block
    place = analysis.place_for("outline", "")
    with replacing(place) as draft:
        write_text(draft, " ".join(map(str, outline_in(np.concatenate(opening)))))
    analysis.drop_older(place)


def media_files(analysis: Analysis, published: Path) -> list[Path]:
    """In the cache or, once moved, in the report's folder `published`. None if any is missing."""
    place = place_of_media(analysis)
    if (place / _MOVED).exists():
        files = [published / name for name in read_text(place / _MOVED).split("\n")]
        return files if all(map(Path.is_file, files)) else []
    return sorted(place.glob("[!.]*"))


def release_media(analysis: Analysis) -> None:
    """Keep only their names, now that the report has the files."""
    place = place_of_media(analysis)
    files = [file for file in sorted(place.glob("[!.]*")) if file.name != _MOVED]
    if files and not (place / _MOVED).exists():
        with replacing(place / _MOVED) as draft:
            write_text(draft, "\n".join(file.name for file in files))
    for file in files:
        file.unlink()
