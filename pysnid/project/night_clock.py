"""Move all that is known of a night to a new clock, when a file comes before others or leaves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from pysnid.formats.item_list import ItemRow
from pysnid.items.item import Item
from pysnid.store import schema
from pysnid.store.decisions import Corrections
from pysnid.store.records import NIGHT, HistoryStep, Recording
from pysnid.store.store import Store
from pysnid.timeline import Span, intersect, subtract, union

Song = TypeVar("Song", Item, ItemRow)

_SHORTEST_REST = 1.0
"""Seconds. A song that reaches less far out of a file that leaves goes with that file."""


@dataclass(frozen=True)
class _NewClock:
    """`starts` has the new start of each file that stays, by its span on the old clock."""

    starts: Mapping[Span, float]
    gone: list[Span]

    def span(self, span: Span) -> Span | None:
        """Find where a span lies now. Nothing is left of one that lay in a file that has gone."""
        if intersect([span], self.gone):
            rests = subtract([span], self.gone)
            if not (rests := [rest for rest in rests if rest.duration >= _SHORTEST_REST]):
                return None
            return Span(self._moved(rests[0]).start, self._moved(rests[-1]).end)
        return self._moved(span)

    def spans(self, spans: Iterable[Span]) -> list[Span]:
        return sorted(filter(None, map(self.span, spans)))

    def time(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        """Move time that is marked to the second, each part of it with the file that it lies in."""
        parts = (
            part for span in spans for file in self.starts for part in intersect([span], [file])
        )
        return tuple(union(map(self._moved, parts)))

    def songs(self, songs: Iterable[Song]) -> list[Song]:
        moved = []
        for song in songs:
            if span := self.span(song.span):
                moved.append(replace(song, start=span.start, end=span.end))
        return sorted(moved, key=lambda song: song.span)

    def corrections(self, corrections: Corrections) -> Corrections:
        items, answers = [], []
        for item in corrections.items:
            if span := self.span(item.span):
                items.append(replace(item, span=span))
        for answer in corrections.answers:
            if (first := self.span(answer.first)) and (second := self.span(answer.second)):
                answers.append(answer._replace(first=first, second=second))
        return replace(
            corrections,
            items=tuple(sorted(items, key=lambda item: item.span)),
            answers=tuple(answers),
            dropped=self.time(corrections.dropped),
            restricted=self.time(corrections.restricted),
        )

    def _moved(self, span: Span) -> Span:
        earlier = (file for file in self.starts if file.start <= span.start)
        file = max(earlier, default=min(self.starts))
        return Span(*(round(time - file.start + self.starts[file], 3) for time in span))


def move_files(store: Store, night: Recording, starts: Mapping[Span, float]) -> None:
    """Move the songs, corrections and history of each file to that file's new start.

    `starts` goes by the night's `file_spans`. All that lay in a file that it lacks is dropped.
    """
    clock = _NewClock(starts, [span for span in night.file_spans if span not in starts])

    def moved_rows(blob: str) -> str:
        return store.put(schema.ITEM_ROWS, clock.songs(store.get(schema.ITEM_ROWS, blob) or ()))

    store.decisions.set_corrections(NIGHT, clock.corrections(store.corrections(night)))
    store.undoable = list(_moved_steps(store, store.undoable, clock))
    store.redoable = list(_moved_steps(store, store.redoable, clock))

    hypothesis = store.hypothesis(night)
    spans, songs = clock.spans(hypothesis.item_spans), clock.songs(hypothesis.songs)
    hypothesis = replace(hypothesis, item_spans=tuple(spans), songs=tuple(songs))
    night.hypothesis = store.put(schema.HYPOTHESIS, hypothesis)
    voices = {id_: clock.spans(segments) for id_, segments in night.voices.items()}
    night.voices = {id_: segments for id_, segments in voices.items() if segments}
    for id_, places in night.former_voices.items():
        night.former_voices[id_] = list(filter(None, map(clock.spans, places)))
    night.items = {id_: new for id_, old in night.items.items() if (new := clock.span(old))}
    night.list_versions = [v._replace(blob=moved_rows(v.blob)) for v in night.list_versions]
    for file in store.saved.values():
        file.rows = {id_: (version, moved_rows(blob)) for id_, (version, blob) in file.rows.items()}


def _moved_steps(
    store: Store, steps: Iterable[HistoryStep], clock: _NewClock
) -> Iterator[HistoryStep]:
    def moved(blob: str) -> str:
        if (part := store.get(schema.DECISIONS, blob)) is None:
            return blob  # An undo then says that this step is missing.
        part.recordings = {id_: clock.corrections(each) for id_, each in part.recordings.items()}
        return store.put(schema.DECISIONS, part)

    for step in steps:
        before, after = moved(step.before), moved(step.after)
        if before != after:  # Or else it was only about a file that has gone.
            yield HistoryStep(step.description, before, after)
