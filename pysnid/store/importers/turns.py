"""The edits in a file of turns: ELAN, Praat, Audacity, CSV, RTTM or turns.tsv."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self
from xml.etree.ElementTree import tostring

from pysnid.errors import UserError
from pysnid.formats.annotations import table, turns
from pysnid.formats.annotations.columns import Note, cells_for, rows_of
from pysnid.formats.annotations.names import unmarked
from pysnid.formats.annotations.reading import format_of
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.tiers import CHECKED, Interval, Tier
from pysnid.formats.ids import is_anonymous, tidy
from pysnid.names import name_key, names_nobody
from pysnid.store import schema
from pysnid.store.cast import Cast
from pysnid.store.decisions import Annotations, in_order
from pysnid.store.edits import (
    Edit,
    MarkSinger,
    NewSinger,
    Segment,
    SetAccompaniment,
    SetAnnotations,
    SetTurns,
    SingerRef,
    SplitSinger,
)
from pysnid.store.edits.apply import singer_at
from pysnid.store.edits.singers import naming
from pysnid.store.importers.directory import Directory
from pysnid.store.records import Recording
from pysnid.store.store import Store
from pysnid.timeline import (
    ROUNDING,
    Sound,
    Span,
    Turn,
    Voices,
    crop,
    is_beyond,
    outside,
    overlap_of,
    overlapping_sets,
    sung,
    union,
)

_POINTS = "notes"
"""The tier that takes the point labels of a format without tiers."""


@dataclass(frozen=True)
class Statement:
    """What one file says of a person's work. Its edits are the difference between two of these.

    Attributes
    ----------
    turns
        The checked ones, each labelled with its text. One that is not checked has lost the other
        voice of its duet.
    names
        What each singer's tier is called, by the name that we gave it.
    marks
        On the tier `checked`.
    tiers
        The digest of each of the person's own tiers.
    voices
        The names that it marks as a soloist's or a group's, otherwise than we guessed.
    """

    turns: frozenset[Turn] = frozenset()
    names: Mapping[str, str] = field(default_factory=dict)
    marks: frozenset[Interval] = frozenset()
    tiers: Mapping[str, str] = field(default_factory=dict)
    voices: frozenset[tuple[str, Voices]] = frozenset()
    accompaniment: frozenset[Turn] = frozenset()

    @classmethod
    def of(cls, sheet: Sheet, duration: float) -> Self:
        # A small overshoot is cut, but a turn that ends with the audio stays exactly as it is.
        ends = (turn.end for turn in sheet.turns if duration < turn.end <= duration + ROUNDING)
        whole, work = [Span(0.0, max(ends, default=duration))], sheet.work()
        written = sheet.as_written()
        ours = _marked_names(written.turns) - _marked_names([*written.work(), *written.namesakes()])
        return cls(
            frozenset(crop(map(_by_text, [*work, *sheet.left_alone()]), whole)),
            {unmarked(old): unmarked(new) for old, new in sheet.given_names.items()},
            frozenset(sheet.roles.marks),
            {tier.name: tier.digest for tier in sheet.roles.others if tier.intervals},
            frozenset(_marked_names([*work, *sheet.namesakes()]) - ours),
            frozenset(crop(sheet.accompaniment(), whole)),
        )

    @classmethod
    def as_written(cls, sheet: Sheet, duration: float) -> Self:
        record = sheet.record or Record("", "", ())
        tiers = dict(zip(record.other_tiers, record.tier_digests, strict=False))
        return replace(cls.of(sheet.as_written(), duration), tiers=tiers)


def _set_of(codec: schema.Codec[object]) -> schema.Codec[frozenset[object]]:
    listed = schema.list_of(codec, frozenset)
    return schema.Codec(lambda values: listed.write(sorted(values, key=repr)), listed.read)


_TURN_SET = schema.Codec[frozenset[Turn]](
    lambda values: schema.TURNS.write(in_order(values)),
    lambda stored: frozenset(schema.TURNS.read(stored)),
)
STATEMENT = schema.record_of(
    Statement,
    turns=("turns", _TURN_SET),
    names=("names", schema.CELLS),
    marks=("marks", _set_of(schema.INTERVAL)),  # type: ignore[arg-type]
    tiers=("tiers", schema.CELLS),
    voices=("voices", _set_of(schema.Codec(lambda pair: pair, lambda p: (p[0], Voices(p[1]))))),
    accompaniment=("accompaniment", _TURN_SET),
)


def turn_edits(
    store: Store,
    recording: Recording,
    sheet: Sheet,
    before: Statement,
    after: Statement,
    written: Sequence[Turn] | None,
) -> Iterator[Edit]:
    """Work out the edits that turned `before` into `after`. Apply each before asking for the next.

    `written` is the version of ours that the file was made from, if it was.
    """
    marked = Counter(name for name, _ in after.voices - before.voices)
    if both := sorted(name for name in marked if marked[name] > 1):
        message = f"marks {both[0]} as a soloist and as a group; give one of them another name"
        raise UserError(message, sheet.path)
    shown = written
    if shown is None:  # The ids of another project's singers mean nothing here.
        shown = [replace(turn, singer=None) for turn in sheet.record.turns] if sheet.record else []
    directory, marks = Directory.of_turns(store, recording, shown), dict(after.voices)

    renamed = {}
    for tier in sorted(before.names.keys() | after.names.keys()):
        if before.names.get(tier, tier) != after.names.get(tier, tier):
            renamed[before.names.get(tier, tier)] = tier, after.names.get(tier, tier)
    if written is not None:
        yield from _renamings(store, recording, directory, renamed)
    else:
        # It is another folder's file, so only a guess on a tier shows which voice has its name.
        anchors = []
        for guess in map(_by_text, sheet.namesakes()):
            is_new = guess.label not in before.names.values()
            if is_new and not (directory.is_label(guess.label) or names_nobody(guess.label)):
                singer = directory.singer(guess.label, marks.get(guess.label))
                anchors.append(Segment(*guess.span, singer, confirmed=False))
        if anchors:
            yield SetTurns(recording.id, anchors)

    names = {was: now for was, (_, now) in renamed.items()}
    earlier = {replace(turn, label=names.get(turn.label, turn.label)) for turn in before.turns}
    if changed := union(turn.span for turn in earlier ^ after.turns):
        segments = []
        for together in overlapping_sets(after.turns):
            # Another turn there, as in a duet, counts too.
            for turn in together if crop(together, changed) else ():
                who = _who(store, recording, turn, directory, marks)
                segments.append(Segment(*turn.span, who, turn.checked))
        touched = union([*changed, *(segment.span for segment in segments)])
        kept = _guessed_partners(sheet, touched, directory)
        yield SetTurns(recording.id, segments, changed, kept=kept)

    for name, voices in sorted(after.voices - before.voices):
        yield MarkSinger(directory.singer(name), voices)
    for name, _ in sorted(before.voices - after.voices):
        if name not in marks and name not in names and (unmarked_singer := directory.find(name)):
            yield MarkSinger(unmarked_singer, None)
    if before.accompaniment != after.accompaniment:
        added = sorted(after.accompaniment - before.accompaniment)
        yield SetAccompaniment(
            recording.id,
            playing=[turn.span for turn in added if turn.sound is Sound.INSTRUMENT],
            silent=[turn.span for turn in added if turn.sound is Sound.SILENCE],
            withdrawn=[turn.span for turn in before.accompaniment - after.accompaniment],
        )
    annotations = _with_annotations(store, recording, sheet, before, after)
    if annotations != store.corrections(recording).annotations:
        yield SetAnnotations(recording.id, annotations)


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


def free_heading(heading: str) -> str:
    """A person's column goes into both tables of turns, so must not be called as one of theirs."""
    return f"{heading} (note)" if heading.lower() in (*turns.COLUMNS, *table.COLUMNS) else heading


def _renamings(
    store: Store, recording: Recording, directory: Directory, renamed: Mapping[str, tuple[str, str]]
) -> Iterator[Edit]:
    """`renamed` has our name for each tier and its new one, by what the file last called it."""
    singers = {was: directory.find(tier) for was, (tier, _) in renamed.items()}
    given_up = set(map(name_key, renamed))
    for was, (_, name) in renamed.items():
        if (singer := singers[was]) is None:
            continue
        cast = Cast(store)
        has_name = bool(cast.name(cast.head(singer)))
        # Two tiers may have swapped names, and a label in place of a name only takes that off.
        is_free = name_key(name) in given_up or (has_name and directory.is_label(name))
        other = None if is_free else directory.find(name)
        is_other = other and cast.head(other) != cast.head(singer)
        to = other if other and is_other else NewSinger("" if directory.is_label(name) else name)
        only_here = has_name or not store.settings.link
        edit = naming(store, recording, singer, to, [Span(0.0, float("inf"))], only_here)
        yield edit
        directory.assign(name, to if isinstance(edit, SplitSinger) else singer)
        given_up.discard(name_key(name))


def _guessed_partners(sheet: Sheet, touched: Sequence[Span], directory: Directory) -> list[Segment]:
    """Find the guesses that we wrote as one voice of a duet, where a person has edited that duet.

    Any other guess gives way to a correction, as when an edge is dragged over it on another tier.
    """
    overlap, partners = overlap_of(sheet.record.turns if sheet.record else ()), []
    for guess in map(_by_text, sung(sheet.turns)):
        is_in_edited_duet = crop(crop([guess], overlap), touched) if overlap else False
        if is_in_edited_duet and not guess.checked and (singer := directory.find(guess.label)):
            partners.append(Segment(*guess.span, singer, confirmed=False))
    return partners


def _who(
    store: Store,
    recording: Recording,
    turn: Turn,
    directory: Directory,
    marks: Mapping[str, Voices],
) -> SingerRef | Sound | Voices:
    if turn.sound is not Sound.SINGING:
        return turn.sound
    if turn.is_bare_mark:
        return Voices(turn.label.lower())
    if not names_nobody(turn.label):
        return directory.singer(turn.label, marks.get(turn.label))
    # `unknown` is nobody in particular. It only says that a named singer is not the one.
    voices, guess = marks.get(turn.label, Voices.SOLO), singer_at(store, recording, turn.span)
    return NewSinger(voices=voices) if guess and Cast(store).name(guess) else voices


def _by_text(turn: Turn) -> Turn:
    label = unmarked(tidy(turn.display_name)) if turn.sound is Sound.SINGING else turn.sound.value
    return Turn(*to_milliseconds(turn.span), label, turn.sound, checked=turn.checked)


def _marked_names(marked: Iterable[Turn]) -> set[tuple[str, Voices]]:
    names = set()
    for turn in marked:
        if turn.voices and not is_anonymous(name := _by_text(turn).label):
            names.add((name, turn.voices))
    return names


# What else a file holds


def _with_annotations(
    store: Store, recording: Recording, sheet: Sheet, before: Statement, after: Statement
) -> Annotations:
    corrections = store.corrections(recording)
    kept, xml = corrections.annotations, sheet.document.xml
    worded = []
    for mark in after.marks - before.marks:
        if tidy(mark.text) not in ("", "-", CHECKED):
            worded.append(Turn(*mark))
    marks = [*outside((Turn(*mark) for mark in kept.marks), worded), *worded]
    marks = crop(marks, (turn.span for turn in corrections.turns))
    return Annotations(
        tuple(sorted(Interval(*mark.span, mark.label) for mark in marks)),
        _with_tiers(kept.tiers, sheet, before, after),
        _with_notes(kept.notes, sheet.document.notes),
        kept.elan if xml is None else tostring(xml, encoding="unicode"),
    )


def _with_tiers(
    kept: tuple[Tier, ...], sheet: Sheet, before: Statement, after: Statement
) -> tuple[Tier, ...]:
    tiers = {tier.name: tier for tier in kept}
    theirs = {tier.name: tier for tier in sheet.roles.others}
    format_ = format_of(sheet.path)
    if format_ in ("audacity", "csv"):
        return _with_points(kept, [point for tier in theirs.values() for point in tier.intervals])
    if format_ not in ("eaf", "textgrid") and not sheet.path.is_dir():
        return kept
    for name in before.tiers.keys() - theirs.keys():
        tiers.pop(name, None)
    for name, tier in theirs.items():
        is_same = name in tiers and tiers[name].digest == tier.digest
        is_new = after.tiers.get(name) != before.tiers.get(name) or not tier.intervals
        if (is_new and not is_same) or (is_same and tier.is_original):
            tiers[name] = tier
    if sheet.document.xml is not None:  # Only that file's tiers are in its XML.
        for name, tier in tiers.items():
            tiers[name] = replace(tier, is_original=tier is theirs.get(name))
    return tuple(tiers.values())


def _with_points(tiers: tuple[Tier, ...], points: Iterable[Interval]) -> tuple[Tier, ...]:
    """A list of labels shows every tier as points, so only those that are new are its own."""
    known: set[tuple[float, str]] = set()
    for tier in tiers:
        known.update((round(start, 3), tidy(text)) for start, _, text in tier.intervals)
    new = [point for point in points if (round(point.start, 3), tidy(point.text)) not in known]
    if not new:
        return tiers
    notes = next((t for t in tiers if t.is_points and t.name.startswith(_POINTS)), None)
    is_free = all(tier.name != _POINTS for tier in tiers)
    notes = notes or Tier(_POINTS if is_free else f"{_POINTS} (points)", is_points=True)
    grown = replace(notes, intervals=tuple(sorted([*notes.intervals, *new])), is_original=False)
    return (*(tier for tier in tiers if tier.name != notes.name), grown)


def _with_notes(notes: tuple[Note, ...], cells: Sequence[Note]) -> tuple[Note, ...]:
    """A cell that differs from what we would write in its row replaces that row's notes."""
    cells = [cell._replace(heading=free_heading(cell.heading)) for cell in cells]
    if not (spans := sorted({Span(cell.start, cell.end) for cell in cells})):
        return notes
    shown = dict(zip(spans, cells_for(spans, notes), strict=True))
    changed = [c for c in cells if c.text != shown[Span(c.start, c.end)].get(c.heading, "")]
    replaced = {(Span(cell.start, cell.end), cell.heading) for cell in changed}
    kept = {cell for cell in changed if cell.text}
    for note, row in zip(notes, rows_of(notes, spans), strict=True):
        # A note whose row is not in this file is not this file's to remove.
        is_in_file = spans[row].start < note.end and note.start < spans[row].end
        if not (is_in_file and (spans[row], note.heading) in replaced):
            kept.add(note)
    return tuple(sorted(kept))
