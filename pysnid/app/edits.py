"""What the page asks for, and the typed edits that it means."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from pysnid import edits
from pysnid.edits import Edit, Kind, NewSinger, Segment
from pysnid.errors import UserError
from pysnid.formats.ids import tidy
from pysnid.items.item import Item
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, RecordingId, SingerId
from pysnid.store.edits import SingerRef
from pysnid.store.edits.singers import clean_name, naming
from pysnid.store.results import Result
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Voices, crop

LONGEST_TEXT = 300
MOST_SINGERS = 20

_MARKS: dict[str, tuple[Kind, Voices | Sound]] = {
    "solo": (Kind.SOLO, Voices.SOLO),
    "group": (Kind.GROUP, Voices.GROUP),
    "speech": (Kind.SPEECH, Sound.SPEECH),
    "instrument": (Kind.INSTRUMENTAL, Sound.INSTRUMENT),
}
"""What each mark means for an item, and for a turn or any other segment."""
_ANSWERS = {"same": True, "different": False, "unsure": None}
_NOWHERE = Span(0.0, 0.0)


@dataclass(frozen=True)
class EditRequest:
    """One press of a key in the page.

    Attributes
    ----------
    verb
        What to do, such as "name" or "move".
    version
        Of the recording as the person saw it or, for "undo" and "redo", of the history.
    on, span, singer
        What is chosen: a "turn", an "item" or any "segment"; its times; and the id of its singer.
    singers
        Those whom the person has picked. The page sends an id for somebody who is known, and a
        name, which may be empty, for somebody new.
    text
        A title, the kind of a mark, an answer, or the name of a model.
    to
        Where it moves to, where it is split, or a question's second segment.
    elsewhere
        The recording that has that segment.
    """

    verb: str
    version: str
    on: str = ""
    span: Span = _NOWHERE
    singer: SingerId | None = None
    singers: tuple[SingerRef, ...] = ()
    text: str = ""
    to: Span = _NOWHERE
    elsewhere: RecordingId = ""

    @classmethod
    def read(cls, sent: object) -> Self:
        """Check the JSON that the page has sent."""
        if not (isinstance(sent, dict) and {"verb", "version"} <= sent.keys() <= _READERS.keys()):
            raise UserError("the page sent an edit that this pysnid does not know; reload it")
        return cls(**{name: _READERS[name](value) for name, value in sent.items()})


def edits_for(request: EditRequest, result: Result, store: Store) -> list[Edit]:
    """Work out the edits, given the result that the person had before them."""
    recording, is_item = result.id, request.on == "item"
    match request.verb:
        case "name":
            return _naming(request, result, store)
        case "merge":
            return [_merging(request, result, store)]
        case "separate" if request.singer is not None:
            return [edits.MergeSingers(request.singer, into=None)]
        case "give" if request.singers and is_item:
            item = _item_id(request, result)
            return [edits.SetItem(recording, item, singers=request.singers, alone=True)]
        case "give" if request.singers:
            return [_giving_segment(request, result)]
        case "mark" if request.text in _MARKS:
            kind, sound = _MARKS[request.text]
            if is_item:
                return [edits.SetItem(recording, _item_id(request, result), kind=kind)]
            # Solo and group say how many sing, so they are about every voice at that time.
            kept = _partners(request, result) if isinstance(sound, Sound) else []
            return [edits.SetTurns(recording, [Segment(*request.span, sound)], kept=kept)]
        case "confirm" | "withdraw" if is_item:
            confirmed = request.verb == "confirm"
            return [edits.SetItem(recording, _item_id(request, result), confirmed=confirmed)]
        case "confirm":
            chosen = list(_chosen_singing(request, result))
            return [edits.SetTurns(recording, chosen, kept=_partners(request, result))]
        case "withdraw":
            kept = _partners(request, result)
            return [edits.SetTurns(recording, withdrawn=[request.span], kept=kept)]
        case "move" if is_item:
            return [_moving_item(request, result)]
        case "move" if request.on == "turn":
            return [edits.MoveTurn(recording, request.span, request.to, request.singer)]
        case "title":
            return [edits.SetItem(recording, _item_id(request, result), title=request.text)]
        case "split":
            return [edits.SplitItem(recording, _item_id(request, result), request.to.start)]
        case "join":
            return [_joining(request, result)]
        case "add" if store.is_night:  # A song needs a singer who can then be named.
            guess = [NewSinger()]
            return [edits.SetItem(recording, None, *request.span, singers=guess, confirmed=False)]
        case "add":
            return [edits.SetItem(recording, None, *request.span)]
        case "drop":
            return [edits.RemoveItem(recording, _item_id(request, result))]
        case "answer" if request.text in _ANSWERS:
            same = _ANSWERS[request.text]
            return [edits.SameSinger(recording, request.span, request.to, same, request.elsewhere)]
    raise UserError(f"cannot {request.verb} {'this ' + request.on if request.on else 'here'}")


def _naming(request: EditRequest, result: Result, store: Store) -> list[Edit]:
    singer, to = _both_singers(request, result, store)
    recording, only_here = store.recordings[result.id], not store.settings.link
    named = naming(store, recording, singer, to, [request.span], only_here, may_respell=True)
    if not store.is_night:
        return [named]
    # Whoever names a solo has listened to it. Naming one of a duet says nothing of the other.
    song = _chosen_item(request, result)
    name = to.name if isinstance(to, NewSinger) else Cast(store).name(to)
    if name and len(song.singer_ids) == 1:
        return [named, edits.SetItem(result.id, song.id, confirmed=True)]
    return [named]


def _merging(request: EditRequest, result: Result, store: Store) -> Edit:
    singer, into = _both_singers(request, result, store)
    if isinstance(into, NewSinger):
        raise UserError(f"nobody is called {into.name}, so nothing was merged")
    if store.settings.link:
        return edits.MergeSingers(singer, into)
    whole = [Span(0.0, result.duration)]
    return naming(store, store.recordings[result.id], singer, into, whole, only_here=True)


def _both_singers(request: EditRequest, result: Result, store: Store) -> tuple[SingerId, SingerRef]:
    """Get the singer of what is chosen, and the one whom the person has picked for them."""
    if request.singer is None or request.singer not in result.singers:
        raise UserError("nobody sings here; choose a turn of the singer")
    match request.singers:
        case [picked] if isinstance(picked, NewSinger) or picked in store.identities:
            return request.singer, picked
    raise UserError("choose one singer, or type one name")


def _giving_segment(request: EditRequest, result: Result) -> Edit:
    """Saying who sings does not take back that they are a group."""
    is_group = {turn.voices for turn in crop(result.singing, [request.span])} == {Voices.GROUP}
    segments = []
    for singer in request.singers:
        if is_group and isinstance(singer, NewSinger):
            singer = NewSinger(singer.name, Voices.GROUP)
        segments.append(Segment(*request.span, singer))
    return edits.SetTurns(result.id, segments, alone=True, kept=_partners(request, result))


def _moving_item(request: EditRequest, result: Result) -> Edit:
    """An edge that has not moved is left out, so that it goes on following the analysis."""
    item, to = _chosen_item(request, result), request.to
    start = None if to.start == round(item.start, 3) else to.start
    end = None if to.end == round(item.end, 3) else to.end
    return edits.SetItem(result.id, item.id, start, end)


def _joining(request: EditRequest, result: Result) -> Edit:
    later = result.items[result.items.index(_chosen_item(request, result)) + 1 :]
    if not later:
        raise UserError("this is the last item, so there is none to join it with")
    return edits.JoinItems(result.id, _item_id(request, result), _id_of(later[0]))


def _chosen_singing(request: EditRequest, result: Result) -> Iterable[Segment]:
    for turn in crop(result.singing, [request.span]):
        # Two who sing at once have a turn each, and only one of those is chosen.
        if request.on != "turn" or turn.singer == request.singer:
            yield Segment(*turn.span, turn.singer or turn.voices or Voices.SOLO)


def _partners(request: EditRequest, result: Result) -> list[Segment]:
    """List the turns of others who sing during a chosen turn. A segment is about all who sing."""
    if request.on != "turn" or request.singer is None:
        return []
    partners = []
    for turn in result.singing:
        if turn.singer and turn.singer != request.singer and crop([turn], [request.span]):
            partners.append(Segment(*turn.span, turn.singer))
    return partners


def _chosen_item(request: EditRequest, result: Result) -> Item:
    """Find the item that is split, or that has the middle of what is chosen."""
    time = request.to.start if request.verb == "split" else sum(request.span) / 2
    holding = [item for item in result.items if item.start <= time < item.end]
    if not holding:
        raise UserError("there is no item here; choose one, or add one")
    return next((item for item in holding if item.span == request.span), holding[0])


def _item_id(request: EditRequest, result: Result) -> ItemId:
    return _id_of(_chosen_item(request, result))


def _id_of(item: Item) -> ItemId:
    assert item.id is not None, "every item of a project has one"
    return item.id


# Reading the JSON


def _read_text(sent: object) -> str:
    if not isinstance(sent, str) or len(sent) > LONGEST_TEXT:
        raise UserError(f"a name or title is text of up to {LONGEST_TEXT} characters")
    return tidy(sent)


def _read_span(sent: object) -> Span:
    match sent:
        case [int() | float() as start, int() | float() as end]:
            if max(abs(start), abs(end)) < 1e9 and math.isfinite(start + end):
                return Span(round(float(start), 3), round(float(end), 3))
    raise UserError("a segment is two times in seconds")


def _read_singer(sent: object) -> SingerId | None:
    if sent is None or type(sent) is int:
        return sent
    raise UserError("a singer's id is a whole number")


def _read_singers(sent: object) -> tuple[SingerRef, ...]:
    if not isinstance(sent, list) or len(sent) > MOST_SINGERS:
        raise UserError(f"the singers are a list of up to {MOST_SINGERS} ids and names")
    singers: list[SingerRef] = []
    for singer in sent:
        singers.append(singer if type(singer) is int else NewSinger(clean_name(_read_text(singer))))
    return tuple(singers)


_READERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(("verb", "version", "on", "text", "elsewhere"), _read_text),
    "span": _read_span,
    "to": _read_span,
    "singer": _read_singer,
    "singers": _read_singers,
}
