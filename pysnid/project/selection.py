"""Choose what an export holds: some recordings, some people's items, or some items."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import some
from pysnid.items.item import Item
from pysnid.project.finding import ID, find_recording, find_singer, parse_id
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, SingerId
from pysnid.store.records import Recording
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, crop, intersect, subtract, total_seconds, union

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """An item is exported if it fits each list that is not empty. See `Project.export`."""

    recordings: Sequence[str] = ()
    singers: Sequence[str | SingerId] = ()
    items: Sequence[str | ItemId] = ()

    @property
    def has_excerpts(self) -> bool:
        return bool(self.singers or self.items)


@dataclass(frozen=True)
class Exported:
    """One recording, as an export shows it.

    Attributes
    ----------
    result
        It has only the chosen turns, items and singers.
    numbers
        Each item's place in the whole recording, by its id.
    restricted
        All of the recording's restricted time, whether it was chosen or not.
    kept
        The time that was chosen, or None for all of it.
    has_every_turn
        Whether no turn was left out or cut short.
    """

    recording: Recording
    result: Result
    numbers: Mapping[ItemId | None, int]
    restricted: Sequence[Span]
    kept: Sequence[Span] | None = None
    has_every_turn: bool = True

    @property
    def silent(self) -> tuple[Span, ...]:
        """The time that no audio in the export may hold."""
        left_out = [] if self.kept is None else subtract([Span(0.0, float("inf"))], self.kept)
        return tuple(union([*left_out, *self.restricted]))


def select(store: Store, cast: Cast, selection: Selection) -> list[Exported]:
    """Apply a selection. One that names something unknown, or leaves nothing, is refused."""
    recordings = store.listed()
    if selection.recordings:
        ids = {find_recording(store, name).id for name in selection.recordings}
        recordings = [recording for recording in recordings if recording.id in ids]
    wholes = []
    for recording in recordings:
        result = result_of(store, recording, cast)
        numbers = {item.id: number for number, item in enumerate(result.items, 1)}
        wholes.append(Exported(recording, result, numbers, result.restricted))
    if not selection.has_excerpts:
        return wholes

    singers = {_find_singer(store, wholes, name) for name in selection.singers}
    item_ids = {_find_item(store, wholes, name) for name in selection.items}
    excerpts, shared = [], []
    for whole in wholes:
        items = []
        for item in whole.result.items:
            is_chosen = not item_ids or item.id in item_ids
            if not is_chosen or (singers and singers.isdisjoint(item.singer_ids)):
                continue
            if singers and not singers.issuperset(item.singer_ids):
                shared.append(f"{whole.result.label}:{whole.numbers[item.id]}")
            else:
                items.append(item)
        if items:
            excerpts.append(_excerpt(whole, items, singers))
    note = f"These items have other singers too, so they are left out: {some(shared)}"
    advice = "To export them, choose all of their singers, or choose them by --item alone"
    if not excerpts:
        problem = f". {note}. {advice}" if shared else ""
        raise UserError(f"has no item that fits all that you chose{problem}", store.folder)
    if shared:
        logger.warning("%s. %s", note, advice)
    return excerpts


def _excerpt(whole: Exported, items: Sequence[Item], singers: set[SingerId]) -> Exported:
    """Keep these items. If people were chosen, also leave out any other voice inside them."""
    result, spans = whole.result, [item.span for item in items]
    others = []
    if singers:
        spoken_by_them = [item.span for item in items if not item.kind.is_sung]
        speech = [turn.span for turn in result.turns if turn.sound is Sound.SPEECH]
        others = subtract(speech, spoken_by_them)
        others += [turn.span for turn in result.singing if turn.singer not in singers]
    if seconds := total_seconds(intersect(spans, others)):
        message = "%s: %.1f s of speech or other singers inside the chosen items are left out too"
        logger.info(message, result.file, seconds)
    kept = subtract(spans, others)
    turns = sorted(crop(result.turns, kept), key=lambda turn: (turn.span, turn.label))
    items = [replace(item, turns=tuple(crop(item.turns, kept))) for item in items]
    present = {turn.singer for turn in turns}.union(*(item.singer_ids for item in items))
    people = {id_: person for id_, person in result.singers.items() if id_ in present}
    # Restricted time outside the excerpt is silent anyway, and is about somebody else.
    restricted = intersect(result.restricted, spans)
    excerpt = replace(result, turns=turns, items=items, singers=people, restricted=restricted)
    return replace(whole, result=excerpt, kept=kept, has_every_turn=turns == result.turns)


def _find_singer(store: Store, wholes: Sequence[Exported], name: str | SingerId) -> SingerId:
    if (singer := find_singer(store, name, (whole.recording for whole in wholes))) is not None:
        return singer
    people = (person for whole in wholes for person in whole.result.singers.values())
    choices = some(list(dict.fromkeys(person.display_name for person in people)))
    problem = f"{name!r} sings in none of these recordings; give one of {choices}"
    raise UserError(problem, store.folder)


def _find_item(store: Store, wholes: Sequence[Exported], name: str | ItemId) -> ItemId:
    if (id_ := parse_id(name)) is not None:
        if any(id_ in whole.numbers for whole in wholes):
            return id_
    else:
        label, _, number = str(name).rpartition(":")
        if label:
            recording = find_recording(store, label)
            wholes = [whole for whole in wholes if whole.recording is recording]
        for item_id, item_number in wholes[0].numbers.items() if len(wholes) == 1 else ():
            if item_id and number == str(item_number):
                return item_id
    raise UserError(
        f"{name!r} is no item of these recordings; give the recording and the item's number in "
        f"it, as in side_a:3, or the item's lasting id, as in {ID}17",
        store.folder,
    )
