import numpy as np
import pytest

from pysnid.items.performance import group_songs
from pysnid.voice.clustering import SingerCount

VOICES = np.array([0, 0, 1, 1, 2, 2])
NO_PARTS = np.zeros(6, dtype=bool)


def odds(same, other):
    return np.where(VOICES[:, None] == VOICES, same, other)


@pytest.mark.parametrize(("same", "other"), [(3.0, -3.0), (-0.5, -6.0), (6.0, 0.5)])
def test_a_clear_grouping_survives_a_room_that_moves_all_the_odds(same, other):
    assert group_songs(odds(same, other), NO_PARTS, SingerCount()).tolist() == VOICES.tolist()


def test_one_voice_stays_one_and_strangers_stay_apart():
    assert group_songs(odds(3.0, 2.0), NO_PARTS, SingerCount()).max() == 0
    assert group_songs(odds(-3.0, -4.0), NO_PARTS, SingerCount()).max() == 5


def test_a_part_of_a_duet_is_no_bridge_between_two_soloists():
    log_odds = np.array([[9, -2, 7], [-2, 9, 6], [7, 6, 9.0]])
    assert group_songs(log_odds, np.array([False, False, True]), SingerCount()).tolist() == [
        0,
        1,
        0,
    ]
