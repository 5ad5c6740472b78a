"""Undo and redo. There is one history for the whole project, and every edit is a step in it.

Nothing else changes the decisions, so the last step can always be undone.
"""

from collections.abc import Sequence

from pysnid.errors import UserError
from pysnid.store import schema
from pysnid.store.decisions import Decisions
from pysnid.store.records import HistoryStep
from pysnid.store.results import refresh
from pysnid.store.store import HISTORY, Store

MOST_STEPS = 500
_MOST_LISTED = 3


def record_step(store: Store, before: Decisions, description: str) -> None:
    """Make a step of all that has changed since `before`, if anything has."""
    old, new = differences(before, store.decisions)
    if old != new:
        blobs = store.put(schema.DECISIONS, old), store.put(schema.DECISIONS, new)
        store.undoable = [*store.undoable, HistoryStep(description, *blobs)][-MOST_STEPS:]
        store.redoable = []


def undo(store: Store) -> str:
    """Take back the last step, and return its description."""
    if not store.undoable:
        raise UserError("there is nothing to undo")
    _restore(store, store.undoable[-1].before)
    store.redoable.append(store.undoable.pop())
    return store.redoable[-1].description


def redo(store: Store) -> str:
    """Do the step again that was undone last, and return its description."""
    if not store.redoable:
        raise UserError("there is nothing to redo")
    _restore(store, store.redoable[-1].after)
    store.undoable.append(store.redoable.pop())
    return store.undoable[-1].description


def next_undo(store: Store) -> list[str]:
    """List the recordings whose corrections `undo` would change."""
    return _recordings_in(store, store.undoable)


def next_redo(store: Store) -> list[str]:
    return _recordings_in(store, store.redoable)


def differences(before: Decisions, after: Decisions) -> tuple[Decisions, Decisions]:
    """Pick out the singers and recordings that differ, as they were and as they are."""
    old, new = Decisions(), Decisions()
    for singer in sorted(before.singers.keys() | after.singers.keys()):
        if before.singer(singer) != after.singer(singer):
            old.singers[singer], new.singers[singer] = before.singer(singer), after.singer(singer)
    for id_ in sorted(before.recordings.keys() | after.recordings.keys()):
        was, now = before.corrections(id_), after.corrections(id_)
        if was is not now and was != now:
            old.recordings[id_], new.recordings[id_] = was, now
    return old, new


def in_words(changes: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(changes))
    more = len(distinct) - _MOST_LISTED
    return "; ".join(distinct[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")


def _recordings_in(store: Store, steps: Sequence[HistoryStep]) -> list[str]:
    part = store.get(schema.DECISIONS, steps[-1].before) if steps else None
    return list(part.recordings) if part else []


def _restore(store: Store, blob: str) -> None:
    if (part := store.get(schema.DECISIONS, blob)) is None:
        message = (
            "no longer has that step, so it cannot be taken back; restore the folder from a "
            "backup, or make the opposite edit"
        )
        raise UserError(message, store.folder / HISTORY)
    for singer, decided in part.singers.items():
        store.decisions.set_singer(singer, decided)
    for id_, corrections in part.recordings.items():
        store.decisions.set_corrections(id_, corrections)
        refresh(store, store.recordings[id_])
