import numpy as np

from pysnid.diarization.questions import Pieces, Verdict


def pieces(pairs, seconds, fixed=()):
    """Any two are surely different voices, but for the pairs given."""
    log_odds = np.where(np.eye(len(seconds)), 8.0, -8.0)
    for (one, other), odds in pairs.items():
        log_odds[one, other] = log_odds[other, one] = odds
    return Pieces(log_odds, np.array(seconds, float), np.isin(np.arange(len(seconds)), fixed))


def heeded(some, singers, *verdicts):
    singers = np.array(singers)
    for count in range(1, len(verdicts) + 1):
        singers = some.heed(singers, [Verdict(*each) for each in verdicts[:count]])
    return singers.tolist()


def test_the_pair_that_should_mend_the_most_time_comes_first():
    some, singers = pieces({(0, 1): -0.2, (2, 3): -1}, [5, 5, 60, 60]), np.arange(4)
    assert some.choose(singers, [])[1:] == (2, 3)
    assert some.choose(singers, [Verdict(2, 3, None)])[1:] == (0, 1)
    assert some.choose(singers, [Verdict(2, 3, None), Verdict(0, 1, False)]) is None


def test_an_answer_moves_the_pieces_that_sound_alike_too():
    across = dict.fromkeys([(0, 1), (0, 3), (1, 2), (2, 3)], 0.5)
    some = pieces({(0, 2): 6, (1, 3): 6} | across, [30, 20, 30, 20])
    assert sorted(piece % 2 for piece in some.choose(np.zeros(4, int), [])[1:]) == [0, 1]
    assert heeded(some, [0, 0, 0, 0], (0, 1, False)) == [0, 1, 0, 1]
    assert heeded(some, [0, 1, 0, 1], (2, 3, True)) == [0, 0, 0, 0]
    assert heeded(some, [0, 0, 0, 0], (0, 1, False), (2, 3, True)) == [0, 0, 0, 0]


def test_a_surprising_answer_is_asked_again_and_counts_when_borne_out():
    some, slip = pieces({(0, 1): -3}, [60, 50]), (0, 1, True)
    assert heeded(some, [0, 1], slip) == [0, 1]
    assert some.choose(np.arange(2), [Verdict(*slip)]).worth > some.choose(np.arange(2), []).worth
    assert heeded(pieces({}, [60, 50]), [0, 1], slip, slip) == [0, 0]


def test_no_answer_moves_what_a_person_has_decided():
    assert heeded(pieces({(0, 1): 0}, [60, 10], fixed=[1]), [0, 1], (0, 1, True)) == [1, 1]
    both = pieces({(0, 1): 0}, [60, 10], fixed=[0, 1])
    assert heeded(both, [0, 1], (0, 1, True)) == [0, 1]
    assert both.choose(np.arange(2), []) is None
