"""Say in sentences all that an edit has changed, in the open recording and in any other."""

from collections import defaultdict
from collections.abc import Iterator

from pysnid.items.item import Item
from pysnid.project.changes import Change, RecordingChange, Relabelling
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import clock

_LEAST_SHIFT = 0.05
"""Seconds. An edge that has moved by less has only been rounded."""


def changes_in_words(store: Store, change: Change, before: Result | None) -> list[str]:
    """`before` is the open recording as it was. Its changes come first."""
    sentences: list[str] = []
    if before and before.id in change.recordings:
        after = result_of(store, store.recordings[before.id])
        sentences += _items(before, after, store.is_night)
        if store.is_night:
            sentences += _credits(before, after)
        else:
            relabelled = change.recordings[before.id].relabelled
            sentences += [f"{_relabelling(each)}." for each in relabelled if each.seconds >= 0.5]
    for id_, elsewhere in change.recordings.items():
        if not (before and id_ == before.id):
            sentences.append(_elsewhere(elsewhere))
    return sentences


def _items(before: Result, after: Result, is_night: bool) -> Iterator[str]:
    noun = "song" if is_night else "item"
    for number, item in enumerate(after.items, 1):
        called = f"“{item.title}”" if item.title else f"The {noun} at {clock(item.start)}"
        called = called if item.title or is_night else f"Item {number}"
        if (old := before.item(item.id or 0)) is None:
            yield f"{called} is new, from {clock(item.start)} to {clock(item.end)}."
        elif edges := _moved_edges(old, item):
            yield f"{called} now {edges}."
    for item in before.items:
        if after.item(item.id or 0) is None:
            yield f"The {noun} that began at {clock(item.start)} is no longer listed by itself."


def _moved_edges(old: Item, new: Item) -> str:
    moved = []
    if abs(new.start - old.start) >= _LEAST_SHIFT:
        moved.append(f"starts at {clock(new.start)}")
    if abs(new.end - old.end) >= _LEAST_SHIFT:
        moved.append(f"ends at {clock(new.end)}")
    return " and ".join(moved)


def _credits(before: Result, after: Result) -> Iterator[str]:
    titles = defaultdict(list)
    for song in after.items:
        old = before.item(song.id or 0)
        if old and song.singers and old.credit != song.credit:
            titles[song.credit].append(f"“{song.title}”")
    for credit, (*others, last) in titles.items():
        songs = f"{', '.join(others)} and {last} are" if others else f"{last} is"
        yield f"{songs} now sung by {credit}."


def _elsewhere(change: RecordingChange) -> str:
    if not change.relabelled:
        return f"{change.file} has changed."
    return f"In {change.file}, {', and '.join(map(_relabelling, change.relabelled))}."


def _relabelling(relabelling: Relabelling) -> str:
    before, after, seconds = relabelling
    return f"{clock(seconds)} of {before or 'other sound'} is now {after or 'not sung'}"
