"""Floors for the default methods on a few minutes of real voices, and proof that they can fail.

They lie well off the measured figures: they catch a break, and the benchmarks measure.
"""

from dataclasses import replace

import numpy as np
import pytest

from pysnid.corpora.layouts import read_corpus
from pysnid.formats.audio import Audio
from pysnid.formats.kaldi.datadir import read_data_dir
from pysnid.identification.method import Comparison
from pysnid.identification.model import Model
from pysnid.metrics.der import ErrorTimes, compare
from pysnid.pipelines.diarization import Hints, diarize, diarize_features
from pysnid.pipelines.features import features_of
from pysnid.pipelines.methods import choose_diarizer, choose_identifier
from pysnid.pipelines.verification import verify
from pysnid.simulate.room import by_telephone, in_measured_room
from pysnid.timeline import Sound
from pysnid.voice.scorer import Condition, Scorer

MOST_DER, LEAST_ACCURACY = 10, 85


@pytest.fixture(scope="module")
def diarizer(network):
    return choose_diarizer(voice_model=network)


@pytest.fixture(scope="module")
def method(network):
    return choose_identifier(voice_model=network)


@pytest.fixture(scope="module")
def songs(real_data):
    """The voice of the first song of six singers."""
    corpus = read_corpus(real_data / "mir1k").singing
    return {
        singer: np.concatenate([c.audio.read() for c in clips if corpus.songs[c.id].endswith("1")])
        for singer, clips in [*corpus.by_speaker().items()][::2]
    }


@pytest.fixture(scope="module")
def der(real_data, diarizer):
    """On three recordings that were cut together from real voices, speech and percussion."""
    tapes = []
    for name, count in (("solo_dev", 1), ("field_dev", 2)):
        data = read_data_dir(real_data / "turns" / name)
        for id_, clip in [*data.utterances.items()][:count]:
            tapes.append((features_of(clip, diarizer.front_ends()), data.turns[id_], data.uem[id_]))

    def measure():
        errors = ErrorTimes()
        for features, truth, scored in tapes:
            found = diarize_features(diarizer, features, Hints()).singing
            errors += compare(truth, found, scored, 0.25).times
        return errors.der

    return measure


@pytest.fixture(scope="module")
def accuracy(real_data, method):
    """Six singers of MIR-1K, enrolled on five clips each and tested on four from other songs."""
    corpus = read_corpus(real_data / "mir1k")
    enrolment, test = (
        corpus.singing.subset(ids).by_speaker()
        for ids in (corpus.folds[0].adaptation, corpus.folds[0].test)
    )
    model, trials = Model(method), []
    for singer in [*enrolment][:6]:
        clips = [features_of(c, method.enrolment_front_ends()) for c in enrolment[singer][::4][:5]]
        model = model.enrolled(singer, clips)
        trials += [(singer, features_of(c, method.front_ends())) for c in test[singer][::3][:4]]
    return lambda: (
        100
        * np.mean(
            [model.identify(clip, closed_set=True).singer == singer for singer, clip in trials]
        )
    )


def test_the_floors_hold(der, accuracy):
    assert der() < MOST_DER
    assert accuracy() > LEAST_ACCURACY


def test_a_clip_by_telephone_is_known_for_its_singer(songs, network):
    clips = {}
    for singer, song in songs.items():
        clips[singer] = song[: 12 * 16000], 16000
        clips[f"{singer} by phone"] = by_telephone(song[20 * 16000 : 32 * 16000]), 16000
    trials = [(one, f"{other} by phone", one == other) for one in songs for other in songs]
    detection = verify(clips, trials, voice_model=network).detection
    assert np.mean(detection.targets > 0) > 0.8
    assert detection.cllr < 0.8


def test_a_singer_who_steps_back_is_one_singer(songs, network, real_data):
    room = Audio(real_data / "rooms/EmptyApartmentBedroom.flac").read()
    counts = []
    for song in songs.values():
        near, far = song[: 20 * 16000], in_measured_room(song[20 * 16000 : 40 * 16000], room, 0)
        found = diarize((np.concatenate([near, far / 2]), 16000), voice_model=network)
        counts.append(len({turn.label for turn in found.singing}))
    assert counts.count(1) >= len(songs) - 1


def test_a_detector_that_hears_singing_everywhere_fails(der, diarizer, monkeypatch):
    detect = type(diarizer.detector).detect

    def deaf(detector, features):
        sounds = detect(detector, features)
        whole = replace(sounds.turns[-1], start=0.0, label="singing", sound=Sound.SINGING)
        return replace(sounds, turns=[whole], voice=np.ones_like(sounds.voice))

    monkeypatch.setattr(type(diarizer.detector), "detect", deaf)
    assert der() > MOST_DER


def test_a_scorer_that_tells_no_voices_apart_fails(accuracy, method, monkeypatch):
    def alike(_, heard, known, voices):
        return Comparison(*np.ones((2, len(heard), len(known))))

    monkeypatch.setattr(type(method), "compare", alike)
    assert accuracy() < LEAST_ACCURACY


def test_a_scorer_that_takes_everyone_for_one_singer_fails(der, diarizer, monkeypatch):
    weigh = Scorer.weigh

    def sure(scorer, condition, features):
        return weigh(scorer, condition, features) + 100 * (condition == Condition.CHUNK)

    monkeypatch.setattr(Scorer, "weigh", sure)
    monkeypatch.setattr(Scorer, "score", lambda _, a, b, __: np.full((len(a), len(b)), 9.0))
    assert der() > MOST_DER


def test_trained_voices_are_heard_as_singing(real_data):
    """A soprano whom the network has not heard, and the high role of Peking opera."""
    for name, start in (("vowels/soprano3.opus", 0), ("arias/audio/song02.opus", 60)):
        samples = Audio(real_data / name, start=start, end=start + 30).read()
        assert sum(turn.duration for turn in diarize((samples, 16_000)).singing) > 24
