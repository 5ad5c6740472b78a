"""Write turns to annotation files.

A file has a tier for each singer, one for speech and instruments, and one for checked segments.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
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
from pysnid.formats.ids import is_anonymous, safe_file_name
from pysnid.formats.rttm import write_rttm
from pysnid.items.item import Item, Kind
from pysnid.timeline import Sound, Turn, crop, outside, subtract, sung, union

ONE_RECORDING_FORMATS = ("eaf", "textgrid", "audacity", CUE)
FORMATS_WITH_ITEMS = ("eaf", "textgrid", CUE)
SUFFIXES = FORMATS | {CUE: ".cue"}
"""The file suffix of each format that can be written."""


@dataclass(frozen=True)
class Annotated:
    """One recording, ready to be written."""

    recording: str
    turns: Sequence[Turn]
    media: Path | None = None
    duration: float = 0.0
    has_guesses: bool = True
    """Whether some turns are hypotheses. If not, the file has no record and reads as checked."""
    marks: Sequence[Interval] = ()
    """The segments to mark as checked, besides those of the checked turns."""
    source: Sheet | None = None
    """The file whose items and other tiers are carried over."""
    has_record: bool = True
    """False for an export, which marks what is checked but holds no record."""
    links: tuple[str, ...] = ()
    """Links to the media. By default, they lead from the file's folder to `media`."""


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
    """Write one recording's result, and return the path of the file.

    Parameters
    ----------
    draft
        The folder to write into.
    folder
        Where `draft` will be published. Links to the media start from there.
    format_
        One of the keys of `SUFFIXES`.
    recording, turns, media, duration
        The recording's id, its turns, its audio or video file, and its length in seconds.
    corrected
        An earlier file, whose other tiers and checked marks are carried over.
    stem
        The name of the file without its suffix. By default, it is the recording's id.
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
    """Prepare a result for writing, with the marks and other tiers of a `corrected` file."""
    # A mark over a new hypothesis would make it look as if the person had checked it.
    hypothesis = [turn for turn in sung(turns) if not turn.checked]
    carried = [Turn(*mark) for mark in corrected.roles.marks] if corrected else []
    marks = [Interval(*mark.span, mark.label) for mark in outside(carried, hypothesis)]
    return Annotated(recording, turns, media, duration, marks=marks, source=corrected)


def version_of(turns: Iterable[Turn]) -> str:
    """Compute a digest of everything that a person can see of a result, in any format."""
    shown = []
    for turn in map(rounded, turns):
        if turn.checked or turn.sound is not Sound.SILENCE:
            shown.append((turn.span, turn.label, turn.name, turn.marked_name, turn.checked))
    return digest_of(sorted(shown))


def formats_in(text: str) -> list[str]:
    """Parse a list of formats such as "eaf,textgrid", and refuse any that is unknown."""
    names = text.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in SUFFIXES]:
        raise UserError(f"there is no format {unknown[0]!r}; --format takes {', '.join(SUFFIXES)}")
    return [*dict.fromkeys(names)]


def file_name(recording: str, format_: str) -> str:
    """Name a recording's annotation file.

    The name is never that of one of the folder's tables, even for a recording called `singers`.
    """
    formats_in(format_)
    name = safe_file_name(recording) + SUFFIXES[format_]
    tables = "items.csv", "recordings.csv", "singers.csv", "tracks.csv", "turns.tsv"
    return f"_{name}" if name.lower() in tables else name


def write_file(draft: Path, folder: Path, format_: str, recordings: Sequence[Annotated]) -> None:
    """Write the draft of a file that will end up in `folder`."""
    timelines = {each.recording: each.turns for each in recordings}
    documents = (lay_out(each, folder, format_) for each in recordings)
    notes = {each.recording: _notes(each) for each in recordings}
    headings = list(dict.fromkeys(note.heading for note in chain.from_iterable(notes.values())))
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
            (annotated,) = recordings
            _write_cue_sheet(draft, folder, annotated)
        case _:
            (document,) = documents
            writers = {"eaf": write_eaf, "textgrid": write_textgrid, "audacity": write_labels}
            writers[format_](draft, document)


def _write_cue_sheet(draft: Path, folder: Path, annotated: Annotated) -> None:
    source = annotated.source or Sheet(folder, "", ())
    recorded_name = source.record.file_name if source.record else ""
    links = _links(annotated, folder)
    media = links[0] if links else recorded_name or annotated.recording
    items = []
    for row in items_on(source.roles.items or ()):
        singers = (row.credit,) if row.credit else ()
        items.append(Item(*row.span, singers, row.title, kind=row.kind or Kind.SOLO))
    write_cue(draft, annotated.recording, str(path_of(media)), items, annotated.duration)


def lay_out(annotated: Annotated, folder: Path, format_: str) -> Document:
    """Arrange a recording's turns in tiers, for a file of this format in `folder`."""
    turns = [turn for turn in map(rounded, annotated.turns) if turn.duration > 0]
    turns = _with_distinct_names(turns)
    marks = list(annotated.marks)
    source = annotated.source
    others = source.roles.others if source else []
    if format_ in ("audacity", "csv"):
        others = list(map(_as_points, others))
    items = source.roles.items if source and format_ in FORMATS_WITH_ITEMS else None
    # The items keep their earlier record, so that a person's changes to them still show as changes.
    item_record = source.record if source and items is not None else None

    record: tuple[str, ...] = ()
    if annotated.has_guesses:
        marks += _marks_for(turns, marks)
        turns = [turn for turn in turns if turn.sound is not Sound.SILENCE]
    tiers = list(_tiers(turns, marks, items, others, annotated.has_guesses))
    if annotated.has_guesses and annotated.has_record:
        carried = [tier for tier in tiers[len(tiers) - len(others) :] if tier.intervals]
        record = Record(
            recording=annotated.recording,
            file_name=annotated.media.name if annotated.media else "",
            turns=tuple(_checked_by_marks_alone(turns, marks)),
            other_tiers=tuple(tier.name for tier in carried),
            given_names=tuple(source.given_names.values()) if source else (),
            supersedes=source.lineage if source and (source.given_names or source.work()) else (),
            marks=tuple(marks),
            tier_digests=tuple(tier.digest for tier in carried),
            version=version_of(annotated.turns),
            items=item_record.items if item_record else (),
            item_version=item_record.item_version if item_record else "",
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
    """Round a turn's times and confidence to the three decimals that files hold."""
    start, end = to_milliseconds(turn.span)
    confidence = turn.confidence and round(float(turn.confidence), 3)
    return replace(turn, start=start, end=end, confidence=confidence)


def _with_distinct_names(turns: Sequence[Turn]) -> list[Turn]:
    """Drop a name that two singers share, or they would be read back as one singer."""
    labels = defaultdict(set)
    for turn in turns:
        labels[text_of(turn)].add(turn.label)
    return [turn if len(labels[text_of(turn)]) == 1 else replace(turn, name="") for turn in turns]


def _marks_for(turns: Sequence[Turn], marks: Sequence[Interval]) -> list[Interval]:
    """Make marks for the checked turns, except over unchecked singing and existing marks."""
    excluded = [turn.span for turn in sung(turns) if not turn.checked]
    excluded += [mark.span for mark in marks]
    spans = subtract((turn.span for turn in turns if turn.checked), excluded)
    return [Interval(*span, CHECKED) for span in spans]


def _checked_by_marks_alone(turns: Sequence[Turn], marks: Sequence[Interval]) -> list[Turn]:
    """Uncheck the turns under a mark for the record, so that removing the mark takes effect."""
    fully_marked = set(crop(turns, union(mark.span for mark in marks)))
    return [replace(turn, checked=False) if turn in fully_marked else turn for turn in turns]


def _tiers(
    turns: Sequence[Turn],
    marks: Sequence[Interval],
    items: Sequence[Interval] | None,
    others: Sequence[Tier],
    for_checking: bool,
) -> Iterator[Tier]:
    """Yield the singers' tiers in order of appearance, then sounds, marks, items and others."""
    layers: dict[str, list[Interval]] = defaultdict(list)
    voices = union(turn.span for turn in turns if turn.sound in (Sound.SINGING, Sound.SPEECH))
    instruments = [turn for turn in turns if turn.sound is Sound.INSTRUMENT]
    without_voice = set(crop(instruments, subtract((turn.span for turn in instruments), voices)))
    for turn in sorted(turns, key=lambda turn: (turn.sound is not Sound.SINGING, turn.span)):
        text = text_of(turn)
        if turn.sound is Sound.SINGING:
            name = text
        elif turn.sound is Sound.INSTRUMENT and turn not in without_voice:
            name = ACCOMPANIMENT
        else:
            name = SOUNDS
        layers[name].append(Interval(*turn.span, text))
    if for_checking or not layers:  # Praat opens no file without a tier.
        layers.setdefault(SOUNDS, [])
    if for_checking or marks:
        layers[CHECKED] = list(marks)
    if items is not None:
        layers[ITEMS] = list(items)

    # ELAN searches a corpus by participant, and `singer1` is another person in each file.
    singers = {text_of(turn) for turn in sung(turns) if not is_anonymous(turn.display_name)}
    taken = {tier.name for tier in others}
    wanted = taken | layers.keys()
    for name, intervals in layers.items():
        for lane in _lanes(intervals):
            participant = name if name in singers else ""
            yield Tier(_free_name(name, taken, wanted), tuple(lane), participant=participant)
    seen: set[str] = set()
    for tier in others:  # Praat lets names repeat, and ELAN does not.
        yield replace(tier, name=_free_name(tier.name, seen, taken | wanted))


def _lanes(intervals: Iterable[Interval]) -> list[list[Interval]]:
    """Spread intervals over the fewest lanes in which none of them overlap."""
    lanes: list[list[Interval]] = [[]]
    for interval in sorted(intervals):
        for lane in lanes:
            if not lane or lane[-1].end <= interval.start:
                lane.append(interval)
                break
        else:
            lanes.append([interval])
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
    """Reduce a tier to points, since in a format without tiers any interval reads as a turn."""
    points = tuple(Interval(start, start, text) for start, _, text in tier.intervals)
    return Tier(tier.name, points, is_points=True)
