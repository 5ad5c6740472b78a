"""From turns to files: a tier per singer, one for speech and instruments, one for checking."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pysnid.errors import UserError
from pysnid.formats.annotations.audacity import write_labels
from pysnid.formats.annotations.columns import Note
from pysnid.formats.annotations.elan import write_eaf
from pysnid.formats.annotations.elan_media import links_to, path_of
from pysnid.formats.annotations.item_tier import items_on
from pysnid.formats.annotations.names import text_of
from pysnid.formats.annotations.praat import write_textgrid
from pysnid.formats.annotations.reading import FORMATS
from pysnid.formats.annotations.record import Record
from pysnid.formats.annotations.sheet import Sheet, to_milliseconds
from pysnid.formats.annotations.table import write_table
from pysnid.formats.annotations.tiers import (
    ACCOMPANIMENT,
    CHECKED,
    ITEMS,
    SOUNDS,
    Document,
    Interval,
    Tier,
)
from pysnid.formats.annotations.turns import write_turns
from pysnid.formats.cue import CUE, write_cue
from pysnid.formats.files import digest_of
from pysnid.formats.ids import safe_file_name
from pysnid.formats.rttm import write_rttm
from pysnid.items.item import Item, Kind
from pysnid.timeline import Sound, Turn, crop, outside, subtract, sung, union

ONE_RECORDING_FORMATS = ("eaf", "textgrid", "audacity", CUE)
FORMATS_WITH_ITEMS = ("eaf", "textgrid", CUE)
SUFFIXES = FORMATS | {CUE: ".cue"}
"""Of each format that can be written."""


@dataclass(frozen=True)
class Annotated:
    """One recording, ready to be written."""

    recording: str
    turns: Sequence[Turn]
    media: Path | None = None
    duration: float = 0.0
    has_guesses: bool = True
    """If not, the file gets no record and so counts as a person's work throughout."""
    marks: Sequence[Interval] = ()
    source: Sheet | None = None
    """The file whose items and other tiers are carried over."""
    has_record: bool = True
    """A file for handing over marks what is checked, but holds no record."""
    links: tuple[str, ...] = ()
    """To the media, in place of those that lead from the file's folder to `media`."""


def write_annotations(
    draft: Path,
    folder: Path,
    format_: str,
    recording: str,
    turns: Sequence[Turn],
    media: Path | None,
    duration: float,
    corrected: Sheet | None = None,
    stem: str = "",
) -> Path:
    """Write one recording's result into `draft`, which will be published as `folder`.

    The other tiers and checked marks of a `corrected` file are carried over. The file is named
    after `stem`, or else after the recording.
    """
    path = draft / file_name(stem or recording, format_)
    write_file(path, folder, format_, [as_result(recording, turns, media, duration, corrected)])
    return path


def as_result(
    recording: str,
    turns: Sequence[Turn],
    media: Path | None,
    duration: float,
    corrected: Sheet | None,
) -> Annotated:
    # A mark over a new guess would make it pass for the person's work.
    guesses = [turn for turn in sung(turns) if not turn.checked]
    carried = [Turn(*mark) for mark in corrected.roles.marks] if corrected else []
    marks = [Interval(*mark.span, mark.label) for mark in outside(carried, guesses)]
    return Annotated(recording, turns, media, duration, marks=marks, source=corrected)


def version_of(turns: Iterable[Turn]) -> str:
    """Names a result by all that a person can see of it in any format."""
    shown = (t for t in map(rounded, turns) if t.checked or t.sound is not Sound.SILENCE)
    return digest_of(sorted((t.span, t.label, t.name, t.marked_name, t.checked) for t in shown))


def formats_in(text: str) -> list[str]:
    """From a list such as "eaf,textgrid"."""
    names = text.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in SUFFIXES]:
        raise UserError(f"there is no format {unknown[0]!r}; choose from {', '.join(SUFFIXES)}")
    return [*dict.fromkeys(names)]


def file_name(recording: str, format_: str) -> str:
    """Never that of one of the folder's own tables, even for a recording called `singers`."""
    formats_in(format_)
    name = safe_file_name(recording) + SUFFIXES[format_]
    tables = "items.csv", "singers.csv", "tracks.csv", "turns.tsv"
    return f"_{name}" if name.lower() in tables else name


def write_file(draft: Path, folder: Path, format_: str, recordings: Sequence[Annotated]) -> None:
    """Write the draft of a file that will end up in `folder`."""
    timelines = {each.recording: each.turns for each in recordings}
    documents = (lay_out(each, folder, format_) for each in recordings)
    notes = {each.recording: _notes(each) for each in recordings}
    headings = list(dict.fromkeys(note.heading for own in notes.values() for note in own))
    match format_:
        case "rttm":
            write_rttm(draft, timelines)
        case "tsv":
            names = {each.recording: each.media.name for each in recordings if each.media}
            has_record = all(each.has_record for each in recordings)
            write_turns(draft, timelines, names, notes, headings, checksums=has_record)
        case "csv":
            write_table(draft, documents, headings)
        case "cue":
            (each,) = recordings
            source = each.source or Sheet(folder, "", ())
            named = source.record.file_name if source.record else ""
            media = (*_links(each, folder), named or each.recording)[0]
            items = []
            for row in items_on(source.roles.items or ()):
                singers = (row.credit,) if row.credit else ()
                items.append(Item(*row.span, singers, row.title, kind=row.kind or Kind.SOLO))
            write_cue(draft, each.recording, str(path_of(media)), items, each.duration)
        case _:
            (document,) = documents
            writers = {"eaf": write_eaf, "textgrid": write_textgrid, "audacity": write_labels}
            writers[format_](draft, document)


def lay_out(annotated: Annotated, folder: Path, format_: str) -> Document:
    turns = _with_distinct_names([t for t in map(rounded, annotated.turns) if t.duration > 0])
    marks = list(annotated.marks)
    source = annotated.source
    others = source.roles.others if source else []
    if format_ in ("audacity", "csv"):
        others = list(map(_as_points, others))
    items = source.roles.items if source and format_ in FORMATS_WITH_ITEMS else None
    # What a person has changed on that tier stays a change in the new file.
    listed = source.record if source and items is not None else None

    record: tuple[str, ...] = ()
    if annotated.has_guesses:
        marks += _marks_for(turns, marks)
        turns = [turn for turn in turns if turn.sound is not Sound.SILENCE]
    tiers = list(_tiers(turns, marks, items, others, annotated.has_guesses))
    if annotated.has_guesses and annotated.has_record:
        carried = [tier for tier in tiers[len(tiers) - len(others) :] if tier.intervals]
        record = Record(
            annotated.recording,
            annotated.media.name if annotated.media else "",
            tuple(_checked_by_marks_alone(turns, marks)),
            tuple(tier.name for tier in carried),
            tuple(source.given_names.values()) if source else (),
            source.lineage if source and (source.given_names or source.work()) else (),
            tuple(marks),
            tuple(tier.digest for tier in carried),
            version_of(annotated.turns),
            listed.items if listed else (),
            listed.item_version if listed else "",
        ).encode()
    media = _links(annotated, folder)
    xml = source.document.xml if source else None
    duration, notes = annotated.duration, _notes(annotated)
    return Document(tuple(tiers), annotated.recording, media, duration, record, xml, notes)


def _links(annotated: Annotated, folder: Path) -> tuple[str, ...]:
    return annotated.links or (links_to(annotated.media, folder) if annotated.media else ())


def _notes(annotated: Annotated) -> tuple[Note, ...]:
    notes = annotated.source.document.notes if annotated.source else ()
    return tuple(note for note in notes if note.text)


def rounded(turn: Turn) -> Turn:
    start, end = to_milliseconds(turn.span)
    confidence = turn.confidence and round(float(turn.confidence), 3)
    return replace(turn, start=start, end=end, confidence=confidence)


def _with_distinct_names(turns: Sequence[Turn]) -> list[Turn]:
    """Two singers who share a name go by their labels, or they would read back as one."""
    labels = defaultdict(set)
    for turn in turns:
        labels[text_of(turn)].add(turn.label)
    return [turn if len(labels[text_of(turn)]) == 1 else replace(turn, name="") for turn in turns]


def _marks_for(turns: Sequence[Turn], marks: Sequence[Interval]) -> list[Interval]:
    """Further marks, to show the turns that are checked."""
    unwanted = [turn.span for turn in sung(turns) if not turn.checked] + [m.span for m in marks]
    spans = subtract((turn.span for turn in turns if turn.checked), unwanted)
    return [Interval(*span, CHECKED) for span in spans]


def _checked_by_marks_alone(turns: Sequence[Turn], marks: Sequence[Interval]) -> list[Turn]:
    """Under a mark the record calls a turn a guess, so that removing the mark takes effect."""
    whole = set(crop(turns, union(mark.span for mark in marks)))
    return [replace(turn, checked=False) if turn in whole else turn for turn in turns]


def _tiers(
    turns: Sequence[Turn],
    marks: Sequence[Interval],
    items: Sequence[Interval] | None,
    others: Sequence[Tier],
    for_checking: bool,
) -> Iterator[Tier]:
    """Singers in order of appearance, sounds, marks, items, and last the person's own tiers."""
    layers: dict[str, list[Interval]] = defaultdict(list)
    voices = union(turn.span for turn in turns if turn.sound in (Sound.SINGING, Sound.SPEECH))
    playing = [turn for turn in turns if turn.sound is Sound.INSTRUMENT]
    alone = set(crop(playing, subtract((turn.span for turn in playing), voices)))
    for turn in sorted(turns, key=lambda turn: (turn.sound is not Sound.SINGING, turn.span)):
        text = text_of(turn)
        other = ACCOMPANIMENT if turn.sound is Sound.INSTRUMENT and turn not in alone else SOUNDS
        layers[text if turn.sound is Sound.SINGING else other].append(Interval(*turn.span, text))
    if for_checking or not layers:  # Praat opens no file without a tier.
        layers.setdefault(SOUNDS, [])
    if for_checking or marks:
        layers[CHECKED] = list(marks)
    if items is not None:
        layers[ITEMS] = list(items)

    taken = {tier.name for tier in others}
    wanted = taken | layers.keys()
    for name, intervals in layers.items():
        for lane in _lanes(intervals):
            yield Tier(_free_name(name, taken, wanted), tuple(lane))
    seen: set[str] = set()
    for tier in others:  # Praat lets names repeat, and ELAN does not.
        yield replace(tier, name=_free_name(tier.name, seen, taken | wanted))


def _lanes(intervals: Iterable[Interval]) -> list[list[Interval]]:
    """As few lanes as it takes for none to hold an overlap."""
    lanes: list[list[Interval]] = [[]]
    for interval in sorted(intervals):
        free = next((lane for lane in lanes if not lane or lane[-1].end <= interval.start), None)
        if free is None:
            lanes.append(free := [])
        free.append(interval)
    return lanes


def _free_name(name: str, taken: set[str], wanted: set[str]) -> str:
    """Take the name, or else the first numbered one that no other tier wants."""
    free, number = name, 1
    while free in taken or (free != name and free in wanted):
        number += 1
        free = f"{name} ({number})"
    taken.add(free)
    return free


def _as_points(tier: Tier) -> Tier:
    """Without tiers, only a point can be told from a singer's turn."""
    points = tuple(Interval(start, start, text) for start, _, text in tier.intervals)
    return Tier(tier.name, points, is_points=True)
