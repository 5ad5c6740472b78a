"""The edits that a tape's track list, or its list of performers, leads to.

Which line is which item, and which name is which voice, are guesses. So nothing here confirms a
singer, and nothing overrules a title or a name that a person has given in another way.
"""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pysnid.formats.annotations.matching import some
from pysnid.formats.annotations.names import turn_of, unmarked
from pysnid.formats.files import digest_of
from pysnid.formats.track_list import Entry
from pysnid.items.item import Item, Kind
from pysnid.items.order import SUREST, Request, align, fits_by_singers
from pysnid.names import name_key, names_nobody
from pysnid.store import schema
from pysnid.store.cast import Cast, parse_label
from pysnid.store.decisions import ItemId, SingerId
from pysnid.store.edits import Edit, LimitSingers, NewSinger, Segment, SetItem, SetTurns, SplitItem
from pysnid.store.edits.singers import naming
from pysnid.store.importers.directory import Directory
from pysnid.store.importers.items import RowEdit, newly_listed
from pysnid.store.records import Recording, SavedFile
from pysnid.store.results import result_of
from pysnid.store.store import Store
from pysnid.timeline import Span, Voices, clock, shared_seconds

LISTED_PERFORMERS = "listed performers"
"""The heading of the note for names that no voice in their item could be given."""

_SAME_VOICE = 2.0
"""The log-odds that two solos under one label are by one singer. Two labels give minus this."""
_LENGTH_SPREAD = 0.15
"""The standard deviation of the logarithm of an item's length over that written on a box."""
_NEVER = -30.0
_SCRAP = 0.2
"""The share of the median item's length under which an item is unlikely to be listed."""
_SPOKEN = re.compile(r"\b(announce|interview|introduction|speech|spoken|talk|conversation)", re.I)
_SHORTEST_PART = 2.0
"""Seconds. A start that is nearer to an item's edge does not split it."""

logger = logging.getLogger(__name__)


@dataclass
class _Given:
    """What a file has given to a recording. A corrected copy of that file may change these.

    The `notes` are only digests, so that no text about an item outlives a person who is forgotten.
    """

    titles: dict[ItemId, str] = field(default_factory=dict)
    names: dict[SingerId, str] = field(default_factory=dict)
    notes: dict[ItemId, Mapping[str, str]] = field(default_factory=dict)


_GIVEN = schema.record_of(
    _Given,
    titles=("titles", schema.dict_of(int, schema.TEXT)),
    names=("names", schema.dict_of(int, schema.TEXT)),
    notes=("notes", schema.dict_of(int, schema.CELLS)),
)


class TapeList:
    """One file's entries about one recording. Apply each edit before asking for the next."""

    def __init__(
        self, store: Store, recording: Recording, entries: Sequence[Entry], path: Path
    ) -> None:
        self._store, self._recording, self._entries, self._path = store, recording, entries, path
        self._file = store.saved.setdefault(str(path.resolve()), SavedFile())
        _, blob = self._file.rows.get(self._save_key, ("", ""))
        self._earlier, self._given = store.get(_GIVEN, blob) or _Given(), _Given()
        self._names: dict[str, str] = {}
        """Each listed name, by its key."""
        for entry in entries:
            for name in _real_names(entry):
                self._names.setdefault(name_key(unmarked(name)), name)

    def track_edits(self) -> Iterator[RowEdit]:
        """Give the items their titles, notes and singers, and say what was matched."""
        matched: dict[ItemId, Entry] = {}
        if self._entries[0].start is not None:
            yield from self._match_by_time(matched)
        elif self._entries[0].item is not None:
            by_number = {entry.item: entry for entry in self._entries}
            for number, item in enumerate(self._items(), 1):
                if number in by_number:
                    matched[item.id or 0] = by_number[number]
        else:
            self._match_in_order(matched)
        self._report(matched)
        for number, item in enumerate(self._items(), 1):
            yield from self._title_edits(number, item, matched.get(item.id or 0))
        yield from self._singer_edits(matched)
        self._remember()

    def limit(self) -> RowEdit:
        """Allow as many singers as are listed, and any unlisted group or confirmed singer."""
        store, cast, recording = self._store, Cast(self._store), self._recording
        heard = cast.singers_in(recording)
        unlisted = {singer for singer in heard if cast.voices(singer) is Voices.GROUP}
        if any(map(_is_group, self._names.values())):
            unlisted = set()
        unlisted |= set(map(cast.head, store.corrections(recording).confirmed_singers))
        others = [singer for singer in unlisted if name_key(cast.name(singer)) not in self._names]
        # A confirmed soloist without a name may well be one of the listed people.
        others = [s for s in others if cast.name(s) or cast.voices(s) is Voices.GROUP]
        return RowEdit(LimitSingers(recording.id, len(self._names) + len(others)), None)

    def performer_edits(self) -> Iterator[RowEdit]:
        """Name the voices. Those that are not known get the names in order of appearance."""
        cast = Cast(self._store)
        heard = cast.singers_in(self._recording)
        known = {name_key(cast.name(singer)) for singer in heard} & self._names.keys()
        free = [singer for singer in heard if name_key(cast.name(singer)) not in known]
        free = [singer for singer in free if not self._is_named_by_a_person(singer)]
        guessed, unheard = [], []
        for key, name in self._names.items():
            if key in known:
                continue
            alike = [s for s in free if (cast.voices(s) is Voices.GROUP) == _is_group(name)]
            if alike and (edit := self._naming(alike[0], name)):
                free.remove(alike[0])
                guessed.append(f"{cast.person(self._recording, alike[0]).display_name} is {name}")
                yield RowEdit(edit, None)
            else:
                unheard.append(name)
        if known:
            self._say(f"has {some([self._names[key] for key in sorted(known)])} already")
        if guessed:
            self._say(
                f"going by the order in which they first sing, {'; '.join(guessed)}. "
                "This is a guess, so listen, and confirm or correct it"
            )
        if unheard:
            self._warn(f"no voice was found for {', '.join(unheard)}")
        people = result_of(self._store, self._recording).singers.values()
        if others := [
            each.display_name for each in people if name_key(each.name) not in self._names
        ]:
            self._warn(f"the list does not have {', '.join(others)}, who also sang")
        self._remember()

    # Which entry is which item

    def _match_in_order(self, matched: dict[ItemId, Entry]) -> None:
        items, entries = self._items(), self._entries
        order = [Request(_real_names(entry), entry.title) for entry in entries]
        named = [name for item in items for name in item.singers if name_key(name) in self._names]
        fits = fits_by_singers(order, items, named)
        alike, scraps = np.zeros((len(items), len(items))), _scraps(items)
        for index, item in enumerate(items):
            for line, entry in enumerate(entries):
                if not item.kind.is_sung:
                    fits[index, line] = _fit_of_unsung(item, entry)
                if item.id in scraps and not entry.length:
                    fits[index, line] -= SUREST
                fits[index, line] += self._fit_by_title_and_length(item, entry)
            for other_index, other in enumerate(items):
                if item.is_solo and other.is_solo:
                    is_same = item.singer_ids == other.singer_ids
                    alike[index, other_index] = _SAME_VOICE if is_same else -_SAME_VOICE
        doubtful = []
        for index, placing in enumerate(align(order, alike, fits)):
            if placing.line is not None:
                matched[items[index].id or 0] = entries[placing.line]
            if placing.is_doubtful:
                doubtful.append(str(index + 1))
        if doubtful:
            self._warn(f"the list fits in more than one way; listen to item {', '.join(doubtful)}")

    def _fit_by_title_and_length(self, item: Item, entry: Entry) -> float:
        fit = 0.0
        if self._has_own_title(item) and entry.title:
            # A title that a person typed holds the list in place around it.
            fit += 2 * SUREST if name_key(item.title) == name_key(entry.title) else -1.0
        if entry.length:
            deviations = math.log(item.span.duration / entry.length) / _LENGTH_SPREAD
            fit += max(2 - deviations**2 / 2, -SUREST)
        return fit

    def _match_by_time(self, matched: dict[ItemId, Entry]) -> Iterator[RowEdit]:
        """Times on a box are rough, so they move no edge. They do part two songs found as one."""
        starts = [entry.start or 0.0 for entry in self._entries]
        for entry, start, end in zip(self._entries, starts, [*starts[1:], math.inf], strict=True):
            track, candidates, scraps = Span(start, end), [], _scraps(self._items())
            for item in self._items():
                shared = shared_seconds(item.span, track)
                is_mostly_shared = 2 * shared > min(item.span.duration, track.duration)
                # The last track has no end, so only the item around its start can be its own.
                is_last_part = item.id in matched and shared > 0
                if is_mostly_shared or is_last_part:
                    is_unlikely = item.id in scraps or _fit_of_unsung(item, entry) == _NEVER
                    candidates.append((not is_mostly_shared, is_unlikely, item.span, item.id or 0))
            if not candidates:
                continue
            *_, span, id_ = min(candidates)
            if id_ in matched:
                if not span.start + _SHORTEST_PART <= start <= span.end - _SHORTEST_PART:
                    continue
                yield RowEdit(SplitItem(self._recording.id, id_, start), entry.line)
                id_ = next(item.id or 0 for item in self._items() if item.end > start + 0.01)
            matched[id_] = entry

    def _report(self, matched: dict[ItemId, Entry]) -> None:
        lines, unlisted = [], []
        for number, item in enumerate(self._items(), 1):
            if entry := matched.get(item.id or 0):
                if self._keeps_title(item, entry):
                    entry = replace(entry, title=item.title)
                lines.append(f"\n  item {number} at {clock(item.start)} ({item.kind}): {entry}")
            elif item.kind is not Kind.SPEECH:
                unlisted.append(str(number))
        count = f"{len(matched)} of {len(self._entries)}"
        self._say(f"matched {count} tracks, without confirming any singer{''.join(lines)}")
        for entry in self._entries:
            if entry not in matched.values():
                self._warn(f"no item was found for {str(entry)!r}", entry.line)
        if unlisted and self._entries[0].item is None:
            self._warn(f"the list has no line for item {', '.join(unlisted)}")

    # What the items get

    def _title_edits(self, number: int, item: Item, entry: Entry | None) -> Iterator[RowEdit]:
        id_, title = item.id or 0, entry.title if entry else ""
        if self._keeps_title(item, entry):
            if entry and title and name_key(title) != name_key(item.title):
                kept = f"item {number} keeps your title {item.title!r}"
                self._warn(f"{kept}, although the list has {title!r}", entry.line)
        else:
            self._given.titles[id_] = title
            if title != item.title:
                yield RowEdit(
                    SetItem(self._recording.id, id_, title=title), entry.line if entry else None
                )
        if entry and entry.notes and item.kind is not Kind.RESTRICTED:
            digests = {heading: digest_of(text) for heading, text in entry.notes.items()}
            self._given.notes[id_] = digests
            if headings := newly_listed(digests, self._earlier.notes.get(id_, {}), item.notes):
                notes = {heading: entry.notes[heading] for heading in headings}
                yield RowEdit(SetItem(self._recording.id, id_, notes=notes), entry.line)

    def _singer_edits(self, matched: dict[ItemId, Entry]) -> Iterator[RowEdit]:
        restricted = {item.id for item in self._items() if item.kind is Kind.RESTRICTED}
        credited = {}
        for id_, line in matched.items():
            if _real_names(line) and id_ not in restricted:  # Its line may still have the name.
                credited[id_] = line
        # First each voice gets the name that most of its singing is listed under.
        seconds: Counter[tuple[SingerId, str]] = Counter()
        for item in self._items():
            for singer, name in _paired(item, credited.get(item.id or 0)):
                weight = 1000 if len(item.singer_ids) == 1 else 1  # A duet's order is a guess.
                seconds[singer, name] += round(weight * item.span.duration)
        settled: set[SingerId | str] = set()
        for (singer, name), _ in seconds.most_common():
            key, own_key = name_key(unmarked(name)), name_key(Cast(self._store).name(singer))
            if singer in settled or key in settled or self._is_named_by_a_person(singer):
                continue
            if own_key == key or own_key not in self._names:
                settled |= {singer, key}
                if own_key != key and (edit := self._naming(singer, name)):
                    yield RowEdit(edit, None)

        # Where the list tells apart what the analysis did not, all its solos hold their voices.
        directory, segments = Directory(self._store, self._recording), defaultdict(list)
        for item in self._items():
            pairs = _paired(item, credited.get(item.id or 0))
            is_free = len(pairs) == 1 and not self._is_named_by_a_person(pairs[0][0])
            if is_free and item.kind is not Kind.GROUP and not item.confirmed:
                ((singer, name),) = pairs
                listed = directory.singer(name)
                for turn in item.turns:
                    if turn.singer == singer and not turn.checked:
                        segments[listed != singer].append(Segment(*turn.span, listed, False))
        if segments[True]:
            yield RowEdit(SetTurns(self._recording.id, [*segments[True], *segments[False]]), None)

        for number, item in enumerate(self._items(), 1):
            if entry := credited.get(item.id or 0):
                names, shown = _real_names(entry), set(map(name_key, item.singers))
                if not {name_key(unmarked(name)) for name in names} <= shown:
                    notes = {LISTED_PERFORMERS: " & ".join(names)}
                    heard = f"{item.kind}: {item.credit}" if item.credit else item.kind
                    kept = f"{notes[LISTED_PERFORMERS]} is noted under {LISTED_PERFORMERS!r}"
                    self._warn(f"item {number} stays as it is ({heard}), and {kept}", entry.line)
                    yield RowEdit(SetItem(self._recording.id, item.id, notes=notes), entry.line)

    def _naming(self, singer: SingerId, name: str) -> Edit | None:
        """Give a voice a listed name, unless a soloist would become one with a group."""
        store, cast = self._store, Cast(self._store)
        other = cast.named(unmarked(name), self._recording)
        if other and len({cast.voices(singer), cast.voices(other)} - {None}) > 1:
            return None
        self._given.names[singer] = unmarked(name)
        # A guess may name a nameless voice everywhere, but joins no two people elsewhere.
        only_here = bool(other or cast.name(singer))
        to = other or NewSinger(unmarked(name))
        return naming(store, self._recording, singer, to, [], only_here)

    def _has_own_title(self, item: Item) -> bool:
        return bool(item.title) and item.title != self._earlier.titles.get(item.id or 0)

    def _keeps_title(self, item: Item, entry: Entry | None) -> bool:
        """A row that names its item is a person's word about that item, and no guess."""
        return self._has_own_title(item) and not (entry and entry.item and entry.title)

    def _is_named_by_a_person(self, singer: SingerId) -> bool:
        """Whether they have a typed name that is neither in this list nor from it."""
        name = self._store.decisions.singer(singer).name
        is_from_list = name == self._earlier.names.get(singer) and not any(
            item.confirmed and singer in item.singer_ids for item in self._items()
        )
        return bool(name) and name_key(name) not in self._names and not is_from_list

    def _items(self) -> list[Item]:
        return result_of(self._store, self._recording).items

    @property
    def _save_key(self) -> str:
        return f"list of {self._recording.id}"

    def _remember(self) -> None:
        self._given.names = self._earlier.names | self._given.names
        self._file.rows[self._save_key] = "", self._store.put(_GIVEN, self._given)
        if self._entries[0].start is not None:
            # This marks the file as having this transfer's times.
            self._file.rows[self._recording.id] = "starts", ""

    def _say(self, text: str) -> None:
        self._store.news.append(f"{self._path}: in {self._recording.label}, {text}")

    def _warn(self, text: str, line: int | None = None) -> None:
        place = f"{self._path}:{line}" if line else self._path
        logger.warning("%s: in %s, %s", place, self._recording.label, text)


def _real_names(entry: Entry) -> tuple[str, ...]:
    """Leave out `unknown`, and our own labels, which a cue sheet of ours has as performers."""
    return tuple(n for n in entry.singers if not (names_nobody(n) or parse_label(n, False)))


def _is_group(name: str) -> bool:
    return turn_of(Span(0, 0), name).voices is Voices.GROUP


def _scraps(items: Sequence[Item]) -> set[ItemId | None]:
    """Find the false starts and ends of songs, which are too short for a box to list."""
    music = [item for item in items if item.kind is not Kind.SPEECH]
    usual = np.median([item.span.duration for item in music]) if music else 0.0
    return {item.id for item in music if item.span.duration < _SCRAP * usual}


def _fit_of_unsung(item: Item, entry: Entry) -> float:
    """A box lists tunes as it does songs, but an announcement only under some such word."""
    if item.kind is Kind.SPEECH:
        return SUREST if _SPOKEN.search(entry.title) else _NEVER
    return 0.0 if item.kind is Kind.RESTRICTED else -1.0


def _paired(item: Item, entry: Entry | None) -> list[tuple[SingerId, str]]:
    """Pair an item's voices with its listed names, if there are as many of each."""
    names = list(_real_names(entry)) if entry else []
    if len(names) != len(item.singer_ids):
        return []
    pairs, unknown = [], []
    for singer, shown in zip(item.singer_ids, item.singers, strict=True):
        if own := [name for name in names if name_key(unmarked(name)) == name_key(shown)]:
            pairs.append((singer, own[0]))
            names.remove(own[0])
        else:
            unknown.append(singer)
    return [*pairs, *zip(unknown, names, strict=True)]
