"""What an edit has changed in every recording, so that a page or a command can say so."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pysnid.formats.item_list import ItemRow
from pysnid.store.cast import Cast
from pysnid.store.decisions import ItemId, RecordingId, SingerId
from pysnid.store.results import Result, result_of
from pysnid.store.store import Store
from pysnid.timeline import Sound, Span, intersect, subtract, total_seconds

_LEAST_SECONDS = 0.05


class Relabelling(NamedTuple):
    """So many seconds of singing were called `before`, and are called `after`.

    An empty name means that nobody sings there, or that a second voice has come or gone.
    """

    before: str
    after: str
    seconds: float


@dataclass(frozen=True)
class RecordingChange:
    """What changed in one recording.

    Attributes
    ----------
    file
        Its file's name.
    relabelled
        The singing that has another singer or another name, the longest first.
    items
        The ids of the items that were added, changed or removed. They are listed only for a
        recording that the edit was about.
    """

    file: str
    relabelled: Sequence[Relabelling] = ()
    items: Sequence[ItemId] = ()


@dataclass(frozen=True)
class Change:
    """What an edit, an undo or a redo did.

    Attributes
    ----------
    description
        The edit in a few words. It is empty if nothing changed.
    recordings
        Every recording that looks different now, by id.
    notes
        What else the person should know, such as that a correction sounds like a slip.
    """

    description: str = ""
    recordings: Mapping[RecordingId, RecordingChange] = field(default_factory=dict)
    notes: Sequence[str] = ()


class Snapshot:
    """A project before an edit. Only the recordings that it is `about` are looked at in full."""

    def __init__(self, store: Store, about: Iterable[RecordingId]) -> None:
        self._store, self._names = store, _names_of_voices(store)
        known = (store.recordings[id_] for id_ in about if id_ in store.recordings)
        self._results = {recording.id: result_of(store, recording) for recording in known}

    def changes(self) -> dict[RecordingId, RecordingChange]:
        store, names, changes = self._store, _names_of_voices(self._store), {}
        for id_ in sorted(names.keys() | self._names.keys()):
            recording, before, after = store.recordings[id_], self._names.get(id_), names.get(id_)
            if before is not None and after is not None and id_ in self._results:
                old, new = self._results[id_], result_of(store, recording)
                if old.version != new.version:
                    changes[id_] = RecordingChange(
                        new.file, _relabelled(old, new), _items(old, new)
                    )
            elif before != after:
                seconds: dict[tuple[str, str], float] = defaultdict(float)
                for voice, heard in recording.heard.items():
                    seconds[(before or {}).get(voice, ""), (after or {}).get(voice, "")] += heard
                changes[id_] = RecordingChange(recording.name, _in_order(seconds))
        return changes


def _names_of_voices(store: Store) -> dict[RecordingId, dict[SingerId, str]]:
    cast, names = Cast(store), {}
    for recording in store.members():
        called = {}
        for voice in recording.heard:
            singer = cast.singer_of(recording, voice)
            is_singer = cast.sound(singer) is Sound.SINGING
            called[voice] = cast.person(recording, singer).display_name if is_singer else ""
        names[recording.id] = called
    return names


def _relabelled(old: Result, new: Result) -> list[Relabelling]:
    def by_name(result: Result) -> dict[str, list[Span]]:
        spans = defaultdict(list)
        for turn in result.singing:
            spans[turn.display_name].append(turn.span)
        return spans

    before, after, seconds = by_name(old), by_name(new), {}
    gained = {name: subtract(spans, before.get(name, [])) for name, spans in after.items()}
    for was, spans in before.items():
        lost = subtract(spans, after.get(was, []))
        for now in gained if lost else ():
            # Each second is handed over once, though two names may change at the same time.
            handed_over = intersect(lost, gained[now])
            seconds[was, now] = total_seconds(handed_over)
            lost, gained[now] = subtract(lost, handed_over), subtract(gained[now], handed_over)
        seconds[was, ""] = total_seconds(lost)
    for now, spans in gained.items():
        seconds["", now] = total_seconds(spans)
    return _in_order(seconds)


def _items(old: Result, new: Result) -> list[ItemId]:
    before, after = ({item.id or 0: ItemRow.of(item) for item in r.items} for r in (old, new))
    return [id_ for id_ in before | after if before.get(id_) != after.get(id_)]


def _in_order(seconds: Mapping[tuple[str, str], float]) -> list[Relabelling]:
    changed = []
    for (before, after), time in seconds.items():
        if before != after and time >= _LEAST_SECONDS:
            changed.append(Relabelling(before, after, round(time, 3)))
    return sorted(changed, key=lambda relabelling: -relabelling.seconds)
