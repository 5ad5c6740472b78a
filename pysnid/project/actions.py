"""What a person does to something that they have chosen, and the typed edits that it means."""

from collections.abc import Iterable
from dataclasses import dataclass

from pysnid import edits
from pysnid.edits import Edit, Kind, NewSinger, Segment
from pysnid.errors import UserError
from pysnid.items.item import Item
from pysnid.project.questions import telling_apart
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, RecordingId, SingerId
from pysnid.store.edits import SingerRef
from pysnid.store.edits.singers import naming
from pysnid.store.records import NIGHT
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Voices, crop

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
class Action:
    """One press of a key or a button.

    Attributes
    ----------
    verb
        What to do, such as "name" or "move".
    version
        Of the recording or the singer that was shown or, for "undo" and "redo", of the history.
    on, span, singer
        What is chosen: a "turn", an "item" or any "segment"; its times; and the id of its singer.
    singers
        Those whom the person has picked.
    text
        A title, a name, the kind of a mark, or an answer.
    to
        Where it moves to, where it is split, or a question's second segment.
    elsewhere
        The recording that has that segment, or in which a singer is somebody else.
    """

    verb: str
    version: str = ""
    on: str = ""
    span: Span = _NOWHERE
    singer: SingerId | None = None
    singers: tuple[SingerRef, ...] = ()
    text: str = ""
    to: Span = _NOWHERE
    elsewhere: RecordingId = ""


def edits_for_person(action: Action, store: Store) -> list[Edit]:
    """Work out the edits for an action on a singer as a whole, who is chosen from a list."""
    singer, cast = action.singer, Cast(store)
    others = [other for other in action.singers if not isinstance(other, NewSinger)]
    if singer is None or not {singer, *others} <= store.identities.keys():
        raise UserError("that person is no longer in the project; look again")
    match action.verb, others:
        case "name", []:
            heard_in = next((each.id for each in cast.recordings_of(singer)), None)
            return [edits.NameSinger(cast.head(singer), action.text, heard_in)]
        case "merge", [into]:
            return [edits.MergeSingers(singer, into)]
        case "separate", []:
            return [edits.MergeSingers(singer, into=None)]
        case "reject", [other]:
            return [telling_apart(store, singer, other)]
        case "split", [] if store.is_night:
            song = _chosen_item(action, result_of(store, store.recordings[NIGHT]))
            singers = [NewSinger() if id_ == singer else id_ for id_ in song.singer_ids]
            return [edits.SetItem(NIGHT, song.id, singers=singers, confirmed=False)]
        case "split", []:
            return [edits.SplitSinger(action.elsewhere, singer, NewSinger())]
    raise UserError(f"cannot {action.verb} a person")


def edits_for(action: Action, result: Result, store: Store) -> list[Edit]:
    """Work out the edits, given the result that the person had before them."""
    recording, is_item = result.id, action.on == "item"
    match action.verb:
        case "name":
            return _naming(action, result, store)
        case "merge":
            return [_merging(action, result, store)]
        case "separate" if action.singer is not None:
            return [edits.MergeSingers(action.singer, into=None)]
        case "give" if action.singers and is_item:
            item = _item_id(action, result)
            return [edits.SetItem(recording, item, singers=action.singers, alone=True)]
        case "give" if action.singers:
            return [_giving_segment(action, result)]
        case "mark" if action.text in _MARKS:
            kind, sound = _MARKS[action.text]
            if is_item:
                return [edits.SetItem(recording, _item_id(action, result), kind=kind)]
            # Solo and group say how many sing, so they are about every voice at that time.
            kept = _partners(action, result) if isinstance(sound, Sound) else []
            return [edits.SetTurns(recording, [Segment(*action.span, sound)], kept=kept)]
        case "confirm" | "withdraw" if is_item:
            confirmed = action.verb == "confirm"
            return [edits.SetItem(recording, _item_id(action, result), confirmed=confirmed)]
        case "confirm":
            chosen = list(_chosen_singing(action, result))
            return [edits.SetTurns(recording, chosen, kept=_partners(action, result))]
        case "withdraw":
            kept = _partners(action, result)
            return [edits.SetTurns(recording, withdrawn=[action.span], kept=kept)]
        case "move" if is_item:
            return [_moving_item(action, result)]
        case "move" if action.on == "turn":
            return [edits.MoveTurn(recording, action.span, action.to, action.singer)]
        case "title":
            return [edits.SetItem(recording, _item_id(action, result), title=action.text)]
        case "split":
            return [edits.SplitItem(recording, _item_id(action, result), action.to.start)]
        case "join":
            return [_joining(action, result)]
        case "add" if store.is_night:  # A song needs a singer who can then be named.
            guess = [NewSinger()]
            return [edits.SetItem(recording, None, *action.span, singers=guess, confirmed=False)]
        case "add":
            return [edits.SetItem(recording, None, *action.span)]
        case "drop":
            return [edits.RemoveItem(recording, _item_id(action, result))]
        case "finish" | "reopen":
            return [edits.DescribeRecording(recording, checked=action.verb == "finish")]
        case "remove":
            return [edits.RemoveRecording(recording)]
        case "answer" if action.text in _ANSWERS:
            same = _ANSWERS[action.text]
            return [edits.SameSinger(recording, action.span, action.to, same, action.elsewhere)]
    raise UserError(f"cannot {action.verb} {'this ' + action.on if action.on else 'here'}")


def _naming(action: Action, result: Result, store: Store) -> list[Edit]:
    singer, to = _both_singers(action, result, store)
    recording, only_here = store.recordings[result.id], not store.settings.link
    named = naming(store, recording, singer, to, [action.span], only_here, may_respell=True)
    if not store.is_night:
        return [named]
    # Whoever names a solo has listened to it. Naming one of a duet says nothing of the other.
    song = _chosen_item(action, result)
    name = to.name if isinstance(to, NewSinger) else Cast(store).name(to)
    if name and len(song.singer_ids) == 1:
        return [named, edits.SetItem(result.id, song.id, confirmed=True)]
    return [named]


def _merging(action: Action, result: Result, store: Store) -> Edit:
    singer, into = _both_singers(action, result, store)
    if isinstance(into, NewSinger):
        raise UserError(f"nobody is called {into.name}, so nothing was merged")
    if store.settings.link:
        return edits.MergeSingers(singer, into)
    whole = [Span(0.0, result.duration)]
    return naming(store, store.recordings[result.id], singer, into, whole, only_here=True)


def _both_singers(action: Action, result: Result, store: Store) -> tuple[SingerId, SingerRef]:
    """Get the singer of what is chosen, and the one whom the person has picked for them."""
    if action.singer is None or action.singer not in result.singers:
        raise UserError("nobody sings here; choose something that the singer sings")
    match action.singers:
        case [picked] if isinstance(picked, NewSinger) or picked in store.identities:
            return action.singer, picked
    raise UserError("choose one singer, or type one name")


def _giving_segment(action: Action, result: Result) -> Edit:
    """Saying who sings does not take back that they are a group."""
    is_group = {turn.voices for turn in crop(result.singing, [action.span])} == {Voices.GROUP}
    segments = []
    for singer in action.singers:
        if is_group and isinstance(singer, NewSinger):
            singer = NewSinger(singer.name, Voices.GROUP)
        segments.append(Segment(*action.span, singer))
    return edits.SetTurns(result.id, segments, alone=True, kept=_partners(action, result))


def _moving_item(action: Action, result: Result) -> Edit:
    """An edge that has not moved is left out, so that it goes on following the analysis."""
    item, to = _chosen_item(action, result), action.to
    start = None if to.start == round(item.start, 3) else to.start
    end = None if to.end == round(item.end, 3) else to.end
    return edits.SetItem(result.id, item.id, start, end)


def _joining(action: Action, result: Result) -> Edit:
    later = result.items[result.items.index(_chosen_item(action, result)) + 1 :]
    if not later:
        raise UserError("this is the last one, so there is nothing to join it with")
    return edits.JoinItems(result.id, _item_id(action, result), _id_of(later[0]))


def _chosen_singing(action: Action, result: Result) -> Iterable[Segment]:
    for turn in crop(result.singing, [action.span]):
        # Two who sing at once have a turn each, and only one of those is chosen.
        if action.on != "turn" or turn.singer == action.singer:
            yield Segment(*turn.span, turn.singer or turn.voices or Voices.SOLO)


def _partners(action: Action, result: Result) -> list[Segment]:
    """List the turns of others who sing during a chosen turn. A segment is about all who sing."""
    if action.on != "turn" or action.singer is None:
        return []
    partners = []
    for turn in result.singing:
        if turn.singer and turn.singer != action.singer and crop([turn], [action.span]):
            partners.append(Segment(*turn.span, turn.singer))
    return partners


def _chosen_item(action: Action, result: Result) -> Item:
    """Find the item that has the middle of what is chosen or, with nothing chosen, the time."""
    time = sum(action.span) / 2 if action.span.duration else action.to.start
    holding = [item for item in result.items if item.start <= time < item.end]
    if not holding:
        raise UserError("nothing is listed at this time; choose something from the list")
    return next((item for item in holding if item.span == action.span), holding[0])


def _item_id(action: Action, result: Result) -> ItemId:
    return _id_of(_chosen_item(action, result))


def _id_of(item: Item) -> ItemId:
    assert item.id is not None, "every item of a project has one"
    return item.id
