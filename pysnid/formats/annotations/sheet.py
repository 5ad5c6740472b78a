"""One recording's annotations in one file, and which of them are a person's work."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.item_tier import item_tiers
from pysnid.formats.annotations.names import text_of, tidy, turn_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.roles import Roles, foreign_roles, likely_record, our_roles
from pysnid.formats.annotations.tiers import CHECKED, SOUNDS, Document, Interval
from pysnid.formats.files import digest
from pysnid.timeline import (
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    intersect,
    outside,
    subtract,
    sung,
    union,
)

_NO_RECORD = (
    "%s: has no record of pysnid's guesses, so only its '%s' stretches count, "
    "and names that differ between a tier and its texts"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    path: Path
    recording: str
    """The id that the file gives, which is empty if it gives none."""
    turns: Sequence[Turn]
    """All that the file says now. The turns that are not our guesses are `checked`."""
    record: Record | None = None
    """What we wrote, if the file is ours."""
    roles: Roles = field(default_factory=Roles)
    document: Document = field(default_factory=lambda: Document(()))
    uem: list[Span] | None = None
    """The stretches that were annotated, where a data directory gives them."""

    @property
    def is_partial(self) -> bool:
        """Whether the person has said nothing about some of the recording."""
        return self.record is not None or bool(self.roles.marks)

    @property
    def lineage(self) -> tuple[str, ...]:
        """The digests of this file and of those whose corrections it took over."""
        own = (digest(self.path),) if self.path.is_file() else ()
        return (*(self.record.supersedes if self.record else ()), *own)

    @property
    def is_edited(self) -> bool:
        """Whether a person has changed the turns since we wrote them, or made them all."""
        return bool(self.roles.renamed) or self.work() != self.as_written().work()

    def as_written(self) -> "Sheet":
        """The turns and marks before anybody touched them."""
        record = self.record or Record(self.recording, "", ())
        return Sheet(self.path, self.recording, record.turns, record, Roles(marks=[*record.marks]))

    @property
    def given_names(self) -> dict[str, str]:
        """By the name that we wrote, the name of each tier that the person has ever renamed."""
        earlier = self.record.given_names if self.record else ()
        return {name: name for name in earlier} | self.roles.renamed

    def work(self) -> list[Turn]:
        """The person's turns, all checked. Where they found no singing, a turn of another sound."""
        marks = union(mark.span for mark in self.roles.marks)
        confirmed = [turn for turn in self.turns if turn.checked]
        confirmed += crop((turn for turn in self.turns if not turn.checked), marks)
        singing = sung(confirmed)
        # Speech that a person marks rules out our guess of singing. An instrument may accompany it.
        speech = [turn for turn in confirmed if turn.sound in (Sound.SPEECH, Sound.SILENCE)]
        instruments = [turn for turn in confirmed if turn.sound is Sound.INSTRUMENT]
        others = [*outside(speech, singing), *outside(instruments, sung(self.turns))]
        deleted = _spans(sung(self.record.turns if self.record else ()))
        empty = subtract([*marks, *deleted], _spans([*sung(self.turns), *others]))
        others += crop(_playing(self.turns), empty)  # Nobody sings there, but they go on.
        empty = subtract(empty, _spans(others))
        silences = [Turn(*span, Sound.SILENCE.value, Sound.SILENCE) for span in empty]
        work = [replace(t, checked=True, confidence=None) for t in (*singing, *others, *silences)]
        return sorted(work, key=lambda turn: (turn.span, turn.label))

    def accompaniment(self) -> list[Turn]:
        """Where the person added instruments under singing and, as silence, where they took any."""
        now = _playing(self.turns)
        ours = _spans(_playing(self.record.turns if self.record else ()))
        added = intersect(_spans(turn for turn in now if turn.checked), _spans(sung(self.turns)))
        changes = {Sound.INSTRUMENT: added, Sound.SILENCE: subtract(ours, _spans(now))}
        return [
            Turn(*span, sound.value, sound, checked=True)
            for sound, spans in changes.items()
            for span in spans
        ]

    def namesakes(self) -> list[Turn]:
        """For each tier that was only renamed, our surest guess on it, under its new name.

        Renaming says who a voice is, not that every guess was right, so these are not checked.
        """
        if self.record is None:
            return []
        guesses = {(t.span, text_of(t)): t for t in self.turns if not t.checked}
        work = self.work()
        found = []
        for old, new in self.given_names.items():
            keys = ((turn.span, new) for turn in self.record.turns if text_of(turn) == old)
            found += surest((guesses[key] for key in keys if key in guesses), work)
        return found


def surest(guesses: Iterable[Turn], work: Iterable[Turn]) -> list[Turn]:
    """The one guess, if any, that best shows a voice where a person has not said otherwise."""
    free = outside(guesses, work)
    return [max(free, key=lambda turn: turn.duration * (turn.confidence or 0.5))] if free else []


def interpret(document: Document, tier: str | None, path: Path) -> Sheet:
    record = Record.decode(document.record, path) if document.record else None
    lists = [each for each in item_tiers(document.tiers, record) if each.name != tier]
    tiers = [each for each in document.tiers if each not in lists]
    if record is None:
        roles = foreign_roles(tiers, tier, path)
        if not lists:
            _check_points(document, roles, path)
        if document.vouched is None and {CHECKED, SOUNDS} <= {t.name for t in tiers}:
            logger.warning(_NO_RECORD, path, CHECKED)
            record = likely_record(tiers, roles)
            roles = roles if tier else our_roles(tiers, record, path)
    elif tier is None:
        roles = our_roles(tiers, record, path)
    else:
        # The rest of the file is out of view, so nothing counts as deleted or as checked and empty.
        chosen = foreign_roles(tiers, tier, path)
        others = [t for t in our_roles(tiers, record, path).others if t in chosen.others]
        roles = Roles(chosen.labels, others=others)
        spans = {to_milliseconds(label.span) for label in roles.labels}
        turns_there = tuple(turn for turn in record.turns if turn.span in spans)
        record = replace(record, turns=turns_there, marks=(), version="")
    roles.items = lists[0].intervals if lists else None
    roles.others += lists[1:]
    roles.renamed = _namings(roles.renamed, record)
    roles.marks = [Interval(*to_milliseconds(mark.span), mark.text) for mark in roles.marks]
    turns = [turn_of(to_milliseconds(label.span), label.text) for label in roles.labels]
    turns = [turn for turn in turns if turn.duration > 0]
    if record is None and document.vouched is not None:
        vouched = set(map(to_milliseconds, document.vouched))
        record = Record("", "", tuple(turn for turn in turns if turn.span not in vouched))
    turns = tell_apart(turns, record, roles.renamed)
    recording = document.recording or (record.recording if record else "")
    return Sheet(path, recording, turns, record, roles, document)


def _check_points(document: Document, roles: Roles, path: Path) -> None:
    """A point does not say where a turn ends, so nobody must think that it has been read as one."""
    points = [point for tier in document.tiers if tier.is_points for point in tier.intervals]
    if not points or {CHECKED, SOUNDS} <= {tier.name for tier in document.tiers}:
        return
    first = min(points)
    if not (roles.labels or roles.marks):
        raise UserError(
            f"has only points, such as {tidy(first.text)[:40]!r} at {first.start:g} s, and a turn "
            "needs a start and an end; stretch each label over its turn",
            path,
            document.lines.get(first.span),
        )
    if document.lines:  # A format with tiers keeps its points apart from the singers.
        message = "%s: passed over labels that mark only a point: %d, the first at %.1f s"
        logger.warning(message, path, len(points), first.start)


def _namings(renamed: dict[str, str], record: Record | None) -> dict[str, str]:
    """Marking a soloist's tier as a group's, or the reverse, speaks of every turn on it."""
    written = {text_of(turn): turn.voices or Voices.SOLO for turn in record.turns} if record else {}
    return {
        old: new
        for old, new in renamed.items()
        if turn_of(Span(0, 0), new).voices in (None, written.get(old))
    }


def tell_apart(turns: Iterable[Turn], record: Record | None, renamed: dict[str, str]) -> list[Turn]:
    """Check each turn that we did not write, and give the others back what their file left out."""
    guesses, singers = {}, {}
    for turn in record.turns if record else ():
        text = text_of(turn)
        guesses[turn.span, renamed.get(text, text)] = singers[text] = turn
    told = []
    for turn in turns:
        text = text_of(turn)
        if text in singers:
            own = singers[text]
            turn = replace(turn, label=own.label, name=own.name, voices=own.voices)
        if guess := guesses.get((turn.span, text)):
            told.append(replace(turn, confidence=guess.confidence, checked=guess.checked))
        else:
            told.append(replace(turn, checked=True))
    return told


def to_milliseconds(span: Span) -> Span:
    return Span(round(float(span.start), 3), round(float(span.end), 3))


def _spans(turns: Iterable[Turn]) -> list[Span]:
    return [turn.span for turn in turns]


def _playing(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.sound is Sound.INSTRUMENT]
