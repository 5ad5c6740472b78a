"""Choose what an export holds: some recordings, some people's items, or some items."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.matching import some
from pysnid.items.item import Item, Kind
from pysnid.names import name_key
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, SingerId
from pysnid.store.records import Recording
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, crop, intersect, subtract, total_seconds, union

_ID = "id:"
"""It marks a lasting id, which a bare number could not be told from."""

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
        ids = {_find_recording(store, name).id for name in selection.recordings}
        recordings = [recording for recording in recordings if recording.id in ids]
    wholes = []
    for recording in recordings:
        result = result_of(store, recording, cast)
        if store.is_night:  # Talk is no track.
            result = replace(result, items=[s for s in result.items if s.kind is not Kind.SPEECH])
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


def _find_recording(store: Store, name: str) -> Recording:
    """As `find_recording`, but also by the lasting id that Python and the catalogue give."""
    labels = {recording.label for recording in store.members()}
    for recording in store.members():
        if name == recording.id and name not in labels:
            return recording
    return find_recording(store, name)


def find_recording(store: Store, name: str) -> Recording:
    """Find a recording by its label, its file's name or its file's path."""
    path, members = os.path.abspath(name), store.members()  # noqa: PTH100
    fitting = [each for each in members if name == each.label or path == each.files[0].path]
    fitting = fitting or [each for each in members if name in (each.name, Path(each.name).name)]
    if len(fitting) != 1:
        labels = ", ".join(recording.label for recording in (fitting or members)[:10])
        problem = "fits several recordings" if fitting else "is none of the recordings"
        raise UserError(f"{name!r} {problem}; give one of {labels}", store.folder)
    return fitting[0]


def _find_singer(store: Store, wholes: Sequence[Exported], name: str | SingerId) -> SingerId:
    text = f"{_ID}{name}" if isinstance(name, int) else name
    fitting: dict[SingerId, str] = {}
    everyone: dict[str, None] = {}
    for whole in wholes:
        for id_, person in whole.result.singers.items():
            everyone[person.display_name] = None
            if name_key(text) in {
                *map(name_key, (person.label, person.display_name)),
                f"{_ID}{id_}",
            }:
                fitting.setdefault(id_, f"{_ID}{id_} in {whole.result.label}")
    if not fitting:
        problem = f"{text!r} sings in none of these recordings; give one of {some(list(everyone))}"
        raise UserError(problem, store.folder)
    if len(fitting) > 1:
        choices = some(list(fitting.values()))
        raise UserError(f"{text!r} fits several people; give an id: {choices}", store.folder)
    return next(iter(fitting))


def _find_item(store: Store, wholes: Sequence[Exported], name: str | ItemId) -> ItemId:
    text = f"{_ID}{name}" if isinstance(name, int) else name
    recording, _, number = text.rpartition(":")
    is_id = f"{recording}:" == _ID
    if recording and not is_id:
        id_ = _find_recording(store, recording).id
        wholes = [whole for whole in wholes if whole.recording.id == id_]
    if is_id or len(wholes) == 1:
        for whole in wholes:
            for item_id, item_number in whole.numbers.items():
                if item_id and number == str(item_id if is_id else item_number):
                    return item_id
    raise UserError(
        f"{text!r} is no item of these recordings; give the recording and the item's number in "
        f"it, as in side_a:3, or the item's lasting id, as in {_ID}17",
        store.folder,
    )
