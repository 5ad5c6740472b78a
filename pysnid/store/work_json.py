"""A person's work, and what a file says of it, in the form that decisions.json holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pysnid.diarization.result import Answer
from pysnid.formats.annotations.columns import Note
from pysnid.formats.annotations.names import text_of, turn_of
from pysnid.formats.annotations.tiers import Interval, Tier
from pysnid.items.item import Kind
from pysnid.store.work import Entry, Statement, Work
from pysnid.timeline import Span, Turn, Voices

Row = dict[str, Any]


def work_as_json(work: Work) -> Row:
    stored = {
        "turns": _turns_as_json(work.turns),
        "names": _turns_as_json(work.names),
        "marks": [*map(list, work.marks)],
        "tiers": [vars(tier) | {"intervals": [*map(list, tier.intervals)]} for tier in work.tiers],
        "notes": [note._asdict() for note in work.notes],
        "elan": work.elan,
        "voices": work.voices,
        "accompaniment": _turns_as_json(work.accompaniment),
        "anchors": _turns_as_json(work.anchors),
        "answers": [[*a.first, *a.second, a.same, a.elsewhere] for a in work.answers],
    }
    items = {} if work.items is None else {"items": [*map(_entry_as_json, work.items)]}
    return {key: value for key, value in stored.items() if value} | items


def read_work(stored: Row) -> Work:
    def intervals(rows: Iterable[Sequence[Any]]) -> tuple[Interval, ...]:
        return tuple(Interval(float(start), float(end), str(text)) for start, end, text in rows)

    return Work(
        _read_turns(stored.get("turns", ()), checked=True),
        _read_turns(stored.get("names", ()), checked=False),
        intervals(stored.get("marks", ())),
        tuple(
            Tier(**t | {"intervals": intervals(t["intervals"])}) for t in stored.get("tiers", ())
        ),
        tuple(Note(**note) for note in stored.get("notes", ())),
        stored.get("elan", ""),
        {name: Voices(own) for name, own in stored.get("voices", {}).items()},
        _read_turns(stored.get("accompaniment", ()), checked=True),
        _read_entries(stored["items"]) if "items" in stored else None,
        _read_turns(stored.get("anchors", ()), checked=False),
        tuple(
            Answer(Span(*map(float, times[:2])), Span(*map(float, times[2:])), same, str(elsewhere))
            for *times, same, elsewhere in stored.get("answers", ())
        ),
    )


def statement_as_json(said: Statement) -> list[Any]:
    turns = map(_turns_as_json, (said.turns, said.names, said.accompaniment))
    return [*turns, sorted(said.marks), said.tiers, sorted(said.voices)]


def read_statement(stored: Sequence[Any]) -> Statement:
    turns, names, playing, marks, tiers, voices = stored
    return Statement(
        frozenset(_read_turns(turns, True)),
        frozenset(_read_turns(names, False)),
        frozenset(Interval(*mark) for mark in marks),
        tiers,
        frozenset((name, Voices(own)) for name, own in voices),
        frozenset(_read_turns(playing, True)),
    )


def _entry_as_json(entry: Entry) -> Row:
    return {key: value for key, value in vars(entry).items() if value or key == "start"}


def _read_entries(rows: Iterable[Row]) -> tuple[Entry, ...]:
    entries: list[Entry] = []
    for entry in (Entry(**row) for row in rows):
        if not (entries[-1].end if entries else 0) <= entry.start < entry.end:
            raise ValueError(f"an item from {entry.start} to {entry.end} s")
        kind = entry.kind and Kind(entry.kind)
        entries.append(replace(entry, kind=kind, singers=tuple(entry.singers)))
    return tuple(entries)


def _turns_as_json(turns: Iterable[Turn]) -> list[Row]:
    return [
        {"start": turn.start, "end": turn.end, "who": text_of(turn)}
        | ({} if turn.confidence is None else {"confidence": turn.confidence})
        for turn in sorted(turns, key=lambda turn: (turn.span, turn.label))
    ]


def _read_turns(rows: Iterable[Row], checked: bool) -> tuple[Turn, ...]:
    turns = []
    for row in rows:
        turn = turn_of(Span(float(row["start"]), float(row["end"])), row["who"])
        if not (0 <= turn.start < turn.end and turn.label):
            raise ValueError(f"a turn from {turn.start} to {turn.end} s")
        turns.append(Turn(*turn.span, turn.label, turn.sound, "", row.get("confidence"), checked))
    return tuple(turns)
