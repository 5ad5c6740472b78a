"""Floors for the default methods on a few minutes of real voices, and proof that they can fail.

They lie well off the measured figures: they catch a break, and the benchmarks measure.
"""

from dataclasses import replace

import numpy as np
import pytest

from pysnid.corpora.layouts import read_corpus
from pysnid.diarization.default import DefaultDiarizer
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.identification.default import DefaultMethod
from pysnid.identification.method import Comparison
from pysnid.identification.model import Model
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.pipelines.diarization import Hints, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.timeline import Sound
from pysnid.voice.scorer import Scorer

MOST_DER, LEAST_ACCURACY = 10, 85
DIARIZER, METHOD = DefaultDiarizer(), DefaultMethod()


@pytest.fixture(scope="module")
def der(real_data):
    """On three recordings that were cut together from real voices, speech and percussion."""
    tapes = []
    for name, count in (("solo_dev", 1), ("field_dev", 2)):
        data = read_data_dir(real_data / "turns" / name)
        for id_, clip in [*data.utterances.items()][:count]:
            tapes.append((features_of(clip, DIARIZER.front_ends()), data.turns[id_], data.uem[id_]))

    def measure():
        errors = ErrorTimes()
        for features, truth, scored in tapes:
            found = diarize_features(DIARIZER, features, Hints()).singing
            errors += compare(truth, found, scored, 0.25).times
        return errors.der

    return measure


@pytest.fixture(scope="module")
def accuracy(real_data):
    """Six singers of MIR-1K, enrolled on five clips each and tested on four from other songs."""
    corpus = read_corpus(real_data / "mir1k")
    enrolment, test = (
        corpus.singing.subset(ids).by_speaker()
        for ids in (corpus.folds[0].adaptation, corpus.folds[0].test)
    )
    model, trials = Model(METHOD), []
    for singer in [*enrolment][:6]:
        clips = [features_of(c, METHOD.enrolment_front_ends()) for c in enrolment[singer][::4][:5]]
        model = model.enrolled(singer, clips)
        trials += [(singer, features_of(c, METHOD.front_ends())) for c in test[singer][::3][:4]]
    return lambda: (
        100
        * np.mean(
            [model.identify(clip, closed_set=True).singer == singer for singer, clip in trials]
        )
    )


def test_the_floors_hold(der, accuracy):
    assert der() < MOST_DER
    assert accuracy() > LEAST_ACCURACY


def test_a_detector_that_hears_singing_everywhere_fails(der, monkeypatch):
    detect = type(DIARIZER.detector).detect

    def deaf(detector, features):
        sounds = detect(detector, features)
        whole = replace(sounds.turns[-1], start=0.0, label="singing", sound=Sound.SINGING)
        return replace(sounds, turns=[whole], voice=np.ones_like(sounds.voice))

    monkeypatch.setattr(type(DIARIZER.detector), "detect", deaf)
    assert der() > MOST_DER


def test_a_scorer_that_tells_no_voices_apart_fails(accuracy, monkeypatch):
    def alike(_, heard, known, voices):
        return Comparison(*np.ones((2, len(heard), len(known))))

    monkeypatch.setattr(DefaultMethod, "compare", alike)
    assert accuracy() < LEAST_ACCURACY


def test_a_scorer_that_takes_everyone_for_one_singer_fails(der, monkeypatch):
    monkeypatch.setitem(DIARIZER.scorer.calibration, "passage", {"bias": 9.0})
    monkeypatch.setattr(Scorer, "score", lambda _, a, b, __: np.full((len(a), len(b)), 9.0))
    assert der() > MOST_DER
