"""Files from before a recording was replaced, or from before a person was forgotten."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pysnid.formats.item_list import ItemRow
from pysnid.store.importers.items import ListChange
from pysnid.store.records import Recording, SavedFile
from pysnid.store.store import Store, file_digest
from pysnid.store.time_map import TimeMap

_PASSED_OVER = (
    "%s: has the times of %s from before it was replaced, so any new edits of that recording in "
    "this file are skipped. Make them in the latest results. If you have corrected the times in "
    "this file, rename it and give it again"
)
_NAMES_THEM = (
    "%s: names a person who has been forgotten, so it is skipped. Take them out of it, and give "
    "it again"
)

logger = logging.getLogger(__name__)


def is_for_earlier_transfer(
    store: Store, recording: Recording, path: Path, version: str = ""
) -> bool:
    """Whether a file that seems to be about a recording has outdated times. If so, say that.

    A person's own file has no `version`, so it is known by having been taken in before.
    """
    earlier = [recording] if store.transfers_after(recording) else []
    file = store.saved.get(str(path.resolve()), SavedFile())
    for id_ in () if version else {*file.turns, *file.rows} & store.recordings.keys():
        if recording in store.transfers_after(store.recordings[id_]):
            earlier.append(store.recordings[id_])
    if earlier:
        logger.warning(_PASSED_OVER, path, earlier[0].name)
    return bool(earlier)


def names_forgotten_person(store: Store, path: Path) -> bool:
    """Whether a file from elsewhere named them then and has not changed since. If so, say that."""
    if is_erased := file_digest(path) in store.erased_versions:
        logger.warning(_NAMES_THEM, path)
    return is_erased


def carried(store: Store, change: ListChange) -> ListChange:
    """Move the edits of an older list to the transfer that has taken its recording's place."""
    for successor in store.transfers_after(change.recording):
        replacement = store.corrections(change.recording).replacement
        assert replacement is not None
        change = replace(
            change,
            recording=successor,
            before=_retimed(change.before, replacement.times),
            after=_retimed(change.after, replacement.times),
            written=_retimed(change.written, replacement.times),
        )
    return change


def _retimed(rows: Sequence[ItemRow], times: TimeMap) -> list[ItemRow]:
    moved = (replace(row, start=times.time(row.start), end=times.time(row.end)) for row in rows)
    return [row for row in moved if row.span.duration > 0]
