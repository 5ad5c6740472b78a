"""From an act in the page to the store's decisions about one recording."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pysnid.app.collection import Collection
from pysnid.app.desk import Act
from pysnid.diarization.result import Answer
from pysnid.errors import UserError
from pysnid.formats.annotations.names import sound_of, text_of
from pysnid.items.item import Kind
from pysnid.store import items, turns
from pysnid.store.decisions import KnownRecording
from pysnid.store.turns import name_in
from pysnid.timeline import Sound, Span, Turn, Voices, crop, outside, sung

KINDS = {
    "solo": Kind.SOLO,
    "group": Kind.GROUP,
    "speech": Kind.SPEECH,
    "instrument": Kind.INSTRUMENTAL,
}
ANSWERS = {"same": True, "different": False, "unsure": None}


@dataclass(frozen=True)
class Tape:
    id: str
    known: KnownRecording
    collection: Collection | None
    least_like: Callable[[Span, Sequence[Turn]], Sequence[Turn]]
    """Those of some turns that sound the least like a stretch."""

    def do(self, act: Act) -> None:
        known, is_item = self.known, act.on == "item"
        match act.verb:
            case "merge" if not self._has(name_in(act.text)):
                raise act.nobody
            case "name" | "merge":
                self._name(act)
            case "give":
                self._give(act)
            case "mark" if act.text in KINDS and is_item:
                items.set_kind(known, self._item(act), KINDS[act.text])
            case "mark" if act.text in KINDS:
                is_sung = KINDS[act.text].is_sung
                turns.mark(known, act.span, Voices(act.text) if is_sung else Sound(act.text))
            case "confirm" if is_item:
                items.set_confirmed(known, self._item(act), True)
            case "confirm":
                for turn in self._chosen(act):
                    turns.give_turns(known, [turn], turn.marked_name)
            case "move" if is_item:
                items.move_item(known, self._item(act), act.to)
            case "move" if act.on == "turn":
                turns.move_turn(known, self._turn(act), act.to)
            case "title":
                items.set_title(known, self._item(act), act.text)
            case "split":
                items.split_item(known, self._item(act), act.to.start)
            case "join":
                items.join_items(known, self._item(act))
            case "add":
                items.add_item(known, act.span)
            case "drop":
                items.drop_item(known, self._item(act))
            case "answer" if act.text in ANSWERS:
                self._answer(Answer(act.span, act.to, ANSWERS[act.text], act.elsewhere))
            case _:
                raise act.unknown

    def _has(self, name: str) -> bool:
        return bool(
            turns.turns_of(self.known, name) or (self.collection and self.collection.has(name))
        )

    def _name(self, act: Act) -> None:
        old = name_in(act.singer)
        if not (own := turns.turns_of(self.known, old)):
            raise UserError("nobody sings here; choose a turn of the singer")
        if sound_of(act.text) is not Sound.SINGING and not self.collection:
            for turn in own:
                turns.mark(self.known, turn.span, sound_of(act.text))
        elif name_in(act.text) in tuple(Voices):
            raise UserError(f"{act.text} is no name; mark the turns as that instead")
        elif self.collection:
            self.collection.rename(old, act.text)
        else:
            turns.name_voice(self.known, old, act.text or self._unused_label(own[0].voices))

    def _give(self, act: Act) -> None:
        """Without a name, to someone new."""
        known, given = self.known, crop(sung(self.known.corrected()), [act.span])
        given = self._chosen(act) if act.on == "turn" else given
        text = act.text or self._unused_label(given[0].voices if given else None)
        if not turns.turns_of(known, name_in(text)):
            # Or else the rest of each voice would follow, which is what naming is for.
            for old in {name_in(turn.marked_name) for turn in given}:
                rest = outside(turns.turns_of(known, old), [Turn(*act.span, "")])
                if rest and not turns.is_decided(known, old):
                    turns.hold(known, self.least_like(act.span, rest), old)
        if act.on == "item":
            items.set_singer(known, self._item(act), text)
        elif sound_of(text) is not Sound.SINGING:
            turns.mark(known, act.span, sound_of(text))
        else:
            voices = given[0].voices if given else None
            whole = Turn(*turns.within(act.span, known.seconds), "", voices=voices)
            turns.give_turns(known, [whole], text)

    def _answer(self, answer: Answer) -> None:
        turns.within(answer.first, self.known.seconds)
        if answer.elsewhere and self.collection:
            self.collection.heed(self.id, answer)
        else:
            turns.add_answer(self.known, answer._replace(elsewhere=""))

    def _item(self, act: Act) -> int:
        return act.item_in(items.items_of(self.known))

    def _turn(self, act: Act) -> Turn:
        alike = [turn for turn in self.known.corrected() if turn.span == act.span]
        if not alike:
            raise act.unknown
        # Instruments may start and stop with the voice, and two who sing at once with each other.
        return min(alike, key=lambda turn: name_in(text_of(turn)) != name_in(act.singer))

    def _chosen(self, act: Act) -> list[Turn]:
        """The singing in it."""
        return sung(
            [self._turn(act)] if act.on == "turn" else crop(self.known.corrected(), [act.span])
        )

    def _unused_label(self, voices: Voices | None) -> str:
        if self.collection:
            return self.collection.unused_label(voices)
        taken = {turn.label for turn in (*self.known.corrected(), *self.known.work.held)}
        stem = "group" if voices is Voices.GROUP else "singer"
        return next(label for n in itertools.count(1) if (label := f"{stem}{n}") not in taken)
