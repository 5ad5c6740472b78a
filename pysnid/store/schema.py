"""decisions.json, format 2, and the blobs that it refers to.

Every stored key is spelled out here, so renaming something in Python changes no file. A value that
is empty or has its default is left out.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from pysnid.diarization.result import Answer
from pysnid.formats.annotations.columns import Note
from pysnid.formats.annotations.tiers import Interval, Tier
from pysnid.formats.item_list import ItemRow
from pysnid.items.item import Item, Kind
from pysnid.items.order import Request
from pysnid.store.decisions import (
    Annotations,
    Corrections,
    Decisions,
    ItemCorrection,
    Replacement,
    Singer,
    turn_by,
)
from pysnid.store.records import (
    AudioFile,
    HistoryStep,
    Hypothesis,
    Identity,
    ListVersion,
    Recording,
    SavedFile,
    Settings,
    SourceOptions,
)
from pysnid.store.time_map import TimeMap
from pysnid.timeline import Sound, Span, Turn, Voices

FORMAT_VERSION = 2

Json: TypeAlias = Any
Value = TypeVar("Value")


@dataclass(frozen=True)
class Codec(Generic[Value]):
    """Turns one kind of value into JSON and back."""

    write: Callable[[Value], Json]
    read: Callable[[Json], Value]


def _plain(kind: Callable[[Any], Value]) -> Codec[Value]:
    return Codec(lambda value: value, kind)


TEXT, WHOLE, NUMBER, FLAG = _plain(str), _plain(int), _plain(float), _plain(bool)
ANYTHING: Codec[Json] = _plain(lambda stored: stored)


def list_of(item: Codec[Any], kind: Callable[[Iterable[Any]], Any] = list) -> Codec[Any]:
    return Codec(
        lambda values: list(map(item.write, values)), lambda stored: kind(map(item.read, stored))
    )


def tuple_of(item: Codec[Any]) -> Codec[Any]:
    return list_of(item, tuple)


def dict_of(key: Callable[[str], Any], item: Codec[Any]) -> Codec[Any]:
    return Codec(
        lambda values: {str(name): item.write(value) for name, value in values.items()},
        lambda stored: {key(name): item.read(value) for name, value in stored.items()},
    )


def row_of(kind: Callable[..., Value], *cells: Codec[Any]) -> Codec[Value]:
    """For a named tuple, which is stored as a list."""

    def write(row: Any) -> Json:
        return [cell.write(value) for cell, value in zip(cells, row, strict=True)]

    def read(stored: Json) -> Value:
        return kind(*(cell.read(value) for cell, value in zip(cells, stored, strict=True)))

    return Codec(write, read)


def record_of(
    kind: Callable[..., Value], /, required: Sequence[Any] = (), **fields: tuple[str, Codec[Any]]
) -> Codec[Value]:
    """For a dataclass, which is stored as an object.

    Each of the `fields` has a stored key and a codec. `required` has stand-ins for the leading
    fields that have no default, and those are always written.
    """
    blank, always = kind(*required), list(fields)[: len(required)]
    names = {key: (name, codec) for name, (key, codec) in fields.items()}

    def write(record: Value) -> Json:
        stored = {}
        for name, (key, codec) in fields.items():
            value = getattr(record, name)
            if name in always or value != getattr(blank, name):
                stored[key] = codec.write(value)
        return stored

    def read(stored: Json) -> Value:
        return kind(**{names[key][0]: names[key][1].read(value) for key, value in stored.items()})

    return Codec(write, read)


SPAN = Codec[Span](list, lambda stored: Span(float(stored[0]), float(stored[1])))
SPANS_BY_FILE = dict_of(str, list_of(SPAN))
CELLS = dict_of(str, TEXT)
INTERVAL = row_of(Interval, NUMBER, NUMBER, TEXT)
NOTE = row_of(Note, NUMBER, NUMBER, TEXT, TEXT)


def _write_correction(turn: Turn) -> Json:
    stored: dict[str, object] = {"start": turn.start, "end": turn.end}
    if turn.singer:
        stored["singer"] = turn.singer
    else:
        stored["voices" if turn.is_bare_mark else "sound"] = turn.label
    if turn.confidence is not None:
        stored["confidence"] = turn.confidence
    return stored


def _corrections_codec(checked: bool) -> Codec[Any]:
    def read(stored: Json) -> Turn:
        span = Span(float(stored["start"]), float(stored["end"]))
        if not 0 <= span.start < span.end:
            raise ValueError(f"a turn from {span.start} to {span.end} s")
        singer, sound = None, Sound(stored.get("sound", Sound.SINGING))
        if "singer" in stored:
            singer = int(stored["singer"])
            label = turn_by(singer, span).label
        else:
            label = Voices(stored["voices"]).value if "voices" in stored else sound.value
        return Turn(*span, label, sound, "", stored.get("confidence"), checked, singer=singer)

    return tuple_of(Codec(_write_correction, read))


def _write_turn(turn: Turn) -> Json:
    who = turn.label, turn.sound, turn.name
    return [*turn.span, *who, turn.confidence, turn.checked, turn.voices, turn.singer]


def _read_turn(stored: Json) -> Turn:
    start, end, label, sound, name, confidence, checked, voices, singer = stored
    voices = voices and Voices(voices)
    return Turn(start, end, label, Sound(sound), name, confidence, checked, voices, singer)


TURNS = tuple_of(Codec(_write_turn, _read_turn))
"""A result's turns are many, and nobody reads them, so each is a list."""

SINGER = record_of(
    Singer,
    name=("name", TEXT),
    notes=("notes", CELLS),
    merged_into=("merged_into", WHOLE),
    sound=("sound", _plain(Sound)),
    voices=("voices", _plain(Voices)),
)
ITEM_CORRECTION = record_of(
    ItemCorrection,
    (0, None),
    id=("id", WHOLE),
    span=("span", SPAN),
    fixed_start=("fixed_start", FLAG),
    fixed_end=("fixed_end", FLAG),
    is_joined=("joined", FLAG),
    title=("title", TEXT),
    notes=("notes", CELLS),
    kind=("kind", _plain(Kind)),
    singers=("singers", tuple_of(WHOLE)),
    confirmed=("confirmed", FLAG),
    accompanied=("accompanied", FLAG),
)
TIER = record_of(
    Tier,
    ("",),
    name=("name", TEXT),
    intervals=("intervals", tuple_of(INTERVAL)),
    participant=("participant", TEXT),
    is_points=("is_points", FLAG),
    is_dependent=("is_dependent", FLAG),
    is_original=("is_original", FLAG),
)
ANNOTATIONS = record_of(
    Annotations,
    marks=("marks", tuple_of(INTERVAL)),
    tiers=("tiers", tuple_of(TIER)),
    notes=("notes", tuple_of(NOTE)),
    elan=("elan", TEXT),
)
REPLACEMENT = record_of(
    Replacement,
    ("", None),
    recording=("recording", TEXT),
    times=("times", row_of(TimeMap, tuple_of(NUMBER), tuple_of(NUMBER), NUMBER)),
)
CORRECTIONS = record_of(
    Corrections,
    turns=("turns", _corrections_codec(checked=True)),
    anchors=("anchors", _corrections_codec(checked=False)),
    partners=("partners", _corrections_codec(checked=False)),
    accompaniment=("accompaniment", _corrections_codec(checked=True)),
    answers=("answers", tuple_of(row_of(Answer, SPAN, SPAN, _plain(lambda same: same), TEXT))),
    items=("items", tuple_of(ITEM_CORRECTION)),
    dropped=("dropped", tuple_of(SPAN)),
    annotations=("annotations", ANNOTATIONS),
    is_removed=("removed", FLAG),
    restricted=("restricted", tuple_of(SPAN)),
    notes=("notes", CELLS),
    is_checked=("checked", FLAG),
    max_singers=("max_singers", WHOLE),
    replacement=("replacement", REPLACEMENT),
)
DECISIONS = record_of(
    Decisions,
    singers=("singers", dict_of(int, SINGER)),
    recordings=("recordings", dict_of(str, CORRECTIONS)),
)

SETTINGS = record_of(
    Settings,
    link=("link", FLAG),
    formats=("formats", tuple_of(TEXT)),
    singers=("singers", TEXT),
    voice_model=("voice_model", TEXT),
    album=("album", TEXT),
    audio_format=("audio_format", TEXT),
    home=("home", TEXT),
    cache=("cache", TEXT),
    singer_list=("singer_list", TEXT),
    can_analyse=("can_analyse", FLAG),
)
SOURCE_OPTIONS = record_of(
    SourceOptions,
    method=("method", CELLS),
    channel=("channel", WHOLE),
    num_singers=("num_singers", WHOLE),
    min_singers=("min_singers", WHOLE),
    max_singers=("max_singers", WHOLE),
    reco2num_spk=("reco2num_spk", TEXT),
    regions=("regions", TEXT),
    tier=("tier", TEXT),
    num_songs=("num_songs", WHOLE),
    no_duets=("no_duets", FLAG),
    order=("order", tuple_of(row_of(Request, tuple_of(TEXT), TEXT))),
)
AUDIO_FILE = record_of(
    AudioFile,
    name=("name", TEXT),
    path=("path", TEXT),
    key=("key", TEXT),
    content=("content", TEXT),
    state=("state", TEXT),
    fingerprint=("fingerprint", TEXT),
    outline=("outline", _plain(list)),
    channel=("channel", WHOLE),
    chosen_channel=("chosen_channel", WHOLE),
    seconds=("seconds", NUMBER),
    former_names=("former_names", list_of(TEXT)),
    is_added=("added", FLAG),
    sha256=("sha256", TEXT),
)
RECORDING = record_of(
    Recording,
    ("", ""),
    id=("id", TEXT),
    label=("label", TEXT),
    files=("files", list_of(AUDIO_FILE)),
    source=("source", TEXT),
    former_labels=("former_labels", list_of(TEXT)),
    segments=("segments", list_of(SPAN)),
    regions=("regions", list_of(SPAN)),
    count=("count", WHOLE),
    hypothesis=("hypothesis", TEXT),
    analysed=("analysed", TEXT),
    applied=("applied", TEXT),
    seconds=("seconds", NUMBER),
    doubts=("doubts", list_of(TEXT)),
    voices=("voices", dict_of(int, list_of(SPAN))),
    former_voices=("former_voices", dict_of(int, list_of(list_of(SPAN)))),
    items=("items", dict_of(int, SPAN)),
    recognised=("recognised", dict_of(int, WHOLE)),
    heard=("heard", dict_of(int, NUMBER)),
    numbers=("numbers", dict_of(int, WHOLE)),
    stranger_label=("stranger_label", TEXT),
    turn_versions=("turn_versions", CELLS),
    list_versions=("list_versions", list_of(row_of(ListVersion, TEXT, WHOLE, TEXT))),
    excerpts=("excerpts", list_of(TEXT)),
    fact_versions=("fact_versions", CELLS),
    linked=("linked", TEXT),
    published=("published", TEXT),
    media=("media", TEXT),
)
IDENTITY = record_of(
    Identity,
    voices=("voices", _plain(Voices)),
    number=("number", WHOLE),
    is_linked=("is_linked", FLAG),
    linked_to=("linked_to", WHOLE),
    enrolled_as=("enrolled_as", TEXT),
    matched_as=("matched_as", TEXT),
    is_forgotten=("forgotten", FLAG),
)
HISTORY = list_of(row_of(HistoryStep, TEXT, TEXT, TEXT))
SAVED_FILE = record_of(
    SavedFile,
    digest=("digest", TEXT),
    turns=("turns", dict_of(str, tuple_of(TEXT))),
    rows=("rows", dict_of(str, tuple_of(TEXT))),
)

SONG = record_of(
    Item,
    (0.0, 0.0),
    start=("start", NUMBER),
    end=("end", NUMBER),
    singer_ids=("singers", tuple_of(WHOLE)),
    title=("title", TEXT),
    confidence=("confidence", NUMBER),
    kind=("kind", _plain(Kind)),
    accompanied=("accompanied", FLAG),
)
HYPOTHESIS = record_of(
    Hypothesis,
    turns=("turns", TURNS),
    item_spans=("items", tuple_of(SPAN)),
    songs=("songs", tuple_of(SONG)),
    votes=("votes", dict_of(float, WHOLE)),
    doubtful=("doubtful", tuple_of(SPAN)),
)
ITEM_ROWS = list_of(
    record_of(
        ItemRow,
        (0.0, 0.0),
        start=("start", NUMBER),
        end=("end", NUMBER),
        kind=("kind", _plain(Kind)),
        credit=("singer", TEXT),
        title=("title", TEXT),
        notes=("notes", CELLS),
        accompanied=("accompanied", FLAG),
        confirmed=("confirmed", FLAG),
        file=("file", TEXT),
        id=("id", WHOLE),
        singer_ids=("singer_ids", tuple_of(WHOLE)),
    )
)


def laid_out(stored: Mapping[str, Json]) -> str:
    """Write JSON with a line for each singer, recording and file."""
    sections = []
    for name, section in stored.items():
        if isinstance(section, dict) and section:
            lines = (f"  {_compact(key)}: {_compact(value)}" for key, value in section.items())
            sections.append(f" {_compact(name)}: {{\n" + ",\n".join(lines) + "\n }")
        else:
            sections.append(f" {_compact(name)}: {_compact(section)}")
    text = "{\n" + ",\n".join(sections) + "\n}\n"
    # A path that is not UTF-8 holds lone surrogates, which only an escape can keep.
    return text.encode(errors="backslashreplace").decode()


_compact = json.JSONEncoder(ensure_ascii=False).encode
