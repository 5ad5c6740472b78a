"""Carry all that is known about a tape over to another transfer of it.

Each transfer is a recording of its own, with its own clock. The old one is only removed, so that
an undo brings it back, and a list that was written for it is never read on the new clock.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import tostring

import defusedxml.ElementTree

from pysnid.formats.annotations.elan import retime
from pysnid.formats.annotations.tiers import Interval
from pysnid.items.item import SHORTEST
from pysnid.store import schema
from pysnid.store.decisions import Annotations, Corrections, ItemCorrection, Replacement
from pysnid.store.edits.singers import anchor_names
from pysnid.store.history import record_step
from pysnid.store.records import Hypothesis, Recording
from pysnid.store.results import digest_of_turns, refresh, result_of, voice_turns
from pysnid.store.store import Store
from pysnid.store.time_map import TimeMap
from pysnid.timeline import Span, Turn, subtract, union

_MARGIN = 3.0
"""Seconds beside an item in which the new analysis may not begin another."""


def retimed(corrections: Corrections, times: TimeMap) -> Corrections:
    """Move every time in a recording's corrections. What the new transfer lacks is left out."""
    answers = []
    for answer in corrections.answers:
        first = times.span(answer.first)
        second = answer.second if answer.elsewhere else times.span(answer.second)
        if first.duration > 0 and second.duration > 0:
            answers.append(answer._replace(first=first, second=second))
    items = [replace(item, span=times.span(item.span)) for item in corrections.items]
    return replace(
        corrections,
        turns=_turns(corrections.turns, times),
        anchors=_turns(corrections.anchors, times),
        partners=_turns(corrections.partners, times),
        accompaniment=_turns(corrections.accompaniment, times),
        answers=tuple(answers),
        items=tuple(item for item in items if item.span.duration >= SHORTEST),
        dropped=_spans(corrections.dropped, times),
        restricted=_spans(corrections.restricted, times),
        annotations=_annotations(corrections.annotations, times),
    )


def carry_over(store: Store, old: Recording, new: Recording, times: TimeMap) -> list[str]:
    """Put `new` in the place of `old`, as one step of the history.

    Returns
    -------
    list of str
        The titles and corrections that lie in a part of the tape that the new transfer lacks.
    """
    decisions, corrections = store.decisions, _with_fixed_items(store, old)
    if new not in store.members():
        # It comes into the project with this step, so an undo takes it out again.
        back = Replacement(old.id, times.reversed(old.seconds or 0.0))
        absent = replace(store.corrections(new), is_removed=True, replacement=back)
        decisions.set_corrections(new.id, absent)
    # Time that is restricted in either transfer stays so in the new one, even after an undo.
    carried, own = retimed(corrections, times), store.corrections(new)
    restricted = tuple(union([*carried.restricted, *own.restricted]))
    decisions.set_corrections(new.id, replace(own, restricted=restricted))
    before = decisions.copy()

    carried = replace(carried, restricted=restricted, is_removed=False, replacement=None)
    decisions.set_corrections(new.id, carried)
    _carry_analysis(store, old, new, times)
    anchor_names(store, new)
    for id_, other in list(decisions.recordings.items()):
        answers = []
        for answer in other.answers:
            if answer.elsewhere == old.id:
                answer = answer._replace(second=times.span(answer.second), elsewhere=new.id)
            answers.append(answer)
        decisions.set_corrections(id_, replace(other, answers=tuple(answers)))
    forward = Replacement(new.id, times)
    removed = replace(store.corrections(old), is_removed=True, replacement=forward)
    decisions.set_corrections(old.id, removed)
    refresh(store, new)
    record_step(store, before, f"replacing {old.name} with {new.name}")

    lost = []
    for item in corrections.items:
        if item.title and times.span(item.span).duration < SHORTEST:
            lost.append(repr(item.title))
    for turn in corrections.turns:
        if not times.span(turn.span).duration:
            lost.append(f"the turn at {turn.start:.1f} s")
    return lost


def _with_fixed_items(store: Store, recording: Recording) -> Corrections:
    """Fix the edges of a catalogue that a person has worked on, so that it stays as they know it.

    Otherwise the new analysis could join two items that have titles. The margins keep it from
    making an item of the moment by which it hears a song begin earlier or end later.
    """
    corrections = store.corrections(recording)
    if not (corrections.items and store.has_items(recording)):
        return corrections
    edited, items, margins = {item.id: item for item in corrections.items}, [], []
    for shown in result_of(store, recording).items:
        item = edited.get(shown.id or 0) or ItemCorrection(shown.id or 0, shown.span)
        items.append(replace(item, span=shown.span, fixed_start=True, fixed_end=True))
        margins.append(Span(shown.start - _MARGIN, shown.end + _MARGIN))
    dropped = subtract(union([*corrections.dropped, *margins]), (item.span for item in items))
    return replace(corrections, items=tuple(items), dropped=tuple(dropped))


def _carry_analysis(store: Store, old: Recording, new: Recording, times: TimeMap) -> None:
    """The old analysis stands in until the new one, whose voices and items then get its ids."""
    turns = _turns(voice_turns(store, old), times)
    hypothesis = Hypothesis(turns, _spans(store.hypothesis(old).item_spans, times))
    new.hypothesis, new.analysed = store.put(schema.HYPOTHESIS, hypothesis), "-"
    new.applied, new.seconds = digest_of_turns(store.corrections(new)), times.duration
    new.voices, new.former_voices, new.items = {}, {}, {}
    for voice, spans in old.voices.items():
        if moved := _spans(spans, times):
            new.voices[voice] = list(moved)
    for item, span in old.items.items():
        if times.span(span).duration > 0:
            new.items[item] = times.span(span)
    new.recognised, new.numbers = dict(old.recognised), dict(old.numbers)
    refresh(store, new)


def _spans(spans: Iterable[Span], times: TimeMap) -> tuple[Span, ...]:
    return tuple(span for span in map(times.span, spans) if span.duration > 0)


def _turns(turns: Iterable[Turn], times: TimeMap) -> tuple[Turn, ...]:
    moved = (
        replace(turn, start=times.time(turn.start), end=times.time(turn.end)) for turn in turns
    )
    return tuple(turn for turn in moved if turn.duration > 0)


def _intervals(intervals: Sequence[Interval], times: TimeMap) -> tuple[Interval, ...]:
    moved = []
    for interval in intervals:
        span = times.span(interval.span)
        if span.duration > 0 or interval.span.duration == 0:
            moved.append(Interval(*span, interval.text))
    return tuple(moved)


def _annotations(annotations: Annotations, times: TimeMap) -> Annotations:
    tiers = []
    for tier in annotations.tiers:
        intervals = _intervals(tier.intervals, times)
        is_original = tier.is_original and len(intervals) == len(tier.intervals)
        tiers.append(replace(tier, intervals=intervals, is_original=is_original))
    notes = []
    for note in annotations.notes:
        notes.append(note._replace(start=times.time(note.start), end=times.time(note.end)))
    elan = annotations.elan
    if elan:
        xml = defusedxml.ElementTree.fromstring(elan)
        retime(xml, times.time)
        elan = tostring(xml, encoding="unicode")
    return Annotations(_intervals(annotations.marks, times), tuple(tiers), tuple(notes), elan)
