"""From a night's features to its songs, and from its confirmed songs to the next night's model."""

import logging
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pysnid.diarization.default import DefaultDiarizer
from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.frontend.base import Features, FrontEnd, frames_in, rows_of
from pysnid.identification.model import Model
from pysnid.items.catalogue import catalogue
from pysnid.items.edits import keep_names
from pysnid.items.item import SHORTEST, Item, Kind
from pysnid.items.naming import NightHints, name_songs
from pysnid.items.performance import FRONT_ENDS, spans_of, telling_rows
from pysnid.pipelines.diarization import Hints, layer_of_sounds, with_items
from pysnid.timeline import Sound, Span, Turn, Voices, intersect, subtract, to_seconds, union

logger = logging.getLogger(__name__)

DEFAULT = DefaultDiarizer()
NO_HINTS = NightHints()
RUN_ON = 2.0
"""Seconds. A song that ends this near the end of its recording was not over."""
_UNTITLED = re.compile(r"Song \d+|")


@dataclass(frozen=True)
class Album:
    """The songs of a night, and the file that holds each."""

    name: str
    night: Night
    songs: list[Item]
    files: list[str]


def night_front_ends(model: Model | None, method: DefaultDiarizer = DEFAULT) -> dict[str, FrontEnd]:
    own = {name: each for name, each in method.front_ends().items() if each is not method.mfcc}
    return (model.method.front_ends() if model else {}) | own | FRONT_ENDS


def songs_in(
    features: Features,
    joins: Sequence[float] = (),
    model: Model | None = None,
    method: DefaultDiarizer = DEFAULT,
    hints: NightHints = NO_HINTS,
) -> list[Item]:
    """Each with its singers and a title to be going on with. A recording begins at each join."""
    songs = _songs(*_heard(features, joins, method, hints.num_songs))
    return _titled(name_songs(songs, features, method.scorer, model, hints))


def hear_again(
    listed: Sequence[Item],
    added: Sequence[Span],
    features: Features,
    joins: Sequence[float],
    model: Model | None,
    method: DefaultDiarizer = DEFAULT,
    hints: NightHints = NO_HINTS,
) -> list[Item]:
    """A person's list, with the songs of any `added` recordings and names for the nameless."""
    spans, turns = _heard(features, joins, method)
    listed, new = _with_added(listed, spans, added)
    songs = sorted([*listed, *_titled(_songs(new, turns), len(listed) + 1)], key=lambda s: s.span)
    unnamed = [
        replace(song, title="", turns=own.turns)
        for song, own in zip(songs, catalogue((song.span for song in songs), turns), strict=True)
    ]
    heard = name_songs(unnamed, features, method.scorer, model, hints)
    heard = [
        own if song.span in new else _as_kind(own, song)
        for song, own in zip(songs, heard, strict=True)
    ]
    return [
        replace(song, title=own.title) if own.title and _UNTITLED.fullmatch(song.title) else song
        for song, own in zip(keep_names(heard, songs), heard, strict=True)
    ]


def enroll_confirmed(
    album: Album,
    analyse: Callable[[Span, Mapping[str, FrontEnd]], Features],
    model: Model,
    method: DefaultDiarizer = DEFAULT,
) -> Model:
    """The model after it has heard each solo whose singer a person gave or confirmed."""
    first, front_ends = album.night.parts[0], model.method.enrolment_front_ends()
    night = f"{zlib.crc32(ascii((first.name, round(first.span.duration, 1))).encode()):08x}"
    spellings = {name.casefold(): name for name in model.singers}
    solos: dict[str, list[Span]] = {}
    for song, file in zip(album.songs, album.files, strict=True):
        if song.confirmed and song.is_named and song.is_solo:
            name = spellings.setdefault(song.singers[0].casefold(), song.singers[0])
            learners = _learners(model, night, song.span)
            for other in sorted(learners - {name}):
                message = "%s: was learned as %s; `pysnid model remove` undoes that"
                logger.warning(message, file, other)
            solos.setdefault(name, []).extend([] if name in learners else [song.span])
        elif song.confirmed and song.is_named:
            logger.info("%s: not a solo, so not enrolled", file)
    if not solos:
        raise UserError(
            "no solo is confirmed; in tracks.csv, type its singer, or yes under confirmed"
        )

    def singing(span: Span) -> Features:
        features = analyse(span, front_ends | method.detector.front_ends())
        rows = telling_rows(Item(0, span.duration), features["sounds"])
        return frames_in(features, front_ends, spans_of(rows))

    for name, spans in solos.items():
        model = model.enrolled(name, singing=[*map(singing, spans)])
        middles = {(night, round(sum(span) / 2)) for span in spans}
        singer = replace(model.singers[name], songs=model.singers[name].songs | middles)
        model = replace(model, singers={**model.singers, name: singer})
    return model


def _learners(model: Model, night: str, song: Span) -> set[str]:
    """Those who have learned a song of this night whose middle lies in this one."""
    return {
        name
        for name, singer in model.singers.items()
        for learned, middle in singer.songs
        if learned == night and song.start <= middle <= song.end
    }


def _with_added(
    listed: Sequence[Item], found: Sequence[Span], added: Sequence[Span]
) -> tuple[list[Item], list[Span]]:
    """The listed songs, run on into any `added` recording, and the other songs that those hold."""
    songs, new = [*listed], []
    for span in found:
        shared = [n for n, song in enumerate(songs) if intersect([song.span], [span])]
        rests = subtract(intersect([span], added), (song.span for song in songs))
        for rest in rests if shared else [span] * bool(rests):
            wholes = {n: union([songs[n].span, rest], bridge=RUN_ON) for n in shared}
            if (n := next((n for n in shared if len(wholes[n]) == 1), None)) is not None:
                songs[n] = replace(songs[n], start=wholes[n][0].start, end=wholes[n][0].end)
            elif rest.duration >= SHORTEST:
                new.append(rest)
    return songs, new


def _as_kind(heard: Item, listed: Item) -> Item:
    """A list's kinds stand, since a person may have typed any of them."""
    if heard.kind is listed.kind:
        return heard
    return replace(
        heard,
        kind=listed.kind,
        singers=heard.singers[:1] if listed.kind is Kind.SOLO else listed.singers,
    )


def _heard(
    features: Features,
    joins: Sequence[float],
    method: DefaultDiarizer,
    num_songs: int | None = None,
) -> tuple[list[Span], list[Turn]]:
    """The items that `diarize` would find, and turns that tell only soloists from a group."""
    duration = to_seconds(len(rows_of(features, "timbre")), FRONT_ENDS["timbre"].shift)
    sounds = layer_of_sounds(method, features, duration, Hints())
    found = with_items(method, features, sounds, Hints(), joins, num_songs)
    groups = found.groups or []
    return found.item_spans, [
        *(turn for turn in found.turns if turn.sound is not Sound.SINGING),
        *(Turn(*span, "Singer 1", voices=Voices.SOLO) for span in subtract(found.regions, groups)),
        *(Turn(*span, "Group 1", voices=Voices.GROUP) for span in groups),
    ]


def _songs(spans: Sequence[Span], turns: Sequence[Turn]) -> list[Item]:
    items = catalogue(spans, turns)
    return [replace(item, confidence=None) for item in items if item.kind is not Kind.SPEECH]


def _titled(songs: Sequence[Item], first: int = 1) -> list[Item]:
    return [replace(s, title=s.title or f"Song {number}") for number, s in enumerate(songs, first)]
