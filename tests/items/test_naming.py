import numpy as np
import pytest

from pysnid.identification.default import DefaultMethod
from pysnid.identification.model import Identification
from pysnid.items.naming import Credit, reconcile


def log_odds(voices, different=-5.0):
    return np.where(np.equal.outer(voices, voices), 5.0, different)


def answers(*confidences):
    """Ana is the likeliest in each."""
    return [
        Identification("Ana" if each >= 0.5 else "unknown", each, "", {"Bob": -1, "Ana": 0})
        for each in confidences
    ]


def credited(answers, voices, different=-5.0, seconds=1.0, least=0.5):
    voices, method = np.array(voices), DefaultMethod(min_confidence=least)
    lengths = np.broadcast_to(seconds, len(voices))
    return reconcile(answers, voices, log_odds(voices, different), lengths, method.is_recognised)


def test_a_doubtful_song_takes_the_name_of_its_voice():
    credits = credited(answers(0.75, 0.25, 0.25), [0, 0, 1])
    assert credits == [Credit("Ana", 0.75), Credit("Ana", 0.5), None]


def test_a_song_speaks_for_its_voice_by_its_length():
    assert credited(answers(0.6, 0.0), [0, 0])[1] is None
    assert credited(answers(0.6, 0.0), [0, 0], seconds=[30, 10])[1] == Credit(
        "Ana", pytest.approx(0.45)
    )


def test_a_song_that_is_nearly_sure_of_another_name_keeps_that():
    bob = Identification("unknown", 0.45, "Bob", {"Bob": 0, "Ana": -1})
    assert credited([*answers(0.9, 0.9), bob], [0, 0, 0])[2] == Credit("Bob", 0.45)


def test_a_stricter_model_is_stricter_on_a_night_too():
    assert credited(answers(0.6, 0.7), [0, 0], least=0.9) == [None, None]


@pytest.mark.parametrize(("alike", "second"), [(-2.8, None), (-2.6, Credit("Ana", 0.6))])
def test_two_clearly_different_voices_do_not_share_a_name(alike, second):
    assert credited(answers(0.9, 0.6), [0, 1], alike) == [Credit("Ana", 0.9), second]
