"""A small development set may move the scorer only a little."""

from itertools import combinations

import numpy as np
import pytest

from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.tuning import Example
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.pipelines import adaptation
from pysnid.pipelines.adaptation import Segmented, adapt
from pysnid.pipelines.features import features_of
from pysnid.voice.calibration import weighed

METHOD = DefaultDiarizer()


@pytest.fixture(scope="module")
def dev(real_data):
    recordings = []
    for name in ("solo_dev", "field_dev"):
        data = read_data_dir(real_data / "turns" / name)
        for id_, clip in data.utterances.items():
            example = Example(
                features_of(clip, METHOD.front_ends()), data.turns[id_], data.uem[id_]
            )
            recordings.append(Segmented.of(METHOD, example))
    return recordings


def test_no_recording_or_pair_moves_the_odds_of_the_others_far(dev, tmp_path, monkeypatch):
    trials = {id(each): [*adaptation._trials(METHOD, each, 0)] for each in dev}
    monkeypatch.setattr(adaptation, "_trials", lambda _, each, __: trials[id(each)])
    every = [trial for own in trials.values() for trial in own]

    def log_odds(scorer):
        return np.array([weighed(scorer.calibration[t.condition], t.features) for t in every])

    before, moves = log_odds(METHOD.scorer), []
    for number, chosen in enumerate([*combinations(dev, 1), *combinations(dev, 2)]):
        adapted = adapt(METHOD, chosen, tmp_path / str(number))
        moves.append(np.abs(log_odds(adapted.scorer) - before).max())
    assert len(moves) == 36
    assert 0.05 < max(moves) < 1
