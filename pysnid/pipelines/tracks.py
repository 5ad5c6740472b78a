"""From a night's features to its songs, and from its confirmed songs to the next night's model."""

import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from pysnid.errors import UserError
from pysnid.formats.audio.night import Night
from pysnid.frontend.base import Features, FrontEnd, frames_in
from pysnid.frontend.music import Music
from pysnid.identification.model import Model
from pysnid.items.edits import keep_names
from pysnid.items.finding import find_songs
from pysnid.items.item import Item
from pysnid.items.naming import name_songs
from pysnid.items.performance import FRONT_ENDS, telling_spans
from pysnid.sound.activity import NetworkDetector
from pysnid.sound.detector import Detector
from pysnid.timeline import Span, intersect

logger = logging.getLogger(__name__)

DETECTOR = NetworkDetector(max_pause=1.5, padding=0.1)
"""Naming wants all of a verse, where a tape's turns want tight edges."""


@dataclass(frozen=True)
class Album:
    """The songs of a night, and the file that holds each."""

    name: str
    night: Night
    songs: list[Item]
    files: list[str]


def night_front_ends(model: Model | None, detector: Detector = DETECTOR) -> dict[str, FrontEnd]:
    own = {"music": Music(), **detector.front_ends(), **FRONT_ENDS}
    return own | (model.method.front_ends() if model else {})


def songs_in(
    features: Features,
    joins: Sequence[float] = (),
    model: Model | None = None,
    detector: Detector = DETECTOR,
) -> list[Item]:
    """Each with its singers and a title to be going on with. A recording begins at each join."""
    songs = find_songs(features["music"], detector.detect(features), joins)
    return _titled(name_songs(songs, features, model))


def hear_again(
    listed: Sequence[Item],
    added: Sequence[Span],
    features: Features,
    joins: Sequence[float],
    model: Model | None,
    detector: Detector = DETECTOR,
) -> list[Item]:
    """A person's list, with the songs of any `added` recordings and names for the nameless."""
    sounds, taken = detector.detect(features), [song.span for song in listed]
    found = (s for s in find_songs(features["music"], sounds, joins) if intersect([s.span], added))
    new = _titled([song for song in found if not intersect([song.span], taken)], len(listed) + 1)
    songs = sorted([*listed, *new], key=lambda song: song.span)
    heard = name_songs([Item.over(song.span, sounds.turns) for song in songs], features, model)
    return keep_names(heard, songs)


def enroll_confirmed(
    album: Album,
    analyse: Callable[[Span, Mapping[str, FrontEnd]], Features],
    model: Model,
    detector: Detector = DETECTOR,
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
            logger.info("%s: a duet, so not enrolled", file)
    if not solos:
        raise UserError(
            "no solo is confirmed; in tracks.csv, type its singer, or yes under confirmed"
        )

    def singing(span: Span) -> Features:
        features = analyse(span, detector.front_ends() | front_ends)
        song = Item.over(Span(0, span.duration), detector.detect(features).turns)
        return frames_in(features, front_ends, telling_spans(song))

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


def _titled(songs: Sequence[Item], first: int = 1) -> list[Item]:
    return [replace(song, title=f"Song {number}") for number, song in enumerate(songs, first)]
