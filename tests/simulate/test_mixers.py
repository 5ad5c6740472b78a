"""Each singer here is one pure tone, so the audio itself shows whether a reference is right."""

from itertools import pairwise

import numpy as np
import pytest

from pysnid.errors import UserError
from pysnid.lab.mixers.party import RECORD, Venue, mix_party
from pysnid.lab.mixers.tape import Piece, in_turn
from pysnid.simulate.night_mixer import Line, NightSettings, mix_night
from pysnid.simulate.turn_mixer import CHOIR, mix_field, mix_solo, singing_regions
from pysnid.timeline import Sound, Span, Turn, frame_mask, sung

HERTZ = {"a": 500, "b": 1000, "c": 1500, CHOIR: 2000, "speech": 3000, "backing": 4000}


def clip(name, seconds=2, margin=1):
    tone = np.sin(2 * np.pi * HERTZ[name] * np.arange(seconds * 16000) / 16000)
    return np.pad(tone, margin * 16000).astype(np.float32)


def strength(mix, name):
    """The amplitude of one singer's tone in every 10 ms."""
    frames = mix.samples[: len(mix.samples) // 160 * 160].reshape(-1, 160)
    return np.abs(np.fft.rfft(frames)[:, HERTZ[name] // 100]) / 80


def labelled(mix, name):
    spans = [turn.span for turn in mix.turns if turn.label == name]
    return frame_mask(spans, len(mix.samples) // 160, 0.01)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_solo_reference_is_exact_to_the_frame(seed):
    mix = mix_solo({name: [clip(name), clip(name, 20)] for name in "abc"}, 40, rng(seed))
    assert mix.duration >= 40
    assert all(one.label != other.label for one, other in pairwise(mix.turns))
    for name in "abc":
        assert not np.any((strength(mix, name) > 0.01) & ~labelled(mix, name))
    for turn in mix.turns:
        edges = [round(turn.start * 100), round(turn.end * 100) - 1]
        assert strength(mix, turn.label)[edges].min() > 0.01


def test_everyone_sings_however_short_the_recording():
    mix = mix_solo({name: [clip(name)] for name in "abc"}, 1, rng())
    assert sorted(turn.label for turn in mix.turns) == ["a", "b", "c"]


def test_a_choir_answers_each_leader_after_the_collector_has_spoken():
    leaders = {name: [clip(name)] for name in "ab"}
    mix = mix_field(leaders, [clip(CHOIR)], [clip("speech")], 40, rng())
    assert mix.turns[0].sound is Sound.SPEECH
    assert {turn.label for turn in sung(mix.turns)[::2]} == {"a", "b"}
    assert {turn.label for turn in sung(mix.turns)[1::2]} == {CHOIR}
    for name in ("a", "b", CHOIR, "speech"):
        level, inside = strength(mix, name), labelled(mix, name)
        assert np.median(level[inside]) > 5 * np.median(level[~inside])


def test_regions_hide_the_changes_of_singer():
    turns = [
        Turn(0, 2, "a"),
        Turn(2.4, 4, "b"),
        Turn(5, 6, "speech", Sound.SPEECH),
        Turn(7, 8, "a"),
    ]
    assert singing_regions(turns) == [Span(0, 4), Span(7, 8)]


def test_silent_clips_are_refused_by_name():
    with pytest.raises(UserError, match="clips of b are silent"):
        mix_solo({"a": [clip("a")], "b": [np.zeros(16000, dtype=np.float32)]}, 5, rng())


def test_a_bare_song_runs_from_its_first_note_to_its_last():
    songs = [[Line("a", clip("a"))] * 3, [Line("a", clip("a")), Line("b", clip("b"))]]
    mix = mix_night(songs, [clip("speech")], NightSettings(accompanied=False), rng())
    solo, first, second = sung(mix.turns)
    assert (solo.label, first.label, second.label) == ("a", "a", "b")
    assert first.span == second.span
    heard = np.flatnonzero(strength(mix, "a") + strength(mix, "b") > 0.01) / 100
    assert (heard[0], heard[-1] + 0.01) == pytest.approx((solo.start, second.end))
    assert not np.any((strength(mix, "speech") > 0.01) & ~labelled(mix, "speech"))


def test_real_backing_plays_through_the_song_and_its_break_under_the_host():
    lines = [Line("a", clip("a", 16, margin=0), clip("backing", 16, margin=0))] * 2
    mix = mix_night([lines], [clip("speech")], NightSettings(host=True), rng())
    voice, backing, song = strength(mix, "a"), strength(mix, "backing"), labelled(mix, "a")
    assert np.array_equal(backing > 0.005, song)
    assert np.median(backing[song]) / voice.max() == pytest.approx(0.5, abs=0.02)
    assert np.diff(np.flatnonzero(voice > 0.01)).max() >= 400
    assert np.sum(strength(mix, "speech")[song] > 0.01) >= 200


def test_a_phone_changes_the_sound_and_not_the_reference():
    songs = [[Line("a", clip("a"))]]
    direct, phone = (mix_night(songs, [], NightSettings(phone=on), rng()) for on in (False, True))
    assert direct.turns == phone.turns
    assert direct.samples.shape == phone.samples.shape
    assert not np.allclose(direct.samples, phone.samples, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_party_lists_its_songs_its_records_and_who_sings_when(seed):
    a, b = (np.concatenate([clip(name)] * 4) for name in "ab")
    a, b = (
        Piece("solo", each, name, backing=clip("backing", 16, 0))
        for each, name in ((a, "a"), (b, "b"))
    )
    songs = [a, in_turn("duet", a, b, 2, rng(seed)), b] * 2
    venue = Venue([], [], [clip("c", 5, 0)], None, np.float32([1, 0]))
    mix = mix_party(songs, venue, rng(seed))
    listed = [entry.singer for entry in mix.items if entry.kind != RECORD]
    assert listed == ["a", "a & b", "b"] * 2
    for name in "ab":
        assert np.mean((strength(mix, name) > 0.012) == labelled(mix, name)) > 0.97
    for start, end, kind, *_ in mix.items:
        record = np.median(strength(mix, "c")[round(start * 100) : round(end * 100)])
        assert (record > 0.004) == (kind == RECORD)
