"""A page's sound and spectrogram, and a recording's outline, made in the decode of its analysis."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.batch import ahead_of
from pysnid.formats.files import digest_of, write_text
from pysnid.report.media import media_folder
from pysnid.store.analysis import Analysis, Listener
from pysnid.store.cache import Entry
from pysnid.store.folders import CACHE, remove
from pysnid.store.recognition import OUTLINE_SECONDS, outline_in
from pysnid.store.records import Recording
from pysnid.store.store import Store

_OUTLINE = "outline.json"


def media_entry(analysis: Analysis) -> Entry:
    return analysis.entry("media", "media")


def listening(analysis: Analysis, has_spare_core: bool = False) -> Listener:
    """The copy takes about as long as the analysis, so a second core nearly hides it."""

    def listen(blocks: Iterator[Samples]) -> None:
        from pysnid.report.media import write_media

        entry = media_entry(analysis)
        with (
            entry.writing() as draft,
            ahead_of(blocks) if has_spare_core else nullcontext(blocks) as heard,
        ):
            write_media(_outlining(heard, draft / _OUTLINE), draft)
        entry.drop_older()

    return listen


def cached_media(analysis: Analysis) -> list[Path]:
    """List the page's files, which is none if any is missing."""
    return [file for file in media_entry(analysis).files() or () if file.name != _OUTLINE]


def cached_outline(analysis: Analysis) -> list[int]:
    path = media_entry(analysis).path / _OUTLINE
    return list(json.loads(path.read_bytes())) if path.is_file() else []


def _outlining(blocks: Iterator[Samples], path: Path) -> Iterator[Samples]:
    opening, length = [np.zeros(0, np.float32)], 0
    for block in blocks:
        if length < OUTLINE_SECONDS * SAMPLE_RATE:
            opening.append(block)
            length += len(block)
        yield block
    write_text(path, json.dumps(outline_in(np.concatenate(opening))))


def drop_copies(store: Store, recordings: Iterable[Recording]) -> None:
    """Delete the listening copies and the cached features of these recordings."""
    labels = {recording.label for recording in recordings}
    for label in labels:
        remove(media_folder(store.folder, label))
    # A night's sections, and whatever an earlier release left, lie under other names.
    kept = {digest_of(each.label) for each in store.members() if each.label not in labels}
    for folder in (store.folder / CACHE).glob("*"):
        if folder.name not in kept:
            remove(folder)
