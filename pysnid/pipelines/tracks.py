"""From a night's features to its songs, and from its confirmed songs to the next night's model."""

import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pysnid.diarization.default import DefaultDiarizer
from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.frontend.base import Features, FrontEnd, frames_in, rows_of
from pysnid.identification.learned import Origin
from pysnid.identification.model import Model
from pysnid.items.catalogue import catalogue
from pysnid.items.item import Item, Kind
from pysnid.items.naming import NightHints, name_songs
from pysnid.items.performance import FRONT_ENDS, spans_of, telling_rows
from pysnid.names import name_key
from pysnid.pipelines.diarization import Hints, layer_of_sounds, with_items
from pysnid.pipelines.moving import Filed, withdraw_moved
from pysnid.timeline import Sound, Span, Turn, Voices, subtract, to_seconds

logger = logging.getLogger(__name__)

DEFAULT = DefaultDiarizer()
NO_HINTS = NightHints()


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
    corrected: Callable[[Sequence[Item]], Sequence[Item]] | None = None,
) -> list[Item]:
    """Find a night's songs, each with its singers and a title to be going on with.

    Parameters
    ----------
    joins
        When each file but the first begins.
    corrected
        Given the songs that are found, it returns them as people have left them. One that it calls
        speech is described by what is heard in it.
    """
    spans, turns = _heard(features, joins, method, hints.num_songs)
    songs = [song for song in catalogue(spans, turns) if song.kind is not Kind.SPEECH]
    if corrected:
        wanted, songs = corrected(songs), []
        for song, heard in zip(wanted, catalogue((s.span for s in wanted), turns), strict=True):
            kind = next((k for k in (song.kind, heard.kind) if k is not Kind.SPEECH), Kind.SOLO)
            singers = song.singers if song.confirmed else heard.singers if kind.is_sung else ()
            songs.append(replace(heard, kind=kind, singers=singers, confirmed=song.confirmed))
    songs = [replace(song, confidence=None) for song in songs]
    named = name_songs(songs, features, method.scorer, model, hints)
    return [replace(s, title=s.title or f"Song {number}") for number, s in enumerate(named, 1)]


def obstacle_to_learning(song: Item) -> str | None:
    """Say why a voice cannot be learned from a song, if it cannot."""
    if not song.is_solo:
        return "not sung by one person alone"
    if not song.is_named:
        return "the singer has no name yet"
    return None if song.confirmed else "the singer has not been confirmed"


def enroll_confirmed(
    album: Album,
    analyse: Callable[[Span, Mapping[str, FrontEnd]], Features],
    model: Model,
    method: DefaultDiarizer = DEFAULT,
) -> Model:
    """Teach a model each confirmed solo. One whose name has been corrected moves to that name."""
    first, front_ends = album.night.parts[0], model.method.enrolment_front_ends()
    night = night_id(first.name, first.span.duration)
    spellings = {name_key(name): name for name in model.singers}
    solos: dict[Span, Filed] = {}
    for song, file in zip(album.songs, album.files, strict=True):
        if obstacle_to_learning(song) is None:
            name = spellings.setdefault(name_key(song.singers[0]), song.singers[0])
            called = f"{album.name} at {song.start:.0f} s"
            called += f" ({song.title})" if song.title else ""
            solos[song.span] = Filed(name, Origin(called, night, song.span))
        elif song.confirmed and song.is_named:
            logger.info("%s: is not a solo, so it is not enrolled", file)
    if not solos:
        raise UserError(
            "no solo is confirmed, so there is nothing to enrol; name or confirm a song first. "
            "In tracks.csv, type its singer, or type yes under confirmed"
        )

    def singing(span: Span) -> Features:
        features = analyse(span, front_ends | method.detector.front_ends())
        rows = telling_rows(Item(0, span.duration), features["sounds"])
        return model.method.prepared(frames_in(features, front_ends, spans_of(rows)))

    model, _ = withdraw_moved(model, list(solos.values()))
    for name in dict.fromkeys(solo.person for solo in solos.values()):
        clips, origins = [], {}
        for span, solo in solos.items():
            if solo.person == name and name not in _learners(model, night, span):
                clips.append(singing(span))
                origins[model.method.digest(clips[-1])] = solo.origin
        model = model.enrolled(name, singing=clips, origins=origins)
        middles = {origin.place for origin in origins.values()}
        singer = replace(model.singers[name], songs=model.singers[name].songs | middles)
        model = replace(model, singers={**model.singers, name: singer})
    return model


def night_id(name: str, seconds: float) -> str:
    """Give the id under which a model notes a night's songs, from the night's first file."""
    return f"{zlib.crc32(ascii((name, round(seconds, 1))).encode()):08x}"


def _learners(model: Model, night: str, song: Span) -> set[str]:
    """Those who have learned a song of this night whose middle lies in this one."""
    return {
        name
        for name, singer in model.singers.items()
        for learned, middle in singer.songs
        if learned == night and song.start <= middle <= song.end
    }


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
