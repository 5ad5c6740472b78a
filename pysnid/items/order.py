"""Align the songs of a night with its running order, by beam search.

Some lines of the order may have been skipped, and some songs may never have been listed.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.items.item import ANONYMOUS, Item, Kind
from pysnid.names import name_key

SKIPPED, UNLISTED, NEVER_REACHED = np.log(0.1), np.log(0.02), np.log(0.7)
"""The prior log-odds of a skipped line, of an unlisted song, and of a line left at the end."""
SUREST = 4.0
"""The most log-odds that a voice counts for, since a friend may take over somebody's turn."""
WRONG_NUMBER = np.log(0.2)
"""The log-odds of a line with two names for what sounds like a solo, or one name for a duet."""
STAND_IN = 0.9
"""The confidence from which the model's name overrules another enrolled name in the order."""
BEAM, LONGEST_SKIP = 300, 12
"""The number of paths that the search keeps, and the most lines that it skips in a row."""

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    """A line of a running order. Either part may be empty."""

    singers: tuple[str, ...]
    title: str


class Placing(NamedTuple):
    """The index of a song's line (None if it is unlisted), with its posterior probability."""

    line: int | None
    confidence: float

    @property
    def is_doubtful(self) -> bool:
        return self.confidence < 0.7


class _Path(NamedTuple):
    """An alignment of the first few songs."""

    score: float
    lines: tuple[int | None, ...]
    """The line of each song so far."""
    next_line: int


def follow_order(
    order: Sequence[Request], songs: Sequence[Item], alike: Floats, enrolled: Collection[str]
) -> list[Item]:
    """Give the songs the names and titles of their lines in the running order.

    Parameters
    ----------
    order
        The lines of the running order.
    songs
        The songs in order of time, credited to the singers that their voices suggest.
    alike
        The log-odds that two songs are by one singer, shape (n_songs, n_songs).
    enrolled
        The names of the singers in the model.
    """
    enrolled_keys = {name_key(name) for name in enrolled}
    placings = align(order, alike, fits_by_singers(order, songs, enrolled))

    placed = []
    names_by_voice: dict[str, set[str]] = defaultdict(set)
    for song, (line, confidence) in zip(songs, placings, strict=True):
        request = Request((), "") if line is None else order[line]
        is_sure = (song.confidence or 0) >= STAND_IN
        is_taken_over = is_sure and _is_by_others(song, request, enrolled_keys)
        if request.singers and not is_taken_over:
            voice = song.credit
            sung = replace(song, kind=song.kind if song.kind.is_sung else Kind.SOLO)
            song = replace(sung.credited_to(request.singers), confidence=confidence)
            if not song.is_in_doubt:
                names_by_voice[voice].update(request.singers)
        placed.append(replace(song, title=request.title))
    _report(order, placings)
    return _name_unlisted(placed, names_by_voice)


def fits_by_singers(
    order: Sequence[Request], songs: Sequence[Item], enrolled: Collection[str]
) -> Floats:
    """Compute the log-odds that a song is a line from their singers, shape (n_songs, n_lines)."""
    enrolled_keys = {name_key(name) for name in enrolled}
    listed_keys: set[str] = set()
    for request in order:
        listed_keys |= _name_keys(request.singers)
    fits = np.zeros((len(songs), len(order)))
    for index, song in enumerate(songs):
        recognisable = listed_keys if song.confirmed else enrolled_keys
        fits[index] = [_fit(song, request, recognisable) for request in order]
    return fits


def _name_unlisted(songs: Sequence[Item], names_by_voice: Mapping[str, set[str]]) -> list[Item]:
    """Name each voice that is still anonymous, if the order gave its other songs just one name."""
    new_names = {}
    for voice, names in names_by_voice.items():
        if len(names) == 1 and ANONYMOUS.fullmatch(voice):
            (new_names[voice],) = names
    named = []
    for song in songs:
        singers = tuple(new_names.get(singer, singer) for singer in song.singers)
        named.append(replace(song, singers=singers))
    return named


def align(order: Sequence[Request], alike: Floats, fits: Floats) -> list[Placing]:
    """Find the line of each song, preferring alignments in which a repeated name sounds alike.

    Parameters
    ----------
    order
        The lines of the running order.
    alike
        The log-odds that two songs are by one singer, shape (n_songs, n_songs).
    fits
        The log-odds that a song is a line, from all other evidence, shape (n_songs, n_lines).
    """
    soloists = [name_key(each.singers[0]) if len(each.singers) == 1 else "" for each in order]
    alike = alike.clip(-SUREST, SUREST)

    def extend(path: _Path, song: int) -> Iterator[_Path]:
        yield _Path(path.score + UNLISTED, (*path.lines, None), path.next_line)
        earlier_songs = defaultdict(list)
        for earlier, line in enumerate(path.lines):
            if line is not None and soloists[line]:
                earlier_songs[soloists[line]].append(earlier)
        for skips, line in enumerate(range(path.next_line, len(order))[: LONGEST_SKIP + 1]):
            similarities = [alike[song, earlier] for earlier in earlier_songs[soloists[line]]]
            mean_similarity = sum(similarities) / max(len(similarities), 1)
            score = skips * SKIPPED + fits[song, line] + mean_similarity
            yield _Path(path.score + score, (*path.lines, line), line + 1)

    paths = [_Path(0.0, (), 0)]
    for song in range(len(alike)):
        extended: list[_Path] = []
        for path in paths:
            extended += extend(path, song)
        paths = sorted(extended, key=lambda path: -path.score)[:BEAM]

    final_scores = [path.score + (len(order) - path.next_line) * NEVER_REACHED for path in paths]
    posteriors = scipy.special.softmax(final_scores)
    placings = []
    for song, line in enumerate(paths[posteriors.argmax()].lines):
        agrees = [path.lines[song] == line for path in paths]
        placings.append(Placing(line, float(posteriors @ agrees)))
    return placings


def _fit(song: Item, request: Request, enrolled: Collection[str]) -> float:
    """Compute the log-odds that a song is this line, from its singers' names and number."""
    if not song.kind.is_sung:
        return float(UNLISTED + 1)
    sureness = float(scipy.special.logit(song.confirmed or song.confidence or 0.5).clip(0, SUREST))
    if _name_keys(song.singers) & _name_keys(request.singers):
        by_name = sureness
    elif _is_by_others(song, request, enrolled):
        by_name = -sureness
    else:
        by_name = 0.0
    is_several = len(song.singers) > 1 or song.kind is Kind.GROUP
    is_miscounted = bool(request.singers) and is_several != (len(request.singers) > 1)
    return float(by_name + WRONG_NUMBER * is_miscounted)


def _is_by_others(song: Item, request: Request, enrolled: Collection[str]) -> bool:
    """Whether the line names enrolled people, and the song is credited to other enrolled people."""
    listed, credited = _name_keys(request.singers), _name_keys(song.singers)
    if not (listed and credited):
        return False
    return (listed | credited).issubset(enrolled) and listed.isdisjoint(credited)


def _name_keys(names: Sequence[str]) -> set[str]:
    return {name_key(name) for name in names}


def _report(order: Sequence[Request], placings: Sequence[Placing]) -> None:
    """Log the lines that nobody sang, and the tracks whose line is in doubt."""
    sung = {placing.line for placing in placings}
    for line, (singers, title) in enumerate(order):
        if line not in sung:
            description = " - ".join(filter(None, [" & ".join(singers), title]))
            logger.info("Taken as skipped: %s", description)
    doubtful = [str(track) for track, placing in enumerate(placings, 1) if placing.is_doubtful]
    if doubtful:
        message = "The running order fits in more than one way; listen to track %s"
        logger.warning(message, ", ".join(doubtful))
