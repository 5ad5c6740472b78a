"""What edits do to singers, and which edits a person means by naming a voice."""

from collections.abc import Sequence
from dataclasses import replace

from pysnid.errors import UserError
from pysnid.formats.annotations.sheet import surest
from pysnid.formats.ids import tidy
from pysnid.names import name_key, names_nobody
from pysnid.store.cast import Cast
from pysnid.store.decisions import SingerId, in_order, joined, outside_own, turn_by
from pysnid.store.edits import Edit, MergeSingers, NameSinger, NewSinger, SingerRef, SplitSinger
from pysnid.store.edits.items import change_item
from pysnid.store.edits.turns import held_singing, sung_with
from pysnid.store.records import Recording
from pysnid.store.results import result_of, voice_turns
from pysnid.store.store import Store
from pysnid.timeline import Span, Turn, Voices, intersect, outside, subtract, total_seconds


def naming(
    store: Store,
    recording: Recording,
    singer: SingerId,
    to: SingerRef,
    chosen: Sequence[Span],
    only_here: bool,
    may_respell: bool = False,
) -> Edit:
    """Work out what a person means who calls one of a recording's singers something else.

    Parameters
    ----------
    to
        Another singer, or a new one that has the name that was typed.
    chosen
        The turns or songs that the person had before them. Whatever else has been confirmed under
        the old name keeps that name.
    only_here
        Whether the singer's other recordings stay as they are.
    may_respell
        Whether a new name for something confirmed is taken for a better spelling, which goes to
        all that is theirs.
    """
    cast = Cast(store)
    singer = cast.head(singer)
    old_name = cast.name(singer)
    if isinstance(to, NewSinger) and name_key(to.name) == name_key(old_name):
        return NameSinger(singer, to.name, recording.id)

    confirmed = _confirmed_spans(store, singer)
    here = confirmed.pop(recording.id, [])
    has_others = bool(confirmed) or total_seconds(subtract(here, chosen)) > 0.01
    is_respelling = may_respell and isinstance(to, NewSinger) and intersect(here, chosen)
    if old_name and has_others and not is_respelling:
        return SplitSinger(recording.id, singer, to, confirmed_within=chosen)
    # An enrolled person lives on in the model, whoever this voice turns out to be.
    is_shared = store.identities[singer].enrolled_as or len(cast.recordings_of(singer)) > 1
    if only_here and is_shared:
        return SplitSinger(recording.id, singer, to)
    if isinstance(to, NewSinger):
        return NameSinger(singer, to.name, recording.id)
    return MergeSingers(singer, to)


def clean_name(text: str) -> str:
    return "" if names_nobody(text) else tidy(text)


def name_singer(store: Store, singer: SingerId, name: str, recording: Recording | None) -> None:
    cast = Cast(store)
    if recording and name and not store.is_night:
        corrections = store.corrections(recording)
        turns = _turns_of(store, recording, cast.head(singer))
        if {turn.singer for turn in turns}.isdisjoint(turn.singer for turn in corrections.decided):
            singing = held_singing(store, recording)
            # A turn that is sung alone shows the voice better than one of a duet.
            solos = [turn for turn in turns if not sung_with(turn, singing)]
            corrections = corrections.anchored(surest(solos or turns, ()))
            store.decisions.set_corrections(recording.id, corrections.with_partners(singing))
    store.decisions.set_singer(singer, replace(store.decisions.singer(singer), name=name))


def anchor_names(store: Store, recording: Recording) -> None:
    """Make sure that each typed name keeps to its voice, whatever a new analysis finds."""
    for singer in Cast(store).singers_in(recording):
        if name := store.decisions.singer(singer).name:
            name_singer(store, singer, name, recording)


def merge_singers(store: Store, singer: SingerId, into: SingerId | None) -> None:
    cast = Cast(store)
    if into is not None:
        if cast.head(into) == cast.head(singer):
            return
        into = cast.head(into)
        _check_alike(cast.voices(singer), cast.voices(into))
        if cast.head(singer) == singer and cast.name(singer) and not cast.name(into):
            singer, into = into, singer  # The name is worth keeping.
    store.decisions.set_singer(singer, replace(store.decisions.singer(singer), merged_into=into))


def split_singer(
    store: Store,
    recording: Recording,
    singer: SingerId,
    to: SingerId,
    confirmed_within: Sequence[Span] | None,
) -> None:
    cast = Cast(store)
    singer = cast.head(singer)
    _check_alike(cast.voices(singer), cast.voices(to))
    store.identities[to].voices = store.identities[to].voices or cast.voices(singer)

    def goes(span: Span, is_confirmed: bool) -> bool:
        return (
            not is_confirmed
            or confirmed_within is None
            or bool(intersect([span], confirmed_within))
        )

    result = result_of(store, recording)
    listed = {item.id for item in store.corrections(recording).items if item.singers}
    for item in result.items:
        has_no_turns = store.is_night or item.id in listed
        if has_no_turns and singer in item.singer_ids and goes(item.span, item.confirmed):
            singers = tuple(to if id_ == singer else id_ for id_ in item.singer_ids)
            change_item(store, recording, result, item, singers=singers, confirmed=item.confirmed)
    if store.is_night:
        return

    turns = [t for t in _turns_of(store, recording, singer) if goes(t.span, t.checked)]
    corrections = store.corrections(recording)
    # Every turn gets an anchor. The voices sound alike, so a free one would go back to its singer.
    anchors = [replace(turn, singer=to) for turn in turns]
    given = {(turn.span, turn.singer) for turn in turns if turn.checked}
    checked = []
    for turn in corrections.turns:
        is_given = (turn.span, turn.singer) in given
        checked.append(turn_by(to, turn.span, checked=True) if is_given else turn)
    corrections = replace(corrections.anchored(anchors), turns=in_order(joined(checked)))
    others = outside_own(held_singing(store, recording), turns)
    given_away = outside(anchors, (turn for turn in corrections.turns if turn.is_bare_mark))
    store.decisions.set_corrections(recording.id, corrections.with_partners([*others, *given_away]))


def has_own_word(store: Store, recording: Recording, singer: SingerId) -> bool:
    """Whether a person has named this singer, or given them a turn, in this very recording."""
    cast = Cast(store)
    decided = store.corrections(recording).decided
    return any(turn.singer and cast.head(turn.singer) == singer for turn in decided)


def _turns_of(store: Store, recording: Recording, singer: SingerId) -> list[Turn]:
    """A singer's turns, under the ids of their voices."""
    cast, turns = Cast(store), voice_turns(store, recording)
    voices = {turn.singer for turn in turns if turn.singer}
    theirs = {voice for voice in voices if cast.singer_of(recording, voice) == singer}
    return [turn for turn in turns if turn.singer in theirs]


def _confirmed_spans(store: Store, singer: SingerId) -> dict[str, list[Span]]:
    """What has been confirmed as a singer's, by recording."""
    cast, confirmed = Cast(store), {}
    for id_, corrections in store.decisions.recordings.items():
        if store.transfers_after(store.recordings[id_]):
            continue  # Its corrections have been carried over, and would count twice.
        voices = {voice for voice in corrections.confirmed_singers if cast.head(voice) == singer}
        spans = [turn.span for turn in corrections.turns if turn.singer in voices]
        for item in corrections.items:
            if item.confirmed and voices.intersection(item.singers or ()):
                spans.append(item.span)
        if spans:
            confirmed[id_] = spans
    return confirmed


def _check_alike(one: Voices | None, other: Voices | None) -> None:
    if one and other and one is not other:
        raise UserError(
            "a soloist cannot be merged with a group; first mark both as solos, or both as groups"
        )
