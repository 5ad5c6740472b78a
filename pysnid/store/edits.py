"""Take the edits in annotation files into a diarization's decisions."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.names import unmarked
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.turns import TURNS
from pysnid.formats.files import digest
from pysnid.formats.ids import is_anonymous
from pysnid.store.decisions import Decisions, Taken
from pysnid.store.output import took_in
from pysnid.store.voices import called_now, in_own_labels, voices_in
from pysnid.store.work import Statement, Work, free_heading, renames
from pysnid.timeline import (
    ROUNDING,
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    intersect,
    is_beyond,
    sung,
    union,
)


@dataclass
class Intake:
    """One run's taking in of edits. Two files may not change one stretch in different ways."""

    decisions: Decisions
    news: list[str] = field(default_factory=list)
    """What was taken in, in words."""
    _added: dict[str, list[tuple[Path, frozenset[Turn]]]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def take(self, key: str, sheets: Mapping[str, Sheet]) -> None:
        """The sheets of one file, by recording. `key` is its name, or its path if elsewhere."""
        earlier = self.decisions.taken.get(key, Taken(""))
        taken = Taken("", dict(earlier.said))
        for id_, sheet in sheets.items():
            taken.digest = taken.digest or (digest(sheet.path) if sheet.path.is_file() else "")
            is_seen = taken.digest == earlier.digest != "" and id_ in earlier.said
            if is_seen and _version(sheet) and key != sheet.path.name:
                continue  # Which version it is most like may have changed, but it has not.
            after, seconds = self._read(id_, sheet)
            if id_ in earlier.said and earlier.said[id_][0] == _version(sheet):
                before = earlier.said[id_][1]
            else:
                before = self._first_baseline(id_, sheet, after, seconds, key == sheet.path.name)
            taken.said[id_] = _version(sheet), after
            if before != after or taken.digest != earlier.digest:
                self.refuse_rivals(id_, sheet.path, after.turns - before.turns)
                self._apply(id_, sheet, before, after, len(sheets) > 1)
        self.decisions.taken[key] = taken

    def adopt(self, name: str, sheets: Mapping[str, Sheet], is_superseded: bool) -> None:
        """All the work in a file from before the folder had decisions."""
        taken = self.decisions.taken[name] = Taken("")
        for id_, sheet in sheets.items():
            after, _ = self._read(id_, sheet)
            taken.said[id_] = _version(sheet), after
            if not is_superseded:
                self._apply(id_, sheet, Statement(), after, len(sheets) > 1)

    def _read(self, id_: str, sheet: Sheet) -> tuple[Statement, float]:
        known = self.decisions.recordings[id_]
        seconds = math.inf if known.seconds is None else known.seconds
        check_times(sheet, seconds, known.file or id_)
        # A small overshoot is cut, but a turn that ends with the audio stays exactly as it is.
        ends = (turn.end for turn in sheet.turns if seconds < turn.end <= seconds + ROUNDING)
        seconds = max(ends, default=seconds)
        return Statement.of(sheet, seconds), seconds

    def _first_baseline(
        self, id_: str, sheet: Sheet, after: Statement, seconds: float, is_inside: bool
    ) -> Statement:
        """What a file that is new to us said before it was edited."""
        version, known = _version(sheet), self.decisions.recordings[id_]
        # What another folder wrote as checked is news here.
        is_ours = version in known.versions or (is_inside and not sheet.document.record)
        before = Statement.as_written(sheet, seconds) if is_ours else Statement()
        for taken in self.decisions.taken.values():
            # A copy repeats what its original said, which later decisions may have overruled.
            origin, said = taken.said.get(id_, (None, after))
            if origin == version and said == after:
                return after
            if origin == version != "" and said.turns <= after.turns:
                turns, names = before.turns | said.turns, before.names | (said.names & after.names)
                tiers, voices = before.tiers | said.tiers, before.voices | said.voices
                before = replace(before, turns=turns, names=names, tiers=tiers, voices=voices)
                before = replace(before, accompaniment=said.accompaniment & after.accompaniment)
        return before

    def _apply(
        self, id_: str, sheet: Sheet, before: Statement, after: Statement, has_others: bool
    ) -> None:
        known = self.decisions.recordings[id_]
        work, marked = known.work, Counter(name for name, _ in after.voices - before.voices)
        if both := sorted(name for name in marked if marked[name] > 1):
            message = f"marks {both[0]} as a soloist and as a group; give one of them another name"
            raise UserError(message, sheet.path)
        if replace(before, marks=after.marks, tiers=after.tiers) != after:
            work = self._revised(id_, sheet, before, after)
        work = work.with_extras(before, after, sheet)
        # Every ELAN file is kept, but only a second link shows that somebody changed it.
        has_links = work.elan.count("<MEDIA_DESCRIPTOR") > 1
        if work != (known.work if has_links else replace(known.work, elan=work.elan)):
            place = f"{sheet.path} ({id_})" if has_others else sheet.path
            self.news.append(took_in(place, [*_changes(before, after)] or ["its notes and links"]))
        known.work = work
        if sheet.path.name == "rttm" and sheet.record and sheet.is_edited:
            known.remember(sheet.turns)  # An editor that still has it open may save it again.
        self._note_columns(sheet)

    def _revised(self, id_: str, sheet: Sheet, before: Statement, after: Statement) -> Work:
        """The work with a file's changes, each voice under the one label that it has there."""
        known = self.decisions.recordings[id_]
        work, shown = known.work, voices_in(known.turns())
        had, has = ({name.label for name in said.names} for said in (before, after))
        respelt = {new: old for old, new in renames(before, after).items()}
        tiers = [(unmarked(old), unmarked(new)) for old, new in sheet.roles.renamed.items()]
        # What the file called each renamed tier when it was last read.
        was = {old: respelt.get(new, old) for old, new in tiers}
        same = {name.label for name in before.names & after.names}
        was |= {old: new for old, new in tiers if new in (same if old in had else had)}

        labels = {}
        if sheet.record and _version(sheet) != known.shown:
            voices = voices_in(sheet.record.turns, was).items()
            earlier = {v: spans for v, spans in voices if is_anonymous(v) or v in had - {*shown}}
            theirs = voices_in([*work.turns, *work.names]).keys() - voices_in(sheet.turns).keys()
            labels = called_now(earlier, shown, theirs)

        added = {labels.get(turn.label, turn.label) for turn in after.turns - before.turns}
        work, kept = in_own_labels(known, work, added)
        labels = kept | {label: kept.get(now, now) for label, now in labels.items()}

        if before.names != after.names:
            changed = ((was[old], new) for old, new in tiers if was[old] != new)
            work = work.renamed({labels.get(old, old): new for old, new in changed})
            labels = {old: new for old, new in labels.items() if old not in has - had}
        return work.revised(before.renamed(labels), after.renamed(labels), known.turns())

    def refuse_rivals(self, id_: str, path: Path, added: frozenset[Turn]) -> None:
        for other, theirs in self._added[id_]:
            both = intersect((turn.span for turn in added), (turn.span for turn in theirs))
            for span in both:
                if _singing(added, span) != _singing(theirs, span):
                    raise UserError(
                        f"changes {id_} at {span.start:.1f} s in another way than {other} does; "
                        "make the two agree there, or undo one of the edits",
                        path,
                    )
        self._added[id_].append((path, added))

    def _note_columns(self, sheet: Sheet) -> None:
        """A column goes when it is empty and the table has been saved without it."""
        typed = [free_heading(note.heading) for note in sheet.document.notes]
        listed = self.decisions.columns.get(TURNS, [])
        if sheet.path.name == TURNS:
            listed = []
        if columns := [*dict.fromkeys([*listed, *typed])]:
            self.decisions.columns[TURNS] = columns
        else:
            self.decisions.columns.pop(TURNS, None)


def check_times(sheet: Sheet, seconds: float, recording: str) -> None:
    """Refuse a person's turn or mark that lies outside the recording, by its row."""
    ours = {turn.span for turn in sheet.record.turns} if sheet.record else set()
    lines = {to_milliseconds(span): line for span, line in sheet.document.lines.items()}
    theirs = [(turn.span, turn.display_name) for turn in sheet.turns if turn.checked]
    for span, text in sorted([*theirs, *((mark.span, mark.text) for mark in sheet.roles.marks)]):
        if is_beyond(span, seconds) and span not in ours:
            raise UserError(
                f"{text[:40]!r} runs from {span.start:g} to {span.end:g} s, but {recording} "
                f"lasts only {seconds:g} s; correct its times, or remove it",
                sheet.path,
                lines.get(to_milliseconds(span)),
            )


def _version(sheet: Sheet) -> str:
    return sheet.record.version if sheet.record else ""


def _singing(turns: frozenset[Turn], span: Span) -> dict[str, list[Span]]:
    there = crop(sung(turns), [span])
    return {t.label: union(o.span for o in there if o.label == t.label) for t in there}


def _changes(before: Statement, after: Statement) -> Iterator[str]:
    def times(turn: Turn) -> str:
        return f"{turn.start:.1f}-{turn.end:.1f} s"

    added = sorted(after.turns - before.turns)
    names = sorted({name.label for name in after.names} - {name.label for name in before.names})
    withdrawn = [t for t in sorted(before.turns - after.turns) if not crop(added, [t.span])]
    yield from (f"the name {name}" for name in names)
    unmarked_now = {name for name, _ in before.voices - after.voices} - dict(after.voices).keys()
    for name, voices in sorted(after.voices - before.voices):
        yield f"that {name} is {'a group' if voices is Voices.GROUP else 'a soloist'}"
    for name in sorted(unmarked_now & {turn.label for turn in (*after.turns, *after.names)}):
        yield f"that {name} is no longer marked"
    for turn in sorted(after.accompaniment - before.accompaniment):
        yield f"{'no ' * (turn.sound is Sound.SILENCE)}instruments at {times(turn)}"
    for turn in added:
        yield f"{'no singing' if turn.sound is Sound.SILENCE else turn.label} at {times(turn)}"
    yield from (f"that {times(turn)} is no longer checked" for turn in withdrawn)
