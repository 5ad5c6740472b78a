"""singers.csv, in which people name and merge the singers of a linked collection."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.names import sound_of, tidy, turn_of, unmarked
from pysnid.formats.files import digest
from pysnid.formats.ids import label_of, singer_of
from pysnid.formats.lost_letters import Original, Originals, read_list
from pysnid.formats.roster import INDEX, START_AFRESH, Roster, read_roster, write_roster
from pysnid.formats.spreadsheet import Row, is_resaved, write_spreadsheet
from pysnid.store.decisions import SingerRow
from pysnid.store.output import SINGERS, Output
from pysnid.timeline import Sound, Span, Voices, voices_of_label

COLUMNS = ("label", "name", "recordings", "time_sung", "longest_turn", "items")
_ITEMS = re.compile(r"(\S+: item [0-9][0-9, ]*(; |$))*")
_THEIR_ITEMS = "items (note)"
"""For what a person typed under `items`, as in a column of their own from before we had one."""
_STILL_NAMED = (
    "%s:%d: %s is still %s, a name that its turns have from a model or from corrections; "
    "change it there, or type another name"
)
_OTHER_KIND = (
    "a soloist cannot become a group here, nor a group a soloist; "
    "correct the column `voices` of its turns in turns.tsv"
)

logger = logging.getLogger(__name__)


@dataclass
class Tally:
    """What one singer sings in the recordings at hand."""

    recordings: int = 0
    seconds: float = 0.0
    longest: tuple[float, str, float] = (0.0, "", 0.0)
    """The duration, recording and start of the longest turn."""
    items: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The numbers of their items, by recording."""


def take_singers(output: Output, links: bool = True) -> Roster:
    """Take in the edits to singers.csv, and return the roster that they are about.

    A run that `links` needs that roster. Any other leaves a sheet without one for later.
    """
    folder, decisions = output.folder, output.decisions
    has_roster, has_sheet = (folder / INDEX).exists(), (folder / SINGERS).exists()
    if decisions.singers and not (has_roster or has_sheet):
        output.set_aside(f"{SINGERS} and its roster are gone")
        decisions.singers = {}
        decisions.columns.pop(SINGERS, None)
    is_pending = has_sheet and (output.is_new or output.is_edited(SINGERS) or not has_roster)
    if not (links or (has_roster and (is_pending or output.is_new))):
        return Roster()
    roster = read_roster(folder)
    if output.is_new:
        typed = {label_of(place): SingerRow(*own) for place, own in enumerate(roster.typed)}
        decisions.singers = {label: own for label, own in typed.items() if own != SingerRow()}
    if is_pending:
        content = digest(folder / SINGERS)
        _take_rows(output, read_singer_rows(output, roster), roster)
        output.note_taken(SINGERS, content)
    return roster


def read_singer_rows(output: Output, roster: Roster) -> list[Row]:
    """The rows of singers.csv, with any letters that a spreadsheet has lost."""
    carried, keys, rows = roster.carried_names(), {}, {}
    for place in range(roster.num_singers):
        key = keys[roster.label(place)] = label_of(place)
        singer = output.decisions.singers.get(key, SingerRow())
        rows[key] = [Original({**singer.notes, "name": singer.name or carried.get(place, "")})]
    headings = output.decisions.columns.get(SINGERS, [])
    originals = Originals(keys, rows.__getitem__, headings, column="label")
    spaced = {column.replace("_", " "): column for column in COLUMNS}
    return read_list(output.folder / SINGERS, ("label", "name"), spaced, originals)


def typed_names(output: Output, roster: Roster) -> dict[int, str]:
    """By place in the roster. A name that is another row's label merges the two."""
    places, singers = range(roster.num_singers), output.decisions.singers
    names = {singer_of(label): singer.name for label, singer in singers.items() if singer.name}
    return {at: names[at] for at in places if at in names and (singer_of(names[at]) or 0) in places}


def rename_singer(output: Output, roster: Roster, places: Iterable[int], name: str) -> None:
    """As if typed in those rows. A row that holds the label of one of them follows it."""
    singers = output.decisions.singers
    for place in places:
        if (singer_of(name) or 0) >= roster.num_singers:
            raise UserError(f"there is no {name} to merge with; type a name or a listed label")
        if _voices_in(name, roster) not in (None, voices_of_label(roster.label(place))):
            raise UserError("a soloist cannot become a group by name; mark their turns instead")
        row = singers.pop(label_of(place), SingerRow())
        typed = "" if singer_of(name) == place else unmarked(name)
        if typed or row.notes:
            singers[label_of(place)] = SingerRow(typed, row.notes)


def write_singers(
    output: Output, roster: Roster, tallies: Mapping[int, Tally], draft: Path
) -> None:
    write_roster(roster, draft)
    singers, carried = output.decisions.singers, roster.carried_names()
    filled = (heading for singer in singers.values() for heading in singer.notes)
    added = [*dict.fromkeys([*output.decisions.columns.get(SINGERS, []), *filled])]
    rows = []
    for place in range(roster.num_singers):
        singer, tally = singers.get(label_of(place), SingerRow()), tallies.get(place, Tally())
        _, recording, start = tally.longest
        if place in tallies or singer != SingerRow():
            name = singer.name or carried.get(place, "")
            longest = f"{recording} at {start:.0f} s" if recording else ""
            notes = (singer.notes.get(heading, "") for heading in added)
            seconds = round(tally.seconds, 1)
            listed = sorted(tally.items.items())
            items = "; ".join(f"{id_}: item {', '.join(map(str, own))}" for id_, own in listed)
            label = roster.label(place)
            rows.append([label, name, tally.recordings, seconds, longest, items, *notes])
    headings = (_THEIR_ITEMS if heading.lower() == "items" else heading for heading in added)
    write_spreadsheet(draft / SINGERS, [*COLUMNS, *headings], rows)


def _take_rows(output: Output, rows: list[Row], roster: Roster) -> None:
    """A row that was deleted changes nothing."""
    singers, carried = output.decisions.singers, roster.carried_names()
    places = range(roster.num_singers)
    seen: dict[int, tuple[str, int]] = {}
    changes = []
    for row in rows:
        place, name = singer_of(row["label"]), tidy(row["name"])
        if not name and row["label"].casefold() in ("", "total"):
            continue
        if place is None or place not in places:
            remedy = "type names in the name column only" if places else START_AFRESH
            raise row.error(f"no singer here has the label {row['label'][:40]!r}; {remedy}")
        key, label = label_of(place), roster.label(place)
        if seen.setdefault(place, (name, row.line))[0] != name:
            raise row.error(f"{label} has another name on line {seen[place][1]}")
        was = singers.get(key, SingerRow())
        # A name that came from the turns was not typed, and goes when they lose it.
        shown = was.name or carried.get(place, "")
        if is_resaved(name, shown):
            name = was.name
        elif (singer_of(name) or 0) not in places:
            raise row.error(f"there is no {name} to merge with; type a name or a listed label")
        elif _voices_in(name, roster) not in (None, voices_of_label(label)):
            raise row.error(_OTHER_KIND)
        elif _is_sound(name) or (not name and _is_sound(was.name)):
            pass  # The turns keep whatever name they have, so that this can be undone.
        elif singer_of(name := unmarked(name)) is None and shown:
            shown = carried.get(place, "") if _is_sound(was.name) else shown
            is_renamed = _rename_turns(output, roster, place, shown, name)
            if is_renamed and not (name or was.name):
                changes.append(f"{label} is no longer {shown}")
            elif not name and (left := roster.carried_names().get(place)):
                logger.warning(_STILL_NAMED, row.path, row.line, label, left)
        cells = {heading: text for heading, text in row.added(COLUMNS).items() if text}
        if not _ITEMS.fullmatch(row["items"]):
            cells[_THEIR_ITEMS] = row["items"]
        notes = {
            h: was.notes[h] if is_resaved(t, was.notes.get(h, "")) else t for h, t in cells.items()
        }
        if name != was.name:
            changes.append(f"{label} is {name}" if name else f"{label} is no longer {was.name}")
        elif notes != was.notes:
            changes.append(f"notes on {label}")
        singers[key] = SingerRow(name, notes)
        if not (name or notes):
            del singers[key]
        output.decisions.columns[SINGERS] = [*row.added(COLUMNS)]
    output.tell(output.folder / SINGERS, changes)


def _is_sound(name: str) -> bool:
    return sound_of(name) is not Sound.SINGING


def _voices_in(name: str, roster: Roster) -> Voices | None:
    """What a typed name says: by its mark, or by the row that it merges with."""
    other = singer_of(name)
    return turn_of(Span(0, 0), name if other is None else roster.label(other)).voices


def _rename_turns(output: Output, roster: Roster, place: int, old: str, new: str) -> bool:
    """Rename a singer in the person's work too. Returns whether any of that had the name.

    An empty cell may be an older sheet's, so it spares a name that was only ever typed on turns.
    """
    is_typed = output.decisions.singers.get(label_of(place), SingerRow()).name == old
    known, is_renamed = output.decisions.recordings, False
    works = [known[id_].work for id_ in roster.recordings if id_ in known]
    if not (new or is_typed or any(name.label == old for work in works for name in work.names)):
        return False
    for id_, voices in roster.recordings.items():
        for index, voice in enumerate(voices):
            if (voice.singer, voice.name) == (place, old) and id_ in known:
                work = known[id_].work.renamed({old: new or roster.label(place)})
                if work != known[id_].work:
                    known[id_].work, is_renamed = work, True
                    voices[index] = replace(voice, name=new)
    return is_renamed
