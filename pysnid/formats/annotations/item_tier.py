"""The tier of items in ELAN and Praat, whose texts are such as `Jolene [solo: Ana]`."""

import re
from collections.abc import Iterable, Sequence

from pysnid.formats.annotations.names import without_number
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.tiers import CHECKED, ITEMS, SOUNDS, Interval, Tier
from pysnid.formats.ids import tidy
from pysnid.formats.item_list import ItemRow
from pysnid.items.item import Item, Kind

_CAST = rf"(?P<kind>{'|'.join(Kind)})(?: ?:(?P<singers>.*))?"
_BRACKETED = re.compile(rf"(?P<before>.*)\[ ?{_CAST} ?\](?P<after>.*)", re.IGNORECASE)
_BARE = re.compile(rf"(?P<before>){_CAST}(?P<after>)", re.IGNORECASE)


def item_intervals(items: Iterable[Item]) -> tuple[Interval, ...]:
    """Make an annotation for each item."""
    intervals = []
    for item in items:
        separator = ": " if item.singers else ""
        text = tidy(f"{item.title} [{item.kind}{separator}{item.credit}]")
        intervals.append(Interval(*item.span, text))
    return tuple(intervals)


def items_on(intervals: Iterable[Interval]) -> list[ItemRow]:
    """Parse the annotations of a tier of items. A text that gives no kind is only a title."""
    rows = []
    for start, end, text in sorted(intervals):
        times = round(start, 3), round(end, 3)
        if found := _parts(text):
            title = tidy(f"{found['before']} {found['after']}")
            kind, credit = Kind(found["kind"].casefold()), tidy(found["singers"] or "")
            rows.append(ItemRow(*times, kind, credit, title))
        else:
            rows.append(ItemRow(*times, title=tidy(text)))
    return rows


def item_tiers(tiers: Sequence[Tier], record: Record | None) -> list[Tier]:
    """Find the tiers of items: first pysnid's, even if it was renamed, and then any copies."""
    is_ours = record is not None or {CHECKED, SOUNDS} <= {tier.name for tier in tiers}
    carried_tiers, written_items = (record.other_tiers, record.items) if record else ((), ())

    def is_named(tier: Tier) -> bool:
        return is_ours and without_number(tidy(tier.name)).casefold() == ITEMS

    def holds_items(tier: Tier) -> bool:
        num_items = 0
        for interval in tier.intervals:
            parts = _BRACKETED.fullmatch(tidy(interval.text))
            if interval in written_items or (parts and parts["singers"]):
                num_items += 1
        return 2 * num_items >= len(tier.intervals) > 0

    found = []
    for tier in tiers:
        if tier.is_points or tier.is_dependent or tier.name in carried_tiers:
            continue
        if is_named(tier) or holds_items(tier):
            found.append(tier)
    return sorted(found, key=lambda tier: (not is_named(tier), not holds_items(tier)))


def _parts(text: str) -> re.Match[str] | None:
    return _BRACKETED.fullmatch(tidy(text)) or _BARE.fullmatch(tidy(text))
