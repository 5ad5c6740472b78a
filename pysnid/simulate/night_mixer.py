"""A karaoke night: songs with pauses and instrumental breaks, and chatter between them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.errors import UserError
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.duets import DuetSettings, sing_duet
from pysnid.simulate.room import Room, add_noise, at_level, from_db, record_by_phone
from pysnid.simulate.tape import (
    LEVEL,
    Entry,
    Mix,
    Performer,
    TapeBuilder,
    excerpt,
    faded,
    silence,
    sounding,
)
from pysnid.timeline import Span

LONGEST_REMARK = 3.0
SHORTEST_WITH_BREAK = 30.0
"""A song with fewer seconds of singing has no instrumental break."""


@dataclass(frozen=True)
class Line:
    """A segment of a song. A duet is a song whose lines have two singers, in turn or at once."""

    singer: str
    voice: Samples
    backing: Samples | None = None
    """The real accompaniment, in time with the voice. Without it, one is generated."""
    partner: str = ""
    """A second singer, whose voice is in `voice` too."""


@dataclass(frozen=True)
class NightSettings:
    accompanied: bool = True
    backing_db: float = -6.0
    """The backing track, relative to the voice."""
    host: bool = False
    """Whether someone talks over each accompanied song's introduction."""
    phone: bool = False
    """Whether the night is heard from a loudspeaker, across a room, by a phone."""
    room: Room = field(default_factory=Room)
    interval: tuple[float, float] = (5.0, 12.0)
    """About the shortest and the longest time between songs, in seconds."""


def mix_night(
    songs: Iterable[Sequence[Line]],
    speech: Sequence[Samples],
    settings: NightSettings,
    rng: np.random.Generator,
) -> Mix:
    """The songs in order, with chatter from `speech` around them, or quiet if it is empty.

    Each singer of a song gets one turn, from the song's first sound to its last, backing included.
    """
    talker = Performer("the talkers", speech, rng) if speech else None
    tape, items = TapeBuilder(), []
    for lines in songs:
        _add_interval(tape, talker, rng.uniform(*settings.interval), rng)
        host = talker if settings.host else None
        song = (
            _accompanied(lines, host, settings, rng) if settings.accompanied else _bare(lines, rng)
        )
        names = [name for line in lines for name in (line.singer, line.partner) if name]
        start, cast = tape.duration, [*dict.fromkeys(names)]
        tape.add(song, *cast)
        items.append(Entry(start, tape.duration, "duet" if cast[1:] else "solo", " & ".join(cast)))
    _add_interval(tape, talker, rng.uniform(*settings.interval), rng)
    mix = replace(tape.finish(), items=items)
    if settings.phone:
        return replace(mix, samples=record_by_phone(mix.samples, settings.room, rng))
    return replace(mix, samples=add_noise(mix.samples, -40, rng))


def duet_lines(
    singers: Mapping[str, Sequence[Samples]],
    seconds: float,
    settings: DuetSettings,
    rng: np.random.Generator,
) -> list[Line]:
    """Make a duet of two singers' clips. Those are of different songs, so it has no backing."""
    performers = {name: Performer(name, clips, rng) for name, clips in singers.items()}
    lines = []
    for (singer, *others), voice in sing_duet(performers, seconds, settings, rng):
        lines.append(Line(singer, voice, partner=others[0] if others else ""))
    return lines


def _add_interval(
    tape: TapeBuilder, talker: Performer | None, seconds: float, rng: np.random.Generator
) -> None:
    """Remarks and lulls, for as long as there is room for another remark."""
    end = tape.duration + seconds
    tape.pause(rng.uniform(0.5, 2))
    while talker and end - tape.duration > LONGEST_REMARK:
        remark = talker.perform(rng.uniform(1, LONGEST_REMARK))
        tape.add_speech(remark * np.float32(from_db(rng.uniform(-8, -2))))
        tape.pause(rng.uniform(0.5, 2))
    tape.pause(max(0, end - tape.duration))


def _bare(lines: Sequence[Line], rng: np.random.Generator) -> Samples:
    """The lines without backing, with a breath or now and then a longer pause between."""
    pieces = []
    for line in lines:
        pause = rng.uniform(0.2, 0.6) if rng.random() < 0.8 else rng.uniform(1, 3)
        pieces += [silence(pause), _trimmed(line)]
    return np.concatenate(pieces[1:])


def _accompanied(
    lines: Sequence[Line],
    host: Performer | None,
    settings: NightSettings,
    rng: np.random.Generator,
) -> Samples:
    """An introduction, the lines with a break half-way, and an ending."""
    talk = host.perform(rng.uniform(2, 5)) if host else silence(rng.uniform(1, 4))
    opening = np.concatenate([silence(0.5), talk, silence(0.5)])
    voices = [at_level(line.voice, LEVEL) for line in lines]
    has_break = len(lines) > 1 and sum(map(len, voices)) >= SHORTEST_WITH_BREAK * SAMPLE_RATE
    rest, ending = silence(rng.uniform(4, 10) * has_break), silence(rng.uniform(1, 3))
    half = (len(lines) + 1) // 2
    voice = np.concatenate([opening, *voices[:half], rest, *voices[half:], ending])

    real = [at_level(line.backing, LEVEL) for line in lines if line.backing is not None]
    if len(real) == len(lines):
        # Where nobody sings, the song's own backing plays once more.
        whole = np.concatenate(real)
        before, between, after = (np.resize(whole, len(gap)) for gap in (opening, rest, ending))
        parts = [before, *real[:half], between, *real[half:], after]
        backing = np.concatenate([faded(part) for part in parts])
    else:
        backing = generate_backing(len(voice), rng)
    return faded(voice + at_level(backing, LEVEL * from_db(settings.backing_db)))


def _trimmed(line: Line) -> Samples:
    spans = sounding(line.voice)
    if not spans:
        raise UserError(f"a clip of {line.singer} is silent or too short to mix")
    return at_level(faded(excerpt(line.voice, Span(spans[0].start, spans[-1].end))), LEVEL)
