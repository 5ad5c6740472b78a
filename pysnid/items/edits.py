"""What follows from a person's edits to a list of songs."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pysnid.items.item import ANONYMOUS, Item, Kind

logger = logging.getLogger(__name__)


def accept_edits(before: Sequence[Item], after: Sequence[Item]) -> list[Item]:
    """The edited list, with each new name confirmed and passed on to that voice's other songs."""
    originals = [counterpart(song, before, after) for song in after]
    # A row that was copied to split a song brings our guess with it.
    songs = [
        _accepted(song, original or _closest(song, before) or Item(*song.span))
        for song, original in zip(after, originals, strict=True)
    ]
    return _passed_on(originals, songs)


def keep_names(heard: Sequence[Item], listed: Sequence[Item]) -> list[Item]:
    """The listed songs, where those still without a name take the one just heard in them.

    A guess that is in doubt gives way to a name that is not.
    """
    songs = []
    for song, new in zip(listed, heard, strict=True):
        is_bettered = song.is_in_doubt and new.is_named and not new.is_in_doubt
        if song.confirmed or not song.kind.is_sung or (song.is_named and not is_bettered):
            songs.append(song)
        else:
            songs.append(
                replace(song, singers=new.singers, kind=new.kind, confidence=new.confidence)
            )
    return _passed_on(heard, songs)


def counterpart(song: Item, before: Sequence[Item], after: Sequence[Item]) -> Item | None:
    """The song that this one was made from. Rows get sorted and retimed, so time decides."""
    original = _closest(song, before)
    return original if original and _closest(original, after) is song else None


def _accepted(song: Item, source: Item) -> Item:
    """Of the singers and the kind, the one that was left as it was follows the other."""
    if song.singers != source.singers:
        song = song.credited_to(song.singers) if song.kind is source.kind else song
        return replace(song, confirmed=True, confidence=None) if song.singers else song
    if song.kind is not source.kind and not song.kind.is_sung:
        return replace(song, singers=(), confidence=None)
    if song.kind is not source.kind and song.kind is Kind.SOLO:
        return replace(song, singers=song.singers[:1])
    return song


def _closest(song: Item, others: Sequence[Item]) -> Item | None:
    def overlap(other: Item) -> float:
        shared = min(song.end, other.end) - max(song.start, other.start)
        # A row that swallowed the next one is still itself.
        return (shared > 0 and song.start == other.start) + shared / (
            song.span.duration + other.span.duration
        )

    return max((other for other in others if overlap(other) > 0), key=overlap, default=None)


def _passed_on(originals: Sequence[Item | None], songs: Sequence[Item]) -> list[Item]:
    """The songs, where an anonymous voice that was given one real name has it throughout."""
    taken = {name.casefold() for song in originals if song for name in song.singers}
    given = defaultdict(set)
    for original, song in zip(originals, songs, strict=True):
        # To give a song to someone who is in the list already corrects that song alone.
        is_new_name = song.is_named and song.credit.casefold() not in taken
        is_new_name = is_new_name and not song.is_in_doubt
        is_one = len(song.singers) == 1
        if original and ANONYMOUS.fullmatch(original.credit) and is_one and is_new_name:
            given[original.credit].add(song.credit)
    for label, names in given.items():
        if len(names) > 1:
            logger.info("%s now has several names, so their other songs keep the label", label)
    chosen = {label: names.pop() for label, names in given.items() if len(names) == 1}
    return [replace(s, singers=tuple(chosen.get(name, name) for name in s.singers)) for s in songs]
