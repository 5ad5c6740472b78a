from itertools import pairwise

import numpy as np
import pytest

from pysnid.arrays import SAMPLE_RATE
from pysnid.formats.audio import Audio
from pysnid.frontend.base import extract
from pysnid.lab.mixers.instruments import blow, bow, drum, pluck
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import at_level
from pysnid.simulate.voices import LEVEL, make_voices, sing, speak
from pysnid.sound.activity import VOICE_PRIOR, NetworkDetector
from pysnid.sound.network import LEVEL as LEVEL_COLUMN
from pysnid.timeline import Sound, Turn, subtract, sung

VOICE = make_voices(1)[0]


def detect(*pieces):
    samples, detector = np.concatenate(pieces).astype(np.float32), NetworkDetector()
    return detector.detect(extract([samples], detector.front_ends()))


def heard(*pieces):
    return detect(*pieces).turns


def sounds(*pieces):
    return [turn.sound for turn in heard(*pieces)]


def hiss(seconds, level=LEVEL / 300):
    return np.random.default_rng(0).normal(0, level, round(seconds * SAMPLE_RATE))


def band(seconds):
    return at_level(generate_backing(seconds * SAMPLE_RATE, np.random.default_rng(1)), LEVEL)


def note(seconds, vibrato):
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * np.cumsum(220 * (1 + vibrato * np.sin(35 * time))) / SAMPLE_RATE
    return sum(np.sin(k * phase) / k for k in range(1, 16))


@pytest.fixture(scope="module")
def tape():
    pause = hiss(3)
    return np.concatenate([speak(VOICE, 8), pause, sing(VOICE, 8), pause, band(8), pause])


def test_each_sound_is_found_where_it_is_and_the_turns_tile_the_tape(tape):
    turns = heard(tape)
    labels = ["speech", "silence", "singing", "silence", "instrument", "silence"]
    assert [turn.label for turn in turns] == [turn.sound for turn in turns] == labels
    assert [turn.end for turn in turns] == pytest.approx([8, 11, 19, 22, 30, 33], abs=0.25)
    assert (turns[0].start, turns[-1].end) == (0, 33)
    assert all(one.end == other.start for one, other in pairwise(turns))


@pytest.mark.parametrize("gain", [1e-4, 100])
def test_gain_changes_nothing(tape, gain):
    assert heard(gain * tape) == heard(tape)


def test_singing_over_a_band_is_singing_and_the_band_alone_is_not():
    voice = np.concatenate([hiss(8), sing(VOICE, 8), hiss(8)])
    found = detect(band(24) + voice)
    (song,) = sung(found.turns)
    assert found.accompaniment == [song.span]
    assert song.span == pytest.approx((8, 16), abs=0.5)


def test_a_breath_belongs_to_the_song_and_a_rest_does_not():
    line = sing(VOICE, 4)
    assert sounds(line, hiss(0.8), line) == [Sound.SINGING]
    assert sounds(line, hiss(2), line) == [Sound.SINGING, Sound.SILENCE, Sound.SINGING]


def test_hum_does_not_make_speech_a_song():
    talk = np.concatenate([piece for n in range(6) for piece in (speak(VOICE, 1, n), hiss(0.6))])
    hum = at_level(note(9.6, vibrato=0), LEVEL / 10)
    assert set(sounds(talk + hum)) - {Sound.SILENCE} == {Sound.SPEECH}


def test_a_faint_song_after_a_loud_one_is_still_found():
    line = sing(VOICE, 6)
    assert len(sung(heard(line, hiss(4, LEVEL / 1e5), line / 300))) == 2


@pytest.mark.parametrize("voice", make_voices(4), ids=lambda voice: voice.name)
def test_one_voice_is_a_solo_without_accompaniment(voice):
    found = detect(sing(voice, 10))
    assert found.turns == [Turn(0, 10, "singing")]
    assert found.groups == found.accompaniment == []


def test_a_choir_that_answers_its_leader_is_a_group():
    choir = np.sum([sing(voice, 5, 1, key=147) for voice in make_voices(5)[2:]], axis=0) / 2
    found = detect(sing(VOICE, 5), choir, sing(VOICE, 5, 2))
    assert found.turns == [Turn(0, 15, "singing")]
    assert found.groups == [pytest.approx((5, 10), abs=0.5)]


@pytest.mark.parametrize("play", [blow, bow, pluck, drum])
def test_a_player_is_not_a_singer(play):
    found = detect(play(8, np.random.default_rng(0)))
    assert [turn.sound for turn in found.turns] == [Sound.INSTRUMENT]
    assert found.accompaniment == []


def test_flickering_answers_leave_no_scraps():
    rng = np.random.default_rng(0)
    frames = rng.normal(0, 8, (3000, LEVEL_COLUMN + 1)).repeat(rng.integers(1, 40, 3000), axis=0)
    found = NetworkDetector(max_pause=0.1).detect({"sounds": frames.astype(np.float32)})
    assert {turn.sound for turn in found.turns} == set(Sound)
    assert all(one.end == other.start for one, other in pairwise(found.turns))
    for spans in (found.turns, found.groups, found.accompaniment):
        assert min(span.duration for span in spans) > 0.49
    voices = [turn.span for turn in found.turns if turn.sound in (Sound.SINGING, Sound.SPEECH)]
    assert subtract(found.groups, (turn.span for turn in sung(found.turns))) == []
    assert subtract(found.accompaniment, voices) == []


def test_noise_and_nothing():
    assert heard(hiss(5)) == [Turn(0, 5, "instrument", Sound.INSTRUMENT)]
    assert heard(np.zeros(3200)) == [Turn(0, 0.2, "silence", Sound.SILENCE)]
    assert heard(np.zeros(0)) == []
    for frames in range(1, 8):
        assert heard(note(frames * 0.02, vibrato=0.01))[-1].end == round(frames * 0.02, 2)


@pytest.mark.parametrize(
    ("name", "sound"), [("field_excerpts/9", Sound.SINGING), ("speech/trn09", Sound.SPEECH)]
)
def test_real_recordings(real_data, name, sound):
    turns = heard(Audio(next(real_data.glob(f"{name}.*"))).read())
    assert sum(turn.duration for turn in turns if turn.sound is sound) > 0.8 * turns[-1].end


@pytest.mark.parametrize(("none", "groups"), [(-5, [(4, 5)]), (2, [])])
def test_a_doubtful_voice_counts_for_less(none, groups):
    """A second at log-odds of 2.7 pays for two switches of 0.8, but not at half its weight."""
    frames = np.tile(np.float32([-5, 0, -5, -9, -9, -20]), (450, 1))
    frames[200:250, :3] = none + VOICE_PRIOR, 0, 2
    assert NetworkDetector().detect({"sounds": frames}).groups == groups
