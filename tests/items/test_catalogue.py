import numpy as np
import pytest

from pysnid import diarize
from pysnid.arrays import SAMPLE_RATE
from pysnid.frontend.base import extract
from pysnid.items.catalogue import catalogue
from pysnid.items.finding import _without_scraps, without_false_singing
from pysnid.lab.mixers.instruments import pluck
from pysnid.pipelines.tracks import night_front_ends, songs_in
from pysnid.simulate.room import add_noise, at_level
from pysnid.simulate.tape import silence
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.timeline import Sound, Span, Turn, Voices


def turn(start, end, label):
    if label in tuple(Sound):
        return Turn(start, end, label, Sound(label))
    return Turn(start, end, label, voices=Voices.GROUP if label == "choir" else Voices.SOLO)


@pytest.mark.parametrize(
    ("turns", "kind", "credit"),
    [
        ([(0, 55, "a"), (55, 60, "b")], "solo", "a"),
        ([(0, 20, "b"), (20, 60, "a")], "duet", "b & a"),
        ([(0, 20, "a"), (20, 40, "b"), (40, 60, "c")], "duet", "a & b & c"),
        ([(0, 20, "a"), (20, 60, "choir")], "leader and group", "a"),
        ([(0, 5, "a"), (5, 60, "choir")], "group", "choir"),
        ([(0, 60, "instrument"), (5, 7, "a")], "instrumental", ""),
        ([(0, 60, "speech")], "speech", ""),
        ([(0, 40, "speech"), (40, 60, "a")], "speech", ""),
        ([(0, 60, "instrument"), (10, 55, "speech")], "solo", ""),
    ],
)
def test_the_turns_say_what_an_item_is(turns, kind, credit):
    [item] = catalogue([Span(0, 60)], [turn(*each) for each in turns])
    assert (item.kind, item.credit) == (kind, credit)


@pytest.mark.parametrize(
    ("pieces", "joined"),
    [
        ([(0, 30), (36, 39), (47, 80)], [(0, 39), (47, 80)]),
        ([(0, 30), (38, 41), (44, 80)], [(0, 30), (38, 80)]),
        ([(0, 3), (5, 30), (50, 53)], [(0, 30), (50, 53)]),
    ],
)
def test_a_scrap_goes_with_the_nearer_song(pieces, joined):
    assert _without_scraps([Span(*piece) for piece in pieces]) == joined


@pytest.mark.parametrize(("logit", "is_kept"), [(0.5, False), (4.0, True)])
def test_only_doubtful_singing_in_a_tune_is_taken_for_playing(logit, is_kept):
    turns = [turn(0, 10, "instrument"), Turn(10, 14, "singing"), turn(14, 30, "instrument")]
    sounds = np.tile(np.float32([0, logit, -9, -9, 3, 0]), (1500, 1))
    expected = turns if is_kept else [turn(0, 30, "instrument")]
    assert without_false_singing(turns, [Span(0, 30)], sounds) == expected


def test_diarize_and_tracks_find_the_same_items_on_a_tape():
    (low, high, collector), rng = make_voices(3), np.random.default_rng(0)
    sounds = [sing(low, 22, 1), sing(high, 22, 2), speak(collector, 5), pluck(20, rng)]
    parts = [part for sound in sounds for part in (silence(2), at_level(sound, 0.05))]
    tape = add_noise(np.concatenate([*parts, silence(2)]), -35, rng)
    found = diarize((tape, SAMPLE_RATE))
    items = catalogue(found.item_spans, found.turns)
    assert [item.kind for item in items] == ["solo", "solo", "speech", "instrumental"]
    edges = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / SAMPLE_RATE
    assert np.array([item.span for item in items]) == pytest.approx(edges, abs=1.5)
    tracks = songs_in(extract([tape], night_front_ends(None)))
    assert [(s.span, s.kind) for s in tracks] == [(i.span, i.kind) for i in np.delete(items, 2)]


def test_sections_of_a_long_tape_give_the_items_of_the_whole(monkeypatch):
    songs = [sing(voice, 30, seed) for seed, voice in enumerate(make_voices(2) * 2)]
    tape = np.concatenate([part for song in songs for part in (song, silence(3))])
    features = extract([tape], night_front_ends(None))
    whole = [song.span for song in songs_in(features)]
    monkeypatch.setattr("pysnid.items.finding.SECTION", 25.0)
    assert [song.span for song in songs_in(features)] == whole
    assert len(whole) == 4


@pytest.mark.parametrize(
    ("turn", "doubtful", "confidence"),
    [
        (Turn(0, 10, "instrument", Sound.INSTRUMENT), [Span(0, 6)], 0.2),
        (Turn(0, 10, "instrument", Sound.INSTRUMENT), [Span(0, 2)], None),
        (Turn(0, 10, "instrument", Sound.INSTRUMENT, checked=True), [Span(0, 6)], None),
        (Turn(0, 10, "Ana", confidence=0.9), [Span(6, 20)], 0.3),
        (Turn(0, 10, "Ana", checked=True), [Span(0, 10)], 1),
    ],
)
def test_much_doubt_between_voice_and_instrument_lowers_the_confidence(turn, doubtful, confidence):
    (item,) = catalogue([Span(0, 10)], [turn], doubtful)
    assert item.confidence == pytest.approx(confidence)
