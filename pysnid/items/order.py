"""Which line of a running order each song is, when some were skipped and others never listed."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from pysnid.arrays import Floats
from pysnid.items.item import ANONYMOUS, Item, Kind
from pysnid.names import name_key

SKIPPED, UNLISTED, NEVER_REACHED = np.log(0.1), np.log(0.02), np.log(0.7)
"""The prior odds of a line that nobody sang, of a song without one, and of one left at the end."""
SUREST = 4.0
"""No voice counts for more log-odds, since a friend may take over somebody's turn."""
WRONG_NUMBER = np.log(0.2)
"""Of a line with two names for what sounds like a solo, or with one for a duet."""
STAND_IN = 0.9
"""The confidence from which a model's name overrules another name of its own in the order."""
BEAM, LONGEST_SKIP = 300, 12

logger = logging.getLogger(__name__)


class Request(NamedTuple):
    """A line of a running order. Either part may be empty."""

    singers: tuple[str, ...]
    title: str


class Placing(NamedTuple):
    line: int | None
    confidence: float


class _Path(NamedTuple):
    score: float
    lines: tuple[int | None, ...]
    """One for each song so far."""
    next_line: int


def follow_order(
    order: Sequence[Request], songs: Sequence[Item], alike: Floats, enrolled: Collection[str]
) -> list[Item]:
    """The songs with the names and titles of their lines.

    `alike` has the log-odds that two songs are by one voice.
    """
    known = {name_key(name) for name in enrolled}
    listed = {name for request in order for name in _folded(request.singers)}
    fits = np.array(
        [
            [_fit(song, each, listed if song.confirmed else known) for each in order]
            for song in songs
        ]
    )
    placings, found, given = align(order, alike, fits), [], defaultdict[str, set[str]](set)
    for song, (line, confidence) in zip(songs, placings, strict=True):
        request = Request((), "") if line is None else order[line]
        is_taken_over = _is_other(song, request, known) and (song.confidence or 0) >= STAND_IN
        if request.singers and not is_taken_over:
            voice = song.credit
            sung = replace(song, kind=song.kind if song.kind.is_sung else Kind.SOLO)
            song = replace(sung.credited_to(request.singers), confidence=confidence)
            if not song.is_in_doubt:
                given[voice] |= {*request.singers}
        found.append(replace(song, title=request.title))
    _report(order, placings)
    # A song that no line names goes by the rest of its voice.
    names = {k: v.pop() for k, v in given.items() if len(v) == 1 and ANONYMOUS.fullmatch(k)}
    return [replace(s, singers=tuple(names.get(name, name) for name in s.singers)) for s in found]


def align(order: Sequence[Request], alike: Floats, fits: Floats) -> list[Placing]:
    """A placing for each song, in which a name that comes twice should sound alike.

    `fits`, songs by lines, has the log-odds from whatever else is known.
    """
    names = [name_key(each.singers[0]) if len(each.singers) == 1 else "" for each in order]
    alike = alike.clip(-SUREST, SUREST)

    def onward(path: _Path, song: int) -> Iterator[_Path]:
        yield _Path(path.score + UNLISTED, (*path.lines, None), path.next_line)
        sung = [names[line] if line is not None else "" for line in path.lines]
        for skips, line in enumerate(range(path.next_line, len(order))[: LONGEST_SKIP + 1]):
            own = [alike[song, n] for n, name in enumerate(sung) if name and name == names[line]]
            score = skips * SKIPPED + fits[song, line] + sum(own) / max(len(own), 1)
            yield _Path(path.score + score, (*path.lines, line), line + 1)

    paths = [_Path(0.0, (), 0)]
    for song in range(len(alike)):
        longer = (each for path in paths for each in onward(path, song))
        paths = sorted(longer, key=lambda path: -path.score)[:BEAM]
    chances = scipy.special.softmax(
        [p.score + (len(order) - p.next_line) * NEVER_REACHED for p in paths]
    )
    return [
        Placing(line, float(chances @ [path.lines[song] == line for path in paths]))
        for song, line in enumerate(paths[chances.argmax()].lines)
    ]


def _fit(song: Item, request: Request, enrolled: Collection[str]) -> float:
    if not song.kind.is_sung:
        return float(UNLISTED + 1)
    sureness = float(scipy.special.logit(song.confirmed or song.confidence or 0.5).clip(0, SUREST))
    is_theirs = _folded(song.singers) & _folded(request.singers)
    by_name = sureness if is_theirs else -sureness * _is_other(song, request, enrolled)
    is_several = len(song.singers) > 1 or song.kind is Kind.GROUP
    is_miscounted = bool(request.singers) and is_several != (len(request.singers) > 1)
    return float(by_name + WRONG_NUMBER * is_miscounted)


def _is_other(song: Item, request: Request, enrolled: Collection[str]) -> bool:
    """Whether the model knows those whom the line names, and hears other people."""
    asked, heard = _folded(request.singers), _folded(song.singers)
    return bool(asked and heard) and {*enrolled} >= asked | heard and asked.isdisjoint(heard)


def _folded(names: Sequence[str]) -> set[str]:
    return {name_key(name) for name in names}


def _report(order: Sequence[Request], placings: Sequence[Placing]) -> None:
    sung = {each.line for each in placings}
    for line, (singers, title) in enumerate(order):
        if line not in sung:
            logger.info(
                "Taken as skipped: %s", " - ".join(filter(None, [" & ".join(singers), title]))
            )
    if doubtful := [str(n) for n, each in enumerate(placings, 1) if each.confidence < 0.7]:
        message = "The running order fits in more than one way; listen to track %s"
        logger.warning(message, ", ".join(doubtful))
