"""The one way to change what people have decided."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pysnid.diarization.result import Answer
from pysnid.errors import UserError
from pysnid.formats.ids import tidy
from pysnid.formats.item_list import ITEM_COLUMNS, SINGER_COLUMNS, TRACK_COLUMNS
from pysnid.formats.recording_list import RECORDING_COLUMNS, RECORDING_LIST
from pysnid.items.item import Kind
from pysnid.store import edits
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, RecordingId, Singer, SingerId, turn_by
from pysnid.store.edits import Edit, NewSinger, Segment, SingerRef
from pysnid.store.edits.checking import check_headings, checked
from pysnid.store.edits.items import (
    ItemEditor,
    find_item,
    join_items,
    move_item,
    remove_item,
    split_item,
)
from pysnid.store.edits.singers import (
    clean_name,
    has_own_word,
    merge_singers,
    name_singer,
    split_singer,
)
from pysnid.store.edits.turns import LeastLike, move_turn, set_accompaniment, set_turns, within
from pysnid.store.records import Recording
from pysnid.store.results import refresh, result_of, voice_turns
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Turn, Voices, clock, intersect, subtract, sung

_MILLISECOND = 0.001


class Editor:
    """Applies a series of edits to a store, and keeps a few words about each.

    Parameters
    ----------
    least_like
        Picks the best turns to hold a voice by. Without it, the surest are taken.
    """

    def __init__(self, store: Store, least_like: LeastLike | None = None) -> None:
        self._store, self._least_like = store, least_like
        self._new_singers: dict[NewSinger, SingerId] = {}
        self.words: list[str] = []

    def apply(self, edit: Edit) -> None:
        """Carry out one edit. After an error the store is half changed, and must be dropped."""
        store, before = self._store, self._store.decisions.copy()
        words = list(self._carry_out(checked(edit)))
        for id_ in before.recordings.keys() | store.decisions.recordings.keys():
            if before.corrections(id_) is not store.decisions.corrections(id_):
                refresh(store, store.recordings[id_])
        if store.decisions != before:
            self.words += words

    def _carry_out(self, edit: Edit) -> Iterable[str]:
        store = self._store
        match edit:
            case edits.SetTurns():
                yield from self._set_turns(edit)
            case edits.MoveTurn():
                recording = self._tape(edit.recording)
                move_turn(store, recording, self._turn_at(recording, edit), edit.to)
                yield f"moving a turn to {_times(edit.to)}"
            case edits.SetAccompaniment():
                recording = self._tape(edit.recording)
                set_accompaniment(store, recording, edit.playing, edit.silent, edit.withdrawn)
                yield from (f"marking instruments at {_times(span)}" for span in edit.playing)
                yield from (f"taking off instruments at {_times(span)}" for span in edit.silent)
            case edits.SetAnnotations():
                was, now = store.decisions.corrections(edit.recording).annotations, edit.annotations
                self._change_corrections(edit.recording, annotations=now)
                # Every ELAN file is kept, but only a second link shows that somebody changed it.
                if replace(was, elan=now.elan) != now or now.elan.count("<MEDIA_DESCRIPTOR") > 1:
                    yield "changing its notes, tiers and links"
            case edits.NameSinger():
                heard_in = self._recording(edit.recording) if edit.recording else None
                singer, name = self._singer(edit.singer), clean_name(edit.name)
                called = self._called(singer, heard_in)
                name_singer(store, singer, name, heard_in)
                yield f"naming {called} as {name}" if name else f"taking the name off {called}"
            case edits.DescribeSinger():
                singer = self._singer(edit.singer)
                if edit.notes is not None:
                    added = edit.notes.keys() - store.decisions.singer(singer).notes.keys()
                    check_headings(added, SINGER_COLUMNS)
                    self._change_singer(singer, notes=dict(edit.notes))
                    yield f"changing the notes on {self._called(singer)}"
                if edit.sound is not None:
                    self._change_singer(singer, sound=edit.sound)
                    yield f"marking {self._called(singer)} as {edit.sound}"
            case edits.MarkSinger():
                singer = self._singer(edit.singer)
                self._change_singer(singer, voices=edit.voices)
                kinds = {Voices.SOLO: "a soloist", Voices.GROUP: "a group", None: "undecided"}
                yield f"marking {self._called(singer)} as {kinds[edit.voices]}"
            case edits.MergeSingers():
                singer = self._singer(edit.singer)
                into = None if edit.into is None else self._singer(edit.into)
                other = self._called(into or Cast(store).head(singer))
                called = self._called(singer)
                yield (
                    f"merging {called} with {other}"
                    if into
                    else f"separating {called} from {other}"
                )
                merge_singers(store, singer, into)
            case edits.SplitSinger():
                recording, singer = self._recording(edit.recording), self._singer(edit.singer)
                to, called = self._singer(edit.to, recording), self._called(singer, recording)
                split_singer(store, recording, singer, to, edit.confirmed_within)
                yield f"changing {called} to {self._called(to, recording)} in {recording.name}"
            case edits.SameSinger():
                (self._answer_on_songs if store.is_night else self._answer)(edit)
                yield f"answering a question about the voice at {clock(edit.first[0])}"
            case edits.SetItem():
                yield from self._set_item(edit)
            case edits.SplitItem():
                yield f"splitting {self._item_called(edit.recording, edit.item)}"
                split_item(store, self._recording(edit.recording), edit.item, edit.time)
            case edits.JoinItems():
                yield f"joining {self._item_called(edit.recording, edit.item)} and its neighbour"
                join_items(store, self._recording(edit.recording), edit.item, edit.other)
            case edits.RemoveItem():
                yield f"removing {self._item_called(edit.recording, edit.item)}"
                remove_item(store, self._recording(edit.recording), edit.item)
            case edits.RemoveRecording():
                if store.is_night:
                    raise UserError(
                        "a night is one recording, which cannot be removed; drop a song instead"
                    )
                self._change_corrections(edit.recording, is_removed=edit.removed)
                verb = "removing" if edit.removed else "putting back"
                yield f"{verb} {self._recording(edit.recording).name}"
            case edits.DescribeRecording():
                yield from self._describe_recording(edit)
            case edits.LimitSingers():
                recording = self._tape(edit.recording)
                self._change_corrections(recording.id, max_singers=edit.max_singers)
                yield f"setting the number of singers in {recording.name}"

    def _describe_recording(self, edit: edits.DescribeRecording) -> Iterable[str]:
        recording = self._recording(edit.recording)
        if edit.notes:
            check_headings(edit.notes, RECORDING_COLUMNS)
            notes = dict(self._store.corrections(recording).notes)
            # A list cannot have two columns whose headings differ only in case or spacing.
            spellings = {
                tidy(heading).lower(): heading for heading in recording_headings(self._store)
            }
            for heading, text in edit.notes.items():
                if not tidy(heading):
                    raise UserError("a note needs a heading, such as 'date'")
                notes[spellings.setdefault(tidy(heading).lower(), tidy(heading))] = text.strip()
            filled = {heading: text for heading, text in notes.items() if text}
            self._change_corrections(recording.id, notes=filled)
            yield f"changing the notes on {recording.name}"
        if edit.checked is not None:
            self._change_corrections(recording.id, is_checked=edit.checked)
            yield f"marking {recording.name} as {'' if edit.checked else 'not '}checked"

    def _set_turns(self, edit: edits.SetTurns) -> Iterable[str]:
        store, recording = self._store, self._tape(edit.recording)
        turns = []
        for segment in edit.segments:
            # An older file may still have the turns of someone who has been forgotten.
            given, restricted = Segment(*segment), store.corrections(recording).restricted
            is_free = not intersect([given.span], restricted)
            for start, end in [given.span] if is_free else subtract([given.span], restricted):
                turns.append(self._as_turn(given._replace(start=start, end=end), recording))
        was_sung = [turn.span for turn in sung(voice_turns(store, recording))]
        kept = [self._as_turn(Segment(*segment), recording) for segment in edit.kept]
        set_turns(store, recording, turns, edit.withdrawn, edit.alone, self._least_like, kept)
        # Singing that a person adds needs an item, even where they once dropped one.
        if recording.hypothesis and (added := subtract((t.span for t in sung(turns)), was_sung)):
            dropped = subtract(store.corrections(recording).dropped, added)
            self._change_corrections(recording.id, dropped=tuple(dropped))
        for turn in turns:
            who = self._called(turn.singer, recording) if turn.singer else turn.label
            who = "no singing" if turn.sound is Sound.SILENCE else who
            if turn.checked:
                yield f"marking {_times(turn.span)} as {who}"
            else:
                yield f"keeping the voice of {who}"
        for span in subtract(edit.withdrawn, (turn.span for turn in turns)):
            yield f"unconfirming {_times(span)}"

    def _set_item(self, edit: edits.SetItem) -> Iterable[str]:
        store, recording, id_ = self._store, self._recording(edit.recording), edit.item
        if id_ is None or edit.start is not None or edit.end is not None:
            id_ = move_item(store, recording, id_, edit.start, edit.end)
            verb = "moving the edges of" if edit.item else "adding"
            yield f"{verb} {self._item_called(recording.id, id_)}"
        called = self._item_called(recording.id, id_)
        is_restricted = find_item(result_of(store, recording), id_).kind is Kind.RESTRICTED
        is_about_voices = (edit.kind, edit.singers, edit.confirmed) != (None, None, None)
        if is_restricted and is_about_voices:
            raise UserError(
                f"{called} is restricted, because its singer has withdrawn consent, so its kind "
                "and singer cannot be changed"
            )
        if edit.kind == Kind.RESTRICTED:
            raise UserError(
                "an item cannot be made restricted by hand; to restrict a person's singing, "
                "forget that person, as `pysnid forget` does"
            )
        item = ItemEditor(store, recording, id_, edit.within, self._least_like)
        if edit.title is not None:
            item.change(title=tidy(edit.title) or ("" if store.is_night else None))
            yield f"changing the title of {called}"
        if edit.notes is not None:
            earlier = find_item(result_of(store, recording), id_).notes
            columns = TRACK_COLUMNS if store.is_night else ITEM_COLUMNS
            check_headings(edit.notes.keys() - earlier.keys(), columns)
            notes = {**earlier, **edit.notes}
            item.change(notes={heading: text for heading, text in notes.items() if text})
            yield f"changing the notes on {called}"
        if edit.confirmed is False and edit.singers is None:
            item.withdraw()
        if edit.kind is not None:
            item.set_kind(edit.kind)
            yield f"marking {called} as {edit.kind}"
        if edit.singers is not None:
            singers = [Cast(store).head(self._singer(ref, recording)) for ref in edit.singers]
            shown = find_item(result_of(store, recording), id_)
            if not (edit.confirmed and tuple(singers) == shown.singer_ids):
                item.set_singers(singers, edit.alone)
            if edit.confirmed is False:
                item.withdraw()
            credit = " & ".join(self._called(singer, recording) for singer in singers)
            yield f"giving {called} to {credit or 'nobody'}"
        if edit.confirmed:
            item.confirm()
        if edit.confirmed is not None:
            yield f"{'confirming' if edit.confirmed else 'unconfirming'} {called}"
        if edit.accompanied is not None:
            item.set_accompanied(edit.accompanied)
            yield f"changing the accompaniment of {called}"

    def _answer(self, edit: edits.SameSinger) -> None:
        """Within a recording the diarizer weighs the answer. Across two, it merges or splits."""
        store, here = self._store, self._tape(edit.recording)
        there = self._tape(edit.elsewhere or edit.recording)
        first, second = within(edit.first, here), within(edit.second, there)
        answer = Answer(first, second, edit.same, "" if there is here else there.id)
        self._change_corrections(here.id, answers=(*store.corrections(here).answers, answer))
        one, other = singer_at(store, here, first), singer_at(store, there, second)
        if there is here or not (one and other):
            return
        if edit.same:
            merge_singers(store, one, other)
        elif edit.same is False and one == other:
            # The singer, and so the name, stays where a person has said who it is.
            is_said_here, is_said_there = (has_own_word(store, r, one) for r in (here, there))
            parting = there if is_said_here else here
            name = Cast(store).name(one) if is_said_here and is_said_there else ""
            split_singer(store, parting, one, self._singer(NewSinger(name), parting), None)

    def _answer_on_songs(self, edit: edits.SameSinger) -> None:
        """Two singers become one, or else the unconfirmed song gets a singer of its own."""
        store, night = self._store, self._recording(edit.recording)
        answer = Answer(within(edit.first, night), within(edit.second, night), edit.same)
        self._change_corrections(night.id, answers=(*store.corrections(night).answers, answer))
        songs, solos = result_of(store, night).items, []
        for span in (answer.first, answer.second):
            solos += [s for s in songs if s.is_solo and s.start <= sum(span) / 2 < s.end]
        if len(solos) != 2 or solos[0] is solos[1]:
            raise UserError("only two songs that each have one singer can be compared")
        (one,), (other,) = (song.singer_ids for song in solos)
        guesses = [song.id for song in solos if not song.confirmed]
        if edit.same:
            merge_singers(store, one, other)
        elif edit.same is False and one == other and guesses:
            self.apply(edits.SetItem(night.id, guesses[0], singers=[NewSinger()], confirmed=False))

    def _as_turn(self, segment: Segment, recording: Recording) -> Turn:
        span, who = within(segment.span, recording, _MILLISECOND), segment.who
        if isinstance(who, Sound):
            if who is Sound.SINGING:
                raise UserError("say who sings, or give Voices.SOLO or Voices.GROUP")
            return Turn(*span, who.value, who, checked=segment.confirmed)
        if isinstance(who, Voices):
            return Turn(*span, who.value, checked=segment.confirmed)
        return turn_by(self._singer(who, recording), span, segment.confirmed)

    def _turn_at(self, recording: Recording, edit: edits.MoveTurn) -> Turn:
        cast, turns = Cast(self._store), voice_turns(self._store, recording)
        alike = [turn for turn in turns if turn.span == edit.span]
        for turn in alike:
            if (turn.singer and cast.singer_of(recording, turn.singer)) == edit.singer:
                return turn
        if not alike:
            raise UserError(f"{recording.name} has no turn at {_times(edit.span)}")
        return alike[0]

    def _singer(self, ref: SingerRef, recording: Recording | None = None) -> SingerId:
        """Get a singer's id, and make the singer if they are new."""
        store = self._store
        if not isinstance(ref, NewSinger):
            if ref not in store.identities:
                raise UserError(f"there is no singer with the id {ref!r}")
            return ref
        if ref not in self._new_singers:
            name = clean_name(ref.name)
            singer = store.new_singer(None if name else ref.voices)
            store.decisions.set_singer(singer, Singer(name, voices=ref.voices if name else None))
            if recording and recording.hypothesis:
                # A person has told them from the others, so linking must not join them again.
                store.identities[singer].is_linked = store.settings.link
            if recording and ref.number and ref.voices:
                label = f"{'group' if ref.voices is Voices.GROUP else 'singer'}{ref.number}"
                if store.settings.link or Cast(store).labelled(label, recording) is None:
                    recording.numbers[singer] = ref.number
            self._new_singers[ref] = singer
        return self._new_singers[ref]

    def _recording(self, id_: RecordingId) -> Recording:
        if id_ not in self._store.recordings:
            raise UserError(f"has no recording with the id {id_!r}", self._store.folder)
        return self._store.recordings[id_]

    def _tape(self, id_: RecordingId) -> Recording:
        if self._store.is_night:
            raise UserError("a night has songs and no turns; change the song instead")
        return self._recording(id_)

    def _change_corrections(self, id_: RecordingId, **changes: Any) -> None:
        corrections = self._store.corrections(self._recording(id_))
        self._store.decisions.set_corrections(id_, replace(corrections, **changes))

    def _change_singer(self, id_: SingerId, **changes: Any) -> None:
        decisions = self._store.decisions
        decisions.set_singer(id_, replace(decisions.singer(id_), **changes))

    def _called(self, singer: SingerId, recording: Recording | None = None) -> str:
        """What to call a singer in a message. It gives nobody a number."""
        store, cast = self._store, Cast(self._store)
        if name := cast.name(singer):
            return name
        if store.settings.link or recording is None:
            if store.identities[singer].number:
                return cast.numbered_label(singer)
            recording = next((r for r in store.members() if singer in r.numbers), None)
        if recording and cast.own_number(recording, singer) and not store.settings.link:
            return cast.person(recording, singer).label
        return "a new singer"

    def _item_called(self, recording: RecordingId, id_: ItemId) -> str:
        result = result_of(self._store, self._recording(recording))
        number = result.items.index(find_item(result, id_)) + 1
        return f"{self._store.item_noun} {number}"


def recording_headings(store: Store) -> list[str]:
    """List the columns that people have added to recordings.csv."""
    headings = list(store.columns.get(RECORDING_LIST, []))
    for corrections in store.decisions.recordings.values():
        headings += corrections.notes
    return list(dict.fromkeys(headings))


def singer_at(store: Store, recording: Recording, span: Span) -> SingerId | None:
    """Find who sings in the middle of a span."""
    middle = (span.start + span.end) / 2
    if store.is_night:
        turns = result_of(store, recording).turns
        return next((turn.singer for turn in turns if turn.start <= middle < turn.end), None)
    for turn in voice_turns(store, recording):
        if turn.singer and turn.start <= middle < turn.end:
            return Cast(store).singer_of(recording, turn.singer)
    return None


def _times(span: Span) -> str:
    return f"{clock(span.start, 1)}-{clock(span.end, 1)}"
