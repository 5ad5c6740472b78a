"""singers.csv, in which people name and merge the singers of a linked project."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pysnid.formats.annotations.names import sound_of, turn_of, unmarked
from pysnid.formats.ids import singer_of, tidy
from pysnid.formats.item_list import SINGER_COLUMNS, with_own_versions_as_notes
from pysnid.formats.lost_letters import Original, Originals, read_list
from pysnid.formats.spreadsheet import Row, is_resaved
from pysnid.names import name_key, names_nobody
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import SingerId
from pysnid.store.edits import DescribeSinger, Edit, MergeSingers, NameSinger
from pysnid.store.importers.items import RowEdit, changed_notes
from pysnid.store.store import SINGERS, Store
from pysnid.timeline import Sound, Span

THEIR_ITEMS = "items (note)"
"""For what a person typed under `items`, as in a column of their own from before we had one."""

_ITEMS = re.compile(r"(\S+: item [0-9][0-9, ]*(; |$))*")
_STILL_NAMED = (
    "%s:%d: %s is still %s, because the model knows them by that name. Type another name, or "
    "stop using the model, as with --singers none"
)
_OTHER_KIND = (
    "a soloist cannot become a group here, nor a group a soloist; "
    "correct the column `voices` of its turns in turns.tsv"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SingerRow:
    """The cells of a row that people may change."""

    name: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)


SingerList = dict[SingerId, SingerRow]
SINGER_LIST = schema.dict_of(
    int, schema.record_of(SingerRow, name=("name", schema.TEXT), notes=("notes", schema.CELLS))
)


def singer_row(store: Store, cast: Cast, singer: SingerId) -> SingerRow:
    """Make a singer's row. One who is merged shows the other's name or label."""
    decided, head = store.decisions.singer(singer), cast.head(singer)
    if head != singer:
        return SingerRow(cast.name(head) or cast.numbered_label(head), decided.notes)
    is_singer = decided.sound is Sound.SINGING
    return SingerRow(cast.name(singer) if is_singer else decided.sound.value, decided.notes)


def numbered_singers(store: Store) -> dict[int, SingerId]:
    """Get the singers who have a label across the project, by its number."""
    return {each.number: id_ for id_, each in store.identities.items() if each.number}


def read_singer_rows(store: Store, path: Path) -> list[Row]:
    """Read singers.csv, and put back any letters that a spreadsheet has lost."""
    cast, singers = Cast(store), {}
    for number, singer in numbered_singers(store).items():
        singers[f"singer{number}"] = singers[f"group{number}"] = str(singer)
    versions = [
        (version, store.get(SINGER_LIST, blob) or {})
        for version, blob in reversed(store.singer_versions.items())
    ]

    def originals_of(key: str) -> list[Original]:
        rows = [(version, listed[int(key)]) for version, listed in versions if int(key) in listed]
        rows.append(("", singer_row(store, cast, int(key))))
        return [Original({**row.notes, "name": row.name}, stamp=version) for version, row in rows]

    originals = Originals(singers, originals_of, store.columns.get(SINGERS, []), column="label")
    spaced = {column.replace("_", " "): column for column in SINGER_COLUMNS}
    return with_own_versions_as_notes(read_list(path, ("label", "name"), spaced, originals))


def parse_singers(store: Store, rows: Sequence[Row]) -> dict[SingerId, tuple[SingerRow, Row]]:
    numbered = numbered_singers(store)
    parsed: dict[SingerId, tuple[SingerRow, Row]] = {}
    for row in rows:
        name = tidy(row["name"])
        if not name and row["label"].casefold() in ("", "total"):
            continue
        if (singer := _labelled(row["label"], numbered)) is None:
            problem = f"no singer here has the label {row['label'][:40]!r}"
            raise row.error(f"{problem}; type names in the name column only")
        if store.identities[singer].is_forgotten:
            continue
        if singer in parsed and parsed[singer][0].name != name:
            raise row.error(f"{row['label']} has another name on line {parsed[singer][1].line}")
        notes = {heading: text for heading, text in row.added(SINGER_COLUMNS).items() if text}
        if not _ITEMS.fullmatch(row["items"]):
            notes[THEIR_ITEMS] = row["items"]
        parsed[singer] = SingerRow(name, notes), row
    return parsed


def count_changes(before: SingerList, after: SingerList) -> int:
    count = 0
    for singer, row in after.items():
        was = before.get(singer, SingerRow())
        count += (not is_resaved(row.name, was.name)) + len(changed_notes(was.notes, row.notes))
    return count


def singer_edits(
    store: Store, before: SingerList, after: Mapping[SingerId, tuple[SingerRow, Row]]
) -> Iterator[RowEdit]:
    """Work out the edits. Apply each before asking for the next. A deleted row changes nothing."""
    retyped = {}
    for singer, (typed, row) in after.items():
        was = before.get(singer, SingerRow())
        if changed := changed_notes(was.notes, typed.notes):
            notes = {**store.decisions.singer(singer).notes, **changed}
            filled = {heading: text for heading, text in notes.items() if text}
            yield RowEdit(DescribeSinger(singer, notes=filled), row.line)
        if not is_resaved(typed.name, was.name):
            retyped[singer] = typed.name, row

    def turn_of_row(singer: SingerId) -> tuple[bool, bool, int]:
        """Names come first. Of two rows that have each other's label, the earlier one stays."""
        is_label = singer_of(retyped[singer][0]) is not None
        return is_label, Cast(store).head(singer) != singer, -singer if is_label else singer

    waiting = set(retyped)
    for singer in sorted(retyped, key=turn_of_row):
        waiting.discard(singer)
        text, row = retyped[singer]
        for edit in _name_edits(store, singer, text, row, waiting):
            yield RowEdit(edit, row.line)


def _name_edits(
    store: Store, singer: SingerId, text: str, row: Row, waiting: set[SingerId]
) -> Iterator[Edit]:
    """`waiting` are the singers whose names are about to change, so that two may swap theirs."""
    cast, decided = Cast(store), store.decisions.singer(singer)
    if (sound := sound_of(text)) is not Sound.SINGING and not cast.named(text):
        yield DescribeSinger(singer, sound=sound)
        return
    if decided.sound is not Sound.SINGING:
        yield DescribeSinger(singer, sound=Sound.SINGING)
        if not text:
            return  # They get back whatever name they had.

    if singer_of(text) is not None:
        if (other := _labelled(text, numbered_singers(store))) is None:
            raise row.error(
                f"there is no {text} to merge with; type a name, or a label that is in this list"
            )
        yield NameSinger(singer, "")
        yield MergeSingers(singer, None if other == singer else other)
        return
    mark = turn_of(Span(0, 0), text).voices
    if mark and cast.voices(singer) not in (None, mark):
        raise row.error(_OTHER_KIND)
    name = "" if names_nobody(text) else unmarked(text)
    # Another spelling of their own name does not merge them with a namesake.
    is_respelling = cast.head(singer) == singer and name_key(name) == name_key(cast.name(singer))
    other = cast.named(name) if name and not is_respelling else None
    is_alike = other and len({cast.voices(singer), cast.voices(other)} - {None}) < 2
    if is_alike and other != singer and other not in waiting:
        yield MergeSingers(singer, other)
        return
    if decided.merged_into:
        yield MergeSingers(singer, None)
    yield NameSinger(singer, name)
    enrolled_as = store.identities[singer].enrolled_as
    if enrolled_as and not name:
        logger.warning(_STILL_NAMED, row.path, row.line, row["label"], enrolled_as)


def _labelled(label: str, numbered: Mapping[int, SingerId]) -> SingerId | None:
    place = singer_of(label)
    return None if place is None else numbered.get(place + 1)
