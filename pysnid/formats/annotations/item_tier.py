"""The tier of items in ELAN and Praat, whose texts are such as `Jolene [solo: Ana]`."""

import re
from collections.abc import Iterable, Sequence

from pysnid.formats.annotations.names import tidy, without_number
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.tiers import CHECKED, ITEMS, SOUNDS, Interval, Tier
from pysnid.formats.item_list import ItemRow
from pysnid.items.item import Item, Kind

_CAST = rf"(?P<kind>{'|'.join(Kind)})(?: ?:(?P<singers>.*))?"
_BRACKETED = re.compile(rf"(?P<before>.*)\[ ?{_CAST} ?\](?P<after>.*)", re.IGNORECASE)
_BARE = re.compile(rf"(?P<before>){_CAST}(?P<after>)", re.IGNORECASE)


def item_intervals(items: Iterable[Item]) -> tuple[Interval, ...]:
    def text(item: Item) -> str:
        return tidy(f"{item.title} [{item.kind}{': ' * bool(item.singers)}{item.credit}]")

    return tuple(Interval(*item.span, text(item)) for item in items)


def items_on(intervals: Iterable[Interval]) -> list[ItemRow]:
    """A text that gives no kind is all title."""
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
    """Ours first, even if it was renamed, and then any copies of it."""
    is_ours = record is not None or {CHECKED, SOUNDS} <= {tier.name for tier in tiers}
    theirs, written = (record.other_tiers, record.items) if record else ((), ())

    def is_named(tier: Tier) -> bool:
        return is_ours and without_number(tidy(tier.name)).casefold() == ITEMS

    def is_like(tier: Tier) -> bool:
        casts = ((each, _BRACKETED.fullmatch(tidy(each.text))) for each in tier.intervals)
        alike = sum(each in written or bool(cast and cast["singers"]) for each, cast in casts)
        return 2 * alike >= len(tier.intervals) > 0

    free = [t for t in tiers if not (t.is_points or t.is_dependent or t.name in theirs)]
    found = (tier for tier in free if is_named(tier) or is_like(tier))
    return sorted(found, key=lambda tier: (not is_named(tier), not is_like(tier)))


def _parts(text: str) -> re.Match[str] | None:
    return _BRACKETED.fullmatch(tidy(text)) or _BARE.fullmatch(tidy(text))
