from dataclasses import replace

import numpy as np
import pytest
import soundfile

from pysnid import UserError, enroll, identify, load_model, save_model
from pysnid.pipelines.features import features_of
from pysnid.pipelines.identification import people_in_turns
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


@pytest.mark.parametrize("spelling", ["ZO\u00cb LEE", "Zoe\u0308 Lee", " Zo\u00eb  Lee"])
def test_another_spelling_is_the_same_person(spelling):
    name = "Zo\u00eb Lee"
    speech, singing = {name: SPEECH["voice1"]}, {spelling: SINGING["voice1"]}
    spoken = enroll(speech, method="paper")
    features = features_of(*SINGING["voice1"], spoken.method.front_ends())
    for model in (
        enroll(singing=singing, model=spoken),
        enroll(speech, singing, method="paper"),
        enroll(singing=speech | singing, method="paper"),
        spoken.enrolled(spelling, singing=[features]),
    ):
        assert [*model.singers] == [name]
        assert len(model.singers[name].heard) == 2
        assert not model.without(spelling).singers


def test_an_earlier_model_keeps_two_spellings_apart(model, tmp_path):
    singers = {"Ana": model.singers["voice1"], "ana": model.singers["voice2"]}
    save_model(replace(model, singers=singers), tmp_path / "model")
    earlier = load_model(tmp_path / "model")
    assert [*earlier.without("ana").singers] == ["Ana"]
    assert [*earlier.without("Ana").singers] == ["ana"]
    added = enroll(singing={"ana": [(CLIP, 16000)]}, model=earlier)
    assert {name: len(singer.heard) for name, singer in added.singers.items()} == {
        "Ana": 2,
        "ana": 3,
    }


@pytest.mark.parametrize("name", ["Unknown", "?", "(unknown)"])
def test_a_name_that_names_nobody_is_refused(name):
    with pytest.raises(UserError, match="the singer is not known"):
        enroll({name: SPEECH["voice1"]}, method="paper")


def test_turns_give_one_person_for_two_spellings_and_none_for_a_question_mark(tmp_path):
    soundfile.write(tmp_path / "tape.wav", sing(VOICES[0], 12), 16000)
    (tmp_path / "tape.txt").write_text("0\t5\tana\n4\t9\tAna\n8\t10\t?\n10\t12\tunknown\n")
    people = people_in_turns(tmp_path / "tape.wav", tmp_path / "tape.txt")
    model = enroll(singing=people, method="paper")
    assert [*model.singers] == ["ana"]
    assert 5 < model.singers["ana"].singing_seconds <= 9
