"""Make a project's singers and hypotheses from results that show only names and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.formats.annotations.names import sound_of
from pysnid.formats.ids import singer_of, tidy
from pysnid.items.item import UNTITLED, Item
from pysnid.names import name_key, names_nobody
from pysnid.store import schema
from pysnid.store.cast import Cast, parse_label
from pysnid.store.decisions import Corrections, ItemCorrection, Singer, SingerId, turn_by
from pysnid.store.identities import accept_songs, enrolled_singer, segments_by_label
from pysnid.store.records import Hypothesis, Recording
from pysnid.store.results import refresh
from pysnid.store.roster import read_index
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, Turn, Voices, subtract, sung

NOT_APPLIED = "-"
"""In place of the digest of the corrections, so that they are laid over the hypothesis."""


@dataclass
class EarlierRoster:
    """Who was who in a linked folder. A singer's place, from 0, is one less than their number.

    Attributes
    ----------
    voices
        For each recording, the label that each voice had there, any name that its turns carried,
        and its singer's place.
    typed
        The name and notes from singers.csv, by place.
    """

    num_singers: int = 0
    groups: set[int] = field(default_factory=set)
    voices: dict[str, list[tuple[str, str, int]]] = field(default_factory=dict)
    typed: dict[int, tuple[str, dict[str, str]]] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "EarlierRoster":
        index = read_index(folder)
        if index is None or index["format_version"] > 3:
            return cls()
        roster = cls(groups=set(index.get("groups", ())))
        for recording, voices in index["recordings"].items():
            roster.voices[recording] = [(str(a), str(b), int(place)) for a, b, place in voices]
        if index["format_version"] == 1:  # Only it has the names and notes.
            for place, singer in enumerate(index["singers"]):
                roster.typed[place] = str(singer["name"]), dict(singer["notes"])
        roster.num_singers = len(roster.typed) or int(index["singers"] or 0)
        return roster


def adopt_singers(store: Store, roster: EarlierRoster) -> None:
    """Make the first singers of a project. Each one's id is their number."""
    carried = {place: name for each in roster.voices.values() for _, name, place in each if name}
    first_called: dict[tuple[str, bool], SingerId] = {}
    for place in range(roster.num_singers):
        is_group = place in roster.groups
        id_ = store.new_singer(Voices.GROUP if is_group else None)
        store.identities[id_].number, store.identities[id_].is_linked = id_, True
        text, notes = roster.typed.get(place, ("", {}))
        singer = Singer(carried.get(place, ""), notes)
        if (other := singer_of(text)) is not None:
            # Of two rows that have each other's label, the earlier one stands for both.
            is_mutual = singer_of(roster.typed.get(other, ("",))[0]) == place
            if other < roster.num_singers and not (is_mutual and place <= other):
                singer = replace(singer, merged_into=other + 1)
        elif sound_of(text) is not Sound.SINGING:
            singer = replace(singer, sound=sound_of(text))
        elif not names_nobody(text):
            singer = replace(singer, name=text)
        if singer.name and not singer.merged_into:
            first = first_called.setdefault((name_key(singer.name), is_group), id_)
            singer = replace(singer, merged_into=None if first == id_ else first)
        store.decisions.set_singer(id_, singer)


def adopt_turns(
    store: Store,
    recording: Recording,
    turns: Sequence[Turn],
    item_spans: Sequence[Span],
    voices: Sequence[tuple[str, str, int]],
    typed_names: set[str] | None,
) -> list[Turn]:
    """Make a result the recording's hypothesis, and return its turns with their singers' ids.

    `voices` are the recording's in the roster. Any name but the `typed_names` came from a model.
    """
    ids, whole = {}, []
    for turn in sung(turns):
        if turn.label not in ids and not turn.is_bare_mark:
            singers = _in_roster(store, turn, voices)
            ids[turn.label] = (
                singers[0] if singers else _new_voice(store, recording, turn, typed_names)
            )
            if len(singers) > 1:
                whole.append(turn.label)
    with_ids, hypothesis = [], []
    for turn in turns:
        singer = ids.get(turn.label) if turn.sound is Sound.SINGING else None
        with_ids.append(replace(turn, singer=singer))
        label = turn_by(singer, turn.span).label if singer else turn.label
        hypothesis.append(replace(with_ids[-1], label=label, name=""))
    for label, spans in segments_by_label(turn for turn in with_ids if turn.singer).items():
        recording.voices[ids[label]] = spans
    recording.hypothesis = store.put(
        schema.HYPOTHESIS, Hypothesis(tuple(hypothesis), tuple(item_spans))
    )
    recording.applied = NOT_APPLIED
    # Which of two merged voices sang each turn is not known, so they are held together.
    merged = [turn for turn in with_ids if turn.singer and turn.label in whole]
    store.decisions.set_corrections(recording.id, store.corrections(recording).anchored(merged))
    refresh(store, recording)
    return with_ids


def named_singer(store: Store, name: str, voices: Voices | None = None) -> SingerId:
    """Find or make the singer of a name that a person typed."""
    if (singer := Cast(store).named(name)) is None:
        singer = store.new_singer(voices)
        store.decisions.set_singer(singer, Singer(name))
    return singer


def adopt_songs(store: Store, night: Recording, songs: Sequence[Item], is_decided: bool) -> None:
    """Make a list of songs a night's hypothesis. One that `is_decided` stays where it lies."""
    ids = accept_songs(store, night, [song.span for song in songs], songs, has_model=True)
    for name, voice in ids.items():
        if label := parse_label(name, is_night=True):
            night.numbers[voice] = label[1]
        elif any(name in s.singers and (s.confirmed or s.confidence is None) for s in songs):
            # It is a person's name for the voice, and not a model's guess.
            store.identities[night.recognised.pop(voice)].enrolled_as = ""
            store.decisions.set_singer(voice, Singer("" if names_nobody(name) else name))
    if is_decided:
        items = []
        for song in songs:
            singers = tuple(ids[name] for name in song.singers) if song.confirmed else None
            items.append(
                ItemCorrection(
                    store.new_item(),
                    song.span,
                    fixed_start=True,
                    fixed_end=True,
                    title=None if song.title and UNTITLED.fullmatch(song.title) else song.title,
                    notes=song.notes,
                    kind=song.kind,
                    singers=singers,
                    confirmed=song.confirmed,
                )
            )
        store.decisions.set_corrections(night.id, with_whole_list(Corrections(), items, night))
    refresh(store, night)


def with_whole_list(
    corrections: Corrections, items: Sequence[ItemCorrection], recording: Recording
) -> Corrections:
    """Earlier releases fixed all of a recording's items at the first edit, and they stay so."""
    whole = Span(0.0, recording.seconds or max((item.span.end for item in items), default=0.0))
    dropped = subtract([whole], (item.span for item in items))
    return replace(corrections, items=tuple(items), dropped=tuple(dropped))


def as_notes(cells: Mapping[str, str]) -> dict[str, str]:
    """A person's column may have the heading of one that our lists have gained since."""
    return {as_heading(heading): text for heading, text in cells.items()}


def as_heading(heading: str) -> str:
    is_ours = heading.lower() in ("version", "items")
    return f"{heading} (note)" if is_ours else heading


def _in_roster(store: Store, turn: Turn, voices: Sequence[tuple[str, str, int]]) -> list[SingerId]:
    """Find the roster's singers whom a turn's label stands for, linked or not."""
    cast = Cast(store)
    if store.settings.link:
        place = singer_of(turn.display_name)
        is_numbered = place is not None and store.identities.get(place + 1)
        singer = place + 1 if place is not None and is_numbered else cast.named(turn.display_name)
        if singer is None:
            return []
        members = [p + 1 for _, _, p in voices if cast.head(p + 1) == cast.head(singer)]
        return members or [singer]
    return [place + 1 for label, _, place in voices if label == turn.label]


def _new_voice(
    store: Store, recording: Recording, turn: Turn, typed_names: set[str] | None
) -> SingerId:
    name = tidy(turn.display_name)
    label = parse_label(name, is_night=False)
    if not (label or names_nobody(name)) and (typed_names is None or name in typed_names):
        return named_singer(store, name, turn.voices)
    voice = store.new_singer(turn.voices)
    if label:
        recording.numbers[voice] = label[1]
    elif not names_nobody(name):
        recording.recognised[voice] = enrolled_singer(store, name)
    return voice
