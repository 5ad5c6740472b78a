"""A karaoke night at a party: a crowd, a host, applause, and records between the songs.

Every range is wider than any one party's, since what is fitted here must hold at all of them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pysnid.arrays import SAMPLE_RATE, Samples
from pysnid.lab.mixers.tape import Piece, delayed, log_uniform
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import (
    FREQUENCIES,
    add_noise,
    at_level,
    control_gain,
    equalise,
    from_db,
    in_some_room,
    loudspeaker,
)
from pysnid.simulate.tape import LEVEL, Entry, Mix, Performer, TapeBuilder, faded, silence, sounding
from pysnid.timeline import Span, Turn

SHORTEST_INTERLUDE = 8.0
"""Seconds. Nobody puts a record on in a shorter gap."""

RECORD = "record"
"""The kind of an entry that is no item, but plays between them."""


class Venue(NamedTuple):
    speech: Sequence[Samples]
    """Of single people, for the host."""
    chatter: Sequence[Samples]
    """Conversation, for the guests."""
    records: Sequence[Samples]
    """Whole songs with their voices, to play between the others."""
    crowd: Samples | None
    response: Samples | None


@dataclass(frozen=True)
class _Habits:
    """What stays the same all night."""

    backing_db: float
    hosted: float
    """The share of songs that a host introduces."""
    filled: float
    """The share of long gaps in which a record plays."""
    applauded: float
    unaccompanied: float


def mix_party(songs: Iterable[Piece], venue: Venue, rng: np.random.Generator) -> Mix:
    """The songs in order. One whose backing is empty is a produced record, and gets none."""
    hosted, filled, applauded = rng.uniform([0, -0.2, -0.3], [0.7, 1, 0.8])
    unaccompanied = 1.0 if rng.random() < 0.15 else 0.05
    habits = _Habits(rng.uniform(-9, 0), hosted, filled, applauded, unaccompanied)
    talker = Performer("the talkers", venue.speech, rng) if venue.speech else None
    tape, items, turns = TapeBuilder(), [], []
    for song in [*songs, None]:
        gap, interlude = _gap(venue, talker, habits, rng)
        items += [Entry(tape.duration + a, tape.duration + b, RECORD) for a, b in interlude]
        tape.add(gap)
        if song is not None:
            host = talker if rng.random() < habits.hosted else None
            samples, sung = _arranged(song, host, habits, rng)
            start = tape.duration
            tape.add(samples * np.float32(from_db(rng.uniform(-4, 4))))
            items.append(Entry(start, tape.duration, song.kind, song.singer, song.take))
            turns += [delayed(turn, start) for turn in sung]
    return Mix(_recorded(tape.finish().samples, venue, rng), turns, items)


def _arranged(
    song: Piece, host: Performer | None, habits: _Habits, rng: np.random.Generator
) -> tuple[Samples, list[Turn]]:
    """With an introduction, an ending, and often a break in which the band may stop dead."""
    voice = at_level(song.samples, LEVEL)
    is_produced = song.backing is not None and len(song.backing) == 0
    if is_produced or rng.random() < habits.unaccompanied:
        return faded(voice), song.turns()
    breaths = [span.end for span in sounding(voice)[:-1]] or [0.0]
    middle = breaths[rng.integers(len(breaths) // 4, len(breaths) - len(breaths) // 4)]
    half = round(middle * SAMPLE_RATE)
    opening, ending = silence(log_uniform(2, 25, rng)), silence(log_uniform(0.5, 12, rng))
    rest = silence(log_uniform(4, 30, rng) * (rng.random() < 0.6))
    if host:
        talk = host.perform(rng.uniform(0.3, 0.9) * len(opening) / SAMPLE_RATE)[: len(opening)]
        opening[: len(talk)] = talk * from_db(rng.uniform(-6, 2))
    voices = np.concatenate([opening, voice[:half], rest, voice[half:], ending])
    if song.backing is None:
        backing = generate_backing(len(voices), rng)
    else:
        # Where nobody sings the band plays a far part of the song, not what it has just played.
        band = song.backing
        far = np.roll(band, -(half + len(band) // 2))
        prelude = np.resize(band[-len(opening) :], len(opening))
        parts = [prelude, band[:half], np.resize(far, len(rest)), band[half:], band[: len(ending)]]
        backing = np.resize(np.concatenate([faded(part) for part in parts]), len(voices))
    backing = at_level(backing, LEVEL * from_db(habits.backing_db + rng.uniform(-3, 3)))
    backing[: len(opening)] *= from_db(min(0, rng.uniform(-8, 8)))
    if rng.random() < 0.2:
        backing[len(opening) + half :][: len(silence(rng.uniform(0.3, 1.5)))] = 0
    if rng.random() < 0.4:
        backing[-len(ending) :] *= np.geomspace(1, 0.15, len(ending), dtype=np.float32)
    before, after = len(opening) / SAMPLE_RATE, (len(opening) + len(rest)) / SAMPLE_RATE
    turns = [delayed(t, before if t.start < middle else after) for t in song.turns(cut=middle)]
    return faded(voices + backing), turns


def _gap(
    venue: Venue, talker: Performer | None, habits: _Habits, rng: np.random.Generator
) -> tuple[Samples, list[Span]]:
    """The time between two songs, and where in it a record plays."""
    seconds = log_uniform(1, 50, rng)
    gap, played = silence(seconds), []
    if seconds > SHORTEST_INTERLUDE and venue.records and rng.random() < habits.filled:
        first, last = (len(silence(max(0, rng.uniform(-1, 3)))) for _ in range(2))
        length = len(gap) - first - last
        record = _some_of(venue.records, length, rng)
        level = LEVEL * from_db(rng.uniform(-18, -7))
        gap[first : first + length] = faded(at_level(record, level), log_uniform(0.05, 1.5, rng))
        played = [Span(first / SAMPLE_RATE, (first + length) / SAMPLE_RATE)]
    if rng.random() < habits.applauded:
        claps = _applause(rng.uniform(2, 7), rng)[: len(gap)]
        gap[: len(claps)] += claps
    length = round(rng.uniform(0.2, 0.95) * len(gap))
    if venue.chatter and rng.random() < 0.6:
        talk = _some_of(venue.chatter, length, rng)
    else:
        talk = talker.perform(seconds)[:length] if talker and rng.random() < 0.4 else silence(0)
    talk = at_level(talk, LEVEL * from_db(rng.uniform(-16, -2)))
    gap[rng.integers(len(gap) - len(talk) + 1) :][: len(talk)] += talk
    return gap, played


def _some_of(clips: Sequence[Samples], length: int, rng: np.random.Generator) -> Samples:
    """An excerpt of any one, which starts again if it is too short."""
    clip = clips[int(rng.integers(len(clips)))]
    return np.resize(clip[rng.integers(max(1, len(clip) - length)) :], length)


def _applause(seconds: float, rng: np.random.Generator) -> Samples:
    """Claps that thin out."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    claps = rng.random(len(time)) < rng.uniform(20, 150) * (1 - time / seconds) / SAMPLE_RATE
    envelope = np.convolve(claps * rng.random(len(time)), np.exp(-np.arange(240) / 60), "same")
    colour = np.exp(-(np.log2(FREQUENCIES / rng.uniform(1000, 2500)) ** 2) / 3)
    noise = equalise(envelope * rng.standard_normal(len(time)), colour)
    return at_level(noise, LEVEL * from_db(rng.uniform(-12, 0)))


def _recorded(samples: Samples, venue: Venue, rng: np.random.Generator) -> Samples:
    samples = in_some_room(loudspeaker(samples, rng), venue.response, rng)
    if venue.crowd is not None:
        crowd = _some_of([venue.crowd], len(samples), rng)
        samples += at_level(crowd, LEVEL * from_db(rng.uniform(-28, -12)))
    samples = add_noise(samples, rng.uniform(-45, -25), rng)
    return control_gain(samples, rng.uniform(1, 4)) if rng.random() < 0.3 else samples
