"""A run that remembers an earlier one gives what a first run would."""

import numpy as np
import pytest

from pysnid.diarization import singers
from pysnid.diarization.default import DefaultDiarizer
from pysnid.diarization.recall import cached_arrays
from pysnid.frontend.base import extract
from pysnid.paper.dcap import segment, vote
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.simulate.voices import make_voices, sing
from pysnid.store.analysis import LIFETIME, Analysis
from pysnid.store.cache import Cache
from pysnid.timeline import Turn

METHOD = DefaultDiarizer()
RESULT = [np.arange(6, dtype=np.int32).reshape(2, 3), np.zeros(0), np.array([0.5])]


@pytest.fixture(scope="module")
def tape():
    voices, rest = make_voices(2), np.zeros(5 * 16_000, dtype=np.float32)
    return np.concatenate([part for n in range(4) for part in (sing(voices[n % 2], 20, n), rest)])


@pytest.fixture
def analysis(tape, tmp_path):
    return Analysis("tape", lambda: [tape], "as recorded", Cache(tmp_path))


def is_remembered(analysis, question, features="these"):
    computed = []
    with analysis.recalling(features):
        found = cached_arrays(lambda: computed.append(1) or RESULT, question)
    for own, expected in zip(found, RESULT, strict=True):
        np.testing.assert_array_equal(own, expected, strict=True)
    return not computed


def test_a_correction_is_searched_alone_and_gives_a_fresh_runs_answer(analysis, tape, monkeypatch):
    searches, search = [], singers.Search
    monkeypatch.setattr(singers, "Search", lambda *given: searches.append(1) or search(*given))
    hints, counts = Hints(corrections=[Turn(27, 36, "Ana", checked=True)]), []
    for each in (Hints(), hints, hints):
        with analysis.recalling("these"):
            found = diarize_features(METHOD, analysis.features(METHOD.front_ends()), each)
        counts.append(len(searches))
    assert counts == [4, 5, 5]
    features = extract([tape], METHOD.front_ends())
    assert found == diarize_features(METHOD, features, hints)
    assert found.votes == vote(segment(features["mfcc"], found.regions, METHOD.dcap.penalties))


def test_other_features_start_afresh(analysis, tmp_path):
    assert [is_remembered(analysis, "a"), is_remembered(analysis, "a")] == [False, True]
    assert not is_remembered(analysis, "a", features="others")
    assert len([*tmp_path.rglob("*.npz")]) == 1


def test_what_is_never_asked_again_is_forgotten(analysis):
    for question in ("old", *range(LIFETIME)):
        is_remembered(analysis, question)
    assert is_remembered(analysis, 0)
    assert not is_remembered(analysis, "old")


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_damaged_file_only_costs_time(analysis, tmp_path, share):
    is_remembered(analysis, "a")
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert [is_remembered(analysis, "a"), is_remembered(analysis, "a")] == [False, True]
