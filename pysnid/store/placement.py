"""Where a recording's items lie, given what the analysis found and the edges that people set."""

from collections.abc import Sequence
from typing import NamedTuple

from pysnid.items.item import SHORTEST
from pysnid.store.decisions import Corrections, ItemCorrection
from pysnid.timeline import Span, intersect, shared_seconds, subtract


class Place(NamedTuple):
    span: Span
    correction: ItemCorrection | None
    """None for an item that nobody has touched."""


def place_items(
    found: Sequence[Span], corrections: Corrections, singing: Sequence[Span] = ()
) -> list[Place]:
    """Lay out the items in order. They do not overlap.

    An edge that a person has set stays. Every other follows the analysis, and so does any item that
    nobody has touched. No `singing` is left out, unless a person has dropped that time.
    """
    corrected: list[Place] = []
    for item in corrections.items:
        if (span := _following(item, found, corrections.dropped)) is None:
            continue
        if corrected and span.start < corrected[-1].span.end:
            # The analysis now takes two of a person's items for one. They stay where they were.
            last_span, last = corrected.pop()
            assert last is not None
            corrected.append(Place(Span(last_span.start, last.span.end), last))
            span = Span(item.span.start, span.end)
        corrected.append(Place(span, item))

    taken = [*(place.span for place in corrected), *corrections.dropped]
    places = list(corrected)
    for span in found:
        for rest in subtract([span], taken) if taken else [span]:
            is_item = 2 * rest.duration > span.duration or intersect([rest], singing)
            if is_item and round(rest.duration, 3) >= SHORTEST:
                places.append(Place(rest, None))
    return sorted(places, key=lambda place: place.span)


def sources_of(span: Span, found: Sequence[Span]) -> list[Span]:
    """Pick the found items that make up most of a span, or that lie mostly in it."""
    sources = []
    for source in found:
        if 2 * shared_seconds(source, span) > min(source.duration, span.duration):
            sources.append(source)
    return sources


def _following(item: ItemCorrection, found: Sequence[Span], dropped: Sequence[Span]) -> Span | None:
    """Move an item's free edges to those of the found item that it mostly is."""
    if not (sources := sources_of(item.span, found)):
        is_wanted = item.fixed_start or item.fixed_end or item.title or item.notes or item.confirmed
        return item.span if is_wanted else None
    if not item.is_joined:
        sources = [max(sources, key=lambda span: shared_seconds(span, item.span))]
    start = item.span.start if item.fixed_start else sources[0].start
    end = item.span.end if item.fixed_end else sources[-1].end
    for gap in dropped:
        if gap.end <= item.span.start:
            start = max(start, gap.end)
        elif gap.start >= item.span.end:
            end = min(end, gap.start)
    return Span(start, end)
