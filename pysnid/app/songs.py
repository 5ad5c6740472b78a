"""From an act in the page to a night's list of songs."""

from collections.abc import Sequence
from dataclasses import replace

from pysnid.app.acts import KINDS
from pysnid.app.desk import Act
from pysnid.errors import UserError
from pysnid.items.edits import accept_edits
from pysnid.items.item import ANONYMOUS, Item, singers_in
from pysnid.store.turns import within
from pysnid.timeline import Span, subtract


def songs_after(act: Act, songs: Sequence[Item], duration: float) -> list[Item]:
    if act.verb == "add":
        added = Item(*within(act.span, duration), (_unused(songs),))
        return _placed(added, songs, duration)
    index = act.item_in(songs)
    song, before, after = songs[index], songs[:index], songs[index + 1 :]
    changed: Sequence[Item]
    match act.verb:
        case "merge" if not any(act.text in each.singers for each in songs):
            raise act.nobody
        case "name" | "merge" if act.singer in song.singers:
            name = act.text or _unused(songs)
            is_named = act.verb == "name" and not ANONYMOUS.fullmatch(name) and not song.singers[1:]
            song = replace(song, confirmed=song.confirmed or is_named)
            return [_renamed(each, act.singer, name) for each in (*before, song, *after)]
        case "give":
            credited = song.credited_to(singers_in(act.text) or (_unused(songs),))
            changed = [replace(credited, confirmed=True, confidence=None)]
        case "mark" if act.text in KINDS:
            kind = KINDS[act.text]
            if kind.is_sung and not song.singers:
                song = replace(song, singers=(_unused(songs),), confirmed=False)
            changed = accept_edits([song], [replace(song, kind=kind)])
        case "confirm":
            changed = [replace(song, confirmed=True)]
        case "title":
            changed = [replace(song, title=act.text)]
        case "move":
            return _placed(_at(song, act.to, duration), [*before, *after], duration)
        case "split":
            second = _at(replace(song, title="", notes={}), Span(act.to.start, song.end), duration)
            changed = [_at(song, Span(song.start, act.to.start), duration), second]
        case "join" if after:
            title, notes = song.title or after[0].title, {**after[0].notes, **song.notes}
            end = max(song.end, after[0].end)
            changed, after = [replace(song, end=end, title=title, notes=notes)], after[1:]
        case "join":
            raise UserError("this is the last song, so there is none to join it with")
        case "drop":
            changed = []
        case _:
            raise act.unknown
    return [*before, *changed, *after]


def _renamed(song: Item, old: str, new: str) -> Item:
    if old not in song.singers:
        return song
    names = (name for own in song.singers for name in (singers_in(new) if own == old else [own]))
    return song.credited_to(tuple(dict.fromkeys(names)))


def _at(song: Item, span: Span, duration: float) -> Item:
    start, end = within(span, duration)
    return replace(song, start=start, end=end)


def _placed(song: Item, others: Sequence[Item], duration: float) -> list[Item]:
    """A neighbour in its way is shortened."""
    placed = [song]
    for other in others:
        if not (left := subtract([other.span], [song.span])):
            raise UserError(f"that would cover the song at {other.start:g} s; join them instead")
        placed += (_at(other, span, duration) for span in left)
    return sorted(placed, key=lambda each: each.span)


def _unused(songs: Sequence[Item]) -> str:
    taken = {name for song in songs for name in song.singers}
    return next(label for n in range(1, len(taken) + 2) if (label := f"Singer {n}") not in taken)
