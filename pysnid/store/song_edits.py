"""What a person has changed in a list of songs or items, whichever of our lists they began from."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pysnid.formats.spreadsheet import is_resaved
from pysnid.formats.track_list import TrackList
from pysnid.items.edits import accept_edits, counterpart
from pysnid.items.item import ANONYMOUS, Item, Kind, singers_in

_LABEL_IN_FILE_NAME = re.compile(rf"[0-9]+ ({ANONYMOUS.pattern}(?: & {ANONYMOUS.pattern})?)[ .]")
_PLAIN_FIELDS = {name: name for name in ("start", "end", "confirmed", "kind")}
_PLAIN_FIELDS["accompaniment"] = "accompanied"


def rebase(
    origin: Sequence[Item], saved: Sequence[Item], columns: Collection[str], songs: Sequence[Item]
) -> list[Item]:
    """Today's `songs`, with the changes in these columns that turned `origin` into `saved`."""
    since = [song for song in songs if counterpart(song, origin, songs) is None]
    merged, retyped = [], _retyped(origin, saved, songs)
    for song in saved:
        was = counterpart(song, origin, saved)
        if was is None:
            twin = counterpart(song, since, saved)
            since = [other for other in since if other is not twin]
            merged.append(replace(song, confirmed=song.confirmed or bool(twin and twin.confirmed)))
        elif now := counterpart(was, songs, origin):
            # The list still shows a label here, and its name came from a row that is retyped.
            if ANONYMOUS.fullmatch(was.credit) and not now.confirmed:
                now = replace(now, singers=retyped.get(now.singers, now.singers))
            merged.append(replace(now, **changes_in(was, song, now, columns)))
        elif changes_in(was, song, was, columns):
            merged.append(song)
    return sorted([*merged, *since], key=lambda song: song.span)


def without_guesses(
    edited: Sequence[Item], songs: Sequence[Item], saved: TrackList, credits: Mapping[str, str]
) -> Iterator[Item]:
    """A row of ours confirms nothing by being moved or put back. `credits` are ours, by file."""
    files = {id(row): file for row, file in zip(saved.songs, saved.files, strict=True)}
    for song in edited:
        row, was = counterpart(song, saved.songs, edited), counterpart(song, songs, edited)
        is_ours = (
            row and not row.confirmed and is_resaved(row.credit, credits.get(files[id(row)], ""))
        )
        is_moved = is_ours and (was is None or was.singers != song.singers)
        if row and song.confirmed and (is_moved or row in saved.denied):
            yield replace(song, confirmed=False, confidence=row.confidence if is_ours else None)
        else:
            yield song


def as_it_stands(saved: TrackList) -> list[Item]:
    """A list that we have no memory of. It is all a person's only if it is not one of ours."""
    if saved.columns.isdisjoint({"file", "confidence", "confirmed"}):
        return [replace(song, confirmed=song.is_named) for song in saved.songs]
    # Only a label that lives on in the track's file name shows that a name was typed over it.
    labels = map(_LABEL_IN_FILE_NAME.match, saved.files)
    written = [
        replace(song, singers=singers_in(label[1])) if label and song.is_named else song
        for song, label in zip(saved.songs, labels, strict=True)
    ]
    return accept_edits(written, saved.songs)


def differences(before: Sequence[Item], after: Sequence[Item], noun: str = "song") -> Iterator[str]:
    """In words, each song by its place in the list."""
    for number, song in enumerate(after, 1):
        if (was := counterpart(song, before, after)) is None:
            yield f"a new {noun} {number}"
        elif song.kind is not was.kind and not {song.kind, was.kind} <= {Kind.SOLO, Kind.DUET}:
            yield f"the kind {song.kind} for {noun} {number}"
        elif song.singers != was.singers:
            yield f"{song.credit or 'nobody'} for {noun} {number}"
        elif song.title != was.title:
            yield f"the title of {noun} {number}"
        elif song.span != was.span:
            yield f"the cut of {noun} {number}"
        elif song != was:
            yield f"the marks and notes of {noun} {number}"
    for song in (song for song in before if counterpart(song, after, before) is None):
        yield f"dropping {song.title or f'the {noun} at {song.start:.1f} s'}"


def _retyped(
    origin: Sequence[Item], saved: Sequence[Item], songs: Sequence[Item]
) -> dict[tuple[str, ...], tuple[str, ...]]:
    """The names that have left a list for one that none of today's `songs` has."""
    left, taken = ({song.singers for song in each} for each in (saved, songs))
    pairs = ((counterpart(song, origin, saved), song) for song in saved)
    return {
        was.singers: song.singers
        for was, song in pairs
        if was and was.is_named and was.singers not in left
        if song.is_solo and song.singers not in taken
    }


def changes_in(was: Item, saved: Item, now: Item, columns: Collection[str]) -> dict[str, Any]:
    """A column of ours that is missing says nothing, nor does a spreadsheet's way with a cell."""
    changes: dict[str, Any] = {
        field: getattr(saved, field)
        for column, field in _PLAIN_FIELDS.items()
        if column in columns and getattr(saved, field) != getattr(was, field)
    }
    if "singer" in columns and not is_resaved(saved.credit, was.credit):
        changes["singers"] = saved.singers
    if "title" in columns and not is_resaved(saved.title, was.title):
        changes["title"] = saved.title
    cells = {heading: saved.notes.get(heading, "") for heading in [*was.notes, *saved.notes]}
    if typed := {h: t for h, t in cells.items() if not is_resaved(t, was.notes.get(h, ""))}:
        changes["notes"] = {h: text for h, text in {**now.notes, **typed}.items() if text}
    return changes
