"""A person's work on one recording, and how an edit to any file changes it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from xml.etree.ElementTree import tostring

import defusedxml.ElementTree

from pysnid.diarization.result import Answer
from pysnid.formats.annotations import table, turns
from pysnid.formats.annotations.columns import Note, cells_for, rows_of
from pysnid.formats.annotations.item_tier import item_intervals
from pysnid.formats.annotations.names import label_safely, text_of, tidy, unmarked
from pysnid.formats.annotations.reading import format_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.roles import Roles
from pysnid.formats.annotations.sheet import Sheet, surest, to_milliseconds
from pysnid.formats.annotations.tiers import CHECKED, Document, Interval, Tier
from pysnid.formats.files import digest_of
from pysnid.formats.ids import is_anonymous
from pysnid.items.item import Item, Kind
from pysnid.timeline import (
    Sound,
    Span,
    Timelines,
    Turn,
    Voices,
    crop,
    outside,
    sung,
    union,
    voices_of_label,
    with_changes,
)

_POINTS = "notes"


@dataclass(frozen=True)
class Statement:
    """What one file says of a person's work. An edit is the difference between two of these."""

    turns: frozenset[Turn] = frozenset()
    names: frozenset[Turn] = frozenset()
    marks: frozenset[Interval] = frozenset()
    tiers: dict[str, str] = field(default_factory=dict)
    """The digest of each of their own tiers."""
    voices: frozenset[tuple[str, Voices]] = frozenset()
    """The names that it marks as a soloist's or a group's, otherwise than we guessed."""
    accompaniment: frozenset[Turn] = frozenset()

    @classmethod
    def of(cls, sheet: Sheet, duration: float) -> Self:
        whole, work, namesakes = [Span(0.0, duration)], sheet.work(), sheet.namesakes()
        written = sheet.as_written()
        ours = _marked_names(written.turns) - _marked_names([*written.work(), *written.namesakes()])
        return cls(
            frozenset(crop(map(_plain, work), whole)),
            frozenset(map(_plain, namesakes)),
            frozenset(sheet.roles.marks),
            {tier.name: tier.digest for tier in sheet.roles.others if tier.intervals},
            frozenset(_marked_names([*work, *namesakes]) - ours),
            frozenset(crop(sheet.accompaniment(), whole)),
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        turns, anchors = (frozenset(_renamed(own, names)) for own in (self.turns, self.names))
        return replace(self, turns=turns, names=anchors)

    @classmethod
    def as_written(cls, sheet: Sheet, duration: float) -> Self:
        record = sheet.record or Record("", "", ())
        tiers = dict(zip(record.other_tiers, record.tier_digests, strict=False))
        return replace(cls.of(sheet.as_written(), duration), tiers=tiers)


@dataclass(frozen=True)
class Entry:
    """An item as a person left it. All else about it follows from its turns."""

    start: float
    end: float
    title: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    kind: Kind | None = None
    singers: tuple[str, ...] = ()
    """Like `kind`, only what they typed that turns cannot say."""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    def at(self, span: Span) -> Self:
        return replace(self, start=span.start, end=span.end)


@dataclass(frozen=True)
class Work:
    """Singers go by their names here, so a label may hold spaces."""

    turns: tuple[Turn, ...] = ()
    """All checked. One that is not singing means that nobody sings there."""
    names: tuple[Turn, ...] = ()
    """For each voice that was only named, a guess of ours that shows which voice it is."""
    marks: tuple[Interval, ...] = ()
    """Those marks of checked stretches that have words of the person's own."""
    tiers: tuple[Tier, ...] = ()
    notes: tuple[Note, ...] = ()
    elan: str = ""
    """The last ELAN file that they saved, for its media links, tier types and vocabularies."""
    voices: dict[str, Voices] = field(default_factory=dict)
    """The names that they marked as a soloist's or a group's."""
    accompaniment: tuple[Turn, ...] = ()
    """Where instruments play or, as silence, do not. It says nothing of the voices."""
    items: tuple[Entry, ...] | None = None
    """All of the recording's, in order and apart, from their first edit of one."""
    anchors: tuple[Turn, ...] = ()
    """Guesses of ours that hold a voice to its label, since turns were given to it or from it."""
    answers: tuple[Answer, ...] = ()

    def __bool__(self) -> bool:
        return self != Work()

    @property
    def digest(self) -> str:
        """Of what a result's turns depend on."""
        voices, later = sorted(self.voices.items()), filter(None, (self.anchors, self.answers))
        return digest_of(self.turns, self.names, voices, self.accompaniment, *later)

    @property
    def held(self) -> tuple[Turn, ...]:
        """All that a diarizer must keep as it is."""
        return *self.turns, *self.names, *self.anchors

    def named_on(self, guesses: Iterable[Turn], label: str) -> "Work":
        added = [replace(_plain(turn), label=label) for turn in guesses]
        names = tuple(sorted([*outside(self.names, added), *added]))
        return replace(self, names=names, anchors=tuple(outside(self.anchors, added)))

    def anchored(self, guesses: Iterable[Turn], label: str) -> "Work":
        free = outside((turn for turn in guesses if not turn.checked), [*self.turns, *self.names])
        added = [replace(_plain(turn), label=label) for turn in free]
        return replace(self, anchors=tuple(sorted([*outside(self.anchors, added), *added])))

    def without(self, spans: Iterable[Span]) -> "Work":
        """With every correction of the turns there withdrawn."""
        holes = [Turn(*span, "") for span in spans]
        turns, anchors = (tuple(outside(own, holes)) for own in (self.turns, self.anchors))
        return replace(self, turns=turns, anchors=self._anchors_left(anchors, turns, self.names))

    @classmethod
    def of(cls, sheet: Sheet, duration: float) -> "Work":
        """All that one file holds."""
        said = Statement.of(sheet, duration)
        return cls().revised(Statement(), said).with_extras(Statement(), said, sheet)

    def revised(self, before: Statement, after: Statement, guesses: Sequence[Turn] = ()) -> "Work":
        """Wherever a file's turns have changed, it has the last word. `guesses` are our latest."""
        changed = before.turns ^ after.turns
        # Other turns that lie there, as in a duet, are its word too.
        touched = _overlapping(after.turns, changed)
        kept = outside((turn for turn in self.turns if turn not in touched), changed)
        turns = tuple(sorted({*kept, *touched}, key=lambda turn: (turn.span, turn.label)))

        renamed, left = renames(before, after), {name.label for name in after.names}
        withdrawn = {name.label for name in before.names} - left - renamed.keys()
        names = [replace(n, label=renamed.get(n.label, n.label)) for n in self.names]
        # A name that the file had already needs no second turn to show its voice.
        more = Counter(n.label for n in after.names) - Counter(
            renamed.get(n.label, n.label) for n in before.names
        )
        added = [name for name in after.names - before.names if name.label in more]
        names = [*outside((n for n in names if n.label not in withdrawn), added), *added]
        kept_marks = self.voices.items() - (before.voices - after.voices)
        voices = {renamed.get(name, name): own for name, own in sorted(kept_marks)}
        voices |= sorted(after.voices - before.voices)
        playing = outside(self.accompaniment, before.accompaniment ^ after.accompaniment)
        playing += after.accompaniment - before.accompaniment
        anchored = _anchored(names, turns, guesses)
        return replace(
            self,
            turns=turns,
            names=anchored,
            anchors=self._anchors_left(_renamed(self.anchors, renamed), turns, anchored),
            voices=voices,
            accompaniment=tuple(sorted(playing)),
        )

    def renamed(self, names: Mapping[str, str]) -> "Work":
        named = (name for name in _renamed(self.names, names) if not is_anonymous(name.label))
        voices = {names.get(name, name): own for name, own in self.voices.items()}
        turns, anchors = _renamed(self.turns, names), _renamed(self.anchors, names)
        return replace(self, turns=turns, names=tuple(named), voices=voices, anchors=anchors)

    def with_extras(self, before: Statement, after: Statement, sheet: Sheet) -> "Work":
        """With what else the file holds: words on marks, other tiers, added columns, links."""
        worded = [m for m in after.marks - before.marks if tidy(m.text) not in ("", "-", CHECKED)]
        added = [Turn(*mark) for mark in worded]
        marks = [*outside((Turn(*mark) for mark in self.marks), added), *added]
        marks = crop(marks, (turn.span for turn in self.turns))
        xml = sheet.document.xml
        return replace(
            self,
            marks=tuple(sorted(Interval(*mark.span, mark.label) for mark in marks)),
            tiers=self._tiers(before, after, sheet),
            notes=self._notes(sheet.document.notes),
            elan=self.elan if xml is None else tostring(xml, encoding="unicode"),
        )

    def laid_over(self, result: Sequence[Turn]) -> list[Turn]:
        """A result that does not know of all this work yet, corrected where the work says."""
        playing = [t for t in result if t.sound is Sound.INSTRUMENT and not t.checked]
        spans = with_changes((turn.span for turn in playing), self.accompaniment)
        layer = (Turn(*span, Sound.INSTRUMENT.value, Sound.INSTRUMENT) for span in spans)
        voiceless = (t for t in self.turns if t.sound not in (Sound.SINGING, Sound.SPEECH))
        left = [*outside({*result} - {*playing}, self.turns), *outside(layer, voiceless)]
        guesses = [replace(turn, checked=False) for turn in left]
        names = {g.label: n.label for n in self.names for g in crop(sung(guesses), [n.span])}
        named = [replace(t, label=names.get(t.label, t.display_name), name="") for t in guesses]
        voices = {turn.label: turn.voices for turn in named} | self.voices
        marked = (
            replace(turn, voices=voices_of_label(turn.label) or voices.get(turn.label))
            for turn in (*named, *self.turns)
        )
        return sorted(marked, key=lambda turn: (turn.span, turn.label))

    def as_sheet(
        self,
        path: Path,
        recording: str,
        file_name: str,
        result: Sequence[Turn],
        sources: Sequence[str] = (),
        items: Sequence[Item] | None = None,
        item_version: str = "",
    ) -> Sheet:
        """A result and this work, as if read from a file that can hold it all."""
        texts = {tidy(turn.display_name): text_of(turn) for turn in sung(result)}
        given = tuple(dict.fromkeys(texts.get(name.label, name.label) for name in self.names))
        xml = defusedxml.ElementTree.fromstring(self.elan) if self.elan else None
        listed = None if items is None else item_intervals(items)
        record = Record(recording, file_name, tuple(result), given_names=given)
        return Sheet(
            path,
            recording,
            result,
            replace(
                record, supersedes=tuple(sources), items=listed or (), item_version=item_version
            ),
            Roles(marks=[*self.marks], others=[*self.tiers], items=listed),
            Document((), recording, xml=xml, notes=self.notes),
        )

    def _anchors_left(
        self, anchors: Iterable[Turn], turns: Sequence[Turn], names: Sequence[Turn]
    ) -> tuple[Turn, ...]:
        """A voice is let go with the last of the person's turns and names for it."""
        gone = {t.label for t in (*self.turns, *self.names)} - {t.label for t in (*turns, *names)}
        return tuple(outside((a for a in anchors if a.label not in gone), [*turns, *names]))

    def _tiers(self, before: Statement, after: Statement, sheet: Sheet) -> tuple[Tier, ...]:
        tiers = {tier.name: tier for tier in self.tiers}
        theirs = {tier.name: tier for tier in sheet.roles.others}
        format_ = format_of(sheet.path)
        if format_ in ("audacity", "csv"):
            return self._with_points([i for tier in theirs.values() for i in tier.intervals])
        if format_ not in ("eaf", "textgrid") and not sheet.path.is_dir():
            return self.tiers
        for name in before.tiers.keys() - theirs.keys():
            tiers.pop(name, None)
        for name, tier in theirs.items():
            is_same = name in tiers and tiers[name].digest == tier.digest
            is_new = after.tiers.get(name) != before.tiers.get(name) or not tier.intervals
            if (is_new and not is_same) or (is_same and tier.is_original):
                tiers[name] = tier
        if sheet.document.xml is not None:  # Only that file's tiers are in its XML.
            tiers = {n: replace(t, is_original=t is theirs.get(n)) for n, t in tiers.items()}
        return tuple(tiers.values())

    def _with_points(self, points: Iterable[Interval]) -> tuple[Tier, ...]:
        """A list of labels shows every tier as points, so only those that are new are its own."""
        known = {(round(i.start, 3), tidy(i.text)) for tier in self.tiers for i in tier.intervals}
        if not (new := [p for p in points if (round(p.start, 3), tidy(p.text)) not in known]):
            return self.tiers
        own = next((t for t in self.tiers if t.is_points and t.name.startswith(_POINTS)), None)
        is_free = all(tier.name != _POINTS for tier in self.tiers)
        own = own or Tier(_POINTS if is_free else f"{_POINTS} (points)", is_points=True)
        grown = replace(own, intervals=tuple(sorted([*own.intervals, *new])), is_original=False)
        return (*(tier for tier in self.tiers if tier.name != own.name), grown)

    def _notes(self, cells: Sequence[Note]) -> tuple[Note, ...]:
        """A cell that differs from what we would write in its row replaces that row's notes."""
        cells = [cell._replace(heading=free_heading(cell.heading)) for cell in cells]
        if not (spans := sorted({Span(cell.start, cell.end) for cell in cells})):
            return self.notes
        shown = dict(zip(spans, cells_for(spans, self.notes), strict=True))
        changed = [c for c in cells if c.text != shown[Span(c.start, c.end)].get(c.heading, "")]
        replaced = {(Span(cell.start, cell.end), cell.heading) for cell in changed}
        kept = (
            note
            for note, row in zip(self.notes, rows_of(self.notes, spans), strict=True)
            # A note whose row is not in this file is not this file's to remove.
            if (spans[row], note.heading) not in replaced
            or not (spans[row].start < note.end and note.start < spans[row].end)
        )
        return tuple(sorted({*kept, *(cell for cell in changed if cell.text)}))


def as_corrections(work: dict[str, Work]) -> Timelines:
    """Each recording's work as the turns that a diarizer is told, under labels that RTTM takes."""
    told = {
        id_: [
            replace(turn, voices=own.voices.get(turn.label))
            for turn in (*own.turns, *map(_as_named, (*own.names, *own.anchors)))
        ]
        for id_, own in work.items()
    }
    return label_safely({id_: turns for id_, turns in told.items() if turns})


def renames(before: Statement, after: Statement) -> dict[str, str]:
    """The voices that had one name of the person's, and now have another."""
    left = {name.label for name in after.names}
    return {
        old.label: new.label
        for old in before.names
        for new in after.names - before.names
        if old.span == new.span and old.label not in left
    }


def free_heading(heading: str) -> str:
    """A person's column goes into both tables of turns, so must not be called as one of theirs."""
    return f"{heading} (note)" if heading.lower() in (*turns.COLUMNS, *table.COLUMNS) else heading


def _as_named(turn: Turn) -> Turn:
    return turn if is_anonymous(turn.label) else replace(turn, name=turn.label)


def _renamed(turns: Iterable[Turn], names: Mapping[str, str]) -> tuple[Turn, ...]:
    return tuple(replace(turn, label=names.get(turn.label, turn.label)) for turn in turns)


def _plain(turn: Turn) -> Turn:
    label = unmarked(tidy(turn.display_name)) if turn.sound is Sound.SINGING else turn.sound.value
    confidence = None if turn.checked else turn.confidence
    return Turn(*to_milliseconds(turn.span), label, turn.sound, "", confidence, turn.checked)


def _marked_names(turns: Iterable[Turn]) -> set[tuple[str, Voices]]:
    marked = ((_plain(turn).label, turn.voices) for turn in turns)
    return {(name, voices) for name, voices in marked if voices and not is_anonymous(name)}


def _overlapping(turns: Iterable[Turn], others: Iterable[Turn]) -> set[Turn]:
    spans = union(other.span for other in others)
    ends = [span.end for span in spans]
    after = ((turn, bisect_right(ends, turn.start)) for turn in turns)
    return {turn for turn, at in after if at < len(spans) and spans[at].start < turn.end}


def _anchored(
    names: Sequence[Turn], turns: Sequence[Turn], guesses: Sequence[Turn]
) -> tuple[Turn, ...]:
    """A name whose turn has been corrected moves to another of that voice's."""
    named = [name for name in names if not is_anonymous(name.label)]
    free = outside(named, turns)
    for label in {name.label for name in named} - {name.label for name in free}:
        own = (_plain(t) for t in sung(guesses) if t.display_name == label and not t.checked)
        free += surest(own, turns)
    return tuple(sorted(set(free), key=lambda turn: (turn.span, turn.label)))
