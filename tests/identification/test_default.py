"""Synthetic voices show that the parts work together. They say nothing of accuracy."""

from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest
import soxr
from choir import SCORER
from scipy.special import expit
from scipy.stats import norm

from pysnid.arrays import SAMPLE_RATE
from pysnid.errors import UserError
from pysnid.frontend.base import extract
from pysnid.frontend.harmonics import GRID, NUM_POINTS
from pysnid.identification.clip import ClipAnalysis
from pysnid.identification.default import DefaultMethod
from pysnid.identification.match import (
    BEST_CASE,
    Cohort,
    Match,
    best_case,
    over_cohort,
    without_room_bias,
)
from pysnid.identification.method import UNKNOWN, Voice
from pysnid.identification.model import Model
from pysnid.paper.gmm import Gmm
from pysnid.simulate.backing import generate_backing
from pysnid.simulate.room import add_noise, at_level, rms
from pysnid.simulate.voices import make_voices, sing, speak
from pysnid.voice.voiceprint import Voiceprint

pytestmark = pytest.mark.filterwarnings("error")

METHOD = DefaultMethod()
*KNOWN, STRANGER = make_voices(4)


def for_enrolment(samples):
    return extract([samples], METHOD.enrolment_front_ends())


def for_test(samples):
    return extract([samples], METHOD.front_ends())


def through(samples, rate):
    stored = np.round(soxr.resample(samples, SAMPLE_RATE, rate) * 2**15) / 2**15
    return soxr.resample(stored, rate, SAMPLE_RATE)


def backed(samples, seed=5):
    backing = generate_backing(len(samples), np.random.default_rng(seed))
    return samples + at_level(backing, rms(samples) / 2)


@pytest.fixture(scope="module")
def model():
    model = Model(METHOD)
    for voice in KNOWN:
        model = model.enrolled(voice.name, [for_enrolment(speak(voice, 15))])
    return model


@pytest.mark.parametrize(
    "effect",
    [
        lambda samples: samples,
        backed,
        lambda samples: through(samples, 8000),
        lambda samples: add_noise(samples, -25, np.random.default_rng(0)),
        lambda samples: np.pad(samples, 10 * SAMPLE_RATE),
    ],
    ids=["alone", "backing", "8 kHz", "noise", "amid silence"],
)
def test_names_a_singer_from_their_speech(model, effect):
    for voice in KNOWN:
        assert model.identify(for_test(effect(sing(voice, 4, seed=1)))).singer == voice.name


def test_level_changes_nothing(model):
    samples = sing(KNOWN[0], 3)
    loud, faint = (model.identify(for_test(samples * np.float32(g))) for g in (10, 1e-4))
    assert faint.scores == pytest.approx(loud.scores, abs=0.01)


@pytest.mark.parametrize("count", [1, 3])
def test_a_stranger_is_unknown_unless_the_set_is_closed(model, count):
    few = Model(METHOD, dict(list(model.singers.items())[:count]))
    clip = for_test(sing(STRANGER, 4))
    assert few.identify(clip).singer == UNKNOWN
    assert few.identify(clip, closed_set=True).singer in few.singers
    assert few.identify(for_test(sing(KNOWN[0], 4))).singer == KNOWN[0].name


def test_a_long_song_is_judged_no_more_strictly_than_a_phrase(model):
    song = np.concatenate([backed(sing(KNOWN[1], 5, seed), seed) for seed in range(7)])
    assert model.identify(for_test(song)).confidence > 0.9


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(SAMPLE_RATE),
        np.ones(200),
        np.random.default_rng(0).normal(size=2 * SAMPLE_RATE),
        np.sin(np.arange(2 * SAMPLE_RATE) / 8),
        *(generate_backing(4 * SAMPLE_RATE, np.random.default_rng(seed)) for seed in range(3)),
    ],
)
def test_audio_without_a_voice_is_nobody(model, samples):
    answer = model.identify(for_test(samples.astype(np.float32)))
    assert answer.singer == UNKNOWN
    assert 0 <= answer.confidence < 0.1


def test_backing_alone_cannot_be_enrolled():
    backing = generate_backing(20 * SAMPLE_RATE, np.random.default_rng(1))
    with pytest.raises(UserError, match="too little"):
        Model(METHOD).enrolled("band", [for_enrolment(backing)])


def test_scraps_of_a_clip_get_a_verdict(model):
    clip = for_test(backed(sing(KNOWN[0], 2)))
    for length in (1, 2, 5, 10):
        for start in range(0, 90, 15):
            answer = model.identify({name: rows[start:][:length] for name, rows in clip.items()})
            assert np.isfinite([answer.confidence, *answer.scores.values()]).all()


@pytest.mark.parametrize("rate", [8000, 11025, 12000])
def test_the_band_ends_a_little_under_the_filter(rate):
    clip = ClipAnalysis(for_test(through(speak(KNOWN[0], 3), rate))["harmonics"])
    assert 0.75 * rate / 2 < GRID[clip.band - 1] < 0.95 * rate / 2


def test_one_person_may_be_enrolled_by_telephone(model):
    first = KNOWN[0]
    speech = [for_enrolment(through(speak(first, 15), 8000))]
    mixed = model.without(first.name).enrolled(first.name, speech)
    assert mixed.singers[first.name].voice.facts["band"] < NUM_POINTS
    for voice in KNOWN:
        assert mixed.identify(for_test(sing(voice, 4))).singer == voice.name


@pytest.mark.parametrize("effect", [lambda x: x, backed, lambda x: through(x, 8000)])
def test_hearing_someone_sing_raises_their_score(model, effect):
    name = KNOWN[0].name
    adapted = model.enrolled(name, singing=[for_enrolment(effect(sing(KNOWN[0], 6, seed=2)))])
    clip = for_test(effect(sing(KNOWN[0], 4, seed=3)))
    assert adapted.identify(clip).scores[name] > model.identify(clip).scores[name] + 0.2


def test_the_yardstick_is_the_entropy_of_gaussian_frames():
    frames = np.random.default_rng(0).normal(5, 2, size=(4000, 3))
    entropy = 3 * 0.5 * np.log(2 * np.pi * np.e * 4)
    weights = np.full(len(frames), 1 / len(frames))
    assert best_case(frames, weights) == pytest.approx(BEST_CASE - entropy, abs=0.05)


def test_a_friend_who_gave_only_a_memo_is_not_ranked_under_one_who_gave_a_song():
    even, spoken = np.ones(2), np.array([1.0, 0.0])
    under_backing = Match(even, even, even, even, None, even, spoken, -14, 1)
    memo, song = SCORER.weigh(*under_backing.ranking_features())
    assert memo > song + 1


def matched(clip, voices):
    return next(METHOD.matches([clip], voices))


def log_odds(people=3, lead=20, misfit=1, likeness=0.9, held=40, presence=1):
    """For the first person, in quiet."""
    each = np.ones(people)
    likenesses = likeness and likeness * each
    match = Match(each, each, misfit * each, None, likenesses, held * each, 0 * each, -50, presence)
    return match.log_odds(lead * np.eye(people)[0], SCORER)[0]


@pytest.mark.parametrize(
    "doubt", [{"misfit": 10, "likeness": 0.3}, {"lead": 0, "misfit": 5}, {"presence": 0.05}]
)
def test_a_poor_fit_a_close_rival_or_no_voice_is_doubt_enough(doubt):
    assert log_odds(**doubt) < 0 < 1 < log_odds()


@pytest.mark.parametrize("held", [0, 60])
@pytest.mark.parametrize("people", [1, 2, 10, 1000])
@pytest.mark.parametrize("likeness", [None, 0.8])
def test_a_closer_match_is_never_less_sure(held, people, likeness):
    own = partial(log_odds, people, held=held)
    assert (np.diff([own(misfit=misfit, likeness=likeness) for misfit in range(13)]) < 0).all()
    assert (np.diff([own(lead=lead, likeness=likeness) for lead in range(-3, 9)]) >= 0).all()
    assert own(likeness=0.9) > own(likeness=0.5)
    assert own(misfit=0, likeness=likeness) > 0 > own(lead=2, misfit=12, likeness=likeness)


def test_a_score_does_not_depend_on_who_else_is_enrolled(model):
    clip, name = for_test(sing(KNOWN[0], 4)), KNOWN[1].name
    fits = [
        matched(clip, [each.singers[n].voice for n in (name, *each.singers)]).fit[0]
        for each in (model, model.without(KNOWN[0].name))
    ]
    assert fits[0] == pytest.approx(fits[1], abs=1e-3)


@pytest.mark.parametrize("embeddings", [{}, {"another network's": np.ones(96)}])
def test_a_model_without_this_networks_embeddings_still_names(model, embeddings):
    first, *others = (singer.voice for singer in model.singers.values())
    clip = for_test(sing(next(v for v in KNOWN if v.name == min(model.singers)), 4))
    assert matched(clip, [first, *others]).likeness.argmax() == 0
    older = [replace(first, voiceprint=Voiceprint(1, embeddings)), *others]
    assert matched(clip, older).likeness is None
    assert (METHOD.compare([clip], older).log_odds[0] > 0).tolist() == [True, False, False]


def test_what_a_room_does_for_one_person_is_taken_out():
    singers = np.repeat(np.arange(8), [30, 1, 1, 1, 1, 1, 1, 1])
    scores = 4 * np.eye(8)[singers] + 5 * np.eye(8)[3]
    assert (scores.argmax(axis=1) == 3).all()
    assert without_room_bias(scores, singers).argmax(axis=1).tolist() == singers.tolist()
    np.testing.assert_array_equal(without_room_bias(scores[:31], singers[:31]), scores[:31])


def test_the_cohort_measures_how_far_a_gmm_is_from_it():
    def gaussian(mean):
        return Gmm(np.ones(1), np.full((1, 4), mean), np.ones((1, 4)))

    # Under the cohort, the log ratio of unit Gaussians 2 apart is normal: mean -2, deviation 2.
    expected = norm(-2, 2).expect(lambda ratio: 4 * np.logaddexp(ratio / 4, -1))
    assert Cohort(gaussian(0.0)).breadth(gaussian(1.0)) == pytest.approx(expected, abs=0.1)


def test_a_frame_counts_fully_for_a_person_but_only_so_far_against_them():
    densities = np.array([[30.0, -1000.0, -14.0, -10.0]])
    np.testing.assert_allclose(over_cohort(densities), [[40, -4, 4 * np.log(2) - 4]], atol=1e-3)


@pytest.mark.parametrize("name", [f.name for f in fields(DefaultMethod) if f.type in (int, float)])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_every_setting_has_limits(name, value):
    with pytest.raises(UserError, match=name.replace("_", "-")):
        DefaultMethod(**{name: value})


def test_one_noisy_enrolment_does_not_loosen_the_test_for_strangers(model):
    singer = model.singers[KNOWN[0].name]
    held = {**singer.voice.facts, "held": 60}
    clip = for_test(speak(STRANGER, 4))
    quiet, noisy = (
        expit(
            METHOD.compare(
                [clip], [Voice(singer.voice.mixtures, held | {"background_db": db})]
            ).log_odds.item()
        )
        for db in (-60, -24)
    )
    assert max(noisy, quiet) < 0.01


def test_a_prepared_clip_gets_each_models_own_answer(model):
    clip = for_test(sing(KNOWN[0], 4, 77))
    prepared = METHOD.prepared(clip)
    for each in (model, model.without(KNOWN[0].name), model):
        assert each.identify(prepared) == each.identify(clip)
