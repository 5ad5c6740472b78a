import numpy as np
import pytest

from pysnid import UserError, enroll, identify
from pysnid.simulate.voices import make_voices, sing, speak

VOICES = make_voices(3)
SPEECH = {voice.name: [(speak(voice, 8), 16000)] for voice in VOICES}
SINGING = {voice.name: [(sing(voice, 8), 16000)] for voice in VOICES}
CLIP = sing(VOICES[1], 3, seed=5)


def scores(model):
    return identify(model, (CLIP, 16000)).scores


@pytest.fixture(scope="module")
def model():
    return enroll(SPEECH, SINGING, method="paper")


def test_names_the_singer_at_any_level_and_sample_type(model):
    as_integers = np.column_stack([CLIP, CLIP]) * 32767
    for samples in (CLIP, CLIP / 1000, as_integers.astype(np.int16)):
        assert identify(model, (samples, 16000)).singer == "voice2"


def test_people_come_and_go_without_changing_the_others(model):
    first = {"voice1": SPEECH["voice1"]}, {"voice1": SINGING["voice1"]}
    assert scores(enroll(*first, model=model.without("voice1"))) == scores(model)


def test_singing_enrolled_later_adapts_as_if_it_had_come_first(model):
    assert scores(enroll(singing=SINGING, model=enroll(SPEECH, method="paper"))) == scores(model)


def test_a_clip_is_never_learned_twice(model):
    assert scores(enroll(SPEECH, SINGING, model=model)) == scores(model)


@pytest.mark.parametrize("length", [0, 16000])
def test_silence_is_nobody_unless_the_set_is_closed(model, length):
    silence = np.zeros(length, dtype=np.float32), 16000
    assert identify(model, silence).singer == "unknown"
    assert identify(model, silence, closed_set=True).singer in model.singers


def test_too_little_voice_is_named_and_the_others_are_enrolled():
    problems = []
    found = enroll(
        SPEECH | {"brief": [(CLIP[:3200], 16000)]}, method="paper", on_problem=problems.append
    )
    assert [*found.singers] == [*SPEECH]
    assert "brief has 0.2 s of voice" in str(*problems)


def test_another_method_cannot_be_added_to_a_model(model):
    with pytest.raises(UserError, match="other settings"):
        enroll(SPEECH, method="default", model=model)
