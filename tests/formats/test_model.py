import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysnid import UserError, enroll, identify, load_model, save_model
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.voice.voiceprint import Voiceprint

VOICES = dict(zip(["Zoë & 李", "=1+1"], make_voices(2), strict=True))
CLIP = (sing(VOICES["=1+1"], 2, seed=9), 16000)


@pytest.fixture(scope="module")
def model():
    speech = {name: [(speak(voice, 5), 16000)] for name, voice in VOICES.items()}
    singing = {name: [(sing(voice, 4), 16000)] for name, voice in VOICES.items()}
    return enroll(speech, singing, method="paper")


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_model(model, folder)
    return folder


def edited(saved, folder, change):
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    index = json.loads((saved / "model.json").read_text(encoding="utf-8"))
    change(index)
    (folder / "model.json").write_text(json.dumps(index))
    return folder


def test_a_saved_model_gives_the_same_scores(model, saved):
    assert identify(load_model(saved), CLIP).scores == pytest.approx(identify(model, CLIP).scores)


def test_the_default_method_is_as_sure_after_saving(tmp_path):
    speech = {name: [(speak(voice, 3), 16000)] for name, voice in VOICES.items()}
    model = enroll(speech, encoder="none")
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    builtin = model.method.scorer.builtin.id
    assert all(singer.voice.voiceprint.has(builtin) for singer in loaded.singers.values())
    before, after = (identify(each, CLIP).confidence for each in (model, loaded))
    assert after == pytest.approx(before, abs=1e-3)


def test_the_unadapted_gmm_is_kept_with_its_statistics(model, saved):
    before, after = (m.singers["=1+1"].voice.mixtures["mfcc"] for m in (model, load_model(saved)))
    np.testing.assert_allclose(after.prior.means, before.prior.means, rtol=1e-6)
    assert after.statistics.counts.sum() == pytest.approx(
        100 * model.singers["=1+1"].singing_seconds
    )


def test_statistics_of_an_unknown_embedder_are_kept_whatever_their_size(model, tmp_path):
    singer = model.singers["=1+1"]
    voice = replace(singer.voice, voiceprint=Voiceprint(3.0, {"later": np.arange(1.0, 8.0)}))
    save_model(replace(model, singers={"=1+1": replace(singer, voice=voice)}), tmp_path / "one")
    save_model(load_model(tmp_path / "one"), tmp_path / "two")
    kept = load_model(tmp_path / "two").singers["=1+1"].voice.voiceprint
    assert (kept.seconds, kept.statistics["later"].tolist()) == (3, [1, 2, 3, 4, 5, 6, 7])


def test_a_front_end_that_has_since_been_renamed_is_no_damage(saved, tmp_path):
    def rename(index):
        index["front_ends"]["mfcc"]["cepstra"] = index["front_ends"]["mfcc"].pop("num-ceps")
        index["front_ends"]["gone"] = {}

    assert identify(load_model(edited(saved, tmp_path, rename)), CLIP).singer == "=1+1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(format_version=4), "upgrade pysnid"),
        (lambda index: index["front_ends"]["mfcc"].update({"num-ceps": "9"}), "other front ends"),
        (lambda index: index["singers"]["=1+1"].update(ark="touch x |"), "must lie in gmms"),
        (lambda index: index["singers"]["=1+1"].update(offsets={"mfcc": 7}), "is not there"),
        (lambda index: index["singers"]["=1+1"].update(facts={"x": 1}), "not as it was saved"),
        (lambda index: index["singers"].update(dict.fromkeys(range(10_000))), "10,000 singers"),
    ],
)
def test_a_model_that_is_not_right_is_refused(saved, tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        load_model(edited(saved, tmp_path, change))


@given(st.data())
def test_any_damage_is_refused_or_harmless(saved, tmp_path_factory, data):
    def damage(index):
        while True:
            key = data.draw(st.sampled_from(sorted(index)))
            if not isinstance(index[key], dict) or not index[key] or data.draw(st.booleans()):
                break
            index = index[key]
        index[key] = data.draw(st.sampled_from([None, -1, 10**400, "", "9", [], {}, {"x": 5}]))

    folder = edited(saved, tmp_path_factory.getbasetemp() / "damaged", damage)
    try:
        assert identify(load_model(folder), CLIP).singer in [*VOICES, "unknown"]
    except UserError as error:
        assert "\n" not in str(error)
