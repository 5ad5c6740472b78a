import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from choir import SCORER, VOICES, voiceprint_of

from pysnid.errors import UserError
from pysnid.frontend.harmonics import Harmonics
from pysnid.items import finding
from pysnid.simulate.voices import sing
from pysnid.voice.calibration import weighed
from pysnid.voice.neighbours import FrameSample
from pysnid.voice.scorer import CALIBRATION, NETWORK_CALIBRATION, SHIPPED, Condition, Scorer


@pytest.fixture(scope="module")
def voices():
    return [
        replace(
            voiceprint_of(voice, tune=tune),
            sample=FrameSample.of(Harmonics().analyse(sing(VOICES[voice], 20, 100 * voice + tune))),
        )
        for tune, voice in enumerate([0, 1, 0])
    ]


@pytest.mark.parametrize("condition", ["tape", "collection", "old collection", "night"])
def test_the_odds_favour_one_voice_and_not_two(voices, condition):
    among = SCORER.score(voices, voices, Condition(condition))
    assert among[2, 0] > 0 > among[2, 1]
    np.testing.assert_allclose(among, among.T, atol=1e-3)
    apart = SCORER.score(voices[2:], voices[:2], Condition(condition))
    np.testing.assert_allclose(apart[0], among[2, :2], atol=1e-3)


def test_less_of_two_voices_makes_it_less_sure():
    brief, long = (
        SCORER.score(
            [voiceprint_of(0, seconds)], [voiceprint_of(1, seconds)], Condition.TAPE
        ).item()
        for seconds in (2, 20)
    )
    assert long < brief


def test_every_condition_has_weights():
    for_a_network = json.loads((SHIPPED / NETWORK_CALIBRATION).read_bytes())
    assert {*SCORER.calibration, *for_a_network} == {*Condition, *finding.Condition}
    assert weighed({"bias": 1, "a": 2, "b": -1}, {"a": 3, "b": 4, "unused": 9}) == 3


def test_a_cache_key_follows_the_weights_and_not_their_place(tmp_path):
    same, other = (shutil.copytree(SHIPPED, tmp_path / name) for name in ("same", "other"))
    (other / CALIBRATION).write_text(json.dumps({**SCORER.calibration, "tape": {"bias": 0}}))
    assert repr(Scorer(str(same))) == repr(SCORER) != repr(Scorer(str(other)))


# The search's calibration is no part of a user's own scorer.
@pytest.mark.parametrize(
    "name", sorted({file.name for file in SHIPPED.iterdir()} - {"search.json"})
)
@pytest.mark.parametrize("keep", [None, 0, 100])
def test_a_missing_or_damaged_file_gets_one_clear_line(tmp_path, name, keep):
    file = shutil.copytree(SHIPPED, tmp_path / "own") / name
    file.unlink() if keep is None else file.write_bytes(file.read_bytes()[:keep])
    if keep is None and name == NETWORK_CALIBRATION:
        # A scorer that was fitted for the built-in network alone has no such file.
        assert not Scorer(str(file.parent)).has_own_network_weights
        return
    with pytest.raises(UserError, match="missing or damaged; give a folder"):
        _ = Scorer(str(file.parent)).builtin
